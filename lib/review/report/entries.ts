/** What a report shows of a review: one entry for each cause, and as many entries as a person will read. */
import { groupBy, unique } from '../../base/json';
import { headingOf, titleOf, type Finding, type Review } from '../finding';
import { SEVERITIES } from '../rules/rules';

/** A report stays within the first size unless what is urgent needs more, and always within the second. */
export const USUAL_BYTES = 4800;
const MOST_BYTES = 14_500;
const USUAL_LINES = 40;
/** So many changed settings are shown however many risky findings there are. */
const LEADING_SETTINGS = 12;

export interface ReportEntry<T extends Finding = Finding> {
  /** The id that waives all of it. */
  readonly id: string;
  /** Its first finding, which has the rule, the severity and the place of all. */
  readonly first: T;
  readonly count: number;
  readonly objects: string;
  readonly message: string;
}

/** As many items as fit in `width` characters, at least one, and a count of the rest. */
function listedWithin(items: readonly string[], width: number): string {
  let [count, used] = [1, items[0]?.length ?? 0];
  while (count < items.length && (used += items[count]!.length + 2) <= width) count++;
  return items.slice(0, count).join(', ') + (count < items.length ? ` and ${items.length - count} more` : '');
}

export function reportEntryOf<T extends Finding>(finding: T): ReportEntry<T> {
  return { id: finding.id, first: finding, count: 1, objects: titleOf(finding), message: finding.message };
}

export function reportEntriesOf<T extends Finding>(findings: readonly T[]): ReportEntry<T>[] {
  // Folders may hold one change in different words, which `joinReviews` keeps apart.
  const groups = groupBy(
    findings,
    ({ id, severity, message, entry, folders }) =>
      `${severity} ${entry?.id ?? `${id} ${message}`} ${folders?.join() ?? ''}`,
  );
  return [...groups.values()].map((group): ReportEntry<T> => {
    const first = group[0]!;
    if (group.length === 1) {
      const fields = first.parts?.map(({ message }) => message);
      return fields ? { ...reportEntryOf(first), message: listedWithin(fields, 300) } : reportEntryOf(first);
    }
    const parts = unique(group.flatMap(({ entry }) => entry!.parts ?? []));
    const { alike, text } = first.entry!;
    const message = [listedWithin(parts, alike ? 80 : 240), text]
      .filter(Boolean)
      .join(alike && parts.length > 1 ? ': ' : ' ');
    const objects = listedWithin(unique(group.map(({ object }) => object)), message.length < 40 ? 260 : 120);
    return {
      id: first.entry!.id,
      first,
      count: group.length,
      objects: titleOf({ ...first, object: objects }),
      message,
    };
  });
}

/** The first entry of each rule, then the second of each, and so on, so that no rule crowds out another. */
function inTurns(entries: readonly ReportEntry[]): { entry: ReportEntry; turn: number }[] {
  return [...groupBy(entries, ({ first }) => headingOf(first)).values()]
    .flatMap((group) => group.map((entry, turn) => ({ entry, turn })))
    .sort((a, b) => a.turn - b.turn);
}

interface Room {
  /** The size of an entry, with its rule's heading if it is the first of that rule to be shown. */
  readonly sizeOf: (entry: ReportEntry, isFirst: boolean) => number;
  /** What the report takes with no entry. */
  readonly bytes: number;
  readonly lines: number;
  readonly mostBytes?: number;
  readonly mostLines?: number;
}

/** Info that upgrade notes often begin with. */
export function isLeading({ first }: ReportEntry): boolean {
  return first.rule === 'setting-changed';
}

/** The first notes, and a count of the rest. */
export function shownNotes({ notes = [] }: Review): string[] {
  let used = 0;
  const shown = notes.filter((note) => (used += Buffer.byteLength(note) + 5) <= USUAL_BYTES / 3);
  return shown.length < notes.length ? [...shown, `And ${notes.length - shown.length} more notes.`] : shown;
}

/** The entries that a report shows, in their order. */
export function shownEntries(entries: readonly ReportEntry[], room: Room): ReportEntry[] {
  const { sizeOf, mostBytes = MOST_BYTES, mostLines = Infinity } = room;
  let { bytes, lines } = room;
  const [shown, rules] = [new Set<ReportEntry>(), new Set<string>()];
  const take = (candidates: readonly { entry: ReportEntry }[], byteLimit: number, lineLimit: number): void => {
    for (const { entry } of candidates.filter((one) => !shown.has(one.entry))) {
      const isFirst = !rules.has(headingOf(entry.first));
      const [size, height] = [sizeOf(entry, isFirst), isFirst ? 2 : 1];
      if (bytes + size > Math.min(byteLimit, mostBytes) || lines + height > Math.min(lineLimit, mostLines)) return;
      [bytes, lines] = [bytes + size, lines + height];
      shown.add(entry);
      rules.add(headingOf(entry.first));
    }
  };
  const [breaking, risky, info] = SEVERITIES.map((severity) =>
    inTurns(entries.filter(({ first }) => first.severity === severity)),
  );
  const alerted = risky!.filter(
    ({ entry: { first } }) => first.rule === 'pod-privilege' || first.permission?.alerts.length,
  );
  take(
    [...breaking!, ...risky!].filter(({ turn }) => turn === 0),
    MOST_BYTES,
    Infinity,
  );
  take(
    info!.filter(({ entry, turn }) => isLeading(entry) && turn < LEADING_SETTINGS),
    breaking!.length > 0 ? MOST_BYTES : USUAL_BYTES,
    Infinity,
  );
  take(
    [...breaking!, ...alerted].sort((a, b) => a.turn - b.turn),
    MOST_BYTES,
    Infinity,
  );
  take(risky!, USUAL_BYTES, Infinity);
  if ([...breaking!, ...risky!].every(({ entry }) => shown.has(entry))) {
    // A cluster that pulls from a mirror needs every new image.
    const images = info!.filter(({ entry }) => entry.first.rule.startsWith('image-'));
    const settings = info!.filter(({ entry }) => isLeading(entry));
    for (const some of [images, settings, info!]) take(some, USUAL_BYTES, USUAL_LINES);
  }
  return entries.filter((entry) => shown.has(entry));
}

/** How many findings these entries stand for. */
export function totalOf(entries: readonly ReportEntry[]): number {
  return entries.reduce((total, { count }) => total + count, 0);
}

/** "2 breaking (2 field-removed); 9 info (7 field-added, 2 image-changed)", for these entries. */
export function countsOf(entries: readonly ReportEntry[]): string[] {
  return [...groupBy(entries, ({ first }) => first.severity)].map(([severity, some]) => {
    const byRule = [...groupBy(some, ({ first }) => first.rule)].map(([rule, group]) => `${group.length} ${rule}`);
    return `${some.length} ${severity} (${byRule.join(', ')})`;
  });
}

/** What to do about each rule that is breaking or risky. */
export function remediesOf({ findings }: Review): { rule: string; remedy: string }[] {
  const serious = findings.filter(({ severity }) => severity !== 'info');
  return [...groupBy(serious, ({ rule }) => rule).values()].map((group) => group[0]!);
}
