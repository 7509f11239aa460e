import { reviewObjects } from '../../lib/review/review';
import { ACCOUNT, binding, role, rule, said } from './fixtures';

const RBAC = 'rbac.authorization.k8s.io';
const clusterWide = (...rules) => [role('r', rules), binding('b', 'ClusterRole/r')];
const local = (...rules) => [role('r', rules, 'app'), binding('b', 'Role/r', 'app')];
const permissions = (before, after) =>
  reviewObjects(before, after).findings.filter(({ rule: name }) => name.startsWith('permission'));

test('one new verb on Secrets comes first, with its subject and its role', () => {
  const before = clusterWide(rule('get', 'secrets configmaps'));
  const after = clusterWide(rule('get', 'secrets configmaps apples'), rule('list', 'secrets'));

  expect(reviewObjects(before, after).findings[0]).toMatchObject({
    severity: 'risky',
    object: 'ServiceAccount/app/manager',
    message: 'gains list on secrets cluster-wide [Secrets], through ClusterRole/r',
  });
});

test.each([
  [rule('escalate', 'clusterroles', RBAC), ['escalate']],
  [rule('bind', 'roles', RBAC), ['bind']],
  [rule('impersonate', 'users'), ['impersonate']],
  [rule('*', 'roles', RBAC), ['bind', 'escalate', 'wildcard']],
  [rule('get', '*'), ['Secrets', 'exec', 'wildcard']],
  [rule('create', '*/token'), ['account tokens']],
  [rule('get', 'secrets', 'example.com'), []],
])('%j raises the alerts %j', (added, alerts) => {
  expect(permissions([], clusterWide(added)).map(({ permission }) => permission.alerts)).toEqual([alerts]);
});

test('the same rules in a ClusterRole are called out', () => {
  expect(said(local(rule('get', 'pods')), clusterWide(rule('get', 'pods')))).toEqual([
    'permission-gained: gains get on pods cluster-wide [Role to ClusterRole], through ClusterRole/r',
  ]);
});

test.each([
  ['reordered', clusterWide(rule('list get', 'secrets pods'))],
  ['split', clusterWide(rule('get', 'pods'), rule('list', 'pods'), rule('get list', 'secrets'))],
  ['renamed', [role('other', [rule('get list', 'pods secrets')]), binding('another', 'ClusterRole/other')]],
  [
    'given by user name',
    [
      role('r', [rule('get list', 'pods secrets')]),
      binding('b', 'ClusterRole/r', undefined, [{ kind: 'User', name: 'system:serviceaccount:app:manager' }]),
    ],
  ],
  ['repeated in a Role', [...clusterWide(rule('get list', 'pods secrets')), ...local(rule('get', 'pods'))]],
  [
    'aggregated',
    [
      role('part', [rule('get list', 'pods secrets')], undefined, { metadata: { labels: { part: 'yes' } } }),
      role('r', undefined, undefined, {
        aggregationRule: { clusterRoleSelectors: [{ matchLabels: { part: 'yes' } }] },
      }),
      binding('b', 'ClusterRole/r'),
    ],
  ],
])('rules that are only %s raise no permission finding', (_name, after) => {
  const before = clusterWide(rule('get list', 'pods secrets'));

  expect(permissions(before, after)).toEqual([]);
  expect(reviewObjects(before, after).verdict).toBe('info');
});

test('a narrower rule is only a loss', () => {
  expect(permissions(clusterWide(rule('get list', 'pods')), local(rule('get', 'pods')))).toMatchObject([
    { severity: 'info', rule: 'permission-lost' },
  ]);
});

test('a role that nobody holds grants nothing, but its change is told', () => {
  const { findings } = reviewObjects([role('r', [rule('get', 'pods')])], [role('r', [rule('get', 'secrets')])]);

  expect(findings).toMatchObject([{ severity: 'info', message: 'rules add get on secrets, and drop get on pods' }]);
});

test('a new subject gains all that the role has', () => {
  const [kept, bound] = clusterWide(rule('get', 'pods'));

  expect(
    permissions([kept, bound], [kept, { ...bound, subjects: [ACCOUNT, { kind: 'Group', name: 'devs' }] }]),
  ).toMatchObject([{ object: 'Group/devs' }]);
});

describe('roles of the cluster', () => {
  test('cluster-admin is known', () => {
    expect(permissions([], [binding('b', 'ClusterRole/cluster-admin')])[0].permission).toMatchObject({
      verbs: ['*'],
      alerts: expect.arrayContaining(['Secrets', 'escalate']),
    });
  });

  test('any other is reported as unknown', () => {
    expect(said([], [binding('b', 'ClusterRole/monitoring', 'app')])).toEqual([
      'permission-unknown: gains the rules of ClusterRole/monitoring in namespace app, through RoleBinding/app/b; that role comes from the cluster',
    ]);
  });

  test('admin includes edit, which includes view', () => {
    const holding = (name) => [binding(name, `ClusterRole/${name}`, 'app')];

    expect(said(holding('view'), holding('admin'))).toEqual([
      expect.stringMatching(/rules of ClusterRole\/admin in namespace app \[Secrets/),
    ]);
    expect(said(holding('admin'), holding('view'))).toEqual([]);
  });

  test('a label that aggregates a role into edit is a gain for edit and admin', () => {
    const labelled = (labels) => [role('r', [rule('get', 'secrets')], undefined, { metadata: { labels } })];

    expect(
      permissions(labelled({}), labelled({ [`${RBAC}/aggregate-to-edit`]: 'true' })).map(({ object }) => object),
    ).toEqual(['ClusterRole/admin', 'ClusterRole/edit']);
  });

  test('a binding whose role is deleted only loses', () => {
    const before = clusterWide(rule('get', 'pods'));

    expect(permissions(before, before.slice(1))).toMatchObject([{ rule: 'permission-lost' }]);
  });
});

test('a label alone gives access, when it aggregates a ClusterRole', () => {
  const labelled = (labels) => [role('r', [rule('get', 'secrets')], undefined, { metadata: { labels } })];

  expect(permissions(labelled({}), labelled({ [`${RBAC}/aggregate-to-admin`]: 'true' }))).toMatchObject([
    { rule: 'permission-gained', object: 'ClusterRole/admin' },
  ]);
});

test.each(['system:discovery', 'view'])("replacing the cluster's role %s is a gain for those who hold it", (name) => {
  expect(permissions([], [role(name, [rule('get', 'secrets')])])).toMatchObject([
    { rule: 'permission-gained', object: `ClusterRole/${name}` },
  ]);
});

test('a new selector for roles that only the cluster has cannot be judged, and a renamed role keeps its own', () => {
  const aggregating = (name, ...keys) =>
    role(name, undefined, undefined, {
      aggregationRule: { clusterRoleSelectors: keys.map((key) => ({ matchLabels: { [key]: 'true' } })) },
    });

  expect(said([aggregating('r', 'a')], [aggregating('r', 'a', 'b')])).toEqual([
    'permission-unknown: gains the rules of each ClusterRole that matches {"matchLabels":{"b":"true"}}; such roles come from the cluster',
  ]);
  expect(said([aggregating('r', 'a')], [aggregating('renamed', 'a')])).toEqual([]);
});
