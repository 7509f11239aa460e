/** How a project file names a chart, and what opsynth.lock records of it. */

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
   * @default - those of Kubernetes, and of the CRDs of every operator in the environment
   */
  readonly apiVersions?: readonly string[];
}

/** Exactly one packaged chart on a server. */
export interface ChartRelease {
  /** Its name in `repo`, its `oci://` reference or its URL. */
  readonly chart: string;
  readonly repo?: string;
  readonly version: string;
  /** Of the archive; in a registry, of the manifest. */
  readonly digest: string;
  /** In a registry, the digest of the archive. */
  readonly contentDigest?: string;
}

/** A chart, or a kustomization that has charts. One on this machine has no version and no digest: git holds it. */
export interface ChartPin extends Partial<ChartRelease> {
  readonly kind: 'chart';
  readonly chart: string;
  /** The version of the Helm that rendered the committed output. */
  readonly helm?: string;
  /** The subcharts that had to be downloaded. */
  readonly dependencies?: readonly ChartRelease[];
}

export function isArchiveName(location: string): boolean {
  return /\.(?:tgz|tar\.gz)(?:$|\?)/i.test(location);
}
