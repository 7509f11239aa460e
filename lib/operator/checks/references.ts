import { nameOf } from '../../kube/manifest';
import { podSpecOf } from '../../kube/pods';
import { referencesOf, Targets } from '../../kube/references';
import type { Check } from '../rendering';

/** Operators often make their own Secrets and ConfigMaps, but seldom their accounts and Services. */
export const checkReferences: Check = (objects, { warn, namespace: own }) => {
  const targets = new Targets(objects);
  const hasWorkloads = objects.some(podSpecOf);
  for (const object of objects) {
    for (const reference of referencesOf(object)) {
      const { kind, name, namespace = own, optional, certainty } = reference;
      const needed = kind === 'ServiceAccount' ? name !== 'default' : kind === 'Service' && hasWorkloads;
      if (!needed || optional || certainty !== 'certain' || targets.of({ ...reference, namespace })) continue;
      warn({
        id: 'reference-missing',
        place: nameOf(object),
        cause: `it refers to ${kind}/${namespace}/${name}, which is not in the output`,
        remedy: 'add that object to the source, unless the operator or something else creates it',
      });
    }
  }
};
