import { openCatalog } from '../../../lib/sources/catalog/open';
import { resolveRequirements } from '../../../lib/sources/catalog/requirements';
import { findInstalled, resolve, type Query } from '../../../lib/sources/catalog/resolve';
import { corpus, describeCorpus } from '../../support/corpus';
import answers from './answers/corpus.json';
import { catalogOf, packageBlobs } from './fixtures';

function ask(catalogs, { from = '', range = '', ...query }: Partial<Query> & { from?: string; range?: string } = {}) {
  const name = query.package ?? 'widget';
  return resolve(catalogs, {
    ...query,
    package: name,
    ranges: range ? [range] : [],
    installed: from ? findInstalled(catalogs, name, from) : undefined,
  });
}

const versions = (bundles) => bundles.map((bundle) => bundle.version.text);

describeCorpus()("the corpus catalogs, against the answers of OLM v1's resolver", () => {
  const opened = {};

  test.each(answers.rows)(
    '%s %s channels=%j range=%j installed=%j gives %s',
    async (folder: string, name, channels, range, from, expected) => {
      const catalogs = (opened[folder] ??= [await openCatalog(corpus('catalogs', folder), {})]);
      const chosen = () => ask(catalogs, { package: name, channels, range, from }).bundle.name;
      if (expected === null) expect(chosen).toThrow(/no bundle matches/);
      else expect(chosen()).toBe(expected);
    },
  );

  test('the packages that odf-operator requires are resolved, and the one that no bundle meets is named', async () => {
    const catalogs = [await openCatalog(corpus('catalogs/okderators'), {})];
    const { bundle } = ask(catalogs, { package: 'odf-operator', range: '4.15.0-2024-05-30-210839' });
    expect(
      resolveRequirements(catalogs, bundle)
        .filter((asked) => asked.requiredBy === bundle.name)
        .map((asked) => [asked.package, asked.bundle?.version.text]),
    ).toEqual([
      ['csi-addons', '4.15.0-2024-05-27-184620'],
      ['noobaa-operator', '4.15.0-2024-05-28-183339'],
      ['ocs-operator', '4.15.0-2024-10-16-184240'],
    ]);
  });
});

