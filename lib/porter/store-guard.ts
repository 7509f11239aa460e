/**
 * Keeps the manager from starting on our MongoDB while Installations have their records in another store, since Porter would
 * install them again. The PorterConfig cannot tell, because the same apply replaces it. But the manager leaves a Secret with
 * the configuration of each run.
 */
import type { Install } from '../api';
import type { Site } from './config';
import { MONGODB } from './mongodb';
import { namespaceVariable, type Script } from './script';
import { SERVER } from './server';

const TEXT = String.raw`// Fails if an Installation has its record in another store than the one that it would use from now on.
import { readFileSync } from 'node:fs';

const { FIRST_NAMESPACE, SCOPE, ON_NEW_STORE = '' } = process.env;
const OVERRIDE = 'porter-store-copied';
const within = SCOPE === 'cluster' ? '' : '/namespaces/' + FIRST_NAMESPACE;
const list = async (api, resource) => (await call('GET', api + within + '/' + resource))?.items ?? [];
const configOf = ({ data }) => atob(data?.['config.yaml'] ?? '');
const timeOf = ({ metadata }) => Date.parse(metadata.creationTimestamp);

// An overlay may have renamed our store or named another, so its address is read from the server's file.
const addressIn = (config) => /[\w-]*${MONGODB}[\w-]*\.[\w-]+\.svc/.exec(config)?.[0];
const ours = addressIn(readFileSync('/etc/store-guard-config/config.yaml', 'utf8'));
const isOurs = (secret) => (ours ? addressIn(configOf(secret)) === ours : addressIn(configOf(secret)));

const configs = (await list('/apis/getporter.org/v1', 'porterconfigs')).filter(({ metadata }) => metadata.name === 'default');
const configIn = (namespace) => configs.find(({ metadata }) => metadata.namespace === namespace);
if (configIn(FIRST_NAMESPACE)?.metadata.annotations?.[OVERRIDE] === 'true') process.exit();
const prepared = [...ON_NEW_STORE.split(' '), ...(ours ? [FIRST_NAMESPACE] : [])];
const willUseOurs = (namespace) => prepared.includes(namespace) || (ours && !configIn(namespace)?.spec?.storage?.length);

const installations = (await list('/apis/getporter.org/v1', 'installations')).filter(({ metadata }) => willUseOurs(metadata.namespace));
const runs = (await list('/api/v1', 'secrets?labelSelector=getporter.org/secretType%3Dporter-config')).sort((a, b) => timeOf(a) - timeOf(b));
// An action's name is its Installation's and a dash, cut to 58 characters, and five random ones.
const lastRuns = new Map(runs.map((one) => [one.metadata.namespace + '/' + one.metadata.labels['getporter.org/resourceName']?.slice(0, -5), one]));
const firstOnOurs = runs.find(isOurs);

const strays = installations.flatMap(({ metadata: { namespace, name }, status }) => {
  const run = lastRuns.get(namespace + '/' + (name + '-').slice(0, 58));
  if (run ? isOurs(run) : firstOnOurs || status?.phase !== 'Succeeded') return [];
  // What another namespace did with its own PorterConfig since then must not stop the manager for everyone.
  if (firstOnOurs && timeOf(run) > timeOf(firstOnOurs) && !prepared.includes(namespace)) return [];
  // A user, a password and options are left out.
  const [, scheme, host] = /(mongodb[+a-z]*:\/\/)(?:\S*@)?([^\s'"?]+)/.exec(configOf(run ?? {})) ?? [];
  return [namespace + '/' + name + (host ? ' (in ' + scheme + host + ')' : '')];
});
if (strays.length > 0) {
  console.error([
    'The manager does not start: these Installations have their records in another store, and Porter would install them again from the new one.',
    ...strays.slice(0, 5).map((one) => '  ' + one),
    ...(strays.length > 5 ? ['  and ' + (strays.length - 5) + ' more'] : []),
    "To keep that store, set 'storage.url' to it, or apply an overlay like examples/porter-adoption.",
    'If you have copied the records to the new store, run: kubectl annotate porterconfig default -n ' + FIRST_NAMESPACE + ' ' + OVERRIDE + '=true',
  ].join('\n'));
  process.exitCode = 1;
}
`;

/**
 * @param first the site of the server beside the manager
 * @param users the sites that use our MongoDB
 */
export function storeGuard({ namespace, scope }: Install, first: Site, users: readonly Site[]): Script {
  const others = users.filter((site) => site !== first).map(({ name }) => name);
  const env = [
    namespaceVariable('FIRST_NAMESPACE', first.name, namespace),
    { name: 'SCOPE', value: scope },
    ...(others.length > 0 ? [{ name: 'ON_NEW_STORE', value: others.join(' ') }] : []),
  ];
  return { name: 'store-guard', text: TEXT, env, configMaps: { 'store-guard-config': SERVER } };
}
