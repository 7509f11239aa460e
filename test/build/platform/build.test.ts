import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { reviewSides } from '../../../lib/commands/review/review';
import { below, chartFiles, configMap, useHelm } from '../../sources/chart/fixtures';
import { scratch, writeFiles } from '../../support/files';
import { objectsOf, warned } from '../../support/operators';
import { describeWith, opsynth, ROOT, runOk, tool } from '../../support/tools';
import { crd, operator, platform } from './fixtures';

const FILES = { 'a.yaml': operator('a', crd('a.example.com', 'Anvil')), 'b.yaml': operator('b') };
const operators = { a: { source: 'a.yaml' }, b: { source: 'b.yaml' } };
const environments = { dev: {}, prod: {} };
const two = (more = {}) => platform({ operators, environments, ...more }, FILES);
const podOf = (made, folder) => made.one(folder, 'Deployment').spec.template.spec;

test('each operator gets the folder that a file of its own would give', async () => {
  const [several, single] = [
    platform({ operators }, FILES),
    platform({ source: 'a.yaml', outputs: { relocate: false } }, FILES),
  ];
  await several.build();
  await single.build();
  expect(several.folders()).toEqual(['a', 'b']);
  expect(several.output()).toMatchObject(below('a', single.output()));
});

describe('settings merge', () => {
  test("in the order: defaults, the operator's, the environment's defaults, its entry", async () => {
    const labels = (name, ...keys) => ({ labels: Object.fromEntries(keys.map((key) => [key, name])) });
    const made = platform(
      {
        defaults: labels('defaults', 'w', 'x', 'y', 'z'),
        operators: { a: { source: 'a.yaml', ...labels('own', 'x', 'y', 'z') } },
        environments: {
          dev: { defaults: labels('dev', 'y', 'z'), operators: { a: labels('entry', 'z') } },
          prod: null,
        },
      },
      FILES,
    );
    await made.build();
    expect(made.one('dev/a', 'Deployment').metadata.labels).toEqual({ w: 'defaults', x: 'own', y: 'dev', z: 'entry' });
    expect(made.one('prod/a', 'Deployment').metadata.labels).toEqual({ w: 'defaults', x: 'own', y: 'own', z: 'own' });
  });

  test('lists replace, but patches append, and those in defaults may match nothing', async () => {
    const patch = (spec) => ({ target: { kind: 'Deployment' }, patch: { spec } });
    const made = two({
      defaults: {
        images: { pullSecrets: ['one'] },
        exclude: [{ kind: 'Job' }],
        patches: [
          patch({ replicas: 2 }),
          { target: { name: 'b', kind: 'Deployment' }, patch: { spec: { paused: true } } },
        ],
      },
      environments: {
        dev: { operators: { a: { images: { pullSecrets: ['two'] }, patches: [patch({ minReadySeconds: 5 })] } } },
      },
    });
    await made.build();
    expect(made.one('dev/a', 'Deployment').spec).toMatchObject({ replicas: 2, minReadySeconds: 5 });
    expect(podOf(made, 'dev/a').imagePullSecrets).toEqual([{ name: 'two' }]);
    expect(made.one('dev/b', 'Deployment').spec.paused).toBe(true);
  });

  test('pod templates apply layer by layer', async () => {
    const manager = (fields) => ({ containers: [{ name: 'manager', ...fields }] });
    const made = two({
      defaults: {
        podTemplate: {
          spec: {
            priorityClassName: 'high',
            ...manager({
              env: [
                { name: 'A', value: '1' },
                { name: 'B', value: '2' },
              ],
            }),
          },
        },
        allPods: { spec: { tolerations: [{ key: 'all' }] } },
      },
      environments: {
        dev: {
          defaults: {
            podTemplate: { spec: { priorityClassName: null, ...manager({ env: [{ name: 'A', $patch: 'delete' }] }) } },
            allPods: { spec: { tolerations: null } },
          },
        },
        prod: { defaults: { allPods: { spec: { tolerations: [{ key: 'prod' }] } } } },
      },
    });
    await made.build();
    expect(podOf(made, 'dev/a')).toEqual(
      manager({
        image: 'example.com/a:1.0.0',
        env: [
          { name: 'LEVEL', value: 'info' },
          { name: 'B', value: '2' },
        ],
      }),
    );
    expect(podOf(made, 'prod/a').tolerations).toEqual([{ key: 'all' }, { key: 'prod' }]);
  });
});

