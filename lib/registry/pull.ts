/** All that sources download. Any number may be asked for at once, and a few run side by side. */
import pLimit from 'p-limit';
import { qualified } from '../kube/images/image-reference';
import { Cache, cacheDir } from './cache';
import { downloadFile } from './http/file';
import { Http } from './http/http';
import { Artifact } from './oci/artifact';
import { listTags, pullChartArchive } from './oci/chart';
import { pullAndUnpack } from './oci/image';
import { parseReference } from './oci/reference';
import type { ImageKind, PullContext, PulledChart, PulledImage, RemoteFile } from './options';
import { connectionOf, requestFor } from './request';

const inTurn = pLimit(6);

/** A reference with a digest needs no network once it is in the cache. A tag is looked up each time. */
export async function pullImage(location: string, kind: ImageKind, context: PullContext): Promise<PulledImage> {
  const { digest } = parseReference(location);
  const folder = digest && new Cache(cacheDir()).tree(kind, digest);
  return folder ? { digest, folder } : inTurn(pullAndUnpack, requestFor(location, kind, context));
}

/** Puts the archive of a chart into the cache. `repository` is the one whose index names it, which may not send us just anywhere. */
export async function pullChart(location: string, context: PullContext, repository?: string): Promise<PulledChart> {
  if (repository !== undefined) {
    const [from, { host }] = [new URL(repository), qualified(parseReference(location))];
    new Http(connectionOf(context), location, from.host).destination(`https://${host}`, from, from);
  }
  return inTurn(pullChartArchive, requestFor(location, 'chart', context));
}

/** The digest that an image's tag stands for. That of an index covers every platform, so no manifest inside it is chosen. */
export function lookUpDigest(image: string, context: PullContext): Promise<string> {
  return inTurn(() => new Artifact(requestFor(image, 'bundle', context)).lookUp());
}

export function listChartTags(location: string, context: PullContext): Promise<string[]> {
  return inTurn(listTags, requestFor(location, 'chart', context));
}

/** A file whose digest is given and is in the cache needs no network. Content with another digest is not kept. */
export async function pullFile(file: RemoteFile, context: PullContext): Promise<Buffer> {
  const cached = file.digest && new Cache(cacheDir()).readBlob(file.digest);
  return cached || inTurn(downloadFile, { ...connectionOf(context), ...file });
}
