/** Adds to the parts of a side what their Flux and Argo CD objects install, and refuses a change that it could not read. */
import { existsSync } from 'node:fs';
import { dirname, join, parse, posix, resolve } from 'node:path';
import { OpsynthError } from '../../base/errors';
import { followLinks, statIfThere } from '../../base/files';
import { equal } from '../../base/json';
import { Memo } from '../../base/remember';
import { listed } from '../../base/words';
import type { Warn } from '../../diagnostics/warning';
import { identityOf, type Manifest } from '../../kube/object/manifest';
import { withoutRepeats } from '../../kube/object/read';
import { isKept, type Applier } from '../../kube/ordering/applier';
import { GITOPS_FOLDER } from '../../outputs/gitops/units';
import { isBundleFolder } from '../../sources/bundle/read';
import { expand, isExpandable, newScope, remoteBasesOf, type Unit, type Unread } from '../../sources/expansion/expand';
import { addressOf, homesOf } from '../../sources/expansion/home';
import { filesToExpand, readRoot, rootsIn } from '../../sources/expansion/roots';
import { Tree } from '../../sources/expansion/tree';
import { isChartFolder, isManifestName } from '../../sources/local/files';
import { isFolderThere, placesIn, type Part, type Pending } from './parts';
import { Repository } from './repository';
import type { Revision } from './revision';

export interface Side {
  /** As the user typed it. */
  readonly name: string;
  /** Where it is on the disk. */
  readonly path: string;
  readonly revision?: Revision;
}

interface Expanded {
  readonly parts: readonly Part[];
  /** By the folders of their parts. */
  readonly units: ReadonlyMap<string, Unit>;
  readonly unread: readonly Unread[];
}

const AS_WRITTEN = 'to take these objects as they are written, pass --no-expand';

export class Expansion {
  private readonly memo = new Memo();
  /** The addresses of the repository at hand, by the folder that is expanded. */
  private readonly homes = new Map<string, string[] | undefined>();
  /** The remote bases of the folders that were read here. */
  private readonly skipped = new WeakMap<Part, readonly Unread[]>();

  constructor(private readonly warn: Warn) {}

  /** Whether a side holds objects to expand outside any output folder, and all are plain manifests or kustomizations. */
  public static areSynced(sides: readonly Side[]): boolean {
    const isPlain = (path: string): boolean =>
      isFolderThere(path) ? !isChartFolder(path) && !isBundleFolder(path) : isManifestName(path) && existsSync(path);
    return (
      sides.every(({ path }) => isPlain(path)) &&
      sides.some(({ path }) => filesToExpand(path).length > 0) &&
      sides.every(({ path }) => placesIn(path).every(({ kind }) => kind !== 'project'))
    );
  }

  /** One for each cluster of each side. An absent side has none. */
  public pendingIn(sides: readonly (Side | undefined)[], environment: string | undefined): Pending[][] {
    const roots = rootsIn(sides.flatMap((side) => side?.path ?? [])).filter(
      ({ folder }) => environment === undefined || folder.split('/').includes(environment),
    );
    return sides.map((side) =>
      roots
        .filter(({ folder }) => side && (folder === '.' || isFolderThere(join(side.path, folder))))
        .map(({ folder, isFlat }) => ({ within: folder, load: () => this.read(side!, folder, isFlat) })),
    );
  }

  /** With nothing to compare, whatever cannot be expanded is refused. */
  public async expandOne(side: Side, parts: readonly Part[]): Promise<Part[]> {
    const now = await this.expandSide(side, parts);
    refuse(now.unread, 'cannot be expanded');
    for (const unit of now.units.values()) this.relayWarnings(unit);
    return [...now.parts];
  }

  public async expandPair(sides: readonly Side[], given: readonly (readonly Part[])[]): Promise<[Part[], Part[]]> {
    const old = await this.expandSide(sides[0]!, given[0]!);
    const now = await this.expandSide(sides[1]!, given[1]!);
    const changedIn = (side: Expanded, other: Expanded): Unread[] =>
      side.unread.filter(({ name, digest }) => !other.unread.some((one) => one.name === name && one.digest === digest));
    refuse([...changedIn(now, old), ...onOtherBranches(old, now)], 'has changed, and cannot be expanded');
    refuse(changedIn(old, now), `has changed, and cannot be expanded as it is in ${sides[0]!.name}`);
    for (const { name, problem } of now.unread) {
      const cause = `it is unchanged, and left out because it cannot be expanded: ${reasonOf(name, problem)}`;
      this.warn({ id: 'not-expanded', place: name, cause, remedy: problem.remedy });
    }
    for (const [folder, unit] of now.units) {
      const former = old.units.get(folder);
      const isSame = equal([former?.object, former?.installed?.objects], [unit.object, unit.installed?.objects]);
      this.relayWarnings({
        ...unit,
        warnings: unit.warnings.filter(({ id }) => !isSame || id === 'values-not-in-git'),
      });
    }
    // helm-controller uninstalls a release whose name, namespace or chart changes, so the two are not one part.
    const isReinstalled = (folder: string): boolean =>
      now.units.has(folder) &&
      now.units.get(folder)!.installed?.releaseKey !== old.units.get(folder)?.installed?.releaseKey;
    const before = old.parts.map((part) =>
      isReinstalled(part.folder) ? { ...part, folder: `${part.folder} (uninstalled)` } : part,
    );
    return [before, [...now.parts]];
  }

  private relayWarnings({ name, warnings }: Unit): void {
    for (const { id, place, cause, remedy } of warnings) {
      this.warn({ id, place: place === name ? name : `${name}: ${place}`, cause, remedy });
    }
  }

