/** Lets one run at a time write a folder. A run's lock is also where it stages its files, so a dead run leaves one thing behind. */
import { randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { codeOf, OpsynthError } from '../base/errors';
import { sha256 } from '../base/hash';
import { sleep } from '../base/text';

const WORK_FOLDER = /^\.opsynth-work-(\w+)-(\d+)-\w+$/;
/** Staging takes seconds. A process on another machine, or one whose number was reused, cannot be asked, so age decides. */
const ABANDONED_AFTER = 60_000;

function isRunning(pid: number): boolean {
  try {
    process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === 'EPERM';
  }
  try {
    // A killed process stays listed until its parent collects it.
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return true;
  }
}

function isAbandoned(path: string, machine: string, pid: number, ownMachine: string): boolean {
  const changed = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  return Date.now() - changed > ABANDONED_AFTER || (machine === ownMachine && !isRunning(pid));
}

/** Each run announces itself and then looks for others, so of two that meet, at least one steps back. */
export function withFolderLock<T>(folder: string, action: (staging: string) => T): T {
  const machine = sha256(hostname()).slice(0, 8);
  const own = `.opsynth-work-${machine}-${process.pid}-${randomBytes(4).toString('hex')}`;
  const staging = join(folder, own);
  for (const deadline = Date.now() + 2 * ABANDONED_AFTER; Date.now() < deadline; sleep(10 + Math.random() * 90)) {
    mkdirSync(staging, { recursive: true });
    try {
      const rivals = readdirSync(folder).filter((name) => {
        const [, theirMachine, pid] = (name !== own && WORK_FOLDER.exec(name)) || [];
        if (!theirMachine) return false;
        if (!isAbandoned(join(folder, name), theirMachine, Number(pid), machine)) return true;
        rmSync(join(folder, name), { recursive: true, force: true });
        return false;
      });
      if (rivals.length === 0) return action(staging);
    } finally {
      rmSync(staging, { recursive: true, force: true });
    }
  }
  throw new OpsynthError(folder, 'another run is still writing this folder', 'wait for it to end, and build again');
}
