/** Opens and renders the chart of a HelmRelease or an Application. */
import { join } from 'node:path';
import { OpsynthError } from '../../base/errors';
import { followLinks, statIfThere } from '../../base/files';
import { at, canonicalJson, isObject, setKey, type JsonObject } from '../../base/json';
import { exactInteger } from '../../base/yaml/schema';
import type { Warning } from '../../diagnostics/warning';
import { identityOf, isCiphertext, originOf, withOrigin, type Manifest } from '../../kube/object/manifest';
import { eventsOf } from '../../kube/ordering/hooks';
import { mostUnpackedBytes } from '../../registry/request';
import { chartOfArchive, chartOfFolder, chartsIn, type Chart } from '../chart/chart';
import { renderRelease, type Release } from '../chart/release';
import type { Location } from '../chart/repository';
import { Downloads } from '../chart/subcharts';
import { isFolder } from '../local/files';
import { NeedsApisError } from '../source-kind';
import { unsupported, type Scope } from './scope';
import { mapStrings, STAND_IN, withStandIns } from './stand-ins';
import type { Tree } from './tree';

/** The sides of a review share what a server lists, so a range means one version on both. */
export function openRemoteChart(location: Location, range: string | undefined, scope: Scope): Promise<Chart> {
  return new Downloads([], scope.context).open(location, range === '*' ? undefined : range || undefined, scope.place);
}

/** Refuses a chart whose links or `file://` dependencies lead out of the repository. */
export function openLocalChart(tree: Tree, path: string, { context }: Scope): Chart {
  const [most, seen] = [mostUnpackedBytes('chart', context), new Set<string>()];
  const checkLinks = (folder: string): void => {
    if (seen.has(followLinks(folder))) return;
    seen.add(followLinks(folder));
    for (const link of tree.filesBelow(folder).filter((file) => statIfThere(file)!.isSymbolicLink())) {
      if (isFolder(tree.require(link))) checkLinks(link);
    }
  };
  const opened = new Map<string, Chart>();
  const open = (folder: string): Chart => {
    if (opened.has(folder)) return opened.get(folder)!;
    checkLinks(tree.require(folder));
    const chart = chartOfFolder(folder, most);
    opened.set(folder, chart);
    for (const { folder: own, dependencies } of chartsIn(chart)) {
      for (const { repository } of dependencies.filter((one) => own && one.repository.startsWith('file://'))) {
        const named = repository.slice('file://'.length);
        open(named.startsWith('/') ? named : join(own!, named));
      }
    }
    return chart;
  };
  return context.memo.once(`chart in repository ${path}`, () =>
    isFolder(tree.require(path)) ? open(path) : chartOfArchive(tree.read(path), path, most),
  );
}

export interface ChartObjects {
  /** Those of the crds folders. */
  readonly crds: readonly Manifest[];
  readonly templates: readonly Manifest[];
}

/** A release that both sides of a review have is rendered once. */
export async function renderChartOf(chart: Chart, given: Release, scope: Scope): Promise<ChartObjects> {
  const { context } = scope;
  const values = mapStrings(given.values, (text) => (isCiphertext(text) ? STAND_IN : text)) as JsonObject;
  const release = { ...given, values, isLive: true };
  const render = async (): Promise<ChartObjects & Pick<Scope, 'asks'> & { warnings: Warning[] }> => {
    const warnings: Warning[] = [];
    const downloads = new Downloads([], context);
    const { objects, asks } = await renderRelease(chart, release, downloads, (one) => void warnings.push(one));
    const isOfCrds = (object: Manifest): boolean =>
      /^\/(?:charts\/[^/]+\/)*crds\//.test(originOf(object)?.file.slice(chart.place.length) ?? '');
    // A chart may give an object twice, as a hook and as itself.
    const all = objects.map(withStandIns).sort((a, b) => Math.sign(eventsOf(b).length) - Math.sign(eventsOf(a).length));
    const kept = [...new Map(all.map((object) => [identityOf(object), object])).values()];
    const templates = kept.filter((object) => !isOfCrds(object));
    return { crds: kept.filter(isOfCrds), templates, warnings, asks: asks ? [asks] : [] };
  };
  const renders = context.memo.once('renders', () => new Map<Chart, Map<string, ReturnType<typeof render>>>());
  const own = renders.get(chart) ?? renders.set(chart, new Map()).get(chart)!;
  const key = canonicalJson([release, context.served]);
  try {
    const rendered = await (own.get(key) ?? own.set(key, render()).get(key)!);
    rendered.warnings.forEach(scope.warn);
    scope.asks.push(...rendered.asks);
    return rendered;
  } catch (error) {
    if (error instanceof NeedsApisError && error.asks) scope.asks.push(error.asks);
    throw error;
  }
}

/** Copies whose findings point to the object that asked for them. */
export function pointingTo(owner: Manifest, objects: readonly Manifest[]): Manifest[] {
  return objects.map((object) => withOrigin({ ...object }, originOf(owner)));
}

/** Whether an object is no hook, or one that the controller runs. */
export function runsAt(object: Manifest, events: RegExp): boolean {
  return eventsOf(object).length === 0 || eventsOf(object).some((event) => events.test(event));
}

/** The value that `helm --set` reads, in which a comma is text. */
export function parseSetValue(text: string, isString: boolean): unknown {
  if (/^\{.*\}$/s.test(text)) {
    const items = text.slice(1, -1).split(/(?<!\\),/);
    return items.map((item) => parseSetValue(item, isString));
  }
  const plain = text.replace(/\\(.)/gs, '$1');
  if (isString) return plain;
  if (/^(?:true|false|null)$/i.test(plain)) return JSON.parse(plain.toLowerCase());
  return /^(?:0|[-+]\d{1,18}|[1-9]\d{0,17})$/.test(plain) ? exactInteger(BigInt(plain)) : plain;
}

/** A copy with a value at a path as `helm --set` takes it, such as `a.b[0].c\.d`. */
export function withValueAt(values: JsonObject, path: string, value: unknown, place: string): JsonObject {
  if (!/^(?:\\.|[^.[\\=,])+(?:\[\d{1,4}\]|\.(?:\\.|[^.[\\=,])+)*$/.test(path)) {
    throw unsupported(place, `the path of values '${path}'`);
  }
  const steps = [...path.matchAll(/\[(\d+)\]|(?:\\.|[^.[\\])+/g)].map(([key, index]) =>
    index ? Number(index) : key.replace(/\\(.)/g, '$1'),
  );
  const set = (parent: unknown, [step, ...rest]: readonly (string | number)[]): unknown => {
    if (step === undefined) return value;
    if (parent != null && (typeof step === 'number' ? !Array.isArray(parent) : !isObject(parent))) {
      throw new OpsynthError(place, `'${path}' leads through a value of another type`, 'correct the path');
    }
    const inner = set(at(parent, step), rest);
    if (typeof step === 'number') {
      const list = (parent ?? []) as unknown[];
      return Array.from({ length: Math.max(list.length, step + 1) }, (_, i) =>
        i === step ? inner : (list[i] ?? null),
      );
    }
    const mapping = { ...(parent as JsonObject | undefined) };
    setKey(mapping, step, inner);
    return mapping;
  };
  return set(values, steps) as JsonObject;
}
