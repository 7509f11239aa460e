/**
 * The file in which an output folder lists what opsynth wrote there. It tells our files from the user's, and nothing else.
 * A folder of output folders has one too, which lists theirs.
 */
import { join } from 'node:path';
import { OpsynthError } from '../base/errors';
import { statIfThere } from '../base/files';
import { readText } from '../base/text';

export const OUTPUT_INDEX = '.opsynth-files';

const FORMAT = 1;
const HEAD = /^# opsynth-files\/v(\d+)/;
const CONFLICT_MARK = /^[<=>|]{7}/;

export interface OutputIndex {
  /** After a merge that git could not finish, those of both sides. */
  readonly paths: readonly string[];
  /** The name of the project file that wrote the folder, unless that is opsynth.yaml. */
  readonly project?: string;
  readonly conflicted?: boolean;
}

/** Whether a path stays below the folder that it is joined to, on any system. */
export function isSafePath(path: string): boolean {
  // eslint-disable-next-line no-control-regex
  return !/[\\:\x00-\x1F]/.test(path) && path.split('/').every((part) => !['', '.', '..', '.git'].includes(part));
}

/** Whether a path of an output folder is that of the combined YAML. */
export function isCombined(path: string): boolean {
  return /^[^/]+\.k8s\.yaml$/.test(path);
}

export function formatOutputIndex(paths: Iterable<string>, project?: string): string {
  const from = project === undefined ? '' : ` Project file: ${encodeURI(project)}`;
  return [
    `# opsynth-files/v${FORMAT}: the files here that opsynth wrote, and may replace or delete. Commit it with them.${from}`,
    ...[...new Set(paths)].sort(),
    '',
  ].join('\n');
}

export function parseOutputIndex(text: string, file: string): OutputIndex {
  const lines = text.split(/\r?\n/);
  const conflicted = lines.some((line) => CONFLICT_MARK.test(line));
  const header = lines.find((line) => !CONFLICT_MARK.test(line)) ?? '';
  const format = Number(HEAD.exec(header)?.[1]);
  if (format > FORMAT) throw new OpsynthError(`${file}:1`, 'a newer opsynth wrote this folder', 'upgrade opsynth');
  const paths = lines.filter((line) => line !== '' && !HEAD.test(line) && !CONFLICT_MARK.test(line));
  const bad = format === FORMAT ? paths.find((path) => !isSafePath(path)) : header;
  if (bad !== undefined) {
    throw new OpsynthError(
      `${file}:${lines.indexOf(bad) + 1}`,
      'this is not a list of files that opsynth wrote',
      'restore it from git, or delete the output folder and build again',
    );
  }
  const project = / Project file: ((?:[^%\s]|%[0-9A-F]{2})+)$/.exec(header)?.[1];
  return { paths, conflicted, project: project && process.getBuiltinModule('node:querystring').unescape(project) };
}

/** Undefined for a folder that opsynth did not write. */
export function indexIn(folder: string): OutputIndex | undefined {
  const file = join(folder, OUTPUT_INDEX);
  return statIfThere(file) && parseOutputIndex(readText(file), file);
}

/** The listed paths, for those who read the output. Undefined for a folder that opsynth did not write. */
export function readOutputIndex(folder: string): readonly string[] | undefined {
  const index = indexIn(folder);
  if (index && (index.conflicted || index.paths.filter(isCombined).length > 1)) {
    throw new OpsynthError(
      join(folder, OUTPUT_INDEX),
      'it lists the files of two builds, as after a merge or a build that was stopped',
      'build again',
    );
  }
  return index?.paths;
}
