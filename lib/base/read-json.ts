import { parseEvents } from 'js-yaml';
import { checkSize, LIMITS, tooDeep, Used } from './limits';
import { lineAt } from './text';
import type { ParsedDocument } from './yaml/read';
import { findRepeatedKeys } from './yaml/repeated-keys';
import { exactInteger } from './yaml/schema';

/** Parses JSON values that follow one another, with exact 64-bit integers. Undefined when the text is not that. */
export function parseJsonStream(text: string, file: string, used = new Used()): ParsedDocument[] | undefined {
  const documents: ParsedDocument[] = [];
  const content = /\S/g;
  let [line, counted] = [1, 0];
  for (let found = content.exec(text); found; found = content.exec(text)) {
    line += lineAt(text.slice(counted, found.index), Infinity) - 1;
    counted = found.index;
    const { end, keys } = scanValue(text, found.index, `${file}:${line}`) ?? {};
    if (end === undefined) return undefined;
    const json = text.slice(found.index, end);
    checkSize(json, `${file}:${line}`, used);
    try {
      const value = parseJson(json);
      // JSON is YAML, and only that parser says where a key is repeated.
      const repeats =
        countKeys(value) === keys
          ? undefined
          : findRepeatedKeys(parseEvents(json, { maxDepth: LIMITS.depth + 2 }), json, 1);
      documents.push({ value, line, repeats });
    } catch (error) {
      if (error instanceof SyntaxError) return undefined;
      throw error;
    }
    content.lastIndex = end;
  }
  return documents;
}

function countKeys(value: unknown): number {
  if (typeof value !== 'object' || value === null) return 0;
  const inner: unknown[] = Array.isArray(value) ? value : Object.values(value);
  return inner.reduce((sum: number, one) => sum + countKeys(one), inner === value ? 0 : inner.length);
}

/** Where the value ends, and how many keys it spells. */
function scanValue(text: string, start: number, place: string): { end: number; keys: number } | undefined {
  if (!'{['.includes(text.charAt(start))) return undefined;
  let [depth, keys] = [0, 0];
  for (let at = start; at < text.length; at++) {
    const char = text[at];
    if (char === '"') at = endOfString(text, at);
    else if (char === ':') keys++;
    else if ((char === '{' || char === '[') && ++depth > LIMITS.depth) throw tooDeep(place);
    else if ((char === '}' || char === ']') && --depth === 0) return { end: at + 1, keys };
  }
  return undefined;
}

function endOfString(text: string, quote: number): number {
  let at = quote + 1;
  while (at < text.length && text[at] !== '"') at += text[at] === '\\' ? 2 : 1;
  return at;
}

/** JSON.parse rounds long integers, so those pass through it as strings with a prefix that the text does not hold. */
export function parseJson(json: string): unknown {
  if (!/[\s,:[]-?\d{16,}\s*[,}\]]/.test(json)) return JSON.parse(json);
  let prefix = '<integer>';
  while (json.includes(prefix)) prefix += '>';
  const token = /"|-?\d[\d.eE+-]*/g;
  let [marked, copied] = ['', 0];
  for (let found = token.exec(json); found; found = token.exec(json)) {
    if (found[0] === '"') {
      token.lastIndex = endOfString(json, found.index) + 1;
    } else if (/^-?[1-9]\d{15,19}$/.test(found[0])) {
      marked += `${json.slice(copied, found.index)}"${prefix}${found[0]}"`;
      copied = token.lastIndex;
    }
  }
  return JSON.parse(marked + json.slice(copied), (_key, value: unknown) =>
    typeof value === 'string' && value.startsWith(prefix) ? exactInteger(BigInt(value.slice(prefix.length))) : value,
  );
}
