/** Turns bindings into a ClusterServiceVersion's `permissions` and `clusterPermissions`. */
import { at, canonicalJson, clone, compareText, objectsAt, visitStrings, type JsonObject } from '../../../base/json';
import { listed } from '../../../base/words';
import { isCrd, isKind, nameOf, type Manifest } from '../../../kube/object/manifest';
import { allows, makesBindings } from '../../../kube/rbac/access';
import { fixedRulesOf } from '../../../kube/rbac/built-in';
import { splitRules } from '../../../kube/rbac/by-scope';
import {
  aggregatesToOthers,
  isBinding,
  roleRefOf,
  Roles,
  subjectsOf,
  type PolicyRule,
  type Subject,
} from '../../../kube/rbac/rules';
import { Resources } from '../../../kube/schema/resources';
import { podSpecOf, serviceAccountOf } from '../../../kube/workloads/pods';
import { selects } from '../../../kube/workloads/selectors';
import type { InstallMode } from '../../../operator/construct/props';
import { withoutOlmsRule } from '../../../operator/pipeline/user-roles';
import { readsTargets } from './deployments';
import type { BundleDraft } from './draft';
import { isAsPublished } from './modes';
import { WATCHED } from './views';

type Field = 'permissions' | 'clusterPermissions';

export type CsvPermissions = Record<Field, JsonObject[]>;

export function takePermissions(draft: BundleDraft, modes: readonly InstallMode[]): CsvPermissions {
  return new Permissions(draft, modes).take();
}

class Permissions {
  private readonly granted: Record<Field, Map<string, PolicyRule[]>> = {
    permissions: new Map(),
    clusterPermissions: new Map(),
  };
  private readonly roles: Roles;
  private readonly resources: Resources;
  private readonly folded = new Set<Manifest>();
  /** The accounts whose cluster-wide rules have become `permissions`. */
  private readonly narrowed = new Set<string>();
  /** The accounts of the bundle's Deployments. */
  private readonly running: ReadonlySet<string>;
  /** The accounts of pods that OLM does not tell what to watch. */
  private readonly unconfined: ReadonlySet<string | undefined>;

  constructor(
    private readonly draft: BundleDraft,
    private readonly modes: readonly InstallMode[],
  ) {
    this.roles = new Roles(draft.views.built.objects);
    this.resources = new Resources(draft.views.built.objects);
    const deployments = [...draft.deployments.values()];
    this.running = new Set(deployments.flatMap((deployment) => serviceAccountOf(deployment) ?? []));
    this.unconfined = new Set(
      [...deployments.filter((one) => !readsTargets(one)), ...draft.left.keys(), ...draft.extras.keys()].map(
        serviceAccountOf,
      ),
    );
  }

  public take(): CsvPermissions {
    const { draft } = this;
    const { scope, bundle } = draft.views.built;
    const isWork = scope === 'namespaced' ? this.workBindings() : (): boolean => false;
    for (const binding of draft.leftOf(isBinding)) {
      if (binding.kind === 'ClusterRoleBinding') {
        this.fold(
          binding,
          bundle?.permissionRoles.includes(roleRefOf(binding).name) ? 'permissions' : 'clusterPermissions',
        );
      } else if (isWork(binding)) this.fold(binding, 'permissions');
    }
    for (const account of this.modes.includes('AllNamespaces') ? this.narrowed : []) {
      if (!allows(this.rulesOf(account), 'list', '', 'namespaces')) {
        draft.changes.push(
          `ServiceAccount/${account}: in all namespaces, OLM also lets it get, list and watch namespaces`,
        );
      }
    }
    this.dropFoldedRoles();
    this.takeAccounts();
    for (const binding of draft.leftOf((object) => isKind(object, 'RoleBinding') && draft.views.isHome(object))) {
      // An account with no namespace is in its binding's, wherever OLM puts that.
      draft.change(binding, (copy) =>
        objectsAt(copy, 'subjects').forEach(
          (subject) => this.isOurs(subject as unknown as Subject) && delete subject.namespace,
        ),
      );
    }
    return { permissions: this.entries('permissions'), clusterPermissions: this.entries('clusterPermissions') };
  }

