/** One repository of a registry, as a push sees it. The cache is never asked, since only the registry knows what it holds. */
import { OpsynthError } from '../../base/errors';
import { qualified } from '../../kube/images/image-reference';
import { algorithmOf, digestOf, isDigest } from '../cache';
import { withRetries } from '../http/failures';
import type { Reply } from '../http/http';
import type { PullRequest } from '../options';
import { Progress } from '../progress';
import { MANIFEST_TYPES, MOST_MANIFEST_BYTES } from './artifact';
import { RegistryClient, type Call } from './client';
import type { Blob, Image } from './pack';
import { parseReference } from './reference';

export class Repository {
  private readonly client: RegistryClient;

  constructor(
    private readonly request: PullRequest,
    private readonly isPushing: boolean,
  ) {
    const { host, path } = qualified(parseReference(request.image));
    this.client = new RegistryClient(request, host, path, isPushing);
  }

  /** The digest of the manifest under a tag or a digest. Undefined where there is none. */
  public lookUp(reference: string): Promise<string | undefined> {
    const call: Call = {
      method: 'GET',
      to: `manifests/${reference}`,
      headers: { accept: MANIFEST_TYPES },
      // Some registries answer 403 for what is not there yet. If access is denied, the upload says so.
      expect: this.isPushing ? [200, 403, 404] : [200, 404],
    };
    return withRetries(() =>
      this.client.attempt(call, async (reply) => {
        const bytes = await this.client.http.readAll(reply, MOST_MANIFEST_BYTES);
        return reply.status === 200
          ? digestOf(bytes, isDigest(reference) ? algorithmOf(reference) : undefined)
          : undefined;
      }),
    );
  }

  /** Whatever a manifest refers to goes before it, so a push that stops leaves no image that cannot be pulled. */
  public async push(image: Image, reference: string): Promise<void> {
    const progress = new Progress(this.request.image);
    try {
      for (const child of image.children) await this.push(child, child.digest);
      for (const blob of image.blobs) {
        progress.step('pushing');
        if (!(await this.holds(blob))) await this.upload(blob);
      }
      await this.putManifest(image, reference);
    } finally {
      progress.clear();
    }
  }

  private async holds({ digest }: Blob): Promise<boolean> {
    const { status } = await withRetries(() =>
      this.send({ method: 'HEAD', to: `blobs/${digest}`, expect: [200, 403, 404] }),
    );
    return status === 200;
  }

  /** An upload that broke cannot be sent again, so each attempt opens a new one. */
  private async upload(blob: Blob): Promise<void> {
    const body = await blob.fetch();
    const headers = { 'content-type': 'application/octet-stream', 'content-length': String(blob.size) };
    await withRetries(async () => {
      const to = this.client.locationOf(await this.send({ method: 'POST', to: 'blobs/uploads/', expect: [202] }));
      // The query may be signed, so it is kept as it was written.
      to.search += `${to.search ? '&' : ''}digest=${encodeURIComponent(blob.digest)}`;
      await this.send({ method: 'PUT', to, headers, body, expect: [200, 201, 204] });
    });
  }

  private async putManifest({ mediaType, bytes, digest }: Image, reference: string): Promise<void> {
    const headers = { 'content-type': mediaType };
    const reply = await withRetries(() =>
      this.send({ method: 'PUT', to: `manifests/${reference}`, headers, body: () => bytes, expect: [200, 201] }),
    );
    const stored = reply.header('docker-content-digest');
    if (isDigest(stored) && stored !== digestOf(bytes, algorithmOf(stored))) {
      const cause = `the registry changed the manifest ${digest}, and stored it as ${stored}`;
      throw new OpsynthError(this.request.image, cause, 'push to a registry that keeps OCI manifests as they are');
    }
  }

  private send(call: Call): Promise<Reply> {
    return this.client.attempt(call, async (reply) => (await this.client.http.rest(reply), reply));
  }
}
