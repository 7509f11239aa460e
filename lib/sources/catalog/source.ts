/** One package of a file-based catalog. */
export interface CatalogSource {
  /**
   * A folder, a file or `oci://image`; or a list of catalogs, of which the one with the highest priority that has a match is used.
   * @path
   */
  readonly catalog: string | readonly (string | PrioritizedCatalog)[];
  /** The package's name. */
  readonly package: string;
  /**
   * The channel to follow, or several.
   * @default - every channel, as in OLM v1
   */
  readonly channel?: string | readonly string[];
  /**
   * A version or a range, such as `~1.4` or `>=1.2, <2`.
   * @default - any version, prereleases included
   */
  readonly version?: string;
}

/** A catalog in a list of them. */
export interface PrioritizedCatalog {
  /**
   * A folder, a file or `oci://image`.
   * @path
   */
  readonly location: string;
  /**
   * The higher wins.
   * @default 0
   * @asType integer
   */
  readonly priority?: number;
}

export function catalogsOf({ catalog }: CatalogSource): PrioritizedCatalog[] {
  return [catalog].flat().map((entry) => (typeof entry === 'string' ? { location: entry } : entry));
}

export function channelList(channel: CatalogSource['channel']): string[] {
  return [channel ?? []].flat().sort();
}
