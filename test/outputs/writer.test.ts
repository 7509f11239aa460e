import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, symlinkSync, watch } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { driftOf } from '../../lib/folder/drift';
import { planChanges, treeOf } from '../../lib/folder/plan';
import { writeTree } from '../../lib/folder/writer';
import { readTree, scratch, writeFiles } from '../support/files';
import { WIDGET } from '../support/operators';
import { opsynth, ROOT, run, UNIT_TIER } from '../support/tools';

const files = (contents) => new Map<string, string>(Object.entries(contents));
const tree = (folders) => treeOf(new Map(Object.entries(folders).map(([name, one]) => [name, one && files(one)])));
const writeFolder = (folder, contents) => writeTree(folder, () => treeOf(new Map([['', contents]])));
const visible = (folder) =>
  Object.fromEntries(Object.entries(readTree(folder)).filter(([path]) => !path.includes('.opsynth-')));

describe('writing a folder', () => {
  test("replaces and removes its own files, and leaves the user's", () => {
    const folder = scratch({ 'notes.md': 'mine', 'kept/mine.yaml': 'mine' });
    writeFolder(folder, files({ 'a.yaml': '1', 'gone/deep/b.json': '1', 'kept/c.yaml': '1' }));

    writeFolder(folder, files({ 'a.yaml': '2' }));

    expect(visible(folder)).toEqual({ 'a.yaml': '2', 'kept/mine.yaml': 'mine', 'notes.md': 'mine' });
    expect(readdirSync(folder).sort()).toEqual(['.opsynth-files', 'a.yaml', 'kept', 'notes.md']);
  });

  test("refuses to replace a user's file, and then changes nothing", () => {
    const folder = scratch({ 'kustomization.yaml': 'mine' });

    expect(() => writeFolder(folder, files({ 'a.yaml': '1', 'kustomization.yaml': 'ours' }))).toThrow(
      'opsynth did not write this',
    );
    expect(readTree(folder)).toEqual({ 'kustomization.yaml': 'mine' });
  });

  test.each(['../out.yaml', 'a/../../out.yaml', '/out.yaml', 'a\\..\\out.yaml', 'a\nb', '.git/config'])(
    'refuses the path %j',
    (path) => {
      const parent = scratch();

      expect(() => writeFolder(join(parent, 'dist'), files({ [path]: 'x' }))).toThrow('outside the output folder');
      expect(readTree(parent)).toEqual({});
    },
  );

  test('neither writes nor deletes through a link, or by an edited list', () => {
    const [folder, outside] = [
      scratch({ '.opsynth-files': '# opsynth-files/v1\nlink/theirs.yaml\n' }),
      scratch({ 'theirs.yaml': 'theirs' }),
    ];
    symlinkSync(outside, join(folder, 'link'));

    expect(() => writeFolder(folder, files({ 'link/theirs.yaml': 'ours' }))).toThrow('it is a link');
    writeFolder(folder, files({ 'a.yaml': '1' }));
    writeFiles(folder, { '.opsynth-files': `# opsynth-files/v1\n../${outside.split('/').at(-1)}/theirs.yaml\n` });
    expect(() => writeFolder(folder, files({}))).toThrow('.opsynth-files:2');
    expect(readTree(outside)).toEqual({ 'theirs.yaml': 'theirs' });
  });

  test('a folder from a newer release is left alone', () => {
    expect(() => writeFolder(scratch({ '.opsynth-files': '# opsynth-files/v2\n' }), files({}))).toThrow(
      'upgrade opsynth',
    );
  });
});

describe('writing a folder of output folders', () => {
  const FIRST = { 'dev/a': { 'a.k8s.yaml': '1' }, 'dev/b': { 'b.k8s.yaml': '1' }, 'eu/prod/a': { 'x/y.txt': '1' } };

  test("gives what a fresh one would hold, apart from the user's files and another project's folder", () => {
    const [root, fresh] = [scratch({ 'dev/b/notes.md': 'mine' }), scratch({ 'dev/b/notes.md': 'mine' })];
    const next = tree({ 'dev/a': { 'a.k8s.yaml': '2' }, dev2: { 'c.k8s.yaml': '2' } });
    for (const folder of [root, fresh]) writeFolder(join(folder, 'other'), files({ 'o.k8s.yaml': '1' }));
    writeTree(root, () => tree({ '': { 'one.k8s.yaml': '0' } }));
    writeTree(root, () => tree(FIRST));
    expect(driftOf(planChanges(root, next))).toContain(`${root}/eu/prod/a/x/y.txt: no longer built`);

    for (const folder of [root, fresh]) writeTree(folder, () => next);

    expect(readTree(root)).toEqual(readTree(fresh));
    expect(readdirSync(root).sort()).toEqual(['.opsynth-files', 'dev', 'dev2', 'other']);
    expect(planChanges(root, next)).toMatchObject({ changes: [], unlisted: ['other/.opsynth-files'] });
  });

  test('a folder that is given without files stays as it is', () => {
    const root = scratch();
    writeTree(root, () => tree(FIRST));
    const partly = tree({ 'dev/a': { 'a.k8s.yaml': '2' }, 'dev/b': undefined, 'eu/prod/a': undefined });

    writeTree(root, () => partly);

    expect(visible(root)).toEqual({ 'dev/a/a.k8s.yaml': '2', 'dev/b/b.k8s.yaml': '1', 'eu/prod/a/x/y.txt': '1' });
    expect(planChanges(root, partly)).toMatchObject({ changes: [], unlisted: [] });
  });

  test('a failure at the last file undoes every folder', () => {
    const root = scratch();
    writeTree(root, () => tree(FIRST));
    const before = readTree(root);
    // The file 'x' is in the way of the folder 'x' only once it is written.
    const next = tree({ 'dev/a': { 'a.k8s.yaml': '2' }, 'new/a': { x: '2', 'x/y': '2' } });

    expect(() => writeTree(root, () => next)).toThrow(join(root, 'new/a/x'));
    expect([readTree(root), readdirSync(root).sort()]).toEqual([before, ['.opsynth-files', 'dev', 'eu']]);
  });
});

