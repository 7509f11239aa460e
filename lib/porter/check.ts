/** Refuses props that would give an install which applies and does not work, and warns of its limits. */
import { OpsynthError, type Install, type Problem } from '../api';
import { listedNamespaces, pluginsOf, pluginsUsedBy, sitesOf, storeOf, type Site } from './config';
import { AGENT_CONFIG_SPEC, PORTER_CONFIG_SPEC } from './crds';
import type { PorterOperatorProps } from './props';
import { AGENT_REPOSITORY, PORTER_VERSION, SERVER_REPOSITORY } from './upstream';

/** As much of an OpenAPI schema as it takes to find a misplaced key. */
interface Shape {
  readonly type?: string;
  readonly properties?: Readonly<Record<string, Shape>>;
  readonly additionalProperties?: Shape;
  readonly items?: Shape;
  readonly required?: readonly string[];
}

type Fail = (key: string, cause: string, remedy: string) => never;

const TEXT: Shape = { type: 'string' };
const FLAG: Shape = { type: 'boolean' };
const NAMESPACE = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;
const QUANTITY = /^\d+(\.\d+)?([KMGTPE]i|[kMGTPE])?$/;

export function checkProps(props: PorterOperatorProps, home: string, place: string): void {
  const fail: Fail = (key, cause, remedy) => {
    throw new OpsynthError(`${place}: ${key}`, cause, remedy);
  };
  checkShapes(props, fail);
  checkVersions(props, fail);
  const names = listedNamespaces(props).map(({ name }) => name);
  for (const [index, name] of names.entries()) {
    if (!NAMESPACE.test(name)) fail('namespaces', `'${name}' is not a namespace's name`, 'use at most 63 lower-case letters, digits and dashes');
    if (names.indexOf(name) !== index) fail('namespaces', `'${name}' is listed twice`, 'remove one entry');
  }
  const { url, size, storageClassName } = props.storage ?? {};
  if (url !== undefined && !/^(mongodb(\+srv)?:\/\/|\$\{)/.test(url)) fail('storage.url', 'it is not a MongoDB connection string', "start it with 'mongodb://'");
  if (url !== undefined && (size ?? storageClassName)) fail('storage', "with 'url' no MongoDB is installed, so there is no volume", "remove 'size' and 'storageClassName'");
  if (size !== undefined && !QUANTITY.test(size)) fail('storage.size', `'${size}' is not a size`, "write it as '2Gi'");
  for (const site of sitesOf(props, home, { namespace: home, scope: 'cluster', watchNamespaces: [], keepClusterRules: false })) checkSite(site, url, fail);
}

function checkShapes(props: PorterOperatorProps, fail: Fail): void {
  const configs = { porterConfig: PORTER_CONFIG_SPEC.toJson(), agentConfig: AGENT_CONFIG_SPEC.toJson() };
  const shapes: Record<string, Shape> = {
    ...configs,
    porterVersion: TEXT,
    storage: { type: 'object', properties: { url: TEXT, size: TEXT, storageClassName: TEXT } },
    server: { type: 'object', properties: { placement: TEXT, allowFrom: { type: 'array' } } },
    namespaces: { type: 'array' },
  };
  for (const [key, value] of Object.entries(props)) {
    if (['name', 'primaryDeployment', 'grpcServer'].includes(key)) fail(key, "Porter's is fixed", "remove it; 'server' has the gRPC server's options");
    checkShape(value, shapes[key] ?? {}, key, fail);
  }
  const entry = { type: 'object', properties: { ...configs, name: TEXT, create: FLAG, server: FLAG }, required: ['name'] };
  checkShape(listedNamespaces(props), { items: entry }, 'namespaces', fail);
}

/** The generated types drop a key that they do not know, such as `default-storage` for `defaultStorage`, without a word. */
function checkShape(value: unknown, shape: Shape, path: string, fail: Fail): void {
  if (value === undefined) return;
  const actual = Array.isArray(value) ? 'array' : value === null ? 'null' : Number.isInteger(value) ? 'integer' : typeof value;
  if (shape.type && shape.type !== actual) fail(path, `it is of type ${actual}`, `give a value of type ${shape.type}`);
  if (Array.isArray(value)) value.forEach((item, index) => checkShape(item, shape.items ?? {}, `${path}[${index}]`, fail));
  if (!shape.properties && !shape.additionalProperties) return;
  const asProp = (key: string): string => key.replace(/-(\w)/g, (_dash, letter: string) => letter.toUpperCase()).replace('URL', 'Url');
  const known = new Map(Object.entries(shape.properties ?? {}).map(([key, inner]) => [asProp(key), inner]));
  const given = new Map(Object.entries(value as object));
  for (const [key, item] of given) {
    const inner = known.get(key) ?? shape.additionalProperties;
    if (!inner) fail(path, `unknown key '${key}'`, known.has(asProp(key)) ? `did you mean '${asProp(key)}'?` : `use one of ${[...known.keys()].join(', ')}`);
    checkShape(item, inner, `${path}.${key}`, fail);
  }
  for (const key of shape.required ?? []) if (given.get(key) === undefined) fail(path, `'${key}' is missing`, 'add it');
}

/** A newer Porter stamps the store with a format that an older one refuses, so nothing may set one version without the other. */
function checkVersions(props: PorterOperatorProps, fail: Fail): void {
  const together = "set 'porterVersion', which moves the agents and the server together";
  const { porterVersion = PORTER_VERSION } = props;
  if (!/^\w[\w.-]{0,127}$/.test(porterVersion) || /^\d+\.\d+\.\d+$/.test(porterVersion)) fail('porterVersion', `'${porterVersion}' is not a tag of Porter's images`, `write it as '${PORTER_VERSION}'`);
  if (/^v(0|1\.0)\./.test(porterVersion)) fail('porterVersion', `${porterVersion} has no server image`, `use ${PORTER_VERSION} or later`);
  const isPinned = (image: string): boolean => /[:@][^/]*$/.test(image);
  for (const { agentConfig = {} } of [props, ...listedNamespaces(props)]) {
    if ('porterVersion' in agentConfig) fail('agentConfig.porterVersion', "it would part the agents' version from the server's", together);
    if (isPinned(agentConfig.porterRepository ?? '')) fail('agentConfig.porterRepository', 'the manager adds the tag itself', together);
  }
  const { [AGENT_REPOSITORY]: agent = '', [SERVER_REPOSITORY]: server = '' } = props.images?.replace ?? {};
  if (isPinned(agent)) fail('images.replace', "the manager adds the tag to the agents' image itself", `give a name alone, and ${together}`);
  const serverTag = /:([^/@:]+)(@[^/]*)?$/.exec(server.replace(/@.*/, ''))?.[1];
  if (serverTag !== undefined && !serverTag.startsWith(porterVersion)) fail('images.replace', `the server would be ${serverTag} and the agents ${porterVersion}`, together);
}

function checkSite(site: Site, url: string | undefined, fail: Fail): void {
  const { storage = [], secrets = [], defaultStorage, defaultSecrets } = site.porterConfig;
  for (const [key, chosen, entries] of [['defaultStorage', defaultStorage, storage], ['defaultSecrets', defaultSecrets, secrets]] as const) {
    if (!chosen || entries.some(({ name }) => name === chosen)) continue;
    fail(`porterConfig.${key}`, `in '${site.name}' it is '${chosen}', and no entry has that name`, `set it to ${entries.map(({ name }) => `'${name}'`).join(' or ') || 'the name of an entry that you add'}`);
  }
  for (const text of storage.map(({ config }) => String(config?.url))) {
    if (!/^mongodb(\+srv)?:\/\/[^/@:]*:(?!\$\{[^}]*\}@)[^@]+@/.test(text)) continue;
    fail(text === url ? 'storage.url' : 'porterConfig.storage', 'it holds a password, which would be committed with the output', "write '${env.MONGODB_PASSWORD}', and put that key in the Secret 'porter-env'");
  }
  const { volumeSize = '' } = site.agentConfig;
  if (!QUANTITY.test(volumeSize)) fail('agentConfig.volumeSize', `'${volumeSize}' is not a size`, "write it as '256Mi'");
}

