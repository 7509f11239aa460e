/** The `opsynth` command. It loads only the command that is run. */
import { Command, CommanderError } from 'commander';
import { OpsynthError } from '../base/errors';
import { printable } from '../base/printable';
import { errorsOf } from '../project/failures';
import { print, printError } from './print';

/* eslint-disable @typescript-eslint/no-require-imports */
const COMMANDS = new Map<string, () => { register(program: Command): void }>([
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
const { version } = require('../../../package.json') as { version: string };
/* eslint-enable @typescript-eslint/no-require-imports */

const EXAMPLES = `
Examples:
  opsynth render install.yaml -n widgets | kubectl apply --server-side -f -
  opsynth init ./bundle && opsynth build
  opsynth review main:dist dist

Exit codes: 0 done, 1 drift or findings, 2 could not run.`;

export async function main(argv: readonly string[]): Promise<void> {
  // Node's own exit code for these is 1, which here means drift or findings.
  process.on('uncaughtException', (error) => {
    printError(`error: ${describe(error)}\n`);
    process.exit(2);
  });
  const program = new Command('opsynth')
    .description('Package a Kubernetes operator as one YAML, a Helm chart and OLM bundles.')
    .addHelpText('after', EXAMPLES)
    .configureOutput({ writeOut: print, writeErr: printError })
    .showHelpAfterError('--help lists the options, with examples.')
    // Or else 'build --check --version 2' would print our version, check nothing and exit 0.
    .enablePositionalOptions()
    .exitOverride();
  program.version(version);
  try {
    const named = COMMANDS.get(argv[2] ?? '');
    for (const load of named ? [named] : COMMANDS.values()) load().register(program);
    await program.parseAsync(argv);
  } catch (error) {
    process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : 2;
    const errors = error instanceof OpsynthError ? errorsOf(error) : error instanceof CommanderError ? [] : [error];
    for (const one of errors) printError(`error: ${describe(one)}\n`);
  }
}

function describe(error: unknown): string {
  if (error instanceof OpsynthError) return printable(error.message);
  if (process.env.OPSYNTH_DEBUG && error instanceof Error) return String(error.stack);
  return `${printable(String(error))}; this is a fault in opsynth: please report it, with the trace that OPSYNTH_DEBUG=1 shows`;
}
