/** What an install's own webhooks refuse while no pod answers them. */
import { at, objectsAt, stringsAt, type JsonObject } from '../../base/json';
import { isKind, type Manifest } from '../object/manifest';
import { NAMESPACE_LABEL } from '../object/names';
import { Resources } from '../schema/resources';
import { selects } from '../workloads/selectors';

/**
 * The `candidates` that these webhook configurations would be asked about, and so stop from being written.
 * @param among the install's objects, which give its CRDs and the labels of its namespaces
 */
export function refusedBy(
  configurations: readonly Manifest[],
  candidates: readonly Manifest[],
  among: readonly Manifest[],
  operations: readonly string[] = ['CREATE'],
): Manifest[] {
  const resources = new Resources(among);
  const namespaces = among.filter((object) => isKind(object, 'Namespace'));
  const webhooks = configurations
    .flatMap((configuration) => objectsAt(configuration, 'webhooks'))
    .filter((webhook) => webhook.failurePolicy !== 'Ignore' && at(webhook, 'clientConfig', 'service'));
  const labelsOf = (namespace: string): JsonObject => ({
    ...namespaces.find(({ metadata }) => metadata.name === namespace)?.metadata.labels,
    [NAMESPACE_LABEL]: namespace,
  });
  return candidates.filter((object) => {
    const resource = resources.of(object);
    // The API server asks no webhook about the objects that configure admission.
    if (!resource || resource.group === 'admissionregistration.k8s.io') return false;
    const { name, labels = {} } = object.metadata;
    const namespace = isKind(object, 'Namespace') ? name : object.metadata.namespace;
    const wanted = Object.entries({ operations, apiGroups: [resource.group], resources: [resource.plural] });
    const covers = (rule: JsonObject): boolean =>
      rule.scope !== (resource.namespaced ? 'Cluster' : 'Namespaced') &&
      wanted.every(([key, values]) => stringsAt(rule, key).some((item) => [...values, '*', '*/*'].includes(item)));
    return webhooks.some(
      ({ rules, objectSelector, namespaceSelector }) =>
        objectsAt(rules).some(covers) &&
        selects(objectSelector ?? {}, labels) &&
        (!namespace || selects(namespaceSelector ?? {}, labelsOf(namespace))),
    );
  });
}
