/** The last step of all that writes: the guards, and then a comparison, or else the writing, unless the report refuses that. */
import type { Report } from '../diagnostics/report';
import { driftOf } from '../folder/drift';
import { filesOf, planChanges, type Plan, type Tree } from '../folder/plan';
import { writeTree } from '../folder/writer';
import type { LockChange } from '../lock/changes';
import { noteDeleted, protectInputs, protectInputsFromSynth, warnOfUnlisted } from './guards';

export interface PlannedOutput {
  readonly outdir: string;
  /** When the run began to read its inputs, by `performance.now()`. */
  readonly began: number;
  /** Every file of the folder. It is asked again at the last moment, since it lists the folders that stay as they are. */
  readonly makeTree: () => Tree;
  /** The files that the run has read, which it must not replace. */
  readonly inputs?: Iterable<string>;
  /** Paths that count as written by an earlier run, though no index lists them. */
  readonly claimed?: readonly string[];
  /** Whether every operator was built. */
  readonly isWhole?: boolean;
}

export interface Changes {
  readonly output?: PlannedOutput;
  /** Of several changes to one file, the last holds them all. */
  readonly lock?: readonly (Pick<LockChange, 'file' | 'entries'> & Partial<LockChange>)[];
}

export interface CommitOptions {
  /** Compare, and write nothing. */
  readonly check?: boolean;
  /** Throws to refuse what would happen to the output folder. */
  readonly guard?: (plan: Plan) => void;
  /** Called just before the lock is replaced. If it throws, nothing is written. */
  readonly beforeLock?: () => void;
}

export interface Committed {
  readonly tree: Tree;
  /** The paths of the files, below the output folder. */
  readonly files: readonly string[];
  /** What differs from the plan, a line each. Empty unless `check` is set. */
  readonly drift: readonly string[];
}

export function commit({ output, lock = [] }: Changes, options: CommitOptions, report: Report): Committed {
  const { check, guard, beforeLock } = options;
  const plan = output && approve(output, report, guard);
  const tree = plan?.tree ?? new Map();
  const result = { tree, files: filesOf(tree).sort(), drift: [] };
  const lockChanges = lock.filter(({ onlyWithOutput }) => !onlyWithOutput || plan?.changes.length);
  if (check) {
    return { ...result, drift: [...lockChanges.flatMap(({ drift }) => drift ?? []), ...(plan ? driftOf(plan) : [])] };
  }
  if (report.refusal) return { ...result, files: [] };
  // The lock goes first: an output without one could change version at the next build.
  const locks = [...new Map(lockChanges.map(({ file, entries }) => [file, entries]))];
  for (const [index, [file, entries]] of locks.entries()) file.write(entries, index === 0 ? beforeLock : undefined);
  if (locks.length === 0) beforeLock?.();
  for (const { note } of lockChanges) if (note) report.note(note);
  if (!output || !plan) return result;
  // Another project may have got there since the plan was made.
  writeTree(output.outdir, output.makeTree, { claimed: output.claimed, began: output.began, approve: guard });
  noteDeleted(plan, report);
  return result;
}

function approve(output: PlannedOutput, report: Report, guard?: (plan: Plan) => void): Plan {
  const { outdir, makeTree, claimed, inputs = [], isWhole } = output;
  const plan = planChanges(outdir, makeTree(), claimed);
  protectInputs(plan, inputs);
  protectInputsFromSynth(inputs);
  guard?.(plan);
  // An app's folder has no list of its own, and `synth` warns of every file that the app did not write.
  if (!claimed) warnOfUnlisted(plan, report);
  if (isWhole) report.warnOfUnusedAcceptances();
  return plan;
}
