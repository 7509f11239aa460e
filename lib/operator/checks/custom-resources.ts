/** Warns of custom resources that the operator's own CRDs refuse. Formats and CEL rules are left to the API server. */
import { at, objectAt } from '../../base/json';
import { didYouMean, listed } from '../../base/words';
import { about } from '../../kube/object/about';
import { groupKindOf, isEncrypted, isKind, type Manifest } from '../../kube/object/manifest';
import { crdsByKind } from '../../kube/ordering/needs';
import { servedVersionsOf, versionOf } from '../../kube/schema/crds';
import { faultsOfResource, type ResourceFault } from '../../kube/schema/custom-resources';
import type { Check } from '../pipeline/rendering';
import { holdsVariable } from './fields';

export const checkCustomResources: Check = (objects, { warn }) => {
  // A mutating webhook sees an object first.
  const mayBeMended = objects.some((one) => isKind(one, 'MutatingWebhookConfiguration'));
  const crds = crdsByKind(objects);
  for (const object of objects) {
    const crd = crds.get(groupKindOf(object));
    if (!crd || isEncrypted(object)) continue;
    for (const fault of faultsOfResource(object, crd)) {
      const { effect, path, reason, version } = fault;
      const isVariable = holdsVariable(at(object, ...path));
      // What only the stored version lacks is not refused, and a status is the operator's to write.
      if (!object.apiVersion.endsWith(`/${version}`) || path[0] === 'status') continue;
      if (effect === 'unjudged' && !(reason && isVariable)) continue;
      const [verdict, remedy] = wordsFor(fault, object, crd);
      warn({
        id: 'custom-resource-invalid',
        stops: !mayBeMended && !isVariable,
        ...about(object, path),
        cause: `its CRD ${verdict}, so the API server refuses the object`,
        remedy,
      });
    }
  }
};

function wordsFor(fault: ResourceFault, object: Manifest, crd: Manifest): [verdict: string, remedy: string] {
  const version = versionOf(object, crd);
  if (!version?.served) {
    return ['does not serve this version', `use ${listed(servedVersionsOf(crd).map(({ name }) => name))}`];
  }
  if (fault.reason === 'Required') return ['requires this field', 'add it'];
  if (fault.effect !== 'lost') return [`says that this ${fault.text}`, 'correct the value'];
  const fields = Object.keys(objectAt(version.schema, ...fault.schemaPath.slice(0, -1)) ?? {});
  return ['has no such field', didYouMean(String(fault.path.at(-1)), fields) ?? 'remove it'];
}
