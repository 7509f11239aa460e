import { InvalidArgumentError, Option, type Command } from 'commander';
import { mebibytes } from '../base/limits';
import { printable } from '../base/printable';
import { Cache, cacheDir } from '../registry/cache';
import { print } from './print';

const EXAMPLES = `
Examples:
  # Where the cache is, and its size
  opsynth cache

  # Delete what no run has used for a week
  opsynth cache prune --older-than 7`;

function days(text: string): number {
  if (!/^\d+d?$/.test(text)) throw new InvalidArgumentError('Give a whole number of days.');
  return parseInt(text);
}

export function register(program: Command): void {
  const cache = program
    .command('cache')
    .description('show or prune the cache of downloaded images, charts and files')
    .addHelpText('after', EXAMPLES)
    .action(() => void print(`${printable(cacheDir())}: ${mebibytes(new Cache(cacheDir()).size())}\n`));
  cache
    .command('prune')
    .description('delete what has not been used lately; a locked build downloads it again')
    .option('--older-than <days>', 'delete what was last used more than this many days ago', days, 30)
    .addOption(new Option('--all', 'delete everything').conflicts('olderThan'))
    .action(({ olderThan, all }: { olderThan: number; all?: boolean }) => {
      const { freed, kept } = new Cache(cacheDir()).prune(all ? Infinity : Date.now() - olderThan * 24 * 3600 * 1000);
      print(`Freed ${mebibytes(freed)} in ${printable(cacheDir())}, and kept ${mebibytes(kept)}.\n`);
    });
}
