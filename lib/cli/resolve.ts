import { Option, type Command } from 'commander';
import { printable } from '../base/printable';
import { answer, answerLines } from '../sources/catalog/answer';
import { print, reporting } from './print';

const EXAMPLES = `
Examples:
  # The newest 1.4 in a channel
  opsynth resolve ./catalog widget --channel stable --version '~1.4'

  # The next hop from what is installed, and the path beyond it
  opsynth resolve oci://quay.io/acme/catalog:latest widget --installed 1.2.0 --format json

  # The same for what a Helm release runs
  opsynth resolve ./catalog widget --installed-release widget -n widgets

  # Prefer your own catalog to a public one
  opsynth resolve ./public widget --catalog ./ours=10`;

interface Flags {
  readonly catalog?: string[];
  readonly channel?: string[];
  readonly version?: string;
  readonly installed?: string;
  readonly installedRelease?: string;
  readonly namespace?: string;
  readonly latest?: boolean;
  readonly format: string;
}

const collect = (value: string, all: string[] = []): string[] => [...all, value];

export function register(program: Command): void {
  // Without this, the program's own --version would take ours.
  program.enablePositionalOptions();
  program
    .command('resolve')
    .description('print the bundle that OLM v1 would choose from a catalog')
    .argument('<catalog>', 'a file-based catalog: a folder, a file or an oci:// image')
    .argument('<package>', "the package's name")
    .option('--channel <channel>', 'keep to this channel; repeat it for several (default: all)', collect)
    .option('--version <range>', "keep to this version or range, such as '~1.4'")
    .option('--installed <version>', 'keep to this version and those one hop from it')
    .addOption(
      new Option('--installed-release <name>', 'take the installed version from a Helm release').conflicts('installed'),
    )
    .option('-n, --namespace <namespace>', "the Helm release's namespace (default: helm's)")
    .option('--latest', 'choose the end of the upgrade path, not the next hop')
    .option('--catalog <catalog[=priority]>', 'one more catalog; the higher priority wins (default: 0)', collect)
    .addOption(new Option('--format <format>', 'how to print it').choices(['text', 'json']).default('text'))
    .addHelpText('after', EXAMPLES)
    .action(
      async (
        first: string,
        name: string,
        { catalog = [], channel = [], installedRelease, namespace, format, ...flags }: Flags,
      ) => {
        const helmRelease = installedRelease === undefined ? undefined : { name: installedRelease, namespace };
        const question = { ...flags, catalogs: [first, ...catalog], package: name, channels: channel, helmRelease };
        const result = await reporting((report) => answer(question, report.warn));
        if (format === 'json') print(`${JSON.stringify(result, undefined, 2)}\n`);
        else {
          print(
            answerLines(result)
              .map((line) => `${printable(line)}\n`)
              .join(''),
          );
        }
      },
    );
}
