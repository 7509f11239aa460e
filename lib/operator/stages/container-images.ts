/** Gives containers their images by name, as a release job does. */
import { OpsynthError } from '../../base/errors';
import { unique, type JsonObject } from '../../base/json';
import { choiceAmong, listed } from '../../base/words';
import { parseImage } from '../../kube/images/image-reference';
import { imagesOf } from '../../kube/images/images';
import { edited, isCrd, type Manifest } from '../../kube/object/manifest';
import { containersOf } from '../../kube/workloads/pods';
import { pinKeyOf } from '../pipeline/digests';

const PLACE = '--image or images.containers';

const keyOf = (workload: Manifest, { name }: JsonObject): string => `${workload.metadata.name}/${String(name)}`;

/** The same for `controller` and `docker.io/library/controller:latest`. */
function spellingOf(text: string): string {
  const image = parseImage(text);
  return image ? pinKeyOf(image) : text;
}

/**
 * A manager often names its own image again, for an init container or for the pods that it starts. Those follow, unless
 * containers that shared the image are given different ones.
 */
export function withContainerImages(
  objects: readonly Manifest[],
  given: Readonly<Record<string, string>>,
): readonly Manifest[] {
  if (Object.keys(given).length === 0) return objects;
  const all = objects.flatMap((object) =>
    containersOf(object).map((one) => ({
      key: keyOf(object, one),
      name: String(one.name),
      old: spellingOf(String(one.image)),
    })),
  );
  const chosen = new Map<string, string>();
  const successors = new Map<string, string | undefined>();
  for (const [name, image] of Object.entries(given)) {
    const named = all.filter((one) => one.key === name || (one.name === name && !Object.hasOwn(given, one.key)));
    if (!all.some((one) => one.key === name || one.name === name)) {
      const names = unique(all.map((one) => (name.includes('/') ? one.key : one.name)));
      const remedy = choiceAmong(name, names, 'the source has no pods');
      throw new OpsynthError(PLACE, `there is no container '${name}'`, remedy);
    }
    if (unique(named.map(({ old }) => old)).length > 1) {
      const remedy = `name one of ${listed(named.map(({ key }) => key))}`;
      throw new OpsynthError(PLACE, `several containers are called '${name}', and they run different images`, remedy);
    }
    for (const { key, old } of named) {
      chosen.set(key, image);
      successors.set(old, successors.has(old) && successors.get(old) !== image ? undefined : image);
    }
  }
  const change = (copy: Manifest): void => {
    for (const { image, certainty, set } of imagesOf(copy)) {
      // A setting with no tag is a repository, to which the manager adds one.
      const isWhole = certainty === 'certain' || (image.tag ?? image.digest) !== undefined;
      const successor = isWhole ? successors.get(pinKeyOf(image)) : undefined;
      if (successor) set(parseImage(successor)!);
    }
    for (const container of containersOf(copy)) {
      const image = chosen.get(keyOf(copy, container));
      if (image) container.image = image;
    }
  };
  return objects.map((object) => (isCrd(object) ? object : edited(object, change)));
}
