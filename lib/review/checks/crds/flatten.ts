/** Spells a schema in one way, so that two which accept the same values compare as the same. */
import { equal, listAt, objectsAt, stringsAt, unique, type JsonObject } from '../../../base/json';

/** The value of a keyword that accepts what both of its values do. Undefined where there is none. */
function both(keyword: string, a: JsonObject, b: JsonObject): unknown {
  const [one, other] = [a[keyword], b[keyword]];
  if (/^(properties|items|additionalProperties|exclusiveM..imum)$/.test(keyword)) return undefined;
  if (/^m..imum$/.test(keyword) && (a.exclusiveMinimum || a.exclusiveMaximum)) return undefined;
  if (one === undefined || equal(one, other)) return other;
  if (keyword === 'required') return unique([...stringsAt(a, keyword), ...stringsAt(b, keyword)]);
  if (keyword === 'enum') {
    const shared = listAt(a, keyword).filter((value) => listAt(b, keyword).some((item) => equal(item, value)));
    return shared.length > 0 ? shared : undefined;
  }
  if (typeof one !== 'number' || typeof other !== 'number' || !/^m(in|ax)/.test(keyword)) return undefined;
  return keyword.startsWith('min') ? Math.max(one, other) : Math.min(one, other);
}

/** Alternatives that are only one, or only enums, as a single schema. */
function asOne(schema: JsonObject, keyword: string): JsonObject | undefined {
  const parts = objectsAt(schema, keyword);
  if (parts.length <= 1) return parts[0];
  const values = parts.flatMap((part) => listAt(part, 'enum'));
  const areEnums = parts.every((part) => equal(Object.keys(part), ['enum']));
  return areEnums && (keyword === 'anyOf' || unique(values).length === values.length)
    ? { enum: unique(values) }
    : undefined;
}

/** With as much of `allOf`, `anyOf` and `oneOf` as can be written in the schema itself. */
export function flattened(schema: JsonObject): JsonObject {
  if (!(schema.allOf ?? schema.anyOf ?? schema.oneOf)) return schema;
  let result: JsonObject = { ...schema, allOf: undefined };
  const parts = [...objectsAt(schema, 'allOf')];
  for (const keyword of ['anyOf', 'oneOf']) {
    const one = asOne(schema, keyword);
    if (one) [result[keyword]] = [undefined, parts.push(one)];
  }
  const rest: JsonObject[] = [];
  for (const part of parts.map(flattened)) {
    const keywords = Object.keys(part).filter((keyword) => part[keyword] !== undefined);
    const merged = keywords.map((keyword) => [keyword, both(keyword, result, part)] as const);
    if (merged.every(([, value]) => value !== undefined)) result = { ...result, ...Object.fromEntries(merged) };
    else rest.push(part);
  }
  return rest.length > 0 ? { ...result, allOf: rest } : result;
}
