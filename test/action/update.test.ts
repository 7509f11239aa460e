/** The Action's update mode, with real git against a stand-in for GitHub. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { toYaml } from '../../lib/base/yaml/write';
import { build } from '../../lib/build/build';
import { Report } from '../../lib/diagnostics/report';
import { GIT_ENV, repository } from '../review/repository';
import { inlineProperties, jsonStream, packageBlobs, widgetObjects } from '../sources/catalog/fixtures';
import { scratch, writeFiles } from '../support/files';
import { describeWith, opsynth, ROOT, run, runOk, tool } from '../support/tools';
import { assets, describeVerify } from '../verify/support';
import { GitHub } from './github';
import { runStep, TOKEN } from './step';

/** A catalog of one package, in a folder of its name. From version 2 on, it reads Secrets and limits a size. */
function catalog(name: string, ...versions: string[]) {
  const release = (version, index) => {
    const objects: any[] = widgetObjects(version);
    const size = { type: 'integer', ...(parseInt(version) >= 2 && { maximum: 10 }) };
    objects[0].spec.versions[0].schema.openAPIV3Schema.properties = { spec: { type: 'object', properties: { size } } };
    const own = JSON.parse(
      JSON.stringify(objects)
        .replaceAll('widget', name)
        .replaceAll('Widget', `W${name.slice(1)}`),
    );
    return [version, { replaces: versions[index - 1], image: '', properties: inlineProperties(own) }];
  };
  return { [`${name}/index.json`]: jsonStream(packageBlobs(name, Object.fromEntries(versions.map(release)))) };
}

let github: GitHub;
beforeEach(async () => (github = await new GitHub().start()));
afterEach(() => github.stop());

/** A project that is built and on GitHub. Its catalogs lie outside it, as a server's would. */
async function published(configOf: (source: (name: string) => object) => object, files: object = {}, within = '.') {
  const catalogs = scratch({ ...catalog('gadget', '1.0.0'), ...catalog('widget', '1.0.0') });
  const config = configOf((name) => ({ catalog: join(catalogs, name), package: name }));
  const repo = repository({ [`${within}/opsynth.yaml`]: toYaml(config), ...files });
  const OPSYNTH_CACHE_DIR = (process.env.OPSYNTH_CACHE_DIR = scratch());
  await build({ configFile: join(repo.folder, within, 'opsynth.yaml') }, new Report());
  const push = (more = {}) => {
    const sha = repo.commit(more);
    repo.git('push', '--quiet', '--force', github.bare, 'HEAD');
    return sha;
  };
  push();
  return {
    ...repo,
    push,
    catalogs,
    release: (name, ...versions) => writeFiles(catalogs, catalog(name, '1.0.0', ...versions)),
    /** Checks out a branch of GitHub's. */
    take(branch) {
      repo.git('fetch', '--quiet', github.bare, branch);
      repo.git('checkout', '--quiet', '-B', branch, 'FETCH_HEAD');
    },
    /** Runs the step in a checkout such as actions/checkout leaves, with the login that it stores. */
    async run(inputs = {}, env = {}, before = (_folder) => {}) {
      const folder = scratch();
      const git = (...args) => runOk('git', args, { cwd: folder, env: GIT_ENV }).trim();
      git('clone', '--quiet', '--depth=1', `file://${github.bare}`, '.');
      git('remote', 'set-url', 'origin', `${github.url}/acme/ops`);
      git('config', `http.${github.url}/.extraheader`, 'AUTHORIZATION: basic c3RvcmVk');
      before(folder);
      const state = () => git('status', '--porcelain=2', '--branch');
      const was = state();
      github.writes = [];
      const result = await runStep(
        folder,
        { schedule: '0 5 * * 1' },
        { mode: 'update', verify: 'false', 'working-directory': within, ...inputs },
        { GITHUB_API_URL: github.url, GITHUB_SERVER_URL: github.url, OPSYNTH_CACHE_DIR, ...env },
      );
      expect(state()).toBe(was);
      expect(result.stdout + result.stderr).not.toContain(TOKEN);
      return { ...result, writes: github.writes };
    },
  };
}

const single = (within?: string) => published((source) => ({ source: source('widget') }), {}, within);
const OPENING = ['push', 'POST pulls', 'POST statuses'];

