/** Warns of kinds that a current cluster does not serve, or serves only with another project installed. */
import { nearest } from '../../base/words';
import { about } from '../../kube/object/about';
import { groupOf } from '../../kube/object/manifest';
import { neededCrds } from '../../kube/ordering/needs';
import { KUBERNETES_VERSION } from '../../kube/schema/built-in-types';
import { removedIn } from '../../kube/schema/removed-apis';
import { BUILT_IN_RESOURCES, isBuiltInGroup } from '../../kube/schema/resources';
import type { Check } from '../pipeline/rendering';

export const checkRemovedApis: Check = (objects, { warn }) => {
  for (const object of objects.filter(removedIn)) {
    const cause = `Kubernetes ${removedIn(object)} and later refuse ${object.apiVersion}`;
    warn({
      id: 'api-removed',
      stops: true,
      ...about(object),
      cause,
      remedy: 'use a newer release of the operator, or convert the object to a current API version',
    });
  }
};

export const checkUnknownKinds: Check = (objects, { resources, warn }) => {
  for (const object of objects.filter((one) => isBuiltInGroup(groupOf(one)) && !resources.of(one) && !removedIn(one))) {
    const elsewhere = BUILT_IN_RESOURCES.find(({ kind }) => kind === object.kind);
    const near = nearest(
      object.kind,
      BUILT_IN_RESOURCES.filter(({ group }) => group === groupOf(object)).map(({ kind }) => kind),
    );
    const remedy = elsewhere
      ? `its API group is '${elsewhere.group}'`
      : near
        ? `did you mean ${near}?`
        : 'check its kind and apiVersion';
    warn({
      id: 'kind-unknown',
      stops: true,
      ...about(object),
      cause: `Kubernetes ${KUBERNETES_VERSION} has no such kind in ${object.apiVersion}`,
      remedy,
    });
  }
};

export const checkNeededCrds: Check = (objects, { warn, added, servers }) => {
  // Whoever asks for a webhook or for TLS asks for the provider of its certificate too.
  const asksForCertificates = Boolean(added?.hooks.length) || servers.some(({ tls }) => tls);
  for (const { group, objects: instances } of neededCrds(objects)) {
    if (group === 'cert-manager.io' && asksForCertificates) continue;
    const cause = `the cluster must have the CRDs of ${group}, which are not in the output`;
    const remedy = group.endsWith('openshift.io')
      ? 'they exist only on OpenShift'
      : `install ${group === 'cert-manager.io' ? 'cert-manager' : 'the project that defines them'} first`;
    for (const object of instances) warn({ id: 'crd-needed', ...about(object), cause, remedy });
  }
};
