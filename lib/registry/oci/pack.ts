/** Makes images of files. No time, owner or machine goes in, so the same files give the same digest. */
import { Readable } from 'node:stream';
import { gzip } from 'pako';
import { Header, Pax } from 'tar';
import {
  canonicalJson,
  clone,
  compareText,
  objectAt,
  objectsAt,
  stringAt,
  stringsAt,
  type JsonObject,
} from '../../base/json';
import { digestOf } from '../cache';
import { CHART_ARCHIVE } from './chart';
import { CHART_CONFIG } from './image';

export const OCI = {
  index: 'application/vnd.oci.image.index.v1+json',
  manifest: 'application/vnd.oci.image.manifest.v1+json',
  config: 'application/vnd.oci.image.config.v1+json',
  layer: 'application/vnd.oci.image.layer.v1.tar+gzip',
};

const BLOCK = 512;
/** An upload counts as silent until a chunk has gone, so a chunk is what a slow line can send in time. */
const CHUNK = 1 << 16;

/** File contents, by their paths in the image. */
export type Contents = ReadonlyMap<string, string | Buffer>;

interface Described {
  readonly mediaType: string;
  readonly digest: string;
  readonly size: number;
}

export interface Blob extends Described {
  /** Makes the content ready, and gives a way to read it that can be used again. */
  fetch(): Promise<() => Readable>;
}

/** A manifest or an index, with all that it refers to. */
export interface Image extends Described {
  readonly bytes: Buffer;
  readonly blobs: readonly Blob[];
  readonly children: readonly Image[];
}

interface PackedLayer {
  readonly blob: Blob;
  /** The digest before compression. */
  readonly diffId: string;
}

const descriptorOf = ({ mediaType, digest, size }: Described): JsonObject => ({ mediaType, digest, size });
const jsonOf = (value: JsonObject): Buffer => Buffer.from(canonicalJson(clone(value)));

function blobOf(mediaType: string, bytes: Buffer): Blob {
  const chunks = Array.from({ length: Math.ceil(bytes.length / CHUNK) }, (_, index) =>
    bytes.subarray(index * CHUNK, (index + 1) * CHUNK),
  );
  return { mediaType, digest: digestOf(bytes), size: bytes.length, fetch: async () => () => Readable.from(chunks) };
}

/** A path that ends in a slash is a folder. */
function tarOf(entries: Contents): Buffer {
  const blocks = [...entries]
    .sort(([a], [b]) => compareText(a, b))
    .flatMap(([path, text]) => {
      const content = Buffer.from(text);
      const kind = path.endsWith('/')
        ? { type: 'Directory' as const, mode: 0o755 }
        : { type: 'File' as const, mode: 0o644 };
      const header = new Header({ path, ...kind, size: content.length, uid: 0, gid: 0, mtime: new Date(0) });
      const isTooLong = header.encode();
      return [
        ...(isTooLong ? [new Pax({ path }).encode()] : []),
        header.block!,
        content,
        Buffer.alloc(-content.length & (BLOCK - 1)),
      ];
    });
  return Buffer.concat([...blocks, Buffer.alloc(2 * BLOCK)]);
}

/** With pako, since builds of Node.js differ in what their zlib makes of the same bytes. */
const compressed = (tar: Buffer): Buffer => Buffer.from(gzip(tar));

export function layerOf(files: Contents): PackedLayer {
  const folders = [...files.keys()].flatMap((path) =>
    [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index + 1)),
  );
  const tar = tarOf(new Map([...folders.map((folder) => [folder, ''] as const), ...files]));
  return { blob: blobOf(OCI.layer, compressed(tar)), diffId: digestOf(tar) };
}

function described(
  content: JsonObject & { mediaType: string },
  blobs: readonly Blob[],
  children: readonly Image[],
): Image {
  const bytes = jsonOf({ schemaVersion: 2, ...content });
  return { mediaType: content.mediaType, digest: digestOf(bytes), size: bytes.length, bytes, blobs, children };
}

function manifestOf(config: Blob, layers: readonly Blob[], annotations?: JsonObject): Image {
  const content = {
    mediaType: OCI.manifest,
    config: descriptorOf(config),
    layers: layers.map(descriptorOf),
    annotations,
  };
  return described(content, [...layers, config], []);
}

/** One platform of an image that others are built on. */
export interface Base {
  readonly config: JsonObject;
  readonly layers: readonly Blob[];
}

/** No file of such an image is a program, so it suits a node of any architecture. */
export const SCRATCH: Base = { config: { os: 'linux', architecture: 'amd64' }, layers: [] };

/** `settings` replace those of the base, except that labels are added. */
export function imageOn({ config, layers }: Base, layer: PackedLayer, settings: JsonObject): Image {
  const Labels = { ...objectAt(config, 'config', 'Labels'), ...objectAt(settings, 'Labels') };
  const history = objectsAt(config, 'history');
  const changed = {
    ...config,
    config: { ...objectAt(config, 'config'), ...settings, Labels },
    rootfs: { type: 'layers', diff_ids: [...stringsAt(config, 'rootfs', 'diff_ids'), layer.diffId] },
    // A history must account for every layer, or be absent.
    history: history.length > 0 || layers.length === 0 ? [...history, { created_by: 'opsynth push' }] : undefined,
  };
  return manifestOf(blobOf(OCI.config, jsonOf(changed)), [...layers, layer.blob]);
}

export function indexOf(images: readonly { image: Image; platform?: JsonObject }[]): Image {
  const manifests = images.map(({ image, platform }) => ({ ...descriptorOf(image), platform }));
  return described(
    { mediaType: OCI.index, manifests },
    [],
    images.map(({ image }) => image),
  );
}

/** What `helm package` and `helm push` make, less the time. `metadata` is the content of Chart.yaml. */
export function chartImageOf(files: Contents, metadata: JsonObject): Image {
  const archive = tarOf(new Map([...files].map(([path, text]) => [`${String(metadata.name)}/${path}`, text])));
  const authors = objectsAt(metadata, 'maintainers').map(({ name, email }) =>
    email ? `${String(name)} (${String(email)})` : name,
  );
  const annotations = {
    'org.opencontainers.image.description': metadata.description,
    'org.opencontainers.image.url': metadata.home,
    'org.opencontainers.image.source': stringAt(metadata, 'sources', 0),
    'org.opencontainers.image.authors': authors.join(', ') || undefined,
    ...objectAt(metadata, 'annotations'),
    'org.opencontainers.image.title': metadata.name,
    'org.opencontainers.image.version': metadata.version,
  };
  return manifestOf(blobOf(CHART_CONFIG, jsonOf(metadata)), [blobOf(CHART_ARCHIVE, compressed(archive))], annotations);
}
