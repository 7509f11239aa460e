import { BUILT_IN_RESOURCES } from '../../lib/kube/schema/resources';
import { describeCluster, useCluster } from '../support/cluster';

for (const version of ['1.29', '1.34'] as const) {
  describeCluster(version)(`Kubernetes ${version}`, () => {
    const cluster = useCluster({ version, controllers: version === '1.34' });

    test('every resource that it serves is in our table, with its kind and scope', async () => {
      const { groups } = (await cluster.request('GET', '/apis')).body;
      const paths = [
        ['', '/api/v1'],
        ...groups.flatMap((group) => group.versions.map(({ groupVersion }) => [group.name, `/apis/${groupVersion}`])),
      ];
      const served = [];
      for (const [group, path] of paths) {
        const { resources } = (await cluster.request('GET', path)).body;
        served.push(
          ...resources
            .filter(({ name }) => !name.includes('/'))
            .map(({ name, kind, namespaced }) => ({ group, kind, plural: name, namespaced })),
        );
      }

      expect(served.length).toBeGreaterThan(50);
      for (const resource of served) expect(BUILT_IN_RESOURCES).toContainEqual(resource);
    });
  });
}
