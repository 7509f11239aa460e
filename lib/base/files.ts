/** Looks at the disk. Unlike `existsSync`, these fail where they may not look, and do not take that for absence. */
import {
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
  type Stats,
} from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { codeOf, onFile } from './errors';

function ifThere<T>(path: string, look: () => T): T | undefined {
  return onFile(path, () => {
    try {
      return look();
    } catch (error) {
      if (['ENOENT', 'ENOTDIR'].includes(codeOf(error) ?? '')) return undefined;
      throw error;
    }
  });
}

/** What is at the path, without following a link there. */
export function statIfThere(path: string): Stats | undefined {
  return ifThere(path, () => lstatSync(path, { throwIfNoEntry: false }));
}

/** What is in a plain file. */
export function readIfThere(file: string): Buffer | undefined {
  return statIfThere(file)?.isFile() ? ifThere(file, () => readFileSync(file)) : undefined;
}

/** The names in a folder, in an order that no locale changes. */
export function namesIn(folder: string): string[] {
  return ifThere(folder, () => readdirSync(folder).sort()) ?? [];
}

/** The absolute path with its links followed, as far as it exists. */
export function followLinks(path: string): string {
  return ifThere(path, () => realpathSync.native(path)) ?? join(followLinks(dirname(resolve(path))), basename(path));
}

/** Whether `path` is the folder, or lies below it. */
export function holds(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== '..' && !isAbsolute(way);
}

/** Makes new files, and then runs `last`. If any of it fails, none of the files stays. */
export function createFiles(files: ReadonlyMap<string, string | Buffer>, last?: () => void): void {
  const made: string[] = [];
  try {
    for (const [file, content] of files) {
      onFile(file, () => {
        const folder = mkdirSync(dirname(file), { recursive: true });
        if (folder) made.push(folder);
        writeFileSync(file, '', { flag: 'wx' });
        made.push(file);
        writeFileSync(file, content);
      });
    }
    last?.();
  } catch (error) {
    for (const path of made) rmSync(path, { recursive: true, force: true });
    throw error;
  }
}
