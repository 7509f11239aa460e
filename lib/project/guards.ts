/** What a build must not do to the folder that it writes: destroy its own input, or another project's output. */
import { join } from 'node:path';
import type { Reporter } from '../diagnostics/report';
import type { Plan } from '../outputs/plan';

export function warnOfUnlisted({ root, unlisted }: Plan, { warn }: Reporter): void {
  for (const path of unlisted) {
    warn({
      id: 'output-not-listed',
      place: join(root, path),
      cause: 'opsynth generated this file, but this build does not write it and has no record of it, so it is kept',
      remedy: 'delete it if a merge left it behind, or move it out of the output folder',
    });
  }
}
