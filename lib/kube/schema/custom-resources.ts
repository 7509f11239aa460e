/** What the API server makes of a custom resource, as far as its CRD shows that. A test compares it with a real server. */
import { createContext, Script } from 'node:vm';
import {
  at,
  canonicalJson,
  equal,
  isObject,
  listAt,
  objectAt,
  objectsAt,
  setKey,
  stringsAt,
  type JsonObject,
  type Path,
} from '../../base/json';
import type { Manifest } from '../object/manifest';
import { convertsByWebhook, PRESERVE, preservesUnknownFields, versionOf, versionsOf } from './crds';

export interface ResourceFault {
  /** `unjudged` is what only a server can tell, such as a CEL rule. */
  readonly effect: 'refused' | 'lost' | 'unjudged';
  readonly path: Path;
  /** The version whose schema says so, and the place in that schema. */
  readonly version: string;
  readonly schemaPath: Path;
  /** The end of a sentence whose subject is the field. It never holds the field's value. */
  readonly text: string;
  /** The API server's name for a refusal, without its prefix `FieldValue`. */
  readonly reason?: string;
}

type Place = Pick<ResourceFault, 'path' | 'schemaPath'>;
type Fault = Omit<ResourceFault, 'version'>;

const ROOT: Place = { path: [], schemaPath: [] };

/** For a resource that is created anew. Its status is left out, since only its operator writes that. */
export function faultsOfResource(resource: Manifest, crd: Manifest): ResourceFault[] {
  const own = versionOf(resource, crd);
  if (!own?.served) {
    const version = resource.apiVersion.split('/').at(-1)!;
    const text = `is ${version}, which the CRD does not serve`;
    return [{ effect: 'refused', path: ['apiVersion'], version, schemaPath: [], text }];
  }
  const prunes = !preservesUnknownFields(crd);
  const lost: Fault[] = [];
  const value = settled({ ...resource, status: undefined }, own.schema, ROOT, prunes ? lost : undefined);
  const faults = [...lost, ...validate(value, own.schema ?? {}, ROOT)].map((one) => ({ ...one, version: own.name }));
  const stored = versionsOf(crd).find(({ storage }) => storage);
  if (!stored || stored.name === own.name) return faults;
  const more: Fault[] = [];
  if (convertsByWebhook(crd)) {
    more.push({ ...ROOT, effect: 'unjudged', text: `is converted to ${stored.name} by a webhook` });
  } else if (prunes) settled(value, stored.schema, ROOT, more);
  const isWritten = ({ path }: Fault): boolean => at(resource, ...path) !== undefined;
  return [...faults, ...more.filter(isWritten).map((one) => ({ ...one, version: stored.name }))];
}

/** The resource as a cluster with this CRD has it: pruned, and with the defaults filled in. */
export function asStoredBy(resource: Manifest, crd: Manifest): Manifest {
  const lost = preservesUnknownFields(crd) ? undefined : [];
  const own = versionOf(resource, crd);
  return settled(resource, own?.served ? own.schema : undefined, ROOT, lost) as Manifest;
}

function fieldOf({ path, schemaPath }: Place, schema: JsonObject, key: string): [JsonObject | undefined, Place] {
  const other = objectAt(schema, 'additionalProperties');
  const named = objectAt(schema, 'properties', key);
  const steps = !named && other ? ['additionalProperties'] : ['properties', key];
  return [named ?? other, { path: [...path, key], schemaPath: [...schemaPath, ...steps] }];
}

function itemOf({ path, schemaPath }: Place, index: number): Place {
  return { path: [...path, index], schemaPath: [...schemaPath, 'items'] };
}

