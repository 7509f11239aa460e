/** The library's ways to write an output folder: for one operator, or for several in order. */
import { join, posix } from 'node:path';
import { App } from 'cdk8s';
import { OpsynthError, type Problem } from '../base/errors';
import { followLinks } from '../base/files';
import { remembered } from '../base/remember';
import { validateAs } from '../base/validate';
import type { OutputOptions } from '../config/output-options';
import { Report } from '../diagnostics/report';
import { isCombined, OUTPUT_INDEX } from '../folder/output-index';
import type { Plan } from '../folder/plan';
import { isDnsLabel } from '../kube/object/names';
import { Operator } from '../operator/construct/operator';
import { cdk8sFormat } from '../operator/construct/stock-synth';
import { checkGitOps, checkGitOpsPatches, requireControllers } from '../outputs/gitops/controllers';
import type { GitOpsOptions, OperatorGitOps } from '../outputs/gitops/options';
import { commit } from './commit';
import { EnvironmentOutput, type PlannedOperator } from './environment';
import { previousImageOf } from './olm-previous';
import { BuildPlan } from './plan';
import { waitFor } from './wait';

export interface WriteOptions extends OutputOptions {
  /** The output folder. Files in it that opsynth did not write are left alone. */
  readonly outdir: string;
  /**
   * Keep warnings and notes off standard error.
   * @default false
   */
  readonly quiet?: boolean;
  /**
   * Also print size budgets and the commands that install each output.
   * @default false
   */
  readonly verbose?: boolean;
  /**
   * Throw, and write nothing, if there is a warning that the operator's `accept` does not list.
   * @default false
   */
  readonly strict?: boolean;
}

export interface WriteResult {
  /** The paths of the files, below the output folder. */
  readonly files: readonly string[];
  /** Those that the operator's `accept` does not list. */
  readonly warnings: readonly Problem[];
}

/** An operator, with what `writeOutputs` would be told of it. */
export interface EnvironmentOperator extends OutputOptions {
  readonly operator: Operator;
  /**
   * The keys of operators that must be ready first, beside those that are inferred.
   * @default - none
   */
  readonly dependsOn?: readonly string[];
  /**
   * Patches for this operator's Flux and Argo CD objects.
   * @default - none
   */
  readonly gitops?: OperatorGitOps;
}

export interface EnvironmentOptions extends Pick<WriteOptions, 'outdir' | 'quiet' | 'verbose' | 'strict'> {
  /**
   * The environment's name, which is also its folder in `outdir`.
   * @default - the operators' folders are in `outdir` itself
   */
  readonly environment?: string;
  /**
   * The Flux or Argo CD objects that install the operators in order. Their `path` is that of `outdir`.
   * @default - none
   */
  readonly gitops?: GitOpsOptions;
}

export interface EnvironmentResult {
  /** The operators' keys, in the order that they are installed. */
  readonly order: readonly string[];
  /** The paths of the files, below the environment's folder. */
  readonly files: readonly string[];
  /** Those that no operator's `accept` lists. */
  readonly warnings: readonly Problem[];
}

/** Writes an operator's output folder. If anything fails, the folder stays as it was. */
export function writeOutputs(
  operator: Operator,
  { outdir, quiet, verbose, strict, ...outputs }: WriteOptions,
): WriteResult {
  const { files, warnings } = write(
    new Map([['', { ...outputs, operator }]]),
    { outdir, quiet, verbose, strict },
    'writeOutputs',
  );
  return { files, warnings };
}

/** Writes a folder for each operator of one cluster, by its key. If anything fails, they all stay as they were. */
export function writeEnvironment(
  operators: Readonly<Record<string, Operator | EnvironmentOperator>>,
  options: EnvironmentOptions,
): EnvironmentResult {
  const place = 'writeEnvironment';
  const entries = new Map<string, EnvironmentOperator>(
    Object.entries(operators).map(([name, one]) => [name, one instanceof Operator ? { operator: one } : one]),
  );
  const badName = [...entries.keys(), options.environment ?? 'none'].find((name) => !isDnsLabel(name));
  if (badName !== undefined) {
    throw new OpsynthError(place, `'${badName}' cannot name a folder and a Kubernetes object`, 'use a DNS label');
  }
  const stranger = [...entries.values()].flatMap(({ dependsOn = [] }) => dependsOn).find((name) => !entries.has(name));
  if (stranger !== undefined) {
    throw new OpsynthError(place, `'dependsOn' names '${stranger}'`, "use one of the operators' keys");
  }
  return write(entries, options, place);
}

