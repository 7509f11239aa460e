/** Splits a side into the installs that it holds, and loads each. A folder may hold output folders at any depth. */
import { existsSync, statSync } from 'node:fs';
import { basename, join, posix } from 'node:path';
import { followLinks } from '../../base/files';
import { readText } from '../../base/text';
import type { ParsedChunks } from '../../base/yaml/read';
import { environmentOutput } from '../../build/environment';
import { Loader } from '../../build/load';
import { makeOperator } from '../../build/operator';
import { CONFIG_FILE, LOCK_FILE } from '../../config/file';
import type { Environment } from '../../config/project';
import { readProject } from '../../config/read';
import type { Warn } from '../../diagnostics/warning';
import { isCombined, readOutputIndex } from '../../folder/output-index';
import type { Manifest } from '../../kube/object/manifest';
import { withoutRepeats } from '../../kube/object/read';
import { sourcesChange } from '../../lock/changes';
import type { OperatorOptions } from '../../operator/options/options';
import type { Rendering } from '../../operator/pipeline/rendering';
import type { ReviewedPart } from '../../review/part';
import { isBundleFolder } from '../../sources/bundle/read';
import { isArchiveName } from '../../sources/chart/source';
import { kustomizationIn } from '../../sources/kustomize/kustomize';
import { loadUnlocked } from '../../sources/load';
import { entriesOf, isChartFolder, isFolder, isManifestName, Reader } from '../../sources/local/files';
import { loadLocal } from '../../sources/local/load';
import { asWarnings, environmentOf, knownOfOperator, releasesIn } from './known';

/** Something in a side that is installed by itself. */
export interface Place {
  /** Its path below the side, with '/' between the names. '.' is the side itself. */
  readonly folder: string;
  /**
   * 'manifests' are the files of a folder that lies among output folders, without its subfolders. A 'chart' is the YAML that
   * stock `cdk8s synth` writes for one.
   */
  readonly kind: 'output' | 'project' | 'source' | 'manifests' | 'chart';
  /** Where it is on the disk, until the sides are closed. For a project, its file. */
  readonly path: string;
}

export interface Part extends Place, ReviewedPart {
  /** Present for a project and a source. */
  readonly rendering?: Rendering;
}

export function isFolderThere(path: string): boolean {
  return existsSync(path) && isFolder(path);
}

export function placesIn(path: string): Place[] {
  const whole: Place = { folder: '.', path, kind: isProjectFile(path) ? 'project' : 'source' };
  if (!isFolderThere(path)) return [whole];
  const own = placeAt(path, '.');
  // A project stands for the output that it builds, which may not be current.
  if (own?.kind === 'project') return [own];
  const all = placesBelow(path, '.', false, []);
  return all.some(({ kind }) => kind === 'output' || kind === 'project' || kind === 'chart') ? all : [whole];
}

/** Within a source or an output, other files are its own business. Only further outputs and projects count there. */
function placesBelow(path: string, folder: string, within: boolean, above: readonly string[]): Place[] {
  const real = followLinks(path);
  if (above.includes(real)) return [];
  const own = placeAt(path, folder);
  const entries = entriesOf(path);
  const plain: Place[] = entries.some(isManifestName) ? [{ folder, path, kind: 'manifests' }] : [];
  const files = manifestFilesIn(path);
  const isSynthesized = files.length > 0 && files.every((file) => isCombined(basename(file)));
  const charts = files.map((file): Place => ({
    folder: posix.join(folder, basename(file)),
    path: file,
    kind: 'chart',
  }));
  const here = own ? [own] : isSynthesized ? charts : plain;
  return [
    ...here.filter(({ kind }) => !within || kind === 'output' || kind === 'project'),
    ...entries
      .filter(isFolderThere)
      .flatMap((one) => placesBelow(one, posix.join(folder, basename(one)), within || !!own, [...above, real])),
  ];
}

function manifestFilesIn(folder: string): string[] {
  return entriesOf(folder).filter((one) => isManifestName(one) && !isFolderThere(one));
}

function placeAt(path: string, folder: string): Place | undefined {
  if (readOutputIndex(path)?.some(isCombined)) return { folder, path, kind: 'output' };
  if (isProjectFile(join(path, CONFIG_FILE))) return { folder, path: join(path, CONFIG_FILE), kind: 'project' };
  const isSource = kustomizationIn(path) ?? (isBundleFolder(path) || isChartFolder(path));
  return isSource ? { folder, path, kind: 'source' } : undefined;
}

