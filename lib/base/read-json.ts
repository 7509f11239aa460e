import { checkSize, LIMITS, tooDeep, Used } from './limits';
import type { ParsedDocument } from './read-yaml';
import { lineAt } from './text';
import { exactInteger } from './yaml-schema';

/** Parses JSON values that follow one another, with exact 64-bit integers. Undefined when the text is not that. */
export function parseJsonStream(text: string, file: string, used = new Used()): ParsedDocument[] | undefined {
  const documents: ParsedDocument[] = [];
  const content = /\S/g;
  let [line, counted] = [1, 0];
  for (let found = content.exec(text); found; found = content.exec(text)) {
    line += lineAt(text.slice(counted, found.index), Infinity) - 1;
    counted = found.index;
    const end = endOfValue(text, found.index, `${file}:${line}`);
    if (end === undefined) return undefined;
    const json = text.slice(found.index, end);
    checkSize(json, `${file}:${line}`, used);
    try {
      documents.push({ value: parseJson(json), line });
    } catch (error) {
      if (error instanceof SyntaxError) return undefined;
      throw error;
    }
    content.lastIndex = end;
  }
  return documents;
}

function endOfValue(text: string, start: number, place: string): number | undefined {
  if (!'{['.includes(text.charAt(start))) return undefined;
  let depth = 0;
  for (let at = start; at < text.length; at++) {
    const char = text[at];
    if (char === '"') at = endOfString(text, at);
    else if ((char === '{' || char === '[') && ++depth > LIMITS.depth) throw tooDeep(place);
    else if ((char === '}' || char === ']') && --depth === 0) return at + 1;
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
