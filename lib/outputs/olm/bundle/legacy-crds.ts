/** OLM's validator refuses a CRD that preserves unknown fields as a whole, which is the default of apiextensions.k8s.io/v1beta1. */
import { at, ensureObject, isObject, objectAt, objectsAt, setKey, type JsonObject } from '../../../base/json';
import { nameOf, type Manifest } from '../../../kube/object/manifest';
import { PRESERVE } from '../../../kube/schema/crds';
import type { BundleDraft } from './draft';

/** Says the same of each object in the schema instead, where Kubernetes allows that. */
export function keepUnknownFields(draft: BundleDraft, crd: Manifest): void {
  if (!(at(crd, 'spec', 'preserveUnknownFields') ?? crd.apiVersion.endsWith('v1beta1'))) return;
  const versions = objectsAt(crd, 'spec', 'versions');
  if (
    ![at(crd, 'spec', 'validation'), ...versions.map(({ schema }) => schema)].every((holder) =>
      canPreserve(at(holder, 'openAPIV3Schema')),
    )
  ) {
    return draft.warn(
      'olm-crd-preserves-unknown-fields',
      crd,
      "this CRD has preserveUnknownFields, which OLM's validator refuses",
      'convert it to apiextensions.k8s.io/v1, with a structural schema',
      true,
    );
  }
  draft.change(crd, (copy) => {
    const spec = ensureObject(copy, 'spec');
    const rooted = (holder: unknown): JsonObject => ({
      openAPIV3Schema: preserving({ type: 'object', ...objectAt(holder, 'openAPIV3Schema') }, true),
    });
    spec.preserveUnknownFields = false;
    if (versions.some(({ schema }) => schema)) {
      for (const version of objectsAt(spec, 'versions')) version.schema = rooted(version.schema);
    } else spec.validation = rooted(spec.validation);
  });
  draft.changes.push(
    `${nameOf(crd)}: preserveUnknownFields, which OLM's validator refuses, is replaced by ${PRESERVE} in the schema`,
  );
}

function childrenOf(schema: JsonObject): unknown[] {
  return [...Object.values(objectAt(schema, 'properties') ?? {}), schema.items, schema.additionalProperties].filter(
    isObject,
  );
}

/** Pruning can be turned on only for a structural schema. One with alternatives may not be, and is left alone. */
function canPreserve(schema: unknown): boolean {
  if (!isObject(schema)) return true;
  const hasAlternatives =
    ['allOf', 'anyOf', 'oneOf', 'not'].some((key) => key in schema) && !schema['x-kubernetes-int-or-string'];
  return !hasAlternatives && !Array.isArray(schema.items) && childrenOf(schema).every(canPreserve);
}

function preserving(schema: JsonObject, isRoot = false): JsonObject {
  const result = { ...schema };
  if (schema.type === 'array') result.items ??= {};
  if ((schema.type ?? 'object') === 'object' && !schema['x-kubernetes-int-or-string']) result[PRESERVE] = true;
  for (const key of ['items', 'additionalProperties']) if (isObject(result[key])) result[key] = preserving(result[key]);
  if (!isObject(schema.properties)) return result;
  const properties: JsonObject = {};
  for (const [name, inner] of Object.entries(schema.properties)) {
    setKey(properties, name, isObject(inner) && !(isRoot && name === 'metadata') ? preserving(inner) : inner);
  }
  return { ...result, properties };
}
