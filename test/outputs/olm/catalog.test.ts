import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { toYaml } from '../../../lib/base/yaml/write';
import { olmOutput } from '../../../lib/build/olm-output';
import { pullPrevious } from '../../../lib/build/olm-previous';
import { Report } from '../../../lib/diagnostics/report';
import { findCatalogFiles, readCatalogBlobs } from '../../../lib/sources/catalog/open';
import { corpus, describeCorpus } from '../../support/corpus';
import { readTree, scratch } from '../../support/files';
import { newOperator } from '../../support/operators';
import { CATALOG_LABEL, pushImage, useRegistry } from '../../support/registry';
import { describeWith, runOk } from '../../support/tools';
import { built, changed, OPM, testWithValidators, validatorErrors, widget, type Built } from './support';

const release = (version: string, previous?: Built, olm = {}, props = {}) =>
  built(widget(), { package: 'w', previous: previous?.path('catalog'), ...olm }, { version, ...props });
const entries = (output: Built, channel = 'stable') =>
  output.blobs('olm.channel').find(({ name }) => name === channel).entries;

describe('a release', () => {
  const first = release('1.0.0');
  const second = release('1.1.0', first);

  test('replaces the head, and leaves earlier releases as they were', () => {
    const third = release('1.2.0', second, { skipRange: '>=1.0.0 <1.2.0', channels: ['stable', 'fast'] });

    expect(entries(third)).toEqual([
      ...entries(second),
      { name: 'w.v1.2.0', replaces: 'w.v1.1.0', skipRange: '>=1.0.0 <1.2.0' },
    ]);
    expect(entries(third, 'fast')).toEqual([{ name: 'w.v1.2.0', skipRange: '>=1.0.0 <1.2.0' }]);
    expect(third.blobs('olm.bundle').slice(0, 2)).toEqual(second.blobs('olm.bundle'));
    expect(third.csv).toMatchObject({
      metadata: { annotations: { 'olm.skipRange': '>=1.0.0 <1.2.0' } },
      spec: { replaces: 'w.v1.1.0' },
    });
  });

  test('that skips the head replaces the one before', () => {
    expect(entries(release('1.1.1', second, { skips: ['1.1.0'] })).at(-1)).toEqual({
      name: 'w.v1.1.1',
      replaces: 'w.v1.0.0',
      skips: ['w.v1.1.0'],
    });
  });

  test('is built again from its own catalog, to the same bytes', () => {
    expect(release('1.1.0', second).files).toEqual(second.files);
  });

  test('is promoted to another channel', () => {
    const candidate = release('1.2.0', second, { channels: ['candidate'] });
    const promoted = release('1.2.0', candidate, { channels: ['candidate', 'stable'] });

    expect(entries(promoted).at(-1)).toEqual({ name: 'w.v1.2.0', replaces: 'w.v1.1.0' });
    expect(promoted.blobs('olm.bundle')).toEqual(candidate.blobs('olm.bundle'));
    expect(promoted.blobs('olm.package')).toMatchObject([{ defaultChannel: 'stable' }]);
  });

  test.each([
    [
      'other content under a released version',
      '1.1.0',
      {},
      { deployments: { 'widget-controller': { replicas: 3 } } },
      /has w\.v1\.1\.0 already, with other content/,
    ],
    [
      'another image for a released version',
      '1.1.0',
      { imageRepository: 'example.org/b' },
      {},
      /a release is never rewritten/,
    ],
    ['a second head', '1.2.0', { replaces: '1.0.0' }, {}, /2 heads: w\.v1\.1\.0, w\.v1\.2\.0/],
    [
      'a stranded release',
      '1.2.0',
      { replaces: '0.9.0', skips: ['1.1.0'] },
      {},
      /users of w\.v1\.0\.0 would have no way to upgrade/,
    ],
    ['a range that OLM would ignore', '1.2.0', { skipRange: '^1.0' }, {}, /OLM cannot read '\^1\.0'/],
  ])('refuses %s', (_, version, olm, props, message) => {
    expect(() => release(version, second, olm, props)).toThrow(message);
  });

  testWithValidators()('gives a catalog that opm accepts, and keeps whole when it renders it', () => {
    const last = release('1.2.0+3', release('1.1.1', second, { skips: ['w.v1.1.0'] }), { skipRange: '<1.2.0' });
    const again = scratch({ 'all.json': runOk(OPM, ['render', last.path('catalog')]) });

    expect(validatorErrors(last.path())).toEqual([]);
    expect(readCatalogBlobs(findCatalogFiles(again)).filter(({ schema }) => schema === 'opsynth.release')).toEqual(
      last.blobs('opsynth.release'),
    );
  });

  testWithValidators()('has the properties that opm renders from its bundle', () => {
    const image = '--alpha-image-ref-template=example.com/bundles/{{.Package}}-bundle:v{{.Version}}';
    const rendered = JSON.parse(
      runOk(OPM, ['render', first.path('bundles/w'), image, '--migrate-level=bundle-object-to-csv-metadata']),
    );
    expect(first.blobs('olm.bundle')).toEqual([rendered]);
  });

  test('has no catalog until it has a repository', () => {
    const { files, ids } = release('1.0.0', undefined, { imageRepository: undefined });
    expect([[...files.keys()].filter((path) => /^olm\/(catalog|install)/.test(path)), ids]).toEqual([
      [],
      ['olm-repository-unset'],
    ]);
  });

  test('comes with the objects that install it', () => {
    const [, source, group, subscription] = first.documents('install/v0.k8s.yaml');
    const [, catalog, extension, account] = first.documents('install/v1.k8s.yaml');

    expect([source.spec.image, catalog.spec.source.image.ref]).toEqual(
      Array(2).fill('example.com/bundles/w-catalog:latest'),
    );
    expect(group.spec).toEqual({});
    expect(subscription.spec).toMatchObject({
      name: 'w',
      channel: 'stable',
      source: source.metadata.name,
      sourceNamespace: source.metadata.namespace,
    });
    expect(extension.spec).toMatchObject({
      namespace: account.metadata.namespace,
      serviceAccount: { name: account.metadata.name },
      source: { catalog: { packageName: 'w', channels: ['stable'] } },
    });
  });
});

