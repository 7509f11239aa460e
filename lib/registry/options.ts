/** How bundle and catalog images, charts and URLs are downloaded. */
export interface PullOptions {
  /**
   * Servers, as `host` or `host:port`, to speak plain HTTP with.
   *
   * The server of an `http://` URL or chart repository must be listed too.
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
   *
   * The longest prefix wins, and Docker Hub is `docker.io` under any of its names. The images that the operator runs are
   * changed by `images`, and not by this.
   * @default - images are pulled from where they say
   */
  readonly mirrors?: { readonly [prefix: string]: string };
  /**
   * How long a server may stay silent, or take to send 64 KiB.
   * @default 30
   * @minimum 1
   * @maximum 86400
   */
  readonly timeoutSeconds?: number;
  /**
   * The most that the layers of one image, or one chart, may unpack to.
   * @default - 128 for a chart, 512 for a bundle, 8192 for a catalog
   * @minimum 1
   */
  readonly maxUnpackedMiB?: number;
}

export interface PullContext {
  /** The folder that relative paths start from. */
  readonly baseDir?: string;
  readonly pull?: PullOptions;
}

export type ImageKind = 'bundle' | 'catalog' | 'chart';

/** How servers are reached, and where what they send is kept. */
export interface Connection {
  readonly cacheDir: string;
  readonly plainHttp: readonly string[];
  readonly caFile?: string;
  readonly timeoutSeconds: number;
}

export interface PullRequest extends Connection {
  /** After mirrors, without `oci://`. */
  readonly image: string;
  readonly kind: ImageKind;
  readonly maxUnpackedBytes: number;
}

export interface RemoteFile {
  readonly url: string;
  /** What messages name. */
  readonly place: string;
  /** The chart repository that names the file. Its login is sent to its own scheme, host and port. */
  readonly repository?: string;
  /** The digest that the content must have to be kept. */
  readonly digest?: string;
}

export type FileRequest = Connection & RemoteFile;

export interface PulledChart {
  /** Of the manifest. */
  readonly digest: string;
  /** Of the archive, which is a blob in the cache. */
  readonly contentDigest: string;
  readonly archive: Buffer;
}

export interface PulledImage {
  /** Of the manifest or index that the reference names. */
  readonly digest: string;
  /** In the cache: a bundle's manifests/ and metadata/, or the root of a catalog. */
  readonly folder: string;
}
