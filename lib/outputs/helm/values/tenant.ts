/** Lets a namespace's admin install the chart: without `adminObjects`, a namespaced release is split/tenant.k8s.yaml. */
import { clone, equal } from '../../../base/json';
import { identityOf, isCrd, isKind, nameOf } from '../../../kube/object/manifest';
import { referencesOf, Targets } from '../../../kube/references/references';
import { podSpecOf } from '../../../kube/workloads/pods';
import { halvesOf } from '../../../operator/tenant/halves';
import type { ChartDraft, ObjectDraft } from '../draft';
import type { ChartInstall } from '../installs';
import type { Names } from '../names/names';
import { quoted } from '../template/marks';
import { scopeTest } from '../template/merge';
import { joinTests, when } from '../template/tree';
import { renameAccounts, type Accounts } from './accounts';

/** Adds the value `adminObjects`, and gives the names of the objects that it leaves out or cuts down, by scope. */
export function addAdminObjects(
  chart: ChartDraft,
  drafts: readonly ObjectDraft[],
  accounts: Accounts,
  names: Names,
): Map<string, string[]> {
  const { values, helpers, installs } = chart;
  const namespaced = installs.filter(({ rendering }) => rendering.scope === 'namespaced');
  const halves = new Map(
    namespaced.map((install) => [
      install,
      new Map(halvesOf(install.rendering).tenant.map((object) => [identityOf(object), object])),
    ]),
  );
  for (const install of namespaced) guardNames(chart, drafts, install);
  const governed = new Map(namespaced.map(({ scope }): [string, string[]] => [scope, []]));
  for (const { forms, conditions } of drafts) {
    const allowed = forms.filter(({ install, source, tree }) => {
      const half = halves.has(install) ? halves.get(install)!.get(identityOf(source)) : source;
      if (half && equal(half.rules, source.rules)) return true;
      governed.get(install.scope)!.push(nameOf(source));
      // A Role may be divided: the administrator grants the rights that a namespace's admin cannot.
      if (half) {
        tree.rules = when(
          `if ${helpers.call('adminObjects')}`,
          tree.rules,
          renameAccounts(names.apply(clone(half), install), accounts).rules,
        );
      }
      return half !== undefined;
    });
    if (allowed.length === forms.length) continue;
    const [some, all] = [allowed, forms].map((list) => list.map(({ install }) => install.scope));
    conditions.push(
      allowed.length > 0
        ? `or (${scopeTest(some!, all!)}) (${helpers.call('adminObjects')})`
        : helpers.call('adminObjects'),
    );
  }
  for (const [scope, some] of governed) if (some.length === 0) governed.delete(scope);
  const about =
    "Whether a namespaced install holds what only a cluster's administrator can apply: cluster-scoped objects, those in other " +
    "namespaces, and rights that a namespace's admin lacks. 'auto' follows crds.enabled.";
  values.add('adminObjects', {
    about,
    default: 'auto',
    schema: { enum: ['auto', true, false] },
    required: true,
    idle: governed.size === 0,
  });
  return governed;
}

/** The administrator's objects refer to the tenant's by the names of the YAML, so Helm refuses to give those other names. */
function guardNames(
  { marks, helpers, installs }: ChartDraft,
  drafts: readonly ObjectDraft[],
  install: ChartInstall,
): void {
  const { admin, tenant } = halvesOf(install.rendering);
  const targets = new Targets(tenant);
  const references = admin.filter((object) => !isCrd(object)).flatMap(referencesOf);
  const named = new Set(references.flatMap((reference) => targets.of(reference) ?? []).map(identityOf));
  const scopes = installs.map(({ scope }) => scope);
  for (const draft of drafts.filter(({ object }) => named.has(identityOf(object)))) {
    const form = draft.forms.find((one) => one.install === install);
    const [name, given] = [draft.object.metadata.name, form?.tree.metadata.name];
    if (given === undefined || given === name) continue;
    const isAccount = isKind(draft.object, 'ServiceAccount');
    const tests = [
      ...(scopes.length > 1 ? [scopeTest([install.scope], scopes)] : []),
      ...(isAccount ? ['.Values.rbac.create'] : []),
      `not (${helpers.call('adminObjects')})`,
      `ne ${marks.expression(given)} ${marks.expression(name)}`,
    ];
    const remedy = isAccount ? `set serviceAccount.name=${name}` : 'give it that name with fullnameOverride if you can';
    const message = `split/admin.k8s.yaml refers to the ${draft.object.kind} ${name}, which this release calls otherwise; ${remedy}, or have the cluster's administrator install with adminObjects=true`;
    // The account's own template is off while the user makes the account.
    const holder = (isAccount && drafts.find(({ object }) => podSpecOf(object))) || draft;
    holder.prelude.push(`if ${joinTests('and', tests)}`, `fail ${quoted(marks.shown(message))}`, 'end');
  }
}
