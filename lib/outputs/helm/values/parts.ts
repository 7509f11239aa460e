/** Objects that a value of the maintainer's own turns on and off. */
import { at, listAt, type JsonObject } from '../../../base/json';
import type { Warn } from '../../../diagnostics/warning';
import type { Manifest } from '../../../kube/object/manifest';
import { referencesOf, Targets, type Reference } from '../../../kube/references/references';
import { containersOf, podSpecOf, podTemplatePathOf } from '../../../kube/workloads/pods';
import type { ChartDraft, ObjectDraft } from '../draft';
import { aboutBuilt } from '../targets';
import { grow, isMapping, when } from '../template/tree';

interface Part {
  readonly name: string;
  readonly expression: string;
  readonly members: readonly ObjectDraft[];
}

/** A pod cannot start with a volume whose Secret or ConfigMap is missing, so such a volume goes with the part. */
export function addPart(chart: ChartDraft, drafts: readonly ObjectDraft[], part: Part, warn: Warn): void {
  const { name, expression, members } = part;
  const held = members.flatMap(({ forms }) => forms.map(({ source }) => source));
  const made = held
    .flatMap(referencesOf)
    .filter(({ creates }) => creates)
    .map(standInFor);
  const targets = new Targets([...held, ...made]);
  for (const draft of members) draft.conditions.push(expression);
  for (const { object, forms } of drafts.filter((draft) => !members.includes(draft))) {
    for (const { source, tree } of forms) {
      const depth = (podTemplatePathOf(source)?.length ?? -Infinity) + 1;
      for (const reference of referencesOf(source).filter((one) => one.certainty === 'certain' && targets.of(one))) {
        const { path, kind, optional } = reference;
        if (path[depth] === 'volumes' && !path.includes('sources')) {
          dropVolume(tree, at(source, ...path.slice(0, depth + 2), 'name'), expression);
        } else if (!optional) {
          warn({
            id: 'helm-part-still-needed',
            ...aboutBuilt(chart, object),
            cause: `this needs ${kind}/${chart.marks.shown(reference.name)}, which the chart leaves out when '${name}' is false`,
            remedy: "add it to that value's 'objects', or take what it needs out of them",
            stops: true,
          });
        }
      }
    }
  }
}

function standInFor({ kind, name, namespace }: Reference): Manifest {
  return { apiVersion: 'v1', kind, metadata: { name, namespace } };
}

function dropVolume(workload: Manifest, volume: unknown, expression: string): void {
  const guard = (holder: JsonObject, key: string): void => {
    const isIt = (item: unknown): boolean => isMapping(item) && item.name === volume;
    const items = listAt(holder, key);
    if (!items.some(isIt)) return;
    const guarded = items.map((item) => (isIt(item) ? when(`if ${expression}`, item) : item));
    holder[key] = items.every(isIt) ? undefined : guarded;
    if (items.every(isIt)) grow(holder, key, expression, guarded);
  };
  guard(podSpecOf(workload)!, 'volumes');
  for (const container of containersOf(workload)) guard(container, 'volumeMounts');
}
