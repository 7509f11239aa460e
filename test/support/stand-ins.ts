import { groupOf } from '../../lib/kube/object/manifest';
import { isBuiltInGroup, Resources } from '../../lib/kube/schema/resources';

/** CRDs that accept anything, for the kinds of other projects (cert-manager, Prometheus, OpenShift) among some objects. */
export function standInCrds(objects) {
  const resources = new Resources(objects);
  const own = new Set(
    objects
      .filter(({ kind }) => kind === 'CustomResourceDefinition')
      .map(({ spec }) => `${spec.group}/${spec.names.kind}`),
  );
  const crds = new Map();
  for (const object of objects) {
    const group = groupOf(object);
    if (isBuiltInGroup(group) || own.has(`${group}/${object.kind}`)) continue;
    const { plural, namespaced } = resources.of(object) ?? {
      plural: `${object.kind.toLowerCase()}s`,
      namespaced: Boolean(object.metadata.namespace),
    };
    const version = {
      name: object.apiVersion.split('/')[1],
      served: true,
      storage: true,
      schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
    };
    crds.set(`${plural}.${group}`, {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: `${plural}.${group}`, annotations: { 'api-approved.kubernetes.io': 'unapproved, a stand-in' } },
      spec: {
        group,
        names: { kind: object.kind, plural },
        scope: namespaced ? 'Namespaced' : 'Cluster',
        versions: [version],
      },
    });
  }
  return [...crds.values()];
}
