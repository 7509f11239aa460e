/** Loads what a command is asked to judge: a source, a project, an output folder or a folder of them, or `REV:path` of one. */
import { join, resolve } from 'node:path';
import { OpsynthError, type Problem } from '../../base/errors';
import { followLinks, holds, statIfThere } from '../../base/files';
import { groupBy, unique } from '../../base/json';
import { together } from '../../base/run';
import type { ParsedChunks } from '../../base/yaml/read';
import { inputsOfProject } from '../../config/inputs';
import { readProject } from '../../config/read';
import type { Warn } from '../../diagnostics/warning';
import { filesBelow } from '../../folder/leftovers';
import { OUTPUT_INDEX } from '../../folder/output-index';
import type { OperatorOptions } from '../../operator/options/options';
import type { Finding, Review } from '../../review/finding';
import { inputsOfPath, isKustomizationFile } from '../../sources/kustomize/kustomize';
import { isManifestName } from '../../sources/local/files';
import { Expansion, type Side } from './expansion';
import { atFieldLines } from './lines';
import { isFolderThere, pendingIn, placesIn, type Part, type Pending, type Place } from './parts';
import type { Gap } from './repository';
import { namesRevision, Revision } from './revision';

/** Keeps the copies of revisions. Call `close` when the parts' paths are not needed any more. */
export class Sides {
  private readonly revisions: Revision[] = [];
  private readonly expansion?: Expansion;

  /**
   * @param install applies to sources. A project file and an output folder have made those choices already.
   * @param environment leaves out every part that is not in a folder of this name
   * @param expands whether Flux and Argo CD objects give further parts, with what they install
   */
  constructor(
    private readonly install: OperatorOptions | undefined,
    private readonly warn: Warn,
    private readonly environment?: string,
    expands = true,
  ) {
    if (expands) this.expansion = new Expansion((warning) => warn(this.reworded(warning)));
  }

  public async load(name: string): Promise<Part[]> {
    const parts = await this.inWords(async () => {
      const side = this.open(name);
      const loaded = await loadAll(this.pendingOf([side])[0]!);
      return this.expansion?.expandOne(side, loaded) ?? loaded;
    });
    this.requireEnvironment(name, parts.length);
    return parts;
  }

  public async loadPair(oldName: string, newName: string): Promise<[before: Part[], after: Part[]]> {
    const pairs = await this.mapPairs(oldName, newName, (before, after) => ({ before, after }));
    return [pairs.flatMap(({ before }) => before), pairs.flatMap(({ after }) => after)];
  }

  /** Loads both sides of one folder of parts, such as an environment, after another. Only what `use` returns stays in memory. */
  public mapPairs<T>(oldName: string, newName: string, use: (before: Part[], after: Part[]) => T): Promise<T[]> {
    return this.inWords(async () => {
      const { opened, sides } = this.openPair(oldName, newName);
      // A side that is one install is compared with the other side's only one, wherever that is.
      const folderOf = ({ within }: Pending): string => (sides.every(({ length }) => length === 1) ? '.' : within);
      const [olds, news] = [groupBy(sides[0]!, folderOf), groupBy(sides[1]!, folderOf)];
      const results: T[] = [];
      let count = 0;
      for (const folder of unique([...olds.keys(), ...news.keys()]).sort()) {
        const parsed: ParsedChunks = new Map();
        const loaded = await together([olds, news].map((side) => loadAll(side.get(folder) ?? [], parsed)));
        const [before, after] = (await this.expansion?.expandPair(opened, loaded)) ?? loaded;
        count += before!.length + after!.length;
        results.push(use(before!, after!));
      }
      this.requireEnvironment(newName, count);
      return results;
    });
  }

  /** A side has no parts where git shows that the path was added or deleted. Any other missing path is a typing mistake. */
  private openPair(oldName: string, newName: string): { opened: Side[]; sides: Pending[][] } {
    if (oldName === '-' && newName === '-') {
      throw new OpsynthError(
        'stdin',
        'both the old and the new version are standard input',
        'name a file for one of them',
      );
    }
    const [old, next] = [this.open(oldName), this.open(newName)];
    const isSame = isSamePath(old, next);
    const wasEmpty = (isSame || (!next.revision && isInWorkingTree(old))) && this.isEmpty(old);
    const isEmpty = isSame && this.isEmpty(next);
    const [added, deleted] = [wasEmpty && !isEmpty, isEmpty && !wasEmpty];
    if (added) this.reportAdded(old.name, old.revision!);
    if (deleted) {
      const cause = 'there is nothing at this path, so every object of the old version counts as removed';
      this.warn({ id: 'review-side-missing', place: newName, cause, remedy: 'if it was moved, name its new path' });
    }
    return { opened: [old, next], sides: this.pendingOf([added ? undefined : old, deleted ? undefined : next]) };
  }

  /** If one side is a folder that Flux or Argo CD syncs, both are read as such. */
  private pendingOf(sides: readonly (Side | undefined)[]): Pending[][] {
    const pending = sides.map((side) => (side ? this.pendingIn(side) : []));
    const isAsGiven = Object.values(this.install ?? {}).every((value) => value === undefined);
    return this.expansion && isAsGiven && Expansion.areSynced(sides.flatMap((side) => side ?? []))
      ? this.expansion.pendingIn(sides, this.environment)
      : pending;
  }

