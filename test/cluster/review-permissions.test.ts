import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { Pool } from 'undici';
import type { Permission } from '../../lib/review/finding';
import { reviewObjects } from '../../lib/review/review';
import { binding, role, rule } from '../review/fixtures';
import { describeCluster } from '../support/cluster';
import { waitFor } from '../support/processes';
import { contains, urlOf, useServer } from './review-server';

describeCluster()('permission findings and a real API server', () => {
  const { cluster, mustApply } = useServer();
  const some = <T>(items: T[], maxLength = 2) => fc.uniqueArray(fc.constantFrom(...items), { minLength: 1, maxLength });
  const resourceRule = fc.record(
    {
      apiGroups: some(['', 'apps', '*']),
      resources: some(['secrets', 'pods', 'pods/log', '*/log', 'pods/*', '*']),
      verbs: some(['get', 'escalate', '*']),
      resourceNames: some(['a']),
    },
    { requiredKeys: ['apiGroups', 'resources', 'verbs'], noNullPrototype: true },
  );
  const urlRule = fc.record(
    { nonResourceURLs: some(['/m', '/m/*', '/m/a', '/m*']), verbs: some(['get', '*'], 1) },
    { noNullPrototype: true },
  );
  const rules = (item) => fc.array(item, { minLength: 1, maxLength: 2 });
  const clusterRole = fc.record({
    rules: rules(fc.oneof({ arbitrary: resourceRule, weight: 3 }, { arbitrary: urlRule, weight: 1 })),
    label: fc.constantFrom('red', 'blue', 'none'),
  });
  const bound = fc.record({
    role: fc.constantFrom('c0', 'c1', 'c2', 'all', 'all', 'local'),
    namespace: fc.constantFrom('one', 'two', undefined),
    subjects: some(['account', 'other', 'account-as-user', 'accounts', 'user']),
  });
  const side = fc.record({
    c0: clusterRole,
    c1: clusterRole,
    c2: clusterRole,
    one: rules(resourceRule),
    two: rules(resourceRule),
    selects: some(['red', 'blue']),
    b0: bound,
    b1: bound,
    b2: bound,
    b3: bound,
  });
  // The new side is the old with a few parts replaced, so that most access is kept and some of it through other roles.
  const upgrade = fc
    .tuple(side, side, some(['c0', 'c1', 'c2', 'one', 'two', 'selects', 'b0', 'b1', 'b2', 'b3'], 4))
    .map(([before, other, parts]) => [
      before,
      { ...before, ...Object.fromEntries(parts.map((part) => [part, other[part]])) },
    ]);

  /** Both sides of every upgrade are in the cluster at once, each with names of its own. */
  function objectsOf(plan, id) {
    const subjects = {
      account: { kind: 'ServiceAccount', namespace: id, name: 'account' },
      other: { kind: 'ServiceAccount', namespace: id, name: 'other' },
      'account-as-user': { kind: 'User', name: `system:serviceaccount:${id}:account` },
      accounts: { kind: 'Group', name: `system:serviceaccounts:${id}` },
      user: { kind: 'User', name: id },
    };
    const aggregationRule = {
      clusterRoleSelectors: [{ matchExpressions: [{ key: id, operator: 'In', values: plan.selects }] }],
    };
    return [
      ...['c0', 'c1', 'c2'].map((name) =>
        role(`${id}-${name}`, plan[name].rules, undefined, { metadata: { labels: { [id]: plan[name].label } } }),
      ),
      role(`${id}-all`, undefined, undefined, { aggregationRule }),
      ...['one', 'two'].map((namespace) => role(`${id}-local`, plan[namespace], namespace)),
      ...['b0', 'b1', 'b2', 'b3'].map((name) => {
        const { role: to, namespace, subjects: who } = plan[name];
        const local = to === 'local';
        return binding(
          `${id}-${name}`,
          `${local ? 'Role' : 'ClusterRole'}/${id}-${to}`,
          namespace ?? (local ? 'one' : undefined),
          who.map((key) => subjects[key]),
        );
      }),
    ];
  }

  // Each part has a value that no rule names, which only a wildcard allows.
  const requests = [
    ...['', 'one', 'two'].flatMap((namespace) =>
      ['get', 'escalate', 'other'].flatMap((verb) =>
        ['', 'apps', 'other'].flatMap((group) =>
          ['secrets', 'pods', 'pods/log', 'pods/*', 'other/log', 'other'].flatMap((resource) =>
            ['a', 'other'].map((name) => ({ namespace, verb, group, resource, name })),
          ),
        ),
      ),
    ),
    ...['get', 'other'].flatMap((verb) => ['/m', '/m/a', '/m/other', '/mother'].map((path) => ({ verb, path }))),
  ];
  const identities = (id) => [
    ...['account', 'other'].map((name) => ({
      user: `system:serviceaccount:${id}:${name}`,
      groups: [`system:serviceaccounts:${id}`],
      subjects: [`ServiceAccount/${id}/${name}`, `Group/system:serviceaccounts:${id}`],
    })),
    { user: id, groups: [], subjects: [`User/${id}`] },
  ];

  function names({ namespace, verbs, apiGroup, resources, resourceNames, nonResourceURLs }: Permission, request) {
    if (!verbs.includes('*') && !verbs.includes(request.verb)) return false;
    if (request.path) {
      return (nonResourceURLs ?? []).some(
        (url) => url === request.path || (url.endsWith('*') && request.path.startsWith(url.slice(0, -1))),
      );
    }
    const onResource = resources?.some((resource) =>
      ['*', request.resource, `*/${request.resource.split('/')[1]}`].includes(resource),
    );
    return (
      Boolean(onResource) &&
      [undefined, request.namespace].includes(namespace) &&
      ['*', request.group].includes(apiGroup) &&
      (resourceNames?.includes(request.name) ?? true)
    );
  }

  const runs = Number(process.env.OPSYNTH_RBAC_RUNS ?? 8);
  test(`gains and losses agree with access reviews, in ${runs} random upgrades`, async () => {
    const ask = accessReviewer(cluster);
    const totals = { asked: 0, gained: 0, lost: 0, findings: 0 };
    for (const [index, plans] of fc.sample(upgrade, { seed: 8, numRuns: runs }).entries()) {
      const ids = [`old${index}`, `new${index}`];
      for (const [which, id] of ids.entries()) {
        const objects = objectsOf(plans[which], id);
        for (const item of objects) await mustApply(item);
        const aggregated = ['c0', 'c1', 'c2']
          .filter((name) => plans[which].selects.includes(plans[which][name].label))
          .flatMap((name) => plans[which][name].rules);
        await waitFor('aggregation', async () => {
          const { body } = await cluster.request('GET', urlOf(objects[3]));
          return aggregated.every((wanted) =>
            body.rules.some((found) => contains(found, wanted) && contains(wanted, found)),
          );
        });
        // The authorizer's caches follow the writes in order, so it has them all once it has these.
        for (const namespace of [undefined, 'one']) {
          await mustApply(role(`${id}-last`, [rule('get', namespace ?? 'all')], namespace));
          await mustApply(
            binding(`${id}-last`, `${namespace ? 'Role' : 'ClusterRole'}/${id}-last`, namespace, [
              { kind: 'User', name: `${id}-last` },
            ]),
          );
          await waitFor('the authorizer', () =>
            cluster.can(`${id}-last`, { verb: 'get', resource: namespace ?? 'all', namespace }),
          );
        }
      }

      const { findings } = reviewObjects(objectsOf(plans[0], 'id'), objectsOf(plans[1], 'id'));
      const confirmed = new Set();
      for (const [who, { subjects }] of identities('id').entries()) {
        const [could, can] = await Promise.all(
          ids.map((id) => Promise.all(requests.map((request) => ask(identities(id)[who], request)))),
        );
        requests.forEach((request, at) => {
          const naming = findings.filter(
            (finding) => finding.permission && subjects.includes(finding.object) && names(finding.permission, request),
          );
          const [gains, losses] = ['permission-gained', 'permission-lost'].map((name) =>
            naming.filter((finding) => finding.rule === name),
          );
          const [gained, lost] = [can[at] && !could[at], could[at] && !can[at]];
          const wrong =
            (gained && gains.length === 0) ||
            (lost && losses.length === 0) ||
            (gains.length > 0 && !can[at]) ||
            (losses.length > 0 && !could[at]);
          if (wrong) {
            throw new Error(
              `upgrade ${index}: ${JSON.stringify({ subjects, request, could: could[at], can: can[at], naming })}`,
            );
          }
          for (const finding of gained ? gains : lost ? losses : []) confirmed.add(finding.id);
          Object.assign(totals, {
            asked: totals.asked + 2,
            gained: totals.gained + Number(gained),
            lost: totals.lost + Number(lost),
          });
        });
      }
      // A group's gain may be no news to the two members that we ask about.
      const ofMembers = findings.filter(
        ({ permission, object: subject }) => permission && !permission.role && !subject.startsWith('Group/'),
      );
      expect(ofMembers.filter(({ id }) => !confirmed.has(id))).toEqual([]);
      totals.findings += confirmed.size;
    }
    await ask.close();
    if (process.env.OPSYNTH_RBAC_RUNS) console.log(totals);
    expect(Math.min(totals.gained, totals.lost)).toBeGreaterThan(50);
  }, 1_800_000);

  test('what is aggregated into view reaches those who hold edit', async () => {
    const holder = binding('holder', 'ClusterRole/edit', 'one', [{ kind: 'User', name: 'holder' }]);
    const extra = role('extra', [rule('get', 'gadgets', 'example.com')], undefined, {
      metadata: { labels: { 'rbac.authorization.k8s.io/aggregate-to-view': 'true' } },
    });
    for (const item of [holder, extra]) await mustApply(item);
    await waitFor('the gain', () =>
      cluster.can('holder', { verb: 'get', group: 'example.com', resource: 'gadgets', namespace: 'one' }),
    );

    expect(reviewObjects([holder], [holder, extra]).findings).toContainEqual(
      expect.objectContaining({ rule: 'permission-gained', object: 'User/holder' }),
    );
  });

  test('an aggregated role that selects nothing keeps its own rules', async () => {
    const aggregationRule = { clusterRoleSelectors: [{ matchLabels: { nothing: 'has-this' } }] };
    const objects = [
      role('lonely', [rule('get', 'secrets')], undefined, { aggregationRule }),
      binding('lonely', 'ClusterRole/lonely', undefined, [{ kind: 'User', name: 'lonely' }]),
    ];
    const later = role('later', undefined, undefined, { aggregationRule: { clusterRoleSelectors: [{}] } });
    for (const item of [...objects, later]) await mustApply(item);
    await waitFor(
      'the controller to pass it',
      async () => (await cluster.request('GET', urlOf(later))).body.rules?.length > 0,
    );
    await waitFor('the authorizer', () => cluster.can('lonely', { verb: 'get', resource: 'secrets' }));

    expect((await cluster.request('GET', urlOf(objects[0]))).body.rules).toEqual(objects[0].rules);
    expect(reviewObjects([], objects).findings[0]).toMatchObject({
      rule: 'permission-gained',
      object: 'User/lonely',
    });
  });
});

/** Asks for access reviews over a few kept connections, since there are thousands. */
function accessReviewer(cluster) {
  const pool = new Pool(cluster.url, { connections: 4, connect: { ca: readFileSync(cluster.caFile) } });
  const headers = { authorization: `Bearer ${cluster.token}`, 'content-type': 'application/json' };
  const ask = async ({ user, groups }, request): Promise<boolean> => {
    const [resource, subresource] = request.resource?.split('/') ?? [];
    const attributes = request.path
      ? { nonResourceAttributes: request }
      : { resourceAttributes: { ...request, resource, subresource } };
    const body = JSON.stringify({ spec: { user, groups, ...attributes } });
    const response = await pool.request({
      method: 'POST',
      path: '/apis/authorization.k8s.io/v1/subjectaccessreviews',
      headers,
      body,
    });
    return ((await response.body.json()) as { status: { allowed: boolean } }).status.allowed;
  };
  return Object.assign(ask, { close: () => pool.close() });
}
