/** What `images.registry` and `images.replace` make of one image. */
import {
  formatImage,
  parseImage,
  qualified,
  repositoryOf,
  withHubName,
  type ImageReference,
} from '../../kube/images/image-reference';
import type { ImageOptions } from '../options/options';

const ANY = '*';

/** An image, and its copy in the mirror. */
export interface ImageCopy {
  readonly source: ImageReference;
  readonly target: ImageReference;
}

/** Each prefix with its mirror, the longest first. What is in a mirror already stays there. */
function routesOf({ registry = {} }: ImageOptions): (readonly [prefix: string, mirror: string])[] {
  const given = Object.entries(typeof registry === 'string' ? { [ANY]: registry } : registry).map(
    (pair) => pair.map((side) => withHubName(side.replace(/\/$/, ''))) as [string, string],
  );
  return [...given, ...given.map(([, mirror]) => [mirror, mirror] as const)].sort(([a], [b]) => b.length - a.length);
}

/** The image's copy in the mirror; the image itself where it has none, or is there already. */
export function mirrored(image: ImageReference, options: ImageOptions = {}): ImageReference {
  const name = repositoryOf(image);
  const route = routesOf(options).find(([prefix]) => prefix === ANY || `${name}/`.startsWith(`${prefix}/`));
  if (!route || route[0] === route[1]) return image;
  const [prefix, mirror] = route;
  const [host, ...path] = (mirror + name.slice(prefix === ANY ? qualified(image).host.length : prefix.length)).split(
    '/',
  );
  return { ...image, host, path: path.join('/') };
}

/** The key of `replace` that is meant for an image. One that gives a tag or a digest is for that one alone, and goes first. */
export function replaceKeyOf(image: ImageReference, { replace = {} }: ImageOptions = {}): string | undefined {
  return Object.keys(replace)
    .sort((a, b) => Number(/[:@][^/]*$/.test(b)) - Number(/[:@][^/]*$/.test(a)))
    .find((key) => {
      const old = parseImage(key);
      const { tag = image.tag, digest = image.digest } = old ?? {};
      return old && repositoryOf(old) === repositoryOf(image) && tag === image.tag && digest === image.digest;
    });
}

/** The image that `replace` gives for another, before any mirror. */
export function replaced(image: ImageReference, options: ImageOptions = {}): ImageReference {
  const key = replaceKeyOf(image, options);
  const given = key === undefined ? undefined : parseImage(options.replace![key]!)!;
  return !given ? image : (given.tag ?? given.digest) ? given : { ...given, tag: image.tag, digest: image.digest };
}

export function isOutsideMirror(image: ImageReference, options: ImageOptions | undefined): boolean {
  return formatImage(mirrored(image, options)) !== formatImage(image);
}
