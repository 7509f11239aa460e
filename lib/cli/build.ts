import { setFlagsFromString } from 'node:v8';
import type { Command } from 'commander';
import { printable } from '../base/printable';
import { build } from '../build/build';
import { CONFIG_FILE } from '../config/file';
import { releaseFromFlags } from '../config/release-values';
import { acceptOption } from './operator-flags';
import { print, reporting } from './print';

const EXAMPLES = `
Examples:
  # Write dist/ beside opsynth.yaml
  opsynth build

  # In CI: exit 1, and name the objects, if dist/ is not what the definition gives
  opsynth build --check

  # In a release job, before 'opsynth push'
  opsynth build --release v1.5.0 --image manager=example.com/widget:v1.5.0

  # One operator in one environment, of a file that has several
  opsynth build cert-manager --env dev

  # Another project file, to another folder
  opsynth build -c operators/widget.yaml -o clusters/prod/widget`;

interface Flags {
  readonly config: string;
  readonly env?: string;
  readonly output?: string;
  readonly check?: boolean;
  readonly strict?: boolean;
  readonly accept?: string[];
  readonly release?: string;
  readonly image?: string[];
  readonly channel?: string[];
  readonly chartVersion?: string;
  readonly verbose?: boolean;
}

function collect(value: string, all: readonly string[] = []): string[] {
  return [...all, value];
}

export function register(program: Command): void {
  program
    .command('build')
    .description(`write the output folder of an ${CONFIG_FILE}`)
    .argument('[operator...]', "only these of the file's operators (default: all)")
    .option('--env <name>', 'only this environment')
    .option('-c, --config <file>', 'the project file', CONFIG_FILE)
    .option('-o, --output <folder>', 'the output folder (default: dist beside the project file)')
    .option('--check', 'write nothing, and report what differs')
    .option('--strict', "exit 1, and write nothing, if there is a warning that 'accept' does not list")
    .addOption(acceptOption())
    .option('--release <version>', "the operator's version, in place of 'version' in the project file")
    .option('--image <container=image>', 'the image of a container; may be repeated', collect)
    .option('--channel <name>', "an OLM channel for this release, in place of 'channels'; may be repeated", collect)
    .option('--chart-version <version>', "the chart's version, where it is not the operator's")
    .option('-v, --verbose', 'also print size budgets and the commands that install each output')
    .addHelpText('after', EXAMPLES)
    .action(async (operators: string[], { config, env, output, check, strict, verbose, accept, ...flags }: Flags) => {
      // Each environment leaves much garbage, and V8 would let the heap grow to four times what is in use before it collects.
      setFlagsFromString('--heap-growing-percent=60');
      const release = releaseFromFlags(flags.release, flags.image, {
        channels: flags.channel,
        chartVersion: flags.chartVersion,
      });
      const { outdir, files, drift, refusal } = await reporting(
        async (report) => ({
          ...(await build({ configFile: config, outdir: output, environment: env, operators, check, release }, report)),
          refusal: report.refusal,
        }),
        { verbose, strict, accept, blocks: true },
      );
      const lines = [...drift];
      if (drift.length > 0) lines.push(`${outdir} has drifted. Run 'opsynth build', and commit the result.`);
      else if (check) lines.push(`${outdir} is up to date.`);
      else lines.push(refusal ? `Wrote nothing to ${outdir}.` : `Wrote ${files.length} files to ${outdir}.`);
      if (refusal) lines.push(`${refusal.cause}: ${refusal.remedy}.`);
      print(lines.map((line) => `${printable(line)}\n`).join(''));
      if (drift.length > 0) process.exitCode = 1;
    });
}
