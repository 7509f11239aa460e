/** The options of `Operator`, which are also the keys of opsynth.yaml. opsynth.schema.json is generated from them. */
import type { Acceptance } from '../../diagnostics/accept';
import type { GrpcServerOptions } from '../grpc/options';
import type { Exclusion, Patch } from './change-options';
import type { PodTemplatePatch } from './pod-template-patch';

export type { PodTemplatePatch };

export type Scope = 'cluster' | 'namespaced';

export type CertificateProvider = 'cert-manager' | 'openshift' | 'none';

export interface DeploymentOptions {
  /**
   * The number of pods.
   * @default - the source's
   * @asType integer
   * @minimum 0
   * @maximum 2147483647
   */
  readonly replicas?: number;
  /**
   * Changes to this Deployment's pods.
   * @default - none
   */
  readonly podTemplate?: PodTemplatePatch;
}

export interface WatchOptions {
  /**
   * The namespaces that a namespaced install manages.
   * @default - its own, unless the source names others
   */
  readonly namespaces?: readonly string[];
  /**
   * The environment variable that tells the manager what to watch.
   * @default - the one that the source has, else WATCH_NAMESPACE
   */
  readonly env?: string;
  /**
   * The flag that tells the manager what to watch, such as `--namespace`.
   * @default - a variable is used
   */
  readonly arg?: string;
  /**
   * Confine a manager that has no such setting, with a sidecar that narrows its API calls to one namespace.
   * @default false
   */
  readonly proxy?: boolean;
  /**
   * The image that runs the proxy: any with Node.js 20 or later.
   * @default - a pinned official Node.js image
   */
  readonly proxyImage?: string;
}

export interface ImageOptions {
  /**
   * A registry that holds copies of all the images: a host, with a port and a path where needed. Or a mapping from a
   * host or a path prefix to its mirror, where the longest prefix wins and `*` stands for every other host.
   * @default - images stay where the source has them
   */
  readonly registry?: string | Readonly<Record<string, string>>;
  /**
   * Images to use in place of others, by the old one's name. With a tag or digest, that name stands for one version alone.
   * A new name alone keeps the old tag and digest.
   * @default - none
   */
  readonly replace?: Readonly<Record<string, string>>;
  /**
   * The images of containers, by `CONTAINER` or `WORKLOAD/CONTAINER`. Whatever else names such a container's old image gets the new one too.
   * @default - none
   */
  readonly containers?: Readonly<Record<string, string>>;
  /**
   * The names of Secrets with a login for the registry, which are added to every workload and ServiceAccount.
   * @default - none
   */
  readonly pullSecrets?: readonly string[];
  /**
   * Whether every image gets a digest beside its tag. A project file looks each up once, and keeps it in opsynth.lock. In
   * code, give them all under `digests`.
   * @default false
   */
  readonly pin?: boolean;
  /**
   * Digests to add, each by its image's name and tag, as they are after `replace` and before `registry`.
   * @default - none
   */
  readonly digests?: Readonly<Record<string, string>>;
}

export interface CrdOptions {
  /**
   * The CRDs to keep, by name or API group; `*` matches any text.
   * @default - all
   */
  readonly include?: readonly string[];
  /**
   * Whether schemas keep their descriptions, which `kubectl explain` shows.
   * @default true
   */
  readonly descriptions?: boolean;
}

export interface OperatorOptions {
  /**
   * The operator's name, which names the output file, the chart and the package.
   * @default - the bundle's package, the Helm release, or the manager's Deployment without '-controller-manager'
   */
  readonly name?: string;
  /**
   * The operator's version.
   *
   * The chart and the bundle get it, and the build warns if the manager's image has another.
   * @default - the bundle's, a chart's `appVersion`, or the manager's version label or image tag
   */
  readonly version?: string;
  /**
   * The namespace to install into. Every reference to the source's namespace moves with it.
   * @default - the source's
   */
  readonly namespace?: string;
  /**
   * Whether the output holds the Namespace. Turn it off when something else owns the namespace.
   * @default - true, unless the source has no Namespace and is not moved
   */
  readonly createNamespace?: boolean;
  /**
   * `namespaced` gives Roles in place of ClusterRoles, and narrows the watch setting and the webhooks to match.
   * @default - as the source has it
   */
  readonly scope?: Scope;
  /**
   * In a namespaced install, keep the grants that no Role can give, in ClusterRoles named after the namespace.
   * A bundle keeps its whole `clusterPermissions`, as under OLM.
   * @default - false, except for a bundle with no `scope`, which installs as OLM would
   */
  readonly keepClusterRules?: boolean;
  /**
   * What a namespaced install watches, and how its manager is told.
   * @default - its own namespace, through WATCH_NAMESPACE
   */
  readonly watch?: WatchOptions;
  /**
   * The name of the manager's Deployment.
   * @default - inferred where it can be, else asked for when needed
   */
  readonly primaryDeployment?: string;
  /**
   * Changes to the pods of the primary Deployment.
   * @default - none
   */
  readonly podTemplate?: PodTemplatePatch;
  /**
   * Changes to Deployments, by name.
   * @default - none
   */
  readonly deployments?: Readonly<Record<string, DeploymentOptions>>;
  /**
   * Changes to the pods of every workload. Tolerations and pull secrets are appended.
   * @default - none
   */
  readonly allPods?: PodTemplatePatch;
  /**
   * Labels for every object and every pod. It is an error to change a label that something selects on.
   * @default - none
   */
  readonly labels?: Readonly<Record<string, string>>;
  /**
   * Objects to leave out.
   * @default - none
   * @merge append
   */
  readonly exclude?: readonly Exclusion[];
  /**
   * Changes to any objects, applied in order and before images are mirrored.
   * @default - none
   * @merge append
   */
  readonly patches?: readonly Patch[];
  /**
   * Where images are pulled from.
   * @default - as in the source
   */
  readonly images?: ImageOptions;
  /**
   * A gRPC server to run with the manager, with its Service and NetworkPolicy.
   * @default - none
   */
  readonly grpcServer?: GrpcServerOptions;
  /**
   * What issues the certificates of webhooks and APIServices.
   *
   * `cert-manager` gives each Service a self-signed Issuer and a Certificate. It injects one CA into a whole webhook
   * configuration, so Services that share one also share an Issuer: the source's, or a new `<name>-webhook-ca`.
   *
   * `openshift` uses the service CA, which refuses to write a Secret that it did not create. So that a live install can switch,
   * the Secret gets the suffix `-openshift`, also in the pods that mount it. A program that reads it by name must be told.
   *
   * Issuers and CA Certificates that served only a Certificate which is left out are left out with it.
   * @default - the source's own, else cert-manager
   */
  readonly certificates?: CertificateProvider;
  /**
   * Which CRDs are kept, and how much of them.
   * @default - all, whole
   */
  readonly crds?: CrdOptions;
  /**
   * Objects that a program finds by a name that is compiled into it. A kustomize overlay gives them no prefix, suffix or hash.
   * @default - none
   */
  readonly fixedNames?: readonly { readonly kind: string; readonly name: string }[];
  /**
   * Warnings that need no change. They are not printed, and do not fail a strict build.
   * @default - none
   * @merge append
   */
  readonly accept?: readonly Acceptance[];
}
