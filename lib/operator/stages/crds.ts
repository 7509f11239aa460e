/** Keeps the chosen CRDs, with or without their descriptions. */
import { atOption, OpsynthError } from '../../base/errors';
import { matchesGlob } from '../../base/glob';
import { isObject, objectAt, objectsAt, setKey, stringsAt, unique, type JsonObject } from '../../base/json';
import { remembered } from '../../base/remember';
import { listed } from '../../base/words';
import { about } from '../../kube/object/about';
import { edited, groupKindOf, isCrd, isKind, type Manifest } from '../../kube/object/manifest';
import { crdsByKind } from '../../kube/ordering/needs';
import { readRules } from '../../kube/rbac/rules';
import { resourceOfCrd } from '../../kube/schema/resources';
import type { Context, Transform } from '../pipeline/rendering';

export const withChosenCrds: Transform = (objects, context) => {
  const { include, descriptions } = context.options.crds ?? {};
  const chosen = include ? withoutOtherCrds(objects, include, context) : objects;
  return descriptions === false
    ? chosen.map((object) => (isCrd(object) ? withoutDescriptions(object) : object))
    : chosen;
};

function withoutOtherCrds(
  objects: readonly Manifest[],
  include: readonly string[],
  { bundle, warn }: Context,
): Manifest[] {
  const crds = objects.filter(isCrd);
  const wanted = (crd: Manifest, pattern: string): boolean =>
    matchesGlob(crd.metadata.name, pattern) || matchesGlob(resourceOfCrd(crd).group, pattern);
  const unmatched = include.find((pattern) => !crds.some((crd) => wanted(crd, pattern)));
  if (unmatched !== undefined) {
    const groups = unique(crds.map((crd) => resourceOfCrd(crd).group)).sort();
    throw new OpsynthError(
      atOption('crds', 'include'),
      `'${unmatched}' matches no CRD`,
      `use a CRD's name, or a group among ${listed(groups) || 'none'}`,
    );
  }
  const left = new Set(crds.filter((crd) => !include.some((pattern) => wanted(crd, pattern))));
  if (left.size === 0) return [...objects];
  const kinds = crdsByKind([...left]);
  const names = new Set([...left].map(({ metadata }) => metadata.name));
  const instances = objects.filter((object) => kinds.has(groupKindOf(object)));
  const userRoles = objects.filter(
    (object) =>
      isKind(object, 'ClusterRole') &&
      bundle?.userRoles.includes(object.metadata.name) &&
      readRules(object).some((rule) =>
        [...stringsAt(rule, 'resourceNames'), `${rule.resources?.[0]}.${rule.apiGroups?.[0]}`].some((name) =>
          names.has(name),
        ),
      ),
  );
  warn({
    id: 'crds-left-out',
    ...atOption('crds', 'include'),
    cause: `${left.size} of ${crds.length} CRDs are left out (${listed([...names].sort(), 4)})`,
    remedy: 'check that the manager starts without them, as many exit when a kind that they watch is missing',
  });
  for (const instance of instances) {
    warn({
      id: 'instance-left-out',
      ...about(instance),
      cause: "this object is left out, because 'crds.include' leaves out its CRD",
      remedy: "add the CRD to 'crds.include' to keep it",
    });
  }
  const dropped = new Set([...left, ...instances, ...userRoles]);
  return objects.filter((object) => !dropped.has(object));
}

/** Each schema is stripped once, however many installs an output asks for. */
const stripped = remembered((schema: JsonObject) => ({
  ...schema,
  ...(schema.openAPIV3Schema ? { openAPIV3Schema: strip(schema.openAPIV3Schema) } : {}),
}));

function withoutDescriptions(crd: Manifest): Manifest {
  return edited(crd, (copy) => {
    const spec = objectAt(copy, 'spec') ?? {};
    for (const [holder, key] of [
      [spec, 'validation'] as const,
      ...objectsAt(spec, 'versions').map((version) => [version, 'schema'] as const),
    ]) {
      const schema = objectAt(holder, key);
      if (schema) holder[key] = stripped(schema);
    }
  });
}

/** Follows the schema's structure, since a field, a default or an example may also be called `description`. */
function strip(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(strip);
  if (!isObject(schema)) return schema;
  const { description: _description, ...result } = schema;
  for (const key of ['items', 'additionalProperties', 'allOf', 'anyOf', 'oneOf', 'not']) {
    if (key in result) result[key] = strip(result[key]);
  }
  if (isObject(schema.properties)) {
    const properties: JsonObject = {};
    for (const [name, inner] of Object.entries(schema.properties)) setKey(properties, name, strip(inner));
    result.properties = properties;
  }
  return result;
}
