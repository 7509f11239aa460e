/** A parsed mapping. Integers past 2^53 are `bigint`s, and any key may occur, `__proto__` included. */
export type JsonObject = Record<string, unknown>;

export type Path = readonly (string | number)[];

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Assigns an own property, even one named `__proto__`. */
export function setKey(object: JsonObject, key: string, value: unknown): void {
  if (key === '__proto__') {
    Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
  } else {
    object[key] = value;
  }
}

/** The value at a path; undefined where the path is absent or passes through something else than it expects. */
export function at(value: unknown, ...path: Path): unknown {
  let current = value;
  for (const step of path) {
    if (typeof current !== 'object' || current === null || !Object.hasOwn(current, step)) return undefined;
    current = (current as JsonObject)[step];
  }
  return current;
}

export function stringAt(value: unknown, ...path: Path): string | undefined {
  const found = at(value, ...path);
  return typeof found === 'string' ? found : undefined;
}

export function objectAt(value: unknown, ...path: Path): JsonObject | undefined {
  const found = at(value, ...path);
  return isObject(found) ? found : undefined;
}

/** The list at a path itself, or a new empty one. */
export function listAt(value: unknown, ...path: Path): unknown[] {
  const found = at(value, ...path);
  return Array.isArray(found) ? found : [];
}

/** The mappings in the list at a path. */
export function objectsAt(value: unknown, ...path: Path): JsonObject[] {
  return listAt(value, ...path).filter(isObject);
}

/** The strings in the list at a path. */
export function stringsAt(value: unknown, ...path: Path): string[] {
  return listAt(value, ...path).filter((item) => typeof item === 'string');
}

/** The mapping at a path, made where it is missing. */
export function ensureObject(object: JsonObject, ...path: readonly string[]): JsonObject {
  let current = object;
  for (const key of path) {
    if (!isObject(at(current, key))) setKey(current, key, {});
    current = current[key] as JsonObject;
  }
  return current;
}

/** The list under a key, made where it is missing. */
export function ensureList(object: JsonObject, key: string): unknown[] {
  if (!Array.isArray(at(object, key))) setKey(object, key, []);
  return object[key] as unknown[];
}

/** A deep copy, without the keys whose value is undefined. */
export function clone<T>(value: T): T {
  if (Array.isArray(value)) return value.map(clone) as T;
  if (!isObject(value)) return value;
  const copy: JsonObject = {};
  for (const key of Object.keys(value)) {
    if (value[key] !== undefined) setKey(copy, key, clone(value[key]));
  }
  return copy as T;
}

/** Deep equality, whatever the order of keys. */
export function equal(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, i) => equal(item, b[i]));
  if (!isObject(a) || !isObject(b)) return false;
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => Object.hasOwn(b, key) && equal(a[key], b[key]));
}

/** Compact JSON with sorted keys and exact integers: equal values give equal text. */
export function canonicalJson(value: unknown): string {
  if (typeof value === 'bigint') return value.toString();
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join(',')}]`;
  if (!isObject(value)) return JSON.stringify(value ?? null);
  const keys = Object.keys(value)
    .filter((key) => value[key] !== undefined)
    .sort();
  return `{${keys.map((key) => `${JSON.stringify(key)}:${canonicalJson(value[key])}`).join(',')}}`;
}

/**
 * Calls `visit` on each string value below `root`, and stores what it returns, if anything.
 * `path` is reused between calls. Keys for which `skip` holds are not entered.
 */
export function visitStrings(
  root: JsonObject | unknown[],
  visit: (text: string, path: Path, parent: JsonObject | unknown[]) => string | void,
  skip?: (key: string, path: Path) => boolean,
): void {
  const path: (string | number)[] = [];
  const walk = (parent: JsonObject | unknown[]): void => {
    for (const key of Array.isArray(parent) ? parent.keys() : Object.keys(parent)) {
      if (typeof key === 'string' && skip?.(key, path)) continue;
      const value = (parent as JsonObject)[key];
      path.push(key);
      if (typeof value === 'string') {
        const next = visit(value, path, parent);
        if (next !== undefined && next !== value) setKey(parent as JsonObject, String(key), next);
      } else if (typeof value === 'object' && value !== null) {
        walk(value as JsonObject);
      }
      path.pop();
    }
  };
  walk(root);
}

/** `spec.containers[0].image`, or `metadata.labels["a.io/b"]`. */
export function formatPath(path: Path): string {
  return path
    .map((step, index) => {
      if (typeof step === 'number') return `[${step}]`;
      return /^[\w-]+$/.test(step) ? `${index === 0 ? '' : '.'}${step}` : `[${JSON.stringify(step)}]`;
    })
    .join('');
}

/** Orders strings by code unit, so that no locale reaches the output. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

export function unique<T>(items: Iterable<T>): T[] {
  return [...new Set(items)];
}

export function groupBy<T>(items: Iterable<T>, keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}
