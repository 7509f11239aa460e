/** Finds the digest of each of an operator's images, in the lock or else in its registry. */
import { unique } from '../base/json';
import { together } from '../base/run';
import { withHubName } from '../kube/images/image-reference';
import { pinKeyOf, unpinnedImagesOf } from '../operator/pipeline/digests';
import type { Renderable } from '../operator/pipeline/rendering';
import { lookUpDigest } from '../registry/pull';
import type { SourceContext } from '../sources/source-kind';
import type { ImagePin } from './format';

/** @param operator without its mirror, since a mirror is filled from these pins */
export async function pinImages(
  operator: Renderable,
  known: readonly ImagePin[],
  context: SourceContext,
): Promise<ImagePin[]> {
  const images = unique(
    operator
      .render()
      .objects.flatMap(unpinnedImagesOf)
      .map(({ image }) => pinKeyOf(image)),
  ).sort();
  const held = new Map(known.map(({ image, digest }) => [withHubName(image), digest]));
  // A tag that moves during a run must not give two environments different digests.
  const lookUp = (image: string): Promise<string> =>
    context.memo.once(`digest ${image} ${JSON.stringify(context.pull)}`, () => lookUpDigest(image, context));
  return together(
    images.map(async (image) => ({ kind: 'image' as const, image, digest: held.get(image) ?? (await lookUp(image)) })),
  );
}
