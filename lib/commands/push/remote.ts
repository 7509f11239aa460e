/** The registries as a push reads and writes them. */
import { readdirSync, statSync } from 'node:fs';
import { join, sep } from 'node:path';
import { readBytes } from '../../base/text';
import { formatImage, repositoryOf } from '../../kube/images/image-reference';
import { History } from '../../outputs/olm/catalog/history';
import { platformsOf, type BasePlatform } from '../../registry/oci/base-image';
import { pullChartArchive } from '../../registry/oci/chart';
import { pullAndUnpack } from '../../registry/oci/image';
import type { Contents, Image } from '../../registry/oci/pack';
import { parseReference } from '../../registry/oci/reference';
import { Repository } from '../../registry/oci/repository';
import type { ImageKind, PullContext, PullRequest } from '../../registry/options';
import { requestFor } from '../../registry/request';
import { findCatalogFiles, readCatalogBlobs } from '../../sources/catalog/open';
import { ArchiveReader } from '../../sources/chart/files';

/** One tag to publish. */
export interface Step {
  readonly kind: ImageKind;
  /** With the tag. */
  readonly name: string;
  /** What the tag names afterwards. */
  readonly digest: string;
  /** Absent where the tag stays as it is. */
  readonly image?: Image;
  /** What the tag named when the push was planned. */
  readonly before?: string;
}

/** The image by digest alone, since not every container runtime takes a tag beside it. */
export function byDigest(image: string, digest: string): string {
  return formatImage({ ...parseReference(image), tag: undefined, digest });
}

export class Remote {
  private readonly repositories = new Map<string, Repository>();

  constructor(
    private readonly context: PullContext,
    private readonly isPushing: boolean,
  ) {}

  /** The digest of an image in a repository that is pushed to. Undefined where there is no such image. */
  public digestOf(image: string, kind: ImageKind): Promise<string | undefined> {
    return this.repositoryFor(image, kind).lookUp(referenceOf(image));
  }

  /** The same for an image that is only read, which a mirror may serve. */
  public digestOfForeign(image: string): Promise<string | undefined> {
    return new Repository(requestFor(image, 'bundle', this.context), false).lookUp(referenceOf(image));
  }

  public platformsOf(image: string): Promise<BasePlatform[]> {
    return platformsOf(requestFor(image, 'catalog', this.context));
  }

  public async filesOf(image: string, kind: 'chart' | 'bundle'): Promise<Contents> {
    const request = this.requestFor(image, kind);
    if (kind === 'chart') {
      const { archive } = await pullChartArchive(request);
      return new ArchiveReader(request.maxUnpackedBytes).read(archive, image);
    }
    return readFiles((await pullAndUnpack(request)).folder);
  }

  public async catalogAt(image: string): Promise<History> {
    return new History(
      readCatalogBlobs(findCatalogFiles((await pullAndUnpack(this.requestFor(image, 'catalog'))).folder)),
    );
  }

  public push(name: string, kind: ImageKind, image: Image): Promise<void> {
    return this.repositoryFor(name, kind).push(image, referenceOf(name));
  }

  /** A mirror may lag behind the registry, and takes no push. */
  private requestFor(image: string, kind: ImageKind): PullRequest {
    return requestFor(image, kind, { ...this.context, pull: { ...this.context.pull, mirrors: undefined } });
  }

  private repositoryFor(image: string, kind: ImageKind): Repository {
    const name = repositoryOf(parseReference(image));
    if (!this.repositories.has(name)) {
      this.repositories.set(name, new Repository(this.requestFor(name, kind), this.isPushing));
    }
    return this.repositories.get(name)!;
  }
}

function referenceOf(image: string): string {
  const { digest, tag } = parseReference(image);
  return digest ?? tag ?? 'latest';
}

/** The paths of the files below a folder. */
export function filesIn(folder: string): string[] {
  return readdirSync(folder, { recursive: true })
    .map((path) => String(path).replaceAll(sep, '/'))
    .filter((path) => !statSync(join(folder, path), { throwIfNoEntry: false })?.isDirectory());
}

export function readFiles(folder: string, isWanted: (path: string) => boolean = () => true): Contents {
  return new Map(
    filesIn(folder)
      .filter(isWanted)
      .map((path) => [path, readBytes(join(folder, path))]),
  );
}
