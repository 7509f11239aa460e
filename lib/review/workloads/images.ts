/** Judges images, and the resources of workloads. */
import { objectsAt, stringAt, visitStrings, type Path } from '../../base/json';
import { parseImage, qualified } from '../../kube/image-reference';
import { groupOf, isCrd, isKind, type Manifest } from '../../kube/manifest';
import { commandLineOf, containersOf, podSpecOf, podTemplatePathOf } from '../../kube/pods';
import { RBAC_GROUP } from '../../kube/rbac/rules';
import type { Pair } from '../pair';
import { textOf } from '../values';

interface ImageUse {
  readonly image: string;
  readonly path: Path;
}

/** Whether a setting is named for an image, and has a value that can be nothing else. */
function namesImage(name: string, value: string): boolean {
  return /image/i.test(name) && /^(?:.*[/.].*[:@].*|.*\..*\/.*)$/.test(value.slice(0, 1000));
}

/** The images that a workload runs or mounts, and those that it is told to run. */
function ofWorkload(workload: Manifest, template: Path): ImageUse[] {
  const run = containersOf(workload).flatMap((container) => {
    const words = commandLineOf(container);
    const settings = [
      ...objectsAt(container, 'env').map(({ name, value }) => [textOf(name), textOf(value)]),
      ...words.map(
        (word, index) => /^([^=]*)=(.*)$/.exec(word)?.slice(1) ?? [word.startsWith('-') ? word : '', words[index + 1]],
      ),
    ];
    const passed = settings.flatMap(([name = '', value = '']) => (namesImage(name, value) ? [value] : []));
    return [stringAt(container, 'image') ?? '', ...passed];
  });
  const mounted = objectsAt(podSpecOf(workload), 'volumes').flatMap(
    (volume) => stringAt(volume, 'image', 'reference') ?? [],
  );
  return [
    ...run.map((image) => ({ image, path: [...template, 'spec', 'containers'] })),
    ...mounted.map((image) => ({ image, path: [...template, 'spec', 'volumes'] })),
  ];
}

/** The images that a ConfigMap or a custom resource hands to an operator. */
function ofSettings(manifest: Manifest): ImageUse[] {
  const found: ImageUse[] = [];
  visitStrings(
    manifest,
    (image, path) => {
      if (namesImage(String(path.at(-1)), image)) found.push({ image, path: [...path] });
    },
    (key) => key === 'metadata',
  );
  return found;
}

function imagesOf(manifest: Manifest): (ImageUse & { readonly host: string })[] {
  if (isCrd(manifest) || isKind(manifest, 'Secret', 'Service') || groupOf(manifest) === RBAC_GROUP) return [];
  const template = podTemplatePathOf(manifest);
  return (template ? ofWorkload(manifest, template) : ofSettings(manifest)).flatMap((use) => {
    const reference = parseImage(use.image);
    return reference ? [{ ...use, host: qualified(reference).host }] : [];
  });
}

export function registriesOf(objects: readonly Manifest[]): Set<string> {
  return new Set(objects.flatMap(imagesOf).map(({ host }) => host));
}

export function checkImages(pair: Pair, knownRegistries: ReadonlySet<string>): void {
  for (const { host, image, path } of imagesOf(pair.after).filter((found) => !knownRegistries.has(found.host))) {
    const message = `pulls from ${host}, which nothing used before: ${textOf(pair.masked(image))}`;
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
