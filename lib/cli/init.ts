import type { Command } from 'commander';
import { CONFIG_FILE } from '../project/config';
import { init } from '../project/init';
import { chartFlags, withChartFlags, type ChartFlags } from './chart-flags';
import { optionsOf, withOperatorFlags, type OperatorFlags } from './operator-flags';
import { print, reporting } from './print';

const EXAMPLES = `
Examples:
  # Start from a published manifest
  opsynth init install.yaml -n widgets

  # Start from a kubebuilder project
  opsynth init config/default

  # Start from a Helm chart
  opsynth init widget --repo https://charts.example.com --chart-version '~1.4' -n widgets

  # Start from a package of a catalog, for one team
  opsynth init ./catalog --package widget -n team-a --scope namespaced`;

interface Flags extends OperatorFlags, ChartFlags {
  readonly config: string;
  readonly package?: string;
  readonly channel?: string;
}

export function register(program: Command): void {
  chartFlags(withOperatorFlags(program.command('init')))
    .description(`write a short ${CONFIG_FILE}`)
    .argument('<source>', 'a file, folder, URL, kustomization, Helm chart, bundle folder or oci:// image; or a catalog')
    .option('--package <name>', 'the source is a catalog: take this package')
    .option('--channel <name>', "the package's channel (default: all)")
    .option('-c, --config <file>', 'the file to write', CONFIG_FILE)
    .addHelpText('after', EXAMPLES)
    .action((source: string, flags: Flags, command: Command) => {
      const { package: name, channel } = flags;
      if (channel !== undefined && name === undefined) command.error("error: '--channel' needs '--package'");
      const spec =
        name === undefined ? withChartFlags([source], flags)[0]! : { catalog: source, package: name, channel };
      reporting((report) => init(flags.config, spec, optionsOf(flags), report));
      print(`Wrote ${flags.config}. Edit it, then run 'opsynth build'.\n`);
    });
}
