import { equal } from '../base/json';
import { Secrets } from '../diagnostics/secrets/secrets';
import { groupOf, type Manifest } from '../kube/object/manifest';
import { crdsByKind } from '../kube/ordering/needs';
import { checkCrd, withoutSchemas } from './checks/crds/crds';
import { checkImmutable } from './checks/immutable';
import { accessFindings } from './checks/install/access';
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
import type { Draft, Review } from './finding';
import { judge } from './judge';
import { Pair } from './pair';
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
  const upgrade = new Upgrade(oldObjects, newObjects);
  return judge(
    CHECKS.flatMap((check) => check(upgrade)),
    options.waivers ?? [],
    'review',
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
    checkImmutable(pair, crds);
    checkCrd(pair);
    checkRole(pair);
    checkPrivileges(pair);
    checkImages(pair, images);
    checkExposure(pair);
    checkWebhooks(pair, webhooks);
    return pair.findings();
  });
}
