/** How `review` and `verify` print their findings, and when those fail the command. */
import { InvalidArgumentError, Option, type Command } from 'commander';
import { reaches, type Review } from '../review/finding';
import { formatGithub, formatJson, formatText } from '../review/report/format';
import { COMMENT_BYTES, formatMarkdown, LEAST_BYTES } from '../review/report/markdown';
import { SEVERITIES, type Severity } from '../review/rules/rules';
import { print } from './print';

export interface FindingFlags {
  readonly format: keyof typeof FORMATS;
  readonly failOn: Severity | 'never';
  readonly env?: string;
  readonly expand?: boolean;
  readonly waivers?: string;
  readonly all?: boolean;
  readonly maxBytes: number;
}

const FORMATS = {
  text: (review: Review, { all }: { all?: boolean }): string => formatText(review, { all, colour: wantsColour() }),
  markdown: (review: Review, { maxBytes }: { maxBytes: number }): string => formatMarkdown(review, maxBytes),
  json: formatJson,
  github: (review: Review, { all }: { all?: boolean }): string =>
    formatGithub(review, process.env.GITHUB_WORKSPACE, all),
};

function wantsColour(): boolean {
  const { FORCE_COLOR, NO_COLOR, TERM } = process.env;
  if (FORCE_COLOR) return !['0', 'false'].includes(FORCE_COLOR);
  return !NO_COLOR && TERM !== 'dumb' && process.getBuiltinModule('node:tty').isatty(1);
}

function byteCount(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) < LEAST_BYTES) {
    throw new InvalidArgumentError(`Give a whole number, at least ${LEAST_BYTES}.`);
  }
  return Number(text);
}

/** For a flag that may be repeated. */
export function collect(value: string, all: readonly string[] = []): string[] {
  return [...all, value];
}

export function noExpandOption(): Option {
  return new Option('--no-expand', 'take Flux and Argo CD objects as they are written, without what they install');
}

export function withFindingFlags(command: Command): Command {
  return command
    .addOption(
      new Option('--format <format>', 'how to print the findings').choices(Object.keys(FORMATS)).default('text'),
    )
    .addOption(
      new Option('--fail-on <severity>', 'exit 1 for findings of this severity or worse')
        .choices([...SEVERITIES, 'never'])
        .default('breaking'),
    )
    .option('--env <name>', 'only this environment')
    .option('--waivers <file>', 'findings that are accepted, each with a reason')
    .option('--all', 'in text and annotations, list every finding by itself')
    .option(
      '--max-bytes <count>',
      'in Markdown, leave out the mildest findings to stay within this size',
      byteCount,
      COMMENT_BYTES,
    );
}

export function printFindings(review: Review, flags: FindingFlags): void {
  print(FORMATS[flags.format](review, flags));
  if (flags.failOn !== 'never' && reaches(review, flags.failOn)) process.exitCode = 1;
}
