/** The limits of an install that its YAML does not show. */
import type { Install, Problem } from '../api';
import { listedNamespaces, pluginsOf, pluginsUsedBy, type Site } from './config';
import { MONGODB } from './mongodb';
import type { PorterOperatorProps } from './props';
import { SERVER } from './server';
import type { PORTER_WARNINGS } from './warning-kinds';

type PorterWarning = Problem & { readonly id: keyof typeof PORTER_WARNINGS };

const YEAR = 365 * 24 * 60 * 60;

export function warningsFor(
  props: PorterOperatorProps,
  home: string,
  install: Install,
  sites: readonly Site[],
): Problem[] {
  return [
    ...scopeWarnings(props, home, install, sites),
    ...mirrorWarnings(props, sites),
    ...sites.flatMap((site) => [...siteWarnings(site)]),
  ];
}

function* scopeWarnings(
  props: PorterOperatorProps,
  home: string,
  install: Install,
  sites: readonly Site[],
): Generator<PorterWarning> {
  const { namespace, scope, keepClusterRules } = install;
  if (scope === 'cluster') return;
  if (props.watch?.proxy === false) {
    yield {
      id: 'porter-proxy-off',
      place: 'watch.proxy',
      cause:
        "Porter's manager ignores WATCH_NAMESPACE and lists objects in all namespaces, which its Roles forbid, so it will exit",
      remedy: 'turn the proxy on, unless your manager image honours the variable',
    };
  }
  if (!keepClusterRules) {
    yield {
      id: 'porter-plugins-fixed',
      place: 'scope',
      cause:
        "the manager has no rights on PersistentVolumes, so it hangs on any AgentConfig whose plugins differ from those in 'agentConfig'",
      remedy: "list every plugin that you need in 'agentConfig', or set 'keepClusterRules'",
    };
  }
  for (const { name } of listedNamespaces(props)) {
    if (sites.some((site) => site.name === (name === home ? namespace : name))) continue;
    const remedy = "give it an install of its own, or use 'scope: cluster'";
    yield {
      id: 'porter-namespace-not-watched',
      place: 'namespaces',
      cause: `this install does not watch '${name}', so that namespace is not prepared for Installations`,
      remedy,
    };
  }
}

function* mirrorWarnings(props: PorterOperatorProps, sites: readonly Site[]): Generator<PorterWarning> {
  const { images, podTemplate, allPods, storage, server } = props;
  const plugins = sites.flatMap(pluginsOf).filter(([, { url, feedUrl }]) => !url && !feedUrl);
  for (const name of new Set(images?.registry ? plugins.map(([one]) => one) : [])) {
    yield {
      id: 'porter-download-not-mirrored',
      place: 'agentConfig.pluginConfigFile',
      cause: `images come from your mirror, but the plugin '${name}' is still downloaded from cdn.porter.sh`,
      remedy: "give it a 'url' that the cluster can reach",
    };
  }
  const accounts = [...new Set(sites.map(({ agentConfig }) => agentConfig.serviceAccount!))];
  const id = 'porter-pull-secret-missing';
  if (images?.pullSecrets?.length) {
    const cause = "agents run as the account 'default', which is not in the output, so they get no pull secret";
    if (accounts.includes('default')) {
      yield { id, place: 'agentConfig.serviceAccount', cause, remedy: 'name another account' };
    }
  } else if (allPods?.spec?.imagePullSecrets ?? podTemplate?.spec?.imagePullSecrets) {
    const hasServer = server?.placement === 'deployment' || sites.length > 1;
    const pods = allPods?.spec?.imagePullSecrets
      ? []
      : [...(storage?.url ? [] : [MONGODB]), ...(hasServer ? [SERVER] : [])];
    const lacking = [
      ...pods.map((name) => `the pods of ${name}`),
      ...accounts.map((name) => `the agents' account ${name}`),
    ];
    yield {
      id,
      place: 'imagePullSecrets',
      cause: `the manager has a pull secret, and these do not: ${lacking.join(', ')}`,
      remedy: "use 'images.pullSecrets', which reaches them all",
    };
  }
}

function* siteWarnings(site: Site): Generator<PorterWarning> {
  const place = `AgentConfig/${site.name}/default`;
  const { ttlSecondsAfterFinished: seconds = Infinity } = site.agentConfig;
  if (seconds < YEAR) {
    const cause = `the manager repeats an action when its Job is deleted, so each action will run again every ${seconds} seconds`;
    yield { id: 'porter-jobs-expire', place, cause, remedy: "remove 'ttlSecondsAfterFinished'" };
  }
  const plugins = new Map(pluginsOf(site));
  for (const name of pluginsUsedBy(site).filter((one) => !plugins.has(one))) {
    const remedy = "add it to 'agentConfig.pluginConfigFile', unless the agent and server images both hold it";
    yield {
      id: 'porter-plugin-missing',
      place,
      cause: `the configuration uses the plugin '${name}', which is not installed`,
      remedy,
    };
  }
}
