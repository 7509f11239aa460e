import fc from 'fast-check';
import { loadSource } from '../../lib/api';
import { identityOf, nameOf } from '../../lib/kube/object/manifest';
import { divideRules } from '../../lib/kube/rbac/divide';
import { halvesOf } from '../../lib/operator/tenant/halves';
import { PLAIN_BASES } from '../../lib/outputs/yaml/kustomize';
import { splitFiles } from '../../lib/outputs/yaml/split';
import { corpus, corpusOperators, describeCorpus } from '../support/corpus';
import { newOperator, objectsOf, rendered, view } from '../support/operators';
import { demandingOperator, grantsOf } from '../support/tenant-fixture';

const NAMESPACED = { namespace: 'team', scope: 'namespaced' } as const;
const render = (objects: any[], options: object = {}) => newOperator({ objects, ...NAMESPACED, ...options }).render();
const withRole = (rules: any[]) => [
  ...demandingOperator(),
  {
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: 'Role',
    metadata: { name: 'it', namespace: 'widget-system' },
    rules,
  },
];

function split(objects: any[], options: object = {}) {
  const warnings = [];
  const files = splitFiles(render(objects, options), PLAIN_BASES, {
    warn: (warning) => warnings.push(warning),
    detail: () => {},
  });
  return { files, ...view({ objects: [], warnings }) };
}

describe('the halves', () => {
  const halves = halvesOf(render(demandingOperator()));
  const [admin, tenant] = [view({ objects: halves.admin }), view({ objects: halves.tenant })];

  test("the tenant gets what a namespace's admin can manage", () => {
    expect(halves.tenant.map(nameOf).map((name) => name.replace('/team', ''))).toEqual([
      'ServiceAccount/widget-controller',
      ...['crossed', 'mixed', 'widget-leader-election', 'widget-manager'].map((name) => `Role/${name}`),
      ...['crossed', 'mixed', 'view', 'widget-leader-election', 'widget-manager'].map((name) => `RoleBinding/${name}`),
      'Service/widget-webhook',
      'Deployment/widget-controller',
    ]);
  });

  test('a Role is divided by verb, and its second part is bound to the same subjects', () => {
    expect([...grantsOf(admin.one('Role', 'mixed-extra').rules)].sort()).toEqual([
      '* /secrets ',
      'delete monitoring.coreos.com/services one',
      'patch apps/* ',
      'patch apps/*/scale ',
      'update /endpoints ',
      'update /pods/status ',
    ]);
    expect(admin.one('RoleBinding', 'mixed-extra')).toMatchObject({
      roleRef: { name: 'mixed-extra' },
      subjects: tenant.one('RoleBinding', 'mixed').subjects,
    });
  });

  test('a Role that nothing binds, or that holds nothing of admin, stays whole', () => {
    const whole = rendered(demandingOperator(), NAMESPACED);
    for (const name of ['offered', 'foreign']) expect(admin.one('Role', name)).toEqual(whole.one('Role', name));
  });

  test('a name that is taken is not used twice', () => {
    const objects = withRole([]);
    objects.at(-1).metadata.name = 'mixed-extra';
    expect(halvesOf(render(objects)).admin.map(nameOf)).toContain('Role/team/mixed-extra-extra');
  });

  test("the aggregated role covers the operator's groups, but not another project's kinds in them", () => {
    const objects = demandingOperator();
    const crd = structuredClone(objects.find(({ kind }) => kind === 'CustomResourceDefinition'));
    crd.metadata.name = 'widgets.monitoring.coreos.com';
    crd.spec.group = 'monitoring.coreos.com';
    expect(view({ objects: halvesOf(render([...objects, crd])).admin }).one('ClusterRole').rules).toEqual([
      { apiGroups: ['example.com'], resources: ['*'], verbs: ['*'] },
      {
        apiGroups: ['monitoring.coreos.com'],
        resources: ['widgets', 'widgets/finalizers', 'widgets/scale', 'widgets/status'],
        verbs: ['*'],
      },
    ]);
  });

  test("the operator's own resources are the tenant's, and all in another watched namespace is the administrator's", () => {
    const widget = {
      apiVersion: 'example.com/v1',
      kind: 'Widget',
      metadata: { name: 'first', namespace: 'widget-system' },
    };
    const { admin: first, tenant: second } = halvesOf(
      render([...demandingOperator(), widget], { watch: { namespaces: ['other'] } }),
    );
    expect(second.map(nameOf)).toContain('Widget/team/first');
    expect(second.filter(({ metadata }) => metadata.namespace !== 'team')).toEqual([]);
    expect(first.map(nameOf)).toContain('Role/other/widget-manager');
  });

  test('dividing rules loses no grant and adds none', () => {
    const some = (...items: string[]) => fc.subarray(items, { minLength: 1 });
    const rule = fc.record({
      apiGroups: some('', 'apps', '*'),
      resources: some('a', 'a/status', 'b', '*'),
      verbs: some('get', 'update', '*'),
      resourceNames: some('x', 'y'),
    });
    fc.assert(
      fc.property(fc.array(rule), fc.func(fc.boolean()), (rules, holds) => {
        const { inside, outside } = divideRules(rules, holds);
        const held = (grant: string) =>
          holds(...(/^(\S+) ([^/]*)\/(\S+)/.exec(grant).slice(1) as [string, string, string]));
        expect(grantsOf(inside)).toEqual(new Set([...grantsOf(rules)].filter(held)));
        expect(grantsOf(outside)).toEqual(new Set([...grantsOf(rules)].filter((grant) => !held(grant))));
      }),
      { seed: 4 },
    );
  });
});

