/** The values that the user gives, and which subcharts they turn on. */
import { OpsynthError } from '../../base/errors';
import { at, isObject, setKey, stringAt, stringsAt, visitStrings, type JsonObject } from '../../base/json';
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
  refuseEncrypted(values, 'source.values');
  const files = valuesFiles.map((file) => pathFrom(baseDir, file)).map((file) => parseValues(readText(file), file));
  return [...files, values].reduce<JsonObject>(mergeValues, {});
}

export function parseValues(text: string, file: string): JsonObject {
  const documents = [...parseYaml(text, file)].map((document) => {
    if (!isObject(document.value)) {
      throw new OpsynthError(`${file}:${document.line}`, 'the values are not a mapping', "write 'key: value' lines");
    }
    refuseRepeatedKeys(document, file);
    refuseEncrypted(document.value, file);
    return document.value;
  });
  return documents.reduce<JsonObject>(mergeValues, {});
}

/** A whole encrypted object among the values has a `sops` key of its own, and is decrypted in the cluster. */
export function refuseEncrypted(values: unknown, place: string): void {
  const hasCiphertext = (value: unknown): boolean =>
    typeof value === 'string'
      ? value.startsWith('ENC[AES256_GCM,')
      : typeof value === 'object' &&
        value !== null &&
        !at(value, 'sops', 'mac') &&
        Object.values(value).some(hasCiphertext);
  if (!at(values, 'sops', 'mac') && !hasCiphertext(values)) return;
  throw new OpsynthError(
    place,
    'these values are encrypted with SOPS, and the chart would take the ciphertext for the value',
    'put the secret values into a Secret that SOPS encrypts, list that as a source, and name it in plain values',
  );
}

/** Helm's message without the user's values, any of which may be a password. A word that the chart itself holds is none. */
export function withoutValues(message: string, values: JsonObject, chart: Chart): string {
  const given: string[] = [];
  visitStrings(values, (text) => {
    const forms = [text, JSON.stringify(text).slice(1, -1), Buffer.from(text).toString('base64'), ...text.split('\n')];
    given.push(...forms.map((form) => form.trim()).filter((form) => form.length > 3 && message.includes(form)));
  });
  const files = chartsIn(chart).flatMap(({ files: all }) =>
    [...all].filter(([path]) => /^templates\/|^Chart\.yaml$|\.schema\.json$/.test(path)),
  );
  return given
    .filter((text) => !files.some(([path, content]) => path.includes(text) || content.includes(text)))
    .sort((a, b) => b.length - a.length)
    .reduce(
      (rest, text) => rest.replaceAll(text, '***'),
      message
        .replace(/(?<=at '.*': )'.*' (?=does not match pattern)/g, 'the value ')
        .replace(/(?<=at '.*': )'.*' (is not valid [\w-]+).*/g, 'the value $1')
        .replace(/(?<=(?:imum|multipleOf): got )\S+(?=, want)/g, 'another number'),
    );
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
