/** Loads what the Helm output reads: the maintainer's templates, files and README text, and where each CRD was. */
import { readdirSync, statSync } from 'node:fs';
import { basename, dirname, join, posix, sep } from 'node:path';
import { OpsynthError } from '../base/errors';
import { statIfThere } from '../base/files';
import { matchesGlob } from '../base/glob';
import { readText } from '../base/text';
import type { HelmOptions } from '../outputs/helm/options';
import { filesReadBy, type HelmInputs } from '../outputs/helm/own-files';
import type { Files } from '../outputs/output';
import { entriesOf, isFolder } from '../sources/local/files';
import { inputPath, type OutputContext } from './output-context';

/** What Helm gives a meaning of its own in a chart, and what lies outside one. */
const RESERVED =
  /^(\.\.|templates|charts|crds|(Chart|values|requirements)\.\w+|values\.schema\.json|README\.md)(\/|$)|^\//;

export function readHelmInputs(options: HelmOptions, context: OutputContext): HelmInputs {
  const pathOf = (key: 'templates' | 'readme'): string | undefined =>
    options[key] === undefined ? undefined : inputPath(options[key], `outputs.helm.${key}`, context);
  const [folder, readme] = [pathOf('templates'), pathOf('readme')];
  const templates = folder === undefined ? undefined : readTemplates(folder);
  return {
    templates,
    files: templates && readFilesOf(templates, dirname(folder!)),
    readme: readme === undefined ? undefined : readText(readme),
    crdCharts: readCrdCharts(join(context.outdir, 'helm')),
    isRelease: context.release !== undefined,
  };
}

/** Hidden files and editors' backups are left out. */
function filesBelow(folder: string, recursive = true): string[] {
  return (statIfThere(folder)?.isDirectory() ? readdirSync(folder, { recursive }) : [])
    .map((path) => String(path).replaceAll(sep, '/'))
    .filter(
      (path) => !/(^|\/)\.|~$/.test(path) && !statSync(join(folder, path), { throwIfNoEntry: false })?.isDirectory(),
    )
    .sort();
}

function readTemplates(folder: string): Files {
  if (!isFolder(folder)) {
    throw new OpsynthError(
      'outputs.helm.templates',
      `there is no folder '${folder}'`,
      'name the folder that holds the templates',
    );
  }
  return new Map(filesBelow(folder).map((path) => [path, readText(join(folder, path))]));
}

/** @param root the folder that holds the templates' folder, as a chart does */
function readFilesOf(templates: Files, root: string): Files {
  const patterns = [...templates.values()].flatMap(filesReadBy).filter((pattern) => pattern !== undefined);
  const paths = patterns.flatMap((pattern) => {
    const folder = posix.dirname(`${pattern.split('*')[0]}x`);
    // The root may be the whole project, so a pattern that names no folder takes nothing from it.
    if (RESERVED.test(folder) || (folder === '.' && pattern.includes('*'))) return [];
    return filesBelow(join(root, folder), pattern.includes('*'))
      .map((path) => posix.join(folder, path))
      .filter((path) => matchesGlob(path, pattern) && !RESERVED.test(path));
  });
  return new Map(paths.sort().map((path) => [path, readText(join(root, path))]));
}

function readCrdCharts(folder: string): Map<string, string> {
  return new Map(
    (statIfThere(folder)?.isDirectory() ? entriesOf(folder) : []).flatMap((chart) =>
      filesBelow(join(chart, 'templates', 'crds')).map((file) => [`templates/crds/${file}`, basename(chart)] as const),
    ),
  );
}
