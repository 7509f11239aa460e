import { existsSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { App, Chart, Testing } from 'cdk8s';
import { loadSource, Operator } from '../../lib/api';
import { build } from '../../lib/build/build';
import { update } from '../../lib/commands/update/update';
import { Report } from '../../lib/diagnostics/report';
import { formatLock, parseLock } from '../../lib/lock/format';
import { formatSummary } from '../../lib/review/report/format';
import {
  inlineBlobs,
  inlineProperties,
  jsonStream,
  packageBlobs,
  publish,
  pushCatalog,
  widgetBundleFiles,
  widgetObjects,
} from '../sources/catalog/fixtures';
import { corpus, describeCorpus } from '../support/corpus';
import { readTree, scratch, writeFiles } from '../support/files';
import { pushImage, useRegistry } from '../support/registry';
import { describeWith } from '../support/tools';

const VERSIONS = ['1.0.0', '1.1.0', '2.0.0'];
const INLINE = { catalog: './catalog', package: 'widget', channel: 'stable' };

const emptyCache = () => void (process.env.OPSYNTH_CACHE_DIR = scratch());
beforeEach(emptyCache);

function project(source, files = {}, name = 'opsynth.yaml', folder = scratch()) {
  const [configFile, lockFile] = [join(folder, name), join(folder, 'opsynth.lock')];
  const self = {
    folder,
    lockFile,
    report: new Report(),
    setSource: (next) => writeFiles(folder, { [name]: JSON.stringify({ source: next }) }),
    setCatalog: (blobs) => writeFiles(folder, { 'catalog/index.json': jsonStream(blobs) }),
    build: async (check = false) =>
      (await build({ configFile, check, outdir: name === 'next.yaml' ? join(folder, 'next') : undefined }, self.report))
        .drift,
    async update({ package: name, ...options }: any = {}) {
      const { lines, review } = await update({ configFile, names: name ? [name] : [], ...options }, self.report);
      return { lines, summary: review ? formatSummary(review) : '' };
    },
    pins: () => parseLock(readFileSync(lockFile, 'utf8'), lockFile),
    versions: () => self.pins().map((pin) => pin.version),
    output: () => readTree(join(folder, 'dist')),
  };
  self.setSource(source);
  writeFiles(folder, files);
  return self;
}

/** Locked at 1.0.0, in a catalog that has since gained two versions. */
async function behind(source: object = INLINE) {
  const made = project(source);
  made.setCatalog(inlineBlobs(['1.0.0']));
  await made.build();
  made.setCatalog(inlineBlobs(VERSIONS));
  return made;
}

describe('build', () => {
  test('writes the lock once, and then keeps to it', async () => {
    const made = await behind();
    const before = readTree(made.folder);
    expect(made.pins()).toEqual([
      {
        kind: 'bundle',
        ...INLINE,
        name: 'widget.v1.0.0',
        version: '1.0.0',
        contentDigest: expect.stringMatching(/^sha256:/),
      },
    ]);
    expect(made.output()['widget.k8s.yaml']).toContain('olm.operatorframework.io/bundle-version: "1.0.0"');
    expect(made.report.text()).toContain('opsynth.lock now holds widget 1.0.0');
    emptyCache();
    expect([await made.build(), await made.build(true), readTree(made.folder)]).toEqual([[], [], before]);
  });

  test('warns of a version that was edited in the lock, since the digest decides', async () => {
    const made = await behind();
    writeFiles(made.folder, { 'opsynth.lock': formatLock([{ ...made.pins()[0], version: '2.0.0' }]) });
    await made.build();
    expect(made.report.warnings).toContainEqual(
      expect.objectContaining({ id: 'version-mismatch', cause: expect.stringMatching(/2\.0\.0.*1\.0\.0/) }),
    );
  });

  test('needs no catalog while the cache has the bundle, and says so when neither has it', async () => {
    const made = await behind();
    rmSync(join(made.folder, 'catalog'), { recursive: true });
    expect(await made.build(true)).toEqual([]);
    emptyCache();
    made.setCatalog(inlineBlobs(['1.1.0']));
    await expect(made.build).rejects.toThrow('the locked bundle widget.v1.0.0 is gone');
    made.setCatalog(
      packageBlobs('widget', { '1.0.0': { image: '', properties: inlineProperties(widgetObjects('1.0.1')) } }),
    );
    await expect(made.build).rejects.toThrow('the locked bundle widget.v1.0.0 has changed');
  });

  test('of an inline bundle works where the cache cannot be written', async () => {
    process.env.OPSYNTH_CACHE_DIR = join(scratch({ file: '' }), 'file');
    expect(await (await behind()).build(true)).toEqual([]);
  });

  test.each([
    [{ ...INLINE, version: '>=1.1' }, /it holds widget 1\.0\.0, but .*opsynth\.yaml asks for version '>=1\.1'/],
    [{ ...INLINE, channel: undefined }, /from channel stable, but .* asks for any channel/],
    [{ ...INLINE, package: 'gadget' }, /it holds package widget, but .* asks for package gadget/],
    [{ ...INLINE, catalog: './other' }, /from \.\/catalog, but .* asks for \.\/other/],
    ['oci://127.0.0.1:1/widget:1', /it holds package widget, but .* asks for oci:/],
  ])('with the source changed to %j fails, --check reports drift, and nothing is written', async (source, message) => {
    const made = await behind();
    made.setSource(source);
    const before = readTree(made.folder);
    await expect(made.build).rejects.toThrow(message);
    expect([await made.build(true), readTree(made.folder)]).toEqual([[expect.stringMatching(message)], before]);
  });

  test('accepts another spelling of the source, and a range that still holds the version', async () => {
    const made = await behind();
    made.setSource([
      { ...INLINE, catalog: [{ location: 'catalog/', priority: 3 }], channel: ['stable'], version: '1.x' },
    ]);
    expect(await made.build(true)).toEqual([]);
  });

  test('with --check reports a missing lock and a stale one, and writes neither', async () => {
    const made = await behind({ ...INLINE, version: '1.0.0' });
    rmSync(made.lockFile);
    expect([await made.build(true), existsSync(made.lockFile)]).toEqual([[`${made.lockFile}: missing`], false]);
    await made.build();
    writeFiles(made.folder, widgetBundleFiles('1.0.0'));
    made.setSource('.');
    expect((await made.build(true))[0]).toContain('does not list the sources');
    expect([await made.build(), existsSync(made.lockFile)]).toEqual([[], false]);
  });

  test('keeps the entries of two project files apart, and follows a renamed one', async () => {
    const first = await behind();
    const second = project(INLINE, {}, 'next.yaml', first.folder);
    await second.build();
    await first.build();
    expect(first.pins().map(({ config, version }) => [config, version])).toEqual([
      [undefined, '1.0.0'],
      ['next.yaml', '2.0.0'],
    ]);
    renameSync(join(first.folder, 'opsynth.yaml'), join(first.folder, 'old.yaml'));
    await project(INLINE, {}, 'old.yaml', first.folder).build();
    expect(first.pins().map(({ config, version }) => [config, version])).toEqual([
      ['next.yaml', '2.0.0'],
      ['old.yaml', '1.0.0'],
    ]);
  });

  test('names the version of each required package, and warns of a deprecation', async () => {
    const needs = { type: 'olm.package.required', value: { packageName: 'store', versionRange: '<2.0.0' } };
    const made = project(INLINE);
    made.setCatalog([
      ...packageBlobs('widget', {
        '1.0.0': { deprecated: true, properties: [needs, ...inlineProperties(widgetObjects('1.0.0'))] },
      }),
      ...packageBlobs('store', { '1.5.0': {}, '2.0.0': {} }),
    ]);
    await made.build();
    expect(made.report.text()).toMatch(/install package store at version 1\.5\.0[^]*is deprecated: "It loses data\."/);
  });
});

describe('update', () => {
  test('takes one hop at a time, and ends with the review', async () => {
    const made = await behind();
    const output = made.output();
    expect((await made.update()).lines.slice(0, 2)).toEqual([
      'widget: 1.0.0 -> 1.1.0',
      expect.stringContaining('further hops: 1.1.0 -> 2.0.0'),
    ]);
    expect([made.versions(), made.output()]).toEqual([['1.1.0'], output]);
    expect((await made.update()).summary).toMatch(/Verdict: risky[^]*gains get, list on secrets/);
    expect(await made.update()).toEqual({
      lines: ['widget: 2.0.0 is up to date', `${made.lockFile} is unchanged.`],
      summary: '',
    });
  });

  test.each([
    [{ latest: true }, '2.0.0', '1.0.0 -> 1.1.0 -> 2.0.0 (2 hops at once'],
    [{ latest: true, to: '<2' }, '1.1.0', '1.0.0 -> 1.1.0'],
    [{ force: true }, '2.0.0', '1.0.0 -> 2.0.0 (forced'],
    [{ to: '1.0.0' }, '1.0.0', 'up to date within its version range, which keeps out 2.0.0'],
  ])('with %j goes to %s', async (options, version, line) => {
    const made = await behind();
    expect([(await made.update(options)).lines[0], made.versions()]).toEqual([
      expect.stringContaining(line),
      [version],
    ]);
  });

  test("says so when OLM's hop leads into a dead end", async () => {
    const made = await behind();
    const release = (version, replaces) => ({
      [version]: { replaces, image: '', properties: inlineProperties(widgetObjects(version)) },
    });
    made.setCatalog(
      packageBlobs('widget', {
        ...release('1.1.0', '1.0.0'),
        ...release('1.5.0', '1.0.0'),
        ...release('2.0.0', '1.1.0'),
      }),
    );
    expect((await made.update()).lines.slice(0, 2)).toEqual([
      'widget: 1.0.0 -> 1.5.0',
      expect.stringContaining('another way goes further: 1.1.0 -> 2.0.0'),
    ]);
  });

  test('leaves the graph only by force, and the range never', async () => {
    const made = await behind();
    await expect(() => made.update({ to: '2.0.0' })).rejects.toThrow('it takes 2 hops (1.0.0 -> 1.1.0 -> 2.0.0)');
    await made.update({ latest: true });
    made.setSource({ ...INLINE, version: '1.x' });
    await expect(made.update).rejects.toThrow(
      "no path leads from 2.0.0 to them: choose another version or channel, or leave the graph with 'opsynth update --force'",
    );
    await expect(() => made.update({ force: true, to: '2.0.0' })).rejects.toThrow(
      "version range '1.x' and '2.0.0' removed the last 3",
    );
    await made.update({ force: true, to: '1.0.0' });
    expect([made.versions(), await made.build(true)]).toEqual([['1.0.0'], []]);
  });

  test('keeps the lock when the new bundle does not load, and moves it when only the old one is lost', async () => {
    const made = await behind();
    made.setCatalog(packageBlobs('widget', { '1.1.0': { replaces: '1.0.0', image: '' } }));
    await expect(made.update).rejects.toThrow('has neither an image nor an inline ClusterServiceVersion');
    expect(made.versions()).toEqual(['1.0.0']);
    emptyCache();
    made.setCatalog(
      packageBlobs('widget', {
        '1.1.0': { replaces: '1.0.0', image: '', properties: inlineProperties(widgetObjects('1.1.0')) },
      }),
    );
    expect([(await made.update()).summary, made.versions(), made.report.text()]).toEqual([
      '',
      ['1.1.0'],
      expect.stringContaining('the change is not reviewed'),
    ]);
  });

  test('moves only the package that is named', async () => {
    const objects = (version) =>
      JSON.parse(JSON.stringify(widgetObjects(version)).replaceAll('widget', 'gadget').replaceAll('Widget', 'Gadget'));
    const release = (version, index) => [
      version,
      { replaces: VERSIONS[index - 1], image: '', properties: inlineProperties(objects(version)) },
    ];
    const gadget = (versions) => packageBlobs('gadget', Object.fromEntries(versions.map(release)));
    const made = project([INLINE, { ...INLINE, package: 'gadget' }]);
    made.setCatalog([...inlineBlobs(['1.0.0']), ...gadget(['1.0.0'])]);
    await made.build();
    made.setCatalog([...inlineBlobs(VERSIONS), ...gadget(VERSIONS)]);
    await expect(() => made.update({ to: '1.1.0' })).rejects.toThrow('there are several packages');
    await expect(() => made.update({ package: 'other' })).rejects.toThrow('name one of widget, gadget');
    await made.update({ package: 'gadget' });
    await made.build();
    const yaml = made.output()['widget.k8s.yaml'];
    const recorded = yaml.match(/(?<=bundle-name: ).*/g).sort();
    expect([made.versions(), recorded]).toEqual([
      ['1.0.0', '1.1.0'],
      ['gadget.v1.1.0', 'widget.v1.0.0'],
    ]);
  });
});

describe('the lock file', () => {
  const pin = {
    kind: 'bundle',
    package: 'widget',
    name: 'widget.v1.0.0',
    version: '1.0.0',
    catalog: '.',
    channel: '1.10',
    image: 'a.test/b:1',
    digest: `sha256:${'0'.repeat(64)}`,
  };
  const text = formatLock([pin]);

  test('reads back what was written', () => {
    expect(parseLock(text, 'lock')).toEqual([pin]);
  });

  test.each([
    [
      text.replace('opsynth/v1', 'opsynth/v3'),
      "lock: this opsynth does not read the format 'opsynth/v3'; upgrade opsynth",
    ],
    ['', "lock: it is not one document with 'apiVersion' and lists"],
    [`<<<<<<< HEAD\n${text}`, 'resolve the merge conflict'],
    [text.replace('sha256:0', 'sha256:../'), "lock:6: 'digest' is not valid"],
    [text.replace(/ {2}digest.*\n/, ''), "'digest' is missing"],
    [text.replace('"1.0.0"', '"1.0"'), "lock:10: 'version' is not valid"],
  ])('refuses damage: %#', (damaged, message) => {
    expect(() => parseLock(damaged, 'lock')).toThrow(message);
  });

  test('checked out with CRLF and a mark is not drift', async () => {
    const made = await behind();
    writeFiles(made.folder, {
      'opsynth.lock': `\uFEFF${readFileSync(made.lockFile, 'utf8').replaceAll('\n', '\r\n')}`,
    });
    expect(await made.build(true)).toEqual([]);
  });
});

describeWith('crane')('images', () => {
  const registry = useRegistry();

  test('a moved tag changes nothing until update, even with an empty cache', async () => {
    const image = `${registry.host}/moving:stable`;
    const { digest } = await pushImage(image, [widgetBundleFiles('1.0.0')]);
    const made = project(`oci://${image}`);
    await made.build();
    expect(made.output()['widget.k8s.yaml']).toContain(`${image}@${digest}`);
    await pushImage(image, [widgetBundleFiles('1.1.0')]);
    emptyCache();
    expect(await made.build(true)).toEqual([]);
    expect((await made.update()).lines[0]).toBe('widget: 1.0.0 -> 1.1.0');
    await pushImage(image, [{ ...widgetBundleFiles('1.1.0'), note: 'rebuilt' }]);
    expect((await made.update()).lines[0]).toMatch(/^widget: 1\.1\.0 has new content \(sha256:\w+ -> sha256:\w+\)$/);
  });

  test('an inline bundle comes from the catalog image that it was locked in', async () => {
    await pushCatalog(registry.host, inlineBlobs(['1.0.0']));
    const made = project({ ...INLINE, catalog: `oci://${registry.host}/catalog:latest` });
    await made.build();
    await pushCatalog(registry.host, inlineBlobs(['3.0.0']));
    emptyCache();
    expect(await made.build(true)).toEqual([]);
  });

  test('a bundle whose inline copy lacks its CRDs is pulled, and one that is not what the catalog says is told', async () => {
    const image = `${registry.host}/partial:1`;
    const { digest } = await pushImage(image, [widgetBundleFiles('1.1.0')]);
    const made = project(INLINE);
    made.setCatalog(
      packageBlobs('widget', { '1.0.0': { image, properties: inlineProperties(widgetObjects('1.0.0').slice(1)) } }),
    );
    await made.build();
    expect([made.pins()[0].digest, made.report.text()]).toEqual([
      digest,
      expect.stringContaining('the catalog says widget 1.0.0, but the bundle is widget 1.1.0'),
    ]);
  });

  test('an error in a bundle names the image, not the cache', async () => {
    await pushImage(`${registry.host}/broken:1`, [
      { ...widgetBundleFiles('1.0.0'), 'manifests/a.yaml': 'a: b\n c: d\n' },
    ]);
    expect(() => loadSource(`oci://${registry.host}/broken:1`)).toThrow(
      new RegExp(`^${registry.host}/broken:1/manifests/a.yaml:2: the YAML is broken`),
    );
  });

  test("a catalog image works inside cdk8s' synchronous synth", async () => {
    await publish(registry.host, VERSIONS);
    const chart = new Chart(new App(), 'chart');
    new Operator(chart, 'Widget', {
      ...loadSource({ catalog: `oci://${registry.host}/catalog`, package: 'widget', version: '1.x' }),
      namespace: 'team',
    });
    const deployment = Testing.synth(chart).find((object) => object.kind === 'Deployment');
    expect([deployment.metadata.namespace, deployment.spec.template.spec.containers[0].image]).toEqual([
      'team',
      'example.com/widget:1.1.0',
    ]);
  });
});

describeCorpus()('a real catalog of inline bundles', () => {
  test('is locked, rebuilt from the cache, and followed to its head', async () => {
    const source = {
      catalog: corpus('catalogs/multiarch-tuning'),
      package: 'multiarch-tuning-operator',
      channel: 'stable',
    };
    const made = project({ ...source, version: '1.2.2' });
    await made.build();
    made.setSource(source);
    expect(await made.build(true)).toEqual([]);
    expect((await made.update({ latest: true })).lines[0]).toContain('1.2.2 -> 1.3.0 -> 1.3.1 -> 1.3.2 -> 1.3.3');
  });
});
