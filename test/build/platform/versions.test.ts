/** Nothing but `update` and `promote` may move a version. */
import { readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Loader } from '../../../lib/build/load';
import { promote } from '../../../lib/commands/update/promote';
import { update } from '../../../lib/commands/update/update';
import { readProject } from '../../../lib/config/read';
import { Report } from '../../../lib/diagnostics/report';
import { formatLock, parseLock } from '../../../lib/lock/format';
import { inlineBlobs, jsonStream } from '../../sources/catalog/fixtures';
import { readTree, writeFiles } from '../../support/files';
import { platform } from './fixtures';

const source = { catalog: './catalog', package: 'widget' };
const catalog = (...versions) => ({ 'catalog/index.json': jsonStream(inlineBlobs(versions)) });
const lockText = ({ folder }) => readFileSync(join(folder, 'opsynth.lock'), 'utf8');
const versions = (made) =>
  (parseLock(lockText(made), 'lock') as any[]).map((one) => `${one.environment}/${one.operator} ${one.version}`);
const updated = ({ configFile }, options = {}) => update({ configFile, names: [], ...options }, new Report());
const config = (environments: object, operators: object = { w: { source } }) => ({ operators, environments });
const OFF = { operators: { w: { enabled: false } } };

/** dev runs 1.1.0 and prod 1.0.0, and the catalog has 2.0.0 too. */
async function staggered() {
  const made = platform(config({ dev: {}, prod: {} }), catalog('1.0.0'));
  await made.build();
  writeFiles(made.folder, catalog('1.0.0', '1.1.0', '2.0.0'));
  await updated(made, { environment: 'dev' });
  await made.build();
  return made;
}

test.each([
  ['one environment is renamed', [config({ dev: {}, live: {} })], ['dev/w 1.1.0', 'live/w 1.0.0']],
  ['the operator is renamed', [config({ dev: {}, prod: {} }, { x: { source } })], ['dev/x 1.1.0', 'prod/x 1.0.0']],
  ['an environment is added', [config({ dev: {}, eu: {}, prod: {} })], ['dev/w 1.1.0', 'eu/w 1.0.0', 'prod/w 1.0.0']],
  [
    'an environment is added whose range leaves out the oldest version',
    [config({ dev: {}, eu: { operators: { w: { source: { version: '>1.0.0' } } } }, prod: {} })],
    ['dev/w 1.1.0', 'eu/w 1.1.0', 'prod/w 1.0.0'],
  ],
  [
    'an environment is added that has another catalog',
    [
      config({
        dev: {},
        eu: { operators: { w: { source: { ...source, catalog: './catalog/index.json' } } } },
        prod: {},
      }),
    ],
    ['dev/w 1.1.0', 'eu/w 1.0.0', 'prod/w 1.0.0'],
  ],
  [
    'an environment is added while the operator is renamed',
    [config({ dev: {}, eu: {}, prod: {} }, { x: { source } })],
    ['dev/x 1.1.0', 'eu/x 1.0.0', 'prod/x 1.0.0'],
  ],
  ['production is split in two', [config({ dev: {}, eu: {}, us: {} })], ['dev/w 1.1.0', 'eu/w 1.0.0', 'us/w 1.0.0']],
  [
    'the operator is disabled and enabled again',
    [config({ dev: OFF, prod: OFF }), config({ dev: {}, prod: {} })],
    ['dev/w 1.1.0', 'prod/w 1.0.0'],
  ],
  [
    'an environment is renamed while the operator is disabled there',
    [config({ dev: {}, prod: OFF }), config({ dev: {}, live: OFF }), config({ dev: {}, live: {} })],
    ['dev/w 1.1.0', 'live/w 1.0.0'],
  ],
])('no version moves when %s', async (_what, steps, expected) => {
  const made = await staggered();
  for (const step of steps) {
    made.set(step);
    await made.build();
  }
  expect(versions(made)).toEqual(expected);
  expect((await made.build({ check: true })).drift).toEqual([]);
});

test.each([
  ['both environments are renamed', config({ development: {}, production: {} })],
  ['dev is renamed while another environment is added', config({ development: {}, eu: {}, prod: {} })],
  ['the environments become one', { operators: { w: { source } } }],
])('a build and an update stop, and change nothing, when %s', async (_what, next) => {
  const made = await staggered();
  made.set(next);
  const before = readTree(made.folder);
  await expect(made.build()).rejects.toThrow(/dev\/w \(widget 1\.1\.0\).*prod\/w \(widget 1\.0\.0\)/);
  await expect(updated(made)).rejects.toThrow('rename one thing at a time');
  expect(readTree(made.folder)).toEqual(before);
});

test('a new environment starts where the others were, although they are updated before it is built', async () => {
  const made = await staggered();
  made.set(config({ dev: {}, eu: {}, prod: {} }));
  await updated(made, { environment: 'prod' });
  await made.build();
  expect(versions(made)).toEqual(['dev/w 1.1.0', 'eu/w 1.0.0', 'prod/w 1.1.0']);
});

test('a renamed project file keeps the version of each environment', async () => {
  const made = await staggered();
  const configFile = join(made.folder, 'platform.yaml');
  renameSync(made.configFile, configFile);
  rmSync(join(made.folder, 'dist'), { recursive: true });
  await made.build({ configFile });
  expect(versions(made)).toEqual(['dev/w 1.1.0', 'prod/w 1.0.0']);
});

test('a promotion back along an upgrade graph is refused', async () => {
  const { configFile } = await staggered();
  await expect(promote({ configFile, from: 'prod', to: 'dev', operators: [] }, new Report())).rejects.toThrow(
    'cannot move to',
  );
});

test('the lock stays as it is if the move cannot be shown', async () => {
  const made = await staggered();
  const before = lockText(made);
  const show = () => {
    throw new Error('the disk is full');
  };
  await expect(updated(made, { show })).rejects.toThrow('the disk is full');
  expect(lockText(made)).toBe(before);
});

describe('the lock is merged', () => {
  const moved = (entries, environment, version) =>
    entries.map((entry) => (entry.environment === environment ? { ...entry, version } : entry));

  test('with what another run has written since this one began, unless both have moved one operator', async () => {
    const made = await staggered();
    const [slow, rival, quick] = [1, 2, 3].map(() => new Loader(readProject(made.configFile)).pins.file);
    quick.write(moved(quick.entries, 'prod', '1.1.0'));
    slow.write(moved(slow.entries, 'dev', '2.0.0'));
    expect(() => rival.write(moved(rival.entries, 'prod', '2.0.0'))).toThrow("another run has locked 'prod/w'");
    expect(versions(made)).toEqual(['dev/w 2.0.0', 'prod/w 1.1.0']);
  });

  test("from both sides of git's conflict, unless they disagree", async () => {
    const made = await staggered();
    const [text, [dev, prod]] = [lockText(made), parseLock(lockText(made), 'lock')];
    const conflict = (ours, theirs) =>
      writeFiles(made.folder, {
        'opsynth.lock': `<<<<<<< HEAD\n${formatLock(ours)}=======\n${formatLock(theirs)}>>>>>>> other\n`,
      });
    conflict([dev], [prod]);
    await made.build();
    expect(lockText(made)).toBe(text);
    conflict([dev, prod], moved([dev, prod], 'prod', '2.0.0'));
    await expect(made.build()).rejects.toThrow("the two sides lock 'prod/w' differently");
  });
});
