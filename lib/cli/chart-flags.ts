/** The flags with which `render` and `init` name a Helm chart and its values. */
import type { Command } from 'commander';
import { OpsynthError } from '../base/errors';
import { clone } from '../base/json';
import { chart as chartKind } from '../sources/chart/kind';
import type { ChartSource } from '../sources/chart/source';

export interface ChartFlags {
  readonly repo?: string;
  readonly chartVersion?: string;
  readonly values?: string[];
  readonly releaseName?: string;
  readonly kubeVersion?: string;
}

export function chartFlags(command: Command): Command {
  return command
    .option('--repo <url>', 'the source is the name of a Helm chart in this repository')
    .option('--chart-version <range>', "the chart's version, or a range such as '~1.4' (default: the newest)")
    .option(
      '-f, --values <file>',
      "a file of the chart's values; repeat it for several",
      (file, all: string[] = []) => [...all, file],
    )
    .option('--release-name <name>', "the Helm release's name (default: the chart's)")
    .option('--kube-version <version>', "the Kubernetes version that the chart's templates see");
}

/** The flags go to the first source. */
export function withChartFlags(sources: readonly string[], flags: ChartFlags): (string | ChartSource)[] {
  const { repo, chartVersion: version, values: valuesFiles, releaseName, kubeVersion } = flags;
  const settings = clone({ repo, version, valuesFiles, releaseName, kubeVersion });
  const [chart = '', ...others] = sources;
  if (Object.keys(settings).length === 0) return [...sources];
  if (repo === undefined && !chartKind.takes(chart)) {
    throw new OpsynthError(
      chart,
      "a chart's flags are given, but this is not a Helm chart",
      'name the chart first, with --repo if it is in a repository',
    );
  }
  return [{ chart, ...settings }, ...others];
}
