import { about } from '../../kube/object/about';
import { ReferenceGraph, type BrokenReference } from '../../kube/references/graph';
import { podSpecOf } from '../../kube/workloads/pods';
import type { Check } from '../pipeline/rendering';

/** Classes, claims and cluster-wide issuers are the cluster's to supply, and so is the certificate of an Ingress. */
function isOursToSupply({ holder, target: { kind } }: BrokenReference, hasWorkloads: boolean): boolean {
  if (kind === 'Secret' || kind === 'ConfigMap') return podSpecOf(holder) !== undefined;
  return kind === 'ServiceAccount' || (hasWorkloads && ['Service', 'Certificate', 'Issuer'].includes(kind));
}

export const checkReferences: Check = (objects, { warn, namespace }) => {
  const chains = new ReferenceGraph(objects, namespace);
  for (const broken of chains.breaks().filter(({ doubtful }) => !doubtful)) {
    const [place, cause] = [about(broken.holder), `it ${broken.text}`];
    if (broken.link === 'object' || broken.link === 'key') {
      if (!isOursToSupply(broken, chains.workloads.all.length > 0)) continue;
      const remedy = `add that ${broken.link} to the source, unless the operator or something else creates it`;
      warn({ id: 'reference-missing', ...place, cause, remedy });
    } else {
      const remedy =
        'make the caller, the Service, its pods and their certificate agree, in the source or with a patch';
      warn({ id: 'service-unreachable', ...place, cause, remedy });
    }
  }
};
