/** Semantic versions, as OLM reads and orders them. */
import { compareText } from '../json';

export interface Version {
  /** As it was written. */
  readonly text: string;
  readonly major: bigint;
  readonly minor: bigint;
  readonly patch: bigint;
  readonly prerelease: readonly string[];
  readonly build: readonly string[];
}

const VERSION = /^(\d+)\.(\d+)\.(\d+)(?:-([0-9A-Za-z.-]+))?(?:\+([0-9A-Za-z.-]+))?$/;
const LONGEST_RELEASE = 20;

/** Whether the digits are a number as Go's semver libraries hold one: 64 bits. */
export function fitsVersionNumber(digits: string): boolean {
  return /^\d{1,20}$/.test(digits) && BigInt(digits) < 2n ** 64n;
}

function isIdentifier(text: string): boolean {
  return /^\d+$/.test(text) ? !/^0./.test(text) && fitsVersionNumber(text) : /^[0-9A-Za-z-]+$/.test(text);
}

/** Strict semver: three numbers, no `v`, no leading zeros. Undefined for anything else. */
export function parseVersion(text: string): Version | undefined {
  const [, major, minor, patch, pre, metadata] = VERSION.exec(text) ?? [];
  if (major === undefined || minor === undefined || patch === undefined) return undefined;
  const [prerelease, build] = [pre?.split('.') ?? [], metadata?.split('.') ?? []];
  if (![major, minor, patch, ...prerelease].every(isIdentifier) || build.includes('')) return undefined;
  return { text, major: BigInt(major), minor: BigInt(minor), patch: BigInt(patch), prerelease, build };
}

/** Semver precedence, which ignores build metadata: negative when `a` is the older. */
export function compareVersions(a: Version, b: Version): number {
  const numbers = a.major - b.major || a.minor - b.minor || a.patch - b.patch;
  if (numbers !== 0n) return numbers < 0n ? -1 : 1;
  if (a.prerelease.length === 0 || b.prerelease.length === 0) {
    return Math.sign(b.prerelease.length - a.prerelease.length);
  }
  return compareIdentifiers(a.prerelease, b.prerelease);
}

/** The order of bundles: by precedence, then by release, so that 1.0.0 < 1.0.0+2 < 1.0.0+10. */
export function compareBundleVersions(a: Version, b: Version): number {
  return compareVersions(a, b) || compareIdentifiers(releaseOf(a), releaseOf(b));
}

/** OLM takes build metadata for a release, a rebuild of one version, when it is short and would be valid as a prerelease. */
function releaseOf({ build }: Version): readonly string[] {
  return build.join('.').length <= LONGEST_RELEASE && build.every(isIdentifier) ? build : [];
}

function compareIdentifiers(a: readonly string[], b: readonly string[]): number {
  for (let i = 0; i < Math.min(a.length, b.length); i++) {
    const [left, right] = [a[i]!, b[i]!];
    const [leftIsNumber, rightIsNumber] = [/^\d+$/.test(left), /^\d+$/.test(right)];
    // Numbers have no leading zeros, so the longer is the larger.
    const order =
      Number(rightIsNumber) - Number(leftIsNumber) ||
      (leftIsNumber && left.length - right.length) ||
      compareText(left, right);
    if (order !== 0) return Math.sign(order);
  }
  return Math.sign(a.length - b.length);
}
