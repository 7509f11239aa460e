/** Extends the Roles of a manager that was written for one namespace: to the whole cluster, or to other namespaces. */
import { clone, ensureObject, objectsAt, stringsAt } from '../../../base/json';
import { about } from '../../../kube/object/about';
import { edited, identityOf, isKind, type Manifest } from '../../../kube/object/manifest';
import { bindsAccount, readRules, roleRefOf, Roles } from '../../../kube/rbac/rules';
import { podSpecOf, serviceAccountOf } from '../../../kube/workloads/pods';
import type { Context, Transform } from '../../pipeline/rendering';

/** A Role that is named for leader election, or that grants a lock and nothing else. */
function isForLeaderElection(role: Manifest): boolean {
  const resources = readRules(role).flatMap((rule) => stringsAt(rule, 'resources'));
  const lockOnly = resources.every((name) =>
    ['leases', 'configmaps', 'configmaps/status', 'endpoints', 'events'].includes(name),
  );
  return lockOnly && (resources.includes('leases') || /leader/.test(role.metadata.name));
}

/**
 * The bindings that let the manager do its work in a namespace that it watches, each with its Role where the source has
 * that. One such namespace stands for all.
 */
function workBindings(
  objects: readonly Manifest[],
  { manager, namespace, sourceWatched }: Context,
): { binding: Manifest; role?: Manifest }[] {
  const roles = new Roles(objects);
  const accounts = objects
    .filter((object) => podSpecOf(object) && (!manager || object.metadata.name === manager.deployment))
    .map((workload) => serviceAccountOf(workload)!);
  const working = objects
    .filter((object) => isKind(object, 'RoleBinding') && accounts.some((one) => bindsAccount(object, namespace, one)))
    .filter((binding) => {
      const role = roles.boundBy(binding);
      return role ? !isForLeaderElection(role) : roleRefOf(binding).kind === 'ClusterRole';
    });
  const boundIn = (one: string): Manifest[] => working.filter(({ metadata }) => metadata.namespace === one);
  const model = sourceWatched.includes(namespace) ? namespace : sourceWatched.find((one) => boundIn(one).length > 0);
  return boundIn(model ?? namespace).map((binding) => ({
    binding,
    role: roleRefOf(binding).kind === 'Role' ? roles.boundBy(binding) : undefined,
  }));
}

/** A copy of a role or binding in another namespace, or across the cluster. Accounts stay the ones that they were. */
function relocated(object: Manifest, namespace: string | undefined, name = object.metadata.name): Manifest {
  return edited(object, (copy) => {
    for (const subject of objectsAt(copy, 'subjects')) {
      if (subject.kind === 'ServiceAccount') subject.namespace ||= object.metadata.namespace;
    }
    Object.assign(copy, {
      kind: namespace ? copy.kind : `Cluster${copy.kind}`,
      metadata: clone({ ...copy.metadata, name, namespace }),
    });
  });
}

export const widenRbac: Transform = (objects, context) => {
  const taken = new Set(objects.map(identityOf));
  const freeName = (object: Manifest): string =>
    taken.has(identityOf(relocated(object, undefined))) ? `${object.metadata.name}-cluster-wide` : object.metadata.name;
  const replaced = new Map<Manifest, Manifest[]>();
  const roles = new Roles(objects);
  const widened = workBindings(objects, context);
  for (const { binding, role } of widened) {
    const wide = relocated(binding, undefined, freeName(binding));
    // Another binding to the same Role must not widen with it.
    const stillUsed = objects.some(
      (other) =>
        isKind(other, 'RoleBinding') && roles.boundBy(other) === role && !widened.some((one) => one.binding === other),
    );
    if (role) {
      Object.assign(ensureObject(wide, 'roleRef'), { kind: 'ClusterRole', name: freeName(role) });
      replaced.set(role, [...(stillUsed ? [role] : []), relocated(role, undefined, freeName(role))]);
    }
    replaced.set(binding, [wide]);
    context.warn({
      id: 'grant-widened',
      ...about(binding),
      cause: 'this RoleBinding becomes a ClusterRoleBinding, so its rules apply in every namespace',
      remedy: 'check those rules, because the source meant them for one namespace',
    });
  }
  return objects.flatMap((object) => replaced.get(object) ?? [object]);
};

export const spreadRoles: Transform = (objects, context) => {
  const taken = new Set(objects.map(identityOf));
  const originals = new Set(
    workBindings(objects, context).flatMap(({ binding, role }) => (role ? [role, binding] : [binding])),
  );
  const copies = context.watchNamespaces.flatMap((namespace) =>
    [...originals].map((object) => relocated(object, namespace)),
  );
  return [...objects, ...copies.filter((copy) => !taken.has(identityOf(copy)))];
};
