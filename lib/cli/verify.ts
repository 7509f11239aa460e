import { Option, type Command } from 'commander';
import { verify, type VerifyOptions } from '../commands/verify/verify';
import { Report } from '../diagnostics/report';
import { Progress } from '../registry/progress';
import { formatMarkdown } from '../review/report/markdown';
import { POD_SECURITY_LEVELS } from '../verify/verify';
import { collect, noExpandOption, printFindings, withFindingFlags, type FindingFlags } from './finding-flags';
import { optionsOf, withOperatorFlags, type OperatorFlags } from './operator-flags';
import { printError, printTo } from './print';

const EXAMPLES = `
It starts etcd and kube-apiserver, from KUBEBUILDER_ASSETS or PATH, and never uses your kubeconfig.
The install flags, from --namespace on, apply to the path and to --upgrade-from where they are sources.

Examples:
  # Would a cluster take the output, and admit its pods?
  opsynth verify dist --pod-security restricted

  # Does the upgrade apply, and do our own resources survive it?
  opsynth verify dist --upgrade-from main:dist --resources apps/

  # One environment of a project that has several
  opsynth verify --env prod

  # Check its Certificates too
  opsynth verify install.yaml --with cert-manager.crds.yaml`;

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

type Flags = OperatorFlags &
  FindingFlags &
  Pick<VerifyOptions, 'upgradeFrom' | 'resources' | 'with' | 'podSecurity'> & { readonly summary?: string };

/** On a signal, the action is told to stop. Once it has cleaned up, the process ends by that signal. */
async function stoppable<T>(action: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  const stop = (name: NodeJS.Signals): void => controller.abort(name);
  for (const name of SIGNALS) process.on(name, stop);
  try {
    return await action(controller.signal);
  } finally {
    for (const name of SIGNALS) process.off(name, stop);
    if (controller.signal.aborted) process.kill(process.pid, controller.signal.reason as NodeJS.Signals);
  }
}

export function register(program: Command): void {
  const command = program
    .command('verify')
    .description('install on a throw-away API server, and tell what it refuses')
    .argument(
      '[path]',
      'an output folder or a folder of them, a source or a project file (default: opsynth.yaml, else dist)',
    )
    .option('--upgrade-from <old>', 'install these objects first, and upgrade them; REV:path takes them from git')
    .option('--resources <path>', 'your own custom resources, to try against the CRDs; may be repeated', collect)
    .option(
      '--with <path>',
      'what the cluster has already, such as the CRDs of other operators; may be repeated',
      collect,
    )
    .addOption(
      new Option('--pod-security <level>', 'the level to enforce in each namespace that has no label for it').choices(
        POD_SECURITY_LEVELS,
      ),
    )
    .option('--summary <file>', 'also append the findings to this file, as Markdown');
  withOperatorFlags(withFindingFlags(command))
    .addOption(noExpandOption())
    .addHelpText('after', EXAMPLES)
    .action(async (path: string | undefined, flags: Flags) => {
      const { upgradeFrom, resources, podSecurity, waivers, format, summary } = flags;
      const options = {
        path,
        upgradeFrom,
        resources,
        with: flags.with,
        podSecurity,
        waivers,
        environment: flags.env,
        expand: flags.expand,
        install: optionsOf(flags),
        fieldLines: format === 'github',
      };
      const [report, line] = [new Report(), new Progress('')];
      const review = await stoppable((signal) =>
        verify({ ...options, signal, progress: (text) => line.step(text) }, report).finally(() => {
          line.clear();
          printError(report.text());
        }),
      );
      printFindings(review, flags);
      if (summary) printTo(summary, formatMarkdown(review, flags.maxBytes));
    });
}
