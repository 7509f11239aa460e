/** Lists the images that a project's operators pull, each with its place in the mirror. */
import { compareText, groupBy, objectsAt, unique } from '../base/json';
import { Loader, type LoadedOperator } from '../build/load';
import { operatorsIn } from '../config/project';
import { chooseEnvironments, readProject } from '../config/read';
import type { Reporter } from '../diagnostics/report';
import { formatImage, parseImage, qualified, type ImageReference } from '../kube/images/image-reference';
import { imagesOf } from '../kube/images/images';
import { sourcesChange } from '../lock/changes';
import { mirrored, replaced } from '../operator/pipeline/mirror';

export interface ListedImage {
  /** By its digest where it has one, and else by its tag. */
  readonly source: string;
  /** Null where no mirror is set for it. */
  readonly target: string | null;
  readonly operators: readonly string[];
}

/** Those of the output, and those that a bundle says its manager pulls. */
function sourcesOf({ config: { settings }, operator, with: changed }: LoadedOperator): ImageReference[] {
  const { objects, bundle } = (
    settings.images?.registry ? changed({ images: { ...settings.images, registry: undefined } }) : operator
  ).render();
  // A setting with no tag is a repository, to which the manager adds one.
  const sites = objects
    .flatMap((object) => imagesOf(object))
    .filter(({ image, certainty }) => image.tag ?? image.digest ?? certainty === 'certain');
  const used = new Set(sites.map(({ image }) => formatImage({ ...qualified(image), digest: undefined })));
  const related = objectsAt(bundle?.listing, 'spec', 'relatedImages')
    .flatMap(({ image }) => parseImage(String(image)) ?? [])
    .map((image) => replaced(image, settings.images))
    .filter((image) => !used.has(formatImage(qualified(image))));
  return [...sites.map(({ image }) => image), ...related];
}

export function imagesAmong(loaded: readonly LoadedOperator[]): ListedImage[] {
  const all = loaded.flatMap((one) =>
    sourcesOf(one).map((image) => {
      const { digest, tag = digest ? undefined : 'latest' } = image;
      const copy = mirrored(image, one.config.settings.images);
      return {
        source: formatImage({ ...qualified(image), tag: digest ? undefined : tag }),
        target: copy === image ? null : formatImage({ ...copy, tag, digest: tag ? undefined : digest }),
        operator: one.config.operator ?? one.operator.render().name,
      };
    }),
  );
  return [...groupBy(all, ({ source, target }) => `${source} ${target}`)]
    .sort(([a], [b]) => compareText(a, b))
    .map(([, same]) => ({
      source: same[0]!.source,
      target: same[0]!.target,
      operators: unique(same.map(({ operator }) => operator)).sort(),
    }));
}

export async function listImages(
  configFile: string,
  environment: string | undefined,
  { warn }: Reporter,
): Promise<ListedImage[]> {
  const loader = new Loader(readProject(configFile));
  const loaded = await loader.load(operatorsIn(chooseEnvironments(loader.project, environment)));
  if (sourcesChange(loader.pins, loaded, configFile)) {
    const cause = 'the lock does not hold all that this list was made from, so a later build may use other images';
    warn({ id: 'images-not-locked', place: loader.pins.file.path, cause, remedy: "run 'opsynth build' first" });
  }
  return imagesAmong(loaded);
}
