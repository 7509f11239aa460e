/** Updates of built-in kinds, and whether the API server refuses each. */
import { at, clone, ensureObject } from '../../lib/base/json';
import type { Manifest } from '../../lib/kube/object/manifest';
import { binding, crd, inApp, object, podTemplate, version } from '../review/fixtures';

const selector = { matchLabels: { app: 'a' } };
const workload = (kind, rest = {}) =>
  inApp('apps/v1', kind, 'a', {
    spec: { selector, template: podTemplate(), ...(kind !== 'DaemonSet' && { replicas: 0 }), ...rest },
  });
const claimSpec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '2Gi' } } };
const job = (rest = {}) =>
  inApp('batch/v1', 'Job', 'a', { spec: { template: podTemplate({}, { restartPolicy: 'Never' }), ...rest } });
const service = (rest = {}) => inApp('v1', 'Service', 'a', { spec: { ports: [{ port: 80 }], ...rest } });
const affinity = (value) => ({
  required: { nodeSelectorTerms: [{ matchExpressions: [{ key: 'zone', operator: 'In', values: [value] }] }] },
});
const volume = (rest = {}) =>
  object('v1', 'PersistentVolume', 'a', {
    spec: { accessModes: ['ReadWriteOnce'], capacity: { storage: '1Gi' }, hostPath: { path: '/a' }, ...rest },
  });

/** Each edit sets dotted paths to values; undefined removes. */
function updates(label: string, before: Manifest, refused: object[], accepted: object[]) {
  return [...refused, ...accepted].map((edit, index) => ({
    name: `${label}: ${Object.entries(edit)
      .map(([path, value]) => `${path} = ${JSON.stringify(value)}`)
      .join(', ')}`,
    before,
    refused: index < refused.length,
    change: (copy) => {
      for (const [path, value] of Object.entries(edit)) {
        const steps = path.split('.');
        const key = steps.pop();
        const parent = at(copy, ...steps) ?? ensureObject(copy, ...steps);
        if (value === undefined) delete parent[key];
        else parent[key] = clone(value);
      }
    },
  }));
}

const image = { 'spec.template.spec.containers.0.image': 'example.com/a:2' };
const storage = (size) => ({ 'spec.volumeClaimTemplates.0.spec.resources.requests.storage': size });

export const GROWING = object('storage.k8s.io/v1', 'StorageClass', 'growing', {
  provisioner: 'example.com/a',
  allowVolumeExpansion: true,
});

const probe = { httpGet: { port: 80 } };
const container = (field, value) => ({ [`spec.template.spec.containers.0.${field}`]: value });
const strategy = (field, ...values) => values.map((value) => ({ [`spec.${field}`]: value }));

