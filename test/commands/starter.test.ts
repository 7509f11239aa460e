/** `init --cdk8s`. test/cluster/starter.test.ts installs its project with npm. */
import { mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { extract } from 'tar';
import { repository } from '../review/repository';
import { inlineBlobs, yamlStream } from '../sources/catalog/fixtures';
import { readTree, scratch, writeFiles } from '../support/files';
import { objectsOf, WIDGET } from '../support/operators';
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

const synth = (cwd, env = {}) => run(process.execPath, ['node_modules/opsynth/bin/opsynth.js', 'synth'], { cwd, env });

describe('an operator of your own', () => {
  let cwd, git, first;
  beforeAll(() => {
    ({ folder: cwd, git } = repository({}));
    init(cwd, '--new', 'glaze-mixer-operator');
    installed(cwd);
    first = synth(cwd);
  });

  test('is synthesized in both scopes with no warning', () => {
    const kindsIn = (scope) =>
      objectsOf(readTree(join(cwd, 'dist', scope))['glaze-mixer-operator.k8s.yaml']).map(({ kind }) => kind);

    expect(first).toMatchObject({ status: 0, stderr: '' });
    expect(kindsIn('cluster')).toEqual(expect.arrayContaining(['CustomResourceDefinition', 'ClusterRole', 'Service']));
    expect(kindsIn('namespaced')).not.toContain('ClusterRole');
  });

  test('has snapshots that git keeps, and runs the tests that exist, in any folder', () => {
    const failing = "test('fails', () => expect(1).toBe(2));";
    writeFiles(cwd, { 'test/deep.test.ts': failing });
    expect(run('npm', ['test'], { cwd, env: { CI: 'false' } })).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/FAIL test\/deep.test.ts[^]*Tests: +1 failed/),
    });
    expect(git('ls-files', '--others', '--exclude-standard')).toContain('__snapshots__/main.test.ts.snap');

    rmSync(join(cwd, 'test'), { recursive: true });
    expect(run('npx', ['jest', '--listTests'], { cwd }).stdout.trim()).toMatch(/^\S*\/main.test.ts$/);
  });

  test("keeps dist/ under 'cdk8s synth --stdout', where a validation plugin gets the combined YAML", () => {
    const plugin = `exports.Check = class {
      async validate({ manifests, report }) {
        console.error('checked', manifests.map((path) => path.split('/').slice(-2).join('/')).join());
        report.submit('failure');
      }
    };`;
    const validations = [{ package: scratch({ 'index.js': plugin }), class: 'Check', version: '1.0.0' }];
    const settings = readFileSync(join(cwd, 'cdk8s.yaml'), 'utf8');
    writeFiles(cwd, { 'cdk8s.yaml': `${settings}validations: ${JSON.stringify(validations)}` });
    const before = readTree(join(cwd, 'dist'));

    expect(
      run('npx', ['cdk8s', 'synth', '--stdout', '--no-check-upgrade', '--app', 'node build/main.js'], { cwd }),
    ).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(
        'checked cluster/glaze-mixer-operator.k8s.yaml,namespaced/glaze-mixer-operator.k8s.yaml\n',
      ),
    });
    expect(readTree(join(cwd, 'dist'))).toEqual(before);
  });

  describeWith('kustomize')('with a webhook and a Secret that is made in the cluster', () => {
    const change = (from, to) =>
      writeFiles(cwd, { 'main.ts': readFileSync(join(cwd, 'main.ts'), 'utf8').replace(from, to) });

    test('each warning names its install, and a copy of the overlay shares only the CRD', () => {
      change('Schema, writeOutputs', 'Schema, Webhook, writeOutputs');
      change(
        '// new Webhook',
        "operator.addEnv('A', { valueFrom: { secretKeyRef: { name: 'a', key: 'a' } } });\nnew Webhook",
      );
      const overlay = readFileSync(join(cwd, 'overlays/team-a/kustomization.yaml'), 'utf8');
      writeFiles(cwd, { 'overlays/team-c/kustomization.yaml': overlay.replaceAll('team-a', 'team-c') });

      expect(synth(cwd).stderr).toMatch(/\(in dist\/namespaced\).*'accept'.*\n.*\(in dist\/cluster\)/);
      const [a, c] = ['team-a', 'team-c'].map((team) =>
        objectsOf(run(tool('kustomize'), ['build', `overlays/${team}`], { cwd }).stdout).map(
          ({ kind, metadata }) => `${kind} ${metadata.namespace} ${metadata.name}`,
        ),
      );
      expect(a.filter((one) => c.includes(one))).toEqual([expect.stringMatching(/^CustomResourceDefinition/)]);
    });

    test('an error shows its message and the line of main.ts', () => {
      change("'/validate'", "'validate'");
      const line =
        readFileSync(join(cwd, 'main.ts'), 'utf8')
          .split('\n')
          .findIndex((one) => one.includes("'validate'")) + 1;

      expect(synth(cwd).stderr.trimEnd().split('\n').slice(-3)).toEqual([
        expect.stringMatching(/^error: .*'validate'/),
        expect.stringMatching(new RegExp(`^ +at .*main\\.ts:${line}:`)),
        expect.stringContaining('the app failed'),
      ]);
    });
  });
});

