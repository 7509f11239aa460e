/** Runs other programs, such as Helm, kustomize and git. */
import { execFile, spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import pLimit from 'p-limit';
import { codeOf, onFile, OpsynthError } from './errors';
import { LIMITS } from './limits';

interface RunOptions {
  readonly env?: NodeJS.ProcessEnv;
  readonly cwd?: string;
  /** For its standard input. */
  readonly input?: string;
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
    })
      // A program that fails early does not read its input.
      .stdin?.on('error', () => undefined)
      .end(options.input);
  return onFreeCore(() => new Promise(start));
}

/** For a program whose answer is needed before anything else can go on. */
export function runSync(program: string, args: readonly string[], options: RunOptions = {}): Outcome {
  const { error, status, stdout, stderr } = spawnSync(program, args, withDefaults(options));
  const end = ENDS[codeOf(error) ?? ''] ?? (status === 0 ? 'done' : 'failed');
  return { end, stdout: stdout ?? Buffer.alloc(0), stderr: String(stderr ?? '') || (error?.message ?? '') };
}

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
const scratches = new Set<string>();
let scratchUsers = 0;

function removeScratches(signal: NodeJS.Signals): void {
  for (const folder of scratches) rmSync(folder, { recursive: true, force: true, maxRetries: 2 });
  for (const name of SIGNALS) process.off(name, removeScratches);
  if (process.listenerCount(signal) === 0) process.kill(process.pid, signal);
}

/** Lets `fill` write a program's files into a temporary folder, which is removed after `use`, or when a signal ends the process. */
export async function inScratch<T>(fill: (folder: string) => void, use: (folder: string) => Promise<T>): Promise<T> {
  let folder = '';
  if (scratchUsers++ === 0) for (const name of SIGNALS) process.on(name, removeScratches);
  try {
    try {
      onFile(tmpdir(), () => {
        folder = mkdtempSync(join(tmpdir(), 'opsynth-'));
        scratches.add(folder);
        fill(folder);
      });
    } catch (error) {
      if (!(error instanceof OpsynthError) || error.problem.place !== tmpdir()) throw error;
      throw new OpsynthError(
        tmpdir(),
        `the temporary folder cannot be written: ${error.problem.cause}`,
        'set TMPDIR to another',
      );
    }
    return await use(folder);
  } finally {
    if (scratches.delete(folder)) rmSync(folder, { recursive: true, force: true });
    // A signal that came during synchronous work is heard in the next full turn of the event loop, and only by a listener.
    await setImmediate().then(() => setImmediate());
    if (--scratchUsers === 0) for (const name of SIGNALS) process.off(name, removeScratches);
  }
}

/** As `Promise.all`, but all have ended before it throws, and the error is the first in the list, not the first in time. */
export async function together<T>(promises: readonly Promise<T>[]): Promise<T[]> {
  return (await Promise.allSettled(promises)).map((outcome) => {
    if (outcome.status === 'rejected') throw outcome.reason;
    return outcome.value;
  });
}
