import { changed, deployment, inApp, object, said } from './fixtures';

describe('pods', () => {
  const hardened = { allowPrivilegeEscalation: false, runAsNonRoot: true, capabilities: { drop: ['ALL'] } };
  const host = (readOnly) =>
    deployment(
      { volumeMounts: [{ name: 'v', mountPath: '/v', readOnly }] },
      { volumes: [{ name: 'v', hostPath: { path: '/run' } }] },
    );

  test.each([
    [
      deployment(),
      deployment({ securityContext: { privileged: true, capabilities: { add: ['NET_ADMIN'] } } }),
      'container main gains capability NET_ADMIN, privileged',
    ],
    [deployment(), deployment({}, { hostNetwork: true, hostPID: true }), 'the pod gains hostNetwork, hostPID'],
    [deployment(), deployment({}, { securityContext: { runAsUser: 0 } }), 'container main gains runAsUser 0'],
    [
      deployment(),
      deployment({}, { initContainers: [{ name: 'init', securityContext: { privileged: true } }] }),
      'container init gains privileged',
    ],
    [
      deployment(),
      deployment({}, { serviceAccountName: 'boss' }),
      'the pod gains the permissions of ServiceAccount boss, in place of default',
    ],
    [
      deployment({ securityContext: hardened }),
      deployment({ name: 'renamed' }),
      'container renamed loses allowPrivilegeEscalation false, capability drop ALL, runAsNonRoot',
    ],
    [host(true), host(false), 'container main gains write access to hostPath /run'],
  ])('%#: a new privilege', (before, after, message) => {
    const account = inApp('v1', 'ServiceAccount', 'boss');

    expect(said([before, account], [after, account])).toEqual([`pod-privilege: ${message}`]);
  });

  test('hardening, or moving a setting to the pod, is no risk', () => {
    expect(
      said([deployment({ securityContext: { privileged: true } })], [deployment({ securityContext: hardened })]),
    ).toEqual([]);
    expect(
      said(
        [deployment({ securityContext: { runAsNonRoot: true } })],
        [deployment({}, { securityContext: { runAsNonRoot: true } })],
      ),
    ).toEqual([]);
  });

  test('a lower Pod Security level', () => {
    const namespace = (level) => [
      object('v1', 'Namespace', 'app', { metadata: { labels: { 'pod-security.kubernetes.io/enforce': level } } }),
    ];

    expect(said(namespace('restricted'), namespace('baseline'))).toEqual([expect.stringMatching(/^pod-privilege/)]);
    expect(said(namespace('baseline'), namespace('restricted'))).toEqual([]);
    expect(said([], namespace('privileged'))).toEqual(['pod-privilege: is new, and admits privileged pods']);
    expect(said([], namespace('baseline'))).toEqual([]);
  });
});

describe('images', () => {
  test.each([
    { image: 'other.example/a:1' },
    { env: [{ name: 'RELATED_IMAGE_DB', value: 'other.example/a:1' }] },
    { args: ['--agent-image=other.example/a:1'] },
    { args: ['--agent-image', 'other.example/a:1'] },
  ])('a new registry in %j', (container) => {
    expect(said([deployment()], [deployment(container)])).toEqual([
      'registry-added: pulls from other.example, which nothing used before: other.example/a:1',
    ]);
  });

  test.each([
    deployment({}, { volumes: [{ name: 'v', image: { reference: 'other.example/a:1' } }] }),
    inApp('v1', 'ConfigMap', 'c', { data: { agentImage: 'other.example/a:1', imageUrl: 'https://a.example/b.png' } }),
    inApp('example.com/v1', 'Widget', 'w', { spec: { agent: { image: 'other.example/a:1' } } }),
  ])('a new registry outside the containers, in a $kind', (after) => {
    expect(said([deployment()], [after], 'registry-added')).toEqual([
      expect.stringMatching(/^registry-added: pulls from other.example/),
    ]);
  });

  test('a new container is shown whole, and its image is named', () => {
    const init = { name: 'init', args: ['a'.repeat(300)], image: 'example.com/b:1' };
    const [before, after] = [[deployment()], [deployment({}, { initContainers: [init] })]];

    expect(said(before, after, 'image-changed')).toEqual([
      'image-changed: spec.template.spec.initContainers[init] is new, and runs example.com/b:1',
    ]);
    expect(said(before, after, 'field-changed')).toEqual([expect.stringMatching(/"name":"init"\}$/)]);
  });

  test('Docker Hub spelled out is only another image', () => {
    const [before, after] = [
      [deployment({ image: 'mongo:7' })],
      [deployment({ image: 'docker.io/library/mongo:7.1', resources: { limits: { cpu: 1 } } })],
    ];

    expect(said(before, after)).toEqual([]);
    expect(said(before, after, 'image-changed')).toEqual([
      'image-changed: spec.template.spec.containers[main].image "mongo:7" -> "docker.io/library/mongo:7.1"',
    ]);
    expect(said(before, after, 'resources-changed')).toHaveLength(1);
  });
});

