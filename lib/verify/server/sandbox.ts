/** A private folder and the processes that run in it. None of them outlives this process, however it ends. */
import { spawn, type ChildProcess } from 'node:child_process';
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { onFile } from '../../base/errors';

/**
 * Each line of its input lists the processes that are running. The input ends when this process does, even by SIGKILL,
 * which no handler of ours would see.
 */
const WATCHDOG =
  'while read -r line; do pids=$line; done; [ -z "$pids" ] || kill -9 $pids; rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }';

export interface Child {
  readonly name: string;
  isRunning(): boolean;
  /** The last lines that it wrote. */
  lastWords(): string;
  stop(): Promise<void>;
}

export class Sandbox {
  /** Only this user may enter it. */
  public readonly folder = onFile(tmpdir(), () => mkdtempSync(resolve(tmpdir(), 'opsynth-verify-')));
  private readonly running = new Map<ChildProcess, Promise<void>>();
  private readonly watchdog = spawn('/bin/sh', ['-c', WATCHDOG, 'opsynth-watchdog', this.folder], {
    detached: true,
    env: { PATH: `/usr/bin:/bin:${process.env.PATH}` },
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  private readonly watchdogEnded = ending(this.watchdog);
  private isClosed = false;

  constructor() {
    this.watchdog.stdin.on('error', () => undefined);
  }

  /** The program sees no proxy, kubeconfig or ETCD_ setting. PATH and HOME are for a version manager's wrapper. */
  public start(program: string, args: readonly string[]): Child {
    if (this.isClosed) throw new Error('the sandbox is closed');
    const name = basename(program);
    const logFile = join(this.folder, `${name}.log`);
    const log = openSync(logFile, 'w');
    const env = { PATH: process.env.PATH, HOME: process.env.HOME, TMPDIR: this.folder };
    const child = spawn(program, args, { cwd: this.folder, env, stdio: ['ignore', log, log] });
    closeSync(log);
    let failure = '';
    child.on('error', ({ message }) => (failure = message));
    const ended = ending(child).then(() => {
      this.running.delete(child);
      this.tellWatchdog();
    });
    this.running.set(child, ended);
    this.tellWatchdog();
    return {
      name,
      isRunning: () => this.running.has(child),
      lastWords: () => failure || readFileSync(logFile, 'utf8').trim().split('\n').slice(-3).join(' ').slice(-600),
      stop: () => this.kill(child),
    };
  }

  public async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all([...this.running.keys()].map((child) => this.kill(child)));
    rmSync(this.folder, { recursive: true, force: true });
    this.watchdog.stdin.end();
    await this.watchdogEnded;
  }

  /** There is nothing to save, so no program is asked to shut down in order. */
  private async kill(child: ChildProcess): Promise<void> {
    if (child.pid !== undefined) child.kill('SIGKILL');
    await this.running.get(child);
  }

  private tellWatchdog(): void {
    this.watchdog.stdin.write(`${[...this.running.keys()].flatMap(({ pid }) => pid ?? []).join(' ')}\n`);
  }
}

function ending(child: ChildProcess): Promise<void> {
  return new Promise((done) => child.on('exit', () => done()).on('error', () => done()));
}
