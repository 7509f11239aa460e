/** Applies `allPods` and `images.pullSecrets`, which are for every workload. */
import { atOption, OpsynthError } from '../../../base/errors';
import { matchesGlob } from '../../../base/glob';
import { at, clone, ensureList, equal, objectsAt, type JsonObject } from '../../../base/json';
import { listed } from '../../../base/words';
import { edited, isKind, type Manifest } from '../../../kube/object/manifest';
import { containersOf, podSpecOf } from '../../../kube/workloads/pods';
import { patchesInTurn, type PodTemplatePatch } from '../../options/pod-template-patch';
import type { Context, Transform } from '../../pipeline/rendering';
import { checkPodFields } from './check-pods';
import { patchPodTemplate, requireServices } from './pod-template';

const OPTION = atOption('allPods');
const APPENDED = ['tolerations', 'imagePullSecrets'];
const CONTAINERS = ['containers', 'initContainers'];

/** The items for one workload: a name stands for each container that it matches, and one with an image may add a container. */
function containersFor(workload: Manifest, list: string, items: readonly JsonObject[]): JsonObject[] {
  const names = objectsAt(podSpecOf(workload), list).map(({ name }) => String(name));
  return items.flatMap((item) => {
    if (typeof item.name !== 'string' || (item.image && !item.name.includes('*'))) return [item];
    return names.filter((name) => matchesGlob(name, item.name as string)).map((name) => ({ ...item, name }));
  });
}

/** All of `allPods` but the lists that are appended. It runs before the changes to single workloads, so that those win. */
export const withAllPods: Transform = (objects, context) =>
  patchesInTurn(context.options.allPods).reduce((before, step) => patchAll(before, step, context), objects);

function patchAll(
  objects: readonly Manifest[],
  allPods: PodTemplatePatch,
  { built, warn }: Context,
): readonly Manifest[] {
  checkPodFields(allPods, OPTION, warn);
  const workloads = objects.filter(podSpecOf);
  for (const list of built ? [] : CONTAINERS) {
    const unused = objectsAt(allPods.spec, list).find((item) =>
      workloads.every((one) => containersFor(one, list, [item]).length === 0),
    );
    if (!unused) continue;
    const names = listed(new Set(workloads.flatMap(containersOf).map(({ name }) => String(name))));
    throw new OpsynthError(
      atOption('allPods', 'spec', list),
      `no workload has '${String(unused.name)}' in that list`,
      `write '*' for all, or name one of ${names}`,
    );
  }
  return objects.map((workload) => {
    if (!podSpecOf(workload)) return workload;
    const spec = Object.entries(allPods.spec ?? {}).flatMap(([key, value]) => {
      if (!Array.isArray(value)) return [[key, value]];
      const items = CONTAINERS.includes(key) ? containersFor(workload, key, value as JsonObject[]) : value;
      return APPENDED.includes(key) || (items.length === 0 && CONTAINERS.includes(key)) ? [] : [[key, items]];
    });
    const patched = patchPodTemplate(workload, { ...allPods, spec: Object.fromEntries(spec) }, OPTION, warn);
    requireServices(objects, workload, patched, OPTION);
    return patched;
  });
}

function append(holder: JsonObject, key: string, items: readonly unknown[]): void {
  for (const item of items) {
    if (!ensureList(holder, key).some((old) => equal(old, item))) ensureList(holder, key).push(clone(item));
  }
}

/** Tolerations and pull secrets. It runs after the changes to single workloads, which may replace those lists. */
export const withAppendedToPods: Transform = (objects, { options: { allPods, images } }) => {
  const secrets = (images?.pullSecrets ?? []).map((name) => ({ name }));
  const steps = patchesInTurn(allPods).map(({ spec }) => spec);
  const itemsOf = (key: string): JsonObject[] =>
    steps.slice(steps.findLastIndex((spec) => at(spec, key) === null) + 1).flatMap((spec) => objectsAt(spec, key));
  if (secrets.length === 0 && APPENDED.flatMap(itemsOf).length === 0) return objects;
  return objects.map((object) => {
    if (isKind(object, 'ServiceAccount')) return edited(object, (copy) => append(copy, 'imagePullSecrets', secrets));
    if (!podSpecOf(object)) return object;
    return edited(object, (copy) => {
      for (const key of APPENDED) append(podSpecOf(copy)!, key, itemsOf(key));
      append(podSpecOf(copy)!, 'imagePullSecrets', secrets);
    });
  });
};
