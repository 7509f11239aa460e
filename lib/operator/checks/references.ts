import { about } from '../../kube/about';
import { Chains, type Break } from '../../kube/chains';
import { podSpecOf } from '../../kube/pods';
import type { Check } from '../rendering';

/** Classes, claims and cluster-wide issuers are the cluster's to supply, and so is the certificate of an Ingress. */
function isOursToSupply({ holder, target: { kind } }: Break, hasWorkloads: boolean): boolean {
  if (kind === 'Secret' || kind === 'ConfigMap') return podSpecOf(holder) !== undefined;
  return kind === 'ServiceAccount' || (hasWorkloads && ['Service', 'Certificate', 'Issuer'].includes(kind));
}

export const checkReferences: Check = (objects, { warn, namespace }) => {
  const chains = new Chains(objects, namespace);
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
