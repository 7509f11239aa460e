/** Loads a source, or a list of them, as one operator. */
import { existsSync } from 'node:fs';
import { OpsynthError } from '../base/errors';
import { Memo } from '../base/remember';
import { together } from '../base/run';
import { parseImage } from '../kube/images/image-reference';
import type { Manifest } from '../kube/object/manifest';
import { combineSources } from './combine';
import { kindsOfSource, loadPin, resolvePin, SOURCE_KINDS, type OneSource, type SourceSpec } from './kinds';
import { pathFrom } from './local/files';
import { loadLocal } from './local/load';
import { loadAmong, type Load } from './neighbours';
import type { LoadedSource } from './source';
import type { PinnedSource, SourceContext } from './source-kind';

/** Loads with no lock: a tag is looked up, and a range is resolved, on every call. */
export async function loadUnlocked(spec: SourceSpec, options: Omit<SourceContext, 'memo'> = {}): Promise<LoadedSource> {
  const context = { memo: new Memo(), ...options };
  return loadWith(spec, context, await loadPinnedOf(spec, context));
}

/** Loads those of the sources that have an entry in a lock, by default with no lock. */
export async function loadPinnedOf(
  spec: SourceSpec,
  context: SourceContext,
  load = async (one: OneSource, own: SourceContext): Promise<PinnedSource> =>
    loadPin(one, await resolvePin(one, own), own),
): Promise<LoadedSource[]> {
  const loads = pinnedOf(spec, context.baseDir).map(
    (one): Load =>
      (served) =>
        load(one, { ...context, served }),
  );
  const loaded = await together(loadAmong(loads, async () => readPlainObjects(spec, context)));
  return loaded.map(({ source }) => source);
}

/** The objects of the plain files among the sources. */
export function readPlainObjects(spec: SourceSpec, context: SourceContext): Manifest[] {
  const plain = [spec].flat().filter((one) => kindsOfSource(one, context.baseDir).length === 0);
  return plain.flatMap((one) => loadPath(one, context).objects);
}

/** The sources that have an entry in a lock. */
export function pinnedOf(spec: SourceSpec, baseDir?: string): OneSource[] {
  return [spec].flat().filter((one) => kindsOfSource(one, baseDir).length > 0);
}

/** Reads the plain files among the sources. `pinned` holds the others, loaded and in the order of `pinnedOf`. */
export function loadWith(spec: SourceSpec, context: SourceContext, pinned: readonly LoadedSource[]): LoadedSource {
  const all = [spec].flat();
  if (all.length === 0) throw new OpsynthError('source', 'the list is empty', 'name a file, a folder or a bundle');
  const waiting = [...pinned];
  return combineSources(
    all.map((one) => (kindsOfSource(one, context.baseDir).length > 0 ? waiting.shift()! : loadPath(one, context))),
  );
}

function loadPath(spec: OneSource, { baseDir, memo, parsed }: SourceContext): LoadedSource {
  if (typeof spec !== 'string') {
    const keys = SOURCE_KINDS.map(({ key }) => `'${key}'`).join(', ');
    throw new OpsynthError('source', 'it does not say where the operator is', `give a path, or one of ${keys}`);
  }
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
  return memo.once(`path ${path}`, () => loadLocal(path, parsed));
}
