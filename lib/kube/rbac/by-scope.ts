/** Splits RBAC rules into what a Role can grant and what only a ClusterRole can. */
import { equal, stringsAt, unique } from '../../base/json';
import { listed } from '../../base/words';
import type { PolicyRule } from './rules';
import { isBuiltInGroup, type Resources } from '../resources';

export interface SplitRules {
  readonly namespaced: PolicyRule[];
  readonly cluster: PolicyRule[];
  /** The cluster rules in words, with wildcards as they were written. */
  readonly clusterGrants: string[];
  /** `resource.group` of the resources that were put among the namespaced without knowing. */
  readonly assumed: string[];
}

/** Names in built-in groups that no object has, and that are authorized outside any namespace. */
const VIRTUAL = new Set([
  '/users',
  '/groups',
  'authentication.k8s.io/userextras',
  'authentication.k8s.io/uids',
  'certificates.k8s.io/signers',
]);

export function splitRules(rules: readonly PolicyRule[], resources: Resources): SplitRules {
  const split: SplitRules = { namespaced: [], cluster: [], clusterGrants: [], assumed: [] };
  for (const rule of rules) {
    const { nonResourceURLs, ...onResources } = rule;
    if (nonResourceURLs?.length) split.cluster.push({ nonResourceURLs, verbs: rule.verbs });
    const lost = stringsAt(rule, 'nonResourceURLs');
    const inRole = new Map<string, string[]>();
    const inCluster = new Map<string, string[]>();
    const add = (map: Map<string, string[]>, group: string, name: string): unknown =>
      map.set(group, unique([...(map.get(group) ?? []), name]));
    for (const group of stringsAt(rule, 'apiGroups')) {
      for (const name of stringsAt(rule, 'resources')) {
        const [plural = '', ...subresource] = name.split('/');
        const shown = [group ? `${plural}.${group}` : plural, ...subresource].join('/');
        if (group === '*' || plural === '*') {
          const covered = resources.all.filter(
            (one) => [one.group, '*'].includes(group) && [one.plural, '*'].includes(plural),
          );
          if (
            covered.length === 0 ||
            covered.some((one) => one.namespaced) ||
            (plural === '*' && !isBuiltInGroup(group))
          ) {
            add(inRole, group, name);
          }
          for (const one of covered.filter(({ namespaced }) => !namespaced)) {
            add(inCluster, one.group, [one.plural, ...subresource].join('/'));
          }
          if (covered.some((one) => !one.namespaced)) lost.push(`the cluster-scoped among ${shown}`);
          continue;
        }
        const known = resources.named(group, name);
        if (!known && !isBuiltInGroup(group) && group !== 'extensions') split.assumed.push(`${plural}.${group}`);
        const namespaced = known
          ? known.namespaced || isUsedFromNamespace(rule, plural)
          : !VIRTUAL.has(`${group}/${plural}`);
        add(namespaced ? inRole : inCluster, group, name);
        if (!namespaced) lost.push(shown);
      }
    }
    split.namespaced.push(
      ...(inCluster.size === 0 && inRole.size > 0 ? [onResources] : regrouped(onResources, inRole)),
    );
    split.cluster.push(...regrouped(onResources, inCluster));
    const names = rule.resourceNames?.length ? ` named ${listed(stringsAt(rule, 'resourceNames'), 3)}` : '';
    if (lost.length > 0) {
      split.clusterGrants.push(`${lost.join(', ')}${names} (${stringsAt(rule, 'verbs').join(', ')})`);
    }
  }
  return { ...split, assumed: unique(split.assumed) };
}

/** OpenShift asks whether an account may `use` a constraint in the namespace of its pod, so a Role can grant that. */
function isUsedFromNamespace({ verbs }: PolicyRule, plural: string): boolean {
  return plural === 'securitycontextconstraints' && equal(verbs, ['use']);
}

/** One rule for each set of groups that have the same resources. */
function regrouped(rule: PolicyRule, byGroup: ReadonlyMap<string, string[]>): PolicyRule[] {
  const rules: (PolicyRule & { apiGroups: string[] })[] = [];
  for (const [group, resources] of byGroup) {
    const same = rules.find((other) => equal(other.resources, resources));
    if (same) same.apiGroups.push(group);
    else rules.push({ ...rule, apiGroups: [group], resources });
  }
  return rules;
}
