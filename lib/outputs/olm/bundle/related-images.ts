/** The images that a mirror must copy for a bundle. */
import { atOption, OpsynthError } from '../../../base/errors';
import { compareText, objectsAt, type JsonObject } from '../../../base/json';
import { formatImage, parseImage } from '../../../kube/images/image-reference';
import { imagesOf } from '../../../kube/images/images';
import { toDnsLabel } from '../../../kube/object/names';
import { containersOf } from '../../../kube/workloads/pods';
import { mirrored, replaced } from '../../../operator/pipeline/mirror';
import type { Rendering } from '../../../operator/pipeline/rendering';
import type { OlmOptions } from '../options';

/** Every image that a mirror needs: those of containers, those that settings name, a source bundle's, and the options'. */
export function collectRelatedImages(
  { objects, bundle, options: { images: mirror } }: Rendering,
  options: OlmOptions,
  baseCsv: JsonObject | undefined,
): JsonObject[] {
  const containers = objects.flatMap(containersOf);
  const names = new Map<string, string>();
  const add = (name: unknown, image: string): unknown =>
    names.has(image) || !parseImage(image) || names.set(image, toDnsLabel(String(name ?? '')) || 'image');
  for (const [name, image] of Object.entries(options.relatedImages ?? {})) {
    if (!parseImage(image)) {
      throw new OpsynthError(
        atOption('outputs', 'olm', 'relatedImages', name),
        `'${image}' is not an image reference`,
        'write it as registry/name:tag',
      );
    }
    add(name, image);
  }
  for (const container of containers) add(container.name, String(container.image));
  const sites = objects.flatMap((object) => imagesOf(object)).sort((a, b) => Number(a.inText) - Number(b.inText));
  for (const { image, path, setting } of sites) {
    add(
      path.at(-1) === 'value' ? setting.replace(/^RELATED_IMAGES?_/, '') : image.path.split('/').at(-1),
      formatImage(image),
    );
  }
  for (const { name, image } of [bundle?.listing, baseCsv].flatMap((csv) => objectsAt(csv, 'spec', 'relatedImages'))) {
    const parsed = parseImage(String(image));
    const isSuperseded = Object.keys(mirror?.containers ?? {}).some((key) => key.split('/').at(-1) === name);
    if (parsed && !isSuperseded) add(name, formatImage(mirrored(replaced(parsed, mirror), mirror)));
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