describe('the previous catalog', () => {
  const text = () => readFileSync(release('1.0.0').path('catalog/w/catalog.yaml'), 'utf8');
  const from = (content: string) => () =>
    built(widget(), { package: 'w', previous: scratch({ 'catalog.yaml': content }) });

  test.each(['dist/olm/catalog', 'link/olm/catalog', 'dist', '.'])('may not be %s', (previous) => {
    const baseDir = scratch({ 'dist/olm/catalog/w/catalog.yaml': text() });
    symlinkSync('dist', join(baseDir, 'link'));
    const build = () =>
      olmOutput(newOperator({ objects: widget() }), { previous }, new Report(), {
        baseDir,
        outdir: join(baseDir, 'dist'),
      });

    expect(build).toThrow(/the output folder, which every build replaces/);
  });

  test('must exist, so that a wrong path loses no release', () => {
    expect(() => built(widget(), { previous: join(scratch(), 'absent') })).toThrow(
      /previous: there is no .*absent.*make it an empty folder/,
    );
  });

  test('is reported when it has no release of the package', () => {
    expect(from('')().ids).toEqual(['olm-no-previous-release']);
  });

  test('must be whole', () => {
    expect(
      from(
        `${text()}---\n${toYaml({ schema: 'olm.channel', package: 'w', name: 'old', entries: [{ name: 'w.v0.1.0' }] })}`,
      ),
    ).toThrow(/refers to olm\.bundle w\/w\.v0\.1\.0, and does not hold it/);
  });

  test('must not be from a newer opsynth', () => {
    expect(from(text().replace('format: 1', 'format: 2'))).toThrow(/has the format '2'; upgrade opsynth/);
  });
});

describeWith('crane')('a previous catalog in a registry', () => {
  const registry = useRegistry();
  const after = async (image: string, objects) => {
    const olm = { package: 'w', previous: `oci://${image}` };
    return built(objects, olm, { version: '1.1.0' }, undefined, await pullPrevious(olm, 'w', {}));
  };

  test('is pulled and added to', async () => {
    const first = release('1.0.0');
    const image = `${registry.host}/w-catalog:latest`;
    await pushImage(image, [{ 'configs/w/catalog.yaml': first.files.get('olm/catalog/w/catalog.yaml') }], {
      labels: { [CATALOG_LABEL]: '/configs' },
    });

    expect((await after(image, widget())).files).toEqual(release('1.1.0', first).files);
  });

  test('that has no outline of its newest release is reviewed by that bundle', async () => {
    const first = release('1.0.0', undefined, { imageRepository: registry.host });
    const blobs = first.documents('catalog/w/catalog.yaml').filter(({ schema }) => schema !== 'opsynth.release');
    const image = `${registry.host}/other-catalog:latest`;
    await pushImage(image, [{ 'configs/w/catalog.yaml': blobs.map((blob) => toYaml(blob)).join('---\n') }], {
      labels: { [CATALOG_LABEL]: '/configs' },
    });
    const objects = changed(({ one }) => (one('CustomResourceDefinition').spec.scope = 'Cluster'));
    expect((await after(image, objects)).ids).toContain('olm-upgrade-not-reviewed');

    await pushImage(`${registry.host}/w-bundle:v1.0.0`, [readTree(first.path('bundles/w'))]);
    expect((await after(image, objects)).stops).toEqual(['olm-upgrade-breaks']);
  });
});

describeCorpus()('a published catalog', () => {
  const added = (name: string, olm = {}) =>
    built(widget(), { previous: corpus('catalogs', name), ...olm }, { version: '99.0.0' });

  test.each(['gatekeeper', 'mtv', 'multiarch-tuning', 'okderators'])('%s keeps every blob', (name) => {
    const before = readCatalogBlobs(findCatalogFiles(corpus('catalogs', name)));
    const output = added(name);
    const key = ({ schema, package: owner, name: own }: any) => `${schema} ${owner} ${own}`;
    const after = new Map(readCatalogBlobs(findCatalogFiles(output.path('catalog'))).map((blob) => [key(blob), blob]));

    expect(before.map((blob) => after.get(key(blob)))).toEqual(before);
    expect(after.size).toBe(before.length + 4);
    if (OPM) runOk(OPM, ['validate', output.path('catalog')]);
  });
});
