export interface HelmOptions {
  /**
   * The chart's name.
   * @default - the operator's
   */
  readonly name?: string;
}
