/** Finds the fields of a built-in kind that the API server does not know, or whose value has the wrong type. */
import { at, isObject, type Path } from '../base/json';
import { builtInFields, builtInType, mapFields, outsideSchemas, type Field, type FieldVisitor } from './built-in-types';
import type { Manifest } from './manifest';
import { QUANTITY } from './types';

export type FieldFault =
  | { readonly path: Path; /** The fields that there are in its place. */ readonly known: readonly string[] }
  | { readonly path: Path; readonly wanted: string; readonly remedy: string };

export function fieldFaultsOf(object: Manifest): FieldFault[] {
  const faults: FieldFault[] = [];
  const visit: FieldVisitor = (value, field, path, owner) => {
    if (!field) faults.push({ path: [...path], known: [...builtInFields(owner)!.keys()] });
    else faults.push(...mismatches(value, field).map(({ inner, ...rest }) => ({ ...rest, path: [...path, ...inner] })));
    return value;
  };
  mapFields(object, builtInType(object) ?? '', visit, outsideSchemas);
  return faults;
}

const isText = (value: unknown): value is string => typeof value === 'string';
const isInteger = (value: unknown): boolean => Number.isInteger(value) || typeof value === 'bigint';
const isNumber = (value: unknown): boolean => typeof value === 'number' || typeof value === 'bigint';

type Shape = readonly [wanted: string, fits: (value: unknown) => boolean];

const MAPPING: Shape = ['a mapping', isObject];
const SHAPES: Readonly<Record<string, Shape>> = {
  any: ['anything', () => true],
  boolean: ['true or false', (value) => typeof value === 'boolean'],
  bytes: ['in base64', (value) => isText(value) && value.length % 4 === 0 && /^[A-Za-z0-9+/]*={0,2}$/.test(value)],
  integer: ['a whole number', isInteger],
  intOrString: ['a whole number or text', (value) => isInteger(value) || isText(value)],
  list: ['a list', Array.isArray],
  map: MAPPING,
  number: ['a number', isNumber],
  quantity: [
    "a quantity such as '500m' or '1Gi'",
    (value) => isNumber(value) || (isText(value) && QUANTITY.test(value)),
  ],
  string: ['text', isText],
  time: ['a time', isText],
};

interface Mismatch {
  readonly inner: Path;
  readonly wanted: string;
  readonly remedy: string;
}

function mismatches(value: unknown, { type, collection, loose }: Field): Mismatch[] {
  const check = (one: unknown, [wanted, fits]: Shape, inner: Path = []): Mismatch[] =>
    one == null || loose || fits(one) ? [] : [{ inner, wanted, remedy: remedyFor(one, fits) }];
  const shape = SHAPES[type] ?? MAPPING;
  if (!collection) return check(value, shape);
  if (value == null || !SHAPES[collection]![1](value)) return check(value, SHAPES[collection]!);
  return (Array.isArray(value) ? [...value.keys()] : Object.keys(value)).flatMap((key) =>
    check(at(value, key), shape, [key]),
  );
}

/** Most are slips of YAML's quoting. */
function remedyFor(value: unknown, fits: Shape[1]): string {
  if (typeof value !== 'object' && fits(String(value))) return 'put it in quotes';
  const unquoted = value === 'true' || value === 'false' ? true : isText(value) && value !== '' && Number(value);
  return isText(value) && !Number.isNaN(unquoted) && value !== '' && fits(unquoted)
    ? 'remove the quotes'
    : 'correct it in the source, or with a patch';
}
