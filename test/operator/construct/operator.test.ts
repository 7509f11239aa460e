import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { App, Chart, JsonPatch, Testing } from 'cdk8s';
import * as plus from 'cdk8s-plus-28';
import { GrpcServer, loadSource, Operator } from '../../../lib/api';
import { scratch } from '../../support/files';
import { newOperator, objectsOf, rendered, view, WIDGET } from '../../support/operators';

const RULES = [{ apiGroups: ['example.com'], resources: ['widgets'], verbs: ['list', 'watch'] }];
const FROM_SCRATCH = {
  name: 'widget',
  manager: { image: 'example.com/manager:1.2.3', healthPort: 8081, args: ['--metrics-bind-address=:8080'] },
  rules: RULES,
};
const kinds = (objects) => objects.map(({ kind }) => kind).join(' ');

describe('in a stock app', () => {
  test('synth gives the objects in order, with no namespace on cluster-scoped ones', () => {
    const app = new App({ outdir: scratch() });
    const operator = new Operator(
      new Chart(app, 'chart', { namespace: 'from-chart', labels: { team: 'a' }, disableResourceNameHashes: true }),
      'Widget',
      loadSource(WIDGET),
    );

    app.synth();

    const objects = objectsOf(readFileSync(join(app.outdir, 'chart.k8s.yaml'), 'utf8'));
    expect(objects).toEqual(operator.render().objects);
    expect(kinds(objects)).toBe(
      'Namespace CustomResourceDefinition ServiceAccount ClusterRole Role ClusterRoleBinding RoleBinding Service Deployment ValidatingWebhookConfiguration Certificate Issuer',
    );
    expect(view({ objects }).one('ClusterRole').metadata).toEqual({ name: 'widget-manager', labels: { team: 'a' } });
    expect(view({ objects }).one('Deployment').metadata.namespace).toBe('from-chart');
  });

  test('nulls, long integers and keys of JavaScript objects survive', () => {
    const [source] = objectsOf(
      '{apiVersion: v1, kind: A, metadata: {name: a, labels: {constructor: x}}, spec: {a: null, __proto__: 1, constructor: 9223372036854775807}}',
    );

    expect(
      newOperator({ objects: [source] })
        .object('A', 'a')
        .toJson(),
    ).toEqual(source);
  });

  test('the order of the input does not reach the output', () => {
    expect(rendered(loadSource(WIDGET).objects.toReversed()).objects).toEqual(rendered(WIDGET).objects);
  });

  test('object() says what there is', () => {
    expect(() => newOperator(loadSource(WIDGET)).object('Deployment', 'widget-controler')).toThrow(
      'did you mean Deployment/widget-controller?',
    );
  });
});

describe('patches', () => {
  function patchedOperator(props = {}) {
    const operator = newOperator({ ...loadSource(WIDGET), ...props });
    const deployment = operator.object('Deployment', 'widget-controller');
    deployment.addJsonPatch(JsonPatch.add('/spec/minReadySeconds', 5));
    deployment.addJsonPatch(
      JsonPatch.add('/spec/template/spec/containers/0/env/-', {
        name: 'PEER',
        value: `widget-webhook.${operator.namespace}.svc`,
      }),
    );
    deployment.metadata.addAnnotation('team', 'a');
    operator
      .object(operator.scope === 'cluster' ? 'ClusterRole' : 'Role', 'widget-manager')
      .addJsonPatch(JsonPatch.add('/rules/-', { apiGroups: [''], resources: ['pods'], verbs: ['get'] }));
    operator.object('Namespace', operator.namespace).metadata.addLabel('tier', 'infra');
    return operator;
  }

  test.each([
    { built: {}, variant: { namespace: 'other' } },
    { built: {}, variant: { namespace: 'other', scope: 'namespaced' } },
    { built: { namespace: 'a', scope: 'namespaced' }, variant: { namespace: 'other', scope: 'cluster' } },
  ] as const)('reach the variant $variant of $built as if they were made there', ({ built, variant }) => {
    const { objects, warnings } = patchedOperator(built).render(variant);

    expect(objects).toEqual(patchedOperator(variant).render().objects);
    expect(view({ objects, warnings }).warnings).not.toContain('patched');
  });

  test("a pod template's mention of the operator's namespace moves in a variant", () => {
    const podTemplate = {
      spec: { containers: [{ name: 'manager', env: [{ name: 'DB', value: 'db.a.svc' }], args: ['--namespace=a'] }] },
    };

    const result = view(newOperator({ ...loadSource(WIDGET), namespace: 'a', podTemplate }).render({ namespace: 'b' }));

    expect(result.one('Deployment').spec.template.spec.containers[0]).toMatchObject({
      args: ['--namespace=b'],
      env: expect.arrayContaining([{ name: 'DB', value: 'db.b.svc' }]),
    });
  });

  test('one that does not apply names the object and the path', () => {
    const operator = newOperator(loadSource(WIDGET));
    operator.object('Service', 'widget-webhook').addJsonPatch(JsonPatch.add('/spec/no/such', 1));

    expect(() => operator.render()).toThrow(
      "Service/widget-system/widget-webhook: the JSON patch 'add /spec/no/such' does not apply",
    );
  });
});

