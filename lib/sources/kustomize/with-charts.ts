/**
 * A kustomization that has `helmCharts`. Each chart is rendered like any other, and kustomize builds a copy in which the chart's
 * objects are among the resources. So it downloads nothing, and need not know the Helm on PATH.
 */
import { cpSync, existsSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, parse, relative, resolve, sep } from 'node:path';
import { OpsynthError } from '../../base/errors';
import { followLinks, holds } from '../../base/files';
import {
  groupBy,
  isObject,
  listAt,
  objectAt,
  setKey,
  stringAt,
  stringsAt,
  unique,
  type JsonObject,
} from '../../base/json';
import { inScratch, run, together } from '../../base/run';
import { decodeText, readBytes } from '../../base/text';
import { didYouMean } from '../../base/words';
import { toYaml, toYamlStream } from '../../base/yaml/write';
import type { Warn, Warning } from '../../diagnostics/warning';
import { annotate, annotationOf, edited, identityOf, type Manifest } from '../../kube/object/manifest';
import { withoutRepeats } from '../../kube/object/read';
import { HOOK } from '../../kube/ordering/hooks';
import { mostUnpackedBytes } from '../../registry/request';
import { chartOfFolder, type Chart } from '../chart/chart';
import { inNamespace, withConversionsFollowing } from '../chart/printed';
import { renderRelease, type RenderedRelease } from '../chart/release';
import type { RenderedSource } from '../chart/render';
import { locationOf } from '../chart/repository';
import type { Downloads } from '../chart/subcharts';
import { mergeValues, parseValues, refuseEncrypted } from '../chart/values';
import { withHooksSettled } from '../hooks';
import { isChartFolder, pathFrom, Reader } from '../local/files';
import { download, isWebAddress } from '../url/download';
import {
  builder,
  chartsOfKustomization,
  kustomizationOf,
  kustomizationsBelow,
  readBuilt,
  type ChartEntry,
} from './kustomize';

/** From 5.8 on, a kustomization's `namespace` passes over the objects that have this annotation. */
const FROM_HELM = 'internal.config.kubernetes.io/helm-generated';
/** Carries the release's namespace through kustomize. Patches must still find an object that names none. */
const RELEASE_NAMESPACE = 'internal.opsynth/release-namespace';

const isText = (value: unknown): boolean => typeof value === 'string';
const ENTRY_TYPES: readonly { keys: string[]; words: string; fits(value: unknown): boolean }[] = [
  {
    keys: ['name', 'repo', 'version', 'releaseName', 'nameTemplate', 'namespace', 'kubeVersion', 'valuesFile'],
    words: 'text, in quotes',
    fits: isText,
  },
  {
    keys: ['additionalValuesFiles', 'apiVersions'],
    words: 'a list of texts',
    fits: (value) => Array.isArray(value) && value.every(isText),
  },
  {
    keys: ['includeCRDs', 'skipHooks', 'skipTests', 'debug', 'devel'],
    words: 'true or false',
    fits: (value) => typeof value === 'boolean',
  },
  { keys: ['valuesInline'], words: 'a mapping', fits: isObject },
  {
    keys: ['valuesMerge'],
    words: 'merge, override or replace',
    fits: (value) => /^(?:merge|override|replace|)$/.test(String(value)),
  },
];

export async function renderKustomization(path: string, downloads: Downloads): Promise<RenderedSource> {
  const warnings: Warning[] = [];
  const warn: Warn = (warning) => void warnings.push(warning);
  const file = kustomizationOf(path)!;
  const releases: (RenderedRelease & ChartEntry)[] = [];
  for (const entry of chartsOfKustomization(path)) {
    releases.push({ ...entry, ...(await renderEntry(entry, downloads, warn)) });
  }
  const built = await inScratch(
    (folder) => writeCopy(path, releases, folder),
    async (folder) => {
      const [program, verb] = builder(file);
      const outcome = await run(program, [verb, copyOf(dirname(file), folder)]);
      return readBuilt({ ...outcome, stderr: outcome.stderr.replaceAll(folder, '') }, file, new Reader(warn));
    },
  );
  // kustomize leaves a crds folder out by default, so many kustomizations list those CRDs themselves.
  const seen = new Set(built.map(identityOf));
  const crds = releases
    .flatMap(({ entry, crds: own }) => (entry.includeCRDs === undefined ? own : []))
    .filter((crd) => !seen.has(identityOf(crd)) && seen.add(identityOf(crd)));
  const placed = inReleaseNamespaces([...crds, ...built]);
  const objects = withoutRepeats(withHooksSettled(withConversionsFollowing(placed), warn));
  const asking = releases.flatMap(({ asks }) => asks ?? []);
  return {
    helm: releases[0]!.helm,
    source: { objects, warnings },
    asks: asking.length > 0 ? (api): boolean => asking.some((asks) => asks(api)) : undefined,
  };
}

function copyOf(original: string, folder: string): string {
  return join(folder, resolve(original).slice(parse(resolve(original)).root.length));
}

