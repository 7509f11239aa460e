import { loadSource } from '../../../lib/api';
import { newOperator, objectsOf, view, WIDGET } from '../../support/operators';
import { withConversions } from '../olm/support';
import { chartsOf, describeHelm, helm, helmOk, HELMS, valuesFile, type Helm } from './support';

const source = loadSource(WIDGET);
const MORE = objectsOf(`
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: widget-system}
data: {short: 'https://widget-webhook.widget-system:443', beside: 'widget-webhook:443', image: 'example.com/widget-webhook:1'}
---
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: other, namespace: widget-system}, spec: {podSelector: {}}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: widget, namespace: widget-system}
spec:
  podSelector: {matchLabels: {app: widget, role: leader}}
  ingress: [{from: [{podSelector: {matchExpressions: [{key: app, operator: In, values: [widget]}]}}]}]
`);
const widget = (props = {}) =>
  newOperator({ ...source, objects: [...source.objects, ...MORE], name: 'widget', ...props });
const render = ({ main }, release: string, values: object = {}, version: Helm = 'helm4') =>
  view({
    objects: objectsOf(
      helmOk(version, ['template', release, main.path, '--namespace=ns', `--values=${valuesFile(values)}`]),
    ),
  });

const names = {
  '*/widget-controller': '{fullname}',
  '*/widget-webhook': '{fullname}-hook',
  'Issuer/widget-selfsigned': '{release}-{namespace}',
  'ClusterRole/widget-manager': '{name}-role',
};
const selectors = { 'Deployment/widget-controller': { app: '{name}-pod', 'app.kubernetes.io/instance': '{release}' } };

describeHelm("an earlier chart's names and selectors", () => {
  let chart: ReturnType<typeof chartsOf>;
  beforeAll(() => void (chart = chartsOf(widget(), { names, selectors })));

  test.each(HELMS)('reach every reference, with %s', (version) => {
    helmOk(version, ['lint', '--strict', chart.main.path]);
    const { one } = render(chart, 'prod', {}, version);
    expect(one('Deployment', 'prod-widget').spec.template.spec.serviceAccountName).toBe('prod-widget');
    expect(one('ServiceAccount').metadata.name).toBe('prod-widget');
    expect(one('ClusterRoleBinding')).toMatchObject({
      roleRef: { name: 'widget-role' },
      subjects: [{ name: 'prod-widget' }],
    });
    expect(one('ValidatingWebhookConfiguration')).toMatchObject({
      metadata: { annotations: { 'cert-manager.io/inject-ca-from': 'ns/prod-widget-hook' } },
      webhooks: [{ clientConfig: { service: { name: 'prod-widget-hook' } } }],
    });
    expect(one('Certificate').spec).toMatchObject({
      issuerRef: { name: 'prod-ns' },
      dnsNames: ['prod-widget-hook.ns.svc', 'prod-widget-hook.ns.svc.cluster.local'],
    });
    expect(one('ConfigMap').data).toMatchObject({
      beside: 'prod-widget-hook:443',
      image: 'example.com/widget-webhook:1',
    });
    expect(one('ConfigMap').data.short).toMatch(/^https:\/\/prod-widget-hook\.ns:443$/);
    expect(chart.warnings).toEqual([]);
  });

  test.each([
    ['my-widget', {}, 'my-widget'],
    ['a', { nameOverride: 'b' }, 'a-b'],
    ['a', { fullnameOverride: '007' }, '007'],
    [`${'a'.repeat(53)}`, { nameOverride: 'bbbbbbbb-b' }, `${'a'.repeat(53)}-bbbbbbbb`],
  ])("are those of 'helm create' for the release %s with %j", (release, values, name) => {
    expect(render(chart, release, values).one('Deployment').metadata.name).toBe(name);
  });

  test('leave every selector with the pods that it had', () => {
    const { one } = render(chart, 'prod', { podDisruptionBudget: { enabled: true } });
    const matchLabels = { app: 'widget-pod', 'app.kubernetes.io/instance': 'prod' };
    expect(one('Deployment').spec).toMatchObject({
      selector: { matchLabels },
      template: { metadata: { labels: matchLabels } },
    });
    expect([one('Service').spec.selector, one('PodDisruptionBudget').spec.selector]).toEqual([
      matchLabels,
      { matchLabels },
    ]);
    expect(one('NetworkPolicy', 'widget').spec).toMatchObject({
      podSelector: { matchLabels: { app: 'widget-pod', role: 'leader' } },
      ingress: [{ from: [{ podSelector: { matchExpressions: [{ values: ['widget', 'widget-pod'] }] } }] }],
    });
    expect(() => render(chart, 'prod', { podLabels: { 'app.kubernetes.io/instance': 'x' } })).toThrow(/schema/);
  });

  test("give way to the account's name, in each scope", () => {
    const { one, all } = render(chart, 'prod', { scope: 'namespaced', serviceAccount: { name: 'mine' } });
    expect(one('Deployment', 'prod-widget').spec.template.spec.serviceAccountName).toBe('mine');
    const roles = all('Role').map(({ metadata }) => metadata.name);
    for (const { roleRef, subjects } of all('RoleBinding')) {
      expect([roles.includes(roleRef.name), subjects[0].name]).toEqual([true, 'mine']);
    }
  });
});

test('an old name that is left in a setting is warned of', () => {
  const podTemplate = { spec: { containers: [{ name: 'manager', env: [{ name: 'PEER', value: 'widget-webhook' }] }] } };
  expect(chartsOf(widget({ podTemplate }), { names }).warnings).toEqual([
    expect.stringMatching(/^helm-old-name-remains Deployment\/widget-system\/widget-controller .*env/),
  ]);
});

