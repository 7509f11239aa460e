/** Keeps one pod of a replicated Deployment running through a drain or the loss of a node. */
import { k8s } from 'cdk8s-plus-28';
import type { Construct } from 'constructs';
import type { PorterOperatorProps } from './props';

/** Makes the disruption budget, and gives what the pods need. With one replica, neither would help. */
export function protectReplicas(
  scope: Construct,
  { deployments }: PorterOperatorProps,
  metadata: { readonly name: string; readonly namespace: string },
  matchLabels: Record<string, string>,
): Pick<k8s.PodSpec, 'topologySpreadConstraints'> {
  if ((deployments?.[metadata.name]?.replicas ?? 1) < 2) return {};
  new k8s.KubePodDisruptionBudget(scope, `Budget:${metadata.namespace}:${metadata.name}`, {
    metadata,
    spec: {
      selector: { matchLabels },
      maxUnavailable: k8s.IntOrString.fromNumber(1),
      // Otherwise pods that never became ready would hold up a drain.
      unhealthyPodEvictionPolicy: 'AlwaysAllow',
    },
  });
  const spread = { maxSkew: 1, topologyKey: 'kubernetes.io/hostname', whenUnsatisfiable: 'ScheduleAnyway' };
  return { topologySpreadConstraints: [{ ...spread, labelSelector: { matchLabels } }] };
}