describe('what the build says', () => {
  test('the rights and the objects that went to the administrator', () => {
    const { ids, files } = split(demandingOperator());
    const readme = files.get('split/README.md');
    expect(readme).toContain('  Role/team/mixed-extra\n        update on pods/status, endpoints\n');
    expect(readme).toMatch(
      /ResourceQuota.team.quota\s+Endpoints.team.outside\s+Certificate.team.widget-webhook\s+Issuer/,
    );
    expect(ids).toEqual([]);
  });

  test('an object that two tenants would overwrite', () => {
    const [shared] = objectsOf(
      '{apiVersion: v1, kind: ConfigMap, metadata: {name: address, namespace: kube-public}, data: {url: widget-webhook.widget-system.svc}}',
    );
    expect(
      split([...demandingOperator(), shared])
        .warned('split-object-shared')
        .join(),
    ).toContain('ConfigMap/kube-public/address:');
  });

  test('a webhook that refuses the tenant half until the manager runs', () => {
    const objects = demandingOperator();
    const [webhook] = objects.find(({ kind }) => kind === 'ValidatingWebhookConfiguration').webhooks;
    webhook.rules.push({ apiGroups: ['apps'], apiVersions: ['v1'], operations: ['*'], resources: ['deployments'] });
    expect(split(objects).warned('split-webhook-blocks-tenant').join()).toContain('Deployment/team/widget-controller');
    expect(split(objects, { watch: { namespaces: ['other'] } }).warned('split-webhook-blocks-tenant')).toEqual([]);
    webhook.failurePolicy = 'Ignore';
    expect(split(objects).warned('split-webhook-blocks-tenant')).toEqual([]);
  });
});

describe('grants on resources that do not exist', () => {
  const rulesAfter = (rules: any[], options: object = NAMESPACED) =>
    rendered(withRole(rules), options).one('Role', 'it').rules;
  const rule = (group: string, resource: string, verb = 'get') => ({
    apiGroups: [group],
    resources: [resource],
    verbs: [verb],
  });

  test('are dropped from a rule that crosses groups', () => {
    const output = rendered(demandingOperator(), NAMESPACED);
    expect(output.one('Role', 'crossed').rules).toEqual([
      { apiGroups: [''], resources: ['configmaps'], verbs: ['get', 'update'] },
      { apiGroups: ['coordination.k8s.io'], resources: ['leases'], verbs: ['get', 'update'] },
    ]);
  });

  test.each([
    ['extensions', 'ingresses'],
    ['policy', 'podsecuritypolicies'],
    ['', 'deployments'],
    ['', 'secrets/status'],
  ])("'%s' has no %s", (group, resource) => {
    expect(rulesAfter([rule(group, resource)])).toBeUndefined();
  });

  test.each([
    ['', 'secrets/finalizers'],
    ['', '*'],
    ['', 'users'],
    ['', 'namespaces'],
    ['*', 'leases'],
    ['example.com', 'gadgets'],
    ['other.example', 'things'],
    ['scheduling.k8s.io', 'newerthings'],
  ])("'%s' may have %s", (group, resource) => {
    expect(rulesAfter([rule(group, resource)])).toEqual([rule(group, resource)]);
  });

  test('stay in a Role that writes roles, which must hold what it passes on', () => {
    const rules = [rule('rbac.authorization.k8s.io', 'roles', 'create'), rule('extensions', 'ingresses')];
    expect(rulesAfter(rules)).toEqual(rules);
    expect(rulesAfter([...rules, rule('rbac.authorization.k8s.io', 'roles', 'escalate')])).not.toContainEqual(rules[1]);
  });

  test.each([[{}], [{ namespace: 'team' }], [{ scope: 'cluster' }]])('stay with the options %j', (options) => {
    expect(rulesAfter([rule('', 'leases')], options)).toEqual([rule('', 'leases')]);
  });
});

describeCorpus()('two tenants of a real operator', () => {
  test.each(corpusOperators())(
    '%s: every object is in one half, and what they share is the same or is warned of',
    (path) => {
      const source = loadSource(corpus(path));
      const primaryDeployment = source.objects.find(({ kind }) => kind === 'Deployment').metadata.name;
      const [first, second] = ['first', 'second'].map((namespace) =>
        newOperator({ ...source, primaryDeployment, namespace, scope: 'namespaced' }).render(),
      );
      const { admin, tenant } = halvesOf(first);
      const placed = [...admin, ...tenant].filter(
        ({ metadata }) => !/-(extra|aggregate-to-admin)$/.test(metadata.name),
      );
      expect(placed.map(identityOf).sort()).toEqual(first.objects.map(identityOf).sort());

      const warned = new Set(
        first.warnings.filter(({ id }) => id === 'shared-object-one-owner').map(({ place }) => place),
      );
      splitFiles(first, PLAIN_BASES, { warn: ({ place }) => warned.add(place), detail: () => undefined });
      const others = new Map(halvesOf(second).admin.map((object) => [identityOf(object), object]));
      const shared = admin.filter((object) => others.has(identityOf(object)) && !warned.has(nameOf(object)));
      expect(
        shared
          .filter((object) => JSON.stringify(object) !== JSON.stringify(others.get(identityOf(object))))
          .map(nameOf),
      ).toEqual([]);
    },
  );
});
