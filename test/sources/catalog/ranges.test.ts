import { parseRange } from '../../../lib/base/semver/range';
import { compareBundleVersions, parseVersion } from '../../../lib/base/semver/version';
import { parseCatalogRange } from '../../../lib/base/semver/version-range';
import answers from './answers/ranges.json';

const matching = (range) => answers.versions.filter((version) => range(parseVersion(version)));
const marked = (digits) => answers.versions.filter((_version, index) => digits[index] === '1');

describe.each(answers.rows)('the range %j', (text, masterminds, blang) => {
  test("as a user's range, is read as Masterminds/semver reads it", () => {
    if (masterminds === null) {
      expect(() => parseRange(text, '--version')).toThrow(/^--version: .* is not a version range; write one/);
    } else expect(matching(parseRange(text, '--version'))).toEqual(marked(masterminds));
  });

  test("as a catalog's range, is read as blang/semver reads it", () => {
    const range = parseCatalogRange(text);
    expect(range ? matching(range) : null).toEqual(blang && marked(blang));
  });
});

test.each([
  '1.2',
  'v1.2.3',
  '01.2.3',
  '1.2.3-',
  '1.2.3-01',
  '1.2.3-a..b',
  '1.2.3+',
  '1.2.3+a..b',
  '1.2.3\n',
  '1.2.18446744073709551616',
])('%j is not a version', (text) => {
  expect(parseVersion(text)).toBeUndefined();
});

test('bundles are ordered by precedence, then by release', () => {
  const ordered = [
    '1.0.0-2',
    '1.0.0-10',
    '1.0.0-a',
    '1.0.0-a.1',
    '1.0.0',
    '1.0.0+2',
    '1.0.0+10',
    '1.0.0+10.1',
    '1.0.0+a',
    '1.0.9007199254740992',
    '1.0.9007199254740993',
  ];
  expect(
    ordered
      .toReversed()
      .map(parseVersion)
      .sort(compareBundleVersions)
      .map((version) => version.text),
  ).toEqual(ordered);
});

test.each(['1.0.0+01', '1.0.0+abcdefghijklmnopqrstu'])('the build metadata of %s is not a release', (text) => {
  expect(compareBundleVersions(parseVersion(text), parseVersion('1.0.0'))).toBe(0);
});
