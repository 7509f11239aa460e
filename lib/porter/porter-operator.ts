import { Chart } from 'cdk8s';
import type { k8s } from 'cdk8s-plus-28';
import type { Construct } from 'constructs';
import { Operator, type Install, type OperatorParts, type OperatorProps } from '../api';
import { checkProps } from './check';
import { pluginsOf, sitesOf, storeOf } from './config';
import { porterCrds } from './crds';
import { addManager, MANAGER_RULES, VOLUME_RULE } from './manager';
import { addMongoDb, mongoUrl } from './mongodb';
import { addPluginClaim, NODE_IMAGE } from './plugin-claim';
import type { PorterOperatorProps } from './props';
import { protectReplicas } from './replicas';
import { addServer, serverPodLabels, type ServerPlace } from './server';
import { addAgentRole, addSite } from './sites';
import {
  AGENT_LABELS,
  FIXED_NAMES,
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
  const servers: ServerPlace[] = [{ ...props.server, namespace, site: served }];
  for (const site of sites.filter(({ name, server }) => server && name !== namespace)) {
    servers.push({ namespace: site.name, site, placement: 'deployment', allowFrom: [{ podSelector: {} }] });
  }

  addManager(scope, namespace, served, {
    ...(needsClaim && addPluginClaim(scope, namespace, served, props.watch?.proxyImage ?? NODE_IMAGE)),
    ...protectReplicas(scope, props, { name: MANAGER, namespace }, MANAGER_LABELS),
  });
  addAgentRole(scope);
  for (const site of sites) addSite(scope, site, site.name === namespace);
  for (const server of servers) addServer(scope, server, props);
  const users =
    props.storage?.url === undefined ? sites.filter((site) => storeOf(site)?.config?.url === mongoUrl(namespace)) : [];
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
