/** How bundle and catalog images are pulled. */
export interface PullOptions {
  /**
   * Registries, as `host` or `host:port`, to speak plain HTTP with.
   * @default - those in OPSYNTH_PLAIN_HTTP, and loopback ones that do not speak TLS
   */
  readonly plainHttp?: readonly string[];
  /**
   * A PEM file of certificate authorities to trust besides the system's.
   * @default - no more than those in SSL_CERT_FILE and NODE_EXTRA_CA_CERTS
   */
  readonly caFile?: string;
  /**
   * For a registry or a repository prefix, the one to pull from instead. The lock and the output keep the original name.
   * @default - images are pulled from where they say
   */
  readonly mirrors?: { readonly [prefix: string]: string };
  /**
   * How long a registry may stay silent.
   * @default 30
   * @minimum 1
   * @maximum 86400
   */
  readonly timeoutSeconds?: number;
  /**
   * The most that the layers of one image may unpack to.
   * @default - 512 for a bundle, 8192 for a catalog
   * @minimum 1
   */
  readonly maxUnpackedMiB?: number;
}

export interface PullContext {
  /** The folder that relative paths start from. */
  readonly baseDir?: string;
  readonly pull?: PullOptions;
}

export type ImageKind = 'bundle' | 'catalog';

/** What the process that pulls is asked. */
export interface PullRequest {
  /** After mirrors, without `oci://`. */
  readonly image: string;
  readonly kind: ImageKind;
  readonly cacheDir: string;
  readonly plainHttp: readonly string[];
  readonly caFile?: string;
  readonly timeoutSeconds: number;
  readonly maxUnpackedBytes: number;
}

export interface PulledImage {
  /** Of the manifest or index that the reference names. */
  readonly digest: string;
  /** In the cache: a bundle's manifests/ and metadata/, or the root of a catalog. */
  readonly folder: string;
}
