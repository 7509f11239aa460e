/** Runs other programs, such as Helm, kustomize and git. */
import { execFile, spawnSync } from 'node:child_process';
import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import { codeOf } from './errors';
import { LIMITS } from './limits';

export interface RunOptions {
  readonly env?: NodeJS.ProcessEnv;
  readonly cwd?: string;
  /** @default - as much as a source may hold */
  readonly maxBuffer?: number;
  /** In milliseconds. @default - ten minutes */
  readonly timeout?: number;
}

export interface Outcome {
  /** `missing`: the program is not on PATH. `too-long` and `too-large`: it was stopped for its time or for its output. */
  readonly end: 'done' | 'failed' | 'missing' | 'too-long' | 'too-large';
  readonly stdout: Buffer;
  /** What the program printed there, or else why it did not run. */
  readonly stderr: string;
}

const ENDS: Readonly<Record<string, Outcome['end']>> = {
  ENOENT: 'missing',
  ETIMEDOUT: 'too-long',
  ENOBUFS: 'too-large',
  ERR_CHILD_PROCESS_STDIO_MAXBUFFER: 'too-large',
};

const onFreeCore = pLimit(availableParallelism());

function withDefaults<T extends RunOptions>(options: T): T {
  return { env: process.env, maxBuffer: LIMITS.sourceBytes, timeout: 10 * 60_000, ...options };
}

/** Waits until a core is free, so any number of runs may be asked for at once. */
export function run(program: string, args: readonly string[], options: RunOptions = {}): Promise<Outcome> {
  const start = (done: (outcome: Outcome) => void): void =>
    void execFile(program, args, { ...withDefaults(options), encoding: 'buffer' }, (error, stdout, stderr) => {
      const end = error ? (ENDS[codeOf(error) ?? ''] ?? (error.killed ? 'too-long' : 'failed')) : 'done';
      done({ end, stdout, stderr: String(stderr) || (codeOf(error) ?? '') });
    }).stdin?.end();
  return onFreeCore(() => new Promise(start));
}

/** For a program whose answer is needed before anything else can go on. */
export function runSync(
  program: string,
  args: readonly string[],
  options: RunOptions & { input?: string } = {},
): Outcome {
  const { error, status, stdout, stderr } = spawnSync(program, args, withDefaults(options));
  const end = ENDS[codeOf(error) ?? ''] ?? (status === 0 ? 'done' : 'failed');
  return { end, stdout: stdout ?? Buffer.alloc(0), stderr: String(stderr ?? '') || (error?.message ?? '') };
}

/** As `Promise.all`, but all have ended before it throws, and the error is the first in the list, not the first in time. */
export async function together<T>(promises: readonly Promise<T>[]): Promise<T[]> {
  return (await Promise.allSettled(promises)).map((outcome) => {
    if (outcome.status === 'rejected') throw outcome.reason;
    return outcome.value;
  });
}
