/** A review for a pull request: the verdict, what to do, the worst entries, and the rest folded. */
import { groupBy } from '../../base/json';
import { printable } from '../../base/printable';
import { reachOf, targetOf } from '../checks/rbac/rows';
import { counted, headingOf, type Review, type WaivedFinding } from '../finding';
import { shortened } from '../show';
import { isLeading, remediesOf, reportEntriesOf, shownEntries, shownNotes, totalOf, type ReportEntry } from './entries';
import { tally, verdictOf } from './format';

/** GitHub refuses a comment of more than 65,536 characters. This leaves room for a heading and a link. */
export const COMMENT_BYTES = 60_000;
/** The verdict, the closing tags and the note on what was left out always fit in this. */
export const LEAST_BYTES = 1000;
const LONGEST_TEXT = 600;

/** What Markdown, HTML or GitHub's links would act on. An underscore inside a word does nothing. */
const ACTIVE = /[\\`*[\]<>&|~!#@$]|(?<![a-z0-9])_|_(?![a-z0-9])|:(?=[:/])|(?<=:):|(?<=www)\./gi;

/** Text in quotes, such as a CEL rule, is one word. */
const WORD = /(?:"(?:[^"\\]|\\.)*"|[^ ])+/gs;

/** As code, where GitHub makes no mention, issue link or emoji; and with character references, which no parser reads as markup. */
export function markdownCode(text: string): string {
  const escaped = printable(shortened(text, LONGEST_TEXT)).replace(ACTIVE, (char) => `&#${char.charCodeAt(0)};`);
  // Mail addresses are linked after references are resolved, so only a tag breaks one.
  return `<code>${escaped.replace(/&#64;(?=(?:[\w-]|&#95;)*\.)/g, '$&<wbr>')}</code>`;
}

/** A sentence in which each word that is more than letters, or more than a short number, is code. */
function prose(text: string): string {
  return (shortened(text, LONGEST_TEXT).match(WORD) ?? [])
    .map((word) => {
      if (word === '->') return '→';
      const [, open = '', core = '', close = ''] = /^(\(?)(.*?)(\)?[,.:;]?)$/s.exec(word)!;
      return /^(?![a-f]{7})[a-z]+(-[a-z]+)*$|^\d{0,6}$/i.test(core) ? word : `${open}${markdownCode(core)}${close}`;
    })
    .join(' ');
}

const TABLE_HEAD = '\n| Subject | Where | On | Verbs | Alerts | Id |\n|---|---|---|---|---|---|\n';

function isGain({ first }: ReportEntry): boolean {
  return first.rule === 'permission-gained';
}

function idOf({ id, count }: ReportEntry): string {
  return `\`${id}\`${count > 1 ? ` (${count} findings)` : ''}`;
}

function item(entry: ReportEntry, note = ''): string {
  return `- ${markdownCode(entry.objects)}: ${prose(entry.message)}${note}${entry.first.severity === 'info' ? '' : ` ${idOf(entry)}`}\n`;
}

function row(entry: ReportEntry): string {
  if (!isGain(entry)) return item(entry);
  const { object, permission } = entry.first;
  if (entry.count > 1 && entry.first.entry!.parts) {
    return `| ${markdownCode(entry.objects)} | | ${prose(entry.message)} | | | ${idOf(entry)} |\n`;
  }
  const cells = [
    markdownCode(entry.objects),
    prose(reachOf(object, permission!)),
    markdownCode(targetOf(permission!)),
    markdownCode(permission!.verbs.join(', ')),
    permission!.alerts.map((alert) => `**${alert}**`).join(', '),
    idOf(entry),
  ];
  return `| ${cells.join(' | ')} |\n`;
}

function heading(entry: ReportEntry): string {
  const { severity, rule } = entry.first;
  return isGain(entry)
    ? `\n### New permissions\n${TABLE_HEAD}`
    : `\n### ${severity[0]!.toUpperCase()}${severity.slice(1)}: ${rule}\n\n`;
}