test('an operator joins a cdk8s project with the lines that init prints, and the rest of that stays', () => {
  const files = {
    'cdk8s.yaml': 'language: typescript\napp: npx tsc && node main.js\noutput: ./manifests/\n',
    'tsconfig.json': JSON.stringify({
      compilerOptions: { module: 'node20', strict: true, noUnusedLocals: true, skipLibCheck: true, types: ['node'] },
      files: ['main.ts'],
    }),
    'main.ts': "import { App, Chart } from 'cdk8s';\nconst app = new App();\nnew Chart(app, 'shop');\napp.synth();\n",
    '.gitignore': 'manifests/\n',
  };
  const cwd = scratch({
    ...files,
    'install.yaml': install,
    'package.json': '{"type": "module", "scripts": {"test": "x"}}',
  });

  const { status, stdout, stderr } = init(cwd, 'install.yaml', '-n', 'a');

  const after = readTree(cwd);
  expect([status, after]).toEqual([0, expect.objectContaining(files)]);
  expect(stderr).toContain('.gitignore lists manifests');
  expect(after['.github/workflows/opsynth.yml']).toContain('paths: manifests\n');
  expect(JSON.parse(after['package.json'])).not.toHaveProperty('devDependencies');
  const [imported, made] = stdout.match(/^ {2}.*;$/gm);
  writeFiles(cwd, { 'main.ts': `${imported}\n${files['main.ts'].replace('app.synth', `${made}\napp.synth`)}` });
  installed(cwd);
  expect(synth(cwd).status).toBe(0);
  const written = readTree(join(cwd, 'manifests'));
  expect(Object.keys(written)).toEqual(['shop.k8s.yaml', 'widget-controller.k8s.yaml']);
  expect(objectsOf(written['widget-controller.k8s.yaml'])).toEqual(
    objectsOf(opsynth(['render', WIDGET, '-n', 'a']).stdout),
  );
});

test('a stop does not keep the project from being written, and --accept lifts it for the app too', () => {
  const hook = {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { name: 'clean-up', annotations: { 'argocd.argoproj.io/hook': 'PostDelete' } },
    spec: { template: { spec: { restartPolicy: 'Never', containers: [{ name: 'a', image: 'example.com/a:1' }] } } },
  };
  const [stopped, accepted] = [0, 1].map(() => scratch({ 'in.yaml': `${install}\n---\n${JSON.stringify(hook)}` }));

  expect(init(stopped, 'in.yaml')).toMatchObject({ status: 1, stderr: expect.stringMatching(/^stop: .*clean-up/m) });
  expect(readdirSync(stopped)).toContain('main.ts');

  expect(init(accepted, 'in.yaml', '--accept', 'hook-argo-delete').status).toBe(0);
  installed(accepted);
  expect(synth(accepted)).toMatchObject({ status: 0, stderr: expect.not.stringContaining('hook-argo-delete') });
});

test.each([
  ['git+file:///elsewhere/opsynth', expect.stringMatching(/^file:vendor\//)],
  ['file:../../opsynth-0.1.0.tgz', expect.stringMatching(/^file:vendor\//)],
  ['file:../tools/opsynth.tgz', 'file:../tools/opsynth.tgz'],
])('opsynth from %s is replaced by a copy if CI cannot reach it', (spec, expected) => {
  const { folder } = repository({ 'app/package.json': JSON.stringify({ devDependencies: { opsynth: spec } }) });
  init(join(folder, 'app'));

  const files = readTree(join(folder, 'app'));
  const now = JSON.parse(files['package.json']).devDependencies.opsynth;
  expect([now, now.slice('file:'.length) in files]).toEqual([expected, now !== spec]);
});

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

test("a package of a catalog stays at the version of the first synth, until 'update' moves it", () => {
  const catalogOf = (...versions) => ({ 'catalog/index.yaml': yamlStream(inlineBlobs(versions)) });
  const cwd = scratch(catalogOf('1.0.0'));
  init(cwd, 'catalog', '--package', 'widget');
  installed(cwd);
  synth(cwd);
  const before = readTree(join(cwd, 'dist'));
  // It is compiled by now.
  writeFiles(cwd, { ...catalogOf('1.0.0', '1.1.0'), 'cdk8s.yaml': 'app: node build/main.js' });

  expect(synth(cwd).status).toBe(0);
  expect(readTree(join(cwd, 'dist'))).toEqual(before);
  expect(opsynth(['update'], { cwd }).status).toBe(0);
  expect(readFileSync(join(cwd, 'opsynth.lock'), 'utf8')).toContain('1.1.0');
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

  test('that makes up a value gives a project, and a note of what its synth will need', () => {
    const cwd = scratch({
      'chart/Chart.yaml': 'apiVersion: v2\nname: w\nversion: 1.0.0',
      'chart/templates/a.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  id: {{ randAlpha 9 }}',
    });
    const env = { PATH: [dirname(tool('helm4')), process.env.PATH].join(delimiter) };

    expect(opsynth(['init', '--cdk8s', 'chart'], { cwd, env })).toMatchObject({
      status: 0,
      stderr: expect.stringMatching(/until main.ts settles this.*data.id/),
    });
    expect(readdirSync(cwd)).toContain('main.ts');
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
  { files: { 'cdk8s.yaml': 'language: python' }, args: [], said: 'python' },
  { files: { 'cdk8s.yaml': 'app: x', 'operator.ts': 'mine' }, args: [], said: 'operator.ts' },
  { files: { 'cdk8s.yaml': 'app: x', 'main.ts': "import {} from 'opsynth';" }, args: [], said: 'already' },
  { files: {}, args: ['--new', "Kiln's"], said: 'lower-case' },
  { files: {}, args: ['--new', 'kiln', 'install.yaml'], said: 'no source' },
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
