import { compareText, equal, groupBy, stringAt } from '../base/json';
import { nearest } from '../base/words';
import type { Warning } from '../diagnostics/warning';
import { groupOf, identityOf, isCrd, isKind, type Manifest } from '../kube/manifest';
import { resourceOfCrd } from '../kube/resources';
import { checkCrd, withoutSchemas } from './crds/crds';
import { findingOf, type Finding, type Observation, type Review, type WaivedFinding } from './finding';
import { checkImmutable } from './immutable';
import { Pair } from './pair';
import { checkRole, permissionFindings } from './rbac/permissions';
import { commandOf, RULES } from './rules';
import { Secrets } from './secrets';
import type { Waiver } from './waivers';
import { checkExposure } from './workloads/exposure';
import { checkImages, registriesOf } from './workloads/images';
import { networkPolicyFindings } from './workloads/network-policies';
import { checkPrivileges } from './workloads/privileges';
import { checkWebhooks, OldWebhooks } from './workloads/webhooks';

interface ReviewOptions {
  /**
   * Findings that are accepted, and so do not count towards the verdict.
   * @default - none
   */
  readonly waivers?: readonly Waiver[];
}

/** Judges the change from one set of objects to another. */
export function reviewObjects(
  oldObjects: readonly Manifest[],
  newObjects: readonly Manifest[],
  options: ReviewOptions = {},
): Review {
  const all = [
    ...objectFindings(oldObjects, newObjects),
    ...permissionFindings(oldObjects, newObjects),
    ...networkPolicyFindings(oldObjects, newObjects),
  ];
  return judge(all, options.waivers ?? [], 'review');
}

/** Puts one command's findings in order and under a verdict. One file may hold waivers for both commands. */
export function judge(all: readonly Finding[], waivers: readonly Waiver[], command: 'review' | 'verify'): Review {
  const distinct = [...groupBy(all, ({ id }) => id).values()].map((same) => same[0]!);
  return waive(
    distinct.sort(worstFirst),
    waivers.filter(({ id, rule }) => commandOf(rule ?? id?.split(':')[0] ?? '') === command),
  );
}

function objectFindings(oldObjects: readonly Manifest[], newObjects: readonly Manifest[]): Finding[] {
  const olds = new Map(oldObjects.map((object) => [identityOf(object), object]));
  const kept = new Set(newObjects.map(identityOf));
  const secrets = new Secrets([...oldObjects, ...newObjects]);
  const crds = new Map(
    newObjects.filter(isCrd).map((crd) => [`${resourceOfCrd(crd).group}/${resourceOfCrd(crd).kind}`, crd]),
  );
  const [registries, webhooks] = [registriesOf(oldObjects), new OldWebhooks(oldObjects)];

  const changed = newObjects.flatMap((after) => {
    const before = olds.get(identityOf(after));
    if (equal(before, after)) return [];
    const pair = new Pair(before, after, secrets, withoutSchemas);
    if (!before) pair.report({ rule: 'object-added', message: 'is added', facts: groupOf(after) });
    checkImmutable(pair, crds);
    checkCrd(pair);
    checkRole(pair);
    checkPrivileges(pair);
    checkImages(pair, registries);
    checkExposure(pair);
    checkWebhooks(pair, webhooks);
    return pair.findings();
  });
  return [
    ...changed,
    ...oldObjects
      .filter((object) => !kept.has(identityOf(object)))
      .map((object) => findingOf(object, removalOf(object))),
  ];
}

function removalOf(object: Manifest): Observation {
  const removal = (rule: Observation['rule'], loss: string): Observation => ({
    rule,
    message: `is removed${loss}`,
    facts: groupOf(object),
  });
  if (isCrd(object)) {
    return removal(
      'crd-removed',
      `, and with it every ${stringAt(object, 'spec', 'names', 'kind') ?? 'object of its kind'}`,
    );
  }
  if (isKind(object, 'APIService')) return removal('version-removed', ', and with it the API that it serves');
  if (isKind(object, 'Namespace')) return removal('data-removed', ', and with it every object in it');
  if (stringAt(object, 'spec', 'persistentVolumeClaimRetentionPolicy', 'whenDeleted') === 'Delete') {
    return removal('data-removed', ', and with it its claims');
  }
  const isVolume =
    isKind(object, 'PersistentVolumeClaim') || (object.apiVersion === 'v1' && object.kind === 'PersistentVolume');
  return isVolume
    ? removal('data-removed', ', and with it the data, unless the volume is retained')
    : removal('object-removed', '');
}

const RANKS = new Map(Object.keys(RULES).map((rule, index) => [rule, index]));

function worstFirst(a: Finding, b: Finding): number {
  const alerts = ({ permission }: Finding): number => permission?.alerts.length ?? 0;
  const byRule = RANKS.get(a.rule)! - RANKS.get(b.rule)!;
  return (
    byRule ||
    alerts(b) - alerts(a) ||
    compareText(a.object, b.object) ||
    compareText(a.message, b.message) ||
    compareText(a.id, b.id)
  );
}

function waive(all: readonly Finding[], waivers: readonly Waiver[]): Review {
  const byTarget = groupBy(waivers, ({ id, rule, object }) => id ?? `${rule} ${object}`);
  const unused = new Set(waivers);
  const findings: Finding[] = [];
  const waived: WaivedFinding[] = [];
  for (const finding of all) {
    const matching = [finding.id, `${finding.rule} ${finding.object}`].flatMap((target) => byTarget.get(target) ?? []);
    for (const waiver of matching) unused.delete(waiver);
    if (matching[0]) waived.push({ ...finding, reason: matching[0].reason });
    else findings.push(finding);
  }
  return {
    verdict: findings[0]?.severity ?? 'none',
    findings,
    waived,
    unusedWaivers: [...unused].map((waiver) => unusedWaiver(waiver, findings)),
  };
}

function unusedWaiver({ place, rule, object }: Waiver, open: readonly Finding[]): Warning {
  const candidates = open.filter((finding) => finding.rule === rule).map((finding) => finding.object);
  const meant = object && nearest(object, candidates);
  const remedy = meant ? `did you mean the object '${meant}'?` : 'remove it, once its change is merged';
  return { id: 'waiver-unused', place, cause: 'the waiver matches no finding', remedy };
}
