/** What a catalog keeps of a release's objects, so that the next build can judge the upgrade without pulling its bundles. */
import { sha256 } from '../../../base/hash';
import { at, canonicalJson, clone, objectAt, objectsAt, type JsonObject } from '../../../base/json';
import { isCrd, isKind, type Manifest } from '../../../kube/object/manifest';
import type { BuiltBundle } from '../bundle/bundle';

/** The objects of some bundles, with their ClusterServiceVersions. */
export function objectsIn(bundles: readonly Pick<BuiltBundle, 'csv' | 'objects'>[]): Manifest[] {
  return bundles.flatMap(({ csv, objects }) => [csv, ...objects]);
}

/** The same objects, with only the fields that cannot be updated or that say what OLM manages. */
export function outlineOf(objects: readonly Manifest[]): Manifest[] {
  return objects.flatMap((object) => {
    const [{ apiVersion, kind, metadata }, fields] = [object, lastingFieldsOf(object)];
    return fields ? (clone({ apiVersion, kind, metadata: { name: metadata.name }, ...fields }) as Manifest) : [];
  });
}

function lastingFieldsOf(object: Manifest): JsonObject | undefined {
  const pick = (holder: unknown, ...keys: string[]): JsonObject =>
    Object.fromEntries(keys.map((key) => [key, at(holder, key)]));
  const spec = objectAt(object, 'spec');
  if (isCrd(object)) {
    const versions = objectsAt(spec, 'versions').map((version) => pick(version, 'name', 'served', 'storage'));
    const names = pick(spec?.names, 'kind', 'plural');
    return { spec: { ...pick(spec, 'group', 'scope', 'version'), names, versions } };
  }
  if (isKind(object, 'ClusterServiceVersion')) {
    const deployments = objectsAt(spec, 'install', 'spec', 'deployments').map((deployment) => ({
      name: deployment.name,
      spec: pick(deployment.spec, 'selector'),
    }));
    const webhookdefinitions = objectsAt(spec, 'webhookdefinitions').map((webhook) => pick(webhook, 'generateName'));
    return { spec: { install: { spec: { deployments } }, webhookdefinitions } };
  }
  if (isKind(object, 'Secret', 'ConfigMap')) {
    const content = canonicalJson(pick(object, 'data', 'stringData', 'binaryData'));
    return { ...pick(object, 'type', 'immutable'), data: object.immutable ? { digest: sha256(content) } : undefined };
  }
  if (isKind(object, 'Service')) return { spec: pick(spec, 'type', 'clusterIP', 'ipFamilies', 'loadBalancerClass') };
  if (object.kind === 'PriorityClass') return pick(object, 'value', 'preemptionPolicy');
  if (isKind(object, 'NetworkPolicy')) return {};
  return object.roleRef ? pick(object, 'roleRef') : undefined;
}
