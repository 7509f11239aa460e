/** What becomes of the values of a release when its chart is replaced by one of ours. */
import { at, isObject, objectAt, objectsAt, setKey, type JsonObject } from '../../base/json';
import { fits, valuesReadBy, wantedBy } from '../../outputs/helm/values/values';
import type { Chart } from '../../sources/chart/chart';

export interface ValueFate {
  /** As `--set` takes it. */
  readonly name: string;
  readonly rule: 'value-refused' | 'value-ignored';
  readonly message: string;
}

const MOST_KEYS = 4;

/** What one of our charts says of a mapping of values. */
interface Known {
  readonly schema: unknown;
  /** Those of values.yaml, which lists only what has an effect. Undefined inside one value. */
  readonly defaults?: JsonObject;
}

/** Gives the values that the schema accepts, and tells `report` of each that it refuses or that does nothing. */
export function accepted(
  values: JsonObject,
  { schema, defaults }: Known,
  report: (fate: ValueFate) => void,
  above: readonly string[] = [],
): JsonObject {
  const kept: JsonObject = {};
  for (const [key, value] of Object.entries(values)) {
    const path = [...above, key.replaceAll('.', '\\.')];
    const tell = (names: readonly string[], rule: ValueFate['rule'], message: string): void =>
      names.forEach((name) => report({ name, rule, message }));
    const declared = objectAt(schema, 'properties', key);
    // The schema of a renamed value is that of the value which it sets, or else empty text.
    const choices = objectsAt(declared, 'anyOf');
    const inner = choices.find((one) => fits(value, one)) ?? choices[0] ?? declared;
    if (!inner && at(schema, 'additionalProperties') === false) {
      tell(leavesOf(value, path), 'value-refused', 'is not a value of the new chart');
    } else if (inner && !fits(value, inner)) {
      tell([path.join('.')], 'value-refused', `must be ${wantedBy(inner)} in the new chart`);
    } else {
      const isGroup = declared?.type === 'object' && declared.description === undefined;
      if (defaults && !isGroup && choices.length === 0 && !Object.hasOwn(defaults, key)) {
        tell(declared ? [path.join('.')] : leavesOf(value, path), 'value-ignored', 'is accepted, and does nothing');
      }
      const known = { schema: inner, defaults: defaults && isGroup ? (objectAt(defaults, key) ?? {}) : undefined };
      setKey(kept, key, isObject(value) ? accepted(value, known, report, path) : value);
    }
  }
  return kept;
}

/** A mapping with many keys, or with keys that are no identifiers, is more likely one value than a group of them. */
function leavesOf(value: unknown, path: readonly string[]): string[] {
  const keys = isObject(value) ? Object.keys(value) : [];
  const isGroup =
    keys.length > 0 &&
    path.length < MOST_KEYS &&
    keys.every((key) => /^\w+$/.test(key)) &&
    !/(Context|Probe)$|^resources$/.test(path.at(-1)!);
  return isGroup ? keys.flatMap((key) => leavesOf(at(value, key), [...path, key])) : [path.join('.')];
}

export function valuesReadIn({ files }: Chart): string[] {
  return [...files].flatMap(([path, text]) => (path.startsWith('templates/') ? valuesReadBy(text.toString()) : []));
}

/** The chart's defaults, with null for each value that only its templates know. */
export function offeredBy(chart: Chart): JsonObject {
  const offered = withoutBlanks(chart.defaults);
  for (const name of valuesReadIn(chart).sort((a, b) => b.length - a.length)) {
    const keys = name.split('.');
    const depth = keys.findIndex((_, index) => at(offered, ...keys.slice(0, index + 1)) === undefined);
    const holder = depth < 0 ? undefined : objectAt(offered, ...keys.slice(0, depth));
    // An empty mapping is one value, whatever keys are read from it.
    if (!holder || (depth > 0 && Object.keys(holder).length === 0)) continue;
    const value = keys.slice(depth + 1).reduceRight<unknown>((inner, key) => ({ [key]: inner }), null);
    setKey(holder, keys[depth]!, value);
  }
  return offered;
}

/** Charts write `""` for "not set", whatever the type of the value, so that says nothing of what users give. */
function withoutBlanks(values: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(values).map(([key, value]) => [
      key,
      isObject(value) ? withoutBlanks(value) : value === '' ? null : value,
    ]),
  );
}
