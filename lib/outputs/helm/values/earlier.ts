/** The values of an earlier chart: those that set one of ours, and those that are accepted and do nothing. */
import { atOption, OpsynthError } from '../../../base/errors';
import { isObject, unique, type JsonObject } from '../../../base/json';
import { didYouMean } from '../../../base/words';
import type { ChartDraft } from '../draft';
import type { HelmOptions } from '../options';
import { quoted } from '../template/marks';
import { typed } from './bindings';
import { checkName } from './own';
import { fits, keysOf, Section, wantedBy, type Value } from './values';

const IGNORED = 'An earlier chart had this value. It does nothing.';
/** Marks the values as moved. Every template asks for that, and a name that both charts have can be moved only once. */
const MOVED = quoted('renamed values moved');

export interface EarlierValues {
  /** Each old name with the name that it sets. */
  readonly renamed: readonly (readonly [string, string])[];
  /** Each name with the condition that it is set. */
  readonly ignored: readonly (readonly [string, string])[];
  /** The named template that moves the values. */
  readonly define: string;
  /** What each template starts with, since Helm renders them in no useful order. */
  readonly call: string;
}

/** Gives nil where a mapping on the way is missing. */
function reach(keys: readonly string[]): string {
  return keys.reduce(
    (outer, key, depth) => `(index ${depth > 0 ? `(default dict ${outer})` : outer} ${quoted(key)})`,
    '.Values',
  );
}

function isSet(expression: string): string {
  return `not (has (toJson ${expression}) (list "null" "\\"\\"" "{}" "[]"))`;
}

/** @param isPartial whether this is a chart of CRDs, which lacks most of the values that old names set */
export function addEarlierValues(chart: ChartDraft, options: HelmOptions, isPartial = false): EarlierValues {
  const { values, helpers } = chart;
  const wanted = Object.entries(options.renamedValues ?? {});
  const moves = wanted.flatMap(([old, given]) => {
    const { to: name, map } = typeof given === 'string' ? { to: given, map: undefined } : given;
    const { holder, entry, rest } = values.find(keysOf(name));
    const isInside = rest.length > 1 && !(entry instanceof Section) && isObject(entry?.default);
    if (entry && (rest.length === 1 || isInside)) {
      const schema = isInside ? {} : entry instanceof Section ? optional(entry.toSchema()) : entry.schema;
      return [{ old, name, map, holder, rest, schema: map ? makeMapSchema(old, name, map, schema) : schema }];
    }
    if (isPartial) return [];
    const remedy =
      didYouMean(
        name,
        values.list().map(([known]) => known),
      ) ?? "declare it in 'outputs.helm.values'";
    throw new OpsynthError(
      atOption('outputs', 'helm', 'renamedValues', old),
      `the chart has no value '${name}'`,
      remedy,
    );
  });
  const takeovers: string[] = [];
  const changes = moves.map(({ old, name, map, holder, rest, schema }) => {
    const keys = checkName(old, atOption('outputs', 'helm', 'renamedValues'), true);
    let given = reach(keys);
    // Under a name that the chart has too, the user's value is put aside, and the templates find the chart's own default.
    const own = values.find(keys);
    const isTaken = own.entry && !(own.entry instanceof Section) && own.rest.length === 1 && old !== name;
    if (isTaken) {
      const initial = `(fromJson ${quoted(JSON.stringify({ it: (own.entry as Value).default }))}).it`;
      given = `$earlier${takeovers.length}`;
      takeovers.push(
        `{{- ${given} := ${reach(keys)} }}{{ $_ := set ${own.holder.expression} ${quoted(own.rest[0]!)} ${initial} }}\n`,
      );
    } else requireFree(values, keys, 'renamedValues');
    const about = `The earlier name of ${name}.`;
    values.addAt(keys, { about, default: null, schema: { anyOf: [schema, { enum: ['', null, {}, []] }] }, idle: true });
    const read = map ? `(index (fromJson ${quoted(JSON.stringify(map))}) (${helpers.call('text', given)}))` : given;
    const value = rest.slice(1).reduceRight((inner, key) => `(dict ${quoted(key)} ${inner})`, read);
    const move = helpers.call(
      'override',
      `(dict "into" ${holder.expression} "key" ${quoted(rest[0]!)} "value" ${value})`,
    );
    return `{{- if ${isSet(given)} }}\n{{- ${move} }}\n{{- end }}\n`;
  });
  const once = `{{- if not (hasKey .Values ${MOVED}) }}{{ $_ := set .Values ${MOVED} true }}\n`;
  const lines = takeovers.length > 0 ? [once, ...takeovers, ...changes, '{{- end }}\n'] : changes;
  const ignored = isPartial ? [] : (options.ignoredValues ?? []);
  const define = quoted(`${chart.name}.renamedValues`);
  const about =
    '{{/* Moves values from the names that an earlier chart had for them to the names that the templates read. */}}';
  return {
    renamed: moves.map(({ old, name }) => [old, name]),
    ignored: ignored.map((name) => [name, isSet(reach(addIgnoredValue(values, name)))]),
    define: lines.length > 0 ? `\n${about}\n{{- define ${define} -}}\n${lines.join('')}{{- end }}\n` : '',
    call: lines.length > 0 ? `{{ include ${define} . }}` : '',
  };
}

/** The schema of an earlier value that has a `map`. */
function makeMapSchema(old: string, name: string, map: Readonly<JsonObject>, target: JsonObject): JsonObject {
  const place = atOption('outputs', 'helm', 'renamedValues', old);
  const settings = Object.keys(map);
  if (settings.length === 0) throw new OpsynthError(place, "its 'map' is empty", 'list what each setting becomes');
  const odd = settings.find((setting) => !fits(map[setting], target));
  if (odd === undefined) return { enum: unique(settings.flatMap((setting) => [typed(setting), setting])) };
  throw new OpsynthError(place, `'${name}' cannot be ${JSON.stringify(map[odd])}`, `give ${wantedBy(target)}`);
}

function optional({ required: _required, ...schema }: JsonObject): JsonObject {
  const inner = Object.entries(schema.properties ?? {}).map(([key, one]) => [
    key,
    isObject(one) && one.additionalProperties === false ? optional(one) : one,
  ]);
  return { ...schema, properties: Object.fromEntries(inner) };
}

function requireFree(values: Section, keys: readonly string[], option: string): void {
  const { entry, rest } = values.find(keys);
  if (!entry) return;
  const taken = keys.slice(0, keys.length - rest.length + 1).join('.');
  const cause = `the chart has a value '${taken}' already`;
  throw new OpsynthError(atOption('outputs', 'helm', option), cause, `take '${keys.join('.')}' out`);
}

function addIgnoredValue(values: Section, name: string): string[] {
  const keys = checkName(name, atOption('outputs', 'helm', 'ignoredValues'), true);
  requireFree(values, keys, 'ignoredValues');
  values.addAt(keys, { about: IGNORED, default: null, schema: {}, idle: true });
  return keys;
}
