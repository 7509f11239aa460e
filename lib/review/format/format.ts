/** A review for a terminal, for programs, and for GitHub's annotations. */
import { relative, sep } from 'node:path';
import { printable } from '../../base/printable';
import { counted, titleOf, type Finding, type Review } from '../finding';
import { groupBy } from '../../base/json';
import { SEVERITIES, type Severity } from '../rules';

const SUMMARY_LINES = 40;
const LONGEST_LINE = 400;

/** "1 breaking, 2 risky, 14 info". */
export function tally({ findings, waived }: Review): string {
  const counts = SEVERITIES.map(
    (severity) => `${findings.filter((finding) => finding.severity === severity).length} ${severity}`,
  );
  return [...counts, ...(waived.length > 0 ? [`${waived.length} waived`] : [])].join(', ');
}

export function verdictOf({ verdict, waived }: Review): string {
  if (verdict === 'none') return waived.length > 0 ? 'every finding is waived' : 'no changes';
  return verdict;
}

interface TextOptions {
  /**
   * Whether to use ANSI colours.
   * @default false
   */
  readonly colour?: boolean;
  /**
   * Whether to list every finding.
   * @default - all that are breaking or risky, and others while the report stays within 40 lines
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

/** Lists the first `count` findings under their rules, and counts the rest. No line starts with text from an object. */
function linesOf(review: Review, count: number, paint: Paint, width: number, hint: string): string[] {
  const counts = review.findings.length + review.waived.length > 0 ? ` (${tally(review)})` : '';
  const verdict = paint(review.verdict, `Verdict: ${verdictOf(review)}`) + counts;
  const item = (finding: Finding, note = ''): string => {
    const { message, id, severity } = finding;
    const text = `${titleOf(finding)}: ${message}${note}`;
    // The middle goes, since a permission's reach and alerts come last.
    const cut = text.length > width ? `${text.slice(0, width / 2)} ... ${text.slice(-width / 2)}` : text;
    return `  - ${printable(cut)}${severity === 'info' && width !== Infinity ? '' : ` ${paint('faint', `(${id})`)}`}`;
  };
  const listed = [...groupBy(review.findings.slice(0, count), ({ rule }) => rule).values()].flatMap((group) => {
    const { severity, rule, remedy } = group[0]!;
    return [
      `${paint(severity, `${severity} ${rule}`)}${severity === 'info' ? '' : `: ${remedy}`}`,
      ...group.map((finding) => item(finding)),
    ];
  });
  const waived = review.waived.slice(0, Math.max(0, count - review.findings.length));
  const rest = [...groupBy(review.findings.slice(count), ({ rule }) => rule)].map(
    ([rule, group]) => `${group.length} ${rule}`,
  );
  if (waived.length < review.waived.length) rest.push(`${review.waived.length - waived.length} waived`);
  return [
    verdict,
    ...listed,
    ...(waived.length > 0
      ? [paint('faint', 'waived'), ...waived.map((finding) => item(finding, `. Reason: ${finding.reason}`))]
      : []),
    ...(rest.length > 0 ? [`Not listed: ${rest.join(', ')}. ${hint}`] : []),
  ];
}

/** As many findings as fit in a summary, and at least `least`. */
function fitted(review: Review, least: number, paint: Paint, hint: string): string {
  for (let count = Math.max(least, SUMMARY_LINES); ; count--) {
    const lines = linesOf(review, count, paint, LONGEST_LINE, hint);
    if (lines.length <= SUMMARY_LINES || count <= least) return `${lines.join('\n')}\n`;
  }
}

/** The verdict and the worst findings, as plain text of at most 40 lines. */
export function formatSummary(review: Review): string {
  return fitted(review, 0, (_style, text) => text, 'opsynth review --all lists them.');
}

export function formatText(review: Review, { colour, all }: TextOptions = {}): string {
  const paint: Paint = (style, text) => (colour ? `\x1b[${COLOURS[style]}m${text}\x1b[0m` : text);
  if (all) return `${linesOf(review, Infinity, paint, Infinity, '').join('\n')}\n`;
  return fitted(
    review,
    review.findings.filter(({ severity }) => severity !== 'info').length,
    paint,
    'Add --all to list them.',
  );
}

export function formatJson({ verdict, findings, waived }: Review): string {
  const json = JSON.stringify({ apiVersion: 'opsynth/v1', verdict, findings, waived }, undefined, 2);
  return `${json.split('\n').map(printable).join('\n')}\n`;
}

const LEVELS: Readonly<Record<Severity, string>> = { breaking: 'error', risky: 'warning', info: 'notice' };

/** Workflow commands, worst first, since GitHub shows only the first ten of each level. It wants paths from `workspace`. */
export function formatGithub(review: Review, workspace?: string): string {
  const located = (file: string): string =>
    (workspace && !relative(workspace, file).startsWith('..') ? relative(workspace, file) : file).replaceAll(sep, '/');
  const data = (text: string): string => printable(text).replaceAll('%', '%25').replaceAll('::', ':\\u003a');
  const property = (text: string): string =>
    printable(text).replaceAll('%', '%25').replaceAll(':', '%3A').replaceAll(',', '%2C');
  const commands = review.findings.map((finding) => {
    const { severity, rule, id, message, remedy, file, line } = finding;
    const place = file === undefined ? '' : `file=${property(located(file))},line=${line ?? 1},`;
    return `::${LEVELS[severity]} ${place}title=${property(`${severity}: ${rule}`)}::${data(`${titleOf(finding)}: ${message}`)}%0A${data(`${remedy} (${id})`)}\n`;
  });
  return `${commands.join('')}Verdict: ${verdictOf(review)} (${counted(review.findings.length, 'finding')})\n`;
}
