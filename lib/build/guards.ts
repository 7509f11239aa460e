/** What a build must not do to the folder that it writes: destroy its own input, or another project's output. */
import { basename, dirname, join, posix, relative, resolve } from 'node:path';
import { atOption, OpsynthError } from '../base/errors';
import { followLinks, holds, readIfThere, statIfThere } from '../base/files';
import { CONFIG_FILE } from '../config/file';
import type { OutputOptions } from '../config/output-options';
import type { Reporter } from '../diagnostics/report';
import { objectsIn } from '../folder/drift';
import { indexIn, isCombined, OUTPUT_INDEX, parseOutputIndex } from '../folder/output-index';
import { bytesOf, pathsFrom, type Plan } from '../folder/plan';
import type { Files } from '../outputs/output';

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

/** The variable in which `opsynth synth` tells an app, which writes aside, where its output will go. */
export const SYNTH_OUTPUT = 'OPSYNTH_SYNTH_OUTPUT';

export function protectInputsFromSynth(inputs: Iterable<string>): void {
  const folder = process.env[SYNTH_OUTPUT];
  const input = folder && [...new Set(inputs)].find((one) => holds(followLinks(folder), followLinks(one)));
  if (input) {
    const cause = "the app reads this, and it is in the app's output folder, which 'cdk8s synth' empties";
    throw new OpsynthError(input, cause, 'move it out of that folder');
  }
}

/** Where a folder that an app writes will be in the end, which under `opsynth synth` is not where it is written. */
function destinationOf(folder: string): string {
  const { [SYNTH_OUTPUT]: output, CDK8S_OUTDIR: aside } = process.env;
  return output && aside && holds(aside, resolve(folder)) ? join(output, relative(aside, folder)) : folder;
}

/** A GitOps controller may be syncing one of these folders, so only its key may take it away. */
export function protectSyncedFolders(files: Files, options: OutputOptions, outdir: string, { warn }: Reporter): void {
  const [old, built] = [indexIn(destinationOf(outdir))?.paths ?? [], [...files.keys()]];
  for (const key of ['split', 'ordered', 'relocate'] as const) {
    const isInside = (path: string): boolean => path.startsWith(`${key}/`);
    if (options[key] !== undefined || !old.some(isInside) || built.some(isInside)) continue;
    warn({
      id: 'output-folder-dropped',
      ...atOption('outputs', key),
      cause: `this build would delete the folder ${key}/, which a GitOps controller or an overlay may be using`,
      remedy: `set '${key}: true' among the outputs to keep writing it, or '${key}: false' to delete it`,
      stops: true,
    });
  }
}

/** An index names only the project file, and not its folder. So a renamed file or operator is told from another by what is left alike. */
export function protectOtherProjects(plan: Plan, configFile: string): void {
  const { root, tree, indexes } = plan;
  const baseDir = dirname(configFile);
  for (const [path, index] of indexes) {
    const theirs = index.project ?? CONFIG_FILE;
    const [old, built] = [index.paths, tree.has(path) ? parseOutputIndex(String(tree.get(path)), path).paths : []].map(
      (paths) => pathsFrom(path, paths.filter(isCombined)),
    ) as [string[], string[]];
    const renamed = old.length > 0 && !old.some((name) => built.includes(name));
    const isRival =
      theirs === basename(configFile)
        ? renamed && !holds(baseDir, root) && built.length > 0 && !sharesObjects(plan, old[0]!, built[0]!)
        : renamed || (statIfThere(join(baseDir, theirs)) && (index.project ?? isDefault(root, baseDir)));
    if (!isRival) continue;
    throw new OpsynthError(
      join(root, posix.dirname(path)),
      `it holds the output of another project file${index.project ? `, ${theirs}` : ''}, which this build would replace${old[0] ? ` (${old[0]})` : ''}`,
      'give each project an output folder of its own with -o, or delete this folder if that project is gone',
    );
  }
}

function isDefault(root: string, baseDir: string): boolean {
  return resolve(root) === resolve(baseDir, 'dist');
}

function sharesObjects({ root, tree }: Plan, oldFile: string, newFile: string): boolean {
  const [old, built] = [readIfThere(join(root, oldFile)), bytesOf(tree.get(newFile) ?? '')].map((text) =>
    objectsIn(String(text ?? '')),
  );
  return !old?.size || [...old].some(([identity, { kind }]) => kind !== 'Namespace' && built?.has(identity));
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

/** Names each combined YAML that goes, since a GitOps controller then removes what it held. */
export function noteDeleted({ root, changes, indexes }: Plan, { note }: Reporter): void {
  for (const { path, content } of changes) {
    const isInstall = isCombined(posix.basename(path)) && indexes.has(posix.join(posix.dirname(path), OUTPUT_INDEX));
    if (isInstall && content === undefined) note(`Deleted ${join(root, path)}, which is no longer built.`);
  }
}
