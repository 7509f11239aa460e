/** The library's way to load a source. */
import { Memo } from '../base/remember';
import { withOrigin } from '../kube/object/manifest';
import type { PullOptions } from '../registry/options';
import type { SourceSpec } from '../sources/kinds';
import { loadWith, pinnedOf } from '../sources/load';
import { pathFrom } from '../sources/local/files';
import type { LoadedSource } from '../sources/source';
import { waitFor } from './wait';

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
  /**
   * The file, usually `opsynth.lock`, that holds the version of each remote source until `opsynth update` moves it. Commit it.
   * @default - there is no lock: a tag is looked up, and a range is resolved, on every call
   */
  readonly lock?: string;
}

/** Reads an operator from wherever it is published. Spread the result into the props of an `Operator`. */
export function loadSource(spec: SourceSpec, { baseDir, pull, namespace, lock }: LoadOptions = {}): LoadedSource {
  // A chart sees the CRDs of the plain files too. Standard input can be read only here.
  const specs = [spec].flat().filter((one) => one !== '-');
  const lockFile = lock && pathFrom(baseDir, lock);
  const pinned =
    pinnedOf(spec, baseDir).length > 0 ? waitFor('loadSources', specs, { baseDir, pull, namespace, lockFile }) : [];
  for (const { source, origins } of pinned) {
    source.objects.forEach((object, index) => withOrigin(object, origins[index]));
  }
  return loadWith(
    spec,
    { baseDir, memo: new Memo() },
    pinned.map(({ source }) => source),
  );
}
