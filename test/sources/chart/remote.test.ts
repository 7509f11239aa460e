import { existsSync, readFileSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { formatLock, parseLock } from '../../../lib/lock/format';
import { readTree, scratch, writeFiles } from '../../support/files';
import { WIDGET } from '../../support/operators';
import {
  describeDockerRegistry,
  sha256Of,
  startDockerRegistry,
  startHttp,
  startRelay,
  USER,
  useRegistry,
} from '../../support/registry';
import { describeWith, runOk, tool } from '../../support/tools';
import { below, chartFiles, configMap, pack, pathWith, subchartFiles, user } from './fixtures';

const started = [];
afterEach(() => Promise.all(started.splice(0).map((server) => server.stop())));

/** Serves a folder. `guard` may answer first. */
async function serve(folder = scratch(), guard?) {
  const server = await startHttp((request, response) => {
    const file = join(folder, request.url.split('?')[0]);
    if (!guard?.(request, response)) {
      response.writeHead(existsSync(file) ? 200 : 404).end(existsSync(file) ? readFileSync(file) : '');
    }
  });
  started.push(server);
  const publish = (files, ...flags) => {
    const archive = pack(files, folder);
    runOk(tool('helm4'), ['repo', 'index', folder, ...flags]);
    return archive;
  };
  return { ...server, folder, publish, url: `http://${server.host}` };
}

function project(source, files = {}, more = {}) {
  const self = user({ 'opsynth.yaml': JSON.stringify({ source, ...more }), ...files });
  const lock = () => readFileSync(join(self.cwd, 'opsynth.lock'), 'utf8');
  return {
    ...self,
    lock,
    pins: () => parseLock(lock(), 'lock'),
    output: () => Object.values(readTree(join(self.cwd, 'dist'))).join(''),
    setSource: (next) => writeFiles(self.cwd, { 'opsynth.yaml': JSON.stringify({ source: next }) }),
    forget: () => void (self.env.OPSYNTH_CACHE_DIR = scratch()),
  };
}

const kiln = (version, files = {}) => chartFiles(files, { version });
const done = { status: 0 };
const refused = (pattern) => ({ status: 2, stderr: expect.stringMatching(pattern) });

describeWith(
  'helm3',
  'helm4',
  'kustomize',
)('a chart in a repository', () => {
  test('is locked, builds with no server, and moves within its range', async () => {
    const repo = await serve();
    const archive = repo.publish(kiln('1.4.0'));
    const made = project({ chart: 'kiln', repo: `${repo.url}/`, version: '~1.4' });
    expect(await made.opsynth('build')).toMatchObject(done);
    expect(made.lock()).toContain('apiVersion: opsynth/v2');
    const pin = {
      kind: 'chart',
      chart: 'kiln',
      repo: repo.url,
      version: '1.4.0',
      digest: sha256Of(readFileSync(archive)),
    };
    expect(made.pins()).toEqual([{ ...pin, helm: expect.stringMatching(/^4\./) }]);

    for (const version of ['1.4.10', '1.4.9', '1.4.11-rc.1', '2.0.0']) repo.publish(kiln(version));
    repo.requests.length = 0;
    expect([await made.opsynth('build', '--check'), repo.requests]).toMatchObject([done, []]);
    expect((await made.opsynth('update', 'kiln')).stdout).toMatch(/^kiln: 1.4.0 -> 1.4.10\n[^]*Verdict/);
    expect((await made.opsynth('update')).stdout).toContain('keeps out 2.0.0');
    made.setSource({ chart: 'kiln', repo: repo.url, version: '2' });
    expect(await made.opsynth('build')).toMatchObject(refused(/holds kiln 1.4.10.*opsynth update/));
  });

  test('that is published again is an error until update accepts it', async () => {
    const repo = await serve();
    repo.publish(kiln('1.0.0'));
    const made = project({ chart: 'kiln', repo: repo.url });
    await made.opsynth('build');
    repo.publish(kiln('1.0.0', { 'templates/new.yaml': configMap('1') }));
    made.forget();
    expect(await made.opsynth('build')).toMatchObject(refused(/but the lock holds sha256:.*opsynth update/));
    expect((await made.opsynth('update')).stdout).toContain('1.0.0 has new content');
    expect(await made.opsynth('build')).toMatchObject(done);
    expect(made.output()).toContain('name: facts');
  });

  test('is named by flags, and a wrong name or version gets the right ones', async () => {
    const repo = await serve();
    repo.publish(kiln('1.0.0'));
    const { opsynth, cwd } = user({ 'prod.yaml': 'replicas: 4' });
    expect(await opsynth('render', 'kilm', '--repo', repo.url)).toMatchObject(refused(/did you mean 'kiln'/));
    expect(await opsynth('render', 'kiln', '--repo', repo.url, '--chart-version', '3')).toMatchObject(
      refused(/versions are 1.0.0/),
    );
    expect((await opsynth('render', `${repo.url}/kiln-1.0.0.tgz`)).stdout).toContain('namespace: kiln-system');
    await opsynth('init', 'kiln', '--repo', repo.url, '--chart-version', '1.0', '-f', 'prod.yaml');
    await opsynth('build');
    expect(readTree(cwd)['dist/kiln.k8s.yaml']).toContain('replicas: 4');
  });

  test("uses the login of 'helm repo add', and sends it to no other host", async () => {
    const login = `Basic ${btoa('me:hunter2')}`;
    const storage = await serve();
    const repo = await serve(
      storage.folder,
      ({ headers }, response) => headers.authorization !== login && response.writeHead(401).end(),
    );
    storage.publish(kiln('1.0.0'), '--url', storage.url);
    const made = project({ chart: 'kiln', repo: repo.url });
    expect(await made.opsynth('build')).toMatchObject(refused(/no credentials.*helm repo add/));
    await made.helm('repo', 'add', 'ours', repo.url, '--username', 'me', '--password', 'hunter2');
    expect(await made.opsynth('build')).toMatchObject(done);
    expect(storage.requests).toEqual([{ url: '/kiln-1.0.0.tgz', authorization: undefined }]);
  });

  test("gives a folder its subcharts at Chart.lock's versions, without writing there", async () => {
    const repo = await serve();
    for (const version of ['1.1.0', '1.2.0']) repo.publish(subchartFiles('sub', version));
    const files = chartFiles(
      {
        'Chart.lock': 'dependencies: [{name: sub, version: 1.1.0}]',
        ...below('charts/sub', subchartFiles('sub', '1.0.0')),
      },
      { dependencies: [{ name: 'sub', version: '1.x', repository: repo.url }] },
    );
    const made = project('./kiln', below('kiln', files));
    expect((await made.opsynth('build')).stderr).toContain('[subchart-version]');
    expect(made.output()).toContain('value: "1.1.0"');
    expect(made.pins()).toMatchObject([{ chart: 'kiln', dependencies: [{ chart: 'sub', version: '1.1.0' }] }]);
    await repo.stop();
    expect([await made.opsynth('build', '--check'), readTree(join(made.cwd, 'kiln'))]).toMatchObject([done, files]);
  });

  test('is locked for a kustomization too, whose folder stays as it is', async () => {
    const repo = await serve();
    repo.publish(kiln('1.0.0'));
    const kustomization = `helmCharts: [{name: kiln, releaseName: kiln, repo: "${repo.url}", version: 1.0.0}]`;
    const made = project('base', { 'base/kustomization.yaml': kustomization });
    expect(await made.opsynth('build')).toMatchObject(done);
    await repo.stop();
    expect(await made.opsynth('build', '--check')).toMatchObject(done);
    expect(readTree(join(made.cwd, 'base'))).toEqual({ 'kustomization.yaml': kustomization });
  });

  test('keeps the query of its repository, and passes over an entry that Helm would', async () => {
    const repo = await serve(scratch(), ({ url }, response) => !url.endsWith('?sv=1') && response.writeHead(404).end());
    for (const version of ['1.0.0', '1.1.0']) repo.publish(kiln(version));
    const index = readTree(repo.folder)['index.yaml'];
    writeFiles(repo.folder, { 'index.yaml': index.replace('version: 1.1.0', '$&\n    type: other') });
    const made = project({ chart: 'kiln', repo: `${repo.url}/?sv=1` });
    expect([await made.opsynth('build'), made.pins()]).toMatchObject([done, [{ version: '1.0.0' }]]);
  });

  test('comes through gzip and a rate limit, and past a stale index only by force', async () => {
    let isLimited = true;
    const repo = await serve(scratch(), ({ url }, response) => {
      if (isLimited) return [(isLimited = false), response.writeHead(403, { 'retry-after': '0' }).end()];
      const content = readFileSync(join(repo.folder, url));
      return response
        .writeHead(200, { 'content-encoding': 'gzip' })
        .end(url.endsWith('.tgz') ? content : gzipSync(content));
    });
    repo.publish(kiln('1.0.0'));
    const digest = sha256Of(readFileSync(pack(kiln('1.0.0', { 'new.txt': '' }), repo.folder)));
    const made = project({ chart: 'kiln', repo: repo.url });
    expect(await made.opsynth('build')).toMatchObject(refused(/but the index says.*update --force/));
    expect([await made.opsynth('update', '--force'), made.pins()]).toMatchObject([done, [{ digest }]]);
  });

  test("names a subchart's newer version at an update", async () => {
    const repo = await serve();
    for (const version of ['1.0.0', '2.0.0']) repo.publish(subchartFiles('sub', version));
    const dependencies = [{ name: 'sub', version: '1.0.0', repository: repo.url }];
    const made = project('./kiln', below('kiln', chartFiles({}, { dependencies })));
    await made.opsynth('build');
    expect((await made.opsynth('update')).stdout).toContain('Chart.yaml keeps out sub 2.0.0');
  });

  test('downloads no schema while it is rendered', async () => {
    const site = await serve(scratch({ 'schema.json': '{}' }));
    const schema = JSON.stringify({ properties: { replicas: { $ref: `${site.url}/schema.json` } } });
    const { stderr } = await user(kiln('1.0.0', { 'values.schema.json': schema })).opsynth('render', '.');
    expect([stderr, site.requests]).toEqual([expect.stringContaining('[chart-schema-skipped]'), []]);
  });

  test('says when another Helm may be the cause of drift, and how to get Helm', async () => {
    const made = project('kiln', below('kiln', kiln('1.0.0')));
    await made.opsynth('build');
    const lock = made.lock();
    made.env.PATH = pathWith('helm3');
    expect([await made.opsynth('build', '--check'), await made.opsynth('build'), made.lock()]).toMatchObject([
      done,
      done,
      lock,
    ]);
    writeFiles(made.cwd, { 'kiln/values.yaml': 'replicas: 2' });
    expect(await made.opsynth('build', '--check')).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/Helm 4\..*Helm 3\./),
    });
    await made.opsynth('build');
    expect(made.pins()).toMatchObject([{ helm: expect.stringMatching(/^3\./) }]);
    made.env.PATH = scratch();
    expect(await made.opsynth('build')).toMatchObject(refused(/helm is not on PATH; install it: https:/));
  });
});