describe('ports', () => {
  const service = (spec = {}) => inApp('v1', 'Service', 's', { spec: { ports: [{ port: 80 }], ...spec } });
  const balancer = (...loadBalancerSourceRanges) => service({ type: 'LoadBalancer', loadBalancerSourceRanges });
  const ingress = (host) =>
    inApp('networking.k8s.io/v1', 'Ingress', 'i', { spec: { rules: [{ host, http: { paths: [{ path: '/' }] } }] } });

  test.each([
    [
      service(),
      service({
        ports: [
          { port: 80, protocol: 'TCP' },
          { port: 53, protocol: 'UDP' },
        ],
      }),
      ['exposes port 53/UDP inside the cluster'],
    ],
    [service(), service({ type: 'LoadBalancer' }), ['exposes port 80/TCP through a load balancer']],
    [service({ type: 'NodePort' }), service(), []],
    [balancer('10.0.0.0/16'), balancer('10.0.0.0/8'), ['its load balancer now admits 10.0.0.0/8']],
    [balancer('10.0.0.0/8'), balancer('10.1.0.0/16'), []],
    [
      deployment({ ports: [{ containerPort: 80 }] }),
      deployment({ ports: [{ containerPort: 80, hostPort: 80 }] }),
      ['exposes port 80/TCP on its node'],
    ],
    [ingress('a.example'), ingress('b.example'), ['exposes b.example/ outside the cluster']],
  ])('%#', (before, after, messages) => {
    expect(said([before], [after])).toEqual(messages.map((message) => `port-exposed: ${message}`));
  });
});

describe('webhooks', () => {
  const rules = (resources, operations = ['CREATE']) => [
    { apiGroups: [''], apiVersions: ['v1'], operations, resources },
  ];
  const notIn = (...values) => ({ matchExpressions: [{ key: 'name', operator: 'NotIn', values }] });
  const hook = (rest = {}, name = 'w') =>
    object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', name, {
      webhooks: [{ name: 'h', rules: rules(['pods']), ...rest }],
    });

  test.each([
    [
      'more resources',
      hook(),
      hook({ rules: rules(['pods', 'secrets']) }),
      /^webhook-widened: webhook h now also sees CREATE of v1 secrets$/,
    ],
    [
      'a subresource, which * leaves out',
      hook({ rules: rules(['*']) }),
      hook({ rules: rules(['pods/exec']) }),
      /sees CREATE of v1 pods\/exec/,
    ],
    [
      'more namespaces',
      hook({ namespaceSelector: notIn('a', 'b') }),
      hook({ namespaceSelector: notIn('a') }),
      /namespaceSelector/,
    ],
    ['no objectSelector', hook({ objectSelector: { matchLabels: { a: 'b' } } }), hook(), /objectSelector/],
    ['a condition less', hook({ matchConditions: [{ name: 'c', expression: 'false' }] }), hook(), /conditions/],
    ['Fail, by default', hook({ failurePolicy: 'Ignore' }), hook(), /^webhook-stricter/],
    ['a URL', hook(), hook({ clientConfig: { url: 'https://example.com' } }), /sends requests to/],
    [
      'a new one',
      hook(),
      hook({ name: 'new', rules: rules(['nodes']) }),
      /is new, with failurePolicy Fail, and sees CREATE of v1 nodes/,
    ],
  ])('%s is risky', (_name, before, after, message) => {
    expect(said([before], [after])).toEqual([expect.stringMatching(message)]);
  });

  test.each([
    ['fewer operations', hook({ rules: rules(['*'], ['*']) }), hook()],
    [
      'fewer namespaces',
      hook({ namespaceSelector: notIn('a') }),
      hook({ namespaceSelector: { matchLabels: { name: 'b' } } }),
    ],
    ['Ignore', hook(), hook({ failurePolicy: 'Ignore' })],
    ['another name', hook(), hook({ name: 'other' }, 'other')],
  ])('%s is not', (_name, before, after) => {
    expect(said([before], [after])).toEqual([]);
  });
});

