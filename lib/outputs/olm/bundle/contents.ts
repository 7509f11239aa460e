/** Sorts an install into what a ClusterServiceVersion declares, what a bundle carries as it is, and what must be applied beside it. */
import { atOption, type Problem } from '../../../base/errors';
import { at, formatPath, objectsAt, stringsAt, type JsonObject } from '../../../base/json';
import { listed } from '../../../base/words';
import { edited, groupKindOf, groupOf, isCrd, isKind, type Manifest } from '../../../kube/object/manifest';
import { isSharedNamespace } from '../../../kube/object/names';
import { crdsByKind } from '../../../kube/ordering/needs';
import { inApplyOrder } from '../../../kube/ordering/order';
import { isRole, RBAC_GROUP } from '../../../kube/rbac/rules';
import { podLabelsOf, podSpecOf, selects, serviceAccountOf } from '../../../kube/workloads/pods';
import type { InstallMode } from '../../../operator/construct/props';
import { findManagerWorkload } from '../../../operator/pipeline/infer';
import type { Rendering } from '../../../operator/pipeline/rendering';
import { stopsForEncrypted } from '../../encrypted';
import { deploymentEntries, followOlm } from './deployments';
import { BundleDraft, type BundleOptions } from './draft';
import { keepUnknownFields } from './legacy-crds';
import { chooseInstallModes, isAsPublished } from './modes';
import { takePermissions, type CsvPermissions } from './permissions';
import { limitModesForConversion, takeServers, type Servers } from './servers';
import type { Views } from './views';

/** The kinds that OLM v0 and v1 both install from a bundle, by API group. */
const CARRIED = new Map([
  ['', ['ConfigMap', 'Secret', 'Service', 'ServiceAccount']],
  [RBAC_GROUP, ['ClusterRole', 'ClusterRoleBinding', 'Role', 'RoleBinding']],
  ['apiextensions.k8s.io', ['CustomResourceDefinition']],
  ['autoscaling.k8s.io', ['VerticalPodAutoscaler']],
  [
    'console.openshift.io',
    ['ConsoleCLIDownload', 'ConsoleLink', 'ConsolePlugin', 'ConsoleQuickStart', 'ConsoleYAMLSample'],
  ],
  ['monitoring.coreos.com', ['PrometheusRule', 'ServiceMonitor']],
  ['networking.k8s.io', ['NetworkPolicy']],
  ['policy', ['PodDisruptionBudget']],
  ['scheduling.k8s.io', ['PriorityClass']],
]);
const DEFAULT_CONSTRAINTS = [
  'privileged',
  'restricted',
  'anyuid',
  'hostaccess',
  'hostmount-anyuid',
  'hostnetwork',
  'node-exporter',
  'nonroot',
];

export interface BundleContents extends CsvPermissions, Servers, Pick<BundleDraft, 'changes'> {
  readonly warnings: readonly Problem[];
  readonly rendering: Rendering;
  readonly modes: readonly InstallMode[];
  readonly deployments: JsonObject[];
  readonly crds: readonly Manifest[];
  /** The other objects of the bundle. */
  readonly carried: readonly Manifest[];
  readonly extras: readonly Manifest[];
  /** The Namespace to install into, unless something else owns it. */
  readonly home?: Manifest;
}

/**
 * @param conversionBarred the reason why conversion webhooks cannot be left to OLM
 * @param misfits the Deployments whose webhooks stay outside OLM, as a first attempt has found them
 */
export function contentsOf(
  views: Views,
  options: BundleOptions,
  conversionBarred?: string,
  misfits?: ReadonlyMap<Manifest, string>,
): BundleContents {
  const draft = new BundleDraft(views, options);
  const { namespace, bundle, scope } = views.built;
  for (const other of views.gathered) {
    draft.changes.push(`Namespace/${other}: its objects move to ${namespace}, because a bundle has one namespace`);
  }
  const wanted = chooseInstallModes(draft);
  const servers = takeServers(
    draft,
    conversionBarred ??
      (wanted.includes('AllNamespaces')
        ? undefined
        : 'OLM runs conversion webhooks only in the install mode AllNamespaces'),
    misfits,
  );
  if (!misfits && draft.misfits.size > 0 && !options.keepsWebhooks) {
    return contentsOf(views, options, conversionBarred, draft.misfits);
  }
  const modes = limitModesForConversion(draft, wanted, servers);
  followOlm(
    draft,
    !isAsPublished(draft) &&
      (scope === 'namespaced' || modes.some((mode) => mode !== 'AllNamespaces')) &&
      canFollow(draft),
  );
  const grants = takePermissions(draft, modes);

  const home = takeNamespace(draft);
  const generated = new Set(bundle?.userRoles.flatMap((name) => [name, `${name}-${namespace}`]));
  for (const role of draft.leftOf((object) => isKind(object, 'ClusterRole') && generated.has(object.metadata.name))) {
    draft.left.delete(role);
  }
  placeNetworkPolicies(draft);
  setAside(draft);
  for (const crd of draft.leftOf(isCrd)) keepUnknownFields(draft, crd);
  reportPins(draft, servers);
  reportIdleBundle(draft);
  const remedy = `install the bundle in '${namespace}', and apply olm/extras.k8s.yaml once OLM has created the CRDs`;
  for (const [object, reason] of draft.extras) {
    draft.warn('olm-object-outside-bundle', object, `this is left out of the bundle, because ${reason}`, remedy);
  }

  const forms = [...draft.left.values()];
  return {
    ...grants,
    ...servers,
    modes,
    home,
    rendering: views.built,
    deployments: deploymentEntries(draft),
    crds: forms.filter(isCrd),
    carried: forms
      .filter((object) => !isCrd(object))
      .map((object) => edited(object, ({ metadata }) => delete metadata.namespace)),
    extras: inApplyOrder([...draft.extras.keys()]),
    warnings: [...views.warnings, ...draft.warnings, ...stopsForEncrypted([...draft.left.keys()], 'OLM')],
    changes: draft.changes,
  };
}

