import { isAbsolute, join } from 'node:path';
import { OpsynthError } from '../base/errors';
import { followLinks, holds } from '../base/files';
import type { LoadOptions } from '../sources/load';
import type { ReleaseValues } from './release-values';

/** Where an output is going, and how it loads any input of its own. */
export interface OutputContext extends LoadOptions {
  readonly outdir: string;
  readonly release?: ReleaseValues;
}

/** The path of a file or folder that an output's options name. */
export function inputPath(path: string, place: string, { baseDir = '.', outdir }: OutputContext): string {
  const found = isAbsolute(path) ? path : join(baseDir, path);
  const inside = ['helm', 'olm'].some((folder) => holds(followLinks(join(outdir, folder)), followLinks(found)));
  if (!inside) return found;
  throw new OpsynthError(
    place,
    `'${path}' is inside the output folder, which every build replaces`,
    'move it elsewhere',
  );
}
