/** A build of a part, or one beside another, leaves a folder that installs. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { App, Chart } from 'cdk8s';
import { Operator, writeEnvironment, writeOutputs } from '../../../lib/api';
import { treeOf } from '../../../lib/folder/plan';
import { writeTree } from '../../../lib/folder/writer';
import { readTree, scratch, writeFiles } from '../../support/files';
import { crd, deployment, instance, namespace, operator, platform, yamlOf } from './fixtures';

const together = (name) => yamlOf(namespace('workshop'), deployment(name, 'workshop'));
const operators = { kiln: { source: 'kiln.yaml' }, loom: { source: 'loom.yaml' } };
const namespacesIn = (made, folder) =>
  made.objects(folder).flatMap(({ kind, metadata }) => (kind === 'Namespace' ? metadata.name : []));

describe('a build of one operator also writes another', () => {
  test('that gets an object which is no longer shared', async () => {
    const made = platform({ operators }, { 'kiln.yaml': together('kiln'), 'loom.yaml': together('loom') });
    await made.build();
    writeFiles(made.folder, { 'loom.yaml': operator('loom') });
    await made.build({ operators: ['loom'] });
    expect(made.folders()).toEqual(['kiln', 'loom']);
    expect(namespacesIn(made, 'kiln')).toEqual(['workshop']);
    expect(made.report.text()).toContain('kiln is built too, since an object moves into its folder.');
  });

  test('that gives up an object which is now shared', async () => {
    const made = platform({ operators }, { 'kiln.yaml': together('kiln'), 'loom.yaml': operator('loom') });
    await made.build();
    writeFiles(made.folder, { 'loom.yaml': together('loom') });
    await made.build({ operators: ['loom'] });
    expect(['_shared', 'kiln', 'loom'].map((folder) => namespacesIn(made, folder))).toEqual([['workshop'], [], []]);
  });

  test('whose CRD it needs, or whose folder Flux is told to apply', async () => {
    const files = { 'kiln.yaml': operator('kiln', crd('a.example.com', 'Firing')), 'loom.yaml': operator('loom') };
    const underFlux = platform({ operators, gitops: { flux: { sourceRef: { name: 'a' }, path: 'dist' } } }, files);
    const needy = platform(
      { operators },
      { ...files, 'loom.yaml': operator('loom', instance('a.example.com', 'Firing', 'loom')) },
    );
    const free = platform({ operators }, files);
    for (const made of [underFlux, needy, free]) await made.build({ operators: ['loom'] });
    expect([underFlux, needy, free].map((made) => made.folders().includes('kiln'))).toEqual([true, true, false]);
  });
});

test('a build of one operator stops where a removed one would lose what is shared', async () => {
  const made = platform({ operators }, { 'kiln.yaml': together('kiln'), 'loom.yaml': together('loom') });
  await made.build();
  const before = made.output();
  made.set({ operators: { loom: operators.loom } });
  await expect(made.build({ operators: ['loom'] })).rejects.toThrow('build without naming an operator');
  expect(made.output()).toEqual(before);
});

test('builds of two environments side by side keep both', async () => {
  const made = platform(
    { operators: { kiln: operators.kiln }, environments: { dev: {}, prod: {} } },
    { 'kiln.yaml': operator('kiln') },
  );
  await Promise.all(['dev', 'prod'].map((environment) => made.build({ environment })));
  expect((await made.build({ check: true })).drift).toEqual([]);
});

test('a run does not replace a file that was written after it began', () => {
  const root = scratch();
  const tree = (text) => () => treeOf(new Map([['', new Map([['a.k8s.yaml', text]])]]));
  const began = performance.now() - 1000;
  writeTree(root, tree('newer'));
  expect(() => writeTree(root, tree('older'), { began })).toThrow('has written this since the run began');
  expect(readTree(root)['a.k8s.yaml']).toBe('newer');
});

test('a build replaces a list of folders that a merge has left in conflict', async () => {
  const made = platform({ operators }, { 'kiln.yaml': operator('kiln'), 'loom.yaml': operator('loom') });
  await made.build();
  const before = made.output();
  const [head, kiln, loom] = readFileSync(join(made.folder, 'dist/.opsynth-files'), 'utf8').split('\n');
  for (const choice of [{}, { operators: ['kiln'] }]) {
    writeFiles(made.folder, {
      'dist/.opsynth-files': `${head}\n<<<<<<< HEAD\n${kiln}\n=======\n${loom}\n>>>>>>> other\n`,
    });
    await made.build(choice);
    expect(made.output()).toEqual(before);
  }
});

describe("a second call for an app's folder", () => {
  const calls = {
    environment: (one, outdir) => writeEnvironment({ [one.node.id]: one }, { outdir, quiet: true }),
    outputs: (one, outdir) => writeOutputs(one, { outdir, quiet: true }),
  };

  test.each([
    ['environment', 'environment'],
    ['environment', 'outputs'],
    ['outputs', 'environment'],
    ['outputs', 'outputs'],
  ])('is refused: %s, then %s', (first, second) => {
    const [app, outdir] = [new App(), scratch()];
    const [kiln, loom] = ['kiln', 'loom'].map(
      (name) => new Operator(new Chart(app, name), name, { name, manager: { image: `example.com/${name}:1.0.0` } }),
    );
    calls[first](kiln, outdir);
    const before = readTree(outdir);
    expect(() => calls[second](loom, outdir)).toThrow('kiln/kiln was written to this folder');
    expect(readTree(outdir)).toEqual(before);
  });
});
