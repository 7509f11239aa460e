import type { Command } from 'commander';
import { reviewSides } from '../commands/review/review';
import { collect, noExpandOption, printFindings, withFindingFlags, type FindingFlags } from './finding-flags';
import { optionsOf, withOperatorFlags, type OperatorFlags } from './operator-flags';
import { reporting } from './print';

const EXAMPLES = `
<old> and <new> are each a source, an opsynth.yaml, an output folder or a folder of them, or REV:path of one in git.
The install flags, from --namespace on, apply to whichever is a source.

Examples:
  # What does this branch change?
  opsynth review main:dist dist

  # The same for a repository of Flux or Argo CD objects
  opsynth review main:clusters/prod clusters/prod

  # Two releases of an operator; fail on new permissions too
  opsynth review v1.4/install.yaml v1.5/install.yaml --fail-on risky

  # Which of our custom resources does it refuse or prune?
  opsynth review main:dist dist --resources apps/

  # A comment for a pull request, without the findings that are accepted
  opsynth review origin/main:dist dist --format markdown --waivers waivers.yaml`;

export function register(program: Command): void {
  const command = program
    .command('review')
    .description('tell what a change permits, breaks and deletes')
    .argument('<old>', 'the objects before the change')
    .argument('<new>', 'the objects after it')
    .option('--resources <path>', 'all your custom resources, to learn which a change hits; may be repeated', collect);
  withOperatorFlags(withFindingFlags(command))
    .addOption(noExpandOption())
    .addHelpText('after', EXAMPLES)
    .action(
      async (oldSide: string, newSide: string, flags: OperatorFlags & FindingFlags & { resources?: string[] }) => {
        const options = {
          install: optionsOf(flags),
          waivers: flags.waivers,
          resources: flags.resources,
          environment: flags.env,
          expand: flags.expand,
          fieldLines: flags.format === 'github',
        };
        const review = await reporting((report) => reviewSides(oldSide, newSide, options, report.warn));
        printFindings(review, flags);
      },
    );
}
