import type { ObjectMeta, PodSpec } from '../../../imports/pod-types';

/**
 * Any part of a PodTemplateSpec. Lists merge by their keys, as in a strategic merge patch, and `null` removes.
 * @merge chain
 */
export interface PodTemplatePatch {
  /**
   * Labels and annotations of the pods.
   * @asType object
   */
  readonly metadata?: ObjectMeta;
  /**
   * Any part of a PodSpec.
   * @asType object
   */
  readonly spec?: PodSpec;
}

/**
 * The patches to apply in turn: one, or the `Chain` that the layers of a project file made.
 * @internal
 */
export function patchesInTurn(patch: PodTemplatePatch | undefined): PodTemplatePatch[] {
  return [patch ?? []].flat();
}
