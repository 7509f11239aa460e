/** Warns of fields of built-in kinds that the API server refuses. */
import { at, stringAt, type Path } from '../../base/json';
import { didYouMean } from '../../base/words';
import { about } from '../../kube/object/about';
import { isCiphertext, isEncrypted, type Manifest } from '../../kube/object/manifest';
import { KUBERNETES_VERSION } from '../../kube/schema/built-in-types';
import { fieldFaultsOf } from '../../kube/schema/field-faults';
import { repeatsIn } from '../../kube/schema/list-keys';
import type { Check } from '../pipeline/rendering';

export const checkFields: Check = (objects, { warn }) => {
  for (const object of objects) {
    for (const fault of fieldFaultsOf(object)) {
      if (
        isEncrypted(object) &&
        (fault.path[0] === 'sops' || ('wanted' in fault && isCiphertext(at(object, ...fault.path))))
      ) {
        continue;
      }
      const place = about(object, fault.path);
      if ('wanted' in fault) {
        const cause = `${subjectOf(object, fault.path)} must be ${fault.wanted}, so the API server refuses the object`;
        warn({
          id: 'field-type',
          stops: !holdsVariable(at(object, ...fault.path)),
          ...place,
          cause,
          remedy: fault.remedy,
        });
      } else {
        warn({
          id: 'field-unknown',
          stops: true,
          ...place,
          cause: `Kubernetes ${KUBERNETES_VERSION} has no such field, so server-side apply refuses the object`,
          remedy:
            didYouMean(String(fault.path.at(-1)), fault.known) ?? 'check its indentation, or remove it with a patch',
        });
      }
    }
    for (const { path, key } of repeatsIn(object)) {
      warn({
        id: 'list-key-repeated',
        stops: true,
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

/** Flux may put a value of the right type in the place of a `${variable}`. */
export function holdsVariable(value: unknown): boolean {
  return typeof value === 'string' && value.includes('${');
}
