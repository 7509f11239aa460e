/** Builds a kustomization with the real program, since only that gives the result that its authors see. */
import { existsSync } from 'node:fs';
import { basename, delimiter, dirname, join, resolve } from 'node:path';
import { OpsynthError } from '../../base/errors';
import { isObject, objectsAt, stringAt, stringsAt, unique, type JsonObject } from '../../base/json';
import { tooLarge } from '../../base/limits';
import { runSync, type Outcome } from '../../base/run';
import { readText } from '../../base/text';
import { parseYaml } from '../../base/yaml/read';
import { withOrigin, type Manifest } from '../../kube/object/manifest';
import { pathFrom, realPath, type Reader } from '../local/files';

const FILE_NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];
const BUILDERS = [
  ['kustomize', 'build'],
  ['kubectl', 'kustomize'],
] as const;
/** The keys of a kustomization that may name another. */
const BASE_KEYS = ['resources', 'bases', 'components', 'generators', 'transformers'];
/** The keys of a kustomization and its entries whose values may be paths. */
const PATH_KEYS = [
  ...[...BASE_KEYS, 'crds', 'configurations', 'replacements', 'patches', 'patchesStrategicMerge', 'patchesJson6902'],
  ...['configMapGenerator', 'secretGenerator', 'path', 'files', 'envs'],
];

export function isKustomizationFile(path: string): boolean {
  return FILE_NAMES.includes(basename(path));
}

export function kustomizationIn(folder: string): string | undefined {
  return FILE_NAMES.map((name) => join(folder, name)).find((path) => existsSync(path));
}

/** The kustomization that a path means: the file itself, or the one in the folder. */
export function kustomizationOf(path: string): string | undefined {
  return isKustomizationFile(path) && existsSync(path) ? path : kustomizationIn(path);
}

/** A kustomization, and those on this machine that it builds on. */
export function kustomizationsBelow(path: string, seen = new Set<string>()): { file: string; content: unknown }[] {
  const file = kustomizationOf(path);
  if (!file || seen.has(realPath(file))) return [];
  seen.add(realPath(file));
  const [first] = parseYaml(readText(file), file);
  const own = { file, content: first?.value };
  return [own, ...basesOf(own).flatMap((base) => kustomizationsBelow(base, seen))];
}

function basesOf({ file, content }: { file: string; content: unknown }): string[] {
  return BASE_KEYS.flatMap((key) => stringsAt(content, key)).map((base) => pathFrom(dirname(file), base));
}

/** The paths in a value, or below those of its keys that kustomize reads files from. Addresses and inline text are none. */
export function pathsIn(value: unknown, baseDir: string): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => pathsIn(item, baseDir));
  if (isObject(value)) return PATH_KEYS.flatMap((key) => pathsIn(value[key], baseDir));
  return typeof value !== 'string' || /^-?$|:\/\/|[\n{]/.test(value) ? [] : [pathFrom(baseDir, value)];
}

/** What is read for a path: the path itself or, for a kustomization, its file and all that it names, to any depth. */
export function inputsOfPath(path: string): string[] {
  if (!kustomizationOf(path)) return [path];
  return kustomizationsBelow(path).flatMap(({ file, content }) => [
    file,
    ...pathsIn(content, dirname(file)).filter((one) => !kustomizationOf(one)),
  ]);
}

/** An item of `helmCharts`. */
export interface ChartEntry {
  /** The kustomization that has it. */
  readonly file: string;
  readonly entry: JsonObject;
  /** The folder that kustomize keeps charts in. */
  readonly home: string;
  /** The release's: the entry's own, or else that of the nearest kustomization which has one. */
  readonly namespace?: string;
}

export function chartsOfKustomization(path: string): ChartEntry[] {
  const all = kustomizationsBelow(path);
  // Undefined for a base that overlays take to several namespaces.
  const namespaceOf = ({ file, content }: (typeof all)[number], above: readonly string[]): string | undefined => {
    const isUser = (other: (typeof all)[number]): boolean =>
      !above.includes(other.file) &&
      basesOf(other).some((base) => realPath(kustomizationOf(base) ?? other.file) === realPath(file));
    const inherited = (): (string | undefined)[] =>
      unique(
        all.filter((other) => other.file !== file && isUser(other)).map((user) => namespaceOf(user, [...above, file])),
      );
    const [namespace, ...others] = stringAt(content, 'namespace') ? [stringAt(content, 'namespace')] : inherited();
    return others.length === 0 ? namespace : undefined;
  };
  return all.flatMap(({ file, content }) => {
    const home = pathFrom(dirname(file), stringAt(content, 'helmGlobals', 'chartHome') ?? 'charts');
    return objectsAt(content, 'helmCharts').map((entry) => ({
      file,
      entry,
      home,
      namespace: stringAt(entry, 'namespace') || namespaceOf({ file, content }, []),
    }));
  });
}

/** The program that builds, and its verb. */
export function builder(file: string): (typeof BUILDERS)[number] {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(Boolean);
  const found = BUILDERS.find(([program]) =>
    folders.some((folder) => existsSync(join(folder, program)) || existsSync(join(folder, `${program}.exe`))),
  );
  if (found) return found;
  throw new OpsynthError(
    file,
    'building a kustomization needs kustomize or kubectl, and neither is on PATH',
    'install one of them',
  );
}

export function buildKustomization(file: string, reader: Reader): Manifest[] {
  const [program, verb] = builder(file);
  return readBuilt(runSync(program, [verb, resolve(file, '..')]), file, reader);
}

/** The objects that a run of the builder printed. */
export function readBuilt({ end, stdout, stderr }: Outcome, file: string, reader: Reader): Manifest[] {
  if (end === 'too-large') throw tooLarge(file);
  if (end === 'done') {
    const built = `${file} (as built)`;
    return reader.manifests(reader.parse(stdout, built), built, false).map((one) => withOrigin(one, { file, line: 1 }));
  }
  const said = stderr
    .split('\n')
    .filter((line) => line && !line.startsWith('# Warning'))
    .join(' ');
  if (said.includes('--enable-helm')) {
    const remedy = "list the kustomization that has 'helmCharts', or the chart itself, as a source of its own";
    throw new OpsynthError(file, 'it renders a Helm chart, which opsynth cannot pin from here', remedy);
  }
  throw new OpsynthError(file, `'${builder(file).join(' ')}' failed: ${said}`, 'correct the kustomization');
}
