/** Works out what each subject may do, from the roles and bindings among some objects. */
import { objectsAt } from '../../base/json';
import { isKind, nameOf, type Manifest } from '../../kube/manifest';
import {
  isBinding,
  newRole,
  RBAC_GROUP,
  roleRefOf,
  Roles,
  rulesOf,
  subjectsOf,
  type PolicyRule,
  type Subject,
} from '../../kube/rbac/rules';
import { groupBy } from '../finding';
import { textOf } from '../values';
import { exactLabelsOf, matches } from '../workloads/selectors';

/** A role's own rules, given to a subject. */
export interface Grant {
  /** Undefined for the whole cluster. */
  readonly namespace: string | undefined;
  /** The role that holds the rules; undefined when it is not among the objects. */
  readonly role: Manifest | undefined;
  /** The name of a role that has rules which we cannot see. */
  readonly unknown: string | undefined;
  /** Undefined for what the holders of a built-in role get by aggregation. */
  readonly binding: Manifest | undefined;
}

/** Each has the rules of those after it, and others that depend on the cluster. */
export const USER_FACING_ROLES = ['admin', 'edit', 'view'];

/** Roles that a cluster has and binds itself. An object of such a name replaces the role, for all who hold it. */
const CLUSTERS_OWN =
  /^(?:admin|edit|view|system:(?:basic-user|discovery|public-info-viewer|monitoring|node|node-proxier|service-account-issuer-discovery|kube-(?:controller-manager|dns|scheduler)|volume-scheduler|controller:.*))$/;

function builtIn(name: string, rules: readonly PolicyRule[], aggregatesTo?: string): Manifest {
  const role = newRole(name, undefined, rules);
  role.metadata.labels = {
    'kubernetes.io/bootstrapping': 'rbac-defaults',
    ...(aggregatesTo && { [`${RBAC_GROUP}/aggregate-to-${aggregatesTo}`]: 'true' }),
  };
  return role;
}

/** The part of each user-facing role that the cluster supplies. */
const CLUSTERS_PART = new Map(
  USER_FACING_ROLES.map((name) => [builtIn(`system:aggregate-to-${name}`, [], name), `ClusterRole/${name}`]),
);

/** The roles of every cluster that operators bind. */
const BUILT_IN_ROLES = [
  builtIn('cluster-admin', [
    { apiGroups: ['*'], resources: ['*'], verbs: ['*'] },
    { nonResourceURLs: ['*'], verbs: ['*'] },
  ]),
  builtIn('system:auth-delegator', [
    { apiGroups: ['authentication.k8s.io'], resources: ['tokenreviews'], verbs: ['create'] },
    { apiGroups: ['authorization.k8s.io'], resources: ['subjectaccessreviews'], verbs: ['create'] },
  ]),
  newRole('extension-apiserver-authentication-reader', 'kube-system', [
    {
      apiGroups: [''],
      resources: ['configmaps'],
      resourceNames: ['extension-apiserver-authentication'],
      verbs: ['get', 'list', 'watch'],
    },
  ]),
  ...CLUSTERS_PART.keys(),
  ...USER_FACING_ROLES.map((name, index) => ({
    ...builtIn(name, [], USER_FACING_ROLES[index - 1]),
    aggregationRule: { clusterRoleSelectors: [{ matchLabels: { [`${RBAC_GROUP}/aggregate-to-${name}`]: 'true' } }] },
  })),
];

/** `ServiceAccount/namespace/name`, `User/name` or `Group/name`. A user name that stands for an account is that account. */
function subjectName(subject: Subject): string {
  const [kind, name, namespace] = [textOf(subject.kind), textOf(subject.name), textOf(subject.namespace)];
  if (kind === 'ServiceAccount') return namespace ? `ServiceAccount/${namespace}/${name}` : `ServiceAccount/${name}`;
  const account = kind === 'User' ? /^system:serviceaccount:([^:]+):([^:]+)$/.exec(name) : null;
  return account ? `ServiceAccount/${account[1]}/${account[2]}` : `${kind}/${name}`;
}