describe('a build that is disturbed', () => {
  const config = (name) =>
    `source: ${WIDGET}\nname: ${name}\nnamespace: ${name}\nscope: ${name === 'old' ? 'namespaced' : 'cluster'}\noutputs: {${name === 'old' ? '' : 'helm: {}'}}\n`;
  const project = () => scratch({ 'old/p.yaml': config('old'), 'new/p.yaml': config('new'), 'dist/mine.txt': 'mine' });
  const start = (cwd, name) =>
    spawn(process.execPath, [join(ROOT, 'bin/opsynth.js'), 'build', '-o', 'dist', '-c', `${name}/p.yaml`], {
      cwd,
      stdio: 'ignore',
    });
  const whole = {};
  beforeAll(() => {
    for (const name of ['old', 'new']) {
      const cwd = project();
      opsynth(['build', '-o', 'dist', '-c', `${name}/p.yaml`], { cwd });
      whole[name] = readTree(join(cwd, 'dist'));
    }
  });

  test('killed at seeded moments while it writes, the next run makes the folder whole', async () => {
    let killed = 0;
    for (const [index, step] of fc.sample(fc.integer({ min: 1, max: 7 }), { seed: 9, numRuns: 8 }).entries()) {
      const cwd = project();
      writeFiles(join(cwd, 'dist'), whole.old);
      const child = start(cwd, 'new');
      let seen = 0;
      const watcher = watch(join(cwd, 'dist'), () => ++seen === step && child.kill('SIGKILL'));
      killed += (await once(child, 'exit'))[1] ? 1 : 0;
      watcher.close();
      for (const [path, content] of Object.entries(visible(join(cwd, 'dist')))) {
        expect([whole.old[path], whole.new[path]]).toContain(content);
      }

      const next = index % 2 ? 'old' : 'new';
      expect(opsynth(['build', '-o', 'dist', '-c', `${next}/p.yaml`], { cwd }).status).toBe(0);
      expect(readTree(join(cwd, 'dist'))).toEqual(whole[next]);
    }
    expect(killed).toBeGreaterThan(0);
  });

  test('run several at once, the folder is wholly one of theirs', async () => {
    const cwd = project();

    const codes = await Promise.all(
      ['old', 'new', 'old', 'new'].map(async (name) => (await once(start(cwd, name), 'exit'))[0]),
    );

    const succeeded = ['old', 'new', 'old', 'new'].filter((_name, index) => codes[index] === 0);
    expect(succeeded.map((name) => whole[name])).toContainEqual(readTree(join(cwd, 'dist')));
  });

  const canMount = !UNIT_TIER && run('sh', ['-c', 'unshare -rm mount -t tmpfs none /tmp']).status === 0;
  if (!canMount && !UNIT_TIER) {
    console.warn('Skipping the full-disk test: it needs unshare and user namespaces, to mount a small tmpfs.');
  }

  (canMount ? test : test.skip)('on a full disk, the folder stays wholly old', () => {
    const cwd = project();
    const script = `mount -t tmpfs -o size=1m none dist || exit
      echo -n mine > dist/mine.txt && "$@" old/p.yaml >/dev/null 2>&1
      head -c 8192 /dev/zero > dist/spare; head -c 2M /dev/zero > dist/filler 2>/dev/null; rm dist/spare
      "$@" new/p.yaml; echo $? > status; rm dist/filler; cp -a dist after`;

    const { stderr } = run(
      'unshare',
      ['-rm', 'sh', '-c', script, 'sh', process.execPath, join(ROOT, 'bin/opsynth.js'), 'build', '-o', 'dist', '-c'],
      { cwd },
    );

    expect([readFileSync(join(cwd, 'status'), 'utf8'), stderr]).toEqual([
      '2\n',
      expect.stringContaining('the disk is full'),
    ]);
    expect(readTree(join(cwd, 'after'))).toEqual(whole.old);
  });
});
