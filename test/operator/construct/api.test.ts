import { ApiObject, Testing } from 'cdk8s';
import * as kplus from 'cdk8s-plus-28';
import { Crd, GrpcServer, loadSource, Webhook } from '../../../lib/api';
import { scratch } from '../../support/files';
import { kiln, spec } from '../../support/kiln';
import { newOperator, view, WIDGET } from '../../support/operators';

const MANAGER = { name: 'kiln', manager: { image: 'example.com/kiln:1.0.0' } };
const podOf = (object) => object.spec.template.spec;
const managerOf = (operator, variant?) =>
  podOf(view(operator.render(variant)).one('Deployment', 'kiln-controller-manager'));

describe('permissions', () => {
  test('reconciles and allow give the rules, and a lease', () => {
    const { one } = view(kiln(scratch(), { scope: 'cluster' }).operator.render());

    expect(one('ClusterRole').rules).toEqual([
      {
        apiGroups: ['pottery.example.com'],
        resources: ['firings'],
        verbs: ['get', 'list', 'watch', 'update', 'patch'],
      },
      {
        apiGroups: ['pottery.example.com'],
        resources: ['firings/status', 'firings/finalizers'],
        verbs: ['get', 'update', 'patch'],
      },
      { apiGroups: [''], resources: ['configmaps'], verbs: ['get', 'create'] },
    ]);
    expect(one('Role').metadata.name).toBe('kiln-leader-election-role');
  });

  test('one object is allowed in its own namespace alone', () => {
    const operator = newOperator(MANAGER);
    operator.allow(['get'], new kplus.Secret(operator, 'Own', { metadata: { name: 'own' } }));
    operator.allow(['get'], new kplus.Secret(operator, 'Far', { metadata: { name: 'far', namespace: 'vault' } }));

    const { all, one } = view(operator.render({ namespace: 'pots' }));

    expect(all('ClusterRole')).toEqual([]);
    expect(one('Role', 'kiln-objects-role', 'pots').rules).toMatchObject([{ resourceNames: ['own'] }]);
    expect(one('Role', 'kiln-objects-role', 'vault').rules).toMatchObject([{ resourceNames: ['far'] }]);
    expect(one('RoleBinding', undefined, 'vault').subjects).toMatchObject([{ namespace: 'pots' }]);
  });

  test.each(['cluster', 'namespaced'] as const)(
    'a published operator gains one role, and nothing else, in %s scope',
    (scope) => {
      const [before, operator] = [0, 1].map(() => newOperator({ ...loadSource(WIDGET), scope }));
      operator.allow(['get'], kplus.ApiResource.PODS);
      const isAdded = ({ metadata }) => metadata.name.includes('-added-');

      const { objects } = operator.render();

      expect(objects.filter((object) => !isAdded(object))).toEqual(before.render().objects);
      expect(objects.filter(isAdded)).toMatchObject([
        { kind: scope === 'cluster' ? 'ClusterRole' : 'Role', rules: [{ resources: ['pods'] }] },
        { subjects: [operator.serviceAccount.toSubjectConfiguration()] },
      ]);
    },
  );

  test('a source that is namespaced unasked gains a Role, and is refused what no Role gives', () => {
    const { objects } = newOperator({ ...loadSource(WIDGET), scope: 'namespaced' }).render();
    const operator = newOperator({ objects });
    operator.allow(['get'], kplus.ApiResource.PODS);

    expect(view(operator.render()).all('Role').at(0).metadata.name).toBe('widget-controller-added-role');
    operator.allow(['get'], kplus.ApiResource.NODES);
    expect(() => operator.render()).toThrow('no Role can give access to nodes');
  });

  test("a Crd is a resource to cdk8s-plus' roles", () => {
    const { operator, firings } = kiln(scratch(), { scope: 'cluster' });
    new kplus.ClusterRole(operator, 'Viewer', { metadata: { name: 'viewer' } }).allowRead(firings);

    expect(view(operator.render()).one('ClusterRole', 'viewer').rules).toMatchObject([
      { apiGroups: ['pottery.example.com'], resources: ['firings'] },
    ]);
  });
});

