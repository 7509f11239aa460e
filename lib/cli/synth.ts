import type { Command } from 'commander';
import { printable } from '../base/printable';
import { synth, type SynthOptions } from '../commands/synth';
import { print, printError, reporting } from './print';

const EXAMPLES = `
'cdk8s synth' empties the output folder before the app runs. This gives the same
folder, but leaves it as it was if the app fails.

Examples:
  # Run the app of cdk8s.yaml, and write dist/
  opsynth synth

  # In CI: exit 1, and name the objects, if dist/ is not what the app gives
  opsynth synth --check`;

export function register(program: Command): void {
  program
    .command('synth')
    .description('write the output folder of a cdk8s app')
    .option('-a, --app <command>', "the command that runs the app (default: 'app' of cdk8s.yaml)")
    .option('-o, --output <folder>', "the output folder (default: CDK8S_OUTDIR, 'output' of cdk8s.yaml, or dist)")
    .option('--check', 'write nothing, and report what differs')
    .addHelpText('after', EXAMPLES)
    .action(async (flags: Omit<SynthOptions, 'show'>) => {
      const { outdir, files, drift } = await reporting((report) => synth({ ...flags, show: printError }, report));
      const lines = [...drift];
      if (drift.length > 0) lines.push(`${outdir} has drifted. Run 'opsynth synth', and commit the result.`);
      else lines.push(flags.check ? `${outdir} is up to date.` : `Wrote ${files.length} files to ${outdir}.`);
      print(lines.map((line) => `${printable(line)}\n`).join(''));
      if (drift.length > 0) process.exitCode = 1;
    });
}