describe('NetworkPolicies', () => {
  const pods = (app) => ({ podSelector: { matchLabels: { app } } });
  const policy = (spec, name = 'p') =>
    inApp('networking.k8s.io/v1', 'NetworkPolicy', name, { spec: { ...pods('a'), ...spec } });
  const from = (peer, ports = [{ port: 80 }] as object[], name = 'p') =>
    policy({ ingress: [{ from: peer && [peer], ports }] }, name);
  const block = (cidr, ...except) => ({ ipBlock: { cidr, except } });
  const denyAll = policy({ podSelector: {} }, 'deny');

  test.each([
    ['removed', [from(pods('b'))], []],
    ['any peer', [from(pods('b'))], [from(undefined)]],
    ['any port', [from(pods('b'))], [from(pods('b'), [])]],
    ['a port range', [from(pods('b'))], [from(pods('b'), [{ port: 80, endPort: 90 }])]],
    ['other namespaces', [from(pods('b'))], [from({ ...pods('b'), namespaceSelector: {} })]],
    ['an exception less', [from(block('10.0.0.0/8', '10.1.0.0/16'))], [from(block('10.0.0.0/8'))]],
    ['fewer pods', [denyAll], [changed(denyAll, (copy) => Object.assign(copy.spec, pods('a')))]],
    [
      'egress no longer limited',
      [policy({ policyTypes: ['Ingress', 'Egress'] })],
      [policy({ policyTypes: ['Ingress'] })],
    ],
    ['an opening beside a default deny', [denyAll], [denyAll, from(pods('b'))]],
    ['an opening for all pods', [policy({})], [policy({}), policy({ podSelector: {}, ingress: [{}] }, 'open')]],
  ])('looser: %s', (_name, before, after) => {
    expect(said(before, after)).toEqual([expect.stringMatching(/^network-policy-loosened/)]);
  });

  test.each([
    ['a first policy', [], [from(pods('b'))]],
    ['renamed', [from(pods('b'))], [from(pods('b'), undefined, 'other')]],
    ['a smaller range', [from(block('10.0.0.0/8'))], [from(block('10.1.0.0/16', '10.1.1.0/24'))]],
    ['fewer peers', [from(undefined)], [from(pods('b'))]],
    ['an opening removed beside a default deny', [denyAll, from(pods('b'))], [denyAll]],
    ['a policy for other pods', [policy({})], [policy({}), policy({ ...pods('c'), ingress: [{}] }, 'other')]],
    [
      'the same rules for more pods',
      [from(pods('b'))],
      [changed(from(pods('b')), (copy) => (copy.spec.podSelector = {}))],
    ],
  ])('not looser: %s', (_name, before, after) => {
    expect(said(before, after)).toEqual([]);
  });
});

test('each new image is named, also where its variable is named like a secret', () => {
  const side = (value) => [deployment({ env: [{ name: 'RELATED_IMAGE_EXTERNAL_SECRET', value }] })];

  expect(said(side('example.com/b:1'), side('example.com/b:2'), 'image-added')).toEqual([
    'image-added: uses the new image example.com/b:2',
  ]);
  expect(said([], [deployment()], 'image-added')).toEqual(['image-added: uses the new image example.com/a:1']);
});
