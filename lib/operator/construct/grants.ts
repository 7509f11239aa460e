/** Turns cdk8s-plus' resources into RBAC rules. */
import type { IApiResource } from 'cdk8s-plus-28';
import { OpsynthError } from '../../base/errors';
import { isTypoOf } from '../../base/words';
import type { PolicyRule } from '../../kube/rbac/rules';

const VERBS = [
  ...(['get', 'list', 'watch', 'create', 'update', 'patch', 'delete', 'deletecollection', '*'] as const),
  ...(['approve', 'attest', 'bind', 'escalate', 'impersonate', 'proxy', 'sign', 'use'] as const),
  ...(['head', 'options', 'post', 'put'] as const),
];

/** The verbs that Kubernetes asks about: of resources, of special checks, and of URLs. */
export type Verb = (typeof VERBS)[number];

/** A role may hold any word as a verb, so the API server takes a misspelt one, which then allows nothing. */
export function checkVerbs(verbs: readonly string[], place: string): void {
  if (!Array.isArray(verbs) || verbs.length === 0) {
    throw new OpsynthError(place, 'a rule has no list of verbs', "give one, such as ['get', 'list', 'watch']");
  }
  for (const verb of (verbs as string[]).filter((one) => !VERBS.includes(one as Verb))) {
    const meant = VERBS.find((one) => isTypoOf(String(verb), one));
    if (meant) throw new OpsynthError(place, `Kubernetes has no verb '${verb}'`, `did you mean '${meant}'?`);
  }
}

/** The API group and plural of a resource, as rules spell them. */
export function resourceOf(given: IApiResource, place: string): { group: string; plural: string } {
  if (typeof given?.apiGroup !== 'string' || !given.resourceType) {
    throw new OpsynthError(
      place,
      'this is not an API resource',
      "give a Crd, an ApiResource of cdk8s-plus, or { apiGroup: 'example.com', resourceType: 'widgets' }",
    );
  }
  return { group: given.apiGroup === 'core' ? '' : given.apiGroup, plural: given.resourceType };
}

/** @param subresources what to grant in place of the resource itself */
export function ruleOf(
  verbs: readonly string[],
  resource: IApiResource,
  place: string,
  subresources?: readonly string[],
): PolicyRule {
  checkVerbs(verbs, place);
  const { group, plural } = resourceOf(resource, place);
  const { resourceName } = resource;
  return {
    apiGroups: [group],
    resources: subresources?.map((one) => `${plural}/${one}`) ?? [plural],
    ...(resourceName ? { resourceNames: [resourceName] } : {}),
    verbs: [...verbs],
  };
}
