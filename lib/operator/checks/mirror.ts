import { atOption } from '../../base/errors';
import { compareText, formatPath, groupBy, unique } from '../../base/json';
import { listed } from '../../base/words';
import type { Warning } from '../../diagnostics/warning';
import { formatImage, qualified, repositoryOf } from '../../kube/images/image-reference';
import { imageHintsOf, imagesOf, unbuiltImagesOf } from '../../kube/images/images';
import { about } from '../../kube/object/about';
import type { Manifest } from '../../kube/object/manifest';
import { isOutsideMirror } from '../pipeline/mirror';
import type { Context, Records } from '../pipeline/rendering';

/** Finds what would still be pulled from outside the mirror: what was not safe to change, and what a patch has added since. */
export function checkMirror(objects: readonly Manifest[], { options: { images }, records, warn }: Context): void {
  if (!images?.registry) return;
  mergedImages(records).forEach(warn);
  for (const object of objects) {
    for (const { path, value } of unbuiltImagesOf(object)) {
      warn({
        id: 'image-not-mirrored',
        stops: value.startsWith('ko://'),
        ...about(object, path),
        cause: `'${value}' is not the name of an image, so it cannot be pointed at the mirror`,
        remedy: "use the operator's released manifest, or set the image with 'images.containers' or a patch",
      });
    }
    const left = [...imagesOf(object), ...imageHintsOf(object)].filter(({ image }) => isOutsideMirror(image, images));
    if (left.length === 0) continue;
    warn({
      id: 'image-not-mirrored',
      ...about(object),
      cause: `${listed(unique(left.map(({ path }) => formatPath(path))), 4)} may name an image or a registry outside the mirror`,
      remedy: 'if the operator pulls from there, point the field at the mirror with a patch',
    });
  }
}

/**
 * A stop for each name in the mirror that an install's image would share with another. What is pulled by its digest cannot be mistaken.
 * @param all the installs that use the mirror, with this one
 */
export function mergedImages(own: Records | undefined, all = [own]): Warning[] {
  const tagged = all.flatMap((one) => one?.copies ?? []).filter(({ target }) => target.tag ?? !target.digest);
  return [
    ...groupBy(tagged, ({ target }) => formatImage({ ...target, tag: target.tag ?? 'latest', digest: undefined })),
  ].flatMap(([name, same]): Warning[] => {
    if (
      unique(same.map(({ source }) => repositoryOf(source))).length < 2 ||
      same.every(({ target }) => target.digest)
    ) {
      return [];
    }
    if (!same.some((copy) => own?.copies.includes(copy))) return [];
    const sources = unique(same.map(({ source }) => formatImage(qualified(source)))).sort(compareText);
    return [
      {
        id: 'images-merged',
        stops: true,
        ...atOption('images', 'registry'),
        cause: `${listed(sources)} would have one name in the mirror, ${name}, so one would be run in place of the other`,
        remedy: 'give each registry a path of its own, as in {quay.io: MIRROR/quay, "*": MIRROR}',
      },
    ];
  });
}

export function checkPins(objects: readonly Manifest[], { options: { images }, warn }: Context): void {
  for (const object of images?.pin ? objects : []) {
    for (const { path, image } of imagesOf(object).filter((site) => site.image.tag && !site.image.digest)) {
      warn({
        id: 'image-not-pinned',
        ...about(object, path),
        cause: `${formatImage(image)} is pulled by its tag, since it is not known where its digest would go`,
        remedy: "if the operator takes a digest for it, give one with a patch or with 'images.replace'",
      });
    }
  }
}
