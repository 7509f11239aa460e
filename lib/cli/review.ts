import { InvalidArgumentError, Option, type Command } from 'commander';
import { reviewSides } from '../project/review/review';
import { reaches, type Review } from '../review/finding';
import { formatGithub, formatJson, formatText } from '../review/format/format';
import { COMMENT_BYTES, formatMarkdown, LEAST_BYTES } from '../review/format/markdown';
import { SEVERITIES, type Severity } from '../review/rules';
import { optionsOf, withOperatorFlags, type OperatorFlags } from './operator-flags';
import { print, reporting } from './print';

const EXAMPLES = `
A side is a source, an opsynth.yaml, an output folder or a folder of them, or REV:path of one in git.
The install flags, from --namespace on, apply to each side that is a source.

Examples:
  # What does this branch change?
  opsynth review main:dist dist

  # Two releases of an operator; fail on new permissions too
  opsynth review v1.4/install.yaml v1.5/install.yaml --fail-on risky

  # A comment for a pull request, without the findings that are accepted
  opsynth review origin/main:dist dist --format markdown --waivers waivers.yaml`;

interface Flags extends OperatorFlags {
  readonly format: keyof typeof FORMATS;
  readonly failOn: Severity | 'never';
  readonly waivers?: string;
  readonly env?: string;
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

export function register(program: Command): void {
  const command = program
    .command('review')
    .description('tell what a change permits, breaks and deletes')
    .argument('<old>', 'the side before the change')
    .argument('<new>', 'the side after it')
    .addOption(new Option('--format <format>', 'how to print the review').choices(Object.keys(FORMATS)).default('text'))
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
  withOperatorFlags(command)
    .addHelpText('after', EXAMPLES)
    .action((oldSide: string, newSide: string, flags: Flags) => {
      const options = {
        install: optionsOf(flags),
        waivers: flags.waivers,
        environment: flags.env,
        fieldLines: flags.format === 'github',
      };
      const review = reporting((report) => reviewSides(oldSide, newSide, options, report.warn));
      print(FORMATS[flags.format](review, flags));
      if (flags.failOn !== 'never' && reaches(review, flags.failOn)) process.exitCode = 1;
    });
}
