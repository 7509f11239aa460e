/** Lists the fields in which two values differ. */
import { at, canonicalJson, equal, formatPath, isObject, type JsonObject, type Path } from './json';

export interface FieldChange {
  /** In the new value; a removed list item has the index that it had. */
  readonly path: Path;
  /** The path for people, with list items by name: `spec.containers[manager].image`. Stored waivers depend on its form. */
  readonly label: string;
  readonly before: unknown;
  readonly after: unknown;
  /** Whether the values must not be shown. */
  readonly secret: boolean;
  /** Whether only the order of a list's items differs. */
  readonly reordered?: boolean;
}

/** Tells which values must not be shown. */
interface Secrecy {
  readonly ofField: (parent: JsonObject, key: string) => boolean;
  readonly ofItem: (previous: unknown, item: unknown) => boolean;
}

type Place = Pick<FieldChange, 'path' | 'label' | 'secret'>;

interface Walk {
  readonly changes: FieldChange[];
  readonly secrecy?: Secrecy;
}

/** Fields that tell the items of a list apart, in the order that they are tried. */
const ITEM_KEYS = ['name', 'mountPath', 'containerPort', 'port', 'key'];

/** A null counts as absent, as it does to the API server. */
export function diff(before: unknown, after: unknown, secrecy?: Secrecy): FieldChange[] {
  const changes: FieldChange[] = [];
  if (differ(before, after)) compare(before, after, { path: [], label: '', secret: false }, { changes, secrecy });
  return changes;
}

function differ(before: unknown, after: unknown): boolean {
  return !equal(before ?? null, after ?? null);
}

/** For values that differ. Most do not, and naming their place would cost more than comparing them. */
function compare(before: unknown, after: unknown, place: Place, walk: Walk): void {
  if (bothAre(isObject, before, after)) {
    compareMappings((before ?? {}) as JsonObject, (after ?? {}) as JsonObject, place, walk);
  } else if (bothAre(Array.isArray, before, after)) {
    compareLists((before ?? []) as unknown[], (after ?? []) as unknown[], place, walk);
  } else walk.changes.push({ ...place, before: before ?? undefined, after: after ?? undefined });
}

/** An absent side counts as an empty one, unless the other is empty too: `status: {}` means something. */
function bothAre(is: (value: unknown) => boolean, a: unknown, b: unknown): boolean {
  if (a != null && b != null) return is(a) && is(b);
  return is(a ?? b) && Object.keys((a ?? b) as object).length > 0;
}

function compareMappings(before: JsonObject, after: JsonObject, place: Place, walk: Walk): void {
  const keys = Object.keys(after).filter((key) => differ(at(before, key), after[key]));
  for (const key of Object.keys(before)) if (!Object.hasOwn(after, key) && before[key] != null) keys.push(key);
  for (const key of keys.sort()) {
    const step = formatPath([key]);
    const label = place.label === '' || step.startsWith('[') ? place.label + step : `${place.label}.${step}`;
    const secret = place.secret || [before, after].some((side) => walk.secrecy?.ofField(side, key));
    compare(at(before, key), at(after, key), { path: [...place.path, key], label, secret }, walk);
  }
}

function compareLists(before: unknown[], after: unknown[], place: Place, walk: Walk): void {
  const key = place.secret
    ? undefined
    : ITEM_KEYS.find((candidate) => identifies(candidate, before) && identifies(candidate, after));
  const identify = (item: unknown): string => (key ? String(at(item, key)) : canonicalJson(item));
  const secrets = new Set(
    [before, after].flatMap((list) => list.filter((item, index) => walk.secrecy?.ofItem(list[index - 1], item))),
  );
  const itemPlace = (item: unknown, index: number, old?: unknown): Place => ({
    path: [...place.path, index],
    label: `${place.label}[${key ? identify(item) : index}]`,
    secret: place.secret || secrets.has(item) || secrets.has(old),
  });

  const waiting = new Map<string, number[]>();
  for (let index = before.length - 1; index >= 0; index--) {
    const identity = identify(before[index]);
    if (!waiting.get(identity)?.push(index)) waiting.set(identity, [index]);
  }
  const partners = after.map((item) => waiting.get(identify(item))?.pop());
  const kept = partners.filter((partner) => partner !== undefined);
  const removed = new Set([...waiting.values()].flat().sort((a, b) => a - b));
  // Items with no name were edited in place, if as many went as came.
  const edited = !key && removed.size === after.length - kept.length ? [...removed].reverse() : [];

  after.forEach((item, index) => {
    const partner = partners[index] ?? edited.pop();
    if (partner === undefined) {
      walk.changes.push({ ...itemPlace(item, index), before: undefined, after: item });
    } else {
      removed.delete(partner);
      if (differ(before[partner], item)) {
        compare(before[partner], item, itemPlace(item, index, before[partner]), walk);
      }
    }
  });
  for (const index of removed) {
    walk.changes.push({ ...itemPlace(before[index], index), before: before[index], after: undefined });
  }
  if (kept.some((partner, index) => index > 0 && partner < kept[index - 1]!)) {
    walk.changes.push({ ...place, before, after, reordered: true });
  }
}

function identifies(key: string, list: readonly unknown[]): boolean {
  const names = list.map((item) => at(item, key));
  return (
    names.every((name) => typeof name === 'string' || typeof name === 'number') && new Set(names).size === list.length
  );
}

/** Whether a change is at a path or below it. */
export function isUnder({ path }: Pick<FieldChange, 'path'>, ...prefix: Path): boolean {
  return prefix.every((step, index) => path[index] === step);
}
