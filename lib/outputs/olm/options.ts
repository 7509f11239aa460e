export interface OlmOptions {
  /**
   * The channels that the release joins.
   * @default ["stable"]
   */
  readonly channels?: readonly string[];
}
