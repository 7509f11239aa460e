/** Makes every file of one operator's output folder. */
import type { OutputOptions } from '../config/output-options';
import { releaseFiles } from '../config/release-values';
import type { Reporter } from '../diagnostics/report';
import type { Renderable, Rendering } from '../operator/pipeline/rendering';
import { orderedFiles } from '../outputs/gitops/ordered';
import { helmFiles } from '../outputs/helm/chart';
import { manifestFile, type Files } from '../outputs/output';
import { PLAIN_BASES, RelocatableBases } from '../outputs/yaml/kustomize';
import { splitFiles } from '../outputs/yaml/split';
import { protectSyncedFolders } from './guards';
import { readHelmInputs } from './helm-output';
import { olmOutput } from './olm-output';
import type { OutputContext } from './output-context';

/** Where an operator is written, as far as that chooses the outputs whose keys are not set. */
export interface Setting {
  readonly isOneOfSeveral: boolean;
  readonly isUnderFlux: boolean;
}

export function outputFiles(
  operator: Renderable,
  rendering: Rendering,
  options: OutputOptions,
  report: Reporter,
  context: OutputContext & Setting,
): Files {
  const { helm, olm, split, ordered, relocate = !context.isOneOfSeveral } = options;
  const combined = `${rendering.name}.k8s.yaml`;
  report.relay(rendering.warnings);
  const bases = relocate ? new RelocatableBases(operator, rendering) : PLAIN_BASES;
  const files = new Map([
    [combined, manifestFile(rendering.objects)],
    ...(split && rendering.scope === 'namespaced' ? splitFiles(rendering, bases, report) : []),
    ...bases.files(combined, report),
    ...releaseFiles(context.release),
    ...orderedFiles(operator, rendering, bases, report, ordered, context.isUnderFlux),
    ...(helm ? helmFiles(operator, helm, report, readHelmInputs(helm, context)) : []),
    ...(olm ? olmOutput(operator, olm, report, context) : []),
  ]);
  protectSyncedFolders(files, options, context.outdir, report);
  return files;
}