test("a CRD in a chart of its own cannot name what depends on the operator's release", () => {
  const objects = source.objects.map((object: any) =>
    object.spec?.versions
      ? withConversions([
          {
            ...object,
            spec: {
              ...object.spec,
              versions: [...object.spec.versions, { ...object.spec.versions[0], name: 'v2', storage: false }],
            },
          },
        ])[0]
      : object,
  );
  for (const name of ['{release}', '{fullname}', '{release}-a', 'a-{name}']) {
    const options = { names: { 'Service/widget-webhook': name }, separateCrds: true };
    expect(() => chartsOf(widget({ objects }), options)).toThrow(/is in a chart of its own/);
  }
  expect(
    chartsOf(widget({ objects }), { names: { 'Service/widget-webhook': 'hook' }, separateCrds: true }).charts,
  ).toHaveLength(2);
});

test.each([
  [{ names: { 'Deployment/widget': 'a' } }, /did you mean 'Deployment\/widget-controller'/],
  [{ names: { 'CustomResourceDefinition/*': 'a' } }, /names no object/],
  [{ names: { 'Service/*': '{chart}' } }, /not a placeholder/],
  [{ names: { 'Service/*': '{{ .Release.Name }}' } }, /does not accept/],
  [{ names: { 'NetworkPolicy/*': 'a' } }, /would have the same name/],
  [{ selectors: { 'Deployment/*': {} } }, /has no labels/],
  [{ selectors: { 'Deployment/*': { 'a b': 'c' } } }, /cannot be the key/],
  [{ renamedValues: { a: 'extraEnvs' } }, /did you mean 'extraEnv'/],
  [{ renamedValues: { image: 'extraEnv' } }, /has a value 'image' already/],
  [{ renamedValues: { a: { to: 'scope', map: { true: 'own' } } } }, /'scope' cannot be "own"; give .*namespaced/],
  [{ renamedValues: { a: { to: 'scope', map: {} } } }, /is empty/],
  [{ ignoredValues: ['global'] }, /cannot name a value/],
  [{ ignoredValues: ['resources.limits'] }, /has a value 'resources' already/],
])('refuses %j', (options, message) => {
  expect(() => chartsOf(widget(), options)).toThrow(message);
});

describeHelm("an earlier chart's values", () => {
  const renamedValues = {
    'crds.create': 'crds.enabled',
    'manager.env': 'extraEnv',
    'manager.replicas': 'replicaCount',
    'manager.image': 'image',
    'container-security': 'securityContext',
    deploymentStrategy: 'strategy.type',
  };
  const options = { renamedValues, ignoredValues: ['dashboard'] };

  test.each(HELMS)('set ours as a values file would, with %s', (version) => {
    const chart = chartsOf(widget(), options);
    const [env, security] = [[{ name: 'A', value: 'b' }], { allowPrivilegeEscalation: true, runAsUser: 0 }];
    const old = {
      crds: { create: false },
      manager: { env, replicas: 0, image: { tag: '2' } },
      'container-security': security,
      deploymentStrategy: 'Recreate',
      dashboard: { create: true },
    };
    const ours = {
      crds: { enabled: false },
      extraEnv: env,
      replicaCount: 0,
      image: { tag: '2' },
      securityContext: security,
      strategy: { type: 'Recreate' },
    };
    expect(render(chart, 'a', old, version).objects).toEqual(render(chart, 'a', ours, version).objects);
    expect(render(chart, 'a', { deploymentStrategy: '', manager: { env: [] } }, version).objects).toEqual(
      render(chart, 'a', {}, version).objects,
    );
    expect(helm(version, ['template', chart.main.path, '--set=manager.replicas=many']).stderr).toContain('schema');
    helmOk(version, ['lint', '--strict', chart.main.path]);
  });

  test.each(HELMS)('may be translated, and may be keys of global, with %s', (version) => {
    const chart = chartsOf(widget(), {
      renamedValues: {
        'rbac.namespaced': { to: 'scope', map: { true: 'namespaced', false: 'cluster' } },
        size: { to: 'replicaCount', map: { '{{ small': 1, 2: 3 } },
        'global.image.registry': 'image.registry',
      },
    });
    const global = { image: { registry: 'mirror.example.com', ofAnotherChart: 1 }, team: 'a' };
    expect(render(chart, 'a', { rbac: { namespaced: true }, size: 2, global }, version).objects).toEqual(
      render(chart, 'a', { scope: 'namespaced', replicaCount: 3, image: { registry: 'mirror.example.com' } }, version)
        .objects,
    );
    expect(render(chart, 'a', { rbac: { namespaced: false } }, version).objects).toEqual(
      render(chart, 'a', {}, version).objects,
    );
    expect(() => render(chart, 'a', { size: 'large' }, version)).toThrow(/schema/);
  });

  test('are in the README and not in values.yaml, and reach a chart of CRDs', () => {
    const { main, charts } = chartsOf(widget(), { ...options, separateCrds: true });
    expect(main.files.get('README.md')).toMatch(/`manager.env` \| sets `extraEnv`[^]*`dashboard` \| does nothing/);
    expect(main.files.get('values.yaml')).not.toMatch(/^(manager|dashboard):/m);
    expect(render({ main: charts[0] }, 'a', { crds: { create: false } }).objects).toEqual([]);
  });
});
