/** The manifests and blobs of one reference. Every byte is checked against a digest before it is used. */
import { createHash } from 'node:crypto';
import { closeSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { codeOf, OpsynthError } from '../../base/errors';
import { at } from '../../base/json';
import { qualified } from '../../kube/images/image-reference';
import { parseOrNothing } from '../auth/credentials';
import { algorithmOf, Cache, digestOf, isDigest } from '../cache';
import { TransientError, withRetries } from '../http/failures';
import type { PullRequest } from '../options';
import { Progress } from '../progress';
import { RegistryClient, type Call } from './client';
import { tooMuch } from './layer';
import { parseReference } from './reference';

export const MANIFEST_TYPES = [
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.docker.distribution.manifest.v2+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
].join(', ');
export const MOST_MANIFEST_BYTES = 4 << 20;

interface Descriptor {
  readonly digest: string;
  readonly size: number;
}

export class Artifact {
  public readonly cache: Cache;
  public readonly client: RegistryClient;
  public readonly progress: Progress;

  constructor(public readonly request: PullRequest) {
    const { host, path } = qualified(parseReference(request.image));
    this.cache = new Cache(request.cacheDir);
    this.client = new RegistryClient(request, host, path);
    this.progress = new Progress(request.image);
  }

  /** Gets the manifest that the reference names, and lets `use` get the rest. */
  public async pull<T>(use: (digest: string, manifest: unknown) => Promise<T>): Promise<T> {
    const reference = parseReference(this.request.image);
    this.cache.sweep();
    this.progress.step('pulling');
    const attempt = async (): Promise<T> => {
      const { digest, content } = await this.manifest(reference.digest ?? reference.tag ?? 'latest');
      return use(digest, content);
    };
    try {
      return await attempt().catch((error: unknown) =>
        codeOf(error) === 'cache-pruned' ? attempt() : Promise.reject(error),
      );
    } finally {
      this.progress.clear();
    }
  }

  /** The digest that the reference stands for. Docker Hub counts a GET of a manifest as a pull, and not a HEAD. */
  public async lookUp(): Promise<string> {
    const { digest, tag = 'latest' } = parseReference(this.request.image);
    const call: Call = {
      method: 'HEAD',
      to: `manifests/${digest ?? tag}`,
      headers: { accept: MANIFEST_TYPES },
      // A GET then gives the digest, or the reason.
      expect: [200, 400, 403, 404, 405],
    };
    const reply = await withRetries(() =>
      this.client.attempt(call, async (one) => (await this.client.http.rest(one), one)),
    );
    const told = reply.header('docker-content-digest');
    return reply.status === 200 && isDigest(told) ? told : this.pull(async (found) => found);
  }

  public async manifest(tagOrDigest: string): Promise<{ digest: string; content: unknown }> {
    const pinned = isDigest(tagOrDigest) ? tagOrDigest : undefined;
    const cached = pinned && this.cache.readBlob(pinned);
    if (cached) return { digest: pinned, content: parseOrNothing(cached.toString()) };
    return this.client.get(`manifests/${tagOrDigest}`, MANIFEST_TYPES, async (reply) => {
      const bytes = await this.client.http.readAll(reply, MOST_MANIFEST_BYTES);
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

  public descriptor(value: unknown, mostBytes: number): Descriptor {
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

  public async download({ digest, size }: Descriptor, report?: (bytes: number) => void): Promise<void> {
    if (this.cache.hasBlob(digest)) return;
    await this.client.get(`blobs/${digest}`, '*/*', async (reply) => {
      const temporary = this.cache.temporaryPath();
      const file = this.cache.writing(() => openSync(temporary, 'wx'));
      try {
        const hash = createHash(algorithmOf(digest));
        let received = 0;
        for await (const chunk of this.client.http.chunksOf(reply)) {
          if ((received += chunk.length) > size) {
            throw this.wrongDigest('a blob', digest, `is longer than its ${size} bytes`);
          }
          hash.update(chunk);
          this.cache.writing(() => writeFileSync(file, chunk));
          report?.(received);
        }
        const actual = `${algorithmOf(digest)}:${hash.digest('hex')}`;
        if (actual !== digest && received < size) {
          const cause = `${reply.url.host} sent only ${received} of the ${size} bytes of the blob with the digest ${digest}`;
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
