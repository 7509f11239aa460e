/** A template's empty `key:` is a null. A create, as Helm makes it, prunes that from a custom resource; server-side apply refuses it. */
import { at, equal, formatPath, isObject, objectAt, type JsonObject, type Path } from '../../base/json';
import { listed } from '../../base/words';
import { about } from '../../kube/object/about';
import { groupKindOf, groupOf, originOf, withOrigin, type Manifest } from '../../kube/object/manifest';
import { crdsByKind } from '../../kube/ordering/needs';
import { versionsOf } from '../../kube/schema/crds';
import { isBuiltInGroup } from '../../kube/schema/resources';
import type { Transform } from '../pipeline/rendering';

/** Charts often use these APIs without holding their CRDs. A null means nothing in them. */
const GROUPS_WITHOUT_NULLS = ['cert-manager.io', 'monitoring.coreos.com'];

/** A schema that describes every field, and makes none nullable. */
const NO_NULLS: JsonObject = {};
Object.assign(NO_NULLS, { additionalProperties: NO_NULLS, items: NO_NULLS });

export const withoutPrunedNulls: Transform = (objects, { inputs, isChart, warn }) => {
  // A CRD that is excluded is installed in some other way.
  const crds = crdsByKind([...inputs.flatMap((input) => input.objects), ...objects]);
  return objects.map((object) => {
    if (isBuiltInGroup(groupOf(object))) return object;
    const crd = crds.get(groupKindOf(object));
    const schema =
      (crd && versionsOf(crd).find(({ name }) => object.apiVersion.endsWith(`/${name}`))?.schema) ??
      (GROUPS_WITHOUT_NULLS.includes(groupOf(object)) ? NO_NULLS : undefined);
    const result = { ...(pruned(object, schema) as Manifest), metadata: pruned(object.metadata, NO_NULLS) } as Manifest;
    const undecided = isChart && !schema ? nullsIn(result, []) : [];
    if (undecided.length > 0) {
      warn({
        id: 'null-field',
        ...about(object),
        cause: `the chart leaves ${listed(undecided.map(formatPath), 4)} null, which server-side apply refuses unless the CRD allows it`,
        remedy: "set it in the chart's values, or remove it with 'patches'",
      });
    }
    return equal(result, object) ? object : withOrigin(result, originOf(object));
  });
};

/** A null stays where it is `nullable`, and in free-form content, which has no schema. */
function pruned(value: unknown, schema: JsonObject | undefined): unknown {
  if (schema && Array.isArray(value)) return value.map((item) => pruned(item, objectAt(schema, 'items')));
  if (!schema || !isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, inner]) => {
      const field = objectAt(schema, 'properties', key) ?? objectAt(schema, 'additionalProperties');
      return inner === null && field && at(field, 'nullable') !== true ? [] : [[key, pruned(inner, field)]];
    }),
  );
}

function nullsIn(value: unknown, path: Path): Path[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => nullsIn(item, [...path, index]));
  if (isObject(value)) return Object.entries(value).flatMap(([key, inner]) => nullsIn(inner, [...path, key]));
  return value === null ? [path] : [];
}
