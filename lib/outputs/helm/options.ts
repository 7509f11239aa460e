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

/** A value of the maintainer's own. With none of `env`, `flag`, `field` and `objects`, it is for the maintainer's templates. */
export interface HelmValue {
  /**
   * What it does, for values.yaml and the README.
   * @default - a sentence that says what it sets
   */
  readonly description?: string;
  /**
   * Its value in values.yaml.
   * A setting that names the namespace, or differs between the scopes, stays in the template and is used while the
   * value is null.
   * @default - what the source has there; true for `objects`; else null, which sets nothing
   */
  readonly default?: unknown;
  /**
   * JSON Schema for it, such as `{enum: [debug, info]}`.
   * @default - the type of its default
   */
  readonly schema?: Readonly<Record<string, unknown>>;
  /**
   * The environment variable that it sets.
   * @default - none
   */
  readonly env?: string;
  /**
   * The flag that it sets, with its dashes.
   * The source's spelling is kept: `--flag=x`, `--flag x`, or `--flag` alone for true.
   * @default - none
   */
  readonly flag?: string;
  /**
   * The field that it sets, as a JSON pointer. One that ends in `/-` adds the value's items to a list.
   * `/metadata/annotations` and `/metadata/labels` add the value's entries, but replace none of the source's labels. It
   * cannot be in a CRD, or be a whole field that other values need, such as `args`, `env`, `volumes` or a selector.
   * @default - none
   */
  readonly field?: string;
  /**
   * The object that has the variable, flag or field, as `Kind/name`.
   * @default - the manager's Deployment
   */
  readonly object?: string;
  /**
   * The container that has the variable or flag.
   * @default - the object's main container
   */
  readonly container?: string;
  /**
   * Objects that are installed only while the value is true, each as `Kind/name`. `*` in a name matches any text.
   * @default - none
   */
  readonly objects?: readonly string[];
}

/** An earlier value whose settings are not those of the value that it sets, such as a boolean that became a word. */
export interface HelmRenamedValue {
  /** The name of the value that it sets. */
  readonly to: string;
  /** Each of its settings, with what that becomes, such as `{true: namespaced, false: cluster}`. Any other is refused. */
  readonly map: Readonly<Record<string, unknown>>;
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
   * Where `opsynth push` publishes the chart, as `oci://HOST/PATH`. The chart's name is added to it.
   * @default - the chart is not pushed
   */
  readonly repository?: string;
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
   * `false` brings them back into the operator's chart, where that can hold them.
   * @default - only where that is needed, or where the output folder has them there already
   */
  readonly separateCrds?: boolean;
  /**
   * Words to find the chart by.
   * @default - the bundle's, else none
   */
  readonly keywords?: readonly string[];
  /**
   * The addresses of its source code.
   * @default - none
   */
  readonly sources?: readonly string[];
  /**
   * The versions of Kubernetes that Helm may install it on, such as `>=1.29.0-0`.
   * @default - any
   */
  readonly kubeVersion?: string;
  /**
   * Further annotations in Chart.yaml, such as Artifact Hub's.
   * @default - none
   */
  readonly annotations?: Readonly<Record<string, string>>;
  /**
   * Values of your own, by their dotted names.
   * @default - none
   */
  readonly values?: Readonly<Record<string, HelmValue>>;
  /**
   * The path of a folder of further templates, which are copied into the chart.
   * Hidden files are left out, and a NOTES.txt follows the chart's own notes. No other file or `define` may have a name
   * that the chart uses. Text files that they read through `.Files` are copied from the folder that holds this one.
   * @default - none
   * @path
   */
  readonly templates?: string;
  /**
   * The path of a Markdown file whose text goes into the chart's README.
   * @default - none
   * @path
   */
  readonly readme?: string;
  /**
   * Other names for objects in the chart, by `Kind/name`. A name may hold `{release}`, `{name}`, `{fullname}` and `{namespace}`.
   * CRDs, APIServices and Namespaces cannot be renamed. A chart of CRDs does not know the operator's release, so the
   * Service and Certificate of a conversion webhook there may hold only `{namespace}`.
   * @default - objects have the names of the combined YAML
   */
  readonly names?: Readonly<Record<string, string>>;
  /**
   * The labels by which workloads select their pods in the chart, by `Kind/name`. Their values may hold what `names` may.
   * A Service for that workload alone gets the same selector, so that it reaches old and new pods during the upgrade.
   * NetworkPolicies, disruption budgets and affinity rules keep selecting the same pods.
   * @default - workloads have the selectors of the combined YAML
   */
  readonly selectors?: Readonly<Record<string, Readonly<Record<string, string>>>>;
  /**
   * The values of an earlier chart that keep working, each with the name of the value that it sets.
   * That may be a group such as `image`, or a key such as `strategy.type`. An old value wins over the new one unless it
   * is empty, and the later of two old names wins. An old name may be a key of `global`, or one of this chart's own
   * values, which users can then set only under another old name.
   * @default - none
   */
  readonly renamedValues?: Readonly<Record<string, string | HelmRenamedValue>>;
  /**
   * The values of an earlier chart that are accepted and do nothing. Helm's notes name any that is set.
   * @default - none: an unknown value is refused
   */
  readonly ignoredValues?: readonly string[];
  /**
   * Keep the Namespace in a release whose earlier chart created it, so that the upgrade does not delete it.
   * It keeps its labels, and gets `helm.sh/resource-policy: keep`. A new install is not affected.
   * @default false
   */
  readonly keepNamespace?: boolean;
}
