/** Makes every file of an output folder. The chart and the bundles load only when they are asked for. */
import type { Problem } from '../base/errors';
import type { Reporter } from '../diagnostics/report';
import { Report } from '../diagnostics/report';
import type { Operator } from '../operator/operator';
import { validateAs } from '../operator/validate';
import type * as Helm from '../outputs/helm/chart';
import type { HelmOptions } from '../outputs/helm/options';
import type { OlmOptions } from '../outputs/olm/options';
import { manifestFile, type Files } from '../outputs/output';
import { writeFolder } from '../outputs/writer';
import { kustomizeFiles } from '../outputs/yaml/kustomize';
import { splitFiles } from '../outputs/yaml/split';
import type { LoadOptions } from '../sources/load';
import type * as Olm from './olm-output';

/** The forms to write beside the combined YAML. */
export interface OutputOptions {
  /**
   * Write a Helm chart.
   * @default - no chart
   */
  readonly helm?: HelmOptions;
  /**
   * Write OLM bundles and a catalog.
   * @default - no bundle
   */
  readonly olm?: OlmOptions;
}

export interface WriteOptions extends OutputOptions {
  /** The output folder. Files in it that opsynth did not write are left alone. */
  readonly outdir: string;
  /**
   * Keep warnings and notes off standard error.
   * @default false
   */
  readonly quiet?: boolean;
}

export interface WriteResult {
  /** The paths of the files, below the output folder. */
  readonly files: readonly string[];
  readonly warnings: readonly Problem[];
}

/** Where an output is going, and how it loads any input of its own. */
export interface OutputContext extends LoadOptions {
  readonly outdir: string;
}

export function outputFiles(
  operator: Operator,
  { helm, olm }: OutputOptions,
  reporter: Reporter,
  context: OutputContext,
): Files {
  const rendering = operator.render();
  rendering.warnings.forEach(reporter.warn);
  const combined = `${rendering.name}.k8s.yaml`;
  /* eslint-disable @typescript-eslint/no-require-imports */
  return new Map([
    [combined, manifestFile(rendering.objects)],
    ...kustomizeFiles(operator, rendering, combined),
    ...(rendering.scope === 'namespaced' ? splitFiles(rendering, reporter) : []),
    ...(helm ? (require('../outputs/helm/chart') as typeof Helm).helmFiles(operator, helm, reporter) : []),
    ...(olm ? (require('./olm-output') as typeof Olm).olmOutput(operator, olm, reporter, context) : []),
  ]);
  /* eslint-enable @typescript-eslint/no-require-imports */
}

/** Writes an operator's output folder. If anything fails, the folder stays as it was. */
export function writeOutputs(operator: Operator, { outdir, quiet, ...outputs }: WriteOptions): WriteResult {
  const report = new Report();
  const checked = validateAs('OutputOptions', outputs, { placeOf: () => 'writeOutputs' }) as OutputOptions;
  const files = outputFiles(operator, checked, report, { outdir });
  writeFolder(outdir, files);
  if (!quiet) process.stderr.write(report.text());
  return { files: [...files.keys()].sort(), warnings: report.warnings };
}
