import fc from 'fast-check';
import { parseVersion } from '../../../lib/base/semver/version';
import { parseCatalogRange } from '../../../lib/base/semver/version-range';
import { Skips } from '../../../lib/sources/catalog/skips';

const version = fc
  .tuple(fc.nat(2), fc.nat(2), fc.constantFrom('', '-rc.1', '+2'))
  .map(([a, b, rest]) => `${a}.${b}.0${rest}`);
const comparison = fc.tuple(fc.constantFrom('>', '>=', '<', '<=', '=', '!='), version).map((parts) => parts.join(''));
const joined = (part, by) => fc.array(part, { minLength: 1, maxLength: 3 }).map((parts) => parts.join(by));

test('the index of skipRanges finds what trying each range finds', () => {
  const property = fc.property(
    fc.array(joined(joined(comparison, ' '), ' || ')),
    fc.array(version, { minLength: 1 }),
    (ranges, texts) => {
      const skips = ranges.map((range, index) => ({ bundle: index as any, covers: parseCatalogRange(range) }));
      const versions = texts.map(parseVersion);
      const index = new Skips(skips, versions);
      for (const one of versions) {
        expect([...new Set(index.covering(one))]).toEqual(
          skips.filter(({ covers }) => covers(one)).map(({ bundle }) => bundle),
        );
      }
    },
  );
  fc.assert(property, { seed: 1, numRuns: 200 });
});
