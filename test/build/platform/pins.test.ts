import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { formatMove } from '../../../lib/commands/update/format-move';
import { promote } from '../../../lib/commands/update/promote';
import { update } from '../../../lib/commands/update/update';
import { Report } from '../../../lib/diagnostics/report';
import { parseLock } from '../../../lib/lock/format';
import { inlineBlobs, jsonStream } from '../../sources/catalog/fixtures';
import { scratch, writeFiles } from '../../support/files';
import { newOperator } from '../../support/operators';
import { pushImage, pushManifest, useRegistry } from '../../support/registry';
import { describeWith, opsynth, ROOT, runOk, tool } from '../../support/tools';
import { deployment, platform, yamlOf } from './fixtures';

const environments = { dev: {}, prod: {} };
const source = { catalog: './catalog', package: 'widget' };
const catalog = (...versions) => ({ 'catalog/index.json': jsonStream(inlineBlobs(versions)) });
const lockOf = ({ folder }) => parseLock(readFileSync(join(folder, 'opsynth.lock'), 'utf8'), 'lock') as any[];
const versions = (made) =>
  lockOf(made).map(({ environment, operator, version }) => `${environment}/${operator} ${version}`);
const updated = ({ configFile }, options = {}) => update({ configFile, names: [], ...options }, new Report());
const promoted = ({ configFile }, operators = []) =>
  promote({ configFile, from: 'dev', to: 'prod', operators }, new Report());

beforeEach(() => void (process.env.OPSYNTH_CACHE_DIR = scratch()));

/** Locked at 1.0.0, in a catalog that has since gained two versions. */
async function behind(config: object = { operators: { w: { source } }, environments }) {
  const made = platform(config, catalog('1.0.0'));
  await made.build();
  writeFiles(made.folder, catalog('1.0.0', '1.1.0', '2.0.0'));
  return made;
}

describe('each environment has its own pins', () => {
  test('which update moves in one, and promote gives to another', async () => {
    const made = await behind();
    expect((await updated(made, { environment: 'dev', names: ['w'] })).moved).toEqual([
      { environment: 'dev', operator: 'w', name: 'widget', from: '1.0.0', to: '1.1.0' },
    ]);
    expect(versions(made)).toEqual(['dev/w 1.1.0', 'prod/w 1.0.0']);
    expect((await made.build({ check: true, environment: 'prod' })).drift).toEqual([]);
    expect((await made.build({ check: true, environment: 'dev' })).drift).not.toEqual([]);

    const move = await promoted(made);
    expect(move.lines[0]).toBe('prod/w: widget: 1.0.0 -> 1.1.0');
    expect(move.review.findings[0].folders).toEqual(['prod/w']);
    await made.build();
    expect(made.objects('prod/w')).toEqual(made.objects('dev/w'));
    expect((await promoted(made)).moved).toEqual([]);
  });

  test('a promotion keeps to the upgrade graph', async () => {
    const made = await behind();
    await updated(made, { environment: 'dev', latest: true });
    await expect(() => promoted(made)).rejects.toThrow(/^prod\/w: .*widget 2\.0\.0.*update w --env prod/);
    expect(versions(made)).toEqual(['dev/w 2.0.0', 'prod/w 1.0.0']);
  });

  test("a promotion keeps to the target's range", async () => {
    const made = await behind({
      operators: { w: { source } },
      environments: { dev: {}, prod: { operators: { w: { source: { version: '~1.0' } } } } },
    });
    await updated(made, { environment: 'dev' });
    await expect(() => promoted(made)).rejects.toThrow(/widget 1\.1\.0.*'~1\.0'/);
  });

  test('a new layout or a new name moves no version', async () => {
    const made = await behind({ source });
    made.set({ operators: { w: { source } }, environments });
    await made.build();
    expect(versions(made)).toEqual(['dev/w 1.0.0', 'prod/w 1.0.0']);
    await updated(made, { environment: 'dev' });
    made.set({ operators: { renamed: { source } }, environments });
    await made.build({ environment: 'dev' });
    expect(versions(made)).toEqual(['dev/renamed 1.1.0', 'prod/renamed 1.0.0']);
  });
});

