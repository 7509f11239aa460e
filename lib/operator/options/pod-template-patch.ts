/**
 * Any part of a PodTemplateSpec. Lists merge by their keys, as in a strategic merge patch, and `null` removes.
 * @merge chain
 */
export interface PodTemplatePatch {
  /** Labels and annotations of the pods. */
  readonly metadata?: Readonly<Record<string, unknown>>;
  /** Any part of a PodSpec. */
  readonly spec?: Readonly<Record<string, unknown>>;
}

/**
 * The patches to apply in turn: one, or the `Chain` that the layers of a project file made.
 * @internal
 */
export function patchesInTurn(patch: PodTemplatePatch | undefined): PodTemplatePatch[] {
  return [patch ?? []].flat();
}
