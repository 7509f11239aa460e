/** Splits RBAC rules into what a Role can grant and what only a ClusterRole can. */
import { equal, groupBy, stringsAt, unique } from '../../base/json';
import { listed } from '../../base/words';
import { isBuiltInGroup, type Resources } from '../schema/resources';
import { AccessSet } from './access';
import type { PolicyRule } from './rules';

export interface SplitRules {
  readonly namespaced: PolicyRule[];
  readonly cluster: PolicyRule[];
  /** The part of `cluster` that a Role also gives, for requests in its own namespace. */
  readonly alsoInRole: PolicyRule[];
  /** The rest of `cluster` in words, with wildcards as they were written. */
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

const ON_ITSELF = ['get', 'update', 'patch', 'delete'];
const CONSTRAINTS = 'security.openshift.io/securitycontextconstraints';

/**
 * Verbs on cluster-scoped resources that are authorized in a namespace: the one that is asked for, that of the
 * RoleBinding that is being written, or that of the pod that is being admitted.
 */
const ASKED_IN_NAMESPACE = new Map([
  ['/namespaces', ON_ITSELF],
  ['/namespaces/status', ['get', 'update', 'patch']],
  ['/namespaces/finalize', ['update']],
  ['project.openshift.io/projects', ON_ITSELF],
  ['rbac.authorization.k8s.io/clusterroles', ['bind']],
  [CONSTRAINTS, ['use']],
]);

type ByGroup = Map<string, string[]>;

/** @param namespaces where the Roles will be */
export function splitRules(
  rules: readonly PolicyRule[],
  resources: Resources,
  namespaces: readonly string[] = [],
): SplitRules {
  const parts = rules.map((rule) => splitRule(rule, resources, namespaces));
  const namespaced = parts.flatMap((part) => part.namespaced);
  const given = AccessSet.of(namespaced);
  return {
    namespaced,
    cluster: parts.flatMap((part) => part.cluster),
    alsoInRole: parts
      .flatMap((part) => part.alsoInRole)
      .filter(
        ({ verbs, apiGroups, resources: names }) => !verbs.every((verb) => given.can(verb, apiGroups![0]!, names![0]!)),
      ),
    clusterGrants: parts.flatMap((part) => part.clusterGrants),
    assumed: unique(parts.flatMap((part) => part.assumed)),
  };
}

function splitRule(rule: PolicyRule, resources: Resources, namespaces: readonly string[]): SplitRules {
  const { nonResourceURLs, ...onResources } = rule;
  const verbs = stringsAt(rule, 'verbs');
  const [inRole, inCluster]: [ByGroup, ByGroup] = [new Map(), new Map()];
  const lost = stringsAt(rule, 'nonResourceURLs').map((shown) => ({ shown, verbs }));
  const assumed: string[] = [];
  for (const group of stringsAt(rule, 'apiGroups')) {
    for (const name of stringsAt(rule, 'resources')) {
      const [plural = '', ...subresource] = name.split('/');
      const shown = [group ? `${plural}.${group}` : plural, ...subresource].join('/');
      if (group === '*' || plural === '*') {
        const covered = resources.all.filter(
          (one) => [one.group, '*'].includes(group) && [one.plural, '*'].includes(plural),
        );
        const clusterScoped = covered.filter(({ namespaced }) => !namespaced);
        const isOpen = covered.length === 0 || (plural === '*' && !isBuiltInGroup(group));
        if (isOpen || clusterScoped.length < covered.length) add(inRole, group, name);
        for (const one of clusterScoped) add(inCluster, one.group, [one.plural, ...subresource].join('/'));
        if (clusterScoped.length > 0) lost.push({ shown: `the cluster-scoped among ${shown}`, verbs });
        continue;
      }
      const known = resources.named(group, name);
      if (!known && !isBuiltInGroup(group) && group !== 'extensions') assumed.push(`${plural}.${group}`);
      // A constraint is used only from a namespace, so such a rule needs no ClusterRole.
      const onlyUsed = `${group}/${plural}` === CONSTRAINTS && equal(verbs, ['use']);
      const namespaced = known ? known.namespaced || onlyUsed : !VIRTUAL.has(`${group}/${plural}`);
      add(namespaced ? inRole : inCluster, group, name);
      const kept = partInRole(onResources, group, name, namespaces)[0];
      const keepsNames = equal(kept?.resourceNames, rule.resourceNames);
      if (!namespaced) lost.push({ shown, verbs: verbs.filter((verb) => !(keepsNames && kept?.verbs.includes(verb))) });
    }
  }
  const names = rule.resourceNames?.length ? ` named ${listed(stringsAt(rule, 'resourceNames'), 3)}` : '';
  const lostByVerbs = groupBy(
    lost.filter((one) => one.verbs.length > 0),
    (one) => one.verbs.join(', '),
  );
  return {
    namespaced: inCluster.size === 0 && inRole.size > 0 ? [onResources] : regrouped(onResources, inRole),
    cluster: [
      ...(nonResourceURLs?.length ? [{ nonResourceURLs, verbs: rule.verbs }] : []),
      ...regrouped(onResources, inCluster),
    ],
    alsoInRole: [...inCluster].flatMap(([group, all]) =>
      all.flatMap((name) => partInRole(onResources, group, name, namespaces)),
    ),
    clusterGrants: [...lostByVerbs].map(
      ([text, all]) => `${all.map(({ shown }) => shown).join(', ')}${names} (${text})`,
    ),
    assumed,
  };
}

/** What a Role in one of `namespaces` can give of a rule on one cluster-scoped resource. */
function partInRole(rule: PolicyRule, group: string, resource: string, namespaces: readonly string[]): PolicyRule[] {
  const written = stringsAt(rule, 'verbs');
  const possible = ASKED_IN_NAMESPACE.get(`${group}/${resource}`) ?? [];
  const verbs = written.includes('*') ? possible : written.filter((verb) => possible.includes(verb));
  const part = { ...rule, apiGroups: [group], resources: [resource], verbs };
  if (verbs.length === 0) return [];
  if (!rule.resourceNames?.length || !/^(namespaces|projects)/.test(resource)) return [part];
  const resourceNames = rule.resourceNames.filter((name) => namespaces.includes(name));
  return resourceNames.length > 0 ? [{ ...part, resourceNames }] : [];
}

function add(byGroup: ByGroup, group: string, name: string): void {
  byGroup.set(group, unique([...(byGroup.get(group) ?? []), name]));
}

/** One rule for each set of groups that have the same resources. */
function regrouped(rule: PolicyRule, byGroup: ByGroup): PolicyRule[] {
  const rules: (PolicyRule & { apiGroups: string[] })[] = [];
  for (const [group, resources] of byGroup) {
    const same = rules.find((other) => equal(other.resources, resources));
    if (same) same.apiGroups.push(group);
    else rules.push({ ...rule, apiGroups: [group], resources });
  }
  return rules;
}
