import { objectsOf, rendered, WIDGET } from '../support/operators';

const pod = (spec) => `{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: a}, spec: ${spec}}`;

test.each([
  {
    source: '{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: a}}',
    warning: 'Kubernetes 1.25 and later refuse policy/v1beta1',
  },
  { source: '{apiVersion: v1, kind: Configmap, metadata: {name: a}}', warning: 'did you mean ConfigMap?' },
  { source: '{apiVersion: v1, kind: Deployment, metadata: {name: a}}', warning: "its API group is 'apps'" },
  { source: '{apiVersion: a.test/v1, kind: A, metadata: {name: a}}', warning: 'the CRDs of a.test are needed' },
  { source: pod('{containers: [{name: c, ports: [{containerPort: "80"}]}]}'), warning: 'a port is text' },
  {
    source: pod('{containers: [{name: c, env: [{name: DEBUG, value: yes}]}]}'),
    warning: 'the variable DEBUG is not text',
  },
  { source: pod('{serviceAccountName: absent}'), warning: 'it needs ServiceAccount/a/absent' },
])('warns: $warning', ({ source, warning }) => {
  expect(rendered(objectsOf(source)).warnings).toContain(warning);
});

describe("the manager's image", () => {
  const withImage = (image, version?) =>
    rendered(WIDGET, { version, podTemplate: { spec: { containers: [{ name: 'manager', image }] } } }).warnings;

  test("warns of kubebuilder's placeholder", () => {
    expect(withImage('controller:latest')).toContain("set it with 'images: {replace: {controller: IMAGE}}'");
  });

  test('warns when its tag is that of another release', () => {
    expect(withImage('a.test/a:v1.0.0', '1.1.0')).toContain(
      "the version is 1.1.0, and the manager's image has the tag v1.0.0",
    );
    expect(withImage('a.test/a:v1.1.0-ubi', '1.1.0')).not.toContain('the version is');
  });

  test('is named when a replacement matches nothing', () => {
    expect(() => rendered(WIDGET, { images: { replace: { zzz: 'a.test/a' } } })).toThrow(/the manager's is '.*widget/);
  });
});
