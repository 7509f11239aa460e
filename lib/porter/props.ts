import type { AgentConfigSpec, PorterConfigSpec } from '../../imports/getporter.org';
import type { GrpcServerOptions, OperatorOptions, OperatorParts } from '../api';

/** An AgentConfig's spec. The agents' version is not here, since it must be the server's. */
export type AgentSettings = Omit<AgentConfigSpec, 'porterVersion'>;

export interface PorterStorage {
  /**
   * The connection string of an existing MongoDB. Write a password as `${env.NAME}`, and put NAME in the Secret `porter-env`
   * of the operator's namespace and of each prepared one.
   * @default - a MongoDB is installed with the operator
   */
  readonly url?: string;
  /**
   * The size of the installed MongoDB's volume. It cannot be changed here once installed.
   * @default "2Gi"
   */
  readonly size?: string;
  /**
   * The class of the installed MongoDB's volume.
   * @default - the cluster's default
   */
  readonly storageClassName?: string;
}

export interface PorterNamespace {
  readonly name: string;
  /**
   * Whether the output holds the Namespace.
   * @default - true, except for those that every cluster has
   */
  readonly create?: boolean;
  /**
   * Keys that replace those of the operator's `porterConfig` here.
   * @default - none
   */
  readonly porterConfig?: PorterConfigSpec;
  /**
   * Keys that replace those of the operator's `agentConfig` here.
   * @default - none
   */
  readonly agentConfig?: AgentSettings;
  /**
   * Whether every pod in it may call its gRPC server, which gives out sensitive outputs. The manager's pod always may.
   * @default false
   */
  readonly server?: boolean;
}

export interface PorterOperatorProps
  extends Omit<OperatorOptions, 'name' | 'primaryDeployment' | 'grpcServer'>, Pick<OperatorParts, 'objects'> {
  /**
   * The tag of both the server's and the agents' image. They share a store, whose format follows the version.
   * @default "v1.1.0"
   */
  readonly porterVersion?: string;
  /**
   * Where Porter keeps its records.
   * @default - a MongoDB with a 2Gi volume
   */
  readonly storage?: PorterStorage;
  /**
   * Porter's configuration, for the agents and the server alike.
   * @default - the store of `storage`, and Kubernetes Secrets for sensitive values
   */
  readonly porterConfig?: PorterConfigSpec;
  /**
   * How agents are run. A key replaces the default of the same name.
   * @default - the account `porter-agent`, the `kubernetes` plugin, 256Mi volumes, and Jobs that are kept
   */
  readonly agentConfig?: AgentSettings;
  /**
   * The namespaces to prepare for Installations. In cluster scope, each gets a gRPC server.
   * @default - the operator's own, or in namespaced scope the watched one
   */
  readonly namespaces?: readonly (string | PorterNamespace)[];
  /**
   * Where the manager's gRPC server runs, and who else may call it.
   * @default - a sidecar that only the manager may call
   */
  readonly server?: Pick<GrpcServerOptions, 'placement' | 'allowFrom'>;
}
