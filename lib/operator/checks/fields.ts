import { at, listAt, objectAt, objectsAt } from '../../base/json';
import { isKind, nameOf } from '../../kube/manifest';
import { containersOf, podSpecOf } from '../../kube/pods';
import type { Check } from '../rendering';

/** The slips of quoting that YAML invites, in the fields where they are most often made. */
export const checkFields: Check = (objects, { warn }) => {
  for (const object of objects.filter((one) => podSpecOf(one) ?? isKind(one, 'Service', 'ConfigMap'))) {
    const containers = containersOf(object);
    const ports = [
      ...objectsAt(object, 'spec', 'ports'),
      ...containers.flatMap((container) => objectsAt(container, 'ports')),
    ];
    const numbers = [
      ['replicas', at(object, 'spec', 'replicas')],
      ...ports.map((port) => ['a port', port.port ?? port.containerPort]),
    ];
    const texts = [
      ...Object.entries(objectAt(object, 'data') ?? {}).map(([key, value]) => [`data.${key}`, value]),
      ...containers
        .flatMap((container) => objectsAt(container, 'env'))
        .map(({ name, value }) => [`the variable ${String(name)}`, value]),
      ...containers.flatMap((container) => listAt(container, 'args')).map((word) => ['an argument', word]),
    ];
    const place = nameOf(object);
    for (const [field] of numbers.filter(([, value]) => typeof value === 'string')) {
      warn({
        id: 'field-type',
        place,
        cause: `${String(field)} is text, and the API server wants a number`,
        remedy: 'remove the quotes',
      });
    }
    for (const [field] of texts.filter(([, value]) => value != null && typeof value !== 'string')) {
      warn({
        id: 'field-type',
        place,
        cause: `${String(field)} is not text, as the API server wants`,
        remedy: 'put it in quotes',
      });
    }
  }
};
