/** Works out what each subject may do, from the roles and bindings among some objects. */
import { stringAt } from '../../base/json';
import { isKind, nameOf, type Manifest } from '../manifest';
import { serviceAccountOf } from '../pods';
import { accessesOf, AccessSet } from './access';
import { BUILT_IN_ROLES, CLUSTERS_OWN, CLUSTERS_PART } from './built-in';
import { isBinding, roleRefOf, Roles, subjectsOf, type Subject } from './rules';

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

/** `ServiceAccount/namespace/name`, `User/name` or `Group/name`. A user name that stands for an account is that account. */
function subjectName(subject: Subject): string {
  const [kind, name = '', namespace] = ['kind', 'name', 'namespace'].map((key) => stringAt(subject, key) ?? '');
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
  /** Those among the objects, and those of the cluster that we know. */
  public readonly roles: Roles;

  /** A role that only `otherSide` has does not exist on this side: it is not one of the cluster's. */
  constructor(objects: readonly Manifest[], otherSide: readonly Manifest[] = []) {
    const own = new Set(objects.map(nameOf));
    const all = [...BUILT_IN_ROLES.filter((role) => !own.has(nameOf(role))), ...objects];
    const otherRoles = new Roles(otherSide);
    this.roles = new Roles(all, CLUSTERS_PART);

    for (const binding of objects.filter(isBinding)) {
      const namespace = binding.kind === 'RoleBinding' ? (binding.metadata.namespace ?? '') : undefined;
      const role = this.roles.boundBy(binding);
      const { kind, name } = roleRefOf(binding);
      const grants = role ? this.grantsOf(role, namespace, binding) : [];
      if (!role && !otherRoles.boundBy(binding)) grants.push({ namespace, role, unknown: `${kind}/${name}`, binding });
      for (const subject of subjectsOf(binding)) this.give(subjectName(subject), grants);
    }
    // Whoever holds one of these roles gets what the objects add to it.
    for (const role of all.filter((one) => isKind(one, 'ClusterRole') && CLUSTERS_OWN.test(one.metadata.name))) {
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

  /** What is given to a subject, by name or through its groups. */
  public heldBy(subject: string): Grant[] {
    return [subject, ...groupsOf(subject)].flatMap((name) => this.direct(name));
  }

  /** What a subject may do, as far as the rules can be seen: a grant that is `unknown` may allow more. */
  public accessOf(subject: string): AccessSet {
    return new AccessSet(this.heldBy(subject).flatMap(({ role, namespace }) => accessesOf(role, namespace)));
  }

  private give(subject: string, grants: readonly Grant[]): void {
    const given = this.bySubject.get(subject) ?? [];
    for (const grant of grants) given.push(grant);
    this.bySubject.set(subject, given);
  }

  private grantsOf(bound: Manifest, namespace: string | undefined, binding: Manifest | undefined): Grant[] {
    return this.roles.sourcesOf(bound).map((role) => ({ namespace, role, unknown: CLUSTERS_PART.get(role), binding }));
  }
}

/** The subject that a workload's pods act as. */
export function subjectOfPods(workload: Manifest): string {
  const { namespace } = workload.metadata;
  return subjectName({ kind: 'ServiceAccount', name: serviceAccountOf(workload) ?? '', namespace });
}
