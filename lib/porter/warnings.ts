/** The limits of an install that its YAML does not show. */
import type { Install, Problem } from '../api';
import { listedNamespaces, pluginsOf, pluginsUsedBy, storeOf, type Site } from './config';
import type { PorterOperatorProps } from './props';

const YEAR = 365 * 24 * 60 * 60;

/** @param sites the first is the one that the manager's server reads */
export function warningsFor(
  props: PorterOperatorProps,
  home: string,
  install: Install,
  sites: readonly Site[],
): Problem[] {
  return [
    ...scopeWarnings(props, home, install, sites),
    ...sites.flatMap((site) => [...siteWarnings(site, sites[0]!)]),
  ];
}

function* scopeWarnings(
  props: PorterOperatorProps,
  home: string,
  install: Install,
  sites: readonly Site[],
): Generator<Problem> {
  const { namespace, scope, keepClusterRules } = install;
  if (scope === 'cluster') {
    yield {
      place: 'scope',
      cause: `the manager's server reads Secrets in '${namespace}' only, so an Installation elsewhere that has a sensitive output gets no InstallationOutput`,
      remedy: 'where that matters, use a namespaced install for each namespace',
    };
    return;
  }
  if (props.watch?.proxy === false) {
    yield {
      place: 'watch.proxy',
      cause: "Porter's stock manager ignores WATCH_NAMESPACE, so it will be forbidden to list, and stop",
      remedy: 'turn the proxy on, unless your manager image honours the variable',
    };
  }
  if (!keepClusterRules) {
    yield {
      place: 'scope',
      cause:
        "with no rights on PersistentVolumes, the manager hangs on an AgentConfig that names other plugins than 'agentConfig' does",
      remedy: "list all plugins there, or set 'keepClusterRules'",
    };
  }
  for (const { name } of listedNamespaces(props)) {
    if (sites.some((site) => site.name === (name === home ? namespace : name))) continue;
    const remedy = "give it an install of its own, or use 'scope: cluster'";
    yield { place: 'namespaces', cause: `'${name}' is not watched, so it is not prepared`, remedy };
  }
}

function* siteWarnings(site: Site, served: Site): Generator<Problem> {
  if (JSON.stringify(storeOf(site)) !== JSON.stringify(storeOf(served))) {
    yield {
      place: `PorterConfig/${site.name}/default`,
      cause: "its store is not the one that the manager's server reads, so its Installations get no InstallationOutput",
      remedy: "use one store, or call a server of its own ('server: true')",
    };
  }
  const place = `AgentConfig/${site.name}/default`;
  const { ttlSecondsAfterFinished: seconds = Infinity } = site.agentConfig;
  if (seconds < YEAR) {
    const cause = `the manager repeats an action whose Job is gone, so each will run every ${seconds} seconds`;
    yield { place, cause, remedy: "remove 'ttlSecondsAfterFinished'" };
  }
  const plugins = new Map(pluginsOf(site));
  for (const name of pluginsUsedBy(site).filter((one) => !plugins.has(one))) {
    const remedy = "add it to 'agentConfig.pluginConfigFile', unless both images hold it";
    yield { place, cause: `the configuration uses the plugin '${name}', which is not installed`, remedy };
  }
  for (const [name] of [...plugins].filter(([, { mirror }]) => mirror)) {
    const cause = `agents ignore the 'mirror' of the plugin '${name}', and download it from Porter's site`;
    yield { place, cause, remedy: "use 'url' or 'feedUrl'" };
  }
}
