/** The images that a mirror must copy for a bundle. */
import { OpsynthError } from '../../../base/errors';
import { at, compareText, objectsAt, stringAt, type JsonObject } from '../../../base/json';
import { formatImage, parseImage, qualified } from '../../../kube/image-reference';
import { copyOf, isCrd } from '../../../kube/manifest';
import { toDnsLabel } from '../../../kube/names';
import { containersOf } from '../../../kube/pods';
import type { Rendering } from '../../../operator/rendering';
import { visitImages } from '../../../operator/stages/images';
import type { OlmOptions } from '../options';

/** A variable may give several images, such as a line `version=image` for each version of an operand. */
function imagesListedIn(variable: JsonObject): string[] {
  const words = /image/i.test(String(variable.name)) ? stringAt(variable, 'value')?.split(/[\s,;="'[\]{}]+/) : [];
  return (words ?? []).filter((word) => {
    const image = parseImage(word);
    return image?.host !== undefined && (image.tag ?? image.digest) !== undefined;
  });
}

/** Every image that a mirror needs: those of containers, those that settings name, a source bundle's, and the options'. */
export function relatedImagesOf(
  { objects, bundle, options: { images: mirror } }: Rendering,
  options: OlmOptions,
): JsonObject[] {
  const containers = objects.flatMap(containersOf);
  const names = new Map<string, string>();
  const add = (name: unknown, image: string): unknown =>
    names.has(image) || !parseImage(image) || names.set(image, toDnsLabel(String(name ?? '')) || 'image');
  for (const [name, image] of Object.entries(options.relatedImages ?? {})) {
    if (!parseImage(image)) {
      throw new OpsynthError(
        `outputs.olm.relatedImages.${name}`,
        `'${image}' is not an image reference`,
        'write it as registry/name:tag',
      );
    }
    add(name, image);
  }
  for (const container of containers) add(container.name, String(container.image));
  for (const object of objects.filter((one) => !isCrd(one))) {
    visitImages(copyOf(object), (image, path) => {
      const variable = path.at(-1) === 'value' ? stringAt(at(object, ...path.slice(0, -1)), 'name') : undefined;
      add(variable?.replace(/^RELATED_IMAGE_/, '') ?? image.path.split('/').at(-1), formatImage(image));
    });
  }
  for (const variable of containers.flatMap((container) => objectsAt(container, 'env'))) {
    for (const image of imagesListedIn(variable)) add(String(variable.name).replace(/^RELATED_IMAGES?_/, ''), image);
  }
  for (const { name, image } of objectsAt(bundle?.listing, 'spec', 'relatedImages')) {
    const parsed = parseImage(String(image));
    const registry = mirror?.registry?.replace(/\/$/, '');
    if (parsed) add(name, formatImage(registry ? { ...parsed, host: registry, path: qualified(parsed).path } : parsed));
  }
  // A setting may give a repository, and its tag apart. A mirror would take that for 'latest'.
  const repositoryOf = (image: string): string =>
    formatImage({ ...parseImage(image)!, tag: undefined, digest: undefined });
  const running = new Set(containers.map(({ image }) => image));
  for (const image of [...names.keys()]) {
    if (repositoryOf(image) !== image && !running.has(repositoryOf(image))) names.delete(repositoryOf(image));
  }
  const counts = new Map<string, number>();
  return [...names]
    .sort((a, b) => compareText(a[1], b[1]) || compareText(a[0], b[0]))
    .map(([image, name]) => {
      counts.set(name, (counts.get(name) ?? 0) + 1);
      return { name: counts.get(name) === 1 ? name : `${name}-${counts.get(name)}`, image };
    });
}
