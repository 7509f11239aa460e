import { Option, type Command } from 'commander';
import { unique } from '../base/json';
import { listed } from '../base/words';
import { listImages, type ListedImage } from '../commands/images';
import { CONFIG_FILE } from '../config/file';
import type { Reporter } from '../diagnostics/report';
import { print, reporting } from './print';

const EXAMPLES = `
Examples:
  # Fill the mirror that 'images.registry' names
  opsynth images --env airgap | xargs -n2 crane copy

  # Which operator uses which image
  opsynth images --format json`;

/** Every line has a source and its copy, or none has, so that 'xargs -n2' cannot pair two sources. */
function linesOf(images: readonly ListedImage[], configFile: string, { warn }: Reporter): string[] {
  const copied = images.filter(({ target }) => target !== null);
  if (copied.length === 0) return unique(images.map(({ source }) => source));
  const left = images
    .filter(({ source }) => !copied.some((other) => other.source === source))
    .map(({ source }) => source);
  if (left.length > 0) {
    const cause = `these images have no copy to be made, and are not listed: ${listed(unique(left), 4)}`;
    warn({
      id: 'images-not-listed',
      place: configFile,
      cause,
      remedy: "choose an environment with --env, or see them with '--format json'",
    });
  }
  return copied.map(({ source, target }) => `${source} ${target}`);
}

export function register(program: Command): void {
  program
    .command('images')
    .description('list every image that the operators pull, with its place in the mirror')
    .option('-c, --config <file>', 'the project file', CONFIG_FILE)
    .option('--env <name>', 'only this environment')
    .addOption(new Option('--format <format>', 'how to print the list').choices(['text', 'json']).default('text'))
    .addHelpText('after', EXAMPLES)
    .action(async ({ config, env, format }: { config: string; env?: string; format: string }) => {
      const lines = await reporting(async (report) => {
        const images = await listImages(config, env, report);
        return format === 'json' ? [JSON.stringify({ images }, null, 2)] : linesOf(images, config, report);
      });
      print(lines.map((line) => `${line}\n`).join(''));
    });
}
