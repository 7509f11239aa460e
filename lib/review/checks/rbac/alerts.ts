/** Why some access deserves a second look. */
import type { Access } from '../../../kube/rbac/access';
import { RBAC_GROUP } from '../../../kube/rbac/rules';

const WRITE = ['create', 'update', 'patch'];

/** Access that leads to more access: the alert, then the groups, resources and verbs that raise it. */
const ALERTS: readonly (readonly [string, readonly string[], readonly string[], readonly string[]])[] = [
  ['Secrets', [''], ['secrets'], ['get', 'list', 'watch', ...WRITE, 'delete', 'deletecollection']],
  ['escalate', [RBAC_GROUP], ['roles', 'clusterroles'], ['escalate']],
  ['bind', [RBAC_GROUP], ['roles', 'clusterroles'], ['bind']],
  [
    'impersonate',
    ['', 'authentication.k8s.io'],
    ['users', 'groups', 'serviceaccounts', 'uids', 'userextras'],
    ['impersonate'],
  ],
  ['account tokens', [''], ['serviceaccounts/token'], ['create']],
  ['exec', [''], ['pods/exec', 'pods/attach', 'nodes/proxy'], ['get', 'create']],
  [
    'admission',
    ['admissionregistration.k8s.io'],
    ['mutatingwebhookconfigurations', 'validatingwebhookconfigurations'],
    [...WRITE, 'delete'],
  ],
];

export const WIDENED = 'Role to ClusterRole';

export function alertsOf({ verb, group, resource = '', url }: Access): string[] {
  const among = (list: readonly string[], item = ''): boolean => item === '*' || list.includes(item);
  const named = ALERTS.filter(([alert, groups, resources, verbs]) => {
    const onResource =
      among(resources, resource) ||
      (resource.startsWith('*/') && resources.some((other) => other.endsWith(resource.slice(1))));
    return verb === alert || (url === undefined && among(groups, group) && among(verbs, verb) && onResource);
  });
  return [...named.map(([alert]) => alert), ...([verb, group, resource, url].includes('*') ? ['wildcard'] : [])];
}
