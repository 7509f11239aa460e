/** Judges images, and the resources of workloads. */
import { equal, groupBy, stringAt } from '../../../base/json';
import { formatImage, qualified, type ImageReference } from '../../../kube/images/image-reference';
import { imagesOf } from '../../../kube/images/images';
import type { ImageSite } from '../../../kube/images/site';
import type { Manifest } from '../../../kube/object/manifest';
import { podTemplatePathOf } from '../../../kube/workloads/pods';
import type { CheckResult, Draft } from '../../finding';
import type { Pair } from '../../pair';
import { textOf } from '../../values';
import { judgeVersions } from '../versions';

/** What the old side pulls. */
export class OldImages {
  public readonly hosts: ReadonlySet<string>;
  public readonly names: ReadonlySet<string>;
  /** The new images that a finding shows beside their old ones. */
  public readonly shown = new Set<string>();

  constructor(objects: readonly Manifest[]) {
    const images = objects.flatMap((object) => imagesOf(object)).map(({ image }) => qualified(image));
    this.hosts = new Set(images.map(({ host }) => host));
    this.names = new Set(images.map(formatImage));
  }
}

function addedImage(name: string): string {
  return `uses the new image ${name}`;
}

/** One image is listed once: where it replaces another, it is not also said to be new. */
export function withoutRepeatedImages(drafts: readonly Draft[], { shown }: OldImages): Draft[] {
  const repeats = new Set([...shown].map(addedImage));
  return drafts.filter(({ rule, message }) => rule !== 'image-added' || !repeats.has(message));
}

export function checkImages(pair: Pair, olds: OldImages): void {
  const sites = imagesOf(pair.after);
  checkContainers(pair, sites, olds.shown);
  if (pair.before) checkTags(pair, imagesOf(pair.before), sites);
  for (const { image, path } of sites) {
    const { host } = qualified(image);
    const name = textOf(pair.masked(formatImage(image)));
    if (!olds.hosts.has(host)) {
      const text = `pulls from ${host}, which nothing used before`;
      pair.report({
        rule: 'registry-added',
        message: `${text}: ${name}`,
        facts: host,
        path,
        fold: { key: host, text: `${text}: ${name}` },
      });
    }
    if (!olds.names.has(formatImage(qualified(image)))) {
      pair.report({ rule: 'image-added', message: addedImage(name), facts: name, path });
    }
  }
}

const MOVING_TAG = /^(latest|main|master|stable|edge|nightly|canary)$/;

function isMoving({ tag = 'latest', digest }: ImageReference): boolean {
  return !digest && MOVING_TAG.test(tag);
}

/** Images are paired by their last names, since a release may also move to another registry. */
function checkTags(pair: Pair, olds: readonly ImageSite[], news: readonly ImageSite[]): void {
  const byName = (sites: readonly ImageSite[], others: readonly ImageSite[]): Map<string, ImageSite[]> => {
    const kept = new Set(others.map(({ image }) => formatImage(image)));
    const distinct = new Map(sites.map((site) => [formatImage(site.image), site]));
    const own = [...distinct].flatMap(([name, site]) => (kept.has(name) ? [] : site));
    return groupBy(own, ({ image }) => image.path.split('/').at(-1)!);
  };
  const all = groupBy(olds, ({ image }) => image.path.split('/').at(-1)!);
  const gone = byName(olds, news);
  for (const [name, sites] of byName(news, olds)) {
    for (const [index, { image, path, setting }] of sites.entries()) {
      const old = (
        gone.get(name)?.[index] ?? all.get(name)?.find((one) => one.setting === setting && equal(one.path, path))
      )?.image;
      if (
        !old ||
        pair.masked(formatImage(image)) !== formatImage(image) ||
        pair.masked(formatImage(old)) !== formatImage(old)
      ) {
        continue;
      }
      const [from, to] = [old.tag ?? (old.digest ? 'a digest' : 'latest'), image.tag ?? 'latest'];
      const message = `${name} goes from ${from} to ${to}, a tag that moves`;
      const result: CheckResult | undefined =
        isMoving(image) && !isMoving(old)
          ? { rule: 'image-unpinned', message, facts: [name, to], fold: { key: message, text: message } }
          : judgeVersions(name, from, to);
      if (result) pair.report({ ...result, path });
    }
  }
}

/** @param shown takes the new images that its findings show */
function checkContainers(pair: Pair, sites: readonly ImageSite[], shown: Set<string>): void {
  const template = podTemplatePathOf(pair.after);
  if (!template) return;
  for (const change of ['containers', 'initContainers'].flatMap((list) => pair.changes(...template, 'spec', list))) {
    const field = change.path[template.length + 3];
    const isOperand =
      field === 'env' && /image[^[]*\]\.value$/i.test(change.label) && /[/:]/.test(textOf(change.after));
    if (field === 'image' || isOperand) {
      pair.explain(change, 'image-changed');
      // A name such as RELATED_IMAGE_EXTERNAL_SECRET hides its value, so the image needs a finding of its own.
      if (!change.secret) shown.add(textOf(change.after));
    } else if (field === 'args' || field === 'command') {
      // `checkSettings` shows the flag, with both its values.
      const flagged = sites.filter(({ path, inText }) => !inText && !change.secret && equal(path, change.path));
      for (const { image } of flagged) shown.add(formatImage(image));
    }
    if (field === 'resources') pair.explain(change, 'resources-changed');
    const image = field === undefined && pair.masked(stringAt(change.after, 'image'));
    if (image) {
      const message = `${change.label} is new, and runs ${textOf(image)}`;
      pair.report({ rule: 'image-changed', message, facts: [change.label, image], path: change.path });
      shown.add(textOf(image));
    }
  }
}
