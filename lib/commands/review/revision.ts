/** Gives a side that is named as `REV:path` a place on disk. */
import { existsSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { isAbsolute, join, posix, relative, resolve, sep } from 'node:path';
import { onFile, OpsynthError } from '../../base/errors';
import { followLinks, holds } from '../../base/files';
import { Repository, UPDATE_SUBMODULES, type Entry, type Env, type Gap } from './repository';

/** Whether a side names a revision: it has a colon, and is neither a URL nor a path that exists. */
export function namesRevision(side: string): boolean {
  return /^[^:]+:(?!\/\/)/.test(side) && !isAbsolute(side) && !existsSync(side);
}

/** A tree of the repository or of a submodule, read into an index of its own. */
interface Listing {
  readonly entries: readonly Entry[];
  /** Where it is in the repository. */
  readonly path: string;
  readonly gitDir: string;
  copy(entries: readonly Entry[]): void;
}

const SETTINGS = ['sparseCheckout', 'splitIndex', 'fsmonitor', 'bare'].flatMap((key) => ['-c', `core.${key}=false`]);

function isAtOrBelow(path: string, folder: string): boolean {
  return folder === '.' || path === folder || path.startsWith(`${folder}/`);
}

/** The files of a revision, copied on demand to a temporary folder. The repository's own index and files stay untouched. */
export class Revision {
  public readonly name: string;
  public readonly repository: Repository;
  /** From the top of the repository. */
  public readonly path: string;
  /** The submodules and links of the copy whose content git could not give. */
  public readonly gaps: Gap[] = [];
  private readonly scratch: string;
  private readonly listing: Listing;
  private listings = 0;
  private isWhole = false;

  constructor(side: string) {
    // A colon may also stand inside braces, as in main@{10:30}.
    const [, name = side, given = ''] = /^((?:\{[^{}]*\}|[^:{])+):(.*)$/s.exec(side) ?? [];
    this.name = name;
    this.repository = new Repository(side);
    const { gitDir, prefix, top } = this.repository;
    const tree = this.repository.treeOf(name);
    const from = (base: string): string => posix.join(base, given.replaceAll(sep, '/'), '.');
    if (isAbsolute(given) || /^\.\.(\/|$)/.test(from(prefix))) {
      throw new OpsynthError(side, 'the path is not inside the repository', 'give a relative path');
    }
    this.scratch = followLinks(onFile(tmpdir(), () => mkdtempSync(join(tmpdir(), 'opsynth-review-'))));
    try {
      this.listing = this.list(gitDir, tree, '.');
    } catch (error) {
      this.remove();
      throw error;
    }
    // As in git, a path starts from the top unless it starts with a dot. One that is not there may be meant from here.
    const candidates = /^\.\.?([/\\]|$)/.test(given) ? [from(prefix)] : [from('.'), from(prefix)];
    this.path =
      candidates.find((path) => this.entriesFor(path).length > 0) ??
      candidates.find((path) => top !== undefined && existsSync(join(top, path))) ??
      candidates[0]!;
  }

  /** The top of the copy. */
  public get files(): string {
    return join(this.scratch, 'files');
  }

  /** Copies the side's path, and returns where that is. It is not there if the revision lacks it. */
  public copyPath(): string {
    const entries = this.entriesFor(this.path);
    // A link may lead anywhere in the revision.
    if (entries.some(({ kind }) => kind !== 'file')) this.copyAll();
    else this.listing.copy(entries);
    return join(this.files, this.path);
  }

  /** Copies the whole revision, with each submodule at the commit that the revision records. */
  public copyAll(): void {
    if (this.isWhole) return;
    this.isWhole = true;
    for (const link of this.copyWithSubmodules(this.listing)) {
      const path = join(this.files, link);
      if (existsSync(path) && holds(this.files, followLinks(path))) continue;
      const cause = `'${link}' is a link to something that '${this.name}' does not hold`;
      this.gaps.push({
        path,
        cause,
        remedy: 'commit what it leads to and make the link relative, or name that directly',
      });
    }
  }

  /** A message with `REV:path` for each path of the copy. */
  public inWords(text: string): string {
    return text.replaceAll(this.files + sep, () => `${this.name}:`).replaceAll(this.files, () => `${this.name}:.`);
  }

  /** Where a file of the copy is, or was, in the working tree. Any other file stays as it is. */
  public inWorkingTree(file: string): string {
    if (!file.startsWith(this.files + sep)) return file;
    return relative('.', join(this.repository.top ?? '.', relative(this.files, file)));
  }

  public remove(): void {
    rmSync(this.scratch, { recursive: true, force: true });
  }

  /** Those at or below the path, and the link or submodule that it leads through. */
  private entriesFor(path: string): Entry[] {
    return this.listing.entries.filter(
      (entry) => isAtOrBelow(entry.path, path) || (entry.kind !== 'file' && isAtOrBelow(path, entry.path)),
    );
  }

  private list(gitDir: string, tree: string, path: string): Listing {
    const folder = join(this.files, path);
    mkdirSync(folder, { recursive: true });
    const index = join(this.scratch, `index-${this.listings++}`);
    const env: Env = { GIT_DIR: gitDir, GIT_WORK_TREE: folder, GIT_INDEX_FILE: index, GIT_PREFIX: undefined };
    const git = (args: readonly string[], input?: string): void =>
      void this.repository.read([...SETTINGS, ...args], folder, env, input);
    git(['read-tree', '--no-recurse-submodules', tree]);
    const copy = (entries: readonly Entry[]): void =>
      git(['checkout-index', '--force', '-z', '--stdin'], entries.map((entry) => `${entry.path}\0`).join(''));
    return { entries: this.repository.entries(folder, env), path, gitDir, copy };
  }

  /** Returns the paths of the links. */
  private copyWithSubmodules(listing: Listing): string[] {
    listing.copy(listing.entries);
    return listing.entries.flatMap((entry) => {
      const path = posix.join(listing.path, entry.path);
      if (entry.kind !== 'submodule') return entry.kind === 'link' ? [path] : [];
      const gitDir = this.gitDirsOf(listing, entry).find(
        (one) =>
          this.repository.ask(['cat-file', '-e', `${entry.id}^{tree}`], { GIT_DIR: one, GIT_WORK_TREE: this.files }).ok,
      );
      if (gitDir) return this.copyWithSubmodules(this.list(gitDir, entry.id, path));
      this.gaps.push({
        path: join(this.files, path),
        cause: `'${path}' is a submodule, and this clone lacks its commit ${entry.id.slice(0, 12)}, which '${this.name}' records`,
        remedy: `${UPDATE_SUBMODULES}, and fetch that commit in it`,
      });
      return [];
    });
  }

  /** Where a submodule's commits may be: in its checkout, or else kept by the repository, or by a worktree's main one. */
  private gitDirsOf({ gitDir, path }: Listing, entry: Entry): string[] {
    const kept = [gitDir, resolve(gitDir, '../..')].map((folder) => join(folder, 'modules', entry.path));
    return [join(this.repository.top ?? gitDir, path, entry.path, '.git'), ...kept].filter((one) => existsSync(one));
  }
}