function writeCopy(path: string, releases: readonly (RenderedRelease & ChartEntry)[], folder: string): void {
  const kustomizations = kustomizationsBelow(path);
  const filter = (one: string): boolean =>
    !['.git', 'node_modules'].includes(basename(one)) && existsSync(one) && !one.startsWith(folder);
  for (const root of unique(kustomizations.map(({ file }) => resolve(file, '..')))) {
    cpSync(root, copyOf(root, folder), { recursive: true, dereference: true, filter });
  }
  for (const [file, own] of groupBy(releases, (one) => one.file)) {
    const {
      helmCharts: _charts,
      helmGlobals: _globals,
      ...content
    } = kustomizations.find((one) => one.file === file)!.content as JsonObject;
    const name = '.helm-charts.yaml';
    writeFileSync(join(copyOf(dirname(file), folder), name), toYamlStream(own.flatMap(({ objects }) => objects)));
    writeFileSync(copyOf(file, folder), toYaml({ ...content, resources: [...listAt(content, 'resources'), name] }));
  }
}

/** kustomize never sees the entry, so what it would refuse is refused here. */
function checkEntry({ file, entry }: ChartEntry): void {
  for (const [key, value] of Object.entries(entry)) {
    const type = ENTRY_TYPES.find(({ keys }) => keys.includes(key));
    if (!type) {
      throw new OpsynthError(
        file,
        `an entry of helmCharts has no key '${key}'`,
        didYouMean(
          key,
          ENTRY_TYPES.flatMap(({ keys }) => keys),
        ) ?? 'remove it',
      );
    }
    if (value !== null && !type.fits(value)) {
      throw new OpsynthError(file, `'${key}' in helmCharts has the wrong type`, `write ${type.words}`);
    }
  }
}

export async function renderEntry(chartEntry: ChartEntry, downloads: Downloads, warn: Warn): Promise<RenderedRelease> {
  const { file, entry, home, namespace } = chartEntry;
  checkEntry(chartEntry);
  const [name, repo] = [stringAt(entry, 'name') ?? '', stringAt(entry, 'repo')];
  const version = stringAt(entry, 'version');
  const folder = join(home, repo && version ? `${name}-${version}` : '', name);
  const chart =
    repo && !isChartFolder(folder)
      ? await downloads.open(locationOf(name, repo), version, file)
      : downloads.context.memo.once(`chart ${folder}`, () =>
          chartOfFolder(folder, mostUnpackedBytes('chart', downloads.context)),
        );
  const release = {
    name: stringAt(entry, 'releaseName') || stringAt(entry, 'nameTemplate') || 'release-name',
    namespace: namespace ?? 'default',
    values: await readValues(chartEntry, chart, folder, downloads),
    kubeVersion: stringAt(entry, 'kubeVersion'),
    apiVersions: stringsAt(entry, 'apiVersions'),
    skipCrds: entry.includeCRDs !== true,
  };
  const rendered = await renderRelease(chart, release, downloads, warn);
  const isSkipped = (hook?: string): boolean =>
    hook !== undefined && Boolean(entry.skipHooks || (entry.skipTests && /\btest\b/.test(hook)));
  const mark = (copy: Manifest): void => {
    if (namespace === undefined) return;
    annotate(copy, FROM_HELM, 'true');
    annotate(copy, RELEASE_NAMESPACE, namespace);
  };
  const kept = rendered.objects.filter((object) => !isSkipped(annotationOf(object, HOOK)));
  return { ...rendered, objects: kept.map((object) => edited(object, mark)) };
}

/** For what kustomize has built from the objects of `renderEntry`. */
export function inReleaseNamespaces(objects: readonly Manifest[]): Manifest[] {
  return inNamespace(objects, (object) => annotationOf(object, RELEASE_NAMESPACE)).map(unmarked);
}

function unmarked(object: Manifest): Manifest {
  if (annotationOf(object, RELEASE_NAMESPACE) === undefined) return object;
  return edited(object, (copy) => [FROM_HELM, RELEASE_NAMESPACE].forEach((key) => annotate(copy, key, undefined)));
}

/** As kustomize merges them. `folder` is where it would have unpacked the chart, whose own files may be named. */
async function readValues(
  { file, entry }: ChartEntry,
  chart: Chart,
  folder: string,
  { context }: Downloads,
): Promise<JsonObject> {
  const read = async (name: string): Promise<JsonObject> => {
    const path = pathFrom(dirname(file), name);
    if (!isWebAddress(name) && !holds(followLinks(dirname(file)), followLinks(path))) {
      throw new OpsynthError(
        file,
        `kustomize reads no values from outside its folder, such as ${name}`,
        'move that file',
      );
    }
    const content = isWebAddress(name)
      ? await download(name, undefined, context, '')
      : (chart.files.get(relative(folder, path).replaceAll(sep, '/')) ?? readBytes(path));
    return parseValues(decodeText(content, name), isWebAddress(name) ? name : path);
  };
  const [main, inline = {}] = [stringAt(entry, 'valuesFile'), objectAt(entry, 'valuesInline')];
  refuseEncrypted(inline, file);
  const base = main ? await read(main) : entry.valuesMerge === 'merge' ? chart.defaults : {};
  const merged =
    Object.keys(inline).length === 0
      ? base
      : entry.valuesMerge === 'replace'
        ? inline
        : entry.valuesMerge === 'merge'
          ? overlaid(inline, base)
          : overlaid(base, inline);
  return (await together(stringsAt(entry, 'additionalValuesFiles').map(read))).reduce(mergeValues, merged);
}

/** In kustomize's merge a null takes the key away, so that Helm gives it its default. */
function overlaid(base: JsonObject, over: JsonObject): JsonObject {
  const result = { ...base };
  for (const [key, value] of Object.entries(over)) {
    if (value === null) delete result[key];
    else setKey(result, key, isObject(value) ? overlaid(objectAt(base, key) ?? {}, value) : value);
  }
  return result;
}
