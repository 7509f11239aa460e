import type { Command } from 'commander';
import { printable } from '../base/printable';
import { build } from '../project/build';
import { CONFIG_FILE } from '../project/config';
import { print, reporting } from './print';

const EXAMPLES = `
Examples:
  # Write dist/ beside opsynth.yaml
  opsynth build

  # In CI: exit 1, and name the objects, if dist/ is not what the definition gives
  opsynth build --check

  # One of several operators in a repository
  opsynth build -c operators/widget.yaml -o clusters/prod/widget`;

export function register(program: Command): void {
  program
    .command('build')
    .description(`write the output folder of an ${CONFIG_FILE}`)
    .option('-c, --config <file>', 'the project file', CONFIG_FILE)
    .option('-o, --output <folder>', 'the output folder (default: dist beside the project file)')
    .option('--check', 'write nothing, and report what differs')
    .addHelpText('after', EXAMPLES)
    .action(({ config, output, check }: { config: string; output?: string; check?: boolean }) => {
      const { outdir, files, drift } = reporting((report) =>
        build({ configFile: config, outdir: output, check }, report),
      );
      const verdict =
        drift.length > 0
          ? `${outdir} has drifted. Run 'opsynth build', and commit the result.`
          : `${outdir} is up to date.`;
      print(
        [...drift, check ? verdict : `Wrote ${files.length} files to ${outdir}.`]
          .map((line) => `${printable(line)}\n`)
          .join(''),
      );
      if (drift.length > 0) process.exitCode = 1;
    });
}
