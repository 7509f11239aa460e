/** Judges images, and the resources of workloads. */
import { stringAt } from '../../../base/json';
import { formatImage, qualified } from '../../../kube/images/image-reference';
import { imagesOf } from '../../../kube/images/images';
import type { Manifest } from '../../../kube/object/manifest';
import { podTemplatePathOf } from '../../../kube/workloads/pods';
import type { Pair } from '../../pair';
import { textOf } from '../../values';

/** What the old side pulls. */
export class OldImages {
  public readonly hosts: ReadonlySet<string>;
  public readonly names: ReadonlySet<string>;

  constructor(objects: readonly Manifest[]) {
    const images = objects.flatMap((object) => imagesOf(object)).map(({ image }) => qualified(image));
    this.hosts = new Set(images.map(({ host }) => host));
    this.names = new Set(images.map(formatImage));
  }
}

export function checkImages(pair: Pair, olds: OldImages): void {
  const named = checkContainers(pair);
  for (const { image, path } of imagesOf(pair.after)) {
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
    if (!olds.names.has(formatImage(qualified(image))) && !named.has(formatImage(image))) {
      pair.report({ rule: 'image-added', message: `uses the new image ${name}`, facts: name, path });
    }
  }
}

/** Returns the new values that its findings show. */
function checkContainers(pair: Pair): Set<unknown> {
  const named = new Set<unknown>();
  const template = podTemplatePathOf(pair.after);
  if (!template) return named;
  for (const change of ['containers', 'initContainers'].flatMap((list) => pair.changes(...template, 'spec', list))) {
    const field = change.path[template.length + 3];
    const isOperand =
      field === 'env' && /image[^[]*\]\.value$/i.test(change.label) && /[/:]/.test(textOf(change.after));
    if (field === 'image' || isOperand) {
      pair.explain(change, 'image-changed');
      // A name such as RELATED_IMAGE_EXTERNAL_SECRET hides its value, so the image needs a finding of its own.
      if (!(change.secret && change.label.includes('[RELATED_IMAGE_'))) named.add(change.after);
    }
    if (field === 'resources') pair.explain(change, 'resources-changed');
    const image = field === undefined && pair.masked(stringAt(change.after, 'image'));
    if (image) {
      const message = `${change.label} is new, and runs ${textOf(image)}`;
      pair.report({ rule: 'image-changed', message, facts: [change.label, image], path: change.path });
      named.add(image);
    }
  }
  return named;
}
