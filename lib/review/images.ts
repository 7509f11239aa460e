/** Judges the images and resources of workloads. */
import { parseImage, qualified } from '../manifest/image';
import { objectsAt, stringAt } from '../manifest/json';
import type { Manifest } from '../manifest/manifest';
import { commandLineOf, containersOf, podTemplatePathOf } from '../manifest/pods';
import type { Pair } from './pair';
import { textOf } from './values';

/** The images that a workload runs, and those that it is told to run, by their registries. */
function imagesOf(workload: Manifest): { host: string; image: string }[] {
  return containersOf(workload).flatMap((container) => {
    const passed = [
      ...objectsAt(container, 'env').map(({ name, value }) => `${textOf(name)}=${textOf(value)}`),
      ...commandLineOf(container),
    ]
      .map((setting) => /^([^=]*)=(.*[/.].*[:@].*|.*\..*\/.*)$/.exec(setting.slice(0, 1100)))
      .flatMap((found) => (found && /image/i.test(found[1]!) ? [found[2]!] : []));
    return [stringAt(container, 'image') ?? '', ...passed].flatMap((image) => {
      const reference = parseImage(image);
      return reference ? [{ host: qualified(reference).host, image }] : [];
    });
  });
}

export function registriesOf(objects: readonly Manifest[]): Set<string> {
  return new Set(objects.flatMap(imagesOf).map(({ host }) => host));
}

export function checkImages(pair: Pair, knownRegistries: ReadonlySet<string>): void {
  const template = podTemplatePathOf(pair.after);
  if (!template) return;
  for (const { host, image } of imagesOf(pair.after).filter((found) => !knownRegistries.has(found.host))) {
    const message = `pulls from ${host}, which nothing used before: ${textOf(pair.masked(image))}`;
    pair.report({ rule: 'registry-added', message, facts: host, path: [...template, 'spec', 'containers'] });
  }
  for (const change of ['containers', 'initContainers'].flatMap((list) => pair.changes(...template, 'spec', list))) {
    const field = change.path[template.length + 3];
    const isOperand =
      field === 'env' && /image[^[]*\]\.value$/i.test(change.label) && /[/:]/.test(textOf(change.after));
    if (field === 'image' || isOperand) pair.explain(change, 'image-changed');
    if (field === 'resources') pair.explain(change, 'resources-changed');
  }
}
