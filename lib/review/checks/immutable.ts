/** Finds the updates that the API server refuses. A test checks each kind against a real one. */
import { isUnder, type FieldChange } from '../../base/diff';
import { at, isObject, objectAt, objectsAt, stringAt, type JsonObject } from '../../base/json';
import { groupKindOf, type Manifest } from '../../kube/object/manifest';
import { isOnlySpelling } from '../../kube/object/spelling';
import { isRecreated, type Applier } from '../../kube/ordering/applier';
import { isReplacedHook, runsOnce } from '../../kube/ordering/hooks';
import { holdsData } from '../../kube/ordering/pruning';
import { versionOf } from '../../kube/schema/crds';
import { amountOf } from '../../kube/schema/quantity';
import type { Pair } from '../pair';
import { numberOf, textOf } from '../values';

type Refuses = (change: FieldChange, before: Manifest, after: Manifest) => boolean;

/** Whether a change is in one of these fields, given as dotted paths. */
function fields(...paths: readonly string[]): (change: FieldChange) => boolean {
  const split = paths.map((path) => path.split('.'));
  return (change) => split.some((path) => isUnder(change, ...path));
}

function below(parent: string, names: string): (change: FieldChange) => boolean {
  return fields(...names.split(' ').map((name) => `${parent}.${name}`));
}

const selector = fields('spec.selector');
const jobFields = below(
  'spec',
  'selector template completionMode podFailurePolicy backoffLimitPerIndex managedBy successPolicy',
);
const schedulingFields = below(
  'spec.template',
  'metadata spec.nodeSelector spec.tolerations spec.schedulingGates spec.affinity.nodeAffinity',
);

/** The default is 1 only where there is no parallelism, and an update keeps what the server filled in. */
function changesCompletions(before: Manifest, after: Manifest): boolean {
  const [old, now] = [before, after].map((side) => at(side, 'spec', 'completions'));
  const [wasParallel, isParallel] = [before, after].map((side) => at(side, 'spec', 'parallelism') != null);
  const getsDefault = wasParallel ? !isParallel : old == null;
  return (old ?? (wasParallel ? null : 1)) !== (now ?? (getsDefault ? 1 : null));
}

const job: Refuses = (change, before, after) => {
  const hasCompletions = [before, after].some((side) => at(side, 'spec', 'completions') != null);
  if (isUnder(change, 'spec', hasCompletions ? 'completions' : 'parallelism')) {
    const elastic =
      at(after, 'spec', 'completionMode') === 'Indexed' &&
      at(after, 'spec', 'completions') === at(after, 'spec', 'parallelism');
    return !elastic && changesCompletions(before, after);
  }
  return jobFields(change) && !(at(before, 'spec', 'suspend') === true && schedulingFields(change));
};

const pod: Refuses = (change) => {
  const [top, field, , inner] = change.path;
  if (top !== 'spec' || (inner === 'image' && (field === 'containers' || field === 'initContainers'))) return false;
  if (field === 'tolerations') {
    return inner !== 'tolerationSeconds' && !change.reordered && (inner !== undefined || change.before !== undefined);
  }
  if (field === 'activeDeadlineSeconds') {
    return change.before !== undefined && !(numberOf(change.after) < numberOf(change.before));
  }
  return field !== 'schedulingGates' || change.after !== undefined;
};

const service: Refuses = (change, before, after) => {
  const types = [before, after].map((manifest) => at(manifest, 'spec', 'type'));
  if (types.includes('ExternalName')) return false;
  // The server keeps an address or a port that an update leaves out.
  if (fields('spec.clusterIP')(change) || isUnder(change, 'spec', 'clusterIPs', 0)) {
    const address = (manifest: Manifest): unknown =>
      at(manifest, 'spec', 'clusterIP') || at(manifest, 'spec', 'clusterIPs', 0);
    return address(after)
      ? address(before) !== address(after)
      : address(before) === 'None' && (types[1] ?? 'ClusterIP') !== 'ClusterIP';
  }
  if (isUnder(change, 'spec', 'ipFamilies')) {
    // A family that is left out is the cluster's first, which is IPv4 nearly everywhere.
    const [old = 'IPv4', now = old] = [before, after].map((manifest) => at(manifest, 'spec', 'ipFamilies', 0));
    return old !== now && !(at(after, 'spec', 'clusterIP') === 'None' && at(after, 'spec', 'selector') == null);
  }
  if (!types.every((type) => type === 'LoadBalancer')) return false;
  return (
    isUnder(change, 'spec', 'loadBalancerClass') ||
    (isUnder(change, 'spec', 'healthCheckNodePort') && change.after !== undefined)
  );
};

