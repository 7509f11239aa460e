/** Plans the push of a catalog: under the tag of its version, and then as `latest`, which clusters follow. */
import { OpsynthError } from '../../base/errors';
import { objectAt, stringAt, type JsonObject } from '../../base/json';
import { listed } from '../../base/words';
import { formatImage } from '../../kube/images/image-reference';
import { catalogFolderFiles } from '../../outputs/olm/catalog/catalog';
import { History } from '../../outputs/olm/catalog/history';
import { isPinOf, rewrittenBy, strandedBy, withImage } from '../../outputs/olm/catalog/pushed';
import type { BasePlatform } from '../../registry/oci/base-image';
import { CATALOG_LABEL } from '../../registry/oci/image';
import { imageOn, indexOf, layerOf, type Image } from '../../registry/oci/pack';
import { parseReference } from '../../registry/oci/reference';
import type { CatalogFolder } from './contents';
import { byDigest, type Remote, type Step } from './remote';
import { RAISE } from './versions';

const ROOT = 'configs';

/** With `--cache-dir`, opm insists on a cache that only a run of opm can make. Without it, opm makes one when it starts. */
const SETTINGS = { Entrypoint: ['/bin/opm'], Cmd: ['serve', `/${ROOT}`], Labels: { [CATALOG_LABEL]: `/${ROOT}` } };

/** What `latest` holds now. */
interface Latest {
  readonly name: string;
  readonly digest?: string;
  readonly history: History;
}

export async function latestOf({ image }: CatalogFolder, remote: Remote): Promise<Latest> {
  const name = formatImage({ ...parseReference(image), tag: 'latest' });
  const digest = await remote.digestOf(name, 'catalog');
  return { name, digest, history: digest ? await remote.catalogAt(byDigest(name, digest)) : new History([]) };
}

/**
 * The digest form of each bundle image that a catalog names. One that the published catalog has keeps its digest, wherever its
 * tag has moved since. Any other must be about to be pushed, or be found in its registry.
 */
export async function pinsOf(
  blobs: readonly JsonObject[],
  bundles: readonly Step[],
  latest: Latest,
  remote: Remote,
  own: string,
): Promise<Map<string, string>> {
  const pins = new Map<string, string>();
  // Someone else's digest is taken as it stands: a release job seldom has a login for every registry in a shared catalog.
  const lookUp = async (image: string): Promise<string | undefined> =>
    image.startsWith(`${own}/`)
      ? remote.digestOf(image, 'bundle')
      : (parseReference(image).digest ?? remote.digestOfForeign(image));
  for (const blob of blobs.filter(({ schema }) => schema === 'olm.bundle')) {
    // An old catalog may hold a bundle's objects in place of its image.
    const image = stringAt(blob, 'image');
    if (!image) continue;
    const published = stringAt(latest.history.bundle(String(blob.package), String(blob.name))?.blob, 'image');
    const step = bundles.find(({ name }) => name === image);
    const isKept = published && (published === image || (!parseReference(image).digest && isPinOf(published, image)));
    const kept = isKept ? parseReference(published).digest : undefined;
    if (step && kept && kept !== step.digest) {
      const cause = `${latest.name} has this version already, with another image: ${published}`;
      throw new OpsynthError(image, cause, `nothing was pushed, since a release is never rewritten: ${RAISE}`);
    }
    const digest = step?.digest ?? kept ?? (await lookUp(image));
    if (digest === undefined) {
      const remedy = "nothing was pushed; push that bundle there first, or take it out of 'outputs.olm.previous'";
      throw new OpsynthError(
        image,
        `the catalog names this image for ${String(blob.name)}, and the registry does not have it`,
        remedy,
      );
    }
    pins.set(image, byDigest(image, digest));
  }
  return pins;
}

function imageOf(blobs: readonly JsonObject[], platforms: readonly BasePlatform[]): Image {
  const files = new Map(catalogFolderFiles(ROOT, blobs));
  // A base that is itself a catalog must not add its packages to ours.
  const isCatalog = platforms.some(({ config }) => objectAt(config, 'config', 'Labels')?.[CATALOG_LABEL] !== undefined);
  const layer = layerOf(isCatalog ? files.set(`${ROOT}/.wh..wh..opq`, '') : files);
  const images = platforms.map((base) => ({ image: imageOn(base, layer, SETTINGS), platform: base.platform }));
  return images.length === 1 && !images[0]!.platform ? images[0]!.image : indexOf(images);
}

export interface CatalogPlan {
  readonly pins: ReadonlyMap<string, string>;
  readonly platforms: readonly BasePlatform[];
  readonly latest: Latest;
  readonly dropReleases?: boolean;
  readonly note: (text: string) => void;
}

/** The tag of a version never moves. `latest` also takes a promotion of that version, or another base image. */
export async function planCatalog(
  folder: CatalogFolder,
  { pins, platforms, latest, dropReleases, note }: CatalogPlan,
  remote: Remote,
): Promise<[versioned: Step, latest: Step]> {
  const blobs = folder.blobs.map((blob) =>
    blob.schema === 'olm.bundle' && pins.has(String(blob.image))
      ? withImage(blob, pins.get(String(blob.image))!)
      : blob,
  );
  const [history, image, kind, name] = [
    new History(blobs),
    imageOf(blobs, platforms),
    'catalog' as const,
    folder.image,
  ];
  const released = await remote.digestOf(name, kind);
  const rewritten =
    released && released !== image.digest ? rewrittenBy(history, await remote.catalogAt(byDigest(name, released))) : [];
  if (rewritten.length > 0) {
    const cause = `this version is released already, and the new catalog drops or changes ${listed(rewritten, 3)}`;
    throw new OpsynthError(name, cause, `nothing was pushed, since a release is never rewritten: ${RAISE}`);
  }
  const versioned: Step = released ? { kind, name, digest: released } : { kind, name, digest: image.digest, image };
  const unmoved: Step = { kind, name: latest.name, digest: latest.digest ?? image.digest };
  if (latest.digest === image.digest) return [versioned, unmoved];

  const stranded = dropReleases ? [] : strandedBy(history, latest.history);
  if (stranded.length === 0) return [versioned, { ...unmoved, digest: image.digest, image, before: latest.digest }];
  if (released && rewrittenBy(latest.history, history).length === 0) {
    note(`${latest.name} holds this release and later ones, so it stays as it is.`);
    return [versioned, unmoved];
  }
  const cause = `it has ${listed(stranded, 3)}, whose users would find no upgrade in the new catalog`;
  const remedy = `nothing was pushed; set 'outputs.olm.previous' to oci://${latest.name.replace(/-v1:latest$/, ':latest')} and build again, or push with --drop-releases if that is meant`;
  throw new OpsynthError(latest.name, cause, remedy);
}
