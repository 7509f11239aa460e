import { Option, type Command } from 'commander';
import { init, type InitSource } from '../commands/init/init';
import { initStarter } from '../commands/init/starter';
import { CONFIG_FILE } from '../config/file';
import type { OperatorOptions } from '../operator/options/options';
import { chartFlags, withChartFlags, type ChartFlags } from './chart-flags';
import { acceptOption, optionsOf, withOperatorFlags, type OperatorFlags } from './operator-flags';
import { print, reporting } from './print';

const EXAMPLES = `
Examples:
  # A cdk8s project for an operator of your own: a CRD, a manager and a gRPC server, in both scopes
  opsynth init --cdk8s --new kiln

  # A team's cdk8s project, with environments, overlays, a test and a workflow; without a source, for Porter
  opsynth init --cdk8s install.yaml

  # Start an opsynth.yaml from a published manifest
  opsynth init install.yaml -n widgets

  # Start from a kubebuilder project
  opsynth init config/default

  # Start from a Helm chart
  opsynth init widget --repo https://charts.example.com --chart-version '~1.4' -n widgets

  # Start from a package of a catalog, for one team
  opsynth init ./catalog --package widget -n team-a --scope namespaced`;

interface Flags extends OperatorFlags, ChartFlags {
  readonly config: string;
  readonly accept?: string[];
  readonly cdk8s?: boolean;
  readonly new?: string;
  readonly package?: string;
  readonly channel?: string;
}

export function register(program: Command): void {
  chartFlags(withOperatorFlags(program.command('init')))
    .description(`write a short ${CONFIG_FILE}, or a cdk8s project`)
    .argument('[source]', 'a file, folder, URL, kustomization, Helm chart, bundle folder or oci:// image; or a catalog')
    .addOption(
      new Option('--cdk8s', 'write a cdk8s project into this folder, or add to the one that is here').conflicts(
        'config',
      ),
    )
    .addOption(
      new Option('--new <name>', 'with --cdk8s: start an operator of your own, in place of a source').conflicts([
        'package',
        'primaryDeployment',
        'repo',
        'chartVersion',
        'values',
        'releaseName',
        'kubeVersion',
      ]),
    )
    .option('--package <name>', 'the source is a catalog: take this package')
    .option('--channel <name>', "the package's channel (default: all)")
    .option('-c, --config <file>', 'the file to write', CONFIG_FILE)
    .addOption(acceptOption())
    .addHelpText('after', EXAMPLES)
    .action(async (source: string | undefined, flags: Flags, command: Command) => {
      const { package: name, channel } = flags;
      if (channel !== undefined && name === undefined) command.error("error: '--channel' needs '--package'");
      if (flags.new !== undefined && !flags.cdk8s) command.error("error: '--new' needs '--cdk8s'");
      if (flags.new !== undefined && source !== undefined) command.error("error: '--new' takes no source");
      const [spec] =
        name === undefined || source === undefined
          ? withChartFlags([source ?? []].flat(), flags)
          : [{ catalog: source, package: name, channel }];
      // Porter, which stands in for a source, has no catalog and knows its manager.
      const isPorter = flags.cdk8s && name === undefined && flags.primaryDeployment === undefined;
      if (spec === undefined && !isPorter) command.error("error: missing required argument 'source'");
      if (flags.cdk8s || spec === undefined) return startCdk8s(spec, flags);
      await reporting((report) => init(flags.config, spec, settingsOf(flags), report), { blocks: true });
      print(`Wrote ${flags.config}. Edit it, then run 'opsynth build'.\n`);
    });
}

function settingsOf(flags: Flags): OperatorOptions {
  const accept = flags.accept?.map((rule) => ({ rule, reason: 'Accepted when the project was started.' }));
  return { ...optionsOf(flags), ...(accept && { accept }) };
}

async function startCdk8s(source: InitSource | undefined, flags: Flags): Promise<void> {
  const starter = { source, name: flags.new, options: settingsOf(flags) };
  const { files, steps } = await reporting((report) => initStarter(starter, report), { blocks: true });
  print(`Wrote:\n${files.map((file) => `  ${file}\n`).join('')}${steps}\n`);
}