const claim: Refuses = (change) => {
  if (isUnder(change, 'spec', 'resources', 'requests', 'storage')) {
    return !(amountOf(change.after) >= amountOf(change.before));
  }
  if (fields('spec.volumeName', 'spec.storageClassName')(change)) return change.before !== undefined;
  return isUnder(change, 'spec') && !isUnder(change, 'spec', 'volumeAttributesClassName');
};

const volumeMayChange = below(
  'spec',
  'capacity accessModes claimRef persistentVolumeReclaimPolicy storageClassName mountOptions volumeAttributesClassName',
);

const volume: Refuses = (change, before) =>
  isUnder(change, 'spec', 'nodeAffinity')
    ? at(before, 'spec', 'nodeAffinity') != null
    : isUnder(change, 'spec') && !volumeMayChange(change);

const frozen: Refuses = (change, before, after) => {
  if (before.immutable !== true || !fields('immutable', 'data', 'binaryData', 'stringData')(change)) return false;
  const key = change.path[1];
  const stored = (manifest: Manifest): unknown => {
    const text = stringAt(manifest, 'stringData', key!);
    return text === undefined ? at(manifest, 'data', key!) : Buffer.from(text).toString('base64');
  };
  return after.kind !== 'Secret' || key === undefined || stored(before) !== stored(after);
};

const statefulSetFields = fields(
  'spec.selector',
  'spec.serviceName',
  'spec.volumeClaimTemplates',
  'spec.podManagementPolicy',
);

const REFUSED = new Map<string, Refuses>(
  Object.entries<Refuses>({
    '/ConfigMap': frozen,
    '/Node': (change) =>
      isUnder(change, 'spec', 'externalID') ||
      (below('spec', 'podCIDR podCIDRs providerID')(change) && change.before !== undefined),
    '/PersistentVolume': volume,
    '/PersistentVolumeClaim': claim,
    '/Pod': pod,
    '/ResourceQuota': (change) => isUnder(change, 'spec', 'scopes') && !change.reordered,
    '/Secret': (change, before, after) => isUnder(change, 'type') || frozen(change, before, after),
    '/Service': service,
    'apiextensions.k8s.io/CustomResourceDefinition': fields('spec.group', 'spec.names.kind', 'spec.names.plural'),
    'apps/ControllerRevision': fields('data'),
    'apps/DaemonSet': selector,
    'apps/Deployment': selector,
    'apps/ReplicaSet': selector,
    'apps/StatefulSet': statefulSetFields,
    'batch/Job': job,
    'discovery.k8s.io/EndpointSlice': fields('addressType'),
    'networking.k8s.io/IngressClass': fields('spec.controller'),
    'networking.k8s.io/IPAddress': fields('spec'),
    'networking.k8s.io/ServiceCIDR': (change) => isUnder(change, 'spec', 'cidrs') && change.before !== undefined,
    'node.k8s.io/RuntimeClass': fields('handler'),
    'rbac.authorization.k8s.io/ClusterRoleBinding': fields('roleRef'),
    'rbac.authorization.k8s.io/RoleBinding': fields('roleRef'),
    'resource.k8s.io/ResourceClaim': fields('spec'),
    'resource.k8s.io/ResourceClaimTemplate': fields('spec'),
    'resource.k8s.io/ResourceSlice': below('spec', 'driver nodeName pool.name'),
    'scheduling.k8s.io/PriorityClass': fields('value', 'preemptionPolicy'),
    'storage.k8s.io/CSIDriver': fields('spec.attachRequired', 'spec.volumeLifecycleModes'),
    'storage.k8s.io/CSINode': (change) => isUnder(change, 'spec', 'drivers') && change.path.length > 3,
    'storage.k8s.io/CSIStorageCapacity': fields('nodeTopology', 'storageClassName'),
    'storage.k8s.io/StorageClass': fields('provisioner', 'parameters', 'reclaimPolicy', 'volumeBindingMode'),
    'storage.k8s.io/VolumeAttachment': fields('spec'),
    'storage.k8s.io/VolumeAttributesClass': fields('driverName', 'parameters'),
  }),
);

