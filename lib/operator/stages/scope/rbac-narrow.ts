/** Turns cluster-wide RBAC into Roles in the watched namespaces. */
import { at, canonicalJson, clone, ensureObject, stringsAt, unique } from '../../../base/json';
import { listed } from '../../../base/words';
import { about } from '../../../kube/object/about';
import { edited, identityOf, isKind, type Manifest } from '../../../kube/object/manifest';
import { isSharedNamespace } from '../../../kube/object/names';
import { AccessSet, allows, makesBindings } from '../../../kube/rbac/access';
import { AUTH_DELEGATOR, USER_FACING_ROLES } from '../../../kube/rbac/built-in';
import { splitRules, type SplitRules } from '../../../kube/rbac/by-scope';
import {
  aggregatesToOthers,
  isAggregationLabel,
  isBinding,
  newBinding,
  newRole,
  readRules,
  roleRefOf,
  Roles,
  subjectsOf,
  type PolicyRule,
} from '../../../kube/rbac/rules';
import { serviceAccountOf } from '../../../kube/workloads/pods';
import type { Context, Transform } from '../../pipeline/rendering';
import { withoutOlmsRule } from '../../pipeline/user-roles';
import { followRenames, installName } from './install-names';

/** Older managers keep their lock in a ConfigMap too. */
const ELECTION_RESOURCES = [
  ['coordination.k8s.io', 'leases'],
  ['', 'configmaps'],
  ['', 'events'],
] as const;

export const narrowRbac: Transform = (objects, context) => new Narrowing(objects, context).run();

class Narrowing {
  private readonly roles: Roles;
  private readonly made: Manifest[] = [];
  private readonly taken: Set<string>;
  private readonly splits = new Map<Manifest, SplitRules>();
  /** The name of the Role that stands for a ClusterRole, by `namespace/name`. */
  private readonly placed = new Map<string, string>();
  private readonly boundAcrossCluster: Set<Manifest | undefined>;
  private readonly boundInNamespace: Set<Manifest | undefined>;
  /** The accounts that the package's pods run as, by `namespace/name`. */
  private readonly running: Set<string>;

  constructor(
    private readonly objects: readonly Manifest[],
    private readonly context: Context,
  ) {
    this.roles = new Roles(objects);
    this.running = new Set(
      objects
        .filter(serviceAccountOf)
        .map((workload) => `${workload.metadata.namespace}/${serviceAccountOf(workload)}`),
    );
    this.taken = new Set(objects.map(identityOf));
    const boundBy = (kind: 'ClusterRoleBinding' | 'RoleBinding'): Set<Manifest | undefined> =>
      new Set(objects.filter((object) => isKind(object, kind)).map((binding) => this.roles.boundBy(binding)));
    this.boundAcrossCluster = boundBy('ClusterRoleBinding');
    this.boundInNamespace = boundBy('RoleBinding');
  }

  public run(): readonly Manifest[] {
    const bound = new Set([...this.boundAcrossCluster, ...this.boundInNamespace]);
    const renamed = new Map<string, string>();
    for (const object of this.objects) {
      if (isKind(object, 'ClusterRole')) {
        this.narrowRole(object, bound.has(object));
        if (this.staysWhole(object)) renamed.set(object.metadata.name, this.clusterName(object));
      } else if (isKind(object, 'ClusterRoleBinding')) {
        this.narrowClusterBinding(object);
      } else {
        this.made.push(isKind(object, 'RoleBinding') ? this.narrowBinding(object) : object);
      }
    }
    this.grantLeases();
    this.checkOffered(bound);
    return followRenames(this.made, renamed, /^ClusterRole$/);
  }

  /** A bundle's ClusterRoles stay as OLM installs them, apart from those made from `permissions`. */
  private staysWhole(role: Manifest): boolean {
    const { keepClusterRules, bundle } = this.context;
    return keepClusterRules && bundle !== undefined && !bundle.permissionRoles.includes(role.metadata.name);
  }

  private howToKeep(): string {
    const caveat = this.context.bundle ? ", which keeps all of a bundle's clusterPermissions across the cluster" : '';
    return `if it needs that access, set 'keepClusterRules' (--keep-cluster-rules)${caveat}`;
  }

