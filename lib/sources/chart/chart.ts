/** A chart in memory, with its subcharts. Helm renders a copy of it, so that the user's folder is never written. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { OpsynthError } from '../../base/errors';
import { at, groupBy, isObject, objectsAt, type JsonObject, type Path } from '../../base/json';
import { parseVersion, type Version } from '../../base/semver/version';
import { decodeText } from '../../base/text';
import { locate, parseYaml } from '../../base/yaml/read';
import { changesDeclaredIn, linkDeclaredIn } from './declared';
import { ArchiveReader, readChartFolder, type Files } from './files';

export interface Chart {
  /** What messages call it. */
  readonly place: string;
  /** Where it is a folder on this machine. */
  readonly folder?: string;
  readonly name: string;
  readonly version: string;
  readonly appVersion?: string;
  /** What it says has changed in this version, and where to read more. */
  readonly changes?: readonly string[];
  readonly link?: string;
  /** The content of values.yaml. */
  readonly defaults: JsonObject;
  readonly dependencies: readonly Dependency[];
  /** All but those of the subcharts. */
  readonly files: Files;
  readonly subcharts: readonly Chart[];
}

export interface Dependency {
  readonly name: string;
  /** The key of its values in its parent's: its alias, or else its name. */
  readonly key: string;
  /** Empty where it names no version. */
  readonly range: string;
  readonly repository: string;
  /** The versions that Chart.lock holds for this name. */
  readonly locked: readonly string[];
  readonly entry: JsonObject;
}

/** A version as Helm reads it: `v1.2` is 1.2.0. */
export function parseChartVersion(text: string): Version | undefined {
  const [, major, minor = '0', patch = '0', rest] = /^v?(\d+)(?:\.(\d+))?(?:\.(\d+))?([-+].*)?$/.exec(text) ?? [];
  const version =
    major === undefined ? undefined : parseVersion([major, minor, patch].map(BigInt).join('.') + (rest ?? ''));
  return version && { ...version, text };
}

export function chartOfFolder(folder: string, mostBytes: number): Chart {
  return chartOf(readChartFolder(folder), folder, new ArchiveReader(mostBytes), folder);
}

export function chartOfArchive(archive: Buffer, place: string, mostBytes: number): Chart {
  const archives = new ArchiveReader(mostBytes);
  return chartOf(archives.read(archive, place), place, archives);
}

/** One of a chart's own YAML files. `text` gives a scalar as it is written, so that `version: 1.10` stays that. */
function documentOf(files: Files, name: string, place: string): { value: JsonObject; text(...path: Path): string } {
  const file = `${place}/${name}`;
  const source = decodeText(files.get(name) ?? Buffer.alloc(0), file);
  const [first] = parseYaml(source, file);
  const value = isObject(first?.value) ? first.value : {};
  const text = (...path: Path): string => {
    const found = at(value, ...path) ?? '';
    return typeof found === 'string' ? found : (locate(source, path).spelling ?? '');
  };
  return { value, text };
}

function chartOf(all: Files, place: string, archives: ArchiveReader, folder?: string): Chart {
  if (!all.has('Chart.yaml')) {
    throw new OpsynthError(
      place,
      'this is not a Helm chart: it has no Chart.yaml',
      "name a chart's folder, or the .tgz that 'helm package' writes",
    );
  }
  const metadata = documentOf(all, 'Chart.yaml', place);
  const missing = ['name', 'version'].find((key) => metadata.text(key) === '');
  if (missing) throw new OpsynthError(`${place}/Chart.yaml`, `'${missing}' is missing`, 'add it');
  const entries = groupBy([...all], ([path]) => /^charts\/([^/]+)/.exec(path)?.[1] ?? '');
  const subcharts = [...entries].flatMap(([name, inside]): Chart[] => {
    const [prefix, inner] = [`charts/${name}/`, `${place}/charts/${name}`];
    if (/^$|^[._]/.test(name)) return [];
    if (name.endsWith('.tgz')) return [chartOf(archives.read(inside[0]![1], inner), inner, archives)];
    const files = new Map(inside.map(([path, content]) => [path.slice(prefix.length), content]));
    return files.has('Chart.yaml') ? [chartOf(files, inner, archives, folder && join(folder, prefix))] : [];
  });
  return {
    place,
    folder,
    name: metadata.text('name'),
    version: metadata.text('version'),
    appVersion: metadata.text('appVersion') || undefined,
    changes: changesDeclaredIn(metadata.value),
    link: linkDeclaredIn(metadata.value),
    defaults: documentOf(all, 'values.yaml', place).value,
    dependencies: dependenciesOf(all, place),
    files: new Map(entries.get('')),
    subcharts,
  };
}

/** Charts of apiVersion v1 list them in files of their own. */
function dependenciesOf(files: Files, place: string): Dependency[] {
  const stem = files.has('requirements.yaml') ? 'requirements' : 'Chart';
  const [list, lock] = [documentOf(files, `${stem}.yaml`, place), documentOf(files, `${stem}.lock`, place)];
  return objectsAt(list.value, 'dependencies').map((entry, index) => {
    const [name = '', alias, range = '', repository = ''] = ['name', 'alias', 'version', 'repository'].map((key) =>
      list.text('dependencies', index, key),
    );
    const locked = objectsAt(lock.value, 'dependencies').flatMap((one, position) =>
      one.name === name ? lock.text('dependencies', position, 'version') : [],
    );
    return { name, key: alias || name, range, repository, locked, entry };
  });
}

/** The chart and all the subcharts below it. */
export function chartsIn(chart: Chart): Chart[] {
  return [chart, ...chart.subcharts.flatMap(chartsIn)];
}

/** Gives the content for a file of one chart, or undefined to leave it out. */
export type Change = (path: string, content: Buffer) => Buffer | undefined;

/** The files of the chart and its subcharts, by their paths below its folder. */
export function filesOfChart(chart: Chart, change: Change, prefix = ''): [path: string, content: Buffer][] {
  return [
    ...[...chart.files].flatMap(([path, original]): [string, Buffer][] => {
      const content = change(path, original);
      return content ? [[prefix + path, content]] : [];
    }),
    // Helm knows a subchart by its Chart.yaml, not by its folder.
    ...chart.subcharts.flatMap((subchart, index) => filesOfChart(subchart, change, `${prefix}charts/${index}/`)),
  ];
}

export function writeChart(chart: Chart, folder: string, change: Change): void {
  for (const [path, content] of filesOfChart(chart, change)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}
