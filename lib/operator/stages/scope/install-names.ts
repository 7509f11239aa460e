/** Names for the cluster-scoped objects of a namespaced install, so that two installs do not collide. */
import { edited, type Manifest } from '../../../kube/object/manifest';
import { fitName } from '../../../kube/object/names';
import { referencesOf, type Reference } from '../../../kube/references/references';
import type { Context } from '../../pipeline/rendering';

/** A name without the namespace that an earlier namespaced render gave it. */
export function sharedName(name: string, { sourceScope, sourceNamespace, bundle }: Context): string {
  const suffix = `-${sourceNamespace}`;
  return sourceScope === 'namespaced' && !bundle && name.endsWith(suffix) ? name.slice(0, -suffix.length) : name;
}

export function installName(name: string, context: Context): string {
  return fitName(`${sharedName(name, context)}-${context.namespace}`, 253);
}

/** Gives renamed objects their new names in rules, arguments and variables. A binding's role is the caller's to set. */
export function followRenames(
  objects: readonly Manifest[],
  renamed: ReadonlyMap<string, string>,
  kinds: RegExp,
): readonly Manifest[] {
  if (renamed.size === 0) return objects;
  const stale = (object: Manifest): Reference[] =>
    referencesOf(object).filter(
      ({ kind, name, path }) => kinds.test(kind) && renamed.has(name) && path[0] !== 'roleRef',
    );
  const follow = (copy: Manifest): void => stale(copy).forEach(({ name, setName }) => setName(renamed.get(name)!));
  return objects.map((object) => (stale(object).length > 0 ? edited(object, follow) : object));
}
