/** Which folders an output has, and that none goes unasked. */
import { join } from 'node:path';
import { inlineBlobs, jsonStream } from '../sources/catalog/fixtures';
import { readTree, scratch, writeFiles } from '../support/files';
import { objectsOf } from '../support/operators';
import { opsynth, ROOT, run } from '../support/tools';
import { operator, platform } from './platform/fixtures';

const topOf = (tree) => [...new Set(Object.keys(tree).map((path) => path.split('/')[0]))].sort();
const files = { 'kiln.yaml': operator('kiln') };
const tenant = (outputs) => ({ source: 'kiln.yaml', scope: 'namespaced', outputs });

test('by default there is the combined YAML, its kustomization and relocate/', async () => {
  const made = platform(tenant({}), files);
  await made.build();
  expect(topOf(made.output())).toEqual(['.opsynth-files', 'kiln.k8s.yaml', 'kustomization.yaml', 'relocate']);
});

test('one of several operators has no relocate/', async () => {
  const made = platform({ operators: { kiln: { source: 'kiln.yaml' } } }, files);
  expect((await made.build()).files).toEqual(['kiln/kiln.k8s.yaml', 'kiln/kustomization.yaml']);
});

test.each(['split', 'ordered'])('%s/ is written on request, and only its key deletes it', (key) => {
  const made = platform(tenant({ [key]: true }), files);
  const build = () => opsynth(['build'], { cwd: made.folder });
  expect(build().status).toBe(0);
  const before = made.output();
  expect(topOf(before)).toContain(key);

  made.set(tenant({}));
  expect(build()).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(`stop: outputs.${key}: this build would delete`),
  });
  expect(made.output()).toEqual(before);

  made.set(tenant({ [key]: false }));
  expect(build().status).toBe(0);
  expect(topOf(made.output())).not.toContain(key);
});

describe('a cdk8s app', () => {
  function app(body: string, more = {}) {
    const cwd = scratch({ 'cdk8s.yaml': 'app: node main.js\n', ...more });
    const set = (text) =>
      writeFiles(cwd, {
        'main.js': `const load = require('node:module').createRequire(${JSON.stringify(`${ROOT}/`)});
          const { App, Chart } = load('cdk8s');
          const { loadSource, Operator, writeOutputs } = load('opsynth');
          const app = new App();
          const chart = new Chart(app, 'kiln');
          ${text}`,
      });
    set(body);
    return { cwd, set, run: (...args) => opsynth(args, { cwd }), dist: () => readTree(join(cwd, 'dist')) };
  }
  const writing = (options) =>
    `writeOutputs(new Operator(chart, 'Kiln', { ...loadSource('kiln.yaml'), scope: 'namespaced' }), { outdir: app.outdir, ${options} });`;

  test("is stopped under 'opsynth synth' too, although it writes aside", () => {
    const made = app(writing('split: true'), files);
    expect(made.run('synth').status).toBe(0);
    made.set(writing(''));
    expect(made.run('synth').stderr).toContain('[output-folder-dropped]');
    expect(topOf(made.dist())).toContain('split');
  });

  test("gives only its objects to 'cdk8s synth --stdout'", () => {
    const { cwd } = app(writing('split: true'), files);
    const { stdout } = run(join(ROOT, 'node_modules/.bin/cdk8s'), ['synth', '--stdout', '--no-check-upgrade'], { cwd });
    expect(objectsOf(stdout).map(({ kind }) => kind)).toEqual(['Namespace', 'Deployment']);
  });

  test.each([
    [writing(''), "give the option 'helm: {}'"],
    [
      "new Operator(chart, 'Kiln', { name: 'kiln', manager: { image: 'example.com/kiln:1.0.0', args: ['{{ a }}'] } }); app.synth();",
      'Helm would run as a template',
    ],
  ])("fails clearly where 'cdk8s synth --format helm' would give a broken chart: %#", (body, message) => {
    const args = ['synth', '--format=helm', '--chart-version=1.0.0', '--no-check-upgrade'];
    const { status, stderr } = run(join(ROOT, 'node_modules/.bin/cdk8s'), args, { cwd: app(body, files).cwd });
    expect([status, stderr]).toEqual([1, expect.stringContaining(message)]);
  });

  test("keeps a source at its locked version until 'opsynth update' moves it", () => {
    const catalog = (...versions) => ({ 'catalog/index.json': jsonStream(inlineBlobs(versions)) });
    const locking = (version) =>
      `const source = loadSource({ catalog: './catalog', package: 'widget', version: '${version}' }, { lock: 'opsynth.lock' });
       writeOutputs(new Operator(chart, 'Widget', source), { outdir: app.outdir });`;
    const made = app(locking('1.x'), catalog('1.0.0'));
    expect(made.run('synth', '--check').stdout).toContain('opsynth.lock: does not list');
    expect(run(process.execPath, ['main.js'], { cwd: made.cwd }).status).toBe(0);
    const before = made.dist();

    writeFiles(made.cwd, catalog('1.0.0', '1.1.0'));
    expect(made.run('synth', '--check').status).toBe(0);
    made.set(locking('>=1.1'));
    expect(made.run('synth')).toMatchObject({ status: 2, stderr: expect.stringContaining("run 'opsynth update'") });
    expect(made.dist()).toEqual(before);

    const { moved, review } = JSON.parse(made.run('update', '--format', 'json').stdout);
    expect(moved).toEqual([{ name: 'widget', from: '1.0.0', to: '1.1.0' }]);
    expect(review.findings).not.toEqual([]);
    expect(made.run('synth').status).toBe(0);
    expect(made.dist()['widget.k8s.yaml']).toContain('1.1.0');
  });
});
