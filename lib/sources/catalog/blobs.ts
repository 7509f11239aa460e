import { OpsynthError } from '../../base/errors';
import { isObject, type JsonObject } from '../../base/json';
import { streamDocuments } from './stream';

export interface CatalogFile {
  readonly path: string;
  /** Its name in messages, which for a catalog image is not its path in the cache. */
  readonly name: string;
}

/** One object of a file-based catalog. */
export interface CatalogBlob {
  readonly schema: string;
  readonly value: JsonObject;
  readonly file: CatalogFile;
  /** `file:line` */
  readonly place: string;
}

/** With `onlyPackage`, blobs of other packages may be left out. */
export function* readBlobs(files: readonly CatalogFile[], onlyPackage?: string): Generator<CatalogBlob> {
  const isOthers = (yaml: string): boolean => {
    const owner = /^package: ["']?([\w.-]+)["']?$/m.exec(yaml)?.[1];
    return owner !== undefined && owner !== onlyPackage && /^schema: ["']?olm\.bundle["']?$/m.test(yaml);
  };
  for (const file of files) {
    for (const { value, line } of streamDocuments(
      file.path,
      file.name,
      onlyPackage === undefined ? undefined : isOthers,
    )) {
      const place = `${file.name}:${line}`;
      const schema = textField(value, 'schema', place);
      if (!isObject(value) || !schema) {
        const remedy = 'every file in a catalog is read: move this one out, or list it in .indexignore';
        throw new OpsynthError(place, "this is not a catalog blob, which is an object with a 'schema'", remedy);
      }
      yield { schema, value, file, place };
    }
  }
}

/** OLM matches the keys of a catalog in any case. */
export function field(value: unknown, key: string): unknown {
  if (!isObject(value)) return undefined;
  if (Object.hasOwn(value, key)) return value[key];
  const spelled = Object.keys(value).find(
    (candidate) => candidate.length === key.length && candidate.toLowerCase() === key.toLowerCase(),
  );
  return spelled === undefined ? undefined : value[spelled];
}

/** Empty when the key is absent. */
export function textField(value: unknown, key: string, place: string): string {
  return asText(field(value, key) ?? '', key, place);
}

export function asText(value: unknown, key: string, place: string): string {
  if (typeof value !== 'string') throw new OpsynthError(place, `'${key}' is not a string`, 'put its value in quotes');
  // V8 keeps a whole document alive for the sake of one slice of it, and cloning makes the string its own.
  return structuredClone(value);
}

export function listField(value: unknown, key: string, place: string): unknown[] {
  const list = field(value, key) ?? [];
  if (!Array.isArray(list)) {
    throw new OpsynthError(place, `'${key}' is not a list`, "write its items as '- item' lines");
  }
  return list;
}

/** The values of a bundle's properties of one type. */
export function propertiesOf({ value, place }: CatalogBlob, type: string): unknown[] {
  const properties = listField(value, 'properties', place);
  return properties.filter((property) => field(property, 'type') === type).map((property) => field(property, 'value'));
}
