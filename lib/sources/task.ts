/** Loading is synchronous, as cdk8s needs, and yet the programs that many sources need run in parallel. */
import { OpsynthError } from '../base/errors';

/** A run of another program, such as Helm. */
export interface Command {
  readonly program: string;
  readonly args: readonly string[];
  readonly env: NodeJS.ProcessEnv;
  /** The file that takes its standard output. */
  readonly output: string;
}

export interface Outcome {
  /** `missing`: it is not on PATH. `stopped`: it ran too long, or printed more than a source may hold. */
  readonly end: 'done' | 'failed' | 'missing' | 'stopped';
  readonly stderr: string;
}

/** Work that yields the commands it needs, and is given their outcomes. `finish` runs it. */
export type Task<T> = Generator<readonly Command[], T, readonly Outcome[]>;

/** Results that the sources of one run share, so that nothing is read, downloaded or rendered twice. */
export class Memo {
  private readonly values = new Map<string, unknown>();
  private readonly started = new Set<string>();

  public once<T>(key: string, compute: () => T): T {
    if (!this.values.has(key)) this.values.set(key, compute());
    return this.values.get(key) as T;
  }

  /** Runs the task, or waits for one with the same key that has started already. */
  public *shared<T>(key: string, task: Task<T>): Task<T> {
    while (this.started.has(key)) yield [];
    if (!this.values.has(key)) {
      this.started.add(key);
      try {
        this.values.set(key, yield* task);
      } finally {
        this.started.delete(key);
      }
    }
    return this.values.get(key) as T;
  }
}

/** A task that needs no other program. */
// eslint-disable-next-line require-yield
export function* plain<T>(compute: () => T): Task<T> {
  return compute();
}

/** Several tasks as one, whose commands run side by side. The first error ends them all. */
export function* together<T>(tasks: readonly Task<T>[]): Task<T[]> {
  try {
    let steps = tasks.map((task) => task.next([]));
    while (steps.some(({ done }) => !done)) {
      const outcomes = [...(yield steps.flatMap((step) => (step.done ? [] : step.value)))];
      steps = steps.map((step, index) =>
        step.done ? step : tasks[index]!.next(outcomes.splice(0, step.value.length)),
      );
    }
    return steps.map(({ value }) => value as T);
  } finally {
    for (const task of tasks) task.return(undefined as T);
  }
}

export function finish<T>(task: Task<T>): T {
  try {
    let step = task.next([]);
    while (!step.done) step = task.next(step.value.length === 0 ? [] : run(step.value));
    return step.value;
  } finally {
    task.return(undefined as T);
  }
}

function run(commands: readonly Command[]): Outcome[] {
  const { spawnSync } = process.getBuiltinModule('node:child_process');
  // The answer has a pipe of its own, which nothing that NODE_OPTIONS loads can print into.
  const { output, error, signal, status } = spawnSync(process.execPath, [require.resolve('../sources/task-runner')], {
    input: JSON.stringify(commands),
    stdio: ['pipe', 'ignore', 'inherit', 'pipe'],
    encoding: 'utf8',
    maxBuffer: Infinity,
  });
  if (output?.[3]) return JSON.parse(output[3]) as Outcome[];
  const reason = error?.message ?? (signal ? `it got ${signal}` : `it exited with ${status}`);
  throw new OpsynthError(commands[0]!.program, `the process that runs it stopped: ${reason}`, 'run again');
}
