/** Carries what a user changed on the objects of one install over to those of another. */
import { at, clone, equal, groupBy, isObject, setKey, type JsonObject } from '../../base/json';
import { subjectOf } from '../../diagnostics/accept';
import type { Warn } from '../../diagnostics/warning';
import { about } from '../../kube/object/about';
import { groupOf, nameOf, originOf, withOrigin, type Manifest } from '../../kube/object/manifest';
import { isBinding, isRole } from '../../kube/rbac/rules';
import { moveNamespace } from '../stages/namespace/move';
import { findManagerWorkload } from './infer';
import type { Edit, Staged } from './rendering';

/** Makes in `target` the change that leads from `before` to `after`. List items are matched by name, else by value. */
export function replay(before: unknown, after: unknown, target: unknown): unknown {
  if (equal(before, after)) return target;
  if (equal(before, target)) return after;
  if (isObject(after) && isObject(target)) {
    const old = isObject(before) ? before : {};
    const result: JsonObject = {};
    for (const key of new Set([...Object.keys(target), ...Object.keys(after)])) {
      const value = replay(at(old, key), at(after, key), at(target, key));
      if (value !== undefined) setKey(result, key, value);
    }
    return result;
  }
  return Array.isArray(after) && Array.isArray(target)
    ? replayList(Array.isArray(before) ? before : [], after, target)
    : after;
}

function replayList(before: readonly unknown[], after: readonly unknown[], target: readonly unknown[]): unknown[] {
  const named = [before, after, target].every(
    (list) => new Set(list.map((item) => at(item, 'name'))).add(undefined).size === list.length + 1,
  );
  const counterpart = (list: readonly unknown[], item: unknown): unknown =>
    list.find((other) => (named ? at(other, 'name') === at(item, 'name') : equal(other, item)));
  const kept = target
    .map((item) => replay(counterpart(before, item), counterpart(after, item), item))
    .filter((item) => item !== undefined);
  return [
    ...kept,
    ...after.filter((item) => counterpart(before, item) === undefined && counterpart(target, item) === undefined),
  ];
}

/** A key that is the same for an object in any namespace or scope, where a ClusterRole may be a Role and carry the namespace in its name. */
function lineageOf(object: Manifest, namespace: string): string {
  const kind = isRole(object) || isBinding(object) ? object.kind.replace('Cluster', '') : object.kind;
  const { name } = object.metadata;
  return `${groupOf(object)}/${kind}/${!object.metadata.namespace && name.endsWith(`-${namespace}`) ? name.slice(0, -namespace.length - 1) : name}`;
}

/** An install's objects, with its context. */
type Objects = Pick<Staged, 'objects' | 'context'>;

/** The edits that have the same effect on another install as `edits` have on `base`. */
export function editsFor(target: Objects, edits: readonly Edit[], base: Objects, warn: Warn): Edit[] {
  if (edits.length === 0) return [];
  const [from, to] = [base.context, target.context];
  const move = {
    from: from.namespace,
    to: to.namespace,
    among: base.objects,
    resources: from.resources,
    warn: (): void => {},
  };
  const lineages = groupBy(target.objects, (object) => lineageOf(object, to.namespace));
  const results = new Map<Manifest, Manifest | undefined>();
  for (const edit of edits) {
    const [before = edit.before, after = edit.after] = moveNamespace(
      [edit.before, ...(edit.after ? [edit.after] : [])],
      move,
    );
    const lineage = edit.before.kind === 'Namespace' ? lineageOf(before, '') : lineageOf(edit.before, from.namespace);
    const related = lineages.get(lineage) ?? [];
    const same = related.filter(
      ({ kind, metadata }) => kind === before.kind && metadata.namespace === before.metadata.namespace,
    );
    const changesKind =
      from.scope !== to.scope &&
      (isRole(before) || isBinding(before)) &&
      (before.kind.startsWith('Cluster') || same.length === 0);
    const counterparts = changesKind ? related : same;
    for (const counterpart of counterparts) {
      const current = results.has(counterpart) ? results.get(counterpart) : counterpart;
      results.set(
        counterpart,
        current && after && withOrigin(clone(replay(before, after, current)) as Manifest, originOf(counterpart)),
      );
    }
    if (counterparts.length === 0 && after) {
      warn({
        id: 'patch-not-carried',
        ...about(edit.before),
        cause: `it is patched, but an install with the scope '${to.scope}' has no such object`,
        remedy: "if that install needs the change too, make it in the operator's source",
      });
    }
  }
  return [...results].map(([before, after]) => ({ before, after }));
}

export function applyEdits(objects: readonly Manifest[], edits: readonly Edit[]): Manifest[] {
  const results = new Map(edits.map(({ before, after }) => [before, after ?? []]));
  return objects.flatMap((object) => results.get(object) ?? object);
}

/** The install with the edits made. Warnings about a removed object go with it, and the manager keeps its role under a new name. */
export function withEdits({ objects, warnings, context }: Staged, edits: readonly Edit[]): Staged {
  const removed = new Set(edits.filter(({ after }) => !after).map(({ before }) => nameOf(before)));
  const workload = context.manager && findManagerWorkload(objects, context);
  const own = edits.find(({ before }) => before === workload);
  const manager = own ? own.after && { ...context.manager!, deployment: own.after.metadata.name } : context.manager;
  return {
    objects: applyEdits(objects, edits),
    warnings: warnings.filter((warning) => !removed.has(subjectOf(warning).place)),
    context: { ...context, manager },
  };
}
