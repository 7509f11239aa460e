/** A catalog as it is pushed, with its bundles named by digest, and what it must keep of one that was pushed before. */
import { equal, objectsAt, stringsAt, type JsonObject } from '../../../base/json';
import { parseImage, repositoryOf } from '../../../kube/images/image-reference';
import { upgradesFrom } from './generations';
import { channelEntries, type History } from './history';

/** Whether `image` is `tagged`, or a digest in its repository. */
export function isPinOf(image: string, tagged: string): boolean {
  const [one, other] = [parseImage(image), parseImage(tagged)];
  return image === tagged || Boolean(one?.digest && other && repositoryOf(one) === repositoryOf(other));
}

/** A bundle also lists its own image among those that a mirror must copy. */
export function withImage(bundle: JsonObject, image: string): JsonObject {
  const related = objectsAt(bundle, 'relatedImages').map((one) =>
    one.image === bundle.image ? { ...one, image } : one,
  );
  return { ...bundle, image, ...(related.length > 0 ? { relatedImages: related } : {}) };
}

/** The channel entries for which `test` holds, as messages name them. */
function entriesWhere(
  before: History,
  test: (packageName: string, channel: string, name: string) => boolean,
): string[] {
  return before.channels().flatMap((channel) =>
    channelEntries(channel)
      .filter(({ name }) => test(String(channel.package), String(channel.name), name))
      .map(({ name }) => `${name} in the channel ${String(channel.name)}`),
  );
}

/** The releases whose users would find neither their own release nor an upgrade from it, if `after` replaced `before`. */
export function strandedBy(after: History, before: History): string[] {
  return entriesWhere(before, (packageName, channel, name) => {
    const earlier = before.bundle(packageName, name);
    const entries = after.entries(packageName, channel);
    return !entries.some((entry) => entry.name === name || (earlier && upgradesFrom(entry, earlier)));
  });
}

/** The releases of `before` that `after` lacks, or has with other edges. A backport may have added to their `skips`. */
export function rewrittenBy(after: History, before: History): string[] {
  return entriesWhere(before, (packageName, channel, name) => {
    const [now, then] = [after, before].map((one) =>
      one.entries(packageName, channel).find((entry) => entry.name === name),
    );
    const keepsSkips = stringsAt(then, 'skips').every((skipped) => stringsAt(now, 'skips').includes(skipped));
    return !now || !keepsSkips || !equal({ ...now, skips: [] }, { ...then, skips: [] });
  });
}
