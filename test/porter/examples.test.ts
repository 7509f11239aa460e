import { join } from 'node:path';
import { synthExample } from '../support/examples';
import { readTree } from '../support/files';
import { describeWith, ROOT, run, runOk, tool } from '../support/tools';

test('the apps among the examples compile', () => {
  const apps = ['production', 'release', 'tenant'].map((name) => `examples/porter-${name}/main.ts`);
  const flags = ['--ignoreConfig', '--noEmit', '--strict', '--skipLibCheck', '--module', 'node20', '--types', 'node'];
  expect(run(join(ROOT, 'node_modules/.bin/tsc'), [...flags, '--rootDir', '.', ...apps], { cwd: ROOT }).stdout).toBe(
    '',
  );
});

test('dist/ holds the two installs and nothing more', () => {
  const files = Object.keys(readTree(join(ROOT, 'dist')));
  expect(files.filter((path) => path.endsWith('.k8s.yaml'))).toEqual([
    'cluster/porter-operator.k8s.yaml',
    'namespaced/porter-operator.k8s.yaml',
  ]);
  expect(files.length).toBeLessThanOrEqual(16);
});

describeWith('helm4')('the release example', () => {
  test('gives charts that Helm accepts, and a bundle, with no warning', () => {
    const { folder, stderr } = synthExample('porter-release');
    expect(stderr).not.toContain('warning');
    runOk(tool('helm4'), ['lint', '--strict', 'porter-operator', 'porter-operator-crds'], {
      cwd: join(folder, 'dist/helm'),
    });
    expect(Object.keys(readTree(join(folder, 'dist/olm/bundles')))).toContainEqual(
      expect.stringMatching(/clusterserviceversion\.yaml$/),
    );
  });
});
