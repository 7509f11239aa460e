/** A team's way in, with the real npm: from installing opsynth to a reviewed pull request. */
import { readFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { GIT_ENV, repository } from '../review/repository';
import { describeCluster, useCluster } from '../support/cluster';
import { readTree, scratch, writeFiles } from '../support/files';
import { objectsOf, WIDGET } from '../support/operators';
import { INSTALLS, npmInstall } from '../support/package';
import { standInCrds } from '../support/stand-ins';
import { run, runOk, tool } from '../support/tools';

const CASES = [
  { ...INSTALLS[0], args: [], manager: 'team-a-porter-operator-controller-manager' },
  { ...INSTALLS[1], args: ['install.yaml'], manager: 'widget-controller' },
];

describeCluster().each(CASES)('the starter, with opsynth installed from $name', ({ spec, args, manager }) => {
  const cluster = useCluster({ controllers: false });
  const env = { ...GIT_ENV, CI: 'false', PATH: [dirname(tool('kubectl') ?? ''), process.env.PATH].join(delimiter) };

  test('goes from synth to overlay to the API server to review', async () => {
    const { folder: cwd, commit } = repository({
      'package.json': '{"private": true}',
      'install.yaml': readFileSync(WIDGET, 'utf8'),
    });
    npmInstall(cwd, spec());
    runOk('npx', ['opsynth', 'init', '--cdk8s', ...args], { cwd });
    npmInstall(cwd);
    runOk('npx', ['cdk8s', 'synth', '--no-check-upgrade'], { cwd });
    expect(run('npm', ['test'], { cwd, env })).toMatchObject({
      status: 0,
      stderr: expect.not.stringMatching(/skipped/),
    });
    const base = commit();

    const moved = objectsOf(cluster.ok(['kustomize', join(cwd, 'overlays/team-a')]));
    cluster.apply([...moved.filter(({ kind }) => kind === 'CustomResourceDefinition'), ...standInCrds(moved)]);
    await cluster.established();
    cluster.apply(moved);
    expect(cluster.get('deployment', manager, '-n', 'team-a').metadata.labels['example.com/team']).toBe('team-a');

    const main = readFileSync(join(cwd, 'main.ts'), 'utf8');
    writeFiles(cwd, { 'main.ts': main.replace('// images:', 'images:') });
    const event = join(scratch({ event: JSON.stringify({ before: base }) }), 'event');
    const action = () => {
      const output = scratch();
      const inputs = { INPUT_DRIFT_COMMAND: 'opsynth synth --check', GITHUB_EVENT_PATH: event };
      const files = { GITHUB_OUTPUT: join(output, 'output'), GITHUB_STEP_SUMMARY: join(output, 'summary') };
      const main = 'node_modules/opsynth/action/main.js';
      const { status } = run(process.execPath, [main], { cwd, env: { ...env, ...inputs, ...files } });
      return { status, ...readTree(output) };
    };
    expect(action()).toMatchObject({ status: 1, output: 'verdict=none\ndrift=true\n' });
    runOk('npm', ['run', 'synth'], { cwd });
    expect(action()).toMatchObject({
      status: 0,
      output: 'verdict=risky\ndrift=false\n',
      summary: expect.stringMatching(/registry-added[^]*prod/),
    });
  }, 900_000);
});
