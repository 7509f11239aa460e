/** Writes a cdk8s project into the working directory, or adds an operator to the one that is there. */
import { dirname, join, posix, relative, resolve, sep } from 'node:path';
import { OpsynthError } from '../../base/errors';
import { createFiles, followLinks, holds, namesIn, statIfThere } from '../../base/files';
import { stringAt } from '../../base/json';
import { readText } from '../../base/text';
import { parseYaml } from '../../base/yaml/read';
import type { Reporter } from '../../diagnostics/report';
import { APP_FILE } from '../../lock/app';
import type { OperatorOptions } from '../../operator/options/options';
import { isBundleFolder } from '../../sources/bundle/read';
import { kustomizationIn } from '../../sources/kustomize/kustomize';
import { chartFile, mainFile, testFile } from './app';
import { checkNewName, literal, newDefinition, porterDefinition, sourceDefinition } from './definition';
import { fromFolder, trySource, type InitSource } from './init';
import { packageChange } from './package-json';
import { CDK8S_FILE, GITATTRIBUTES, GITIGNORE, JEST_CONFIG, overlayFiles, TSCONFIG, workflowFile } from './templates';

const WORKFLOW = '.github/workflows/opsynth.yml';
const CHART_FILE = 'operator.ts';
const PROJECT_FILES = ['main.ts', 'main.test.ts', 'tsconfig.json'];

/** With neither a source nor a name, the project is for Porter. */
interface StarterOptions {
  readonly source?: InitSource;
  /** The name of an operator that is written from scratch. */
  readonly name?: string;
  readonly options: OperatorOptions;
}

interface Starter {
  readonly files: readonly string[];
  /** What the user does next. */
  readonly steps: string;
}

/** It replaces no file, and only adds to package.json. */
export async function initStarter({ source, name, options }: StarterOptions, reporter: Reporter): Promise<Starter> {
  if (name !== undefined) checkNewName(name);
  const joined = readProject();
  const outdir = joined?.outdir ?? 'dist';
  const taken = (joined ? [CHART_FILE] : PROJECT_FILES).find(statIfThere);
  if (taken) {
    const remedy = joined ? 'rename it, and run this again' : 'run this in a folder of its own';
    throw new OpsynthError(taken, 'it exists already, and the project needs its own', remedy);
  }
  if (source !== undefined) checkLocation(locationOf(source), joined ? [outdir] : [outdir, 'build']);
  const staged =
    source === undefined ? undefined : await trySource(joined ? CHART_FILE : 'main.ts', source, options, reporter);
  const definition =
    name !== undefined
      ? newDefinition(name, options)
      : source === undefined
        ? porterDefinition(options)
        : sourceDefinition(fromHere(source), options);

  const top = topOfRepository();
  const prefix = relative(top, '.').replaceAll(sep, '/');
  const manifest = packageChange(top, Boolean(joined), reporter);
  const workflow = { [WORKFLOW]: workflowFile(prefix, outdir, !joined) };
  const namespaces = new Set(staged?.objects.flatMap(({ metadata }) => metadata.namespace ?? []));
  const wanted: Record<string, string> = joined
    ? { [CHART_FILE]: chartFile({ ...definition, shared: options }), ...workflow }
    : {
        'main.ts': mainFile(definition),
        'main.test.ts': testFile(name !== undefined),
        [APP_FILE]: CDK8S_FILE,
        'tsconfig.json': TSCONFIG,
        ...jestFiles(manifest.configuresJest, reporter),
        '.gitignore': GITIGNORE,
        '.gitattributes': GITATTRIBUTES,
        ...workflow,
        ...overlayFiles(
          Object.keys(definition.environments),
          namespaces.size <= 1 && !options.watch?.namespaces,
          source === undefined || options.scope === 'namespaced',
        ),
      };
  const files = new Map<string, string | Buffer>();
  for (const [path, content] of Object.entries(wanted)) {
    if (statIfThere(path)) noteKept(path, content, reporter);
    else files.set(path, content);
  }
  manifest.newFiles.forEach((content, path) => files.set(path, content));
  if (patternsIn('.gitignore').includes(bare(outdir))) {
    reporter.note(`.gitignore lists ${outdir}. Remove that line, since ${outdir}/ is committed.`);
  }
  if (prefix) reporter.note(`GitHub reads workflows only at the top of the repository: move ${WORKFLOW} there.`);
  if (!joined && namesIn(outdir).length > 0) {
    reporter.note("dist/ holds files, and 'cdk8s synth' empties it: move those that you need.");
  }
  createFiles(files, manifest.write);
  const steps = joined
    ? `Add these lines to your app, the second before app.synth():
  import { OperatorChart } from './operator${manifest.isModule ? '.js' : ''}';
  new OperatorChart(app, ${literal(name ?? staged?.context.name ?? 'porter')});
Run 'npm install', then synthesize as you do now.`
    : "Run 'npm install', then 'npm run synth' and 'npm test'.";
  return { files: [...new Set(['package.json', ...files.keys()])], steps: `${steps} Commit ${outdir}/ with the rest.` };
}

