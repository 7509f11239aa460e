import type { Command } from 'commander';
import { explain, explanations } from '../explain';
import { print } from './print';

const EXAMPLES = `
Examples:
  # The id stands in brackets at the end of a warning
  opsynth explain grant-dropped

  # List every id
  opsynth explain`;

export function register(program: Command): void {
  program
    .command('explain')
    .description('describe a kind of warning, or a rule of review')
    .argument('[id]', 'the id of the warning or the rule')
    .addHelpText('after', EXAMPLES)
    .action((id: string | undefined) => {
      const text = id === undefined ? [...explanations().keys()].sort().join('\n') : explain(id);
      print(`${text.replace(/(?=.{101})(.{1,100}) /g, '$1\n')}\n`);
    });
}
