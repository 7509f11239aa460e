/** From the reference of a bundle or a catalog to an unpacked folder in the cache. */
import { OpsynthError } from '../../base/errors';
import { at, objectsAt, stringAt, type JsonObject } from '../../base/json';
import { listed } from '../../base/words';
import { parseOrNothing } from '../auth/credentials';
import { excerpt } from '../http/failures';
import type { PulledImage, PullRequest } from '../options';
import { Artifact, MOST_MANIFEST_BYTES } from './artifact';
import { tooMuch } from './layer';
import { unpack } from './unpack';

export const CATALOG_LABEL = 'operators.operatorframework.io.index.configs.v1';
export const CHART_CONFIG = 'application/vnd.cncf.helm.config.v1+json';
export const MOST_NESTED_INDEXES = 4;

export function pullAndUnpack(request: PullRequest): Promise<PulledImage> {
  const artifact = new Artifact(request);
  return artifact.pull(async (digest, manifest) => ({
    digest,
    folder:
      artifact.cache.tree(request.kind, digest) ??
      (await fetchAndUnpack(artifact, digest, await forPlatform(artifact, manifest))),
  }));
}

async function fetchAndUnpack(artifact: Artifact, digest: string, manifest: unknown): Promise<string> {
  const { kind, image, maxUnpackedBytes } = artifact.request;
  if (at(manifest, 'schemaVersion') !== 2 || !Array.isArray(at(manifest, 'layers'))) {
    const remedy = 'check the name, or push the image again with a current tool';
    throw new OpsynthError(image, 'the registry did not send an OCI or Docker schema 2 manifest', remedy);
  }
  if (stringAt(manifest, 'config', 'mediaType') === CHART_CONFIG) {
    const remedy = "write 'source: {chart: oci://...}' in opsynth.yaml";
    throw new OpsynthError(image, 'the image is a Helm chart', remedy, 'image-is-chart');
  }
  const config = artifact.descriptor(at(manifest, 'config'), MOST_MANIFEST_BYTES * 4);
  await artifact.download(config);
  const catalogRoot = stringAt(
    parseOrNothing(String(artifact.cache.requireBlob(config.digest))),
    'config',
    'Labels',
    CATALOG_LABEL,
  );
  if (kind === 'bundle' && catalogRoot !== undefined) {
    const remedy = "write 'source: {catalog: oci://..., package: NAME}' in opsynth.yaml";
    throw new OpsynthError(image, 'the image is a catalog, not a bundle', remedy);
  }
  const layers = objectsAt(manifest, 'layers').map((layer) => artifact.descriptor(layer, maxUnpackedBytes));
  const total = layers.reduce((sum, layer) => sum + layer.size, 0);
  if (total > maxUnpackedBytes) throw tooMuch(artifact.request);
  let done = 0;
  for (const layer of layers) {
    await artifact.download(layer, (bytes) => artifact.progress.received(done + bytes, total));
    done += layer.size;
  }
  artifact.progress.step('unpacking');
  const files = layers.map((layer) => ({ digest: layer.digest, path: artifact.cache.blobPath(layer.digest) }));
  return artifact.cache.writeTree(kind, digest, (folder) => unpack(artifact.request, files, catalogRoot, folder));
}

/** The same entry of an index on every machine, so that the output does not depend on the machine. */
async function forPlatform(artifact: Artifact, manifest: unknown, depth = 0): Promise<unknown> {
  if (!Array.isArray(at(manifest, 'manifests'))) return manifest;
  const entries = objectsAt(manifest, 'manifests');
  const platformOf = (entry: JsonObject): string =>
    ['os', 'architecture'].map((key) => stringAt(entry, 'platform', key) ?? '').join('/');
  const preferred = [/^linux\/amd64$/, /^linux\//, /^\/$/];
  const [entry] = preferred.flatMap((pattern) => entries.filter((candidate) => pattern.test(platformOf(candidate))));
  if (!entry || depth === MOST_NESTED_INDEXES) {
    const cause = `the index has no Linux image (it has ${excerpt(listed(entries.map(platformOf))) || 'none'})`;
    throw new OpsynthError(artifact.request.image, cause, 'name an image that is built for Linux');
  }
  return forPlatform(
    artifact,
    (await artifact.manifest(artifact.descriptor(entry, MOST_MANIFEST_BYTES).digest)).content,
    depth + 1,
  );
}
