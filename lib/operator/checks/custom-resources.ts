/** Warns of custom resources that the operator's own CRDs refuse. Patterns, formats and CEL rules are left to the API server. */
import { at, equal, isObject, listAt, objectAt, stringsAt, type JsonObject, type Path } from '../../base/json';
import { listed, nearest } from '../../base/words';
import { about } from '../../kube/object/about';
import { groupKindOf, isEncrypted, isKind } from '../../kube/object/manifest';
import { crdsByKind } from '../../kube/ordering/needs';
import { preservesUnknownFields, servedVersionsOf } from '../../kube/schema/crds';
import type { Check } from '../pipeline/rendering';
import { holdsVariable } from './fields';

interface Fault {
  readonly path: Path;
  readonly cause: string;
  readonly remedy: string;
}

export const checkCustomResources: Check = (objects, { warn }) => {
  // A mutating webhook sees an object first.
  const mayBeMended = objects.some((one) => isKind(one, 'MutatingWebhookConfiguration'));
  const crds = crdsByKind(objects);
  for (const object of objects) {
    const crd = crds.get(groupKindOf(object));
    if (!crd || isEncrypted(object)) continue;
    const served = servedVersionsOf(crd);
    const version = served.find(({ name }) => object.apiVersion.endsWith(`/${name}`));
    // The API server has its own schema for the first three, and ignores a status that has a subresource.
    const { apiVersion: _apiVersion, kind: _kind, metadata: _metadata, status: _status, ...content } = object;
    const faults = version
      ? faultsOf(content, (!preservesUnknownFields(crd) && version.schema) || {}, [])
      : [
          {
            path: ['apiVersion'],
            cause: 'does not serve this version',
            remedy: `use ${listed(served.map(({ name }) => name))}`,
          },
        ];
    for (const { path, cause, remedy } of faults) {
      warn({
        id: 'custom-resource-invalid',
        stops: !mayBeMended && !holdsVariable(at(object, ...path)),
        ...about(object, path),
        cause: `its CRD ${cause}, so the API server refuses the object`,
        remedy,
      });
    }
  }
};

const TYPES: Readonly<Record<string, readonly [wanted: string, fits: (value: unknown) => boolean]>> = {
  array: ['a list', Array.isArray],
  boolean: ['true or false', (value) => typeof value === 'boolean'],
  integer: ['a whole number', (value) => Number.isInteger(value) || typeof value === 'bigint'],
  number: ['a number', (value) => typeof value === 'number' || typeof value === 'bigint'],
  object: ['a mapping', isObject],
  string: ['text', (value) => typeof value === 'string'],
};

function faultsOf(value: unknown, schema: JsonObject, path: Path): Fault[] {
  if (value === null) return [];
  const wanted = wantedOf(value, schema);
  if (wanted) return [{ path, cause: `wants ${wanted} here`, remedy: 'correct the value' }];
  if (Array.isArray(value)) {
    return value.flatMap((item, index) => faultsOf(item, objectAt(schema, 'items') ?? {}, [...path, index]));
  }
  if (!isObject(value) || schema.type !== 'object') return [];

  const fields = objectAt(schema, 'properties') ?? {};
  const isResource = path.length === 0 || schema['x-kubernetes-embedded-resource'] === true;
  const isBuiltIn = (key: string): boolean =>
    (isResource && ['apiVersion', 'kind', 'metadata'].includes(key)) || (path.length === 0 && key === 'status');
  const missing = stringsAt(schema, 'required')
    .filter((key) => at(value, key) === undefined && at(fields, key, 'default') === undefined && !isBuiltIn(key))
    .map((key) => ({ path: [...path, key], cause: 'requires this field', remedy: 'add it' }));
  const inner = Object.entries(value).flatMap(([key, item]): Fault[] => {
    if (isBuiltIn(key)) return [];
    const field = objectAt(fields, key) ?? objectAt(schema, 'additionalProperties');
    if (field) return faultsOf(item, field, [...path, key]);
    if (schema['x-kubernetes-preserve-unknown-fields'] === true || schema.additionalProperties === true) return [];
    const near = nearest(key, Object.keys(fields));
    return [
      { path: [...path, key], cause: 'has no such field', remedy: near ? `did you mean '${near}'?` : 'remove it' },
    ];
  });
  return [...missing, ...inner];
}

/** What the schema asks for, where the value is not that. */
function wantedOf(value: unknown, schema: JsonObject): string | undefined {
  const type = TYPES[String(schema.type)];
  if (type && !type[1](value)) return type[0];
  const choices = listAt(schema, 'enum');
  if (choices.length > 0 && !choices.some((choice) => equal(choice, value))) {
    return `one of ${listed(choices.map(String))}`;
  }
  const [size, least, most, unit] =
    typeof value === 'string'
      ? [[...value].length, schema.minLength, schema.maxLength, ' characters']
      : Array.isArray(value)
        ? [value.length, schema.minItems, schema.maxItems, ' items']
        : [typeof value === 'number' ? value : NaN, schema.minimum, schema.maximum, ''];
  if (size < Number(least ?? NaN)) return `at least ${String(least)}${unit}`;
  return size > Number(most ?? NaN) ? `at most ${String(most)}${unit}` : undefined;
}
