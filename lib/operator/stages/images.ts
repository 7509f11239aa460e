/** Points images at a mirror, or replaces them: those of containers, and those of operands that the manager is told of. */
import { OpsynthError } from '../../base/errors';
import { listed, nearest } from '../../base/words';
import { formatImage, parseImage, qualified, type ImageReference } from '../../kube/image-reference';
import { imagesLeftIn, imagesOf } from '../../kube/images';
import { edited, isCrd, nameOf } from '../../kube/manifest';
import { findManagerWorkload, mainImageOf } from '../infer';
import type { Transform } from '../rendering';

function repositoryOf(image: ImageReference): string {
  const { host, path } = qualified(image);
  return `${host}/${path}`;
}

export const withImages: Transform = (objects, context) => {
  const { options, warn } = context;
  const { replace = {} } = options.images ?? {};
  const registry = options.images?.registry?.replace(/\/$/, '');
  if (!registry && Object.keys(replace).length === 0) return objects;
  const replacements = new Map(
    Object.keys(replace).map((name) => [repositoryOf(parseImage(name) ?? { path: name }), name]),
  );
  const seen = new Map<string, string>();
  for (const { image } of objects.flatMap((object) => imagesOf(object))) {
    seen.set(repositoryOf(image), formatImage({ host: image.host, path: image.path }));
  }
  const repositories = new Set(seen.values());
  const change = (old: ImageReference): ImageReference => {
    const name = replacements.get(repositoryOf(old));
    const given = name === undefined ? undefined : parseImage(replace[name]!)!;
    const image = !given ? old : (given.tag ?? given.digest) ? given : { ...given, tag: old.tag, digest: old.digest };
    if (!registry || formatImage(image).startsWith(`${registry}/`)) return image;
    return { ...image, host: registry, path: qualified(image).path };
  };
  const result = objects.map((object) =>
    isCrd(object)
      ? object
      : edited(object, (copy) => {
          for (const site of imagesOf(copy, repositories)) if (!site.inText) site.set(change(site.image));
        }),
  );
  for (const [repository, name] of replacements) {
    if (seen.has(repository)) continue;
    const own = mainImageOf(findManagerWorkload(objects, context));
    const manager = own ? `the manager's is '${seen.get(repositoryOf(own))}'; ` : '';
    const near = nearest(name, seen.values());
    const remedy = near ? `did you mean '${near}'?` : `${manager}use one of ${listed(seen.values())}`;
    throw new OpsynthError('images.replace', `no image is called '${name}'`, remedy);
  }
  for (const object of registry ? result : []) {
    const fields = imagesLeftIn(object, registry!);
    if (fields.length > 0) {
      warn({
        place: nameOf(object),
        cause: `${listed(fields, 4)} may name an image outside '${registry}'`,
        remedy: 'change it in the source or with a patch',
      });
    }
  }
  return result;
};