function write(
  entries: ReadonlyMap<string, EnvironmentOperator>,
  options: EnvironmentOptions,
  place: string,
): EnvironmentResult {
  const { environment, quiet, verbose, strict } = options;
  if (cdk8sFormat() === 'helm') {
    const cause = "'cdk8s synth --format helm' would take the files of an output folder for templates";
    throw new OpsynthError(place, cause, "leave out that flag, and give the option 'helm: {}', which writes a chart");
  }
  const document = { placeOf: (): string => place };
  const gitops = validateAs('GitOpsOptions', options.gitops ?? {}, document) as GitOpsOptions;
  checkGitOps(gitops, document.placeOf);
  const operators = [...entries].map(
    ([name, { operator, dependsOn = [], gitops: patches = {}, ...given }]): [string, PlannedOperator] => {
      const own = validateAs('OperatorGitOps', patches, document, ['gitops']) as OperatorGitOps;
      checkGitOpsPatches(own, document.placeOf);
      requireControllers(own, Object.keys(gitops), document.placeOf);
      const outputs = validateAs('OutputOptions', given, document) as OutputOptions;
      const previousImage = previousImageOf(outputs.olm)
        ? waitFor('pullPrevious', outputs.olm!, operator.render().name, {})
        : undefined;
      return [name, { operator, dependsOn, gitops: own, outputs, context: { previousImage } }];
    },
  );
  const [outdir, report] = [
    environment ? join(options.outdir, environment) : options.outdir,
    new Report({ verbose, strict, blocks: true }),
  ];
  const output = new EnvironmentOutput(new Map(operators), gitops, environment, place);
  const plan = new BuildPlan(outdir, report);
  plan.add(output);
  if (cdk8sFormat() === 'stdout') plan.keepOnly(isCombined);
  const { files } = commit({ output: plan }, { guard: (changes) => protectEarlierCalls(changes, entries) }, report);
  const { warnings, refusal } = report;
  const isAll = [...entries.values()].every(({ operator }) => App.of(operator).outdir === outdir);
  if (!quiet) process.stderr.write(report.text(isAll ? undefined : outdir));
  if (refusal) throw new OpsynthError(outdir, `nothing was written, since ${refusal.cause}`, refusal.remedy, 'stopped');
  for (const [name, { operator }] of entries) {
    writtenBy(operator.node.root).set(followLinks(join(outdir, name)), operator);
  }
  return { order: output.order.steps.map(({ name }) => name), files, warnings };
}

/** The operator that an app has written to each folder. */
const writtenBy = remembered<object, Map<string, Operator>>(() => new Map());

/** A second call for one folder would delete what the first has written, and a GitOps controller would then uninstall it. */
function protectEarlierCalls({ root, indexes }: Plan, entries: ReadonlyMap<string, EnvironmentOperator>): void {
  const apps = new Set([...entries.values()].map(({ operator }) => operator.node.root));
  for (const index of indexes.keys()) {
    const name = index === OUTPUT_INDEX ? '' : posix.dirname(index);
    const earlier = [...apps].map((app) => writtenBy(app).get(followLinks(join(root, name)))).find(Boolean);
    const now = entries.get(name)?.operator;
    if (!earlier || earlier === now) continue;
    throw new OpsynthError(
      join(root, name),
      `${earlier.node.path} was written to this folder, and ${now ? `${now.node.path} would replace` : 'this call would delete'} it`,
      "give each call an 'outdir' of its own, or give all the operators to one call of writeEnvironment",
    );
  }
}
