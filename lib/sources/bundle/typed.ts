/** OLM decodes most of a bundle into Go types. So it takes objects that the API server would refuse as they are written. */
import { equal, isObject, objectAt, objectsAt, setKey, stringAt, type JsonObject } from '../../base/json';
import type { Warn } from '../../diagnostics/warning';
import { about } from '../../kube/object/about';
import {
  edited,
  groupOf,
  identityOf,
  isCrd,
  originOf,
  placeOf,
  withOrigin,
  type Manifest,
} from '../../kube/object/manifest';
import { RBAC_GROUP } from '../../kube/rbac/rules';
import {
  builtInFields,
  builtInType,
  KUBERNETES_VERSION,
  mapFields,
  type FieldVisitor,
} from '../../kube/schema/built-in-types';
import { resourceOfCrd } from '../../kube/schema/resources';

/** The kinds that OLM tells by `kind` alone, and creates in this version whatever their apiVersion says. */
const API_VERSIONS = new Map([
  ['ClusterServiceVersion', 'operators.coreos.com/v1alpha1'],
  ...['ClusterRole', 'ClusterRoleBinding', 'Role', 'RoleBinding'].map((kind) => [kind, `${RBAC_GROUP}/v1`] as const),
  ...['ConfigMap', 'Secret', 'Service', 'ServiceAccount'].map((kind) => [kind, 'v1'] as const),
]);

/** A document with the apiVersion that OLM would give it, where it has none. */
export function withApiVersion(value: unknown): unknown {
  const apiVersion = API_VERSIONS.get(stringAt(value, 'kind') ?? '');
  return apiVersion && isObject(value) && !value.apiVersion ? { ...value, apiVersion } : value;
}

/**
 * operator-sdk picks a bundle's objects by `kind`, so a sample of the operator's own `Secret` or `Service` ends up among them.
 * OLM makes an empty built-in object of it. Applied as it is written, it would set the operator to work.
 */
export function withoutSamples(objects: readonly Manifest[]): Manifest[] {
  const own = objects.filter(isCrd).map(resourceOfCrd);
  return objects.filter((object) => {
    if (object.kind === 'ClusterServiceVersion' || !API_VERSIONS.has(object.kind)) return true;
    return !own.some(({ group, kind }) => group === groupOf(object) && kind === object.kind);
  });
}

export function asOlmCreates(object: Manifest): Manifest {
  const apiVersion = API_VERSIONS.get(object.kind);
  // Other projects have a kind called Service too, which is better kept than made into a broken one.
  const isForeign = apiVersion === 'v1' && groupOf(object).includes('.');
  const typed =
    !apiVersion || isForeign || apiVersion === object.apiVersion
      ? object
      : withOrigin({ ...object, apiVersion }, originOf(object));
  return object.kind === 'ClusterServiceVersion' ? edited(typed, respellCsv) : typed;
}

/** Go's JSON decoder matches keys in any case. This renames those of `names` in place. */
function respell(holders: readonly (JsonObject | undefined)[], names: Iterable<string>): void {
  const spellings = new Map([...names].map((name) => [name.toLowerCase(), name]));
  for (const holder of holders.filter(isObject)) {
    for (const key of Object.keys(holder)) {
      const name = spellings.get(key.toLowerCase());
      if (name === undefined || Object.hasOwn(holder, name)) continue;
      setKey(holder, name, holder[key]);
      delete holder[key];
    }
  }
}

/** The keys that decide what is installed. */
function respellCsv(csv: Manifest): void {
  const spec = objectAt(csv, 'spec');
  respell(
    [spec],
    ['install', 'installModes', 'webhookdefinitions', 'customresourcedefinitions', 'apiservicedefinitions'],
  );
  const strategy = objectAt(spec, 'install', 'spec');
  respell([strategy], ['deployments', 'permissions', 'clusterPermissions']);
  const grants = ['permissions', 'clusterPermissions'].flatMap((key) => objectsAt(strategy, key));
  respell(grants, ['serviceAccountName', 'rules']);
  respell(
    grants.flatMap((grant) => objectsAt(grant, 'rules')),
    builtInFields('rbac.v1.PolicyRule')!.keys(),
  );
  respell(
    [...objectsAt(spec, 'webhookdefinitions'), ...objectsAt(spec, 'apiservicedefinitions', 'owned')],
    [
      'generateName',
      'deploymentName',
      'containerPort',
      'targetPort',
      'webhookPath',
      'conversionCRDs',
      ...builtInFields('admissionregistration.v1.MutatingWebhook')!.keys(),
    ],
  );
}

/** A copy with each key in the case that its type has. */
function respelt(value: unknown, type: string): unknown {
  const fields = builtInFields(type);
  if (Array.isArray(value) && fields) return value.map((item) => respelt(item, type));
  if (!isObject(value) || !fields) return value;
  const copy = { ...value };
  if (Object.keys(copy).some((key) => !fields.has(key))) respell([copy], fields.keys());
  for (const [key, inner] of Object.entries(copy)) {
    const field = fields.get(key);
    if (field && field.collection !== 'map') copy[key] = respelt(inner, field.type);
  }
  return copy;
}

/** Drops the fields that a built-in kind does not have. They vanish under OLM, and server-side apply refuses them. */
export function withoutUnknownFields(object: Manifest, warn: Warn): Manifest {
  const type = builtInType(object);
  if (!type) return object;
  const drop: FieldVisitor = (value, field, path) => {
    if (field) return value;
    warn({
      id: 'bundle-field-dropped',
      ...about(object, path),
      cause: `Kubernetes ${KUBERNETES_VERSION} has no such field here, so it is left out, as it is under OLM`,
      remedy: "if the operator needs it, put it in the right place with 'patches'",
    });
    return undefined;
  };
  const isDecodedByGo = API_VERSIONS.has(object.kind) || object.kind === 'Deployment';
  return withOrigin(
    mapFields(isDecodedByGo ? (respelt(object, type) as Manifest) : object, type, drop),
    originOf(object),
  );
}

/** OLM creates a bundle's objects in turn, and updates one that exists already. */
export function lastOfEach(objects: readonly Manifest[], warn: Warn): Manifest[] {
  const last = new Map<string, Manifest>();
  for (const object of objects) {
    const earlier = last.get(identityOf(object));
    if (earlier && !equal(earlier, object)) {
      warn({
        id: 'bundle-object-repeated',
        ...about(object),
        cause: `the bundle defines it twice, so the one at ${placeOf(object)} replaces the one at ${placeOf(earlier)}`,
        remedy: 'check that the later one is the right one',
      });
    }
    last.set(identityOf(object), object);
  }
  return [...last.values()];
}
