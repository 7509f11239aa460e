/** The program that pull.ts runs: a job and its request on standard input, and the answer on descriptor 3. */
import { writeFileSync } from 'node:fs';
import { OpsynthError } from '../base/errors';
import { readText } from '../base/text';
import { listTags, pullChartArchive } from './chart';
import { lookUpDigests } from './digests';
import { downloadFile } from './file';
import { pullAndUnpack } from './image';
import type { Answer, Jobs } from './options';

const JOBS: { [Name in keyof Jobs]: (request: Jobs[Name]['request']) => Promise<Jobs[Name]['result']> } = {
  image: pullAndUnpack,
  chart: pullChartArchive,
  digests: lookUpDigests,
  tags: listTags,
  file: downloadFile,
};

async function answer(): Promise<Answer<unknown>> {
  try {
    const { job, request } = JSON.parse(readText('-')) as { job: keyof Jobs; request: never };
    return { result: await JOBS[job](request) };
  } catch (error) {
    if (error instanceof OpsynthError) return { problem: error.problem };
    throw error;
  }
}

void answer().then((result) => {
  writeFileSync(3, JSON.stringify(result));
  // Idle connections would keep the process alive.
  process.exit(0);
});
