/** What becomes of the values of a release when its chart is replaced by one of ours. */
import { at, isObject, objectAt, objectsAt, setKey, type JsonObject } from '../../base/json';
import { IGNORED } from '../../outputs/helm/values/earlier';

export interface ValueFate {
  /** As `--set` takes it. */
  readonly name: string;
  readonly rule: 'value-refused' | 'value-ignored';
  readonly message: string;
}

const MOST_KEYS = 4;

/** Gives the values that the schema accepts, and tells `report` of each that it refuses or that does nothing. */
export function accepted(
  values: JsonObject,
  schema: unknown,
  report: (fate: ValueFate) => void,
  above: readonly string[] = [],
): JsonObject {
  const kept: JsonObject = {};
  for (const [key, value] of Object.entries(values)) {
    const path = [...above, key.replaceAll('.', '\\.')];
    const name = path.join('.');
    const declared = objectAt(schema, 'properties', key);
    // The schema of a renamed value is that of the value which it sets, or else empty text.
    const inner = objectsAt(declared, 'anyOf')[0] ?? declared;
    if (!inner && at(schema, 'additionalProperties') === false) {
      for (const leaf of leavesOf(value, path))
        report({ name: leaf, rule: 'value-refused', message: 'is not a value of the new chart' });
    } else if (inner && !fits(value, inner)) {
      const wanted = [inner.enum ?? inner.type]
        .flat()
        .filter((one) => one !== 'null')
        .join(' or ');
      report({ name, rule: 'value-refused', message: `must be ${wanted} in the new chart` });
    } else {
      if (declared?.description === IGNORED)
        report({ name, rule: 'value-ignored', message: 'is accepted, and does nothing' });
      setKey(kept, key, isObject(value) ? accepted(value, inner, report, path) : value);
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
    !/Context$|^resources$/.test(path.at(-1)!);
  return isGroup ? keys.flatMap((key) => leavesOf(at(value, key), [...path, key])) : [path.join('.')];
}

function fits(value: unknown, { type, enum: allowed }: JsonObject): boolean {
  if (value === null) return true;
  if (Array.isArray(allowed) && !allowed.includes(value)) return false;
  const types: unknown[] = [type ?? []].flat();
  const actual = Array.isArray(value) ? 'array' : typeof value === 'bigint' ? 'number' : typeof value;
  return types.length === 0 || types.includes(actual) || (types.includes('integer') && Number.isInteger(value));
}

/** Charts write `""` for "not set", whatever the type of the value, so that says nothing of what users give. */
export function withoutBlanks(values: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(values).map(([key, value]) => [
      key,
      isObject(value) ? withoutBlanks(value) : value === '' ? null : value,
    ]),
  );
}
