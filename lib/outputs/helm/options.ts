export interface HelmMaintainer {
  /** A person's or a team's name. */
  readonly name: string;
  /**
   * Where to write to them.
   * @default - none
   */
  readonly email?: string;
  /**
   * Their web page.
   * @default - none
   */
  readonly url?: string;
}

export interface HelmOptions {
  /**
   * The chart's name.
   * @default - the operator's
   */
  readonly name?: string;
  /**
   * The chart's own version, in the form 1.2.3.
   * @default - the operator's, or 0.0.0 where that is unknown
   */
  readonly version?: string;
  /**
   * One sentence about the chart.
   * @default - the bundle's, else a plain one
   */
  readonly description?: string;
  /**
   * The address of the project's web page.
   * @default - none
   */
  readonly home?: string;
  /**
   * The address of an SVG or PNG image.
   * @default - none
   */
  readonly icon?: string;
  /**
   * Who looks after the chart.
   * @default - nobody is named
   */
  readonly maintainers?: readonly HelmMaintainer[];
  /**
   * Put the CRDs in a chart of their own even where one chart could hold everything.
   * @default false
   */
  readonly separateCrds?: boolean;
}
