import { equal, groupBy, unique } from '../base/json';
import { remembered } from '../base/remember';
import { groupKindOf, groupOf, identityOf, isKind, type Manifest } from '../kube/object/manifest';
import { crdsByKind } from '../kube/ordering/needs';
import { podSpecOf } from '../kube/workloads/pods';
import { checkCrd, withoutSchemas } from './checks/crds/crds';
import { ResourceTrial } from './checks/crds/resources';
import { checkImmutable } from './checks/immutable';
import { accessFindings } from './checks/install/access';
import { faultFindings } from './checks/install/faults';
import { handoverFindings } from './checks/install/handovers';
import { referenceFindings } from './checks/install/references';
import { removalFindings } from './checks/install/removals';
import { trafficFindings } from './checks/install/traffic';
import { Upgrade } from './checks/install/upgrade';
import { partFindings, partNotes } from './checks/parts';
import { permissionFindings } from './checks/rbac/permissions';
import { checkRole } from './checks/rbac/rows';
import { checkExposure } from './checks/workloads/exposure';
import { checkImages, OldImages, withoutRepeatedImages } from './checks/workloads/images';
import { networkPolicyFindings } from './checks/workloads/network-policies';
import { checkPrivileges } from './checks/workloads/privileges';
import { checkSettings } from './checks/workloads/settings';
import { checkWebhooks, OldWebhooks } from './checks/workloads/webhooks';
import { clustersAmong, type Claims } from './clusters';
import type { CheckResult, Draft, Review } from './finding';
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
  /**
   * All the team's custom resources, besides those that the sides hold.
   * @default - they are not known
   */
  readonly resources?: readonly Manifest[];
}

const CHECKS: readonly ((upgrade: Upgrade, resources: ResourceTrial) => Draft[])[] = [
  (_upgrade, resources) => resources.findings,
  objectFindings,
  removalFindings,
  handoverFindings,
  referenceFindings,
  permissionFindings,
  accessFindings,
  faultFindings,
  networkPolicyFindings,
  trafficFindings,
];

/** The rules whose findings break nothing of a team whose resources they do not hit. */
const OF_SCHEMAS = /^(enum-narrowed|field-required|type-changed|field-removed|bound-tightened|version-removed)$/;
const HOW_TO_FIND_OUT =
  "To learn which of your custom resources the changes to CRDs hit, run 'opsynth review' with --resources PATH.";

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
  const found = new Map(folders.map(({ folder }) => [folder, { drafts: [] as Draft[], notes: [] as string[] }]));
  for (const cluster of clustersAmong(folders, claimsIn([before, after]))) {
    const members = new Set(cluster.map(({ folder }) => folder));
    const [olds, news] = [before, after].map((parts) => parts.filter(({ folder }) => members.has(folder)));
    const upgrade = new Upgrade(olds!, news!);
    const resources = new ResourceTrial(upgrade, options.resources);
    for (const draft of CHECKS.flatMap((check) => check(upgrade, resources))) {
      const holders = [upgrade.after, upgrade.before].map((side) => side.partsOf(draft.holder!));
      for (const { folder } of holders.find(({ length }) => length > 0) ?? cluster) {
        found.get(folder)!.drafts.push(draft);
      }
    }
    for (const part of news!) {
      const old = olds!.find(({ folder }) => folder === part.folder) ?? upgrade.renamedTo(part);
      found.get(part.folder)!.drafts.push(...partFindings(old, part, upgrade.secrets));
      found.get(part.folder)!.notes.push(...partNotes(old, part, upgrade.after));
    }
  }
  return new Map(
    [...found].map(([folder, { drafts, notes }]) => {
      const review = judge(drafts, options.waivers ?? [], 'review');
      const isOpen = review.findings.some(({ rule, severity }) => severity === 'breaking' && OF_SCHEMAS.test(rule));
      const all = unique([...(isOpen && !options.resources ? [HOW_TO_FIND_OUT] : []), ...notes]);
      return [folder, all.length > 0 ? { ...review, notes: all } : review];
    }),
  );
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
function objectFindings(upgrade: Upgrade, resources: ResourceTrial): Draft[] {
  const { before: old, after: now } = upgrade;
  const [crds, images, webhooks] = [crdsByKind(now.objects), new OldImages(old.objects), new OldWebhooks(old.objects)];
  const drafts = now.objects.flatMap((after) => {
    const before = old.find(after);
    if (equal(before, after)) return [];
    const pair = new Pair(before ?? upgrade.replacedBy(after), after, upgrade.secrets, withoutSchemas);
    if (before) checkImmutable(pair, crds, now.partsOf(after)[0]!.applier);
    else pair.report(additionOf(after, upgrade));
    checkCrd(pair, resources);
    checkRole(pair);
    checkPrivileges(pair);
    checkImages(pair, images);
    checkSettings(pair);
    checkExposure(pair);
    checkWebhooks(pair, webhooks);
    return pair.findings();
  });
  return withoutRepeatedImages(drafts, images);
}

const INSTALLERS = [
  'helm.toolkit.fluxcd.io/HelmRelease',
  'olm.operatorframework.io/ClusterExtension',
  'operators.coreos.com/Subscription',
];

function additionOf(object: Manifest, { continued }: Upgrade): CheckResult {
  const added = { rule: 'object-added', message: 'is added', facts: groupOf(object) } as const;
  const runs = podSpecOf(object) ? !continued.has(object) : INSTALLERS.includes(groupKindOf(object));
  return runs ? { ...added, rule: 'workload-added', formerly: [added], fold: { key: '', text: 'are added' } } : added;
}
