import { spawnSync } from 'node:child_process';
import { closeSync, existsSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export interface Job {
  readonly command: readonly string[];
  readonly env?: NodeJS.ProcessEnv;
  /** Runs before each measurement, and is not counted. */
  readonly before?: () => void;
}

export interface Cost {
  readonly seconds: number;
  /** Peak resident memory. */
  readonly mebibytes: number;
}

/** Only the parent of a process can ask for its peak memory, and Node cannot: GNU time does. */
const TIME = '/usr/bin/time';

const MOST_ROUNDS = Number(process.env.OPSYNTH_BENCH_ROUNDS) || Infinity;

function once({ command, env, before }: Job, scratch: string): Cost {
  before?.();
  const report = join(scratch, 'time.txt');
  const [program, ...args] =
    existsSync(TIME) && process.platform === 'linux' ? [TIME, '-f', '%M', '-o', report, ...command] : command;
  const stdout = openSync(join(scratch, 'stdout.txt'), 'w');
  const start = performance.now();
  const { status, stderr, error } = spawnSync(program!, args, {
    stdio: ['ignore', stdout, 'pipe'],
    env: { ...process.env, ...env },
    encoding: 'utf8',
    maxBuffer: 1 << 28,
  });
  const seconds = (performance.now() - start) / 1000;
  closeSync(stdout);
  if (error || status !== 0) throw new Error(`${command.join(' ')} failed: ${error?.message ?? stderr}`);
  return {
    seconds,
    mebibytes: program === TIME ? Number(readFileSync(report, 'utf8').trim().split('\n').at(-1)) / 1024 : NaN,
  };
}

function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1]!;
}

/** Runs the jobs in turns, as whole processes, so that a busy moment falls on all alike. Gives each one's medians. */
export function inTurns(jobs: readonly Job[], rounds: number, scratch: string): Cost[] {
  const costs = Array.from({ length: Math.min(rounds, MOST_ROUNDS) }, () => jobs.map((job) => once(job, scratch)));
  return jobs.map((_, index) => ({
    seconds: median(costs.map((round) => round[index]!.seconds)),
    mebibytes: median(costs.map((round) => round[index]!.mebibytes)),
  }));
}