/** @param lost takes the fields that are pruned; without it, none is */
function settled(value: unknown, schema: JsonObject | undefined, place: Place, lost?: Fault[]): unknown {
  if (!schema) return value;
  if (Array.isArray(value)) {
    const items = objectAt(schema, 'items');
    const inner = items && schema[PRESERVE] === true ? { ...items, [PRESERVE]: true } : items;
    return value.map((item, index) => settled(item ?? items?.default ?? item, inner, itemOf(place, index), lost));
  }
  // A value of the wrong type is refused as a whole.
  if (!isObject(value) || !hasType(value, schema)) return value;
  const isResource = place.path.length === 0 || schema['x-kubernetes-embedded-resource'] === true;
  const copy: JsonObject = {};
  for (const [key, given] of Object.entries(value).filter(([, one]) => one !== undefined)) {
    const [field, inner] = fieldOf(place, schema, key);
    if (isResource && ['apiVersion', 'kind', 'metadata'].includes(key)) setKey(copy, key, given);
    else if (field) {
      const kept = given === null && field.nullable !== true ? field.default : given;
      if (kept !== undefined) setKey(copy, key, settled(kept, field, inner, lost));
    } else if (!lost || schema[PRESERVE] === true || schema.additionalProperties === true) setKey(copy, key, given);
    else lost.push({ ...inner, effect: 'lost', text: 'is not in the schema, so its value is lost' });
  }
  for (const key of Object.keys(objectAt(schema, 'properties') ?? {})) {
    const given = at(schema, 'properties', key, 'default');
    if (given != null && !Object.hasOwn(copy, key)) setKey(copy, key, settled(given, ...fieldOf(place, schema, key)));
  }
  return copy;
}

function hasType(value: unknown, schema: JsonObject): boolean {
  const isInteger = Number.isInteger(value) || typeof value === 'bigint';
  if (schema['x-kubernetes-int-or-string'] === true) return isInteger || typeof value === 'string';
  if (!schema.type || (isInteger && (schema.type === 'integer' || schema.type === 'number'))) return true;
  return value !== null && schema.type === (Array.isArray(value) ? 'array' : typeof value);
}

