/** Where images stand in an object. */
import { at, isObject, visitStrings, type JsonObject, type Path } from '../../base/json';
import { groupOf, isCrd, isKind, type Manifest } from '../object/manifest';
import { isBuiltInGroup } from '../schema/resources';
import { podTemplateOf } from '../workloads/pods';
import { formatImage, parseImage, type ImageReference } from './image-reference';
import { settingsOf, type ProgramSetting } from './settings';
import type { ImageSite } from './site';
import { splitImagesAmong } from './split';

/** A place that may name an image or a registry, but is not safe to change. */
interface ImageHint {
  readonly path: Path;
  /** For a registry, its host and path, with the image's own name left empty. */
  readonly image: ImageReference;
}

const IMAGE_NAME = /(image|img)s?([-_]?(name|ref|reference))?$/i;
const REGISTRY_NAME = /(registry|image[-_]?repo(sitory)?|(^|[-_.])hub)([-_]?(host|url|prefix|name))?$/i;
/** Text that has the form of an image, and is a picture's file or a node's taint. */
const LOOKALIKE = /\.(png|jpe?g|gif|svg|ico|webp)$|:(NoSchedule|PreferNoSchedule|NoExecute)$/;

/** A tag that a variable or a template fills in, as in `example.com/app:$(TAG)`. The word ends at the bracket. */
const OPEN_TAG = /[:@](\$\w*|%s)?$/;

function imageIn(setting: ProgramSetting): ImageReference | undefined {
  const { value } = setting;
  // Most values are a plain word, which is an image only where the kubelet pulls it.
  if (!/[/:@]/.test(value) && !isPulled(setting)) return undefined;
  return LOOKALIKE.test(value) ? undefined : parseImage(value.replace(OPEN_TAG, ''));
}

function registryIn({ name, value }: ProgramSetting): ImageReference | undefined {
  const inside = REGISTRY_NAME.test(name) ? parseImage(`${value.replace(/\/$/, '')}/x`) : undefined;
  return inside?.host ? { host: inside.host, path: inside.path.slice(0, -1) } : undefined;
}

function isPulled({ name, path, within }: ProgramSetting): boolean {
  const key = path.at(-1);
  return (
    within === undefined &&
    ((key === 'image' && /containers$/i.test(String(path.at(-3)))) ||
      (key === 'reference' && path.at(-2) === 'image') ||
      name.startsWith('RELATED_IMAGE_'))
  );
}

/** How sure it is that a setting holds an image, given that its value has the form of one. */
function judge(
  setting: ProgramSetting,
  image: ImageReference,
  repositories?: ReadonlySet<string>,
): ImageSite['certainty'] | 'possible' | undefined {
  const { name, value, within } = setting;
  if (OPEN_TAG.test(value)) {
    return /image|img/i.test(`${name} ${within}`) && value.includes('/') ? 'possible' : undefined;
  }
  if (isPulled(setting)) return 'certain';
  const pinned = (image.tag ?? image.digest) !== undefined;
  // 'db:5432' is more often an address than an image.
  const named = IMAGE_NAME.test(name) && (value.includes('/') || (pinned && !/:\d{2,5}$/.test(value)));
  const full = image.host !== undefined && (pinned || repositories?.has(value));
  if (within === undefined) return named || full ? 'likely' : undefined;
  // The tag, and perhaps the registry, stand on other lines.
  if (/^repo(sitory)?$/i.test(name) && value.includes('/') && !/^git(hub|lab)\./.test(value)) return 'possible';
  // An item of a list or a map of images, whose own key may be a version.
  const listed = pinned && /image|img/i.test(within) && !/:\d{2,5}$/.test(value);
  const sure = (full && /image/i.test(within)) || (listed && (value.includes('/') || IMAGE_NAME.test(within)));
  if ((named && (pinned || image.host)) || sure) return 'likely';
  return named || full ? 'possible' : undefined;
}

