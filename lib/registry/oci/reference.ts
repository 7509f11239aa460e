/** The references of images and charts in a registry. */
import { OpsynthError } from '../../base/errors';
import { formatImage, parseImage, type ImageReference } from '../../kube/images/image-reference';
import { isDigest } from '../cache';

const SCHEME = 'oci://';

export function isImageLocation(location: string): boolean {
  return location.startsWith(SCHEME);
}

/** Takes a reference with or without `oci://`. */
export function parseReference(location: string): ImageReference {
  const image = parseImage(isImageLocation(location) ? location.slice(SCHEME.length) : location);
  if (!image || (image.digest !== undefined && !isDigest(image.digest))) {
    throw new OpsynthError(
      location,
      'this is not an image reference',
      "write 'host/path:tag', or 'host/path@sha256:' and 64 hex digits",
    );
  }
  return image;
}

/** The reference pinned to a digest, without `oci://`. Its tag stays, for people to read. */
export function withDigest(location: string, digest: string): string {
  return formatImage({ ...parseReference(location), digest });
}
