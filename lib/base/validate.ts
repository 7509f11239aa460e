/** Checks a value against a generated schema, and says what is wrong in the user's terms. */
import { OpsynthError } from './errors';
import { formatPath, isObject, setKey, type JsonObject, type Path } from './json';
import { alternativesOf, Chain, schemaNamed, type Schema } from './schema';
import { didYouMean, listed } from './words';

/** Where the values came from. */
export interface Document {
  readonly placeOf: (path: Path) => string;
  /** How a scalar was written, so that `version: 1.10` can be read as the text that was meant. */
  readonly spellingOf?: (path: Path) => string | undefined;
}

const TYPE_NAMES: Readonly<Record<string, string>> = {
  string: 'text',
  number: 'a number',
  integer: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a mapping',
  null: 'nothing',
};

/**
 * Gives the value with its empty keys left out, or throws at its first fault.
 * @param type a schema, or the name of a type in lib/validated-types.ts
 * @param path where the value stands in the document
 */
export function validateAs(type: string | Schema, value: unknown, document: Document, path: Path = []): unknown {
  return check(value, typeof type === 'string' ? schemaNamed(type) : type, path, document);
}

function hasType(value: unknown, { type }: Schema): boolean {
  if (type === 'integer') return Number.isInteger(value);
  const actual = Array.isArray(value) ? 'array' : value === null ? 'null' : typeof value;
  return type === undefined || type === actual;
}

function check(given: unknown, schema: Schema, path: Path, document: Document): unknown {
  if (given instanceof Chain) return given.map((link) => check(link, schema, path, document));
  const choices = alternativesOf(schema);
  const value = choices.some((choice) => hasType(given, choice))
    ? given
    : coerced(given, choices, document.spellingOf?.(path));
  const fitting = choices.filter((choice) => hasType(value, choice));
  const fail = (cause: string, remedy: string): OpsynthError =>
    new OpsynthError(document.placeOf(path), `${subject(path)} ${cause}`, remedy);
  if (fitting.length === 0) {
    const wanted = [...new Set(choices.map((choice) => TYPE_NAMES[String(choice.type)]))].join(' or ');
    const mapping = choices.length === 1 && choices[0]!.type === 'object' ? choices[0] : undefined;
    const empty = mapping?.required?.length ? '' : ", or '{}' for the defaults";
    const keys = mapping?.properties ? ` with keys among ${listed(Object.keys(mapping.properties), 4)}${empty}` : '';
    throw fail(`is ${describe(value)}`, `give ${wanted}${keys}`);
  }
  const chosen =
    fitting.find((choice) => isObject(value) && choice.required?.some((key) => key in value)) ??
    fitting.toSorted((a, b) => keysKnownTo(b, value) - keysKnownTo(a, value))[0]!;
  const allowed = fitting.every((choice) => choice.enum ?? 'const' in choice)
    ? fitting.flatMap((choice) => choice.enum ?? [choice.const])
    : undefined;
  if (allowed && !allowed.includes(value)) {
    throw fail(`is ${describe(value)}`, `use ${allowed.length > 1 ? 'one of ' : ''}${allowed.join(', ')}`);
  }
  if (typeof value === 'number' && (value < (chosen.minimum ?? -Infinity) || value > (chosen.maximum ?? Infinity))) {
    throw fail(
      `is ${value}`,
      `give a number from ${chosen.minimum ?? 0}${chosen.maximum === undefined ? ' up' : ` to ${chosen.maximum}`}`,
    );
  }
  if (Array.isArray(value) && chosen.items) {
    return value.map((item, index) => check(item, chosen.items!, [...path, index], document));
  }
  return isObject(value) && chosen.type === 'object' ? checkMapping(value, chosen, path, document) : value;
}

function keysKnownTo({ properties = {} }: Schema, value: unknown): number {
  return Object.keys(isObject(value) ? value : {}).filter((key) => Object.hasOwn(properties, key)).length;
}

/** What a YAML author meant, where the schema leaves one reading: `helm:` for `helm: {}`, `"3001"` for 3001, one item for a list. */
function coerced(value: unknown, choices: readonly Schema[], spelling: string | undefined): unknown {
  const wants = (type: string): boolean => choices.some((choice) => choice.type === type);
  if (value === null) return wants('object') ? {} : value;
  if (spelling === undefined) return value;
  if (wants('string')) return spelling;
  if ((wants('integer') || wants('number')) && /^\d+$/.test(spelling)) return Number(spelling);
  if (wants('boolean') && /^(true|false)$/i.test(spelling)) return spelling.toLowerCase() === 'true';
  return wants('array') ? [spelling] : value;
}

function checkMapping(value: JsonObject, schema: Schema, path: Path, document: Document): JsonObject {
  const { properties = {}, additionalProperties = true, required = [] } = schema;
  const result: JsonObject = {};
  for (const [key, item] of Object.entries(value)) {
    const known = Object.hasOwn(properties, key) ? properties[key] : undefined;
    if (!known && additionalProperties === false) {
      const remedy = didYouMean(key, Object.keys(properties)) ?? `use one of ${listed(Object.keys(properties), 24)}`;
      throw new OpsynthError(document.placeOf([...path, key]), `unknown key '${formatPath([...path, key])}'`, remedy);
    }
    const inner = known ?? (typeof additionalProperties === 'object' ? additionalProperties : {});
    if (item === undefined || (item === null && known && !standsForEmpty(known))) continue;
    setKey(result, key, check(item, inner, [...path, key], document));
  }
  const missing = required.find((key) => !(key in result));
  if (missing) {
    throw new OpsynthError(document.placeOf(path), `'${formatPath([...path, missing])}' is missing`, 'add it');
  }
  return result;
}

/** Whether a key with no value means an empty mapping, and not an absent key. */
function standsForEmpty(schema: Schema): boolean {
  return alternativesOf(schema).every((choice) => choice.type === 'object' && !choice.required?.length);
}

function subject(path: Path): string {
  return path.length === 0 ? 'the content' : `'${formatPath(path)}'`;
}

function describe(value: unknown): string {
  if (typeof value === 'string') return `'${value.slice(0, 80)}'`;
  return Array.isArray(value) ? 'a list' : isObject(value) ? 'a mapping' : value === null ? 'empty' : String(value);
}
