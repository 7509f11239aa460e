import { Option, type Command } from 'commander';
import { formatMove, MOVE_FORMATS } from '../commands/update/format-move';
import type { LockMove } from '../commands/update/lock-move';
import { promote } from '../commands/update/promote';
import { CONFIG_FILE } from '../config/file';
import { print, reporting } from './print';

const EXAMPLES = `
Examples:
  # Try new versions in dev, and then give prod exactly those
  opsynth update --env dev && opsynth build
  opsynth promote dev prod && opsynth build

  # One operator only
  opsynth promote dev prod cert-manager`;

export function register(program: Command): void {
  program
    .command('promote')
    .description('give one environment the versions and digests of another, and review the change')
    .argument('<from>', 'the environment that has them')
    .argument('<to>', 'the environment that gets them')
    .argument('[operator...]', 'the operators to promote (default: all that both have)')
    .option('-c, --config <file>', 'the project file', CONFIG_FILE)
    .addOption(new Option('--format <format>', 'how to print the change').choices(MOVE_FORMATS).default('text'))
    .addHelpText('after', EXAMPLES)
    .action(
      async (
        from: string,
        to: string,
        operators: string[],
        flags: { config: string; format: (typeof MOVE_FORMATS)[number] },
      ) => {
        const show = (move: LockMove): void => void print(formatMove(move, flags.format));
        await reporting((report) => promote({ configFile: flags.config, from, to, operators, show }, report));
      },
    );
}
