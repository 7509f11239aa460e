import { formatPath, unique } from '../../base/json';
import { listed } from '../../base/words';
import { formatImage } from '../../kube/images/image-reference';
import { imageHintsOf, imagesOf } from '../../kube/images/images';
import { about } from '../../kube/object/about';
import type { Manifest } from '../../kube/object/manifest';
import { isOutsideMirror } from '../pipeline/mirror';
import type { Context } from '../pipeline/rendering';

/** Finds what would still be pulled from outside the mirror: what was not safe to change, and what a patch has added since. */
export function checkMirror(objects: readonly Manifest[], { options: { images }, warn }: Context): void {
  if (!images?.registry) return;
  for (const object of objects) {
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
