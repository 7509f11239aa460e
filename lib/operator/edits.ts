/** Carries what a user changed on the objects of one install over to those of another. */
import type { Problem } from '../base/errors';
import { at, clone, equal, isObject, setKey, type JsonObject } from '../base/json';
import { groupOf, nameOf, originOf, withOrigin, type Manifest } from '../kube/manifest';
import { isBinding, isRole } from '../kube/rbac/rules';
import { Resources } from '../kube/resources';
import type { Rendering } from './rendering';
import { moveNamespace } from './stages/namespace/move';

export interface Edit {
  readonly before: Manifest;
  readonly after: Manifest;
}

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
  const twin = (list: readonly unknown[], item: unknown): unknown =>
    list.find((other) => (named ? at(other, 'name') === at(item, 'name') : equal(other, item)));
  const kept = target
    .map((item) => replay(twin(before, item), twin(after, item), item))
    .filter((item) => item !== undefined);
  return [...kept, ...after.filter((item) => twin(before, item) === undefined && twin(target, item) === undefined)];
}

/** The same for an object in any namespace or scope, where a ClusterRole may be a Role and carry the namespace in its name. */
function lineageOf(object: Manifest, namespace: string): string {
  const kind = isRole(object) || isBinding(object) ? object.kind.replace('Cluster', '') : object.kind;
  const { name } = object.metadata;
  return `${groupOf(object)}/${kind}/${!object.metadata.namespace && name.endsWith(`-${namespace}`) ? name.slice(0, -namespace.length - 1) : name}`;
}

export function carryEdits(edits: readonly Edit[], base: Rendering, variant: Rendering): Rendering {
  if (edits.length === 0) return variant;
  const objects = [...variant.objects];
  const warnings: Problem[] = [...variant.warnings];
  const move = {
    from: base.namespace,
    to: variant.namespace,
    among: base.objects,
    resources: new Resources(base.objects),
    warn: (): void => {},
  };
  for (const edit of edits) {
    const [before = edit.before, after = edit.after] = moveNamespace([edit.before, edit.after], move);
    const lineage = edit.before.kind === 'Namespace' ? lineageOf(before, '') : lineageOf(edit.before, base.namespace);
    const related = [...objects.keys()].filter(
      (index) => lineageOf(variant.objects[index]!, variant.namespace) === lineage,
    );
    const same = related.filter(
      (index) =>
        objects[index]!.kind === before.kind && objects[index]!.metadata.namespace === before.metadata.namespace,
    );
    const changesKind =
      base.scope !== variant.scope &&
      (isRole(before) || isBinding(before)) &&
      (before.kind.startsWith('Cluster') || same.length === 0);
    const targets = changesKind ? related : same;
    for (const index of targets) {
      objects[index] = withOrigin(clone(replay(before, after, objects[index])) as Manifest, originOf(objects[index]!));
    }
    if (targets.length === 0) {
      const cause = `it is patched, but the ${variant.scope} install has no such object`;
      warnings.push({
        place: nameOf(edit.before),
        cause,
        remedy: "if that install needs the change, make it in the operator's definition",
      });
    }
  }
  return { ...variant, objects, warnings };
}
