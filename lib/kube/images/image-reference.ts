/** An image reference, in the parts that were written: nothing is defaulted. */
export interface ImageReference {
  /** Host and port. Absent for Docker Hub's short names. */
  readonly host?: string;
  readonly path: string;
  readonly tag?: string;
  readonly digest?: string;
}

const HOST = /^(?:[a-zA-Z0-9](?:[a-zA-Z0-9.-]*[a-zA-Z0-9])?|\[[0-9a-fA-F:]+\])(?::\d{1,5})?$/;
const PATH_PART = /^[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*$/;
const TAG = /^\w[\w.-]{0,127}$/;
const DIGEST = /^[a-z0-9]+(?:[.+_-][a-z0-9]+)*:[0-9a-fA-F]+$/;

/** Undefined for text that is not an image reference. */
export function parseImage(text: string): ImageReference | undefined {
  const [named = '', digest, ...extra] = text.split('@');
  if (text.length > 1024 || extra.length > 0 || (digest !== undefined && !DIGEST.test(digest))) return undefined;
  const colon = named.lastIndexOf(':');
  const tag = colon > named.lastIndexOf('/') ? named.slice(colon + 1) : undefined;
  const parts = (tag === undefined ? named : named.slice(0, colon)).split('/');
  // In 'acme/db' the first part is an account: only a dot, a port or localhost marks a host.
  const host = parts.length > 1 && /[.:]|^localhost$/.test(parts[0]!) ? parts.shift() : undefined;
  const valid =
    (host === undefined || HOST.test(host)) &&
    (tag === undefined || TAG.test(tag)) &&
    parts.every((part) => PATH_PART.test(part));
  return valid ? { host, path: parts.join('/'), tag, digest } : undefined;
}

export function formatImage({ host, path, tag, digest }: ImageReference): string {
  return `${host ? `${host}/` : ''}${path}${tag ? `:${tag}` : ''}${digest ? `@${digest}` : ''}`;
}

/** A host, or a prefix of repositories, with any of Docker Hub's names written as `docker.io`. */
export function withHubName(prefix: string): string {
  return prefix.replace(/^(?:(?:index|registry-1)\.docker\.io|registry\.hub\.docker\.com)(?=$|\/)/, 'docker.io');
}

/** The same image with Docker Hub's defaults spelled out: `mongo` is `docker.io/library/mongo`. */
export function qualified(image: ImageReference): ImageReference & { readonly host: string } {
  const host = withHubName(image.host ?? 'docker.io');
  return {
    ...image,
    host,
    path: host === 'docker.io' && !image.path.includes('/') ? `library/${image.path}` : image.path,
  };
}

/** The name without tag or digest, with Docker Hub's defaults spelled out: equal for every spelling of one repository. */
export function repositoryOf(image: ImageReference): string {
  const { host, path } = qualified(image);
  return `${host}/${path}`;
}
