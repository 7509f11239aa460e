/** What a build must not do to the folder that it writes: destroy its own input, or another project's output. */
import { join } from 'node:path';
import { OpsynthError } from '../base/errors';
import { followLinks, holds, statIfThere } from '../base/files';
import type { Reporter } from '../diagnostics/report';
import type { Plan } from '../outputs/plan';

/** A source folder may hold the output folder, since it is read without that. */
export function protectInputs({ root, tree, ours }: Plan, inputs: Iterable<string>): void {
  const realRoot = followLinks(root);
  for (const input of new Set(inputs)) {
    const real = followLinks(input);
    if (real === realRoot) {
      const cause = 'the output folder is also the source, so the next build would read this one';
      throw new OpsynthError(root, cause, 'choose another output folder');
    }
    if (!holds(realRoot, real) || !statIfThere(real)) continue;
    const hit = [...tree.keys(), ...ours].find((path) => holds(real, join(realRoot, path)));
    if (hit === undefined) continue;
    throw new OpsynthError(
      input,
      `the build reads this, and would also ${tree.has(hit) ? 'write' : 'delete'} ${join(root, hit)}`,
      'move it out of the output folder, or choose another output folder',
    );
  }
}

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
