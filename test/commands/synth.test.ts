/** `opsynth synth` against the real `cdk8s synth`, on an app that changes. */
import { existsSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { readTree, scratch, writeFiles } from '../support/files';
import { WIDGET } from '../support/operators';
import { opsynth, ROOT, runOk } from '../support/tools';

const app = (folders: string[], { source = WIDGET, more = '' } = {}) => ({
  'app.js': `
    const { App, ApiObject, Chart } = require('cdk8s');
    const { loadSource, Operator, writeOutputs } = require(${JSON.stringify(ROOT)});
    const app = new App();
    for (const folder of ${JSON.stringify(folders)}) {
      const operator = new Operator(new Chart(new App(), 'c'), 'W', { ...loadSource(${JSON.stringify(source)}), name: 'w' });
      writeOutputs(operator, { outdir: app.outdir + '/' + folder, quiet: true });
    }
    ${more}`,
});
const STOCK = "new ApiObject(new Chart(app, 'plain'), 'A', { apiVersion: 'v1', kind: 'ConfigMap' }); app.synth();";
const synth = (cwd, ...flags) => opsynth(['synth', ...flags], { cwd });

function synthesized(...args: Parameters<typeof app>) {
  const cwd = scratch({ 'cdk8s.yaml': '\uFEFFapp: node app.js\r\noutput: out\r\n', ...app(...args) });
  symlinkSync(join(ROOT, 'node_modules'), join(cwd, 'node_modules'));
  expect(synth(cwd).status).toBe(0);
  return cwd;
}

test("gives cdk8s synth's folder after environments are dropped, and --check sees them", () => {
  const cwd = synthesized(['.', 'dev', 'eu/prod'], { more: STOCK });
  writeFiles(cwd, app(['dev', 'us'], { more: STOCK.replace('ConfigMap', 'Secret') }));
  expect(synth(cwd, '--check')).toMatchObject({ status: 1, stdout: expect.stringContaining('out/eu/prod/w.k8s.yaml') });

  expect(synth(cwd)).toMatchObject({ status: 0, stderr: expect.stringContaining('out/eu/prod/w.k8s.yaml') });

  const ours = [readTree(join(cwd, 'out')), readdirSync(join(cwd, 'out'))];
  runOk(join(ROOT, 'node_modules/.bin/cdk8s'), ['synth', '--no-check-upgrade'], { cwd });
  expect([readTree(join(cwd, 'out')), readdirSync(join(cwd, 'out'))]).toEqual(ours);
  expect(synth(cwd, '--check').status).toBe(0);
});

test('a file that no index lists is kept and named, and a manifest among those is drift', () => {
  const cwd = synthesized(['dev'], { more: STOCK });
  writeFiles(cwd, { ...app(['prod']), 'out/dev/NOTES.md': 'mine' });

  expect(synth(cwd).stderr).toMatch(/out\/dev\/NOTES.md, out\/plain.k8s.yaml: .*\[output-not-synthesized\]/);
  expect(existsSync(join(cwd, 'out/dev/NOTES.md'))).toBe(true);
  expect(synth(cwd, '--check')).toMatchObject({ status: 1, stdout: expect.stringContaining('out/plain.k8s.yaml') });
});

test.each([
  { name: 'fails late', next: app(['prod'], { more: 'process.exit(1)' }), said: 'exit code 1' },
  { name: 'writes nothing', next: app([]), said: 'CDK8S_OUTDIR' },
  { name: 'reads its own output', next: app(['prod'], { source: 'out/dev' }), said: 'out/dev/w.k8s.yaml' },
])('an app that $name exits 2, and changes nothing', ({ next, said }) => {
  const cwd = synthesized(['dev']);
  const before = readTree(join(cwd, 'out'));
  writeFiles(cwd, next);

  expect(synth(cwd)).toMatchObject({ status: 2, stderr: expect.stringContaining(said) });
  expect(readTree(join(cwd, 'out'))).toEqual(before);
});
