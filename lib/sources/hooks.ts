/** Helm's hooks, in output that Helm does not install. kubectl and Flux apply a hook like any other object. */
import { equal, groupBy, unique } from '../base/json';
import type { Warn } from '../diagnostics/warning';
import { about } from '../kube/object/about';
import { annotate, edited, identityOf, isKind, type Manifest } from '../kube/object/manifest';
import { eventsOf, HOOK, isNeverInstalledByHelm } from '../kube/ordering/hooks';
import { aggregatesToOthers, isBinding, isRole, subjectsOf } from '../kube/rbac/rules';
import { referencesOf, Targets } from '../kube/references/references';
import { podSpecOf } from '../kube/workloads/pods';

/** Drops the hooks for deleting, rolling back and testing, with what only they use. */
export function withHooksSettled(objects: readonly Manifest[], warn: Warn): readonly Manifest[] {
  if (!objects.some((object) => eventsOf(object).length > 0)) return objects;
  const hooks = objects.filter(isNeverInstalledByHelm);
  const others = merged(objects.filter((object) => !hooks.includes(object)));
  const helpers = servingOnly(hooks, others);
  const kept = others.filter((object) => !helpers.has(object));
  const remaining = new Set(kept.map(identityOf));
  for (const object of [...hooks, ...helpers].filter((one) => !remaining.has(identityOf(one)))) {
    warn({
      id: 'hook-dropped',
      ...about(object),
      cause: helpers.has(object)
        ? 'only a Helm hook that is left out uses this object, so it is left out too'
        : `this Helm hook (${eventsOf(object).join(', ')}) is left out, because kubectl and Flux would run it at install`,
      remedy: 'if you need what the hook does, do that by hand when the time comes',
    });
  }
  return kept;
}

/** Charts give one object twice: as a hook and as itself, or as a hook for each of several events. */
function merged(objects: readonly Manifest[]): Manifest[] {
  const content = (object: Manifest): unknown => ({ ...object, metadata: 0 });
  return [...groupBy(objects, identityOf).values()].flatMap((alike) => {
    const plain = alike.filter((object) => eventsOf(object).length === 0);
    if (plain.length > 0) return plain;
    if (alike.length === 1 || !alike.every((object) => equal(content(object), content(alike[0]!)))) return alike;
    return [edited(alike[0]!, (copy) => annotate(copy, HOOK, unique(alike.flatMap(eventsOf)).join(',')))];
  });
}

/** Accounts, their bindings and roles, and scripts. */
function servingOnly(hooks: readonly Manifest[], others: readonly Manifest[]): Set<Manifest> {
  const targets = new Targets(others);
  const usedBy = (users: readonly Manifest[]): Set<Manifest> =>
    new Set(users.flatMap(referencesOf).flatMap((reference) => targets.of(reference) ?? []));
  // An operator may read a ConfigMap or a Secret that no object names, so only one that is named like a hook goes.
  const isScript = ({ metadata: { name } }: Manifest): boolean =>
    /test|hook|clean|delete|uninstall|rollback|script/.test(name) ||
    hooks.some((hook) => name.startsWith(hook.metadata.name));
  const stillUsed = usedBy(others.filter((object) => !isBinding(object)));
  const own = [...usedBy(hooks.filter(podSpecOf))].filter(
    (object) =>
      !stillUsed.has(object) &&
      (isKind(object, 'ServiceAccount') || (isKind(object, 'ConfigMap', 'Secret') && isScript(object))),
  );
  const accounts = new Targets([...hooks, ...own]);
  const bindings = others.filter(isBinding).filter((binding) => {
    const subjects = subjectsOf(binding);
    return (
      subjects.length > 0 &&
      subjects.every((subject) => accounts.of(subject) && (!targets.of(subject) || own.includes(targets.of(subject)!)))
    );
  });
  const stillBound = usedBy(others.filter((object) => !bindings.includes(object)));
  const roles = [...usedBy([...hooks, ...bindings].filter(isBinding))].filter(
    (object) => isRole(object) && !stillBound.has(object) && !aggregatesToOthers(object),
  );
  return new Set([...own, ...bindings, ...roles]);
}
