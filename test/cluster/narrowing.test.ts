/** The API server judges which verbs on cluster-scoped resources a Role can give. */
import { describeCluster, useCluster } from '../support/cluster';
import { objectsOf, rendered } from '../support/operators';
import { waitFor } from '../support/processes';

const RBAC = 'rbac.authorization.k8s.io';
const SOURCE = `
apiVersion: ${RBAC}/v1
kind: ClusterRole
metadata: {name: manager}
rules:
- {apiGroups: [""], resources: [namespaces, namespaces/status], verbs: ["*"]}
- {apiGroups: [${RBAC}], resources: [clusterroles], resourceNames: [edit], verbs: [bind]}
- {apiGroups: [${RBAC}], resources: [rolebindings], verbs: [create]}
---
apiVersion: ${RBAC}/v1
kind: ClusterRoleBinding
metadata: {name: manager}
roleRef: {apiGroup: ${RBAC}, kind: ClusterRole, name: manager}
subjects: [{apiGroup: ${RBAC}, kind: User, name: manager}]`;

describeCluster('1.34')('a narrowed role', () => {
  const cluster = useCluster({ version: '1.34' });
  const status = async (method, path, body?) =>
    (await cluster.request(method, path, body, { 'impersonate-user': 'manager' })).status;

  test('reads its own namespace and binds a ClusterRole there, and nowhere else', async () => {
    const { one } = rendered(objectsOf(SOURCE), { name: 'manager', namespace: 'team', scope: 'namespaced' });
    await cluster.request('POST', '/api/v1/namespaces', { metadata: { name: 'team' } });
    await cluster.request('POST', `/apis/${RBAC}/v1/namespaces/team/roles`, one('Role'));
    await cluster.request('POST', `/apis/${RBAC}/v1/namespaces/team/rolebindings`, one('RoleBinding'));
    const bind = (name) =>
      status('POST', `/apis/${RBAC}/v1/namespaces/team/rolebindings`, {
        metadata: { name },
        roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name },
      });

    await waitFor('the Role to take effect', async () => (await status('GET', '/api/v1/namespaces/team')) === 200);

    expect(await status('GET', '/api/v1/namespaces/team/status')).toBe(200);
    expect(await status('DELETE', '/api/v1/namespaces/team?dryRun=All')).toBe(200);
    expect(await status('GET', '/api/v1/namespaces/default')).toBe(403);
    expect(await status('GET', '/api/v1/namespaces')).toBe(403);
    expect([await bind('edit'), await bind('cluster-admin')]).toEqual([201, 403]);
  });
});
