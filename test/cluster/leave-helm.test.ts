/** The steps of "Leaving a live Helm release" in docs/sources.md. */
import { chartFiles, below, CRD, pathWith } from '../sources/chart/fixtures';
import { useCluster } from '../support/cluster';
import { readTree, scratch } from '../support/files';
import { describeWith, opsynth, runOk, tool } from '../support/tools';

const WIPE = `apiVersion: batch/v1
kind: Job
metadata: {name: wipe, annotations: {helm.sh/hook: pre-delete}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: wipe, image: example.com/wipe}]}}}
`;

describeWith(
  'helm3',
  'helm4',
  'kustomize',
  'kubectl',
  'etcd',
  'kube-apiserver-1.34',
)('a live Helm release', () => {
  const cluster = useCluster({ controllers: false });

  test.each(['helm3', 'helm4'] as const)('of %s is left without a restart, a deletion or a delete hook', (helm) => {
    const cwd = scratch({
      ...below('kiln', chartFiles({ 'crds/kiln.yaml': CRD, 'templates/wipe.yaml': WIPE })),
      'opsynth.yaml': JSON.stringify({
        namespace: helm,
        source: { chart: './kiln', releaseName: 'hot', valuesFiles: ['values.yaml'] },
      }),
    });
    const env = { KUBECONFIG: cluster.kubeconfig, HELM_CACHE_HOME: scratch(), PATH: pathWith(helm) };
    const run = (...args) => runOk(tool(helm), [...args, '-n', helm], { cwd, env });
    const live = () => cluster.get('deployment', 'hot', '-n', helm);
    run('install', 'hot', './kiln', '--create-namespace', '--set', 'replicas=3');
    const before = live();

    runOk('sh', ['-c', `helm get values hot -n ${helm} -o yaml > values.yaml`], { cwd, env });
    expect(opsynth(['build'], { cwd, env }).status).toBe(0);
    cluster.apply(readTree(cwd)['dist/hot.k8s.yaml'], '--force-conflicts');
    cluster.ok(['delete', 'secret', '-n', helm, '-l', 'owner=helm,name=hot']);

    expect(live()).toMatchObject({ metadata: { uid: before.metadata.uid }, spec: before.spec });
    expect(live().spec).toEqual(before.spec);
    expect([JSON.parse(run('list', '-o', 'json')), cluster.get('jobs', '-n', helm).items]).toEqual([[], []]);
  });
});
