import { appendFileSync, cpSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { loadSource } from '../../lib/api';
import { crdOf, OPM } from '../outputs/olm/support';
import { basic, kept, logIn, startTokenServer } from '../registry/fixtures';
import { readTree, scratch, writeFiles } from '../support/files';
import {
  CATALOG_LABEL,
  describeDockerRegistry,
  makeCertificate,
  pushImage,
  startDockerRegistry,
  USER,
  useRegistry,
} from '../support/registry';
import { describeWith, runOk, tool } from '../support/tools';
import {
  blobsOf,
  crane,
  exists,
  exported,
  manifestOf,
  PLATFORMS,
  project,
  pushBase,
  pushBasePlatform,
  startGate,
} from './support';

const TAGS = (version) => [
  `charts/widget:${version}`,
  `widget-bundle:v${version}`,
  `widget-catalog:v${version}`,
  'widget-catalog:latest',
];
const imagesIn = (catalog) =>
  blobsOf(catalog)
    .filter(({ schema }) => schema === 'olm.bundle')
    .map(({ image }) => image);
const helm = (name, ...args) => runOk(tool(name), args, { env: { HELM_CACHE_HOME: scratch() } });

describeWith(
  'crane',
  'helm3',
  'helm4',
)("with crane's registry", () => {
  const registry = useRegistry();
  let base;
  beforeAll(async () => void (base = await pushBase(registry.host)));
  const widget = (config = {}) => project(registry.host, base, config);

  describe('two releases', () => {
    let made, first, second;
    beforeAll(async () => {
      made = widget();
      first = await (await made.build('v1.4.0')).push();
      second = await (await made.build('1.5.0', 'manager=example.com/widget/manager:1.5.0')).push();
    });

    test('go out with the catalog last, under the digests that are reported', () => {
      expect([Object.keys(first), Object.keys(second)]).toEqual([TAGS('1.4.0'), TAGS('1.5.0')]);
      for (const [name, digest] of Object.entries({ ...first, ...second })) {
        expect(crane('digest', `${made.repository}/${name}`)).toBe(digest);
      }
      expect(second['widget-catalog:latest']).toBe(second['widget-catalog:v1.5.0']);
    });

    test.each(['helm3', 'helm4'])('%s pulls the chart that was built', (name) => {
      const folder = scratch();
      helm(name, 'pull', `oci://${made.chart}`, '--plain-http', '--untar', '--untardir', folder);
      expect(readTree(join(folder, 'widget'))).toEqual(readTree(made.dist('helm/widget')));
      expect(helm(name, 'template', join(folder, 'widget'))).toContain('example.com/widget/manager:1.5.0');
    });

    test('the bundle has its files and labels', () => {
      const { 'bundle.Dockerfile': dockerfile, ...files } = readTree(made.dist('olm/bundles/widget'));
      const image = `${made.bundle}:v1.5.0`;
      expect(readTree(exported(image))).toEqual(files);
      const labels = [...dockerfile.matchAll(/^LABEL "?([^="]+)"?="?(.*?)"?$/gm)].map(([, key, value]) => [key, value]);
      expect(JSON.parse(crane('config', image)).config.Labels).toEqual(Object.fromEntries(labels));
      expect(crane('validate', '--remote', image)).toContain('PASS');
    });

    test('the catalog is on each platform of its base, and names bundles by digest', () => {
      const image = `${made.catalog}:latest`;
      expect(manifestOf(image).manifests.map(({ platform }) => platform)).toEqual(PLATFORMS);
      expect(crane('validate', '--remote', image)).toContain('PASS');
      expect(JSON.parse(crane('config', '--platform', 'linux/arm/v7', image)).config).toEqual({
        User: '1001',
        Entrypoint: ['/bin/opm'],
        Cmd: ['serve', '/configs'],
        Labels: { [CATALOG_LABEL]: '/configs' },
      });
      expect(JSON.parse(readTree(exported(image, 'linux/arm/v7'))['bin/opm'])).toEqual(PLATFORMS[1]);
      expect(imagesIn(image)).toEqual(
        [first['widget-bundle:v1.4.0'], second['widget-bundle:v1.5.0']].map((digest) => `${made.bundle}@${digest}`),
      );
      expect(JSON.stringify(blobsOf(image))).not.toContain('-bundle:v');
    });

    test('resolve goes from one to the next, and the bundle is a source', async () => {
      const { stdout } = await made.command('resolve', `oci://${made.catalog}`, 'widget', '--installed', '1.4.0');
      expect(stdout).toContain('widget.v1.5.0');
      expect(stdout).toContain(`${made.bundle}@${second['widget-bundle:v1.5.0']}`);
      expect(JSON.stringify(loadSource(`oci://${made.bundle}:v1.5.0`).objects)).toContain('widget/manager:1.5.0');
    });

    (OPM ? test : test.skip)('opm renders the bundle and validates the catalog', () => {
      // opm pulls nothing without a policy. This one takes unsigned images from the test's registry alone.
      const docker = { [registry.host]: [{ type: 'insecureAcceptAnything' }] };
      const policy = JSON.stringify({ default: [{ type: 'reject' }], transports: { docker } });
      const home = scratch({ '.config/containers/policy.json': policy });
      const env = { HOME: home, XDG_CONFIG_HOME: join(home, '.config') };
      const render = (image) => runOk(OPM, ['render', '--use-http', '-o', 'yaml', image], { cwd: home, env });
      expect(render(`${made.bundle}:v1.5.0`)).toContain('name: widget.v1.5.0');
      const rendered = render(`${made.catalog}:latest`);
      expect(rendered).toContain('replaces: widget.v1.4.0');
      runOk(OPM, ['validate', scratch({ 'catalog.yaml': rendered })]);
    });

    test('pushing again writes nothing, with or without a new build', async () => {
      expect(await made.push()).toEqual({});
      const before = readTree(made.dist());
      expect(await (await made.build('1.5.0', 'manager=example.com/widget/manager:1.5.0')).push()).toEqual({});
      expect(readTree(made.dist())).toEqual(before);
    });

    test('the job of the earlier release can run again, and moves nothing', async () => {
      expect(await (await made.build('1.4.0')).push()).toEqual({});
    });
  });

  test('the same content gives the same digests in another folder, at another time', async () => {
    const made = await widget().build('1.4.0');
    const digests = async () => (await made.plan()).steps.map(({ digest }) => digest);
    const before = await digests();
    const copy = { ...made, cwd: scratch() };
    cpSync(made.cwd, copy.cwd, { recursive: true });
    const { stdout } = await made.command('push', '-c', join(copy.cwd, 'opsynth.yaml'));
    expect(stdout.match(/sha256:\w+/g)).toEqual(before);
    expect(await digests()).toEqual(before);
  });

  test('a released version with other content is refused before anything is pushed', async () => {
    const made = widget({ olm: { previous: undefined }, helm: { version: '1.0.0' } });
    await (await made.build('1.4.0')).push();
    await expect((await made.build('1.5.0')).plan()).rejects.toThrow(
      /charts\/widget:1.0.0: this version is released already.*raise 'outputs.helm.version'/,
    );

    made.config.outputs.helm.version = '1.0.1';
    const { status, stdout, stderr } = await (await made.build('1.4.0', 'manager=example.com/other:1')).command('push');
    expect({ status, stdout }).toEqual({ status: 2, stdout: '' });
    expect(stderr).toContain(
      'widget-bundle:v1.4.0: this version is released already, with other content in manifests/widget.clusterserviceversion.yaml',
    );
    expect(exists(`${made.chart}:1.0.1`)).toBe(false);
  });

  test('the same files, as helm and another packer pushed them, count as released', async () => {
    const made = await widget().build('1.4.0+build.7');
    const folder = scratch();
    helm('helm4', 'package', made.dist('helm/widget'), '-d', folder);
    helm('helm4', 'push', '--plain-http', join(folder, readdirSync(folder)[0]), `oci://${made.repository}/charts`);
    const { 'bundle.Dockerfile': _, ...files } = readTree(made.dist('olm/bundles/widget'));
    const { digest } = await pushImage(`${made.bundle}:v1.4.0-build.7`, [files], { docker: true });

    expect(Object.keys(await made.push())).toEqual(['widget-catalog:v1.4.0-build.7', 'widget-catalog:latest']);
    expect(imagesIn(made.catalog)).toEqual([`${made.bundle}@${digest}`]);
  });

  test('a stale output folder is refused', async () => {
    const made = widget();
    await expect(made.plan()).rejects.toThrow("there is no such folder; run 'opsynth build' first");
    (await made.build('1.4.0')).config.labels = { team: 'a' };
    made.save();
    expect(await made.command('push')).toMatchObject({
      status: 1,
      stdout: '',
      stderr: expect.stringContaining('Nothing was pushed'),
    });

    appendFileSync((await made.build('1.4.0')).dist('helm/widget/values.yaml'), 'more: 1\n');
    expect(await made.plan()).toMatchObject({ steps: [], drift: [expect.stringContaining('values.yaml')] });
    rmSync(made.dist(), { recursive: true });
    writeFiles((await made.build('1.4.0')).dist(), { 'helm/widget/templates/mine.yaml': 'kind: ConfigMap\n' });
    expect(await made.plan()).toMatchObject({ steps: [], drift: [expect.stringContaining('mine.yaml')] });
    expect(exists(`${made.chart}:1.4.0`)).toBe(false);
  });

  test('--dry-run writes nothing, and says what a push then does', async () => {
    const gate = await kept(startGate(registry.host));
    const made = project(gate.host, base);
    expect((await made.command('build', '--release', 'v1.4.0', '--image', 'manager=example.com/m:2')).status).toBe(0);
    const files = readTree(made.cwd);

    const dry = await made.command('push', '--dry-run');
    expect([dry.status, gate.writes, readTree(made.cwd)]).toEqual([0, [], files]);
    expect(dry.stdout.match(/^would push /gm)).toHaveLength(4);
    expect((await made.command('push')).stdout).toBe(dry.stdout.replaceAll('would push', 'pushed'));
  });

  test('a push that stops at any manifest leaves nothing that points at a missing image, and the next finishes it', async () => {
    const gate = await kept(startGate(registry.host));
    const made = await project(gate.host, base, { olm: { previous: undefined } }).build('1.4.0');
    const direct = (image) => image.replace(gate.host, registry.host);
    const { steps } = await made.plan();
    const stops = new Set();
    let pushed;
    while (!pushed) {
      gate.fault = (call, response) =>
        /^PUT .*manifests/.test(call) && !stops.has(call) && stops.add(call) && response.writeHead(400).end();
      pushed = await made.push().catch((error) => void expect(error.message).toContain('the upload was refused'));
      const present = steps.map(({ name }) => exists(direct(name)));
      expect(present).toEqual(present.toSorted().reverse());
      expect(present.at(-1)).toBe(Boolean(pushed));
    }
    expect(stops.size).toBe(steps.length + PLATFORMS.length);
    expect(steps.map(({ name }) => crane('digest', direct(name)))).toEqual(steps.map(({ digest }) => digest));
    expect(crane('validate', '--remote', direct(`${made.catalog}:latest`))).toContain('PASS');
  });

  test('an upload that is cut, or meets a busy registry, is tried again', async () => {
    const gate = await kept(startGate(registry.host));
    const faults = [(response) => response.destroy(), (response) => response.writeHead(503).end()];
    gate.fault = (call, response) => /^PUT .*uploads/.test(call) && faults.shift()?.(response);
    const made = await project(gate.host, base, { olm: false, labels: { retried: 'yes' } }).build('1.4.0');
    expect([Object.keys(await made.push()), faults]).toEqual([['charts/widget:1.4.0'], []]);
  });

  test("'latest' never loses a release unasked, nor one that a rival job pushed meanwhile", async () => {
    const made = widget({ helm: false, olm: { previous: undefined } });
    const slow = await (await made.build('1.3.0')).plan();
    await (await made.build('1.4.0')).push();
    await expect(slow.take(slow.steps.at(-1))).rejects.toThrow('something else pushed to this tag in the meantime');

    await expect((await made.build('1.5.0')).plan()).rejects.toThrow(
      /it has widget.v1.4.0 in the channel stable.*set 'outputs.olm.previous'/,
    );
    await made.push({ dropReleases: true });
    expect(imagesIn(made.catalog)).toHaveLength(1);
  });

  test("a release is promoted to another channel by moving 'latest' alone", async () => {
    const made = widget({ olm: { channels: ['fast'] } });
    await (await made.build('1.4.0')).push();
    made.config.outputs.olm.channels = ['fast', 'stable'];
    expect(Object.keys(await (await made.build('1.4.0')).push())).toEqual(['widget-catalog:latest']);
    expect(
      blobsOf(made.catalog)
        .filter(({ schema }) => schema === 'olm.channel')
        .map(({ name }) => name),
    ).toEqual(['fast', 'stable']);
  });

  test('an earlier release must have its image, and one that was kept as a folder gets it', async () => {
    const made = await widget({ helm: false, olm: { previous: undefined } }).build('1.4.0');
    cpSync(made.dist('olm/catalog'), join(made.cwd, 'catalog'), { recursive: true });
    cpSync(made.dist('olm/bundles/widget'), join(made.cwd, 'bundles/1.4.0'), { recursive: true });
    made.config.outputs.olm.previous = './catalog';
    await expect((await made.build('1.5.0')).plan()).rejects.toThrow(
      'widget-bundle:v1.4.0: the catalog names this image for widget.v1.4.0, and the registry does not have it',
    );

    made.config.outputs.olm.previous = './bundles';
    const pushed = await (await made.build('1.5.0')).push();
    expect(imagesIn(made.catalog)).toEqual(
      ['1.4.0', '1.5.0'].map((version) => `${made.bundle}@${pushed[`widget-bundle:v${version}`]}`),
    );
    expect(await made.push()).toEqual({});
  });

  test('a base of one platform that is itself a catalog adds none of its packages', async () => {
    const image = `${registry.host}/base/catalog:v1`;
    await pushBasePlatform(
      image,
      PLATFORMS[0],
      { 'configs/other/catalog.yaml': 'schema: olm.package\nname: other\n' },
      { [CATALOG_LABEL]: '/configs' },
    );
    const made = widget({ helm: false, olm: { catalogBaseImage: image } });
    await (await made.build('1.4.0')).push();
    expect(manifestOf(made.catalog).layers).toHaveLength(2);
    expect((await made.command('resolve', `oci://${made.catalog}`, 'other')).stderr).toMatch(/no package .*other/);
  });

  test('shards and CRD charts go before what needs them, and both catalogs are pushed', async () => {
    const made = widget({ source: ['./install.yaml', './crds.json'], helm: { separateCrds: true } });
    const items = ['a', 'b', 'c', 'd'].map((group) => crdOf('Part', `${group}.example.com`, 250));
    writeFiles(made.cwd, { 'crds.json': JSON.stringify({ apiVersion: 'v1', kind: 'List', items }) });
    const names = Object.keys(await (await made.build('1.4.0')).push());
    expect(names.join(' ')).toMatch(
      /^(charts\/widget-crds\S+ )+charts\/widget:1.4.0 (widget-crds-\d-bundle\S+ )+widget-bundle\S+ widget-catalog-v1:v1.4.0 widget-catalog:v1.4.0 widget-catalog-v1:latest widget-catalog:latest$/,
    );
    expect(imagesIn(`${made.catalog}-v1`)).toEqual(imagesIn(made.catalog));
    expect(await made.push()).toEqual({});
  });

  test('one operator of several is pushed by name', async () => {
    const made = widget({ olm: false });
    const { source, outputs } = made.config;
    writeFiles(made.cwd, {
      'opsynth.yaml': JSON.stringify({
        operators: { widget: { name: 'widget', source, outputs } },
        environments: { dev: {}, prod: {} },
      }),
    });
    expect((await made.command('push')).stderr).toContain(
      'a release is of one operator, and this chooses dev/widget, prod/widget',
    );
    expect((await made.command('build', 'widget', '--env', 'prod', '--release', '2.0.0')).status).toBe(0);
    expect((await made.command('push', 'widget', '--env', 'prod')).stdout).toContain(`pushed ${made.chart}:2.0.0@`);
  });

  test('a made-up version or a placeholder image is refused, even where the build accepts it', async () => {
    const accept = ['helm-version-unknown', 'olm-version-unknown', 'image-placeholder'].map((rule) => ({
      rule,
      reason: 'Daily.',
    }));
    const made = widget({ accept });
    const source = readTree(made.cwd)['install.yaml'];
    writeFiles(made.cwd, { 'install.yaml': source.replaceAll('1.4.0', 'main') });
    await expect((await made.build()).plan()).rejects.toThrow('nothing was pushed; build with --release VERSION');
    writeFiles(made.cwd, { 'install.yaml': source.replace('example.com/widget/manager:1.4.0', 'controller') });
    await expect((await made.build('1.4.0')).plan()).rejects.toThrow(/placeholder.*nothing was pushed/);
  });

  test('a backport, a channel and a chart version need no edit, and push repeats the flags', async () => {
    const made = widget();
    for (const version of ['1.3.0', '1.4.0', '1.3.1']) await (await made.build(version)).push();
    expect(await (await made.build('1.4.0')).push()).toEqual({});
    await made.command('build', '--release', '1.5.0', '--channel', 'fast', '--chart-version', 'v7.0.0');
    expect(Object.keys(await made.push())).toContain('charts/widget:7.0.0');
    const channels = blobsOf(`${made.catalog}:latest`).filter(({ schema }) => schema === 'olm.channel');
    expect(channels.map(({ name, entries }) => [name, entries.length])).toEqual([
      ['fast', 1],
      ['stable', 3],
    ]);
  });

  test('a missing destination or base is named', async () => {
    await expect((await widget({ helm: { repository: undefined }, olm: false }).build()).plan()).rejects.toThrow(
      'it does not say where to push',
    );
    await expect(() =>
      widget({ helm: { repository: 'https://example.com/charts' }, olm: false }).build(),
    ).rejects.toThrow('is not a path in an OCI registry');
    const made = await widget({ olm: { catalogBaseImage: `${registry.host}/base/absent:1` } }).build('1.4.0');
    await expect(made.plan()).rejects.toThrow(/outputs.olm.catalogBaseImage: .*there is no such image/);
  });
});

describeDockerRegistry()('with docker-registry', () => {
  let storage, tls;
  beforeAll(async () => {
    [storage, tls] = [scratch(), makeCertificate()];
    const open = await startDockerRegistry(storage);
    await pushBase(open.host).finally(open.stop);
  });

  test('the logins of crane and helm are used, over TLS, and never shown', async () => {
    const { host } = await kept(startDockerRegistry(storage, { basic: true, tls }));
    process.env.SSL_CERT_FILE = tls.certificate;
    const made = await project(host, `${host}/base/opm:v1`, { olm: { previous: undefined } }).build('1.4.0');
    await expect(made.plan()).rejects.toThrow(
      `there are no credentials: ${host} answered 401; run 'helm registry login ${host}'`,
    );
    logIn({ auths: { [host]: { auth: basic('hunter2') } } });
    const { status, stderr } = await made.command('push');
    expect([status, stderr]).toEqual([2, expect.stringContaining('access is denied with the credentials from')]);
    expect(stderr).not.toMatch(new RegExp(`hunter2|${basic('hunter2')}`));

    logIn({});
    helm('helm4', 'registry', 'login', host, '-u', USER.name, '-p', USER.password);
    await expect(made.plan()).rejects.toThrow(`run 'docker login ${host}'`);
    crane('auth', 'login', host, '-u', USER.name, '-p', USER.password);
    expect(Object.keys(await made.push())).toEqual(TAGS('1.4.0'));
    made.config.outputs.olm.previous = `oci://${made.catalog}`;
    expect(Object.keys(await (await made.build('1.5.0')).push())).toEqual(TAGS('1.5.0'));

    expect(helm('helm4', 'show', 'values', `oci://${made.chart}`)).toContain(
      readFileSync(made.dist('helm/widget/values.yaml'), 'utf8'),
    );
    for (const image of [made.catalog, ...imagesIn(made.catalog)]) {
      expect(crane('validate', '--remote', image)).toContain('PASS');
    }
    expect((await made.command('resolve', `oci://${made.catalog}`, 'widget', '--installed', '1.4.0')).stdout).toContain(
      'widget.v1.5.0',
    );
  });

  test('a token with the right to push is asked for, except by --dry-run', async () => {
    const { tokens, token } = await startTokenServer(tls);
    const { host } = await kept(startDockerRegistry(storage, { token }));
    logIn({ auths: { [host]: { auth: basic() } } });
    const made = await project(host, `${host}/base/opm:v1`, { olm: { previous: undefined } }).build('1.4.0');
    const scopes = () =>
      tokens.requests.splice(0).map(({ url }) => new URLSearchParams(url.split('?')[1]).get('scope'));
    await made.plan({ dryRun: true });
    expect(scopes().join()).not.toContain('push');

    expect(Object.keys(await made.push())).toEqual(TAGS('1.4.0'));
    expect(scopes().filter((scope) => !scope.endsWith(',push'))).toEqual(['repository:base/opm:pull']);
  });
});
