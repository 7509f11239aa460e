import type { Command } from 'commander';
import { compareCharts } from '../commands/compare-chart/compare';
import { printFindings, withFindingFlags, type FindingFlags } from './finding-flags';
import { reporting } from './print';

const EXAMPLES = `
It renders both charts with Helm, and needs no cluster.

Examples:
  # From the hand-written chart in this repository
  opsynth compare-chart charts/widget dist/helm/*

  # From the published one, for one user's release
  opsynth compare-chart widget dist/helm/* --repo https://charts.example.com --release prod -n widgets -f prod.yaml`;

interface Flags extends FindingFlags {
  readonly repo?: string;
  readonly version?: string;
  readonly release: string;
  readonly namespace: string;
  readonly values?: readonly string[];
  readonly apiVersions?: readonly string[];
  readonly takeOwnership?: boolean;
}

function collect(value: string, all: readonly string[] = []): string[] {
  return [...all, value];
}

export function register(program: Command): void {
  const command = program
    .command('compare-chart')
    .description("tell what 'helm upgrade' from a published chart to ours would refuse, delete or ignore")
    .argument('<published>', 'a folder, a .tgz, an oci:// reference, or a name in --repo')
    .argument('<ours...>', 'the chart that opsynth wrote, and any charts of its CRDs')
    .option('--repo <url>', "the published chart's repository")
    .option('--version <range>', "the published chart's version (default: the newest)")
    .option('--release <name>', "the release's name", 'my-release')
    .option('-n, --namespace <name>', "the release's namespace", 'my-namespace')
    .option('-f, --values <file>', "the release's values; may be repeated", collect)
    .option('--api-versions <api>', 'an API that the cluster has, for templates that ask; may be repeated', collect)
    .option('--take-ownership', "the upgrade is run with Helm's flag of this name");
  withFindingFlags(command)
    .addHelpText('after', EXAMPLES)
    .action(async (chart: string, ours: string[], flags: Flags) => {
      const {
        repo,
        version,
        release,
        namespace,
        values = [],
        apiVersions = [],
        takeOwnership = false,
        waivers,
      } = flags;
      const options = {
        published: { chart, repo, version },
        ours,
        release,
        namespace,
        valuesFiles: values,
        apiVersions,
        takesOwnership: takeOwnership,
        waivers,
      };
      printFindings(await reporting((report) => compareCharts(options, report)), flags);
    });
}
