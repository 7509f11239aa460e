/** What a set of objects needs of a cluster before it can be applied. */
import { groupOf, isCrd, type Manifest } from './manifest';
import { removedIn } from './removed-apis';
import { isBuiltInGroup, resourceOfCrd } from './resources';

/** `group/Kind`, which is what a CRD and its instances have in common. */
export function groupKindOf(object: Manifest): string {
  return `${groupOf(object)}/${object.kind}`;
}

/** The CRDs among the objects, by the `groupKindOf` their instances. */
export function crdsByKind(objects: readonly Manifest[]): Map<string, Manifest> {
  return new Map(
    objects.filter(isCrd).map((crd) => {
      const { group, kind } = resourceOfCrd(crd);
      return [`${group}/${kind}`, crd];
    }),
  );
}

/** A custom kind that something else must define first, and the objects of that kind. */
export interface NeededCrd {
  readonly group: string;
  readonly kind: string;
  readonly objects: readonly Manifest[];
}

/** The custom kinds that the objects use and hold no CRD for. */
export function neededCrds(objects: readonly Manifest[]): NeededCrd[] {
  const own = crdsByKind(objects);
  const needed = new Map<string, NeededCrd & { objects: Manifest[] }>();
  for (const object of objects) {
    const [group, key] = [groupOf(object), groupKindOf(object)];
    if (isBuiltInGroup(group) || own.has(key) || removedIn(object)) continue;
    if (!needed.has(key)) needed.set(key, { group, kind: object.kind, objects: [] });
    needed.get(key)!.objects.push(object);
  }
  return [...needed.values()];
}
