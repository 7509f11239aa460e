/** The committed files are what their commands write. These run the compiled app, so `npm run build` comes first. */
import { cpSync, mkdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { readTree, scratch, writeFiles } from '../support/files';
import { ROOT, run, runOk } from '../support/tools';

const DIST = join(ROOT, 'dist');
const synth = (outdir: string) =>
  run(process.execPath, ['bin/opsynth.js', 'synth', '--app', 'node build/main.js'], {
    cwd: ROOT,
    env: { CDK8S_OUTDIR: outdir },
  });

test("'npm run synth' writes dist/, wherever it is told to", () => {
  const outdir = join(scratch(), 'out');
  expect(synth(outdir)).toMatchObject({ status: 0, stderr: expect.not.stringContaining('warning') });
  expect(readTree(outdir)).toEqual(readTree(DIST));
});

test("'cdk8s synth' writes the same bytes", () => {
  // The copy of cdk8s.yaml does not compile, since other tests are using build/.
  const folder = scratch({
    'cdk8s.yaml': readFileSync(join(ROOT, 'cdk8s.yaml'), 'utf8').replace('npm run -s build && ', ''),
  });
  symlinkSync(join(ROOT, 'build'), join(folder, 'build'));
  runOk(join(ROOT, 'node_modules/.bin/cdk8s'), ['synth', '--no-check-upgrade'], { cwd: folder });
  expect(readTree(join(folder, 'dist'))).toEqual(readTree(DIST));
});

test('a failure in the second folder leaves the first as it was', () => {
  const outdir = scratch();
  cpSync(DIST, outdir, { recursive: true });
  writeFiles(outdir, { 'cluster/porter-operator.k8s.yaml': 'an older release' });
  rmSync(join(outdir, 'namespaced/kustomization.yaml'));
  mkdirSync(join(outdir, 'namespaced/kustomization.yaml'));
  const before = readTree(outdir);
  expect(synth(outdir)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(join(outdir, 'namespaced/kustomization.yaml')),
  });
  expect(readTree(outdir)).toEqual(before);
});

test("'npm run imports' writes imports/", () => {
  const folder = scratch();
  runOk(process.execPath, ['scripts/imports.js', folder], { cwd: ROOT });
  const {
    'built-in-types.ts': _fromApiServer,
    'pod-types.ts': _alsoFromApiServer,
    'schemas.ts': _fromTypes,
    ...committed
  } = readTree(join(ROOT, 'imports'));
  expect(readTree(folder)).toEqual(committed);
});