/** A source may leave its Namespace to the user. An install from a catalog needs one, which a moved install shows. */
function takeNamespace(draft: BundleDraft): Manifest | undefined {
  const { namespace } = draft.views.built;
  const [own] = draft.leftOf((object) => isKind(object, 'Namespace') && object.metadata.name === namespace);
  if (own) return (draft.left.delete(own), own);
  const made = draft.views.placeholder.counterpart({
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name: namespace },
  });
  return made && !isSharedNamespace(namespace)
    ? edited(made, ({ metadata }) => (metadata.name = namespace))
    : undefined;
}

function canFollow(draft: BundleDraft): boolean {
  if (draft.views.watching || draft.deployments.size === 0) return true;
  const cause = "the manager has no known setting for watched namespaces, so it will ignore its OperatorGroup's";
  draft.warnings.push({
    id: 'olm-operator-group-ignored',
    ...atOption('outputs', 'olm', 'installModes'),
    cause,
    remedy: "set 'primaryDeployment', and 'watch.env' or 'watch.arg'",
  });
  return false;
}

function placeNetworkPolicies(draft: BundleDraft): void {
  if (draft.options.networkPolicies === 'bundle') return;
  for (const policy of draft.leftOf((object) => isKind(object, 'NetworkPolicy'))) {
    draft.toExtras(policy, 'OperatorHub, and OLM before v0.32.0, refuse a bundle with a NetworkPolicy');
  }
}

function setAside(draft: BundleDraft): void {
  const own = crdsByKind(draft.leftOf(isCrd));
  for (const object of [...draft.left.keys()]) {
    const isCarried = !own.has(groupKindOf(object)) && CARRIED.get(groupOf(object))?.includes(object.kind);
    if (!draft.views.isHome(object)) draft.toExtras(object, "it is in another namespace than the operator's");
    else if (!isCarried) draft.toExtras(object, 'OLM does not install objects of this kind');
    else if (isRefused(object)) draft.toExtras(object, "OLM's validator refuses it as a risk to the cluster");
  }
  const outside = [...draft.extras.keys()].filter(podSpecOf);
  const inside = [...draft.deployments.keys()];
  for (const object of outside.length > 0 ? [...draft.left.keys()] : []) {
    const serves = (workload: Manifest): boolean => isFor(object, workload);
    if (outside.some(serves) && !inside.some(serves)) {
      draft.toExtras(object, 'it belongs to a workload that is left out too');
    }
  }
}

function reportIdleBundle(draft: BundleDraft): void {
  const manager = findManagerWorkload(draft.views.built.objects, draft.views.built);
  if (!manager || draft.deployments.size > 0) return;
  draft.warn(
    'olm-manager-not-deployment',
    manager,
    'OLM runs only Deployments, so a Subscription succeeds without starting or upgrading the operator',
    'make it a Deployment in the source, or apply olm/extras.k8s.yaml with each release',
    true,
  );
}

/** Whether a Service, NetworkPolicy, PodDisruptionBudget or account is about a workload's pods. */
function isFor(object: Manifest, workload: Manifest): boolean {
  if (isKind(object, 'ServiceAccount')) return serviceAccountOf(workload) === object.metadata.name;
  const selector = at(object, 'spec', isKind(object, 'NetworkPolicy') ? 'podSelector' : 'selector');
  if (isKind(object, 'Service')) return Boolean(selector) && selects({ matchLabels: selector }, podLabelsOf(workload));
  return ['NetworkPolicy', 'PodDisruptionBudget'].includes(object.kind) && selects(selector, podLabelsOf(workload));
}

function isRefused(object: Manifest): boolean {
  if (object.kind === 'PriorityClass') return object.globalDefault === true;
  if (object.kind === 'PodDisruptionBudget') {
    const most = at(object, 'spec', 'maxUnavailable');
    // The validator takes any percentage for zero.
    return most === 0 || typeof most === 'string' || at(object, 'spec', 'minAvailable') === '100%';
  }
  const has = (rule: JsonObject, key: string, items: readonly string[]): boolean =>
    stringsAt(rule, key).some((item) => items.includes(item));
  return (
    isRole(object) &&
    objectsAt(object, 'rules').some(
      (rule) =>
        has(rule, 'resources', ['securitycontextconstraints']) &&
        has(rule, 'verbs', ['*', 'delete', 'update', 'patch']) &&
        has(rule, 'resourceNames', DEFAULT_CONSTRAINTS),
    )
  );
}

/** Warns of each object that still names the operator's namespace. */
function reportPins(draft: BundleDraft, { converted }: Servers): void {
  const { namespace } = draft.views.built;
  const { placeholder } = draft.views;
  for (const [object, form] of [...draft.deployments, ...draft.left]) {
    if (converted.has(object.metadata.name) && isCrd(object)) continue;
    const fields = placeholder
      .placesIn(object)
      .filter(({ path, text }) => placeholder.plain(text) === at(form, ...path))
      .map(({ path }) => formatPath(path));
    if (fields.length === 0) continue;
    const cause = `the namespace '${namespace}' is written into ${listed(fields, 3)}, and OLM does not change it`;
    draft.warn('olm-fixed-namespace', object, cause, 'install the bundle in that namespace');
  }
}
