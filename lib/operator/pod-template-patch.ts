/** Any part of a PodTemplateSpec. Lists merge by their keys, as in a strategic merge patch, and `null` removes. */
export interface PodTemplatePatch {
  /** Labels and annotations of the pods. */
  readonly metadata?: Readonly<Record<string, unknown>>;
  /** Any part of a PodSpec. */
  readonly spec?: Readonly<Record<string, unknown>>;
  /** A further patch, which is applied to the result of this one. */
  readonly next?: PodTemplatePatch;
}

/** @internal */
export function stepsOf(patch: PodTemplatePatch | undefined): PodTemplatePatch[] {
  const { next, ...first } = patch ?? {};
  return patch ? [first, ...stepsOf(next)] : [];
}
