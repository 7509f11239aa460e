import { grantsOf } from '../../support/grants';
import { objectsOf, rendered } from '../../support/operators';
import { built, changed, installOf, modesOf, plus, podOf, unwatched, widget } from './support';

const resourcesOf = (entries = []) => entries.flatMap(({ rules }) => rules.flatMap(({ resources }) => resources));
const clusterRolesOf = (output) =>
  output
    .bundle()
    .all('ClusterRole')
    .map(({ metadata }) => metadata.name);
const binding = (role: string) => `
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: more}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "${role}"},
  subjects: [{kind: ServiceAccount, name: widget-controller, namespace: widget-system}]}`;

describe('permissions', () => {
  test('follow the watched namespaces where a Role can give them', () => {
    const install = installOf(built(widget()));

    expect(resourcesOf(install.clusterPermissions)).toEqual(['nodes']);
    expect(resourcesOf(install.permissions)).toEqual(['widgets', 'widgets/status', 'deployments', 'configmaps']);
  });

  test('come back exactly, so that a Role for leases does not reach the cluster', () => {
    const objects = changed(unwatched);
    expect(grantsOf(rendered(built(objects).path('bundles/widget-controller')).objects)).toEqual(grantsOf(objects));
  });

  test('of a namespaced install stay out of the cluster, and of the namespaces that it was built for', () => {
    const output = built(widget(), {}, { watch: { namespaces: ['team-a'] } });

    expect(installOf(output).clusterPermissions).toBeUndefined();
    expect(resourcesOf(installOf(output).permissions)).toEqual([
      'widgets',
      'widgets/status',
      'deployments',
      'configmaps',
    ]);
    expect([
      output.extras.objects,
      output
        .bundle()
        .all('Role')
        .map(({ metadata }) => metadata.name),
    ]).toEqual([[], ['widget-leader-election']]);
  });

  test('of a source with Roles alone follow the watched namespace, apart from its leases', () => {
    const narrow = rendered(widget(), { scope: 'namespaced' }).objects;
    const first = built(narrow);
    const second = built(first.path('bundles/widget-controller'));

    for (const output of [first, second]) {
      expect(modesOf(output.csv)).toEqual(['OwnNamespace', 'SingleNamespace']);
      expect(resourcesOf(installOf(output).permissions)).toEqual([
        'widgets',
        'widgets/status',
        'deployments',
        'configmaps',
      ]);
      expect(
        output
          .bundle()
          .all('Role')
          .map(({ metadata }) => metadata.name),
      ).toEqual(['widget-leader-election']);
    }
  });

  test('of an aggregated role are resolved, and the rest is reported', () => {
    const output = built(
      plus(`${binding('all')}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: all}, aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: "yes"}}]}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: part, labels: {part: "yes"}}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}`),
    );

    expect(resourcesOf(installOf(output).permissions)).toContain('pods');
    expect(output.warned('olm-aggregated-role-fixed')).toEqual([expect.stringMatching(/^ClusterRole\/all: /)]);
    expect(clusterRolesOf(output)).toEqual(['all', 'part']);
  });

  test('of a role that only others aggregate into are bound in the extras', () => {
    const output = built(
      plus(`${binding('all')}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: all}, aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: "yes"}}]}}`),
    );

    expect([clusterRolesOf(output), output.extras.one('ClusterRoleBinding').roleRef.name]).toEqual([['all'], 'all']);
  });

  test('leave the roles that an operator which makes bindings may hand on', () => {
    const operand = objectsOf(`${binding('operand')}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: operand}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}`);
    const binds = { apiGroups: ['rbac.authorization.k8s.io'], resources: ['rolebindings'], verbs: ['create'] };

    const output = built(changed(({ one }) => one('ClusterRole').rules.push(binds), ...operand));

    expect(clusterRolesOf(output)).toEqual(['operand']);
    expect(output.text.match(/get, list and watch namespaces/g)).toHaveLength(1);
    expect(clusterRolesOf(built([...widget(), ...operand]))).toEqual([]);
  });

  test("leave no Role in a watched namespace because a variable has that Role's name", () => {
    const objects = changed(({ container }) => container.env.push({ name: 'OPERATOR_NAME', value: 'widget-manager' }));
    const narrow = rendered(objects, { scope: 'namespaced' }).objects;

    expect(built(narrow, {}, { watch: { namespaces: ['team-a'] } }).extras.objects).toEqual([]);
  });

  test('of a role from elsewhere are written out where they are known, else bound in the extras', () => {
    expect(resourcesOf(installOf(built(plus(binding('system:auth-delegator')))).clusterPermissions)).toContain(
      'tokenreviews',
    );
    expect(built(plus(binding('view'))).extras.one('ClusterRoleBinding').roleRef.name).toBe('view');
  });

  test("an account's pull secrets reach its pods, and its annotations the extras", () => {
    const output = built(
      changed(({ one }) => {
        one('ServiceAccount').imagePullSecrets = [{ name: 'pull' }];
        one('ServiceAccount').metadata.annotations = { 'example.com/role': 'widget' };
      }),
    );

    expect(podOf(output).imagePullSecrets).toEqual([{ name: 'pull' }]);
    expect([output.extras.all('ServiceAccount').length, output.bundle().all('ServiceAccount').length]).toEqual([1, 0]);
  });
});
