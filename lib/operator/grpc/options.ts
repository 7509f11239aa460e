import type { NetworkPolicyPeer } from '../../../imports/pod-types';
import type { PodTemplatePatch } from '../options/pod-template-patch';

/** @asType object */
type Peer = NetworkPolicyPeer;

export interface GrpcConfig {
  /** The folder in the container that holds the files. */
  readonly mountPath: string;
  /** Each file's text, by its name. A change to them rolls the pods. They go in a ConfigMap, so put no secret here. */
  readonly files: Readonly<Record<string, string>>;
}

export interface GrpcServerOptions {
  /** The server's image. */
  readonly image: string;
  /**
   * The port that it serves gRPC on, which is also the Service's.
   * @default 3001
   * @asType integer
   * @minimum 1
   * @maximum 65535
   */
  readonly port?: number;
  /**
   * A container in the manager's pod, or a Deployment of its own.
   * @default "sidecar"
   */
  readonly placement?: 'sidecar' | 'deployment';
  /**
   * The name of its Deployment, ConfigMap and NetworkPolicy.
   * @default - the operator's name and '-grpc'
   */
  readonly name?: string;
  /**
   * The name of its Service.
   * @default - the same as `name`
   */
  readonly serviceName?: string;
  /**
   * The name of its container, for `podTemplate` to refer to.
   * @default "grpc-server"
   */
  readonly containerName?: string;
  /**
   * For a Deployment of its own: its namespace.
   * @default - the operator's
   */
  readonly namespace?: string;
  /**
   * For a Deployment of its own: the account that it runs as.
   * @default - no token is mounted
   */
  readonly serviceAccountName?: string;
  /**
   * The container's command.
   * @default - the image's
   */
  readonly command?: readonly string[];
  /**
   * The container's arguments.
   * @default - the image's
   */
  readonly args?: readonly string[];
  /**
   * Environment variables. Use `podTemplate` for those that come from a Secret.
   * @default - none
   */
  readonly env?: Readonly<Record<string, string>>;
  /**
   * Other ports that it listens on, by name. They are checked for clashes, and stay open to all.
   * @default - none
   */
  readonly extraPorts?: Readonly<Record<string, number>>;
  /**
   * How it is probed. `grpc` needs a server that implements the gRPC health service, without TLS.
   * @default "tcp"
   */
  readonly probe?: 'tcp' | 'grpc';
  /**
   * Whether it gets a certificate for its Service from the operator's `certificates`, as `tls.crt` and `tls.key` in
   * `/etc/grpc/tls`. The manager gets the CA, as `/etc/grpc/ca/SERVICE/ca.crt`.
   * @default false
   */
  readonly tls?: boolean;
  /**
   * Configuration files.
   * @default - none
   */
  readonly config?: GrpcConfig;
  /**
   * Whether a NetworkPolicy keeps everyone but the manager and `allowFrom` away from the gRPC port.
   * @default true
   */
  readonly networkPolicy?: boolean;
  /**
   * Further clients, each a NetworkPolicy peer such as `{podSelector: {matchLabels: {app: client}}}`.
   * @default - only the manager
   */
  readonly allowFrom?: readonly Peer[];
  /**
   * Changes to the pod that it runs in: resources, volumes, init containers.
   * @default - none
   */
  readonly podTemplate?: PodTemplatePatch;
}