  /** Tells the RoleBindings that each watched namespace gets from those that only the operator's has, such as the one for leases. */
  private workBindings(): (binding: Manifest) => boolean {
    const { views } = this.draft;
    const { watchNamespaces, namespace } = views.built;
    const isWatched = ({ metadata }: Manifest): boolean => watchNamespaces.includes(metadata.namespace ?? namespace);
    if (!views.watching) return isWatched;
    const roles = new Roles(views.watching.objects);
    const accountsOf = (binding: Manifest): Subject[] => subjectsOf(binding).filter((subject) => this.isOurs(subject));
    const grantOf = (binding: Manifest): string =>
      canonicalJson([accountsOf(binding), roles.boundBy(binding)?.rules ?? roleRefOf(binding)]);
    const there = views.watching.objects.filter(
      (one) => isBinding(one) && one.metadata.namespace === WATCHED && accountsOf(one).length > 0,
    );
    const [names, grants] = [new Set(there.map(({ metadata }) => metadata.name)), new Set(there.map(grantOf))];
    return (binding) => {
      // In the operator's namespace, a binding that each watched namespace gets may share its name with a fixed one, so compare rules.
      const counterpart = views.isHome(binding) ? views.whenWatching(binding) : undefined;
      return counterpart ? grants.has(grantOf(counterpart)) : isWatched(binding) && names.has(binding.metadata.name);
    };
  }

  private isOurs({ kind, namespace }: Subject): boolean {
    return (
      kind === 'ServiceAccount' && (namespace ?? this.draft.views.built.namespace) === this.draft.views.built.namespace
    );
  }

  private fold(binding: Manifest, field: Field): void {
    const { draft } = this;
    const { bundle } = draft.views.built;
    const subjects = subjectsOf(binding);
    const accounts = subjects.filter((subject) => this.isOurs(subject)).map(({ name }) => name);
    const role = this.roles.boundBy(binding);
    const rules = role ? this.roles.rules(role) : fixedRulesOf(roleRefOf(binding).name);
    const strays = subjects.filter(
      ({ kind, name }) =>
        kind === 'ServiceAccount' && name !== 'default' && this.running.has(name) && !accounts.includes(name),
    );
    for (const { name, namespace } of strays) {
      draft.warn(
        'olm-binding-other-namespace',
        binding,
        `it binds the ServiceAccount ${name} in '${namespace}', and not the operator's own`,
        "if the operator's is meant, correct its namespace in the source",
      );
    }
    if (accounts.length === 0) return;
    const isAggregated = at(role, 'aggregationRule') !== undefined;
    if (!rules || (isAggregated && rules.length === 0)) {
      const reason = `the rules of ClusterRole/${roleRefOf(binding).name} are not in the source, and a binding must name its account's namespace`;
      if (!bundle && binding.kind === 'ClusterRoleBinding') draft.toExtras(binding, reason);
      return;
    }
    if (role && isAggregated) {
      const cause = `a bundle grants a fixed list of rules, so ${listed(accounts)} gets the ${rules.length} that the source aggregates into this role, and none that other roles add later`;
      draft.warn(
        'olm-aggregated-role-fixed',
        role,
        cause,
        'add those roles to the source, or bind this one outside OLM',
      );
    }
    // A role that stands for a source bundle's `permissions` has the rule on namespaces that OLM will add again.
    const own = field === 'permissions' && binding.kind === 'ClusterRoleBinding' ? withoutOlmsRule(rules) : rules;
    for (const account of accounts) {
      if (field === 'clusterPermissions' && role && this.narrows(account)) this.split(account, role, own);
      else this.grant(field, account, own);
    }
    if (role && !isAggregated) this.folded.add(role);
    if (accounts.length === subjects.length) draft.left.delete(binding);
    else draft.change(binding, (copy) => (copy.subjects = subjects.filter((subject) => !this.isOurs(subject))));
  }

  /** Whether an account's cluster-wide rules can follow the watched namespaces, since all its pods do. */
  private narrows(account: string): boolean {
    const { draft } = this;
    if (
      draft.views.built.scope !== 'cluster' ||
      isAsPublished(draft) ||
      this.modes.every((mode) => mode === 'AllNamespaces')
    ) {
      return false;
    }
    return this.running.has(account) && !this.unconfined.has(account);
  }

