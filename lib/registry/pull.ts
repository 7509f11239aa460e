/** Pulls without returning to the event loop, as cdk8s' synth needs: the network part runs in a child process. */
import { spawnSync } from 'node:child_process';
import { resolve } from 'node:path';
import { OpsynthError } from '../base/errors';
import { formatImage, parseImage, qualified, type ImageReference } from '../kube/image-reference';
import { Cache, cacheDir, isDigest } from './cache';
import type {
  Answer,
  Connection,
  ImageKind,
  Jobs,
  PullContext,
  PulledChart,
  PulledImage,
  PullOptions,
  PullRequest,
  RemoteFile,
} from './options';

const SCHEME = 'oci://';
const MOST_MEBIBYTES: Readonly<Record<ImageKind, number>> = { chart: 128, bundle: 512, catalog: 8192 };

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
export function pullImage(location: string, kind: ImageKind, context: PullContext): PulledImage {
  const { digest } = parseReference(location);
  const folder = digest && new Cache(cacheDir()).tree(kind, digest);
  return folder ? { digest, folder } : askRegistry('image', location, kind, context);
}

/** Puts the archive of a chart into the cache. */
export function pullChart(location: string, context: PullContext): PulledChart {
  return askRegistry('chart', location, 'chart', context);
}

/** Looks up the tags of any images, and pulls none of their layers. */
export function digestsOf(images: readonly string[], context: PullContext): string[] {
  return inChildProcess(
    'digests',
    images.map((image) => requestFor(image, 'bundle', context)),
    images[0]!,
  );
}

export function chartTags(location: string, context: PullContext): string[] {
  return askRegistry('tags', location, 'chart', context);
}

/** Gives the digest of what the server sent, and the content unless `file.digest` is another. A cached digest needs no network. */
export function pullFile(file: RemoteFile, context: PullContext): { digest: string; content?: Buffer } {
  const cache = new Cache(cacheDir());
  const cached = file.digest && cache.readBlob(file.digest);
  if (cached) return { digest: file.digest!, content: cached };
  const digest = inChildProcess('file', { ...connectionOf(context), ...file }, file.place);
  return { digest, content: digest === (file.digest ?? digest) ? cache.readBlob(digest) : undefined };
}

export function mostUnpackedBytes(kind: ImageKind, { pull }: PullContext): number {
  return (pull?.maxUnpackedMiB ?? MOST_MEBIBYTES[kind]) * 1024 * 1024;
}

function connectionOf({ baseDir = '.', pull = {} }: PullContext): Connection {
  return {
    cacheDir: cacheDir(),
    plainHttp: [...(pull.plainHttp ?? []), ...(process.env.OPSYNTH_PLAIN_HTTP?.match(/[^\s,]+/g) ?? [])],
    caFile: pull.caFile && resolve(baseDir, pull.caFile),
    timeoutSeconds: pull.timeoutSeconds ?? 30,
  };
}

function askRegistry<Name extends 'image' | 'chart' | 'tags'>(
  job: Name,
  location: string,
  kind: ImageKind,
  context: PullContext,
): Jobs[Name]['result'] {
  const request = requestFor(location, kind, context);
  return inChildProcess(job, request, request.image);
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
    (pair) => pair.map((side) => side.replace(/^oci:\/\/|\/$/g, '')) as [string, string],
  );
  const [from, to] =
    pairs.sort(([a], [b]) => b.length - a.length).find(([prefix]) => `${repository}/`.startsWith(`${prefix}/`)) ?? [];
  if (from === undefined) return formatImage(image);
  return formatImage({ ...parseReference(to + repository.slice(from.length)), tag, digest });
}

function inChildProcess<Name extends keyof Jobs>(
  job: Name,
  request: Jobs[Name]['request'],
  place: string,
): Jobs[Name]['result'] {
  const program = require.resolve('../registry/puller');
  // The answer has a pipe of its own, which nothing that NODE_OPTIONS loads can print into.
  const { output, error, signal, status } = spawnSync(process.execPath, [program], {
    input: JSON.stringify({ job, request }),
    stdio: ['pipe', 'ignore', 'inherit', 'pipe'],
    env: process.env,
    encoding: 'utf8',
    maxBuffer: Infinity,
  });
  if (!output?.[3]) {
    const reason = error?.message ?? (signal ? `it got ${signal}` : `it exited with ${status}`);
    throw new OpsynthError(place, `the process that downloads it stopped: ${reason}`, 'run again; the cache is whole');
  }
  const answer = JSON.parse(output[3]) as Answer<Jobs[Name]['result']>;
  if ('result' in answer) return answer.result;
  throw new OpsynthError(answer.problem.place, answer.problem.cause, answer.problem.remedy);
}
