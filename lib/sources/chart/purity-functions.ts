/** The functions of Go's templates, Sprig and Helm whose results depend on their arguments alone, by what becomes of those. */

/** `mustMerge` is `merge` with another way to fail. */
export function plainName(name: string): string {
  return name.startsWith('must') ? name.charAt(4).toLowerCase() + name.slice(5) : name;
}

const setOf = (names: string): ReadonlySet<string> => new Set(names.split(/\s+/));

/** The result is a number, a truth or a text without braces. `lookup` finds nothing, since Helm is given no cluster. */
export const MEASURES = setOf(`not eq ne lt le gt ge len empty all any contains hasPrefix hasSuffix hasKey has deepEqual
  typeIs typeIsLike kindIs kindOf isAbs regexMatch semverCompare atoi int int64 float64 toDecimal seq until untilStep
  add add1 sub div mod mul addf add1f subf divf mulf biggest max min maxf minf ceil floor round
  sha1sum sha256sum sha512sum adler32sum b64enc b32enc duration fail lookup`);

/** The result is one of the arguments, or a collection with the items of some. */
export const CHOOSES = setOf(`and or default coalesce ternary required deepCopy
  merge mergeOverwrite pick omit unset concat compact uniq without rest initial reverse`);

/** The result holds arguments or parts of them, at another depth. */
export const REARRANGES = setOf(
  `dict list tuple index get dig pluck set first last append push prepend chunk keys values`,
);

/** The result is the argument as text. Each string in it stays whole, and apart from the others. */
export const FORMATS = setOf(`toYaml toYamlPretty toJson toPrettyJson toRawJson toString toStrings sortAlpha
  quote squote indent nindent trim`);

/** The result is the arguments as text, one after another. */
export const JOINS = setOf('print println printf cat join');

/** These also turn any argument into text, which they change. */
export const ESCAPES = setOf('html js urlquery toToml');

const OTHERS = setOf(`include tpl slice typeOf abbrev abbrevboth trunc upper lower title untitle substr repeat
  trimall trimAll trimSuffix trimPrefix nospace initials swapcase snakecase camelcase kebabcase wrap wrapWith replace plural
  split splitList splitn base dir clean ext b64dec b32dec fromJson fromJsonArray fromYaml fromYamlArray semver
  regexFind regexFindAll regexReplaceAll regexReplaceAllLiteral regexSplit regexQuoteMeta urlParse urlJoin derivePassword`);

const PURE = new Set([MEASURES, CHOOSES, REARRANGES, FORMATS, JOINS, ESCAPES, OTHERS].flatMap((names) => [...names]));

/** `keys`, `values` and `printf` are pure only in some uses, which the caller must check. */
export function isListed(name: string): boolean {
  return PURE.has(plainName(name));
}
