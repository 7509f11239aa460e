/** What Kubernetes' built-in `admin` role holds, and which parts of a rule go beyond some others. */
import { equal, stringsAt, unique } from '../../base/json';
import type { PolicyRule } from '../../kube/rbac/rules';

const READ = 'get list watch';
const ALL = `${READ} create update patch delete deletecollection`;

/** What `admin` holds in both Kubernetes 1.29 and 1.34. A test checks it against the real servers. */
export const ADMIN_RULES: readonly PolicyRule[] = (
  [
    [
      '',
      ALL,
      'configmaps events persistentvolumeclaims replicationcontrollers replicationcontrollers/scale secrets serviceaccounts services services/proxy',
    ],
    ['', ALL, 'pods pods/attach pods/exec pods/portforward pods/proxy'],
    [
      '',
      READ,
      'bindings endpoints limitranges namespaces namespaces/status persistentvolumeclaims/status pods/log pods/status',
    ],
    ['', READ, 'replicationcontrollers/status resourcequotas resourcequotas/status services/status'],
    ['', 'create', 'pods/eviction serviceaccounts/token'],
    ['', 'impersonate', 'serviceaccounts'],
    [
      'apps',
      ALL,
      'daemonsets deployments deployments/scale replicasets replicasets/scale statefulsets statefulsets/scale',
    ],
    ['apps', READ, 'controllerrevisions daemonsets/status deployments/status replicasets/status statefulsets/status'],
    ['authorization.k8s.io', 'create', 'localsubjectaccessreviews'],
    ['autoscaling', ALL, 'horizontalpodautoscalers'],
    ['autoscaling', READ, 'horizontalpodautoscalers/status'],
    ['batch', ALL, 'cronjobs jobs'],
    ['batch', READ, 'cronjobs/status jobs/status'],
    ['coordination.k8s.io', ALL, 'leases'],
    ['discovery.k8s.io', READ, 'endpointslices'],
    [
      'extensions',
      ALL,
      'daemonsets deployments deployments/scale ingresses networkpolicies replicasets replicasets/scale',
    ],
    ['networking.k8s.io', ALL, 'ingresses networkpolicies'],
    ['networking.k8s.io', READ, 'ingresses/status'],
    ['policy', ALL, 'poddisruptionbudgets'],
    ['policy', READ, 'poddisruptionbudgets/status'],
    ['rbac.authorization.k8s.io', ALL, 'rolebindings roles'],
  ] as const
).map(([group, verbs, resources]) => ({
  apiGroups: [group],
  resources: resources.split(' '),
  verbs: verbs.split(' '),
}));

export interface Divided {
  readonly inside: PolicyRule[];
  readonly outside: PolicyRule[];
}

/**
 * Divides rules into the grants for which `test` holds and the rest; together they grant what the rules did. A wildcard is
 * tested as it is written, as the API server's escalation check does. A rule that falls on one side stays as it is.
 */
export function divideRules(
  rules: readonly PolicyRule[],
  test: (verb: string, group: string, resource: string) => boolean,
): Divided {
  const divided: Divided = { inside: [], outside: [] };
  for (const rule of rules) {
    const inside = partOf(rule, test);
    const outside = rule.nonResourceURLs?.length ? [rule] : partOf(rule, (...grant) => !test(...grant));
    if (outside.length === 0) {
      divided.inside.push(rule);
    } else if (inside.length === 0) {
      divided.outside.push(rule);
    } else {
      divided.inside.push(...inside);
      divided.outside.push(...outside);
    }
  }
  return divided;
}

/** Resources that keep the same verbs share a rule, and so do groups that keep the same resources. */
function partOf(rule: PolicyRule, test: (verb: string, group: string, resource: string) => boolean): PolicyRule[] {
  const parts: { apiGroups: string[]; resources: string[]; verbs: string[] }[] = [];
  for (const group of unique(stringsAt(rule, 'apiGroups'))) {
    const byVerbs = new Map<string, { resources: string[]; verbs: string[] }>();
    for (const resource of unique(stringsAt(rule, 'resources'))) {
      const verbs = stringsAt(rule, 'verbs').filter((verb) => test(verb, group, resource));
      if (verbs.length > 0) {
        byVerbs.set(verbs.join(), { resources: [...(byVerbs.get(verbs.join())?.resources ?? []), resource], verbs });
      }
    }
    for (const { resources, verbs } of byVerbs.values()) {
      const same = parts.find((part) => equal(part.resources, resources) && equal(part.verbs, verbs));
      if (same) same.apiGroups.push(group);
      else parts.push({ apiGroups: [group], resources, verbs });
    }
  }
  return parts.map((part) => ({ ...rule, ...part }));
}
