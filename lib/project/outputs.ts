/** Makes every file of an output folder. The chart and the bundles load only when they are asked for. */
import { OpsynthError, type Problem } from '../base/errors';
import { remembered } from '../base/remember';
import { followLinks } from '../base/files';
import { Report, STRICT_REMEDY, strictCause, type Reporter } from '../diagnostics/report';
import { originOf } from '../kube/manifest';
import type { Operator } from '../operator/operator';
import type { Renderable, Rendering } from '../operator/rendering';
import { validateAs } from '../operator/validate';
import { orderedFiles } from '../outputs/gitops/ordered';
import { manifestFile, type Files } from '../outputs/output';
import { filesOf, planChanges, treeOf, type Plan } from '../outputs/plan';
import { writeTree } from '../outputs/writer';
import { KustomizeBases } from '../outputs/yaml/kustomize';
import { splitFiles } from '../outputs/yaml/split';
import { protectInputs, protectInputsFromSynth, warnOfUnlisted } from './guards';
import type * as Helm from './helm-output';
import type * as Olm from './olm-output';
import type { OutputContext } from './output-context';
import type { OutputOptions } from './output-options';
import { releaseFiles } from './release-values';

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

/** @internal */
export function outputFiles(
  operator: Renderable,
  rendering: Rendering,
  { helm, olm }: OutputOptions,
  report: Reporter,
  context: OutputContext,
): Files {
  const combined = `${rendering.name}.k8s.yaml`;
  report.relay(rendering.warnings);
  const bases = new KustomizeBases(operator, rendering);
  /* eslint-disable @typescript-eslint/no-require-imports */
  return new Map([
    [combined, manifestFile(rendering.objects)],
    ...bases.files(combined, report),
    ...(rendering.scope === 'namespaced' ? splitFiles(rendering, report) : []),
    ...releaseFiles(context.release),
    ...orderedFiles(operator, rendering, bases, report),
    ...(helm ? (require('./helm-output') as typeof Helm).helmOutput(operator, helm, report, context) : []),
    ...(olm ? (require('./olm-output') as typeof Olm).olmOutput(operator, olm, report, context) : []),
  ]);
  /* eslint-enable @typescript-eslint/no-require-imports */
}

/**
 * Makes an operator's files, and compares them with its folder. After this, the report holds every warning that is not accepted.
 * @internal
 */
export function planOutput(
  operator: Renderable,
  outputs: OutputOptions,
  report: Report,
  context: OutputContext,
  project?: string,
): Plan {
  const rendering = operator.render();
  const { options, objects } = rendering;
  return report.accepting(options.accept, () => {
    const files = outputFiles(operator, rendering, outputs, report, context);
    const plan = planChanges(context.outdir, treeOf(new Map([['', files]]), project));
    const inputs = objects.flatMap((object) => originOf(object)?.file ?? []);
    protectInputs(plan, inputs);
    protectInputsFromSynth([...inputs, ...[outputs.olm?.previous ?? []].flat()]);
    warnOfUnlisted(plan, report);
    return plan;
  });
}

/** The operator that each app has written to each folder. */
const writtenBy = remembered<object, Map<string, Operator>>(() => new Map());

function claim(operator: Operator, outdir: string): void {
  const folders = writtenBy(operator.node.root);
  const other = folders.get(followLinks(outdir)) ?? operator;
  if (other !== operator) {
    const cause = `${other.node.path} was written to this folder, and ${operator.node.path} would replace it`;
    throw new OpsynthError(outdir, cause, "give each operator an 'outdir' of its own");
  }
  folders.set(followLinks(outdir), operator);
}

/** Writes an operator's output folder. If anything fails, the folder stays as it was. */
export function writeOutputs(operator: Operator, options: WriteOptions): WriteResult {
  const { outdir, quiet, verbose, strict, ...outputs } = options;
  const report = new Report(verbose);
  const checked = validateAs('OutputOptions', outputs, { placeOf: () => 'writeOutputs' }) as OutputOptions;
  const { tree } = planOutput(operator, checked, report, { outdir });
  claim(operator, outdir);
  const { warnings } = report;
  const refused = strict && warnings.length > 0;
  if (!refused) writeTree(outdir, tree);
  if (!quiet) process.stderr.write(report.text());
  if (refused) throw new OpsynthError(outdir, `nothing was written, since ${strictCause(warnings)}`, STRICT_REMEDY);
  return { files: filesOf(tree).sort(), warnings };
}
