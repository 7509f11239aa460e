/** The examples for a development cluster, for production and for a tenant, on a real API server. */
import { join } from 'node:path';
import { MANAGER, SYSTEM } from '../porter/fixtures';
import { describeCluster, useCluster } from '../support/cluster';
import { synthExample } from '../support/examples';
import { objectsOf, view } from '../support/operators';
import { waitFor } from '../support/processes';
import { ROOT } from '../support/tools';

describeCluster()("Porter's examples", () => {
  const cluster = useCluster();
  const example = (name: string) => join(ROOT, 'examples', name);
  const built = (folder: string) => view({ objects: objectsOf(cluster.ok(['kustomize', folder])) });
  const podsIn = (namespace: string, count: number) =>
    waitFor(`${count} pods`, async () => {
      const { items } = (await cluster.request('GET', `/api/v1/namespaces/${namespace}/pods`)).body;
      return items.length === count && items;
    });

  beforeAll(async () => {
    cluster.apply(built(join(ROOT, 'dist/cluster')).all('CustomResourceDefinition'));
    await cluster.established();
  });

  test('dev has its pods, and its agents have their account and their store', async () => {
    cluster.apply(built(example('porter-dev')).objects);

    const pods = await podsIn('porter-dev', 2);
    const get = (kind: string, name: string) => cluster.get(kind, name, '-n', 'porter-dev');
    const [service, namespace] = new URL(get('porterconfig', 'default').spec.storage[0].config.url).hostname.split('.');

    expect(get('serviceaccount', get('agentconfig', 'default').spec.serviceAccount).metadata.name).toMatch(/^dev-/);
    expect(pods.find(({ metadata }) => metadata.name.includes('mongodb')).metadata).toMatchObject({
      namespace,
      labels: { ...get('service', service).spec.selector, environment: 'dev' },
    });
  });

  test('production has two managers on the second network, and takes all from the mirror and the Secret', async () => {
    const output = built(join(synthExample('porter-production').folder, 'dist/prod'));

    cluster.apply(output.objects);

    for (const { metadata, spec } of await podsIn(SYSTEM, 2)) {
      expect(metadata.annotations['k8s.v1.cni.cncf.io/networks']).toBe('storage-net');
      expect(spec.imagePullSecrets).toEqual([{ name: 'mirror-login' }]);
      expect(spec.containers.at(-1).envFrom).toEqual([{ secretRef: { name: 'porter-env', optional: false } }]);
    }
    expect(cluster.get('pdb', MANAGER, '-n', SYSTEM).spec.maxUnavailable).toBe(1);
    expect(cluster.get('sa', 'porter-agent', '-n', 'apps').imagePullSecrets).toEqual([{ name: 'mirror-login' }]);
    expect(output.all('StatefulSet')).toEqual([]);
    expect(JSON.stringify([...output.all('Deployment'), ...output.all('AgentConfig')])).not.toContain('ghcr.io');
  });

  test("the tenant's half is applied by the admin of its namespace", async () => {
    const { folder } = synthExample('porter-tenant');
    cluster.apply(built(join(folder, 'admin')).objects);
    cluster.ok(['create', 'rolebinding', 'owner', '--clusterrole=admin', '--user=owner', '-n', 'team-a']);
    const { objects } = built(join(folder, 'tenant'));
    await waitFor(
      "the admin role to cover Porter's kinds",
      () => cluster.kubectl(['auth', 'can-i', 'create', 'agentconfigs', '-n', 'team-a', '--as=owner']).status === 0,
    );

    cluster.apply(objects, '--as=owner');

    expect((await podsIn('team-a', 2)).map(({ metadata }) => metadata.labels.team)).toEqual(['team-a', 'team-a']);
    expect(JSON.stringify(objects)).not.toContain(SYSTEM);
  });
});
