/** The fields of every built-in kind, as the API server knows them. */
import { BUILT_IN_VERSION, KIND_TYPES, TYPE_FIELDS } from '../../../imports/built-in-types';
import { isObject, setKey, stringAt, type JsonObject, type Path } from '../../base/json';
import type { Manifest } from '../object/manifest';

/** The Kubernetes release that the fields are those of. A later one may have more. */
export const KUBERNETES_VERSION: string = BUILT_IN_VERSION;

export interface Field {
  /**
   * The type of the value, or of each item: a name for `builtInFields`, such as `core.v1.Container`, or one of `string`,
   * `bytes`, `boolean`, `integer`, `number`, `intOrString`, `quantity`, `time` and `any`. An object's `status` is `any`.
   */
  readonly type: string;
  /** Absent for a single value. */
  readonly collection?: 'list' | 'map';
  /** Whether it may also hold something that is no mapping, as `additionalProperties: true` does. */
  readonly loose: boolean;
  readonly required: boolean;
  /** The fields that tell a list's items apart for server-side apply, which refuses a repeat. Empty for a set of scalars. */
  readonly listKeys?: readonly string[];
  /** Whether a strategic merge patch merges this list, and does not replace it. */
  readonly merges: boolean;
  /** The field that such a patch matches items by. Absent for a list of scalars. */
  readonly mergeKey?: string;
  /** Whether the mapping, or each item, holds alternatives, so that a patch may clear the fields that it does not name. */
  readonly retainKeys: boolean;
  /** The values of an enumeration. */
  readonly choices?: readonly string[];
  /** A declared default, such as a port's `TCP`. Most defaults are not declared. */
  readonly default?: string;
  /** Whether the API server takes `false`, `0` or `""` here as no value. */
  readonly dropsZero: boolean;
}

/** The type of an object. Undefined for a custom resource, and for an API version that is not served. */
export function builtInType({ apiVersion, kind }: Pick<Manifest, 'apiVersion' | 'kind'>): string | undefined {
  return stringAt(KIND_TYPES, `${apiVersion} ${kind}`);
}

const parsed = new Map<string, ReadonlyMap<string, Field> | undefined>();

/** Undefined for a type that has no fields. */
export function builtInFields(type: string): ReadonlyMap<string, Field> | undefined {
  if (!parsed.has(type)) {
    const fields = stringAt(TYPE_FIELDS, type)?.split(' ');
    parsed.set(type, fields && new Map(fields.map(parseField)));
  }
  return parsed.get(type);
}

function parseField(text: string): [string, Field] {
  const [name = '', spelling = '', ...rest] = text.split(':');
  const flags = new Map(rest.map((flag) => flag.split('=') as [string, string | undefined]));
  const [, holder, type = 'any', loose] = /^(\[\]|\{\})?([\w.]+)(\?)?$/.exec(spelling) ?? [];
  const field: Field = {
    type,
    collection: holder === undefined ? undefined : holder === '[]' ? 'list' : 'map',
    loose: loose !== undefined,
    required: flags.has('required'),
    listKeys: flags.has('set') ? [] : flags.get('keys')?.split('+'),
    merges: flags.has('merge'),
    mergeKey: flags.get('merge'),
    retainKeys: flags.has('retainKeys'),
    choices: flags.get('choices')?.split('+').map(decodeURIComponent),
    default: flags.get('default'),
    dropsZero: flags.has('dropsZero'),
  };
  return [name, field];
}

/**
 * Gives a field's new value: the same one to keep it, or undefined to remove it.
 * @param field undefined for one that `owner`, the type of its mapping, does not have
 * @param path reused between calls
 */
export type FieldVisitor = (value: unknown, field: Field | undefined, path: Path, owner: string) => unknown;

/**
 * Calls `visit` on each field of a value of a built-in type, inner fields first. The value is left as it is, and the result
 * shares whatever did not change, so a visitor that changes nothing gets the value itself back.
 * @param enters whether to visit what is inside a field; by default always
 */
export function mapFields<T>(
  root: T,
  rootType: string,
  visit: FieldVisitor,
  enters: (field: Field) => boolean = () => true,
): T {
  const path: (string | number)[] = [];
  const mapStruct = (value: unknown, type: string): unknown => {
    const fields = builtInFields(type);
    if (!fields || !isObject(value)) return value;
    return mapEntries(value, path, (inner, key) => {
      const field = fields.get(key as string);
      return visit(field && enters(field) ? mapInside(inner, field) : inner, field, path, type);
    });
  };
  const mapInside = (value: unknown, { type, collection }: Field): unknown => {
    if (typeof value !== 'object' || value === null || !builtInFields(type)) return value;
    if (!collection) return mapStruct(value, type);
    const fits = Array.isArray(value) === (collection === 'list');
    return fits ? mapEntries(value as JsonObject, path, (item) => mapStruct(item, type)) : value;
  };
  return mapStruct(root, rootType) as T;
}

/** The type of a CRD's `schema`. */
export const CRD_SCHEMA = 'apiextensions.v1.CustomResourceValidation';

/** For `mapFields`: schemas are most of an operator's bytes. */
export function outsideSchemas({ type }: Field): boolean {
  return type !== CRD_SCHEMA;
}

/** Copies the mapping or list only if an entry changes. */
function mapEntries(
  holder: JsonObject,
  path: (string | number)[],
  change: (value: unknown, key: string | number) => unknown,
): unknown {
  let result = holder;
  for (const key of Array.isArray(holder) ? holder.keys() : Object.keys(holder)) {
    if (holder[key] === undefined) continue;
    path.push(key);
    const next = change(holder[key], key);
    path.pop();
    if (next === holder[key]) continue;
    if (result === holder) result = (Array.isArray(holder) ? [...holder] : { ...holder }) as JsonObject;
    if (next === undefined) delete result[key];
    else setKey(result, String(key), next);
  }
  return result;
}
