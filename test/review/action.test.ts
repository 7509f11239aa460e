/** Runs the step of action.yml as a runner would, in a local repository, against a stand-in for GitHub's comment API. */
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { toYamlStream } from '../../lib/base/yaml/write';
import { runStep, TOKEN } from '../action/step';
import { useHelm } from '../sources/chart/fixtures';
import { kustomization } from '../sources/expansion/fixtures';
import { scratch, writeFiles } from '../support/files';
import { describeWith, opsynth, ROOT, run, tool } from '../support/tools';
import { definition, manager, resource, served } from '../verify/fixtures';
import { assets, describeVerify } from '../verify/support';
import { binding, deployment, object, role, rule } from './fixtures';
import { repository } from './repository';

let comments: { id: number; body: string; user: object }[];
let requests: string[];
let mayWrite: boolean;

const github = createServer(async (request, response) => {
  const url = new URL(request.url, 'http://127.0.0.1');
  const text = Buffer.concat(await request.toArray()).toString();
  const answer = (status, body = {}) => response.writeHead(status).end(JSON.stringify(body));
  const [route, body] = [`${request.method} ${url.pathname}`, text && JSON.parse(text).body];
  requests.push(route);
  if (request.headers.authorization !== `Bearer ${TOKEN}`) return answer(401);
  if (route === 'GET /user' || (request.method !== 'GET' && !mayWrite)) return answer(403);
  if (body.length > 65_536) return answer(422);
  const [size, page] = ['per_page', 'page'].map((name) => Number(url.searchParams.get(name)));
  if (route === 'GET /repos/acme/ops/issues/7/comments') {
    return answer(200, comments.slice((page - 1) * size, page * size));
  }
  if (route === 'POST /repos/acme/ops/issues/7/comments') {
    return answer(201, comments.push({ id: comments.length, body, user: { type: 'Bot' } }));
  }
  const edited = comments.find(({ id }) => route === `PATCH /repos/acme/ops/issues/comments/${id}`);
  return edited ? answer(200, Object.assign(edited, { body })) : answer(404);
});

beforeAll(() => new Promise<void>((done) => github.listen(0, '127.0.0.1', done)));
afterAll(() => new Promise((done) => github.close(done)));
beforeEach(() => {
  [comments, requests, mayWrite] = [[], [], true];
});

const pullRequest = (sha: string, from = 'acme/ops') => ({
  pull_request: { number: 7, base: { sha }, head: { repo: { full_name: from } } },
});

const runAction = (folder: string, event: object, given: Record<string, string> = {}, more: object = {}) =>
  runStep(folder, event, given, {
    GITHUB_API_URL: `http://127.0.0.1:${(github.address() as AddressInfo).port}`,
    ...more,
  });

const source = (verbs: string, ...more) =>
  toYamlStream([deployment(), role('r', [rule(verbs, 'secrets')]), binding('b', 'ClusterRole/r'), ...more]);