  private split(account: string, role: Manifest, rules: readonly PolicyRule[]): void {
    const { namespaced, cluster, assumed } = splitRules(rules, this.resources);
    this.grant('permissions', account, namespaced);
    this.grant('clusterPermissions', account, cluster);
    if (assumed.length > 0) {
      const cause = `the source has no CRD for ${listed(assumed, 5)}, so access is granted only in the namespaces that the operator watches`;
      this.draft.warn(
        'olm-resource-scope-unknown',
        role,
        cause,
        "if one is cluster-scoped, add its CRD to the source, or set 'outputs.olm.installModes: [AllNamespaces]'",
      );
    }
    if (namespaced.length > 0) this.narrowed.add(account);
  }

  private rulesOf(account: string): PolicyRule[] {
    return Object.values(this.granted).flatMap((rules) => rules.get(account) ?? []);
  }

  private grant(field: Field, account: string, rules: readonly PolicyRule[]): void {
    if (rules.length > 0) this.granted[field].set(account, [...(this.granted[field].get(account) ?? []), ...rules]);
  }

  /** A role stays an object where something else binds it, aggregates it or names it, or the operator may bind it. */
  private dropFoldedRoles(): void {
    const { draft } = this;
    const others = [...draft.left.keys(), ...draft.extras.keys(), ...draft.deployments.keys()];
    const bound = new Set(others.filter(isBinding).map((binding) => this.roles.boundBy(binding)));
    const selectors = others.flatMap((object) => objectsAt(object, 'aggregationRule', 'clusterRoleSelectors'));
    const named = new Set<string>();
    for (const object of others.filter((one) => !isCrd(one) && !isBinding(one))) {
      visitStrings(object, (text, path) => {
        if (path.includes('resourceNames') || path.at(-2) === 'args' || path.at(-1) === 'value') {
          named.add(text.replace(/^-[^=]*=/, ''));
        }
      });
    }
    // To bind a role, an operator must hold it. So it is bound to the operator too, and only the code has its name.
    const delegates = !draft.views.built.bundle && [...this.running].some((one) => makesBindings(this.rulesOf(one)));
    for (const role of this.folded) {
      const { name, labels = {} } = role.metadata;
      const isAggregated = aggregatesToOthers(role) || selectors.some((selector) => selects(selector, labels));
      const isDelegated = delegates && !makesBindings(this.roles.rules(role));
      const isWanted =
        (role.kind === 'ClusterRole' && (isAggregated || isDelegated)) || (draft.views.isHome(role) && named.has(name));
      if (!bound.has(role) && !isWanted) draft.left.delete(role);
    }
  }

  /** OLM creates the accounts that a ClusterServiceVersion names, bare, and a bundle may not hold them too. */
  private takeAccounts(): void {
    const { draft, granted, running } = this;
    for (const account of running) {
      if (account !== 'default' && !granted.permissions.has(account) && !granted.clusterPermissions.has(account)) {
        granted.clusterPermissions.set(account, []);
      }
    }
    for (const account of draft.leftOf((object) => isKind(object, 'ServiceAccount') && draft.views.isHome(object))) {
      const { name } = account.metadata;
      if (!running.has(name) && !granted.permissions.has(name) && !granted.clusterPermissions.has(name)) continue;
      const { imagePullSecrets, automountServiceAccountToken, secrets, metadata } = draft.left.get(account)!;
      const pods = [...draft.deployments.values()].filter((deployment) => serviceAccountOf(deployment) === name);
      const forPods = Object.entries(
        clone({
          imagePullSecrets,
          automountServiceAccountToken: automountServiceAccountToken === false ? false : undefined,
        }),
      );
      for (const pod of pods) {
        for (const [key, value] of forPods.filter(([field]) => podSpecOf(pod)![field] === undefined)) {
          podSpecOf(pod)![key] = value;
          draft.changes.push(
            `${nameOf(pod)}: its pods have the ${key} of their ServiceAccount, because OLM creates it without them`,
          );
        }
      }
      if (metadata.annotations ?? secrets ?? (pods.length === 0 && forPods.length > 0)) {
        draft.toExtras(account, 'OLM creates this account without its annotations and Secrets');
      } else draft.left.delete(account);
    }
  }

  private entries(field: Field): JsonObject[] {
    return [...this.granted[field]]
      .sort(([a], [b]) => compareText(a, b))
      .map(([serviceAccountName, rules]) => ({
        serviceAccountName,
        rules: [...new Map(rules.map((rule) => [canonicalJson(rule), rule])).values()],
      }));
  }
}
