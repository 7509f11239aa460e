/** Points images at a mirror, or replaces them: those of containers, and those of operands that the manager is told of. */
import { OpsynthError } from '../../base/errors';
import { formatPath, objectAt, stringAt, visitStrings, type JsonObject, type Path } from '../../base/json';
import { listed, nearest } from '../../base/words';
import { formatImage, parseImage, qualified, type ImageReference } from '../../kube/image-reference';
import { edited, groupOf, isCrd, isKind, nameOf, type Manifest } from '../../kube/manifest';
import { podTemplateOf } from '../../kube/pods';
import { isBuiltInGroup } from '../../kube/resources';
import { findManagerWorkload, mainImageOf } from '../infer';
import type { Transform } from '../rendering';

/** A host with a dot, a path, and a tag or digest: hardly anything but an image looks like that. */
const FULL_IMAGE = /(?<![\w./:@-])[a-z0-9-]+(?:\.[a-z0-9-]+)+(?::\d+)?\/[a-z0-9._/-]+(?::\w[\w.-]*|@sha256:[0-9a-f]+)/;

/** The image that a string is, or that it gives as a flag's value, where its place says that it is one. */
function imageIn(
  text: string,
  path: Path,
  parent: JsonObject | unknown[],
  repositories: ReadonlySet<string>,
): { prefix: string; image: ImageReference } | undefined {
  const [, prefix = '', value = ''] = /^(-[\w.-]+=)?(.*)$/s.exec(text) ?? [];
  const image = parseImage(value);
  if (!image) return undefined;
  const key = path.at(-1)!;
  const setting =
    prefix ||
    (key === 'value' ? stringAt(parent, 'name') : typeof key === 'number' ? stringAt(parent, key - 1) : key) ||
    '';
  const certain =
    (key === 'image' && /containers$/i.test(String(path.at(-3)))) ||
    (key === 'reference' && path.at(-2) === 'image') ||
    setting.startsWith('RELATED_IMAGE_');
  const pinned = image.tag !== undefined || image.digest !== undefined;
  const named =
    /(image|img)([-_]?name)?=?$/i.test(setting) && (value.includes('/') || (pinned && !/:\d{2,5}$/.test(value)));
  const likely = named || (image.host !== undefined && (pinned || repositories.has(value)));
  return certain || likely ? { prefix, image } : undefined;
}

/**
 * Calls `change` on each image that an object's pods or settings name, and stores what it returns.
 * @param repositories names that count as images even without a tag
 */
export function visitImages(
  object: Manifest,
  change: (image: ImageReference, path: Path) => ImageReference | void,
  repositories = new Set<string>(),
): void {
  if (!podTemplateOf(object) && !isKind(object, 'ConfigMap') && isBuiltInGroup(groupOf(object))) return;
  visitStrings(
    object,
    (text, path, parent) => {
      const found = imageIn(text, path, parent, repositories);
      return found ? found.prefix + formatImage(change(found.image, path) ?? found.image) : text;
    },
    (key) => key === 'metadata' || key === 'apiVersion',
  );
}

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
  for (const object of objects) {
    visitImages(
      object,
      (image) => void seen.set(repositoryOf(image), formatImage({ host: image.host, path: image.path })),
    );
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
    isCrd(object) ? object : edited(object, (copy) => visitImages(copy, change, repositories)),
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

/** Images inside longer text, Secrets and schema defaults, and settings that hold a registry, which are not safe to rewrite. */
function imagesLeftIn(object: Manifest, registry: string): string[] {
  const fields: string[] = [];
  const encoded = isKind(object, 'Secret') ? objectAt(object, 'data') : undefined;
  visitStrings(
    object,
    (text, path, parent) => {
      const plain = parent === encoded ? Buffer.from(text, 'base64').toString() : text;
      const found = plain.includes('/') ? FULL_IMAGE.exec(plain.replaceAll(`${registry}/`, '/')) : null;
      const setting = `${stringAt(parent, 'name') ?? ''} ${String(path.at(-1))} ${plain.split('=')[0]}`;
      const host =
        /(registry|image[-_]?repo)/i.test(setting) &&
        /(^|=)[a-z0-9-]+(\.[a-z0-9-]+)+(:\d+)?(\/|$)/.test(plain) &&
        !plain.includes(registry);
      if (found ?? host) fields.push(formatPath(path));
    },
    (key) => key === 'metadata' || key === 'description' || key === 'example',
  );
  return fields;
}
