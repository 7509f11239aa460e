/** Folders of output folders, and the ways in which git can hide what a side holds. */
import { chmodSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { toYamlStream } from '../../lib/base/yaml/write';
import { reviewSides } from '../../lib/commands/review/review';
import { formatOutputIndex } from '../../lib/folder/output-index';
import { formatGithub, formatText } from '../../lib/review/report/format';
import { formatMarkdown } from '../../lib/review/report/markdown';
import { scratch, writeFiles } from '../support/files';
import { describeWith, opsynth, ROOT, run } from '../support/tools';
import { crd, inApp, version } from './fixtures';
import { GIT_ENV, repository } from './repository';

const account = inApp('v1', 'ServiceAccount', 'manager');
const [WITH, WITHOUT] = [[crd([version('v1', { type: 'object' })]), account], [account]].map(toYamlStream);
const output = (folder, text) => ({
  [`${folder}/.opsynth-files`]: formatOutputIndex(['w.k8s.yaml']),
  [`${folder}/w.k8s.yaml`]: text,
});
const briefly = (findings) => findings.map(({ rule, folders }) => [rule, ...(folders ?? [])].join(' '));

describe('a folder of output folders', () => {
  const review = (before, after, options = {}) => reviewSides(scratch(before), scratch(after), options, () => {});
  const BEFORE = { ...output('dev/w', WITH), ...output('eu/prod/w', WITH), ...output('test', WITH) };
  const AFTER = { ...BEFORE, ...output('dev/w', WITHOUT), ...output('eu/prod/w', WITHOUT) };

  test('a change that several share is one finding, which names them in every format', async () => {
    const result = await review(BEFORE, AFTER);

    expect([result.verdict, briefly(result.findings)]).toEqual(['breaking', ['crd-removed dev/w eu/prod/w']]);
    for (const format of [formatText, formatMarkdown, formatGithub]) expect(format(result)).toContain('eu/prod/w');
  });

  test('a deleted folder is removals and an added one additions, though others hold the same objects', async () => {
    const { findings } = await review(BEFORE, {
      ...output('dev/w', WITH),
      ...output('test', WITH),
      ...output('us', WITH),
    });

    expect(briefly(findings)).toEqual([
      'crd-removed eu/prod/w',
      'object-removed eu/prod/w',
      'object-added us',
      'object-added us',
    ]);
  });

  test('manifests and projects among them are read too, each folder by itself', async () => {
    const side = (text) => ({
      ...output('w', WITH),
      'crds.yaml': text,
      'dev/crds.yaml': text,
      'prod/crds.yaml': WITH,
      'team/opsynth.yaml': 'source: in/install.yaml\nname: w\nnamespace: app',
      'team/in/install.yaml': text,
    });

    // What a project builds is annotated against pruning.
    expect(briefly((await review(side(WITH), side(WITHOUT))).findings)).toEqual([
      'crd-removed . dev',
      'crd-removed team',
    ]);
  });

  describeWith('kustomize')('with overlays', () => {
    test('each overlay is built and reviewed', () => {
      const side = (resources) => ({
        ...output('dist', WITH),
        'overlay/kustomization.yaml': `resources: ${resources}`,
        'overlay/with.yaml': WITH,
        'overlay/without.yaml': WITHOUT,
      });
      const sides = ['[with.yaml]', '[without.yaml]'].map((resources) => scratch(side(resources)));

      const { stdout } = opsynth(['review', ...sides, '--format', 'json']);

      expect(briefly(JSON.parse(stdout).findings)).toEqual(['crd-removed overlay']);
    });
  });

  test('a waiver counts in every folder, and is unused only if it is so in all', async () => {
    const [{ id }] = (await review(BEFORE, AFTER)).findings;
    const text = `waivers: [{id: "${id}", reason: a}, {rule: crd-removed, object: A/b, reason: b}]`;

    const result = await review(BEFORE, AFTER, { waivers: join(scratch({ w: text }), 'w') });

    expect([result.verdict, briefly(result.waived)]).toEqual(['none', ['crd-removed dev/w eu/prod/w']]);
    expect(result.unusedWaivers.map(({ place }) => place)).toEqual([expect.stringContaining('waivers[1]')]);
  });

  test('an index that a merge left with two builds is refused', async () => {
    const merged = { ...BEFORE, 'test/.opsynth-files': formatOutputIndex(['w.k8s.yaml', 'z.k8s.yaml']) };

    await expect(() => review(BEFORE, merged)).rejects.toThrow('test/.opsynth-files');
  });
});

describe('git', () => {
  const review = (cwd, ...args) => opsynth(['review', ...args, '--format', 'json'], { cwd, env: GIT_ENV });
  function expectRemoval(cwd, ...args) {
    const { stdout, stderr } = review(cwd, ...args);
    expect(stdout ? JSON.parse(stdout).findings[0]?.rule : stderr).toBe('crd-removed');
  }
  function expectRefusal(cwd, args, word) {
    expect(review(cwd, ...args)).toMatchObject({ status: 2, stdout: '', stderr: expect.stringContaining(word) });
  }

  test('a deleted output folder is removals, in the working tree and in a later revision', () => {
    const { folder, commit } = repository({ ...output('a', WITH), ...output('b', WITH), 'b/NOTES.md': '' });
    for (const path of ['a', 'b/w.k8s.yaml', 'b/.opsynth-files']) rmSync(join(folder, path), { recursive: true });

    expectRemoval(folder, 'HEAD:a', 'a');
    expectRemoval(folder, 'HEAD:b', 'b');
    expectRefusal(folder, ['HEAD:a', 'typo'], 'no such file');
    commit();
    expectRemoval(folder, 'HEAD~:a', 'HEAD:a');
    expectRefusal(folder, ['HEAD:a', 'a'], "has no 'a'");
  });

  test('output that git ignores is no first version', () => {
    const { folder } = repository({ '.gitignore': 'dist/', ...output('dist', WITH) });

    expectRefusal(folder, ['HEAD:dist', 'dist'], 'git ignores');
  });

  test('a submodule is read at the commit that the revision records, or else refused', () => {
    const upstream = repository({ 'in.yaml': WITH });
    const { folder, git, commit } = repository({ 'opsynth.yaml': 'source: all/vendor\nname: w\nnamespace: app' });
    git('-c', 'protocol.file.allow=always', 'submodule', '--quiet', 'add', upstream.folder, 'all/vendor');
    commit({ ...output('all/dist', WITH), 'own/opsynth.yaml': 'source: ../all/dist\nname: w\nnamespace: app' });
    writeFiles(folder, { 'all/vendor/in.yaml': WITHOUT });
    const clone = scratch();
    git('clone', '--quiet', folder, clone);

    for (const path of ['all/vendor/in.yaml', 'all', 'opsynth.yaml']) {
      expectRemoval(folder, `HEAD:${path}`, path);
      expectRefusal(clone, [`HEAD:${path}`, path], 'submodule');
    }
    expectRefusal(clone, ['HEAD~:all', 'all'], 'submodule');
    expect(review(clone, 'HEAD:own', 'own').status).toBe(0);
  });

  test('a link is followed inside the revision, and refused where it leaves it', () => {
    const { folder, commit } = repository({ ...output('real/dist', WITH), ...output('all/own', WITH) });
    symlinkSync('real', join(folder, 'relative'));
    symlinkSync('../real', join(folder, 'all/linked'));
    symlinkSync(join(folder, 'real'), join(folder, 'absolute'));
    commit({ 'opsynth.yaml': `source: ${folder}/real/dist\nname: w\nnamespace: app` });
    writeFiles(folder, output('real/dist', WITHOUT));

    expectRemoval(folder, 'HEAD:relative/dist', 'relative/dist');
    expectRemoval(folder, 'HEAD:all', 'all');
    expectRefusal(folder, ['HEAD:absolute/dist', 'absolute/dist'], 'is a link');
    expectRefusal(folder, ['HEAD:opsynth.yaml', 'opsynth.yaml'], 'not in the revision');
  });

  test("a hook of a linked worktree reviews from a subfolder, and leaves the commit's index alone", () => {
    const { folder, git } = repository({ 'ops/in.yaml': WITH });
    const side = join(scratch(), 'side');
    git('worktree', 'add', '--quiet', side);
    mkdirSync(join(folder, '.git/hooks'), { recursive: true });
    const command = `'${process.execPath}' '${ROOT}/bin/opsynth.js' review HEAD:./in.yaml in.yaml`;
    writeFiles(folder, { '.git/hooks/pre-commit': `#!/bin/sh\ncd ops && ${command}\n` });
    chmodSync(join(folder, '.git/hooks/pre-commit'), 0o755);

    writeFiles(side, { 'ops/in.yaml': WITHOUT });
    expect(() => git('-C', side, 'commit', '--all', '--message', 'a')).toThrow('crd-removed');
    writeFiles(side, { 'ops/in.yaml': `${WITH}# more\n` });
    git('-C', side, 'commit', '--all', '--message', 'b');
    expect(git('-C', side, 'show', 'HEAD:ops/in.yaml')).toContain('# more');
  });

  test('clones that lack something: shallow, sparse and bare', () => {
    const { folder, git, commit } = repository({ ...output('dist/a', WITH), ...output('dist/b', WITH) });
    commit(output('dist/a', WITHOUT));
    const [shallow, sparse, bare] = [['--depth=1'], [], ['--bare']].map((flags) => {
      const clone = scratch();
      git('clone', '--quiet', ...flags, `file://${folder}`, clone);
      return clone;
    });
    git('-C', sparse, 'sparse-checkout', 'set', 'dist/a');

    const [, advice] = /run "(.*)"/.exec(review(shallow, 'HEAD~:dist', 'dist').stderr);
    expect(run('sh', ['-c', advice], { cwd: shallow, env: GIT_ENV }).status).toBe(0);
    expectRemoval(shallow, 'HEAD~:dist', 'dist');
    expectRefusal(sparse, ['HEAD:dist', 'dist'], 'sparse checkout');
    expectRemoval(sparse, 'HEAD~:dist', 'HEAD:dist');
    expectRemoval(bare, 'HEAD~:dist', 'HEAD:dist');
  });
});