  private async read(side: Side, folder: string, isFlat: boolean): Promise<Part[]> {
    const path = join(side.path, folder);
    const disk = { top: parse(resolve(path)).root, isCopy: false, gaps: [] };
    const scope = newScope(folder, { homes: [], memo: this.memo }, this.warn);
    const objects = await readRoot(this.repositoryOf(side)?.tree ?? new Tree(disk), path, isFlat, scope);
    const part: Part = { folder, path, kind: 'manifests', objects, cluster: folder, warnings: [] };
    this.skipped.set(part, remoteBasesOf(scope));
    return [part];
  }

  private async expandSide(side: Side, given: readonly Part[]): Promise<Expanded> {
    const [parts, units, unread] = [[] as Part[], new Map<string, Unit>(), [] as Unread[]];
    for (const part of given) {
      const { objects } = part;
      unread.push(...(this.skipped.get(part) ?? []));
      // Those of an output folder only point at the folders beside them.
      if (!objects.some(isExpandable) || part.folder.split('/').includes(GITOPS_FOLDER)) {
        if (part.objects.length > 0) parts.push(part.folder === '.' ? { ...part, cluster: '.' } : part);
        continue;
      }
      const { tree, remotes = [] } = this.repositoryOf(side) ?? {};
      // The old side decides, so that a change of the address is not taken for the same repository.
      this.homes.set(part.folder, this.homes.get(part.folder) ?? (tree && homesOf(objects, tree, remotes)));
      const homes = this.homes.get(part.folder) ?? remotes.map(addressOf);
      const others = given.flatMap((other) => (other === part || this.skipped.has(other) ? [] : other.objects));
      const { own, units: found } = await expand(objects, { tree, homes, memo: this.memo, others });
      const inner = found.flatMap((unit): Part[] => {
        const folder = posix.join(
          part.folder,
          unit.name + (unit.installed?.destination ? `@${unit.installed.destination}` : ''),
        );
        units.set(folder, unit);
        unread.push(
          ...unit.unread.map((one) => ({
            ...one,
            name: part.folder === '.' ? one.name : `${part.folder}/${one.name}`,
          })),
        );
        if (!unit.installed) return [];
        const { objects: all, releases } = unit.installed;
        const cluster = part.folder + (unit.cluster && `@${unit.cluster}`);
        return [
          {
            folder,
            path: folder,
            kind: 'manifests',
            cluster,
            objects: all,
            releases,
            warnings: [],
            applier: applierOf(unit, found),
          },
        ];
      });
      const applied = new Map(
        inner.flatMap((one) => (one.cluster === part.folder ? one.objects : [])).map((one) => [identityOf(one), one]),
      );
      const rest: Manifest[] = withoutRepeats(own).filter((object) => !equal(applied.get(identityOf(object)), object));
      const cluster = part.cluster ?? (part.folder === '.' ? '.' : undefined);
      parts.push(...(rest.length > 0 ? [{ ...part, cluster, objects: rest }] : []), ...inner);
    }
    return { parts, units, unread };
  }

  /** Absent where no git repository holds the side. */
  private repositoryOf({ name, path, revision }: Side): { tree: Tree; remotes: string[] } | undefined {
    return this.memo.once(`repository ${name}`, () => {
      revision?.copyAll();
      const repository = revision?.repository ?? repositoryAround(name, path);
      const top = revision?.files ?? repository?.top;
      if (!repository || top === undefined) return undefined;
      const remotes = repository.ask(['config', '--get-regexp', '^remote\\..*\\.url$']).stdout.match(/(?<= ).+/g) ?? [];
      const gaps = revision?.gaps ?? repository.gaps();
      return { tree: new Tree({ top: followLinks(top), isCopy: revision !== undefined, gaps }), remotes };
    });
  }
}

function repositoryAround(name: string, path: string): Repository | undefined {
  try {
    return new Repository(name, isFolderThere(path) ? path : statIfThere(path) ? dirname(path) : '.');
  } catch (error) {
    if (error instanceof OpsynthError) return undefined;
    throw error;
  }
}

/** A unit that leaves git deletes nothing where the one that applied it leaves it in the cluster. */
function applierOf({ object, parent, installed }: Unit, units: readonly Unit[]): Applier {
  const { applier } = installed!;
  const controller = applier.controller === 'argocd' ? 'argocd' : 'kustomize-controller';
  const above = units.find(({ name }) => name === parent)?.installed?.applier ?? { controller };
  return isKept(object, above, false) && isKept(object, above, true) ? { ...applier, cascades: false } : applier;
}

/** The files at hand cannot stand for both of two branches. */
function onOtherBranches(old: Expanded, now: Expanded): Unread[] {
  return [...now.units].flatMap(([name, { branches }]) => {
    const former = old.units.get(name)?.branches ?? [];
    if (former.length === 0 || branches.every((branch) => former.includes(branch))) return [];
    const cause = `it follows ${listed(branches)} in place of ${listed(former)}`;
    return { name, digest: '', problem: { place: name, cause, remedy: 'review one branch against the other' } };
  });
}

function reasonOf(name: string, { place, cause }: Unread['problem']): string {
  return name.endsWith(place) ? cause : `${place}: ${cause}`;
}

function refuse([first, ...others]: readonly Unread[], fact: string): void {
  if (!first) return;
  const more =
    others.length > 0
      ? `. So it is with ${listed(
          others.map(({ name }) => name),
          50,
        )}`
      : '';
  const cause = `it ${fact}: ${reasonOf(first.name, first.problem)}${more}`;
  throw new OpsynthError(first.name, cause, `${first.problem.remedy}; ${AS_WRITTEN}`);
}
