import type { Manifest } from '../../../kube/object/manifest';
import type { OperatorOptions } from '../../options/options';
import { patchesInTurn, type PodTemplatePatch } from '../../options/pod-template-patch';

/** The patches that will be applied to the manager's pods, for a stage that runs before them. The one that wins is first. */
export function patchesOfManager(
  { allPods, podTemplate, deployments = {} }: OperatorOptions,
  { metadata }: Manifest,
): PodTemplatePatch[] {
  const own = Object.hasOwn(deployments, metadata.name) ? deployments[metadata.name]!.podTemplate : undefined;
  return [allPods, podTemplate, own].flatMap(patchesInTurn).reverse();
}
