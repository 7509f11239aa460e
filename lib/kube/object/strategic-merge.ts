/** Kubernetes' strategic merge, with the merge keys of every built-in kind. In any other kind, each list is replaced whole. */
import { OpsynthError, within, type Place } from '../../base/errors';
import { at, clone, equal, isObject, listAt, setKey, unique, type JsonObject, type Path } from '../../base/json';
import { builtInFields, type Field } from '../schema/built-in-types';

interface MergeOptions {
  /** Where the patch was given, for errors. */
  readonly place: string | Place;
  /**
   * `kubectl` gives what `kubectl patch` does. With `object`, setting one of several alternatives also removes the others.
   * `pods` differs further where kubectl would surprise in a pod template: new items go last, and deleting an absent item is an error.
   */
  readonly style: 'kubectl' | 'object' | 'pods';
}

const HANDLERS = ['exec', 'httpGet', 'tcpSocket', 'grpc', 'sleep'];
const ORDER = '$setElementOrder/';
const DELETE = '$deleteFromPrimitiveList/';

/** Those of a mapping's keys of which only one may be set. */
function alternativesAmong(keys: readonly string[], type: string | undefined): string[] {
  if (type === 'core.v1.Volume' || type === 'core.v1.EnvVarSource') {
    return keys.filter((key) => key !== 'name' && !key.startsWith('$'));
  }
  if (type === 'core.v1.EnvVar') return keys.filter((key) => key === 'value' || key === 'valueFrom');
  return type === 'core.v1.Probe' || type === 'core.v1.LifecycleHandler'
    ? keys.filter((key) => HANDLERS.includes(key))
    : [];
}

/**
 * A new value: `target` with `patch` merged in. Null where the patch deletes it.
 * @param type the target's built-in type, if it has one
 */
export function strategicMerge(
  target: unknown,
  patch: JsonObject,
  type: string | undefined,
  options: MergeOptions,
): JsonObject | null {
  return new Merge(options).mapping(target, patch, type, []);
}

class Merge {
  constructor(private readonly options: MergeOptions) {}

  public mapping(target: unknown, patch: JsonObject, type: string | undefined, path: Path): JsonObject | null {
    const { $patch: directive, $retainKeys: retained, ...fields } = patch;
    if (directive !== undefined && !['delete', 'replace', 'merge'].includes(directive as string)) {
      throw this.error(path, `'$patch: ${String(directive)}' is not a directive`, "use 'delete' or 'replace'");
    }
    if (directive === 'delete') return null;
    const result = isObject(target) && directive !== 'replace' ? { ...target } : {};
    if (Array.isArray(retained)) for (const key of Object.keys(result)) if (!retained.includes(key)) delete result[key];
    const given = this.options.style === 'kubectl' ? [] : Object.keys(fields).filter((key) => fields[key] != null);
    const chosen = alternativesAmong(given, type);
    if (chosen.filter((key) => fields[key] !== '').length > 1) {
      throw this.error(path, `it sets both ${chosen.join(' and ')}, which the API server refuses`, 'keep one of them');
    }
    for (const key of chosen.length > 0 ? alternativesAmong(Object.keys(result), type) : []) {
      if (!(key in fields)) delete result[key];
    }
    const known = type === undefined ? undefined : builtInFields(type);
    for (const key of unique(Object.keys(fields).map((one) => one.replace(ORDER, '').replace(DELETE, '')))) {
      const merged = this.field(at(result, key), fields, key, known?.get(key), [...path, key]);
      if (merged == null) delete result[key];
      else setKey(result, key, merged);
    }
    return result;
  }

  private field(target: unknown, fields: JsonObject, key: string, field: Field | undefined, path: Path): unknown {
    const [patch, order] = [at(fields, key), at(fields, ORDER + key)];
    if (isObject(patch)) return this.mapping(target, patch, field?.collection ? undefined : field?.type, path);
    if (patch !== undefined && !Array.isArray(patch)) return patch;
    if (patch === undefined && !Array.isArray(target)) return target;
    const isReplace = (item: unknown): boolean => equal(item, { $patch: 'replace' });
    const items = (patch ?? []).filter((item) => !isReplace(item));
    const deleted = listAt(fields, DELETE + key);
    const old =
      Array.isArray(target) && !patch?.some(isReplace) ? target.filter((item) => !deleted.includes(item)) : [];
    if (!field?.merges) return patch ? clone(items) : old;
    const idOf = (item: unknown): unknown => (field.mergeKey ? at(item, field.mergeKey) : item);
    const merged = field.mergeKey ? this.items(old, patch ?? [], field, path) : unique([...old, ...items]);
    if (this.options.style === 'pods') return merged;
    const named = Array.isArray(order) ? order : items.filter((item) => at(item, '$patch') !== 'delete');
    return inPatchOrder(merged, named.map(idOf), old.map(idOf), idOf);
  }

  /** The items of a list that merges by a key, with the new ones last. */
  private items(
    target: readonly unknown[],
    patch: readonly unknown[],
    { type, mergeKey }: Field,
    path: Path,
  ): unknown[] {
    const [result, key, forPods] = [[...target], mergeKey!, this.options.style === 'pods'];
    for (const [index, item] of patch.entries()) {
      if (equal(item, { $patch: 'replace' })) continue;
      const where = [...path, index];
      if (!isObject(item) || item[key] == null) {
        throw this.error(where, `the item has no '${key}', which this list merges by`, 'add it');
      }
      const fits = (old: unknown): boolean =>
        at(old, key) === item[key] &&
        (!forPods || item.protocol === undefined || (at(old, 'protocol') ?? 'TCP') === item.protocol);
      const found = result.findIndex(fits);
      const merged = this.mapping(result[found], item, type, where);
      if (merged === null) {
        if (found === -1 && forPods) {
          throw this.error(
            where,
            `there is no item '${String(item[key])}' to delete`,
            'correct its name, or remove this one',
          );
        }
        result.splice(0, Infinity, ...result.filter((old, place) => (forPods ? place !== found : !fits(old))));
      } else if (found !== -1) {
        result[found] = merged;
      } else {
        // A variable can refer only to those before it, so a new one keeps its place ahead of those that the patch lists after it.
        const later = forPods && type === 'core.v1.EnvVar' ? patch.slice(index + 1).map((next) => at(next, key)) : [];
        const place = result.findIndex((old) => later.includes(at(old, key)));
        result.splice(place === -1 ? result.length : place, 0, merged);
      }
    }
    return result;
  }

  private error(path: Path, cause: string, remedy: string): OpsynthError {
    return new OpsynthError(within(this.options.place, ...path), cause, remedy);
  }
}

/**
 * Kubernetes' order after a merge. The items that the patch names come in its order, and the others in the old one. The two
 * are then interleaved: an unnamed item goes first only where it stood before the next named one, so new items lead.
 */
function inPatchOrder(
  items: readonly unknown[],
  named: readonly unknown[],
  old: readonly unknown[],
  idOf: (item: unknown) => unknown,
): unknown[] {
  const by = (ids: readonly unknown[]) => (a: unknown, b: unknown) => ids.indexOf(idOf(a)) - ids.indexOf(idOf(b));
  const others = items.filter((item) => !named.includes(idOf(item))).sort(by(old));
  const result: unknown[] = [];
  for (const item of items.filter((one) => named.includes(idOf(one))).sort(by(named))) {
    while (others.length > 0 && by(old)(others[0], item) < 0) result.push(others.shift());
    result.push(item);
  }
  return [...result, ...others];
}
