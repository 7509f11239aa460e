/** What a namespace needs before an Installation in it can run. */
import { k8s } from 'cdk8s-plus-28';
import { Construct } from 'constructs';
import { AgentConfig, PorterConfig } from '../../imports/getporter.org';
import type { Site } from './config';
import { AGENT_ACCOUNT, AGENT_ROLE } from './upstream';

const BUILT_IN_NAMESPACES = ['default', 'kube-system', 'kube-public', 'kube-node-lease'];

/** An agent runs the bundle as a Job, hands it values in Secrets, and follows its log. */
export function addAgentRole(scope: Construct): void {
  new k8s.KubeClusterRole(scope, 'AgentRole', {
    metadata: { name: AGENT_ROLE },
    rules: [
      { apiGroups: [''], resources: ['namespaces', 'pods'], verbs: ['get', 'list', 'watch'] },
      { apiGroups: [''], resources: ['pods/log'], verbs: ['get', 'list'] },
      { apiGroups: [''], resources: ['secrets'], verbs: ['get', 'list', 'watch', 'create', 'delete'] },
      {
        apiGroups: ['batch'],
        resources: ['jobs'],
        verbs: ['get', 'list', 'watch', 'create', 'update', 'patch', 'delete'],
      },
    ],
  });
}

/** @param isOwn whether it is the operator's namespace, which `createNamespace` governs */
export function addSite(
  parent: Construct,
  { name: namespace, create, porterConfig, agentConfig }: Site,
  isOwn: boolean,
): void {
  const scope = new Construct(parent, `Site:${namespace}`);
  const account = agentConfig.serviceAccount!;
  if (!isOwn && (create ?? !BUILT_IN_NAMESPACES.includes(namespace))) {
    new k8s.KubeNamespace(scope, 'Namespace', { metadata: { name: namespace } });
  }
  if (account !== 'default') new k8s.KubeServiceAccount(scope, 'Account', { metadata: { name: account, namespace } });
  new k8s.KubeRoleBinding(scope, 'Binding', {
    metadata: { name: AGENT_ACCOUNT, namespace },
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: AGENT_ROLE },
    subjects: [{ kind: 'ServiceAccount', name: account, namespace }],
  });
  new PorterConfig(scope, 'PorterConfig', { metadata: { name: 'default', namespace }, spec: porterConfig });
  new AgentConfig(scope, 'AgentConfig', { metadata: { name: 'default', namespace }, spec: agentConfig });
}
