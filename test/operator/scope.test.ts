import { loadSource } from '../../lib/build/load-source';
import { identityOf } from '../../lib/kube/object/manifest';
import { newOperator, objectsOf, rendered, WIDGET } from '../support/operators';

const widget = loadSource(WIDGET).objects;
const RBAC = 'apiVersion: rbac.authorization.k8s.io/v1';
const SUBJECTS = 'subjects: [{kind: ServiceAccount, name: widget-controller, namespace: widget-system}]';
const namespaced = (props = {}, extra = '') =>
  rendered([...widget, ...objectsOf(extra)], { namespace: 'a', scope: 'namespaced', ...props });
const manager = (result) => result.one('Deployment').spec.template.spec.containers[0];
const watchOf = (result) => manager(result).env.find(({ name }) => name === 'WATCH_NAMESPACE').value;
const withRules = (rules) => widget.map((object) => (object.kind === 'ClusterRole' ? { ...object, rules } : object));
const placesOf = (result, id) => result.warned(id).map((text) => text.split(': ')[0]);
const withoutEnv = widget.map((object) =>
  JSON.parse(JSON.stringify(object, (key, value) => (key === 'env' ? undefined : value))),
);
const withContainer = (fields) =>
  withoutEnv.map((object) => {
    const copy = structuredClone(object);
    if (copy.kind === 'Deployment') Object.assign(copy.spec.template.spec.containers[0], fields);
    return copy;
  });