/** The groups that Kubernetes puts a subject in, whose access it has too. */
export function groupsOf(subject: string): string[] {
  const [kind, name = ''] = subject.split('/');
  if (kind === 'ClusterRole' || ['User/system:anonymous', 'Group/system:unauthenticated'].includes(subject)) return [];
  const groups = ['system:authenticated'];
  if (kind === 'ServiceAccount' || (kind === 'Group' && name.startsWith('system:serviceaccounts:'))) {
    groups.push('system:serviceaccounts');
  }
  if (kind === 'ServiceAccount') groups.push(`system:serviceaccounts:${name}`);
  return groups.map((group) => `Group/${group}`).filter((group) => group !== subject);
}

export class Grants {
  private readonly bySubject = new Map<string, Grant[]>();
  private readonly clusterRoles: Manifest[];
  private readonly byLabel: Map<string, { role: Manifest }[]>;
  private readonly sources = new Map<Manifest, Manifest[]>();

  /** A role that only `otherSide` has does not exist on this side: it is not one of the cluster's. */
  constructor(objects: readonly Manifest[], otherSide: readonly Manifest[]) {
    const own = new Set(objects.map(nameOf));
    const all = [...BUILT_IN_ROLES.filter((role) => !own.has(nameOf(role))), ...objects];
    const [roles, otherRoles] = [new Roles(all), new Roles(otherSide)];
    this.clusterRoles = all.filter((object) => isKind(object, 'ClusterRole'));
    const labelled = this.clusterRoles.flatMap((role) =>
      exactLabelsOf({ matchLabels: role.metadata.labels }).map((label) => ({ label, role })),
    );
    this.byLabel = groupBy(labelled, ({ label }) => label);

    for (const binding of objects.filter(isBinding)) {
      const namespace = binding.kind === 'RoleBinding' ? (binding.metadata.namespace ?? '') : undefined;
      const role = roles.boundBy(binding);
      const { kind, name } = roleRefOf(binding);
      const grants = role ? this.grantsOf(role, namespace, binding) : [];
      if (!role && !otherRoles.boundBy(binding)) grants.push({ namespace, role, unknown: `${kind}/${name}`, binding });
      for (const subject of subjectsOf(binding)) this.give(subjectName(subject), grants);
    }
    // Whoever holds one of these roles gets what the objects add to it.
    for (const role of this.clusterRoles.filter(({ metadata }) => CLUSTERS_OWN.test(metadata.name))) {
      this.give(
        nameOf(role),
        this.grantsOf(role, undefined, undefined).filter((grant) => !grant.unknown),
      );
    }
  }

  public get subjects(): Iterable<string> {
    return this.bySubject.keys();
  }

  /** What is given to a subject by name. */
  public direct(subject: string): readonly Grant[] {
    return this.bySubject.get(subject) ?? [];
  }

  private give(subject: string, grants: readonly Grant[]): void {
    const given = this.bySubject.get(subject) ?? [];
    for (const grant of grants) given.push(grant);
    this.bySubject.set(subject, given);
  }

  private grantsOf(bound: Manifest, namespace: string | undefined, binding: Manifest | undefined): Grant[] {
    if (!this.sources.has(bound)) this.sources.set(bound, this.sourcesOf(bound, new Set()));
    return this.sources.get(bound)!.map((role) => ({ namespace, role, unknown: CLUSTERS_PART.get(role), binding }));
  }

  /** The roles whose rules a role has. Aggregation replaces its own, unless it finds none. */
  private sourcesOf(role: Manifest, seen: Set<Manifest>): Manifest[] {
    if (seen.has(role)) return [];
    seen.add(role);
    const selected = objectsAt(role, 'aggregationRule', 'clusterRoleSelectors')
      .flatMap((selector) => this.selectedBy(selector))
      .filter((other) => other !== role);
    const found = selected.flatMap((other) => this.sourcesOf(other, seen));
    const replaced = found.length > 0 || selected.some((other) => rulesOf(other).length > 0);
    return !replaced && (rulesOf(role).length > 0 || CLUSTERS_PART.has(role)) ? [role] : found;
  }

  /** The ClusterRoles that an aggregation selector finds among the objects, and among the cluster's that we know. */
  public selectedBy(selector: unknown): Manifest[] {
    const [label] = exactLabelsOf(selector);
    const candidates =
      label === undefined ? this.clusterRoles : (this.byLabel.get(label) ?? []).map(({ role }) => role);
    return candidates.filter((role) => matches(selector, role.metadata.labels ?? {}));
  }
}
