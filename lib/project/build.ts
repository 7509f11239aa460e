import { dirname, join } from 'node:path';
import { OpsynthError } from '../base/errors';
import type { Report } from '../diagnostics/report';
import { driftOf } from '../outputs/drift';
import { filesOf, type Plan, type Tree } from '../outputs/plan';
import { writeTree } from '../outputs/writer';
import { LockMismatch } from './config';
import { errorsOf } from './failures';
import { noteDeleted, projectNameOf, protectInputs, protectOtherProjects } from './guards';
import { inputsOfProject } from './inputs';
import type { LockChanges } from './lock-changes';
import { planOutput } from './outputs';
import type * as Platform from './platform/plan';
import { loadProject } from './project';
import { membersOf, type ProjectFile } from './project-file';
import { clustersOf, readProject, requireOperators } from './read-project';
import { memberToRelease, withRelease } from './release-member';
import type { ReleaseValues } from './release-values';

export interface BuildOptions extends Platform.Choice {
  readonly configFile: string;
  /** @default - `dist` beside the file */
  readonly outdir?: string;
  /** Compare, and write nothing. */
  readonly check?: boolean;
  /** Write nothing if there is a warning that is not accepted. */
  readonly strict?: boolean;
  /** What a release job sets, over the project file. */
  readonly release?: ReleaseValues;
}

export interface BuildResult {
  readonly outdir: string;
  readonly files: readonly string[];
  /** The content of the files. Present only where `check` is set. */
  readonly tree?: Tree;
  /** What differs from the build, a line each. Empty unless `check` is set. */
  readonly drift: readonly string[];
}

export function build(options: BuildOptions, report: Report): BuildResult {
  const { configFile, outdir = join(dirname(configFile), 'dist'), check, strict, release } = options;
  try {
    const written = readProject(configFile);
    const project = release ? withRelease(written, memberToRelease(written, options), release) : written;
    const { plan, lockChange, helmChange } = planProject(project, outdir, options, report);
    protectInputs(plan, [configFile, ...inputsOfProject(project)]);
    protectOtherProjects(plan, configFile);
    const files = filesOf(plan.tree);
    const lockChanges = [lockChange ?? [], helmChange && plan.changes.length > 0 ? helmChange : []].flat();
    if (check) {
      return { outdir, files, tree: plan.tree, drift: [...lockChanges.map(({ drift }) => drift), ...driftOf(plan)] };
    }
    if (strict && report.warnings.length > 0) return { outdir, files: [], drift: [] };
    // The lock goes first: an output without one could change version at the next build.
    lockChanges.at(-1)?.write();
    for (const { note } of lockChanges) report.note(note);
    // Another project may have got there since the plan was made.
    writeTree(outdir, plan.tree, { approve: (current) => protectOtherProjects(current, configFile) });
    noteDeleted(plan, report);
    return { outdir, files, drift: [] };
  } catch (error) {
    const errors = check && error instanceof OpsynthError ? errorsOf(error) : [];
    if (errors.length === 0 || !errors.every((one) => one instanceof LockMismatch)) throw error;
    return { outdir, files: [], drift: errors.map(({ message }) => message) };
  }
}

function planProject(
  project: ProjectFile,
  outdir: string,
  choice: Platform.Choice,
  report: Report,
): { plan: Plan } & LockChanges {
  if (project.operators) {
    // eslint-disable-next-line @typescript-eslint/no-require-imports
    return (require('./platform/plan') as typeof Platform).planPlatform(project, outdir, choice, report);
  }
  clustersOf(project, choice.environment);
  requireOperators(project, choice.operators ?? []);
  const { config, baseDir, operator, ...lockChanges } = loadProject(project.file, project);
  const context = { outdir, baseDir, pull: config.pull, release: membersOf(project)[0]!.release };
  return {
    plan: planOutput(operator, config.outputs ?? {}, report, context, projectNameOf(project.file)),
    ...lockChanges,
  };
}
