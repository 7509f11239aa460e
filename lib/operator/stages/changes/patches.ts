/** Works out what `patches` change. */
import { OpsynthError, type Place } from '../../../base/errors';
import { at, equal, formatPath, isObject, stringAt } from '../../../base/json';
import { applyJsonPatch } from '../../../base/json-patch';
import { isTypoOf } from '../../../base/words';
import type { Warn } from '../../../diagnostics/warning';
import { nameOf, originOf, withOrigin, type Manifest } from '../../../kube/object/manifest';
import { strategicMerge } from '../../../kube/object/strategic-merge';
import { builtInType } from '../../../kube/schema/built-in-types';
import { fieldFaultsOf } from '../../../kube/schema/field-faults';
import { podTemplateOf } from '../../../kube/workloads/pods';
import { editsFor } from '../../pipeline/edits';
import type { Context, Edit } from '../../pipeline/rendering';
import { checkPods } from '../pods/check-pods';
import { withoutPositions } from '../unknown-fields';
import type { ReadPatch } from './read-patches';
import { matcherOf, refuseUnmatched } from './targets';

/**
 * A patch is written for the install that is built, and may count on its names and on the order of its lists. So another
 * install, for a chart or a bundle, does not run it again, but takes over the changes that it made.
 */
export function runPatches(objects: readonly Manifest[], context: Context): Edit[] {
  const { built, patches, warn } = context;
  if (patches.length === 0) return [];
  if (built) {
    const { patched } = built;
    return patched ? editsFor({ objects, context }, patched.edits, { ...built, objects: patched.objects }, warn) : [];
  }
  const results = new Map<Manifest, Manifest | undefined>(objects.map((object) => [object, object]));
  const own = [context.sourceNamespace, context.namespace];
  for (const patch of patches) {
    const matches = matcherOf(patch.target, own);
    const chosen = [...results].filter(([, current]) => current && matches(current)) as [Manifest, Manifest][];
    if (chosen.length === 0) {
      refuseUnmatched(
        patch.place,
        { ...patch.target, optional: patch.optional },
        [...results.values()].flatMap((one) => one ?? []),
        own,
      );
    }
    for (const [original, current] of chosen) results.set(original, applyPatch(current, patch, warn));
    if (
      chosen.length > 0 &&
      !patch.optional &&
      chosen.every(([original, current]) => equal(results.get(original), current))
    ) {
      warn({
        id: 'patch-changes-nothing',
        ...patch.place,
        cause: 'this patch changes nothing',
        remedy: 'check its names, or remove it',
      });
    }
  }
  return [...results].flatMap(([before, after]) => (equal(before, after) ? [] : [{ before, after }]));
}

/** Undefined where the patch deletes the object. */
function applyPatch(object: Manifest, { change, place }: ReadPatch, warn: Warn): Manifest | undefined {
  const result = isObject(change)
    ? strategicMerge(object, change, builtInType(object), { place, style: 'object' })
    : applyJsonPatch(object, change, place, nameOf(object));
  if (result === null) return undefined;
  // '$patch: replace' takes these away, since a merge patch does not keep its own.
  const { apiVersion, kind, metadata } = object;
  const whole = isObject(change)
    ? {
        ...result,
        apiVersion,
        kind,
        metadata: {
          ...(result.metadata as object),
          name: metadata.name,
          ...(metadata.namespace && { namespace: metadata.namespace }),
        },
      }
    : result;
  if (
    [stringAt(whole, 'apiVersion'), stringAt(whole, 'kind'), stringAt(whole, 'metadata', 'name')].includes(undefined)
  ) {
    throw new OpsynthError(
      place,
      `${nameOf(object)} would lose its apiVersion, kind or name`,
      "to leave it out, use 'exclude'",
    );
  }
  checkPatched(object, whole as Manifest, place, warn);
  return withOrigin(whole as Manifest, originOf(object));
}

/**
 * Refuses a patch that is surely a mistake, so that it fails the build and not the apply. An unknown field that is no
 * misspelling may be that of a newer Kubernetes, so the checks give it a stop, which can be accepted.
 */
function checkPatched(before: Manifest, after: Manifest, place: Place, warn: Warn): void {
  const old = new Set(fieldFaultsOf(before).map(({ path }) => withoutPositions(path)));
  for (const fault of fieldFaultsOf(after).filter((one) => !old.has(withoutPositions(one.path)))) {
    const field = `${formatPath(fault.path)} of ${nameOf(before)}`;
    if ('wanted' in fault) {
      throw new OpsynthError(place, `${field} must be ${fault.wanted}`, fault.patchRemedy);
    }
    const meant = fault.known.find((name) => isTypoOf(String(fault.path.at(-1)), name));
    if (meant) {
      throw new OpsynthError(place, `it sets ${field}, and there is no such field`, `did you mean '${meant}'?`);
    }
  }
  const podsOf = (workload: Manifest): unknown => [podTemplateOf(workload), at(workload, 'spec', 'selector')];
  if (podTemplateOf(before) && !equal(podsOf(before), podsOf(after))) checkPods(before, after, place, warn);
}
