import { existsSync } from 'node:fs';
import { OpsynthError } from '../base/errors';
import { parseImage } from '../kube/image-reference';
import type { PullOptions } from '../registry/options';
import { combineSources } from './combine';
import type { SourceContext } from './driver';
import { kindOf, loadPin, resolvePin } from './drivers';
import { pathFrom } from './files';
import { loadLocal } from './local';
import type { LoadedSource } from './source';
import type { OneSource, SourceSpec } from './spec';
import { finish, Memo, together } from './task';

export interface LoadOptions {
  /**
   * The folder that relative paths start from.
   * @default - the working directory
   */
  readonly baseDir?: string;
  /**
   * How images, charts and URLs are downloaded.
   * @default - over HTTPS, with the credentials of Docker and Helm
   */
  readonly pull?: PullOptions;
  /**
   * The namespace that a Helm chart is rendered for. Give the one that the `Operator` is installed in.
   * @default - `<release name>-system`
   */
  readonly namespace?: string;
}

/**
 * Reads an operator from wherever it is published. Spread the result into the props of an `Operator`.
 * There is no lock here: a tag is looked up, and a range is resolved, on every call.
 */
export function loadSource(spec: SourceSpec, options: LoadOptions = {}): LoadedSource {
  const context = { ...options, memo: new Memo() };
  const tasks = pinnedOf(spec, options.baseDir).map((one) => loadPin(one, resolvePin(one, context), context));
  return loadWith(
    spec,
    context,
    finish(together(tasks)).map(({ source }) => source),
  );
}

/** The sources that have an entry in a lock. */
export function pinnedOf(spec: SourceSpec, baseDir?: string): OneSource[] {
  return [spec].flat().filter((one) => kindOf(one, baseDir));
}

/** `pinned` holds, loaded and in order, the sources that `pinnedOf` gives. */
export function loadWith(spec: SourceSpec, context: SourceContext, pinned: readonly LoadedSource[]): LoadedSource {
  const all = [spec].flat();
  if (all.length === 0) throw new OpsynthError('source', 'the list is empty', 'name a file, a folder or a bundle');
  const waiting = [...pinned];
  return combineSources(
    all.map((one) =>
      typeof one !== 'string' || kindOf(one, context.baseDir) ? waiting.shift()! : loadPath(one, context),
    ),
  );
}

function loadPath(spec: string, { baseDir, memo }: SourceContext): LoadedSource {
  if (spec === '') throw new OpsynthError('source', 'the path is empty', 'name a file, a folder or a bundle');
  if (spec.startsWith('docker://')) {
    throw new OpsynthError(spec, 'this is not a path', `for a bundle image, write ${spec.replace('docker', 'oci')}`);
  }
  if (/^[a-z+]+:\/\//i.test(spec)) {
    throw new OpsynthError(
      spec,
      'opsynth does not read this kind of address',
      'name a path, an https:// URL or an oci:// image',
    );
  }
  const path = spec === '-' ? spec : pathFrom(baseDir, spec);
  const image = parseImage(spec);
  if (image?.host && (image.tag ?? image.digest) && !existsSync(path)) {
    throw new OpsynthError(spec, 'no such file or folder', `for a bundle image or a chart, write oci://${spec}`);
  }
  return memo.once(`path ${path}`, () => loadLocal(path));
}
