/** Tells when a stricter keyword refuses nothing, because the rest of the old schema already ruled those values out. */
import { equal, listAt, objectAt, stringsAt, type JsonObject } from '../../base/json';
import { numberOf } from '../values';

/** The keywords that concern values of one type only. */
const CONCERNS: readonly (readonly [RegExp, ...types: string[]])[] = [
  [/^(exclusiveM|m)(in|ax)imum$|^multipleOf$/, 'integer', 'number'],
  [/Length$/, 'string'],
  [/Items$/, 'array'],
  [/Properties$/, 'object'],
  [/preserve-unknown-fields$/, 'object', 'array'],
];
const MOST_VALUES = 256;

function hasType({ type, 'x-kubernetes-int-or-string': either }: JsonObject, value: unknown): boolean {
  if (either === true) return Number.isInteger(value) || typeof value === 'string';
  return (
    !type || (type === 'integer' ? Number.isInteger(value) : type === (Array.isArray(value) ? 'array' : typeof value))
  );
}

/** By type, enum and bounds. For any other keyword a change is judged by itself. */
function accepts(schema: JsonObject, value: unknown): boolean {
  const values = listAt(schema, 'enum');
  if (!hasType(schema, value) || (values.length > 0 && !values.some((one) => equal(one, value)))) return false;
  const limit = (keyword: string): number => numberOf(schema[keyword]);
  if (typeof value === 'string')
    return !([...value].length < limit('minLength') || [...value].length > limit('maxLength'));
  if (typeof value !== 'number') return typeof value === 'boolean';
  const below = value < limit('minimum') || (value === limit('minimum') && schema.exclusiveMinimum === true);
  const above = value > limit('maximum') || (value === limit('maximum') && schema.exclusiveMaximum === true);
  return !below && !above && (schema.multipleOf == null || value % limit('multipleOf') === 0);
}

/** Every value that a schema accepts, where those are a few scalars. */
function valuesOf(schema: JsonObject): unknown[] | undefined {
  const [listed, least] = [
    listAt(schema, 'enum').filter((value) => value !== null),
    Math.ceil(numberOf(schema.minimum)),
  ];
  const count = numberOf(schema.maximum) - least + 1;
  let values: unknown[] | undefined;
  if (listed.length > 0)
    values = listed.every((value) => ['string', 'number', 'boolean'].includes(typeof value)) ? listed : undefined;
  else if (schema.type === 'boolean') values = [true, false];
  else if (schema.type === 'integer' && count <= MOST_VALUES)
    values = Array.from({ length: count }, (_, index) => least + index);
  return values?.filter((value) => accepts(schema, value));
}

/** Whether a change of this keyword, which looks stricter, leaves every old value valid. */
export function refusesNothing(before: JsonObject, after: JsonObject, keyword: string): boolean {
  const types = CONCERNS.find(([pattern]) => pattern.test(keyword))?.slice(1) ?? [];
  if (types.length > 0 && typeof before.type === 'string' && !types.includes(before.type)) return true;
  const values = types.length > 0 || keyword === 'type' || keyword === 'enum' ? valuesOf(before) : undefined;
  if (values) return values.length > 0 && values.every((value) => accepts(after, value));
  const limit = numberOf(after[keyword]);
  const isOpen = (schema: JsonObject): boolean =>
    Boolean(schema['x-kubernetes-preserve-unknown-fields'] ?? schema.additionalProperties);
  switch (keyword) {
    case 'type':
      return (
        after['x-kubernetes-int-or-string'] === true && equal(before.anyOf, [{ type: 'integer' }, { type: 'string' }])
      );
    case 'multipleOf':
      return before.type === 'integer' && Number.isInteger(1 / limit);
    case 'minProperties':
      return limit <= new Set(stringsAt(before, 'required')).size;
    case 'maxProperties':
      return (
        !isOpen(before) &&
        limit >= Object.keys({ ...objectAt(before, 'properties'), ...objectAt(after, 'properties') }).length
      );
    case 'x-kubernetes-list-type':
    case 'x-kubernetes-list-map-keys':
      return numberOf(before.maxItems) <= 1;
    case 'x-kubernetes-preserve-unknown-fields':
      return objectAt(after, 'additionalProperties')?.[keyword] === true;
    default:
      return false;
  }
}
