/** What a ClusterServiceVersion says about the CRDs that it owns: their entries, and an example of each. */
import {
  at,
  clone,
  isObject,
  listAt,
  objectAt,
  objectsAt,
  setKey,
  stringAt,
  stringsAt,
  type JsonObject,
} from '../../../base/json';
import type { Manifest } from '../../../kube/manifest';
import { resourceOfCrd } from '../../../kube/resources';

export interface Api {
  readonly group: string;
  readonly version: string;
  readonly kind: string;
}

/** A CRD's versions, the stored one first. */
function versionsOf(crd: Manifest): JsonObject[] {
  const versions = objectsAt(crd, 'spec', 'versions');
  if (versions.length === 0) return [{ name: stringAt(crd, 'spec', 'version'), served: true }];
  return [...versions.filter(({ storage }) => storage), ...versions.filter(({ storage }) => !storage)];
}

/** OLM waits until each version that is owned is served, so one that is not must not be owned. */
function servedVersionsOf(crd: Manifest): JsonObject[] {
  const served = versionsOf(crd).filter((version) => version.served !== false);
  return served.length > 0 ? served : versionsOf(crd).slice(0, 1);
}

function schemaOf(crd: Manifest, version: JsonObject): JsonObject | undefined {
  return objectAt(version, 'schema', 'openAPIV3Schema') ?? objectAt(crd, 'spec', 'validation', 'openAPIV3Schema');
}

export function apisOf(crd: Manifest): Api[] {
  const { group, kind } = resourceOfCrd(crd);
  return servedVersionsOf(crd).map(({ name }) => ({ group, kind, version: String(name) }));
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
    servedVersionsOf(crd).map((version) => {
      const { kind } = resourceOfCrd(crd);
      const displayName = kind.replace(/(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})/g, ' ');
      const text = stringAt(schemaOf(crd, version), 'description')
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
        ...describing(published.get(`${crd.metadata.name}/${String(version.name)}`)),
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
  const version = servedVersionsOf(crd)[0]!;
  const spec = at(schemaOf(crd, version), 'properties', 'spec');
  return clone({
    apiVersion: `${group}/${String(version.name)}`,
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
