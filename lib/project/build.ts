import { dirname, join } from 'node:path';
import type { Report } from '../diagnostics/report';
import { driftOf } from '../outputs/drift';
import { filesOf } from '../outputs/plan';
import { writeTree } from '../outputs/writer';
import { LockMismatch } from './config';
import { noteDeleted, projectNameOf, protectInputs, protectOtherProjects } from './guards';
import { inputsOf } from './inputs';
import { planOutput } from './outputs';
import { loadProject } from './project';

export interface BuildOptions {
  readonly configFile: string;
  /** @default - `dist` beside the file */
  readonly outdir?: string;
  /** Compare, and write nothing. */
  readonly check?: boolean;
  /** Write nothing if there is a warning that is not accepted. */
  readonly strict?: boolean;
}

export interface BuildResult {
  readonly outdir: string;
  readonly files: readonly string[];
  /** What differs from the build, a line each. Empty unless `check` is set. */
  readonly drift: readonly string[];
}

export function build(options: BuildOptions, report: Report): BuildResult {
  const { configFile, outdir = join(dirname(configFile), 'dist'), check, strict } = options;
  try {
    const { config, baseDir, operator, lockChange, helmChange } = loadProject(configFile);
    const context = { outdir, baseDir, pull: config.pull };
    const plan = planOutput(operator, config.outputs ?? {}, report, context, projectNameOf(configFile));
    protectInputs(plan, [configFile, ...inputsOf(config, baseDir)]);
    protectOtherProjects(plan, configFile);
    const files = filesOf(plan.tree);
    const lockChanges = [lockChange ?? [], helmChange && plan.changes.length > 0 ? helmChange : []].flat();
    if (check) return { outdir, files, drift: [...lockChanges.map(({ drift }) => drift), ...driftOf(plan)] };
    if (strict && report.warnings.length > 0) return { outdir, files: [], drift: [] };
    // The lock goes first: an output without one could change version at the next build.
    lockChanges.at(-1)?.write();
    for (const { note } of lockChanges) report.note(note);
    // Another project may have got there since the plan was made.
    writeTree(outdir, plan.tree, { approve: (current) => protectOtherProjects(current, configFile) });
    noteDeleted(plan, report);
    return { outdir, files, drift: [] };
  } catch (error) {
    if (check && error instanceof LockMismatch) return { outdir, files: [], drift: [error.message] };
    throw error;
  }
}
