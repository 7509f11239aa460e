import { objectsOf, rendered, WIDGET } from '../support/operators';

const pod = (spec) => `{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: a}, spec: ${spec}}`;

test.each([
  ['api-removed', '{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: a}}', '1.25'],
  ['kind-unknown', '{apiVersion: v1, kind: Configmap, metadata: {name: a}}', 'ConfigMap?'],
  ['kind-unknown', '{apiVersion: v1, kind: Deployment, metadata: {name: a}}', "'apps'"],
  ['crd-needed', '{apiVersion: a.test/v1, kind: A, metadata: {name: a}}', 'a.test'],
  ['field-type', pod('{containers: [{name: c, ports: [{containerPort: "80"}]}]}'), 'containerPort'],
  ['field-type', pod('{containers: [{name: c, env: [{name: DEBUG, value: yes}]}]}'), 'DEBUG'],
  ['field-type', '{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a}, spec: []}', 'spec'],
  ['field-type', pod('{containers: [{name: c, resources: {limits: {memory: 1GB}}}]}'), 'limits.memory'],
  ['field-unknown', pod('{containers: [{name: c, imagepullPolicy: Always}]}'), "'imagePullPolicy'"],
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
    expect(withImage('a.test/a:v19.2.0', '1.1.0').warned('image-tag-differs')).toEqual([]);
    expect(withImage('a.test/a:v1.1.0-ubi', '1.1.0').warned('image-tag-differs')).toEqual([]);
  });

  test('is named when a replacement matches nothing', () => {
    expect(() => rendered(WIDGET, { images: { replace: { zzz: 'a.test/a' } } })).toThrow(/the manager's is '.*widget/);
  });
});

describe('credentials', () => {
  const KEY = '-----BEGIN PRIVATE KEY-----\nhunter2\n-----END PRIVATE KEY-----';
  const object = (kind, content) => ({ apiVersion: 'v1', kind, metadata: { name: 'a' }, ...content });

  test.each([
    { field: 'tls.key', source: object('Secret', { data: { 'tls.key': btoa(KEY) } }) },
    { field: 'password', source: object('Secret', { stringData: { password: 'hunter2' } }) },
    { field: 'data.pem', source: object('ConfigMap', { data: { pem: KEY } }) },
    { field: 'binaryData.pem', source: object('ConfigMap', { binaryData: { pem: btoa(KEY) } }) },
  ])('$field is named, and its value is not', ({ field, source }) => {
    const { warned, warnings } = rendered([source]);

    expect(warned('secret-in-output')).toEqual([expect.stringMatching(`^${source.kind}/a: .*\\(${field}\\)`)]);
    expect(warnings).not.toContain('hunter2');
  });

  test('a Secret that is empty, encrypted or only a certificate is none', () => {
    const data = { a: '', 'ca.crt': btoa('-----BEGIN CERTIFICATE-----\nx') };

    expect(rendered([object('Secret', { data, stringData: { b: 'ENC[AES256_GCM,data:x]' } })]).ids).toEqual([]);
  });
});
