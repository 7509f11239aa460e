/**
 * The ranges that catalogs hold: `skipRange`, and the `versionRange` of a required package. OLM reads them with
 * blang/semver, whose grammar is neither npm's nor that of the ranges which users write.
 */
import { compareVersions, parseVersion, type Version } from './version';

export type VersionRange = (version: Version) => boolean;

export interface CatalogRange extends VersionRange {
  /** Every version in the range lies within one of these, ends included. An absent end is open. */
  readonly spans: readonly { readonly from?: Version; readonly to?: Version }[];
}

interface Comparison {
  readonly accepted: readonly number[];
  readonly limit: Version;
}

/** For each operator, the results of comparing a version with the operand that satisfy it. */
const ACCEPTS = new Map<string, readonly number[]>([
  ['', [0]],
  ['=', [0]],
  ['==', [0]],
  ['!', [-1, 1]],
  ['!=', [-1, 1]],
  ['>', [1]],
  ['>=', [0, 1]],
  ['<', [-1]],
  ['<=', [-1, 0]],
]);

/** Undefined for text that OLM cannot parse. Prereleases always take part, and build metadata never does. */
export function parseCatalogRange(text: string): CatalogRange | undefined {
  const groups: Comparison[][] = [[]];
  for (const word of wordsOf(text)) {
    if (word === '||') {
      groups.push([]);
      continue;
    }
    const digit = word.search(/\d/);
    if (digit === -1) return undefined;
    const [operator, operand] = [word.slice(0, digit).trim(), word.slice(digit)];
    for (const [sign, bound] of word.includes('x')
      ? expandWildcard(operator, operand)
      : [[operator, operand] as const]) {
      const [accepted, limit] = [ACCEPTS.get(sign), parseVersion(bound)];
      if (!accepted || !limit) return undefined;
      groups.at(-1)!.push({ accepted, limit });
    }
  }
  if (groups.some((group) => group.length === 0)) return undefined;
  const covers: VersionRange = (version) =>
    groups.some((group) => group.every(({ accepted, limit }) => accepted.includes(compareVersions(version, limit))));
  const limits = (group: readonly Comparison[], refused: number): Version[] =>
    group
      .filter(({ accepted }) => !accepted.includes(refused))
      .map(({ limit }) => limit)
      .sort(compareVersions);
  return Object.assign(covers, {
    spans: groups.map((group) => ({ from: limits(group, -1).at(-1), to: limits(group, 1)[0] })),
  });
}

/** Splits at spaces, except after an operator. OLM drops a word of one character, so `! 1.0.0` means `1.0.0`. */
function wordsOf(text: string): string[] {
  const words: string[] = [];
  let [start, previous] = [0, ''];
  for (let at = 0; at <= text.length; at++) {
    const char = text[at];
    if (char === undefined || (char === ' ' && !/[<>=]/.test(previous))) {
      if (at - start > 1) words.push(text.slice(start, at).replaceAll(' ', ''));
      start = at + 1;
    } else if (char !== ' ') {
      previous = char;
    }
  }
  return words;
}

/** `1.2.x` as plain comparisons. As in OLM, `1.x.x` means `1.0.x`, and `!=` of a wildcard matches nothing. */
function expandWildcard(operator: string, operand: string): (readonly [operator: string, version: string])[] {
  const parts = operand.replace('.x.x', '.x').replace('.x', '.0').split('.');
  if (parts.length === 2) parts.push('0');
  const first = parts.join('.');
  const written = operand.split('.');
  const stepped = written.at(-1) === 'x' && written.length <= 3 ? written.length - 2 : -1;
  const next = /^\d+$/.test(parts[stepped] ?? '')
    ? parts.with(stepped, String(BigInt(parts[stepped]!) + 1n)).join('.')
    : '';
  switch (operator) {
    case '>':
      return [['>=', next]];
    case '<=':
      return [['<', next]];
    case '>=':
    case '<':
      return [[operator, first]];
    case '':
    case '=':
    case '==':
      return [
        ['>=', first],
        ['<', next],
      ];
    case '!':
    case '!=':
      return [
        ['<', first],
        ['>=', next],
      ];
    default:
      return [['=', first]];
  }
}
