/** Helm charts, wherever they are, and kustomizations that hold charts. */
import { existsSync } from 'node:fs';
import { posix } from 'node:path';
import { OpsynthError } from '../../base/errors';
import { canonicalJson, equal } from '../../base/json';
import { withoutPasswords } from '../../base/redact';
import { compareVersions } from '../../base/semver/version';
import { readBytes } from '../../base/text';
import { isImageLocation } from '../../registry/oci/reference';
import { mostUnpackedBytes } from '../../registry/request';
import { chartsOfKustomization } from '../kustomize/kustomize';
import { renderKustomization } from '../kustomize/with-charts';
import { isChartFolder, isFolder, pathFrom } from '../local/files';
import type { PinChange, PinnedSource, Resolved, SourceContext, SourceKind } from '../source-kind';
import { isWebAddress } from '../url/download';
import { chartOfArchive, chartOfFolder, parseChartVersion, type Chart } from './chart';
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
import { isArchiveName, type ChartPin, type ChartRelease, type ChartSource } from './source';
import { Downloads } from './subcharts';

const specOf = (spec: string | ChartSource): ChartSource => (typeof spec === 'string' ? { chart: spec } : spec);

function locationOfSpec(spec: string | ChartSource): Location {
  const location = locationOf(specOf(spec).chart, specOf(spec).repo);
  return isRemote(location) ? location : { chart: posix.join(location.chart, '.') };
}

const nameOf = ({ chart: name }: Location): string =>
  isImageLocation(name) ? name.replace(/^.*\/|[:@].*$/g, '') : name;

export const chart: SourceKind<ChartSource, ChartPin> = {
  kind: 'chart',
  key: 'chart',
  takes: (location, baseDir) => {
    if (location.includes('://')) {
      return isImageLocation(location) || (isWebAddress(location) && isArchiveName(location));
    }
    if (location === '' || location === '-') return false;
    const path = pathFrom(baseDir, location);
    return isArchiveName(location) ? existsSync(path) : isChartFolder(path) || chartsOfKustomization(path).length > 0;
  },
  lock: { section: 'charts', type: 'ChartPin' },
  wrongKey: (pin) => (isRemote(pin) ? ['version', 'digest'].find((key) => !(key in pin)) : undefined),
  nameOfSpec: nameOf,
  name: nameOf,
  version: (pin) => pin.version ?? '',
  compare: (a, b) => {
    const [first, second] = [a, b].map(({ version }) => parseChartVersion(version ?? ''));
    return first && second && compareVersions(first, second);
  },
  isSame: (a, b) => equal([a.digest, a.dependencies], [b.digest, b.dependencies]),
  isLocal: (spec) => !isRemote(specOf(spec)),
  hasVersions: (spec) => isRemote(specOf(spec)),
  asked: (spec) => `chart ${describeLocation(locationOfSpec(spec))}`,
  held: (pin) => `chart ${describeLocation(pin)}`,
  difference: (spec, pin, place) => {
    const range = specOf(spec).version;
    if (!range || pin.version === undefined || isInRange(pin.version, range, `${place}: source.version`)) {
      return undefined;
    }
    return { kind: 'version', held: `${pin.chart} ${pin.version}`, asked: `version '${range}'` };
  },
  resolve,
  load: (spec, pin, context) => {
    const own = specOf(spec ?? pin.chart);
    const key = canonicalJson([own, { ...pin, helm: undefined }, context.baseDir, context.namespace, context.served]);
    return context.memo.once(key, () => load(own, pin, new Downloads(pin.dependencies ?? [], context)));
  },
  describeMove,
};

async function resolve(
  spec: string | ChartSource,
  context: SourceContext,
  { from, to, force }: PinChange<ChartPin>,
): Promise<Resolved<ChartPin>> {
  const location = locationOfSpec(spec);
  // Only loading a chart on this machine shows which subcharts it downloads.
  if (!isRemote(location)) {
    const downloads = new Downloads([], context, force ? [] : from?.dependencies, force);
    return from
      ? { ...(await load(specOf(spec), { kind: 'chart', ...location }, downloads)), notes: downloads.notes }
      : { pin: { kind: 'chart', ...location } };
  }
  const locked = !force && from?.digest && nameOf(from) === nameOf(location) ? (from as ChartRelease) : undefined;
  const { release, ...facts } = await findRelease(
    location,
    [specOf(spec).version || [], to ?? []].flat(),
    context,
    locked,
    force,
  );
  return { pin: { kind: 'chart', ...release }, ...facts };
}

async function load(spec: ChartSource, pin: ChartPin, downloads: Downloads): Promise<PinnedSource<ChartPin>> {
  const path = pathFrom(downloads.context.baseDir, pin.chart);
  const isKustomization = pin.digest === undefined && !isChartFolder(path) && chartsOfKustomization(path).length > 0;
  const { source, helm, asks } = isKustomization
    ? await renderKustomization(path, downloads)
    : await renderChart(await openChart(spec, pin, downloads.context), spec, downloads);
  const dependencies = downloads.used.length > 0 ? downloads.used : undefined;
  return { source, asks, pin: { ...pin, helm, dependencies } };
}

function describeMove({ pin }: Resolved<ChartPin>, { from }: PinChange<ChartPin>): string | undefined {
  if (pin.digest !== undefined) {
    const isRepublished = from && from.version === pin.version && from.digest !== pin.digest;
    return isRepublished ? `${pin.version} has new content (${from.digest} -> ${pin.digest})` : undefined;
  }
  const moves = (pin.dependencies ?? []).map(({ chart: name, version, digest }) => {
    const old = from?.dependencies?.find((one) => one.chart === name);
    if (!old) return `${name} is locked at ${version}`;
    if (old.version !== version) return `${name} ${old.version} -> ${version}`;
    return `${name} ${version} ${old.digest === digest ? 'is up to date' : 'has new content'}`;
  });
  return moves.join(', ') || 'it is on this machine, and downloads nothing';
}

/** The chart of a pin, before it is rendered. */
export async function openChart(spec: ChartSource, pin: ChartPin, context: SourceContext): Promise<Chart> {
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
  const opened = context.memo.once(`chart ${path}`, () =>
    isFolder(path) ? chartOfFolder(path, mostBytes) : chartOfArchive(readBytes(path), path, mostBytes),
  );
  if (spec.version && !isInRange(opened.version, spec.version, 'source.version')) {
    throw new OpsynthError(
      path,
      `the chart has version ${opened.version}, not '${spec.version}'`,
      "remove 'version', which chooses among the charts on a server",
    );
  }
  return opened;
}