describe('scope: namespaced', () => {
  test('changes RBAC, the watch setting and the reach of webhooks together, and lists what is lost', () => {
    const result = namespaced();

    expect([...result.all('ClusterRole'), ...result.all('ClusterRoleBinding')]).toEqual([]);
    expect(result.one('Role', 'widget-manager', 'a').rules.at(-1)).toEqual({
      apiGroups: [''],
      resources: ['configmaps'],
      verbs: ['get', 'list', 'watch'],
    });
    expect(result.one('RoleBinding', 'widget-manager', 'a').roleRef).toMatchObject({
      kind: 'Role',
      name: 'widget-manager',
    });
    expect(watchOf(result)).toBe('a');
    expect(result.one('ValidatingWebhookConfiguration').webhooks[0].namespaceSelector).toEqual({
      matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator: 'In', values: ['a'] }],
    });
    expect(result.warned('grant-dropped')).toEqual([
      expect.stringMatching(/^ClusterRole\/widget-manager: .*nodes \(get, list, watch\)/),
    ]);
    expect(result.warned('watch-setting-unknown')).toEqual([]);
  });

  test('keepClusterRules keeps the smallest ClusterRole', () => {
    const { one, warned } = namespaced({ keepClusterRules: true });

    expect(one('ClusterRole', 'widget-manager-a').rules).toEqual([
      { apiGroups: [''], resources: ['nodes'], verbs: ['get', 'list', 'watch'] },
    ]);
    expect(one('ClusterRoleBinding', 'widget-manager-a').roleRef.name).toBe('widget-manager-a');
    expect(warned('grant-dropped')).toEqual([]);
  });

  test('two installs share nothing but the CRDs', () => {
    const reader = `{${RBAC}, kind: RoleBinding, metadata: {name: reader, namespace: kube-system}, roleRef: {kind: Role, name: auth-reader}, ${SUBJECTS}}`;

    const [a, b] = ['a', 'b'].map((namespace) =>
      namespaced({ namespace, keepClusterRules: true }, reader).objects.map(identityOf),
    );

    expect(a.filter((identity) => b.includes(identity))).toEqual([
      'apiextensions.k8s.io/CustomResourceDefinition//widgets.example.com',
    ]);
  });

  test('a CRD with no conversion webhook does not name one install', () => {
    const crd =
      '{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: g, annotations: {cert-manager.io/inject-ca-from: widget-system/widget-webhook}}}';

    const [a, b] = ['a', 'b'].map((namespace) => namespaced({ namespace }, crd).one('CustomResourceDefinition', 'g'));

    expect(a).toEqual(b);
  });

  test('watched namespaces each get the Role, and leader election stays at home', () => {
    const result = namespaced({ watch: { namespaces: ['x', 'y'] } });

    expect(result.all('Role').map(({ metadata }) => `${metadata.namespace}/${metadata.name}`)).toEqual([
      'a/widget-leader-election',
      'a/widget-manager',
      'x/widget-manager',
      'y/widget-manager',
    ]);
    expect(result.one('RoleBinding', 'widget-manager', 'x').subjects[0].namespace).toBe('a');
    expect(watchOf(result)).toBe('x,y');
  });

  test('a wildcard stays in the Role, and its cluster-scoped part is kept apart', () => {
    const rules = [
      { apiGroups: ['rbac.authorization.k8s.io', 'storage.k8s.io'], resources: ['*'], verbs: ['get'] },
      { nonResourceURLs: ['/metrics'], verbs: ['get'] },
    ];

    const { one } = rendered(withRules(rules), { scope: 'namespaced', keepClusterRules: true });

    expect(one('Role', 'widget-manager').rules).toEqual([rules[0]]);
    expect(one('ClusterRole').rules.flatMap((rule) => rule.resources ?? rule.nonResourceURLs)).toEqual(
      expect.arrayContaining(['clusterroles', 'storageclasses', '/metrics']),
    );
    expect(one('ClusterRole').rules.flatMap((rule) => rule.resources)).not.toEqual(
      expect.arrayContaining([expect.stringMatching(/^(\*|roles)$/)]),
    );
  });

  test.each([
    ['', 'namespaces', ['get'], ['get'], undefined],
    ['', 'namespaces', ['get', 'list', 'patch'], ['get', 'patch'], 'namespaces (list)'],
    ['*', 'namespaces', ['get'], ['get'], 'namespaces.*'],
    ['', 'namespaces/status', ['*'], ['get', 'update', 'patch'], 'namespaces/status (*)'],
    ['rbac.authorization.k8s.io', 'clusterroles', ['bind', 'escalate'], ['bind'], '(escalate)'],
    ['security.openshift.io', 'securitycontextconstraints', ['get', 'use'], ['use'], '(get)'],
  ])('a Role keeps what it can give of %j %s %j', (group, resource, verbs, kept, lost) => {
    const rules = [{ apiGroups: [group], resources: [resource], verbs }];

    const { one, warned } = rendered(withRules(rules), { scope: 'namespaced' });
    const keeping = rendered(withRules(rules), { scope: 'namespaced', keepClusterRules: true });

    const apiGroups = [group.replace('*', '')];
    expect(one('Role', 'widget-manager').rules).toEqual([{ apiGroups, resources: [resource], verbs: kept }]);
    expect(warned('grant-dropped')).toEqual(lost ? [expect.stringContaining(lost)] : []);
    expect(keeping.one('ClusterRole').rules).toEqual([{ ...rules[0], apiGroups }]);
  });

  test('a rule on another namespace by name is dropped, with a warning', () => {
    const rules = [{ apiGroups: [''], resources: ['namespaces'], resourceNames: ['kube-system'], verbs: ['get'] }];

    const { all, warned } = rendered(withRules(rules), { scope: 'namespaced' });

    expect(all('Role').map(({ metadata }) => metadata.name)).toEqual(['widget-leader-election']);
    expect(warned('grant-dropped')).toEqual([expect.stringContaining('namespaces named kube-system (get)')]);
  });

  test('a resource of unknown scope stays in the Role, with a warning', () => {
    const { one, warned } = rendered(
      withRules([{ apiGroups: ['other.test'], resources: ['things'], verbs: ['get'] }]),
      { scope: 'namespaced' },
    );

    expect(one('Role', 'widget-manager').rules).toHaveLength(1);
    expect(warned('resource-scope-unknown')).toEqual([expect.stringContaining('things.other.test')]);
  });

  test('aggregated, shared, foreign and like-named roles keep their meaning', () => {
    const { one, all, warned } = namespaced(
      {},
      `
{${RBAC}, kind: Role, metadata: {name: widget-manager, namespace: widget-system}, rules: [{apiGroups: [""], resources: [secrets], verbs: [get]}]}
---
{${RBAC}, kind: ClusterRole, metadata: {name: sum}, aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: "yes"}}]}}
---
{${RBAC}, kind: ClusterRole, metadata: {name: part, labels: {part: "yes"}}, rules: [{apiGroups: [""], resources: [pods], verbs: [list]}]}
---
{${RBAC}, kind: RoleBinding, metadata: {name: sum, namespace: elsewhere}, roleRef: {kind: ClusterRole, name: sum}, ${SUBJECTS}}
---
{${RBAC}, kind: ClusterRoleBinding, metadata: {name: viewer}, roleRef: {kind: ClusterRole, name: view}, ${SUBJECTS}}
---
{${RBAC}, kind: ClusterRoleBinding, metadata: {name: delegate}, roleRef: {kind: ClusterRole, name: "system:auth-delegator"}, ${SUBJECTS}}`,
    );

    expect(one('Role', 'widget-manager').rules[0].resources).toEqual(['secrets']);
    expect(one('RoleBinding', 'widget-manager').roleRef.name).toBe('widget-manager-watched');
    expect(one('Role', 'sum', 'elsewhere').rules).toEqual([{ apiGroups: [''], resources: ['pods'], verbs: ['list'] }]);
    expect(one('RoleBinding', 'viewer').roleRef).toEqual({ kind: 'ClusterRole', name: 'view' });
    expect(all('RoleBinding').map(({ metadata }) => metadata.name)).not.toContain('delegate');
    expect(warned('grant-dropped')).toContainEqual(
      expect.stringMatching(/^ClusterRoleBinding\/delegate: .*tokenreviews/),
    );
  });

  test('a renamed webhook configuration is followed by the rule and the flag that name it', () => {
    const rules = [
      {
        apiGroups: ['admissionregistration.k8s.io'],
        resources: ['validatingwebhookconfigurations'],
        resourceNames: ['widget-validation'],
        verbs: ['patch'],
      },
    ];
    const pod = objectsOf(
      '{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: widget-system}, spec: {containers: [{name: c, args: [--webhook-name=widget-validation]}]}}',
    );

    const { one } = rendered([...withRules(rules), ...pod], {
      namespace: 'a',
      scope: 'namespaced',
      keepClusterRules: true,
    });

    expect(one('ValidatingWebhookConfiguration').metadata.name).toBe('widget-validation-a');
    expect(one('ClusterRole').rules[0].resourceNames).toEqual(['widget-validation-a']);
    expect(one('Pod').spec.containers[0].args).toEqual(['--webhook-name=widget-validation-a']);
  });

  test('it warns that a conversion webhook and an APIService have one owner', () => {
    const { warned } = namespaced(
      {},
      `
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gadgets.example.com}, spec: {conversion: {strategy: Webhook}}}
---
{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.x.example.com}, spec: {}}`,
    );

    expect(warned('shared-object-one-owner')).toHaveLength(2);
  });

  test.each([
    { watch: undefined, warns: true, container: { env: [{ name: 'WATCH_NAMESPACE', value: 'a' }] } },
    { watch: { env: 'SCOPE' }, warns: false, container: { env: [{ name: 'SCOPE', value: 'a' }] } },
    { watch: { arg: '--namespace' }, warns: false, container: { args: expect.arrayContaining(['--namespace=a']) } },
  ])('a manager with no watch setting and watch: $watch', ({ watch, warns, container }) => {
    const result = rendered(withoutEnv, { namespace: 'a', scope: 'namespaced', watch });

    expect(manager(result)).toMatchObject(container);
    expect(result.warned('watch-setting-unknown')).toHaveLength(Number(warns));
  });

  test("a helper's setting does not stand for the manager's", () => {
    const helper = {
      ...widget.find(({ kind }) => kind === 'Deployment'),
      metadata: { name: 'helper', namespace: 'widget-system' },
    };

    expect(placesOf(rendered([...withoutEnv, helper], { scope: 'namespaced' }), 'watch-setting-unknown')).toEqual([
      'Deployment/widget-system/widget-controller',
    ]);
  });

  test('a StatefulSet is the manager where there is no Deployment', () => {
    const source = withoutEnv.map((object) =>
      object.kind === 'Deployment' ? { ...object, kind: 'StatefulSet' } : object,
    );

    const { spec } = rendered(source, {
      scope: 'namespaced',
      watch: { env: 'SCOPE' },
      podTemplate: { spec: { hostname: 'a' } },
    }).one('StatefulSet').spec.template;

    expect(spec).toMatchObject({ hostname: 'a', containers: [{ env: [{ name: 'SCOPE', value: 'widget-system' }] }] });
  });

  test('a flag cannot reach a manager that a shell starts', () => {
    expect(() =>
      rendered(withContainer({ command: ['/bin/sh', '-c', 'exec /manager'] }), {
        scope: 'namespaced',
        watch: { arg: '--namespace' },
      }),
    ).toThrow('a shell starts');
  });

  test('a source that its own variable confines gets its RoleBindings in the watched namespace, although it holds a ClusterRoleBinding', () => {
    const work = objectsOf(
      `{${RBAC}, kind: RoleBinding, metadata: {name: work, namespace: widget-system}, roleRef: {kind: ClusterRole, name: edit}, ${SUBJECTS}}`,
    );
    const source = [
      ...withContainer({ env: [{ name: 'OWN', valueFrom: { fieldRef: { fieldPath: 'metadata.namespace' } } }] }),
      ...work,
    ];

    const result = rendered(source, { watch: { namespaces: ['x'], env: 'OWN' } });

    expect(result.one('RoleBinding', 'work', 'x').subjects[0].namespace).toBe('widget-system');
    expect(manager(result).env).toEqual([{ name: 'OWN', value: 'x' }]);
  });

  test('a workload in another namespace keeps its rights there', () => {
    const { one } = namespaced(
      {},
      `
{apiVersion: v1, kind: Pod, metadata: {name: agent, namespace: other}, spec: {serviceAccountName: agent}}
---
{${RBAC}, kind: ClusterRoleBinding, metadata: {name: agent}, roleRef: {kind: ClusterRole, name: widget-manager}, subjects: [{kind: ServiceAccount, name: agent, namespace: other}]}`,
    );

    expect(one('RoleBinding', 'agent', 'other').roleRef.name).toBe(
      one('Role', 'widget-manager', 'other').metadata.name,
    );
  });

  test('it warns of a role that the operator may bind by name, a webhook that sees nothing, and a policy that sees all', () => {
    const extra = objectsOf(`
{${RBAC}, kind: ClusterRole, metadata: {name: operand}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: policy}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: others}
webhooks: [{namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [widget-system]}]}}]`);

    const result = rendered(
      [
        ...withRules([{ apiGroups: ['rbac.authorization.k8s.io'], resources: ['rolebindings'], verbs: ['create'] }]),
        ...extra,
      ],
      { scope: 'namespaced' },
    );

    expect(placesOf(result, 'cluster-role-renamed')).toEqual(['ClusterRole/operand']);
    expect(placesOf(result, 'webhook-sees-nothing')).toEqual(['MutatingWebhookConfiguration/others']);
    expect(placesOf(result, 'policy-not-narrowed')).toEqual(['ValidatingAdmissionPolicyBinding/policy']);
  });

  test('a source keeps the namespaces that it watches, and grants in one that it no longer does are reported', () => {
    const { objects } = namespaced({ watch: { namespaces: ['x'] } });

    expect(rendered(objects, { scope: 'namespaced' }).objects).toEqual(objects);
    expect(placesOf(rendered(objects, { watch: { namespaces: ['y'] } }), 'binding-not-watched')).toEqual([
      'RoleBinding/x/widget-manager',
    ]);
  });

  test('rendering the result again changes nothing, and moving it equals building it there', () => {
    const props = { scope: 'namespaced', keepClusterRules: true } as const;
    const { objects } = namespaced(props);

    expect(rendered(objects, props).objects).toEqual(objects);
    expect(rendered(objects, { ...props, namespace: 'b' }).objects).toEqual(
      namespaced({ ...props, namespace: 'b' }).objects,
    );
  });
});

