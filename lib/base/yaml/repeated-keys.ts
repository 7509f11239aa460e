/** Keys that one mapping has twice. Like kubectl, the readers keep the last value, so the first is lost unless someone says so. */
import { EVENT_ID, getScalarValue, type Event } from 'js-yaml';
import { OpsynthError } from '../errors';
import { formatPath, type Path } from '../json';
import { lineAt } from '../text';

export interface RepeatedKey {
  readonly path: Path;
  /** Of the later key, counted from the document's first line, which is 0. */
  readonly offset: number;
  /** Whether the two values differ. */
  readonly loses: boolean;
}

/** More would tell the reader nothing new. */
const MOST = 100;

/** @param start the line of `source` that offsets count from */
export function findRepeatedKeys(events: readonly Event[], source: string, start: number): RepeatedKey[] {
  const found: RepeatedKey[] = [];
  const spelling = (event: Event): string => {
    if (event.type === EVENT_ID.ALIAS) return `*${source.slice(event.anchorStart, event.anchorEnd)}`;
    return event.type === EVENT_ID.SCALAR ? `'${getScalarValue(source, event)}` : String(event.type);
  };
  const alike = ([a, aEnd]: Span, [b, bEnd]: Span): boolean =>
    aEnd - a === bEnd - b && events.slice(a, aEnd).every((event, i) => spelling(event) === spelling(events[b + i]!));
  /** Gives the index after the node. */
  const scan = (index: number, path: Path): number => {
    const { type } = events[index]!;
    if (type === EVENT_ID.SCALAR || type === EVENT_ID.ALIAS) return index + 1;
    const values = new Map<string, Span>();
    let next = index + 1;
    for (let item = 0; events[next]!.type !== EVENT_ID.POP; item++) {
      const key = events[next]!;
      if (type !== EVENT_ID.MAPPING || key.type !== EVENT_ID.SCALAR) {
        next = scan(next, type === EVENT_ID.SEQUENCE ? [...path, item] : path);
        if (type === EVENT_ID.MAPPING) next = scan(next, path);
        continue;
      }
      const name = getScalarValue(source, key);
      const value: Span = [next + 1, (next = scan(next + 1, [...path, name]))];
      if (name !== '<<' && values.has(name) && found.length < MOST) {
        found.push({
          path: [...path, name],
          offset: lineAt(source, key.valueStart) - start,
          loses: !alike(values.get(name)!, value),
        });
      }
      values.set(name, value);
    }
    return next + 1;
  };
  for (let index = 0; index < events.length;) index = scan(index, []);
  return found;
}

type Span = readonly [start: number, end: number];

/** For a file that is written for opsynth, where a repeat is always a slip. */
export function refuseRepeatedKeys(
  { line, repeats = [] }: { readonly line: number; readonly repeats?: readonly RepeatedKey[] },
  file: string,
): void {
  const repeat = repeats.find(({ loses }) => loses);
  if (!repeat) return;
  throw new OpsynthError(
    `${file}:${line + repeat.offset}`,
    `'${formatPath(repeat.path)}' is given twice, and its first value would be lost`,
    'merge the two into one',
  );
}
