import fc from 'fast-check';
import { at } from '../../lib/base/json';
import { canonicalQuantity } from '../../lib/kube/schema/quantity';
import { describeCluster, useCluster } from '../support/cluster';
import { objectsOf, rendered } from '../support/operators';

const SOURCE = objectsOf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things.a.test, labels: {}}
spec:
  group: a.test
  scope: Namespaced
  preserveUnknownFields: false
  names: {kind: Thing, plural: things, shortNames: []}
  versions:
  - name: v1
    served: false
    storage: true
    deprecated: false
    subresources: {status: {}}
    additionalPrinterColumns: [{name: Size, type: integer, jsonPath: .spec.size, priority: 0, description: ""}]
    schema:
      openAPIV3Schema:
        type: object
        required: []
        properties:
          nullable: {type: boolean, nullable: false, default: false}
          list: {type: array, uniqueItems: false, minItems: 0, default: [], items: {type: object, properties: {}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: a, namespace: default}
spec:
  replicas: 0
  minReadySeconds: 0
  selector: {matchLabels: {a: ""}, matchExpressions: []}
  template:
    metadata: {labels: {a: ""}, creationTimestamp: null}
    spec:
      hostNetwork: false
      automountServiceAccountToken: false
      securityContext: {runAsUser: 0}
      containers:
      - name: a
        image: a.test/a:1
        ports: []
        resources: {limits: {cpu: 2000m, memory: 1.5Gi, a.test/gpu: 1}, requests: {cpu: 0.0005}}
        volumeMounts: [{name: a, mountPath: /a, readOnly: false}]
      volumes: [{name: a, emptyDir: {sizeLimit: 1024Mi}}, {name: b, emptyDir: {}}]
  volumeClaimTemplates:
  - {metadata: {name: c}, spec: {storageClassName: "", resources: {requests: {storage: 0.5Gi}}, accessModes: [ReadWriteOnce]}, status: {}}
  - {metadata: {name: d}, spec: {resources: {requests: {storage: 1Gi}}, accessModes: [ReadWriteOnce]}, status: {phase: Pending}}
status: {replicas: 0}
---
{apiVersion: v1, kind: LimitRange, metadata: {name: a, namespace: default}, spec: {limits: [{type: Pod, max: {memory: 1000000}}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: a, namespace: default}, spec: {clusterIP: "", publishNotReadyAddresses: false, ports: [{port: 1, nodePort: 0, targetPort: 0}]}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: a}, value: 0, globalDefault: false}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: a, namespace: default}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: a}
  maxReplicas: 2
  metrics: [{type: Resource, resource: {name: cpu, target: {type: AverageValue, averageValue: 0.0005}}}]`);

function leaves(value, path = []) {
  const entries = typeof value === 'object' && value !== null ? Object.entries(value) : [];
  return entries.length > 0 ? entries.flatMap(([key, inner]) => leaves(inner, [...path, key])) : [[path, value]];
}

test('quantities are respelt, and the zeros that mean something stay', () => {
  const { spec } = rendered(SOURCE).one('StatefulSet');

  expect(spec.template.spec.containers[0]).toEqual({
    name: 'a',
    image: 'a.test/a:1',
    resources: { limits: { cpu: '2', memory: '1536Mi', 'a.test/gpu': '1' }, requests: { cpu: '1m' } },
    volumeMounts: [{ name: 'a', mountPath: '/a' }],
  });
  expect(spec).toMatchObject({
    replicas: 0,
    template: { spec: { automountServiceAccountToken: false, securityContext: { runAsUser: 0 } } },
    volumeClaimTemplates: [{ spec: { storageClassName: '' } }, { status: { phase: 'Pending' } }],
  });
});

test('a custom resource is left as it is written', () => {
  const [thing] = objectsOf(
    '{apiVersion: a.test/v1, kind: Thing, metadata: {name: a}, spec: {cpu: 2000m, x: false, z: []}}',
  );

  expect(rendered([thing]).objects[0].spec).toEqual(thing.spec);
});

describeCluster()('the API server', () => {
  const cluster = useCluster({ controllers: false });
  const stored = (objects) => JSON.parse(cluster.apply(objects, '--dry-run=server', '-o', 'json')).items;

  test('stores every value of the output as it is written, and the same objects as from the source', () => {
    const { objects } = rendered(SOURCE);
    const sources = objects.map(({ kind }) => SOURCE.find((one) => one.kind === kind));
    const [live, fromSource] = [stored(objects), stored(sources)];
    const content = ({ metadata: _metadata, status: _status, ...rest }) => rest;

    expect(leaves(objects).map(([path]) => [path, at(live, ...path)])).toEqual(leaves(objects));
    expect(live.map(content)).toEqual(fromSource.map(content));
  });

  test('spells quantities as we do', async () => {
    const suffixes = ['', ...'n u m k M G T Ki Mi Gi Ti e0 e3 e-2 E4 e-9'.split(' ')];
    const text = fc
      .tuple(
        fc.constantFrom(0, 1, 5, 512, 1000, 1024, 2048, 12345, 2e5),
        fc.constantFrom('', '.', '.0', '.5', '.25', '.001', '.1234'),
        fc.constantFrom(...suffixes),
      )
      .map((parts) => parts.join(''));
    const texts = fc.sample(text, { seed: 1, numRuns: 600 });
    const respelt = async (values) => {
      const hard = Object.fromEntries(values.map((value, index) => [`a.test/r${index}`, value]));
      const metrics = Object.entries(hard).map(([name, value]) => ({
        type: 'Resource',
        resource: { name, target: { type: 'Value', value, averageValue: 1 } },
      }));
      const { body } = await cluster.request(
        'POST',
        '/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers?dryRun=All',
        {
          metadata: { name: 'a' },
          spec: { ...SOURCE.at(-1).spec, metrics },
        },
      );
      return body.spec.metrics.map(({ resource }) => resource.target.value);
    };
    const positive = texts.filter((one) => parseFloat(one) > 0);
    const [ours, theirs] = [positive.map((one) => canonicalQuantity(one)), await respelt(positive)];
    // The server keeps some spellings, such as '1.001k', that it would not choose.
    const changed = positive.flatMap((one, index) => (theirs[index] === one ? [] : [index]));

    expect(await respelt(ours)).toEqual(ours);
    expect(changed.length).toBeGreaterThan(200);
    expect(changed.map((index) => [positive[index], ours[index]])).toEqual(
      changed.map((index) => [positive[index], theirs[index]]),
    );
  });
});
