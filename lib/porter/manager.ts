/** The manager's Deployment, and what its code calls. */
import { k8s } from 'cdk8s-plus-28';
import type { Construct } from 'constructs';
import type { PolicyRule } from '../api';
import type { Site } from './config';
import { RESTRICTED_CONTAINER, RESTRICTED_POD } from './restricted';
import { MANAGER, MANAGER_IMAGE, MANAGER_LABELS, MANAGER_SELECTOR } from './upstream';

const READ = ['get', 'list', 'watch'];
const WRITE = [...READ, 'create', 'update', 'patch', 'delete'];
const RECONCILED = [
  'agentactions',
  'agentconfigs',
  'credentialsets',
  'installationoutputs',
  'installations',
  'parametersets',
];

export const MANAGER_RULES: readonly PolicyRule[] = [
  { apiGroups: ['getporter.org'], resources: RECONCILED, verbs: WRITE },
  {
    apiGroups: ['getporter.org'],
    resources: RECONCILED.map((name) => `${name}/status`),
    verbs: ['get', 'update', 'patch'],
  },
  {
    apiGroups: ['getporter.org'],
    resources: RECONCILED.map((name) => `${name}/finalizers`),
    verbs: ['update', 'patch'],
  },
  { apiGroups: ['getporter.org'], resources: ['porterconfigs'], verbs: READ },
  { apiGroups: ['batch'], resources: ['jobs'], verbs: WRITE },
  { apiGroups: [''], resources: ['persistentvolumeclaims', 'secrets'], verbs: WRITE },
  { apiGroups: [''], resources: ['serviceaccounts'], verbs: READ },
  // Events go to each Installation's namespace.
  { apiGroups: [''], resources: ['events'], verbs: ['create', 'patch'] },
];

/** After installing plugins, the manager binds their volume to another claim. */
export const VOLUME_RULE: PolicyRule = {
  apiGroups: [''],
  resources: ['persistentvolumes'],
  verbs: [...READ, 'update', 'patch'],
};

export function addManager(
  scope: Construct,
  namespace: string,
  { agentConfig }: Site,
  more: Partial<k8s.PodSpec> = {},
): void {
  const labels = MANAGER_LABELS;
  const probe = (path: string): k8s.Probe => ({ httpGet: { path, port: k8s.IntOrString.fromNumber(8081) } });
  const container: k8s.Container = {
    name: 'manager',
    image: MANAGER_IMAGE,
    command: ['/app/manager'],
    args: ['--health-probe-bind-address=:8081', '--metrics-bind-address=:8080', '--leader-elect'],
    // The manager does not read it. It puts the agents' image in the lists that mirroring tools and OLM make.
    env: [{ name: 'RELATED_IMAGE_AGENT', value: `${agentConfig.porterRepository}:${agentConfig.porterVersion}` }],
    ports: [
      { name: 'metrics', containerPort: 8080, protocol: 'TCP' },
      { name: 'health', containerPort: 8081, protocol: 'TCP' },
    ],
    livenessProbe: { ...probe('/healthz'), initialDelaySeconds: 15, periodSeconds: 20 },
    readinessProbe: probe('/readyz'),
    // It caches every Secret, Job and claim that it may list.
    resources: {
      requests: { cpu: k8s.Quantity.fromString('50m'), memory: k8s.Quantity.fromString('128Mi') },
      limits: { memory: k8s.Quantity.fromString('1Gi') },
    },
    securityContext: RESTRICTED_CONTAINER,
  };
  // The image's arm64 variant holds an amd64 program. It is only a preference, since a laptop's cluster can emulate that.
  const amd64 = {
    weight: 100,
    preference: { matchExpressions: [{ key: 'kubernetes.io/arch', operator: 'In', values: ['amd64'] }] },
  };
  new k8s.KubeDeployment(scope, 'Manager', {
    metadata: { name: MANAGER, namespace, labels },
    spec: {
      replicas: 1,
      selector: { matchLabels: MANAGER_SELECTOR },
      strategy: { type: 'Recreate' },
      template: {
        metadata: { labels, annotations: { 'kubectl.kubernetes.io/default-container': 'manager' } },
        spec: {
          affinity: { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [amd64] } },
          ...more,
          containers: [container],
          securityContext: RESTRICTED_POD,
        },
      },
    },
  });
}
