/** What breaks only when an install is read as a whole. */
import { reviewObjects } from '../../lib/review/review';
import { rendered } from '../support/operators';
import { binding, changed, crd, deployment, inApp, object, podTemplate, role, rule, version } from './fixtures';

const OWN = [
  rule('get list watch update', 'widgets', 'example.com'),
  rule('update patch', 'widgets/status', 'example.com'),
];
const LEASE = rule('get create update', 'leases', 'coordination.k8s.io', { resourceNames: ['lock'] });

/** A manager with a webhook, a certificate, a setting and a database. */
const INSTALL = {
  crd: crd([version('v1', { type: 'object' }, { subresources: { status: {} } })]),
  account: inApp('v1', 'ServiceAccount', 'manager'),
  role: role('manager', OWN),
  binding: binding('manager', 'ClusterRole/manager'),
  lease: role('lease', [LEASE], 'app'),
  leaseBinding: binding('lease', 'Role/lease', 'app'),
  config: inApp('v1', 'ConfigMap', 'config', { data: { level: 'info' } }),
  manager: deployment(
    {
      args: ['--store=store.app.svc:5432'],
      env: [{ name: 'LEVEL', valueFrom: { configMapKeyRef: { name: 'config', key: 'level' } } }],
      ports: [{ name: 'webhook', containerPort: 9443 }],
      volumeMounts: [{ name: 'cache', mountPath: '/cache' }],
    },
    {
      serviceAccountName: 'manager',
      volumes: [
        { name: 'tls', secret: { secretName: 'tls' } },
        { name: 'cache', persistentVolumeClaim: { claimName: 'cache' } },
      ],
    },
  ),
  service: inApp('v1', 'Service', 'hook', {
    spec: { selector: { app: 'a' }, ports: [{ port: 443, targetPort: 'webhook' }] },
  }),
  issuer: inApp('cert-manager.io/v1', 'Issuer', 'self', { spec: { selfSigned: {} } }),
  certificate: inApp('cert-manager.io/v1', 'Certificate', 'tls', {
    spec: { secretName: 'tls', dnsNames: ['hook.app.svc'], issuerRef: { name: 'self' } },
  }),
  webhook: object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', 'w', {
    metadata: { annotations: { 'cert-manager.io/inject-ca-from': 'app/tls' } },
    webhooks: [{ name: 'h', clientConfig: { service: { name: 'hook', namespace: 'app' } } }],
  }),
  store: inApp('apps/v1', 'StatefulSet', 'store', {
    spec: {
      template: {
        ...podTemplate({ image: 'example.com/db:1', volumeMounts: [{ name: 'data', mountPath: '/d' }] }),
        metadata: { labels: { app: 'db' } },
      },
      volumeClaimTemplates: [{ metadata: { name: 'data' } }],
    },
  }),
  storeService: inApp('v1', 'Service', 'store', { spec: { selector: { app: 'db' }, ports: [{ port: 5432 }] } }),
  widget: inApp('example.com/v1', 'Widget', 'main'),
  monitor: inApp('monitoring.coreos.com/v1', 'ServiceMonitor', 'm'),
};

const pod = ({ manager }) => manager.spec.template.spec;
const policy = (app, spec) =>
  inApp('networking.k8s.io/v1', 'NetworkPolicy', 'p', { spec: { podSelector: { matchLabels: { app } }, ...spec } });
const egress = (...rules) => policy('a', { policyTypes: ['Egress'], egress: rules });
const [DNS, API] = [{ ports: [{ port: 53, protocol: 'UDP' }] }, { ports: [{ port: 6443 }] }];
const STORE = { to: [{ podSelector: { matchLabels: { app: 'db' } } }] };

function serious(change, before = INSTALL) {
  const { findings } = reviewObjects(Object.values(before), Object.values(changed(INSTALL, change)));
  return findings
    .filter(
      ({ severity, rule: name }) =>
        severity !== 'info' && !/^(port-exposed|permission-gained|pod-privilege)$/.test(name),
    )
    .map((finding) => `${finding.rule} ${finding.object}: ${finding.message}`);
}

type Change = (install) => unknown;

