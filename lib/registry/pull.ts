/** Pulls without returning to the event loop, as cdk8s' synth needs: the network part runs in a child process. */
import { spawnSync } from 'node:child_process';
import { resolve } from 'node:path';
import { OpsynthError, type Problem } from '../base/errors';
import { formatImage, parseImage, qualified, type ImageReference } from '../kube/image-reference';
import { Cache, cacheDir, isDigest } from './cache';
import type { ImageKind, PullContext, PulledImage, PullOptions, PullRequest } from './options';

const SCHEME = 'oci://';
const MOST_MEBIBYTES: Readonly<Record<ImageKind, number>> = { bundle: 512, catalog: 8192 };

export function isImageLocation(location: string): boolean {
  return location.startsWith(SCHEME);
}

/** Takes a reference with or without `oci://`. */
export function parseReference(location: string): ImageReference {
  const image = parseImage(isImageLocation(location) ? location.slice(SCHEME.length) : location);
  if (!image || (image.digest !== undefined && !isDigest(image.digest))) {
    throw new OpsynthError(
      location,
      'this is not an image reference',
      "write 'host/path:tag', or 'host/path@sha256:' and 64 hex digits",
    );
  }
  return image;
}

/** The reference pinned to a digest, without `oci://`. Its tag stays, for people to read. */
export function withDigest(location: string, digest: string): string {
  return formatImage({ ...parseReference(location), digest });
}

/** A reference with a digest needs no network once it is in the cache. A tag is looked up each time. */
export function pullImage(location: string, kind: ImageKind, { baseDir = '.', pull = {} }: PullContext): PulledImage {
  const image = parseReference(location);
  const folder = image.digest && new Cache(cacheDir()).tree(kind, image.digest);
  if (folder) return { digest: image.digest!, folder };
  return inChildProcess({
    image: mirrored(image, pull.mirrors),
    kind,
    cacheDir: cacheDir(),
    plainHttp: [...(pull.plainHttp ?? []), ...(process.env.OPSYNTH_PLAIN_HTTP?.match(/[^\s,]+/g) ?? [])],
    caFile: pull.caFile && resolve(baseDir, pull.caFile),
    timeoutSeconds: pull.timeoutSeconds ?? 30,
    maxUnpackedBytes: (pull.maxUnpackedMiB ?? MOST_MEBIBYTES[kind]) * 1024 * 1024,
  });
}

/** The longest prefix wins. */
function mirrored(image: ImageReference, mirrors: PullOptions['mirrors'] = {}): string {
  const { host, path, tag, digest } = qualified(image);
  const repository = `${host}/${path}`;
  const pairs = Object.entries(mirrors).map(
    (pair) => pair.map((side) => side.replace(/^oci:\/\/|\/$/g, '')) as [string, string],
  );
  const [from, to] =
    pairs.sort(([a], [b]) => b.length - a.length).find(([prefix]) => `${repository}/`.startsWith(`${prefix}/`)) ?? [];
  if (from === undefined) return formatImage(image);
  return formatImage({ ...parseReference(to + repository.slice(from.length)), tag, digest });
}

function inChildProcess(request: PullRequest): PulledImage {
  const program = require.resolve('./puller');
  // The answer has a pipe of its own, which nothing that NODE_OPTIONS loads can print into.
  const { output, error, signal, status } = spawnSync(process.execPath, [program], {
    input: JSON.stringify(request),
    stdio: ['pipe', 'ignore', 'inherit', 'pipe'],
    env: process.env,
    encoding: 'utf8',
  });
  if (!output?.[3]) {
    const reason = error?.message ?? (signal ? `it got ${signal}` : `it exited with ${status}`);
    throw new OpsynthError(
      request.image,
      `the process that pulls the image stopped: ${reason}`,
      'run again; the cache is whole',
    );
  }
  const answer = JSON.parse(output[3]) as PulledImage | Problem;
  if ('cause' in answer) throw new OpsynthError(answer.place, answer.cause, answer.remedy);
  return answer;
}
