/** What defines an operator, apart from the options that opsynth.yaml can also give. */
import type { Construct, IConstruct } from 'constructs';
import type {
  EnvFromSource,
  EnvVarSource,
  ResourceRequirements,
  Volume,
  VolumeMount,
} from '../../../imports/pod-types';
import type { Problem } from '../../base/errors';
import type { JsonObject } from '../../base/json';
import type { Manifest } from '../../kube/object/manifest';
import type { PolicyRule } from '../../kube/rbac/rules';
import type { OperatorOptions, Scope } from '../options/options';
import type { Hook } from '../webhook/options';

/** A variable's text, or where it comes from. An `EnvValue` of cdk8s-plus is one. */
export type EnvValue =
  | string
  | {
      readonly value?: string;
      /** @asType object */
      readonly valueFrom?: EnvVarSource;
    };

/** Variables by name. */
export type Env = Readonly<Record<string, EnvValue>>;

/** The manager of an operator that is written from scratch. Use `podTemplate` for anything else about its pod. */
export interface ManagerProps {
  readonly image: string;
  /** @default - the image's */
  readonly command?: readonly string[];
  /** @default - the image's */
  readonly args?: readonly string[];
  /** @default - none */
  readonly env?: Env;
  /**
   * Secrets and ConfigMaps whose keys all become variables.
   * @default - none
   * @asType array
   */
  readonly envFrom?: readonly EnvFromSource[];
  /**
   * @default - it requests 10m of CPU and 64Mi of memory, and has no limits
   * @asType object
   */
  readonly resources?: ResourceRequirements;
  /**
   * The pod's volumes.
   * @default - none
   * @asType array
   */
  readonly volumes?: readonly Volume[];
  /**
   * @default - none
   * @asType array
   */
  readonly volumeMounts?: readonly VolumeMount[];
  /**
   * The ports that it listens on, by name.
   * @default - none
   */
  readonly ports?: Readonly<Record<string, number>>;
  /**
   * The port that answers `/healthz` and `/readyz`.
   * @default - it is not probed
   */
  readonly healthPort?: number;
  /**
   * The Deployment's selector, which cannot change once it is installed.
   * @default - `app.kubernetes.io/name: <name>` and `control-plane: controller-manager`
   */
  readonly selector?: Readonly<Record<string, string>>;
  /** @default "RollingUpdate" */
  readonly strategy?: 'RollingUpdate' | 'Recreate';
}

/** The parts of an operator that are written in code. */
export interface OperatorParts {
  /**
   * Any objects: plain data, or constructs such as `Crd`, `GrpcServer` and those of cdk8s-plus. Such a construct
   * comes out once, through the operator, as does one that is made with the operator as its scope.
   * @default - none
   */
  readonly objects?: readonly (Manifest | IConstruct)[];
  /**
   * Gives the Deployment `<name>-controller-manager`, with a container called `manager`.
   * @default - the manager is among `objects`
   */
  readonly manager?: ManagerProps;
  /**
   * What the manager may do in the namespaces that it watches. They give its account, and a ClusterRole or Roles.
   * @default - the roles are among `objects`
   */
  readonly rules?: readonly PolicyRule[];
  /**
   * Whether the manager gets a Role for leases in its own namespace.
   * @default - true when there are `rules`
   */
  readonly leaderElection?: boolean;
  /**
   * Warnings to give along with the operator's own.
   * @default - none
   */
  readonly warnings?: readonly Problem[];
}

/**
 * What the construct's methods and its tree add to its props.
 * @internal
 */
export interface Added {
  readonly grants: readonly Grant[];
  readonly env: Env;
  readonly hooks: readonly Hook[];
  /** The objects of the chart that belong to no operator. */
  readonly neighbours: readonly Manifest[];
  /** Whether the chart has further operators, so that the neighbours follow the namespace of none. */
  readonly sharesChart: boolean;
  /** Whether the manager comes from someone's manifest, chart or bundle, which has settled its account and its lease. */
  readonly isPublished: boolean;
}

/** @internal */
export interface Grant {
  readonly rule: PolicyRule;
  /** Set where the rule is for one object. With no namespace, that is in the operator's. */
  readonly object?: { readonly namespace?: string };
}

/** Where and how an operator is being installed. */
export interface Install {
  readonly namespace: string;
  readonly scope: Scope;
  /** Empty in cluster scope. */
  readonly watchNamespaces: readonly string[];
  readonly keepClusterRules: boolean;
}

export interface OperatorProps extends OperatorOptions, OperatorParts {
  /**
   * For parts that depend on the namespace or the scope. It is called for each install that an output needs, since a
   * chart covers them all, and so must have no other effect. Constructs made in `scope` become part of the operator.
   * @default - none
   */
  readonly perInstall?: (scope: Construct, install: Install) => OperatorParts;
  /** What `loadSource` knows beyond the objects. Pass it on as it is: its content is private. */
  readonly sourceInfo?: SourceInfo;
}

export interface SourceInfo {
  /**
   * The namespace that the objects are written for.
   * @internal
   */
  readonly namespace?: string;
  /** @internal */
  readonly bundle?: BundleInfo;
  /**
   * A chart leaves its Namespace to `helm install --create-namespace`.
   * @internal
   */
  readonly isChart?: boolean;
  /**
   * What a chart says of its own release, for a review.
   * @internal
   */
  readonly chart?: {
    readonly name: string;
    readonly version: string;
    readonly changes?: readonly string[];
    readonly link?: string;
  };
}

/** @internal */
export type InstallMode = 'AllNamespaces' | 'OwnNamespace' | 'SingleNamespace' | 'MultiNamespace';

/**
 * What a bundle says that its objects do not. They are written as OLM installs them in all namespaces.
 * @internal
 */
export interface BundleInfo {
  readonly package: string;
  /** The ClusterServiceVersion's name. */
  readonly name: string;
  readonly version: string;
  /** The image that it was pulled from, or that a catalog names for it. */
  readonly reference?: string;
  readonly installModes: readonly InstallMode[];
  /** ClusterRoles made from `permissions`, whose last rule is the one on namespaces that OLM adds. */
  readonly permissionRoles: readonly string[];
  /** ClusterRoles that OLM would generate for the users of the owned APIs. */
  readonly userRoles: readonly string[];
  /** The ClusterServiceVersion without its install strategy and webhooks: display name, icon, examples and so on. */
  readonly listing: JsonObject;
  /** The content of metadata/annotations.yaml. */
  readonly annotations: JsonObject;
  /** The entries of metadata/dependencies.yaml and metadata/properties.yaml. */
  readonly dependencies: readonly JsonObject[];
  readonly properties: readonly JsonObject[];
}
