/** Applies the user's `pull` options to a download. */
import { resolve } from 'node:path';
import { formatImage, qualified, withHubName, type ImageReference } from '../kube/images/image-reference';
import { cacheDir } from './cache';
import { parseReference } from './oci/reference';
import type { Connection, ImageKind, PullContext, PullOptions, PullRequest } from './options';

const MOST_MEBIBYTES: Readonly<Record<ImageKind, number>> = { chart: 128, bundle: 512, catalog: 8192 };

export function mostUnpackedBytes(kind: ImageKind, { pull }: PullContext): number {
  return (pull?.maxUnpackedMiB ?? MOST_MEBIBYTES[kind]) * 1024 * 1024;
}

export function connectionOf({ baseDir = '.', pull = {} }: PullContext): Connection {
  return {
    cacheDir: cacheDir(),
    plainHttp: [...(pull.plainHttp ?? []), ...(process.env.OPSYNTH_PLAIN_HTTP?.match(/[^\s,]+/g) ?? [])],
    caFile: pull.caFile && resolve(baseDir, pull.caFile),
    timeoutSeconds: pull.timeoutSeconds ?? 30,
  };
}

export function requestFor(location: string, kind: ImageKind, context: PullContext): PullRequest {
  const image = mirrored(parseReference(location), context.pull?.mirrors);
  return { ...connectionOf(context), image, kind, maxUnpackedBytes: mostUnpackedBytes(kind, context) };
}

/** The longest prefix wins. */
function mirrored(image: ImageReference, mirrors: PullOptions['mirrors'] = {}): string {
  const { host, path, tag, digest } = qualified(image);
  const repository = `${host}/${path}`;
  const pairs = Object.entries(mirrors).map(
    (pair) => pair.map((side) => withHubName(side.replace(/^oci:\/\/|\/$/g, ''))) as [string, string],
  );
  const [from, to] =
    pairs.sort(([a], [b]) => b.length - a.length).find(([prefix]) => `${repository}/`.startsWith(`${prefix}/`)) ?? [];
  if (from === undefined) return formatImage(image);
  return formatImage({ ...parseReference(to + repository.slice(from.length)), tag, digest });
}
