/** What `helm upgrade` does to the objects of a release when its chart is replaced. */
import { formatPath } from '../../base/json';
import { annotationOf, groupOf, identityOf, isKind, originOf, type Manifest } from '../../kube/object/manifest';
import { HOOK } from '../../kube/ordering/hooks';
import { isKeptByHelm } from '../../kube/ordering/pruning';
import { fieldFaultsOf } from '../../kube/schema/field-faults';
import { findingOf, type Finding } from '../../review/finding';
import { reviewObjects } from '../../review/review';
import type { Rule } from '../../review/rules/rules';

export interface ChartChange {
  readonly before: readonly Manifest[];
  /** The objects of the chart that takes the release over. */
  readonly after: readonly Manifest[];
  /** Those of its charts of CRDs, which are installed first, as releases of their own. */
  readonly beside: readonly Manifest[];
  /** The Namespace that the new chart keeps if the release owns it. */
  readonly keptNamespace?: string;
  readonly takesOwnership: boolean;
}

/** Helm creates these, but does not count them as a part of the release. */
function isUnowned(object: Manifest): boolean {
  const file = originOf(object)?.file ?? '';
  return annotationOf(object, HOOK) !== undefined || /\/crds\//.test(file.replace(/\/templates\/.*/, ''));
}

/** The old objects that the upgrade deletes. */
export function deletedBy({ before, after, beside, keptNamespace }: ChartChange): Manifest[] {
  const staying = new Set([...after, ...beside].map(identityOf));
  return before.filter(
    (object) =>
      !staying.has(identityOf(object)) &&
      !isUnowned(object) &&
      !isKeptByHelm(object) &&
      !(isKind(object, 'Namespace') && object.metadata.name === keptNamespace),
  );
}

export function objectFindings(change: ChartChange): Finding[] {
  const { before, after, beside, takesOwnership } = change;
  const finding = (object: Manifest, rule: Rule, message: string): Finding =>
    findingOf(object, { rule, message, facts: groupOf(object) });
  const [ours, moved] = [
    new Set(after.filter((one) => !isUnowned(one)).map(identityOf)),
    new Set(beside.map(identityOf)),
  ];
  const held = new Set([...after, ...beside].map(identityOf));
  const deleted = deletedBy(change);
  const left = before.filter((object) => !held.has(identityOf(object)) && !deleted.includes(object));
  // Review knows which updates the API server refuses, and which deletions lose data.
  const breaking = reviewObjects(before, [...after, ...beside, ...left])
    .findings.filter(({ severity }) => severity === 'breaking')
    .map((one) => (isOfNamespace(one) ? { ...one, remedy: "Set 'outputs.helm.keepNamespace'." } : one));
  const removed = new Set(breaking.map(({ object }) => object));
  const foreign = before.filter((one) => moved.has(identityOf(one)) || (ours.has(identityOf(one)) && isUnowned(one)));
  return [
    ...breaking,
    ...after.flatMap(invalidFields),
    ...deleted
      .map((object) => finding(object, 'upgrade-deletes', 'is deleted'))
      .filter(({ object }) => !removed.has(object)),
    ...(takesOwnership ? [] : foreign).map((object) =>
      finding(
        object,
        'upgrade-not-owned',
        moved.has(identityOf(object)) ? 'moves to another release' : 'was created from crds/ or as a hook',
      ),
    ),
    ...left
      .filter((object) => !isKind(object, 'Namespace') && !annotationOf(object, HOOK))
      .map((object) => finding(object, 'upgrade-leaves', 'stays in the cluster, outside the release')),
  ];
}

/** A value may have the same name in both charts, and go to another field in ours. */
function invalidFields(object: Manifest): Finding[] {
  return fieldFaultsOf(object).map((fault) => {
    const message = `${formatPath(fault.path)} ${'wanted' in fault ? `must be ${fault.wanted}` : 'is unknown to Kubernetes'}`;
    const remedy =
      "The upgrade fails with these values. If one means another field in the new chart, map it in 'outputs.helm.renamedValues'.";
    return { ...findingOf(object, { rule: 'apply-refused', message, facts: fault.path, path: fault.path }), remedy };
  });
}

function isOfNamespace({ rule, object }: Finding): boolean {
  return rule === 'data-removed' && object.startsWith('Namespace/');
}
