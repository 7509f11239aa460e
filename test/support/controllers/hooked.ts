/** A chart with hooks and data, and what must hold of it under Flux and Argo CD from its install to its removal. */
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { toYaml } from '../../../lib/base/yaml/write';
import { below, chartFiles, CRD, pathWith } from '../../sources/chart/fixtures';
import type { Cluster } from '../cluster';
import { writeFiles } from '../files';
import { opsynth, run } from '../tools';
import { StandInNode } from './node';
import type { Controller } from './platforms';
import { eventually, using } from './programs';

const hook = (events, more = '') => `annotations: {helm.sh/hook: "${events}"${more}}`;
const TEMPORARY = hook('pre-install,pre-upgrade', ', helm.sh/hook-delete-policy: hook-succeeded');

/** @param account the Job's: the chart's ordinary one, or one that is a hook */
export function hookedChart(version: string, account: 'kiln' | 'setup' = 'kiln') {
  const templates = {
    'crd.yaml': CRD.replace('example.com}', `example.com, ${hook('pre-install,pre-upgrade')}}`),
    'rest.yaml': `{apiVersion: v1, kind: ServiceAccount, metadata: {name: kiln}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: setup, ${TEMPORARY}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: setup, ${TEMPORARY}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: admin}
subjects: [{kind: ServiceAccount, name: setup}]
---
{apiVersion: v1, kind: Secret, metadata: {name: seed, ${hook('pre-install')}}, type: Opaque}
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, ${hook('pre-upgrade')}}
spec:
  ttlSecondsAfterFinished: 0
  template:
    spec:
      serviceAccountName: ${account}
      restartPolicy: Never
      containers: [{name: migrate, image: "example.com/migrate:{{ .Chart.AppVersion }}"}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: records, annotations: {helm.sh/resource-policy: keep}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
{apiVersion: example.com/v1, kind: Kiln, metadata: {name: main}}
`,
  };
  return chartFiles(below('templates', templates), { version });
}

/** The command of an earlier release, whose output is the first that is synced. */
const RELEASED = process.env.OPSYNTH_RELEASED;

export function testHooksAndData(cluster: Cluster, controller: Controller) {
  using(new StandInNode(cluster));
  const { repository, gitops, generated } = controller;

  describe.each(RELEASED ? ['this', 'an earlier'] : ['this'])('a chart that %s release has built', (release) => {
    const namespace = release === 'this' ? 'ovens' : 'old-ovens';
    const get = (...what) => cluster.get(...what, '-n', namespace);
    const data = () =>
      get('crd/kilns.example.com', 'kiln/main', 'pvc/records', 'secret/seed').items.map(({ metadata }) => [
        metadata.uid,
        metadata.deletionTimestamp,
      ]);
    const image = () => get('deployments').items[0]?.spec.template.spec.containers[0].image;
    const migrations = () => get('configmap/finished').data.images.split(' ');
    let first;

    async function sync(name: string | undefined, version: string, command?: string) {
      const entry = { source: { chart: './chart', releaseName: 'kiln' }, namespace };
      const other = { source: './other.yaml', namespace: 'default' };
      const project = { operators: { other, ...(name && { [name]: entry }) }, environments: { prod: {} }, gitops };
      rmSync(join(repository, 'dist'), { recursive: true, force: true });
      writeFiles(repository, {
        // Under Argo CD, the earlier release could not install a Job with an ordinary account.
        ...below('chart', hookedChart(version, release === 'this' ? 'kiln' : 'setup')),
        'other.yaml': '{apiVersion: v1, kind: ServiceAccount, metadata: {name: other}}',
        'opsynth.yaml': toYaml(project),
      });
      const options = { cwd: repository, env: { PATH: pathWith('helm4') } };
      const built = command ? run(process.execPath, [command, 'build'], options) : opsynth(['build'], options);
      expect(built).toMatchObject({ status: 0 });
      await controller.commit();
      controller.bootstrap();
      await controller.rootReady();
      if (name) await controller.ready(name);
    }

    const gone = (name: string) =>
      eventually(`${name} to be deleted`, () =>
        cluster
          .get(generated.kind, '-n', generated.namespace)
          .items.every(({ metadata }) => !metadata.name.endsWith(name)),
      );

    test('installs, and runs the Job', async () => {
      await sync('kiln', '1.0.0', release === 'this' ? undefined : RELEASED);
      first = data();
      expect([image(), migrations()[0]]).toEqual(['example.com/kiln:1.0.0', 'example.com/migrate:1.0.0']);
    });

    test('upgrades, and runs the new Job', async () => {
      await sync('kiln', '2.0.0');
      expect([image(), migrations().at(-1)]).toEqual(['example.com/kiln:2.0.0', 'example.com/migrate:2.0.0']);
      expect(data()).toEqual(first);
      // Only Argo CD can take a temporary binding away.
      expect(get('rolebindings').items).toHaveLength('flux' in gitops ? 1 : 0);
    });

    test('is renamed', async () => {
      await sync('oven', '2.0.0');
      await gone('kiln');
      await controller.ready('oven');
      await eventually('the Deployment', image);
      expect(data()).toEqual(first);
    });

    test('is removed, and its data stays', async () => {
      await sync(undefined, '2.0.0');
      await gone('oven');
      await eventually('the Deployment to be deleted', () => !image());
      expect(data()).toEqual(first);
    });
  });
}
