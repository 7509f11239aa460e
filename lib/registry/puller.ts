/** The program that pull.ts runs: a PullRequest on standard input, and a PulledImage or a Problem on descriptor 3. */
import { writeSync } from 'node:fs';
import { OpsynthError, type Problem } from '../base/errors';
import { readText } from '../base/text';
import { ImagePull } from './image';
import type { PulledImage, PullRequest } from './options';

async function answer(): Promise<PulledImage | Problem> {
  try {
    return await new ImagePull(JSON.parse(readText('-')) as PullRequest).run();
  } catch (error) {
    if (error instanceof OpsynthError) return error.problem;
    throw error;
  }
}

void answer().then((result) => {
  writeSync(3, JSON.stringify(result));
  // Idle connections would keep the process alive.
  process.exit(0);
});
