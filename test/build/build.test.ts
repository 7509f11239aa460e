/** What a build does to a folder that it does not have to itself. */
import { chmodSync, readFileSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { App, Chart } from 'cdk8s';
import { loadSource, Operator, writeOutputs } from '../../lib';
import { build } from '../../lib/build/build';
import { Report } from '../../lib/diagnostics/report';
import { repository } from '../review/repository';
import { readTree, scratch, writeFiles } from '../support/files';
import { WIDGET } from '../support/operators';
import { describeWith, ROOT, run } from '../support/tools';

const install = readFileSync(WIDGET, 'utf8');
const settings = (name) => `{apiVersion: v1, kind: ConfigMap, metadata: {name: ${name}, namespace: a}}`;

async function built(cwd, { config = 'opsynth.yaml', out = 'dist', check = false } = {}) {
  const report = new Report();
  const { drift } = await build({ configFile: join(cwd, config), outdir: join(cwd, out), check }, report);
  const unlisted = report.warnings.filter(({ id }) => id === 'output-not-listed').map(({ place }) => place);
  return { drift, unlisted, said: report.text() };
}

async function builtOnce(more = '') {
  const cwd = scratch({ 'in.yaml': install, 'opsynth.yaml': `source: in.yaml\nname: one\n${more}` });
  await built(cwd);
  return cwd;
}

describe('its own input', () => {
  async function expectRefused(config) {
    const cwd = await builtOnce('scope: namespaced\noutputs: {split: true}');
    symlinkSync('dist', join(cwd, 'link'));
    writeFiles(cwd, {
      'opsynth.yaml': config,
      'base/kustomization.yaml': 'resources: [../dist]',
      'linked/a.yaml': settings('a'),
    });
    symlinkSync('../dist/one.k8s.yaml', join(cwd, 'linked/b.yaml'));
    const before = readTree(cwd);

    await expect(() => built(cwd)).rejects.toThrow(/the build reads this|also the source/);
    expect(readTree(cwd)).toEqual(before);
  }

  test.each([
    'source: dist/one.k8s.yaml\nname: one\nnamespace: b',
    'source: dist/one.k8s.yaml\nname: two',
    'source: link/one.k8s.yaml\nname: two',
    'source: link',
    'source: linked',
    'source: [dist/split/admin.k8s.yaml, dist/split/tenant.k8s.yaml]',
  ])('is not replaced or deleted: %j', (config) => expectRefused(config));

  describeWith('kustomize')('behind a kustomization', () => {
    test('is not replaced', () => expectRefused('source: base\nnamespace: b'));
  });

  test('may lie beside the output', async () => {
    const cwd = scratch({ 'in.yaml': install, 'opsynth.yaml': 'source: in.yaml' });
    await built(cwd, { out: '.' });

    expect(await built(cwd, { out: '.', check: true })).toMatchObject({ drift: [], unlisted: [] });
  });

  test('is safe from the library too', async () => {
    const outdir = join(await builtOnce(), 'dist');
    const operator = new Operator(new Chart(new App(), 'a'), 'A', { ...loadSource(outdir), name: 'two' });

    expect(() => writeOutputs(operator, { outdir, quiet: true })).toThrow('would also delete');
  });
});

describe("another project's output", () => {
  const FILES = { 'kiln.in.yaml': settings('kiln'), 'glaze.in.yaml': settings('glaze') };
  const config = (name, up = '') => `source: ${up}${name}.in.yaml\nname: ${name}`;

  test.each([
    { 'kiln.yaml': config('kiln'), 'glaze.yaml': config('glaze') },
    { 'opsynth.yaml': config('kiln'), 'glaze.yaml': config('glaze') },
    { 'dev.yaml': config('kiln'), 'prod.yaml': `${config('kiln')}\nnamespace: prod` },
    { 'opsynth.yaml': config('kiln'), 'prod.yaml': `${config('kiln')}\nnamespace: prod` },
    { 'dev é.yaml': config('kiln'), 'opsynth.yaml': `${config('kiln')}\nnamespace: prod` },
    { 'a/opsynth.yaml': config('kiln', '../'), 'b/opsynth.yaml': config('glaze', '../') },
  ])('is not replaced: %j', async (configs) => {
    const [cwd, [first, second]] = [scratch({ ...FILES, ...configs }), Object.keys(configs)];
    await built(cwd, { config: first });
    const before = readTree(cwd);

    await expect(() => built(cwd, { config: second })).rejects.toThrow(/another project file.*kiln\.k8s\.yaml/);
    expect(readTree(cwd)).toEqual(before);
  });

  test('a renamed project file or operator keeps its folder', async () => {
    const cwd = scratch({ ...FILES, 'a/kiln.yaml': config('kiln', '../') });
    await built(cwd, { config: 'a/kiln.yaml' });
    renameSync(join(cwd, 'a/kiln.yaml'), join(cwd, 'a/oven.yaml'));
    await built(cwd, { config: 'a/oven.yaml' });
    writeFiles(cwd, { 'a/oven.yaml': 'source: ../kiln.in.yaml\nname: oven' });

    expect((await built(cwd, { config: 'a/oven.yaml' })).said).toContain('kiln.k8s.yaml');
    expect(Object.keys(readTree(cwd)).filter((path) => /^dist.[^/]*k8s/.test(path))).toEqual(['dist/oven.k8s.yaml']);
  });

  test('a folder whose index names no project file is current, and can be built', async () => {
    const cwd = scratch({ ...FILES, 'kiln.yaml': config('kiln') });
    await built(cwd, { config: 'kiln.yaml' });
    const first = readTree(cwd);
    writeFiles(cwd, { 'dist/.opsynth-files': first['dist/.opsynth-files'].replace(' Project file: kiln.yaml', '') });

    expect((await built(cwd, { config: 'kiln.yaml', check: true })).drift).toEqual([]);
    await built(cwd, { config: 'kiln.yaml' });
    expect(readTree(cwd)).toEqual(first);
  });

  test('two operators of one app cannot share a folder', () => {
    const [chart, outdir] = [new Chart(new App(), 'a'), scratch()];
    const [one, two] = ['one', 'two'].map((name) => new Operator(chart, name, { ...loadSource(WIDGET), name }));
    writeOutputs(one, { outdir, quiet: true });

    expect(() => writeOutputs(two, { outdir: `${outdir}/.`, quiet: true })).toThrow('a/one');
    expect(Object.keys(readTree(outdir))).toContain('one.k8s.yaml');
  });
});

describe('a folder that it may not use', () => {
  /** Root ignores modes, so it gives up that right. */
  function plainly(cwd, ...args) {
    const asUser = process.getuid() === 0 ? ['setpriv', '--bounding-set=-dac_override,-dac_read_search'] : [];
    return run('env', [...asUser, process.execPath, join(ROOT, 'bin/opsynth.js'), ...args], { cwd });
  }

  test.each([
    { path: 'dist', mode: 0, args: ['build', '--check'] },
    { path: 'dist/helm', mode: 0, args: ['build', '--check'] },
    { path: 'dist/one.k8s.yaml', mode: 0, args: ['build', '--check'] },
    { path: 'dist/relocate', mode: 0o555, args: ['build'] },
    { path: 'dist/helm/one/templates', mode: 0o555, args: ['build'] },
  ])('$args with $path at mode $mode exits 2, names it and changes nothing', async ({ path, mode, args }) => {
    const cwd = await builtOnce('outputs: {helm: {}}');
    writeFiles(cwd, { 'opsynth.yaml': 'source: in.yaml\nname: one\nscope: namespaced\nnamespace: b' });
    writeFiles(cwd, { 'in.yaml': settings('a') });
    const before = readTree(cwd);
    chmodSync(join(cwd, path), mode);

    const { status, stderr } = plainly(cwd, ...args);

    chmodSync(join(cwd, path), 0o755);
    expect([status, stderr]).toEqual([2, expect.stringMatching(`error: ${path}.*: permission denied`)]);
    expect(readTree(cwd)).toEqual(before);
  });
});

describe('git', () => {
  test('files that it checked out with CRLF are current, and stay as they are', async () => {
    const cwd = await builtOnce('outputs: {helm: {}, olm: {}}');
    const converted = Object.entries(readTree(cwd)).map(([path, text]) => [path, text.replaceAll('\n', '\r\n')]);
    writeFiles(cwd, Object.fromEntries(converted));

    expect((await built(cwd, { check: true })).drift).toEqual([]);
    await built(cwd);
    expect(readTree(cwd)).toEqual(Object.fromEntries(converted));
  });

  async function merging() {
    const repo = repository({ 'in.yaml': install });
    const as = async (name) => {
      writeFiles(repo.folder, { 'opsynth.yaml': `source: in.yaml\nname: ${name}\noutputs: {helm: {}}\n` });
      await built(repo.folder);
      repo.commit();
    };
    await as('base');
    repo.git('checkout', '--quiet', '-b', 'side');
    await as('blue');
    repo.git('checkout', '--quiet', 'main');
    await as('amber');
    const wanted = readTree(join(repo.folder, 'dist'));
    expect(() => repo.git('-c', 'merge.conflictStyle=diff3', 'merge', 'side')).toThrow('CONFLICT');
    repo.git('checkout', '--ours', 'opsynth.yaml');
    return { ...repo, wanted };
  }

  test.each([
    { index: 'conflicted', restored: 'opsynth.yaml' },
    { index: 'taken from one side', restored: 'dist/.opsynth-files' },
  ])('in a merge with the index $index, a build leaves nothing of the other side', async ({ restored }) => {
    const { folder, git, wanted } = await merging();
    git('checkout', '--ours', restored);

    expect((await built(folder)).unlisted).toEqual([]);
    expect(readTree(join(folder, 'dist'))).toEqual(wanted);
  });

  test('what a committed merge left behind is named, and kept', async () => {
    const { folder, git, commit } = await merging();
    git('checkout', '--ours', 'dist/.opsynth-files');
    git('checkout', 'side', '--', 'dist/blue.k8s.yaml');
    commit();

    expect((await built(folder)).unlisted).toContain(join(folder, 'dist/blue.k8s.yaml'));
    expect((await built(folder, { check: true })).unlisted).toContain(join(folder, 'dist/blue.k8s.yaml'));
  });
});
