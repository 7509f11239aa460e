/**
 * Plugins without rights on PersistentVolumes. The manager installs them on a temporary claim, then edits the volume to
 * move it to a claim with a name of its own making. If that claim exists first, it installs there and touches no volume.
 * The name is a hash of the namespace, which a chart or an overlay cannot compute, so a sidecar makes the claim.
 */
import { pluginsOf, type Site } from './config';
import { namespaceVariable, type Script } from './script';

const TEXT = String.raw`// Keeps the claim that Porter's manager installs plugins on, so that it needs no rights on PersistentVolumes.
import { createHash } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';

const { CLAIM_NAMESPACE: namespace, CLAIM_SPEC, PLUGINS } = process.env;
const md5 = (text) => createHash('md5').update(text).digest('hex');
const name = 'porter-' + md5(PLUGINS + namespace);
const claims = '/api/v1/namespaces/' + namespace + '/persistentvolumeclaims';

async function tend() {
  const claim = await call('GET', claims + '/' + name);
  const labels = { 'getporter.org/managed': 'true', 'getporter.org/plugins-hash': md5(PLUGINS) };
  if (!claim) return call('POST', claims, { metadata: { name, labels }, spec: JSON.parse(CLAIM_SPEC) });
  const { resourceVersion, ownerReferences: [owner] = [] } = claim.metadata;
  if (owner?.kind !== 'AgentConfig') return;
  // Once the plugins are installed, the manager makes their AgentConfig an owner of the claim. It goes on to mark that one
  // ready only when a claim that it controls changes. And it would read the volume on deleting an owner, so none stays.
  const config = await call('GET', '/apis/getporter.org/v1/namespaces/' + namespace + '/agentconfigs/' + owner.name);
  const waiting = config?.status?.phase === 'Succeeded' && !config.status.ready;
  const ownerReferences = [...(waiting && !owner.controller ? [{ ...owner, controller: true }] : []), ...claim.metadata.ownerReferences.slice(1)];
  return call('PATCH', claims + '/' + name, { metadata: { resourceVersion, ownerReferences } });
}

// The probe passes once the claim exists.
if (process.argv[2] === 'probe') await tend();
else for (process.on('SIGTERM', () => process.exit()); ; await setTimeout(3000)) await tend().catch((error) => console.error(error.message));
`;

/** The text that the manager hashes to tell one set of plugins from another. */
function pluginsKey(site: Site): string {
  const plain = (url?: string): string | undefined =>
    url?.replace(/^[a-z][a-z0-9+.-]*:\/\//i, '').replace(/[^\w.-]+/g, '_');
  const parts = pluginsOf(site).flatMap(([name, { feedUrl, url, version }]) => [
    name,
    plain(feedUrl),
    plain(url),
    version,
  ]);
  return parts.filter(Boolean).join('_');
}

export function pluginClaim(namespace: string, site: Site): Script {
  const { storageClassName, volumeSize } = site.agentConfig;
  const spec = { accessModes: ['ReadWriteOnce'], storageClassName, resources: { requests: { storage: volumeSize } } };
  const env = [
    namespaceVariable('CLAIM_NAMESPACE', site.name, namespace),
    { name: 'CLAIM_SPEC', value: JSON.stringify(spec) },
    { name: 'PLUGINS', value: pluginsKey(site) },
  ];
  return { name: 'plugin-claim', text: TEXT, env, isSidecar: true };
}