describe('written from scratch', () => {
  test('one list of rules gives a ClusterRole, and leader election a Role', () => {
    const { objects, one, warnings } = rendered([], FROM_SCRATCH);

    expect(kinds(objects)).toBe('Namespace ServiceAccount ClusterRole Role ClusterRoleBinding RoleBinding Deployment');
    expect(one('ClusterRole').rules).toEqual(RULES);
    expect(one('Deployment').spec).toMatchObject({
      replicas: 1,
      template: { spec: { serviceAccountName: 'widget-controller-manager', automountServiceAccountToken: true } },
    });
    expect(JSON.stringify(objects)).not.toContain('cdk8s.io');
    expect(warnings).toBe('');
  });

  test('or Roles in the watched namespaces alone', () => {
    const { all, one } = rendered([], { ...FROM_SCRATCH, scope: 'namespaced', watch: { namespaces: ['x', 'y'] } });

    expect(
      [...all('ClusterRole'), ...all('Role')].map(({ metadata }) => `${metadata.namespace}/${metadata.name}`),
    ).toEqual(['widget-system/widget-leader-election-role', 'x/widget-manager-role', 'y/widget-manager-role']);
    expect(one('Deployment').spec.template.spec.containers[0].env).toEqual([{ name: 'WATCH_NAMESPACE', value: 'x,y' }]);
  });

  test('cdk8s-plus constructs come out once and transformed, whether given, made later or changed later', () => {
    const chart = Testing.chart();
    const manager = new plus.Deployment(chart, 'Manager', {
      metadata: { name: 'manager' },
      containers: [{ image: 'a.test/manager:1' }],
    });
    const operator = new Operator(chart, 'Widget', {
      name: 'widget',
      namespace: 'a',
      objects: [manager],
      rules: RULES,
      images: { registry: 'm.test' },
    });
    const config = new plus.ConfigMap(operator, 'Config', { metadata: { name: 'config' } });
    config.addData('late', 'yes');
    new plus.k8s.KubeSecret(operator, 'Plain', { metadata: { name: 'plain' } });
    manager.addContainer({ name: 'late', image: 'a.test/late:1' });

    for (const { one } of [view({ objects: Testing.synth(chart) }), view(operator.render())]) {
      expect(one('Secret').metadata).toEqual({ name: 'plain', namespace: 'a' });
      expect(one('ConfigMap', 'config', 'a').data).toEqual({ late: 'yes' });
      expect(one('Deployment', 'manager', 'a').spec.template.spec).toMatchObject({
        automountServiceAccountToken: true,
        containers: [{ image: 'm.test/manager:1' }, { image: 'm.test/late:1' }],
      });
    }
    expect(view(operator.render({ namespace: 'b' })).one('ConfigMap').metadata.namespace).toBe('b');
  });

  test('perInstall is asked again for each variant', () => {
    const operator = newOperator({
      ...FROM_SCRATCH,
      perInstall: (scope, install) => (
        new plus.ConfigMap(scope, 'Where', { data: { where: `${install.namespace} ${install.scope}` } }),
        {}
      ),
    });

    expect(view(operator.render({ namespace: 'b', scope: 'namespaced' })).one('ConfigMap')).toMatchObject({
      metadata: { namespace: 'b' },
      data: { where: 'b namespaced' },
    });
  });
});

