/** Tells when a stricter keyword refuses nothing, because the rest of the old schema already ruled those values out. */
import { at, equal, listAt, objectAt, objectsAt, stringsAt, type JsonObject } from '../../../base/json';
import { PRESERVE } from '../../../kube/schema/crds';
import { numberOf, textOf } from '../../values';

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
  // The API server cuts off a number's fraction before it compares it with a whole number of an enum.
  const matches = (one: unknown): boolean => equal(one, value) || one === Math.trunc(numberOf(value));
  if (!hasType(schema, value) || (values.length > 0 && !values.some(matches))) return false;
  const limit = (keyword: string): number => numberOf(schema[keyword]);
  if (typeof value === 'string') {
    return !([...value].length < limit('minLength') || [...value].length > limit('maxLength'));
  }
  if (typeof value !== 'number') return typeof value === 'boolean';
  const below = value < limit('minimum') || (value === limit('minimum') && schema.exclusiveMinimum === true);
  const above = value > limit('maximum') || (value === limit('maximum') && schema.exclusiveMaximum === true);
  return !below && !above && (schema.multipleOf == null || value % limit('multipleOf') === 0);
}

/** The distance between the numbers that a schema accepts. NaN where it accepts any between its bounds. */
function stepOf({ type, multipleOf }: JsonObject): number {
  if (type !== 'integer' && type !== 'number') return NaN;
  return Number.isInteger(multipleOf) ? numberOf(multipleOf) : type === 'integer' ? 1 : NaN;
}

/** The least or the greatest number that a schema with a step accepts. */
function extremeOf(schema: JsonObject, bound: 'minimum' | 'maximum'): number {
  const [limit, step] = [numberOf(schema[bound]), stepOf(schema) * (bound === 'minimum' ? 1 : -1)];
  const nearest = Math.ceil(limit / step) * step;
  return nearest === limit && schema[bound.replace('m', 'exclusiveM')] === true ? nearest + step : nearest;
}

/** Every value that a schema accepts, where those are a few scalars. */
function valuesOf(schema: JsonObject): unknown[] | undefined {
  const listed = listAt(schema, 'enum').filter((value) => value !== null);
  const [least, step] = [extremeOf(schema, 'minimum'), stepOf(schema)];
  const count = (extremeOf(schema, 'maximum') - least) / step + 1;
  let values: unknown[] | undefined;
  if (listed.length > 0) {
    values = listed.every((value) => ['string', 'number', 'boolean'].includes(typeof value)) ? listed : undefined;
  } else if (schema.type === 'boolean') values = [true, false];
  else if (count <= MOST_VALUES) values = Array.from({ length: count }, (_, index) => least + index * step);
  const withFraction = (value: unknown): unknown[] =>
    typeof value === 'number' && Number.isInteger(value) ? [value, value + (value < 0 ? -0.999 : 0.999)] : [value];
  return values?.flatMap(withFraction).filter((value) => accepts(schema, value));
}

/** The most fields that an object of this schema can have. */
function mostFieldsOf(schema: JsonObject): number {
  const isOpen = schema[PRESERVE] ?? schema.additionalProperties;
  const named = isOpen ? Infinity : Object.keys(objectAt(schema, 'properties') ?? {}).length;
  return Math.min(named, numberOf(schema.maxProperties ?? Infinity));
}

