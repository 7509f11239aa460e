/** Makes every file of one operator's output folder. */
import type { OutputOptions } from '../config/output-options';
import { releaseFiles } from '../config/release-values';
import type { Reporter } from '../diagnostics/report';
import type { Renderable, Rendering } from '../operator/pipeline/rendering';
import { orderedFiles } from '../outputs/gitops/ordered';
import { helmFiles } from '../outputs/helm/chart';
import { manifestFile, type Files } from '../outputs/output';
import { KustomizeBases } from '../outputs/yaml/kustomize';
import { splitFiles } from '../outputs/yaml/split';
import { readHelmInputs } from './helm-output';
import { olmOutput } from './olm-output';
import type { OutputContext } from './output-context';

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
  return new Map([
    [combined, manifestFile(rendering.objects)],
    ...bases.files(combined, report),
    ...(rendering.scope === 'namespaced' ? splitFiles(rendering, report) : []),
    ...releaseFiles(context.release),
    ...orderedFiles(operator, rendering, bases, report),
    ...(helm ? helmFiles(operator, helm, report, readHelmInputs(helm, context)) : []),
    ...(olm ? olmOutput(operator, olm, report, context) : []),
  ]);
}
