/** Warns of fields of built-in kinds that the API server refuses. */
import { at, formatPath, isObject, stringAt, type Path } from '../../base/json';
import { nearest } from '../../base/words';
import {
  builtInFields,
  builtInType,
  KUBERNETES_VERSION,
  mapFields,
  outsideSchemas,
  type Field,
  type FieldVisitor,
} from '../../kube/built-in-types';
import { repeatsIn } from '../../kube/list-keys';
import { nameOf, type Manifest } from '../../kube/manifest';
import { QUANTITY } from '../../kube/types';
import type { Check } from '../rendering';

export const checkFields: Check = (objects, { warn }) => {
  for (const object of objects) {
    const visit: FieldVisitor = (value, field, path, owner) => {
      if (field) {
        for (const { inner, wanted, remedy } of mismatches(value, field)) {
          const cause = `${subjectOf(object, path)} must be ${wanted}, so the API server refuses the object`;
          warn({ id: 'field-type', place: `${nameOf(object)} ${formatPath([...path, ...inner])}`, cause, remedy });
        }
      } else {
        const near = nearest(String(path.at(-1)), builtInFields(owner)!.keys());
        warn({
          id: 'field-unknown',
          place: `${nameOf(object)} ${formatPath(path)}`,
          cause: `Kubernetes ${KUBERNETES_VERSION} has no such field, so server-side apply refuses the object`,
          remedy: near ? `did you mean '${near}'?` : 'check its indentation, or remove it with a patch',
        });
      }
      return value;
    };
    mapFields(object, builtInType(object) ?? '', visit, outsideSchemas);
    for (const { path, key } of repeatsIn(object)) {
      warn({
        id: 'list-key-repeated',
        place: `${nameOf(object)} ${formatPath(path)}`,
        cause: `several items have ${key}, so server-side apply refuses the object`,
        remedy: 'remove or rename all but one of them',
      });
    }
  }
};

function subjectOf(object: Manifest, path: Path): string {
  const variable = path.at(-3) === 'env' && stringAt(object, ...path.slice(0, -1), 'name');
  return variable && path.at(-1) === 'value' ? `the variable ${variable}` : 'the value';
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
