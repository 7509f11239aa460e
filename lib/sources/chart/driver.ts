/** Helm charts, wherever they are, and kustomizations that hold charts. */
import { existsSync } from 'node:fs';
import { posix } from 'node:path';
import { OpsynthError } from '../../base/errors';
import { canonicalJson } from '../../base/json';
import { withoutPasswords } from '../../base/redact';
import { readBytes } from '../../base/text';
import { mostUnpackedBytes } from '../../registry/pull';
import type { Driver, PinnedSource, SourceContext } from '../driver';
import { isChartFolder, isFolder, pathFrom } from '../files';
import { chartsOfKustomization } from '../kustomize';
import type { ChartPin, ChartRelease } from '../pin';
import type { ChartSource } from '../spec';
import type { Task } from '../task';
import { chartOfArchive, chartOfFolder, type Chart } from './chart';
import { renderKustomization } from './kustomize';
import { renderChart } from './render';
import {
  describeLocation,
  findRelease,
  isInRange,
  isRemote,
  locationOf,
  openRelease,
  type Location,
} from './repository';
import { Downloads } from './subcharts';

const specOf = (spec: string | ChartSource): ChartSource => (typeof spec === 'string' ? { chart: spec } : spec);

function locationOfSpec(spec: string | ChartSource): Location {
  const location = locationOf(specOf(spec).chart, specOf(spec).repo);
  return isRemote(location) ? location : { chart: posix.join(location.chart, '.') };
}

export const driver: Driver<string | ChartSource, ChartPin> = {
  asked: (spec) => `chart ${describeLocation(locationOfSpec(spec))}`,
  held: (pin) => `chart ${describeLocation(pin)}`,
  difference: (spec, pin, place) => {
    const range = specOf(spec).version;
    if (!range || pin.version === undefined || isInRange(pin.version, range, `${place}: source.version`)) {
      return undefined;
    }
    return { held: `${pin.chart} ${pin.version}`, asked: `version '${range}'` };
  },
  resolve: (spec, context, { to }) => {
    const location = locationOfSpec(spec);
    if (!isRemote(location)) return { pin: { kind: 'chart', ...location } };
    const { release, beyondRange } = findRelease(location, [specOf(spec).version || [], to ?? []].flat(), context);
    return { pin: { kind: 'chart', ...release }, beyondRange };
  },
  load: (spec, pin, context) => {
    const own = specOf(spec ?? pin.chart);
    const key = canonicalJson([own, { ...pin, helm: undefined }, context.baseDir, context.namespace]);
    return context.memo.shared(key, load(own, pin, context));
  },
};

function* load(spec: ChartSource, pin: ChartPin, context: SourceContext): Task<PinnedSource<ChartPin>> {
  const downloads = new Downloads(pin.dependencies ?? [], context);
  const path = pathFrom(context.baseDir, pin.chart);
  const isKustomization = pin.digest === undefined && !isChartFolder(path) && chartsOfKustomization(path).length > 0;
  const { source, helm } = yield* isKustomization
    ? renderKustomization(path, downloads)
    : renderChart(openChart(spec, pin, context), spec, downloads);
  return { source, pin: { ...pin, helm, dependencies: downloads.used.length > 0 ? downloads.used : undefined } };
}

/** The chart of a pin, before it is rendered. */
export function openChart(spec: ChartSource, pin: ChartPin, context: SourceContext): Chart {
  if (pin.digest !== undefined) {
    return openRelease(
      pin as ChartRelease,
      context,
      withoutPasswords(spec.chart) === pin.chart ? spec.chart : pin.chart,
    );
  }
  const [path, mostBytes] = [pathFrom(context.baseDir, pin.chart), mostUnpackedBytes('chart', context)];
  if (!existsSync(path)) {
    throw new OpsynthError(
      path,
      'no such file or folder',
      "check the path; for a chart in a repository, give its name in 'chart' and the URL in 'repo'",
    );
  }
  const chart = context.memo.once(`chart ${path}`, () =>
    isFolder(path) ? chartOfFolder(path, mostBytes) : chartOfArchive(readBytes(path), path, mostBytes),
  );
  if (spec.version && !isInRange(chart.version, spec.version, 'source.version')) {
    throw new OpsynthError(
      path,
      `the chart has version ${chart.version}, not '${spec.version}'`,
      "remove 'version', which chooses among the charts on a server",
    );
  }
  return chart;
}
