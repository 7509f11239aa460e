/** Replaces our files in an output folder, and no one else's. */
import { existsSync, lstatSync, mkdirSync, readFileSync, renameSync, rmdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { onFile, OpsynthError } from '../base/errors';
import { formatOutputIndex, isSafePath, OUTPUT_INDEX, readOutputIndex } from '../base/output-index';
import { withFolderLock } from './folder-lock';
import { HEADER, type Files } from './output';

/** The folders between the output folder and a file, the innermost first. */
function parentsOf(path: string): string[] {
  return path.includes('/') ? [dirname(path), ...parentsOf(dirname(path))] : [];
}

/** What is in the file; undefined when there is none. */
export function readIfThere(file: string): Buffer | undefined {
  return existsSync(file) && lstatSync(file).isFile() ? readFileSync(file) : undefined;
}

function isBehindLink(folder: string, path: string): string | undefined {
  return parentsOf(path)
    .reverse()
    .find((parent) => lstatSync(join(folder, parent), { throwIfNoEntry: false })?.isDirectory() === false);
}

/** The files that must be written. Refuses to write through a link, or over a file that is not ours. */
function changedFiles(folder: string, files: Files, ours: ReadonlySet<string>): string[] {
  const lowered = new Set<string>();
  return [...files]
    .filter(([path, content]) => {
      const file = join(folder, path);
      if (!isSafePath(path)) {
        throw new OpsynthError(
          JSON.stringify(path),
          'a name in the source gives a path outside the output folder',
          'rename that object',
        );
      }
      if (lowered.has(path.toLowerCase())) {
        throw new OpsynthError(file, 'two outputs have this path, apart from case', 'rename one of the objects');
      }
      lowered.add(path.toLowerCase());
      const blocked = isBehindLink(folder, path);
      if (blocked) {
        throw new OpsynthError(
          join(folder, blocked),
          'it is a link or a file, where opsynth needs a folder of its own',
          'move it, or choose another output folder',
        );
      }
      const stats = lstatSync(file, { throwIfNoEntry: false });
      const old = stats?.isFile() ? readFileSync(file) : undefined;
      if (old?.equals(Buffer.from(content))) return false;
      if (stats && (!old || !(ours.has(path) || old.subarray(0, HEADER.length - 1).toString() === HEADER.trimEnd()))) {
        throw new OpsynthError(
          file,
          'opsynth did not write this, and will not replace it',
          'move it, or choose another output folder',
        );
      }
      return true;
    })
    .map(([path]) => path);
}

/**
 * Everything is staged first, so a full disk changes nothing. Then the files are renamed into place. Meanwhile the index
 * lists both the old files and the new, so if the run is killed there, the next one knows them all and finishes the job.
 */
export function writeFolder(folder: string, files: Files): void {
  onFile(folder, () =>
    withFolderLock(folder, (staging) => {
      const before = readOutputIndex(folder) ?? [];
      const changed = changedFiles(folder, files, new Set(before));
      const stale = before.filter((path) => !files.has(path));
      const index = formatOutputIndex(files.keys());
      if (changed.length === 0 && readIfThere(join(folder, OUTPUT_INDEX))?.toString() === index) return;

      // Only the index is flushed: given that, the next run repairs any file that a power cut has spoilt.
      changed.forEach((path, number) => writeFileSync(join(staging, String(number)), files.get(path)!));
      writeFileSync(join(staging, 'both'), formatOutputIndex([...files.keys(), ...stale]), { flush: true });
      writeFileSync(join(staging, 'new'), index, { flush: true });
      for (const parent of new Set(changed.map(dirname))) mkdirSync(join(folder, parent), { recursive: true });

      renameSync(join(staging, 'both'), join(folder, OUTPUT_INDEX));
      // On a file system that ignores case, a stale name may be a new file's too, so the stale ones go first.
      for (const path of stale) remove(folder, path, changed);
      changed.forEach((path, number) => renameSync(join(staging, String(number)), join(folder, path)));
      renameSync(join(staging, 'new'), join(folder, OUTPUT_INDEX));
    }),
  );
}

function remove(folder: string, path: string, coming: readonly string[]): void {
  if (isBehindLink(folder, path)) return;
  if (lstatSync(join(folder, path), { throwIfNoEntry: false })?.isFile()) rmSync(join(folder, path));
  for (const parent of parentsOf(path).filter((one) => !coming.some((other) => other.startsWith(`${one}/`)))) {
    try {
      rmdirSync(join(folder, parent));
    } catch {
      // It still holds something.
    }
  }
}