describe('one catalog', () => {
  const blobs = packageBlobs('widget', {
    '1.0.0': { replaces: '0.9.0', channels: ['stable', 'fast'] },
    '1.1.0': { replaces: '1.0.0', skipRange: '^0.5' },
    '1.1.0+2': { skips: ['1.1.0'] },
    '1.1.0+10': { replaces: '1.1.0+2' },
    '1.2.0': { replaces: '1.1.0+10', skipRange: '>=0.7.0 <0.8.0' },
    '1.3.0': { replaces: '1.2.0', deprecated: true },
    '2.0.0-rc.1': { replaces: '1.0.0', channels: ['fast'] },
  });
  const widget = async () => [await catalogOf(blobs)];

  test.each([
    ['every channel counts, not the default one', {}, '2.0.0-rc.1'],
    ['a deprecated bundle loses to an older one', { channels: ['stable'] }, '1.2.0'],
    ['a deprecated bundle is taken when nothing else fits', { range: '>=1.3' }, '1.3.0'],
    ['a range ignores the release, and the highest release wins', { range: '1.1.0+2' }, '1.1.0+10'],
    ['replaces is one hop', { channels: ['stable'], from: '1.0.0' }, '1.1.0'],
    ['skips is one hop', { from: '1.1.0' }, '1.1.0+2'],
    ['skipRange is one hop', { from: '0.7.3' }, '1.2.0'],
    ['the installed version stays rather than move to a deprecated one', { from: '1.2.0' }, '1.2.0'],
    ['a version that the catalog has dropped still has its edges', { from: 'v0.9.0' }, '1.0.0'],
    ['the installed bundle may be named', { channels: ['fast'], from: 'widget.v1.0.0' }, '2.0.0-rc.1'],
    ['latest goes as far as the graph', { channels: ['stable'], from: '1.0.0', latest: true }, '1.2.0'],
    ['latest passes through versions outside the range', { range: '1.3.0', from: '1.0.0', latest: true }, '1.3.0'],
  ])('%s', async (_name, query, expected) => {
    expect(ask(await widget(), query).bundle.version.text).toBe(expected);
  });

  test('of bundles with one version, the highest release field wins', async () => {
    const released = [undefined, '10', '2'].map((release) => ({
      schema: 'olm.bundle',
      package: 'widget',
      name: `widget-v1.0.0-${release}`,
      properties: [{ type: 'olm.package', value: { version: '1.0.0', release } }],
    }));
    expect(ask([await catalogOf(released)]).bundle.name).toBe('widget-v1.0.0-10');
  });

  test('the path has every hop', async () => {
    expect(versions(ask(await widget(), { channels: ['stable'], from: '1.0.0' }).path)).toEqual([
      '1.1.0',
      '1.1.0+2',
      '1.1.0+10',
      '1.2.0',
    ]);
    expect(ask(await widget(), { from: '1.2.0' }).path).toEqual([]);
  });

  test("the path goes round a dead end that OLM's next hop leads into, and ends in a cycle", async () => {
    const catalogs = [
      await catalogOf(
        packageBlobs('widget', {
          '1.0.0': { replaces: '2.0.0' },
          '1.1.0': { replaces: '1.0.0' },
          '1.5.0': { replaces: '1.0.0' },
          '2.0.0': { replaces: '1.1.0' },
        }),
      ),
    ];
    const { bundle, path } = ask(catalogs, { from: '1.0.0' });
    expect([bundle.version.text, versions(path)]).toEqual(['1.5.0', ['1.1.0', '2.0.0']]);
    expect(ask(catalogs, { from: '1.0.0', latest: true }).bundle.version.text).toBe('2.0.0');
  });

  test.each([
    [{ package: 'wigdet' }, "there is no package 'wigdet'; did you mean 'widget'?"],
    [
      { channels: ['stabel'] },
      "channel stabel removed the last 7 (2.0.0-rc.1, 1.3.0, 1.2.0, 1.1.0+10 and 3 more); there is no channel 'stabel', but there is 'stable'",
    ],
    [
      { channels: ['fast'], range: '^2' },
      "then version range '^2' removed the last 2 (2.0.0-rc.1, 1.0.0); widen the range; prereleases match only",
    ],
    [
      { range: '9' },
      '1.1.0+10, 1.1.0+2, 1.1.0, 1.0.0. The channels are fast (1.0.0 to 2.0.0-rc.1), stable (1.0.0 to 1.3.0)',
    ],
    [
      { range: '1.2.0', from: '1.1.0' },
      'the upgrade graph from 1.1.0 removed the last 1 (1.2.0); it takes 3 hops (1.1.0 -> 1.1.0+2 -> 1.1.0+10 -> 1.2.0)',
    ],
    [{ range: '1.0.0', from: '1.2.0' }, 'no path leads from 1.2.0'],
    [{ from: '0.5.1' }, 'no path leads from 0.5.1'],
    [{ from: '1.2' }, "the installed '1.2' is not a version"],
  ])('%j is explained', async (query, message) => {
    await expect(async () => ask(await widget(), query)).rejects.toThrow(message);
  });

  test('deprecations of the package, the channel and the bundle are all told', async () => {
    const entries = [
      { reference: { schema: 'olm.package' }, message: 'Use gadget.' },
      { reference: { schema: 'olm.channel', name: 'stable' }, message: 'Use fast.' },
    ];
    const catalogs = [await catalogOf([...blobs, { schema: 'olm.deprecations', package: 'widget', entries }])];
    const told = (range, channels) =>
      ask(catalogs, { range, channels }).warnings.map(({ id, cause }) => `${id} ${cause}`);
    expect(told('1.3.0', ['stable'])).toEqual([
      expect.stringMatching(/^catalog-deprecated .*package.*"Use gadget."/),
      expect.stringMatching(/^catalog-deprecated .*stable.*"Use fast."/),
      expect.stringMatching(/^catalog-deprecated .*widget.v1.3.0.*"It loses data."/),
    ]);
    expect(told('1.0.0', [])).toEqual([expect.stringContaining('Use gadget.')]);
  });
});

