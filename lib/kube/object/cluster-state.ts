/** What a cluster writes into an object, and `kubectl get -o yaml` gives back. In another cluster it fails, or drifts. */
import { at, listAt, objectAt, objectsAt, type Path } from '../../base/json';
import { isBuiltInGroup } from '../schema/resources';
import { podTemplatePathOf } from '../workloads/pods';
import { annotationOf, groupOf, isKind, type Manifest } from './manifest';
import { NAMESPACE_LABEL } from './names';

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
const METADATA = [
  'creationTimestamp',
  'deletionGracePeriodSeconds',
  'deletionTimestamp',
  'generation',
  'managedFields',
  'resourceVersion',
  'selfLink',
  'uid',
];
const ANNOTATIONS =
  /^(deployment\.kubernetes\.io\/|deprecated\.daemonset\.template\.generation$|pv\.kubernetes\.io\/(bind-completed|bound-by-controller)$|volume\.(beta\.)?kubernetes\.io\/(storage-provisioner|selected-node)$|kubernetes\.io\/service-account\.uid$|openshift\.io\/sa\.scc\.|service\.(alpha|beta)\.openshift\.io\/serving-cert-signed-by$|argocd\.argoproj\.io\/tracking-id$)/;
const JOB_LABELS = ['controller-uid', 'job-name'].flatMap((key) => [key, `batch.kubernetes.io/${key}`]);

/** Whether the object was read from a cluster. */
function isExported({ metadata }: Manifest): boolean {
  return Boolean(metadata.uid ?? metadata.resourceVersion ?? metadata.managedFields);
}

/** Whether the cluster makes this exported object by itself, from another of the objects or in every namespace. */
export function isMadeByCluster(object: Manifest, uids: ReadonlySet<unknown>): boolean {
  const { name, ownerReferences } = object.metadata;
  if (!isExported(object)) return false;
  if (isKind(object, 'ConfigMap') && ['kube-root-ca.crt', 'openshift-service-ca.crt'].includes(name)) return true;
  if (at(object.metadata, 'labels', 'endpoints.kubernetes.io/managed-by')) return true;
  return objectsAt(ownerReferences).some(({ controller, uid }) => controller === true && uids.has(uid));
}

/** The fields that only record the object's life in a cluster. They may be absent. */
export function recordsOf(object: Manifest): Path[] {
  const always = [...METADATA.map((key) => ['metadata', key]), ['metadata', 'annotations', LAST_APPLIED]];
  if (!isExported(object)) return always;
  const annotations = Object.keys(object.metadata.annotations ?? {}).filter((key) => ANNOTATIONS.test(key));
  const finalizers = listAt(object.metadata, 'finalizers').flatMap((name, index) =>
    /^(kubernetes\.io\/pvc?-protection|service\.kubernetes\.io\/load-balancer-cleanup)$/.test(String(name))
      ? [index]
      : [],
  );
  return [
    ...always,
    ['status'],
    ...annotations.map((key) => ['metadata', 'annotations', key]),
    ...finalizers.map((index) => ['metadata', 'finalizers', index]),
    ...(isKind(object, 'Namespace') ? [['spec'], ['metadata', 'labels', NAMESPACE_LABEL]] : []),
    ...(isKind(object, 'ClusterRole') && object.aggregationRule ? [['rules']] : []),
  ];
}

/** The fields of an exported object that the cluster chose, but that a person may also set: those that kubectl applied are not among them. */
export function allocationsOf(object: Manifest): Path[] {
  if (!isExported(object)) return [];
  const applied = lastApplied(object);
  const byKind = isBuiltInGroup(groupOf(object)) ? allocationsByKind(object) : [];
  return [['metadata', 'ownerReferences'], ...byKind].filter(
    (path) => at(object, ...path) != null && at(applied, ...path) === undefined,
  );
}

function allocationsByKind(object: Manifest): Path[] {
  const spec = objectAt(object, 'spec') ?? {};
  const inSpec = (...keys: string[]): Path[] => keys.map((key) => ['spec', key]);
  switch (object.kind) {
    case 'Service':
      return [
        ...(spec.clusterIP === 'None' ? [] : inSpec('clusterIP')),
        ...inSpec('clusterIPs', 'ipFamilies', 'healthCheckNodePort'),
        ...listAt(spec, 'ports').map((_, index) => ['spec', 'ports', index, 'nodePort']),
      ];
    case 'PersistentVolumeClaim':
      return annotationOf(object, 'pv.kubernetes.io/bound-by-controller') ? inSpec('volumeName') : [];
    case 'PersistentVolume':
      return ['uid', 'resourceVersion'].map((key) => ['spec', 'claimRef', key]);
    case 'Pod':
      return inSpec('nodeName');
    case 'Job': {
      const labels = [[], podTemplatePathOf(object)!].flatMap((path) =>
        JOB_LABELS.map((key) => [...path, 'metadata', 'labels', key]),
      );
      return spec.manualSelector ? [] : [...inSpec('selector'), ...labels];
    }
    case 'ServiceAccount':
      return ['secrets', 'imagePullSecrets'].flatMap((key) =>
        objectsAt(object, key).flatMap(({ name }, index) =>
          /-(token|dockercfg)-\w{5}$/.test(String(name)) ? [[key, index]] : [],
        ),
      );
    case 'Secret':
      return object.type === 'kubernetes.io/service-account-token' ? [['data']] : [];
    default:
      return [];
  }
}

function lastApplied(object: Manifest): unknown {
  try {
    return JSON.parse(annotationOf(object, LAST_APPLIED) ?? '{}');
  } catch {
    return {};
  }
}
