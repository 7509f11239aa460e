/** What changes in an operator's objects because it is one of several in a cluster. */
import { at, ensureObject, isObject, stringAt, type JsonObject } from '../../base/json';
import { edited, groupKindOf, isKind, type Manifest } from '../../kube/object/manifest';
import { isHook } from '../../kube/ordering/hooks';
import { annotateIfAbsent, isStore, holdsData, protectFromPruning } from '../../kube/ordering/pruning';
import { podLabelsOf, podTemplateOf } from '../../kube/workloads/pods';
import { selects } from '../../kube/workloads/selectors';
import type { Rendering } from '../../operator/pipeline/rendering';

/** Has the operator's key as its value. */
const OWNER_LABEL = 'opsynth/operator';

/** The selectors that can be changed, by their keys in `spec`. A workload's cannot, and it leaves others' pods alone. */
const SELECTORS = new Map([
  ['/Service', 'selector'],
  ['policy/PodDisruptionBudget', 'selector'],
  ['networking.k8s.io/NetworkPolicy', 'podSelector'],
  ['monitoring.coreos.com/PodMonitor', 'selector'],
  ['monitoring.coreos.com/ServiceMonitor', 'selector'],
]);

type Install = Pick<Rendering, 'objects' | 'namespace'>;

export function objectsAmong(name: string, installs: ReadonlyMap<string, Install>, underArgoCd: boolean): Manifest[] {
  const own = installs.get(name)!;
  const others = [...installs].flatMap(([key, install]) => (key === name ? [] : install));
  const classes = new Set(
    others.flatMap(({ objects }) =>
      objects.filter(({ kind }) => kind === 'IngressClass').map(({ metadata }) => metadata.name),
    ),
  );
  return withOwnSelections(name, own, others).map((object) => {
    // Flux and Argo CD cannot tell an object that is removed from one that goes to another operator's folder.
    if (holdsData(object) && !isStore(object) && !isHook(object)) return edited(object, protectFromPruning);
    // To Argo CD an Ingress is healthy once its controller has given it an address, which may be in a later wave.
    if (!underArgoCd || object.kind !== 'Ingress' || classes.size === 0) return object;
    const wanted = stringAt(object, 'spec', 'ingressClassName');
    if (wanted !== undefined && !classes.has(wanted)) return object;
    return edited(object, (copy) => annotateIfAbsent(copy, 'argocd.argoproj.io/ignore-healthcheck', 'true'));
  });
}

/** Narrows each selector that matches both the operator's own pods and another's, as kubebuilder's `control-plane` does. */
function withOwnSelections(name: string, own: Install, others: readonly Install[]): Manifest[] {
  const [narrowed, labelled] = [new Set<Manifest>(), new Set<Manifest>()];
  for (const object of own.objects) {
    const selector = selectorOf(object);
    // An empty selector is meant for the whole namespace.
    if (!selector || Object.values(selector).every((part) => Object.keys(part ?? {}).length === 0)) continue;
    const selectedIn = ({ objects, namespace }: Install): Manifest[] =>
      objects.filter(
        (one) =>
          (one.metadata.namespace ?? namespace) === (object.metadata.namespace ?? own.namespace) &&
          (object.kind === 'ServiceMonitor'
            ? isKind(one, 'Service') && selects(selector, one.metadata.labels ?? {})
            : podTemplateOf(one) && selects(selector, podLabelsOf(one))),
      );
    const selected = selectedIn(own);
    if (selected.length === 0 || others.every((other) => selectedIn(other).length === 0)) continue;
    narrowed.add(object);
    for (const one of selected) labelled.add(one);
  }
  return own.objects.map((object) => {
    if (!narrowed.has(object) && !labelled.has(object)) return object;
    return edited(object, (copy) => {
      if (labelled.has(object)) ensureObject(podTemplateOf(copy) ?? copy, 'metadata', 'labels')[OWNER_LABEL] = name;
      if (narrowed.has(object)) ensureObject(selectorOf(copy)!, 'matchLabels')[OWNER_LABEL] = name;
    });
  });
}

/** As a LabelSelector whose `matchLabels` are the object's own, and no copy. */
function selectorOf(object: Manifest): JsonObject | undefined {
  const key = SELECTORS.get(groupKindOf(object));
  const selector = key && at(object, 'spec', key);
  if (!isObject(selector)) return undefined;
  return isKind(object, 'Service') ? { matchLabels: selector } : selector;
}