/** Whether a CRD fixes a changed field with the usual CEL rule, which applies only where both sides have a value. */
function isFixedByCrd({ path, before, after }: FieldChange, { before: old, after: now }: Pair, crd: Manifest): boolean {
  let schema: JsonObject | undefined = versionOf(now, crd)?.schema;
  for (let depth = 0; schema && depth <= path.length; depth++) {
    const rules = objectsAt(schema, 'x-kubernetes-validations').map(({ rule }) => textOf(rule).replace(/\s/g, ''));
    const onBothSides =
      depth === path.length
        ? before !== undefined && after !== undefined
        : [old, now].every((side) => at(side, ...path.slice(0, depth)) != null);
    if (onBothSides && (rules.includes('self==oldSelf') || rules.includes('oldSelf==self'))) return true;
    const step = path[depth];
    const next: unknown =
      typeof step === 'number'
        ? schema.items
        : (at(schema, 'properties', step ?? '') ?? objectAt(schema, 'additionalProperties'));
    schema = isObject(next) ? next : undefined;
  }
  return false;
}

/** The field that holds a kind's strategy, and the type that forbids `rollingUpdate` beside it. */
const STRATEGIES = new Map([
  ['apps/Deployment', { field: 'strategy', type: 'Recreate' }],
  ['apps/StatefulSet', { field: 'updateStrategy', type: 'OnDelete' }],
]);

/** Server-side apply removes only what the old manifest set, and leaves what the server filled in. */
function checkDefaults(pair: Pair, before: Manifest): void {
  const { field = '', type } = STRATEGIES.get(groupKindOf(before)) ?? {};
  const [old, now] = [before, pair.after].map((side) => objectAt(side, 'spec', field));
  if (!type || now?.type !== type || old?.type === type || old?.rollingUpdate != null) return;
  // A StatefulSet gets the default only if it names no type.
  if (before.kind === 'StatefulSet' && old?.type) return;
  const message = `spec.${field}.type becomes ${type}, which forbids the spec.${field}.rollingUpdate that the API server filled in`;
  const changes = pair.changes('spec', field, 'type');
  pair.report({ rule: 'defaulted-field', message, facts: [field, type], path: ['spec', field] }, changes);
}

/** `crds` holds the new side's, by `group/Kind`. */
export function checkImmutable(pair: Pair, crds: ReadonlyMap<string, Manifest>, applier?: Applier): void {
  const { before, after } = pair;
  if (!before) return;
  const type = groupKindOf(after);
  const [refuses, crd] = [REFUSED.get(type), crds.get(type)];
  for (const change of refuses || crd ? pair.changes() : []) {
    const refused = refuses
      ? refuses(change, before, after) && !isOnlySpelling(change, before, after)
      : isFixedByCrd(change, pair, crd!);
    if (refused && (applier ? isRecreated(after, applier) && runsOnce(after) : isReplacedHook(after))) {
      // What changes in it is left to the other checks.
      return pair.report(
        { rule: 'hook-replaced', message: 'is a hook that changes, so it is made anew', facts: [] },
        pair.changes('metadata', 'name'),
      );
    }
    if (refused && applier && isRecreated(after, applier) && !holdsData(after)) {
      pair.explain(change, 'object-recreated');
    } else if (refused) pair.explain(change, 'immutable-field');
  }
  checkDefaults(pair, before);
}