describe('several catalogs', () => {
  const offering = (version, priority, deprecated = false) =>
    catalogOf(packageBlobs('widget', { [version]: { deprecated } }), priority);

  test('priority beats version', async () => {
    expect(ask([await offering('2.0.0', 0), await offering('1.0.0', 5)]).bundle.version.text).toBe('1.0.0');
  });

  test('not being deprecated beats priority', async () => {
    expect(ask([await offering('2.0.0', 5, true), await offering('1.0.0', -1)]).bundle.version.text).toBe('1.0.0');
  });

  test('a catalog with no match takes no part', async () => {
    expect(
      ask(
        [
          await offering('2.0.0', 5),
          await offering('1.0.0', 0),
          await catalogOf(packageBlobs('other', { '1.0.0': {} })),
        ],
        {
          range: '1',
        },
      ).bundle.version.text,
    ).toBe('1.0.0');
  });

  test('a tie is an error, whatever the versions', async () => {
    await expect(async () => ask([await offering('2.0.0', 0), await offering('1.0.0', 0)])).rejects.toThrow(
      /\(2\.0\.0\) and .* \(1\.0\.0\) have the same priority/,
    );
  });
});

describe('requirements', () => {
  const needs = (packageName, versionRange) => ({ type: 'olm.package.required', value: { packageName, versionRange } });
  const gear = { group: 'example.com', version: 'v1', kind: 'Gear' };
  const required = async (blobs) => {
    const catalogs = [await catalogOf(blobs)];
    return resolveRequirements(catalogs, ask(catalogs).bundle).map((asked) => [
      asked.requiredBy,
      asked.package ?? asked.api,
      asked.bundle?.name,
    ]);
  };

  test('are followed through packages and APIs, round a cycle, to one version that suits all', async () => {
    expect(
      await required([
        ...packageBlobs('widget', {
          '1.0.0': {
            properties: [needs('store', '>=1.0.0'), needs('absent', '1.x'), { type: 'olm.gvk.required', value: gear }],
          },
        }),
        ...packageBlobs('store', { '1.0.0': {}, '1.5.0': {}, '2.0.0': {} }),
        ...packageBlobs('gears', {
          '3.0.0': {
            properties: [{ type: 'olm.gvk', value: gear }, needs('store', '<2.0.0'), needs('widget', '>=1.0.0')],
          },
          '4.0.0': {},
        }),
      ]),
    ).toEqual([
      ['widget.v1.0.0', 'store', 'store.v1.5.0'],
      ['widget.v1.0.0', 'absent', undefined],
      ['widget.v1.0.0', 'example.com/v1/Gear', 'gears.v3.0.0'],
      ['gears.v3.0.0', 'store', 'store.v1.5.0'],
      ['gears.v3.0.0', 'widget', 'widget.v1.0.0'],
    ]);
  });

  test('that contradict each other leave one unmet', async () => {
    expect(
      (
        await required([
          ...packageBlobs('widget', { '1.0.0': { properties: [needs('store', '>=2.0.0'), needs('store', '<2.0.0')] } }),
          ...packageBlobs('store', { '1.0.0': {}, '2.0.0': {} }),
        ])
      ).map((row) => row[2]),
    ).toEqual(['store.v2.0.0', undefined]);
  });

  test('in an olm.constraint are reported as not evaluated', async () => {
    const { warnings } = ask([
      await catalogOf(
        packageBlobs('widget', {
          '1.0.0': { properties: [{ type: 'olm.constraint', value: { failureMessage: 'needs a GPU' } }] },
        }),
      ),
    ]);
    expect(warnings).toMatchObject([{ id: 'catalog-constraint', cause: expect.stringContaining('needs a GPU') }]);
  });
});

test('a channel that names another package is a warning, and bundles that do are an error', async () => {
  const misnamed = async (schema) => [
    await catalogOf(
      packageBlobs('widget', { '1.0.0': {}, '1.1.0': { replaces: '1.0.0' } }).map((blob) =>
        blob.schema === schema ? { ...blob, package: 'Widget' } : blob,
      ),
    ),
  ];
  expect(ask(await misnamed('olm.channel'), { from: '1.0.0' }).warnings).toMatchObject([
    { id: 'catalog-bundle-unlisted', cause: expect.stringContaining('widget.v1.0.0') },
  ]);
  await expect(async () => ask(await misnamed('olm.bundle'))).rejects.toThrow(
    'it has no bundles; check that the catalog has olm.bundle blobs',
  );
});
