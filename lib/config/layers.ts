/** Merges the settings that a project file gives one operator in up to four places. */
import { at, isObject, listAt, setKey, unique, type JsonObject, type Path } from '../base/json';
import { Chain, schemasAt, type Schema } from '../base/schema';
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

function mergeSources(base: unknown, over: unknown, baseDir: string): unknown {
  const identityOf = (source: JsonObject): string | undefined => kindsOfSource(source)[0]?.key;
  // A path or an address is short for a mapping, which a layer with further keys needs.
  const spelled = (source: unknown): unknown => {
    const kind = typeof source === 'string' ? kindsOfSource(source, baseDir).at(-1) : undefined;
    return kind ? { [kind.key]: source } : source;
  };
  const isPartial = (source: unknown): boolean => isObject(source) && !identityOf(source);
  const old = isPartial(over) ? spelled(base) : base;
  const next = isPartial(base) && !String(over).startsWith('oci://') ? spelled(over) : over;
  if (!isObject(old) || !isObject(next)) return over;
  const [was, is] = [identityOf(old), identityOf(next)];
  const isAnother = is !== undefined && (was ? JSON.stringify(old[is]) !== JSON.stringify(next[is]) : is !== 'chart');
  if (isAnother) return over;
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
