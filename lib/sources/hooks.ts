/** Helm's hooks, in output that Helm does not install. kubectl and Flux apply a hook like any other object. */
import { at, equal, groupBy, unique } from '../base/json';
import type { Warn } from '../diagnostics/warning';
import { about } from '../kube/object/about';
import { annotate, annotationOf, edited, identityOf, isKind, type Manifest } from '../kube/object/manifest';
import { FLUX_FORCE, HOOK, runsOnce } from '../kube/ordering/hooks';
import { aggregatesToOthers, isBinding, isRole, subjectsOf } from '../kube/rbac/rules';
import { referencesOf, Targets } from '../kube/references/references';
import { podSpecOf } from '../kube/workloads/pods';

const NEVER_AT_INSTALL = /^(?:(?:pre|post)-(?:delete|rollback)|test(?:-success|-failure)?)$/;

function eventsOf(object: Manifest): string[] {
  return (
    annotationOf(object, HOOK)
      ?.toLowerCase()
      .match(/[^\s,]+/g) ?? []
  );
}

/** Drops the hooks for deleting, rolling back and testing, with what only they use, and fits the others for GitOps. */
export function withHooksSettled(objects: readonly Manifest[], warn: Warn): readonly Manifest[] {
  warnOfArgoHooks(objects, warn);
  if (!objects.some((object) => eventsOf(object).length > 0)) return objects;
  const hooks = objects.filter(
    (one) => eventsOf(one).length > 0 && eventsOf(one).every((event) => NEVER_AT_INSTALL.test(event)),
  );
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
  return kept.map((object) => (eventsOf(object).length > 0 ? installHook(object, warn) : object));
}

/** These stay, since manifests that have only Argo CD's annotation are written for Argo CD. */
function warnOfArgoHooks(objects: readonly Manifest[], warn: Warn): void {
  for (const object of objects) {
    if (eventsOf(object).length > 0 || !/Delete/.test(annotationOf(object, 'argocd.argoproj.io/hook') ?? '')) continue;
    warn({
      id: 'hook-argo-delete',
      ...about(object),
      cause: 'Argo CD runs this hook when the application is deleted, but kubectl and Flux would run it at install',
      remedy: "unless only Argo CD applies this output, leave it out with 'exclude'",
    });
  }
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

/** Argo CD honours the annotation. */
function installHook(hook: Manifest, warn: Warn): Manifest {
  const events = eventsOf(hook).filter((event) => !/delete|test/.test(event));
  if (!isRole(hook) && !isBinding(hook) && !isKind(hook, 'ServiceAccount', 'ConfigMap', 'Secret')) {
    const reruns =
      at(hook, 'spec', 'ttlSecondsAfterFinished') == null
        ? ''
        : ', and Flux runs it again each time ttlSecondsAfterFinished has deleted it';
    warn({
      id: 'hook-order',
      ...about(hook),
      cause: `Argo CD runs this Helm hook in its turn (${events.join(', ')}), but kubectl and Flux apply it along with everything else${reruns}`,
      remedy: "check that it can run at any time, or turn it off with the chart's values or 'exclude'",
    });
  }
  return edited(hook, (copy) => {
    if (events.length < eventsOf(hook).length) annotate(copy, HOOK, events.join(','));
    if (runsOnce(copy)) annotate(copy, FLUX_FORCE, annotationOf(copy, FLUX_FORCE) ?? 'enabled');
  });
}
