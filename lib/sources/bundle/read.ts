/** Reads a registry+v1 bundle folder. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { OpsynthError } from '../../base/errors';
import { objectAt, objectsAt, type JsonObject } from '../../base/json';
import type { Warning } from '../../diagnostics/warning';
import type { Manifest } from '../../kube/manifest';
import { entriesOf, isFolder, isManifestName, type Reader } from '../files';

export const ANNOTATION_PREFIX = 'operators.operatorframework.io.bundle.';

/** A bundle as it is published. */
export interface BundleContent {
  /** Its folder or image, for messages. */
  readonly place: string;
  /** The ClusterServiceVersion, CRDs and other objects. */
  readonly objects: readonly Manifest[];
  /** @default - the annotations' package, else the start of the ClusterServiceVersion's name */
  readonly package?: string;
  readonly reference?: string;
  readonly annotations?: JsonObject;
  readonly dependencies?: readonly JsonObject[];
  readonly properties?: readonly JsonObject[];
  readonly warnings?: readonly Warning[];
}

export function isBundleFolder(folder: string): boolean {
  return existsSync(join(folder, 'metadata', 'annotations.yaml')) && existsSync(join(folder, 'manifests'));
}

export function readBundleFolder(folder: string, reader: Reader): BundleContent {
  const filesIn = (name: string): string[] => entriesOf(join(folder, name)).filter((path) => !isFolder(path));
  const metadata = filesIn('metadata')
    .filter(isManifestName)
    .flatMap((path) => [...reader.documents(path)].map(({ value }) => value));
  const annotations = Object.assign({}, ...metadata.map((value) => objectAt(value, 'annotations'))) as JsonObject;
  const mediaType = annotations[`${ANNOTATION_PREFIX}mediatype.v1`] ?? 'registry+v1';
  if (mediaType !== 'registry+v1') {
    throw new OpsynthError(
      join(folder, 'metadata', 'annotations.yaml'),
      `the bundle is of type '${String(mediaType)}', not registry+v1`,
      'name its manifests folder as the source',
    );
  }
  for (const inner of entriesOf(join(folder, 'manifests')).filter(isFolder)) {
    reader.warn({
      id: 'folder-skipped',
      place: inner,
      cause: "OLM does not read subfolders of a bundle's manifests folder, so this one is left out",
      remedy: 'to include its files, move them into the manifests folder',
    });
  }
  return {
    place: folder,
    objects: filesIn('manifests').flatMap((path) =>
      /\.(md|txt|bak|orig)$|~$/i.test(path) ? [] : reader.manifests(reader.documents(path), path, true),
    ),
    annotations,
    dependencies: metadata.flatMap((value) => objectsAt(value, 'dependencies')),
    properties: metadata.flatMap((value) => objectsAt(value, 'properties')),
  };
}