describe('scope: cluster', () => {
  test('leaves a cluster-wide source as it is', () => {
    expect(rendered(WIDGET, { scope: 'cluster' }).objects).toEqual(rendered(WIDGET).objects);
  });

  test('undoes a namespaced install, with leader election still a Role', () => {
    const source = withRules([{ apiGroups: ['example.com'], resources: ['widgets'], verbs: ['list'] }]);
    const narrow = rendered(source, { scope: 'namespaced' });

    const wide = rendered(narrow.objects, { scope: 'cluster' });

    expect(wide.objects).toEqual(rendered(source).objects);
    expect(placesOf(wide, 'grant-widened')).toEqual(['RoleBinding/widget-system/widget-manager']);
  });

  test.each([[['--watch-namespace', 'widget-system', '--fast']], [['--watch-namespace=$(POD_NAMESPACE)', '--fast']]])(
    'removes the flag in %j',
    (args) => {
      expect(manager(rendered(withContainer({ args }), { scope: 'cluster' })).args).toEqual(['--fast']);
    },
  );

  test('warns when it finds no setting to widen', () => {
    expect(
      rendered(
        withoutEnv.filter(({ kind }) => !kind.startsWith('ClusterRole')),
        { scope: 'cluster' },
      ).ids,
    ).toContain('watch-setting-unknown');
  });

  describe('of a source that gets its own kinds by a RoleBinding, and nodes across the cluster', () => {
    const nodes = [{ apiGroups: [''], resources: ['nodes'], verbs: ['get'] }];
    const source = (namespace) => [
      ...withContainer({ args: [`--only=${namespace}`] }).map((object) =>
        object.kind === 'ClusterRole'
          ? { ...object, metadata: { ...object.metadata, namespace }, rules: nodes }
          : object,
      ),
      ...objectsOf(`
{${RBAC}, kind: Role, metadata: {name: widget-manager, namespace: ${namespace}}, rules: [{apiGroups: [example.com], resources: [widgets], verbs: [list]}]}
---
{${RBAC}, kind: RoleBinding, metadata: {name: widget-manager, namespace: ${namespace}}, roleRef: {kind: Role, name: widget-manager}, ${SUBJECTS}}`),
    ];

    test.each(['widget-system', 'jobs'])('the grant in %s is widened', (namespace) => {
      const wide = rendered(source(namespace), { scope: 'cluster', watch: { arg: '--only' } });

      expect(wide.one('ClusterRole', 'widget-manager-cluster-wide').rules[0].resources).toEqual(['widgets']);
      expect(wide.one('ClusterRoleBinding', 'widget-manager-cluster-wide').subjects[0].namespace).toBe('widget-system');
      expect(manager(wide).args).toEqual([]);
    });

    test('left as it is, it warns of an empty watch setting', () => {
      const props = { watch: { env: 'SEES' } };
      const objects = source('widget-system');
      objects.find(({ kind }) => kind === 'Deployment').spec.template.spec.containers[0].env = [
        { name: 'SEES', value: '' },
      ];

      expect(rendered(objects, props).ids).toContain('watch-exceeds-access');
      expect(rendered(objects, { ...props, scope: 'namespaced' }).warned('watch-exceeds-access')).toEqual([]);
    });

    test('it counts as namespaced, though no known setting says so', () => {
      expect(newOperator({ objects: source('jobs') }).render()).toMatchObject({
        scope: 'namespaced',
        watchNamespaces: ['jobs'],
      });
      expect(rendered(source('jobs'), { scope: 'cluster' }).ids).toContain('watch-setting-unknown');
    });
  });

  test('cannot have namespaces to watch', () => {
    expect(() => rendered(WIDGET, { scope: 'cluster', watch: { namespaces: ['a'] } })).toThrow(
      "the scope is 'cluster'",
    );
  });
});
