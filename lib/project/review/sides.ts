/** Loads the two sides of a review, and judges the change. */
import { existsSync, readdirSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { OpsynthError } from '../../base/errors';
import { readOutputIndex } from '../../base/output-index';
import { sharingDocuments } from '../../base/read-yaml';
import { readText } from '../../base/text';
import type { Warn, Warning } from '../../diagnostics/warning';
import type { Manifest } from '../../kube/manifest';
import type { OperatorOptions } from '../../operator/options';
import type { Finding, Review } from '../../review/finding';
import { reviewObjects } from '../../review/review';
import { parseWaivers } from '../../review/waivers';
import { isKustomizationFile } from '../../sources/kustomize';
import { loadSource } from '../../sources/load';
import { CONFIG_FILE, LOCK_FILE } from '../config';
import { operatorOf } from '../operator';
import { loadProject } from '../project';
import { namesRevision, Revision } from './git';
import { atFieldLines } from './lines';

interface SidesOptions {
  /**
   * How to install a side that is a source. A project file and an output folder have made these choices already.
   * @default - as the source has it
   */
  readonly install?: OperatorOptions;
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

/** Each side is a source, a project file or an output folder, or `REV:path` of one. */
export function reviewSides(oldSide: string, newSide: string, options: SidesOptions, warn: Warn): Review {
  if (oldSide === '-' && newSide === '-') {
    throw new OpsynthError('stdin', 'both sides are standard input', 'name a file for one of them');
  }
  const waivers = options.waivers === undefined ? [] : parseWaivers(readText(options.waivers), options.waivers);
  const [oldRevision, newRevision] = [oldSide, newSide].map((side) =>
    namesRevision(side) ? new Revision(side) : undefined,
  );
  const revisions = [oldRevision, newRevision].filter((revision) => revision !== undefined);
  const inWords = (text: string): string => revisions.reduce((current, revision) => revision.inWords(current), text);
  const reworded = ({ id, place, cause, remedy }: Warning): Warning => ({
    id,
    place: inWords(place),
    cause: inWords(cause),
    remedy: inWords(remedy),
  });
  const inWorkingTree = <T extends Finding>(finding: T): T =>
    finding.file === undefined
      ? finding
      : { ...finding, file: revisions.reduce((file, revision) => revision.inWorkingTree(file), finding.file) };

  const load = (side: string, revision: Revision | undefined): readonly Manifest[] => {
    if (revision && !revision.exists) {
      throw new OpsynthError(side, `'${revision.name}' has no '${revision.path}'`, 'check the path');
    }
    if (!revision && side !== '-' && !side.includes('://') && !existsSync(side)) {
      throw new OpsynthError(
        side,
        'no such file or folder',
        "check the path; for a git revision, write 'REV:path', as in main:dist",
      );
    }
    return loadSide(revision ? checkOut(revision) : side, options.install, (problem) => warn(reworded(problem)));
  };
  try {
    // A path that is nowhere else either is a typing mistake, which must not pass as a harmless first version.
    const isFirst =
      oldRevision?.exists === false &&
      (newRevision ? newRevision.path === oldRevision.path : existsSync(join(oldRevision.top, oldRevision.path)));
    if (isFirst) {
      warn({
        place: oldSide,
        cause: 'the revision does not have this path, so every object counts as new',
        remedy: 'if it was moved, name its old path',
      });
    }
    const [before, after] = sharingDocuments(
      () => [isFirst ? [] : load(oldSide, oldRevision), load(newSide, newRevision)] as const,
    );
    const review = reviewObjects(before, after, { waivers });
    review.unusedWaivers.forEach(warn);
    const findings = options.fieldLines ? atFieldLines(review.findings) : review.findings;
    return { ...review, findings: findings.map(inWorkingTree), waived: review.waived.map(inWorkingTree) };
  } catch (error) {
    if (!(error instanceof OpsynthError)) throw error;
    const { place, cause, remedy } = reworded({ ...error.problem, id: undefined });
    throw new OpsynthError(place, cause, remedy);
  } finally {
    for (const revision of revisions) revision.remove();
  }
}

/** A project file or a kustomization may name any other file of its revision. */
function checkOut(revision: Revision): string {
  const path = revision.checkOut(false);
  const names =
    statSync(path, { throwIfNoEntry: false })?.isDirectory() && !readOutputIndex(path)
      ? readdirSync(path, { recursive: true })
      : [];
  return projectFileOf(path) || [path, ...names.map(String)].some(isKustomizationFile) ? revision.checkOut(true) : path;
}

/** The side itself, or the project file of a folder that is not also an output folder. */
function projectFileOf(path: string): string | undefined {
  if (isProjectFile(path)) return path;
  const file = join(path, CONFIG_FILE);
  return path !== '' && isProjectFile(file) && !readOutputIndex(path) ? file : undefined;
}

/** By its name, or by having a `source` and no `kind`. A pipe is never one, since looking would use it up. */
function isProjectFile(path: string): boolean {
  const stats = existsSync(path) ? statSync(path) : undefined;
  if (!stats?.isFile() || stats.size > 1 << 20) return false;
  if (/^opsynth\.(ya?ml|json)$/.test(basename(path))) return true;
  const text = readText(path);
  return /^source\s*:/m.test(text) && !/^kind\s*:/m.test(text);
}

/** The objects that a cluster would get. An output folder is taken as it is, since rendering it again could undo an edit. */
function loadSide(path: string, install: OperatorOptions | undefined, warn: Warn): readonly Manifest[] {
  const projectFile = projectFileOf(path);
  if (projectFile) {
    const { operator, lockChange } = loadProject(projectFile);
    if (lockChange) {
      const cause = `${LOCK_FILE} does not list its sources, so any that it lacks is taken at today's version`;
      warn({ place: projectFile, cause, remedy: 'build and commit the lock, or compare the output folders' });
    }
    return operator.render().objects;
  }
  const source = loadSource(path);
  source.warnings.forEach(warn);
  return existsSync(path) && statSync(path).isDirectory() && readOutputIndex(path)
    ? source.objects
    : operatorOf(source, install).render().objects;
}
