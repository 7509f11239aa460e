/** Reads the manifests in a file or below a folder. */
import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { onFile, OpsynthError } from '../../base/errors';
import { at, compareText, isObject, objectAt, stringAt, type JsonObject } from '../../base/json';
import { LIMITS, tooLarge, Used } from '../../base/limits';
import { decodeText, readBytes } from '../../base/text';
import type { ParsedChunks, ParsedDocument } from '../../base/yaml/read';
import type { Warn } from '../../diagnostics/warning';
import type { Manifest } from '../../kube/object/manifest';
import { collectManifests, lostValues, parseDocuments } from '../../kube/object/read';

/** Reads the files of one source, within the limits of one source. */
export class Reader {
  private readonly used = new Used();

  constructor(
    public readonly warn: Warn,
    private readonly parsed?: ParsedChunks,
  ) {}

  public documents(path: string): Iterable<ParsedDocument> {
    return this.parse(readBytes(path), path === '-' ? 'stdin' : path);
  }

  public parse(bytes: Uint8Array, file: string): Iterable<ParsedDocument> {
    this.used.bytes += bytes.length;
    if (this.used.bytes > LIMITS.sourceBytes) throw tooLarge(file);
    return parseDocuments(decodeText(bytes, file), file, this.used, this.parsed);
  }

  /** The objects among some documents. In a folder, a document that does not even try to be one is passed over. */
  public manifests(documents: Iterable<ParsedDocument>, file: string, inFolder: boolean): Manifest[] {
    const manifests: Manifest[] = [];
    for (const document of documents) {
      const { value, line } = document;
      const place = `${file}:${line}`;
      if (stringAt(value, 'schema')?.startsWith('olm.')) {
        throw new OpsynthError(
          place,
          'this is a catalog, which holds many bundles',
          "choose one with 'opsynth init PATH --package NAME', or 'source: {catalog: PATH, package: NAME}'",
        );
      }
      if (inFolder && !isTyped(value)) {
        if (!stringAt(value, 'apiVersion')?.startsWith('opsynth/') && at(value, 'source') === undefined) {
          this.warn({
            id: 'document-skipped',
            place,
            cause: 'this document has no kind, so it is not a Kubernetes object and is left out',
            remedy: 'if it should be one, give it an apiVersion and a kind',
          });
        }
        continue;
      }
      lostValues(document, file).forEach((warning) => this.warn(warning));
      collectManifests(withTextAnnotations(value), { file, line }, manifests);
    }
    return manifests;
  }
}

function isTyped(value: unknown): boolean {
  if (Array.isArray(value)) return value.some(isTyped);
  return (
    at(value, 'kind') !== undefined || (at(value, 'apiVersion') !== undefined && at(value, 'metadata') !== undefined)
  );
}

/** OLM's tools read a ClusterServiceVersion into typed fields, and so take `certified: false` as text. */
function withTextAnnotations(value: unknown): unknown {
  const annotations = objectAt(value, 'metadata', 'annotations');
  if (!isObject(value) || value.kind !== 'ClusterServiceVersion' || !annotations) return value;
  const asText = Object.entries(annotations).map(([key, item]) => [
    key,
    typeof item === 'object' && item !== null ? JSON.stringify(item) : String(item ?? ''),
  ]);
  return { ...value, metadata: { ...(value.metadata as JsonObject), annotations: Object.fromEntries(asText) } };
}

export function isFolder(path: string): boolean {
  return onFile(path, () => statSync(path).isDirectory());
}

export function isChartFolder(path: string): boolean {
  return existsSync(join(path, 'Chart.yaml'));
}

export function pathFrom(baseDir: string | undefined, path: string): string {
  return isAbsolute(path) ? path : join(baseDir ?? '.', path);
}

export function isManifestName(name: string): boolean {
  return /\.(ya?ml|json)$/i.test(name);
}

/** The paths in a folder that are not hidden, in an order that no locale changes. */
export function entriesOf(folder: string): string[] {
  return onFile(folder, () => readdirSync(folder))
    .filter((name) => !name.startsWith('.') && name !== 'node_modules')
    .sort(compareText)
    .map((name) => join(folder, name));
}

export function realPath(path: string): string {
  return onFile(path, () => realpathSync(path));
}
