/** Builds overlays with the real kustomize, and judges the result by comparing it with the base. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeOutputs } from '../../../lib/api';
import { formatPath } from '../../../lib/base/json';
import { imagesOf, repositoriesOf } from '../../../lib/kube/images/images';
import { nameOf } from '../../../lib/kube/object/manifest';
import { Targets } from '../../../lib/kube/references/references';
import { podLabelsOf, podSpecOf } from '../../../lib/kube/workloads/pods';
import { selects } from '../../../lib/kube/workloads/selectors';
import { scratch, writeFiles } from '../../support/files';
import { objectsOf, view } from '../../support/operators';
import { runOk, tool } from '../../support/tools';

export const BUILDERS = { kustomize: 'build', kubectl: 'kustomize' } as const;

/** Writes an operator's output, and gives ways to overlay it. Results keep the order of the base. */
export function baseOf(operator) {
  const folder = scratch();
  const { files, warnings } = writeOutputs(operator, {
    outdir: join(folder, 'dist'),
    quiet: true,
    split: true,
    ordered: true,
  });
  const build = (kustomization: object, program: keyof typeof BUILDERS = 'kustomize') => {
    writeFiles(folder, {
      'overlay/kustomization.yaml': JSON.stringify({ sortOptions: { order: 'fifo' }, ...kustomization }),
    });
    return view({ objects: objectsOf(runOk(tool(program), [BUILDERS[program], join(folder, 'overlay')])) });
  };
  return {
    ...view({ objects: operator.render().objects, warnings }),
    paths: files,
    file: (path: string) => readFileSync(join(folder, 'dist', path), 'utf8'),
    write: (path: string, content: object) => writeFiles(folder, { [`overlay/${path}`]: JSON.stringify(content) }),
    build,
    overlay: (changes: object, program?: keyof typeof BUILDERS) =>
      build({ resources: ['../dist'], transformers: ['../dist/relocate'], ...changes }, program),
  };
}

/** Every change at once. A Service in the corpus has room for just four more characters. */
export function everything(objects: readonly any[]) {
  return {
    namespace: 'moved',
    namePrefix: 'a-',
    nameSuffix: '-b',
    labels: [{ pairs: { team: 'platform' }, includeSelectors: true }],
    images: [...repositoriesOf(objects)].map((name, index) => ({
      name,
      newName: `mirror.example.com:5000/i${index}`,
      newTag: 'new',
    })),
  };
}

function referencesAmong(objects: readonly any[]): string[][] {
  const targets = new Targets(objects);
  return objects.map((object) =>
    targets.referencesIn(object).flatMap((reference) => {
      const target = reference.certainty !== 'possible' && targets.of(reference);
      return target ? [`${formatPath(reference.path)} -> ${objects.indexOf(target)}`] : [];
    }),
  );
}

function selectorsIn(value: any, path = ''): [path: string, selector: any][] {
  if (typeof value !== 'object' || value === null || value.kind === 'CustomResourceDefinition') return [];
  if (value.kind === 'Service' && value.spec) {
    return [['.spec.selector', { matchLabels: value.spec.selector ?? { none: '' } }]];
  }
  if (value.matchLabels ?? value.matchExpressions) {
    return /namespaceSelector$|nodeAffinity/.test(path) ? [] : [[path, value]];
  }
  return Object.entries(value).flatMap(([key, item]) => selectorsIn(item, `${path}.${key}`));
}

/** What the overlay broke: references that lead elsewhere, selectors that select other things, and images that stayed. */
export function faultsOf(before: readonly any[], after: readonly any[]): string[] {
  const [was, is] = [referencesAmong(before), referencesAmong(after)];
  const labelsOf = (object) => (podSpecOf(object) ? podLabelsOf(object) : (object.metadata.labels ?? {}));
  return before.flatMap((object, index) => {
    const lost = was[index].filter((one) => !is[index].includes(one));
    const selectors = new Map(selectorsIn(after[index]));
    const changed = selectorsIn(object).flatMap(([path, old]) => {
      const isFor = (other) => /Monitor|ClusterRole/.test(object.kind) || podSpecOf(other);
      const ours = [...before.keys()].filter((other) => isFor(before[other]) && selects(old, labelsOf(before[other])));
      const pods =
        ours.length > 0
          ? ours.map((other) => labelsOf(after[other]))
          : [old.matchLabels ?? {}].filter((labels) => selects(old, labels));
      return pods.every((labels) => selects(selectors.get(path), labels)) ? [] : [`${path} selects less`];
    });
    const stale = imagesOf(after[index], repositoriesOf(before)).filter(
      ({ image }) => image.host !== 'mirror.example.com:5000' || image.tag !== 'new',
    );
    return [...lost, ...changed, ...stale.map(({ path }) => `${formatPath(path)} keeps its image`)].map(
      (fault) => `${nameOf(object)} ${fault}`,
    );
  });
}
