/** Where images stand in an object. */
import { formatPath, objectAt, setKey, stringAt, visitStrings, type JsonObject, type Path } from '../base/json';
import { formatImage, parseImage, type ImageReference } from './image-reference';
import { groupOf, isKind, type Manifest } from './manifest';
import { podTemplateOf } from './pods';
import { isBuiltInGroup } from './resources';

export interface ImageSite {
  readonly path: Path;
  readonly image: ImageReference;
  /** The key, flag or variable that holds it. */
  readonly setting: string;
  /** `certain` where Kubernetes or OLM takes it as an image; `likely` where its name or form says so. */
  readonly certainty: 'certain' | 'likely';
  /** Whether it is one word of a longer text. */
  readonly inText: boolean;
  /** Changes the object in place. */
  readonly set: (image: ImageReference) => void;
}

/** A host with a dot, a path, and a tag or digest: hardly anything but an image looks like that. */
const FULL_IMAGE = /(?<![\w./:@-])[a-z0-9-]+(?:\.[a-z0-9-]+)+(?::\d+)?\/[a-z0-9._/-]+(?::\w[\w.-]*|@sha256:[0-9a-f]+)/;

function certaintyOf(
  image: ImageReference,
  setting: string,
  path: Path,
  repositories?: ReadonlySet<string>,
): ImageSite['certainty'] | undefined {
  const [key, value] = [path.at(-1), formatImage(image)];
  if (key === 'image' && /containers$/i.test(String(path.at(-3)))) return 'certain';
  if ((key === 'reference' && path.at(-2) === 'image') || setting.startsWith('RELATED_IMAGE_')) return 'certain';
  const pinned = (image.tag ?? image.digest) !== undefined;
  const named =
    /(image|img)([-_]?name)?=?$/i.test(setting) && (value.includes('/') || (pinned && !/:\d{2,5}$/.test(value)));
  return named || (image.host !== undefined && (pinned || repositories?.has(value))) ? 'likely' : undefined;
}

/**
 * The images that an object's pods or settings name.
 * @param repositories names that count as images even without a tag
 */
export function imagesOf(object: Manifest, repositories?: ReadonlySet<string>): ImageSite[] {
  if (!podTemplateOf(object) && !isKind(object, 'ConfigMap') && isBuiltInGroup(groupOf(object))) return [];
  const sites: ImageSite[] = [];
  const visit = (text: string, path: Path, parent: JsonObject | unknown[]): void => {
    const key = path.at(-1)!;
    const [, flag = '', value = ''] = /^(-[\w.-]+=)?(.*)$/s.exec(text) ?? [];
    const setting =
      flag ||
      (key === 'value' ? stringAt(parent, 'name') : typeof key === 'number' ? stringAt(parent, key - 1) : key) ||
      '';
    const inText = !parseImage(value) && key === 'value' && /image/i.test(setting);
    const parts = inText ? text.split(/([\s,;="'[\]{}]+)/) : [flag, value];
    parts.forEach((part, index) => {
      const image = parseImage(part);
      const certainty = image && certaintyOf(image, inText ? '' : setting, path, repositories);
      const set = (changed: ImageReference): void => {
        parts[index] = formatImage(changed);
        setKey(parent as JsonObject, String(key), parts.join(''));
      };
      if (certainty) sites.push({ path: [...path], image, setting, certainty, inText, set });
    });
  };
  visitStrings(object, visit, (key) => key === 'metadata' || key === 'apiVersion');
  return sites;
}

/** Images inside longer text, Secrets and schema defaults, and settings that hold a registry, which are not safe to rewrite. */
export function imagesLeftIn(object: Manifest, registry: string): string[] {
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
