/** Loads what `review` and `verify` are given: a source, a project file or an output folder, or `REV:path` of one. */
import { existsSync, readdirSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { OpsynthError, type Problem } from '../../base/errors';
import { readOutputIndex } from '../../base/output-index';
import { sharingDocuments } from '../../base/read-yaml';
import { readText } from '../../base/text';
import type { Warn } from '../../diagnostics/warning';
import type { Manifest } from '../../kube/manifest';
import type { Operator } from '../../operator/operator';
import type { OperatorOptions } from '../../operator/options';
import type { Rendering } from '../../operator/rendering';
import type { Finding } from '../../review/finding';
import { isKustomizationFile } from '../../sources/kustomize';
import { loadSource } from '../../sources/load';
import { CONFIG_FILE, LOCK_FILE } from '../config';
import { operatorOf } from '../operator';
import { loadProject } from '../project';
import { namesRevision, Revision } from './git';

export interface Side {
  /** The objects that a cluster would get. */
  readonly objects: readonly Manifest[];
  /** The output folder that they were read from. */
  readonly folder?: string;
  /** The install that they were rendered as, where there is no such folder. */
  readonly rendering?: Rendering;
}

/** Runs `use` with a loader, and then removes the revisions that it copied. Its errors name `REV:path`, not the copy. */
export function withLoader<T>(warn: Warn, use: (loader: Loader) => T): T {
  const loader = new Loader(warn);
  try {
    return use(loader);
  } catch (error) {
    if (!(error instanceof OpsynthError)) throw error;
    const { place, cause, remedy } = loader.reworded(error.problem);
    throw new OpsynthError(place, cause, remedy);
  } finally {
    loader.close();
  }
}

export class Loader {
  private readonly revisions = new Map<string, Revision>();

  constructor(private readonly warn: Warn) {}

  /** @param install how to install a side that is a source */
  public load(side: string, install?: OperatorOptions): Side {
    return loadSide(this.pathOf(side), install, (problem) => this.warn(this.reworded(problem)));
  }

  /** The old side is undefined where its revision is older than the path. */
  public loadChange(oldSide: string, newSide: string, install?: OperatorOptions): [Side | undefined, Side] {
    if (oldSide === '-' && newSide === '-') {
      throw new OpsynthError('stdin', 'both sides are standard input', 'name a file for one of them');
    }
    const [oldRevision, newRevision] = [this.revisionOf(oldSide), this.revisionOf(newSide)];
    // A path that is nowhere else either is a typing mistake, which must not pass as a harmless first version.
    const isFirst =
      oldRevision?.exists === false &&
      (newRevision ? newRevision.path === oldRevision.path : existsSync(join(oldRevision.top, oldRevision.path)));
    if (isFirst) {
      this.warn({
        place: oldSide,
        cause: 'the revision does not have this path, so every object counts as new',
        remedy: 'if it was moved, name its old path',
      });
    }
    return sharingDocuments(() => [isFirst ? undefined : this.load(oldSide, install), this.load(newSide, install)]);
  }

  /** Where a side is on disk. A revision is copied first. */
  public pathOf(side: string): string {
    const revision = this.revisionOf(side);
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
    return revision ? checkOut(revision) : side;
  }

  /** The finding, with the file of the working tree in place of a revision's copy. It works after `close` too. */
  public readonly inWorkingTree = <T extends Finding>(finding: T): T =>
    finding.file === undefined
      ? finding
      : { ...finding, file: [...this.revisions.values()].reduce((file, one) => one.inWorkingTree(file), finding.file) };

  public reworded<T extends Problem>(problem: T): T {
    const inWords = (text: string): string =>
      [...this.revisions.values()].reduce((current, revision) => revision.inWords(current), text);
    return {
      ...problem,
      place: inWords(problem.place),
      cause: inWords(problem.cause),
      remedy: inWords(problem.remedy),
    };
  }

  public close(): void {
    for (const revision of this.revisions.values()) revision.remove();
  }

  private revisionOf(side: string): Revision | undefined {
    if (!this.revisions.has(side) && namesRevision(side)) this.revisions.set(side, new Revision(side));
    return this.revisions.get(side);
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
function loadSide(path: string, install: OperatorOptions | undefined, warn: Warn): Side {
  const projectFile = projectFileOf(path);
  if (projectFile) {
    const { operator, lockChange } = loadProject(projectFile);
    if (lockChange) {
      const cause = `${LOCK_FILE} does not list its sources, so any that it lacks is taken at today's version`;
      warn({ place: projectFile, cause, remedy: 'build and commit the lock, or compare the output folders' });
    }
    return rendered(operator);
  }
  const source = loadSource(path);
  source.warnings.forEach(warn);
  return existsSync(path) && statSync(path).isDirectory() && readOutputIndex(path)
    ? { objects: source.objects, folder: path }
    : rendered(operatorOf(source, install));
}

function rendered(operator: Operator): Side {
  const rendering = operator.render();
  return { objects: rendering.objects, rendering };
}