  /** Someone who asks for a namespaced install does not expect it to read the Secrets of every namespace. */
  private checkWhole(role: Manifest): void {
    const { options, warn } = this.context;
    if (options.scope === undefined || !this.boundAcrossCluster.has(role)) return;
    const reached = unique(this.split(role).namespaced.flatMap((rule) => stringsAt(rule, 'resources')));
    if (reached.length === 0) return;
    const worstFirst = unique([...['*', 'secrets'].filter((name) => reached.includes(name)), ...reached]);
    warn({
      id: 'cluster-role-kept',
      ...about(role),
      cause: `this ClusterRole is kept unchanged, as OLM does, so the operator's access reaches ${listed(worstFirst, 5)} in every namespace`,
      remedy: "to confine the operator, remove 'keepClusterRules' and add a ClusterRole for what it then lacks",
    });
  }

  /** Where OLM chooses the scope, roles that a bundle offers to others keep the names that its code and docs use. */
  private clusterName(role: Manifest): string {
    const offered =
      this.context.options.scope === undefined && !this.boundAcrossCluster.has(role) && this.staysWhole(role);
    return offered ? role.metadata.name : installName(role.metadata.name, this.context);
  }

  private split(role: Manifest): SplitRules {
    if (!this.splits.has(role)) {
      const { bundle, keepClusterRules, resources, namespace, watchNamespaces } = this.context;
      const promoted = bundle?.permissionRoles.includes(role.metadata.name);
      const rules = promoted ? withoutOlmsRule(readRules(role)) : this.roles.rules(role);
      // OLM puts `permissions` in the Role as they are. Only a rule on URLs would be refused there.
      const asWritten = promoted && keepClusterRules ? rules.filter((rule) => !rule.nonResourceURLs?.length) : [];
      const split = splitRules(
        rules.filter((rule) => !asWritten.includes(rule)),
        resources,
        [namespace, ...watchNamespaces],
      );
      // The ClusterRole that is kept gives these, but not to the subjects of a RoleBinding.
      const inPlace = keepClusterRules && !this.boundInNamespace.has(role) ? [] : split.alsoInRole;
      this.splits.set(role, { ...split, namespaced: [...asWritten, ...split.namespaced, ...inPlace] });
    }
    return this.splits.get(role)!;
  }

  /** A cluster-wide grant also covered a workload's own namespace, where it may keep its lease or certificates. */
  private namespacesFor(role: string, binding?: Manifest): readonly string[] {
    const { watchNamespaces, namespace, rulesRole, keepClusterRules, bundle } = this.context;
    const watchedOnly = role === rulesRole || (keepClusterRules && bundle?.permissionRoles.includes(role));
    const homes = (binding ? subjectsOf(binding) : [])
      .filter((subject) => this.running.has(`${subject.namespace}/${subject.name}`))
      .map((subject) => subject.namespace!);
    return watchedOnly ? watchNamespaces : unique([namespace, ...homes, ...watchNamespaces]);
  }

  private narrowRole(role: Manifest, isBound: boolean): void {
    const { keepClusterRules, bundle, warn } = this.context;
    if (this.staysWhole(role)) {
      this.checkWhole(role);
      return void this.made.push(edited(role, ({ metadata }) => (metadata.name = this.clusterName(role))));
    }
    if (bundle?.userRoles.includes(role.metadata.name)) return;
    const { namespaced, cluster, clusterGrants, assumed } = this.split(role);
    const place = about(role);
    const acrossCluster = this.boundAcrossCluster.has(role);
    if (!isBound && namespaced.length > 0) {
      for (const namespace of this.namespacesFor(role.metadata.name)) this.roleIn(namespace, role);
    }
    if (keepClusterRules && cluster.length > 0 && (acrossCluster || !isBound)) {
      this.made.push(this.derived(role, 'ClusterRole', this.clusterName(role), undefined, cluster));
    } else if (clusterGrants.length > 0 && (acrossCluster || !isBound)) {
      warn({
        id: 'grant-dropped',
        ...place,
        cause: `a Role cannot give access to cluster-scoped resources, so the operator loses access to ${clusterGrants.join(', ')}`,
        remedy: this.howToKeep(),
      });
    }
    if (acrossCluster && assumed.length > 0) {
      warn({
        id: 'resource-scope-unknown',
        ...place,
        cause: `the source has no CRD for ${listed(assumed, 5)}, so access is granted by a Role, which works only for namespaced resources`,
        remedy: 'if one of them is cluster-scoped, add its CRD to the source',
      });
    }
    if (at(role, 'aggregationRule') || aggregatesToOthers(role)) {
      warn({
        id: 'aggregation-lost',
        ...place,
        cause:
          'this ClusterRole becomes a Role, and Roles do not aggregate, so it does not exchange rules with ClusterRoles outside the source',
        remedy: 'bind the Role of the same name to whoever needs its rules',
      });
    } else if (!isBound && namespaced.length + cluster.length === 0) {
      warn({
        id: 'empty-role-dropped',
        ...place,
        cause: 'this ClusterRole has no rules and no binding, so it is left out',
        remedy: 'accept this warning, or remove the role from the source',
      });
    }
  }

