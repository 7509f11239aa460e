/** The one crossing from asynchronous to synchronous. A cdk8s app cannot wait, so the work is done in a child process. */
import { spawnSync } from 'node:child_process';
import { deserialize, serialize } from 'node:v8';
import { OpsynthError } from '../base/errors';
import type { Answer, Calls } from './waited';

export function waitFor<Name extends keyof Calls>(
  name: Name,
  ...args: Parameters<Calls[Name]>
): Awaited<ReturnType<Calls[Name]>> {
  // The answer has a pipe of its own, which nothing that NODE_OPTIONS loads can print into.
  const { output, error, signal, status } = spawnSync(process.execPath, [require.resolve('./waited')], {
    input: serialize([name, ...args]),
    stdio: ['pipe', 'ignore', 'inherit', 'pipe'],
    env: process.env,
    maxBuffer: Infinity,
  });
  if (!output?.[3]?.length) {
    const reason = error?.message ?? (signal ? `it got ${signal}` : `it exited with ${status}`);
    throw new OpsynthError('source', `the process that loads it stopped: ${reason}`, 'run again; the cache is whole');
  }
  const answer = deserialize(output[3]) as Answer<Awaited<ReturnType<Calls[Name]>>>;
  if ('result' in answer) return answer.result;
  throw new OpsynthError(answer.problem, answer.problem.cause, answer.problem.remedy);
}
