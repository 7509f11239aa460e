/** Makes one item of those that share a list's key, wherever the pod would run the same. `checkFields` reports the rest. */
import {
  at,
  equal,
  listAt,
  objectAt,
  objectsAt,
  stringAt,
  stringsAt,
  unique,
  visitStrings,
  type JsonObject,
} from '../../base/json';
import { about } from '../../kube/object/about';
import { copyOf, isKind, type Manifest } from '../../kube/object/manifest';
import { mentionsName } from '../../kube/references/references';
import { repeatsIn, type Repeat } from '../../kube/schema/list-keys';
import { podSpecOf, servesPodsOf } from '../../kube/workloads/pods';
import type { SourceStage } from '../pipeline/rendering';

export const withoutRepeatedItems: SourceStage = (given, warn) => {
  if (given.every((object) => repeatsIn(object).length === 0)) return given;
  const objects = given.map(copyOf);
  for (const object of objects) {
    const gone = new Map<unknown[], Set<number>>();
    for (const repeat of repeatsIn(object)) {
      const list = listAt(object, ...repeat.path);
      const items = repeat.indexes.map((index) => list[index]);
      const alike = items.every((item) => equal(item, items[0]));
      const kept = merge(object, repeat, alike, objects);
      if (kept === undefined) continue;
      if (!gone.has(list)) gone.set(list, new Set());
      for (const index of repeat.indexes) if (index !== kept) gone.get(list)!.add(index);
      if (alike || repeat.type !== 'core.v1.ContainerPort') continue;
      warn({
        id: 'list-item-dropped',
        ...about(object, repeat.path),
        cause: `${items.length} items have ${repeat.key}, which server-side apply refuses, so only item ${kept + 1} of the list is kept`,
        remedy: 'check that nothing outside the output uses the name of a dropped port',
      });
    }
    for (const [list, indexes] of gone) list.splice(0, list.length, ...list.filter((_, index) => !indexes.has(index)));
  }
  return objects;
};

/** Makes one item do the work of all, and gives its index. Undefined where none can. */
function merge(
  object: Manifest,
  { path, type, indexes }: Repeat,
  alike: boolean,
  objects: readonly Manifest[],
): number | undefined {
  const list = listAt(object, ...path);
  const items = indexes.map((index) => objectAt(list, index) ?? {});
  const [first, last] = [indexes[0]!, indexes.at(-1)!];
  if (type === 'core.v1.EnvVar') {
    // The last value wins, but a variable up to there may be made from an earlier one.
    const use = `$(${stringAt(items[0], 'name')})`;
    const used = list.slice(first + 1, last + 1).some((item) => stringAt(item, 'value')?.includes(use));
    if (!used) return last;
    return alike && !stringAt(items[0], 'value')?.includes('$(') ? first : undefined;
  }
  if (alike) return first;
  if (type === 'core.v1.HostAlias') {
    items[0]!.hostnames = unique(items.flatMap((item) => stringsAt(item, 'hostnames')));
    return first;
  }
  const differsOnlyByName = items.every(
    ({ hostPort, hostIP }) => hostPort === items[0]!.hostPort && hostIP === items[0]!.hostIP,
  );
  return type === 'core.v1.ContainerPort' && differsOnlyByName
    ? indexes[mergePorts(object, items, objects) ?? -1]
    : undefined;
}

/** Probes and Services can give a port's number in place of its name. A PodMonitor or a NetworkPolicy decides which name stays. */
function mergePorts(
  workload: Manifest,
  ports: readonly JsonObject[],
  objects: readonly Manifest[],
): number | undefined {
  const names = ports.map((port) => stringAt(port, 'name'));
  const services = objects.filter((object) => isKind(object, 'Service') && servesPodsOf(object, workload));
  const others = objects.filter((object) => ['PodMonitor', 'NetworkPolicy'].includes(object.kind));
  const needed = unique(names).filter((name) => name && others.some((object) => mentionsName(object, name)));
  if (needed.length > 1) return undefined;
  const kept = needed[0] ?? names.find(Boolean);
  const renumber = (holder: JsonObject, key: string): void => {
    if (typeof holder[key] === 'string' && holder[key] !== kept && names.includes(holder[key])) {
      holder[key] = at(ports, 0, 'containerPort');
    }
  };
  for (const port of services.flatMap((service) => objectsAt(service, 'spec', 'ports'))) renumber(port, 'targetPort');
  visitStrings(podSpecOf(workload) ?? {}, (_text, path, parent) => {
    if (path.at(-1) === 'port' && ['httpGet', 'tcpSocket'].includes(String(path.at(-2)))) {
      renumber(parent as JsonObject, 'port');
    }
  });
  return names.indexOf(kept);
}