function validate(value: unknown, schema: JsonObject, place: Place): Fault[] {
  if (value === null && schema.nullable === true) return [];
  const refusal = (reason: string, text: string): Fault => ({ ...place, effect: 'refused', reason, text });
  const unjudged = (text: string): Fault => ({ ...place, effect: 'unjudged', text });
  const wanted = typeof schema.type === 'string' ? schema.type : 'integer or string';
  const refusals = hasType(value, schema)
    ? limitsBrokenBy(value, schema).map(([reason, text]) => refusal(reason, text))
    : [refusal('TypeInvalid', `must be of type ${wanted}`)];
  const faults = [...refusals];
  if (typeof value === 'string') {
    const { pattern, format } = schema;
    const matching = typeof pattern === 'string' ? matches(pattern, value) : true;
    if (matching === false) faults.push(refusal('Invalid', `must match ${canonicalJson(pattern)}`));
    if (matching === undefined) faults.push(unjudged(`must match ${canonicalJson(pattern)}`));
    if (format && format !== 'password') faults.push(unjudged(`must have the format ${canonicalJson(format)}`));
    // Flux puts a value in its place before it applies the resource.
    if (/\$\{\w/.test(value)) return faults.map((fault) => ({ ...fault, effect: 'unjudged' }));
  }
  for (const { rule, optionalOldSelf } of objectsAt(schema, 'x-kubernetes-validations')) {
    // A rule about the old value does not apply to a resource that is created, or that stays as it is.
    if (!optionalOldSelf && /\boldSelf\b/.test(canonicalJson(rule))) continue;
    faults.push(unjudged(`must meet the CEL rule ${canonicalJson(rule)}`));
  }
  if (refusals[0]?.reason === 'TypeInvalid') return faults;
  return [...faults, ...validateAlternatives(value, schema, place), ...validateInside(value, schema, place)];
}

/** The enum and the bounds that a value does not meet. */
function limitsBrokenBy(value: unknown, schema: JsonObject): [reason: string, text: string][] {
  const broken: [string, string][] = [];
  const limit = (keyword: string): number => (typeof schema[keyword] === 'number' ? schema[keyword] : NaN);
  const size = (count: number, keyword: string, reason: string, noun: string): void => {
    const [least, most] = [limit(`min${keyword}`), limit(`max${keyword}`)];
    if (count < least) broken.push(['Invalid', `must have at least ${least} ${noun}`]);
    if (count > most) broken.push([reason, `must have at most ${most} ${noun}`]);
  };
  const choices = listAt(schema, 'enum');
  // The API server cuts off a number's fraction before it compares it with a whole number of an enum.
  const isChosen = (one: unknown): boolean =>
    equal(one, value) || (typeof value === 'number' && one === Math.trunc(value));
  if (choices.length > 0 && !choices.some(isChosen)) {
    broken.push(['NotSupported', `must be one of ${canonicalJson(choices)}`]);
  }
  if (typeof value === 'string') size([...value].length, 'Length', 'TooLong', 'characters');
  else if (Array.isArray(value)) size(value.length, 'Items', 'TooMany', 'items');
  else if (isObject(value)) size(Object.keys(value).length, 'Properties', 'TooMany', 'fields');
  else if (typeof value === 'number' || typeof value === 'bigint') {
    const [number, least, most, step] = [Number(value), limit('minimum'), limit('maximum'), limit('multipleOf')];
    const [above, below] = [schema.exclusiveMinimum === true, schema.exclusiveMaximum === true];
    if (number < least || (above && number === least)) {
      broken.push(['Invalid', `must be ${above ? 'more than' : 'at least'} ${least}`]);
    }
    if (number > most || (below && number === most)) {
      broken.push(['Invalid', `must be ${below ? 'less than' : 'at most'} ${most}`]);
    }
    if (Math.abs(number / step - Math.round(number / step)) > 1e-9) {
      broken.push(['Invalid', `must be a multiple of ${step}`]);
    }
    if (schema.format === 'int32' && (number >= 2 ** 31 || number < -(2 ** 31))) {
      broken.push(['Invalid', 'must fit in 32 bits']);
    }
  }
  return broken;
}

function validateAlternatives(value: unknown, schema: JsonObject, place: Place): Fault[] {
  const faults = objectsAt(schema, 'allOf').flatMap((part) => validate(value, part, place));
  for (const [keyword, least, most] of [
    ['anyOf', 1, Infinity],
    ['oneOf', 1, 1],
    ['not', 0, 0],
  ] as const) {
    const results = [schema[keyword]].flat().flatMap((part) => (isObject(part) ? [validate(value, part, place)] : []));
    const certain = results.filter(({ length }) => length === 0).length;
    const possible = results.filter((some) => some.every(({ effect }) => effect === 'unjudged')).length;
    if (results.length === 0 || (certain >= least && possible <= most)) continue;
    const effect = possible < least || certain > most ? 'refused' : 'unjudged';
    faults.push({
      ...place,
      effect,
      reason: 'Invalid',
      text: `must meet ${keyword} ${canonicalJson(schema[keyword])}`,
    });
  }
  return faults;
}

function validateInside(value: unknown, schema: JsonObject, place: Place): Fault[] {
  if (isObject(value)) {
    const missing = stringsAt(schema, 'required').filter((key) => !Object.hasOwn(value, key));
    return [
      ...missing.map((key): Fault => ({
        ...fieldOf(place, schema, key)[1],
        effect: 'refused',
        reason: 'Required',
        text: 'is required',
      })),
      ...Object.keys(value).flatMap((key) => {
        const [field, inner] = fieldOf(place, schema, key);
        return field ? validate(value[key], field, inner) : [];
      }),
    ];
  }
  if (!Array.isArray(value)) return [];
  const [type, keys] = [schema['x-kubernetes-list-type'], stringsAt(schema, 'x-kubernetes-list-map-keys')];
  const seen = new Set<string>();
  return value.flatMap((item, index) => {
    const faults = validate(item, objectAt(schema, 'items') ?? {}, itemOf(place, index));
    if (type !== 'set' && type !== 'map') return faults;
    const identity = canonicalJson(type === 'set' ? item : keys.map((key) => at(item, key) ?? null));
    if (seen.has(identity)) {
      faults.push({ ...itemOf(place, index), effect: 'refused', reason: 'Duplicate', text: 'repeats an earlier item' });
    }
    seen.add(identity);
    return faults;
  });
}

/** What Go and JavaScript read differently. */
const GO_ONLY = /\\[AzpPQC]|\\x\{|\[:\^?[a-z]+:\]|\[\^?\]|\(\?(?!:)/;
const PATTERN_MS = 1000;
const slow = new Set<string>();
let matcher: { readonly script: Script; readonly context: JsonObject } | undefined;

/** Undefined where that cannot be told. Go never backtracks, so a CRD may hold a pattern that would not end here. */
function matches(pattern: string, text: string): boolean | undefined {
  if (GO_ONLY.test(pattern) || /[^\t\n -~]/.test(text) || slow.has(pattern)) return undefined;
  matcher ??= { script: new Script('new RegExp(pattern).test(text)'), context: createContext() };
  try {
    return matcher.script.runInContext(Object.assign(matcher.context, { pattern, text }), { timeout: PATTERN_MS });
  } catch {
    slow.add(pattern);
    return undefined;
  }
}
