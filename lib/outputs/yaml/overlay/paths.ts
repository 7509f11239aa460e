/** How kustomize's transformers name an object, and a place in it. */
import { stringAt, type JsonObject, type Path } from '../../../base/json';
import { groupOf, type Manifest } from '../../../kube/object/manifest';

const DELIMITERS = ['.', '/', '=', ':', ',', ' ', '"', "'", '\n'];
const QUOTE = String.raw`(?:"|')?`;
/** White space, a quote or a backslash, however YAML spells it. */
const GAP = String.raw`(?:\s|"|'|\\(?:n|r|t)?)`;

/** kustomize also matches the name and namespace that an object had in the base. */
export function targetOf(object: Manifest): JsonObject {
  const { name, namespace } = object.metadata;
  return { group: groupOf(object) || undefined, kind: object.kind, name, namespace };
}

export function pointerOf(path: Path): string {
  return path.map((step) => `/${String(step).replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
}

/** In a field path, kustomize takes a key such as `9000` for an index, and one such as `*` or `[a]` for its own syntax. */
export function hasFieldPath(path: Path): boolean {
  return path.every((step) => typeof step === 'number' || !/^[-+]?\d*$|^\*$|^\s|\s$|[[\]\\]|\..*=|=.*\./.test(step));
}

export function fieldPathOf(path: Path): string {
  return path.map((step) => (/^(?!\[).*\./.test(String(step)) ? `[${step}]` : step)).join('.');
}

/** All that a `matcher` compares. */
export function comparedWords(text: string): string[] {
  return text.split(/[ \t\r\n"'\\]+/).filter(Boolean);
}

/**
 * A step of a field path that picks the list items with this value. It is a regular expression, and may hold no dot or bracket.
 * kustomize matches it against the value as YAML, so it allows for quotes, escapes and the indentation of a block.
 */
export function matcher(key: string, text: string): string {
  const code = (char: string): string => `\\x{${char.codePointAt(0)!.toString(16)}}`;
  const parts = comparedWords(text);
  const escaped = parts.map((part) =>
    part.replace(/[^\w/:@-]/gu, (char) => (/[!-~]/.test(char) ? code(char) : `(?:${code(char)}|\\\\\\w+)`)),
  );
  if (parts[0] === text) return `[${key}=^${QUOTE}${escaped[0]}${QUOTE}$]`;
  return `[${key}=^(?:\\|\\S*)?${GAP}*${escaped.join(`${GAP}+`)}${GAP}*$]`;
}

/** Containers and variables go by name, since patches reorder them. */
export function byNames(object: Manifest, path: Path): Path {
  return path.map((step, depth) => {
    const name = typeof step === 'number' && stringAt(object, ...path.slice(0, depth + 1), 'name');
    return name && /^(env|(initC|c)ontainers)$/.test(String(path[depth - 1])) ? matcher('name', name) : step;
  });
}

/** The options by which a replacement reaches each place where a word is all of a text, or stands between two like delimiters. */
export function positionsOf(word: string, text: string): (JsonObject | undefined)[] {
  if (text === word) return [undefined];
  return DELIMITERS.flatMap((delimiter) =>
    text.split(delimiter).flatMap((part, index) => (part === word ? { delimiter, index } : [])),
  );
}
