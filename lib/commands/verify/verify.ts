/** Runs `opsynth verify`, and turns what the API server showed into the findings of a review. */
import { posix } from 'node:path';
import { equal, groupBy, unique } from '../../base/json';
import { readText } from '../../base/text';
import { listed } from '../../base/words';
import type { Reporter } from '../../diagnostics/report';
import { Secrets } from '../../diagnostics/secrets/secrets';
import { safeMessage } from '../../diagnostics/secrets/server-message';
import { faultsOfInstall, installOf } from '../../kube/install/faults';
import { groupKindOf, identityOf, nameOf, type Manifest } from '../../kube/object/manifest';
import { crdsByKind } from '../../kube/ordering/needs';
import { findingOfFault } from '../../review/checks/install/faults';
import { counted, findingOf, type Finding, type Review } from '../../review/finding';
import { joinReviews } from '../../review/join';
import { judge } from '../../review/judge';
import { parseWaivers } from '../../review/waivers';
import { STAND_IN } from '../../sources/expansion/stand-ins';
import type { Observation } from '../../verify/observation';
import { findPrograms } from '../../verify/server/programs';
import { runTrial, type Trial, type TrialOptions, type TrialResult } from '../../verify/verify';
import { clustersOf, formerInstalls } from './clusters';
import { loadInputs, type Install, type VerifyPaths } from './inputs';
import { stagesOf } from './order';

export interface VerifyOptions extends VerifyPaths, Omit<TrialOptions, 'programs'> {
  /**
   * The file of accepted findings.
   * @default - none
   */
  readonly waivers?: string;
  /**
   * Whether the worst findings give the line of their field, which takes more parsing.
   * @default - the first line of the object
   */
  readonly fieldLines?: boolean;
}

export async function verify(options: VerifyOptions, { warn, note }: Reporter): Promise<Review> {
  const programs = findPrograms();
  const waivers = options.waivers === undefined ? [] : parseWaivers(readText(options.waivers), options.waivers);
  const { installs, before, prerequisites, resources, sides } = await loadInputs(options, warn);
  const secrets = new Secrets([...objectsOf(installs), ...objectsOf(before ?? []), ...prerequisites, ...resources]);

  const found: { folder: string; finding: Finding }[] = [];
  const tried: { trial: Trial; result: TrialResult }[] = [];
  for (const cluster of clustersOf(installs)) {
    const old = before && objectsOf(formerInstalls<Pick<Install, 'folder' | 'objects'>>(cluster, before, installs));
    const subjects = cluster.map(({ objects, options, split, isShared }) => ({ objects, options, split, isShared }));
    const trial = { subjects, stages: stagesOf(cluster), before: old, prerequisites, resources };
    const progress = (text: string): void =>
      options.progress?.([environmentOf(cluster), text].filter(Boolean).join(': '));
    // Environments that are alike in everything need one server between them.
    const result =
      tried.find((one) => equal(one.trial, trial))?.result ??
      (await runTrial(trial, { ...options, programs, progress }));
    tried.push({ trial, result });
    const { version, observations, madeNamespaces } = result;
    const foldersOf = ownersIn(cluster);
    // The server quotes the value that it refuses, and says nothing of the object's other faults until that one is mended.
    const unknown = observations.filter(({ message }) => message.includes(STAND_IN));
    if (unknown.length > 0) {
      const objects = listed(unique(unknown.map(({ object }) => nameOf(object))));
      note(`Not checked, since the API server needs a value of theirs that is not in git: ${objects}.`);
    }
    for (const observation of observations.filter((one) => !unknown.includes(one))) {
      const finding = findingFrom(observation, secrets);
      found.push(...foldersOf(observation.object).map((folder) => ({ folder, finding })));
    }
    const own = new Set(objectsOf(cluster));
    for (const fault of faultsOfInstall(installOf([...prerequisites, ...own]))) {
      if (fault.certainty === 'possible' || !own.has(fault.holder)) continue;
      found.push(...foldersOf(fault.holder).map((folder) => ({ folder, finding: findingOfFault(fault) })));
    }
    note(summaryOf(cluster, resources, version, madeNamespaces));
  }

  const byFolder = groupBy(found, ({ folder }) => folder);
  const findingsIn = (folder: string): Finding[] => (byFolder.get(folder) ?? []).map(({ finding }) => finding);
  const folders = unique([...installs, ...found].map(({ folder }) => folder)).sort();
  const review = joinReviews(new Map(folders.map((folder) => [folder, judge(findingsIn(folder), waivers, 'verify')])));
  // A waiver may be meant for another environment.
  if (options.environment === undefined) review.unusedWaivers.forEach(warn);
  return sides.located(review, options.fieldLines);
}

function objectsOf(installs: readonly { readonly objects: readonly Manifest[] }[]): Manifest[] {
  return installs.flatMap(({ objects }) => objects);
}

function findingFrom({ object, rule, message, facts, path, severity }: Observation, secrets: Secrets): Finding {
  const safe = safeMessage(message, secrets);
  return findingOf(object, { rule, message: safe, facts: facts ?? safe, path, severity });
}

/** The folder that holds all of a cluster's installs, unless that is the side itself. */
function environmentOf(cluster: readonly Install[]): string | undefined {
  const parent = cluster[0]!.cluster ?? posix.dirname(cluster[0]!.folder);
  return parent === '.' ? undefined : parent;
}

/** The folders that hold an object, or else its CRD. What none of them knows concerns the whole cluster. */
function ownersIn(cluster: readonly Install[]): (object: Manifest) => string[] {
  const known = cluster.map(({ folder, objects, split }) => ({
    folder,
    identities: new Set([...objects, ...(split?.admin ?? []), ...(split?.tenant ?? [])].map(identityOf)),
    crds: crdsByKind(objects),
  }));
  const environment = environmentOf(cluster);
  return (object) =>
    [
      known.filter(({ identities }) => identities.has(identityOf(object))),
      known.filter(({ crds }) => crds.has(groupKindOf(object))),
      environment ? [{ folder: environment }] : known,
    ]
      .find((some) => some.length > 0)!
      .map(({ folder }) => folder);
}

function summaryOf(
  cluster: readonly Install[],
  resources: readonly Manifest[],
  version: string,
  namespaces: readonly string[],
): string {
  const objects = counted(unique(objectsOf(cluster).map(identityOf)).length, 'object');
  const folders = cluster[0]!.folder === '.' ? '' : ` of ${listed(cluster.map(({ folder }) => folder))}`;
  const own = resources.length > 0 ? ` and ${resources.length} of your own` : '';
  const needed = namespaces.length > 0 ? ` These namespaces must exist first: ${listed(namespaces)}.` : '';
  return `Tried ${objects}${folders}${own} on Kubernetes ${version}.${needed}`;
}
