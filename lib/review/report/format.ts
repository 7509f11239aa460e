/** A review for a terminal, for programs, and for GitHub's annotations. */
import { relative, sep } from 'node:path';
import { groupBy } from '../../base/json';
import { printable } from '../../base/printable';
import { counted, headingOf, type Finding, type Review, type WaivedFinding } from '../finding';
import { SEVERITIES, type Severity } from '../rules/rules';
import {
  countsOf,
  remediesOf,
  reportEntriesOf,
  reportEntryOf,
  shownEntries,
  shownNotes,
  USUAL_BYTES,
  type ReportEntry,
} from './entries';

const SUMMARY_LINES = 40;
const LONGEST_LINE = 440;

/** "1 breaking, 2 risky, 14 info". It counts causes, however many places each has. */
export function tally({ findings, waived }: Review): string {
  const entries = reportEntriesOf(findings);
  const counts = SEVERITIES.map(
    (severity) => `${entries.filter(({ first }) => first.severity === severity).length} ${severity}`,
  );
  return [...counts, ...(waived.length > 0 ? [`${waived.length} waived`] : [])].join(', ');
}

export function verdictOf({ verdict, waived, command }: Review): string {
  if (verdict === 'none') return waived.length > 0 ? 'every finding is waived' : command ? 'no findings' : 'no changes';
  return verdict;
}

/** The id that waives an entry, and how many findings it stands for. */
function idsOf({ id, count }: ReportEntry): string {
  return count > 1 ? `${id}, ${count} findings` : id;
}

interface TextOptions {
  /**
   * Whether to use ANSI colours.
   * @default false
   */
  readonly colour?: boolean;
  /**
   * Whether to list every finding.
   * @default - one entry for each cause, the worst first, within a size
   */
  readonly all?: boolean;
}

const COLOURS: Readonly<Record<Severity | 'none' | 'faint', string>> = {
  breaking: '1;31',
  risky: '1;33',
  info: '1;36',
  none: '1;32',
  faint: '2',
};

type Paint = (style: keyof typeof COLOURS, text: string) => string;

const PLAIN: Paint = (_style, text) => text;

/** No line starts with text from an object. */
class TextReport {
  constructor(
    private readonly review: Review,
    private readonly paint: Paint,
    private readonly all: boolean,
  ) {}

  /** What fits. The choice is made without colours, so that they change nothing else. */
  public brief(hint: string, mostLines = Infinity): string {
    const plain = new TextReport(this.review, PLAIN, false);
    const [entries, waived] = [reportEntriesOf(this.review.findings), reportEntriesOf(this.review.waived)];
    const frame = plain.lines([], [], entries, waived, hint, mostLines);
    const sizeOf = (entry: ReportEntry, isFirst: boolean): number =>
      bytesOf([...(isFirst ? [plain.heading(entry)] : []), plain.item(entry)]);
    const shown = shownEntries(entries, { sizeOf, bytes: bytesOf(frame), lines: frame.length, mostLines });
    const listed = new Set(shown);
    const rest = entries.filter((entry) => !listed.has(entry));
    const whole = plain.lines(shown, waived, rest, [], hint, mostLines);
    const fits = whole.length <= SUMMARY_LINES && bytesOf(whole) <= USUAL_BYTES;
    return textOf(this.lines(shown, fits ? waived : [], rest, fits ? [] : waived, hint, mostLines));
  }

  public full(): string {
    return textOf(
      this.lines(this.review.findings.map(reportEntryOf), this.review.waived.map(reportEntryOf), [], [], '', Infinity),
    );
  }

