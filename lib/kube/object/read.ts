import { atLine, OpsynthError, type Place } from '../../base/errors';
import { at, equal, formatPath, isObject, type JsonObject } from '../../base/json';
import { LIMITS, Used } from '../../base/limits';
import { parseJsonStream } from '../../base/read-json';
import { parseYaml, type ParsedChunks, type ParsedDocument } from '../../base/yaml/read';
import type { RepeatedKey } from '../../base/yaml/repeated-keys';
import type { Warning } from '../../diagnostics/warning';
import { identityOf, isCiphertext, nameOf, placeOf, withOrigin, type Manifest, type Origin } from './manifest';

/** The non-empty documents of a YAML or JSON text, with the values that kubectl would read. */
export function parseDocuments(
  text: string,
  file: string,
  used = new Used(),
  parsed?: ParsedChunks,
): Iterable<ParsedDocument> {
  return (/^\s*[{[]/.test(text) ? parseJsonStream(text, file, used) : undefined) ?? parseYaml(text, file, used, parsed);
}

/** The Kubernetes objects of a YAML or JSON text. Lists are flattened, and each object knows its file and line. */
export function parseManifests(text: string, file: string): Manifest[] {
  const manifests: Manifest[] = [];
  for (const document of parseDocuments(text, file)) {
    lostValues(document, file);
    collectManifests(document.value, { file, line: document.line }, manifests);
  }
  return manifests;
}

/** A warning for each key that is given twice. Where a whole object would be lost, an error. */
export function lostValues({ value, line, repeats = [] }: ParsedDocument, file: string): Warning[] {
  const lost = repeats.filter(({ loses }) => loses);
  const among = (some: readonly RepeatedKey[], ...keys: string[]): RepeatedKey | undefined =>
    some.find(
      ({ path }) => keys.includes(String(path.at(-1))) && (path.length === 1 || (path.length === 3 && isList(value))),
    );
  const joined = among(lost, 'kind', 'metadata', 'items') && among(repeats, 'apiVersion', 'kind');
  if (joined) {
    throw new OpsynthError(
      atLine(file, line + joined.offset),
      `'${formatPath(joined.path)}' is given twice in one document, so the earlier object would be lost`,
      "put a line of '---' between the two objects",
    );
  }
  return lost.map(({ path, offset }) => ({
    id: 'key-repeated',
    ...atLine(file, line + offset),
    cause: `'${formatPath(path)}' is given twice, and only the last value is kept`,
    remedy: 'merge the two, or remove the one that is not meant',
  }));
}

/** Adds the object that a document is, or the objects that it lists. */
export function collectManifests(value: unknown, origin: Origin, into: Manifest[]): void {
  const place = atLine(origin.file, origin.line);
  if (Array.isArray(value)) {
    for (const item of value) collectManifests(item, origin, into);
  } else if (isList(value)) {
    // The API server leaves the type off the items of a typed list, such as a PodList.
    const type =
      value.kind === 'List' ? {} : { apiVersion: value.apiVersion, kind: value.kind.slice(0, -'List'.length) };
    for (const item of value.items ?? []) collectManifests(isObject(item) ? { ...type, ...item } : item, origin, into);
  } else if (!isObject(value) || Object.keys(value).length > 0) {
    if (into.push(withOrigin(asManifest(value, place), origin)) > LIMITS.objects) {
      throw new OpsynthError(
        place,
        `there are more objects than the limit of ${LIMITS.objects}`,
        'split the input into several operators',
      );
    }
  }
}

function isList(value: unknown): value is JsonObject & { kind: string; items?: unknown[] | null } {
  if (!isObject(value) || typeof value.kind !== 'string' || !value.kind.endsWith('List')) return false;
  return Array.isArray(value.items) || (value.kind === 'List' && value.items == null);
}

/** Checks what every Kubernetes object must have. */
export function asManifest(value: unknown, place: string | Place): Manifest {
  if (!isObject(value)) {
    throw new OpsynthError(
      place,
      'the document is not a Kubernetes object',
      'give a mapping with apiVersion, kind and metadata.name',
    );
  }
  for (const path of [['apiVersion'], ['kind'], ['metadata', 'name']]) {
    const field = at(value, ...path);
    const name = path.join('.');
    if (isCiphertext(field)) {
      const remedy = "encrypt only its values, with sops --encrypted-regex '^(data|stringData)$'";
      throw new OpsynthError(place, `SOPS has encrypted '${name}', so it is not known which object this is`, remedy);
    }
    if (typeof field === 'string' && field !== '') continue;
    if (field != null && field !== '') {
      throw new OpsynthError(place, `'${name}' is not a string`, 'put its value in quotes');
    }
    const remedy = at(value, 'metadata', 'generateName')
      ? "replace 'generateName', which cannot be applied twice"
      : 'add it, or remove the document';
    throw new OpsynthError(place, `the object has no '${name}'`, remedy);
  }
  const manifest = value as Manifest;
  if (!/^([^/\s]+\/)?[^/\s]+$/.test(manifest.apiVersion)) {
    throw new OpsynthError(place, `'${manifest.apiVersion}' is not an apiVersion`, "write 'group/version', or 'v1'");
  }
  checkMetadata(manifest, place);
  return manifest;
}

function checkMetadata(manifest: Manifest, place: string | Place): void {
  const { namespace, labels, annotations } = manifest.metadata as JsonObject;
  if (namespace != null && typeof namespace !== 'string') {
    throw new OpsynthError(place, "'metadata.namespace' is not a string", 'put its value in quotes');
  }
  for (const [field, map] of Object.entries({ labels, annotations })) {
    if (map == null) continue;
    if (!isObject(map)) {
      throw new OpsynthError(
        place,
        `'metadata.${field}' of ${nameOf(manifest)} is not a mapping`,
        "write 'key: value' lines",
      );
    }
    const key = Object.keys(map).find((candidate) => map[candidate] != null && typeof map[candidate] !== 'string');
    if (key !== undefined) {
      throw new OpsynthError(
        place,
        `'${key}' in metadata.${field} of ${nameOf(manifest)} is not a string, which kubectl refuses`,
        'put its value in quotes',
      );
    }
  }
}

/** Keeps one of each object that is given twice alike. Two that differ are an error. */
export function withoutRepeats(manifests: Iterable<Manifest>): Manifest[] {
  const seen = new Map<string, Manifest>();
  for (const manifest of manifests) {
    const earlier = seen.get(identityOf(manifest));
    if (!earlier) {
      seen.set(identityOf(manifest), manifest);
    } else if (!equal(earlier, manifest)) {
      const other = placeOf(earlier) === nameOf(earlier) ? '' : `; the other is at ${placeOf(earlier)}`;
      throw new OpsynthError(
        placeOf(manifest),
        `${nameOf(manifest)} is defined twice, with different content${other}`,
        'remove or rename one of them',
      );
    }
  }
  return [...seen.values()];
}
