import { containersOf } from '../../lib/kube/workloads/pods';
import { useCluster } from '../support/cluster';
import { ArgoCd } from '../support/controllers/argocd';
import { CertManager } from '../support/controllers/cert-manager';
import { build, INSTALLS, live, trustedWebhooks, UPGRADE } from '../support/controllers/installs';
import { kiln, kilnWithSettings } from '../support/controllers/kiln';
import { StandInNode } from '../support/controllers/node';
import { describeControllers, using } from '../support/controllers/programs';
import { newOperator, objectsOf } from '../support/operators';

describeControllers('argocd', 'cert-manager')('Argo CD', () => {
  const cluster = useCluster();
  const node = using(new StandInNode(cluster));
  using(new CertManager(cluster));
  const argo = using(new ArgoCd(cluster));

  async function deployed(name, made, path = name) {
    const built = build(made, argo.repository, name);
    await argo.commit();
    argo.deploy(name, path);
    return { ...built, status: await argo.ready(name) };
  }

  /** The sync status of an Application after a refresh, and how many times it has synced. */
  async function stateOf(name) {
    const { sync, history } = await argo.refresh(name);
    return [sync.status, history.length];
  }

  test.each(INSTALLS)(
    'installs $name in one sync, stays in sync, and upgrades it while it is down',
    async ({ name, make }) => {
      const first = await deployed(name, make({}));

      expect((await trustedWebhooks(cluster, first.objects)) > 0).toBe(name !== 'porter');
      expect(await stateOf(name)).toEqual(['Synced', 1]);

      await node.crash(first.objects);
      const next = build(make(UPGRADE), argo.repository, name);
      await argo.commit();
      await argo.ready(name);

      expect(
        live(cluster, next.objects)
          .flatMap(containersOf)
          .map(({ image }) => image),
      ).toEqual(next.images);
      await node.crash([]);
      cluster.ok(['delete', 'application', name, '-n', 'argocd']);
    },
  );

  test('stays in sync when a Namespace leaves git, and keeps it', async () => {
    const objects = objectsOf(
      '{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: default}}\n---\n{apiVersion: v1, kind: Namespace, metadata: {name: leaving}}',
    );
    await deployed('leaving', newOperator({ objects, name: 'leaving' }));
    build(newOperator({ objects: objects.slice(0, 1), name: 'leaving' }), argo.repository, 'leaving');
    await argo.commit();

    expect((await argo.ready('leaving')).sync.status).toBe('Synced');
    expect(cluster.get('namespace', 'leaving').status.phase).toBe('Active');
  });

  test('creates the settings that the manager waits for, though its own webhook covers them', async () => {
    await deployed('settings', newOperator(kilnWithSettings('settings')));

    expect(cluster.get('kilns.settings.example.com', '-n', 'settings').items).toHaveLength(2);
  });

  test("two tenants' admin halves are in sync at once", async () => {
    const tenants = ['team-a', 'team-b'];
    for (const name of tenants) {
      build(
        newOperator({ ...kiln('shared', { converts: false }), namespace: name, scope: 'namespaced' }),
        argo.repository,
        name,
      );
    }
    await argo.commit();
    for (const name of tenants) {
      argo.deploy(name, `${name}/split`, { directory: { include: 'admin.k8s.yaml' } });
      await argo.ready(name);
    }

    expect([await stateOf('team-a'), await stateOf('team-b')]).toEqual([
      ['Synced', 1],
      ['Synced', 1],
    ]);
  });
});
