/** The version ranges that users write. OLM v1 reads them with Masterminds/semver, and so do we. */
import { OpsynthError } from '../errors';
import { compareVersions, fitsVersionNumber, parseVersion, type Version } from './version';
import type { VersionRange } from './version-range';

const LONGEST = 512;
const MOST_GROUPS = 32;

const SPACE = '[\\t\\n\\f\\r ]';
const NUMBER = '[0-9xX*|]+';
const WORDS = '[0-9A-Za-z-]+(?:\\.[0-9A-Za-z-]+)*';
const OPERAND = `v?${NUMBER}(?:\\.${NUMBER}){0,2}(?:-${WORDS})?(?:\\+${WORDS})?`;
const HYPHEN_RANGE = new RegExp(`${SPACE}*(${OPERAND})${SPACE}+-${SPACE}+(${OPERAND})${SPACE}*`, 'g');
/** One comparison, and what parts it from the next. */
const COMPARISON = new RegExp(
  `${SPACE}*(!=|>=|=>|<=|=<|~>|[=<>~^]?)${SPACE}*v?(${OPERAND.slice(2)})(${SPACE}*,|${SPACE}+|$)`,
  'y',
);

/** A version in a range. It gives the first `given` of its three numbers; the others are left out or wildcards. */
interface Bound extends Version {
  readonly given: number;
}

type Test = (version: Version, bound: Bound) => boolean;

const sameMajor: Test = (version, bound) => version.major === bound.major;
const sameMinor: Test = (version, bound) => sameMajor(version, bound) && version.minor === bound.minor;
const atLeast: Test = (version, bound) => compareVersions(version, bound) >= 0;
const pastMinor: Test = (version, bound) =>
  version.major > bound.major || (sameMajor(version, bound) && version.minor > bound.minor);

const tilde: Test = (version, bound) => {
  if (!atLeast(version, bound)) return false;
  if (bound.given === 1) return sameMajor(version, bound);
  return (bound.given !== 2 && bound.major + bound.minor + bound.patch === 0n) || sameMinor(version, bound);
};

const caret: Test = (version, bound) => {
  if (!atLeast(version, bound)) return false;
  if (bound.major > 0n || bound.given === 1) return sameMajor(version, bound);
  return sameMinor(version, bound) && (bound.minor > 0n || bound.given === 2 || version.patch === bound.patch);
};

const equal: Test = (version, bound) =>
  bound.given < 3 ? tilde(version, bound) : compareVersions(version, bound) === 0;

const notEqual: Test = (version, bound) => {
  if (bound.given === 1) return !sameMajor(version, bound);
  if (bound.given === 2) {
    return !sameMinor(version, bound) || version.prerelease.join('.') !== bound.prerelease.join('.');
  }
  return compareVersions(version, bound) !== 0;
};

const above: Test = (version, bound) => {
  if (bound.given === 1) return version.major > bound.major;
  return bound.given === 2 ? pastMinor(version, bound) : compareVersions(version, bound) > 0;
};

const atMost: Test = (version, bound) => {
  if (bound.given === 1) return version.major <= bound.major;
  return bound.given === 3 ? compareVersions(version, bound) <= 0 : !pastMinor(version, bound);
};

const TESTS: Readonly<Record<string, Test>> = {
  '': equal,
  '=': equal,
  '!=': notEqual,
  '>': above,
  '<': (version, bound) => !atLeast(version, bound),
  '>=': atLeast,
  '=>': atLeast,
  '<=': atMost,
  '=<': atMost,
  '~': tilde,
  '~>': tilde,
  '^': caret,
};

/** `place` names the option that the range came from. Build metadata never counts, in a range or in a version. */
export function parseRange(text: string, place: string): VersionRange {
  const groups = text.length > LONGEST ? [] : text.replace(HYPHEN_RANGE, '>= $1, <= $2 ').split('||').map(parseGroup);
  if (groups.length === 0 || groups.length > MOST_GROUPS || groups.includes(undefined)) {
    const remedy = "write one such as '1.4.2', '~1.4', '^1' or '>=1.2, <2 || 3.x'";
    throw new OpsynthError(place, `'${text.slice(0, 80)}' is not a version range`, remedy);
  }
  return (version) => groups.some((group) => group!(version));
}

function parseGroup(text: string): VersionRange | undefined {
  const comparisons: { test: Test; bound: Bound }[] = [];
  COMPARISON.lastIndex = 0;
  do {
    const [, operator = '', operand = '', separator] = COMPARISON.exec(text) ?? [];
    const bound = parseBound(operand);
    if (!bound || (separator?.endsWith(',') && COMPARISON.lastIndex === text.length)) return undefined;
    comparisons.push({ test: TESTS[operator]!, bound });
  } while (COMPARISON.lastIndex < text.length);
  // One prerelease in a group lets every prerelease take part.
  const withPrereleases = comparisons.some(({ bound }) => bound.prerelease.length > 0);
  return (version) =>
    (withPrereleases || version.prerelease.length === 0) &&
    comparisons.every(({ test, bound }) => test(version, bound));
}

function parseBound(operand: string): Bound | undefined {
  const [, numbers, prerelease = ''] = /^([^-+]+)(-[^+]+)?/.exec(operand) ?? [];
  if (numbers === undefined) return undefined;
  const parts = numbers.split('.');
  const wildcard = parts.findIndex((part) => /^[xX*]$/.test(part));
  const given = wildcard === -1 ? parts : parts.slice(0, wildcard);
  if (!given.every(fitsVersionNumber)) return undefined;
  const version = parseVersion([0, 1, 2].map((index) => BigInt(given[index] ?? 0)).join('.') + prerelease);
  return version && { ...version, given: given.length };
}