describeWith(
  'helm4',
  'kustomize',
  'crane',
)('a chart in a registry', () => {
  const registry = useRegistry();

  test('is found through an index, and at an exact version where no tags are listed', async () => {
    const relay = await startRelay(registry.host);
    started.push(relay);
    relay.fault = ({ url, response }) => url.includes('/tags/') && response.writeHead(403).end();
    const chart = `oci://${relay.host}/listed/kiln`;
    const exact = project({ chart, version: '1.4.2' });
    await exact.helm('push', pack(kiln('1.4.2')), `oci://${registry.host}/listed`, '--plain-http');
    expect(await exact.opsynth('build')).toMatchObject(done);

    const entries = { kiln: [{ name: 'kiln', version: '1.4.2', urls: [`${chart}:1.4.2`] }] };
    const repo = await serve(scratch({ 'index.yaml': JSON.stringify({ entries }) }));
    const made = project({ chart: 'kiln', repo: repo.url });
    expect([await made.opsynth('build'), made.output()]).toMatchObject([done, exact.output()]);
    made.forget();
    expect(await made.opsynth('build', '--check')).toMatchObject(done);
  });

  test('is chosen among its tags, locked by digest, and recognised in a bare reference', async () => {
    const chart = `oci://${registry.host}/charts/kiln`;
    const made = project({ chart, version: '~1.4' });
    const push = (files) => made.helm('push', pack(files), `oci://${registry.host}/charts`, '--plain-http');
    for (const version of ['1.4.0+one', '2.0.0']) {
      await push(kiln(version, { 'templates/deployment.yaml': configMap('.Chart.Version') }));
    }
    expect(await made.opsynth('build')).toMatchObject(done);
    expect(made.pins()).toMatchObject([{ chart, version: '1.4.0+one' }]);
    await push(kiln('1.4.0+one'));
    made.forget();
    expect(await made.opsynth('build', '--check')).toMatchObject(done);
    expect((await made.opsynth('render', chart)).stdout).toContain('value: "2.0.0"');

    const bare = project(`${chart}:2.0.0`);
    expect([await bare.opsynth('build'), await bare.opsynth('build', '--check')]).toMatchObject([done, done]);
    expect((await bare.opsynth('update')).stdout).toContain('kiln: 2.0.0 is up to date');
  });
});

