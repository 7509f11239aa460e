/** A template's empty `key:` is a null. A create, as Helm makes it, prunes that from a custom resource; server-side apply refuses it. */
import { at, equal, formatPath, isObject, objectAt, type JsonObject, type Path } from '../../base/json';
import { listed } from '../../base/words';
import { accepts } from '../../diagnostics/accept';
import type { Warning } from '../../diagnostics/warning';
import { about } from '../../kube/object/about';
import {
  edited,
  groupKindOf,
  groupOf,
  identityOf,
  isEncrypted,
  originOf,
  withOrigin,
  type Manifest,
} from '../../kube/object/manifest';
import { crdsByKind } from '../../kube/ordering/needs';
import { versionOf } from '../../kube/schema/crds';
import { isBuiltInGroup } from '../../kube/schema/resources';
import type { Rendering, Transform } from '../pipeline/rendering';

/** Charts often use these APIs without holding their CRDs. A null means nothing in them. */
const GROUPS_WITHOUT_NULLS = ['cert-manager.io', 'monitoring.coreos.com'];

/** A schema that describes every field, and makes none nullable. */
const NO_NULLS: JsonObject = {};
Object.assign(NO_NULLS, { additionalProperties: NO_NULLS, items: NO_NULLS });

export const withoutPrunedNulls: Transform = (objects, { inputs, isChart, options, records, warn }) => {
  // A CRD that is excluded is installed in some other way.
  const crds = crdsByKind([...inputs.flatMap((input) => input.objects), ...objects]);
  return objects.map((object) => {
    if (isBuiltInGroup(groupOf(object)) || isEncrypted(object)) return object;
    const schema = schemaOf(object, crds) ?? (GROUPS_WITHOUT_NULLS.includes(groupOf(object)) ? NO_NULLS : undefined);
    const result = prunedObject(object, schema);
    const nulls = isChart && !schema ? nullsIn(result, []) : [];
    if (nulls.length === 0) return result;
    const warning: Warning = {
      id: 'null-field',
      ...about(object),
      cause: `${listed(nulls.map(formatPath), 4)} is kept as null, which server-side apply refuses unless the CRD allows it`,
      remedy: "to have it dropped, remove the entry of 'accept'",
    };
    if (options.accept?.some((entry) => accepts(entry, warning))) {
      warn(warning);
      return result;
    }
    records.nulls.set(identityOf(object), nulls);
    // Helm's values are free-form wherever they stand, and a null among them removes a default.
    const dropped = nulls.filter((path) => !path.slice(0, -1).some((key) => /values/i.test(String(key))));
    return edited(result, (copy) =>
      dropped.forEach((path) => delete objectAt(copy, ...path.slice(0, -1))![path.at(-1)!]),
    );
  });
};

/** The install's objects, with just those nulls that the CRDs of the cluster's other operators allow. */
export function withNullsAllowedBy(crds: ReadonlyMap<string, Manifest>, { objects, records }: Rendering): Manifest[] {
  const own = crdsByKind(objects);
  return objects.map((object) => {
    const schema = isEncrypted(object) || own.has(groupKindOf(object)) ? undefined : schemaOf(object, crds);
    if (!schema) return object;
    const whole = edited(object, (copy) => {
      for (const path of records?.nulls.get(identityOf(object)) ?? []) {
        const holder = objectAt(copy, ...path.slice(0, -1));
        if (holder) holder[path.at(-1)!] ??= null;
      }
    });
    return prunedObject(whole, schema);
  });
}

function schemaOf(object: Manifest, crds: ReadonlyMap<string, Manifest>): JsonObject | undefined {
  const crd = crds.get(groupKindOf(object));
  return crd && versionOf(object, crd)?.schema;
}

function prunedObject(object: Manifest, schema: JsonObject | undefined): Manifest {
  const result = { ...(pruned(object, schema) as Manifest), metadata: pruned(object.metadata, NO_NULLS) } as Manifest;
  return equal(result, object) ? object : withOrigin(result, originOf(object));
}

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
  return value === null && typeof path.at(-1) === 'string' ? [path] : [];
}
