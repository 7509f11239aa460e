/** Judges what is known of a part besides its objects: its releases and its warnings. */
import { formatObjectName, redacted, type Problem } from '../../base/errors';
import { equal, stringsAt, unique } from '../../base/json';
import { withoutPasswords } from '../../base/redact';
import type { Secrets } from '../../diagnostics/secrets/secrets';
import { annotationOf, isCrd, type Manifest } from '../../kube/object/manifest';
import { subjectOfPods } from '../../kube/rbac/grants';
import { readRules } from '../../kube/rbac/rules';
import { isBuiltInGroup, KNOWN_RESOURCES, resourceOfCrd } from '../../kube/schema/resources';
import { containersOf, podSpecOf } from '../../kube/workloads/pods';
import { findingOf, type CheckResult, type Draft } from '../finding';
import type { Release, ReviewedPart } from '../part';
import { shortened } from '../show';
import { textOf } from '../values';
import type { Side } from './install/upgrade';
import { judgeVersions } from './versions';

/** Warnings that the review has rules of its own for, which see the whole cluster. */
const REVIEWED = [
  'crd-needed',
  'custom-resource-invalid',
  'lease-missing',
  'monitor-port-missing',
  'probe-port-missing',
  'reference-missing',
  'service-unreachable',
  'webhook-cut-off',
];
const MOST_CHANGES = 8;

/** Those that the part names, or else those that its workloads are labelled with. */
function releasesOf({ releases = [], objects }: ReviewedPart): readonly Release[] {
  if (releases.length > 0) return releases;
  const labelled = objects.filter(podSpecOf).flatMap((workload) => {
    const [, chart, chartVersion] =
      /^(.+?)-(v?\d+\.\d+\.\d.*)$/.exec(textOf(workload.metadata.labels?.['helm.sh/chart'])) ?? [];
    const [name = chart, version = chartVersion?.replace('_', '+')] = ['package-name', 'bundle-version'].map((key) =>
      annotationOf(workload, `olm.operatorframework.io/${key}`),
    );
    return name && version ? [[name, { name, version }] as const] : [];
  });
  return [...new Map(labelled).values()];
}

function movedReleases(before: ReviewedPart | undefined, after: ReviewedPart): (Release & { from: string })[] {
  const olds = before ? releasesOf(before) : [];
  return releasesOf(after).flatMap((release) => {
    const same = olds.filter(({ name }) => name === release.name).map(({ version }) => version);
    return same.length === 0 || same.includes(release.version) ? [] : { ...release, from: same[0]! };
  });
}

/** Equal for a warning that both sides have, though its file, its numbers and the name of a hook's Job differ. */
function keyOf({ id, object, cause }: Problem): string {
  if (!object) return id ?? cause;
  return `${id} ${object.kind === 'Job' ? 'Job' : `${formatObjectName(object)} ${cause.replace(/\d+/g, '')}`}`;
}

export function partFindings(before: ReviewedPart | undefined, after: ReviewedPart, secrets: Secrets): Draft[] {
  const main = after.objects.find(podSpecOf) ?? after.objects[0];
  if (!main) return [];
  const releases = movedReleases(before, after).flatMap(({ name, from, version }) => {
    const result = judgeVersions(name, from, version, true);
    return result ? findingOf(main, result, `Release/${name}`) : [];
  });
  // Where the old side's warnings are not known, none is known to be new.
  if (before && !before.warnings) return releases;
  const known = new Set(before?.warnings!.map(keyOf));
  const added = (after.warnings ?? []).filter((one) => !known.has(keyOf(one)) && !REVIEWED.includes(one.id ?? ''));
  const warnings = added.map(redacted).map((warning) => {
    const { id = 'warning', object, path, cause, remedy, stops } = warning;
    const isMeant = ({ kind, metadata }: Manifest): boolean => kind === object?.kind && metadata.name === object.name;
    const message = `${textOf(secrets.masked(`${cause}; ${remedy}`))} [${id}]`;
    const rule = stops ? 'stop-added' : 'warning-added';
    const result: CheckResult = { rule, message, facts: [id, path], path, fold: { key: message, text: message } };
    return findingOf(after.objects.find(isMeant) ?? main, result, object ? formatObjectName(object) : `Warning/${id}`);
  });
  return [...releases, ...warnings];
}

/** What the reader should know of a part that has changed, and that is no finding. */
export function partNotes(before: ReviewedPart | undefined, after: ReviewedPart, cluster: Side): string[] {
  const declared = movedReleases(before, after).flatMap(({ name, from, version, changes = [], link }) => {
    if (changes.length === 0 && !link) return [];
    // Only the first are shown, so those that take something away come first.
    const isGrave = (change: string): boolean => /^(removed|deprecated|security):|breaking/i.test(change);
    const sorted = changes.toSorted((a, b) => Number(isGrave(b)) - Number(isGrave(a)));
    const more = changes.length > MOST_CHANGES ? [`and ${changes.length - MOST_CHANGES} more`] : [];
    return [
      `${name} ${from} -> ${version}${link ? `: see ${withoutPasswords(link)}` : ''}`,
      ...[...sorted.slice(0, MOST_CHANGES), ...more].map((change) => `${name} declares: ${change}`),
    ].map((line) => shortened(line, 160));
  });
  const imagesOf = ({ objects }: ReviewedPart): unknown[] => objects.flatMap(containersOf).map(({ image }) => image);
  const isBlind =
    before && !equal(imagesOf(before), imagesOf(after)) && !after.objects.some(isCrd) && !seesCrdsOf(after, cluster);
  const where = after.folder === '.' ? 'The new version' : after.folder.split('/').at(-1);
  return [
    ...declared,
    ...(isBlind ? [`${where} holds no CRDs, so changes to its API, if it has one, cannot be seen.`] : []),
  ];
}

/** Whether another part holds CRDs for a group that this one's workloads have access to. */
function seesCrdsOf({ objects }: ReviewedPart, cluster: Side): boolean {
  const groups = unique(objects.filter(podSpecOf).map(subjectOfPods))
    .flatMap((subject) => cluster.grants.direct(subject))
    .flatMap(({ sources }) => sources.flatMap(readRules))
    .flatMap((rule) => stringsAt(rule, 'apiGroups'))
    .filter((group) => !isBuiltInGroup(group));
  // Many operators use cert-manager's kinds or Prometheus's besides their own.
  const own = groups.filter((group) => !KNOWN_RESOURCES.some((known) => known.group === group));
  return cluster.objects.some(
    (one) => isCrd(one) && (own.length > 0 ? own : groups).includes(resourceOfCrd(one).group),
  );
}
