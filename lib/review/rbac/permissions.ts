/** Finds the access that each subject gains and loses. */
import { canonicalJson, compareText, equal, groupBy, objectsAt, unique } from '../../base/json';
import { listed } from '../../base/words';
import { identityOf, nameOf, originOf, type Manifest } from '../../kube/manifest';
import { isBinding, isRole, RBAC_GROUP, rulesOf } from '../../kube/rbac/rules';
import { findingOf, type Finding, type Permission } from '../finding';
import type { Pair } from '../pair';
import { show } from '../show';
import { isWithin } from '../../kube/selectors';
import { accessesOf, AccessSet, beyond, keyOf, type Access } from '../../kube/rbac/access';
import { Grants, groupsOf, type Grant } from '../../kube/rbac/grants';
import { USER_FACING_ROLES } from '../../kube/rbac/built-in';

const WRITE = ['create', 'update', 'patch'];

/** Access that leads to more access: the alert, then the groups, resources and verbs that raise it. */
const ALERTS: readonly (readonly [string, readonly string[], readonly string[], readonly string[]])[] = [
  ['Secrets', [''], ['secrets'], ['get', 'list', 'watch', ...WRITE, 'delete', 'deletecollection']],
  ['escalate', [RBAC_GROUP], ['roles', 'clusterroles'], ['escalate']],
  ['bind', [RBAC_GROUP], ['roles', 'clusterroles'], ['bind']],
  [
    'impersonate',
    ['', 'authentication.k8s.io'],
    ['users', 'groups', 'serviceaccounts', 'uids', 'userextras'],
    ['impersonate'],
  ],
  ['account tokens', [''], ['serviceaccounts/token'], ['create']],
  ['exec', [''], ['pods/exec', 'pods/attach', 'nodes/proxy'], ['get', 'create']],
  [
    'admission',
    ['admissionregistration.k8s.io'],
    ['mutatingwebhookconfigurations', 'validatingwebhookconfigurations'],
    [...WRITE, 'delete'],
  ],
];

const WIDENED = 'Role to ClusterRole';

function alertsOf({ verb, group, resource = '', url }: Access): string[] {
  const among = (list: readonly string[], item = ''): boolean => item === '*' || list.includes(item);
  const named = ALERTS.filter(([alert, groups, resources, verbs]) => {
    const onResource =
      among(resources, resource) ||
      (resource.startsWith('*/') && resources.some((other) => other.endsWith(resource.slice(1))));
    return verb === alert || (url === undefined && among(groups, group) && among(verbs, verb) && onResource);
  });
  return [...named.map(([alert]) => alert), ...([verb, group, resource, url].includes('*') ? ['wildcard'] : [])];
}

interface Item {
  readonly access: Access;
  readonly grant?: Grant;
  readonly alerts: readonly string[];
}

