/** Items of one list that have the same key. Client-side apply and Helm take some of them, and server-side apply none. */
import { at, canonicalJson, groupBy, type Path } from '../../base/json';
import type { Manifest } from '../object/manifest';
import { builtInFields, builtInType, mapFields, outsideSchemas, type Field } from './built-in-types';

export interface Repeat {
  readonly path: Path;
  /** The type of the items, such as `core.v1.EnvVar`. */
  readonly type: string;
  /** For a message: `containerPort=8080, protocol=TCP`. */
  readonly key: string;
  /** Two or more, in the order of the list. */
  readonly indexes: readonly number[];
}

export function repeatsIn(object: Manifest): Repeat[] {
  const repeats: Repeat[] = [];
  const visit = (list: unknown, field: Field | undefined, path: Path): unknown => {
    if (!field?.listKeys || !Array.isArray(list) || list.length < 2) return list;
    for (const [key, indexes] of groupBy(list.keys(), (index) => keyOf(list[index], field))) {
      if (indexes.length > 1) repeats.push({ path: [...path], type: field.type, key, indexes });
    }
    return list;
  };
  mapFields(object, builtInType(object) ?? '', visit, outsideSchemas);
  return repeats;
}

function keyOf(item: unknown, { type, listKeys = [] }: Field): string {
  if (listKeys.length === 0) return canonicalJson(item);
  const valueOf = (key: string): unknown => at(item, key) ?? builtInFields(type)?.get(key)?.default ?? '';
  return listKeys.map((key) => `${key}=${String(valueOf(key))}`).join(', ');
}
