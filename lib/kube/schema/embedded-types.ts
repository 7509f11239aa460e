/** Kubernetes' own types as structural schemas, for `Schema.kubernetes` alone: no references, and a type on every field. */
import { KUBERNETES_TYPES } from '../../../imports/kubernetes-types';
import { OpsynthError } from '../../base/errors';
import type { JsonObject } from '../../base/json';
import { didYouMean } from '../../base/words';

export type KubernetesType = keyof typeof KUBERNETES_TYPES | 'IntOrString' | 'ObjectMeta' | 'Quantity' | 'Time';

const STRING = { type: 'string' };
const INT_OR_STRING = { anyOf: [{ type: 'integer' }, STRING], 'x-kubernetes-int-or-string': true };
const DECIMAL = String.raw`(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))`;
/** As controller-gen writes it. */
const QUANTITY_PATTERN = `^${DECIMAL}(([KMGTPE]i)|[numkMGTPE]|([eE]${DECIMAL}))?$`;
const DNS_LABEL = '[a-z0-9]([-a-z0-9]*[a-z0-9])?';

const LEAVES: Readonly<Record<string, JsonObject>> = {
  string: STRING,
  boolean: { type: 'boolean' },
  int32: { type: 'integer', format: 'int32' },
  int64: { type: 'integer', format: 'int64' },
  IntOrString: INT_OR_STRING,
  Quantity: { ...INT_OR_STRING, pattern: QUANTITY_PATTERN },
  Time: { type: 'string', format: 'date-time' },
};

const TYPES: Readonly<Record<string, Readonly<Record<string, string>>>> = {
  ...KUBERNETES_TYPES,
  // What a template may set. The server fills in the rest.
  ObjectMeta: {
    annotations: '{}string',
    finalizers: '[]string',
    labels: '{}string',
    name: 'string',
    namespace: 'string',
  },
};

/** Types whose `name` is that of a local object. It defaults to the empty string. */
const LOCAL_REFERENCES = [
  'LocalObjectReference',
  'ConfigMapEnvSource',
  'ConfigMapKeySelector',
  'ConfigMapProjection',
  'ConfigMapVolumeSource',
  'SecretEnvSource',
  'SecretKeySelector',
  'SecretProjection',
];

/** Types that server-side apply replaces whole. */
const ATOMIC = [
  ...LOCAL_REFERENCES,
  'LabelSelector',
  'NodeSelector',
  'NodeSelectorTerm',
  'ObjectFieldSelector',
  'ObjectReference',
  'ResourceFieldSelector',
  'SecretReference',
  'TypedLocalObjectReference',
];

/** The defaults and limits that the Go types declare for CRD generators. The published schemas leave them out. */
const MARKERS: Readonly<Record<string, JsonObject>> = {
  ...Object.fromEntries(LOCAL_REFERENCES.map((type) => [`${type}.name`, { default: '' }])),
  'AzureDiskVolumeSource.fsType': { default: 'ext4' },
  'AzureDiskVolumeSource.readOnly': { default: false },
  'Condition.message': { maxLength: 32768 },
  'Condition.observedGeneration': { minimum: 0 },
  'Condition.reason': { minLength: 1, maxLength: 1024, pattern: '^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$' },
  'Condition.status': { enum: ['True', 'False', 'Unknown'] },
  'Condition.type': {
    maxLength: 316,
    pattern: `^(${DNS_LABEL}(\\.${DNS_LABEL})*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$`,
  },
  'ContainerPort.protocol': { default: 'TCP' },
  'ISCSIVolumeSource.iscsiInterface': { default: 'default' },
  'RBDVolumeSource.keyring': { default: '/etc/ceph/keyring' },
  'RBDVolumeSource.pool': { default: 'rbd' },
  'RBDVolumeSource.user': { default: 'admin' },
  'ScaleIOVolumeSource.fsType': { default: 'xfs' },
  'ScaleIOVolumeSource.storageMode': { default: 'ThinProvisioned' },
  'ServicePort.protocol': { default: 'TCP' },
};

export function kubernetesSchema(type: string): JsonObject {
  if (type.startsWith('[]')) return { type: 'array', items: kubernetesSchema(type.slice(2)) };
  if (type.startsWith('{}')) return { type: 'object', additionalProperties: kubernetesSchema(type.slice(2)) };
  if (Object.hasOwn(LEAVES, type)) return LEAVES[type]!;
  if (!Object.hasOwn(TYPES, type)) {
    const remedy = didYouMean(type, Object.keys(TYPES)) ?? 'describe it with Schema.object';
    throw new OpsynthError('Schema.kubernetes', `'${type}' is not among the embedded types`, remedy);
  }
  const fields = Object.entries(TYPES[type]!);
  const required = fields
    .filter(([, field]) => field.endsWith('!'))
    .map(([name]) => name)
    .sort();
  const properties = fields.map(([name, field]) => [
    name,
    { ...kubernetesSchema(field.replace('!', '')), ...MARKERS[`${type}.${name}`] },
  ]);
  return {
    type: 'object',
    properties: Object.fromEntries(properties),
    ...(required.length > 0 ? { required } : {}),
    ...(ATOMIC.includes(type) ? { 'x-kubernetes-map-type': 'atomic' } : {}),
  };
}
