import { objectsOf, rendered } from '../support/operators';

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
