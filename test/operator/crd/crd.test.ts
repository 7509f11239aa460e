import { join } from 'node:path';
import { App, Chart, Testing } from 'cdk8s';
import { KUBERNETES_TYPES } from '../../../imports/kubernetes-types';
import { Crd, OpsynthError, Schema, type CrdProps } from '../../../lib/api';
import { describeCluster, useCluster } from '../../support/cluster';
import { scratch } from '../../support/files';
import { newOperator } from '../../support/operators';
import { ROOT, run } from '../../support/tools';

const spec = Schema.object({
  size: Schema.enum('small', 'large').default('small'),
  replicas: Schema.integer({ minimum: 0 }).required(),
  most: Schema.integer().default(10),
  ratio: Schema.number(),
  ports: Schema.array(Schema.object({ name: Schema.string().required(), port: Schema.kubernetes('IntOrString') }), {
    keys: ['name'],
  }),
  tags: Schema.array(Schema.string(), { unique: true }),
  limits: Schema.map(Schema.kubernetes('Quantity')),
  extra: Schema.anyObject(),
  template: Schema.kubernetes('PodTemplateSpec'),
})
  .rule('self.replicas <= self.most', 'too many')
  .required();
const status = Schema.object({
  replicas: Schema.integer(),
  conditions: Schema.array(Schema.kubernetes('Condition'), { keys: ['type'] }),
});
const POLICY: CrdProps = {
  group: 'example.com',
  kind: 'Policy',
  shortNames: ['pol'],
  versions: [
    { name: 'v1beta1', spec, status, deprecated: 'use v1' },
    {
      name: 'v1',
      storage: true,
      spec,
      status,
      scale: { specReplicasPath: '.spec.replicas', statusReplicasPath: '.status.replicas' },
      columns: [
        { name: 'Replicas', jsonPath: '.spec.replicas' },
        { name: 'Ready', jsonPath: '.status.conditions[?(@.type=="Ready")].status' },
        { name: 'Age', jsonPath: '.metadata.creationTimestamp' },
      ],
    },
  ],
};
const crdOf = (props: Partial<CrdProps>): any => new Crd(Testing.chart(), 'Crd', { ...POLICY, ...props }).toJson();

test("it has no namespace in a chart that has one, and columns take their field's type", () => {
  const chart = new Chart(new App(), 'chart', { namespace: 'here' });
  new Crd(chart, 'Crd', POLICY);
  const [crd] = Testing.synth(chart);
  expect(crd.metadata).toEqual({ name: 'policies.example.com' });
  expect(crd.spec.versions[1].additionalPrinterColumns.map(({ type }) => type)).toEqual(['integer', 'string', 'date']);
});

test('an operator takes it in, and protects it', () => {
  const operator = newOperator({ name: 'policy', manager: { image: 'example.com/policy:1' } });
  new Crd(operator, 'Crd', POLICY);
  expect(
    operator.object('CustomResourceDefinition', 'policies.example.com').toJson().metadata.annotations[
      'helm.sh/resource-policy'
    ],
  ).toBe('keep');
});

test.each([
  ['Gateway', 'gateways'],
  ['Class', 'classes'],
  ['Mesh', 'meshes'],
])('the plural of %s is %s', (kind, plural) => {
  expect(crdOf({ kind }).spec.names.plural).toBe(plural);
});

test.each([
  ['not an API group', () => crdOf({ group: 'example' })],
  ['not a kind', () => crdOf({ kind: 'policy' })],
  ["refuses the name 'V1'", () => crdOf({ versions: [{ name: 'V1' }] })],
  ['0 of its 2 versions', () => crdOf({ versions: [{ name: 'v1' }, { name: 'v2' }] })],
  ['0 of its 0 versions', () => crdOf({ versions: [] })],
  ['two versions have one name', () => crdOf({ versions: [{ name: 'v1', storage: true }, { name: 'v1' }] })],
  [
    "did you mean 'replicas'?",
    () => crdOf({ versions: [{ name: 'v1', spec, columns: [{ name: 'N', jsonPath: '.spec.replica' }] }] }),
  ],
  [
    'does not start with a dot',
    () => crdOf({ versions: [{ name: 'v1', spec, columns: [{ name: 'N', jsonPath: 'spec.size' }] }] }),
  ],
  ['not a Schema', () => Schema.object({ name: { type: 'string' } })],
  ['may be absent', () => Schema.array(Schema.object({ name: Schema.string() }), { keys: ['name'] })],
  ['list of scalars', () => Schema.array(Schema.anyObject(), { unique: true })],
  ["did you mean 'Volume'?", () => Schema.kubernetes('Volumes')],
])('refused: %s', (message, make) => {
  expect(make).toThrow(message);
  expect(make).toThrow(OpsynthError);
});

