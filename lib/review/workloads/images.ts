/** Judges images, and the resources of workloads. */
import { stringAt } from '../../base/json';
import { formatImage, qualified } from '../../kube/image-reference';
import { imagesOf } from '../../kube/images/images';
import type { Manifest } from '../../kube/manifest';
import { podTemplatePathOf } from '../../kube/pods';
import type { Pair } from '../pair';
import { textOf } from '../values';

export function registriesOf(objects: readonly Manifest[]): Set<string> {
  return new Set(objects.flatMap((object) => imagesOf(object)).map(({ image }) => qualified(image).host));
}

export function checkImages(pair: Pair, knownRegistries: ReadonlySet<string>): void {
  for (const { image, path } of imagesOf(pair.after)) {
    const { host } = qualified(image);
    if (knownRegistries.has(host)) continue;
    const message = `pulls from ${host}, which nothing used before: ${textOf(pair.masked(formatImage(image)))}`;
    pair.report({ rule: 'registry-added', message, facts: host, path });
  }
  const template = podTemplatePathOf(pair.after);
  if (!template) return;
  for (const change of ['containers', 'initContainers'].flatMap((list) => pair.changes(...template, 'spec', list))) {
    const field = change.path[template.length + 3];
    const isOperand =
      field === 'env' && /image[^[]*\]\.value$/i.test(change.label) && /[/:]/.test(textOf(change.after));
    if (field === 'image' || isOperand) pair.explain(change, 'image-changed');
    if (field === 'resources') pair.explain(change, 'resources-changed');
    const image = field === undefined && pair.masked(stringAt(change.after, 'image'));
    if (image) {
      const message = `${change.label} is new, and runs ${textOf(image)}`;
      pair.report({ rule: 'image-changed', message, facts: [change.label, image], path: change.path });
    }
  }
}
