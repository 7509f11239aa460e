/** Reads a registry+v1 bundle folder. */
import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { OpsynthError } from '../../base/errors';
import { objectAt, objectsAt, type JsonObject } from '../../base/json';
import type { Warning } from '../../diagnostics/warning';
import { BUNDLE_ANNOTATION } from '../../kube/object/bundle';
import type { Manifest } from '../../kube/object/manifest';
import { entriesOf, isFolder, isManifestName, type Reader } from '../local/files';
import { withApiVersion } from './typed';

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
    .flatMap((path) => readMetadata(path, reader));
  const annotations = Object.assign({}, ...metadata.map((value) => objectAt(value, 'annotations'))) as JsonObject;
  const mediaType = annotations[`${BUNDLE_ANNOTATION}mediatype.v1`] ?? 'registry+v1';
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
      /\.(md|txt|bak|orig)$|~$/i.test(path) ? [] : readManifests(path, reader),
    ),
    annotations,
    dependencies: metadata.flatMap((value) => objectsAt(value, 'dependencies')),
    properties: metadata.flatMap((value) => objectsAt(value, 'properties')),
  };
}

function readManifests(path: string, reader: Reader): Manifest[] {
  const documents = Array.from(reader.documents(path), (document) => ({
    ...document,
    value: withApiVersion(document.value),
  }));
  return reader.manifests(documents, path, true);
}

/** OLM passes over a metadata file that it cannot parse, as long as it finds the annotations. */
function readMetadata(path: string, reader: Reader): unknown[] {
  try {
    return Array.from(reader.documents(path), ({ value }) => value);
  } catch (error) {
    if (!(error instanceof OpsynthError) || basename(path) === 'annotations.yaml') throw error;
    reader.warn({
      id: 'bundle-metadata-broken',
      place: error.problem.place,
      cause: `this file is ignored, as it is by OLM, because ${error.problem.cause}`,
      remedy: 'look in it for other operators that this one needs',
    });
    return [];
  }
}
