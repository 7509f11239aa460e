/** Makes the output folder a kustomize base, whose namespace an overlay can change without leaving a reference behind. */
import { at, isObject, type JsonObject, type Path } from '../../base/json';
import { toYaml } from '../../base/write-yaml';
import { groupOf, type Manifest } from '../../kube/manifest';
import { podTemplateOf } from '../../kube/pods';
import type { Operator } from '../../operator/operator';
import type { Rendering } from '../../operator/rendering';
import { Elsewhere } from '../elsewhere';
import { HEADER, type Files } from '../output';

const DELIMITERS = ['.', '/', '=', ':', ',', ' ', '"', "'", '\n'];

function kustomization(resource: string): string {
  return (
    HEADER + toYaml({ apiVersion: 'kustomize.config.k8s.io/v1beta1', kind: 'Kustomization', resources: [resource] })
  );
}

export function kustomizeFiles(operator: Operator, base: Rendering, combinedFile: string): Files {
  const files: Files = new Map([['kustomization.yaml', kustomization(combinedFile)]]);
  const inhabitants = base.objects.filter(({ metadata }) => metadata.namespace === base.namespace);
  const anchor = inhabitants.find(podTemplateOf) ?? inhabitants[0];
  if (!anchor) return files;
  const source = { ...selectorOf(anchor), fieldPath: 'metadata.namespace' };
  const elsewhere = new Elsewhere(base, (namespace) => operator.render({ namespace }));
  const targets = base.objects.flatMap((object) => targetsIn(object, elsewhere));
  const transformer = {
    apiVersion: 'builtin',
    kind: 'ReplacementTransformer',
    metadata: { name: 'relocate' },
    replacements: targets.length > 0 ? [{ source, targets }] : [],
  };
  return files
    .set('relocate/kustomization.yaml', kustomization('replacements.yaml'))
    .set('relocate/replacements.yaml', HEADER + toYaml(transformer));
}

/** kustomize also matches the name and namespace that an object had in the base. */
function selectorOf(object: Manifest): JsonObject {
  return {
    group: groupOf(object) || undefined,
    kind: object.kind,
    name: object.metadata.name,
    namespace: object.metadata.namespace,
  };
}

/** One target for each place where the namespace stands whole, or between two like delimiters. Names stay: other fields refer to them. */
function targetsIn(object: Manifest, elsewhere: Elsewhere): JsonObject[] {
  return elsewhere.placesIn(object).flatMap(({ path, text }) => {
    if (typeof at(object, ...path) !== 'string') return [];
    const target = { select: selectorOf(object), fieldPaths: [fieldPathOf(object, path)] };
    if (text === elsewhere.namespace) return [target];
    return DELIMITERS.flatMap((delimiter) =>
      text
        .split(delimiter)
        .flatMap((part, index) => (part === elsewhere.namespace ? [{ ...target, options: { delimiter, index } }] : [])),
    );
  });
}

/** Containers and variables go by name, since an overlay's patches reorder them. */
function fieldPathOf(object: Manifest, path: Path): string {
  return path
    .map((step, depth) => {
      if (typeof step === 'string') return step.includes('.') ? `[${step}]` : step;
      const item = at(object, ...path.slice(0, depth + 1));
      const byName =
        ['containers', 'initContainers', 'env'].includes(String(path[depth - 1])) &&
        isObject(item) &&
        /^[\w-]+$/.test(String(item.name));
      return byName ? `[name=^${String(item.name)}$]` : String(step);
    })
    .join('.');
}
