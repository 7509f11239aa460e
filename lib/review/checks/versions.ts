/** Judges the step from one version of an image, a chart or a bundle to another. */
import { compareBundleVersions, parseVersion } from '../../base/semver/version';
import type { CheckResult } from '../finding';

/** The numbers of `v1.2.3`, `1.2-alpine` or `16`. A long number by itself is a date or a commit. */
function numbersOf(version: string): number[] | undefined {
  return /^(?:v|[a-z]+-v)?(\d+(?:\.\d+)+|\d{1,3})(?:$|[-+_])/.exec(version)?.[1]!.split('.').map(Number);
}

/** Negative where `to` is the older. A tag's suffix, such as `-alpine`, has no order. */
function stepOf(from: string, to: string, isSemver: boolean): number {
  const [a, b] = [from, to].map((version) => parseVersion(version.replace(/^v/, '')));
  if (a && b && (isSemver || [a, b].every(({ prerelease: [first] }) => /^(alpha|beta|rc|$)/.test(first ?? '')))) {
    return compareBundleVersions(b, a);
  }
  const olds = numbersOf(from) ?? [];
  return (numbersOf(to) ?? []).map((number, index) => number - (olds[index] ?? number)).find(Boolean) ?? 0;
}

/** Nothing for an ordinary step forward. */
export function judgeVersions(name: string, from: string, to: string, isSemver = false): CheckResult | undefined {
  const [old = NaN, now = NaN] = [from, to].map((version) => numbersOf(version)?.[0]);
  // From 2000 on, the first number is a year.
  const rule = stepOf(from, to, isSemver) < 0 ? 'downgrade' : now > old && now < 2000 ? 'major-version' : undefined;
  const text = `goes from ${from} to ${to}`;
  const fold = { key: [from, to].map((version) => version.replace(/^v/, '')), parts: [name], text };
  return rule && { rule, message: `${name} ${text}`, facts: [name, from, to], fold };
}