test('the compiler knows the type of the values', () => {
  const folder = scratch({
    'check.ts': [
      `import { Schema, type Infer } from '${join(ROOT, 'build/lib/operator/crd/schema')}';`,
      "const spec = Schema.object({ size: Schema.enum('s', 'l').required().describe('Size.'), tags: Schema.array(Schema.string()) });",
      "export const good: Infer<typeof spec>[] = [{ size: 's' }, { size: 'l', tags: ['a'] }];",
      'export const missing: Infer<typeof spec> = {};',
      "export const misspelt: Infer<typeof spec> = { size: 'm' };",
      "Schema.integer().default('1');",
    ].join('\n'),
  });
  const { stdout } = run(
    process.execPath,
    [join(ROOT, 'node_modules/typescript/bin/tsc'), '--noEmit', '--strict', '--lib', 'es2023', 'check.ts'],
    { cwd: folder },
  );
  expect(stdout.match(/^\S+\(\d+/gm)).toEqual(['check.ts(4', 'check.ts(5', 'check.ts(6']);
});

describeCluster('1.29')('on a real API server', () => {
  const cluster = useCluster({ version: '1.29', controllers: false });
  const create = (version: string, name: string, content: object) =>
    cluster.request('POST', `/apis/example.com/${version}/namespaces/default/policies?fieldValidation=Strict`, {
      apiVersion: `example.com/${version}`,
      kind: 'Policy',
      metadata: { name },
      ...content,
    });

  beforeAll(async () => {
    cluster.apply([crdOf({})], '--warnings-as-errors');
    await cluster.established();
  });

  test('every embedded type is structural', () => {
    const all = Schema.object(
      Object.fromEntries(Object.keys(KUBERNETES_TYPES).map((type) => [type, Schema.kubernetes(type)])),
    );
    expect(
      cluster.apply(
        [crdOf({ kind: 'Everything', shortNames: [], versions: [{ name: 'v1', spec: all }] })],
        '--warnings-as-errors',
      ),
    ).toContain('everythings.example.com');
  });

  test('an object is kept whole and defaulted, scales, and shows its columns', async () => {
    const template = {
      metadata: { labels: { app: 'a' } },
      spec: {
        containers: [{ name: 'a', resources: { limits: { cpu: 1, memory: '1Gi' } } }],
        volumes: [{ name: 'v', image: { reference: 'a' } }],
      },
    };
    const given = {
      replicas: 2,
      ratio: 0.5,
      ports: [
        { name: 'a', port: 80 },
        { name: 'b', port: 'http' },
      ],
      limits: { disk: '1Gi' },
      extra: { any: [{ thing: 1 }] },
      template,
    };
    const { body, headers } = await create('v1beta1', 'whole', { spec: given });
    expect(body.spec).toEqual({ ...given, size: 'small', most: 10 });
    expect(headers.warning).toContain('use v1');
    cluster.ok(['scale', 'pol/whole', '--replicas=3']);
    expect(cluster.ok(['get', 'pol'])).toMatch(/NAME +REPLICAS +READY +AGE\nwhole +3 /);
  });

  test.each([
    [undefined, 'spec: Required'],
    [{}, 'spec.replicas: Required'],
    [{ replicas: 11 }, 'too many'],
    [{ replicas: 1, size: 'huge' }, 'Unsupported value'],
    [{ replicas: 1, tags: ['a', 'a'] }, 'Duplicate value'],
    [{ replicas: 1, ports: [{ name: 'a' }, { name: 'a' }] }, 'Duplicate value'],
    [{ replicas: 1, limits: { disk: 'big' } }, 'should match'],
    [{ replicas: 1, template: { spec: { containers: [{ name: 'a', imag: 'a' }] } } }, 'unknown field'],
  ])('the spec %j is refused', async (wrong, message) => {
    expect((await create('v1', 'wrong', { spec: wrong })).body.message).toContain(message);
  });
});

test('versions that nothing converts between are warned of where one would lose a field', () => {
  const causes = (old, props = {}) => {
    const operator = newOperator({ name: 'a', manager: { image: 'example.com/a:1' } });
    const versions = [
      {
        name: 'v1',
        storage: true,
        spec: Schema.object({ items: Schema.array(Schema.object({ a: Schema.string() })) }),
      },
      { name: 'v1beta1', spec: Schema.object({ items: Schema.array(Schema.object({ [old]: Schema.string() })) }) },
    ];
    new Crd(operator, 'Crd', { group: 'example.com', kind: 'Policy', versions, ...props });
    return operator.warnings.filter(({ id }) => id === 'crd-versions-differ').map(({ cause }) => cause);
  };

  expect(causes('b')).toEqual([expect.stringContaining('v1 lacks spec.items.b; v1beta1 lacks spec.items.a')]);
  expect(causes('a')).toEqual([]);
  expect(causes('b', { conversion: { path: '/convert' } })).toEqual([]);
});