export const UPDATES = [
  ...['Deployment', 'DaemonSet', 'ReplicaSet', 'StatefulSet'].flatMap((kind) =>
    updates(
      kind,
      workload(kind),
      [{ 'spec.selector.matchLabels.tier': 'b' }],
      [image, { 'spec.selector.matchExpressions': [] }, { 'spec.template.metadata.labels.x': 'y' }],
    ),
  ),
  ...updates(
    'StatefulSet',
    workload('StatefulSet', {
      serviceName: 'a',
      volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claimSpec }],
    }),
    [
      { 'spec.serviceName': 'b' },
      { 'spec.podManagementPolicy': 'Parallel' },
      storage('3Gi'),
      { 'spec.volumeClaimTemplates': undefined },
      { 'spec.volumeClaimTemplates.0.spec.storageClassName': '' },
    ],
    [
      { 'spec.podManagementPolicy': 'OrderedReady' },
      storage('2048Mi'),
      { 'spec.volumeClaimTemplates.0.spec.volumeMode': 'Filesystem' },
      { 'spec.revisionHistoryLimit': 3 },
      { 'spec.minReadySeconds': 3 },
    ],
  ),
  ...updates(
    'Job',
    job(),
    [
      image,
      { 'spec.completions': 2 },
      { 'spec.completionMode': 'Indexed', 'spec.completions': 1 },
      { 'spec.template.spec.nodeSelector': { a: 'b' } },
      { 'spec.template.spec.nodeSelector': { a: '' } },
      { 'spec.template.spec.affinity': {} },
      { 'spec.template.spec.containers.0.securityContext': {} },
      { 'spec.managedBy': 'example.com/a' },
    ],
    [
      { 'spec.backoffLimit': 2 },
      { 'spec.template.spec.securityContext': {} },
      { 'spec.completions': 1 },
      { 'spec.template.spec.containers.0.imagePullPolicy': 'IfNotPresent' },
      { 'spec.template.spec.dnsPolicy': 'ClusterFirst' },
    ],
  ),
  ...updates(
    'Job with an init container',
    job({
      template: podTemplate(
        {},
        { restartPolicy: 'Never', initContainers: [{ name: 'init', image: 'example.com/a:1' }] },
      ),
    }),
    [{ 'spec.template.spec.initContainers.0.restartPolicy': 'Always' }],
    [],
  ),
  ...updates('single Job', job({ completions: 1 }), [{ 'spec.completions': undefined }], [{ 'spec.parallelism': 1 }]),
  ...updates('suspended Job', job({ suspend: true }), [image], [{ 'spec.template.spec.nodeSelector': { a: 'b' } }]),
  ...updates(
    'indexed Job',
    job({ completionMode: 'Indexed', completions: 2, parallelism: 2 }),
    [{ 'spec.completions': 3 }],
    [{ 'spec.completions': 3, 'spec.parallelism': 3 }],
  ),
  ...updates(
    'CronJob',
    inApp('batch/v1', 'CronJob', 'a', { spec: { schedule: '0 0 * * *', jobTemplate: { spec: job().spec } } }),
    [],
    [{ 'spec.jobTemplate.spec.completions': 2 }],
  ),
  ...updates(
    'Pod',
    inApp('v1', 'Pod', 'a', { spec: podTemplate({}, { automountServiceAccountToken: false }).spec }),
    [{ 'spec.containers.0.args': ['a'] }, { 'spec.nodeSelector': { a: 'b' } }],
    [
      { 'spec.containers.0.image': 'example.com/a:2' },
      { 'spec.activeDeadlineSeconds': 9 },
      { 'metadata.labels.x': 'y' },
    ],
  ),
  ...updates(
    'RoleBinding',
    binding('a', 'Role/a', 'app'),
    [{ 'roleRef.name': 'b' }, { 'roleRef.kind': 'ClusterRole' }],
    [{ 'subjects.0.name': 'b' }],
  ),
  ...updates(
    'ClusterRoleBinding',
    binding('a', 'ClusterRole/a'),
    [{ 'roleRef.name': 'b' }],
    [{ 'subjects.0.name': 'b' }],
  ),
  ...updates(
    'Service',
    service(),
    [{ 'spec.clusterIP': 'None' }, { 'spec.ipFamilies': ['IPv6'] }],
    [
      { 'spec.type': 'NodePort' },
      { 'spec.selector': { a: 'b' } },
      { 'spec.type': 'ExternalName', 'spec.externalName': 'example.com' },
    ],
  ),
  ...updates(
    'headless Service',
    service({ clusterIP: 'None' }),
    [{ 'spec.clusterIP': '10.96.0.77' }, { 'spec.clusterIP': undefined, 'spec.type': 'LoadBalancer' }],
    [{ 'spec.clusterIP': undefined }],
  ),
  ...updates(
    'LoadBalancer',
    service({ type: 'LoadBalancer' }),
    [{ 'spec.loadBalancerClass': 'example.com/a' }],
    [{ 'spec.type': 'ClusterIP' }],
  ),
  ...updates(
    'Secret',
    inApp('v1', 'Secret', 'a', { data: { a: 'YQ==' } }),
    [{ type: 'example.com/a' }],
    [{ type: 'Opaque' }, { 'data.a': 'Yg==' }, { immutable: true }],
  ),
  ...updates(
    'immutable Secret',
    inApp('v1', 'Secret', 'a', { immutable: true, data: { a: 'YQ==' } }),
    [{ 'data.a': 'Yg==' }, { 'data.type': '' }, { immutable: false }],
    [{ 'metadata.labels.x': 'y' }, { data: undefined, stringData: { a: 'a' } }],
  ),
  ...updates('ConfigMap', inApp('v1', 'ConfigMap', 'a', { data: { a: 'a' } }), [], [{ 'data.a': 'b' }]),
  ...updates(
    'immutable ConfigMap',
    inApp('v1', 'ConfigMap', 'a', { immutable: true, data: { a: 'a' } }),
    [{ 'data.a': 'b' }, { immutable: undefined }],
    [{ 'metadata.labels.x': 'y' }],
  ),
  ...updates(
    'bound claim',
    inApp('v1', 'PersistentVolumeClaim', 'a', { spec: { ...claimSpec, storageClassName: 'growing' } }),
    [
      { 'spec.resources.requests.storage': '1Gi' },
      { 'spec.accessModes': ['ReadWriteMany'] },
      { 'spec.storageClassName': 'b' },
      { 'spec.volumeMode': 'Block' },
    ],
    [{ 'spec.resources.requests.storage': '3G' }, { 'spec.volumeMode': 'Filesystem' }, { 'spec.volumeName': 'a' }],
  ),
  ...updates(
    'PersistentVolume',
    volume(),
    [{ 'spec.hostPath.path': '/b' }, { 'spec.volumeMode': 'Block' }],
    [{ 'spec.capacity.storage': '2Gi' }, { 'spec.nodeAffinity': affinity('a') }],
  ),
  ...updates(
    'pinned PersistentVolume',
    volume({ nodeAffinity: affinity('a') }),
    [{ 'spec.nodeAffinity': affinity('b') }],
    [],
  ),
  ...updates(
    'StorageClass',
    object('storage.k8s.io/v1', 'StorageClass', 'a', { provisioner: 'example.com/a' }),
    [
      { provisioner: 'example.com/b' },
      { 'parameters.a': 'b' },
      { reclaimPolicy: 'Retain' },
      { volumeBindingMode: 'WaitForFirstConsumer' },
    ],
    [{ reclaimPolicy: 'Delete' }, { allowVolumeExpansion: true }],
  ),
  ...updates(
    'VolumeAttributesClass',
    object('storage.k8s.io/v1', 'VolumeAttributesClass', 'a', { driverName: 'a', parameters: { a: 'a' } }),
    [{ driverName: 'b' }, { 'parameters.a': 'b' }],
    [],
  ),
  ...updates(
    'CSIDriver',
    object('storage.k8s.io/v1', 'CSIDriver', 'a', { spec: { podInfoOnMount: false } }),
    [{ 'spec.attachRequired': false }, { 'spec.volumeLifecycleModes': ['Ephemeral'] }],
    [{ 'spec.attachRequired': true }, { 'spec.podInfoOnMount': true }, { 'spec.volumeLifecycleModes': ['Persistent'] }],
  ),
  ...updates(
    'PriorityClass',
    object('scheduling.k8s.io/v1', 'PriorityClass', 'a', { value: 1 }),
    [{ value: 2 }, { preemptionPolicy: 'Never' }],
    [{ description: 'a' }],
  ),
  ...updates('RuntimeClass', object('node.k8s.io/v1', 'RuntimeClass', 'a', { handler: 'a' }), [{ handler: 'b' }], []),
  ...updates(
    'IngressClass',
    object('networking.k8s.io/v1', 'IngressClass', 'a', { spec: { controller: 'example.com/a' } }),
    [{ 'spec.controller': 'example.com/b' }],
    [],
  ),
  ...updates(
    'EndpointSlice',
    inApp('discovery.k8s.io/v1', 'EndpointSlice', 'a', { addressType: 'IPv4', endpoints: [] }),
    [{ addressType: 'IPv6' }],
    [],
  ),
  ...updates(
    'ResourceQuota',
    // In a namespace of its own, so that it refuses no pod of another case.
    inApp('v1', 'ResourceQuota', 'a', { metadata: { namespace: 'two' }, spec: { hard: { pods: '9' } } }),
    [{ 'spec.scopes': ['BestEffort'] }],
    [{ 'spec.hard.pods': '8' }],
  ),
  ...updates(
    'PodDisruptionBudget',
    inApp('policy/v1', 'PodDisruptionBudget', 'a', { spec: { selector, minAvailable: 1 } }),
    [],
    [{ 'spec.selector.matchLabels.app': 'b' }],
  ),
  ...updates(
    'Job with probes and limits',
    job({
      template: podTemplate(
        { readinessProbe: probe, resources: { limits: { cpu: 1 } }, ports: [{ containerPort: 80 }] },
        {
          restartPolicy: 'Never',
          serviceAccountName: 'default',
          volumes: [{ name: 'a', secret: { secretName: 'a' } }],
        },
      ),
    }),
    [
      container('readinessProbe.periodSeconds', 5),
      container('resources.requests', { cpu: 1 }),
      container('resources.limits.cpu', 2),
      { 'spec.template.spec.enableServiceLinks': true },
      { 'spec.template.spec.preemptionPolicy': 'PreemptLowerPriority' },
      { 'spec.template.spec.volumes.0.secret.optional': false },
      { 'spec.template.metadata.annotations': { a: 'b' } },
    ],
    [
      container('readinessProbe', {
        ...probe,
        periodSeconds: 10,
        timeoutSeconds: 1,
        successThreshold: 1,
        failureThreshold: 3,
      }),
      container('readinessProbe.httpGet', { port: 80, path: '/', scheme: 'HTTP' }),
      container('resources.limits.cpu', '1000m'),
      container('ports.0.protocol', 'TCP'),
      container('stdin', false),
      { 'spec.template.spec.volumes.0.secret.defaultMode': 420 },
      { 'spec.template.spec.serviceAccount': 'default' },
      { 'spec.template.metadata.creationTimestamp': null },
      { 'spec.template.spec.hostNetwork': false },
      { 'spec.ttlSecondsAfterFinished': 5 },
    ],
  ),
  ...updates(
    'Pod with a toleration',
    inApp('v1', 'Pod', 'a', {
      spec: podTemplate({}, { automountServiceAccountToken: false, tolerations: [{ key: 'a', operator: 'Exists' }] })
        .spec,
    }),
    [{ 'spec.tolerations.0.key': 'b' }, { 'spec.enableServiceLinks': false }],
    [{ 'spec.enableServiceLinks': true }, { 'spec.restartPolicy': 'Always' }],
  ),
  ...updates(
    'StatefulSet as a server prints it',
    workload('StatefulSet', { volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claimSpec }] }),
    [{ 'spec.volumeClaimTemplates.0.metadata.labels': { a: 'b' } }],
    [
      { 'spec.volumeClaimTemplates.0.status': { phase: 'Pending' } },
      { 'spec.volumeClaimTemplates.0.status': {} },
      { 'spec.volumeClaimTemplates.0.apiVersion': 'v1', 'spec.volumeClaimTemplates.0.kind': 'PersistentVolumeClaim' },
      { 'spec.serviceName': '' },
    ],
  ),
  ...updates(
    'Deployment',
    workload('Deployment'),
    strategy('strategy', { type: 'Recreate' }),
    strategy(
      'strategy',
      {},
      { type: 'RollingUpdate' },
      { rollingUpdate: { maxSurge: 1 } },
      { type: 'RollingUpdate', rollingUpdate: { maxSurge: 1, maxUnavailable: 1 } },
    ),
  ),
  ...updates(
    'StatefulSet',
    workload('StatefulSet'),
    strategy('updateStrategy', { type: 'OnDelete' }),
    strategy('updateStrategy', {}, { type: 'RollingUpdate' }, { rollingUpdate: { partition: 1 } }),
  ),
  ...updates(
    'DaemonSet',
    workload('DaemonSet'),
    [],
    strategy('updateStrategy', { type: 'OnDelete' }, { type: 'RollingUpdate' }),
  ),
];