test('an upgrade opens one pull request, which is left alone until it changes, and closed when it is gone', async () => {
  const project = await single('ops/a b');
  expect(await project.run()).toMatchObject({ status: 0, writes: [], output: 'verdict=none\npull-requests=[]\n' });

  project.release('widget', '1.1.0');
  expect(await project.run()).toMatchObject({ status: 0, writes: OPENING, output: expect.stringContaining('=[1]') });
  const [pull] = github.pulls;
  expect(pull).toMatchObject({ title: 'Update widget to 1.1.0', base: { ref: 'main' } });
  expect(pull.body).toContain('not tried on an API server');
  expect(github.statuses).toMatchObject([{ sha: pull.head.sha, state: 'success' }]);
  project.take(pull.head.ref);
  expect(opsynth(['build', '--check'], { cwd: join(project.folder, 'ops/a b') }).status).toBe(0);

  project.take('main');
  project.push({ 'README.md': 'Something else.' });
  pull.title = 'As someone reworded it';
  expect(await project.run()).toMatchObject({
    status: 0,
    writes: [],
    summary: expect.stringContaining('#1 is current'),
  });

  project.release('widget', '1.2.0');
  expect((await project.run()).writes).toEqual(['push', 'PATCH pulls/1', 'POST statuses']);
  expect(github.pulls).toMatchObject([{ title: 'Update widget to 1.2.0' }]);
  expect(github.git('log', '--format=%s', `main..${pull.head.ref}`)).toBe('Update widget to 1.2.0');

  project.release('widget');
  expect((await project.run()).writes).toEqual(['PATCH pulls/1']);
  expect(pull.state).toBe('closed');
});

test("a person's commit is never overwritten, and a pull request that a person closed stays closed", async () => {
  const project = await single();
  project.release('widget', '1.1.0');
  await project.run();
  const [pull] = github.pulls;
  const { ref: branch, sha: ours } = pull.head;
  const reset = () => github.git('update-ref', `refs/heads/${branch}`, ours);

  pull.state = 'closed';
  expect(await project.run()).toMatchObject({ status: 0, writes: [], summary: expect.stringContaining('#1 had') });

  pull.state = 'open';
  project.release('widget', '1.2.0');
  project.take(branch);
  const added = project.push({ 'fix.txt': 'by hand' });
  expect(await project.run()).toMatchObject({ status: 0, writes: [], stdout: expect.stringContaining('::warning::') });

  // Another workflow amends it, under the same name as ours.
  project.git('reset', '--quiet', '--soft', ours);
  const bot = [
    '-c',
    'user.name=github-actions[bot]',
    '-c',
    `user.email=${github.git('log', '-1', '--format=%ce', ours)}`,
  ];
  project.git(...bot, 'commit', '--quiet', '--amend', '--no-edit');
  project.git('push', '--quiet', '--force', github.bare, 'HEAD');
  expect(await project.run()).toMatchObject({ status: 0, writes: [] });

  // The commit arrives while the step runs.
  reset();
  github.beforePush = () => github.git('update-ref', `refs/heads/${branch}`, added);
  expect(await project.run()).toMatchObject({ status: 2, writes: [] });
  expect(github.git('rev-parse', branch)).toBe(added);

  // Once it is merged, the branch is free again.
  Object.assign(pull, { state: 'closed', merged_at: '2025-01-01T00:00:00Z', head: { ref: branch, sha: added } });
  github.git('update-ref', 'refs/heads/main', added);
  project.release('widget', '1.1.0', '1.2.0');
  expect(await project.run()).toMatchObject({ status: 0, writes: OPENING });
  expect(github.pulls[1].title).toBe('Update widget to 1.2.0');
});

test("deleting a branch that someone has worked on hands it back, and GitHub's passing faults lose nothing", async () => {
  const project = await single();
  project.release('widget', '1.1.0');
  github.faults = [
    { route: /^GET .*pulls$/, status: 403, headers: { 'retry-after': '1' } },
    { route: /^POST .*pulls$/, status: 502, isDone: true },
    { route: /^POST .*statuses/, status: 404 },
  ];
  expect(await project.run()).toMatchObject({ status: 0, summary: expect.stringContaining('#1 was opened') });
  expect([github.faults, github.statuses]).toEqual([[], []]);
  expect((await project.run()).writes).toEqual(['POST statuses']);

  const branch = github.pulls[0].head.ref;
  project.take(branch);
  project.push({ 'fix.txt': 'by hand' });
  github.followBranches();
  github.git('branch', '--delete', '--force', branch);

  expect((await project.run()).writes).toEqual(OPENING);
  expect(github.pulls.map(({ state }) => state)).toEqual(['closed', 'open']);
});

test('an upgrade that brings a password commits only the lock, with a failed status', async () => {
  const project = await single();
  const [[file, text]] = Object.entries(catalog('widget', '1.0.0', '1.1.0'));
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'login' }, stringData: { password: 'hunter2' } };
  const last = text.lastIndexOf('{', text.lastIndexOf('"olm.bundle.object"'));
  const property = JSON.stringify(inlineProperties([secret])[0]);
  writeFiles(project.catalogs, { [file]: `${text.slice(0, last)}${property},${text.slice(last)}` });

  expect(await project.run({ 'fail-on': 'never' })).toMatchObject({ status: 0, writes: OPENING });

  const [{ body, head }] = github.pulls;
  expect(github.statuses).toMatchObject([{ state: 'failure' }]);
  expect(github.git('diff', '--name-only', 'main', head.ref)).toBe('opsynth.lock');
  expect(body).toMatch(/^ {4}stop: Secret.*login.*secret-in-output/m);
  expect(body).not.toContain('hunter2');
});

const platform = (files = {}) =>
  published(
    (source) => ({
      defaults: { images: { registry: 'mirror.example.com' } },
      operators: { gadget: { source: source('gadget') }, widget: { source: source('widget') } },
      environments: { dev: {}, prod: {} },
    }),
    files,
  );
