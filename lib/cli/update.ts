import { Option, type Command } from 'commander';
import { printable } from '../base/printable';
import { CONFIG_FILE } from '../project/config';
import { update, type UpdateOptions } from '../project/update';
import { print, reporting } from './print';

const EXAMPLES = `
Examples:
  # A chart to the newest version in its range, a bundle by one hop; then write the output
  opsynth update && opsynth build

  # As far as the upgrade graph goes
  opsynth update --latest

  # Back to an older version, which no graph allows
  opsynth update --force --to 1.2.0`;

export function register(program: Command): void {
  program
    .command('update')
    .description('move opsynth.lock to newer versions, and review the change')
    .argument('[package]', 'the one package or chart to move (default: all)')
    .option('-c, --config <file>', 'the project file', CONFIG_FILE)
    .option('--latest', 'take every hop, not just the next')
    .option('--to <range>', `the version or range to move to, within that of ${CONFIG_FILE}`)
    .addOption(new Option('--force', 'ignore the upgrade graph').conflicts('latest'))
    .addHelpText('after', EXAMPLES)
    .action(
      (
        name: string | undefined,
        { config, ...flags }: { config: string } & Pick<UpdateOptions, 'latest' | 'to' | 'force'>,
      ) => {
        const { lines, summary } = reporting((report) =>
          update({ ...flags, configFile: config, package: name }, report),
        );
        print(`${lines.map((line) => `${printable(line)}\n`).join('')}${summary && `\n${summary}`}`);
      },
    );
}
