/** The values that the user gives, and which subcharts they turn on. */
import { OpsynthError } from '../../base/errors';
import { at, isObject, setKey, stringAt, stringsAt, type JsonObject } from '../../base/json';
import { readText } from '../../base/text';
import { nearest } from '../../base/words';
import { parseYaml } from '../../base/yaml/read';
import { refuseRepeatedKeys } from '../../base/yaml/repeated-keys';
import type { Warn } from '../../diagnostics/warning';
import { pathFrom } from '../local/files';
import { chartsIn, type Chart, type Dependency } from './chart';
import type { ChartSource } from './source';

/** As Helm merges: mappings key by key, and anything else replaces. A null stays, to delete the chart's default. */
export function mergeValues(base: unknown, over: unknown): JsonObject {
  const result = { ...(isObject(base) ? base : {}) };
  for (const [key, value] of Object.entries(isObject(over) ? over : {})) {
    if (value !== undefined) setKey(result, key, isObject(value) ? mergeValues(at(result, key), value) : value);
  }
  return result;
}

export function valuesOf({ valuesFiles = [], values }: ChartSource, baseDir?: string): JsonObject {
  return [...valuesFiles.flatMap((file) => readValues(pathFrom(baseDir, file))), values].reduce<JsonObject>(
    mergeValues,
    {},
  );
}

function readValues(file: string): JsonObject[] {
  return [...parseYaml(readText(file), file)].map((document) => {
    if (!isObject(document.value)) {
      throw new OpsynthError(`${file}:${document.line}`, 'the values are not a mapping', "write 'key: value' lines");
    }
    refuseRepeatedKeys(document, file);
    return document.value;
  });
}

/** As Helm decides: by the first condition that is true or false, or else by the tags. `values` are the parent's. */
export function isEnabled({ entry }: Dependency, values: JsonObject, tags: unknown): boolean {
  const conditions = (stringAt(entry, 'condition') ?? '')
    .split(',')
    .map((path) => at(values, ...path.trim().split('.')));
  const tagged = stringsAt(entry, 'tags').map((tag) => at(tags, tag));
  return conditions.find((value) => typeof value === 'boolean') ?? (tagged.includes(true) || !tagged.includes(false));
}

/** Helm passes over a misspelt value in silence. Only top-level keys can be judged: below them, charts take free-form maps. */
export function warnOfUnknownValues(chart: Chart, values: JsonObject, warn: Warn): void {
  const known = [
    ...Object.keys(chart.defaults),
    ...chart.dependencies.map(({ key }) => key),
    ...chart.subcharts.map(({ name }) => name),
    'global',
    'tags',
  ];
  const isMentioned = (key: string): boolean => {
    const texts = [
      ...chartsIn(chart).flatMap(({ files }) => [...files.values()]),
      JSON.stringify(Object.values(values), (_key, value: unknown) => (typeof value === 'bigint' ? 0 : value)),
    ];
    const word = new RegExp(`[.# "]${key.replace(/\W/g, '\\$&')}(?![\\w-])`);
    return texts.some((text) => text.includes(key) && word.test(text.toString()));
  };
  for (const key of Object.keys(values).filter((one) => !known.includes(one) && !isMentioned(one))) {
    const near = nearest(key, known);
    warn({
      id: 'chart-value-unknown',
      place: `values.${key}`,
      cause: `the chart ${chart.name} does not mention this value anywhere, so it has no effect`,
      remedy: near ? `did you mean '${near}'?` : "remove it, or look up its name in the chart's values.yaml",
    });
  }
}
