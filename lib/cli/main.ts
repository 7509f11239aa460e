/** The `opsynth` command. It loads only the command that is run. */
import { run, type LoadCommand } from './program';

/* eslint-disable @typescript-eslint/no-require-imports */
const COMMANDS = new Map<string, LoadCommand>([
  ['render', () => require('./render')],
  ['init', () => require('./init')],
  ['build', () => require('./build')],
  ['push', () => require('./push')],
  ['synth', () => require('./synth')],
  ['resolve', () => require('./resolve')],
  ['update', () => require('./update')],
  ['promote', () => require('./promote')],
  ['images', () => require('./images')],
  ['review', () => require('./review')],
  ['verify', () => require('./verify')],
  ['compare-chart', () => require('./compare-chart')],
  ['explain', () => require('./explain')],
  ['schema', () => require('./schema')],
  ['cache', () => require('./cache')],
]);
/* eslint-enable @typescript-eslint/no-require-imports */

export function main(argv: readonly string[]): Promise<void> {
  const named = COMMANDS.get(argv[2] ?? '');
  return run(argv, named ? [named] : COMMANDS.values());
}
