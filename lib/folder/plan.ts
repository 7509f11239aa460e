/** Works out what must change in an output folder, or in a folder of them. A build then does it, and a check reports it. */
import { join, posix } from 'node:path';
import { readIfThere, statIfThere } from '../base/files';
import { listedByMerge, unlistedFiles } from './leftovers';
import { formatOutputIndex, indexIn, OUTPUT_INDEX, type OutputIndex } from './output-index';

/** A function reads content that is too much to keep in memory. */
export type Content = string | Buffer | (() => Buffer);

/** Every file to write, indexes included, by its path below the root. */
export type Tree = ReadonlyMap<string, Content>;

interface Change {
  readonly path: string;
  /** Whether there is a plain file already. */
  readonly exists: boolean;
  /** Absent if the file is to be deleted. */
  readonly content?: Content;
}

export interface Plan {
  readonly root: string;
  readonly tree: Tree;
  /** The indexes that earlier builds left, by their paths. */
  readonly indexes: ReadonlyMap<string, OutputIndex>;
  /** The paths that earlier builds wrote. */
  readonly ours: ReadonlySet<string>;
  readonly changes: readonly Change[];
  /** Files that look like ours, but are on no list, and so stay. */
  readonly unlisted: readonly string[];
}

export function bytesOf(content: Content): Buffer {
  return typeof content === 'function' ? content() : typeof content === 'string' ? Buffer.from(content) : content;
}

export function isIndex(path: string): boolean {
  return posix.basename(path) === OUTPUT_INDEX;
}

/** The paths of a tree, without its indexes. */
export function filesOf(tree: Tree): string[] {
  return [...tree.keys()].filter((path) => !isIndex(path));
}

/** The paths of an index, from the root. */
export function pathsFrom(indexPath: string, paths: readonly string[]): string[] {
  return paths.map((path) => indexPath.slice(0, -OUTPUT_INDEX.length) + path);
}

/** The folders between the root and a file, the innermost first. */
export function parentsOf(path: string): string[] {
  return path.includes('/') ? [posix.dirname(path), ...parentsOf(posix.dirname(path))] : [];
}

/** The first of a path's folders that is a link or a file. */
export function obstacleTo(root: string, path: string): string | undefined {
  return parentsOf(path)
    .reverse()
    .find((parent) => statIfThere(join(root, parent))?.isDirectory() === false);
}

/**
 * Adds the indexes to the files of some output folders, which are given by their paths below the root: '' is the root itself.
 * A folder without files is left as it is. One that an earlier build wrote, and that is not given, is deleted.
 */
export function treeOf(folders: ReadonlyMap<string, Tree | undefined>, project?: string): Tree {
  const tree = new Map<string, Content>();
  const nested = [...folders].filter(([folder]) => folder !== '');
  for (const [folder, files] of nested) {
    for (const [path, content] of files ?? []) tree.set(`${folder}/${path}`, content);
    if (files) tree.set(`${folder}/${OUTPUT_INDEX}`, formatOutputIndex(files.keys(), project));
  }
  const own = folders.get('') ?? new Map<string, string>();
  const listed = [...own.keys(), ...nested.map(([folder]) => `${folder}/${OUTPUT_INDEX}`)];
  return new Map([...own, ...tree, [OUTPUT_INDEX, formatOutputIndex(listed, project)]]);
}

/** The output folders that earlier builds wrote below the root. After a merge, those of both sides. */
export function foldersBuiltIn(root: string): string[] {
  return (indexIn(root)?.paths ?? []).filter(isIndex).map(posix.dirname);
}

/** `claimed` are paths that count as written by an earlier build, though no index lists them. */
export function planChanges(root: string, tree: Tree, claimed: readonly string[] = []): Plan {
  const wantedIndexes = [...tree.keys()].filter(isIndex);
  const untouched = new Set(String(tree.get(OUTPUT_INDEX) ?? '').split('\n'));
  const [ours, indexes] = [new Set<string>(), new Map<string, OutputIndex>()];
  const own = (path: string): void => {
    if (ours.has(path) || (isIndex(path) && untouched.has(path) && !tree.has(path))) return;
    ours.add(path);
    const index = isIndex(path) && !obstacleTo(root, path) && indexIn(join(root, posix.dirname(path)));
    if (!index) return;
    indexes.set(path, index);
    pathsFrom(path, index.paths).forEach(own);
  };
  [...wantedIndexes, ...claimed].forEach(own);

  const isUnknown = (path: string): boolean => !ours.has(path) && !tree.has(path) && !untouched.has(path);
  const unlisted = unlistedFiles(root, wantedIndexes.map(posix.dirname), isUnknown);
  if (unlisted.length > 0) for (const path of wantedIndexes) pathsFrom(path, listedByMerge(root, path)).forEach(own);

  const written = [...tree].flatMap(([path, content]) => {
    const old = readIfThere(join(root, path));
    return isSame(old, content) ? [] : [{ path, content, exists: old !== undefined }];
  });
  const deleted = [...ours]
    .filter((path) => !tree.has(path) && !obstacleTo(root, path))
    .map((path) => ({ path, exists: statIfThere(join(root, path))?.isFile() ?? false }));
  const changes = [...written, ...deleted.filter(({ exists }) => exists)];
  return { root, tree, indexes, ours, changes, unlisted: unlisted.filter(isUnknown) };
}

/** git may check text out with CRLF. Writing it again with LF would make git list the file as modified. */
function isSame(old: Buffer | undefined, content: Content): boolean {
  if (old === undefined) return false;
  const bytes = bytesOf(content);
  const withLf = (buffer: Buffer): string => buffer.toString('latin1').replaceAll('\r\n', '\n');
  return old.equals(bytes) || (old.includes('\r\n') && withLf(old) === withLf(bytes));
}
