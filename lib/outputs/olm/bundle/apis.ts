/** What a ClusterServiceVersion says about the CRDs that it owns: their entries, and an example of each. */
import {
  at,
  clone,
  isObject,
  listAt,
  objectsAt,
  setKey,
  stringAt,
  stringsAt,
  type JsonObject,
} from '../../../base/json';
import type { Manifest } from '../../../kube/object/manifest';
import { servedVersionsOf, versionsOf, type CrdVersion } from '../../../kube/schema/crds';
import { resourceOfCrd } from '../../../kube/schema/resources';

interface OwnedApi {
  readonly group: string;
  readonly version: string;
  readonly kind: string;
}

/** OLM waits until each version that is owned is served, so one that is not must not be owned. */
function ownedVersionsOf(crd: Manifest): CrdVersion[] {
  const served = servedVersionsOf(crd);
  return served.length > 0 ? served : versionsOf(crd).slice(0, 1);
}

export function apisOf(crd: Manifest): OwnedApi[] {
  const { group, kind } = resourceOfCrd(crd);
  return ownedVersionsOf(crd).map(({ name }) => ({ group, kind, version: name }));
}

/** The fields of a published entry that describe its API. Old bundles have others, which OLM no longer knows. */
export function describing(entry: JsonObject | undefined): JsonObject {
  const known = [
    'displayName',
    'description',
    'resources',
    'specDescriptors',
    'statusDescriptors',
    'actionDescriptors',
  ];
  return Object.fromEntries(known.filter((key) => entry?.[key]).map((key) => [key, entry![key]]));
}

/** The entries of `customresourcedefinitions.owned`. A source bundle's keep their descriptors. */
export function ownedEntries(crds: readonly Manifest[], listing: JsonObject | undefined): JsonObject[] {
  const published = new Map(
    objectsAt(listing, 'spec', 'customresourcedefinitions', 'owned').map((entry) => [
      `${String(entry.name)}/${String(entry.version)}`,
      entry,
    ]),
  );
  return crds.flatMap((crd) =>
    ownedVersionsOf(crd).map((version) => {
      const { kind } = resourceOfCrd(crd);
      const displayName = kind.replace(/(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})/g, ' ');
      const text = stringAt(version.schema, 'description')
        ?.trim()
        .split(/\n\s*\n/)[0]!
        .replace(/\s+/g, ' ');
      const description =
        text && text.length > 300
          ? `${[...text].slice(0, 297).join('')}...`
          : text || `${kind} of the API group ${resourceOfCrd(crd).group}.`;
      return {
        displayName,
        description,
        ...describing(published.get(`${crd.metadata.name}/${version.name}`)),
        name: crd.metadata.name,
        version: version.name,
        kind,
      };
    }),
  );
}

/** An object with the fields that the CRD requires, for a user to fill in. */
export function exampleOf(crd: Manifest): JsonObject {
  const { group, kind } = resourceOfCrd(crd);
  const version = ownedVersionsOf(crd)[0]!;
  const spec = at(version.schema, 'properties', 'spec');
  return clone({
    apiVersion: `${group}/${version.name}`,
    kind,
    metadata: { name: 'example' },
    spec: spec ? sampleOf(spec) : undefined,
  });
}

function sampleOf(schema: unknown): unknown {
  if (!isObject(schema)) return {};
  const given = schema.example ?? schema.default ?? listAt(schema, 'enum')[0];
  if (given !== undefined) return given;
  switch (schema.type) {
    case 'string':
      return 'example';
    case 'integer':
    case 'number':
      return Math.min(Math.max(1, Number(schema.minimum ?? 1)), Number(schema.maximum ?? Infinity));
    case 'boolean':
      return false;
    case 'array':
      return schema.minItems ? [sampleOf(schema.items)] : [];
  }
  if (schema['x-kubernetes-int-or-string']) return 1;
  const sample: JsonObject = {};
  for (const key of stringsAt(schema, 'required')) setKey(sample, key, sampleOf(at(schema, 'properties', key)));
  return sample;
}
