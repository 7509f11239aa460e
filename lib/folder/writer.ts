/** Replaces our files in an output folder, or in a folder of them, and no one else's. */
import { mkdirSync, readFileSync, renameSync, rmdirSync, statSync, unlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { onFile, OpsynthError } from '../base/errors';
import { readIfThere, statIfThere } from '../base/files';
import { withFolderLock } from './folder-lock';
import { isGenerated } from './layout';
import { formatOutputIndex, isSafePath, parseOutputIndex } from './output-index';
import { bytesOf, isIndex, obstacleTo, parentsOf, planChanges, type Content, type Plan, type Tree } from './plan';

interface WriteTreeOptions {
  /** Paths that count as written by an earlier build, though no index lists them. */
  readonly claimed?: readonly string[];
  /** When this run began to read its inputs, by `performance.now()`. A file that has changed since then is not replaced. */
  readonly began?: number;
  /** Called before anything changes, while no other run can write. It throws to refuse the plan. */
  readonly approve?: (plan: Plan) => void;
}

/** A file's time may lag the clock by this many milliseconds. */
const CLOCK_TICK = 20;

/**
 * Writes all of the tree, or else changes nothing.
 * @param makeTree is called while no other run can write, since a tree lists the folders that other runs have built
 */
export function writeTree(
  root: string,
  makeTree: () => Tree,
  { claimed, began, approve }: WriteTreeOptions = {},
): void {
  checkPaths(root, makeTree());
  onFile(root, () =>
    withFolderLock(root, (staging) => {
      // The file system's own clock, which on a network may differ from ours.
      const since =
        began === undefined ? Infinity : statSync(staging).ctimeMs - (performance.now() - began) + CLOCK_TICK;
      const plan = planChanges(root, makeTree(), claimed);
      approve?.(plan);
      checkRoom(plan);
      checkUntouched(plan, since);
      apply(root, stepsOf(plan), staging);
    }),
  );
}

/** Another run that began later has read newer inputs, and this one must not undo its work. */
function checkUntouched({ root, changes }: Plan, since: number): void {
  const touched = changes.find(
    ({ path, exists }) => exists && !isIndex(path) && statSync(join(root, path)).ctimeMs > since,
  );
  if (!touched) return;
  const cause = 'something else has written this since the run began, so nothing is replaced';
  throw new OpsynthError(join(root, touched.path), cause, 'run again once no other build is running');
}

function checkPaths(root: string, tree: Tree): void {
  const lowered = new Set<string>();
  for (const path of tree.keys()) {
    if (!isSafePath(path)) {
      const cause = 'a name in the source gives a path outside the output folder';
      throw new OpsynthError(JSON.stringify(path), cause, 'rename that object');
    }
    if (lowered.has(path.toLowerCase())) {
      const cause = 'two outputs have this path, apart from case';
      throw new OpsynthError(join(root, path), cause, 'rename one of the objects');
    }
    lowered.add(path.toLowerCase());
  }
}

/** Refuses to write through a link, or over a file that is not ours. */
function checkRoom({ root, tree, ours, changes }: Plan): void {
  const refuse = (path: string, cause: string): never => {
    throw new OpsynthError(join(root, path), cause, 'move it, or choose another output folder');
  };
  for (const path of tree.keys()) {
    const obstacle = obstacleTo(root, path);
    if (obstacle) refuse(obstacle, 'it is a link or a file, where opsynth needs a folder of its own');
  }
  for (const { path, exists } of changes) {
    if (exists ? !ours.has(path) && !isGenerated(readIfThere(join(root, path))) : statIfThere(join(root, path))) {
      refuse(path, 'opsynth did not write this, and will not replace it');
    }
  }
}

/** One file's content before and after. Absent where there is no file. */
interface Step {
  readonly path: string;
  readonly old?: Content;
  readonly content?: Content;
}

/**
 * While files change, each index lists both the old ones and the new. So if the run is killed, the next one knows them all
 * and finishes the job. An outer index is the first to grow and the last to shrink, since it leads to the inner ones.
 */
function stepsOf({ root, changes, indexes }: Plan): Step[] {
  const steps = changes.map(({ path, exists, content }) => ({
    path,
    content,
    old: exists ? () => readFileSync(join(root, path)) : undefined,
  }));
  const lists = steps
    .filter(({ path }) => isIndex(path))
    .sort((a, b) => parentsOf(a.path).length - parentsOf(b.path).length)
    .map(({ path, old, content }) => {
      const { paths, project } = content ? parseOutputIndex(String(bytesOf(content)), path) : indexes.get(path)!;
      const both = formatOutputIndex([...paths, ...(indexes.get(path)?.paths ?? [])], project);
      return { first: { path, old, content: both }, last: { path, old: both, content } };
    });
  const files = steps.filter(({ path }) => !isIndex(path));
  return [
    ...lists.map(({ first }) => first),
    // On a file system that ignores case, a stale name may be a new file's too, so the stale ones go first.
    ...files.filter(({ content }) => content === undefined),
    ...files.filter(({ content }) => content !== undefined),
    ...lists.map(({ last }) => last).reverse(),
  ];
}

/** Stages the new and the old content of every step, so that neither doing nor undoing one needs room on the disk. */
function apply(root: string, steps: readonly Step[], staging: string): void {
  const staged = steps.map(({ path, old, content }, number) => {
    const stage = (name: string, data: Content | undefined): string | undefined => {
      if (data === undefined) return undefined;
      // Only an index is flushed: given that, the next run repairs any file that a power cut has spoilt.
      writeFileSync(join(staging, name), bytesOf(data), { flush: isIndex(path) });
      return join(staging, name);
    };
    return { path, before: stage(`${number}.old`, old), after: stage(`${number}.new`, content) };
  });
  const done: typeof staged = [];
  try {
    for (const step of staged) {
      put(root, step.path, step.after);
      done.unshift(step);
    }
  } catch (error) {
    for (const { path, before } of done) put(root, path, before);
    throw error;
  }
}

/** Moves a staged file into place. Without one, deletes the file, and the folders that this leaves empty. */
function put(root: string, path: string, staged: string | undefined): void {
  const file = join(root, path);
  onFile(dirname(file), () => {
    if (staged === undefined) return unlinkSync(file);
    mkdirSync(dirname(file), { recursive: true });
    renameSync(staged, file);
  });
  try {
    if (staged === undefined) for (const parent of parentsOf(path)) rmdirSync(join(root, parent));
  } catch {
    // It still holds something.
  }
}
