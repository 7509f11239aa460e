/** Reviews the upgrades that a release adds to its catalog, since an edge that is published cannot be taken back. */
import { objectsAt } from '../base/json';
import type { Warn } from '../diagnostics/warning';
import { about } from '../kube/object/about';
import { isCrd, isKind, nameOf, type Manifest } from '../kube/object/manifest';
import { versionsOf } from '../kube/schema/crds';
import type { OlmUpgrade } from '../outputs/olm/catalog/upgrades';
import { reviewObjects } from '../review/review';
import type { Rule } from '../review/rules/rules';

/** The findings that stop a release, each with what its maintainer can do. */
const REMEDIES: Partial<Record<Rule, string>> = {
  'immutable-field': 'keep the old value, or give the object another name so that OLM replaces it',
  'scope-changed': 'keep the scope, and add another kind for the new one',
  'crd-removed': 'keep the CRD, since the custom resources of its users would have no controller',
};

export function reviewUpgrades(upgrades: readonly OlmUpgrade[], warn: Warn): void {
  const told = new Set<string>();
  for (const { from, before, after } of upgrades) {
    const [old, now] = [installedBy(before), installedBy(after)];
    const { findings } = reviewObjects([...old.values()], [...now.values()]);
    for (const { id, rule, severity, object: name, message } of findings) {
      const object = old.get(name);
      // OLM adds accounts, roles and certificates of its own, so what review says of references does not hold.
      if (!object || severity !== 'breaking' || !(REMEDIES[rule] ?? isCrd(object)) || told.has(id)) continue;
      told.add(id);
      const isStored = rule === 'version-removed' && dropsStoredVersion(object, now.get(name));
      const remedy = isStored
        ? "keep the version that was stored, with 'storage: false', for at least one release"
        : REMEDIES[rule];
      warn({
        id: 'olm-upgrade-breaks',
        ...about(object),
        cause: `the upgrade from ${from} ${remedy ? 'cannot work' : 'fails for some users'}: ${message}`,
        remedy: remedy ?? 'keep the API as it was, or tell users what to change before they upgrade',
        stops: remedy !== undefined,
      });
    }
  }
}

/** A bundle's objects by name, with its Deployments in place of its ClusterServiceVersion. OLM chooses their namespace. */
function installedBy(objects: readonly Manifest[]): Map<string, Manifest> {
  const installed = objects.flatMap((object): Manifest[] =>
    isKind(object, 'ClusterServiceVersion')
      ? objectsAt(object, 'spec', 'install', 'spec', 'deployments').map(({ name, spec }) => ({
          apiVersion: 'apps/v1',
          kind: 'Deployment',
          metadata: { name: String(name) },
          spec,
        }))
      : [{ ...object, metadata: { name: object.metadata.name } }],
  );
  return new Map(installed.map((object) => [nameOf(object), object]));
}

/** The API server refuses a CRD that lacks a version in its `status.storedVersions`. */
function dropsStoredVersion(before: Manifest, after: Manifest | undefined): boolean {
  const kept = new Set(after && versionsOf(after).map(({ name }) => name));
  return versionsOf(before).some(({ name, storage }) => storage && !kept.has(name));
}
