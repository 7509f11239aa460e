/** Joins single accesses into the rows that a person reads. */
import { canonicalJson, groupBy, unique } from '../../../base/json';
import type { Manifest } from '../../../kube/object/manifest';
import { accessesOf, AccessSet, beyond, keyOf, type Access } from '../../../kube/rbac/access';
import { isRole } from '../../../kube/rbac/rules';
import type { Permission } from '../../finding';
import type { Pair } from '../../pair';

/** One role's written rules, or the name of a role whose rules cannot be seen, as a subject holds it. */
export interface Grant {
  readonly namespace: string | undefined;
  readonly role?: Manifest;
  readonly unknown?: string;
  readonly binding: Manifest | undefined;
}

export interface Item {
  readonly access: Access;
  readonly grant?: Grant;
  readonly alerts: readonly string[];
}

/** Joins accesses into rows: the verbs on a resource, then the names and resources that have the same verbs. */
export function rowsOf(items: readonly Item[]): { permission: Permission; grants: Grant[] }[] {
  const sorted = (values: readonly (string | undefined)[]): string[] =>
    unique(values.filter((value) => value !== undefined)).sort();
  const of = (group: readonly Item[], part: keyof Access): string[] => sorted(group.map(({ access }) => access[part]));
  const alertsIn = (group: readonly Item[]): string[] => sorted(group.flatMap(({ alerts }) => alerts));
  const join = (groups: Iterable<Item[]>, key: (group: Item[], first: Access) => unknown): Item[][] =>
    [...groupBy(groups, (group) => canonicalJson(key(group, group[0]!.access))).values()].map((joined) =>
      joined.flat(),
    );

  const byTarget = groupBy(items, ({ access }) => keyOf({ ...access, verb: '' })).values();
  const byResource = join(byTarget, (group, first) => [
    first.namespace,
    first.group,
    first.resource,
    of(group, 'verb'),
  ]);
  return join(byResource, (group, first) => [
    first.namespace,
    first.group,
    of(group, 'verb'),
    of(group, 'name'),
    alertsIn(group),
  ]).map((group) => {
    const { namespace, group: apiGroup } = group[0]!.access;
    const names = of(group, 'name');
    const target =
      apiGroup === undefined ? { nonResourceURLs: of(group, 'url') } : { apiGroup, resources: of(group, 'resource') };
    const permission = {
      namespace,
      verbs: of(group, 'verb'),
      ...target,
      ...(names.length > 0 && { resourceNames: names }),
      alerts: alertsIn(group),
    };
    return { permission, grants: unique(group.flatMap(({ grant }) => grant ?? [])) };
  });
}

/** "secrets, pods", "deployments.apps named a, b", "/metrics". */
export function targetOf({ apiGroup, resources = [], resourceNames, nonResourceURLs, role }: Permission): string {
  const qualified = resources.map((resource) =>
    apiGroup ? resource.replace(/(?=\/)|$/, () => `.${apiGroup}`) : resource,
  );
  return (
    role ?? `${(nonResourceURLs ?? qualified).join(', ')}${resourceNames ? ` named ${resourceNames.join(', ')}` : ''}`
  );
}

export function reachOf(subject: string, { namespace }: Permission): string {
  if (subject.startsWith('ClusterRole/')) return 'wherever this role is bound';
  if (namespace === undefined) return 'cluster-wide';
  return namespace === '' ? 'in its namespace' : `in namespace ${namespace}`;
}

/** Tells what a role's rules add and drop, whoever holds it: their text is no guide to that. */
export function checkRole(pair: Pair): void {
  const changes = pair.changes('rules');
  if (!isRole(pair.after) || changes.length === 0) return;
  const [old, now] = [accessesOf(pair.before, undefined), accessesOf(pair.after, undefined)];
  const only = (accesses: Access[], others: AccessSet): string[] =>
    rowsOf(
      beyond(
        accesses.map((access) => ({ access, alerts: [] })),
        (access) => others.allows(access),
      ),
    )
      .map(({ permission }) => `${permission.verbs.join(', ')} on ${targetOf(permission)}`)
      .sort();
  const facts = { add: only(now, new AccessSet(old)), drop: only(old, new AccessSet(now)) };
  const parts = Object.entries(facts)
    .filter(([, rows]) => rows.length > 0)
    .map(([verb, rows]) => `${verb} ${rows.join('; ')}`);
  if (parts.length > 0) {
    pair.report({ rule: 'field-changed', message: `rules ${parts.join(', and ')}`, facts, path: ['rules'] }, changes);
  } else {
    pair.report(
      {
        rule: 'rewritten',
        message: 'rules are written differently, with the same meaning',
        facts: 'rules',
        path: ['rules'],
      },
      changes,
    );
  }
}
