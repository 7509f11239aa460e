import { join } from 'node:path';
import { OpsynthError } from '../base/errors';
import { followLinks, holds } from '../base/files';
import type { ReleaseValues } from '../config/release-values';
import { OUTPUT_FOLDERS } from '../folder/layout';
import type { PullContext } from '../registry/options';
import type { CatalogFile } from '../sources/catalog/blobs';
import { pathFrom } from '../sources/local/files';

export interface PulledCatalog {
  readonly files: readonly CatalogFile[];
  /** The folders of those of its bundles that were pulled too. */
  readonly bundles: readonly string[];
}

/** Where an output is going, and how it loads any input of its own. */
export interface OutputContext extends PullContext {
  readonly outdir: string;
  readonly release?: ReleaseValues;
  /** `olm.previous`, where that is an image. The caller pulls it, since making files is synchronous. */
  previousImage?: PulledCatalog;
}

/** The path of a file or folder that an output's options name. */
export function inputPath(path: string, place: string, { baseDir, outdir }: OutputContext): string {
  const found = pathFrom(baseDir, path);
  const inside = OUTPUT_FOLDERS.some((folder) => holds(followLinks(join(outdir, folder)), followLinks(found)));
  if (!inside) return found;
  throw new OpsynthError(
    place,
    `'${path}' is inside the output folder, which every build replaces`,
    'move it elsewhere',
  );
}
