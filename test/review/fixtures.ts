/** Small objects for the review's tests. */
import { clone } from '../../lib/base/json';
import type { Manifest } from '../../lib/kube/object/manifest';
import { reviewObjects } from '../../lib/review/review';

const RBAC = 'rbac.authorization.k8s.io';

type Fields = { metadata?: object; [field: string]: unknown };

export function object(apiVersion: string, kind: string, name: string, rest: Fields = {}): Manifest {
  return { apiVersion, kind, ...rest, metadata: { name, ...rest.metadata } };
}

export function inApp(apiVersion: string, kind: string, name: string, rest: Fields = {}) {
  return object(apiVersion, kind, name, { ...rest, metadata: { namespace: 'app', ...rest.metadata } });
}

export function podTemplate(container: object = {}, pod: object = {}) {
  return {
    metadata: { labels: { app: 'a', tier: 'b' } },
    spec: { containers: [{ name: 'main', image: 'example.com/a:1', ...container }], ...pod },
  };
}

export function deployment(container: object = {}, pod: object = {}) {
  return inApp('apps/v1', 'Deployment', 'a', {
    spec: { selector: { matchLabels: { app: 'a' } }, template: podTemplate(container, pod) },
  });
}

export function rule(verbs: string, resources: string, apiGroups = '', rest: object = {}) {
  return { apiGroups: apiGroups.split(' '), resources: resources.split(' '), verbs: verbs.split(' '), ...rest };
}

/** A Role where a namespace is given, else a ClusterRole. */
export function role(name: string, rules: object[], namespace?: string, rest: Fields = {}) {
  return object(`${RBAC}/v1`, namespace ? 'Role' : 'ClusterRole', name, {
    rules,
    ...rest,
    metadata: { ...(namespace && { namespace }), ...rest.metadata },
  });
}

export const ACCOUNT = { kind: 'ServiceAccount', namespace: 'app', name: 'manager' };

export function binding(name: string, to: string, namespace?: string, subjects: object[] = [ACCOUNT]) {
  const [kind, roleName] = to.split('/');
  const rest = {
    metadata: namespace ? { namespace } : {},
    roleRef: { apiGroup: RBAC, kind, name: roleName },
    subjects,
  };
  return object(`${RBAC}/v1`, namespace ? 'RoleBinding' : 'ClusterRoleBinding', name, rest);
}

export function version(name: string, spec: object, rest: object = {}) {
  return {
    name,
    served: true,
    storage: name === 'v1',
    schema: { openAPIV3Schema: { type: 'object', properties: { spec } } },
    ...rest,
  };
}

export function crd(versions: object[], rest: object = {}, group = 'example.com') {
  const spec = { group, names: { kind: 'Widget', plural: 'widgets' }, scope: 'Namespaced', versions, ...rest };
  return object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `widgets.${group}`, { spec });
}

export function changed<T>(original: T, change: (copy) => unknown) {
  const copy = clone(original);
  change(copy);
  return copy;
}

/** "rule: message" for each finding that is not info, or for each of one rule. */
export function said(before: Manifest[], after: Manifest[], only?: string) {
  const { findings } = reviewObjects(before, after);
  return findings
    .filter((finding) => (only ? finding.rule === only : finding.severity !== 'info'))
    .map(({ rule, message }) => `${rule}: ${message}`);
}
