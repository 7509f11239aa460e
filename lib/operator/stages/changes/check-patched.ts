/** Refuses a patch that is surely a slip, so that it fails the build and not the apply. */
import { OpsynthError, type Place } from '../../../base/errors';
import { at, equal, formatPath } from '../../../base/json';
import { isTypoOf } from '../../../base/words';
import type { Warn } from '../../../diagnostics/warning';
import { fieldFaultsOf, type FieldFault } from '../../../kube/field-faults';
import { nameOf, type Manifest } from '../../../kube/manifest';
import { podTemplateOf } from '../../../kube/pods';
import { checkPods } from '../pods/check-pods';

/** The same for a fault whose item has moved in its list. */
function keyOf({ path }: FieldFault): string {
  return path.filter((step) => typeof step === 'string').join('.');
}

/** An unknown field that is no misspelling may be that of a newer Kubernetes, and is left to the checks to warn of. */
export function checkPatched(before: Manifest, after: Manifest, place: Place, warn: Warn): void {
  const old = new Set(fieldFaultsOf(before).map(keyOf));
  for (const fault of fieldFaultsOf(after).filter((one) => !old.has(keyOf(one)))) {
    const field = `${formatPath(fault.path)} of ${nameOf(before)}`;
    if ('wanted' in fault) {
      throw new OpsynthError(place, `${field} must be ${fault.wanted}`, fault.remedy.replace(/ in the source.*/, ''));
    }
    const meant = fault.known.find((name) => isTypoOf(String(fault.path.at(-1)), name));
    if (meant) {
      throw new OpsynthError(place, `it sets ${field}, and there is no such field`, `did you mean '${meant}'?`);
    }
  }
  const podsOf = (workload: Manifest): unknown => [podTemplateOf(workload), at(workload, 'spec', 'selector')];
  if (podTemplateOf(before) && !equal(podsOf(before), podsOf(after))) checkPods(before, after, place.place, warn);
}