/** By its name, or by having a `source` or `operators` and no `kind`. A pipe is never one, since looking would use it up. */
function isProjectFile(path: string): boolean {
  const stats = existsSync(path) ? statSync(path) : undefined;
  if (!stats?.isFile() || stats.size > 1 << 20 || isArchiveName(path)) return false;
  if (/^opsynth\.(ya?ml|json)$/.test(basename(path))) return true;
  const text = readText(path);
  return /^(source|operators)\s*:/m.test(text) && !/^kind\s*:/m.test(text);
}

/** Parts that are not loaded yet, so that a side of many environments need not be in memory at once. */
export interface Pending {
  /** The folder that they lie in. Parts that lie side by side may be installed in one cluster. */
  readonly within: string;
  /** @param parsed documents that the other side may have too */
  load(parsed?: ParsedChunks): Promise<Part[]>;
}

/** One for each environment of a project, and one for any other place. */
export function pendingIn(
  place: Place,
  install: OperatorOptions | undefined,
  warn: Warn,
  environment?: string,
): Pending[] {
  if (place.kind !== 'project') {
    const load = (parsed?: ParsedChunks): Promise<Part[]> => loadPlace(place, install, warn, parsed);
    return isIn(place.folder, environment) ? [{ within: environmentOf(place.folder), load }] : [];
  }
  const loader = new Loader(readProject(place.path));
  const { environments, operatorNames } = loader.project;
  const folderOf = ({ name = '' }: Environment): string => posix.join(place.folder, name);
  return environments
    .filter((one) => isIn(folderOf(one), environment))
    .map((one) => ({
      within: operatorNames.length > 0 ? folderOf(one) : posix.dirname(place.folder),
      load: () => loadEnvironment(loader, one, { ...place, folder: folderOf(one) }, warn),
    }));
}

/** An output folder is taken as it is, since rendering it again could undo an edit. */
async function loadPlace(
  place: Place,
  install: OperatorOptions | undefined,
  warn: Warn,
  parsed?: ParsedChunks,
): Promise<Part[]> {
  const { kind, path } = place;
  const isInstalledAnew = Object.values(install ?? {}).some((value) => value !== undefined);
  if (kind === 'manifests' || (kind === 'chart' && !isInstalledAnew)) {
    const reader = new Reader(warn, parsed);
    const files = kind === 'chart' ? [path] : manifestFilesIn(path);
    const objects = withoutRepeats(files.flatMap((file) => reader.manifests(reader.documents(file), file, true)));
    return objects.length > 0 ? [{ ...place, objects }] : [];
  }
  const source = await loadUnlocked(path, { namespace: install?.namespace, parsed });
  source.warnings.forEach(warn);
  if (kind === 'output') return [{ ...place, objects: source.objects }];
  const rendering = makeOperator(source, install).render();
  const known = { asWritten: source.objects, releases: releasesIn(source), warnings: asWarnings(rendering.warnings) };
  return [{ ...place, ...known, objects: rendering.objects, rendering }];
}

/** Whether a folder belongs to an environment. Every folder belongs to none in particular. */
function isIn(folder: string, environment: string | undefined): boolean {
  return environment === undefined || folder.split('/').includes(environment);
}

async function loadEnvironment(loader: Loader, environment: Environment, place: Place, warn: Warn): Promise<Part[]> {
  const loaded = await loader.load(environment.operators);
  if (sourcesChange(loader.pins, loaded, place.path)) {
    warn({
      id: 'review-not-locked',
      place: place.path,
      cause: `${LOCK_FILE} does not list this project's sources, so the review takes today's version of any that it lacks`,
      remedy: 'build and commit the lock, or compare the output folders',
    });
  }
  const output = environmentOutput(loader.project, environment, loaded);
  const within = (folder: string): Place => ({ ...place, folder: posix.join(place.folder, folder) });
  return [
    ...[...output.renderings].map(([name, rendering]) => ({
      ...within(name),
      ...knownOfOperator(loaded.find(({ config }) => (config.operator ?? '') === name)!),
      objects: rendering.objects,
      rendering,
    })),
    ...[...output.commonObjects()].map(([folder, objects]) => ({ ...within(folder), objects })),
  ];
}

/** The team's own resources, from files, folders or kustomizations. */
export function loadResources(paths: readonly string[], warn: Warn): Manifest[] {
  return paths.flatMap((path) => {
    const { objects, warnings } = loadLocal(path);
    warnings.forEach(warn);
    return objects;
  });
}
