/** `init --cdk8s`. test/cluster/starter.test.ts installs its project with npm. */
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { extract } from 'tar';
import { repository } from '../review/repository';
import { inlineBlobs, yamlStream } from '../sources/catalog/fixtures';
import { readTree, scratch } from '../support/files';
import { WIDGET } from '../support/operators';
import { describeWith, opsynth, ROOT, run, runOk, tool } from '../support/tools';

const install = readFileSync(WIDGET, 'utf8');
const init = (cwd, ...args) => opsynth(['init', '--cdk8s', ...args], { cwd });

/** What `npm install` would leave, from the tarball that init wrote and our own dependencies. */
function installed(cwd) {
  const modules = join(cwd, 'node_modules');
  mkdirSync(join(modules, 'opsynth'), { recursive: true });
  const [tarball] = readdirSync(join(cwd, 'vendor'));
  extract({ file: join(cwd, 'vendor', tarball), cwd: join(modules, 'opsynth'), strip: 1, sync: true });
  for (const name of readdirSync(join(ROOT, 'node_modules')).filter((one) => one !== 'opsynth')) {
    symlinkSync(join(ROOT, 'node_modules', name), join(modules, name));
  }
}

describeWith('kustomize', 'actionlint')('the project', () => {
  test('in a package of ES modules, with an awkward source and flags, synthesizes what render prints and passes its test', () => {
    const source = "it's `a` ${b}.yaml";
    const cwd = scratch({ [source]: install, 'package.json': '{"type": "module"}' });
    const flags = ['-n', 'a', '--scope', 'namespaced', '--watch-namespace', 'b'];
    expect(init(cwd, source, ...flags).status).toBe(0);
    installed(cwd);

    const PATH = [dirname(tool('kustomize')), process.env.PATH].join(delimiter);
    expect(run('npm', ['test'], { cwd, env: { PATH } })).toMatchObject({
      status: 0,
      stderr: expect.stringContaining('3 passed, 3 total'),
    });
    runOk(process.execPath, ['node_modules/opsynth/bin/opsynth.js', 'synth', '--app', 'node build/main.js'], { cwd });
    expect(readTree(join(cwd, 'dist'))['prod/widget-controller.k8s.yaml']).toBe(
      opsynth(['render', WIDGET, ...flags]).stdout,
    );
  });

  test.each(['.', 'platform/my operators'])(
    'in %j has a workflow that actionlint passes, against the packaged Action',
    (path) => {
      const { folder } = repository({ [`${path}/install.yaml`]: install });
      init(join(folder, path), 'install.yaml');
      installed(join(folder, path));
      const workflow = join(path, '.github/workflows/opsynth.yml');
      const [, uses] = /uses: "?(\.\/[^"\n]*)/.exec(readFileSync(join(folder, workflow), 'utf8'));

      expect(readdirSync(join(folder, uses))).toContain('action.yml');
      expect(run(tool('actionlint'), [workflow], { cwd: folder })).toMatchObject({ status: 0, stdout: '' });
    },
  );
});

test('git shows the combined YAML, collapses its copies, and takes dist/', () => {
  const { folder, git } = repository({});
  init(folder);
  const isGenerated = (path) => git('check-attr', 'linguist-generated', path).endsWith(': set');

  expect(['dist/dev/a.k8s.yaml', 'dist/dev/split/admin.k8s.yaml'].map(isGenerated)).toEqual([false, true]);
  expect(git('check-ignore', 'dist/dev/a.k8s.yaml', 'build/main.js')).toBe('build/main.js');
});

test('a package of a catalog is held to its version, since an app has no lock', () => {
  const cwd = scratch({ 'catalog/index.yaml': yamlStream(inlineBlobs(['1.0.0', '1.1.0'])) });
  init(cwd, 'catalog', '--package', 'widget');

  expect(readTree(cwd)['main.ts']).toContain("{ catalog: './catalog', package: 'widget', version: '1.1.0' }");
});

describeWith('helm4')('a chart', () => {
  test("is rendered for each environment's namespace, with the values that were given", () => {
    const cwd = scratch({
      'chart/Chart.yaml': 'apiVersion: v2\nname: w\nversion: 1.0.0',
      'chart/templates/a.yaml':
        'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  at: {{ .Values.word }}-{{ .Release.Namespace | b64enc }}',
      'values.yaml': 'word: given',
    });
    const env = { PATH: [dirname(tool('helm4')), process.env.PATH].join(delimiter) };
    opsynth(['init', '--cdk8s', 'chart', '--values', 'values.yaml', '-n', 'abc'], { cwd, env });
    installed(cwd);

    runOk(process.execPath, ['node_modules/opsynth/bin/opsynth.js', 'synth'], { cwd, env });

    expect(readTree(join(cwd, 'dist'))['dev/w.k8s.yaml']).toContain(`given-${btoa('abc')}`);
  });
});

test('package.json is added to in its own style, and no other file changes', () => {
  const manifest = {
    name: 'ours',
    scripts: { test: 'echo "Error: no test specified" && exit 1', synth: 'make' },
    devDependencies: { opsynth: 'git+https://git.example.com/opsynth.git', jest: '29' },
  };
  const kept = { '.gitignore': 'node_modules/\r\ndist\r\n', 'overlays/team-a/kustomization.yaml': 'mine' };
  const text = `\uFEFF${JSON.stringify(manifest, undefined, '\t').replaceAll('\n', '\r\n')}`;
  const cwd = scratch({ ...kept, 'package.json': text });

  const { status, stderr } = init(cwd);

  const after = readTree(cwd);
  expect([status, after]).toEqual([0, expect.objectContaining(kept)]);
  expect(after['package.json']).toMatch(/^\{\r\n\t"name"/);
  expect(JSON.parse(after['package.json'])).toMatchObject({
    scripts: { test: expect.stringContaining('jest'), synth: 'make' },
    dependencies: expect.not.objectContaining({ opsynth: expect.anything() }),
    devDependencies: { ...manifest.devDependencies, typescript: expect.any(String) },
  });
  expect(readdirSync(cwd)).not.toContain('vendor');
  for (const fact of ["'synth'", '/build', 'lists dist', 'overlays/team-a']) expect(stderr).toContain(fact);
});

test.each([
  { files: { 'main.ts': 'mine' }, args: [], said: 'main.ts' },
  { files: { 'package.json': '{' }, args: [], said: 'package.json' },
  { files: { overlays: 'a file', 'package.json': '{}' }, args: [], said: 'overlays' },
  { files: { 'dist/install.yaml': install }, args: ['dist/install.yaml'], said: 'dist/' },
  { files: { 'install.yaml': install }, args: ['.'], said: 'subfolder' },
  { files: {}, args: ['absent.yaml'], said: 'absent.yaml' },
  { files: {}, args: ['--package', 'widget'], said: 'source' },
])('refuses, naming $said, and changes nothing', ({ files, args, said }) => {
  const cwd = scratch(files);
  const names = readdirSync(cwd);

  expect(init(cwd, ...args)).toMatchObject({ status: 2, stderr: expect.stringContaining(said) });
  expect([readTree(cwd), readdirSync(cwd)]).toEqual([files, names]);
});
