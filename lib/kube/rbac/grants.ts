/** Works out what each subject may do, from the roles and bindings among some objects. */
import { stringAt } from '../../base/json';
import { isKind, nameOf, type Manifest } from '../object/manifest';
import { serviceAccountOf } from '../workloads/pods';
import { BUILT_IN_ROLES, CLUSTERS_OWN, CLUSTERS_PART } from './built-in';
import { AccessSets, HeldAccess, SubjectAccess } from './held-access';
import { isBinding, roleRefOf, Roles, subjectsOf, type Subject } from './rules';

/** A role, as it is given to a subject. */
export interface Holding {
  /** Undefined for the whole cluster. */
  readonly namespace: string | undefined;
  /** Undefined for what the holders of a built-in role get by aggregation. */
  readonly binding: Manifest | undefined;
  /** The role's `Kind/name`. */
  readonly name: string;
  /** The roles whose written rules it has. All holdings of one role share this list. */
  readonly sources: readonly Manifest[];
  /** The `Kind/name` of each role whose rules it has, and which only the cluster can show. */
  readonly unknown: readonly string[];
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
  /** Those among the objects, and those of the cluster that we know. */
  public readonly roles: Roles;
  private readonly bySubject = new Map<string, Holding[]>();
  private readonly contents = new Map<Manifest, Pick<Holding, 'sources' | 'unknown'>>();
  private readonly sets = new AccessSets();
  private readonly access = new Map<string, HeldAccess>();

  /** A role that only `otherSide` has does not exist on this side: it is not one of the cluster's. */
  constructor(objects: readonly Manifest[], otherSide: readonly Manifest[] = []) {
    const own = new Set(objects.map(nameOf));
    const all = [...BUILT_IN_ROLES.filter((role) => !own.has(nameOf(role))), ...objects];
    const otherRoles = new Roles(otherSide);
    this.roles = new Roles(all, CLUSTERS_PART);

    for (const binding of objects.filter(isBinding)) {
      const namespace = binding.kind === 'RoleBinding' ? (binding.metadata.namespace ?? '') : undefined;
      const role = this.roles.boundBy(binding);
      const name = `${roleRefOf(binding).kind}/${roleRefOf(binding).name}`;
      const contents = role
        ? this.contentsOf(role)
        : { sources: [], unknown: otherRoles.boundBy(binding) ? [] : [name] };
      for (const subject of subjectsOf(binding)) {
        this.give(subjectName(subject), { namespace, binding, name, ...contents });
      }
    }
    // Whoever holds one of these roles gets what the objects add to it.
    for (const role of all.filter((one) => isKind(one, 'ClusterRole') && CLUSTERS_OWN.test(one.metadata.name))) {
      const [name, { sources }] = [nameOf(role), this.contentsOf(role)];
      this.give(name, { namespace: undefined, binding: undefined, name, sources, unknown: [] });
    }
  }

  public get subjects(): Iterable<string> {
    return this.bySubject.keys();
  }

  /** What is given to a subject by name. */
  public direct(subject: string): readonly Holding[] {
    return this.bySubject.get(subject) ?? [];
  }

  /** What is given to a subject, by name or through its groups. */
  public heldBy(subject: string): Holding[] {
    return [subject, ...groupsOf(subject)].flatMap((name) => this.direct(name));
  }

  /** What a subject may do, as far as the rules can be seen: a role that is `unknown` may allow more. */
  public accessOf(subject: string): SubjectAccess {
    return new SubjectAccess(
      [subject, ...groupsOf(subject)].map((name) => {
        if (!this.access.has(name)) this.access.set(name, new HeldAccess(this.direct(name), this.sets));
        return this.access.get(name)!;
      }),
    );
  }

  private give(subject: string, holding: Holding): void {
    if (!this.bySubject.get(subject)?.push(holding)) this.bySubject.set(subject, [holding]);
  }

  private contentsOf(role: Manifest): Pick<Holding, 'sources' | 'unknown'> {
    if (!this.contents.has(role)) {
      const all = this.roles.sourcesOf(role);
      const sources = all.filter((source) => !CLUSTERS_PART.has(source));
      this.contents.set(role, { sources, unknown: all.flatMap((source) => CLUSTERS_PART.get(source) ?? []) });
    }
    return this.contents.get(role)!;
  }
}

/** The subject that a workload's pods act as. */
export function subjectOfPods(workload: Manifest): string {
  const { namespace } = workload.metadata;
  return subjectName({ kind: 'ServiceAccount', name: serviceAccountOf(workload) ?? '', namespace });
}
