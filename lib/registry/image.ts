/** From a reference to an unpacked folder in the cache. Every byte is checked against a digest before it is used. */
import { createHash } from 'node:crypto';
import { closeSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { OpsynthError } from '../base/errors';
import { at, objectsAt, stringAt, type JsonObject } from '../base/json';
import { listed } from '../base/words';
import { qualified } from '../kube/image-reference';
import { algorithmOf, Cache, digestOf, isDigest } from './cache';
import { RegistryClient } from './client';
import { parseOrNothing } from './credentials';
import { excerpt, TransientError } from './failures';
import { tooMuch } from './layer';
import type { PulledImage, PullRequest } from './options';
import { Progress } from './progress';
import { parseReference } from './pull';
import { unpack } from './unpack';

const MANIFEST_TYPES = [
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.docker.distribution.manifest.v2+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
].join(', ');
const CATALOG_LABEL = 'operators.operatorframework.io.index.configs.v1';
const MOST_MANIFEST_BYTES = 4 << 20;
const MOST_NESTED_INDEXES = 4;

interface Descriptor {
  readonly digest: string;
  readonly size: number;
}

export class ImagePull {
  private readonly cache: Cache;
  private readonly client: RegistryClient;
  private readonly progress: Progress;

  constructor(private readonly request: PullRequest) {
    const { host, path } = qualified(parseReference(request.image));
    this.cache = new Cache(request.cacheDir);
    this.client = new RegistryClient(request, host, path);
    this.progress = new Progress(request.image);
  }

  public async run(): Promise<PulledImage> {
    const { kind, image } = this.request;
    const reference = parseReference(image);
    this.cache.sweep();
    this.progress.step('pulling');
    try {
      const { digest, content } = await this.manifest(reference.digest ?? reference.tag ?? 'latest');
      return {
        digest,
        folder: this.cache.tree(kind, digest) ?? (await this.fetchAndUnpack(digest, await this.forPlatform(content))),
      };
    } finally {
      this.progress.clear();
    }
  }

  private async fetchAndUnpack(digest: string, manifest: unknown): Promise<string> {
    const { kind, image, maxUnpackedBytes } = this.request;
    if (at(manifest, 'schemaVersion') !== 2 || !Array.isArray(at(manifest, 'layers'))) {
      const remedy = 'check the name, or push the image again with a current tool';
      throw new OpsynthError(image, 'the registry did not send an OCI or Docker schema 2 manifest', remedy);
    }
    const config = this.descriptor(at(manifest, 'config'), MOST_MANIFEST_BYTES * 4);
    await this.download(config);
    const catalogRoot = stringAt(
      parseOrNothing(String(this.cache.readBlob(config.digest))),
      'config',
      'Labels',
      CATALOG_LABEL,
    );
    if (kind === 'bundle' && catalogRoot !== undefined) {
      const remedy = "write 'source: {catalog: oci://..., package: NAME}' in opsynth.yaml";
      throw new OpsynthError(image, 'the image is a catalog, not a bundle', remedy);
    }
    const layers = objectsAt(manifest, 'layers').map((layer) => this.descriptor(layer, maxUnpackedBytes));
    const total = layers.reduce((sum, layer) => sum + layer.size, 0);
    if (total > maxUnpackedBytes) throw tooMuch(this.request);
    let done = 0;
    for (const layer of layers) {
      await this.download(layer, (bytes) => this.progress.received(done + bytes, total));
      done += layer.size;
    }
    this.progress.step('unpacking');
    const files = layers.map((layer) => ({ digest: layer.digest, path: this.cache.blobPath(layer.digest) }));
    return this.cache.writeTree(kind, digest, (folder) => unpack(this.request, files, catalogRoot, folder));
  }

  private async manifest(tagOrDigest: string): Promise<{ digest: string; content: unknown }> {
    const pinned = isDigest(tagOrDigest) ? tagOrDigest : undefined;
    const cached = pinned && this.cache.readBlob(pinned);
    if (cached) return { digest: pinned, content: parseOrNothing(cached.toString()) };
    return this.client.get(`manifests/${tagOrDigest}`, MANIFEST_TYPES, async (reply) => {
      const bytes = await this.client.readAll(reply, MOST_MANIFEST_BYTES);
      const content = parseOrNothing(bytes.toString());
      // The digest of a schema 1 manifest leaves out its signatures; that format is refused further on.
      const promised =
        pinned ?? (at(content, 'schemaVersion') === 1 ? undefined : reply.header('docker-content-digest'));
      const digest = digestOf(bytes, isDigest(promised) ? algorithmOf(promised) : undefined);
      if (isDigest(promised) && promised !== digest) {
        throw this.wrongDigest('the manifest', promised, `has the digest ${digest}`);
      }
      this.cache.writeBlob(digest, bytes);
      return { digest, content };
    });
  }

  /** The same entry of an index on every machine, so that the output does not depend on the machine. */
  private async forPlatform(manifest: unknown, depth = 0): Promise<unknown> {
    if (!Array.isArray(at(manifest, 'manifests'))) return manifest;
    const entries = objectsAt(manifest, 'manifests');
    const platformOf = (entry: JsonObject): string =>
      ['os', 'architecture'].map((key) => stringAt(entry, 'platform', key) ?? '').join('/');
    const preferred = [/^linux\/amd64$/, /^linux\//, /^\/$/];
    const [entry] = preferred.flatMap((pattern) => entries.filter((candidate) => pattern.test(platformOf(candidate))));
    if (!entry || depth === MOST_NESTED_INDEXES) {
      const cause = `the index has no Linux image (it has ${excerpt(listed(entries.map(platformOf))) || 'none'})`;
      throw new OpsynthError(this.request.image, cause, 'name an image that is built for Linux');
    }
    return this.forPlatform(
      (await this.manifest(this.descriptor(entry, MOST_MANIFEST_BYTES).digest)).content,
      depth + 1,
    );
  }

  private descriptor(value: unknown, mostBytes: number): Descriptor {
    const [digest, size] = [at(value, 'digest'), at(value, 'size')];
    if (!isDigest(digest) || typeof size !== 'number' || size < 0) {
      throw new OpsynthError(
        this.request.image,
        'the manifest names a part without a valid digest and size',
        'push the image again',
      );
    }
    if (size > mostBytes) throw tooMuch(this.request);
    return { digest, size };
  }

  private async download({ digest, size }: Descriptor, report?: (bytes: number) => void): Promise<void> {
    if (this.cache.hasBlob(digest)) return;
    await this.client.get(`blobs/${digest}`, '*/*', async ({ body, url }) => {
      const temporary = this.cache.temporaryPath();
      const file = this.cache.writing(() => openSync(temporary, 'wx'));
      try {
        const hash = createHash(algorithmOf(digest));
        let received = 0;
        for await (const chunk of body as AsyncIterable<Buffer>) {
          if ((received += chunk.length) > size) {
            throw this.wrongDigest('a blob', digest, `is longer than its ${size} bytes`);
          }
          hash.update(chunk);
          this.cache.writing(() => writeFileSync(file, chunk));
          report?.(received);
        }
        const actual = `${algorithmOf(digest)}:${hash.digest('hex')}`;
        if (actual !== digest && received < size) {
          const cause = `${url.host} sent only ${received} of the ${size} bytes of the blob with the digest ${digest}`;
          throw new TransientError(this.request.image, cause, 'check the network and run again');
        }
        if (actual !== digest) throw this.wrongDigest('a blob', digest, `has the digest ${actual}`);
        this.cache.adoptBlob(digest, temporary);
      } finally {
        closeSync(file);
        rmSync(temporary, { force: true });
      }
    });
  }

  private wrongDigest(part: string, promised: string, fact: string): OpsynthError {
    const remedy = 'nothing of it was kept; the registry, or a proxy before it, is damaged or not to be trusted';
    return new OpsynthError(this.request.image, `${part} that should have the digest ${promised} ${fact}`, remedy);
  }
}
