/** What a set of objects needs of a cluster before it can be applied. */
import { groupKindOf, groupOf, isCrd, type Manifest } from '../object/manifest';
import { removedIn } from '../schema/removed-apis';
import { isBuiltInGroup, resourceOfCrd } from '../schema/resources';

/** The `groupKindOf` a CRD's instances. */
export function crdGroupKind(crd: Manifest): string {
  return groupKindOf(resourceOfCrd(crd));
}

/** The CRDs among the objects, by the `groupKindOf` their instances. */
export function crdsByKind(objects: readonly Manifest[]): Map<string, Manifest> {
  return new Map(objects.filter(isCrd).map((crd) => [crdGroupKind(crd), crd]));
}

/** A custom kind that something else must define first, and the objects of that kind. */
interface NeededCrd {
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
