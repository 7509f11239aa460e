/** Damages valid input at random. Whatever happens, the only error that may come out is ours. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { OpsynthError } from '../../../lib/base/errors';
import { parseRange } from '../../../lib/base/semver/range';
import { parseVersion } from '../../../lib/base/semver/version';
import { parseCatalogRange } from '../../../lib/base/semver/version-range';
import { decodeText } from '../../../lib/base/text';
import { formatImage } from '../../../lib/kube/images/image-reference';
import { formatLock, parseLock } from '../../../lib/lock/format';
import { parseReference } from '../../../lib/registry/oci/reference';
import { answer } from '../../../lib/sources/catalog/answer';
import { inlineObjects } from '../../../lib/sources/catalog/inline';
import { openCatalog } from '../../../lib/sources/catalog/open';
import { scratch } from '../../support/files';
import { runsOf } from '../../support/tools';
import { inlineProperties, jsonStream, packageBlobs, yamlStream } from './fixtures';

const DIGEST = `sha256:${'ab'.repeat(32)}`;
const RUNS = runsOf(1000);
const PIECES = [
  ...'{}[]":,-+.*xX|<>=!~^@/\\#&\n\t 019\0\xff',
  '---\n',
  'null',
  '[]',
  '{}',
  '1.5',
  'true',
  '__proto__',
  '9'.repeat(25),
  '*a',
  '&a ',
  '\xef\xbb\xbf',
  '\xff\xfe',
  '',
];

/** A sample with a few spans replaced: anywhere, or where a value stands. */
function mutants(samples: string[]) {
  const edit = fc.tuple(fc.nat(), fc.nat(6), fc.constantFrom(...PIECES), fc.boolean());
  return fc.tuple(fc.constantFrom(...samples), fc.array(edit, { minLength: 1, maxLength: 3 })).map(([sample, edits]) =>
    edits.reduce((text, [position, length, piece, isValue]) => {
      const values = isValue ? [...text.matchAll(/(?<=: )[^\n,{[]+/g)] : [];
      const value = values[position % values.length];
      const at = value?.index ?? position % (text.length + 1);
      return text.slice(0, at) + piece + text.slice(at + (value?.[0].length ?? length));
    }, sample),
  );
}

/** Also checks that the mutants are neither all refused nor all accepted. */
async function expectOnlyOurErrors(samples: string[], parse: (text: string) => unknown) {
  const outcomes = new Set();
  await fc.assert(
    fc.asyncProperty(mutants(samples), async (text) => {
      try {
        outcomes.add((await parse(text)) !== undefined);
      } catch (error) {
        if (!(error instanceof OpsynthError)) throw error;
        outcomes.add(false);
      }
    }),
    { seed: 5, numRuns: RUNS },
  );
  expect(outcomes.size).toBe(2);
}

const RANGES = ['>=1.2.3 <2.0.0 || 3.x', '~1.2, !=1.2.5', '1.0.0-rc.1+2 - 2', '<=1.2.x', '^0.0.1'];

test("users' ranges", async () => {
  await expectOnlyOurErrors(RANGES, (text) => parseRange(text, 'range')(parseVersion('1.2.4')));
});

test("catalogs' ranges", async () => {
  await expectOnlyOurErrors(RANGES, (text) => parseCatalogRange(text)?.(parseVersion('1.2.4')));
});

test('image references, which also read back as they were written', async () => {
  await expectOnlyOurErrors(['a.test:5000/team/b:1.0', `b:1@${DIGEST}`, '[::1]:80/a__b', 'localhost/a-b'], (text) => {
    expect(formatImage(parseReference(text))).toBe(text);
    return true;
  });
});

test('catalog streams', async () => {
  const properties = [
    { type: 'olm.package.required', value: { packageName: 'store', versionRange: '1.x' } },
    { type: 'olm.gvk.required', value: { group: 'a', version: 'v1', kind: 'B' } },
    { type: 'olm.constraint', value: { failureMessage: 'no' } },
    ...inlineProperties([{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' } }]),
  ];
  const blobs = [
    ...packageBlobs('widget', {
      '1.0.0': { deprecated: true },
      '1.1.0': { replaces: '1.0.0', skips: ['0.9.0'], skipRange: '<1.1.0', properties },
    }),
    ...packageBlobs('store', { '1.0.0': {} }),
  ];
  const file = join(scratch(), 'catalog');
  await expectOnlyOurErrors([jsonStream(blobs), yamlStream(blobs)], async (text) => {
    writeFileSync(file, text, 'latin1');
    await answer({ catalogs: [file], package: 'widget', channels: ['stable'], installed: '1.0.0' }, () => undefined);
    return (await openCatalog(file, {})).package('widget').bundles.map(inlineObjects);
  });
});

test('the lock file', async () => {
  const pin = { kind: 'bundle', package: 'widget', name: 'widget.v1.0.0', version: '1.0.0' };
  const lock = formatLock([
    { ...pin, image: 'a.test/b:1', digest: DIGEST },
    { ...pin, config: 'b.yaml', catalog: './c', channel: ['a'], contentDigest: DIGEST },
  ]);
  await expectOnlyOurErrors([lock], (text) => parseLock(decodeText(Buffer.from(text, 'latin1'), 'lock'), 'lock'));
});
