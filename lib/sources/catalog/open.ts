import { existsSync, statSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { onFile, OpsynthError } from '../../base/errors';
import type { JsonObject } from '../../base/json';
import type { Warn } from '../../diagnostics/warning';
import { parseImage } from '../../kube/images/image-reference';
import { isImageLocation, withDigest } from '../../registry/oci/reference';
import type { PullContext } from '../../registry/options';
import { pullImage } from '../../registry/pull';
import { readBlobs, type CatalogFile } from './blobs';
import { Catalog } from './catalog';
import { catalogFiles } from './files';

export interface CatalogContext extends PullContext {
  readonly warn?: Warn;
}

/** `location` is a folder, a file or `oci://image`. With `digest`, an image is pulled by that and not by its tag. */
export async function openCatalog(
  location: string,
  context: CatalogContext,
  priority = 0,
  digest?: string,
): Promise<Catalog> {
  const found = isImageLocation(location)
    ? await pullCatalog(location, context, digest)
    : { files: findCatalogFiles(location, context) };
  return new Catalog({ location, priority, warn: context.warn, ...found });
}

/** Every blob of a catalog, in the order of its files. Unlike resolution, this holds them all in memory. */
export function readCatalogBlobs(files: readonly CatalogFile[]): JsonObject[] {
  return Array.from(readBlobs(files), (blob) => blob.value);
}

/** Unpacks a catalog image into the cache. */
export async function pullCatalog(
  location: string,
  context: PullContext,
  pinned?: string,
): Promise<{ files: CatalogFile[]; digest: string }> {
  const { folder, digest } = await pullImage(pinned ? withDigest(location, pinned) : location, 'catalog', context);
  return {
    digest,
    files: catalogFiles(folder).map((file) => ({ path: join(folder, file), name: `${location}/${file}` })),
  };
}

/** The files of a catalog on this machine. */
export function findCatalogFiles(location: string, context: PullContext = {}): CatalogFile[] {
  const root = isAbsolute(location) ? location : join(context.baseDir ?? '.', location);
  const image = location.replace(/^docker:\/\//, '');
  if (!existsSync(root) && parseImage(image)?.host) {
    throw new OpsynthError(location, 'no such file or folder', `for a catalog image, write oci://${image}`);
  }
  const paths = onFile(root, () => statSync(root)).isDirectory()
    ? catalogFiles(root).map((file) => join(root, file))
    : [root];
  return paths.map((path) => ({ path, name: path }));
}