test.each<[string, Change, RegExp]>([
  [
    'a renamed StatefulSet',
    (i) => (i.store.metadata.name = 'db'),
    /^data-left-behind StatefulSet\/app\/store: .*app\/db.*data-store-0/,
  ],
  [
    'a claim that becomes an emptyDir',
    (i) => (pod(i).volumes[1] = { name: 'cache', emptyDir: {} }),
    /^data-left-behind Deployment.* cache /,
  ],
  [
    'a claim that no container mounts',
    (i) => delete pod(i).containers[0].volumeMounts,
    /^data-left-behind Deployment.* cache /,
  ],
  [
    'a claim template that no container mounts',
    (i) => delete i.store.spec.template.spec.containers[0].volumeMounts,
    /^data-left-behind .*data-store-0/,
  ],
  ['a removed custom resource', (i) => delete i.widget, /^resource-removed Widget\/app\/main/],
  ['a removed account', (i) => delete i.account, /^reference-broken Deployment.*ServiceAccount\/app\/manager/],
  ['a removed ConfigMap', (i) => delete i.config, /^reference-broken Deployment.*ConfigMap\/app\/config/],
  ['a renamed key', (i) => (i.config.data = { verbosity: 'info' }), /^reference-broken Deployment.*level of ConfigMap/],
  [
    "a certificate's other Secret",
    (i) => (i.certificate.spec.secretName = 'x'),
    /^reference-broken Deployment.*Secret\/app\/tls/,
  ],
  ['a removed issuer', (i) => delete i.issuer, /^reference-broken Certificate.*Issuer\/app\/self/],
  [
    'a certificate for another name',
    (i) => (i.certificate.spec.dnsNames = ['x.app.svc']),
    /^reference-broken Validating.*hook\.app\.svc/,
  ],
  [
    'a certificate that is not mounted',
    (i) => pod(i).volumes.shift(),
    /^service-unreachable Validating.*hook\.app\.svc/,
  ],
  ['a renamed Service', (i) => (i.service.metadata.name = 'x'), /^reference-broken Validating.*Service\/app\/hook/],
  ["a Service's other port", (i) => (i.service.spec.ports[0].port = 8443), /^reference-broken Validating.*port 443/],
  [
    "a container's renamed port",
    (i) => (pod(i).containers[0].ports[0].name = 'x'),
    /^reference-broken Validating.*"webhook"/,
  ],
  [
    'a target port that nothing declares',
    (i) => (i.service.spec.ports[0].targetPort = 10250),
    /^service-unreachable Validating.*10250/,
  ],
  [
    "a webhook's selector",
    (i) => (i.service.spec.selector.app = 'x'),
    /^reference-broken Validating.*Service\/app\/hook/,
  ],
  [
    "another Service's selector",
    (i) => (i.storeService.spec.selector.app = 'x'),
    /^service-unreachable Service\/app\/store/,
  ],
  [
    'lost access to the status',
    (i) => i.role.rules.pop(),
    /^own-access-lost Deployment.*update, patch on widgets.example.com\/status$/,
  ],
  ['lost watch', (i) => i.role.rules[0].verbs.splice(2, 1), /^own-access-lost .* watch on widgets.example.com$/],
  ['a lost lease', (i) => delete i.leaseBinding, /^own-access-lost .*leases/],
  [
    'a RoleBinding for a manager that watches all',
    (i) => (i.binding = binding('manager', 'ClusterRole/manager', 'app')),
    /^own-access-lost .*list/,
  ],
  [
    'egress without the API server',
    (i) => (i.p = egress(DNS, STORE)),
    /^traffic-blocked Deployment.*NetworkPolicy\/app\/p.* to the API server$/,
  ],
  ['egress without DNS', (i) => (i.p = egress(API, STORE)), /^traffic-restricted .* to DNS$/],
  ['egress without its store', (i) => (i.p = egress(API, DNS)), /^traffic-restricted .* to Service store$/],
  [
    "ingress on the Service's port, not the pod's",
    (i) => (i.p = policy('a', { ingress: [{ ports: [{ port: 443 }] }] })),
    /^traffic-blocked .*from the API server/,
  ],
  [
    'ingress without a caller',
    (i) => (i.p = policy('db', { ingress: [{ from: [{ podSelector: { matchLabels: { app: 'x' } } }] }] })),
    /^traffic-restricted StatefulSet.*from Deployment\/app\/a$/,
  ],
  [
    'a new Secret to supply',
    (i) => (pod(i).containers[0].envFrom = [{ secretRef: { name: 'login' } }]),
    /^prerequisite-added Deployment.*Secret\/app\/login/,
  ],
  [
    "another project's kind",
    (i) => (i.route = inApp('kyverno.io/v1', 'Policy', 'p')),
    /^prerequisite-added APIGroup\/kyverno.io: .*Policy/,
  ],
])('%s is found', (_name, change, finding) => {
  expect(serious(change)).toContainEqual(expect.stringMatching(finding));
  expect(serious(change, changed(INSTALL, change))).toEqual([]);
});

