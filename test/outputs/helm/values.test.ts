import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { loadSource } from '../../../lib/api';
import { clone } from '../../../lib/base/json';
import { toYaml } from '../../../lib/base/yaml/write';
import { parseDocuments } from '../../../lib/kube/object/read';
import { scratch } from '../../support/files';
import { newOperator, objectsOf, view, WIDGET } from '../../support/operators';
import { chartsOf, describeHelm, helm, helmOk, HELMS, valuesFile, type Helm } from './support';

const DIGEST = `sha256:${'a'.repeat(64)}`;
const EXTRAS = objectsOf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: widget-audit, namespace: widget-system}
spec:
  selector: {matchLabels: {app: audit}}
  template:
    metadata: {labels: {app: audit, tier: back}, annotations: {scrape: "no"}}
    spec:
      containers:
        - name: audit
          image: localhost:5000/audit:v2@${DIGEST}
          env: [{name: LEVEL, value: info}, {name: FLAGS, value: $(LEVEL)}]
          securityContext: {runAsUser: 9007199254740993}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: widget, namespace: widget-system}
spec: {selector: {}, endpoints: [{port: metrics}]}
`);

function widget(props = {}) {
  const source = loadSource(WIDGET);
  const podTemplate = { spec: { containers: [{ name: 'proxy', image: 'example.com/proxy:3' }] } };
  const grpcServer = { image: 'example.com/api:1.4.0' };
  return newOperator({
    ...source,
    objects: [...source.objects, ...EXTRAS],
    name: 'widget',
    primaryDeployment: 'widget-controller',
    podTemplate,
    grpcServer,
    ...props,
  });
}

function nested(path: readonly string[], value: unknown) {
  return path.reduceRight((inner, key) => ({ [key]: inner }), value) as object;
}

/** For each value of a container: something to set it to, and the change that its comment promises. */
const CONTAINER = {
  'image.repository': [
    'mirror.test:5000/x',
    (container) => (container.image = container.image.replace(/^.*\/[a-z]+/, 'mirror.test:5000/x')),
  ],
  'image.registry': [
    'mirror.test/',
    (container) => (container.image = container.image.replace(/^[^/]*/, 'mirror.test')),
  ],
  envFrom: [[{ secretRef: { name: 's' } }], (container) => (container.envFrom = [{ secretRef: { name: 's' } }])],
  ...Object.fromEntries(
    ['livenessProbe', 'readinessProbe', 'startupProbe'].map((key) => [
      key,
      [{ periodSeconds: 7 }, (container) => (container[key] = { ...container[key], periodSeconds: 7 })],
    ]),
  ),
  'image.tag': [20240101, (container) => (container.image = container.image.replace(/(\/[a-z]+):.*/, '$1:20240101'))],
  'image.digest': ['sha256:bb', (container) => (container.image = `${container.image.split('@')[0]}@sha256:bb`)],
  'image.pullPolicy': ['Never', (container) => (container.imagePullPolicy = 'Never')],
  resources: [
    { limits: { memory: 1000000 } },
    (container) => (container.resources = { ...container.resources, limits: { memory: 1000000 } }),
  ],
  securityContext: [
    { runAsUser: 1000000 },
    (container) => (container.securityContext = { ...container.securityContext, runAsUser: 1000000 }),
  ],
  extraArgs: [
    ['--limit', 1000000],
    (container) => (container.args = [...(container.args ?? []), '--limit', '1000000']),
  ],
  extraEnv: [
    [{ name: 'N', value: 1000000 }],
    (container) => (container.env = [...(container.env ?? []), { name: 'N', value: '1000000' }]),
  ],
  volumeMounts: [
    [{ name: 'v', mountPath: '/v' }],
    (container) => (container.volumeMounts = [...(container.volumeMounts ?? []), { name: 'v', mountPath: '/v' }]),
  ],
};

const whole = (field: string, value: unknown) => [value, ({ spec }) => (spec.template.spec[field] = value)];
const account = (all, workload) =>
  all.find(
    ({ kind, metadata }) =>
      kind === 'ServiceAccount' && metadata.name === workload.spec.template.spec.serviceAccountName,
  );
const remove = (all, unwanted) => all.splice(0, all.length, ...all.filter((object) => !unwanted(object)));

const POD = {
  replicaCount: [0, ({ spec }) => (spec.replicas = 0)],
  imagePullSecrets: whole('imagePullSecrets', [{ name: 'pull' }]),
  nodeSelector: [{ gpu: true }, ({ spec }) => (spec.template.spec.nodeSelector = { gpu: 'true' })],
  tolerations: whole('tolerations', [{ operator: 'Exists' }]),
  affinity: whole('affinity', { nodeAffinity: {} }),
  topologySpreadConstraints: whole('topologySpreadConstraints', [{ maxSkew: 1 }]),
  priorityClassName: whole('priorityClassName', '123'),
  dnsPolicy: whole('dnsPolicy', 'None'),
  dnsConfig: whole('dnsConfig', { nameservers: ['192.0.2.1'] }),
  strategy: [
    { type: 'Recreate', rollingUpdate: { maxSurge: 1 } },
    ({ spec }) => (spec.strategy = { type: 'Recreate' }),
  ],
  podSecurityContext: [
    { fsGroup: 1000000 },
    ({ spec }) => (spec.template.spec.securityContext = { ...spec.template.spec.securityContext, fsGroup: 1000000 }),
  ],
  volumes: [
    [{ name: 'v', emptyDir: {} }],
    ({ spec }) => (spec.template.spec.volumes = [...(spec.template.spec.volumes ?? []), { name: 'v', emptyDir: {} }]),
  ],
  podAnnotations: [
    { scrape: true, bytes: 1000000 },
    ({ spec }) => (spec.template.metadata.annotations = { scrape: 'true', bytes: '1000000' }),
  ],
  podLabels: [{ tier: 'front' }, ({ spec }) => (spec.template.metadata.labels.tier = 'front')],
};

/** Every value of the chart. */
const CASES: [name: string, value: unknown, change: (all: any[]) => unknown][] = [
  ['crds.enabled', false, (all) => remove(all, ({ kind }) => kind === 'CustomResourceDefinition')],
  [
    'crds.keep',
    false,
    (all) =>
      delete view({ objects: all }).one('CustomResourceDefinition').metadata.annotations['helm.sh/resource-policy'],
  ],
  [
    'commonLabels',
    { team: 7, app: 'other' },
    (all) => {
      for (const { metadata } of all.flatMap((object) => [object, object.spec?.template ?? []].flat())) {
        metadata.labels = { team: '7', app: 'other', ...metadata.labels };
      }
    },
  ],
  [
    'commonAnnotations',
    { note: true, 'helm.sh/resource-policy': 'other' },
    (all) => {
      for (const { metadata } of all) {
        metadata.annotations = { note: 'true', 'helm.sh/resource-policy': 'other', ...metadata.annotations };
      }
    },
  ],
  [
    'certManager.issuerRef',
    { name: 'vault', kind: 'ClusterIssuer' },
    (all) => {
      remove(all, ({ kind }) => kind === 'Issuer');
      view({ objects: all }).one('Certificate').spec.issuerRef = { name: 'vault', kind: 'ClusterIssuer' };
    },
  ],
  ['rbac.create', false, (all) => remove(all, ({ kind }) => kind.includes('Role'))],
  ['monitoring.enabled', false, (all) => remove(all, ({ kind }) => kind === 'ServiceMonitor')],
  ['serviceAccount.create', false, (all) => remove(all, ({ kind }) => kind === 'ServiceAccount')],
  [
    'serviceAccount.annotations',
    { role: 'arn:a' },
    (all) => (account(all, deploymentIn(all, 'widget-controller')).metadata.annotations = { role: 'arn:a' }),
  ],
  [
    'serviceAccount.name',
    '007',
    (all) => {
      const manager = deploymentIn(all, 'widget-controller');
      account(all, manager).metadata.name = manager.spec.template.spec.serviceAccountName = '007';
      for (const subject of all.flatMap(({ subjects }) => subjects ?? [])) subject.name = '007';
    },
  ],
  [
    'deployments.widget-audit.serviceAccount.name',
    'audit',
    (all) => (deploymentIn(all, 'widget-audit').spec.template.spec.serviceAccountName = 'audit'),
  ],
];
/** Those that act only together with another, and have tests of their own. */
const APART = [
  'scope',
  'adminObjects',
  ...['', 'deployments.widget-audit.'].flatMap((prefix) =>
    ['enabled', 'minAvailable', 'maxUnavailable'].map((key) => `${prefix}podDisruptionBudget.${key}`),
  ),
  'deployments.widget-audit.serviceAccount.create',
  'deployments.widget-audit.serviceAccount.annotations',
];

function deploymentIn(objects, name: string) {
  return view({ objects }).one('Deployment', name);
}

for (const [prefix, name] of [
  ['', 'widget-controller'],
  ['deployments.widget-audit.', 'widget-audit'],
]) {
  for (const [key, [value, change]] of Object.entries<any>(POD)) {
    CASES.push([prefix + key, value, (all) => change(deploymentIn(all, name))]);
  }
}
for (const [prefix, name, container] of [
  ['', 'widget-controller', 'manager'],
  ['containers.proxy.', 'widget-controller', 'proxy'],
  ['grpcServer.', 'widget-controller', 'grpc-server'],
  ['deployments.widget-audit.', 'widget-audit', 'audit'],
]) {
  for (const [key, [value, change]] of Object.entries<any>(CONTAINER)) {
    CASES.push([
      prefix + key,
      value,
      (all) => change(deploymentIn(all, name).spec.template.spec.containers.find((one) => one.name === container)),
    ]);
  }
}

describeHelm('values', () => {
  let chart: ReturnType<typeof chartsOf>;
  let defaults: any[];
  const render = (values: object, version: Helm = 'helm4') =>
    chart.template(version, 'widget-system', `--values=${valuesFile(values)}`);
  const refusal = (version: Helm, ...flags: string[]) => helm(version, ['template', chart.main.path, ...flags]).stderr;
  beforeAll(() => {
    chart = chartsOf(widget());
    defaults = render({});
  });

  test('each has a case here, a comment, a description in the schema and a row in the README', () => {
    const names = [...chart.main.files.get('README.md').matchAll(/^\| `(.*?)` \|/gm)].map(([, name]) => name);
    expect(names.toSorted()).toEqual([...CASES.map(([name]) => name), ...APART].sort());
    const text = chart.main.files.get('values.yaml');
    const [{ value: values }] = parseDocuments(text, 'values.yaml');
    const schema = JSON.parse(chart.main.files.get('values.schema.json'));
    for (const path of names.map((name) => name.split('.'))) {
      expect(path.reduce((inner, key) => inner[key], values)).not.toBeUndefined();
      expect(path.reduce((inner, key) => inner.properties[key], schema).description).toMatch(/\.$/);
      expect(text).toMatch(new RegExp(`^( {${2 * path.length - 2}})# .*\\.\n\\1${path.at(-1)}:`, 'm'));
    }
  });

  test.each(CASES.map((one, index) => [...one, HELMS[index % 2]] as const))(
    '%s changes what it says, and nothing else',
    (name, value, change, version) => {
      const expected = clone(defaults);
      change(expected);
      expect(expected).not.toEqual(defaults);
      const byName = (objects) =>
        Object.fromEntries(objects.map((object) => [`${object.kind}/${object.metadata.name}`, object]));
      expect(byName(render(nested(name.split('.'), value), version))).toEqual(byName(expected));
    },
  );

  test('an integer that a float cannot hold stays in the template', () => {
    expect(deploymentIn(defaults, 'widget-audit').spec.template.spec.containers[0].securityContext).toEqual({
      runAsUser: 9007199254740993n,
    });
  });

  test('an extra variable takes the place of its namesake', () => {
    const from = { name: 'LEVEL', valueFrom: { configMapKeyRef: { name: 'a', key: 'b' } } };
    const objects = render({ deployments: { 'widget-audit': { extraEnv: [from] } } });
    expect(deploymentIn(objects, 'widget-audit').spec.template.spec.containers[0].env).toEqual([
      from,
      { name: 'FLAGS', value: '$(LEVEL)' },
    ]);
  });

  test.each(HELMS)('a container that is told its own image is told the new one (%s)', (version) => {
    const told = (image: string) => ({
      name: 'manager',
      args: [`--helper-image=${image}`, '--init-image', image, '--other=example.com/widget/manager:1.4.0-debug'],
      env: [{ name: 'OPERATOR_IMAGE', value: image }],
    });
    const { template } = chartsOf(
      widget({ podTemplate: { spec: { containers: [told('example.com/widget/manager:1.4.0')] } } }),
    );

    const objects = template(version, 'a', '--set=image.repository=mirror.test/manager,image.tag=2');

    const { args, env } = deploymentIn(objects, 'widget-controller').spec.template.spec.containers.find(
      ({ name }) => name === 'manager',
    );
    const wanted = told('mirror.test/manager:2');
    expect([args, env]).toEqual([wanted.args, expect.arrayContaining(wanted.env)]);
  });

  test('one of many annotations can be replaced', () => {
    const annotations = { a: '1', b: '2', c: '3', d: 'a.b.svc' };
    const objects = chartsOf(widget({ podTemplate: { metadata: { annotations } } })).template(
      'helm3',
      'a',
      '--set=podAnnotations.b=,podAnnotations.e=5',
    );
    expect(deploymentIn(objects, 'widget-controller').spec.template.metadata.annotations).toEqual({
      ...annotations,
      b: '',
      e: '5',
    });
  });

  test.each(HELMS)('null removes a default (%s)', (version) => {
    const values = {
      replicaCount: null,
      resources: { requests: { cpu: null } },
      securityContext: null,
      podAnnotations: null,
      podLabels: null,
      extraEnv: null,
      extraArgs: null,
    };
    const { spec } = deploymentIn(render(values, version), 'widget-controller');
    const { resources, securityContext, env } = spec.template.spec.containers.find(({ name }) => name === 'manager');
    expect([spec.replicas, resources, securityContext, env.length]).toEqual([
      undefined,
      { requests: { memory: '64Mi' } },
      undefined,
      2,
    ]);
  });

  test('a pod that runs as the default account can be given one of its own', () => {
    const serviceAccount = { create: true, name: 'audit', annotations: { a: 'b' } };
    expect(
      view({ objects: render({ deployments: { 'widget-audit': { serviceAccount } } }) }).one('ServiceAccount', 'audit')
        .metadata.annotations,
    ).toEqual({ a: 'b' });
    expect(refusal('helm4', '--set=deployments.widget-audit.serviceAccount.create=true')).toMatch(
      /needs a serviceAccount.name/,
    );
  });

  test('adminObjects follows crds.enabled in a namespaced install, until it is set', () => {
    const hooks = (values) => view({ objects: render(values) }).all('ValidatingWebhookConfiguration').length;
    const off = { scope: 'namespaced', crds: { enabled: false } };
    expect(
      [
        { scope: 'namespaced' },
        off,
        { ...off, adminObjects: true },
        { scope: 'namespaced', adminObjects: false },
        { adminObjects: false },
      ].map(hooks),
    ).toEqual([1, 0, 1, 0, 1]);
  });

  test('a server in a Deployment of its own has the values of a pod', () => {
    const { template } = chartsOf(widget({ grpcServer: { image: 'example.com/api:1', placement: 'deployment' } }));
    const { spec } = deploymentIn(
      template('helm4', 'a', '--set=grpcServer.replicaCount=3,grpcServer.image.tag=2'),
      'widget-grpc',
    );
    expect([spec.replicas, spec.template.spec.containers[0].image]).toEqual([3, 'example.com/api:2']);
  });

  test.each([
    ['replicas=2', /replicas/],
    ['image.name=a', /name/],
    ['deployments.nobody.replicaCount=1', /nobody/],
    ['resources.limit.cpu=1', /limit/],
    ['fullnameOverride=a', /fullnameOverride/],
    ['scope=everywhere', /scope/],
    ['replicaCount=-1', /replicaCount/],
    ['podLabels.app=other', /podLabels/],
    ['serviceAccount.name=a"b', /serviceAccount/],
    ['image=null', /image/],
  ])('%s is refused', (setting, message) => {
    for (const version of HELMS) {
      expect(refusal(version, `--set=${setting}`)).toMatch(new RegExp(`schema[^]*${message.source}`));
    }
  });

  test.each(HELMS)('the chart works as a subchart, under an alias and beside another (%s)', (version) => {
    const dependencies = [
      { name: 'widget', version: '1.4.0', alias: 'my-widget', condition: 'my-widget.enabled' },
      { name: 'other', version: '1.4.0', condition: 'other.enabled' },
    ];
    const parent = scratch({
      'Chart.yaml': toYaml({ apiVersion: 'v2', name: 'parent', version: '1.0.0', dependencies }),
      'templates/NOTES.txt': 'A parent.',
      'values.yaml': toYaml({
        global: { team: 'a' },
        'my-widget': { enabled: true, replicaCount: 4, scope: 'namespaced' },
        other: { enabled: false },
      }),
    });
    cpSync(chart.main.path, join(parent, 'charts/widget'), { recursive: true });
    cpSync(chartsOf(widget(), { name: 'other' }).main.path, join(parent, 'charts/other'), { recursive: true });
    helmOk(version, ['lint', '--strict', '--with-subcharts', parent]);
    const unlabelled = (objects) =>
      objects.map((object) => toYaml({ ...object, metadata: { ...object.metadata, labels: undefined } })).sort();
    const objects = objectsOf(helmOk(version, ['template', 'release', parent, '--namespace=widget-system']));
    expect(unlabelled(objects)).toEqual(unlabelled(render({ replicaCount: 4, scope: 'namespaced' })));
    expect(helmOk(version, ['template', parent, '--set=my-widget.enabled=false']).trim()).toBe('');
  });
});
