import { isBinding, Roles, subjectsOf } from '../../lib/kube/rbac/rules';

/** Every single grant that some objects give, as sorted lines, whatever their roles are called. */
export function grantsOf(objects) {
  const roles = new Roles(objects);
  const lines = objects.filter(isBinding).flatMap((binding) => {
    const role = roles.boundBy(binding);
    const atoms = (
      role ? roles.rules(role) : [{ verbs: ['bound to'], nonResourceURLs: [binding.roleRef.name] }]
    ).flatMap((rule: any) => {
      const resources = (rule.apiGroups ?? []).flatMap((group) =>
        rule.resources.flatMap((name) => (rule.resourceNames ?? ['']).map((one) => `${group}/${name}/${one}`)),
      );
      return [...resources, ...(rule.nonResourceURLs ?? [])].flatMap((target) =>
        rule.verbs.map((verb) => `${verb} ${target}`),
      );
    });
    return subjectsOf(binding).flatMap(({ namespace, name }) =>
      atoms.map((atom) => `${namespace}/${name} in ${binding.metadata.namespace ?? '*'}: ${atom}`),
    );
  });
  return [...new Set(lines)].sort();
}