const text = { type: 'string' };
const fixed = (schema) => ({ ...schema, 'x-kubernetes-validations': [{ rule: 'self == oldSelf' }] });
const short = { ...text, maxLength: 9 };
const parts = {
  type: 'array',
  maxItems: 9,
  'x-kubernetes-list-type': 'map',
  'x-kubernetes-list-map-keys': ['name'],
  items: { type: 'object', required: ['name'], properties: { name: short, size: fixed(short) } },
};
const disk = fixed({ type: 'object', properties: { a: text, b: text } });

export const FIXING = crd([
  version('v1', { type: 'object', properties: { id: fixed(text), free: text, disk, parts } }),
]);

export const CUSTOM_UPDATES = [
  ...updates(
    'CRD',
    crd([version('v1', text)]),
    [
      { 'spec.scope': 'Cluster' },
      { 'spec.names.kind': 'Gadget' },
      { 'spec.versions': [version('v2', text, { storage: true })] },
    ],
    [{ 'spec.names.shortNames': ['w'] }, { 'spec.names.listKind': 'Widgets' }, { 'spec.names.singular': 'one' }],
  ),
  ...updates(
    'custom resource',
    inApp('example.com/v1', 'Widget', 'a', { spec: { id: 'a', disk: { a: 'a' }, parts: [{ name: 'a', size: 'a' }] } }),
    [{ 'spec.id': 'b' }, { 'spec.disk.b': 'b' }, { 'spec.parts.0.size': 'b' }],
    [{ 'spec.id': undefined }, { 'spec.disk': undefined }, { 'spec.free': 'b' }, { 'spec.parts.0.name': 'b' }],
  ),
];
