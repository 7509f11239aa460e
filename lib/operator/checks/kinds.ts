/** Warns of kinds that a current cluster does not serve, or serves only with another project installed. */
import { listed, nearest } from '../../base/words';
import { groupOf, nameOf } from '../../kube/manifest';
import { neededCrds } from '../../kube/needs';
import { removedIn } from '../../kube/removed-apis';
import { BUILT_IN_RESOURCES, isBuiltInGroup } from '../../kube/resources';
import type { Check } from '../rendering';

export const checkRemovedApis: Check = (objects, { warn }) => {
  for (const object of objects.filter(removedIn)) {
    const cause = `Kubernetes ${removedIn(object)} and later refuse ${object.apiVersion}`;
    warn({ place: nameOf(object), cause, remedy: 'use a newer release of the operator, or convert the object' });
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
    warn({ place: nameOf(object), cause: `Kubernetes 1.34 has no such kind in ${object.apiVersion}`, remedy });
  }
};

export const checkNeededCrds: Check = (objects, { warn }) => {
  const needed = neededCrds(objects);
  for (const group of new Set(needed.map((need) => need.group))) {
    const names = needed.filter((need) => need.group === group).flatMap((need) => need.objects.map(nameOf));
    const remedy =
      group === 'cert-manager.io'
        ? 'install cert-manager first'
        : group.endsWith('openshift.io')
          ? 'they exist only on OpenShift'
          : 'install their project first';
    warn({ place: listed(names, 3), cause: `the CRDs of ${group} are needed, and are not in the output`, remedy });
  }
};
