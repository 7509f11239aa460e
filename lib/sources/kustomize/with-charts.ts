/** A kustomization that has `helmCharts`. kustomize builds a copy that holds the locked charts, so it downloads nothing. */
import { cpSync, existsSync, rmSync } from 'node:fs';
import { basename, dirname, join, parse, resolve } from 'node:path';
import { at, objectAt, stringAt, stringsAt, unique } from '../../base/json';
import type { Warn, Warning } from '../../diagnostics/warning';
import { mostUnpackedBytes } from '../../registry/request';
import { apiVersionsOf, DEFAULT_KUBE_VERSION } from '../chart/capabilities';
import { chartOfFolder } from '../chart/chart';
import { render, type Renderer } from '../chart/helm';
import type { RenderedSource } from '../chart/render';
import { locationOf } from '../chart/repository';
import { assemble, type Assembly, type Downloads } from '../chart/subcharts';
import { valuesOf } from '../chart/values';
import { isChartFolder, Reader } from '../local/files';
import {
  builder,
  chartsOfKustomization,
  kustomizationOf,
  kustomizationsBelow,
  readBuilt,
  type ChartEntry,
} from './kustomize';

export async function renderKustomization(path: string, downloads: Downloads): Promise<RenderedSource> {
  const warnings: Warning[] = [];
  const warn: Warn = (warning) => void warnings.push(warning);
  const file = kustomizationOf(path)!;
  const entries = chartsOfKustomization(path);
  const charts: (Assembly & { folder: string })[] = [];
  for (const entry of entries) charts.push(await openEntry(entry, downloads, warn));
  // kustomize lets its flags override the entries' own settings.
  const isSet = (key: string): boolean => entries.some(({ entry }) => entry[key] !== undefined);
  const flags = [
    ...(isSet('kubeVersion') ? [] : [`--helm-kube-version=${DEFAULT_KUBE_VERSION}`]),
    ...(isSet('kubeVersion') || isSet('apiVersions')
      ? []
      : apiVersionsOf(DEFAULT_KUBE_VERSION, [], []).map((api) => `--helm-api-versions=${api}`)),
  ];
  const renderer: Renderer = {
    place: file,
    enabled: charts.flatMap(({ enabled }) => enabled),
    prepare: (folder, write) => {
      const copyOf = (original: string): string =>
        join(folder, resolve(original).slice(parse(resolve(original)).root.length));
      const filter = (one: string): boolean =>
        !['.git', 'node_modules'].includes(basename(one)) && existsSync(one) && !one.startsWith(dirname(folder));
      for (const root of unique(kustomizationsBelow(path).map((one) => resolve(one.file, '..')))) {
        cpSync(root, copyOf(root), { recursive: true, dereference: true, filter });
      }
      for (const { chart, folder: home } of charts) {
        rmSync(copyOf(home), { recursive: true, force: true });
        write(chart, copyOf(home));
      }
      return [...builder(file), copyOf(dirname(file)), '--enable-helm', ...flags];
    },
    read: (printed, tell) => readBuilt(printed, file, new Reader(tell)),
    remedyFor: (said) =>
      said.includes('unknown flag')
        ? 'install kustomize 5.5 or later'
        : "check the chart's values, and the files that the kustomization names",
  };
  const { objects, helm } = await render(renderer, downloads.context.memo, warn);
  return { helm, source: { objects, warnings } };
}

/** The chart, and the folder where kustomize looks for it. */
async function openEntry(
  { file, entry, home }: ChartEntry,
  downloads: Downloads,
  warn: Warn,
): Promise<Assembly & { folder: string }> {
  const [name, repo] = [stringAt(entry, 'name') ?? '', stringAt(entry, 'repo')];
  const version = entry.version == null ? undefined : String(entry.version);
  const folder = join(home, repo && version ? `${name}-${version}` : '', name);
  const chart =
    repo && !isChartFolder(folder)
      ? await downloads.open(locationOf(name, repo), version, file)
      : chartOfFolder(folder, mostUnpackedBytes('chart', downloads.context));
  const valuesFiles = [stringAt(entry, 'valuesFile') ?? [], stringsAt(entry, 'additionalValuesFiles')]
    .flat()
    .filter((one) => !one.includes('://'));
  const assembly = await assemble(
    chart,
    valuesOf({ chart: name, valuesFiles, values: objectAt(entry, 'valuesInline') }, dirname(file)),
    downloads,
    warn,
  );
  if (
    at(entry, 'includeCRDs') === undefined &&
    assembly.enabled.some(({ files }) => [...files.keys()].some((path) => path.startsWith('crds/')))
  ) {
    warn({
      id: 'chart-crds-left-out',
      place: file,
      cause: `the chart ${name} has a crds folder, which kustomize leaves out by default`,
      remedy: "set 'includeCRDs' to true or false in its entry of helmCharts",
    });
  }
  return { ...assembly, folder };
}
