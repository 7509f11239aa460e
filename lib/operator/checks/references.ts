import { stringsAt } from '../../base/json';
import { about } from '../../kube/object/about';
import { isKind, type Manifest } from '../../kube/object/manifest';
import { isCommandLine, isVariable, visitText } from '../../kube/object/text';
import { allows } from '../../kube/rbac/access';
import { bindsAccount, isBinding, Roles, type PolicyRule } from '../../kube/rbac/rules';
import { ReferenceGraph, type BrokenReference } from '../../kube/references/graph';
import { podSpecOf, serviceAccountOf } from '../../kube/workloads/pods';
import type { Check } from '../pipeline/rendering';

/** Classes, claims and cluster-wide issuers are the cluster's to supply, and so is the certificate of an Ingress. */
function isOursToSupply({ holder, target: { kind } }: BrokenReference, hasWorkloads: boolean): boolean {
  if (kind === 'Secret' || kind === 'ConfigMap') return podSpecOf(holder) !== undefined;
  return kind === 'ServiceAccount' || (hasWorkloads && ['Service', 'Certificate', 'Issuer'].includes(kind));
}

/** The holder's own access is of no use, since its pods do not start. */
function otherWorkloads(holder: Manifest, objects: readonly Manifest[]): { workload: Manifest; rules: PolicyRule[] }[] {
  const roles = new Roles(objects);
  return objects
    .filter((workload) => workload !== holder && podSpecOf(workload))
    .map((workload) => {
      const account = serviceAccountOf(workload) ?? 'default';
      const rules = objects
        .filter((one) => isBinding(one) && bindsAccount(one, workload.metadata.namespace, account))
        .flatMap((binding) => roles.boundBy(binding) ?? [])
        .flatMap((role) => roles.rules(role));
      return { workload, rules };
    });
}

/** Whether another workload, such as a hook Job, may create the Secret or ConfigMap, and is given its name by a setting or a rule. */
function isMadeAtRunTime(
  { holder, link, target: { kind, name } }: BrokenReference,
  objects: readonly Manifest[],
): boolean {
  if (link !== 'object' || (kind !== 'Secret' && kind !== 'ConfigMap')) return false;
  return otherWorkloads(holder, objects).some(({ workload, rules }) => {
    let isNamed = rules.some((rule) => stringsAt(rule, 'resourceNames').includes(name));
    visitText(workload, (text, path) => {
      isNamed ||= (isCommandLine(path) || isVariable(path)) && text.split(/[^\w.-]/).includes(name);
    });
    return isNamed && allows(rules, 'create', '', `${kind.toLowerCase()}s`);
  });
}

/** Annotations for whatever applies an object. Any other may ask a controller to fill it. */
const FOR_APPLIERS = /^(argocd\.argoproj\.io|kustomize\.toolkit\.fluxcd\.io|helm\.sh)\//;

function mayBeFilled(empty: Manifest, holder: Manifest, objects: readonly Manifest[]): boolean {
  const { name, annotations, labels } = empty.metadata;
  const mayWrite = (rule: PolicyRule): boolean =>
    (!rule.resourceNames || stringsAt(rule, 'resourceNames').includes(name)) &&
    ['update', 'patch'].some((verb) =>
      allows([{ ...rule, resourceNames: undefined }], verb, '', `${empty.kind.toLowerCase()}s`),
    );
  return (
    !isKind(empty, 'Secret', 'ConfigMap') ||
    Object.keys(annotations ?? {}).some((key) => !FOR_APPLIERS.test(key)) ||
    Object.keys(labels ?? {}).some((key) => key.includes('inject')) ||
    otherWorkloads(holder, objects).some(({ rules }) => rules.some(mayWrite))
  );
}

export const checkReferences: Check = (objects, { warn, namespace }) => {
  const chains = new ReferenceGraph(objects, namespace);
  const breaks = chains.breaks((empty, holder) => mayBeFilled(empty, holder, objects));
  for (const broken of breaks.filter(({ doubtful }) => !doubtful)) {
    const [place, cause] = [about(broken.holder), `it ${broken.text}`];
    if (broken.link === 'object' || broken.link === 'key') {
      if (!isOursToSupply(broken, chains.workloads.all.length > 0) || isMadeAtRunTime(broken, objects)) continue;
      const remedy = `add that ${broken.link} or, if it is made in the cluster, add { rule: "reference-missing", reason: "..." } to the operator's 'accept'`;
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
