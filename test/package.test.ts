import { readdirSync, readFileSync } from 'node:fs';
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
