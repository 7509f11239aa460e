/** Refuses props that would give an install which applies and does not work. */
import { OpsynthError } from '../api';
import { listedNamespaces, sitesOf, type Site } from './config';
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
  checkMirrors(props, fail);
  const names = listedNamespaces(props).map(({ name }) => name);
  for (const [index, name] of names.entries()) {
    if (!NAMESPACE.test(name)) {
      fail('namespaces', `'${name}' is not a namespace's name`, 'use at most 63 lower-case letters, digits and dashes');
    }
    if (names.indexOf(name) !== index) fail('namespaces', `'${name}' is listed twice`, 'remove one entry');
  }
  const { url, size, storageClassName } = props.storage ?? {};
  if (url !== undefined && !/^(mongodb(\+srv)?:\/\/|\$\{)/.test(url)) {
    fail('storage.url', 'it is not a MongoDB connection string', "start it with 'mongodb://'");
  }
  if (url !== undefined && (size ?? storageClassName)) {
    fail(
      'storage',
      "with 'url' no MongoDB is installed, so there is no volume",
      "remove 'size' and 'storageClassName'",
    );
  }
  if (size !== undefined && !QUANTITY.test(size)) fail('storage.size', `'${size}' is not a size`, "write it as '2Gi'");
  for (const site of sitesOf(props, home, {
    namespace: home,
    scope: 'cluster',
    watchNamespaces: [],
    keepClusterRules: false,
  })) {
    checkSite(site, url, fail);
  }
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
    if (['name', 'primaryDeployment', 'grpcServer'].includes(key)) {
      fail(key, "Porter's is fixed", "remove it; 'server' has the gRPC server's options");
    }
    checkShape(value, shapes[key] ?? {}, key, fail);
  }
  const entry = {
    type: 'object',
    properties: { ...configs, name: TEXT, create: FLAG, server: FLAG },
    required: ['name'],
  };
  checkShape(listedNamespaces(props), { items: entry }, 'namespaces', fail);
}

/** The generated types drop a key that they do not know, such as `default-storage` for `defaultStorage`, without a word. */
function checkShape(value: unknown, shape: Shape, path: string, fail: Fail): void {
  if (value === undefined) return;
  const actual = Array.isArray(value)
    ? 'array'
    : value === null
      ? 'null'
      : Number.isInteger(value)
        ? 'integer'
        : typeof value;
  if (shape.type && shape.type !== actual) fail(path, `it is of type ${actual}`, `give a value of type ${shape.type}`);
  if (Array.isArray(value)) {
    value.forEach((item, index) => checkShape(item, shape.items ?? {}, `${path}[${index}]`, fail));
  }
  if (!shape.properties && !shape.additionalProperties) return;
  const asProp = (key: string): string =>
    key.replace(/-(\w)/g, (_dash, letter: string) => letter.toUpperCase()).replace('URL', 'Url');
  const known = new Map(Object.entries(shape.properties ?? {}).map(([key, inner]) => [asProp(key), inner]));
  const given = new Map(Object.entries(value as object));
  for (const [key, item] of given) {
    const inner = known.get(key) ?? shape.additionalProperties;
    if (!inner) {
      const remedy = known.has(asProp(key))
        ? `did you mean '${asProp(key)}'?`
        : `use one of ${[...known.keys()].join(', ')}`;
      fail(path, `unknown key '${key}'`, remedy);
    }
    checkShape(item, inner, `${path}.${key}`, fail);
  }
  for (const key of shape.required ?? []) if (given.get(key) === undefined) fail(path, `'${key}' is missing`, 'add it');
}

/** A newer Porter stamps the store with a format that an older one refuses, so nothing may set one version without the other. */
function checkVersions(props: PorterOperatorProps, fail: Fail): void {
  const together = "set 'porterVersion', which moves the agents and the server together";
  const { porterVersion = PORTER_VERSION } = props;
  if (!/^\w[\w.-]{0,127}$/.test(porterVersion) || /^\d+\.\d+\.\d+$/.test(porterVersion)) {
    fail('porterVersion', `'${porterVersion}' is not a tag of Porter's images`, `write it as '${PORTER_VERSION}'`);
  }
  if (/^v(0|1\.0)\./.test(porterVersion)) {
    fail('porterVersion', `${porterVersion} has no server image`, `use ${PORTER_VERSION} or later`);
  }
  const isPinned = (image: string): boolean => /[:@][^/]*$/.test(image);
  for (const { agentConfig = {} } of [props, ...listedNamespaces(props)]) {
    if ('porterVersion' in agentConfig) {
      fail('agentConfig.porterVersion', "it would part the agents' version from the server's", together);
    }
    if (isPinned(agentConfig.porterRepository ?? '')) {
      fail('agentConfig.porterRepository', 'the manager adds the tag itself', together);
    }
  }
  const { [AGENT_REPOSITORY]: agent = '', [SERVER_REPOSITORY]: server = '' } = props.images?.replace ?? {};
  if (isPinned(agent)) {
    fail(
      'images.replace',
      "the manager adds the tag to the agents' image itself",
      `give a name alone, and ${together}`,
    );
  }
  const serverTag = /:([^/:]+)$/.exec(server.replace(/@.*/, ''))?.[1];
  if (serverTag !== undefined && !serverTag.startsWith(porterVersion)) {
    fail('images.replace', `the server would be ${serverTag} and the agents ${porterVersion}`, together);
  }
}

function checkMirrors(props: PorterOperatorProps, fail: Fail): void {
  for (const { agentConfig } of [props, ...listedNamespaces(props)]) {
    for (const [name, { mirror, url, feedUrl }] of Object.entries(agentConfig?.pluginConfigFile?.plugins ?? {})) {
      const key = `agentConfig.pluginConfigFile.plugins.${name}.mirror`;
      if (mirror && (url || feedUrl)) {
        fail(key, `it has no effect beside '${url ? 'url' : 'feedUrl'}'`, 'remove one of them');
      }
      if (mirror && !/^https?:\/\/[^?#]+$/.test(mirror)) {
        fail(
          key,
          'it is not the address of a folder on a web server',
          "write it as 'https://files.example.com/porter'",
        );
      }
    }
  }
}

function checkSite(site: Site, url: string | undefined, fail: Fail): void {
  const { storage = [], secrets = [], defaultStorage, defaultSecrets } = site.porterConfig;
  for (const [key, chosen, entries] of [
    ['defaultStorage', defaultStorage, storage],
    ['defaultSecrets', defaultSecrets, secrets],
  ] as const) {
    if (!chosen || entries.some(({ name }) => name === chosen)) continue;
    const choices = entries.map(({ name }) => `'${name}'`).join(' or ') || 'the name of an entry that you add';
    fail(
      `porterConfig.${key}`,
      `in '${site.name}' it is '${chosen}', and no entry has that name`,
      `set it to ${choices}`,
    );
  }
  for (const text of storage.map(({ config }) => String(config?.url))) {
    if (!/^mongodb(\+srv)?:\/\/[^/@:]*:(?!\$\{[^}]*\}@)[^@]+@/.test(text)) continue;
    const remedy = "write '${env.MONGODB_PASSWORD}', and put that key in the Secret 'porter-env'";
    fail(
      text === url ? 'storage.url' : 'porterConfig.storage',
      'it holds a password, which would be committed with the output',
      remedy,
    );
  }
  const { volumeSize = '' } = site.agentConfig;
  if (!QUANTITY.test(volumeSize)) {
    fail('agentConfig.volumeSize', `'${volumeSize}' is not a size`, "write it as '256Mi'");
  }
}
