/** Replaces images, pins them, and points them at a mirror: those of containers, and those of operands that the manager is told of. */
import { atOption, OpsynthError } from '../../base/errors';
import { unique } from '../../base/json';
import { didYouMean, listed } from '../../base/words';
import { formatImage, parseImage, repositoryOf, type ImageReference } from '../../kube/images/image-reference';
import { imagesOf, repositoriesOf } from '../../kube/images/images';
import type { ImageSite } from '../../kube/images/site';
import { edited, isCrd, type Manifest } from '../../kube/object/manifest';
import type { ImageOptions } from '../options/options';
import { canBePinned, pinKeyOf } from '../pipeline/digests';
import { findManagerWorkload, mainImageOf } from '../pipeline/infer';
import { mirrored, replaced, replaceKeyOf } from '../pipeline/mirror';
import type { Context, Transform } from '../pipeline/rendering';
import { withContainerImages } from './container-images';

export const withImages: Transform = (given, context) => {
  const { images } = context.options;
  if (!images?.registry && !images?.replace && !images?.pin && !images?.digests && !images?.containers) return given;
  requireMatches(given, context);
  const objects = withContainerImages(given, images.containers ?? {});
  const chosen = Object.values(images.containers ?? {});
  const repositories = repositoriesOf(objects);
  const change = (copy: Manifest): void => {
    for (const site of imagesOf(copy, repositories)) {
      const image = chosen.includes(formatImage(site.image)) ? site.image : replaced(site.image, images);
      const source = pinImage({ ...site, image }, images);
      const changed = mirrored(source, images);
      if (changed !== source) context.records.copies.push({ source, target: changed });
      if (changed !== site.image) site.set(changed);
    }
  };
  return objects.map((object) => (isCrd(object) ? object : edited(object, change)));
};

function pinImage(site: ImageSite, { pin, digests = {} }: ImageOptions): ImageReference {
  const { image } = site;
  if (!canBePinned(site)) return image;
  const [, digest] =
    Object.entries(digests).findLast(([name]) => pinKeyOf(parseImage(name)!) === pinKeyOf(image)) ?? [];
  if (digest) return { ...image, digest };
  if (!pin) return image;
  const remedy = "give it under 'images.digests', or build from opsynth.yaml, which keeps digests in opsynth.lock";
  throw new OpsynthError(atOption('images', 'pin'), `the digest of ${formatImage(image)} is not known`, remedy);
}

/** A key of `replace` that changes nothing is a slip, or was written for another version of the operator. */
function requireMatches(objects: readonly Manifest[], context: Context): void {
  const options = context.options.images;
  const images = objects.flatMap((object) => imagesOf(object)).map(({ image }) => image);
  const used = new Set(images.map((image) => replaceKeyOf(image, options)));
  const key = Object.keys(options?.replace ?? {}).find((one) => !used.has(one));
  if (key === undefined) return;
  const fail = (cause: string, remedy: string): OpsynthError =>
    new OpsynthError(atOption('images', 'replace'), cause, remedy);
  const versions = images.filter((image) => repositoryOf(image) === repositoryOf(parseImage(key) ?? { path: key }));
  const rival = versions.map((image) => replaceKeyOf(image, options)).find(Boolean);
  if (rival) throw fail(`'${key}' changes nothing, since '${rival}' names the same image`, 'keep one of the two');
  if (versions.length > 0) {
    throw fail(
      `'${key}' is not used here: the operator has ${listed(unique(versions.map(formatImage)))}`,
      'update the entry, or leave the tag out of its key to replace every version',
    );
  }
  const names = repositoriesOf(objects);
  const own = mainImageOf(findManagerWorkload(objects, context));
  const manager = own ? `the manager's is '${formatImage({ host: own.host, path: own.path })}'; ` : '';
  throw fail(`no image is called '${key}'`, didYouMean(key, names) ?? `${manager}use one of ${listed(names)}`);
}