function listOf(entries: readonly ReportEntry[]): string {
  return [...groupBy(entries, ({ first }) => headingOf(first)).values()]
    .map((group) => heading(group[0]!) + group.map(row).join(''))
    .join('');
}

function sizeOf(entry: ReportEntry, isFirst: boolean): number {
  return Buffer.byteLength((isFirst ? heading(entry) : '') + row(entry));
}

function folded(summary: string, body: string): string {
  return body === '' ? '' : `\n<details><summary>${summary}</summary>\n${body}\n</details>\n`;
}

function topOf(review: Review, maxBytes: number): string {
  const verdict = `## Verdict: ${verdictOf(review)}\n`;
  if (review.findings.length + review.waived.length === 0) return verdict;
  const gains = review.command ?? review.findings.some(({ severity, permission }) => permission && severity !== 'info');
  const counts = `${verdict}\n${tally(review)}.${gains ? '' : ' No new permissions.'}\n`;
  const remedies = remediesOf(review)
    .map(({ rule, remedy }) => `- **${rule}**: ${remedy}\n`)
    .join('');
  const withRemedies = `${counts}\n### ${review.command ? 'What to do' : 'Before merging'}\n\n${remedies}`;
  const top = remedies !== '' && withRemedies.length < maxBytes / 2 ? withRemedies : counts;
  const notes = shownNotes(review).map((note) => `- ${prose(note)}\n`);
  const withNotes = `${top}\n### Notes\n\n${notes.join('')}`;
  return notes.length > 0 && Buffer.byteLength(withNotes) < maxBytes / 2 ? withNotes : top;
}

/** The first of these that fit in `room` bytes. */
function within<T extends ReportEntry>(
  entries: readonly T[],
  room: number,
  size: (entry: T, index: number) => number,
): T[] {
  let used = 0;
  const end = entries.findIndex((entry, index) => (used += size(entry, index)) > room);
  return end === -1 ? [...entries] : entries.slice(0, end);
}

/** For the tags of the folded parts, their summaries, and the note on what is left out. */
const FRAME_BYTES = 330;

/** Shows as much as the text report does, folds the rest, and past `maxBytes` leaves out the mildest and says how many. */
export function formatMarkdown(review: Review, maxBytes = COMMENT_BYTES): string {
  const entries = reportEntriesOf(review.findings);
  const top = topOf(review, maxBytes);
  const serious = entries.filter((entry) => entry.first.severity !== 'info' || isLeading(entry));
  const shown = shownEntries(serious, {
    sizeOf,
    bytes: Buffer.byteLength(top) + FRAME_BYTES,
    lines: 0,
    mostBytes: maxBytes,
  });
  const visible = top + listOf(shown);
  const listed = new Set(shown);
  const rest = entries.filter((entry) => !listed.has(entry));

  const room = maxBytes - Buffer.byteLength(visible) - FRAME_BYTES;
  const reasoned = (entry: ReportEntry<WaivedFinding>): string => item(entry, `. Reason: ${prose(entry.first.reason)}`);
  const waived = within(reportEntriesOf(review.waived), room / 2, (entry) => Buffer.byteLength(reasoned(entry)));
  const reasons = waived.map(reasoned).join('');
  const more = within(rest, room - Buffer.byteLength(reasons), (entry, index) =>
    sizeOf(entry, index === 0 || headingOf(entry.first) !== headingOf(rest[index - 1]!.first)),
  );

  const left = review.findings.length + review.waived.length - totalOf([...shown, ...more, ...waived]);
  const counts = [...groupBy(more, ({ first }) => first.severity)].map(
    ([severity, some]) => `${some.length} ${severity}`,
  );
  const note = `\nThis report leaves out ${counted(left, 'finding')} to fit. \`opsynth ${review.command ?? 'review'} --all\` lists every one.\n`;
  return (
    visible +
    folded(`More findings: ${counts.join(', ')}`, listOf(more)) +
    folded(`${totalOf(waived)} waived`, reasons && `\n${reasons}`) +
    (left > 0 ? note : '')
  );
}