describe('a project with a committed output', () => {
  let repo: ReturnType<typeof repository>;
  let base: string;
  beforeAll(() => {
    repo = repository({ 'opsynth.yaml': 'name: widget\nsource: install.yaml\n' });
    [base] = ['get', 'get list'].map((verbs) => {
      writeFiles(repo.folder, { 'install.yaml': source(verbs) });
      expect(opsynth(['build'], { cwd: repo.folder }).status).toBe(0);
      return repo.commit();
    });
  });

  test('a pull request gets annotations, a summary and one comment, which a later run updates', async () => {
    const result = await runAction(repo.folder, pullRequest(base));

    expect(result).toMatchObject({
      status: 0,
      output: 'verdict=risky\ndrift=false\n',
      summary: expect.stringContaining('**Secrets**'),
    });
    expect(result.stdout).toMatch(/^::warning file=dist\/widget.k8s.yaml,line=\d+,/m);
    expect(comments).toMatchObject([
      {
        body: expect.stringMatching(
          /Verdict: risky[^]*\[Full report\]\(https:\/\/github.example\/acme\/ops\/actions\/runs\/5\)/,
        ),
      },
    ]);

    // Ours is now on the second page, behind others' copies of it.
    const [ours] = comments;
    const copies = Array.from({ length: 100 }, (_, index) => ({
      id: index + 1,
      body: ours.body,
      user: { type: 'User' },
    }));
    comments = [...copies, ours];
    await runAction(repo.folder, pullRequest('HEAD'));

    expect(comments.map(({ body }) => body.includes('Verdict: no changes'))).toEqual([
      ...copies.map(() => false),
      true,
    ]);
  });

  test('a fork gets the summary alone', async () => {
    const result = await runAction(repo.folder, pullRequest(base, 'someone/ops'), { 'fail-on': 'risky' });

    expect(result).toMatchObject({ status: 1, summary: expect.stringContaining('Verdict: risky') });
    expect(requests).toEqual([]);
  });

  test('a token that may not write is a warning', async () => {
    mayWrite = false;

    expect(await runAction(repo.folder, pullRequest(base))).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/::warning::The comment was not posted.*pull-requests: write/),
    });
  });

  test('no change adds no comment, and the commands do not see the token', async () => {
    const result = await runAction(repo.folder, pullRequest('HEAD'), { 'drift-command': 'env' });

    expect([result.status, comments]).toEqual([0, []]);
    expect(result.stdout).toContain('GITHUB_RUN_ID=5');
    expect(result.stdout).not.toContain(TOKEN);
  });

  test('a shallow clone fetches its base, and stale output fails', async () => {
    const clone = scratch();
    repo.git('clone', '--quiet', '--depth=1', `file://${repo.folder}`, clone);
    writeFiles(clone, { 'install.yaml': source('get list watch') });

    expect(await runAction(clone, { before: base })).toMatchObject({
      status: 1,
      output: 'verdict=risky\ndrift=true\n',
      summary: expect.stringMatching(/drift check failed[^]*Verdict: risky/),
    });
  });

  test('the first pull request, a first push, and a base that does not exist', async () => {
    expect(await runAction(repo.folder, pullRequest(repo.first))).toMatchObject({
      status: 0,
      summary: expect.stringContaining('is added'),
    });
    expect(await runAction(repo.folder, { before: '0'.repeat(40) })).toMatchObject({
      status: 0,
      summary: expect.stringContaining('Nothing was reviewed'),
    });
    expect(await runAction(repo.folder, {}, { base: 'nowhere' })).toMatchObject({
      status: 2,
      stdout: expect.stringContaining('::error::nowhere is not in the checkout'),
    });
  });
});

test("a pull request is judged without others' changes, as a merge or as a branch, in a shallow clone too", async () => {
  const namespace = (name) => toYamlStream([object('v1', 'Namespace', name)]);
  const { folder, git, commit, first } = repository({ 'dist/a.yaml': source('get'), 'dist/b.yaml': namespace('b') });
  git('checkout', '--quiet', '-b', 'topic');
  const head = commit({ 'dist/a.yaml': source('get list') });
  git('checkout', '--quiet', 'main');
  const main = commit({ 'dist/b.yaml': namespace('c') });
  git('checkout', '--quiet', '-b', 'merged');
  git('merge', '--quiet', '--no-ff', '--message', 'merge', 'topic');

  for (const [branch, base] of Object.entries({ merged: first, topic: main })) {
    const clone = scratch();
    git('clone', '--quiet', '--depth=1', '--branch', branch, `file://${folder}`, clone);
    const event = { pull_request: { base: { sha: base }, head: { sha: head } } };

    expect(await runAction(clone, event, { 'drift-command': '' })).toMatchObject({
      status: 0,
      output: expect.stringContaining('verdict=risky'),
    });
  }
});

test('huge reviews of several paths, whatever their names, fit one comment', async () => {
  const paths = ['a $(touch x) `b`.yaml', '-c.yaml'];
  const namespaces = Array.from({ length: 600 }, (_, index) => object('v1', 'Namespace', `n${index}`));
  const repo = repository(Object.fromEntries(paths.map((path) => [`ops/${path}`, source('get', ...namespaces)])));
  repo.commit(Object.fromEntries(paths.map((path) => [`ops/${path}`, source('get')])));

  const result = await runAction(repo.folder, pullRequest(repo.first), {
    paths: paths.join('\n'),
    'drift-command': '',
    'working-directory': 'ops',
  });

  expect(result).toMatchObject({
    status: 1,
    output: 'verdict=breaking\ndrift=false\n',
    stdout: expect.stringContaining('::error file=ops/-c.yaml,'),
  });
  expect(result.summary.match(/^- <code>/gm)).toHaveLength(1200);
  expect(comments.map(({ body }) => body.match(/leaves out \d+ findings/g).length)).toEqual([2]);
  expect(repo.git('status', '--porcelain')).toBe('');
});

