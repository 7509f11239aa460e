import type { Command } from 'commander';
import schema from '../../opsynth.schema.json';
import { print } from './print';

const EXAMPLES = `
Examples:
  # Save it, and start opsynth.yaml with '# yaml-language-server: $schema=opsynth.schema.json'
  opsynth schema > opsynth.schema.json`;

export function register(program: Command): void {
  program
    .command('schema')
    .description('print the JSON Schema of opsynth.yaml, for editors')
    .addHelpText('after', EXAMPLES)
    .action(() => void print(`${JSON.stringify(schema, undefined, 2)}\n`));
}
