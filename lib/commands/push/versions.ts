/** Plans the push of a chart or a bundle. A version that is in the registry is never written again. */
import { OpsynthError } from '../../base/errors';
import { clone, equal, objectAt, unique, type JsonObject } from '../../base/json';
import { listed } from '../../base/words';
import { BUNDLE_ANNOTATION } from '../../kube/object/bundle';
import type { Published } from '../../outputs/olm/catalog/published';
import { bundleImage } from '../../outputs/olm/release';
import { chartImageOf, imageOn, layerOf, SCRATCH, type Contents, type Image } from '../../registry/oci/pack';
import {
  ANNOTATIONS_FILE,
  CHART_FILE,
  documentsOf,
  isCsvFile,
  isInBundleImage,
  type BundleFolder,
  type ChartFolder,
} from './contents';
import { byDigest, readFiles, type Remote, type Step } from './remote';

/** What of a file counts when two releases are compared. Undefined stands for all its bytes. */
type Essence = (files: Contents, path: string) => unknown;

export function planChart(
  { files, metadata, image: name }: ChartFolder,
  remote: Remote,
  hasOwnVersion: boolean,
): Promise<Step> {
  // 'helm package' writes Chart.yaml anew.
  const essence: Essence = (some, path) => (path === CHART_FILE ? documentsOf(some, path) : undefined);
  const remedy = hasOwnVersion ? "raise 'outputs.helm.version', or build with another --chart-version" : RAISE;
  return plan({ kind: 'chart', name, image: chartImageOf(files, metadata), files, essence, remedy }, remote);
}

/** @param isInCatalog whether the published catalog has this release, which may then be promoted to more channels */
export function planBundle(
  { files, labels, image: name }: BundleFolder,
  remote: Remote,
  isInCatalog: boolean,
): Promise<Step> {
  const image = bundleImageOf(files, labels);
  return plan(
    { kind: 'bundle', name, image, files, essence: isInCatalog ? withoutChannels : () => undefined, remedy: RAISE },
    remote,
  );
}

/** An earlier release that was kept as a folder. What the registry has under its tag is left alone, and not compared. */
export async function planEarlierBundle(bundle: Published, repository: string, remote: Remote): Promise<Step[]> {
  const name = bundleImage(bundle.package, { repository, version: bundle.version });
  if (await remote.digestOf(name, 'bundle')) return [];
  const image = bundleImageOf(readFiles(bundle.place, isInBundleImage), bundle.annotations ?? {});
  return [{ kind: 'bundle', name, digest: image.digest, image }];
}

/** A label is text, and an annotation that was written by hand may be a number or a boolean. */
function bundleImageOf(files: Contents, annotations: JsonObject): Image {
  const Labels = Object.fromEntries(Object.entries(annotations).map(([key, value]) => [key, String(value ?? '')]));
  return imageOn(SCRATCH, layerOf(files), { Labels });
}

export const RAISE = "raise 'version', or build with another --release";

/** OLM takes channels and edges from the catalog, and never from the bundle. */
const withoutChannels: Essence = (files, path) => {
  if (path !== ANNOTATIONS_FILE && !isCsvFile(path)) return undefined;
  const [document] = clone(documentsOf(files, path));
  const drop = (holder: JsonObject | undefined, ...keys: string[]): void => keys.forEach((key) => delete holder?.[key]);
  drop(objectAt(document, 'annotations'), `${BUNDLE_ANNOTATION}channels.v1`, `${BUNDLE_ANNOTATION}channel.default.v1`);
  drop(objectAt(document, 'metadata', 'annotations'), 'olm.skipRange');
  drop(objectAt(document, 'spec'), 'replaces', 'skips');
  return document;
};

interface Version extends Required<Pick<Step, 'name' | 'image'>> {
  readonly kind: 'chart' | 'bundle';
  readonly files: Contents;
  readonly essence: Essence;
  readonly remedy: string;
}

/** Another digest need not be other content: Docker, Helm or another version of opsynth may have packed the same files. */
async function plan({ kind, name, image, files, essence, remedy }: Version, remote: Remote): Promise<Step> {
  const before = await remote.digestOf(name, kind);
  if (before === undefined) return { kind, name, digest: image.digest, image };
  const released = before === image.digest ? files : await remote.filesOf(byDigest(name, before), kind);
  const isSame = (path: string): boolean => {
    const [ours, theirs] = [files.get(path), released.get(path)];
    if (ours === undefined || theirs === undefined) return false;
    if (Buffer.from(ours).equals(Buffer.from(theirs))) return true;
    const counted = essence(files, path);
    return counted !== undefined && equal(counted, essence(released, path));
  };
  const differing = unique([...files.keys(), ...released.keys()]).filter((path) => !isSame(path));
  if (differing.length === 0) return { kind, name, digest: before };
  const cause = `this version is released already, with other content in ${listed(differing.sort(), 3)}`;
  throw new OpsynthError(name, cause, `nothing was pushed, since a release is never rewritten: ${remedy}`);
}
