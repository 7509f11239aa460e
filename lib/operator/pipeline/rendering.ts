import type { Problem } from '../../base/errors';
import type { Path } from '../../base/json';
import type { Warn } from '../../diagnostics/warning';
import type { Manifest } from '../../kube/object/manifest';
import type { Resources } from '../../kube/schema/resources';
import type { Added, BundleInfo, Install, OperatorParts, OperatorProps } from '../construct/props';
import type { GrpcServerOptions } from '../grpc/options';
import type { CertificateProvider, OperatorOptions, Scope } from '../options/options';
import type { ReadPatch } from '../stages/changes/read-patches';
import type { Hook } from '../webhook/options';
import type { ImageCopy } from './mirror';

/** An operator's props, with its constructs read into plain data. */
export interface Definition {
  readonly props: OperatorProps;
  /** Objects in the source's namespace. */
  readonly loaded: readonly Manifest[];
  /** Objects from constructs, which were made knowing the namespace of the operator that they belong to. */
  readonly adopted: readonly Manifest[];
  readonly servers: readonly GrpcServerOptions[];
  readonly patches: readonly ReadPatch[];
  /** The chart's labels. */
  readonly labels: Readonly<Record<string, string>>;
  /** Absent where there is no construct. */
  readonly added?: Added;
  readonly perInstall: (
    install: Install,
  ) => Omit<OperatorParts, 'objects'> & { objects: Manifest[]; servers: GrpcServerOptions[]; hooks?: Hook[] };
}

/** A change that the user has made to one object. */
export interface Edit {
  readonly before: Manifest;
  /** Undefined where the object is removed. */
  readonly after: Manifest | undefined;
}

/** Another install of the same operator. */
export interface Variant {
  readonly namespace?: string;
  readonly scope?: Scope;
  readonly watchNamespaces?: readonly string[];
  readonly keepClusterRules?: boolean;
  readonly certificates?: CertificateProvider;
  /** Leaves out the checks, for a caller that reads only the objects. */
  readonly unchecked?: boolean;
}

/** A container, by the name of its Deployment. */
export interface ContainerPlace {
  readonly deployment: string;
  readonly container: string;
}

/** What the stages record of an install, since it must be judged beside the other operators of its cluster. */
export interface Records {
  /** The images that are now pulled from a mirror. */
  readonly copies: ImageCopy[];
  /** The nulls that were dropped from custom resources whose CRD is not known, by `identityOf` the object. */
  readonly nulls: Map<string, Path[]>;
}

/** One install of an operator: all that an output is written from. Its objects are shared, so do not change them. */
export interface Rendering extends Install {
  readonly name: string;
  readonly version?: string;
  /** In the order that they apply. */
  readonly objects: readonly Manifest[];
  readonly warnings: readonly Problem[];
  readonly options: OperatorOptions;
  /** Absent when the manager cannot be told from the other Deployments. */
  readonly manager?: ContainerPlace;
  readonly grpcServers: readonly (ContainerPlace & { readonly namespace: string })[];
  readonly bundle?: BundleInfo;
  readonly records?: Records;
  /** Where the variant was `unchecked`, runs the checks on the same objects. */
  readonly check?: () => Rendering;
}

/** What outputs are written from: the construct, or the same operator as plain data. */
export interface Renderable {
  /** The install that was asked for, or the same operator in another. */
  render(variant?: Variant): Rendering;
}

/** Objects that were written for one namespace: those of the source, of constructs, or of `perInstall`. */
export interface Input {
  readonly objects: readonly Manifest[];
  /** Absent where they stay as they are. */
  readonly move?: {
    readonly from: string | undefined;
    readonly among: readonly Manifest[];
    readonly reissued?: boolean;
  };
}

/** What a stage or a check knows. */
export interface Context extends Install {
  readonly name: string;
  readonly version?: string;
  readonly inputs: readonly Input[];
  /** The parts that are written in code, with those of this install. */
  readonly parts: OperatorParts;
  readonly added?: Added;
  readonly chartLabels: Readonly<Record<string, string>>;
  readonly options: OperatorOptions;
  /** The namespace that the source was written for, if any. */
  readonly sourceNamespace?: string;
  /** Whether the objects were rendered from a Helm chart. */
  readonly isChart?: boolean;
  /** The namespace that the options are written for. */
  readonly builtNamespace: string;
  /** For a further install that an output asks for, the one that is built. */
  readonly built?: Staged;
  readonly patches: readonly ReadPatch[];
  readonly sourceScope: Scope;
  /** The namespaces that the source's manager is told to watch, after the move. */
  readonly sourceWatched: readonly string[];
  /** Whether the options choose the scope, or the source does. */
  readonly scopeAsked: boolean;
  /** The ClusterRole made from `rules`, for an operator written from scratch. */
  readonly rulesRole?: string;
  readonly bundle?: BundleInfo;
  readonly manager?: ContainerPlace;
  readonly servers: readonly GrpcServerOptions[];
  readonly resources: Resources;
  readonly records: Records;
  readonly warn: Warn;
}

/** An install that has passed the stages, and is still to be checked. */
export interface Staged {
  readonly objects: readonly Manifest[];
  readonly warnings: readonly Problem[];
  readonly context: Context;
  /** The objects as `patches` found them, and what it changed. Absent where it changed nothing. */
  readonly patched?: { readonly objects: readonly Manifest[]; readonly edits: readonly Edit[] };
}

/** A stage. It gives new objects, and leaves those that it was given as they are. */
export type Transform = (objects: readonly Manifest[], context: Context) => readonly Manifest[];

/** A transform that needs to know nothing of the install. */
export type SourceStage = (objects: readonly Manifest[], warn: Warn) => readonly Manifest[];

/** Warns of what is wrong with the finished objects. */
export type Check = (objects: readonly Manifest[], context: Context) => void;
