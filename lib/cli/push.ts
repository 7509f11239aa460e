import type { Command } from 'commander';
import { printable } from '../base/printable';
import { planPush } from '../commands/push/push';
import { CONFIG_FILE } from '../config/file';
import { Report } from '../diagnostics/report';
import { print, printError } from './print';

const EXAMPLES = `
The chart goes to outputs.helm.repository, and then the bundles and the catalog to
outputs.olm.imageRepository. Log in first, with docker, podman, crane or helm.

Examples:
  # See what would be pushed, and whether anything refuses it
  opsynth build && opsynth push --dry-run

  # In a release job
  opsynth build --release v1.5.0 --image manager=example.com/widget:v1.5.0
  opsynth push`;

interface Flags {
  readonly config: string;
  readonly env?: string;
  readonly output?: string;
  readonly dryRun?: boolean;
  readonly dropReleases?: boolean;
}

export function register(program: Command): void {
  program
    .command('push')
    .description('publish the chart, the bundles and the catalog to an OCI registry')
    .argument('[operator]', "which of the file's operators, where it has several")
    .option('--env <name>', 'which environment, where the file has several')
    .option('-c, --config <file>', 'the project file', CONFIG_FILE)
    .option('-o, --output <folder>', 'the output folder (default: dist beside the project file)')
    .option('--dry-run', 'make every check, say what would be pushed, and push nothing')
    .option(
      '--drop-releases',
      "move the catalog's tag 'latest' even if users of an earlier release then have no upgrade",
    )
    .addHelpText('after', EXAMPLES)
    .action(async (operator: string | undefined, { config, env, output, dryRun, dropReleases }: Flags) => {
      const report = new Report();
      const choice = { environment: env, operators: operator === undefined ? [] : [operator] };
      const plan = await planPush(
        { configFile: config, outdir: output, ...choice, dryRun, dropReleases },
        report,
      ).finally(() => printError(report.text()));
      if (plan.drift.length > 0) {
        const again = `Run 'opsynth build'${plan.release ? ' with the same flags as before' : ''}, and push again.`;
        const lines = [
          ...plan.drift,
          `Nothing was pushed, since ${plan.outdir} is not what ${config} gives now. ${again}`,
        ];
        printError(lines.map((line) => `${printable(line)}\n`).join(''));
        process.exitCode = 1;
      }
      for (const step of plan.steps) {
        if (!dryRun) await plan.take(step);
        print(`${step.image ? (dryRun ? 'would push' : 'pushed') : 'unchanged'} ${step.name}@${step.digest}\n`);
      }
    });
}
