/** Sides that come from a registry or a catalog. */
import { inlineBlobs, jsonStream, publish, widgetBundleFiles } from '../sources/catalog/fixtures';
import { scratch, writeFiles } from '../support/files';
import { pushImage, useRegistry } from '../support/registry';
import { describeWith, opsynth } from '../support/tools';
import { GIT_ENV, repository } from './repository';

const GAIN = /^Verdict: risky[^]*gains get, list on secrets cluster-wide/;

/** Each call has an empty cache, as a run in CI has. */
const run = (cwd: string, ...args: string[]) =>
  opsynth(args, { cwd, env: { ...GIT_ENV, FORCE_COLOR: '', OPSYNTH_CACHE_DIR: scratch(), DOCKER_CONFIG: scratch() } });

describe('a project with a catalog in its repository', () => {
  const project = (...versions: string[]) => ({
    'ops/opsynth.yaml': 'source: {catalog: ../catalog, package: widget}\n',
    'catalog/index.json': jsonStream(inlineBlobs(versions)),
  });

  test("a revision is built from its own lock and catalog, though today's has dropped that bundle", () => {
    const { folder, commit } = repository(project('1.0.0'));
    run(folder, 'build', '-c', 'ops/opsynth.yaml');
    commit(project('1.0.0', '2.0.0'));
    writeFiles(folder, project('2.0.0'));
    expect(run(folder, 'update', '-c', 'ops/opsynth.yaml', '--force').status).toBe(0);

    expect(run(folder, 'review', 'HEAD:ops/opsynth.yaml', 'ops/opsynth.yaml')).toEqual({
      status: 0,
      stdout: expect.stringMatching(GAIN),
      stderr: '',
    });
  });

  test('a revision with no lock is resolved, with a warning', () => {
    const { folder } = repository(project('1.0.0'));

    expect(run(folder, 'review', 'HEAD:ops', 'ops').stderr).toMatch(
      /^warning: HEAD:ops\/opsynth.yaml, ops\/opsynth.yaml: .*\[review-not-locked\]/,
    );
  });
});

describeWith('crane')('images', () => {
  const registry = useRegistry();
  const image = (tag: string) => `oci://${registry.host}/widget:${tag}`;
  beforeAll(() => publish(registry.host, ['1.0.0', '2.0.0']));

  test('two bundle images are compared, and a finding names the file in its image', () => {
    const { stdout } = run(scratch(), 'review', image('1.0.0'), image('2.0.0'), '--format', 'json');

    expect(JSON.parse(stdout).findings.find(({ rule }) => rule === 'permission-gained')).toMatchObject({
      rule: 'permission-gained',
      file: `${registry.host}/widget:2.0.0/manifests/csv.yaml`,
    });
  });

  test('an image that is not there is an error', () => {
    expect(run(scratch(), 'review', image('1.0.0'), image('9'))).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('widget:9: there is no such image'),
    });
  });

  test('a revision keeps its locked digest after the tag has moved', async () => {
    await pushImage(`${registry.host}/widget:stable`, [widgetBundleFiles('1.0.0')]);
    const { folder, commit } = repository({ 'opsynth.yaml': `source: ${image('stable')}\n` });
    run(folder, 'build');
    commit();
    await pushImage(`${registry.host}/widget:stable`, [widgetBundleFiles('2.0.0')]);

    expect(run(folder, 'review', 'HEAD:opsynth.yaml', image('stable')).stdout).toMatch(GAIN);
    expect(run(folder, 'review', 'HEAD:.', 'dist').stdout).toBe('Verdict: no changes\n');
  });
});