function scan(settings: readonly ProgramSetting[], repositories?: ReadonlySet<string>): [ImageSite[], ImageHint[]] {
  const [sites, hints]: [ImageSite[], ImageHint[]] = [[], []];
  const groups = new Map<object, ProgramSetting[]>();
  for (const setting of settings) {
    if (!groups.has(setting.group)) groups.set(setting.group, []);
    groups.get(setting.group)!.push(setting);
  }
  for (const group of groups.values()) {
    const split = group[0]!.within === undefined ? splitImagesAmong(group, repositories) : [];
    const joined = new Set(split.flatMap((one) => one.settings));
    const single = group.filter((setting) => !joined.has(setting));
    const hasRegistry = single.some(registryIn);
    for (const { site } of split) {
      (hasRegistry && !site.image.host ? hints : sites).push(site);
    }
    for (const setting of single) {
      const { path, name, within } = setting;
      const found = imageIn(setting);
      const certainty = found && judge(setting, found, repositories);
      const image = certainty ? found : registryIn(setting);
      if (!image) continue;
      // Beside a setting for the registry, a name with no host may be the second half of an image.
      if (!certainty || certainty === 'possible' || (certainty === 'likely' && hasRegistry && !image.host)) {
        hints.push({ path, image });
      } else {
        const set = (changed: ImageReference): void => setting.set(formatImage(changed));
        sites.push({
          path,
          image,
          setting: within ?? name,
          certainty,
          inText: within !== undefined,
          split: false,
          set,
        });
      }
    }
  }
  return [sites, hints];
}

/** Whether an object is of a kind whose images a pod or an operator acts on. */
function holdsImages(object: Manifest): boolean {
  return podTemplateOf(object) !== undefined || isKind(object, 'ConfigMap') || !isBuiltInGroup(groupOf(object));
}

const isAboutTheObject = (key: string): boolean => key === 'metadata' || key === 'apiVersion';

/**
 * The images that an object's pods or settings name.
 * @param repositories names that count as images even without a tag, as `repositoriesOf` gives them
 */
export function imagesOf(object: Manifest, repositories?: ReadonlySet<string>): ImageSite[] {
  return holdsImages(object) ? scan(settingsOf(object, isAboutTheObject), repositories)[0] : [];
}

/** What stands in the place of an image until a tool builds or fills it in, such as `ko://example.com/cmd` or `${IMAGE}`. */
export function unbuiltImagesOf(object: Manifest): { path: Path; value: string }[] {
  const found: { path: Path; value: string }[] = [];
  const visit = (text: string, path: Path): void => {
    const isContainers = path.at(-1) === 'image' && /containers$/i.test(String(path.at(-3)));
    const value = /ko:\/\/[\w./-]+/.exec(text)?.[0] ?? (isContainers && !parseImage(text) && text);
    if (value) found.push({ path: [...path], value });
  };
  if (holdsImages(object)) visitStrings(object, visit, isAboutTheObject);
  return found;
}

/** The names, without tag or digest, of all the images among some objects. */
export function repositoriesOf(objects: readonly Manifest[]): Set<string> {
  const sites = objects.flatMap((object) => imagesOf(object));
  return new Set(sites.map(({ image: { host, path } }) => formatImage({ host, path })));
}

/** The object with its Secret's values as text, or with nothing of its schemas but their defaults. */
function readable(object: Manifest): JsonObject {
  const defaultsOf = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(defaultsOf);
    if (!isObject(value)) return undefined;
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key, key === 'default' ? item : defaultsOf(item)]),
    );
  };
  if (isCrd(object)) return { spec: defaultsOf(object.spec) };
  const data = isKind(object, 'Secret') ? at(object, 'data') : undefined;
  if (!isObject(data)) return object;
  const decoded = Object.entries(data).map(([key, value]) => [key, Buffer.from(String(value), 'base64').toString()]);
  return { ...object, data: Object.fromEntries(decoded) };
}

/** What `imagesOf` leaves out: registries, images in scripts and prose, and those in Secrets, policies and schema defaults. */
export function imageHintsOf(object: Manifest): ImageHint[] {
  const [sites, hints] = scan(settingsOf(readable(object), (key) => isAboutTheObject(key) || key === 'description'));
  return holdsImages(object) ? hints : [...sites, ...hints];
}
