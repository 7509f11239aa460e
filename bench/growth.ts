import { inTurns, type Cost, type Job } from './measure';
import { heading, ratio, row, shown } from './table';

/** Prints what each job costs at its count and at ten times that. */
export function compareGrowth(
  scratch: string,
  jobs: readonly (readonly [name: string, job: (count: number) => Job, count: number])[],
): void {
  heading('Job', 'Small', 'Ten times that', 'Time', 'Memory');
  for (const [name, job, count] of jobs) {
    const [small, large] = inTurns([job(count), job(10 * count)], 3, scratch) as [Cost, Cost];
    row(name, shown(small), shown(large), ratio(large.seconds, small.seconds), ratio(large.mebibytes, small.mebibytes));
  }
}