describeWith('helm4')("a chart's values", () => {
  useHelm('helm4');
  const chart = (name) =>
    below(
      name,
      chartFiles(
        { 'templates/a.yaml': configMap('toJson .Values.x'), 'values.yaml': 'x: {a: 0, b: 0, c: 0}' },
        { name },
      ),
    );

  test('that it invents are errors that name each operator and its line', async () => {
    const inventing = (name) => below(name, chartFiles({ 'templates/a.yaml': configMap('randAlpha 20') }, { name }));
    const made = platform(
      { operators: { k: { source: './kiln' }, o: { source: './other' } }, environments },
      { ...inventing('kiln'), ...inventing('other') },
    );
    await expect(() => made.build()).rejects.toThrow(/^dev\/k, prod\/k: \S+opsynth\.yaml:\d+: .*\ndev\/o, prod\/o: /);
  });

  test('apply layer by layer, and another chart replaces them', async () => {
    const made = platform(
      {
        operators: {
          k: { source: { chart: './kiln', values: { x: { a: 1, b: 1 } } } },
          s: { source: './kiln', namespace: 's' },
        },
        environments: {
          dev: {
            operators: {
              k: { source: { valuesFiles: ['dev.yaml'], values: { x: { c: null } } } },
              s: { source: { values: { x: { a: 3 } } } },
            },
          },
          prod: { operators: { k: { source: { chart: './other' } } } },
        },
      },
      { ...chart('kiln'), ...chart('other'), 'dev.yaml': 'x: {a: 2}' },
    );
    await made.build();
    const valuesIn = (folder) => JSON.parse(Object.values<string>(made.one(folder, 'ConfigMap').data)[0]);
    expect(['dev/k', 'dev/s', 'prod/k'].map(valuesIn)).toEqual([
      { a: 2, b: 1 },
      { a: 3, b: 0, c: 0 },
      { a: 0, b: 0, c: 0 },
    ]);
    expect((await made.build({ check: true })).drift).toEqual([]);
  });
});

describe('errors', () => {
  test('in the file are reported together, each with its line', () => {
    const made = platform(
      [
        'namespace: x',
        'operators:',
        '  a: {source: a.yaml, scop: cluster}',
        '  b:',
        'environments:',
        '  Dev: {}',
        '  prod:',
        '    operators:',
        '      aa: {enabled: false}',
        '      a:',
        '',
      ].join('\n'),
      FILES,
    );
    const { status, stderr } = opsynth(['build'], { cwd: made.folder });
    expect(status).toBe(2);
    expect(
      stderr
        .match(/^error: opsynth\.yaml:\d+/gm)
        .map((line) => Number(line.split(':')[2]))
        .sort((a, b) => a - b),
    ).toEqual([1, 3, 4, 6, 9, 10]);
  });

  test('of operators name the environments, the operator and the line, and leave every folder as it was', async () => {
    const made = two();
    await made.build();
    const before = made.output();
    made.set(
      [
        'defaults: {labels: {x: y1}}',
        'operators:',
        '  a:',
        '    source: a.yaml',
        '  b:',
        '    source: gone.yaml',
        'environments:',
        '  dev: {}',
        '  prod:',
        '    operators:',
        '      a:',
        '        exclude:',
        '        - {kind: Job}',
        '',
      ].join('\n'),
    );
    await expect(() => made.build()).rejects.toThrow(/^dev\/b, prod\/b: \S+opsynth\.yaml:5: \S+gone\.yaml: no such/m);
    await expect(() => made.build()).rejects.toThrow(/^prod\/a: \S+opsynth\.yaml:13: exclude\[0\]: /m);
    expect(made.output()).toEqual(before);
  });

  test.each([
    [{ operators: {} }, /'operators' is empty/],
    [{ operators, environments: null }, /'environments' is empty/],
    [{ operators, source: 'a.yaml' }, /'source'/],
    [{ source: 'a.yaml', environments }, /'environments' needs 'operators'/],
    [{ operators: { a: { namespace: 'x' } } }, /'source' is missing/],
    [{ operators: { a: { source: 'a.yaml', dependsOn: ['aa'] } } }, /did you mean 'a'/],
    [{ operators, gitops: { flux: { path: 'dist' } } }, /gitops\.flux\.sourceRef\.name/],
  ])('%j', async (config, message) => {
    await expect(() => platform(config, FILES).build()).rejects.toThrow(message);
  });
});