test('with an environment, only that one is reviewed and checked for drift, in a comment of its own', async () => {
  const config = (more) => `operators: {w: {source: install.yaml}}\nenvironments: {dev: {}, prod: {${more}}}\n`;
  const repo = repository({ 'opsynth.yaml': config('') });
  const [base] = ['get', 'get list'].map((verbs) => {
    writeFiles(repo.folder, { 'install.yaml': source(verbs) });
    expect(opsynth(['build'], { cwd: repo.folder }).status).toBe(0);
    return repo.commit();
  });
  repo.commit({ 'opsynth.yaml': config('defaults: {labels: {not: built}}') });

  const dev = await runAction(repo.folder, pullRequest(base), { env: 'dev' });
  const all = await runAction(repo.folder, pullRequest(base));

  expect([dev.output, all.output]).toEqual(['verdict=risky\ndrift=false\n', 'verdict=risky\ndrift=true\n']);
  expect(comments.map(({ body }) => /\(in (.*?)\)/.exec(body)[1])).toEqual(['dev/w', 'dev/w, prod/w']);
});

test('a stricter CRD passes the review where it hits none of the resources', async () => {
  const install = (size) => toYamlStream([definition('Widget', [served('v1', { size })])]);
  const repo = repository({
    'install.yaml': install({ type: 'integer' }),
    'my apps/widget.yaml': toYamlStream([resource('Widget', 'small', { size: 5 })]),
  });
  repo.commit({ 'install.yaml': install({ type: 'integer', maximum: 10 }) });
  const statusWith = async (more) =>
    (await runAction(repo.folder, pullRequest(repo.first), { paths: 'install.yaml', 'drift-command': '', ...more }))
      .status;

  expect([await statusWith({}), await statusWith({ resources: 'my apps\n' })]).toEqual([1, 0]);
});

describeVerify()('with verify', () => {
  test("a resource that the new CRD refuses fails the step, though the review's finding is waived", async () => {
    const install = (size) => toYamlStream([definition('Widget', [served('v1', { size })]), ...manager('manager')]);
    const repo = repository({
      'install.yaml': install({ type: 'integer' }),
      'my apps/widget.yaml': toYamlStream([resource('Widget', 'large', { size: 50 })]),
      'waivers.yaml':
        'waivers: [{rule: bound-tightened, object: CustomResourceDefinition/widgets.example.com, reason: Ours are small.}]',
    });
    repo.commit({ 'install.yaml': install({ type: 'integer', maximum: 10 }) });
    const inputs = {
      paths: 'install.yaml',
      'drift-command': '',
      waivers: 'waivers.yaml',
      verify: 'true',
      'verify-resources': 'my apps\n',
    };

    const result = await runAction(repo.folder, pullRequest(repo.first), inputs, { KUBEBUILDER_ASSETS: assets() });

    expect(result).toMatchObject({ status: 1, output: 'verdict=breaking\ndrift=false\n' });
    expect(result.stdout).toMatch(/^::error file=my apps\/widget.yaml,line=\d+,.*resource-refused/m);
    expect(comments).toMatchObject([
      { body: expect.stringMatching(/waived[^]*On an API server[^]*Widget\/team\/large/) },
    ]);
  });
});

describeWith('actionlint')('actionlint', () => {
  test('accepts the workflow, and its use of the action', () => {
    const files = ['action.yml', '.github/workflows/review.yml'];
    const { folder } = repository(
      Object.fromEntries(files.map((file) => [file, readFileSync(join(ROOT, file), 'utf8')])),
    );

    expect(run(tool('actionlint'), [], { cwd: folder })).toMatchObject({ status: 0, stdout: '' });
  });
});

describeWith('helm4', 'kustomize')('a Flux repository', () => {
  useHelm('helm4');

  test('needs only its path, and the comment says that something was left out', async () => {
    const sync = [
      kustomization('apps', './apps'),
      kustomization('other', './', { sourceRef: { kind: 'Bucket', name: 'b' } }),
    ];
    const repo = repository({ 'cluster/sync.yaml': toYamlStream(sync), 'apps/all.yaml': source('get') });
    repo.commit({ 'apps/all.yaml': source('get list') });

    const result = await runAction(repo.folder, pullRequest(repo.first), { paths: 'cluster' });

    expect(result).toMatchObject({ status: 0, output: 'verdict=risky\ndrift=false\n' });
    expect(result.stdout).toContain('file=apps/all.yaml');
    expect(comments.map(({ body }) => body)).toEqual([
      expect.stringMatching(/could not be expanded[^]*Verdict: risky/),
    ]);
  });
});
