import { chmodSync, cpSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readTree, scratch, writeFiles } from './support/files';
import { objectsOf, WIDGET } from './support/operators';
import { INSTALLS, npmInstall } from './support/package';
import { describeWith, ROOT, run, runOk, tool } from './support/tools';

const APP = `
import { App, Chart, JsonPatch } from 'cdk8s';
import { loadSource, Operator, PorterOperator } from 'opsynth';

const app = new App({ outdir: 'out' });
const widget = new Operator(new Chart(app, 'widget', { disableResourceNameHashes: true }), 'Widget', { ...loadSource('install.yaml'), namespace: 'widgets' });
widget.object('Deployment', 'widget-controller').addJsonPatch(JsonPatch.add('/spec/minReadySeconds', 5));
new PorterOperator(new Chart(app, 'porter', { disableResourceNameHashes: true }), 'Porter', { scope: 'namespaced' });
app.synth();
`;

test.each(INSTALLS)(
  'installed from $name, the command runs and a stock cdk8s app synthesizes',
  ({ spec }) => {
    const cwd = scratch({
      'package.json': '{"private": true}',
      'install.yaml': readFileSync(WIDGET),
      'app.mjs': APP,
      'app.mts': APP,
    });
    npmInstall(cwd, spec());
    const command = join(cwd, 'node_modules/.bin/opsynth');

    runOk(command, ['init', 'install.yaml'], { cwd });
    writeFiles(cwd, { 'opsynth.yaml': `${readFileSync(join(cwd, 'opsynth.yaml'))}outputs: {helm: {}, olm: {}}\n` });
    runOk(command, ['build'], { cwd });
    runOk(process.execPath, ['app.mjs'], { cwd });

    const out = readTree(join(cwd, 'out'));
    expect(run(command, ['review', 'install.yaml', 'dist'], { cwd }).status).toBe(0);
    expect(objectsOf(out['widget.k8s.yaml']).find(({ kind }) => kind === 'Deployment').spec.minReadySeconds).toBe(5);
    expect(objectsOf(out['porter.k8s.yaml'])).toEqual(
      objectsOf(readFileSync(join(ROOT, 'dist/namespaced/porter-operator.k8s.yaml'), 'utf8')),
    );
    const types = [
      '--noEmit',
      '--strict',
      '--module',
      'node20',
      '--types',
      'node',
      '--typeRoots',
      join(ROOT, 'node_modules/@types'),
      'app.mts',
    ];
    expect(run(join(ROOT, 'node_modules/.bin/tsc'), types, { cwd })).toMatchObject({ status: 0, stdout: '' });
  },
  600_000,
);

describe('the bundled command', () => {
  const RENDER = ['render', WIDGET, '-n', 'moved'];
  const expected = () =>
    runOk(process.execPath, [join(ROOT, 'bin/opsynth.js'), ...RENDER], { env: { OPSYNTH_DEBUG: '1' } });

  /** The command alone, with no package that it could load. */
  function copy() {
    const cwd = scratch();
    const folder = join(cwd, 'build/lib/cli');
    const names = readdirSync(join(ROOT, 'build/lib/cli')).filter((name) => name.startsWith('bundled'));
    for (const path of ['package.json', 'bin', ...names.map((name) => `build/lib/cli/${name}`)]) {
      cpSync(join(ROOT, path), join(cwd, path), { recursive: true });
    }
    chmodSync(folder, 0o755);
    return {
      folder,
      bundle: join(folder, 'bundled.js'),
      cache: join(
        folder,
        names.find((name) => name.endsWith('.cache')),
      ),
      render: () => runOk(process.execPath, ['bin/opsynth.js', ...RENDER], { cwd }),
      isCached: () =>
        runOk(process.execPath, ['-p', "require('./bin/load-bundle').loadBundle().isCached"], { cwd }).trim(),
    };
  }

  test('renders from its code cache, and loads no package', () => {
    const { render, isCached } = copy();
    expect(isCached()).toBe('true');
    expect(render()).toBe(expected());
  });

  test('has the licences of the packages in it', () => {
    const text = readFileSync(join(ROOT, 'build/lib/cli/bundled.js'), 'utf8');
    for (const file of ['commander/LICENSE', 'ignore/LICENSE-MIT', 'js-yaml/LICENSE']) {
      expect(text.includes(readFileSync(join(ROOT, 'node_modules', file), 'utf8').trim())).toBe(true);
    }
  });

  test.each<[string, (files: ReturnType<typeof copy>) => void]>([
    ['of another Node.js', ({ cache }) => renameSync(cache, cache.replace(process.version, 'v1.0.0'))],
    [
      'of another bundle of the same length',
      ({ bundle }) => writeFileSync(bundle, readFileSync(bundle, 'utf8').replace('This file', 'THIS FILE')),
    ],
    ['that is cut short', ({ cache }) => writeFileSync(cache, readFileSync(cache).subarray(0, -1000))],
    ['that others can write', ({ cache }) => chmodSync(cache, 0o666)],
    ['in a folder that others can write', ({ folder }) => chmodSync(folder, 0o777)],
  ])('does without a code cache %s', (_name, change) => {
    const files = copy();
    change(files);
    expect(files.isCached()).toBe('false');
    expect(files.render()).toBe(expected());
  });
});

describeWith('actionlint')('the workflows', () => {
  test('pass actionlint', () => {
    expect(
      run(
        tool('actionlint'),
        readdirSync(join(ROOT, '.github/workflows')).map((name) => `.github/workflows/${name}`),
        { cwd: ROOT },
      ),
    ).toMatchObject({ status: 0, stdout: '' });
  });
});
