import { readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { toYamlStream } from '../../lib/base/yaml/write';
import { corpus, describeCorpus } from '../support/corpus';
import { scratch, writeFiles } from '../support/files';
import { describeWith, opsynth } from '../support/tools';
import { ACCOUNT, binding, crd, deployment, inApp, role, rule, version } from './fixtures';
import { GIT_ENV, repository } from './repository';

const base = (verbs) => [
  inApp('v1', 'ServiceAccount', 'manager'),
  deployment({}, { serviceAccountName: ACCOUNT.name }),
  role('r', [rule('get', 'pods'), rule(verbs, 'secrets')]),
  binding('b', 'ClusterRole/r'),
];
const widgets = crd([version('v1', { type: 'object' })]);
const [OLD, RISKY, BREAKING] = [[widgets, ...base('get')], [widgets, ...base('get list')], base('get')].map(
  toYamlStream,
);

const review = (cwd: string, args: string[], options: Parameters<typeof opsynth>[1] = {}) =>
  opsynth(['review', ...args], {
    cwd,
    ...options,
    env: { ...GIT_ENV, FORCE_COLOR: '', GITHUB_WORKSPACE: '', ...options.env },
  });
function findings(cwd: string, ...args: string[]) {
  const { stdout, stderr } = review(cwd, [...args, '--format', 'json']);
  if (!stdout) throw new Error(stderr);
  return JSON.parse(stdout).findings;
}
const GAIN = { rule: 'permission-gained', severity: 'risky', object: 'ServiceAccount/app/manager' };

describe('files', () => {
  let folder: string;
  beforeAll(() => (folder = scratch({ 'old.yaml': OLD, 'risky.yaml': RISKY, 'breaking.yaml': BREAKING })));

  test.each([
    [['old.yaml', 'old.yaml', '--fail-on', 'info'], 0],
    [['old.yaml', 'risky.yaml'], 0],
    [['old.yaml', 'risky.yaml', '--fail-on', 'risky'], 1],
    [['old.yaml', 'breaking.yaml'], 1],
    [['old.yaml', 'breaking.yaml', '--fail-on', 'never'], 0],
    [['old.yaml', 'missing.yaml'], 2],
    [['old.yaml', 'risky.yaml', '--format', 'html'], 2],
    [['old.yaml', 'risky.yaml', '--waivers', 'missing.yaml'], 2],
  ])('%j exits with %i', (args, status) => {
    const result = review(folder, args);

    expect([result.status, result.stdout !== '', result.stderr !== '']).toEqual([status, status < 2, status === 2]);
    expect(result.stdout + result.stderr).not.toMatch(/\n\s+at |\[1;3/);
  });

  test('standard input, in colour', () => {
    expect(review(folder, ['old.yaml', '-'], { input: RISKY, env: { FORCE_COLOR: '1' } }).stdout).toContain(
      '\x1b[1;33mVerdict: risky',
    );
  });

  test('an annotation has the line of the rule that gives the access', () => {
    const [, file, line] = /^::warning file=(.*),line=(\d+),/.exec(
      review(folder, ['old.yaml', 'risky.yaml', '--format', 'github']).stdout,
    );

    expect(file).toBe('risky.yaml');
    expect(
      RISKY.split('\n')
        .slice(Number(line) - 1)
        .join('\n'),
    ).toMatch(/^- apiGroups:\n.*\n {2}resources:\n {2}- secrets/);
  });

  test('a waiver file, as Windows saves it, clears the verdict', () => {
    const [{ id }] = findings(folder, 'old.yaml', 'breaking.yaml');
    const text = `\uFEFFwaivers:\r\n- id: ${id}\r\n  reason: unused kind\r\n- {rule: crd-removed, object: Gone/x, reason: old}\r\n`;
    writeFileSync(join(folder, 'waivers.yaml'), Buffer.from(text, 'utf16le'));

    expect(review(folder, ['old.yaml', 'breaking.yaml', '--waivers', 'waivers.yaml'])).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('Reason: unused kind'),
      stderr: expect.stringContaining('waivers.yaml: waivers[1]: the waiver matches no finding'),
    });
  });
});

