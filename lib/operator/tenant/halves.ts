/** Divides a namespaced install between a cluster administrator and someone who holds only `admin` in its namespace. */
import { clone, compareText, ensureObject, unique } from '../../base/json';
import { remembered } from '../../base/remember';
import { edited, identityOf, isCrd, isKind, type Manifest } from '../../kube/object/manifest';
import { fitName } from '../../kube/object/names';
import { inApplyOrder } from '../../kube/ordering/order';
import { AccessSet } from '../../kube/rbac/access';
import { ADMIN_RULES, USER_FACING_ROLES } from '../../kube/rbac/built-in';
import { divideRules, type Divided } from '../../kube/rbac/divide';
import { newRole, RBAC_GROUP, readRules, roleRefOf, Roles, type PolicyRule } from '../../kube/rbac/rules';
import { isBuiltInGroup, resourceOfCrd, Resources } from '../../kube/schema/resources';
import type { Rendering } from '../pipeline/rendering';

/** Applied in this order, the halves give each account the rights that the whole install does. */
export interface Halves {
  readonly admin: readonly Manifest[];
  readonly tenant: readonly Manifest[];
  /** The rights in the install's namespace that `admin` lacks, with the Role of the admin half that grants each. */
  readonly lacking: readonly { readonly role: Manifest; readonly rule: PolicyRule }[];
}

/** What kubectl, Helm, Argo CD and Flux do to an object, from install to removal. */
const MANAGING = ['get', 'list', 'watch', 'create', 'update', 'patch', 'delete'];

export const halvesOf = remembered((rendering: Rendering): Halves => new Division(rendering).run());

class Division {
  private readonly resources: Resources;
  private readonly roles: Roles;
  private readonly taken: Set<string>;
  private readonly ownRules: readonly PolicyRule[];
  private readonly held: AccessSet;
  private readonly admin: Manifest[] = [];
  private readonly tenant: Manifest[] = [];
  private readonly lacking: Halves['lacking'][number][] = [];
  /** For each Role that is divided, the one with the rights that `admin` lacks. */
  private readonly extras = new Map<Manifest, Manifest>();

  constructor(private readonly rendering: Rendering) {
    this.resources = new Resources(rendering.objects);
    this.roles = new Roles(rendering.objects);
    this.taken = new Set(rendering.objects.map(identityOf));
    this.ownRules = rulesForOwnApis(rendering.objects, this.resources);
    this.held = AccessSet.of([...ADMIN_RULES, ...this.ownRules]);
  }

  public run(): Halves {
    const { objects, name, namespace } = this.rendering;
    const bindings = objects.filter((object) => isKind(object, 'RoleBinding'));
    const bound = new Set(bindings.map((binding) => this.roles.boundBy(binding)));
    for (const object of objects.filter((one) => !isKind(one, 'RoleBinding'))) {
      if (!this.mayManage(object)) this.admin.push(object);
      else if (isKind(object, 'Role')) this.placeRole(object, bound.has(object));
      else this.tenant.push(object);
    }
    for (const binding of bindings) this.placeBinding(binding);
    if (this.ownRules.length > 0) {
      // One for each tenant, since two owners of one object take turns at being out of sync.
      const role = newRole(`${name}-${namespace}`, undefined, this.ownRules);
      role.metadata.labels = { [`${RBAC_GROUP}/aggregate-to-admin`]: 'true' };
      this.admin.push(this.renamed(role, 'aggregate-to-admin'));
    }
    return { admin: inApplyOrder(this.admin), tenant: inApplyOrder(this.tenant), lacking: this.lacking };
  }

  private mayManage(object: Manifest): boolean {
    const { namespace } = this.rendering;
    const resource = this.resources.of(object);
    if (!resource?.namespaced || (object.metadata.namespace || namespace) !== namespace) return false;
    return MANAGING.every((verb) => this.held.can(verb, resource.group, resource.plural));
  }

  private divide(rules: readonly PolicyRule[]): Divided {
    return divideRules(rules, (verb, group, resource) => this.held.can(verb, group, resource));
  }

  private placeRole(role: Manifest, isBound: boolean): void {
    const { inside, outside } = this.divide(readRules(role));
    if (outside.length === 0) return void this.tenant.push(role);
    // Whoever binds an unbound role later expects all of it under its name.
    const whole = inside.length === 0 || !isBound;
    const extra = whole ? role : this.renamed({ ...role, rules: outside }, 'extra');
    this.admin.push(extra);
    this.lacking.push(...outside.map((rule) => ({ role: extra, rule })));
    if (whole) return;
    this.tenant.push(edited(role, (copy) => (copy.rules = clone(inside))));
    this.extras.set(role, extra);
  }

  private placeBinding(binding: Manifest): void {
    const role = this.roles.boundBy(binding);
    const extra = role && this.extras.get(role);
    if (extra) {
      this.admin.push(
        edited(this.renamed(binding, 'extra'), (copy) => (ensureObject(copy, 'roleRef').name = extra.metadata.name)),
      );
    }
    const { kind, name } = roleRefOf(binding);
    // An aggregated role may hold anything, as may one from elsewhere.
    const mayBind = role
      ? !role.aggregationRule && this.divide(readRules(role)).outside.length === 0
      : kind === 'ClusterRole' && USER_FACING_ROLES.includes(name);
    (this.mayManage(binding) && (extra !== undefined || mayBind) ? this.tenant : this.admin).push(binding);
  }

  private renamed(object: Manifest, suffix: string): Manifest {
    return edited(object, (copy) => {
      while (copy.metadata.name === object.metadata.name || this.taken.has(identityOf(copy))) {
        copy.metadata.name = fitName(`${copy.metadata.name}-${suffix}`, 253);
      }
      this.taken.add(identityOf(copy));
    });
  }
}

/**
 * Whole groups, so that a release with a new kind needs no new grant. In a group that is known to hold another
 * project's kinds, only the operator's own.
 */
function rulesForOwnApis(objects: readonly Manifest[], resources: Resources): PolicyRule[] {
  const own = objects.filter(isCrd).map(resourceOfCrd);
  const namespaced = own.filter((resource) => resource.namespaced);
  const isOwn = (group: string, plural: string): boolean =>
    own.some((resource) => resource.group === group && resource.plural === plural);
  const foreign = new Set(resources.all.filter(({ group, plural }) => !isOwn(group, plural)).map(({ group }) => group));
  return unique(namespaced.map(({ group }) => group))
    .sort(compareText)
    .map((group) => {
      const plurals = namespaced
        .filter((resource) => resource.group === group)
        .map(({ plural }) => plural)
        .sort(compareText);
      const named = plurals.flatMap((plural) =>
        ['', '/finalizers', '/scale', '/status'].map((subresource) => plural + subresource),
      );
      return {
        apiGroups: [group],
        resources: isBuiltInGroup(group) || foreign.has(group) ? named : ['*'],
        verbs: ['*'],
      };
    });
}
