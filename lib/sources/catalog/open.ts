import { existsSync, statSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { onFile, OpsynthError } from '../../base/errors';
import type { JsonObject } from '../../base/json';
import type { Warn } from '../../diagnostics/warning';
import { parseImage } from '../../kube/image-reference';
import type { PullContext } from '../../registry/options';
import { isImageLocation, pullImage, withDigest } from '../../registry/pull';
import { readBlobs, type CatalogFile } from './blobs';
import { Catalog } from './catalog';
import { catalogFiles } from './files';

export interface CatalogContext extends PullContext {
  readonly warn?: Warn;
}

/** `location` is a folder, a file or `oci://image`. With `digest`, an image is pulled by that and not by its tag. */
export function openCatalog(location: string, context: CatalogContext, priority = 0, digest?: string): Catalog {
  return new Catalog({ location, priority, warn: context.warn, ...locate(location, context, digest) });
}

/** Every blob of a catalog, in the order of its files. Unlike resolution, this holds them all in memory. */
export function readCatalogBlobs(location: string, context: PullContext = {}): JsonObject[] {
  return Array.from(readBlobs(locate(location, context).files), (blob) => blob.value);
}

function locate(location: string, context: PullContext, pinned?: string): { files: CatalogFile[]; digest?: string } {
  if (isImageLocation(location)) {
    const { folder, digest } = pullImage(pinned ? withDigest(location, pinned) : location, 'catalog', context);
    return {
      digest,
      files: catalogFiles(folder).map((file) => ({ path: join(folder, file), name: `${location}/${file}` })),
    };
  }
  const root = isAbsolute(location) ? location : join(context.baseDir ?? '.', location);
  const image = location.replace(/^docker:\/\//, '');
  if (!existsSync(root) && parseImage(image)?.host) {
    throw new OpsynthError(location, 'no such file or folder', `for a catalog image, write oci://${image}`);
  }
  const paths = onFile(root, () => statSync(root)).isDirectory()
    ? catalogFiles(root).map((file) => join(root, file))
    : [root];
  return { files: paths.map((path) => ({ path, name: path })) };
}
