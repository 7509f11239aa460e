import { crdsByKind } from '../../lib/kube/ordering/needs';
import { withNullsAllowedBy } from '../../lib/operator/stages/nulls';
import { newOperator, view } from '../support/operators';

const properties = {
  plain: { type: 'object' },
  optional: { type: 'string', nullable: true },
  free: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
  list: { type: 'array', items: { type: 'object', additionalProperties: { type: 'string' } } },
};
const CRD = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'things.a.test' },
  spec: {
    group: 'a.test',
    names: { kind: 'Thing', plural: 'things' },
    scope: 'Namespaced',
    versions: [{ name: 'v1', schema: { openAPIV3Schema: { properties: { spec: { properties } } } } }],
  },
};
const spec = { plain: null, optional: null, free: { a: null }, list: [{ a: null, b: 'c' }] };
const THING = { apiVersion: 'a.test/v1', kind: 'Thing', metadata: { name: 'a', labels: null }, spec };
const fromChart = (objects, props = {}) =>
  view(newOperator({ name: 'a', objects, sourceInfo: { isChart: true }, ...props }).render());

test.each([{}, { exclude: [{ kind: 'CustomResourceDefinition' }] }])(
  'a custom resource loses the nulls that its CRD would prune, with %j',
  (props) => {
    const { one, warned } = fromChart([CRD, THING], props);
    expect(one('Thing').spec).toEqual({ optional: null, free: { a: null }, list: [{ b: 'c' }] });
    expect([one('Thing').metadata.labels, warned('null-field')]).toEqual([undefined, []]);
  },
);

test('a ServiceMonitor loses them with no CRD', () => {
  const monitor = { ...THING, apiVersion: 'monitoring.coreos.com/v1', kind: 'ServiceMonitor' };
  expect(fromChart([monitor]).one('ServiceMonitor').spec).toEqual({ free: {}, list: [{ b: 'c' }] });
});

test("a chart's unknown kind loses them, except among Helm values or where they are accepted", () => {
  const thing = { ...THING, spec: { ...spec, values: { a: null } } };
  expect(fromChart([thing]).one('Thing').spec).toEqual({ free: {}, list: [{ b: 'c' }], values: { a: null } });

  const { one, warned } = fromChart([THING], { accept: [{ rule: 'null-field', reason: 'They are meant.' }] });
  expect(one('Thing').spec).toEqual(spec);
  expect(warned('null-field')).toEqual([expect.stringContaining('spec.list[0].a')]);
});

test.each([true, false])("another operator's CRD decides which stay, where isChart is %s", (isChart) => {
  const rendering = newOperator({ name: 'a', objects: [THING], sourceInfo: { isChart } }).render();
  const [thing] = withNullsAllowedBy(crdsByKind([CRD]), rendering);
  expect(thing.spec).toEqual({ optional: null, free: { a: null }, list: [{ b: 'c' }] });
});
