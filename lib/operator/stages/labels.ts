/** Labels for every object. */
import { atOption, OpsynthError } from '../../base/errors';
import { at, ensureObject, isObject, objectAt, type JsonObject } from '../../base/json';
import { edited, isCrd, isKind, nameOf, type Manifest } from '../../kube/object/manifest';
import { podLabelsOf, podTemplateOf } from '../../kube/workloads/pods';
import { selects } from '../../kube/workloads/selectors';
import type { Transform } from '../pipeline/rendering';

/** The labels of the cdk8s chart, which cdk8s gives every object that does not have its own. */
export const withChartLabels: Transform = (objects, { chartLabels }) => {
  if (Object.keys(chartLabels).length === 0) return objects;
  return objects.map((object) =>
    edited(object, ({ metadata }) => (metadata.labels = { ...chartLabels, ...metadata.labels })),
  );
};

/** `labels`, on every object and every pod. No selector changes, since most cannot change once they are installed. */
export const withLabels: Transform = (objects, { options: { labels = {} } }) => {
  if (Object.keys(labels).length === 0) return objects;
  requireSameSelections(objects, labels);
  return objects.map((object) =>
    edited(object, (copy) => {
      for (const holder of [copy, podTemplateOf(copy) ?? copy]) {
        Object.assign(ensureObject(holder, 'metadata', 'labels'), labels);
      }
    }),
  );
};

/** Every LabelSelector below a value, apart from those of nodes. */
function selectorsIn(value: unknown): unknown[] {
  if (typeof value !== 'object' || value === null) return [];
  if (isObject(value) && (value.matchLabels ?? value.matchExpressions)) return [value];
  return Object.entries(value).flatMap(([key, item]) => (key === 'nodeAffinity' ? [] : selectorsIn(item)));
}

/** The selector by which a Service or a workload finds its pods. */
function podSelectorOf(object: Manifest): unknown {
  const selector = objectAt(object, 'spec', 'selector');
  if (isKind(object, 'Service') || object.kind === 'ReplicationController') {
    return selector && { matchLabels: selector };
  }
  return podTemplateOf(object) && selector;
}

function requireSameSelections(objects: readonly Manifest[], labels: Readonly<Record<string, string>>): void {
  const pods = objects
    .filter(podTemplateOf)
    .map((object) => ({ object, own: podLabelsOf(object), name: `the pods of ${nameOf(object)}` }));
  const overwritten = [
    ...pods,
    ...objects.map((object) => ({ object, own: object.metadata.labels ?? {}, name: nameOf(object) })),
  ].filter(({ own }) => Object.entries(labels).some(([key, value]) => (at(own, key) ?? value) !== value));
  const differs = (selector: unknown, own: JsonObject): boolean =>
    selects(selector, own) !== selects(selector, { ...own, ...labels });
  for (const selecting of objects.filter((object) => !isCrd(object))) {
    const ofPods = podSelectorOf(selecting);
    const near = ofPods ? pods.filter(({ object }) => object.metadata.namespace === selecting.metadata.namespace) : [];
    const selectors = overwritten.length > 0 ? selectorsIn(selecting) : [];
    const changed =
      near.find(({ own }) => differs(ofPods, own)) ??
      overwritten.find(({ own }) => selectors.some((selector) => selects(selector, own) && differs(selector, own)));
    if (!changed) continue;
    const text = JSON.stringify([ofPods, selectors]);
    const key = Object.keys(labels).find(
      (one) => text.includes(JSON.stringify(one)) && at(changed.own, one) !== labels[one],
    );
    throw new OpsynthError(
      atOption('labels', String(key)),
      `this label would change whether ${nameOf(selecting)} selects ${changed.name}`,
      'use a key that no selector has',
    );
  }
}