/** The cdk8s project that is in this folder already. */
function readProject(): { outdir: string } | undefined {
  if (!statIfThere(APP_FILE)) return undefined;
  const [settings] = parseYaml(readText(APP_FILE), APP_FILE);
  const language = stringAt(settings?.value, 'language') ?? 'typescript';
  if (language !== 'typescript') {
    const cause = `the project is in ${language}, and opsynth writes only TypeScript`;
    throw new OpsynthError(APP_FILE, cause, 'run this in a folder of its own');
  }
  if (statIfThere('main.ts') && /from ['"]opsynth['"]/.test(readText('main.ts'))) {
    const remedy = "add another Operator to it, as opsynth's docs/constructs.md shows";
    throw new OpsynthError('main.ts', 'the app uses opsynth already', remedy);
  }
  return { outdir: posix.normalize(stringAt(settings?.value, 'output') ?? 'dist').replace(/(.)\/$/, '$1') };
}

function locationOf(source: InitSource): string {
  if (typeof source === 'string') return source;
  return 'chart' in source ? (source.repo ?? source.chart) : source.catalog;
}

function checkLocation(location: string, written: readonly string[]): void {
  const emptied = written.find((folder) => holds(followLinks(folder), followLinks(location)));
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

/** The source as the app names it. */
function fromHere(source: InitSource): InitSource {
  if (typeof source === 'string') return fromFolder('.', source);
  if ('catalog' in source) return { ...source, catalog: fromFolder('.', source.catalog) };
  const valuesFiles = source.valuesFiles?.map((file) => fromFolder('.', file));
  return { ...source, chart: source.repo ? source.chart : fromFolder('.', source.chart), valuesFiles };
}

/** Outside any git repository, this is the working directory. */
function topOfRepository(folder = resolve('.')): string {
  if (statIfThere(join(folder, '.git'))) return folder;
  return dirname(folder) === folder ? resolve('.') : topOfRepository(dirname(folder));
}

/** Jest refuses to run where it finds two sets of settings. */
function jestFiles(isInPackage: boolean, { note }: Reporter): Record<string, string> {
  const present = isInPackage ? 'package.json' : namesIn('.').find((name) => name.startsWith('jest.config.'));
  if (!present) return { 'jest.config.json': JEST_CONFIG };
  note(
    `${present} has settings for Jest, which were left as they are. main.test.ts needs these:\n${JEST_CONFIG.trim()}`,
  );
  return {};
}

function linesOf(text: string): string[] {
  return text.split('\n').filter((line) => /^[^#\s]/.test(line));
}

function bare(line: string): string {
  return line.trim().replace(/^\/|\/$/g, '');
}

function patternsIn(file: string): string[] {
  return statIfThere(file) ? linesOf(readText(file)).map(bare) : [];
}

function noteKept(path: string, content: string, { note }: Reporter): void {
  if (!['.gitignore', '.gitattributes'].includes(path)) return note(`${path} exists, and was left as it is.`);
  const present = patternsIn(path);
  const missing = linesOf(content).filter((line) => !present.includes(bare(line)));
  if (missing.length > 0) {
    note(`${path} exists, and was left as it is. Add these lines to it:\n  ${missing.join('\n  ')}`);
  }
}