/** Whether every object that a schema accepts has this field, though it may not be listed as required. */
export function alwaysHas(schema: JsonObject, name: string): boolean {
  // A rule with no alternative in it holds only if its first part does.
  const demands = ({ rule }: JsonObject): boolean => {
    const outer = textOf(rule).replace(/"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\s/g, '');
    return !/\|\||\?|oldSelf/.test(outer) && outer.split('&&')[0] === `has(self.${name})`;
  };
  const field = objectAt(schema, 'properties', name);
  return (
    objectsAt(schema, 'x-kubernetes-validations').some(demands) ||
    objectsAt(schema, 'allOf').some((part) => stringsAt(part, 'required').includes(name)) ||
    (field !== undefined && numberOf(schema.minProperties) >= mostFieldsOf({ ...schema, maxProperties: undefined }))
  );
}

/** The fields that every object has, once the API server has filled in the defaults. */
function certainFieldsOf(schema: JsonObject): Set<string> {
  const defaulted = Object.entries(objectAt(schema, 'properties') ?? {}).filter(
    ([, field]) => at(field, 'default') != null,
  );
  return new Set([...stringsAt(schema, 'required'), ...defaulted.map(([name]) => name)]);
}

/** Whether the fields that every object has leave no room for this one, or, with no name, for any that is not described. */
export function neverHas(schema: JsonObject, name?: string): boolean {
  const certain = certainFieldsOf(schema);
  const isRuledOut =
    name === undefined ? [...certain].every((one) => at(schema, 'properties', one)) : !certain.has(name);
  return isRuledOut && certain.size >= numberOf(schema.maxProperties);
}

export function listsIntAndString(alternatives: unknown): boolean {
  const types = [{ type: 'integer' }, { type: 'string' }];
  return equal(alternatives, types) || equal(alternatives, types.toReversed());
}

/** False for a pattern that Go and JavaScript may read differently, or that has alternatives enough to take long. */
function refusesEmpty(pattern: string): boolean {
  if (/\\[AzpPQCx]|\[:|\[\^?\]|\)\{/.test(pattern) || pattern.split('|').length > 8) return false;
  try {
    return !new RegExp(pattern).test('');
  } catch {
    return false;
  }
}

/** Whether a change of this keyword, which looks stricter, leaves every old value valid. */
export function refusesNothing(before: JsonObject, after: JsonObject, keyword: string): boolean {
  const types = CONCERNS.find(([pattern]) => pattern.test(keyword))?.slice(1) ?? [];
  if (types.length > 0 && typeof before.type === 'string' && !types.includes(before.type)) return true;
  const values = types.length > 0 || keyword === 'type' || keyword === 'enum' ? valuesOf(before) : undefined;
  if (values) return values.length > 0 && values.every((value) => accepts(after, value));
  const limit = numberOf(after[keyword]);
  switch (keyword) {
    case 'minimum':
    case 'exclusiveMinimum':
      return (
        extremeOf(before, 'minimum') >=
        extremeOf({ ...after, type: before.type, multipleOf: before.multipleOf }, 'minimum')
      );
    case 'maximum':
    case 'exclusiveMaximum':
      return (
        extremeOf(before, 'maximum') <=
        extremeOf({ ...after, type: before.type, multipleOf: before.multipleOf }, 'maximum')
      );
    case 'nullable':
      return listAt(before, 'enum').length > 0 && !listAt(before, 'enum').includes(null);
    case 'type':
      if (stepOf(before) > 0) return hasType(after, 1);
      return after['x-kubernetes-int-or-string'] === true && listsIntAndString(before.anyOf);
    case 'maxItems':
      return (
        before['x-kubernetes-list-type'] === 'set' &&
        (valuesOf(objectAt(before, 'items') ?? {})?.length ?? Infinity) <= limit
      );
    case 'minLength':
      return limit === 1 && refusesEmpty(textOf(before.pattern));
    case 'multipleOf':
      return Number.isInteger(stepOf(before) / limit);
    case 'minProperties':
      return limit <= new Set([...stringsAt(before, 'required'), ...certainFieldsOf(after)]).size;
    case 'maxProperties':
      return (
        limit >=
        mostFieldsOf(before) + [...certainFieldsOf(after)].filter((name) => !at(before, 'properties', name)).length
      );
    case 'x-kubernetes-list-type':
    case 'x-kubernetes-list-map-keys':
      return numberOf(before.maxItems) <= 1;
    case PRESERVE:
      return neverHas(before) || objectAt(after, 'additionalProperties')?.[keyword] === true;
    default:
      return false;
  }
}
