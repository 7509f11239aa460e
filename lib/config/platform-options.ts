/** The keys of a project file that has several operators. */
import type { GrpcServerOptions } from '../operator/grpc/options';
import type { OperatorOptions } from '../operator/options/options';
import type { GitOpsOptions, OperatorGitOps } from '../outputs/gitops/options';
import type { PullOptions } from '../registry/options';
import type { OneSource, PartialSource } from '../sources/kinds';
import type { OutputOptions } from './output-options';

/** Settings of an operator. They are merged with those of the other places that set it up, so each may be partial. */
export interface OperatorSettings extends Omit<OperatorOptions, 'grpcServer'> {
  /** Where the operator is published, or the keys to change in that. Another `chart`, `url` or `catalog` replaces it all. */
  readonly source?: string | PartialSource | readonly OneSource[];
  /** A gRPC server to run with the manager. */
  readonly grpcServer?: Partial<GrpcServerOptions>;
  /** How images, charts and URLs are downloaded. */
  readonly pull?: PullOptions;
  /** The forms to write beside the combined YAML. */
  readonly outputs?: OutputOptions;
  /**
   * Whether the operator is installed.
   * @default true
   */
  readonly enabled?: boolean;
  /**
   * Operators that must be ready first, beside those that are inferred.
   * @default - none
   * @merge append
   */
  readonly dependsOn?: readonly string[];
  /** Patches for this operator's Flux and Argo CD objects. */
  readonly gitops?: OperatorGitOps;
}

/** One cluster, or several that are alike. */
export interface EnvironmentSettings {
  /** Settings for every operator here. They win over an operator's own. */
  readonly defaults?: OperatorSettings;
  /** Settings for single operators here, by their keys under the file's `operators`. */
  readonly operators?: Readonly<Record<string, OperatorSettings>>;
  /** Changes to the file's `gitops`. */
  readonly gitops?: GitOpsOptions;
}

export interface PlatformConfig {
  /** Several operators, in place of `source`. Each key is a DNS label, and names the operator's folder. */
  readonly operators?: Readonly<Record<string, OperatorSettings>>;
  /** Settings for all of `operators`. */
  readonly defaults?: OperatorSettings;
  /** The clusters that `operators` are built for. Each key is a DNS label, and names a folder. */
  readonly environments?: Readonly<Record<string, EnvironmentSettings>>;
  /** The Flux or Argo CD objects that install `operators` in order. */
  readonly gitops?: GitOpsOptions;
}
