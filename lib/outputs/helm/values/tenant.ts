/** Lets a namespace's admin install the chart: without `adminObjects`, a namespaced release is split/tenant.k8s.yaml. */
import { clone, equal } from '../../../base/json';
import { identityOf, nameOf } from '../../../kube/object/manifest';
import { halvesOf } from '../../../operator/tenant/halves';
import type { ChartDraft, ObjectDraft } from '../draft';
import type { Names } from '../names/names';
import { scopeTest } from '../template/merge';
import { when } from '../template/tree';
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
