/** The access that an operator keeps in a namespace of the cluster's own, such as kube-system, when it moves out. */
import { stringsAt } from '../../../base/json';
import { isKind, type Manifest } from '../../../kube/object/manifest';
import { newBinding, newRole, Roles, subjectsOf, type PolicyRule } from '../../../kube/rbac/rules';
import type { Resources } from '../../../kube/schema/resources';

/** An operator makes its lock wherever it runs. */
const LOCK = /(^|[-.])(lock|leader|election|lease)s?($|[-.])/;

/**
 * A Role and its binding in `from`, for each moved binding that gave access to named objects which stay there, such as kube-dns.
 * @param moved each of `objects` after the move
 * @param owned the names of what moves with the operator
 */
export function grantsLeftBehind(
  objects: readonly Manifest[],
  moved: readonly Manifest[],
  from: string,
  owned: ReadonlySet<string>,
  resources: Resources,
): Manifest[] {
  const roles = new Roles(objects);
  // In 'default', the cluster has only the API server's Service. Anything else there is the user's, made for the operator.
  const stays = (name: string): boolean =>
    from === 'default' ? name === 'kubernetes' : !owned.has(name) && !LOCK.test(name);
  const canStay = (rule: PolicyRule, resource: string): boolean =>
    resource !== 'leases' &&
    stringsAt(rule, 'apiGroups').some((group) => resources.named(group, resource)?.namespaced ?? resource === '*');
  return objects.flatMap((binding, index) => {
    const role = isKind(binding, 'RoleBinding') && binding.metadata.namespace === from && roles.boundBy(binding);
    const rules = (role ? roles.rules(role) : [])
      .map((rule) => ({
        ...rule,
        resources: stringsAt(rule, 'resources').filter((resource) => canStay(rule, resource)),
        resourceNames: stringsAt(rule, 'resourceNames').filter(stays),
      }))
      .filter((rule) => rule.resources.length > 0 && rule.resourceNames.length > 0);
    if (rules.length === 0) return [];
    const name = `${binding.metadata.name}-${from}`;
    return [newRole(name, from, rules), newBinding(name, from, { kind: 'Role', name }, subjectsOf(moved[index]!))];
  });
}
