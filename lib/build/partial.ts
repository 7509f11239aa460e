/** Finds the operators that a build of only some must also write, since the environment would not install otherwise. */
import { join } from 'node:path';
import { OpsynthError } from '../base/errors';
import { readIfThere, statIfThere } from '../base/files';
import { objectsIn } from '../folder/drift';
import { SHARED_FOLDER } from '../folder/layout';
import { indexIn, isCombined } from '../folder/output-index';
import { identityOf, type Manifest } from '../kube/object/manifest';
import { manifestFile } from '../outputs/output';
import type { EnvironmentOutput } from './environment';

/** The objects of a folder, by their identities: those that it holds, and those that a build would give it. */
interface Folder {
  /** Undefined if it was never built. */
  readonly old?: ReadonlySet<string>;
  readonly now: ReadonlySet<string>;
}

function readFolder(path: string, objects: readonly Manifest[]): Folder {
  const now = new Set(objects.map(identityOf));
  const texts = indexIn(path)
    ?.paths.filter(isCombined)
    .map((file) => String(readIfThere(join(path, file)) ?? ''));
  if (texts?.length === 1 && texts[0] === manifestFile(objects)) return { old: now, now };
  return { old: texts && new Set(texts.flatMap((text) => [...(objectsIn(text)?.keys() ?? [])])), now };
}

/**
 * @param root the environment's folder
 * @param removed the folders there of operators that the environment no longer has
 * @returns the further operators, each with the reason
 */
export function alsoNeeded(
  output: EnvironmentOutput,
  root: string,
  chosen: readonly string[],
  removed: readonly string[],
): Map<string, string> {
  const { steps, shared } = output.order;
  const folders = new Map(steps.map(({ name, objects }) => [name, readFolder(join(root, name), objects)]));
  for (const name of chosen) if (!folders.has(name)) folders.set(name, readFolder(join(root, name), []));
  const sharedFolder = readFolder(join(root, SHARED_FOLDER), shared);
  const units = output.hasControllers ? output.units() : [];
  const written = new Set(chosen);
  const further = new Map<string, string>();

  const reasonFor = (name: string): string | undefined => {
    const { old, now } = folders.get(name)!;
    const changing = [sharedFolder, ...[...written].map((one) => folders.get(one)!)];
    const isTaken = (identity: string): boolean => changing.some((folder) => folder.now.has(identity));
    const gains = [...now].filter((identity) => !old?.has(identity));
    if (gains.some((identity) => changing.some((folder) => folder.old?.has(identity)))) {
      return 'an object moves into its folder';
    }
    if ([...(old ?? [])].some(isTaken)) return 'an object moves out of its folder';
    const waiting = steps.find((step) => written.has(step.name) && step.after.has(name));
    if (waiting && gains.length > 0) return `${waiting.name} needs it, and its folder is not up to date`;
    const paths = units
      .filter((unit) => unit.name === name)
      .flatMap(({ bases }) => ['.', ...bases.map(({ path }) => path)]);
    return paths.some((path) => !statIfThere(join(root, name, path)))
      ? 'the objects for Flux or Argo CD name a folder that it lacks'
      : undefined;
  };
  for (let count = -1; count < further.size;) {
    count = further.size;
    for (const name of folders.keys()) {
      const reason = !written.has(name) && reasonFor(name);
      if (!reason) continue;
      further.set(name, reason);
      written.add(name);
    }
  }
  if (removed.length > 0 && [...(sharedFolder.old ?? [])].some((identity) => !sharedFolder.now.has(identity))) {
    const cause = `this operator is no longer built, and its folder may need what would leave ${SHARED_FOLDER}`;
    throw new OpsynthError(
      join(root, removed[0]!),
      cause,
      'build without naming an operator, which deletes the folder',
    );
  }
  return further;
}
