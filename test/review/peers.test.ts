/** The CRD upgrades in the tests of crdify and OLM v1, read from checkouts that the environment names. */
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isCrd } from '../../lib/kube/object/manifest';
import { parseManifests } from '../../lib/kube/object/read';
import { reviewObjects } from '../../lib/review/review';

function checkout(variable: string, repository: string) {
  const folder = process.env[variable];
  if (!folder) process.stderr.write(`Skipping the cases of ${repository}: ${variable} names no checkout of it.\n`);
  return { folder, describe: folder ? describe : describe.skip };
}

const crdsIn = (file: string) => parseManifests(readFileSync(file, 'utf8'), file).filter(isCrd);
const isUnsafe = ({ verdict }) => verdict === 'breaking' || verdict === 'risky';

const crdify = checkout('OPSYNTH_CRDIFY', 'kubernetes-sigs/crdify');
crdify.describe("crdify's cases", () => {
  test('each that it refuses has a finding, and only those that OLM v1 allows are info', () => {
    const root = join(crdify.folder, 'test');
    const cases = readdirSync(root)
      .filter((name) => existsSync(join(root, name, 'expected.json')))
      .map((name) => ({
        name,
        refused: readFileSync(join(root, name, 'expected.json'), 'utf8').includes('"errors"'),
        review: reviewObjects(crdsIn(join(root, name, 'a.yaml')), crdsIn(join(root, name, 'b.yaml'))),
      }));

    expect(cases.filter(({ refused }) => refused).length).toBeGreaterThan(20);
    expect(
      cases
        .filter(({ refused, review }) => refused !== isUnsafe(review))
        .map(({ name, review }) => [name, review.verdict]),
    ).toEqual([
      ['descriptionchanged', 'info'],
      ['enumvalueadded', 'info'],
    ]);
  });
});

const olm = checkout('OPSYNTH_OLM_V1', 'operator-framework/operator-controller');
olm.describe("OLM v1's cases", () => {
  const read = (name) =>
    crdsIn(
      join(
        olm.folder,
        'internal/operator-controller/rukpak/preflights/crdupgradesafety/testdata/manifests',
        `${name}.json`,
      ),
    );

  test.each([
    ['old-crd', 'crd-description-changed', false],
    ['crd-optional-field-old', 'crd-optional-field-new', false],
    ['crd-conversion-no-webhook', 'crd-conversion-no-webhook', false],
    ['old-crd', 'crd-invalid-upgrade', true],
    ['old-crd', 'crd-field-removed', true],
    ['crd-conversion-webhook-old', 'crd-conversion-no-webhook', true],
    ['crd-conversion-no-webhook', 'crd-conversion-no-webhook-extra-issue', true],
    ['crd-complex-breaking-changes-old', 'crd-complex-breaking-changes-new', true],
    ['crd-oneof-removed-old', 'crd-oneof-removed-new', true],
    ['crd-oneof-safe-addition-old', 'crd-oneof-safe-addition-new', true],
    ['crd-unhandled-old', 'crd-unhandled-new', true],
  ])('%s to %s is unsafe: %s', (before, after, unsafe) => {
    expect(isUnsafe(reviewObjects(read(before), read(after)))).toBe(unsafe);
  });

  test.each([
    ['old-crd', 'crd-valid-upgrade', 'objects are stored as v3'],
    ['crd-conversion-webhook-old', 'crd-conversion-webhook', 'spec.conversion.strategy'],
  ])('%s to %s, which it allows, is risky here: %s', (before, after, message) => {
    const { findings } = reviewObjects(read(before), read(after));

    expect(findings.filter(({ severity }) => severity !== 'info')).toMatchObject([
      { rule: 'api-changed', message: expect.stringContaining(message) },
    ]);
  });
});
