/** Applies `podTemplate` and `deployments`, and refuses a result that cannot run. */
import { atOption, OpsynthError, within, type Place } from '../../../base/errors';
import { ensureObject } from '../../../base/json';
import type { Warn } from '../../../diagnostics/warning';
import { edited, isKind, nameOf, type Manifest } from '../../../kube/object/manifest';
import { strategicMerge } from '../../../kube/object/strategic-merge';
import { podTemplateOf, servesPodsOf } from '../../../kube/workloads/pods';
import { patchesInTurn, type PodTemplatePatch } from '../../options/pod-template-patch';
import { findManagerWorkload, requireDeployment, requireManager } from '../../pipeline/infer';
import type { Transform } from '../../pipeline/rendering';
import { checkPodFields, checkPods } from './check-pods';

export const withPodTemplates: Transform = (given, context) => {
  const { podTemplate, deployments = {} } = context.options;
  let objects = given;
  const change = (old: Manifest, patch: PodTemplatePatch | undefined, place: Place, replicas?: number): void => {
    const patched = patch ? patchPodTemplate(old, patch, place, context.warn) : old;
    requireServices(objects, old, patched, place);
    const scaled =
      replicas === undefined ? patched : edited(patched, (copy) => (ensureObject(copy, 'spec').replicas = replicas));
    objects = objects.map((object) => (object === old ? scaled : object));
  };
  if (podTemplate && Object.keys(podTemplate).length > 0) {
    change(
      findManagerWorkload(objects, context) ?? requireManager(objects, context, 'podTemplate'),
      podTemplate,
      atOption('podTemplate'),
    );
  }
  for (const [name, options] of Object.entries(deployments)) {
    change(
      requireDeployment(objects, name, context.namespace, 'deployments'),
      options.podTemplate,
      atOption('deployments', name, 'podTemplate'),
      options.replicas,
    );
  }
  return objects;
};

export function patchPodTemplate(
  workload: Manifest,
  patch: PodTemplatePatch,
  place: string | Place,
  warn: Warn,
): Manifest {
  return patchesInTurn(patch).reduce((before, step) => patchOnce(before, step, place, warn), workload);
}

function patchOnce(workload: Manifest, patch: PodTemplatePatch, place: string | Place, warn: Warn): Manifest {
  checkPodFields(patch, place, warn);
  const patched = edited(workload, (copy) => {
    const template = podTemplateOf(copy)!;
    const merged = strategicMerge(template, { ...patch }, 'core.v1.PodTemplateSpec', { place, style: 'pods' });
    Object.assign(template, { metadata: undefined, spec: undefined }, merged);
    for (const key of ['metadata', 'spec']) if (template[key] === undefined) delete template[key];
  });
  checkPods(workload, patched, place, warn);
  return patched;
}

export function requireServices(objects: readonly Manifest[], old: Manifest, patched: Manifest, place: Place): void {
  const orphan = objects.find(
    (object) => isKind(object, 'Service') && servesPodsOf(object, old) && !servesPodsOf(object, patched),
  );
  if (!orphan) return;
  throw new OpsynthError(
    within(place, 'metadata', 'labels'),
    `${nameOf(orphan)} would no longer select the pods`,
    'keep the labels of its selector',
  );
}