  private narrowClusterBinding(binding: Manifest): void {
    const { keepClusterRules, bundle, warn } = this.context;
    const role = this.roles.boundBy(binding);
    const { name } = roleRefOf(binding);
    const keep = (roleName: string): unknown =>
      this.made.push(
        this.rebound(binding, installName(binding.metadata.name, this.context), undefined, 'ClusterRole', roleName),
      );
    const bindIn = (namespace: string, kind: string, roleName: string): unknown =>
      this.made.push(
        this.rebound(binding, this.freeName(binding, 'RoleBinding', namespace), namespace, kind, roleName),
      );
    if (role) {
      if (this.staysWhole(role)) return void keep(this.clusterName(role));
      const { namespaced, cluster } = this.split(role);
      if (namespaced.length > 0) {
        for (const namespace of this.namespacesFor(name, binding)) {
          bindIn(namespace, 'Role', this.roleIn(namespace, role));
        }
      }
      if (keepClusterRules && cluster.length > 0) keep(this.clusterName(role));
    } else if (keepClusterRules && (bundle || !USER_FACING_ROLES.includes(name))) {
      keep(name);
    } else {
      if (name !== AUTH_DELEGATOR) {
        for (const namespace of this.namespacesFor(name, binding)) bindIn(namespace, 'ClusterRole', name);
      }
      if (USER_FACING_ROLES.includes(name)) return;
      const lost = name === AUTH_DELEGATOR ? 'tokenreviews and subjectaccessreviews' : 'cluster-scoped resources';
      warn({
        id: 'grant-dropped',
        ...about(binding),
        cause: `a RoleBinding cannot give access to cluster-scoped resources, so the operator loses what ClusterRole/${name} grants on ${lost}`,
        remedy: this.howToKeep(),
      });
    }
  }

  private narrowBinding(binding: Manifest): Manifest {
    const role = roleRefOf(binding).kind === 'ClusterRole' ? this.roles.boundBy(binding) : undefined;
    const { namespace = this.context.namespace } = binding.metadata;
    // Every install would put the same binding in kube-system, each with its own subjects.
    const collides =
      isSharedNamespace(namespace) && ![this.context.namespace, ...this.context.watchNamespaces].includes(namespace);
    const name = collides ? installName(binding.metadata.name, this.context) : binding.metadata.name;
    if (!role) return edited(binding, ({ metadata }) => (metadata.name = name));
    if (this.staysWhole(role)) return this.rebound(binding, name, namespace, 'ClusterRole', this.clusterName(role));
    return this.rebound(binding, name, namespace, 'Role', this.roleIn(namespace, role));
  }

  /** The name of the Role that stands for a ClusterRole in a namespace. It is made on first use. */
  private roleIn(namespace: string, role: Manifest): string {
    const key = `${namespace}/${role.metadata.name}`;
    if (!this.placed.has(key)) {
      this.placed.set(key, this.freeName(role, 'Role', namespace));
      this.made.push(this.derived(role, 'Role', this.placed.get(key)!, namespace, this.split(role).namespaced));
    }
    return this.placed.get(key)!;
  }

