import { Option, type Command } from 'commander';
import { formatMove, MOVE_FORMATS } from '../commands/update/format-move';
import type { LockMove } from '../commands/update/lock-move';
import { listOperators, update, type UpdateOptions } from '../commands/update/update';
import { CONFIG_FILE } from '../config/file';
import { print, printTo, reporting } from './print';

const EXAMPLES = `
Examples:
  # A chart to the newest version in its range, a bundle by one hop; then write the output
  opsynth update && opsynth build

  # One operator in one environment, with the body of its pull request
  opsynth update cert-manager --env dev --format markdown

  # As far as the upgrade graph goes
  opsynth update --latest

  # Back to an older version, which no graph allows
  opsynth update --force --to 1.2.0`;

interface Flags extends Pick<UpdateOptions, 'latest' | 'to' | 'force' | 'review'> {
  readonly config: string;
  readonly env?: string;
  readonly format: (typeof MOVE_FORMATS)[number];
  readonly summary?: string;
  readonly list?: boolean;
}

export function register(program: Command): void {
  program
    .command('update')
    .description('move opsynth.lock to newer versions, and review the change')
    .argument('[name...]', 'the operators, packages or charts to move (default: all)')
    .option('-c, --config <file>', 'the project file', CONFIG_FILE)
    .option('--env <name>', 'only this environment')
    .addOption(new Option('--format <format>', 'how to print the change').choices(MOVE_FORMATS).default('text'))
    .option('--latest', 'take every hop, not just the next')
    .option('--to <range>', `the version or range to move to, within that of ${CONFIG_FILE}`)
    .addOption(
      new Option('--force', 'ignore the upgrade graph, and allow a move to an older version').conflicts('latest'),
    )
    .option('--no-review', 'give only the versions and the images')
    .option('--summary <file>', 'also append the change to this file, as Markdown')
    .option('--list', "print the names of the file's operators, and move nothing")
    .addHelpText('after', EXAMPLES)
    .action(async (names: string[], { config, env, format, summary, list, ...flags }: Flags) => {
      if (list) return listOperators(config, env).forEach((name) => print(`${name}\n`));
      const show = (move: LockMove): void => {
        if (summary) printTo(summary, formatMove(move, 'markdown'));
        print(formatMove(move, format));
      };
      await reporting((report) => update({ ...flags, configFile: config, environment: env, names, show }, report));
    });
}
