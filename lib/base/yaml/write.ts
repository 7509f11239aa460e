/**
 * Writes JSON values as block YAML that kubectl, Helm and kustomize all read back unchanged. The YAML libraries leave
 * some strings unquoted that kubectl takes for numbers, and take several times as long.
 */
import { OpsynthError } from '../errors';
import { isObject, type JsonObject } from '../json';
import { LIMITS, mebibytes } from '../limits';
import { Memo, remembered } from '../remember';
import { isReservedWord } from './schema';

const LEADING_KEYS = ['apiVersion', 'kind', 'metadata'];
/** YAML's limit on a key that is written without '?' is 1,024 characters. */
const LONGEST_SIMPLE_KEY = 1000;

/** Starts with what no number, date or YAML mark starts with, or is a flag. */
const PLAIN_START = /^(?:[A-Za-z_/$(^\u00C0-\uD7FF]|--?[A-Za-z]|\.[A-Za-z/]{4})/;
/** Such as 64Mi or 30s: no reader takes these for a number. */
const QUANTITY = /^\d+(?:[mshk]|[KMGT]i?)$/;
const NOT_PLAIN = /: | #|[: ]$|^[eE][-+\d_]+$|[^\x20-\x7E\u00A1-\u2027\u202A-\uD7FF]/;
const NOT_LITERAL =
  /^\s|[ \t]\n|[ \t]$|\n\n$|[^\n\t\x20-\x7E\u00A0-\u2027\u202A-\uD7FF\uE000-\uFEFE\uFF00-\uFFFD\u{10000}-\u{10FFFF}]/u;
/** What JSON leaves bare and YAML takes for a line break, or refuses. */
const MUST_ESCAPE = /[\x7F-\x9F\u2028\u2029\uFEFF\uFFFE\uFFFF]/g;
const LONE_SURROGATE = /[\uD800-\uDFFF]/gu;

/** A string on one line: bare where that is safe, else in double quotes. */
export function inlineString(text: string): string {
  if (
    (PLAIN_START.test(text) || QUANTITY.test(text)) &&
    !NOT_PLAIN.test(text) &&
    (text.length > 5 || !isReservedWord(text))
  ) {
    return text;
  }
  // Half a surrogate pair has no UTF-8 form; Go replaces it in the same way.
  return JSON.stringify(text.replace(LONE_SURROGATE, '\uFFFD')).replace(
    MUST_ESCAPE,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

function scalar(value: unknown, indent: string): string {
  switch (typeof value) {
    case 'string':
      if (!value.includes('\n') || NOT_LITERAL.test(value)) return inlineString(value);
      return `${value.endsWith('\n') ? '|' : '|-'}${`\n${value}`.replace(/\n$/, '').replace(/\n(?!\n)/g, `\n${indent}`)}`;
    case 'number':
      if (!Number.isFinite(value)) {
        throw new OpsynthError('YAML output', `${value} has no JSON form`, 'give a finite number');
      }
      // YAML 1.1 readers want a dot in a number that has an exponent.
      return String(value).replace(/^(-?\d+)e/, '$1.0e');
    case 'boolean':
    case 'bigint':
      return String(value);
    default:
      if (value === null || value === undefined) return 'null';
      throw new OpsynthError('YAML output', `a ${typeof value} has no JSON form`, 'give plain data');
  }
}

function keysAsRead(object: JsonObject): string[] {
  return Object.keys(object).filter((key) => object[key] !== undefined);
}

function sortedKeys(object: JsonObject): string[] {
  return keysAsRead(object).sort();
}

/** Writes `value` after `lead`, which is the text of its first line so far. Later lines start with `indent`. */
function writeValue(out: string[], value: unknown, lead: string, indent: string, keysOf = sortedKeys): void {
  if (Array.isArray(value)) {
    if (value.length === 0) out.push(`${lead}[]\n`);
    for (let i = 0; i < value.length; i++) {
      writeValue(out, value[i], `${i === 0 ? lead : indent}- `, `${indent}  `, keysOf);
    }
  } else if (isObject(value)) {
    writeMapping(out, value, keysOf(value), lead, indent, keysOf);
  } else {
    out.push(`${lead}${scalar(value, indent || '  ')}\n`);
  }
}

function writeMapping(
  out: string[],
  object: JsonObject,
  keys: readonly string[],
  lead: string,
  indent: string,
  keysOf = sortedKeys,
): void {
  if (keys.length === 0) out.push(`${lead}{}\n`);
  const inner = `${indent}  `;
  let start = lead;
  for (const key of keys) {
    const name = inlineString(key);
    const head = name.length > LONGEST_SIMPLE_KEY ? `${start}? ${name}\n${indent}:` : `${start}${name}:`;
    const value = object[key];
    const innerKeys = isObject(value) ? keysOf(value) : [];
    if (innerKeys.length > 0 && Object.isFrozen(value)) {
      out.push(`${head}\n`, frozenText(value as JsonObject, inner));
    } else if (innerKeys.length > 0) {
      writeMapping(out, value as JsonObject, innerKeys, `${head}\n${inner}`, inner, keysOf);
    } else if (Array.isArray(value) && value.length > 0) writeValue(out, value, `${head}\n${indent}`, indent, keysOf);
    else writeValue(out, value, `${head} `, inner);
    start = indent;
  }
}

const frozenTexts = remembered<JsonObject, Memo>(() => new Memo());

/** A frozen mapping, such as a CRD's schema, never changes, so its text is made once for all the documents that hold it. */
function frozenText(object: JsonObject, indent: string): string {
  return frozenTexts(object).once(indent, () => {
    const out: string[] = [];
    writeMapping(out, object, sortedKeys(object), indent, indent);
    return joined(out);
  });
}

function joined(lines: readonly string[]): string {
  checkLength(lines.reduce((sum, line) => sum + line.length, 0));
  return lines.join('');
}

/** One YAML document, ending in a newline. Keys are sorted, except that apiVersion, kind and metadata lead. */
export function toYaml(value: unknown): string {
  const out: string[] = [];
  if (isObject(value) && isObject(value.sops) && value.sops.mac) {
    // The checksum by which SOPS knows that a document is whole depends on the order of its values.
    writeValue(out, value, '', '', keysAsRead);
  } else if (isObject(value)) {
    const keys = sortedKeys(value);
    writeMapping(
      out,
      value,
      [...LEADING_KEYS.filter((key) => keys.includes(key)), ...keys.filter((key) => !LEADING_KEYS.includes(key))],
      '',
      '',
    );
  } else {
    writeValue(out, value, '', '');
  }
  return joined(out);
}

/** The objects as one YAML stream. */
export function toYamlStream(manifests: readonly JsonObject[]): string {
  let length = 0;
  const documents = manifests.map((manifest) => {
    const text = toYaml(manifest);
    checkLength((length += text.length));
    return text;
  });
  return documents.join('---\n');
}

function checkLength(length: number): void {
  if (length <= LIMITS.outputCharacters) return;
  const cause = `it would be larger than the limit of ${mebibytes(LIMITS.outputCharacters)}`;
  throw new OpsynthError('YAML output', cause, 'flatten deeply nested values, or split the input');
}
