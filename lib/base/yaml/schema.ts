/** What plain YAML scalars and mappings mean to kubectl, which reads a dialect of YAML 1.1 and turns it into JSON. */
import { defineMappingTag, defineScalarTag, FAILSAFE_SCHEMA, NOT_RESOLVED, type ScalarTagDefinition } from 'js-yaml';
import { isObject, setKey, type JsonObject } from '../json';

const NULLS = new Set(['', '~', 'null', 'Null', 'NULL']);
const BOOLEANS = new Map<string, boolean>([
  ...'y Y yes Yes YES true True TRUE on On ON'.split(' ').map((word) => [word, true] as const),
  ...'n N no No NO false False FALSE off Off OFF'.split(' ').map((word) => [word, false] as const),
]);
const INTEGER = /^([-+]?)(0[xX][0-9a-fA-F]+|0[oO]?[0-7]+|0[bB][01]+|0|[1-9][0-9]*)$/;
const FLOAT = /^[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?$/;
const NOT_FINITE = /^([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$/;

/** An unquoted `<<`: a merge as a key, and text anywhere else. */
const MERGE = Symbol('<<');

/** An integer as a number where that is exact, and as a bigint where it fits 64 bits. */
export function exactInteger(value: bigint): number | bigint {
  const number = Number(value);
  return Number.isSafeInteger(number) || value < -(2n ** 63n) || value >= 2n ** 64n ? number : value;
}

function resolveNumber(source: string): number | bigint | typeof NOT_RESOLVED {
  if (NOT_FINITE.test(source)) return NaN;
  const digits = source.startsWith('.') ? source.replace(/(?<=\d)_(?=\d)/g, '') : source.replaceAll('_', '');
  const integer = digits.length < 400 ? INTEGER.exec(digits) : null;
  if (integer) {
    const magnitude = BigInt(integer[2]!.replace(/^0(?=[0-7])/, '0o'));
    const value = integer[1] === '-' ? -magnitude : magnitude;
    if (value >= -(2n ** 63n) && value < 2n ** 64n) return exactInteger(value);
  }
  const float = FLOAT.test(digits) ? Number(digits) : NaN;
  return Number.isFinite(float) ? float + 0 : NOT_RESOLVED;
}

function scalar(
  name: string,
  firstChars: string | undefined,
  resolve: (source: string) => unknown,
): ScalarTagDefinition {
  return defineScalarTag(`tag:yaml.org,2002:${name}`, {
    implicit: firstChars !== undefined,
    implicitFirstChars: firstChars === undefined ? null : [...firstChars, ...(name === 'null' ? [''] : [])],
    resolve,
    identify: () => false,
  });
}

/** A value as it is stored in a mapping or list, or why it cannot be. */
function storable(value: unknown): { value: unknown } | string {
  if (value === MERGE) return { value: '<<' };
  return Number.isNaN(value) ? "'.inf' and '.nan' have no JSON form, unless they are quoted" : { value };
}

/** kubectl merges in the order written: a merge overrides the keys before it, and its first mapping wins. */
function merge(target: JsonObject, value: unknown): string {
  for (const source of Array.isArray(value) ? value.toReversed() : [value]) {
    if (!isObject(source)) return "'<<' merges only mappings";
    for (const key of Object.keys(source)) setKey(target, key, source[key]);
  }
  return '';
}

const mapping = defineMappingTag<JsonObject>('tag:yaml.org,2002:map', {
  create: () => ({}),
  addPair: (target, key, value) => {
    if (key === MERGE) return merge(target, value);
    if (typeof key === 'object') {
      return key === null
        ? 'a key is empty or null'
        : "a key is a mapping or a list, as in an unrendered '{{ template }}'";
    }
    const stored = typeof value === 'string' || typeof value === 'object' ? undefined : storable(value);
    if (typeof stored === 'string') return stored;
    setKey(target, String(key), stored ? stored.value : value);
    return '';
  },
  has: (target, key) => typeof key !== 'object' && Object.hasOwn(target, String(key)),
  keys: (target) => Object.keys(target),
  get: (target, key) => target[String(key)],
  identify: () => false,
});

const sequence = FAILSAFE_SCHEMA.defaultSequenceTag!;

export const KUBECTL_SCHEMA = FAILSAFE_SCHEMA.withTags(
  mapping,
  {
    ...sequence,
    addItem: (list: unknown, item: unknown): string => {
      const stored = storable(item);
      if (typeof stored === 'string') return stored;
      (list as unknown[]).push(stored.value);
      return '';
    },
  },
  scalar('null', '~nN', (source) => (NULLS.has(source) ? null : NOT_RESOLVED)),
  scalar('bool', 'yYnNtTfFoO', (source) => BOOLEANS.get(source) ?? NOT_RESOLVED),
  scalar('float', '0123456789+-.', resolveNumber),
  scalar('int', undefined, resolveNumber),
  scalar('kubectl-merge', '<', (source) => (source === '<<' ? MERGE : NOT_RESOLVED)),
  scalar('merge', undefined, () => '<<'),
  scalar('binary', undefined, (source) => Buffer.from(source, 'base64').toString('utf8')),
  scalar('timestamp', undefined, (source) => source),
  // PyYAML writes a bare '=' as `!!value '='`.
  scalar('value', undefined, (source) => source),
);

/** Whether kubectl would read this text, unquoted, as something else than a string. Numbers aside. */
export function isReservedWord(text: string): boolean {
  return NULLS.has(text) || BOOLEANS.has(text);
}