  private lines(
    shown: readonly ReportEntry[],
    waived: readonly ReportEntry<WaivedFinding>[],
    rest: readonly ReportEntry[],
    restWaived: readonly ReportEntry[],
    hint: string,
    mostLines: number,
  ): string[] {
    const { review, paint } = this;
    const counts = review.findings.length + review.waived.length > 0 ? ` (${tally(review)})` : '';
    const remedies = remediesOf(review)
      .slice(0, mostLines / 4)
      .map(({ rule, remedy }) => `  * ${rule}: ${remedy}`);
    const notes = (this.all ? (review.notes ?? []) : shownNotes(review)).slice(0, mostLines / 4);
    const left = [...countsOf(rest), ...(restWaived.length > 0 ? [`${review.waived.length} waived`] : [])];
    return [
      paint(review.verdict, `Verdict: ${verdictOf(review)}`) + counts,
      ...(remedies.length > 0 ? [`${review.command ? 'What to do' : 'Before merging'}:`, ...remedies] : []),
      ...(notes.length > 0 ? ['Notes:', ...notes.map((note) => `  * ${printable(note)}`)] : []),
      ...[...groupBy(shown, ({ first }) => headingOf(first)).values()].flatMap((group) => [
        this.heading(group[0]!),
        ...group.map((entry) => this.item(entry)),
      ]),
      ...(waived.length > 0 ? [paint('faint', 'waived')] : []),
      ...waived.map((entry) => this.item(entry, `. Reason: ${entry.first.reason}`)),
      ...(left.length > 0 ? [`Not listed: ${left.join('; ')}. ${hint}`] : []),
    ];
  }

  private heading({ first }: ReportEntry): string {
    return this.paint(first.severity, headingOf(first));
  }

  private item(entry: ReportEntry, note = ''): string {
    const text = `${entry.objects}: ${entry.message}${note}`;
    // The middle goes, since a permission's reach and alerts come last.
    const half = LONGEST_LINE / 2;
    const cut = text.length > LONGEST_LINE && !this.all ? `${text.slice(0, half)} ... ${text.slice(-half)}` : text;
    const hasId = this.all || entry.first.severity !== 'info';
    return `  - ${printable(cut)}${hasId ? ` ${this.paint('faint', `(${idsOf(entry)})`)}` : ''}`;
  }
}

function textOf(lines: readonly string[]): string {
  return `${lines.join('\n')}\n`;
}

function bytesOf(lines: readonly string[]): number {
  return Buffer.byteLength(textOf(lines));
}

/** The verdict and the worst findings, as plain text of at most 40 lines. */
export function formatSummary(review: Review): string {
  return new TextReport(review, PLAIN, false).brief('opsynth review --all lists them.', SUMMARY_LINES);
}

export function formatText(review: Review, { colour, all = false }: TextOptions = {}): string {
  const report = new TextReport(
    review,
    colour ? (style, text): string => `\x1b[${COLOURS[style]}m${text}\x1b[0m` : PLAIN,
    all,
  );
  return all ? report.full() : report.brief('Add --all to list them.');
}

export function formatJson({ verdict, notes, findings, waived }: Review): string {
  const plain = (finding: Finding): object => ({ ...finding, entry: finding.entry?.id });
  const report = { apiVersion: 'opsynth/v1', verdict, notes, findings: findings.map(plain), waived: waived.map(plain) };
  const json = JSON.stringify(report, undefined, 2);
  return `${json.split('\n').map(printable).join('\n')}\n`;
}

const LEVELS: Readonly<Record<Severity, string>> = { breaking: 'error', risky: 'warning', info: 'notice' };

/** Workflow commands, worst first, since GitHub shows only the first ten of each level. It wants paths from `workspace`. */
export function formatGithub(review: Review, workspace?: string, all = false): string {
  const located = (file: string): string =>
    (workspace && !relative(workspace, file).startsWith('..') ? relative(workspace, file) : file).replaceAll(sep, '/');
  const data = (text: string): string => printable(text).replaceAll('%', '%25').replaceAll('::', ':\\u003a');
  const property = (text: string): string =>
    printable(text).replaceAll('%', '%25').replaceAll(':', '%3A').replaceAll(',', '%2C');
  const commands = (all ? review.findings.map(reportEntryOf) : reportEntriesOf(review.findings)).map((entry) => {
    const { severity, rule, remedy, file, line } = entry.first;
    const place = file === undefined ? '' : `file=${property(located(file))},line=${line ?? 1},`;
    return `::${LEVELS[severity]} ${place}title=${property(`${severity}: ${rule}`)}::${data(`${entry.objects}: ${entry.message}`)}%0A${data(`${remedy} (${idsOf(entry)})`)}\n`;
  });
  const notes = shownNotes(review).map(data).join('%0A');
  return `${commands.join('')}${notes && `::notice title=opsynth::${notes}\n`}Verdict: ${verdictOf(review)} (${counted(review.findings.length, 'finding')})\n`;
}
