/** The `opsynth` command: parsing the command line, printing errors, and the exit code. */
import { Command, CommanderError } from 'commander';
import { OpsynthError } from '../base/errors';
import { printable } from '../base/printable';
import { errorsOf } from '../config/failures';
import * as build from './build';
import * as cache from './cache';
import * as compareChart from './compare-chart';
import * as explain from './explain';
import * as images from './images';
import * as init from './init';
import { print, printError } from './print';
import * as promote from './promote';
import * as push from './push';
import * as render from './render';
import * as resolve from './resolve';
import * as review from './review';
import * as schema from './schema';
import * as synth from './synth';
import * as update from './update';
import * as verify from './verify';

// eslint-disable-next-line @typescript-eslint/no-require-imports
const { version } = require('../../../package.json') as { version: string };

const COMMANDS = [
  render,
  init,
  build,
  push,
  synth,
  resolve,
  update,
  promote,
  images,
  review,
  verify,
  compareChart,
  explain,
  schema,
  cache,
];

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
    for (const { register } of COMMANDS) register(program);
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
