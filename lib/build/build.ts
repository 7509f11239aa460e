/** Builds a project file. */
import { dirname, join, posix } from 'node:path';
import { OpsynthError } from '../base/errors';
import { errorsOf } from '../config/failures';
import { projectNameOf } from '../config/file';
import { inputsOfProject } from '../config/inputs';
import type { Choice, Environment, ProjectFile } from '../config/project';
import { chooseEnvironments, readProject, requireOperators } from '../config/read';
import { chooseReleased, withRelease } from '../config/release';
import type { ReleaseValues } from '../config/release-values';
import type { Report } from '../diagnostics/report';
import { foldersBuiltIn } from '../folder/plan';
import { helmChange, sourcesChange, type UsedPins } from '../lock/changes';
import { Progress } from '../registry/progress';
import { commit, type CommitOptions, type Committed } from './commit';
import { environmentOutput, type EnvironmentOutput } from './environment';
import { protectOtherProjects } from './guards';
import { Loader } from './load';
import { previousImageOf, pullPrevious } from './olm-previous';
import { alsoNeeded } from './partial';
import { BuildPlan } from './plan';

export interface BuildOptions extends Choice, Pick<CommitOptions, 'check'> {
  readonly configFile: string;
  /** @default - `dist` beside the file */
  readonly outdir?: string;
  /** What a release job sets, over the project file. */
  readonly release?: ReleaseValues;
}

export interface BuildResult extends Committed {
  readonly outdir: string;
}

export async function build(options: BuildOptions, report: Report): Promise<BuildResult> {
  const { configFile, outdir = join(dirname(configFile), 'dist'), check, release } = options;
  try {
    const written = readProject(configFile);
    const project = release ? withRelease(written, chooseReleased(written, options), release) : written;
    const loader = new Loader(project);
    const { plan, used } = await planProject(loader, outdir, options, report);
    for (const input of [configFile, ...inputsOfProject(project)]) plan.inputs.add(input);
    const lock = [sourcesChange(loader.pins, used, configFile) ?? [], helmChange(loader.pins, used) ?? []].flat();
    const guard: CommitOptions['guard'] = (changes) => protectOtherProjects(changes, configFile);
    return { outdir, ...commit({ output: plan, lock }, { check, guard }, report) };
  } catch (error) {
    const errors = check && error instanceof OpsynthError ? errorsOf(error) : [];
    if (errors.length === 0 || errors.some(({ code }) => code !== 'lock-mismatch')) throw error;
    return { outdir, tree: new Map(), files: [], drift: errors.map(({ message }) => message) };
  }
}

/** The order and the shared objects depend on all of an environment's operators, so those are loaded even where one is chosen. */
async function planProject(
  loader: Loader,
  outdir: string,
  choice: Choice,
  report: Report,
): Promise<{ plan: BuildPlan; used: UsedPins[] }> {
  const { project } = loader;
  const environments = chooseEnvironments(project, choice.environment);
  requireOperators(project, choice.operators ?? []);
  const plan = new BuildPlan(outdir, report, projectNameOf(project.file), keptBy(choice, project));
  const used: UsedPins[] = [];
  // Helm works on the later environments meanwhile. Only one at a time is made, and then only its files are kept.
  const started = environments.map(({ operators }) => loader.start(operators));
  for (const [index, environment] of environments.entries()) {
    const progress = new Progress(environment.name ?? project.file);
    progress.step('building');
    const loaded = await started[index]!(plan.failures);
    used.push(...loaded.map(({ config, pinned, images }) => ({ config, pinned, images })));
    const add = async (): Promise<void> => {
      const output = environmentOutput(project, environment, loaded);
      const names = chooseOperators(output, environment, choice, outdir, report);
      for (const { operator, outputs, context } of names.map((name) => output.operators.get(name)!)) {
        if (previousImageOf(outputs.olm)) {
          context.previousImage = await pullPrevious(outputs.olm!, operator.render().name, context);
        }
      }
      plan.add(output, environment.name, names);
    };
    if (loaded.length === environment.operators.length) {
      await plan.failures.settle({ environment: environment.name }, add());
    }
    progress.clear();
  }
  plan.failures.throwAny();
  return { plan, used };
}

/** For a partial build, whether a folder of an earlier build is no part of it. */
function keptBy(
  { environment, operators = [] }: Choice,
  { environments }: ProjectFile,
): ((folder: string) => boolean) | undefined {
  if (environment === undefined && operators.length === 0) return undefined;
  return (folder) => {
    const [first = '', second = ''] = folder.split('/');
    const [within, name] = environments[0]!.name === undefined ? [undefined, first] : [first, second];
    const isBuilt =
      environment === undefined ? environments.some((one) => one.name === within) : within === environment;
    return !isBuilt || !(operators.length === 0 || operators.includes(name) || name.startsWith('_'));
  };
}

function chooseOperators(
  output: EnvironmentOutput,
  { name = '' }: Environment,
  { operators = [] }: Choice,
  outdir: string,
  report: Report,
): string[] {
  const all = [...output.operators.keys()];
  if (operators.length === 0) return all;
  const removed = foldersBuiltIn(outdir)
    .filter((folder) => posix.dirname(folder) === (name || '.'))
    .map((folder) => posix.basename(folder))
    .filter((one) => !one.startsWith('_') && !all.includes(one) && !operators.includes(one));
  const further = alsoNeeded(output, join(outdir, name), operators, removed);
  for (const [other, reason] of further) report.note(`${posix.join(name, other)} is built too, since ${reason}.`);
  return all.filter((one) => operators.includes(one) || further.has(one));
}
