/** Warns of fields of built-in kinds that the API server refuses. */
import { stringAt, type Path } from '../../base/json';
import { nearest } from '../../base/words';
import { about } from '../../kube/object/about';
import type { Manifest } from '../../kube/object/manifest';
import { KUBERNETES_VERSION } from '../../kube/schema/built-in-types';
import { fieldFaultsOf } from '../../kube/schema/field-faults';
import { repeatsIn } from '../../kube/schema/list-keys';
import type { Check } from '../pipeline/rendering';

export const checkFields: Check = (objects, { warn }) => {
  for (const object of objects) {
    for (const fault of fieldFaultsOf(object)) {
      const place = about(object, fault.path);
      if ('wanted' in fault) {
        const cause = `${subjectOf(object, fault.path)} must be ${fault.wanted}, so the API server refuses the object`;
        warn({ id: 'field-type', ...place, cause, remedy: fault.remedy });
      } else {
        const near = nearest(String(fault.path.at(-1)), fault.known);
        warn({
          id: 'field-unknown',
          ...place,
          cause: `Kubernetes ${KUBERNETES_VERSION} has no such field, so server-side apply refuses the object`,
          remedy: near ? `did you mean '${near}'?` : 'check its indentation, or remove it with a patch',
        });
      }
    }
    for (const { path, key } of repeatsIn(object)) {
      warn({
        id: 'list-key-repeated',
        ...about(object, path),
        cause: `several items have ${key}, so server-side apply refuses the object`,
        remedy: 'remove or rename all but one of them',
      });
    }
  }
};

function subjectOf(object: Manifest, path: Path): string {
  const variable = path.at(-3) === 'env' && stringAt(object, ...path.slice(0, -1), 'name');
  return variable && path.at(-1) === 'value' ? `the variable ${variable}` : 'the value';
}
