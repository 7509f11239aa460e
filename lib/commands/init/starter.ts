/** Writes a team's own cdk8s project into the working directory. */
import { dirname, join, relative, resolve, sep } from 'node:path';
import { OpsynthError } from '../../base/errors';
import { createFiles, followLinks, holds, namesIn, statIfThere } from '../../base/files';
import { readText } from '../../base/text';
import type { Reporter } from '../../diagnostics/report';
import type { OperatorOptions } from '../../operator/options/options';
import { isBundleFolder } from '../../sources/bundle/read';
import { kustomizationIn } from '../../sources/kustomize/kustomize';
import { mainFile, TEST_FILE } from './app';
import { checkedInstall, fromFolder, type InitSource } from './init';
import { packageChange } from './package-json';
import { CDK8S_FILE, GITATTRIBUTES, GITIGNORE, overlayFiles, TSCONFIG, workflowFile } from './templates';

const WORKFLOW = '.github/workflows/opsynth.yml';

/** Without a source, the project is for Porter. Returns the files that it wrote. It replaces none, and only adds to package.json. */
export async function initStarter(
  source: InitSource | undefined,
  options: OperatorOptions,
  reporter: Reporter,
): Promise<string[]> {
  const required = (main: string): Map<string, string> =>
    new Map(
      Object.entries({
        'main.ts': main,
        'main.test.ts': TEST_FILE,
        'cdk8s.yaml': CDK8S_FILE,
        'tsconfig.json': TSCONFIG,
      }),
    );
  const taken = [...required('').keys()].find(statIfThere);
  if (taken) {
    const remedy = "run this in a folder of its own, or add an Operator to your app as opsynth's docs/library.md shows";
    throw new OpsynthError(taken, 'it exists already, and the project needs its own', remedy);
  }
  if (source !== undefined) checkLocation(locationOf(source));
  const rendering = source === undefined ? undefined : await checkedInstall(source, options, reporter);
  const spec = source === undefined ? undefined : pinned(source, rendering?.version, reporter);
  const namespaces = new Set(rendering?.objects.flatMap(({ metadata }) => metadata.namespace ?? []));
  const prefix = pathInRepository();
  const optional = Object.entries({
    '.gitignore': GITIGNORE,
    '.gitattributes': GITATTRIBUTES,
    [WORKFLOW]: workflowFile(prefix),
    ...overlayFiles(namespaces.size <= 1 && !options.watch?.namespaces),
  });
  const manifest = packageChange(reporter);
  const files = new Map<string, string | Buffer>([
    ...required(mainFile(spec, options)),
    ...optional.filter(([path]) => !statIfThere(path)),
    ...manifest.newFiles,
  ]);
  for (const [path, content] of optional.filter(([one]) => !files.has(one))) noteKept(path, content, reporter);
  if (prefix) reporter.note(`GitHub reads workflows only at the top of the repository: move ${WORKFLOW} there.`);
  if (namesIn('dist').length > 0) {
    reporter.note("dist/ holds files, and 'cdk8s synth' empties it: move those that you need.");
  }
  createFiles(files, manifest.write);
  return [...new Set(['package.json', ...files.keys()])];
}

function locationOf(source: InitSource): string {
  if (typeof source === 'string') return source;
  return 'chart' in source ? (source.repo ?? source.chart) : source.catalog;
}

function checkLocation(location: string): void {
  const emptied = ['dist', 'build'].find((folder) => holds(followLinks(folder), followLinks(location)));
  if (emptied) {
    throw new OpsynthError(
      location,
      `the project writes its own files to ${emptied}/`,
      'move the source out of that folder',
    );
  }
  if (holds(followLinks(location), followLinks('.')) && !isBundleFolder(location) && !kustomizationIn(location)) {
    const cause = "the project's own files would become part of the source";
    throw new OpsynthError(location, cause, 'move the source to a subfolder, and name that');
  }
}

/** The source as main.ts names it. An app has no lock, so a package is held to the version that it has today. */
function pinned(source: InitSource, version: string | undefined, { note }: Reporter): InitSource {
  if (typeof source !== 'string' && 'catalog' in source) {
    return { ...source, catalog: fromFolder('.', source.catalog), version };
  }
  const location = locationOf(source);
  if (location.includes('://') && !location.includes('@sha256:')) {
    note(
      `A cdk8s app has no lock, so each synth fetches ${location} again. In main.ts, name a digest or an exact version.`,
    );
  }
  if (typeof source === 'string') return fromFolder('.', source);
  const valuesFiles = source.valuesFiles?.map((file) => fromFolder('.', file));
  return { ...source, chart: source.repo ? source.chart : fromFolder('.', source.chart), valuesFiles };
}

/** The way from the top of the git repository to here. Empty at the top, and outside any repository. */
function pathInRepository(folder = resolve('.')): string {
  if (statIfThere(join(folder, '.git'))) return relative(folder, '.').replaceAll(sep, '/');
  return dirname(folder) === folder ? '' : pathInRepository(dirname(folder));
}

function noteKept(path: string, content: string, { note }: Reporter): void {
  if (!['.gitignore', '.gitattributes'].includes(path)) return note(`${path} exists, and was left as it is.`);
  const linesOf = (text: string): string[] => text.split('\n').filter((line) => /^[^#\s]/.test(line));
  const bare = (line: string): string => line.trim().replace(/^\/|\/$/g, '');
  const present = linesOf(readText(path)).map(bare);
  const missing = linesOf(content).filter((line) => !present.includes(bare(line)));
  if (missing.length > 0) {
    note(`${path} exists, and was left as it is. Add these lines to it:\n  ${missing.join('\n  ')}`);
  }
  if (path === '.gitignore' && present.includes('dist')) {
    note('.gitignore lists dist. Remove that line, since dist/ is committed.');
  }
}
