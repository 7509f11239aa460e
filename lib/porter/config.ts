/** Works out each namespace's PorterConfig and AgentConfig, and what the manager will make of them. */
import type { PorterConfigSpec } from '../../imports/getporter.org';
import type { Install } from '../api';
import { mongoUrl } from './mongodb';
import type { AgentSettings, PorterNamespace, PorterOperatorProps } from './props';
import {
  AGENT_ACCOUNT,
  AGENT_REPOSITORY,
  KUBERNETES_PLUGIN_VERSION,
  PORTER_VERSION,
  STORE_NAME,
  SYSTEM_NAMESPACE,
} from './upstream';

/** A namespace that agents can run in. */
export interface Site extends Omit<PorterNamespace, 'porterConfig' | 'agentConfig'> {
  readonly porterConfig: PorterConfigSpec;
  readonly agentConfig: AgentSettings & { readonly porterVersion: string };
}

const AGENT_DEFAULTS: AgentSettings = {
  porterRepository: AGENT_REPOSITORY,
  serviceAccount: AGENT_ACCOUNT,
  // Porter stores each plugin twice, which the manager's default of 64Mi cannot hold.
  volumeSize: '256Mi',
  // The manager repeats any action whose Job is gone. With the CRD's default, each would run every ten minutes, and the
  // plugins' Job would come back to a claim that no longer exists and hold up the whole namespace.
  ttlSecondsAfterFinished: 2 ** 31 - 1,
  pluginConfigFile: { schemaVersion: '1.0.0', plugins: { kubernetes: { version: KUBERNETES_PLUGIN_VERSION } } },
};

/** As the manager merges: a key replaces the earlier value whole, and an absent key or an empty list changes nothing. */
export function merge<Spec extends object>(base: Spec, ...layers: readonly (Spec | undefined)[]): Spec {
  const isSet = (value: unknown): boolean => value != null && !(Array.isArray(value) && value.length === 0);
  return Object.assign(
    {},
    base,
    ...layers.map((layer) => Object.fromEntries(Object.entries(layer ?? {}).filter(([, value]) => isSet(value)))),
  );
}

export function listedNamespaces({ namespaces = [] }: PorterOperatorProps): PorterNamespace[] {
  return namespaces.map((entry) => (typeof entry === 'string' ? { name: entry } : entry));
}

/**
 * Each namespace gets the whole merged spec, and not just its own keys. The manager finds the operator's layer only in
 * porter-operator-system, only when it watches that, and never takes `telemetry` from it.
 * @param home the namespace that the props were written for; an entry of that name follows the operator when it moves
 */
export function sitesOf(
  props: PorterOperatorProps,
  home: string,
  { namespace, scope, watchNamespaces }: Install,
): Site[] {
  const listed = listedNamespaces(props).map((entry) => (entry.name === home ? { ...entry, name: namespace } : entry));
  const names = scope === 'cluster' ? new Set([namespace, ...listed.map(({ name }) => name)]) : watchNamespaces;
  const porterDefaults: PorterConfigSpec = {
    defaultSecretsPlugin: 'kubernetes.secrets',
    defaultStorage: STORE_NAME,
    storage: [{ name: STORE_NAME, plugin: 'mongodb', config: { url: props.storage?.url ?? mongoUrl(namespace) } }],
  };
  // What the system namespace sets reaches every other, whether we write it there or not.
  const system = scope === 'cluster' ? listed.find(({ name }) => name === SYSTEM_NAMESPACE) : undefined;
  return [...names].map((name) => {
    const entry = listed.find((one) => one.name === name) ?? { name, create: false };
    return {
      ...entry,
      porterConfig: merge(porterDefaults, props.porterConfig, system?.porterConfig, entry.porterConfig),
      agentConfig: {
        ...withMirrorsAsUrls(merge(AGENT_DEFAULTS, props.agentConfig, system?.agentConfig, entry.agentConfig)),
        porterVersion: props.porterVersion ?? PORTER_VERSION,
      },
    };
  });
}

export type Plugin = NonNullable<NonNullable<AgentSettings['pluginConfigFile']>['plugins']>[string];

/** Agents ignore a plugin's `mirror`. A mirror of cdn.porter.sh has each plugin's versions under plugins/NAME. */
function withMirrorsAsUrls(settings: AgentSettings): AgentSettings {
  const file = settings.pluginConfigFile;
  if (!file?.plugins) return settings;
  const plugins = Object.entries(file.plugins).map(([name, { mirror, ...plugin }]): [string, Plugin] => [
    name,
    mirror ? { ...plugin, url: `${mirror.replace(/\/$/, '')}/plugins/${name}` } : plugin,
  ]);
  return { ...settings, pluginConfigFile: { ...file, plugins: Object.fromEntries(plugins) } };
}

/** The plugins that agents get, in the manager's order. */
export function pluginsOf({ agentConfig }: Site): [name: string, plugin: Plugin][] {
  return Object.entries(agentConfig.pluginConfigFile?.plugins ?? {}).sort(([a], [b]) => (a < b ? -1 : 1));
}

/** The entry of `storage` that Porter will use, if it uses one. */
export function storeOf({ porterConfig }: Site): NonNullable<PorterConfigSpec['storage']>[number] | undefined {
  return porterConfig.storage?.find(({ name }) => name === porterConfig.defaultStorage);
}

/** The plugins that a configuration uses and Porter does not have built in. Those are named `plugin.implementation`. */
export function pluginsUsedBy(site: Site): string[] {
  const { secrets, defaultSecrets, defaultSecretsPlugin, defaultStoragePlugin } = site.porterConfig;
  const keys = [
    storeOf(site)?.plugin ?? defaultStoragePlugin,
    secrets?.find(({ name }) => name === defaultSecrets)?.plugin ?? defaultSecretsPlugin,
  ];
  return [...new Set(keys.flatMap((key) => key?.split('.').at(-2) ?? []))].filter((name) => name !== 'porter');
}
