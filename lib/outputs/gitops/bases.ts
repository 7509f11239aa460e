/** Divides an install into kustomize bases that are applied one after another, each once the one before is healthy. */
import { identityOf, isKind, isWebhookConfiguration, type Manifest } from '../../kube/object/manifest';
import { refusedBy } from '../../kube/ordering/admission';
import { phasesOf, type Phases } from '../../kube/ordering/phases';
import { isCustom } from '../../kube/ordering/prerequisites';
import { podSpecOf } from '../../kube/workloads/pods';
import type { Renderable, Rendering } from '../../operator/pipeline/rendering';
import { halvesOf } from '../../operator/tenant/halves';
import { inPlaceholder, PlaceholderRender } from '../placeholder-render';

export interface OrderedBase {
  /** Below the output folder. A base has the same path whichever others there are, since users point at it. */
  readonly path: string;
  /** Short, and fit for the end of a Kustomization's name. */
  readonly name: string;
  readonly about: string;
  /** Whether someone with only the `admin` role in the install's namespace can apply it. */
  readonly byTenant: boolean;
  readonly objects: readonly Manifest[];
}

type Part = readonly [name: string, about: string, objects: readonly Manifest[], byTenant?: boolean];

/**
 * Flux dry-runs every object of a base before it applies any, apart from CRDs, Namespaces and ClusterRoles. These are the
 * objects for which that fails while the workloads are down, and which can come after them.
 */
export function blockedInOneBase({ blockers, later }: Phases): Manifest[] {
  return [...blockers.keys()].filter((object) => later.has(object));
}

/** In order. */
export function orderedBases(
  operator: Renderable,
  rendering: Rendering,
  phases = phasesOf(rendering.objects),
): OrderedBase[] {
  const parts =
    rendering.scope === 'namespaced' ? tenantParts(operator, rendering, phases) : clusterParts(rendering, phases);
  return parts
    .map(([name, about, objects, byTenant = false], index) => ({
      path: `ordered/${index + 1}-${name}`,
      name,
      about,
      byTenant,
      objects,
    }))
    .filter(({ objects }) => objects.length > 0);
}

export const RESOURCES_BASE = 'resources';
const RESOURCES = 'Custom resources, which need the operator to be running';

function clusterParts({ objects }: Rendering, phases: Phases): Part[] {
  const [resources, rest] = divided(objects, (object) => phases.later.has(object));
  return [
    ['operator', 'The operator, with its CRDs and webhooks', rest],
    [RESOURCES_BASE, RESOURCES, resources],
  ];
}

function tenantParts(operator: Renderable, rendering: Rendering, phases: Phases): Part[] {
  const { admin, tenant } = halvesOf(rendering);
  const later = new Set([...phases.later].map(identityOf));
  const [resources, beforeResources] = divided(tenant, (object) => later.has(identityOf(object)));
  // A binding is checked against its Role, which a dry run has not created.
  const [roles, workloads] = divided(beforeResources, (object) => isKind(object, 'Role'));

  const inTenant = new Set(beforeResources.map(identityOf));
  const running = rendering.objects.filter((one) => inTenant.has(identityOf(one)));
  const needy = phases.prerequisites.withDependents(running);
  const waits = (object: Manifest): boolean =>
    phases.later.has(object) ||
    phases.lateWebhooks.includes(object) ||
    (isWebhookConfiguration(object) && refusedBy([object], beforeResources, admin).length > 0) ||
    (needy.has(object) && hasHealth(object));
  // What a workload needs comes before it, even if that needs a ConfigMap or a Secret of the tenant's.
  const needed = phases.prerequisites.withAllOf(running);
  const [adminLater, adminFirst] = divided(admin, (object) => waits(object) && !needed.has(object));

  const placeholder = new PlaceholderRender(rendering, () => inPlaceholder(operator, rendering));
  const isShared = (object: Manifest): boolean =>
    !object.metadata.namespace &&
    !isKind(object, 'Namespace') &&
    placeholder.counterpart(object)?.metadata.name === object.metadata.name;
  const [shared, own] = divided(adminFirst, isShared);
  return [
    ['shared', 'What every tenant of this operator has in common, such as CRDs. Apply it once in a cluster', shared],
    ['admin', "This tenant's Namespace, and the rights and objects that a namespace's admin cannot create", own],
    ['roles', "The tenant's Roles, which must exist before it may bind them", roles, true],
    ['operator', 'The operator', workloads, true],
    ['admin-resources', "What needs the operator to be running, and a namespace's admin cannot create", adminLater],
    [RESOURCES_BASE, RESOURCES, resources, true],
  ];
}

/** A webhook configuration or a binding is healthy as soon as it exists, and a manager may need it in order to start. */
function hasHealth(object: Manifest): boolean {
  return isCustom(object) || isKind(object, 'APIService') || podSpecOf(object) !== undefined;
}

function divided(objects: readonly Manifest[], test: (object: Manifest) => boolean): [Manifest[], Manifest[]] {
  const passing = new Set(objects.filter(test));
  return [[...passing], objects.filter((object) => !passing.has(object))];
}
