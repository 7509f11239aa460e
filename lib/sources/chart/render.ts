/** From a chart and its values to a source. */
import { parseVersion } from '../../base/semver/version';
import type { Warn, Warning } from '../../diagnostics/warning';
import { isKind } from '../../kube/object/manifest';
import { fitName, toDnsLabel } from '../../kube/object/names';
import { withoutRepeats } from '../../kube/object/read';
import { inferVersion } from '../../operator/pipeline/infer';
import { withHooksSettled } from '../hooks';
import type { LoadedSource } from '../source';
import { NeedsApisError, type Asks } from '../source-kind';
import type { Chart } from './chart';
import { inNamespace, withConversionsFollowing } from './printed';
import { renderRelease } from './release';
import type { ChartSource } from './source';
import type { Downloads } from './subcharts';
import { valuesOf } from './values';

export interface RenderedSource {
  readonly source: LoadedSource;
  /** The version of Helm. */
  readonly helm: string;
  readonly asks?: Asks;
}

export async function renderChart(chart: Chart, spec: ChartSource, downloads: Downloads): Promise<RenderedSource> {
  const { baseDir, namespace: asked } = downloads.context;
  const warnings: Warning[] = [];
  const warn: Warn = (warning) => void warnings.push(warning);
  const release = spec.releaseName ?? (fitName(toDnsLabel(chart.name), 53) || 'release');
  const name = toDnsLabel(release);
  const namespace = asked ?? fitName(`${name}-system`);
  const settings = { ...spec, name: release, namespace, values: valuesOf(spec, baseDir) };
  const { objects: printed, helm, asks } = await renderRelease(chart, settings, downloads, warn);
  const placed = withConversionsFollowing(inNamespace(printed, () => namespace));
  const objects = withoutRepeats(withHooksSettled(placed, warn));
  if (objects.length === 0) {
    const cause = 'the chart gives no Kubernetes object with these values';
    const remedy = warnings.find(({ id }) => id === 'chart-api-absent')?.cause ?? 'turn on what it should install';
    throw new NeedsApisError(chart.place, cause, remedy, asks);
  }
  // The chart's own version is the last resort: it is often not the operator's.
  const fallback = objects.some((object) => isKind(object, 'Deployment') && inferVersion(object)) ? '' : chart.version;
  const version = [chart.appVersion ?? '', fallback].map((text) => text.replace(/^v/, '')).find(parseVersion);
  const declared = { name: chart.name, version: chart.version, changes: chart.changes, link: chart.link };
  return {
    helm,
    asks,
    source: { name, version, objects, warnings, sourceInfo: { namespace: asked, isChart: true, chart: declared } },
  };
}
