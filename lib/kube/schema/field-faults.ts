/** Finds the fields of a built-in kind that the API server does not know, or whose value has the wrong type. */
import { at, equal, isObject, type Path } from '../../base/json';
import type { Manifest } from '../object/manifest';
import { builtInFields, builtInType, mapFields, outsideSchemas, type Field, type FieldVisitor } from './built-in-types';
import { isQuantity } from './quantity';

interface Unknown {
  readonly path: Path;
  /** The fields that there are in its place, or the values that the field may have. */
  readonly known: readonly string[];
  /** Set where the field is known, and this value of it is not. */
  readonly value?: string;
}

interface WrongType {
  readonly path: Path;
  readonly wanted: string;
  /** For a value in a source. */
  readonly remedy: string;
  /** For a value that the user wrote in a patch. */
  readonly patchRemedy: string;
}

type FieldFault = Unknown | WrongType;

export function fieldFaultsOf(object: Manifest): FieldFault[] {
  return faultsIn(object, builtInType(object) ?? '', wrongTypesIn);
}

/** The faults of a strategic merge patch of a built-in type, and its values that an enumeration does not have. */
export function patchFaultsOf(patch: unknown, type: string): FieldFault[] {
  return faultsIn(withoutDirectives(patch), type, (value, field, path) => [
    ...wrongTypesIn(value, field, path),
    ...unknownChoicesIn(value, field, path),
  ]);
}

type FieldCheck = (value: unknown, field: Field, path: Path) => FieldFault[];

function faultsIn(root: unknown, type: string, check: FieldCheck): FieldFault[] {
  const faults: FieldFault[] = [];
  const visit: FieldVisitor = (value, field, path, owner) => {
    if (field) faults.push(...check(value, field, path));
    else faults.push({ path: [...path], known: [...builtInFields(owner)!.keys()] });
    return value;
  };
  mapFields(root, type, visit, outsideSchemas);
  return faults;
}

/** Items keep their indexes. */
function withoutDirectives(value: unknown): unknown {
  if (Array.isArray(value)) {
    return value.map((item) => (equal(item, { $patch: 'replace' }) ? null : withoutDirectives(item)));
  }
  if (!isObject(value)) return value;
  const entries = Object.entries(value).filter(([key]) => key !== '$patch');
  return Object.fromEntries(entries.map(([key, inner]) => [key, withoutDirectives(inner)]));
}

const isText = (value: unknown): value is string => typeof value === 'string';
const isInteger = (value: unknown): boolean => Number.isInteger(value) || typeof value === 'bigint';
const isNumber = (value: unknown): boolean => typeof value === 'number' || typeof value === 'bigint';

type Shape = readonly [wanted: string, fits: (value: unknown) => boolean, howToWrite?: string];

const MAPPING: Shape = ['a mapping', isObject, "write 'key: value' lines"];
const SHAPES: Readonly<Record<string, Shape>> = {
  any: ['anything', () => true],
  boolean: ['true or false', (value) => typeof value === 'boolean'],
  bytes: ['in base64', (value) => isText(value) && value.length % 4 === 0 && /^[A-Za-z0-9+/]*={0,2}$/.test(value)],
  integer: ['a whole number', isInteger],
  intOrString: ['a whole number or text', (value) => isInteger(value) || isText(value)],
  list: ['a list', Array.isArray, "start each item with '- '"],
  map: MAPPING,
  number: ['a number', isNumber],
  quantity: ["a quantity such as '500m' or '1Gi'", isQuantity, "write a number with a unit such as 'm', 'Mi' or 'G'"],
  string: ['text', isText],
  time: ['a time', isText],
};

function wrongTypesIn(value: unknown, { type, collection, loose }: Field, path: Path): WrongType[] {
  const check = (one: unknown, [wanted, fits, howToWrite = 'correct it']: Shape, ...inner: Path): WrongType[] => {
    if (one == null || loose || fits(one)) return [];
    const quoting = quotingRemedy(one, fits);
    const remedy = quoting ?? 'correct it in the source, or with a patch';
    return [{ path: [...path, ...inner], wanted, remedy, patchRemedy: quoting ?? howToWrite }];
  };
  const shape = SHAPES[type] ?? MAPPING;
  if (!collection) return check(value, shape);
  if (value == null || !SHAPES[collection]![1](value)) return check(value, SHAPES[collection]!);
  return (Array.isArray(value) ? [...value.keys()] : Object.keys(value)).flatMap((key) =>
    check(at(value, key), shape, key),
  );
}

/** Most wrong types are slips of YAML's quoting. */
function quotingRemedy(value: unknown, fits: Shape[1]): string | undefined {
  if (typeof value !== 'object' && fits(String(value))) return 'put it in quotes';
  const unquoted = value === 'true' || value === 'false' ? true : isText(value) && value !== '' && Number(value);
  return isText(value) && !Number.isNaN(unquoted) && value !== '' && fits(unquoted) ? 'remove the quotes' : undefined;
}

function unknownChoicesIn(value: unknown, { choices }: Field, path: Path): Unknown[] {
  const check = (one: unknown, ...inner: Path): Unknown[] =>
    choices && isText(one) && one !== '' && !choices.includes(one)
      ? [{ path: [...path, ...inner], known: choices, value: one }]
      : [];
  return Array.isArray(value) ? value.flatMap((item, index) => check(item, index)) : check(value);
}
