import { describeCluster, useCluster } from '../support/cluster';
import { objectsOf, rendered } from '../support/operators';
import { waitFor } from '../support/processes';

const POD = 'spec: {restartPolicy: RESTART, containers: [{name: a, image: "a.test/a:1"}]}';
const SOURCE = `
{apiVersion: v1, kind: Namespace, metadata: {name: old}}
---
{apiVersion: v1, kind: Service, metadata: {name: a, namespace: old}, spec: {type: NodePort, ports: [{name: a, port: 1}, {name: b, port: 2, nodePort: 30002}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: headless, namespace: old}, spec: {clusterIP: None}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: a, namespace: old}, spec: {template: {${POD.replace('RESTART', 'Never')}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: a, namespace: old}
spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, ${POD.replace('RESTART', 'Always')}}}`;

test('an address that a manifest pins is kept', () => {
  const [service] = objectsOf('{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {clusterIP: 10.0.0.10}}');

  expect(rendered([service]).objects).toEqual([service]);
});

test("an exported claim loses its volume, its owner and the cluster's marks", () => {
  const { objects, warned } = rendered(
    objectsOf(`
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: a
  uid: x
  annotations: {pv.kubernetes.io/bind-completed: "yes", pv.kubernetes.io/bound-by-controller: "yes"}
  finalizers: [kubernetes.io/pvc-protection, a.test/mine]
  ownerReferences: [{uid: z}]
spec: {volumeName: pvc-x}
status: {phase: Bound}`),
  );

  expect(objects).toEqual([
    {
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: {
        name: 'a',
        finalizers: ['a.test/mine'],
        annotations: rendered([{ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'a' } }]).objects[0]
          .metadata.annotations,
      },
      spec: {},
    },
  ]);
  expect(warned('cluster-state-dropped')).toEqual([
    expect.stringContaining('metadata.ownerReferences, spec.volumeName'),
  ]);
});

describeCluster()('an export from a real cluster', () => {
  const cluster = useCluster();

  test('applies beside the original, and keeps what its author chose', async () => {
    cluster.ok(['apply', '-f', '-'], SOURCE);
    await waitFor('a pod', () => cluster.get('pods', '-n', 'old').items.length > 0);
    const exported = [cluster.get('namespace', 'old'), ...cluster.get('all,configmaps', '-n', 'old').items];
    const { objects, one, warnings } = rendered(exported, { namespace: 'new' });
    const [free, pinned] = one('Service', 'a').spec.ports;

    expect(objects.map(({ kind }) => kind)).toEqual(['Namespace', 'Service', 'Service', 'Deployment', 'Job']);
    expect([free.nodePort, pinned.nodePort, one('Service', 'headless').spec.clusterIP]).toEqual([
      undefined,
      30002,
      'None',
    ]);
    expect(JSON.stringify(objects)).not.toMatch(/10\.96\.|uid|"status"|revision"|last-applied|"old"/);
    expect(warnings).not.toContain('last-applied');
    expect(
      cluster.apply(JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects }).replace('30002', '30003')),
    ).toContain('job.batch/a');
  });
});
