import type { Command } from 'commander';
import { OpsynthError } from '../base/errors';
import { printable } from '../base/printable';
import { toYaml } from '../base/yaml/write';
import { makeOperator } from '../build/operator';
import { Sides } from '../commands/review/sides';
import type { Report } from '../diagnostics/report';
import { HEADER } from '../folder/layout';
import { loadUnlocked } from '../sources/load';
import { chartFlags, withChartFlags, type ChartFlags } from './chart-flags';
import { acceptOption, optionsOf, withOperatorFlags, type OperatorFlags } from './operator-flags';
import { print, reporting } from './print';

const EXAMPLES = `
Examples:
  # Move a published operator to another namespace
  opsynth render install.yaml -n widgets

  # Run an OLM bundle without OLM, for one team
  opsynth render ./bundle -n team-a --scope namespaced --keep-cluster-rules

  # Render a Helm chart with your values, and pull from a mirror
  opsynth render widget --repo https://charts.example.com -f values.yaml --registry mirror.example.com

  # What does Flux or Argo CD install from this folder?
  opsynth render clusters/prod --expand`;

async function printExpanded([path, ...others]: readonly string[], flags: OperatorFlags & ChartFlags): Promise<void> {
  if (others.length > 0 || withChartFlags([path!], flags)[0] !== path) {
    throw new OpsynthError('--expand', 'it takes one path, and no flag for a chart', 'leave the others out');
  }
  const parts = await reporting(({ warn }) => {
    const sides = new Sides(optionsOf(flags), warn);
    return sides.load(path!).finally(() => sides.close());
  });
  for (const { folder, objects } of parts) {
    const head = `---\n# From: ${printable(folder)}\n`;
    if (!objects.every((object) => print(head + toYaml(object)))) return;
  }
}

export function register(program: Command): void {
  chartFlags(withOperatorFlags(program.command('render')))
    .description('print the combined YAML of an operator')
    .argument(
      '<source...>',
      'a file, folder, URL, kustomization, Helm chart, bundle folder or oci:// image; - reads standard input',
    )
    .option('--expand', 'print what the Flux or Argo CD objects at a path install, and those objects')
    .addOption(acceptOption())
    .addHelpText('after', EXAMPLES)
    .action(async (sources: string[], flags: OperatorFlags & ChartFlags & { accept?: string[]; expand?: boolean }) => {
      const options = optionsOf(flags);
      if (flags.expand) return printExpanded(sources, flags);
      const { objects, warnings } = makeOperator(
        await loadUnlocked(withChartFlags(sources, flags), { namespace: options.namespace }),
        options,
      ).render();
      const mayPrint = (report: Report): boolean => {
        report.relay(warnings);
        return !report.refusal;
      };
      if (!(await reporting(mayPrint, { blocks: true, accept: flags.accept }))) return;
      objects.every((object, index) => print((index === 0 ? HEADER : '---\n') + toYaml(object)));
    });
}