/** Joins accesses into rows: the verbs on a resource, then the names and resources that have the same verbs. */
function rowsOf(items: readonly Item[]): { permission: Permission; grants: Grant[] }[] {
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

function expand(grants: readonly Grant[]): { access: Access; grant: Grant }[] {
  return grants.flatMap((grant) => accessesOf(grant.role, grant.namespace).map((access) => ({ access, grant })));
}

function holds(grants: readonly Grant[], { unknown, namespace }: Grant): boolean {
  const rank = (name: string | undefined): number =>
    USER_FACING_ROLES.findIndex((role) => name === `ClusterRole/${role}`);
  const includes = (name: string | undefined): boolean =>
    name === unknown || (rank(name) !== -1 && rank(name) < rank(unknown));
  return grants.some(
    (grant) => includes(grant.unknown) && (grant.namespace === undefined || grant.namespace === namespace),
  );
}

/** What one subject is given by name. Many accounts share a group's, so each part is worked out once. */
class Holdings {
  public readonly unknown: readonly Grant[];
  private exact?: AccessSet;
  private anyNamespace?: AccessSet;

  constructor(
    private readonly grants: readonly Grant[],
    public readonly digests: ReadonlySet<string>,
  ) {
    this.unknown = grants.filter((grant) => grant.unknown);
  }

  public allows(access: Access): boolean {
    return (this.exact ??= new AccessSet(expand(this.grants).map((item) => item.access))).allows(access);
  }

  public allowsSomewhere(access: Access): boolean {
    return (this.anyNamespace ??= new AccessSet(
      expand(this.grants).map((item) => ({ ...item.access, namespace: undefined })),
    )).allows(access);
  }
}

/** Compares one side's grants with the other's: new against old for gains, old against new for losses. */
class Comparison {
  private readonly digests = new Map<Manifest, string>();
  private readonly holdings = new Map<string, Holdings>();
  private readonly otherObjects: Map<string, Manifest>;

  constructor(
    private readonly side: Grants,
    private readonly other: Grants,
    otherObjects: readonly Manifest[],
    private readonly gains: boolean,
  ) {
    this.otherObjects = new Map(otherObjects.map((object) => [identityOf(object), object]));
  }

  public findings(): Finding[] {
    return [...this.side.subjects].flatMap((subject) => {
      const held = [subject, ...groupsOf(subject)].map((name) => this.holdingsOf(name));
      const differing = this.side
        .direct(subject)
        .filter((grant) => !held.some(({ digests }) => digests.has(this.digestOf(grant))));
      return differing.length === 0 ? [] : this.findingsFor(subject, differing, held);
    });
  }

  private holdingsOf(subject: string): Holdings {
    const grants = this.other.direct(subject);
    if (!this.holdings.has(subject)) {
      this.holdings.set(subject, new Holdings(grants, new Set(grants.map((grant) => this.digestOf(grant)))));
    }
    return this.holdings.get(subject)!;
  }

  private findingsFor(subject: string, grants: readonly Grant[], holdings: readonly Holdings[]): Finding[] {
    const isHeld = (access: Access): boolean => holdings.some((one) => one.allows(access));
    const held = holdings.flatMap(({ unknown }) => unknown);
    const items = beyond(expand(grants), isHeld).map(({ access, grant }): Item => {
      const widened =
        this.gains && access.namespace === undefined && holdings.some((one) => one.allowsSomewhere(access));
      return { access, grant, alerts: this.gains ? [...alertsOf(access), ...(widened ? [WIDENED] : [])] : [] };
    });
    const unseen = grants.filter((grant) => grant.unknown && !holds(held, grant));
    const unknown = unseen
      .filter(({ namespace }) => !isHeld({ namespace, verb: '*', group: '*', resource: '*' }))
      .filter(
        (grant) =>
          !holds(
            unseen.filter((other) => other.unknown !== grant.unknown),
            grant,
          ),
      )
      .map((grant) => {
        const powerful = ['ClusterRole/admin', 'ClusterRole/edit'].includes(grant.unknown!)
          ? ['Secrets', 'impersonate']
          : [];
        const widened =
          grant.namespace === undefined && held.some((other) => other.unknown === grant.unknown) ? [WIDENED] : [];
        const alerts = this.gains ? [...powerful, ...widened] : [];
        return { permission: { namespace: grant.namespace, verbs: [], role: grant.unknown, alerts }, grants: [grant] };
      });
    return [...rowsOf(items), ...unknown].map(({ permission, grants: through }) =>
      this.findingOf(subject, permission, through),
    );
  }

  private findingOf(subject: string, permission: Permission, grants: readonly Grant[]): Finding {
    const { alerts, ...facts } = permission;
    const sources = unique(grants.map(({ role, unknown, binding }) => nameOf(unknown ? binding! : role!))).sort();
    const what = permission.role
      ? `the rules of ${permission.role}`
      : `${permission.verbs.join(', ')} on ${targetOf(permission)}`;
    const note = permission.role && this.gains ? '; that role comes from the cluster' : '';
    const flags = alerts.length > 0 ? ` [${alerts.join(', ')}]` : '';
    const message = `${this.gains ? 'gains' : 'loses'} ${what} ${reachOf(subject, permission)}${flags}, through ${listed(sources, 3)}${note}`;
    const rule = this.gains ? (permission.role ? 'permission-unknown' : 'permission-gained') : 'permission-lost';
    // Point at what was edited: the role, unless only its binding changed.
    const { role, binding } = grants[0]!;
    const edited = role && originOf(role) && !equal(role, this.otherObjects.get(identityOf(role)));
    const source = (edited ? role : binding) ?? role!;
    return {
      ...findingOf(
        source,
        { rule, message, facts, path: source === role ? pathOfRule(role, permission) : undefined },
        subject,
      ),
      permission,
    };
  }

  private digestOf({ namespace, role, unknown }: Grant): string {
    if (role && !this.digests.has(role)) this.digests.set(role, canonicalJson(rulesOf(role)));
    return JSON.stringify([namespace, unknown]) + (role ? this.digests.get(role) : '');
  }
}

function pathOfRule(role: Manifest, { verbs, apiGroup, resources }: Permission): (string | number)[] {
  const gives = ({ verb, group, resource }: Access): boolean =>
    verb === verbs[0] && group === apiGroup && resource === resources?.[0];
  const index = rulesOf(role).findIndex((rule) => accessesOf({ rules: [rule] }, undefined).some(gives));
  return index === -1 ? ['rules'] : ['rules', index];
}

/** A new aggregation selector that finds no role here is meant for roles that only the cluster has. */
function foreignAggregations(olds: readonly Manifest[], news: readonly Manifest[], grants: Grants): Finding[] {
  const path = ['aggregationRule', 'clusterRoleSelectors'];
  const kept = new Set(news.map(nameOf));
  const aggregating = olds.filter((role) => role.aggregationRule);
  return news.flatMap((role) => {
    const foreign = objectsAt(role, ...path).filter((selector) => grants.roles.selectedBy(selector).length === 0);
    if (foreign.length === 0) return [];
    // A role that is gone may be this one, renamed.
    const known = aggregating
      .filter((old) => nameOf(old) === nameOf(role) || !kept.has(nameOf(old)))
      .flatMap((old) => objectsAt(old, ...path));
    return foreign
      .filter((selector) => !known.some((old) => isWithin(selector, old)))
      .map((selector) => {
        const permission = { verbs: [], role: `each ClusterRole that matches ${show(selector)}`, alerts: [] };
        const message = `gains the rules of ${permission.role}; such roles come from the cluster`;
        return { ...findingOf(role, { rule: 'permission-unknown', message, facts: selector, path }), permission };
      });
  });
}

/** Whether two roles or bindings differ only in metadata that gives nothing. A ClusterRole's labels may aggregate it. */
function grantsTheSame(a: Manifest, b: Manifest): boolean {
  return (
    nameOf(a) === nameOf(b) &&
    ['rules', 'aggregationRule', 'roleRef', 'subjects'].every((field) => equal(a[field], b[field])) &&
    (a.kind !== 'ClusterRole' || equal(a.metadata.labels, b.metadata.labels))
  );
}

export function permissionFindings(oldObjects: readonly Manifest[], newObjects: readonly Manifest[]): Finding[] {
  const isRbac = (object: Manifest): boolean => isRole(object) || isBinding(object);
  const inOrder = (objects: readonly Manifest[]): Manifest[] =>
    objects
      .filter(isRbac)
      .map((object) => ({ object, name: nameOf(object) }))
      .sort((a, b) => compareText(a.name, b.name))
      .map(({ object }) => object);
  const [olds, news] = [inOrder(oldObjects), inOrder(newObjects)];
  if (olds.length === news.length && olds.every((old, index) => grantsTheSame(old, news[index]!))) return [];
  const [before, after] = [new Grants(olds, []), new Grants(news, olds)];
  const lost = new Comparison(new Grants(olds, news), after, news, false).findings();
  return [...new Comparison(after, before, olds, true).findings(), ...foreignAggregations(olds, news, after), ...lost];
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