describe('the manager', () => {
  test('takes resources, volumes and variables from Secrets', () => {
    const secret = kplus.Secret.fromSecretName(Testing.chart(), 'Secret', 'login');
    const operator = newOperator({
      name: 'kiln',
      manager: {
        image: 'a.test/a:1',
        env: { A: 'old', B: kplus.EnvValue.fromSecretValue({ secret, key: 'b' }), C: kplus.EnvValue.fromValue('c') },
        envFrom: [{ secretRef: { name: 'login' } }],
        resources: { limits: { memory: kplus.k8s.Quantity.fromString('32Mi') } },
        volumes: [{ name: 'scratch', emptyDir: {} }],
        volumeMounts: [{ name: 'scratch', mountPath: '/tmp' }],
      },
      podTemplate: {
        spec: { containers: [{ name: 'manager', resources: { limits: { cpu: kplus.k8s.Quantity.fromNumber(1) } } }] },
      },
    });
    operator.addEnv('A', { valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } });

    const { containers, volumes } = managerOf(operator);

    expect(containers[0].env).toEqual([
      { name: 'A', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
      { name: 'B', valueFrom: { secretKeyRef: { name: 'login', key: 'b' } } },
      { name: 'C', value: 'c' },
    ]);
    expect(containers[0].resources).toEqual({ limits: { memory: '32Mi', cpu: '1' } });
    expect(containers[0]).toMatchObject({
      envFrom: [{ secretRef: { name: 'login' } }],
      volumeMounts: [{ mountPath: '/tmp' }],
    });
    expect(volumes).toEqual([{ name: 'scratch', emptyDir: {} }]);
  });

  test('learns its own namespace from the downward API', () => {
    expect(managerOf(kiln(scratch()).operator).containers[0].env).toContainEqual({
      name: 'WATCH_NAMESPACE',
      valueFrom: { fieldRef: { fieldPath: 'metadata.namespace' } },
    });
  });

  test.each(['kiln-system', 'default'])(
    'an address in %s follows another install, wherever it was written',
    (namespace) => {
      const address = `kiln-grpc.${namespace}.svc:3001`;
      const operator = newOperator({
        name: 'kiln',
        namespace,
        manager: { image: 'a.test/a:1', command: ['a', `--api=${address}`], args: [address], env: { A: address } },
      });
      operator.addEnv('B', address);
      new kplus.ConfigMap(operator, 'Settings', { data: { address } });
      new GrpcServer(operator, 'Api', {
        image: 'a.test/b:1',
        args: [address],
        env: { SELF: address },
        config: { mountPath: '/etc/api', files: { 'a.yaml': `self: ${address}` } },
      });

      const text = JSON.stringify(operator.render({ namespace: 'pots' }).objects);

      expect(text.match(/kiln-grpc\.[\w-]+\.svc/g)).toEqual(Array(8).fill('kiln-grpc.pots.svc'));
    },
  );
});

describe('certificates', () => {
  test("cert-manager: the server's has the host of its address, and the manager sees only the CA", () => {
    const { operator, api } = kiln(scratch());

    const { one } = view(operator.render());

    const { dnsNames, secretName, issuerRef } = one('Certificate', 'kiln-grpc-cert').spec;
    expect(dnsNames).toContain(api.address.split(':')[0]);
    expect(one('Issuer', issuerRef.name).spec.ca).toBeDefined();
    expect(podOf(one('Deployment', 'kiln-grpc')).volumes).toMatchObject([{ secret: { secretName } }]);
    expect(managerOf(operator).volumes).toEqual([
      { name: 'webhook-cert', secret: { secretName: one('Certificate', 'kiln-webhook-service-cert').spec.secretName } },
      { name: 'kiln-grpc-ca', secret: { secretName, items: [{ key: 'ca.crt', path: 'ca.crt' }] } },
    ]);
    expect(managerOf(operator).containers[0].volumeMounts.map(({ mountPath }) => mountPath)).toEqual([
      '/tmp/k8s-webhook-server/serving-certs',
      api.caFile.replace('/ca.crt', ''),
    ]);
  });

  test('OpenShift: annotations, its CA, and the long name', () => {
    const { operator, api } = kiln(scratch(), { certificates: 'openshift' });

    const { all, one, warnings } = view(operator.render());

    expect(api.address).toBe('kiln-grpc.kiln-system.svc:3001');
    expect(all('Certificate')).toEqual([]);
    expect(Object.values(one('Service', 'kiln-grpc').metadata.annotations)).toEqual([
      podOf(one('Deployment', 'kiln-grpc')).volumes[0].secret.secretName,
    ]);
    expect(one('ValidatingWebhookConfiguration').metadata.annotations).toEqual({
      'service.beta.openshift.io/inject-cabundle': 'true',
    });
    expect(warnings).toBe('');
  });

  test('none: a warning names each Secret to supply', () => {
    const { warned } = view(kiln(scratch(), { certificates: 'none' }).operator.render());

    expect(warned('certificate-not-issued')).toHaveLength(2);
  });

  test("a webhook needs no rules, and leaves the manager's other Secrets alone", () => {
    const operator = newOperator({
      name: 'kiln',
      manager: { ...MANAGER.manager, volumes: [{ name: 'db-tls', secret: { secretName: 'db-tls' } }] },
    });
    new Webhook(operator, 'Default', { type: 'mutating', resources: [kplus.ApiResource.SECRETS], path: '/mutate' });

    const { one } = view(operator.render());

    expect(one('Certificate').spec.secretName).toBe('kiln-webhook-service-cert');
    expect(one('MutatingWebhookConfiguration').webhooks).toMatchObject([
      { name: 'default.kiln.webhook', rules: [{ apiGroups: [''], apiVersions: ['*'], resources: ['secrets'] }] },
    ]);
  });

  test("a conversion shares the webhooks' Service and certificate", () => {
    const { operator } = kiln(scratch(), { scope: 'cluster' });
    const versions = [
      { name: 'v1', spec, storage: true },
      { name: 'v2', spec },
    ];
    new Crd(operator, 'Glaze', {
      group: 'pottery.example.com',
      kind: 'Glaze',
      versions,
      conversion: { path: '/convert' },
    });

    const { one, warnings } = view(operator.render({ namespace: 'pots' }));

    expect(one('CustomResourceDefinition', 'glazes.pottery.example.com')).toMatchObject({
      metadata: { annotations: { 'cert-manager.io/inject-ca-from': 'pots/kiln-webhook-service-cert' } },
      spec: {
        conversion: {
          strategy: 'Webhook',
          webhook: { clientConfig: { service: { name: 'kiln-webhook-service', namespace: 'pots', path: '/convert' } } },
        },
      },
    });
    expect(warnings).toBe('');
  });
});

