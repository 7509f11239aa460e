import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { writeOutputs } from '../../lib/api';
import { loadSource } from '../../lib/build/load-source';
import { scratch } from '../support/files';
import { newOperator, WIDGET } from '../support/operators';
import { describeWith, opsynth, tool } from '../support/tools';

const configMap = (name) => `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}, namespace: a}\n`;
const namesIn = (spec) => loadSource(spec).objects.map(({ metadata }) => metadata.name);

test('a folder gives the manifests below it, and says what it passes over', () => {
  const folder = scratch({
    'b.yml': configMap('b'),
    'a.YAML': configMap('a'),
    'deep/c.json': '{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"c"}}',
    'README.md': 'text',
    '.hidden/d.yaml': configMap('d'),
    'values.yaml': 'replicas: 1',
    'opsynth.yaml': 'source: .',
  });
  symlinkSync(folder, join(folder, 'deep/loop'));
  writeOutputs(newOperator(loadSource(WIDGET)), { outdir: join(folder, 'dist'), quiet: true });

  expect(namesIn(folder)).toEqual(['a', 'b', 'c']);
  expect(loadSource(folder).warnings).toMatchObject([{ id: 'document-skipped', place: join(folder, 'values.yaml:1') }]);
});

test('an output folder gives its combined YAML', () => {
  const outdir = scratch();
  const operator = newOperator({ ...loadSource(WIDGET), scope: 'namespaced' });
  writeOutputs(operator, { outdir, quiet: true });

  expect(loadSource(outdir).objects).toEqual(operator.render().objects);
});

test('a list joins its sources, and two different objects of one name are an error with both places', () => {
  const folder = scratch({
    'a.yaml': configMap('a'),
    'b.yaml': configMap('b'),
    'other.yaml': `\n${configMap('a')}data: {x: z}`,
  });
  const [a, b, other] = ['a.yaml', 'b.yaml', 'other.yaml'].map((name) => join(folder, name));

  expect(namesIn([a, b, a])).toEqual(['a', 'b']);
  expect(() => loadSource([a, other])).toThrow(
    `${other}:2: ConfigMap/a/a is defined twice, with different content; the other is at ${a}:1`,
  );
});

test.each([
  { name: 'an absent file', files: {}, path: 'none.yaml', error: 'none.yaml: no such file or folder' },
  { name: 'an empty file', files: { 'a.yaml': '# nothing\n' }, path: 'a.yaml', error: 'holds no Kubernetes object' },
  { name: 'a broken chart', files: { 'Chart.yaml': 'name: a' }, path: '.', error: "'version' is missing" },
  { name: 'a catalog', files: { 'index.yaml': 'schema: olm.package' }, path: '.', error: 'this is a catalog' },
])('$name is refused with a remedy', ({ files, path, error }) => {
  expect(() => loadSource(path, { baseDir: scratch(files) })).toThrow(error);
});

describeWith('kustomize', 'kubectl')('a kustomization', () => {
  const files = {
    'base/install.yaml': readFileSync(WIDGET),
    'base/kustomization.yaml': 'resources: [install.yaml]',
    '-prod/kustomization.yaml': 'resources: [../base]\ncommonAnnotations: {stage: prod}',
  };

  test.each(['kustomize', 'kubectl'] as const)('is built by the real %s', (program) => {
    const [cwd, PATH] = [scratch(files), scratch()];
    symlinkSync(tool(program), join(PATH, program));

    const { status, stdout } = opsynth(['render', './-prod'], { cwd, env: { PATH } });

    expect([status, stdout]).toEqual([0, expect.stringContaining('stage: prod')]);
  });

  test('says what to install when neither is there, and what kustomize said when it fails', () => {
    const cwd = scratch({ 'kustomization.yaml': 'resources: [absent.yaml]' });

    expect(opsynth(['render', '.'], { cwd, env: { PATH: scratch() } })).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('neither is on PATH'),
    });
    expect(opsynth(['render', 'kustomization.yaml'], { cwd })).toMatchObject({
      status: 2,
      stdout: '',
      stderr: expect.stringContaining('absent.yaml'),
    });
  });
});

test("a further source in kubebuilder's placeholder namespace joins the operator", () => {
  const baseDir = scratch({
    'more.yaml': '{apiVersion: v1, kind: ConfigMap, metadata: {name: more, namespace: system}}',
  });
  const { objects } = loadSource([WIDGET, 'more.yaml'], { baseDir });
  const { namespace } = objects.find(({ kind }) => kind === 'Deployment').metadata;
  expect(objects.at(-1).metadata).toEqual({ name: 'more', namespace });
});

test("an operator whose manager's name tells nothing is named after its label", () => {
  const labels = { 'app.kubernetes.io/name': 'kettle-operator' };
  const spec = { template: { spec: { containers: [{ name: 'manager' }] } } };
  const manager = { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'controller-manager', labels }, spec };
  expect(newOperator({ objects: [manager] }).name).toBe('kettle-operator');
});
