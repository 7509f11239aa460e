/** Merges the settings that a project file gives one operator in up to four places. */
import { at, isObject, listAt, setKey, unique, type JsonObject, type Path } from '../../base/json';
import { mergeValues, valuesOf } from '../../sources/chart/values';
import { kindOf } from '../../sources/drivers';
import type { ChartSource } from '../../sources/spec';
import type { OperatorSettings } from './options';

export interface Layer {
  /** Where it stands in the file. */
  readonly path: Path;
  readonly settings: OperatorSettings;
}

const APPENDED = ['patches', 'exclude', 'accept', 'dependsOn'];
const POD_TEMPLATES = ['podTemplate', 'allPods'];
/** The keys that say which source it is. */
const IDENTITIES = ['chart', 'url', 'catalog'];

export function mergeLayers(layers: readonly Layer[], baseDir: string): OperatorSettings {
  return layers.reduce<JsonObject>((merged, layer) => {
    const { source, ...settings } = optionalInDefaults(layer);
    const result = mergeMappings(merged, settings);
    for (const key of APPENDED.filter((one) => one in settings)) {
      result[key] = [...listAt(merged, key), ...listAt(settings, key)];
    }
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

/** Mappings merge, and anything else replaces. Pod templates are chained, so that each applies to the result of the last. */
export function mergeMappings(base: JsonObject, over: JsonObject): JsonObject {
  const result = { ...base };
  for (const [key, value] of Object.entries(over)) {
    const old = at(base, key);
    const merge = POD_TEMPLATES.includes(key) ? chained : mergeMappings;
    setKey(result, key, isObject(old) && isObject(value) && key !== 'destination' ? merge(old, value) : value);
  }
  return result;
}

function chained(first: JsonObject, last: JsonObject): JsonObject {
  return { ...first, next: isObject(first.next) ? chained(first.next, last) : last };
}

function mergeSources(base: unknown, over: unknown, baseDir: string): unknown {
  const identityOf = (source: JsonObject): string | undefined => IDENTITIES.find((key) => key in source);
  // A path or an address is short for a mapping, which a layer with further keys needs.
  const spelled = (source: unknown): unknown => {
    const kind = typeof source === 'string' ? kindOf(source, baseDir) : undefined;
    return kind === 'url' ? { url: source } : kind ? { chart: source } : source;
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
  if (APPENDED.includes(String(key)) && typeof index === 'number') {
    return layers.flatMap((layer) => listAt(layer.settings, key!).map((_, own) => [...layer.path, key!, own, ...rest]))[
      index
    ];
  }
  if (path.length === 0) return undefined;
  const layer = layers.findLast(({ settings }) => at(settings, ...path) !== undefined);
  return layer ? [...layer.path, ...path] : originOf(path.slice(0, -1), layers);
}
