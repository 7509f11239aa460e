/** Reads roles and bindings. */
import { OpsynthError } from '../../base/errors';
import { at, objectsAt, stringAt } from '../../base/json';
import { isKind, nameOf, type Manifest } from '../object/manifest';
import { LabelIndex } from '../workloads/selectors';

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
export function readRules(role: unknown): PolicyRule[] {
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

/** Whether a label is of the kind by which another role, here or in the cluster, takes in a ClusterRole's rules. */
export function isAggregationLabel(key: string): boolean {
  return key.includes('aggregate-to');
}

export function aggregatesToOthers(role: Manifest): boolean {
  return Object.keys(role.metadata.labels ?? {}).some(isAggregationLabel);
}

/** The roles among some objects, by the references that bindings make to them. */
export class Roles {
  private readonly byName: Map<string, Manifest>;
  private readonly clusterRoles: Manifest[];
  private index?: LabelIndex<Manifest>;
  private readonly sources = new Map<Manifest, Manifest[]>();

  /** `opaque` roles have rules that are not written in them. */
  constructor(
    objects: readonly Manifest[],
    private readonly opaque: { has(role: Manifest): boolean } = new Set(),
  ) {
    const roles = objects.filter(isRole);
    this.byName = new Map(roles.map((role) => [roleKey(role.kind, role.metadata.name, role), role]));
    this.clusterRoles = roles.filter((role) => role.kind === 'ClusterRole');
  }

  /** Undefined when the role comes from elsewhere. */
  public boundBy(binding: Manifest): Manifest | undefined {
    const { kind, name } = roleRefOf(binding);
    return this.byName.get(roleKey(kind, name, binding));
  }

  /** A role's rules, with aggregation carried out among the roles here. */
  public rules(role: Manifest): PolicyRule[] {
    return this.sourcesOf(role).flatMap(readRules);
  }

  /** The roles whose written rules a role has. Aggregation replaces its own, unless it finds none. */
  public sourcesOf(role: Manifest): Manifest[] {
    if (!this.sources.has(role)) this.sources.set(role, this.gather(role, new Set()));
    return this.sources.get(role)!;
  }

  /** The ClusterRoles here that an aggregation selector finds. */
  public selectedBy(selector: unknown): Manifest[] {
    this.index ??= new LabelIndex(this.clusterRoles, ({ metadata }) => metadata.labels ?? {});
    return this.index.selectedBy(selector);
  }

  private gather(role: Manifest, seen: Set<Manifest>): Manifest[] {
    if (seen.has(role)) return [];
    seen.add(role);
    const selected = objectsAt(role, 'aggregationRule', 'clusterRoleSelectors')
      .flatMap((selector) => this.selectedBy(selector))
      .filter((other) => other !== role);
    const found = selected.flatMap((other) => this.gather(other, seen));
    const replaced = found.length > 0 || selected.some((other) => readRules(other).length > 0);
    return !replaced && (readRules(role).length > 0 || this.opaque.has(role)) ? [role] : found;
  }
}

function roleKey(kind: string, name: string, { metadata }: Manifest): string {
  return `${kind}/${kind === 'Role' ? (metadata.namespace ?? '') : ''}/${name}`;
}
