/** The keys of `outputs.olm`. */

export interface OlmMaintainer {
  readonly name: string;
  readonly email: string;
}

export interface OlmLink {
  readonly name: string;
  readonly url: string;
}

export interface OperatorHubOptions {
  /**
   * The GitHub users whose pull requests for this operator are merged without another review. Setting it writes ci.yaml.
   * Without it, a later release has no ci.yaml, so that copying the folder does not overwrite your settings.
   * @default - none; ci.yaml is written for a first release only
   */
  readonly reviewers?: readonly string[];
}

export interface OlmOptions {
  /**
   * The package's name.
   * @default - the operator's name
   */
  readonly package?: string;
  /**
   * The channels that the release joins.
   * @default - the source bundle's, else `stable`, or the previous catalog's default channel where it has no `stable`; `candidate` for a prerelease
   */
  readonly channels?: readonly string[];
  /**
   * The channel of a Subscription that names none.
   * @default - the previous catalog's, else the source bundle's, else the first of `channels`
   */
  readonly defaultChannel?: string;
  /**
   * Where the images will be pushed: `<imageRepository>/<package>-bundle:v<version>` and `<imageRepository>/<package>-catalog`.
   * @default - only the bundles are written, with a warning
   */
  readonly imageRepository?: string;
  /**
   * The image that the catalog is built on. It must have `/bin/opm`.
   * It also needs a writable `/tmp`. The catalog is pushed for each of its Linux platforms, and the catalog's digest
   * depends on it, so give a digest if its tag can move.
   * @default "quay.io/operator-framework/opm:v1.73.0"
   */
  readonly catalogBaseImage?: string;
  /**
   * What is published already: a catalog, as a folder outside the output folder or `oci://image`, or folders that hold bundles.
   * The new catalog keeps all that an earlier one has, other packages included. Folders may be laid out like
   * OperatorHub's `operators/`. Their channels come from each bundle's annotations, and their edges from its
   * ClusterServiceVersion. Where those do not lead to a channel's newest release, each release replaces the version
   * before it.
   * @default - the catalog holds this release alone
   */
  readonly previous?: string | readonly string[];
  /**
   * The release that this one upgrades, as a version or a bundle's name.
   * @default - the head of each channel
   */
  readonly replaces?: string;
  /**
   * Releases that nobody should install on the way to this one, as versions or bundles' names.
   * If a channel's newest release is among them, this one replaces the release before that. A backport leaves out
   * whatever `replaces`, `skips` and `skipRange` say of later releases.
   * @default - none
   */
  readonly skips?: readonly string[];
  /**
   * The versions that may upgrade straight to this one, such as `>=1.2.0 <1.4.0`.
   * @default - none
   */
  readonly skipRange?: string;
  /**
   * The install modes that the bundle claims.
   * The manager's setting for watched namespaces is filled from the annotation `olm.targetNamespaces`. A source bundle
   * loses the modes that cannot work because its pods never read that, unless the newest release in `previous` has
   * them.
   * @default - those that the operator shows it can do
   */
  readonly installModes?: readonly ('AllNamespaces' | 'OwnNamespace' | 'SingleNamespace' | 'MultiNamespace')[];
  /**
   * `olm` lets OLM create the webhooks and their certificates. `extras` keeps both as the YAML has them, outside the bundle.
   * OLM drops `namespaceSelector` and `matchConditions`, names webhook configurations itself, and issues only `tls.crt`
   * and `tls.key`. Webhooks that this would break stay outside the bundle, unless this is `olm`, `operatorHub` is set,
   * or the previous release's bundle had webhooks.
   * @default - `olm`, for each Deployment whose webhooks OLM can serve as they are
   */
  readonly webhooks?: 'olm' | 'extras';
  /**
   * CRDs, by name or API group, that may leave the package which owned them in the previous catalog.
   * @default - none
   */
  readonly moveCrds?: readonly string[];
  /**
   * Further images that a mirror needs, by a name for each.
   * @default - those that containers and their settings name
   */
  readonly relatedImages?: Readonly<Record<string, string>>;
  /**
   * The path of a ClusterServiceVersion that gives the listing and the descriptors, in place of a source bundle's.
   * It may be a folder or a kustomization that has one, such as operator-sdk's `config/manifests`.
   * The bundle also takes its annotations, related images, `skips` and `olm.skipRange`, and its `replaces` while
   * `previous` has no earlier release. The other keys here override it. A kustomization is built, and its custom
   * resources become the examples.
   * @default - none
   * @path
   */
  readonly baseCsv?: string;
  /**
   * The name that a catalog shows.
   * @default - the source bundle's, else the package's name in words
   */
  readonly displayName?: string;
  /**
   * What the operator does, in Markdown.
   * @default - the source bundle's, else a sentence that names its kinds
   */
  readonly description?: string;
  /**
   * The path of a PNG, SVG, JPEG or GIF file.
   * @default - the source bundle's icon, else none
   * @path
   */
  readonly icon?: string;
  /**
   * Who publishes the operator.
   * @default - the source bundle's, else the display name
   */
  readonly provider?: string;
  /**
   * Whom to write to.
   * @default - the source bundle's, else none
   */
  readonly maintainers?: readonly OlmMaintainer[];
  /**
   * Pages about the operator.
   * @default - the source bundle's, else none
   */
  readonly links?: readonly OlmLink[];
  /**
   * OperatorHub's categories, such as `Database`.
   * @default - the source bundle's, else none
   */
  readonly categories?: readonly string[];
  /**
   * Words to find the operator by.
   * @default - the source bundle's, else none
   */
  readonly keywords?: readonly string[];
  /**
   * The oldest Kubernetes that OLM may install it on, such as `1.29.0`.
   * @default - the source bundle's, else any
   */
  readonly minKubeVersion?: string;
  /**
   * Custom resources that a console offers as a start, or the path of a file, folder or kustomization that has them.
   * A generated example has the required fields with placeholder values, and may not be valid as it is.
   * @default - the source bundle's, else one for each CRD
   * @path
   */
  readonly examples?: string | readonly (string | Readonly<Record<string, unknown>>)[];
  /**
   * Further annotations of the ClusterServiceVersion, such as `capabilities` or `repository`.
   * @default - the source bundle's
   */
  readonly annotations?: Readonly<Record<string, string>>;
  /**
   * Further entries of metadata/annotations.yaml and labels of the bundle's image, such as `com.redhat.openshift.versions`.
   * @default - the source bundle's
   */
  readonly bundleAnnotations?: Readonly<Record<string, string>>;
  /**
   * When the release was made, such as `2026-01-31T12:00:00Z`.
   * It never comes from the clock. Set it here if you commit the output, since `build --check` would otherwise need the
   * same SOURCE_DATE_EPOCH. A version that is in `previous` keeps the time that it was released with.
   * @default - SOURCE_DATE_EPOCH, else that of `baseCsv`, else none
   */
  readonly createdAt?: string;
  /**
   * Where NetworkPolicies go. OLM before v0.32.0 fails to install a bundle that has one.
   * @default - `extras`, unless the source bundle or the previous release holds one
   */
  readonly networkPolicies?: 'bundle' | 'extras';
  /**
   * Check the bundle as OperatorHub's pipeline does, and write `operators/NAME/VERSION/` for a pull request there.
   * @default - neither
   */
  readonly operatorHub?: OperatorHubOptions;
}