  /** Gives findings the files of the working tree and, with `fieldLines`, the worst of them the line of their field. */
  public located(review: Review, fieldLines = false): Review {
    const moved = <T extends Finding>(finding: T): T =>
      finding.file === undefined
        ? finding
        : { ...finding, file: this.revisions.reduce((file, revision) => revision.inWorkingTree(file), finding.file) };
    const findings = fieldLines ? atFieldLines(review.findings) : review.findings;
    return { ...review, findings: findings.map(moved), waived: review.waived.map(moved) };
  }

  public close(): void {
    for (const revision of this.revisions) revision.remove();
  }

  private requireEnvironment(name: string, parts: number): void {
    if (this.environment === undefined || parts > 0) return;
    const remedy = 'check the spelling of --env; name the project file or the folder that holds the environments';
    throw new OpsynthError(name, `it has no environment '${this.environment}' with an operator in it`, remedy);
  }

  private open(name: string): Side {
    if (!namesRevision(name)) return { name, path: name };
    const revision = new Revision(name);
    this.revisions.push(revision);
    return { name, path: revision.copyPath(), revision };
  }

  private reportAdded(name: string, { repository, path }: Revision): void {
    if (repository.ignores(path)) {
      const cause = `git ignores '${path}', so no revision has it`;
      throw new OpsynthError(name, cause, 'commit the output, or review the project file in its place');
    }
    const cause = 'the revision has nothing at this path, so every object counts as new';
    this.warn({ id: 'review-side-missing', place: name, cause, remedy: 'if it was moved, name its old path' });
  }

  /** Whether there is nothing, or a folder with only such files as a README. */
  private isEmpty(side: Side): boolean {
    const { path } = side;
    const counts = (file: string): boolean =>
      isManifestName(file) ||
      file.endsWith(OUTPUT_INDEX) ||
      isKustomizationFile(file) ||
      isFolderThere(join(path, file));
    const empty = isFolderThere(path) ? !filesBelow(path).some(counts) : !statIfThere(path);
    if (empty) this.refuseGaps(side, [path]);
    return empty;
  }

  private pendingIn(side: Side): Pending[] {
    const { name, path, revision } = side;
    const isLocal = name !== '-' && !path.includes('://');
    if (isLocal && !statIfThere(followLinks(path))) {
      this.refuseGaps(side, [path]);
      if (revision) throw new OpsynthError(name, `'${revision.name}' has no '${revision.path}'`, 'check the path');
      const remedy = "check the path; for a git revision, write 'REV:path', as in main:dist";
      throw new OpsynthError(name, 'no such file or folder', remedy);
    }
    const places = placesIn(path);
    if (isLocal && this.revisions.length > 0) {
      const referring = places.flatMap(referringFiles);
      if (referring.length > 0) revision?.copyAll();
      const own = places[0]?.kind === 'project' && places[0].folder === '.' ? places[0].path : path;
      this.refuseGaps(side, [own]);
      this.refuseGaps(side, referring.flatMap(namedBy));
    }
    return places.flatMap((place) =>
      pendingIn(place, this.install, (warning) => this.warn(this.reworded(warning)), this.environment),
    );
  }

  /** What is missing from the disk would pass as empty, and what lies outside a revision's copy would be read as it is today. */
  private refuseGaps({ name, revision }: Side, inputs: readonly string[]): void {
    if (inputs.length === 0) return;
    const paths = inputs.flatMap((input) => [resolve(input), followLinks(input)]);
    const gaps: readonly Gap[] = revision?.gaps ?? this.revisions[0]?.repository.gaps() ?? [];
    const gap = gaps.find(({ path }) => paths.some((input) => holds(input, path) || holds(path, input)));
    if (gap) throw new OpsynthError(name, gap.cause, gap.remedy);
    const top = revision?.repository.top;
    const today = top && paths.find((path) => holds(top, path) && !holds(revision.files, path));
    if (today) {
      const cause = `it names ${today}, which is in the working tree and not in the revision`;
      throw new OpsynthError(name, cause, 'make that path relative, or compare the output folders');
    }
  }

  private reworded<T extends Problem>(problem: T): T {
    const say = (text: string): string => this.revisions.reduce((said, revision) => revision.inWords(said), text);
    return { ...problem, place: say(problem.place), cause: say(problem.cause), remedy: say(problem.remedy) };
  }

  private async inWords<T>(action: () => Promise<T>): Promise<T> {
    try {
      return await action();
    } catch (error) {
      if (!(error instanceof OpsynthError)) throw error;
      const { place, cause, remedy } = this.reworded(error.problem);
      throw new OpsynthError(place, cause, remedy);
    }
  }
}

async function loadAll(pending: readonly Pending[], parsed?: ParsedChunks): Promise<Part[]> {
  return (await together(pending.map((one) => one.load(parsed)))).flat();
}

/** Whether the old side is a revision of the new side's path. */
function isSamePath({ revision }: Side, next: Side): boolean {
  if (!revision || next.revision) return revision !== undefined && revision.path === next.revision?.path;
  const { top } = revision.repository;
  return top !== undefined && followLinks(join(top, revision.path)) === followLinks(next.path);
}

function isInWorkingTree({ revision }: Side): boolean {
  const top = revision?.repository.top;
  return top !== undefined && statIfThere(join(top, revision!.path)) !== undefined;
}

/** The project files and kustomizations of a place, which may name any other file of the repository. */
function referringFiles({ kind, path }: Place): string[] {
  if (kind !== 'source') return kind === 'project' ? [path] : [];
  return (isFolderThere(path) ? filesBelow(path).map((file) => join(path, file)) : [path]).filter(isKustomizationFile);
}

function namedBy(file: string): string[] {
  if (isKustomizationFile(file)) return inputsOfPath(file);
  return inputsOfProject(readProject(file));
}