test.each<[string, Change]>([
  ['a removed ServiceMonitor', (i) => delete i.monitor],
  ['a renamed Deployment', (i) => (i.manager.metadata.name = 'b')],
  ['patch in place of update', (i) => (i.role.rules[0].verbs[3] = 'patch')],
  ['a wildcard certificate', (i) => (i.certificate.spec.dnsNames = ['*.app.svc'])],
  ['a port by its number', (i) => (i.service.spec.ports[0].targetPort = 9443)],
  ['an optional Secret', (i) => (pod(i).containers[0].envFrom = [{ secretRef: { name: 'login', optional: true } }])],
  ['egress with all that it needs', (i) => (i.p = egress(API, DNS, STORE))],
  ["ingress on the pod's named port", (i) => (i.p = policy('a', { ingress: [{ ports: [{ port: 'webhook' }] }] }))],
])('%s breaks nothing', (_name, change) => {
  expect(serious(change)).toEqual([]);
});

test('a RoleBinding in the one namespace that is watched only narrows the scope', () => {
  const found = serious((i) => {
    i.binding = binding('manager', 'ClusterRole/manager', 'app');
    pod(i).containers[0].env.push({ name: 'WATCH_NAMESPACE', value: 'app' });
  });

  expect(found).toEqual(['scope-narrowed Deployment/app/a: now watches only app, and no longer all namespaces']);
});

test('a policy that goes with its pods loosens nothing', () => {
  const before = { ...INSTALL, p: policy('db', {}) };

  expect(serious((i) => delete i.store && delete i.storeService, before)).toEqual([
    expect.stringMatching(/^data-left-behind/),
  ]);
  expect(serious(() => {}, before)).toEqual([expect.stringMatching(/^network-policy-loosened/)]);
});

test("OpenShift is not given cert-manager's Secret", () => {
  const found = serious((i) => {
    delete i.certificate;
    i.webhook.metadata.annotations = { 'service.beta.openshift.io/inject-cabundle': 'true' };
    i.service.metadata.annotations = { 'service.beta.openshift.io/serving-cert-secret-name': 'tls' };
  });

  expect(found).toEqual([
    expect.stringMatching(/^reference-broken Service.*Secret tls/),
    expect.stringMatching(/^prerequisite-added .*OpenShift/),
  ]);
});

test('each new image is named once', () => {
  const after = changed(INSTALL, (i) => {
    pod(i).containers[0].image = 'example.com/a:2';
    pod(i).containers[0].args.push('--agent-image=example.com/agent:1');
    i.other = inApp('apps/v1', 'DaemonSet', 'd', { spec: { template: podTemplate({ image: 'example.com/node:1' }) } });
  });

  const { findings } = reviewObjects(Object.values(INSTALL), Object.values(after));

  expect(
    findings.filter((one) => /^(image|setting)-/.test(one.rule)).map(({ message }) => /[^ "]+(?="?$)/.exec(message)[0]),
  ).toEqual(['example.com/agent:1', 'example.com/node:1', 'example.com/a:2']);
});

describe('a build warns of the same breaks', () => {
  const warnings = (change) => {
    const { warned } = rendered(Object.values(changed(INSTALL, change)));
    return [...warned('reference-missing'), ...warned('service-unreachable')];
  };

  test.each<[Change, RegExp]>([
    [(i) => delete i.config, /^Deployment\/app\/a: .*ConfigMap\/app\/config/],
    [(i) => (i.config.data = { a: 'b' }), /^Deployment\/app\/a: .*level/],
    [(i) => (i.service.spec.ports[0].port = 8443), /^Validating.*port 443/],
    [(i) => (i.service.spec.ports[0].targetPort = 10250), /^Validating.*10250/],
    [(i) => (i.service.spec.selector.app = 'x'), /^Validating.*Service\/app\/hook/],
  ])('%#', (change, warning) => {
    expect(warnings(change)).toEqual([expect.stringMatching(warning)]);
  });

  test('and not of a claim to supply, or of a Service for pods that the operator starts', () => {
    expect(warnings((i) => delete i.store)).toEqual([]);
  });
});