describeWith('helm4', 'kustomize')('a private registry', () => {
  describeDockerRegistry()('of charts', () => {
    test("takes the login of 'helm registry login', and is not needed once the chart is cached", async () => {
      const registry = await startDockerRegistry(scratch(), { basic: true });
      started.push(registry);
      const made = project({ chart: `oci://${registry.host}/kiln` });
      expect(await made.opsynth('build')).toMatchObject(refused(/helm registry login/));
      await made.helm('registry', 'login', registry.host, '--plain-http', '-u', USER.name, '-p', USER.password);
      await made.helm('push', pack(kiln('1.0.0')), `oci://${registry.host}`, '--plain-http');
      expect(await made.opsynth('build')).toMatchObject(done);
      await registry.stop();
      expect(await made.opsynth('build', '--check')).toMatchObject(done);
    });
  });
});

describeWith('helm4', 'kustomize')('a URL', () => {
  const install = readFileSync(WIDGET, 'utf8');

  test('is pinned by its content, which may change only through update', async () => {
    const site = await serve(scratch({ 'install.yaml': install }));
    const made = project({ url: `${site.url}/install.yaml?token=hunter2` });
    expect(await made.opsynth('build')).toMatchObject(done);
    expect(made.pins()).toEqual([
      { kind: 'url', url: `${site.url}/install.yaml?token=***`, digest: sha256Of(install) },
    ]);
    writeFiles(site.folder, {
      'install.yaml': `${install}\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: new}}`,
    });
    expect(await made.opsynth('build', '--check')).toMatchObject(done);
    const cache = made.env.OPSYNTH_CACHE_DIR;
    made.forget();
    expect(await made.opsynth('build')).toMatchObject(refused(/its content has changed.*opsynth update/));
    made.env.OPSYNTH_CACHE_DIR = cache;
    expect((await made.opsynth('update')).stdout).toMatch(/has new content[^]*Verdict/);
    expect(await made.opsynth('build')).toMatchObject(done);
  });

  test.each([
    ['another checksum', 'install.yaml', { sha256: 'a'.repeat(64) }, /should have the digest sha256:a+, and has/],
    ['no file', 'absent.yaml', {}, /answered 404/],
    ['a web page', 'page', {}, /a web page/],
    ['a server that drips', 'drip', {}, /timed out: it sent less than 64 KiB in 1 s \(tried 2 times\)/],
    ['a redirect loop', 'loop', {}, /redirects more than 10 times/],
    ['too many bytes', 'huge', {}, /more than the limit of 128 MiB/],
  ])('with %s is refused', async (_name, path, more, error) => {
    const site = await serve(scratch({ 'install.yaml': install, page: '<!DOCTYPE html>' }), ({ url }, response) => {
      if (url === '/loop') return response.writeHead(302, { location: '/loop' }).end();
      if (url === '/huge') return [response.writeHead(200, { 'content-length': 1 << 30 }).write('#')];
      const timer = url === '/drip' && setInterval(() => response.write('#'), 100);
      return timer && response.on('close', () => clearInterval(timer));
    });
    const made = project(
      { url: `${site.url}/${path}`, ...more },
      {},
      { pull: { timeoutSeconds: path === 'drip' ? 1 : 30 } },
    );
    expect(await made.opsynth('build')).toMatchObject(refused(error));
  });

  test('leaves the cache when it is pruned, unless it was used lately', async () => {
    const site = await serve(scratch({ 'install.yaml': install }));
    const made = project(`${site.url}/install.yaml`);
    const cached = () => Object.keys(readTree(made.env.OPSYNTH_CACHE_DIR));
    const age = () => cached().forEach((path) => utimesSync(join(made.env.OPSYNTH_CACHE_DIR, path), 0, 0));
    await made.opsynth('build');
    age();
    await made.opsynth('build');
    expect([await made.opsynth('cache', 'prune'), cached().length]).toMatchObject([done, 1]);
    age();
    expect([await made.opsynth('cache', 'prune'), cached().length]).toMatchObject([done, 0]);
  });
});

test('a lock is of the second format only if it needs to be', () => {
  const digest = sha256Of('');
  const bundle = { kind: 'bundle', package: 'a', name: 'a.v1', version: '1.0.0', image: 'example.com/a:1', digest };
  const others = [
    { ...bundle, environment: 'prod', operator: 'a' },
    { kind: 'url', url: 'https://example.com/a', digest },
  ] as const;
  expect(formatLock([bundle])).toContain('apiVersion: opsynth/v1');
  for (const entry of others) {
    expect(formatLock([bundle, entry])).toContain('apiVersion: opsynth/v2');
    expect(parseLock(formatLock([bundle, entry]), 'lock')).toEqual([bundle, entry]);
  }
  expect(() => parseLock('apiVersion: opsynth/v2\nlater: []', 'lock')).toThrow('upgrade opsynth');
  expect(() =>
    parseLock('apiVersion: opsynth/v2\ncharts: [{chart: "oci://example.com/a", version: 1.0.0}]', 'lock'),
  ).toThrow("'digest' is missing");
});
