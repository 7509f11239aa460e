import { objectsAt, stringAt } from '../base/json';
import type { Manifest } from '../kube/manifest';
import { newRole, RBAC_GROUP, type PolicyRule } from '../kube/rbac/rules';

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
