/** The library's way to write several operators in order. */
import { join } from 'node:path';
import { OpsynthError, type Problem } from '../../base/errors';
import { Report, STRICT_REMEDY, strictCause } from '../../diagnostics/report';
import { originOf } from '../../kube/manifest';
import { isDnsLabel } from '../../kube/names';
import { Operator } from '../../operator/operator';
import { validateAs } from '../../operator/validate';
import { checkGitOps } from '../../outputs/gitops/controllers';
import type { GitOpsOptions } from '../../outputs/gitops/options';
import { filesOf, planChanges, treeOf } from '../../outputs/plan';
import { writeTree } from '../../outputs/writer';
import { protectInputs, protectInputsFromSynth, warnOfUnlisted } from '../guards';
import type { OutputOptions } from '../output-options';
import type { WriteOptions } from '../outputs';
import { ClusterOutput } from './cluster';
import { Warnings } from './warnings';

/** An operator, with what `writeOutputs` would be told of it. */
export interface EnvironmentOperator extends OutputOptions {
  readonly operator: Operator;
  /**
   * The keys of operators that must be ready first, beside those that are inferred.
   * @default - none
   */
  readonly dependsOn?: readonly string[];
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

const PLACE = 'writeEnvironment';

/** Writes a folder for each operator of one cluster, by its key. If anything fails, they all stay as they were. */
export function writeEnvironment(
  operators: Readonly<Record<string, Operator | EnvironmentOperator>>,
  { outdir, environment, gitops: given = {}, quiet, verbose, strict }: EnvironmentOptions,
): EnvironmentResult {
  const document = { placeOf: (): string => PLACE };
  const gitops = validateAs('GitOpsOptions', given, document) as GitOpsOptions;
  checkGitOps(gitops, document.placeOf);
  const entries = new Map(
    Object.entries(operators).map(([name, one]) => {
      const {
        operator,
        dependsOn = [],
        ...outputs
      }: EnvironmentOperator = one instanceof Operator ? { operator: one } : one;
      return [name, { operator, dependsOn, outputs: validateAs('OutputOptions', outputs, document) as OutputOptions }];
    }),
  );
  const badName = [...entries.keys(), environment ?? 'none'].find((name) => !isDnsLabel(name));
  if (badName !== undefined) {
    throw new OpsynthError(PLACE, `'${badName}' cannot name a folder and a Kubernetes object`, 'use a DNS label');
  }
  const stranger = [...entries.values()].flatMap(({ dependsOn }) => dependsOn).find((name) => !entries.has(name));
  if (stranger !== undefined) {
    throw new OpsynthError(PLACE, `'dependsOn' names '${stranger}'`, "use one of the operators' keys");
  }

  const [root, report] = [join(outdir, environment ?? ''), new Report(verbose)];
  const [output, said] = [new ClusterOutput(entries, gitops, environment, PLACE), new Warnings(report)];
  const folders = output.commonFolders();
  for (const [name, { outputs }] of entries) {
    const reporter = said.reporterFor(
      name,
      output.renderings.get(name)!.options.accept,
      (index) => `${name}: accept[${index}]`,
    );
    folders.set(name, output.filesOf(name, outputs, reporter, { outdir: root }));
  }
  said.passOn(true);
  const plan = planChanges(root, treeOf(folders));
  const inputs = [...output.renderings.values()].flatMap(({ objects }) =>
    objects.flatMap((object) => originOf(object)?.file ?? []),
  );
  protectInputs(plan, inputs);
  protectInputsFromSynth(inputs);
  warnOfUnlisted(plan, report);
  const { warnings } = report;
  const refused = strict && warnings.length > 0;
  if (!refused) writeTree(root, plan.tree);
  if (!quiet) process.stderr.write(report.text());
  if (refused) throw new OpsynthError(root, `nothing was written, since ${strictCause(warnings)}`, STRICT_REMEDY);
  return { order: output.order.steps.map(({ name }) => name), files: filesOf(plan.tree).sort(), warnings };
}
