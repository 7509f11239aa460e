/** Reads and writes opsynth.lock, and keeps what another run or another branch has put there. */
import { existsSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { onFile, OpsynthError } from '../base/errors';
import { groupBy, unique } from '../base/json';
import { readText } from '../base/text';
import { folderOf } from '../config/failures';
import { withFolderLock } from '../folder/folder-lock';
import { formatLock, ownerKey, parseLock, type LockEntry } from './format';

/** A conflict as git marks it: our lines, those of the common ancestor if git shows them, and their lines. */
const CONFLICT = /^<{7}.*\n([^]*?)(?:^\|{7}.*\n[^]*?)?^={7}\n([^]*?)^>{7}.*\n?/gm;

export class LockFile {
  /** As they were when the run began. */
  public readonly entries: readonly LockEntry[];
  private readonly isConflicted: boolean;

  constructor(public readonly path: string) {
    const text = existsSync(path) ? readText(path) : undefined;
    const sides = unique(['$1', '$2'].map((side) => text?.replace(CONFLICT, side)));
    const [ours = [], theirs = ours] = sides.map((side) => (side === undefined ? [] : parseLock(side, path)));
    this.isConflicted = sides[0] !== text;
    this.entries = merge([], ours, theirs, (owner) => {
      const cause = `it has a merge conflict, and the two sides lock ${owner} differently`;
      return new OpsynthError(path, cause, "keep one side, then run 'opsynth update' if you need to");
    });
  }

  /** Whether writing these entries would change nothing. */
  public holds(entries: readonly LockEntry[]): boolean {
    return !this.isConflicted && formatLock(entries) === formatLock(this.entries);
  }

  /** @param approve is called once nothing else can go wrong, and throws to keep the file as it is */
  public write(entries: readonly LockEntry[], approve?: () => void): void {
    const { path } = this;
    const conflict = (owner: string): OpsynthError =>
      new OpsynthError(path, `another run has locked ${owner} differently since this one began`, 'run again');
    onFile(path, () =>
      withFolderLock(dirname(path), (staging) => {
        const merged = merge(this.entries, entries, new LockFile(path).entries, conflict);
        const staged = join(staging, basename(path));
        writeFileSync(staged, formatLock(merged), { flush: true });
        approve?.();
        if (merged.length === 0) rmSync(path, { force: true });
        else renameSync(staged, path);
      }),
    );
  }
}

/** For each operator in each environment, the entries of the side that has changed them. */
function merge(
  base: readonly LockEntry[],
  ours: readonly LockEntry[],
  theirs: readonly LockEntry[],
  conflict: (owner: string) => OpsynthError,
): LockEntry[] {
  const sides = [base, ours, theirs].map((entries) => groupBy(entries, ownerKey));
  return unique([...ours, ...theirs].map(ownerKey)).flatMap((key) => {
    const [old = [], own = [], other = []] = sides.map((side) => side.get(key));
    const [oldText, ownText, otherText] = [old, own, other].map(formatLock);
    if (ownText === oldText) return other;
    if (otherText === oldText || otherText === ownText) return own;
    const owner = folderOf((own[0] ?? other[0])!);
    throw conflict(owner ? `'${owner}'` : 'the operator');
  });
}
