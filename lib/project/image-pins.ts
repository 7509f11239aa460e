/** Finds the digest of each of an operator's images, in the lock or else in its registry. */
import { unique } from '../base/json';
import { pinKeyOf, unpinnedImagesOf } from '../operator/digests';
import type { Renderable } from '../operator/rendering';
import { digestsOf } from '../registry/pull';
import type { SourceContext } from '../sources/driver';
import type { ImagePin } from './lock-file';

/** @param operator without its mirror, since a mirror is filled from these pins */
export function imagePinsOf(operator: Renderable, known: readonly ImagePin[], context: SourceContext): ImagePin[] {
  const images = unique(
    operator
      .render()
      .objects.flatMap(unpinnedImagesOf)
      .map(({ image }) => pinKeyOf(image)),
  ).sort();
  const held = new Map(known.map(({ image, digest }) => [image, digest]));
  // A tag that moves during a run must not give two environments different digests.
  const found = context.memo.once(`digests ${JSON.stringify(context.pull)}`, () => new Map<string, string>());
  const missing = images.filter((image) => !held.has(image) && !found.has(image));
  if (missing.length > 0) digestsOf(missing, context).forEach((digest, index) => found.set(missing[index]!, digest));
  return images.map((image) => ({ kind: 'image', image, digest: held.get(image) ?? found.get(image)! }));
}