  /** kubebuilder gives a Role and a ClusterRole one name, so the one that was cluster-wide may need another. */
  private freeName(object: Manifest, kind: string, namespace: string): string {
    const identity = (name: string): string =>
      identityOf({ apiVersion: object.apiVersion, kind, metadata: { name, namespace } });
    let { name } = object.metadata;
    while (this.taken.has(identity(name))) name += '-watched';
    this.taken.add(identity(name));
    return name;
  }

  private derived(
    role: Manifest,
    kind: string,
    name: string,
    namespace: string | undefined,
    rules: readonly PolicyRule[],
  ): Manifest {
    return edited(role, (copy) => {
      delete copy.aggregationRule;
      Object.assign(copy, { kind, rules: clone(rules), metadata: clone({ ...copy.metadata, name, namespace }) });
      const labels = Object.entries(copy.metadata.labels ?? {}).filter(([key]) => !isAggregationLabel(key));
      if (labels.length > 0) copy.metadata.labels = Object.fromEntries(labels);
      else delete copy.metadata.labels;
    });
  }

  private rebound(
    binding: Manifest,
    name: string,
    namespace: string | undefined,
    roleKind: string,
    roleName: string,
  ): Manifest {
    return edited(binding, (copy) => {
      Object.assign(copy, {
        kind: namespace ? 'RoleBinding' : 'ClusterRoleBinding',
        metadata: clone({ ...copy.metadata, name, namespace }),
      });
      Object.assign(ensureObject(copy, 'roleRef'), { kind: roleKind, name: roleName });
    });
  }

  /** An operator that makes bindings may refer, in its code, to ClusterRoles that nothing in the source binds. */
  private checkOffered(bound: ReadonlySet<Manifest | undefined>): void {
    const { bundle, warn } = this.context;
    const rules = [...bound].flatMap((role) => (role ? this.roles.rules(role) : []));
    if (!makesBindings(rules)) return;
    for (const role of this.objects.filter((object) => isKind(object, 'ClusterRole') && !bound.has(object))) {
      const { name } = role.metadata;
      const forPeople =
        bundle?.userRoles.includes(name) ||
        aggregatesToOthers(role) ||
        /(admin|editor|viewer|metrics-reader)(-role)?$/.test(name);
      if (forPeople || this.clusterName(role) === name) continue;
      warn({
        id: 'cluster-role-renamed',
        ...about(role),
        cause:
          'the operator creates bindings and may refer to this ClusterRole by name, but the namespaced install has no ClusterRole of that name',
        remedy: "if it does, have a cluster administrator apply the source's ClusterRole once",
      });
    }
  }

  /** OLM v1 grants a bundle's `permissions` in the watched namespaces only, although leader election happens at home. */
  private grantLeases(): void {
    const { bundle, namespace } = this.context;
    const roles = new Roles(this.made);
    const leasing = this.made.filter(isBinding).filter((binding) => {
      const role = roles.boundBy(binding);
      return role && allows(readRules(role), 'update', 'coordination.k8s.io', 'leases');
    });
    const served = new Set(
      leasing
        .filter(({ metadata }) => (metadata.namespace ?? namespace) === namespace)
        .map((binding) => canonicalJson(subjectsOf(binding))),
    );
    for (const binding of bundle ? leasing : []) {
      const subjects = subjectsOf(binding);
      if (served.has(canonicalJson(subjects)) || subjects.length === 0) continue;
      served.add(canonicalJson(subjects));
      const held = AccessSet.of(readRules(roles.boundBy(binding)));
      const rules = ELECTION_RESOURCES.map(([group, resource]) => ({
        apiGroups: [group],
        resources: [resource],
        verbs: ['get', 'create', 'update', 'patch'].filter((verb) => held.can(verb, group, resource)),
      })).filter(({ verbs }) => verbs.length > 0);
      const named = { ...binding, metadata: { name: `${subjects[0]!.name}-leader-election` } };
      const role = { kind: 'Role', name: this.freeName(named, 'Role', namespace) };
      this.made.push(
        newRole(role.name, namespace, rules),
        newBinding(this.freeName(named, 'RoleBinding', namespace), namespace, role, subjects),
      );
    }
  }
}