describe('GrpcServer', () => {
  const SERVER = { image: 'example.com/api:1', config: { mountPath: '/etc/api', files: { 'api.yaml': 'level: 1' } } };
  const withServer = (more = {}, source: any = WIDGET) => rendered(source, { grpcServer: { ...SERVER, ...more } });
  const opens = (policy, port) =>
    policy.spec.ingress.some(
      (rule) =>
        !rule.from &&
        rule.ports.some((one) => one.protocol === 'TCP' && port >= one.port && port <= (one.endPort ?? one.port)),
    );

  test('is a sidecar by default, behind a Service, and the same as the option', () => {
    const operator = newOperator(loadSource(WIDGET));
    new GrpcServer(operator, 'Api', SERVER);

    const { one, objects } = view(operator.render());

    expect(objects).toEqual(withServer().objects);
    expect(one('Deployment').spec.template.spec.containers[1]).toMatchObject({
      name: 'grpc-server',
      readinessProbe: { tcpSocket: { port: 3001 } },
      volumeMounts: [{ mountPath: '/etc/api' }],
    });
    expect(one('Service', 'widget-controller-grpc').spec).toMatchObject({
      selector: { app: 'widget' },
      ports: [{ port: 3001, appProtocol: 'grpc' }],
    });
  });

  test("its policy closes the gRPC port, and no other port of the manager's", () => {
    const policy = withServer().one('NetworkPolicy');

    expect([3001, 8080, 9443, 3000, 3002, 65535].map((port) => opens(policy, port))).toEqual([
      false,
      true,
      true,
      true,
      true,
      true,
    ]);
    expect(policy.spec.ingress[1].ports).toEqual(
      expect.arrayContaining([8080, 9443].map((port) => ({ protocol: 'TCP', port }))),
    );
    expect(policy.spec.ingress[0]).toEqual({
      from: [{ podSelector: { matchLabels: { app: 'widget' } } }],
      ports: [{ protocol: 'TCP', port: 3001 }],
    });
  });

  test("its policy opens nothing that the source's own policy closed", () => {
    const closed = objectsOf(
      '{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: closed, namespace: widget-system}, spec: {podSelector: {}}}',
    );

    expect(
      withServer({}, [...loadSource(WIDGET).objects, ...closed]).one('NetworkPolicy', 'widget-controller-grpc').spec
        .ingress,
    ).toHaveLength(1);
  });

  test("in a Deployment of its own it has no token, and not the manager's labels", () => {
    const { one } = withServer({ placement: 'deployment', probe: 'grpc', port: 9443, name: 'api' });

    expect(one('Deployment', 'api').spec.template.spec).toMatchObject({
      automountServiceAccountToken: false,
      containers: [{ livenessProbe: { grpc: { port: 9443 } } }],
    });
    expect(one('Deployment', 'api').spec.template.metadata.labels).toEqual(one('Service', 'api').spec.selector);
    expect(one('NetworkPolicy').spec.podSelector.matchLabels).toEqual(one('Service', 'api').spec.selector);
    expect(one('Deployment', 'widget-controller').spec.template.spec.containers).toHaveLength(1);
  });

  test('a change of configuration changes the pod', () => {
    const annotations = (text) =>
      withServer({ config: { mountPath: '/etc/api', files: { a: text } } }).one('Deployment').spec.template.metadata
        .annotations;

    expect(annotations('one')).toEqual(annotations('one'));
    expect(annotations('one')).not.toEqual(annotations('two'));
  });

  test.each([
    { name: 'a declared port', more: { port: 9443 } },
    { name: 'a port that only a flag names', more: { port: 8080 } },
    { name: 'an extra port', more: { extraPorts: { metrics: 8080 } } },
  ])('a clash with $name is an error', ({ more }) => {
    expect(() => withServer(more)).toThrow(/port \d+ is used by both the gRPC server and container 'manager'/);
  });

  test('one outside any operator fails the synth', () => {
    const chart = Testing.chart();
    new GrpcServer(chart, 'Api', SERVER);

    expect(() => Testing.synth(chart)).toThrow('a GrpcServer belongs to an operator');
  });
});
