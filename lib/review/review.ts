import { equal, groupBy } from '../base/json';
import { remembered } from '../base/remember';
import { Secrets } from '../diagnostics/secrets/secrets';
import { groupOf, identityOf, isKind, type Manifest } from '../kube/object/manifest';
import { crdsByKind } from '../kube/ordering/needs';
import { checkCrd, withoutSchemas } from './checks/crds/crds';
import { checkImmutable } from './checks/immutable';
import { accessFindings } from './checks/install/access';
import { handoverFindings } from './checks/install/handovers';
import { referenceFindings } from './checks/install/references';
import { removalFindings } from './checks/install/removals';
import { trafficFindings } from './checks/install/traffic';
import { Upgrade } from './checks/install/upgrade';
import { permissionFindings } from './checks/rbac/permissions';
import { checkRole } from './checks/rbac/rows';
import { checkExposure } from './checks/workloads/exposure';
import { checkImages, OldImages } from './checks/workloads/images';
import { networkPolicyFindings } from './checks/workloads/network-policies';
import { checkPrivileges } from './checks/workloads/privileges';
import { checkWebhooks, OldWebhooks } from './checks/workloads/webhooks';
import { clustersAmong, type Claims } from './clusters';
import type { Draft, Review } from './finding';
import { judge } from './judge';
import { Pair } from './pair';
import type { ReviewedPart } from './part';
import type { Waiver } from './waivers';

interface ReviewOptions {
  /**
   * Findings that are accepted, and so do not count towards the verdict.
   * @default - none
   */
  readonly waivers?: readonly Waiver[];
}

const CHECKS = [
  objectFindings,
  removalFindings,
  handoverFindings,
  referenceFindings,
  permissionFindings,
  accessFindings,
  networkPolicyFindings,
  trafficFindings,
];

/** Judges the change from one set of objects to another. */
export function reviewObjects(
  oldObjects: readonly Manifest[],
  newObjects: readonly Manifest[],
  options: ReviewOptions = {},
): Review {
  const [before, after] = [oldObjects, newObjects].map((objects) => [{ folder: '.', objects }]);
  return reviewParts(before!, after!, options).get('.')!;
}

/** Judges the parts that share a cluster as a whole, and gives each folder the findings about its objects. */
export function reviewParts(
  before: readonly ReviewedPart[],
  after: readonly ReviewedPart[],
  options: ReviewOptions = {},
): Map<string, Review> {
  const folders = [...groupBy([...before, ...after], ({ folder }) => folder).values()].map((same) => same.at(-1)!);
  const drafts = new Map(folders.map(({ folder }) => [folder, [] as Draft[]]));
  for (const cluster of clustersAmong(folders, claimsIn([before, after]))) {
    const members = new Set(cluster.map(({ folder }) => folder));
    const [olds, news] = [before, after].map((parts) => parts.filter(({ folder }) => members.has(folder)));
    const upgrade = new Upgrade(olds!, news!);
    for (const draft of CHECKS.flatMap((check) => check(upgrade))) {
      const holders = [upgrade.after, upgrade.before].map((side) => side.partsOf(draft.holder!));
      for (const { folder } of holders.find(({ length }) => length > 0) ?? cluster) drafts.get(folder)!.push(draft);
    }
  }
  return new Map([...drafts].map(([folder, some]) => [folder, judge(some, options.waivers ?? [], 'review')]));
}

/** Two folders of a side that hold the same object, other than a Namespace, are for different clusters, as dev and prod are. */
function claimsIn(sides: readonly (readonly ReviewedPart[])[]): Claims<ReviewedPart> {
  return remembered(({ folder }: ReviewedPart) =>
    sides.flatMap((parts, side) =>
      parts
        .flatMap((part) => (part.folder === folder ? part.objects : []))
        .filter((object) => !isKind(object, 'Namespace'))
        .map((object) => [`${side} ${identityOf(object)}`, folder] as const),
    ),
  );
}

/** What can be said of each new or changed object by itself. */
function objectFindings({ before: old, after: now }: Upgrade): Draft[] {
  const secrets = new Secrets([...old.objects, ...now.objects]);
  const [crds, images, webhooks] = [crdsByKind(now.objects), new OldImages(old.objects), new OldWebhooks(old.objects)];
  return now.objects.flatMap((after) => {
    const before = old.find(after);
    if (equal(before, after)) return [];
    const pair = new Pair(before, after, secrets, withoutSchemas);
    if (!before) pair.report({ rule: 'object-added', message: 'is added', facts: groupOf(after) });
    checkImmutable(pair, crds, now.partsOf(after)[0]!.applier);
    checkCrd(pair);
    checkRole(pair);
    checkPrivileges(pair);
    checkImages(pair, images);
    checkExposure(pair);
    checkWebhooks(pair, webhooks);
    return pair.findings();
  });
}
