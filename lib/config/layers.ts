/** Merges the settings that a project file gives one operator in up to four places. */
import { atOption, OpsynthError } from '../base/errors';
import { at, isObject, listAt, setKey, stringAt, unique, type JsonObject, type Path } from '../base/json';
import { Chain, schemasAt, type Schema } from '../base/schema';
import { listed } from '../base/words';
import { isRemote } from '../sources/chart/repository';
import type { ChartSource } from '../sources/chart/source';
import { mergeValues, valuesOf } from '../sources/chart/values';
import { kindsOfSource } from '../sources/kinds';
import type { OperatorSettings } from './platform-options';

export interface Layer {
  /** Where it stands in the file. */
  readonly path: Path;
  readonly settings: OperatorSettings;
}

export function mergeLayers(layers: readonly Layer[], baseDir: string): OperatorSettings {
  return layers.reduce<JsonObject>((merged, layer) => {
    const { source, ...settings } = optionalInDefaults(layer);
    const result = mergeAs('OperatorSettings', merged, settings);
    if (source !== undefined) result.source = mergeSources(merged.source, source, baseDir);
    return result;
  }, {});
}

/** What is set for every operator need not fit each. */
function optionalInDefaults({ path, settings }: Layer): JsonObject {
  const result: JsonObject = { ...settings };
  for (const key of path.at(-1) === 'defaults' && path.length % 2 === 1 ? (['patches', 'exclude'] as const) : []) {
    if (settings[key]) result[key] = settings[key].map((entry) => ({ optional: true, ...entry }));
  }
  return result;
}

function mergeTagAt(type: string, path: Path): Schema['merge'] {
  return schemasAt(type, path).find(({ merge }) => merge)?.merge;
}

/** Merges two values of a type: mappings merge and anything else replaces, unless the key has a `@merge` tag. */
export function mergeAs(type: string, base: JsonObject, over: JsonObject, path: Path = []): JsonObject {
  const merge = (old: unknown, value: unknown, inner: Path): unknown => {
    const tag = old === undefined ? 'replace' : mergeTagAt(type, inner);
    if (tag === 'append') return [old, value].flat();
    if (tag === 'chain') return Chain.from([old, value].flat());
    return !tag && isObject(old) && isObject(value) ? mergeAs(type, old, value, inner) : value;
  };
  const result = { ...base };
  for (const [key, value] of Object.entries(over)) setKey(result, key, merge(at(base, key), value, [...path, key]));
  return result;
}

const identityOf = (source: JsonObject): string | undefined => kindsOfSource(source)[0]?.key;
const isPartial = (source: unknown): source is JsonObject => isObject(source) && !identityOf(source);
const SOURCE_TYPES: Readonly<Record<string, string>> = {
  chart: 'ChartSource',
  catalog: 'CatalogSource',
  url: 'UrlSource',
};

/** A path or an address is short for a mapping, which a layer with further keys needs. */
function spelled(source: unknown, baseDir: string): unknown {
  const kind = typeof source === 'string' ? kindsOfSource(source, baseDir).at(-1) : undefined;
  return kind ? { [kind.key]: source } : source;
}

/** Some keys of a source go to the one item of a list that can have them. What they say of the cluster goes to every chart. */
function mergeIntoList(list: readonly unknown[], keys: JsonObject, baseDir: string): unknown[] {
  const takers = list.filter((item) => {
    const source = spelled(item, baseDir);
    const type = isObject(source) && SOURCE_TYPES[identityOf(source) ?? ''];
    return type && Object.keys(keys).every((key) => schemasAt(type, [key]).length > 0);
  });
  const isForAll = Object.keys(keys).every((key) => key === 'kubeVersion' || key === 'apiVersions');
  if (takers.length !== 1 && !isForAll) {
    throw new OpsynthError(
      atOption('source'),
      `${takers.length === 0 ? 'no' : 'more than one'} source of the list can have ${listed(Object.keys(keys).map((key) => `'${key}'`))}`,
      'write the whole list here, or make each source an operator of its own',
    );
  }
  return list.map((item) => (takers.includes(item) ? mergeSources(item, keys, baseDir) : item));
}

/** The settings of a chart for its copy in another place. Undefined for another chart. */
function onMirror({ repo, version, ...old }: JsonObject, next: unknown): JsonObject | undefined {
  const [from, to] = [stringAt(old, 'chart'), stringAt(next, 'chart')];
  if (from === undefined || to === undefined || from === to) return undefined;
  const nameOf = (chart: string): string =>
    chart.replace(/\/?(?:\?.*)?$/, '').replace(/^.*\/|[:@].*$|-v?\d+\.\d.*\.tgz$/g, '');
  const [source, target] = [
    { chart: from, repo: repo as string | undefined },
    { chart: to, repo: stringAt(next, 'repo') },
  ];
  if (nameOf(from) !== nameOf(to) || !(isRemote(source) || isRemote(target))) return undefined;
  const hasVersions = target.repo !== undefined || /^oci:.*\/[^:@/]+$/.test(to);
  return hasVersions && version !== undefined ? { ...old, version } : old;
}

function mergeSources(base: unknown, over: unknown, baseDir: string): unknown {
  if (Array.isArray(base) && isPartial(over)) return mergeIntoList(base, over, baseDir);
  if (Array.isArray(over) && isPartial(base)) return over.map((item) => mergeSources(base, item, baseDir));
  const mirrored = isObject(base) ? onMirror(base, spelled(over, baseDir)) : undefined;
  const old = mirrored ?? (isPartial(over) ? spelled(base, baseDir) : base);
  const next = mirrored || (isPartial(base) && !String(over).startsWith('oci://')) ? spelled(over, baseDir) : over;
  if (!isObject(old) || !isObject(next)) return over;
  const [was, is] = [identityOf(old), identityOf(next)];
  const isAnother = is !== undefined && (was ? JSON.stringify(old[is]) !== JSON.stringify(next[is]) : is !== 'chart');
  if (isAnother && !mirrored) return over;
  const merged = { ...old, ...next };
  for (const key of next.valuesFiles ? ['valuesFiles'] : []) {
    merged[key] = unique([...listAt(old, key), ...listAt(next, key)]);
  }
  // Helm puts every file below the values that are written out, but this layer's files must win over the last one's values.
  const values = old.values ? valuesOf(next as unknown as ChartSource, baseDir) : next.values;
  return values === undefined ? merged : { ...merged, values: mergeValues(old.values, values) };
}

/** Where in the file a path of the merged settings was written: in the last layer that has the most of it. */
export function originOf(path: Path, layers: readonly Layer[]): Path | undefined {
  const [key, index, ...rest] = path;
  if (typeof index === 'number' && mergeTagAt('OperatorSettings', [key!]) === 'append') {
    return layers.flatMap((layer) => listAt(layer.settings, key!).map((_, own) => [...layer.path, key!, own, ...rest]))[
      index
    ];
  }
  if (path.length === 0) return undefined;
  const layer = layers.findLast(({ settings }) => at(settings, ...path) !== undefined);
  return layer ? [...layer.path, ...path] : originOf(path.slice(0, -1), layers);
}