test("the body of a pull request has the versions, the new permissions and the images to mirror, and a catalog's text stays text", async () => {
  const made = await behind({
    defaults: { images: { registry: 'mirror.test' } },
    operators: { w: { source } },
    environments,
  });
  const move = await updated(made, { latest: true });
  const body = formatMove(move, 'markdown');
  expect(body).toContain('| `dev/w, prod/w` | `widget` | `1.0.0` | `2.0.0` |');
  expect(body).toMatch(/secrets[^]*## Images to mirror[^]*`mirror\.test\/\S+:v?2\.0\.0`/);
  expect(body).not.toMatch(/mirror\.test\/\S+1\.0\.0` \|/);
  const hostile = formatMove({ ...move, moved: [{ name: '`|<b>@all\n# x', from: null, to: '1' }] }, 'markdown');
  expect(hostile).toContain('| <code>&#96;&#124;&#60;b&#62;&#64;all&#92;u000a&#35; x</code> |');
  expect(JSON.parse(formatMove(await updated(made), 'json'))).toEqual({ moved: [], images: [], review: null });
});

describeWith('crane')('images.pin', () => {
  const [origin, mirror] = [useRegistry(), useRegistry()];

  /** Pushes an index of two platforms, and gives its digest. */
  async function publish(name, content) {
    const manifests = [];
    for (const architecture of ['amd64', 'arm64']) {
      manifests.push({
        ...(await pushImage(`${origin.host}/${name}-${architecture}`, [{ file: content + architecture }])),
        platform: { os: 'linux', architecture },
      });
    }
    return (
      await pushManifest(`${origin.host}/${name}`, {
        schemaVersion: 2,
        mediaType: 'application/vnd.oci.image.index.v1+json',
        manifests,
      })
    ).digest;
  }

  test("adds the index's digest, keeps it until an update, and lists what fills the mirror", async () => {
    const [first, operand] = [await publish('acme/a:1', 'one'), await publish('acme/db:16', 'db')];
    const manager = deployment('a', 'a', `${origin.host}/acme/a:1`);
    manager.spec.template.spec.containers[0].env = [{ name: 'RELATED_IMAGE_DB', value: `${origin.host}/acme/db:16` }];
    const made = platform(
      {
        defaults: { images: { pin: true } },
        operators: { a: { source: 'a.yaml' } },
        environments: { dev: {}, prod: { defaults: { images: { registry: mirror.host } } } },
      },
      { 'a.yaml': yamlOf(manager) },
    );
    const containerIn = (folder) => made.one(folder, 'Deployment').spec.template.spec.containers[0];
    await made.build();
    expect(containerIn('dev/a').image).toBe(`${origin.host}/acme/a:1@${first}`);

    const second = await publish('acme/a:1', 'two');
    expect((await made.build({ check: true })).drift).toEqual([]);
    expect((await updated(made, { environment: 'dev' })).images.map((image) => image.source)).toEqual([
      `${origin.host}/acme/a@${second}`,
    ]);
    await promoted(made);
    await made.build();

    const listed = opsynth(['images', '--env', 'prod'], { cwd: made.folder });
    expect(listed).toMatchObject({
      stderr: '',
      stdout: `${origin.host}/acme/a@${second} ${mirror.host}/acme/a:1\n${origin.host}/acme/db@${operand} ${mirror.host}/acme/db:16\n`,
    });
    runOk('xargs', ['-n2', tool('crane'), 'copy'], { input: listed.stdout, cwd: ROOT });
    for (const image of [containerIn('prod/a').image, containerIn('prod/a').env[0].value]) {
      expect(image.startsWith(`${mirror.host}/`)).toBe(true);
      expect(runOk(tool('crane'), ['digest', image]).trim()).toBe(image.split('@')[1]);
    }
    expect(JSON.parse(opsynth(['images', '--format', 'json'], { cwd: made.folder }).stdout).images).toContainEqual({
      source: `${origin.host}/acme/a@${second}`,
      target: null,
      operators: ['a'],
    });
  });

  test('in code takes the digests that it is given, and fails without one', () => {
    const [objects, digest] = [[deployment('a', 'a', 'redis:7')], `sha256:${'a'.repeat(64)}`];
    const pinned = newOperator({ objects, images: { pin: true, digests: { 'docker.io/library/redis:7': digest } } });
    expect(JSON.stringify(pinned.render().objects)).toContain(`"redis:7@${digest}"`);
    expect(() => newOperator({ objects, images: { pin: true } }).render()).toThrow(/^images\.pin: .*redis:7/);
  });
});
