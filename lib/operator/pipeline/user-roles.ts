/** The roles and rules that OLM adds to those that a bundle asks for. */
import { equal, objectsAt, stringAt } from '../../base/json';
import type { Manifest } from '../../kube/object/manifest';
import { newRole, RBAC_GROUP, type PolicyRule } from '../../kube/rbac/rules';

/** OLM adds this to a bundle's `permissions` when it grants them in all namespaces. */
export const READ_NAMESPACES: PolicyRule = {
  apiGroups: [''],
  resources: ['namespaces'],
  verbs: ['get', 'list', 'watch'],
};

/** The rules of a role that stands for `permissions`, less one copy of OLM's, wherever that stands. */
export function withoutOlmsRule(rules: readonly PolicyRule[]): PolicyRule[] {
  const added = rules.findLastIndex((rule) => equal(rule, READ_NAMESPACES));
  return rules.filter((_, index) => index !== added);
}

const VERBS = { admin: ['*'], edit: ['create', 'update', 'patch', 'delete'], view: ['get', 'list', 'watch'] };

/** The ClusterRoles with which OLM v0 opens an API to a namespace's built-in admin, edit and view roles. */
function userRolesOf(plural: string, group: string, version: string, isCrd: boolean): Manifest[] {
  const role = (suffix: string, level: string, rule: PolicyRule): Manifest => {
    const made = newRole(`${plural}.${group}-${version}-${suffix}`, undefined, [rule]);
    made.metadata.labels = { [`${RBAC_GROUP}/aggregate-to-${level}`]: 'true' };
    return made;
  };
  const definition = {
    apiGroups: ['apiextensions.k8s.io'],
    resources: ['customresourcedefinitions'],
    resourceNames: [`${plural}.${group}`],
    verbs: ['get'],
  };
  return [
    ...Object.entries(VERBS).map(([level, verbs]) =>
      role(level, level, { apiGroups: [group], resources: [plural], verbs }),
    ),
    ...(isCrd ? [role('crdview', 'view', definition)] : []),
  ];
}

/** The user roles of all the APIs that a ClusterServiceVersion owns. */
export function userRolesOfCsv(csv: unknown): Manifest[] {
  const crds = objectsAt(csv, 'spec', 'customresourcedefinitions', 'owned').flatMap((owned) => {
    const [plural = '', ...group] = (stringAt(owned, 'name') ?? '').split('.');
    return group.length > 0 ? userRolesOf(plural, group.join('.'), String(owned.version), true) : [];
  });
  const apis = objectsAt(csv, 'spec', 'apiservicedefinitions', 'owned').filter(({ name }) => name);
  return [
    ...crds,
    ...apis.flatMap((api) =>
      userRolesOf(String(api.name).split('.')[0]!, String(api.group), String(api.version), false),
    ),
  ];
}