export function warningsFor(props: PorterOperatorProps, home: string, install: Install, sites: readonly Site[]): Problem[] {
  const { namespace, scope, keepClusterRules } = install;
  const warnings: Problem[] = [];
  const warn = (place: string, cause: string, remedy: string): unknown => warnings.push({ place, cause, remedy });
  if (scope === 'cluster') {
    warn('scope', `the manager's server reads Secrets in '${namespace}' only, so an Installation elsewhere that has a sensitive output gets no InstallationOutput`, 'give such a namespace a namespaced install');
  } else {
    if (props.watch?.proxy === false) warn('watch.proxy', "Porter's stock manager ignores WATCH_NAMESPACE, so it will be forbidden to list, and stop", 'turn the proxy on, unless your manager image honours the variable');
    if (!keepClusterRules) warn('scope', 'with no rights on PersistentVolumes, the manager hangs on an AgentConfig that has other plugins than ours, or that is deleted', "see 'Plugins' in docs/porter.md, or set 'keepClusterRules'");
    for (const { name } of listedNamespaces(props).filter((one) => !sites.some((site) => site.name === (one.name === home ? namespace : one.name)))) {
      warn('namespaces', `'${name}' is not watched, so it is not prepared`, "give it an install of its own, or use 'scope: cluster'");
    }
  }
  for (const site of sites) {
    if (JSON.stringify(storeOf(site)) !== JSON.stringify(storeOf(sites[0]!))) {
      warn(`PorterConfig/${site.name}/default`, "its store is not the one that the manager's server reads, so its Installations get no InstallationOutput", "use one store, or call a server of its own ('server: true')");
    }
    const plugins = new Map(pluginsOf(site));
    for (const name of pluginsUsedBy(site).filter((one) => !plugins.has(one))) {
      warn(`AgentConfig/${site.name}/default`, `the configuration uses the plugin '${name}', which is not installed`, "add it to 'agentConfig.pluginConfigFile', unless both images hold it");
    }
    for (const [name] of [...plugins].filter(([, { mirror }]) => mirror)) {
      warn(`AgentConfig/${site.name}/default`, `agents ignore the 'mirror' of the plugin '${name}', and download it from Porter's site`, "use 'url' or 'feedUrl'");
    }
  }
  return warnings;
}
