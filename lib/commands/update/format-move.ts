/** Words a move of the lock: for a terminal, for programs, or as the body of a pull request. */
import { groupBy } from '../../base/json';
import { printable } from '../../base/printable';
import { folderOf } from '../../config/failures';
import { formatJson, formatSummary } from '../../review/report/format';
import { formatMarkdown, markdownCode } from '../../review/report/markdown';
import type { LockMove } from './lock-move';

export const MOVE_FORMATS = ['text', 'markdown', 'json'] as const;

/** GitHub takes 65,536 characters in a pull request's body. This leaves room for what a workflow adds. */
const REVIEW_BYTES = 30_000;
const MOST_ROWS = 40;

function table(head: readonly string[], rows: readonly (readonly string[])[], rest = ''): string {
  // Outside code, GitHub would act on a mention or an issue's number. Backticks are enough where the text is plain.
  const cell = (text: string): string => (/^[\w./:@+~, -]+$/.test(text) ? `\`${text}\`` : text && markdownCode(text));
  const lines = [
    head,
    head.map(() => '---'),
    ...rows.slice(0, MOST_ROWS).map((row) => row.map((text) => cell(text.slice(0, 300)))),
  ];
  const more = rows.length > MOST_ROWS ? `\n\nAnd ${rows.length - MOST_ROWS} more.${rest}` : '';
  return lines.map((line) => `| ${line.join(' | ')} |`).join('\n') + more;
}

function asMarkdown({ moved, review, lacksReview, images }: LockMove): string {
  if (moved.length === 0) return 'Everything is up to date.\n';
  const hasFolders = moved.some(({ operator }) => operator);
  const rows = [...groupBy(moved, ({ name, from, to }) => JSON.stringify([name, from, to])).values()].map((same) => {
    const { name, from, to } = same[0]!;
    return [...(hasFolders ? [same.map(folderOf).join(', ')] : []), name, from ?? '', to];
  });
  const copied = images.filter(
    ({ source, target }) => target ?? !images.some((other) => other.source === source && other.target),
  );
  const hasMirror = copied.some(({ target }) => target);
  return `${[
    '## Versions',
    table([...(hasFolders ? ['Operator'] : []), 'Source', 'From', 'To'], rows),
    ...(review ? [formatMarkdown(review, REVIEW_BYTES).trim()] : []),
    ...(lacksReview ? ['**This change was not reviewed**, since there is no old version that loads.'] : []),
    ...(copied.length === 0
      ? []
      : hasMirror
        ? [
            '## Images to mirror',
            'Copy these before merging.',
            table(
              ['Image', 'Copy'],
              copied.map(({ source, target }) => [source, target ?? '']),
              ' `opsynth images` lists them all.',
            ),
          ]
        : [
            '## New images',
            table(
              ['Image'],
              copied.map(({ source }) => [source]),
            ),
          ]),
  ].join('\n\n')}\n`;
}

export function formatMove(move: LockMove, format: (typeof MOVE_FORMATS)[number]): string {
  const { lines, moved, review, images } = move;
  if (format === 'markdown') return asMarkdown(move);
  if (format === 'json') {
    return `${JSON.stringify({ moved, images, review: review ? JSON.parse(formatJson(review)) : null }, null, 2)}\n`;
  }
  return lines.map((line) => `${printable(line)}\n`).join('') + (review ? `\n${formatSummary(review)}` : '');
}
