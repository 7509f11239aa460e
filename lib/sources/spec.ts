/** How users name a source. */
import type { CatalogSource } from './catalog/source';

/** A Helm chart, which the `helm` on PATH renders. */
export interface ChartSource {
  /**
   * A folder, a `.tgz` file or its URL, `oci://host/path`, or the name of a chart in `repo`.
   * @path
   */
  readonly chart: string;
  /**
   * The URL of the repository that holds the chart.
   * @default - `chart` says where it is
   */
  readonly repo?: string;
  /**
   * A version or a range, such as `~1.4`, of a chart in a repository or a registry.
   * @default - the newest that is not a prerelease
   */
  readonly version?: string;
  /**
   * Files of values. A later one overrides an earlier one.
   * @default - none
   * @path
   */
  readonly valuesFiles?: readonly string[];
  /**
   * Values, which override those of `valuesFiles`. A `null` deletes one of the chart's defaults.
   * @default - none
   */
  readonly values?: { readonly [key: string]: unknown };
  /**
   * The name of the release, from which most charts make the names of their objects.
   * @default - the chart's name
   */
  readonly releaseName?: string;
  /**
   * The Kubernetes version that the templates see.
   * @default "1.34.0"
   */
  readonly kubeVersion?: string;
  /**
   * Further APIs that the templates see in the cluster, as `group/version` or `group/version/Kind`.
   * @default - those of Kubernetes, and of the chart's `crds` folder
   */
  readonly apiVersions?: readonly string[];
}

/** A file of manifests on a web server. */
export interface UrlSource {
  /** Its address, starting with `https://`. */
  readonly url: string;
  /**
   * The SHA-256 that its content must have, as 64 hex digits.
   * @default - whatever it has when it is first locked
   */
  readonly sha256?: string;
}

/** A path, a URL or an `oci://` image, each recognised by its content; a package of a catalog; a chart; or a URL with a checksum. */
export type OneSource = string | CatalogSource | ChartSource | UrlSource;

/** One source, or a list whose objects make one operator. */
export type SourceSpec = OneSource | readonly OneSource[];

export function isWebAddress(location: string): boolean {
  return /^https?:\/\//i.test(location);
}

export function isArchiveName(location: string): boolean {
  return /\.(?:tgz|tar\.gz)(?:$|\?)/i.test(location);
}
