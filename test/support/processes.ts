import { spawn } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { basename, join } from 'node:path';
import { scratch } from './files';

/** Distinct loopback ports that were free a moment ago. */
export async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer());
  const ports = await Promise.all(
    servers.map(
      (server) => new Promise<number>((done) => server.listen(0, '127.0.0.1', () => done(server.address().port))),
    ),
  );
  await Promise.all(servers.map((server) => new Promise((done) => server.close(done))));
  return ports;
}

/** Polls until `probe` gives something truthy, and returns that. A probe that throws counts as not yet. */
export async function waitFor<T>(what: string, probe: () => T | Promise<T>, seconds = 120): Promise<T> {
  let failure = '';
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline;) {
    try {
      const result = await probe();
      if (result) return result;
    } catch (error) {
      failure = `: ${error.message}`;
    }
    await new Promise((done) => setTimeout(done, 200));
  }
  throw new Error(`gave up waiting for ${what}${failure}`);
}

/** Starts a server in the background. The test that starts it calls `stop`. */
export function startProcess(program: string, args: readonly string[], options: { env?: object; cwd?: string } = {}) {
  const logFile = join(scratch(), `${basename(program)}.log`);
  const log = openSync(logFile, 'a');
  const child = spawn(program, args, {
    cwd: options.cwd,
    env: { ...process.env, ...options.env },
    stdio: ['ignore', log, log],
  });
  closeSync(log);
  const exited = new Promise<number | null>((done) => child.on('exit', done).on('error', () => done(-1)));
  return {
    pid: child.pid,
    exited,
    running: () => child.exitCode === null && child.signalCode === null,
    log: () => readFileSync(logFile, 'utf8'),
    async stop(signal: NodeJS.Signals = 'SIGKILL') {
      child.kill(signal);
      await exited;
    },
  };
}

export type Server = ReturnType<typeof startProcess>;
