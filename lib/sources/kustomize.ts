/** Builds a kustomization with the real program, since only that gives the result that its authors see. */
import { existsSync } from 'node:fs';
import { basename, delimiter, dirname, join, resolve } from 'node:path';
import { codeOf, OpsynthError } from '../base/errors';
import { objectsAt, stringAt, stringsAt, type JsonObject } from '../base/json';
import { LIMITS, tooLarge } from '../base/limits';
import { parseYaml } from '../base/read-yaml';
import { readText } from '../base/text';
import { withOrigin, type Manifest } from '../kube/manifest';
import { pathFrom, realPath, type Reader } from './files';

const FILE_NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];
const BUILDERS = [
  ['kustomize', 'build'],
  ['kubectl', 'kustomize'],
] as const;
const TIMEOUT_MINUTES = 10;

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
  const bases = ['resources', 'bases', 'components'].flatMap((key) => stringsAt(first?.value, key));
  return [
    { file, content: first?.value },
    ...bases.flatMap((base) => kustomizationsBelow(pathFrom(dirname(file), base), seen)),
  ];
}

/** An item of `helmCharts`. */
export interface ChartEntry {
  /** The kustomization that has it. */
  readonly file: string;
  readonly entry: JsonObject;
  /** The folder that kustomize keeps charts in. */
  readonly home: string;
}

export function chartsOfKustomization(path: string): ChartEntry[] {
  return kustomizationsBelow(path).flatMap(({ file, content }) => {
    const home = pathFrom(dirname(file), stringAt(content, 'helmGlobals', 'chartHome') ?? 'charts');
    return objectsAt(content, 'helmCharts').map((entry) => ({ file, entry, home }));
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

export function readBuilt(output: Buffer, file: string, reader: Reader): Manifest[] {
  const built = `${file} (as built)`;
  return reader
    .manifests(reader.parse(output, built), built, false)
    .map((manifest) => withOrigin(manifest, { file, line: 1 }));
}

export function buildKustomization(file: string, reader: Reader): Manifest[] {
  const { spawnSync } = process.getBuiltinModule('node:child_process');
  const [program, verb] = builder(file);
  const options = { env: process.env, maxBuffer: LIMITS.sourceBytes, timeout: TIMEOUT_MINUTES * 60_000 };
  const { error, status, stdout, stderr } = spawnSync(program, [verb, resolve(file, '..')], options);
  if (codeOf(error) === 'ENOBUFS') throw tooLarge(file);
  if (status === 0) return readBuilt(stdout, file, reader);
  const said =
    error?.message ??
    stderr
      .toString()
      .split('\n')
      .filter((line) => line && !line.startsWith('# Warning'))
      .join(' ');
  if (said.includes('--enable-helm')) {
    const remedy = "list the kustomization that has 'helmCharts', or the chart itself, as a source of its own";
    throw new OpsynthError(file, 'it renders a Helm chart, which opsynth cannot pin from here', remedy);
  }
  throw new OpsynthError(file, `'${program} ${verb}' failed: ${said}`, 'correct the kustomization');
}