test("a webhook on pods is warned of until it leaves out the manager's, in any namespace", () => {
  const blocks = (more, variant?) => {
    const operator = newOperator(MANAGER);
    new Webhook(operator, 'Pods', { type: 'mutating', resources: [kplus.ApiResource.PODS], path: '/pods', ...more });
    return view(operator.render(variant)).warned('webhook-blocks-manager').length;
  };
  const namespaceSelector = {
    matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator: 'NotIn', values: ['kiln-system'] }],
  };

  expect([
    blocks({}),
    blocks({ failurePolicy: 'Ignore' }),
    blocks({ namespaceSelector }, { namespace: 'pots' }),
  ]).toEqual([1, 0, 0]);
});

const HOOK = { type: 'validating', resources: [kplus.ApiResource.SECRETS], path: '/check' } as any;
const CONVERTED = { group: 'a.test', kind: 'A', versions: [{ name: 'v1' }], conversion: { path: '/convert' } };

test.each([
  ["did you mean 'list'?", () => newOperator({ ...MANAGER, rules: [{ resources: ['pods'], verbs: ['lst'] }] })],
  ["did you mean 'watch'?", (operator) => operator.allow(['wach'], kplus.ApiResource.PODS)],
  ['this is not an API resource', (operator) => operator.allow(['get'], 'pods')],
  ["did you mean 'resources'?", () => newOperator({ name: 'a', manager: { image: 'a', resourses: {} } as any })],
  ["addEnv: 'PORT' is 80", (operator) => operator.addEnv('PORT', 80)],
  ["mounts the volume 'a'", () => newOperator({ name: 'a', manager: { image: 'a', volumeMounts: [{ name: 'a' }] } })],
  ['cannot speak TLS', (operator) => new GrpcServer(operator, 'A', { image: 'a', tls: true, probe: 'grpc' })],
  [
    'the manager cannot mount',
    (operator) => new GrpcServer(operator, 'A', { image: 'a', tls: true, placement: 'deployment', namespace: 'b' }),
  ],
  ["refuses the path 'check'", (operator) => new Webhook(operator, 'A', { ...HOOK, path: 'check' })],
  ["'operations[0]' is 'create'", (operator) => new Webhook(operator, 'A', { ...HOOK, operations: ['create'] })],
  ["'resources' lists nothing", (operator) => new Webhook(operator, 'A', { ...HOOK, resources: [] })],
  ["refuses the name 'check'", (operator) => new Webhook(operator, 'A', { ...HOOK, name: 'check' })],
  ["two webhooks are called 'a.kiln.webhook'", (operator) => ['A', 'a'].map((id) => new Webhook(operator, id, HOOK))],
  ['a Webhook belongs to an operator', (operator) => new Webhook(operator.node.scope, 'A', HOOK)],
  ["a Crd with 'conversion' belongs to an operator", (operator) => new Crd(operator.node.scope, 'A', CONVERTED)],
])('refuses: %s', (message, act) => {
  const operator = newOperator(MANAGER);

  expect(() => (act(operator), operator.render())).toThrow(message);
});

test.each([
  { given: { spec: { cone: 6, glaze: 'ash' } }, said: [] },
  { given: { spec: { cone: '6' } }, said: [/spec\.cone: its CRD says that this must be of type integer/] },
  { given: { spec: { cone: 0, glaze: 'tin' } }, said: [/at least 1/, /one of \["ash","salt"/] },
  {
    given: { spec: { cones: 6 } },
    said: [/spec\.cones: its CRD has no such field/, /spec\.cone: its CRD requires/],
  },
  { given: { spec: { cone: '${CONE}' } }, said: [/must be of type integer/] },
  { given: { apiVersion: 'pottery.example.com/v2' }, said: [/does not serve this version/] },
])('a custom resource is checked against its CRD: $given', ({ given, said }) => {
  const { operator } = kiln(scratch());
  new ApiObject(operator, 'Sample', { apiVersion: 'pottery.example.com/v1', kind: 'Firing', ...given });

  expect(view(operator.render()).warned('custom-resource-invalid')).toEqual(
    said.map((one) => expect.stringMatching(one)),
  );
});
