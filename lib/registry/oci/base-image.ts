/** Reads each platform of an image that another is built on. A layer is downloaded only when it has to be uploaded. */
import { createReadStream } from 'node:fs';
import { OpsynthError } from '../../base/errors';
import { at, isObject, objectAt, objectsAt, stringAt, stringsAt, type JsonObject } from '../../base/json';
import { parseOrNothing } from '../auth/credentials';
import type { PullRequest } from '../options';
import { Artifact, MOST_MANIFEST_BYTES } from './artifact';
import { MOST_NESTED_INDEXES } from './image';
import { OCI, type Base, type Blob } from './pack';

const DOCKER_LAYER = 'application/vnd.docker.image.rootfs.diff.tar.gzip';

export interface BasePlatform extends Base {
  /** As the index lists it. Absent where the image is no index. */
  readonly platform?: JsonObject;
}

const isLinux = (platform: unknown): boolean => (stringAt(platform, 'os') || 'linux') === 'linux';

/** Its Linux images. The other entries of an index are attestations, which would not hold for the new image. */
export function platformsOf(request: PullRequest): Promise<BasePlatform[]> {
  const artifact = new Artifact(request);
  return artifact.pull(async (_digest, manifest) => {
    const found = (await readAll(artifact, manifest, 0)).filter(({ config }) => isLinux(config));
    if (found.length > 0) return found;
    throw new OpsynthError(request.image, 'it holds no Linux image', 'name an image that is built for Linux');
  });
}

async function readAll(
  artifact: Artifact,
  manifest: unknown,
  depth: number,
  platform?: JsonObject,
): Promise<BasePlatform[]> {
  if (!Array.isArray(at(manifest, 'manifests'))) return [await readOne(artifact, manifest, platform)];
  const found: BasePlatform[] = [];
  for (const entry of depth < MOST_NESTED_INDEXES ? objectsAt(manifest, 'manifests') : []) {
    if (!isLinux(entry.platform)) continue;
    const { content } = await artifact.manifest(artifact.descriptor(entry, MOST_MANIFEST_BYTES).digest);
    found.push(...(await readAll(artifact, content, depth + 1, objectAt(entry, 'platform'))));
  }
  return found;
}

async function readOne(artifact: Artifact, manifest: unknown, platform?: JsonObject): Promise<BasePlatform> {
  const described = artifact.descriptor(at(manifest, 'config'), MOST_MANIFEST_BYTES);
  await artifact.download(described);
  const config = parseOrNothing(String(artifact.cache.requireBlob(described.digest)));
  const layers = objectsAt(manifest, 'layers').map((layer) => blobOf(artifact, layer));
  if (!isObject(config) || stringsAt(config, 'rootfs', 'diff_ids').length !== layers.length) {
    const cause = 'it is not a container image: its configuration does not list its layers';
    throw new OpsynthError(artifact.request.image, cause, 'name an image that a container can run');
  }
  return { config, layers, platform };
}

function blobOf(artifact: Artifact, layer: JsonObject): Blob {
  const described = artifact.descriptor(layer, artifact.request.maxUnpackedBytes);
  return {
    ...described,
    // An OCI manifest may not hold Docker's name for the same format.
    mediaType: layer.mediaType === DOCKER_LAYER ? OCI.layer : String(layer.mediaType),
    fetch: async () => {
      await artifact.download(described, (bytes) => artifact.progress.received(bytes, described.size));
      return () => createReadStream(artifact.cache.blobPath(described.digest));
    },
  };
}
