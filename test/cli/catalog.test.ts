import { execFile } from 'node:child_process';
import { appendFileSync, existsSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import {
  inlineProperties,
  jsonStream,
  packageBlobs,
  publish,
  widgetBundleFiles,
  widgetObjects,
  yamlStream,
} from '../sources/catalog/fixtures';
import { readTree, scratch, writeFiles } from '../support/files';
import {
  describeDockerRegistry,
  faults,
  pushImage,
  sha256Of,
  startDockerRegistry,
  startRelay,
  useRegistry,
  USER,
} from '../support/registry';
import { describeWith, onPath, opsynth, ROOT, run, runOk, tool } from '../support/tools';

const COMMAND = join(ROOT, 'bin/opsynth.js');

/** A project with a cache of its own. Its commands leave this process free to relay their requests. */
function project(source) {
  const [cwd, cache, docker] = [scratch({ 'opsynth.yaml': JSON.stringify({ source }) }), scratch(), scratch()];
  const env = { ...process.env, OPSYNTH_CACHE_DIR: cache, DOCKER_CONFIG: docker };
  const command = (...args) =>
    new Promise<{ status: number | string; stdout: string; stderr: string }>((done) =>
      execFile(process.execPath, [COMMAND, ...args], { cwd, env }, (error, stdout, stderr) =>
        done({ status: error?.code ?? 0, stdout, stderr }),
      ),
    );
  return { cwd, cache, docker, env, command };
}

/** The command fails in one line, and leaves the lock and the output as they were and the cache with nothing unchecked in it. */
async function expectCleanFailure({ cwd, cache, command }, args, message) {
  const before = readTree(cwd);
  expect(await command(...args)).toEqual({
    status: 2,
    stdout: '',
    stderr: expect.stringMatching(new RegExp(`^error: [^\\n]*${message}[^\\n]*\\n$`)),
  });
  expect(readTree(cwd)).toEqual(before);
  expect(Object.keys(readTree(cache)).filter((path) => path.includes('/tmp/'))).toEqual([]);
  expect((await command('build', '--check')).status).toBe(0);
}

describe('opsynth resolve', () => {
  const needs = { type: 'olm.package.required', value: { packageName: 'store', versionRange: '1.x' } };
  const cwd = () =>
    scratch({
      'public/c.yaml': yamlStream([
        ...packageBlobs('widget', {
          '1.0.0': {},
          '1.1.0': { replaces: '1.0.0', properties: [needs] },
          '2.0.0': { replaces: '1.1.0' },
        }),
        ...packageBlobs('store', { '1.5.0': {} }),
      ]),
      'ours/c.json': jsonStream(packageBlobs('widget', { '1.0.1': {} })),
    });

  test('warns of a misspelt channel beside one that matches', () => {
    expect(
      opsynth(['resolve', 'ours', 'widget', '--channel', 'stable', '--channel', 'fsat'], { cwd: cwd() }),
    ).toMatchObject({
      status: 0,
      stderr: expect.stringMatching(/^warning: package widget: .*'fsat'.*stable \[catalog-channel-unknown\]\n$/),
    });
  });

  test('prints the next hop, the path and the requirements', () => {
    expect(opsynth(['resolve', 'public', 'widget', '--installed', '1.0.0'], { cwd: cwd() }).stdout).toBe(
      [
        'name:     widget.v1.1.0',
        'version:  1.1.0',
        'image:    bundles.test/widget:1.1.0',
        'catalog:  public',
        'channels: stable',
        'path:     1.0.0 -> 1.1.0 -> 2.0.0',
        "requires: package store '1.x': store 1.5.0",
        '',
      ].join('\n'),
    );
  });

  test('takes a range and priorities, and prints JSON', () => {
    const { stdout } = opsynth(
      ['resolve', 'public', 'widget', '--version', '1.x', '--catalog', 'ours=1', '--format', 'json'],
      { cwd: cwd() },
    );
    expect(JSON.parse(stdout)).toEqual({
      package: 'widget',
      name: 'widget.v1.0.1',
      version: '1.0.1',
      image: 'bundles.test/widget:1.0.1',
      catalog: 'ours',
      channels: ['stable'],
      path: [],
      requires: [],
    });
  });

  test('exits 2 when nothing matches', () => {
    expect(opsynth(['resolve', 'public', 'widget', '--version', '3'], { cwd: cwd() })).toEqual({
      status: 2,
      stdout: '',
      stderr: expect.stringContaining(
        'The versions are 2.0.0, 1.1.0, 1.0.0. The channels are stable (1.0.0 to 2.0.0)\n',
      ),
    });
  });

  test.each([
    ['JSON', jsonStream],
    ['YAML', yamlStream],
  ])('reads 200 MB of %s in one file in under 512 MB, requirements included', (_name, format) => {
    const folder = scratch({
      'peak.js': "process.on('exit', () => console.error(process.resourceUsage().maxRSS * 1024));",
    });
    const file = join(folder, 'catalog');
    const properties = inlineProperties(Array(30).fill(widgetObjects('1.0.0')).flat());
    const filler = format(
      packageBlobs('filler', { '1.0.0': { properties }, '1.1.0': { replaces: '1.0.0', properties } }),
    );
    appendFileSync(file, format(packageBlobs('widget', { '1.0.0': { properties: [needs] } })));
    for (let count = 0; statSync(file).size < 200e6; count++) {
      appendFileSync(file, filler.replaceAll('filler', `filler-number-${count}`));
    }
    appendFileSync(file, format(packageBlobs('store', { '1.5.0': {} })));
    const command = [process.execPath, '--require', join(folder, 'peak.js'), COMMAND, 'resolve', file, 'widget'];
    // A process's peak starts at the size of the one that forked it, so a small shell does that, and not Jest.
    const { stdout, stderr } = run('sh', ['-c', '"$@"; exit', 'sh', ...command]);
    rmSync(file);
    expect(stdout).toContain('store 1.5.0');
    // Less than Node and the file together, so it was never held whole.
    expect(parseInt(stderr)).toBeLessThan(240e6);
  });
});

describeWith('crane')('a pull that goes wrong', () => {
  const registry = useRegistry();
  let relay, bundles, made;

  beforeAll(async () => {
    relay = await startRelay(registry.host);
    await publish(registry.host, ['1.0.0'], relay.host);
    made = project({ catalog: `oci://${relay.host}/catalog:latest`, package: 'widget' });
    await made.command('build');
    bundles = await publish(registry.host, ['1.0.0', '1.1.0'], relay.host);
  });
  afterEach(() => void (relay.fault = undefined));
  afterAll(() => relay.stop());

  test('by a wrong digest loses nothing', async () => {
    const layer = bundles['1.1.0'].layers[0].digest;
    relay.fault = faults.flipByte(layer);
    await expectCleanFailure(made, ['update'], `a blob that should have the digest ${layer} has the digest`);
    expect(existsSync(join(made.cache, 'v1/blobs', layer.replace(':', '/')))).toBe(false);
  });

  test('by a cut connection loses nothing', async () => {
    relay.fault = faults.cut(bundles['1.1.0'].layers[0].digest);
    await expectCleanFailure(made, ['update'], 'was cut');
  });

  test('by a layer path that points outside loses nothing, and writes nothing there', async () => {
    // From the folder that a layer is unpacked in, this is the top of the cache.
    await pushImage(`${registry.host}/widget:1.1.0`, [{ ...widgetBundleFiles('1.1.0'), '../../../../escaped': 'x' }]);
    await expectCleanFailure(made, ['update'], "the path '../../../../escaped' points outside the image");
    expect(Object.keys(readTree(made.cache)).filter((path) => path.includes('escaped'))).toEqual([]);
  });

  test('by a moved tag gives the locked bytes, from an empty cache that parallel runs share', async () => {
    await pushImage(`${registry.host}/widget:1.0.0`, [widgetBundleFiles('9.0.0')]);
    rmSync(join(made.cache, 'v1'), { recursive: true });
    const outputs = [scratch(), scratch(), scratch()];
    const results = await Promise.all(outputs.map((folder) => made.command('build', '-o', folder)));
    expect(results.map(({ status, stderr }) => [status, stderr])).toEqual(outputs.map(() => [0, '']));
    expect(outputs.map(readTree)).toEqual(outputs.map(() => readTree(join(made.cwd, 'dist'))));
  });

  test('does not stop the update once the registry is mended', async () => {
    await publish(registry.host, ['1.0.0', '1.1.0'], relay.host);
    expect((await made.command('update')).stdout).toMatch(
      /^widget: 1\.0\.0 -> 1\.1\.0\nWrote opsynth\.lock.*\n\nVerdict: /,
    );
    expect((await made.command('build', '--check')).status).toBe(1);
  });
});

describeWith('crane')('an image that crane built', () => {
  const registry = useRegistry();
  let image;

  beforeAll(() => {
    const [folder, layer] = [
      scratch({
        ...widgetBundleFiles('1.0.0'),
        [`manifests/${'long-'.repeat(30)}.yaml`]: '{apiVersion: v1, kind: ConfigMap, metadata: {name: long}}',
      }),
      join(scratch(), 'layer.tar'),
    ];
    image = `${registry.host}/built:1`;
    runOk('tar', ['-cf', layer, '-C', folder, '.']);
    runOk(tool('crane'), ['append', '--new_layer', layer, '--new_tag', image]);
  });

  test("is rendered, and recorded under crane's digest", () => {
    const { stdout, stderr } = opsynth(['render', `oci://${image}`], { env: project('').env });
    expect(stderr).toBe('');
    expect(stdout).toContain(`${image}@${sha256Of(runOk(tool('crane'), ['manifest', image]))}`);
    expect(stdout).toContain('name: long\n');
  });

  (process.platform === 'linux' && onPath('script') ? test : test.skip)(
    'shows progress on a terminal, and clears it',
    () => {
      const env = { ...project('').env, TERM: 'xterm', NODE: process.execPath, COMMAND, IMAGE: image };
      const { stdout } = run(
        'script',
        ['--quiet', '--command', '"$NODE" "$COMMAND" render "oci://$IMAGE" > /dev/null', '/dev/null'],
        { env },
      );
      expect(stdout.split('\r\x1b[K').slice(-3)).toEqual([
        `pulling ${image}: 0 MiB of 0 MiB`,
        `unpacking ${image}`,
        '',
      ]);
    },
  );
});

describeDockerRegistry()('a bad password', () => {
  test('loses nothing, and is not shown', async () => {
    const storage = scratch();
    const [open, closed] = [await startDockerRegistry(storage), await startDockerRegistry(storage, { basic: true })];
    try {
      await publish(open.host, ['1.0.0'], closed.host);
      const made = project({ catalog: `oci://${closed.host}/catalog:latest`, package: 'widget' });
      const logIn = (password) =>
        writeFiles(made.docker, {
          'config.json': JSON.stringify({ auths: { [closed.host]: { auth: btoa(`${USER.name}:${password}`) } } }),
        });
      logIn(USER.password);
      expect((await made.command('build')).status).toBe(0);
      logIn('hunter2');
      await expectCleanFailure(
        made,
        ['update'],
        "access is denied with the credentials from \\S+config.json: \\S+ answered 401; run 'docker login",
      );
      expect(JSON.stringify([readTree(made.cwd), readTree(made.cache)])).not.toMatch(
        new RegExp(`horse|hunter2|${btoa(`${USER.name}:`).slice(0, 8)}`),
      );
    } finally {
      await Promise.all([open.stop(), closed.stop()]);
    }
  });
});
