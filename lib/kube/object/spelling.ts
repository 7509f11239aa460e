/** Tells a change that the API server does not see, because it stores both sides alike. */
import type { FieldChange } from '../../base/diff';
import { at, listAt, stringAt, type Path } from '../../base/json';
import { remembered } from '../../base/remember';
import { amountOf } from '../schema/quantity';
import { serviceAccountOf } from '../workloads/pods';
import type { Manifest } from './manifest';
import { asStored } from './stored';

/** What the API server puts in a field of this name, or of this parent and name, when it is left out. */
const DEFAULTS = new Map<string, unknown>(
  Object.entries({
    apiVersion: 'v1',
    attachRequired: true,
    completionMode: 'NonIndexed',
    defaultMode: 420,
    dnsPolicy: 'ClusterFirst',
    enableServiceLinks: true,
    failureThreshold: 3,
    'httpGet.path': '/',
    'httpGet.scheme': 'HTTP',
    kind: 'PersistentVolumeClaim',
    periodSeconds: 10,
    podManagementPolicy: 'OrderedReady',
    preemptionPolicy: 'PreemptLowerPriority',
    protocol: 'TCP',
    reclaimPolicy: 'Delete',
    restartPolicy: 'Always',
    schedulerName: 'default-scheduler',
    'serviceAccountToken.expirationSeconds': 3600,
    'status.phase': 'Pending',
    successThreshold: 1,
    terminationGracePeriodSeconds: 30,
    terminationMessagePath: '/dev/termination-log',
    terminationMessagePolicy: 'File',
    timeoutSeconds: 1,
    type: 'Opaque',
    volumeBindingMode: 'Immediate',
    volumeMode: 'Filesystem',
    apiGroup: 'rbac.authorization.k8s.io',
  }),
);

/** Mappings whose keys are the user's, so that an empty value is a value. */
const MAPS = new Set(
  'matchLabels labels annotations nodeSelector data binaryData stringData parameters volumeAttributes'.split(' '),
);

const storedFormOf = remembered(asStored);

function storedAt(manifest: Manifest, path: Path): unknown {
  return at(storedFormOf(manifest), ...path);
}

/** Whether an empty or default value is spelled out, or a quantity has another unit. */
export function isOnlySpelling({ path, before, after }: FieldChange, old: Manifest, manifest: Manifest): boolean {
  if (before !== undefined && after !== undefined) {
    return (
      /^(requests|limits)\.|\.(sizeLimit|divisor)$/.test(path.slice(-2).join('.')) &&
      amountOf(before) === amountOf(after)
    );
  }
  const [field, value, holder] = [path.at(-1), before ?? after, after === undefined ? old : manifest];
  if (typeof field === 'string' && at(holder, ...path) !== undefined && storedAt(holder, path) === undefined) {
    return true;
  }
  if (path.at(-2) === 'volumeLifecycleModes') {
    return value === 'Persistent' && listAt(manifest, ...path.slice(0, -1)).length <= 1 && field === 0;
  }
  // An empty class asks for none, where an absent one asks for the default.
  if (typeof field === 'number' || field === 'storageClassName') return false;
  if (MAPS.has(String(path.at(-2))) || field === 'affinity') return false;
  // A pod's have defaults, and a container's have none.
  if (typeof path.at(-2) === 'number' && (field === 'restartPolicy' || field === 'securityContext')) return false;
  // A pod gets these, and a template does not.
  if (path.includes('template') && (field === 'enableServiceLinks' || field === 'preemptionPolicy')) return false;
  // Two names of one field.
  if (field === 'serviceAccount' || field === 'serviceAccountName') {
    return serviceAccountOf(old) === serviceAccountOf(manifest);
  }
  if (field === 'imagePullPolicy') {
    const image = stringAt(manifest, ...path.slice(0, -1), 'image') ?? '';
    return value === (/:latest(@|$)/.test(image) || !/:[^/]*$/.test(image) ? 'Always' : 'IfNotPresent');
  }
  return (
    value === '' ||
    (typeof value === 'object' && Object.keys(value as object).length === 0) ||
    (DEFAULTS.get(path.slice(-2).join('.')) ?? DEFAULTS.get(String(field))) === value
  );
}
