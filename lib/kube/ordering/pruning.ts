/** Which objects hold data, and the annotations that keep Flux and Argo CD from deleting one. */
import { objectAt, stringAt } from '../../base/json';
import { annotate, annotationOf, groupKindOf, groupOf, isCrd, isKind, type Manifest } from '../object/manifest';
import { isBuiltInGroup, knownKind } from '../schema/resources';
import { itemsOf } from './hooks';

export const SYNC_OPTIONS = 'argocd.argoproj.io/sync-options';
export const RESOURCE_POLICY = 'helm.sh/resource-policy';

/** The well-known custom kinds that own workloads or data. The others, such as a ServiceMonitor, are only settings. */
const OWNERS = [
  'Alertmanager',
  'ClusterExtension',
  'ExternalSecret',
  'Gateway',
  'Project',
  'Prometheus',
  'VolumeSnapshot',
  'VolumeSnapshotContent',
];

/** A CRD, a Namespace, a claim or a volume: deleting one deletes all that is in it. */
export function isStore(object: Manifest): boolean {
  return (
    isCrd(object) || isKind(object, 'Namespace', 'PersistentVolumeClaim') || groupKindOf(object) === '/PersistentVolume'
  );
}

/** Whether it is a custom resource for which an operator may have made workloads or data. */
export function isOwningResource(object: Manifest): boolean {
  const group = groupOf(object);
  return !isBuiltInGroup(group) && (!knownKind(object.kind, group) || OWNERS.includes(object.kind));
}

/** Whether deleting the object and applying it again could lose something. */
export function holdsData(object: Manifest): boolean {
  const isFilledInCluster =
    isKind(object, 'Secret', 'ConfigMap') &&
    ['data', 'stringData', 'binaryData'].every((key) => Object.keys(objectAt(object, key) ?? {}).length === 0) &&
    // A token is made anew, and should not outlast its account.
    object.type !== 'kubernetes.io/service-account-token';
  const ownsClaims = stringAt(object, 'spec', 'persistentVolumeClaimRetentionPolicy', 'whenDeleted') === 'Delete';
  return isStore(object) || isOwningResource(object) || isFilledInCluster || ownsClaims;
}

export function isKeptByHelm(object: Manifest): boolean {
  return annotationOf(object, RESOURCE_POLICY)?.trim().toLowerCase() === 'keep';
}

/** Changes the object in place. What its annotations say already, whichever way, stays. */
export function protectFromPruning(object: Manifest): void {
  annotateIfAbsent(object, 'kustomize.toolkit.fluxcd.io/prune', 'disabled');
  addOptions(object, SYNC_OPTIONS, 'Prune=false', 'Delete=false');
  // Argo CD tracks all but CRDs, and an object that it may not prune would keep it out of sync.
  if (!isCrd(object) && itemsOf(object, SYNC_OPTIONS).includes('Prune=false')) {
    addOptions(object, 'argocd.argoproj.io/compare-options', 'IgnoreExtraneous');
  }
}

export function annotateIfAbsent(object: Manifest, key: string, value: string): void {
  annotate(object, key, annotationOf(object, key) ?? value);
}

/** Adds the options that the object does not set already, whichever way. */
export function addOptions(object: Manifest, key: string, ...options: string[]): void {
  const present = itemsOf(object, key);
  const added = options.filter((option) => !present.some((other) => other.split('=')[0] === option.split('=')[0]));
  if (added.length > 0) annotate(object, key, [...present, ...added].join(','));
}
