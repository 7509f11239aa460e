import { existsSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { OpsynthError } from '../base/errors';
import { parseImage } from '../kube/image-reference';
import type { PullOptions } from '../registry/options';
import type { CatalogSource } from './catalog/source';
import { combineSources } from './combine';
import { loadLocal } from './local';
import type * as Remote from './remote';
import type { LoadedSource } from './source';

/** A file, a folder, a kustomization, a bundle folder, an `oci://` bundle image or a package of a catalog; or a list of them. */
export type SourceSpec = string | CatalogSource | readonly (string | CatalogSource)[];

export interface LoadOptions {
  /**
   * The folder that relative paths start from.
   * @default - the working directory
   */
  readonly baseDir?: string;
  /**
   * How bundle and catalog images are pulled.
   * @default - over HTTPS, with Docker's credentials
   */
  readonly pull?: PullOptions;
}

/**
 * Reads an operator from wherever it is published. Spread the result into the props of an `Operator`.
 * There is no lock here: a tag is looked up, and a range is resolved, on every call.
 */
export function loadSource(spec: SourceSpec, options: LoadOptions = {}): LoadedSource {
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  const remotes = remotesOf(spec).map((one) => (require('./remote') as typeof Remote).loadCurrent(one, options).source);
  return loadWith(spec, options, remotes);
}

/** The sources that a lock would pin. */
export function remotesOf(spec: SourceSpec): Remote.RemoteSpec[] {
  return [spec].flat().filter(isRemote);
}

/** `remotes` holds, loaded and in order, the sources that `remotesOf` gives. */
export function loadWith(spec: SourceSpec, options: LoadOptions, remotes: readonly LoadedSource[]): LoadedSource {
  const all = [spec].flat();
  if (all.length === 0) throw new OpsynthError('source', 'the list is empty', 'name a file, a folder or a bundle');
  const waiting = [...remotes];
  return combineSources(
    all.map((one) => (typeof one !== 'string' || isRemote(one) ? waiting.shift()! : loadPath(one, options))),
  );
}

function isRemote(spec: string | CatalogSource): boolean {
  return typeof spec !== 'string' || spec.startsWith('oci://');
}

function loadPath(spec: string, { baseDir = '.' }: LoadOptions): LoadedSource {
  if (spec === '') throw new OpsynthError('source', 'the path is empty', 'name a file, a folder or a bundle');
  if (/^https?:\/\//.test(spec)) {
    throw new OpsynthError(
      spec,
      'a URL can change, and the output must not',
      'download the file, commit it, and name that',
    );
  }
  if (spec.startsWith('docker://')) {
    throw new OpsynthError(spec, 'this is not a path', `for a bundle image, write ${spec.replace('docker', 'oci')}`);
  }
  const path = spec === '-' || isAbsolute(spec) ? spec : join(baseDir, spec);
  const image = parseImage(spec);
  if (image?.host && (image.tag ?? image.digest) && !existsSync(path)) {
    throw new OpsynthError(spec, 'no such file or folder', `for a bundle image, write oci://${spec}`);
  }
  return loadLocal(path);
}
