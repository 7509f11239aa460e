import { describeCluster, useCluster } from '../support/cluster';
import { objectsOf, rendered } from '../support/operators';

const workload = (container, pod = '') => `
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: a, namespace: default}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: "a.test/a:1", ${container}}], ${pod}}}
`;
const podOf = (result) => result.one('DaemonSet').spec.template.spec;

const PORTS = `${workload(`ports: [{name: http, containerPort: 80}, {name: web, containerPort: 80, protocol: TCP}, {containerPort: 80, protocol: UDP}], readinessProbe: {httpGet: {port: web}}`)}---
{apiVersion: v1, kind: Service, metadata: {name: a, namespace: default}, spec: {selector: {app: a}, ports: [{port: 1, targetPort: web}]}}`;
const VARIABLES = workload('env: [{name: A, value: old}, {name: B, value: b}, {name: A, value: $(B)}]');
const ALIKE = workload(
  'volumeMounts: [{name: v, mountPath: /v}, {name: v, mountPath: /v}]',
  'volumes: [{name: v, emptyDir: {}}], imagePullSecrets: [{name: s}, {name: s}], hostAliases: [{ip: 10.0.0.1, hostnames: [a]}, {ip: 10.0.0.1, hostnames: [b]}]',
);

test('a port keeps one name, and what used the other gets its number', () => {
  const result = rendered(objectsOf(PORTS));
  const [{ ports, readinessProbe }] = podOf(result).containers;

  expect(ports).toEqual([
    { name: 'http', containerPort: 80 },
    { containerPort: 80, protocol: 'UDP' },
  ]);
  expect([readinessProbe.httpGet.port, result.one('Service').spec.ports[0].targetPort]).toEqual([80, 80]);
  expect(result.warned('list-item-dropped')).toEqual([expect.stringContaining('containerPort=80, protocol=TCP')]);
});

test('the name that a PodMonitor needs is the one that stays', () => {
  const monitor =
    '{apiVersion: monitoring.coreos.com/v1, kind: PodMonitor, metadata: {name: a}, spec: {podMetricsEndpoints: [{port: web}]}}';

  expect(podOf(rendered(objectsOf(`${PORTS}\n---\n${monitor}`))).containers[0].ports[0].name).toBe('web');
});

test('a variable keeps its last value, in the last place', () => {
  expect(podOf(rendered(objectsOf(VARIABLES))).containers[0].env).toEqual([
    { name: 'B', value: 'b' },
    { name: 'A', value: '$(B)' },
  ]);
});

test('items that lose nothing become one without a warning', () => {
  const result = rendered(objectsOf(ALIKE));

  expect(podOf(result)).toMatchObject({
    containers: [{ volumeMounts: [{ mountPath: '/v' }] }],
    imagePullSecrets: [{ name: 's' }],
    hostAliases: [{ hostnames: ['a', 'b'] }],
  });
  expect([...result.warned('list-item-dropped'), ...result.warned('list-key-repeated')]).toEqual([]);
});

test.each([
  { key: 'name=A', source: workload('env: [{name: A, value: a}, {name: A, value: "$(A):b"}]') },
  {
    key: 'name=v',
    source: workload('tty: true', 'volumes: [{name: v, emptyDir: {}}, {name: v, hostPath: {path: /}}]'),
  },
])('items with $key that no one item can replace stay, with a warning', ({ key, source }) => {
  const result = rendered(objectsOf(source));

  expect(podOf(result)).toEqual(objectsOf(source)[0].spec.template.spec);
  expect(result.warned('list-key-repeated')).toEqual([expect.stringContaining(key)]);
});

describeCluster()('server-side apply', () => {
  const cluster = useCluster({ controllers: false });

  test.each(Object.entries({ PORTS, VARIABLES, ALIKE }))(
    'refuses the source of %s, and takes the output',
    (_name, source) => {
      expect(() => cluster.apply(source, '--dry-run=server')).toThrow('duplicate entries for key');
      expect(cluster.apply(rendered(objectsOf(source)).objects, '--dry-run=server')).toContain('daemonset.apps/a');
    },
  );
});
