/** The manager's account, and the roles that `rules`, `allow` and `reconciles` give it. Names are kubebuilder's. */
import { OpsynthError } from '../../base/errors';
import { at, clone, groupBy } from '../../base/json';
import { edited, isKind, type Manifest } from '../../kube/object/manifest';
import { isBinding, newBinding, newRole, subjectsOf, type PolicyRule } from '../../kube/rbac/rules';
import { podSpecOf, serviceAccountOf } from '../../kube/workloads/pods';
import { findManagerWorkload, requireManager } from '../pipeline/infer';
import type { Context, Transform } from '../pipeline/rendering';
import { isPlusWorkload } from './plus';

const LEADER_ELECTION: readonly PolicyRule[] = [
  {
    apiGroups: ['coordination.k8s.io'],
    resources: ['leases'],
    verbs: ['get', 'list', 'watch', 'create', 'update', 'patch', 'delete'],
  },
  { apiGroups: [''], resources: ['events'], verbs: ['create', 'patch'] },
];

export function rulesRoleName(name: string): string {
  return `${name}-manager-role`;
}

/** Whether the manager's account and token are as its publisher has settled them. */
function keepsAccount({ added, parts }: Context): boolean {
  return added?.isPublished === true && !parts.leaderElection;
}

/** The account that the manager runs as. One that is written in code does not share the namespace's default account. */
export function accountOf(objects: readonly Manifest[], context: Context): string {
  const manager = findManagerWorkload(objects, context);
  const account = (manager && serviceAccountOf(manager)) ?? 'default';
  return account === 'default' && !keepsAccount(context) ? `${context.name}-controller-manager` : account;
}

export const withPermissions: Transform = (objects, context) => {
  const { parts, added, builtNamespace } = context;
  const [account, known] = [accountOf(objects, context), [...objects, ...(added?.neighbours ?? [])]];
  const isAsked = Boolean(parts.manager ?? parts.rules) || parts.leaderElection || added?.grants.length;
  if (!isAsked && (added?.isPublished !== false || !context.manager)) return objects;
  const manager = requireManager(objects, context, parts.rules?.length ? 'rules' : 'allow');
  const { namespace = context.namespace } = manager.metadata;
  const own = known.find(
    (object) =>
      isKind(object, 'ServiceAccount') &&
      object.metadata.name === account &&
      [namespace, builtNamespace].includes(object.metadata.namespace ?? namespace),
  );
  if (!isAsked && !(isBound(account, known) && lacksToken(manager, account, own))) return objects;

  const roles = rolesOf(account, namespace, context);
  if (keepsAccount(context)) return [...objects, ...roles];
  const withToken = edited(manager, (copy) =>
    Object.assign(podSpecOf(copy)!, { serviceAccountName: account, automountServiceAccountToken: true }),
  );
  const isElsewhere = !isAsked && serviceAccountOf(manager) === account;
  const made =
    (own ?? isElsewhere) ? [] : [{ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: account, namespace } }];
  return [...objects.map((object) => (object === manager ? withToken : object)), ...made, ...roles];
};

function isBound(account: string, objects: readonly Manifest[]): boolean {
  const subjects = objects.filter(isBinding).flatMap(subjectsOf);
  return subjects.some(({ kind, name }) => kind === 'ServiceAccount' && name === account);
}

/** cdk8s-plus turns the token off, on pods and on accounts. The pod's setting wins, and one that the user wrote is meant. */
function lacksToken(manager: Manifest, account: string, own: Manifest | undefined): boolean {
  const setting = at(podSpecOf(manager), 'automountServiceAccountToken');
  if (serviceAccountOf(manager) !== account) return true;
  return setting === undefined ? own?.automountServiceAccountToken === false : !setting && isPlusWorkload(manager);
}

function rolesOf(account: string, home: string, context: Context): Manifest[] {
  const { name, parts, added, builtNamespace } = context;
  const { rules, leaderElection = rules !== undefined } = parts;
  const grant = (stem: string, namespace: string | undefined, granted: readonly PolicyRule[]): Manifest[] => {
    const role = newRole(`${name}-${stem}-role`, namespace, clone(granted));
    const subjects = [{ kind: 'ServiceAccount', name: account, namespace: home }];
    const roleRef = { kind: role.kind, name: role.metadata.name };
    return [role, newBinding(`${name}-${stem}-rolebinding`, namespace, roleRef, subjects)];
  };
  // A rule for one object goes in its namespace, since a ClusterRole would give every object of that name.
  const byNamespace = groupBy(added?.grants ?? [], ({ rule, object }) => {
    if (!object || isClusterScoped(rule, context)) return '';
    return object.namespace === undefined || object.namespace === builtNamespace ? home : object.namespace;
  });
  const rulesIn = (namespace: string): PolicyRule[] => byNamespace.get(namespace)?.map(({ rule }) => rule) ?? [];
  const wide = [...(rules ?? []), ...rulesIn('')];
  const hasRole = wide.length > 0 || (rules !== undefined && byNamespace.size === 0);
  return [
    ...(hasRole ? reachOf(wide, context) : []).flatMap((namespace) =>
      grant(rules ? 'manager' : 'added', namespace, wide),
    ),
    ...[...byNamespace.keys()].filter(Boolean).flatMap((namespace) => grant('objects', namespace, rulesIn(namespace))),
    ...(leaderElection ? grant('leader-election', home, LEADER_ELECTION) : []),
  ];
}

function isClusterScoped({ apiGroups = [], resources = [] }: PolicyRule, context: Context): boolean {
  return context.resources.named(apiGroups[0] ?? '', resources[0] ?? '')?.namespaced === false;
}

/** Where the rules need a role; undefined for a ClusterRole. A later stage narrows that, unless the source is namespaced unasked. */
function reachOf(rules: readonly PolicyRule[], context: Context): readonly (string | undefined)[] {
  if (context.scope === 'cluster' || context.scopeAsked || context.bundle) return [undefined];
  const wide = rules.find((rule) => isClusterScoped(rule, context));
  if (!wide) return context.watchNamespaces;
  throw new OpsynthError(
    'allow',
    `the source is namespaced, and no Role can give access to ${wide.resources![0]}`,
    "set 'scope' to cluster, or to namespaced with 'keepClusterRules'",
  );
}
