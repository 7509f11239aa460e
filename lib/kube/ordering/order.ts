import { compareText } from '../../base/json';
import { groupOf, type Manifest } from '../object/manifest';
import { isBuiltInGroup } from '../schema/resources';

/** Built-in kinds in the order that they can be applied; '*' stands for those not listed. Custom resources follow. */
const ORDER = [
  'Namespace',
  'CustomResourceDefinition',
  'ServiceAccount',
  'ClusterRole',
  'Role',
  'ClusterRoleBinding',
  'RoleBinding',
  'PriorityClass',
  'ResourceQuota',
  'LimitRange',
  'ConfigMap',
  'Secret',
  'StorageClass',
  'PersistentVolume',
  'PersistentVolumeClaim',
  '*',
  'NetworkPolicy',
  'Service',
  'Deployment',
  'StatefulSet',
  'DaemonSet',
  'ReplicaSet',
  'ReplicationController',
  'Pod',
  'Job',
  'CronJob',
  'PodDisruptionBudget',
  'HorizontalPodAutoscaler',
  'Ingress',
  'APIService',
  'MutatingAdmissionPolicy',
  'MutatingAdmissionPolicyBinding',
  'ValidatingAdmissionPolicy',
  'ValidatingAdmissionPolicyBinding',
  'MutatingWebhookConfiguration',
  'ValidatingWebhookConfiguration',
];

function rankOf(manifest: Manifest): number {
  if (!isBuiltInGroup(groupOf(manifest))) return ORDER.length;
  return ORDER.indexOf(ORDER.includes(manifest.kind) ? manifest.kind : '*');
}

/** The objects in an order that applies, and that does not depend on the order that they came in. */
export function inApplyOrder(manifests: readonly Manifest[]): Manifest[] {
  return manifests
    .map((manifest) => ({
      manifest,
      rank: rankOf(manifest),
      key: [groupOf(manifest), manifest.kind, manifest.metadata.namespace ?? '', manifest.metadata.name].join('\0'),
    }))
    .sort((a, b) => a.rank - b.rank || compareText(a.key, b.key))
    .map(({ manifest }) => manifest);
}