const changedBy = ({ head }) => [
  ...new Set(github.git('diff', '--name-only', 'main', head.ref).match(/^[^/\n]+(\/\w+\/\w+)?/gm)),
];

test('each operator has its own pull request, in the chosen environment, though another fails', async () => {
  const project = await platform();
  project.release('gadget', '1.1.0');
  project.release('widget', '1.1.0');
  github.beforePush = () => (github.mayCreate = github.writes.length > 0);

  const result = await project.run({ env: 'dev' });

  expect(result).toMatchObject({
    status: 2,
    summary: expect.stringMatching(/`gadget` failed.*\n.*`widget`.*#1 was opened/),
  });
  expect(result.stdout).toMatch(/^::error::gadget: GitHub answered 403.*Allow GitHub Actions to create/m);
  expect(github.pulls).toMatchObject([{ title: 'Update widget to 1.1.0 in dev' }]);
  expect(changedBy(github.pulls[0])).toEqual(['dist/dev/widget', 'opsynth.lock']);
  expect(github.git('show', `${github.pulls[0].head.ref}:opsynth.lock`)).not.toContain('gadget.v1.1.0');
});

test('a release that does not load stops no other, and a version that is not plain reaches no title or branch', async () => {
  const project = await platform();
  const [[file, text]] = Object.entries(catalog('gadget', '1.0.0', '1.1.0'));
  const [, last] = [...text.matchAll(/"data": ?"(.*?)"/g)].at(-1);
  const broken = { apiVersion: 'v1', kind: 'ConfigMap' };
  writeFiles(project.catalogs, { [file]: text.replace(last, inlineProperties([broken])[0].value.data) });
  project.release('widget', `1.1.0-${'closes-1.'.repeat(8)}0`);

  const { status, stderr } = await project.run();

  expect({ status, stderr }).toEqual({ status: 2, stderr: expect.stringContaining("has no 'metadata.name'") });
  expect(github.pulls).toMatchObject([
    { title: 'Update widget', head: { ref: expect.stringMatching(/^opsynth\/widget-\w{6}$/) } },
  ]);
  expect(changedBy(github.pulls[0])).toEqual(['dist/dev/widget', 'dist/prod/widget', 'opsynth.lock']);
});

test('it refuses what it cannot do, and keeps the changes of an earlier step', async () => {
  const project = await platform();
  const refusal = async (...args: Parameters<typeof project.run>) => {
    const { status, writes, stdout } = await project.run(...args);
    return status === 2 && writes.length === 0 && stdout;
  };

  expect(await refusal({}, {}, (folder) => writeFiles(folder, { 'dist/notes.txt': 'mine' }))).toContain(
    'has changed dist',
  );
  expect(await refusal({ paths: 'out' })).toContain('out is not committed');
  expect(await refusal({ operators: 'wiget' })).toContain('names wiget');
  expect(await refusal({ mode: 'upgrade' })).toContain('review or update');
});

describeVerify()('by default it verifies', () => {
  test("and the body has the versions, the images, the new permissions and the team's resource that breaks", async () => {
    const large = {
      apiVersion: 'example.com/v1',
      kind: 'Widget',
      metadata: { name: 'large', namespace: 'shop' },
      spec: { size: 50 },
    };
    const project = await platform({ 'apps/widget.yaml': toYaml(large) });
    project.release('widget', '2.0.0');

    const result = await project.run(
      { verify: '', env: 'prod', 'verify-resources': 'apps' },
      { KUBEBUILDER_ASSETS: assets() },
    );

    expect(result).toMatchObject({ status: 0, writes: OPENING, output: 'verdict=breaking\npull-requests=[1]\n' });
    expect(github.statuses).toMatchObject([{ state: 'failure', description: 'Verdict: breaking' }]);
    const [{ title, body }] = github.pulls;
    expect(title).toBe('Update widget to 2.0.0 in prod (breaking)');
    expect(body).toContain('| `prod/widget` | `widget` | `1.0.0` | `2.0.0` |');
    expect(body).toMatch(/Images to mirror[^]*`mirror\.example\.com\/widget:2\.0\.0`/);
    expect(body).toMatch(/bound-tightened[^]*New permissions[^]*secrets[^]*On an API server[^]*Widget\/shop\/large/);
  });
});

describeWith('actionlint')('actionlint', () => {
  test('accepts the workflow of the manual, and its inputs', () => {
    const [, workflow] = /^```yaml\n(name: Upgrades[^]*?)^```$/m.exec(
      readFileSync(join(ROOT, 'docs/platform.md'), 'utf8'),
    );
    const { folder } = repository({
      '.github/workflows/upgrades.yml': workflow,
      'node_modules/opsynth/action.yml': readFileSync(join(ROOT, 'action.yml'), 'utf8'),
    });

    expect(workflow).toContain('mode: update');
    expect(run(tool('actionlint'), [], { cwd: folder })).toMatchObject({ status: 0, stdout: '' });
  });
});
