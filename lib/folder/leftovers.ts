/** Finds generated files that no index lists. A merge leaves those, when the index is taken from one of its sides. */
import { join, posix } from 'node:path';
import { namesIn, readIfThere, statIfThere } from '../base/files';
import { runSync } from '../base/run';
import { isGenerated, OUTPUT_FOLDERS } from './layout';
import { isCombined, OUTPUT_INDEX, parseOutputIndex } from './output-index';

/** The files below one of the root's folders. Links and hidden folders are not followed. */
export function filesBelow(root: string, folder = '.'): string[] {
  return namesIn(join(root, folder)).flatMap((name) => {
    const path = posix.join(folder, name);
    if (!statIfThere(join(root, path))?.isDirectory()) return [path];
    return name.startsWith('.') ? [] : filesBelow(root, path);
  });
}

/** An output folder may also hold a whole repository, so only the places where a build writes are searched. */
export function unlistedFiles(
  root: string,
  folders: readonly string[],
  isUnknown: (path: string) => boolean,
): string[] {
  const hasIndex = (folder: string): boolean => statIfThere(join(root, folder, OUTPUT_INDEX)) !== undefined;
  const files = folders.filter(hasIndex).flatMap((folder) => {
    const names = namesIn(join(root, folder));
    const subfolders = names.filter((name) => OUTPUT_FOLDERS.includes(name)).map((name) => posix.join(folder, name));
    return [
      ...names.filter(isCombined).map((name) => posix.join(folder, name)),
      ...subfolders
        .filter((one) => statIfThere(join(root, one))?.isDirectory() && !hasIndex(one))
        .flatMap((one) => filesBelow(root, one)),
    ];
  });
  const otherFolders = folders.length > 1 ? filesBelow(root).filter((path) => path.endsWith(`/${OUTPUT_INDEX}`)) : [];
  return [
    ...files.filter((path) => isUnknown(path) && isGenerated(readIfThere(join(root, path)))),
    ...otherFolders.filter(isUnknown),
  ];
}

/** While git is merging, rebasing or picking a commit, what the two sides have in an index. Otherwise nothing. */
export function listedByMerge(root: string, indexPath: string): string[] {
  const listedAt = (revision: string): readonly string[] | undefined => {
    const name = `${revision}:./${indexPath}`;
    const { end, stdout } = runSync('git', ['cat-file', 'blob', name], { cwd: root });
    return end === 'done' ? parseOutputIndex(String(stdout), name).paths : undefined;
  };
  const theirs = listedAt('MERGE_HEAD') ?? listedAt('REBASE_HEAD') ?? listedAt('CHERRY_PICK_HEAD');
  return theirs ? [...theirs, ...(listedAt('HEAD') ?? [])] : [];
}