describe('projects, output folders and revisions', () => {
  let repo: ReturnType<typeof repository>;
  beforeAll(() => {
    repo = repository({ 'README.md': '' });
    writeFiles(repo.folder, {
      'vendor/install.yaml': OLD,
      'ops/opsynth.yaml': 'name: widget\nsource: ../vendor/install.yaml\n',
      'base/kustomization.yaml': 'resources: [../vendor]\n',
      'vendor/kustomization.yaml': 'resources: [install.yaml]\n',
    });
    symlinkSync('vendor/install.yaml', join(repo.folder, 'link.yaml'));
    const build = () => expect(opsynth(['build'], { cwd: join(repo.folder, 'ops') }).status).toBe(0);
    build();
    repo.commit();
    writeFiles(repo.folder, { 'vendor/install.yaml': RISKY });
    build();
  });

  test('a source, its project and its output are the same', () => {
    expect(findings(repo.folder, 'vendor/install.yaml', 'ops/dist')).toEqual([]);
    expect(findings(repo.folder, 'ops/opsynth.yaml', 'ops/dist')).toEqual([]);
  });

  test.each([
    ['.', 'ops/dist', 'HEAD:ops/dist', 'ops/dist/widget.k8s.yaml'],
    ['.', 'ops/opsynth.yaml', 'main:ops/opsynth.yaml', 'vendor/install.yaml'],
    ['.', 'ops', 'main:ops', 'vendor/install.yaml'],
    ['.', 'link.yaml', 'HEAD:link.yaml', 'link.yaml'],
    ['ops', 'dist', 'HEAD:./dist/', 'dist/widget.k8s.yaml'],
    ['ops', 'dist', 'HEAD:dist', 'dist/widget.k8s.yaml'],
  ])('in %s, %s against %s', (cwd, path, revision, file) => {
    expect(findings(join(repo.folder, cwd), revision, path)[0]).toMatchObject({ ...GAIN, file });
  });

  describeWith('kustomize')('kustomize', () => {
    test('a kustomization of a revision reaches its bases', () => {
      expect(findings(repo.folder, 'HEAD:base', 'base')[0]).toMatchObject(GAIN);
    });
  });

  test('a finding in a revision names the file of the working tree, and nothing is left behind', () => {
    const [temporary, status] = [scratch(), repo.git('status', '--porcelain')];
    const { stdout } = review(join(repo.folder, 'ops'), ['HEAD:ops/dist', 'dist', '--format', 'github'], {
      env: { TMPDIR: temporary, GITHUB_WORKSPACE: repo.folder },
    });
    const reversed = findings(repo.folder, 'ops/dist', 'HEAD:ops/dist');

    expect(stdout).toMatch(/^::warning file=ops\/dist\/widget.k8s.yaml,line=\d+,/);
    expect(new Set(reversed.map(({ file }) => file))).toEqual(new Set(['ops/dist/widget.k8s.yaml']));
    expect([readdirSync(temporary), repo.git('status', '--porcelain')]).toEqual([[], status]);
  });

  test('a path that the revision does not have yet is all new', () => {
    expect(review(repo.folder, [`${repo.first}:ops/dist`, 'ops/dist'])).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('gains get, list on secrets'),
      stderr: expect.stringContaining('[review-side-missing]'),
    });
  });

  test.each([
    [['HEAD:ops/dsit', 'ops/dist'], "HEAD:ops/dsit: 'HEAD' has no 'ops/dsit'"],
    [['ops/dist', 'HEAD~1:ops/dist'], "'HEAD~1' has no 'ops/dist'"],
    [['mian:ops/dist', 'ops/dist'], "git knows no revision 'mian'"],
    [['registry.test/widget:1', 'ops/dist'], 'for a bundle image, write oci://registry.test/widget:1'],
    [['HEAD:../other', 'ops/dist'], 'not inside the repository'],
    [['HEAD:README.md', 'ops/dist'], 'error: HEAD:README.md: it holds no Kubernetes object'],
  ])('%j is an error', (args, message) => {
    expect(review(repo.folder, args)).toMatchObject({
      status: 2,
      stdout: '',
      stderr: expect.stringContaining(message),
    });
  });

  test('an edit of an output folder shows, even one that rendering would undo', () => {
    const edited = scratch();
    for (const name of ['.opsynth-files', 'widget.k8s.yaml']) {
      writeFiles(edited, {
        [name]: readFileSync(join(repo.folder, 'ops/dist', name), 'utf8').replace(/.*resource-policy.*\n/, ''),
      });
    }

    expect(findings(repo.folder, 'ops/dist', edited)).toMatchObject([
      { message: expect.stringContaining('helm.sh/resource-policy"] removed') },
    ]);
  });
});

describeCorpus()('the corpus', () => {
  test.each([
    [
      'metallb',
      1,
      /^Verdict: breaking \(1 breaking, 0 risky.*\nBefore merging:\n.*\n.*\n {2}- CustomResourceDefinition\/addresspools.metallb.io: is removed/,
    ],
    ['cloudnative-pg', 0, /^Verdict: risky \(0 breaking, 5 risky[^]*gains list, watch on leases[^]*gains the CEL rule/],
    ['pulumi', 0, /^Verdict: info[^]*v2.9.0[^]*spec.serviceTemplate \(v1alpha1\) is added/],
  ])('the upgrade of %s', (name, status, report) => {
    const result = review(corpus('upgrades', name), ['old.yaml', 'new.yaml']);

    expect(result).toMatchObject({ status, stdout: expect.stringMatching(report) });
    expect(result.stdout.trimEnd().split('\n').length).toBeLessThanOrEqual(40);
  });

  test.each([[[]], [['-n', 'elsewhere']]])('a bundle is the same as its rendered YAML, with the flags %j', (flags) => {
    const folder = scratch({ 'rendered.yaml': opsynth(['render', corpus('bundles/metallb'), ...flags]).stdout });

    expect(findings(folder, corpus('bundles/metallb'), 'rendered.yaml', ...flags)).toEqual([]);
  });
});
