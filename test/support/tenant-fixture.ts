import { readFileSync } from 'node:fs';
import { objectsOf, WIDGET } from './operators';

/** The widget operator, with one of each thing that a namespace's admin cannot create. */
export function demandingOperator() {
  const role = (name: string, rules: string) =>
    `{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: ${name}, namespace: widget-system}, rules: [${rules}]}`;
  const binding = (
    name: string,
    kind = 'Role',
    namespace = 'widget-system',
  ) => `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding,
    metadata: {name: "${name}", namespace: ${namespace}}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ${kind}, name: "${name}"},
    subjects: [{kind: ServiceAccount, name: widget-controller, namespace: widget-system}]}`;
  return objectsOf(
    [
      readFileSync(WIDGET, 'utf8'),
      role(
        'mixed',
        `
      {apiGroups: [""], resources: [pods, pods/status, endpoints], verbs: [get, update]},
      {apiGroups: [""], resources: [secrets], verbs: ["*"]},
      {apiGroups: [apps], resources: ["*", "*/scale"], verbs: [patch]},
      {apiGroups: ["", monitoring.coreos.com], resources: [services], resourceNames: [one], verbs: [delete]},
      {apiGroups: [example.com], resources: ["*", widgets/rpc], verbs: [use]}`,
      ),
      binding('mixed'),
      role(
        'crossed',
        '{apiGroups: ["", coordination.k8s.io], resources: [configmaps, configmaps/status, leases], verbs: [get, update]}',
      ),
      binding('crossed'),
      role('foreign', '{apiGroups: [route.openshift.io], resources: [routes], verbs: [create]}'),
      binding('foreign'),
      role('offered', '{apiGroups: [""], resources: [pods, resourcequotas], verbs: [delete]}'),
      binding('view', 'ClusterRole'),
      binding('system:node-proxier', 'ClusterRole'),
      '{apiVersion: v1, kind: ResourceQuota, metadata: {name: quota, namespace: widget-system}, spec: {hard: {pods: "10"}}}',
      '{apiVersion: v1, kind: Endpoints, metadata: {name: outside, namespace: widget-system}}',
      '{apiVersion: v1, kind: ConfigMap, metadata: {name: widget-info, namespace: kube-public}, data: {version: "1"}}',
      '{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: widgets}, value: 10}',
    ].join('\n---\n'),
  );
}

/** Each grant of some rules, as `verb group/resource name`. */
export const grantsOf = (rules: readonly any[]) =>
  new Set(
    rules.flatMap(({ apiGroups = [], resources = [], resourceNames = [''], verbs }) =>
      apiGroups.flatMap((group) =>
        resources.flatMap((resource) =>
          resourceNames.flatMap((name) => verbs.map((verb) => `${verb} ${group}/${resource} ${name}`)),
        ),
      ),
    ),
  );
