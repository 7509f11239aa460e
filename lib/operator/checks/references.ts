import { objectAt, stringAt } from '../../base/json';
import { clientConfigsOf, isKind, nameOf } from '../../kube/manifest';
import { podSpecOf, serviceAccountOf } from '../../kube/pods';
import type { Check } from '../rendering';

export const checkReferences: Check = (objects, { warn, namespace }) => {
  const present = new Set(
    objects
      .filter((object) => isKind(object, 'Service', 'ServiceAccount'))
      .map(({ kind, metadata }) => `${kind}/${metadata.namespace ?? namespace}/${metadata.name}`),
  );
  const hasWorkloads = objects.some(podSpecOf);
  for (const object of objects) {
    const account = serviceAccountOf(object);
    const needed = [
      ...(account && account !== 'default'
        ? [`ServiceAccount/${object.metadata.namespace ?? namespace}/${account}`]
        : []),
      ...(hasWorkloads ? clientConfigsOf(object) : []).flatMap((config) => {
        const service = objectAt(config, 'service');
        return service ? [`Service/${stringAt(service, 'namespace') ?? namespace}/${String(service.name)}`] : [];
      }),
    ];
    for (const name of needed.filter((one) => !present.has(one))) {
      warn({
        place: nameOf(object),
        cause: `it needs ${name}, which is not in the output`,
        remedy: 'add it to the source, unless the operator or something else creates it',
      });
    }
  }
};
