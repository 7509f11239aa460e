import { Chart } from 'cdk8s';
import type { k8s } from 'cdk8s-plus-28';
import type { Construct } from 'constructs';
import { Operator, type Install, type OperatorParts, type OperatorProps } from '../api';
import { checkProps } from './check';
import { pluginsOf, sitesOf, storeOf } from './config';
import { porterCrds } from './crds';
import { addManager, MANAGER_RULES, VOLUME_RULE } from './manager';
import { addMongoDb, mongoUrl } from './mongodb';
import { outputWriter } from './output-writer';
import { pluginClaim } from './plugin-claim';
import type { PorterOperatorProps } from './props';
import { protectReplicas } from './replicas';
import { addScripts, NODE_IMAGE } from './script';
import { addServer, placesOf, serverPodLabels } from './server';
import { addAgentRole, addSite } from './sites';
import { storeGuard } from './store-guard';
import {
  AGENT_LABELS,
  FIXED_NAMES,
  GRPC_SERVICE,
  MANAGER,
  MANAGER_LABELS,
  NAME,
  OPERATOR_VERSION,
  SYSTEM_NAMESPACE,
} from './upstream';
import { warningsFor } from './warnings';

/** kustomize adds an overlay's labels to `matchLabels`, and the agents' pods, which the manager makes, do not get them. */
const AGENTS: k8s.LabelSelector = {
  matchExpressions: Object.entries(AGENT_LABELS).map(([key, value]) => ({ key, operator: 'In', values: [value] })),
};

/** The Porter Operator, complete: upstream's manager, the gRPC server that it needs for outputs, a store, and prepared namespaces. */
export class PorterOperator extends Operator {
  constructor(scope: Construct, id: string, props: PorterOperatorProps = {}) {
    const home = props.namespace ?? Chart.of(scope).namespace ?? SYSTEM_NAMESPACE;
    checkProps(props, home, `${scope.node.path}/${id}`);
    super(scope, id, operatorPropsOf(props, home));
  }
}

function operatorPropsOf(props: PorterOperatorProps, home: string): OperatorProps {
  const { porterVersion, storage, porterConfig, agentConfig, namespaces, server, ...options } = props;
  return {
    ...options,
    name: NAME,
    version: options.version ?? OPERATOR_VERSION,
    namespace: home,
    scope: options.scope ?? (options.watch?.namespaces?.length ? 'namespaced' : 'cluster'),
    watch: { ...options.watch, proxy: options.watch?.proxy ?? true },
    primaryDeployment: MANAGER,
    fixedNames: [...FIXED_NAMES, ...(options.fixedNames ?? [])],
    objects: [...porterCrds(), ...(options.objects ?? [])],
    perInstall: (scope, install) => addInstall(scope, props, home, install),
  };
}

function addInstall(scope: Construct, props: PorterOperatorProps, home: string, install: Install): OperatorParts {
  const { namespace } = install;
  const sites = sitesOf(props, home, install);
  const served = sites[0]!;
  const hasVolumeRights = install.scope === 'cluster' || install.keepClusterRules;
  const needsClaim = !hasVolumeRights && pluginsOf(served).length > 0;
  const servers = placesOf(props, install, sites);
  const users =
    props.storage?.url === undefined ? sites.filter((site) => storeOf(site)?.config?.url === mongoUrl(namespace)) : [];
  const others = sites.slice(1).map(({ name }) => name);
  const scripts = [
    ...(users.length > 0 ? [storeGuard(install, served, users)] : []),
    ...(needsClaim ? [pluginClaim(namespace, served)] : []),
    ...(install.scope === 'cluster' ? [outputWriter(namespace, others, servers[0]!.port)] : []),
  ];
  // The manager does not repeat a failed call. Through a Service, its calls to its own pod would fail until that is ready.
  const callsOwnPod = install.scope === 'cluster' || props.server?.placement !== 'deployment';

  addManager(scope, namespace, served, {
    ...addScripts(scope, namespace, scripts, props.watch?.proxyImage ?? NODE_IMAGE),
    ...(callsOwnPod && { hostAliases: [{ ip: '127.0.0.1', hostnames: [GRPC_SERVICE] }] }),
    ...protectReplicas(scope, props, { name: MANAGER, namespace }, MANAGER_LABELS),
  });
  addAgentRole(scope);
  for (const site of sites) addSite(scope, site, site.name === namespace);
  for (const server of servers) addServer(scope, server, props);
  if (users.length > 0) {
    const peer = (from: string, podSelector: k8s.LabelSelector): k8s.NetworkPolicyPeer => ({
      namespaceSelector: from === namespace ? undefined : { matchLabels: { 'kubernetes.io/metadata.name': from } },
      podSelector,
    });
    // With no list, namespaces are prepared by other means, and agents may be in any.
    const agents =
      install.scope === 'cluster' && props.namespaces === undefined
        ? [{ namespaceSelector: {}, podSelector: AGENTS }]
        : users.map(({ name }) => peer(name, AGENTS));
    const readers = servers
      .filter(({ site }) => users.includes(site))
      .map((server) => peer(server.namespace, { matchLabels: serverPodLabels(server) }));
    addMongoDb(scope, namespace, props.storage ?? {}, [...readers, ...agents]);
  }
  return {
    rules: [...MANAGER_RULES, ...(hasVolumeRights ? [VOLUME_RULE] : [])],
    warnings: warningsFor(props, home, install, sites),
  };
}
