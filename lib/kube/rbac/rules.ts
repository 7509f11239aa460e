/** Reads roles and bindings. */
import { OpsynthError } from '../../base/errors';
import { at, objectsAt, stringAt } from '../../base/json';
import { isKind, nameOf, type Manifest } from '../manifest';
import { selects } from '../pods';

export const RBAC_GROUP = 'rbac.authorization.k8s.io';

const RULE_LISTS = ['apiGroups', 'resources', 'resourceNames', 'nonResourceURLs', 'verbs'];

/** One RBAC rule, as Kubernetes spells it. */
export interface PolicyRule {
  readonly apiGroups?: readonly string[];
  readonly resources?: readonly string[];
  readonly resourceNames?: readonly string[];
  readonly nonResourceURLs?: readonly string[];
  readonly verbs: readonly string[];
}

export interface Subject {
  readonly kind: string;
  readonly name: string;
  readonly namespace?: string;
  readonly apiGroup?: string;
}

export function isRole(manifest: Manifest): boolean {
  return isKind(manifest, 'Role', 'ClusterRole');
}

export function isBinding(manifest: Manifest): boolean {
  return isKind(manifest, 'RoleBinding', 'ClusterRoleBinding');
}

/** The rules written in a role, or in a bundle's permissions. */
export function rulesOf(role: unknown): PolicyRule[] {
  const rules = objectsAt(role, 'rules');
  for (const [index, rule] of rules.entries()) {
    const field = RULE_LISTS.find((key) => rule[key] != null && !Array.isArray(rule[key]));
    const owner = (): string => (at(role, 'metadata') ? nameOf(role as Manifest) : 'permissions');
    if (field) throw new OpsynthError(`${owner()} rules[${index}].${field}`, 'it is not a list', 'put it in brackets');
  }
  return rules as unknown as PolicyRule[];
}

/** A binding's subjects. An account with no namespace is in its RoleBinding's. */
export function subjectsOf(binding: Manifest): Subject[] {
  return (objectsAt(binding, 'subjects') as unknown as Subject[]).map((subject) =>
    subject.kind === 'ServiceAccount' && !subject.namespace
      ? { ...subject, namespace: binding.metadata.namespace }
      : subject,
  );
}

export function roleRefOf(binding: Manifest): { readonly kind: string; readonly name: string } {
  return { kind: stringAt(binding, 'roleRef', 'kind') ?? '', name: stringAt(binding, 'roleRef', 'name') ?? '' };
}

export function bindsAccount(binding: Manifest, namespace: string | undefined, name: string): boolean {
  return subjectsOf(binding).some(
    (subject) => subject.kind === 'ServiceAccount' && subject.name === name && subject.namespace === namespace,
  );
}

/** A Role where a namespace is given, else a ClusterRole. */
export function newRole(name: string, namespace: string | undefined, rules: readonly PolicyRule[]): Manifest {
  return {
    apiVersion: `${RBAC_GROUP}/v1`,
    kind: namespace ? 'Role' : 'ClusterRole',
    metadata: namespace ? { name, namespace } : { name },
    rules,
  };
}

/** A RoleBinding where a namespace is given, else a ClusterRoleBinding. */
export function newBinding(
  name: string,
  namespace: string | undefined,
  role: { readonly kind: string; readonly name: string },
  subjects: readonly Subject[],
): Manifest {
  return {
    apiVersion: `${RBAC_GROUP}/v1`,
    kind: namespace ? 'RoleBinding' : 'ClusterRoleBinding',
    metadata: namespace ? { name, namespace } : { name },
    roleRef: { apiGroup: RBAC_GROUP, kind: role.kind, name: role.name },
    subjects,
  };
}

/** Whether some rule allows a verb on every object of a resource. */
export function allows(rules: readonly PolicyRule[], verb: string, group: string, resource: string): boolean {
  const has = (list: readonly string[] | undefined, item: string): boolean =>
    list?.some((entry) => entry === item || entry === '*') ?? false;
  return rules.some(
    (rule) =>
      !rule.resourceNames?.length &&
      has(rule.verbs, verb) &&
      has(rule.apiGroups, group) &&
      has(rule.resources, resource),
  );
}

export function makesBindings(rules: readonly PolicyRule[]): boolean {
  return ['rolebindings', 'clusterrolebindings'].some((resource) => allows(rules, 'create', RBAC_GROUP, resource));
}

/** The roles among some objects, by the references that bindings make to them. */
export class Roles {
  private readonly byName = new Map<string, Manifest>();
  private readonly clusterRoles: Manifest[];

  constructor(objects: readonly Manifest[]) {
    const roles = objects.filter(isRole);
    for (const role of roles) {
      this.byName.set(
        `${role.kind}/${role.kind === 'Role' ? (role.metadata.namespace ?? '') : ''}/${role.metadata.name}`,
        role,
      );
    }
    this.clusterRoles = roles.filter((role) => role.kind === 'ClusterRole');
  }

  /** Undefined when the role comes from elsewhere. */
  public boundBy(binding: Manifest): Manifest | undefined {
    const { kind, name } = roleRefOf(binding);
    return this.byName.get(`${kind}/${kind === 'Role' ? (binding.metadata.namespace ?? '') : ''}/${name}`);
  }

  /** A role's rules. An aggregated role has those of the roles here that it selects, in place of its own. */
  public rules(role: Manifest, seen = new Set<Manifest>()): PolicyRule[] {
    if (seen.has(role)) return [];
    seen.add(role);
    if (!at(role, 'aggregationRule')) return rulesOf(role);
    const selectors = objectsAt(role, 'aggregationRule', 'clusterRoleSelectors');
    return this.clusterRoles
      .filter((other) => selectors.some((selector) => selects(selector, other.metadata.labels ?? {})))
      .flatMap((other) => this.rules(other, seen));
  }
}
