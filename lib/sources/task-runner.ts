/** The program that task.ts runs: commands on standard input, and their outcomes on descriptor 3. */
import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { codeOf } from '../base/errors';
import { LIMITS } from '../base/limits';
import { readText } from '../base/text';
import type { Command, Outcome } from './task';

const TIMEOUT_MS = 10 * 60_000;

function run({ program, args, env, output }: Command): Promise<Outcome> {
  return new Promise((done) => {
    const options = { env, encoding: 'buffer', maxBuffer: LIMITS.sourceBytes, timeout: TIMEOUT_MS } as const;
    execFile(program, args, options, (error, stdout, stderr) => {
      if (!error) writeFileSync(output, stdout);
      const isStopped = error?.killed === true || codeOf(error) === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER';
      const end = !error ? 'done' : codeOf(error) === 'ENOENT' ? 'missing' : isStopped ? 'stopped' : 'failed';
      done({ end, stderr: stderr.toString('utf8', 0, 1 << 16) || (codeOf(error) ?? '') });
    }).stdin?.end();
  });
}

async function main(): Promise<void> {
  const waiting = (JSON.parse(readText('-')) as Command[]).entries();
  const outcomes: Outcome[] = [];
  const work = async (): Promise<void> => {
    for (const [index, command] of waiting) outcomes[index] = await run(command);
  };
  await Promise.all(Array.from({ length: availableParallelism() }, work));
  writeFileSync(3, JSON.stringify(outcomes));
}

void main();
