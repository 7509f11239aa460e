import { join } from 'node:path';
import { helmOk, HELMS } from '../outputs/helm/support';
import { below, pathWith } from '../sources/chart/fixtures';
import { useCluster } from '../support/cluster';
import { hookedChart } from '../support/controllers/hooked';
import { readTree, scratch } from '../support/files';
import { describeWith, opsynth } from '../support/tools';

describeWith(
  ...HELMS,
  'kubectl',
  'etcd',
  'kube-apiserver-1.34',
)('a chart with hooks and a kept claim', () => {
  const cluster = useCluster({ controllers: false });

  function built(version, namespace) {
    const files = below('chart', hookedChart(version));
    // Helm cannot create a CRD and its instance in one release.
    const project = { source: './chart', namespace, exclude: [{ kind: 'Kiln' }], outputs: { helm: {} } };
    const cwd = scratch({ ...files, 'opsynth.yaml': JSON.stringify(project) });
    expect(opsynth(['build'], { cwd, env: { PATH: pathWith('helm4') } })).toMatchObject({ status: 0 });
    return join(cwd, 'dist');
  }

  test('is installed and uninstalled by Helm, which leaves the claim', () => {
    const helm = (...args) => helmOk('helm4', [...args, '-n', 'helm'], cluster.kubeconfig);
    helm('install', 'kiln', join(built('1.0.0', 'helm'), 'helm/kiln'), '--create-namespace');
    expect(cluster.get('jobs,rolebindings', '-n', 'helm').items).toEqual([]);
    helm('uninstall', 'kiln');
    expect(cluster.get('pvc/records', '-n', 'helm').metadata.deletionTimestamp).toBeUndefined();
  });

  test('is upgraded by kubectl, with a Job for each version', () => {
    for (const version of ['1.0.0', '2.0.0']) {
      cluster.apply(readTree(built(version, 'kubectl'))['kiln.k8s.yaml'], '--force-conflicts');
    }
    expect(cluster.get('jobs', '-n', 'kubectl').items).toHaveLength(2);
  });
});
