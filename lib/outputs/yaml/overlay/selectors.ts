/** The selectors that an overlay's common labels would break, since the pods that they select do not get those labels. */
import { at, isObject, listAt, objectAt, type JsonObject, type Path } from '../../../base/json';
import { isKind, type Manifest } from '../../../kube/object/manifest';
import { podLabelsOf } from '../../../kube/workloads/pods';
import { selects } from '../../../kube/workloads/selectors';

export interface ForeignSelector {
  /** Of the map of labels. */
  readonly path: Path;
  /** Undefined for a Service that has no selector, to which kustomize would give one. */
  readonly labels?: JsonObject;
}

const POD = 'spec.template.spec';
const AFFINITIES = ['podAffinity', 'podAntiAffinity'].flatMap((kind) => [
  `${POD}.affinity.${kind}.preferredDuringSchedulingIgnoredDuringExecution.*.podAffinityTerm.labelSelector`,
  `${POD}.affinity.${kind}.requiredDuringSchedulingIgnoredDuringExecution.*.labelSelector`,
]);
const SCHEDULING = [...AFFINITIES, `${POD}.topologySpreadConstraints.*.labelSelector`];

/** The label selectors that kustomize adds to, apart from a workload's own. */
const SELECTORS = new Map([
  ['NetworkPolicy', ['spec.podSelector', 'spec.ingress.*.from.*.podSelector', 'spec.egress.*.to.*.podSelector']],
  ['PodDisruptionBudget', ['spec.selector']],
  ['Deployment', SCHEDULING],
  ['StatefulSet', SCHEDULING],
]);

/** The paths that a pattern gives in an object, where `*` is each item of a list. */
export function expand(object: unknown, pattern: readonly string[]): Path[] {
  return pattern.reduce<Path[]>(
    (paths, step) =>
      paths.flatMap((path) =>
        (step === '*' ? [...listAt(object, ...path).keys()] : [step]).map((key) => [...path, key]),
      ),
    [[]],
  );
}

export function foreignSelectorsOf(object: Manifest, workloads: readonly Manifest[]): ForeignSelector[] {
  const isOurs = (selector: JsonObject): boolean =>
    workloads.some(
      (other) => other.metadata.namespace === object.metadata.namespace && selects(selector, podLabelsOf(other)),
    );
  if (isKind(object, 'Service')) {
    const labels = objectAt(object, 'spec', 'selector');
    return labels && isOurs({ matchLabels: labels }) ? [] : [{ path: ['spec', 'selector'], labels }];
  }
  const paths = (SELECTORS.get(object.kind) ?? []).flatMap((pattern) => expand(object, pattern.split('.')));
  return paths.flatMap((path) => {
    const selector = objectAt(object, ...path);
    const labels = selector?.matchLabels;
    if (!selector || !isObject(labels)) return [];
    const reachesOthers = Object.keys(labels).length === 0 || at(object, ...path.slice(0, -1), 'namespaceSelector');
    return reachesOthers || !isOurs(selector) ? [{ path: [...path, 'matchLabels'], labels }] : [];
  });
}
