import { stringsAt } from '../../base/json';
import { about } from '../../kube/object/about';
import { isKind, type Manifest } from '../../kube/object/manifest';
import { isCommandLine, isVariable, visitText } from '../../kube/object/text';
import { allows } from '../../kube/rbac/access';
import { bindsAccount, isBinding, Roles } from '../../kube/rbac/rules';
import { ReferenceGraph, type BrokenReference } from '../../kube/references/graph';
import { podSpecOf, serviceAccountOf } from '../../kube/workloads/pods';
import type { Check } from '../pipeline/rendering';

/** Classes, claims and cluster-wide issuers are the cluster's to supply, and so is the certificate of an Ingress. */
function isOursToSupply({ holder, target: { kind } }: BrokenReference, hasWorkloads: boolean): boolean {
  if (kind === 'Secret' || kind === 'ConfigMap') return podSpecOf(holder) !== undefined;
  return kind === 'ServiceAccount' || (hasWorkloads && ['Service', 'Certificate', 'Issuer'].includes(kind));
}

/** Whether another workload, such as a hook Job, may create the Secret or ConfigMap, and is given its name by a setting or a rule. */
function isMadeAtRunTime(
  { holder, link, target: { kind, name } }: BrokenReference,
  objects: readonly Manifest[],
): boolean {
  if (link !== 'object' || (kind !== 'Secret' && kind !== 'ConfigMap')) return false;
  const roles = new Roles(objects);
  return objects.some((workload) => {
    if (workload === holder || !podSpecOf(workload)) return false;
    const rules = objects
      .filter(
        (one) =>
          isBinding(one) && bindsAccount(one, workload.metadata.namespace, serviceAccountOf(workload) ?? 'default'),
      )
      .flatMap((binding) => roles.boundBy(binding) ?? [])
      .flatMap((role) => roles.rules(role));
    let isNamed = rules.some((rule) => stringsAt(rule, 'resourceNames').includes(name));
    visitText(workload, (text, path) => {
      isNamed ||= (isCommandLine(path) || isVariable(path)) && text.split(/[^\w.-]/).includes(name);
    });
    return isNamed && allows(rules, 'create', '', `${kind.toLowerCase()}s`);
  });
}

export const checkReferences: Check = (objects, { warn, namespace }) => {
  const chains = new ReferenceGraph(objects, namespace);
  for (const broken of chains.breaks().filter(({ doubtful }) => !doubtful)) {
    const [place, cause] = [about(broken.holder), `it ${broken.text}`];
    if (broken.link === 'object' || broken.link === 'key') {
      if (!isOursToSupply(broken, chains.workloads.all.length > 0) || isMadeAtRunTime(broken, objects)) continue;
      const remedy = `add that ${broken.link} to the source, unless the operator or something else creates it`;
      warn({ id: 'reference-missing', ...place, cause, remedy });
    } else {
      const remedy =
        'make the caller, the Service, its pods and their certificate agree, in the source or with a patch';
      // A port that no container declares may be open all the same, and nothing needs a stale metrics Service.
      const stops = !isKind(broken.holder, 'Service') && broken.link !== 'target-port';
      warn({ id: 'service-unreachable', stops, ...place, cause, remedy });
    }
  }
};
