/** Recognises and reads a folder that Flux or Argo CD is pointed at. */
import { statSync } from 'node:fs';
import { basename, join, posix } from 'node:path';
import { followLinks } from '../../base/files';
import { groupBy, unique } from '../../base/json';
import { together } from '../../base/run';
import { readText } from '../../base/text';
import { indexIn } from '../../folder/output-index';
import { identityOf, type Manifest } from '../../kube/object/manifest';
import { isBundleFolder } from '../bundle/read';
import { inputsOfPath, isKustomizationFile, kustomizationIn, kustomizationOf } from '../kustomize/kustomize';
import { entriesOf, isChartFolder, isManifestName, Reader } from '../local/files';
import { buildFolder } from './build';
import { isExpandable } from './expand';
import type { Scope } from './scope';
import type { Tree } from './tree';

const GROUP = /^ *apiVersion: *["']?(?:(?:kustomize|helm)\.toolkit\.fluxcd\.io|argoproj\.io)\//m;
const KIND = /^kind: *["']?(?:Kustomization|HelmRelease|Application|ApplicationSet)\b/m;

const isFolderAt = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;

/** The files at a path that hold an object to expand, apart from those of charts, bundles and output folders. */
export function filesToExpand(path: string, seen = new Set<string>()): string[] {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats || seen.has(followLinks(path))) return [];
  seen.add(followLinks(path));
  if (stats.isDirectory() && (indexIn(path) || isChartFolder(path) || isBundleFolder(path))) return [];
  if (stats.isDirectory() || isKustomizationFile(path)) {
    const inner = kustomizationOf(path)
      ? inputsOfPath(path).filter((one) => !isKustomizationFile(one))
      : entriesOf(path);
    return inner.flatMap((one) => filesToExpand(one, seen));
  }
  const text = stats.isFile() && isManifestName(path) ? readText(path) : '';
  return GROUP.test(text) && KIND.test(text) ? [path] : [];
}

/** A folder that one cluster is synced from, by its path below the one that was named. */
export interface Root {
  readonly folder: string;
  /** Whether its subfolders are roots of their own. */
  readonly isFlat: boolean;
}

/** Subfolders that define the same Kustomization or Application, in any of the paths, are for different clusters. */
export function rootsIn(paths: readonly string[], folder = '.'): Root[] {
  const folders = paths.map((path) => join(path, folder)).filter(isFolderAt);
  const namesIn = (path: string): string[] =>
    filesToExpand(path)
      .flatMap((file) => {
        const reader = new Reader(() => {});
        return reader.manifests(reader.documents(file), file, true);
      })
      .filter((object) => isExpandable(object) && object.kind !== 'HelmRelease' && object.metadata.namespace)
      .map(identityOf);
  const hasSeveral = (path: string): boolean => {
    const inner = kustomizationIn(path) ? [] : entriesOf(path).filter(isFolderAt);
    if (inner.length < 2) return inner.some(hasSeveral);
    const names = inner.flatMap((one) => unique(namesIn(one)));
    return [...groupBy(names, String).values()].some(({ length }) => length > 1) || inner.some(hasSeveral);
  };
  if (folders.some(kustomizationIn) || !folders.some(hasSeveral)) return [{ folder, isFlat: false }];
  const names = unique(folders.flatMap((path) => entriesOf(path).filter(isFolderAt)).map((path) => basename(path)));
  return [{ folder, isFlat: true }, ...names.flatMap((name) => rootsIn(paths, posix.join(folder, name)))];
}

/** The objects at a path, as they are written or as its kustomizations build them. */
export async function readRoot(tree: Tree, given: string, isFlat: boolean, scope: Scope): Promise<Manifest[]> {
  const reader = new Reader(
    scope.warn,
    scope.context.memo.once('parsed', () => new Map()),
  );
  const seen = new Set<string>();
  const read = async (path: string, isTop: boolean): Promise<Manifest[]> => {
    if (!isFolderAt(path) && !isKustomizationFile(path)) {
      if (!isTop && !isManifestName(path)) return [];
      return reader.manifests(reader.parse(tree.read(path), tree.shown(path)), tree.shown(path), !isTop);
    }
    const folder = followLinks(tree.require(isFolderAt(path) ? path : join(path, '..')));
    if ((isFlat && !isTop) || seen.has(folder)) return [];
    seen.add(folder);
    if (kustomizationIn(folder)) return buildFolder(tree, folder, scope, { allowsCharts: true });
    if (!isChartFolder(folder) && !isBundleFolder(folder)) {
      return (await together(entriesOf(folder).map((one) => read(one, false)))).flat();
    }
    scope.warn({
      id: 'folder-skipped',
      place: tree.shown(folder),
      cause:
        'this folder holds a bundle or a Helm chart, which counts only where a HelmRelease or an Application names it',
      remedy: 'if none does, name the folder by itself',
    });
    return [];
  };
  return read(followLinks(given), true);
}
