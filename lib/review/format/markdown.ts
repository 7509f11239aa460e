/** A review for a pull request: the verdict, the permissions, what breaks, and the rest folded. */
import { printable } from '../../base/printable';
import { counted, titleOf, type Finding, type Review, type WaivedFinding } from '../finding';
import { groupBy } from '../../base/json';
import { reachOf, targetOf } from '../rbac/rows';
import { shortened } from '../show';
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
function code(text: string): string {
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
      return /^(?![a-f]{7})[a-z]+(-[a-z]+)*$|^\d{0,6}$/i.test(core) ? word : `${open}${code(core)}${close}`;
    })
    .join(' ');
}

interface Section {
  readonly head: string;
  readonly foot: string;
  /** One for each finding, made only if it may fit. */
  readonly rows: readonly (() => string)[];
}

function permissionTable(findings: readonly Finding[]): Section {
  const rows = findings.map((finding) => (): string => {
    const { id, object, permission } = finding;
    const { verbs, alerts } = permission!;
    const cells = [
      code(titleOf(finding)),
      prose(reachOf(object, permission!)),
      code(targetOf(permission!)),
      verbs.length > 0 ? code(verbs.join(', ')) : 'those of that role, which comes from the cluster',
      alerts.map((alert) => `**${alert}**`).join(', '),
      `\`${id}\``,
    ];
    return `| ${cells.join(' | ')} |\n`;
  });
  const head = '\n### New permissions\n\n| Subject | Where | On | Verbs | Alerts | Id |\n|---|---|---|---|---|---|\n';
  return { head, rows, foot: '\nCheck that each subject needs this access.\n' };
}

function item(finding: Finding, note = ''): string {
  const { message, id, severity } = finding;
  return `- ${code(titleOf(finding))}: ${prose(message)}${note}${severity === 'info' ? '' : ` \`${id}\``}\n`;
}

function list(head: string, findings: readonly Finding[], foot = ''): Section {
  const rows = [...groupBy(findings, ({ rule }) => rule).values()].flatMap((group) =>
    group.map(
      (finding, index) => (): string =>
        `${index === 0 ? `\n**${finding.rule}**. ${finding.remedy}\n\n` : ''}${item(finding)}`,
    ),
  );
  return { head, rows, foot };
}

function folded(summary: string): string {
  return `\n<details><summary>${summary}</summary>\n`;
}

const UNFOLD = '\n</details>\n';

function waivedList(waived: readonly WaivedFinding[]): Section {
  const rows = waived.map((finding) => (): string => item(finding, `. Reason: ${prose(finding.reason)}`));
  return { head: `${folded(`${waived.length} waived`)}\n`, rows, foot: UNFOLD };
}

/** Leaves out the mildest findings to stay within `maxBytes`, and says how many. */
export function formatMarkdown(review: Review, maxBytes = COMMENT_BYTES): string {
  const of = (severity: string): Finding[] => review.findings.filter((finding) => finding.severity === severity);
  const [gained, risky, info] = [
    of('risky').filter(({ permission }) => permission),
    of('risky').filter(({ permission }) => !permission),
    of('info'),
  ];
  const total = review.findings.length + review.waived.length;
  const top = `## Verdict: ${verdictOf(review)}\n${total > 0 ? `\n${tally(review)}.${gained.length > 0 ? '' : ' No new permissions.'}\n` : ''}`;

  let room = maxBytes - Buffer.byteLength(top) - 200;
  let shown = 0;
  const fill = ({ head, foot, rows }: Section, share: number): string => {
    const limit = room * share - Buffer.byteLength(head + foot);
    let [text, used] = ['', 0];
    for (const row of rows) {
      const line = row();
      if ((used += Buffer.byteLength(line)) > limit) break;
      text += line;
      shown++;
    }
    if (text === '') return '';
    room -= Buffer.byteLength(head + text + foot);
    return head + text + foot;
  };
  // Neither of the first two may crowd out the other, or the other risks.
  const breaking = fill(list('\n### Breaking\n', of('breaking')), gained.length + risky.length > 0 ? 0.6 : 1);
  const permissions = fill(permissionTable(gained), risky.length > 0 ? 0.7 : 1);
  const rest = [
    list('\n### Risky\n', risky),
    waivedList(review.waived),
    list(folded(counted(info.length, 'other change')), info, UNFOLD),
  ];
  const body = permissions + breaking + rest.map((section) => fill(section, 1)).join('');
  const note =
    shown < total
      ? `\nThis report leaves out ${counted(total - shown, 'finding')} to fit. \`opsynth review --all\` lists every one.\n`
      : '';
  return top + body + note;
}
