/** Which images `images.pin` and `images.digests` are about. */
import { formatImage, qualified, type ImageReference } from '../../kube/images/image-reference';
import { imagesOf } from '../../kube/images/images';
import type { ImageSite } from '../../kube/images/site';
import type { Manifest } from '../../kube/object/manifest';

/** The key of an image's pinned digest, which is the same for every spelling of the image. */
export function pinKeyOf(image: ImageReference): string {
  return formatImage({ ...qualified(image), tag: image.tag ?? 'latest' });
}

/** A setting with no tag is a repository, to which the manager adds one. And a manager that joins an image's parts may not expect a digest. */
export function canBePinned({ image, certainty, split }: ImageSite): boolean {
  return image.digest === undefined && !split && (image.tag !== undefined || certainty === 'certain');
}

export function unpinnedImagesOf(object: Manifest): ImageSite[] {
  return imagesOf(object).filter(canBePinned);
}
