/** Recognises a source on this machine by its content, and reads it. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { OpsynthError } from '../../base/errors';
import { objectsAt } from '../../base/json';
import type { ParsedChunks } from '../../base/yaml/read';
import type { Warning } from '../../diagnostics/warning';
import { indexIn, isCombined, readOutputIndex } from '../../folder/output-index';
import { about } from '../../kube/object/about';
import { isKind, type Manifest } from '../../kube/object/manifest';
import { convertBundle } from '../bundle/convert';
import { isBundleFolder, readBundleFolder } from '../bundle/read';
import { withHooksSettled } from '../hooks';
import { buildKustomization, isKustomizationFile, kustomizationIn } from '../kustomize/kustomize';
import type { LoadedSource } from '../source';
import { entriesOf, isChartFolder, isFolder, isManifestName, Reader, realPath } from './files';

/** Reads a file, a folder, a kustomization, a bundle or an output folder; `-` is standard input. */
export function loadLocal(path: string, parsed?: ParsedChunks): LoadedSource {
  const warnings: Warning[] = [];
  const reader = new Reader((problem) => void warnings.push(problem), parsed);
  const folder = path !== '-' && isFolder(path);
  if (folder && isBundleFolder(path)) return convertBundle({ ...readBundleFolder(path, reader), warnings });
  const objects = folder
    ? readTop(path, reader)
    : isKustomizationFile(path)
      ? buildKustomization(path, reader)
      : readFile(path, reader, false);
  // An output folder is taken as it is: review must see all that a cluster would get.
  if (folder && objects.length > 0 && readOutputIndex(path)) return { objects, warnings };
  return sourceOf(objects, path === '-' ? 'stdin' : path, warnings);
}

/** Reads a file of manifests that was downloaded. */
export function loadBytes(content: Buffer, place: string): LoadedSource {
  const warnings: Warning[] = [];
  const reader = new Reader((problem) => void warnings.push(problem));
  return sourceOf(reader.manifests(reader.parse(content, place), place, false), place, warnings);
}

function sourceOf(objects: readonly Manifest[], place: string, warnings: Warning[]): LoadedSource {
  if (objects.length === 0) {
    const inner = warnings.find(({ id }) => id === 'folder-skipped')?.place;
    throw new OpsynthError(
      place,
      'it holds no Kubernetes object',
      inner ? `name ${inner} as the source` : "give the operator's manifests, kustomization, chart or bundle",
    );
  }
  const csv = objects.find(({ kind }) => kind === 'ClusterServiceVersion');
  if (!csv) return { objects: withHooksSettled(objects, (warning) => void warnings.push(warning)), warnings };
  // The older, flat layout of a bundle, or its manifests/ alone. Beside Deployments, a ClusterServiceVersion is one more object.
  if (!objects.some((object) => isKind(object, 'Deployment'))) return convertBundle({ place, objects, warnings });
  if (objectsAt(csv, 'spec', 'install', 'spec', 'deployments').length === 0) {
    warnings.push({
      id: 'source-is-bundle-input',
      stops: true,
      ...about(csv),
      cause:
        "this ClusterServiceVersion has no deployments, so the source looks like operator-sdk's config/manifests, which is not meant to be applied",
      remedy: "use config/default as the source, and name the rest in 'outputs.olm.baseCsv' and 'outputs.olm.examples'",
    });
  }
  return { objects, warnings };
}

function readFile(path: string, reader: Reader, inFolder: boolean): Manifest[] {
  return reader.manifests(reader.documents(path), path === '-' ? 'stdin' : path, inFolder);
}

function readTop(folder: string, reader: Reader): Manifest[] {
  const combined = readOutputIndex(folder)?.find(isCombined);
  if (combined) return readFile(join(folder, combined), reader, false);
  return readFolder(folder, reader, new Set());
}

function readFolder(folder: string, reader: Reader, visited: Set<string>): Manifest[] {
  if (visited.has(realPath(folder))) return [];
  visited.add(realPath(folder));
  const kustomization = kustomizationIn(folder);
  if (kustomization) return buildKustomization(kustomization, reader);
  return entriesOf(folder).flatMap((path) => {
    if (!existsSync(path) || !isFolder(path)) return isManifestName(path) ? readFile(path, reader, true) : [];
    if (indexIn(path)) return [];
    if (!isBundleFolder(path) && !isChartFolder(path)) return readFolder(path, reader, visited);
    reader.warn({
      id: 'folder-skipped',
      place: path,
      cause: 'this folder holds a bundle or a Helm chart, not plain manifests, so it is left out',
      remedy: 'to include it, list it as a source of its own',
    });
    return [];
  });
}
