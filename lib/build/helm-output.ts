/** Loads what the Helm output reads: the maintainer's templates and README text. */
import { readdirSync, statSync } from 'node:fs';
import { join, sep } from 'node:path';
import { OpsynthError } from '../base/errors';
import { readText } from '../base/text';
import type { HelmOptions } from '../outputs/helm/options';
import type { HelmInputs } from '../outputs/helm/own-files';
import type { Files } from '../outputs/output';
import { isFolder } from '../sources/local/files';
import { inputPath, type OutputContext } from './output-context';

export function readHelmInputs({ templates, readme }: HelmOptions, context: OutputContext): HelmInputs {
  return {
    templates:
      templates === undefined ? undefined : readTemplates(inputPath(templates, 'outputs.helm.templates', context)),
    readme: readme === undefined ? undefined : readText(inputPath(readme, 'outputs.helm.readme', context)),
  };
}

/** Hidden files and editors' backups are left out. */
function readTemplates(folder: string): Files {
  if (!isFolder(folder)) {
    throw new OpsynthError(
      'outputs.helm.templates',
      `there is no folder '${folder}'`,
      'name the folder that holds the templates',
    );
  }
  const paths = readdirSync(folder, { recursive: true }).map((path) => String(path).replaceAll(sep, '/'));
  return new Map(
    paths
      .filter(
        (path) => !/(^|\/)\.|~$/.test(path) && !statSync(join(folder, path), { throwIfNoEntry: false })?.isDirectory(),
      )
      .sort()
      .map((path) => [path, readText(join(folder, path))]),
  );
}
