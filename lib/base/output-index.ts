/** The file in which an output folder lists what opsynth wrote there. It tells our files from the user's, and nothing else. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { OpsynthError } from './errors';
import { readText } from './text';

export const OUTPUT_INDEX = '.opsynth-files';

const FORMAT = 1;

/** Whether a path stays below the folder that it is joined to, on any system. */
export function isSafePath(path: string): boolean {
  // eslint-disable-next-line no-control-regex
  return !/[\\:\x00-\x1F]/.test(path) && path.split('/').every((part) => !['', '.', '..', '.git'].includes(part));
}

export function formatOutputIndex(paths: Iterable<string>): string {
  return [
    `# opsynth-files/v${FORMAT}: the files here that opsynth wrote, and may replace or delete. Commit it with them.`,
    ...[...paths].sort(),
    '',
  ].join('\n');
}

/** The listed paths; undefined for a folder that is no output. */
export function readOutputIndex(folder: string): string[] | undefined {
  const file = join(folder, OUTPUT_INDEX);
  if (!existsSync(file)) return undefined;
  const [header = '', ...lines] = readText(file).split('\n');
  const format = Number(/^# opsynth-files\/v(\d+)/.exec(header)?.[1]);
  if (format > FORMAT) throw new OpsynthError(`${file}:1`, 'a newer opsynth wrote this folder', 'upgrade opsynth');
  const bad =
    format === FORMAT ? lines.findIndex((line) => line !== '' && (!isSafePath(line) || /^[<=>]{7}/.test(line))) : -1;
  if (format !== FORMAT || bad !== -1) {
    throw new OpsynthError(
      `${file}:${bad + 2}`,
      'this is not a list of files that opsynth wrote',
      'restore it from git, or delete the output folder and build again',
    );
  }
  return lines.filter(Boolean);
}
