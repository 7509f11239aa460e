/** Finds the images whose registry, name and tag stand in settings of their own, which a program joins. */
import { wordsOfName } from '../../base/words';
import { formatImage, parseImage, qualified, type ImageReference } from './image-reference';
import type { ProgramSetting } from './settings';
import type { ImageSite } from './site';

type Part = 'registry' | 'repository' | 'image' | 'tag' | 'version' | 'digest';
type Parts = Partial<Record<Part, ProgramSetting>>;

/** What a setting holds, by the last word of its name. */
const PARTS = new Map<string, Part>([
  ['registry', 'registry'],
  ['hub', 'registry'],
  ['repository', 'repository'],
  ['repo', 'repository'],
  ['image', 'image'],
  ['img', 'image'],
  ['name', 'image'],
  ['tag', 'tag'],
  ['version', 'version'],
  ['digest', 'digest'],
]);

function saysImage({ name, path }: ProgramSetting): boolean {
  return /image|img/i.test(`${name} ${String(path.at(-2))}`);
}

/** The settings of one group, by what their names share: `AGENT_IMAGE_REGISTRY` and `AGENT_TAG` belong together. */
function partsAmong(group: readonly ProgramSetting[]): Parts[] {
  const found = new Map<string, Parts>();
  for (const setting of group) {
    const words = wordsOfName(setting.name);
    const last = words.pop() ?? '';
    const part = PARTS.get(last);
    const isContainerImage = /containers$/i.test(String(setting.path.at(-3)));
    if (!part || setting.value === '' || isContainerImage || (last === 'name' && !saysImage(setting))) continue;
    const stem = words.filter((word) => word !== 'image').join('-');
    found.set(stem, { [part]: setting, ...found.get(stem) });
  }
  return [...found.values()];
}

/** Writes an image's name over its fields. The later ones keep their values where the new name still ends in them. */
function setName(fields: readonly ProgramSetting[], image: ImageReference, suffix: string): void {
  const { host, path } = fields.length > 1 ? qualified(image) : image;
  const steps = formatImage({ host, path }).split('/');
  const values = fields.map(() => '');
  for (let index = fields.length - 1; index > 0; index--) {
    const old = parseImage(fields[index]!.value)?.path ?? '';
    const most = steps.length - index;
    const length = steps.join('/').endsWith(`/${old}`) ? old.split('/').length : index === 1 ? most : 1;
    const count = Math.min(length, most);
    values[index] = steps.splice(steps.length - count, count).join('/');
  }
  values[0] = steps.join('/') + (fields.length > 1 && fields[0]!.value.endsWith('/') ? '/' : '');
  fields.forEach((field, index) => field.set(values[index]! + (index === fields.length - 1 ? suffix : '')));
}

function siteOf(
  parts: Parts,
  repositories?: ReadonlySet<string>,
): { site: ImageSite; settings: ProgramSetting[] } | undefined {
  const names = [parts.registry, parts.repository, parts.image].filter((field) => field !== undefined);
  // A field that names a host needs none of those before it.
  const fields = names.slice(
    Math.max(
      0,
      names.findLastIndex(({ value }) => parseImage(value)?.host),
    ),
  );
  const named = parseImage(fields.map(({ value }) => value.replace(/\/$/, '')).join('/'));
  const [first, last] = [fields[0], fields.at(-1)];
  if (!named || !first || !last || last === parts.registry) return undefined;
  const tag = (named.tag ?? named.digest) === undefined ? (parts.tag ?? parts.version) : undefined;
  const digest = named.digest === undefined && !tag?.value.includes('@') ? parts.digest : undefined;
  const image = parseImage(formatImage(named) + (tag ? `:${tag.value}` : '') + (digest ? `@${digest.value}` : ''));
  const isImage =
    fields.length > 1
      ? named.host !== undefined || last === parts.image
      : saysImage(first) || repositories?.has(first.value);
  // A lone 'image' with no tag beside it is not split, and one with no slash could be anything.
  const isSplit = fields.length > 1 || (first.value.includes('/') && (first !== parts.image || (tag ?? digest)));
  if (!image || !isImage || !isSplit) return undefined;
  const set = (changed: ImageReference): void => {
    const ownDigest = changed.digest && !digest ? `@${changed.digest}` : '';
    setName(fields, changed, tag ? '' : (changed.tag ? `:${changed.tag}` : '') + ownDigest);
    tag?.set((changed.tag ?? image.tag) + ownDigest);
    digest?.set(changed.digest ?? '');
  };
  const site = {
    path: first.path,
    image,
    setting: first.name,
    certainty: 'likely',
    inText: false,
    split: true,
    set,
  } as const;
  return { site, settings: fields };
}

/** The split images of one group of settings, each with the settings that hold its name. */
export function splitImagesAmong(
  group: readonly ProgramSetting[],
  repositories?: ReadonlySet<string>,
): { site: ImageSite; settings: ProgramSetting[] }[] {
  return partsAmong(group).flatMap((parts) => siteOf(parts, repositories) ?? []);
}
