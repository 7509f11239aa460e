/** Finds the access that each subject gains and loses. */
import { canonicalJson, compareText, equal, objectsAt, unique, type JsonObject } from '../../../base/json';
import { listed } from '../../../base/words';
import { identityOf, isCrd, nameOf, type Manifest } from '../../../kube/object/manifest';
import { accessesOf, AccessSet, beyond, type Access } from '../../../kube/rbac/access';
import { BUILT_IN_ROLES, USER_FACING_ROLES } from '../../../kube/rbac/built-in';
import { Grants, groupsOf, subjectOfPods, type Holding } from '../../../kube/rbac/grants';
import { isBinding, isRole, readRules } from '../../../kube/rbac/rules';
import { isWithin } from '../../../kube/workloads/selectors';
import { findingOf, type CheckResult, type Draft, type Permission } from '../../finding';
import { show } from '../../show';
import type { Upgrade } from '../install/upgrade';
import { alertsOf, WIDENED } from './alerts';
import { reachOf, rowsOf, targetOf, type Grant, type Item } from './rows';

function holds(grants: readonly Grant[], { unknown, namespace }: Grant): boolean {
  const rank = (name: string | undefined): number =>
    USER_FACING_ROLES.findIndex((role) => name === `ClusterRole/${role}`);
  const includes = (name: string | undefined): boolean =>
    name === unknown || (rank(name) !== -1 && rank(name) < rank(unknown));
  return grants.some(
    (grant) => includes(grant.unknown) && (grant.namespace === undefined || grant.namespace === namespace),
  );
}

const LOST_WILDCARD = {
  severity: 'risky',
  remedy: 'A wildcard is gone. Grant the access that your own resources need first.',
} as const;

type Sources = Holding['sources'];

interface OtherHoldings {
  readonly byKey: ReadonlyMap<string, Holding>;
  /** Any one for each namespace, since a role may have been renamed. */
  readonly byNamespace: ReadonlyMap<string | undefined, Holding>;
  readonly unknown: readonly Grant[];
}

/** What one role gives, wherever it is bound. */
type Given = readonly { readonly role: Manifest; readonly accesses: readonly Access[] }[];

function holdingKey({ namespace, name }: Holding): string {
  return JSON.stringify([namespace, name]);
}

/** Compares one side's grants with the other's: new against old for gains, old against new for losses. */
class Comparison {
  private readonly otherObjects: Map<string, Manifest>;
  private readonly otherHoldings = new Map<string, OtherHoldings>();
  /** For a role of the other side, what it allows, and what each role of this side gives beyond that. Many subjects may ask. */
  private readonly compared = new Map<Sources | undefined, { allowed: AccessSet; beyond: Map<Sources, Given> }>();

  constructor(
    private readonly side: Grants,
    private readonly other: Grants,
    otherObjects: readonly Manifest[],
    private readonly gains: boolean,
    private readonly ownCrds: ReadonlySet<string>,
    private readonly upgrade: Upgrade,
  ) {
    this.otherObjects = new Map(otherObjects.map((object) => [identityOf(object), object]));
  }

  public findings(): Draft[] {
    return [...this.side.subjects].flatMap((subject) => {
      const { byKey, byNamespace } = this.otherHoldingsOf(subject);
      const holdings = this.side.direct(subject);
      const candidates = holdings.flatMap((holding) => {
        const { namespace, binding, sources } = holding;
        const counterpart = byKey.get(holdingKey(holding)) ?? byNamespace.get(namespace);
        return this.givenBeyond(sources, counterpart?.sources).flatMap(({ role, accesses }) => {
          const grant = { namespace, binding, role };
          // A URL is in no namespace, so a RoleBinding cannot give it.
          return accesses
            .filter(({ url }) => url === undefined || namespace === undefined)
            .map((access) => ({ access: { ...access, namespace }, grant }));
        });
      });
      const unknown = holdings.flatMap((holding) =>
        holding.unknown
          .filter((name) => !byKey.get(holdingKey(holding))?.unknown.includes(name))
          .map((name) => ({ namespace: holding.namespace, binding: holding.binding, unknown: name })),
      );
      return candidates.length + unknown.length === 0 ? [] : this.findingsFor(subject, candidates, unknown);
    });
  }

  private otherHoldingsOf(subject: string): OtherHoldings {
    if (!this.otherHoldings.has(subject)) {
      const holdings = this.other.direct(subject);
      this.otherHoldings.set(subject, {
        byKey: new Map(holdings.map((holding) => [holdingKey(holding), holding])),
        byNamespace: new Map(holdings.map((holding) => [holding.namespace, holding])),
        unknown: holdings.flatMap(({ namespace, binding, unknown }) =>
          unknown.map((name) => ({ namespace, binding, unknown: name })),
        ),
      });
    }
    return this.otherHoldings.get(subject)!;
  }

  private givenBeyond(sources: Sources, others: Sources | undefined): Given {
    if (!this.compared.has(others)) {
      this.compared.set(others, { allowed: AccessSet.of(others?.flatMap(readRules) ?? []), beyond: new Map() });
    }
    const { allowed, beyond: known } = this.compared.get(others)!;
    if (!known.has(sources)) {
      const given = sources.map((role) => ({
        role,
        accesses: accessesOf(role, undefined).filter((access) => !allowed.allows(access)),
      }));
      known.set(
        sources,
        given.filter(({ accesses }) => accesses.length > 0),
      );
    }
    return known.get(sources)!;
  }

