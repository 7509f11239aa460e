import type { Command } from 'commander';
import { CONFIG_FILE } from '../project/config';
import { init } from '../project/init';
import { optionsOf, withOperatorFlags, type OperatorFlags } from './operator-flags';
import { print, reporting } from './print';

const EXAMPLES = `
Examples:
  # Start from a published manifest
  opsynth init install.yaml -n widgets

  # Start from a kubebuilder project
  opsynth init config/default`;

export function register(program: Command): void {
  withOperatorFlags(program.command('init'))
    .description(`write a short ${CONFIG_FILE}`)
    .argument('<source>', 'a file, folder, kustomization, bundle folder or oci:// bundle image')
    .option('-c, --config <file>', 'the file to write', CONFIG_FILE)
    .addHelpText('after', EXAMPLES)
    .action((source: string, flags: OperatorFlags & { config: string }) => {
      reporting((report) => init(flags.config, source, optionsOf(flags), report));
      print(`Wrote ${flags.config}. Edit it, then run 'opsynth build'.\n`);
    });
}
