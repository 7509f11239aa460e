/** The text of opsynth.lock. */
import { atLine, OpsynthError } from '../base/errors';
import { compareText, isObject, listAt, visitStrings, type JsonObject, type Path } from '../base/json';
import { validateAs } from '../base/validate';
import { locate, parseYaml } from '../base/yaml/read';
import { refuseRepeatedKeys } from '../base/yaml/repeated-keys';
import { toYaml } from '../base/yaml/write';
import type { Owner } from '../config/failures';
import { isDigest } from '../registry/cache';
import { SOURCE_KINDS } from '../sources/kinds';
import type { Pin, SourceKind } from '../sources/source-kind';

const [FIRST_FORMAT, FORMAT] = ['opsynth/v1', 'opsynth/v2'];
/** The only list of the first format. */
const FIRST_SECTION = 'bundles';
const HEADER = "# Written by opsynth. Commit it, and change it with 'opsynth update'.\n";
const REPAIR = "restore the file from git, or delete it and run 'opsynth build' to choose versions anew";

/** The digest that an image's tag had when it was looked up. */
export interface ImagePin {
  readonly kind: 'image';
  readonly image: string;
  readonly digest: string;
}

/** Each operator has pins of its own in each environment. */
export interface LockOwner extends Owner {
  /** The project file that it belongs to, where that is not opsynth.yaml. The project files of one folder share a lock. */
  readonly config?: string;
}

export type LockEntry = (Pin | ImagePin) & LockOwner;

const SECTIONS: readonly Pick<SourceKind, 'kind' | 'lock' | 'wrongKey'>[] = [
  ...SOURCE_KINDS,
  { kind: 'image', lock: { section: 'images', type: 'ImagePin' } },
];

export function isImagePin(pin: Pin): pin is ImagePin {
  return pin.kind === 'image';
}

export function withoutOwner({
  config: _config,
  environment: _environment,
  operator: _operator,
  ...pin
}: LockEntry): Pin {
  return pin;
}

export function ownerKey({ config, environment, operator }: LockOwner): string {
  return [config, environment, operator].join('\0');
}

export function parseLock(text: string, file: string): LockEntry[] {
  const [first, second] = parseYaml(text, file);
  if (first) refuseRepeatedKeys(first, file);
  const { apiVersion: format, ...lists } = isObject(first?.value) ? first.value : {};
  if (format && format !== FIRST_FORMAT && format !== FORMAT) {
    throw new OpsynthError(file, `this opsynth does not read the format '${String(format)}'`, 'upgrade opsynth');
  }
  const names = format === FORMAT ? Object.keys(lists) : [FIRST_SECTION];
  if (second || !format || names.length === 0 || !names.every((name) => Array.isArray(lists[name]))) {
    throw new OpsynthError(file, "it is not one document with 'apiVersion' and lists of entries", REPAIR);
  }
  return names.flatMap((name) => {
    const section = SECTIONS.find(({ lock }) => lock.section === name);
    if (!section) throw new OpsynthError(file, `this opsynth does not read the list '${name}'`, 'upgrade opsynth');
    return listAt(lists, name).map((entry, index) => {
      const placeOf = (path: Path): string => atLine(file, locate(text, [name, index, ...path]).line).place;
      return checkEntry(isObject(entry) ? entry : {}, section, placeOf);
    });
  });
}

function checkEntry(entry: JsonObject, section: (typeof SECTIONS)[number], placeOf: (path: Path) => string): LockEntry {
  const { config, environment, operator, ...fields } = entry;
  try {
    const owner = validateAs('LockOwner', { config, environment, operator }, { placeOf }) as LockOwner;
    const pin = validateAs(section.lock.type, { kind: section.kind, ...fields }, { placeOf }) as Pin;
    const refuse = (path: Path, fact: string): never => {
      throw new OpsynthError(placeOf(path), `'${path.at(-1)}' ${fact}`, REPAIR);
    };
    // A digest becomes part of a path in the cache.
    visitStrings(entry, (text, path) => {
      const isValid = /digest$/i.test(String(path.at(-1))) ? isDigest(text) : text !== '' || path[0] === 'channel';
      if (!isValid) refuse(path, 'is not valid');
    });
    const key = section.wrongKey?.(pin);
    return key === undefined ? { ...pin, ...owner } : refuse([key], key in pin ? 'is not valid' : 'is missing');
  } catch (error) {
    throw error instanceof OpsynthError ? new OpsynthError(error.problem, error.problem.cause, REPAIR) : error;
  }
}

/** A lock that needs nothing of the second format keeps the first, which earlier releases read. */
export function formatLock(entries: readonly LockEntry[]): string {
  const sorted = entries.toSorted((a, b) => compareText(ownerKey(a), ownerKey(b)));
  const lists = SECTIONS.flatMap((section) => {
    const own = sorted.filter(({ kind }) => kind === section.kind).map(({ kind: _kind, ...entry }) => entry);
    return own.length > 0 ? [[section.lock.section, own] as const] : [];
  });
  const needsSecond =
    lists.some(([name]) => name !== FIRST_SECTION) ||
    entries.some(({ environment, operator }) => environment ?? operator);
  return HEADER + toYaml({ apiVersion: needsSecond ? FORMAT : FIRST_FORMAT, ...Object.fromEntries(lists) });
}