  private findingsFor(subject: string, candidates: readonly Omit<Item, 'alerts'>[], grants: readonly Grant[]): Draft[] {
    const other = this.other.accessOf(subject);
    const isHeld = (access: Access): boolean => other.allows(access);
    const held = [subject, ...groupsOf(subject)].flatMap((name) => this.otherHoldingsOf(name).unknown);
    const items = beyond(candidates, isHeld).map(({ access, grant }): Item => {
      const widened = this.gains && access.namespace === undefined && other.allowsSomewhere(access);
      return { access, grant, alerts: this.gains ? [...alertsOf(access), ...(widened ? [WIDENED] : [])] : [] };
    });
    const unseen = grants.filter((grant) => !holds(held, grant));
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

  /** One change to a role reaches all its subjects. Opening an operator's kinds to the user-facing roles takes several rules. */
  private foldOf(subject: string, permission: Permission, message: string): Pick<CheckResult, 'fold' | 'minor'> {
    const { apiGroup = '', resources = [], resourceNames, verbs } = permission;
    const readsCrds = resources.join() === 'customresourcedefinitions' && verbs.join() === 'get';
    const crds = readsCrds
      ? (resourceNames ?? [])
      : resources.map((resource) => `${resource.split('/')[0]}.${apiGroup}`);
    const isOwn = (name: string): boolean => this.ownCrds.has(name);
    if (
      !USER_FACING_ROLES.some((role) => subject === `ClusterRole/${role}`) ||
      crds.length === 0 ||
      !crds.every(isOwn)
    ) {
      return { fold: { key: permission, text: message } };
    }
    const text = `${this.gains ? 'become' : 'stop being'} accessible to whoever holds these roles (the operator's own kinds)`;
    return { fold: { key: 'own kinds', parts: crds, text }, minor: true };
  }

  private losesWildcard(subject: string, { verbs, apiGroup, resources = [] }: Permission): boolean {
    if (this.gains || ![...verbs, apiGroup, ...resources].includes('*')) return false;
    const { before, after } = this.upgrade;
    const goesOn =
      this.other.direct(subject).length > 0 || after.workloads.some((one) => subjectOfPods(one) === subject);
    const goesWithCrd = (resource: string): boolean => {
      const [crd] = before.graph.targets.named(`${resource.split('/')[0]}.${apiGroup}`);
      return crd !== undefined && !after.find(crd);
    };
    return goesOn && !resources.every(goesWithCrd);
  }

  private findingOf(subject: string, permission: Permission, grants: readonly Grant[]): Draft {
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
    const edited = role && !BUILT_IN_ROLES.includes(role) && !equal(role, this.otherObjects.get(identityOf(role)));
    const source = (edited ? role : binding) ?? role!;
    return {
      ...findingOf(
        source,
        {
          rule,
          message,
          facts,
          ...this.foldOf(subject, permission, message),
          ...(this.losesWildcard(subject, permission) && LOST_WILDCARD),
          path: source === role ? pathOfRule(role, permission) : undefined,
        },
        subject,
      ),
      permission,
    };
  }
}

function pathOfRule(role: Manifest, { verbs, apiGroup, resources }: Permission): (string | number)[] {
  const gives = ({ verb, group, resource }: Access): boolean =>
    verb === verbs[0] && group === apiGroup && resource === resources?.[0];
  const index = readRules(role).findIndex((rule) => accessesOf({ rules: [rule] }, undefined).some(gives));
  return index === -1 ? ['rules'] : ['rules', index];
}

/** A new aggregation selector that finds no role here is meant for roles that only the cluster has. */
function foreignAggregations(olds: readonly Manifest[], news: readonly Manifest[], grants: Grants): Draft[] {
  const path = ['aggregationRule', 'clusterRoleSelectors'];
  const kept = new Set(news.map(nameOf));
  const selectorsOf = (role: Manifest | undefined): JsonObject[] => objectsAt(role, ...path);
  const byName = new Map(olds.map((role) => [nameOf(role), role]));
  // A role that is gone may be one of the new ones, renamed.
  const gone = olds.filter((old) => !kept.has(nameOf(old))).flatMap(selectorsOf);
  const goneTexts = new Set(gone.map(canonicalJson));
  return news.flatMap((role) => {
    const foreign = objectsAt(role, ...path).filter((selector) => grants.roles.selectedBy(selector).length === 0);
    const covers = (selector: JsonObject, known: readonly JsonObject[]): boolean =>
      known.some((old) => isWithin(selector, old));
    return foreign
      .filter((selector) => !goneTexts.has(canonicalJson(selector)))
      .filter((selector) => !covers(selector, selectorsOf(byName.get(nameOf(role)))) && !covers(selector, gone))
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

export function permissionFindings(upgrade: Upgrade): Draft[] {
  const isRbac = (object: Manifest): boolean => isRole(object) || isBinding(object);
  const inOrder = (objects: readonly Manifest[]): Manifest[] =>
    objects
      .filter(isRbac)
      .map((object) => ({ object, name: nameOf(object) }))
      .sort((a, b) => compareText(a.name, b.name))
      .map(({ object }) => object);
  const [olds, news] = [inOrder(upgrade.before.objects), inOrder(upgrade.after.objects)];
  if (olds.length === news.length && olds.every((old, index) => grantsTheSame(old, news[index]!))) return [];
  const crds = new Set(
    [...upgrade.before.objects, ...upgrade.after.objects].filter(isCrd).map(({ metadata }) => metadata.name),
  );
  const [before, after] = [new Grants(olds, []), new Grants(news, olds)];
  const lost = new Comparison(new Grants(olds, news), after, news, false, crds, upgrade).findings();
  return [
    ...new Comparison(after, before, olds, true, crds, upgrade).findings(),
    ...foreignAggregations(olds, news, after),
    ...lost,
  ];
}
