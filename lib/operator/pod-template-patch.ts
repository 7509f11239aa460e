/** Any part of a PodTemplateSpec. Lists merge by their keys, as in a strategic merge patch, and `null` removes. */
export interface PodTemplatePatch {
  /** Labels and annotations of the pods. */
  readonly metadata?: Readonly<Record<string, unknown>>;
  /** Any part of a PodSpec. */
  readonly spec?: Readonly<Record<string, unknown>>;
}