describe('folders', () => {
  test('go when their operator or environment does, and a check says so first', async () => {
    const made = two();
    await made.build();
    made.set({ operators, environments: { dev: { operators: { b: { enabled: false } } } } });
    expect((await made.build({ check: true })).drift.join('\n')).toMatch(/dev\/b\/b\.k8s\.yaml[^]*prod\/a/);
    await made.build();
    expect(made.folders()).toEqual(['dev/a']);
    expect((await made.build({ check: true })).drift).toEqual([]);
  });

  test('that are not chosen stay as they are', async () => {
    const made = two();
    await made.build();
    made.set({ defaults: { labels: { x: 'new' } }, operators, environments });
    const changed = () => made.folders().filter((folder) => made.one(folder, 'Deployment').metadata.labels);
    await made.build({ environment: 'dev', operators: ['b'] });
    expect(changed()).toEqual(['dev/b']);
    expect((await made.build({ environment: 'dev', operators: ['b'], check: true })).drift).toEqual([]);
    await made.build({ environment: 'dev' });
    expect([changed(), made.folders().length]).toEqual([['dev/a', 'dev/b'], 4]);
    expect((await made.build({ check: true })).drift.join()).toContain('prod/a');
    await expect(() => made.build({ environment: 'prd' })).rejects.toThrow(/did you mean 'prod'/);
  });
});

test('a warning is given once for all environments, and an entry of accept is unused only if no operator uses it', async () => {
  const files = {
    ...FILES,
    'b.yaml': operator('b', { apiVersion: 'x.example.com/v1', kind: 'X', metadata: { name: 'x' } }),
  };
  const made = platform({ operators, environments }, files);
  await made.build();
  expect(warned(made.report.warnings, 'crd-needed')).toEqual([expect.stringContaining('(b)')]);
  made.set({ operators, environments: { dev: {}, prod: { defaults: { exclude: [{ kind: 'X' }] } } } });
  await made.build();
  expect(warned(made.report.warnings, 'crd-needed')).toEqual([expect.stringContaining('(dev/b)')]);
  made.set({
    defaults: { accept: ['crd-needed', 'grant-dropped'].map((rule) => ({ rule, reason: 'Known.' })) },
    operators,
    environments,
  });
  await made.build();
  expect(made.report.warnings).toMatchObject([
    { id: 'accept-unused', cause: expect.stringContaining('grant-dropped') },
  ]);
});

describe('review', () => {
  async function reviewed(made, next, files = {}, options = {}) {
    await made.build();
    const old = scratch();
    cpSync(made.folder, old, { recursive: true });
    made.set(next);
    writeFiles(made.folder, files);
    await made.build();
    const summary = async (side) =>
      (await reviewSides(join(old, side), join(made.folder, side), options, () => undefined)).findings.map(
        ({ rule, folders }) => `${rule} ${folders}`,
      );
    expect(await summary('opsynth.yaml')).toEqual(await summary('dist'));
    return summary('dist');
  }

  test('says once what removing an operator deletes', async () => {
    expect(await reviewed(two(), { operators: { b: operators.b }, environments })).toContain(
      'crd-removed dev/a,prod/a',
    );
  });

  test('of one environment leaves the others out', async () => {
    const findings = await reviewed(
      two(),
      { operators: { b: operators.b }, environments },
      {},
      { environment: 'prod' },
    );
    expect(findings).toContain('crd-removed prod/a');
    expect(findings.join()).not.toContain('dev/');
  });

  test('takes a CRD that becomes shared as unchanged', async () => {
    const made = two();
    const files = { 'b.yaml': operator('b', crd('a.example.com', 'Anvil')) };
    expect(await reviewed(made, readFileSync(made.configFile, 'utf8'), files)).toEqual([]);
    expect(made.folders()).toContain('dev/_shared');
  });
});

describeWith('kustomize')('examples/platform', () => {
  test('builds with no warning, and each of its folders is a kustomize base', () => {
    const outdir = scratch();
    const built = opsynth(['build', '--strict', '-c', join(ROOT, 'examples/platform/opsynth.yaml'), '-o', outdir]);
    expect(built).toMatchObject({ status: 0, stderr: '' });
    const objectsIn = (folder) => objectsOf(runOk(tool('kustomize'), ['build', join(outdir, folder)]));
    const waits = (environment) =>
      objectsIn(`${environment}/_gitops/flux`).map(({ metadata, spec }) => [metadata.name, spec.dependsOn]);
    expect(waits('prod')).toEqual([
      ['dashboard', [{ name: 'widget' }]],
      ['widget', undefined],
    ]);
    expect(waits('airgap')).toEqual([['widget', undefined]]);
    expect(objectsIn('prod/widget').find(({ kind }) => kind === 'Deployment').spec.replicas).toBe(2);
    expect(JSON.stringify(objectsIn('airgap/widget'))).toContain('mirror.example.com/widget/manager:1.4.0');
  });
});
