/** The roles that every cluster has. */
import type { Manifest } from '../object/manifest';
import { newRole, RBAC_GROUP, readRules, type PolicyRule } from './rules';

export const AUTH_DELEGATOR = 'system:auth-delegator';
/** A Role in kube-system. */
export const AUTH_READER = 'extension-apiserver-authentication-reader';

/** Each has the rules of those after it, and others that depend on the cluster. */
export const USER_FACING_ROLES = ['admin', 'edit', 'view'];

/** Roles that a cluster has and binds itself. An object of such a name replaces the role, for all who hold it. */
export const CLUSTERS_OWN =
  /^(?:admin|edit|view|system:(?:basic-user|discovery|public-info-viewer|monitoring|node|node-proxier|service-account-issuer-discovery|kube-(?:controller-manager|dns|scheduler)|volume-scheduler|controller:.*))$/;

function builtIn(name: string, rules: readonly PolicyRule[], aggregatesTo?: string): Manifest {
  const role = newRole(name, undefined, rules);
  role.metadata.labels = {
    'kubernetes.io/bootstrapping': 'rbac-defaults',
    ...(aggregatesTo && { [`${RBAC_GROUP}/aggregate-to-${aggregatesTo}`]: 'true' }),
  };
  return role;
}

/** The part of each user-facing role that the cluster supplies. */
export const CLUSTERS_PART = new Map(
  USER_FACING_ROLES.map((name) => [builtIn(`system:aggregate-to-${name}`, [], name), `ClusterRole/${name}`]),
);

/** The roles of every cluster that operators bind. */
export const BUILT_IN_ROLES = [
  builtIn('cluster-admin', [
    { apiGroups: ['*'], resources: ['*'], verbs: ['*'] },
    { nonResourceURLs: ['*'], verbs: ['*'] },
  ]),
  builtIn(AUTH_DELEGATOR, [
    { apiGroups: ['authentication.k8s.io'], resources: ['tokenreviews'], verbs: ['create'] },
    { apiGroups: ['authorization.k8s.io'], resources: ['subjectaccessreviews'], verbs: ['create'] },
  ]),
  newRole(AUTH_READER, 'kube-system', [
    {
      apiGroups: [''],
      resources: ['configmaps'],
      resourceNames: ['extension-apiserver-authentication'],
      verbs: ['get', 'list', 'watch'],
    },
  ]),
  ...CLUSTERS_PART.keys(),
  ...USER_FACING_ROLES.map((name, index) => ({
    ...builtIn(name, [], USER_FACING_ROLES[index - 1]),
    aggregationRule: { clusterRoleSelectors: [{ matchLabels: { [`${RBAC_GROUP}/aggregate-to-${name}`]: 'true' } }] },
  })),
];

/** The rules of a built-in ClusterRole, where they are the same on every cluster. */
export function fixedRulesOf(name: string): PolicyRule[] | undefined {
  const role = BUILT_IN_ROLES.find(({ kind, metadata }) => kind === 'ClusterRole' && metadata.name === name);
  return readRules(role).length > 0 ? readRules(role) : undefined;
}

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
