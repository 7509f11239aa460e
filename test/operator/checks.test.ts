import { objectsOf, rendered, WIDGET } from '../support/operators';

const pod = (spec) => `{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: a}, spec: ${spec}}`;

test.each([
  ['api-removed', '{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: a}}', '1.25'],
  ['kind-unknown', '{apiVersion: v1, kind: Configmap, metadata: {name: a}}', 'ConfigMap?'],
  ['kind-unknown', '{apiVersion: v1, kind: Deployment, metadata: {name: a}}', "'apps'"],
  ['crd-needed', '{apiVersion: a.test/v1, kind: A, metadata: {name: a}}', 'a.test'],
  ['field-type', pod('{containers: [{name: c, ports: [{containerPort: "80"}]}]}'), 'port'],
  ['field-type', pod('{containers: [{name: c, env: [{name: DEBUG, value: yes}]}]}'), 'DEBUG'],
])('%s: %s', (id, source, fact) => {
  const { ids, warnings } = rendered(objectsOf(source));

  expect(ids).toEqual([id]);
  expect(warnings).toContain(fact);
});

test('a missing account is named', () => {
  expect(rendered(objectsOf(pod('{serviceAccountName: absent}'))).warnings).toContain('ServiceAccount/a/absent');
});

describe("the manager's image", () => {
  const withImage = (image, version?) =>
    rendered(WIDGET, { version, podTemplate: { spec: { containers: [{ name: 'manager', image }] } } });

  test("warns of kubebuilder's placeholder", () => {
    expect(withImage('controller:latest').ids).toContain('image-placeholder');
  });

  test('warns when its tag is that of another release', () => {
    expect(withImage('a.test/a:v1.0.0', '1.1.0').warned('image-tag-differs')).toEqual([
      expect.stringMatching(/1\.1\.0.*v1\.0\.0/),
    ]);
    expect(withImage('a.test/a:v1.1.0-ubi', '1.1.0').warned('image-tag-differs')).toEqual([]);
  });

  test('is named when a replacement matches nothing', () => {
    expect(() => rendered(WIDGET, { images: { replace: { zzz: 'a.test/a' } } })).toThrow(/the manager's is '.*widget/);
  });
});
