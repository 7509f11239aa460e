/** Which occurrences stop a build, and the results that are given in place of a warning. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { OpsynthError } from '../../lib/base/errors';
import { toYaml } from '../../lib/base/yaml/write';
import { Secrets } from '../../lib/diagnostics/secrets/secrets';
import { refusedBy } from '../../lib/kube/ordering/admission';
import { mergedImages } from '../../lib/operator/checks/mirror';
import { scratch } from '../support/files';
import { newOperator, objectsOf, rendered } from '../support/operators';
import { describeWith, runOk, tool } from '../support/tools';

const render = (objects, props = {}) => newOperator({ name: 'a', objects, ...props }).render();
const stopsOf = (objects, props = {}) => render(objects, props).warnings.flatMap(({ id, stops }) => (stops ? id : []));
const object = (kind, content, apiVersion = 'v1') => ({
  apiVersion,
  kind,
  metadata: { name: 'a', namespace: 'a' },
  ...content,
});
const pod = (container, spec = {}) =>
  object('Pod', { spec: { containers: [{ name: 'c', image: 'a.test/c:1', ...container }], ...spec } });
const rbac = (kind, name, namespace, content) => ({
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind,
  metadata: { name, namespace },
  ...content,
});
// In parts, so that no scanner takes this file for a leak.
const TOKENS = [
  `ghp_${'a1B2'.repeat(9)}`,
  `glpat-${'abcde'.repeat(4)}`,
  `xoxb-${'1234567890-'.repeat(2)}aBcDeFgH`,
  `AKIA${'Q7RS'.repeat(4)}`,
  `eyJ${'a'.repeat(20)}.eyJ${'b'.repeat(20)}.${'c'.repeat(30)}`,
];

test.each([
  [['field-type'], pod({ ports: [{ containerPort: '80' }] })],
  [[], pod({ ports: [{ containerPort: '${PORT}' }] })],
  [['field-unknown'], pod({ extra: 1 })],
  [['kind-unknown'], object('Configmap', {})],
  [['api-removed'], object('PodDisruptionBudget', {}, 'policy/v1beta1')],
  [['secret-in-output'], object('Secret', { stringData: { db: 'hunter2' } })],
  [['secret-in-output'], object('Secret', { stringData: { pin: '1', password: '1234' } })],
  [['secret-in-output'], object('Secret', { stringData: { url: 'postgres://me:hunter2@db:5432/a' } })],
  [['secret-in-output'], object('Secret', { stringData: { 'a.yaml': 'user: me\npassword: hunter2\n' } })],
  [[], object('Secret', { stringData: { agent: 'a.test/agent:1', port: '80', password: '${PASSWORD}' } })],
])('the stops %j are for %j', (stops, source) => {
  expect(stopsOf([source])).toEqual(stops);
});

test.each(TOKENS.map((token, index) => [index, token] as const))('token %i is a secret under any name', (_, token) => {
  const url = `https://a.test/hooks/${token}/send`;

  expect(stopsOf([pod({ env: [{ name: 'COLOUR', value: url }] })])).toEqual(['secret-in-output']);
  expect(new Secrets([]).masked({ colour: token })).toEqual({ colour: '***' });
  expect(new OpsynthError(url, 'it is gone', 'look').message).toBe('https://a.test/hooks/***/send: it is gone; look');
});

test('a Service that cannot answer stops the build only if a webhook calls it', () => {
  const service = object('Service', { spec: { selector: { app: 'a' }, ports: [{ port: 443, targetPort: 'web' }] } });
  const served = { ...pod({}), metadata: { name: 'a', namespace: 'a', labels: { app: 'a' } } };
  const webhooks = [{ name: 'a.a.test', clientConfig: { service: { name: 'a', namespace: 'a' } } }];
  const caller = object('ValidatingWebhookConfiguration', { webhooks }, 'admissionregistration.k8s.io/v1');

  expect([stopsOf([service, served]), stopsOf([service, served, caller])]).toEqual([[], ['service-unreachable']]);
});

describe('a webhook', () => {
  const service = object('Service', { spec: { ports: [{ port: 443 }] } });
  const calling = (more = {}, caBundle?) => {
    const clientConfig = { service: { name: 'a', namespace: 'a' }, caBundle };
    return object(
      'ValidatingWebhookConfiguration',
      { webhooks: [{ name: 'a.a.test', clientConfig, ...more }] },
      'admissionregistration.k8s.io/v1',
    );
  };

  test('with a fixed CA cannot be moved, unless the operator may replace that', () => {
    const objects = [service, calling({}, btoa('-----BEGIN CERTIFICATE-----\nx'))];
    const rules = [
      { apiGroups: ['*'], resources: ['validatingwebhookconfigurations'], resourceNames: ['a'], verbs: ['patch'] },
    ];

    expect(stopsOf(objects, { namespace: 'b' })).toEqual(['certificate-for-old-namespace']);
    expect(stopsOf([...objects, rbac('ClusterRole', 'a', undefined, { rules })], { namespace: 'b' })).toEqual([]);
  });

  test('whose CA the operator writes needs a ClusterRole', () => {
    expect(stopsOf([service, calling()], { scope: 'namespaced' })).toEqual(['webhook-renamed']);
    expect(stopsOf([service, calling()], { scope: 'namespaced', keepClusterRules: true })).toEqual([]);
  });

  test("of cert-manager's own does not refuse the Certificate that it waits for", () => {
    const names = { kind: 'Certificate', plural: 'certificates' };
    const crd = {
      ...object(
        'CustomResourceDefinition',
        { spec: { group: 'cert-manager.io', names, scope: 'Namespaced', versions: [{ name: 'v1' }] } },
        'apiextensions.k8s.io/v1',
      ),
      metadata: { name: 'certificates.cert-manager.io' },
    };
    const rules = [{ apiGroups: ['cert-manager.io'], resources: ['*'], operations: ['CREATE'] }];
    const { objects, all, one } = rendered([crd, service, calling({ rules })], { certificates: 'cert-manager' });
    const elsewhere = { ...one('Certificate'), metadata: { name: 'b', namespace: 'b' } };

    expect(refusedBy(all('ValidatingWebhookConfiguration'), [one('Certificate'), elsewhere], objects)).toEqual([
      elsewhere,
    ]);
  });
});

test('a Secret that another workload is told of, and may create, is not missing', () => {
  const user = pod({ envFrom: [{ secretRef: { name: 'made' } }] });
  const maker = {
    ...pod({ args: ['--secret=made'] }, { serviceAccountName: 'default' }),
    metadata: { name: 'b', namespace: 'a' },
  };
  const access = [
    rbac('Role', 'a', 'a', { rules: [{ apiGroups: [''], resources: ['secrets'], verbs: ['create'] }] }),
    rbac('RoleBinding', 'a', 'a', {
      roleRef: { kind: 'Role', name: 'a' },
      subjects: [{ kind: 'ServiceAccount', name: 'default' }],
    }),
  ];

  expect([[maker], access, [maker, ...access]].map((more) => rendered([user, ...more]).ids)).toEqual([
    ['reference-missing'],
    ['reference-missing'],
    [],
  ]);
});

test('an empty Secret lacks the key that a pod needs, unless something may fill it', () => {
  const user = pod({ env: [{ name: 'A', valueFrom: { secretKeyRef: { name: 'a', key: 'key' } } }] });
  const secret = (annotations?) => object('Secret', { metadata: { name: 'a', namespace: 'a', annotations } });
  const other = { ...pod({}), metadata: { name: 'b', namespace: 'a' } };
  const access = (name) => [
    rbac('Role', 'a', 'a', {
      rules: [{ apiGroups: [''], resources: ['secrets'], resourceNames: [name], verbs: ['patch'] }],
    }),
    rbac('RoleBinding', 'a', 'a', {
      roleRef: { kind: 'Role', name: 'a' },
      subjects: [{ kind: 'ServiceAccount', name: 'default' }],
    }),
  ];
  const isMissed = (...more) => rendered([user, ...more]).ids.includes('reference-missing');

  expect(isMissed(secret(), ...access('a'))).toBe(true);
  expect(isMissed(secret(), other, ...access('b'))).toBe(true);
  expect(isMissed(secret(), other, ...access('a'))).toBe(false);
  expect(isMissed(secret({ 'example.com/replicate-from': 'b/a' }))).toBe(false);
});

test("a chart's unknown field is dropped, unless it is accepted or the user's own", () => {
  const chart = (props) =>
    render([pod({ extra: 1 })], { sourceInfo: { isChart: true }, ...props }).objects.at(-1) as any;
  const patches = [{ target: { kind: 'Pod' }, patch: { spec: { somethingNew: 1 } } }];

  expect(chart({ patches }).spec).toEqual({ ...pod({}).spec, somethingNew: 1 });
  expect(chart({ accept: [{ rule: 'field-unknown', reason: 'It is new.' }] }).spec.containers[0].extra).toBe(1);
});

test("a move leaves the access to the cluster's own objects where they are", () => {
  const rule = (resource, ...resourceNames) => ({
    apiGroups: [''],
    resources: [resource],
    resourceNames,
    verbs: ['get'],
  });
  const { one } = rendered(
    [
      { ...pod({}, { serviceAccountName: 'a' }), metadata: { name: 'own', namespace: 'kube-system' } },
      rbac('Role', 'a', 'kube-system', { rules: [rule('services', 'kube-dns', 'own'), rule('configmaps', 'a-lock')] }),
      rbac('RoleBinding', 'a', 'kube-system', {
        roleRef: { kind: 'Role', name: 'a' },
        subjects: [{ kind: 'ServiceAccount', name: 'a' }],
      }),
    ],
    { namespace: 'moved' },
  );

  expect(one('Role', 'a-kube-system', 'kube-system').rules).toEqual([rule('services', 'kube-dns')]);
  expect(one('RoleBinding', 'a-kube-system').subjects).toMatchObject([{ name: 'a', namespace: 'moved' }]);
  expect(one('Role', 'a', 'moved').rules).toHaveLength(2);
});

describe('a mirror', () => {
  const images = { registry: 'mirror.test' };
  const two = (a, b) => [pod({ image: a }, { initContainers: [{ name: 'i', image: b }] })];

  test('never gives two images one name, in one operator or in two', () => {
    expect(stopsOf(two('a.test/x:1', 'b.test/x:1'), { images })).toEqual(['images-merged']);
    expect(stopsOf(two('a.test/x:1', 'b.test/x:2'), { images })).toEqual([]);
    expect(stopsOf(two('x:1', 'docker.io/library/x:1'), { images })).toEqual([]);

    const all = ['a.test/x:1', 'b.test/x:1', 'b.test/y:1'].map((image) => render([pod({ image })], { images }).records);
    expect(all.map((own) => mergedImages(own, all).length)).toEqual([1, 1, 0]);
  });

  test('takes in a map of images with no host, and stops at one that is not built', () => {
    const env = [{ name: 'AGENT_IMAGES', value: '3.1=acme/agent:3.1\n3.2=redis:7.2\nat=db:5432' }];

    expect(rendered([pod({ env })], { images }).one('Pod').spec.containers[0].env[0].value).toBe(
      '3.1=mirror.test/acme/agent:3.1\n3.2=mirror.test/library/redis:7.2\nat=db:5432',
    );
    expect(stopsOf([pod({ args: ['-agent', 'ko://a.test/cmd/agent'] })], { images })).toEqual(['image-not-mirrored']);
  });
});

describeWith('sops', 'age-keygen')('a Secret that SOPS has encrypted', () => {
  const PLAIN =
    'kind: Secret\napiVersion: v1\nmetadata: {namespace: a, name: login}\nstringData: {z: one, b: two}\ndata: {k: dGhyZWU=}\n';
  let sops;
  beforeAll(() => {
    const folder = scratch();
    runOk(tool('age-keygen'), ['-o', join(folder, 'key')]);
    const [recipient] = /age1\w+/.exec(readFileSync(join(folder, 'key'), 'utf8'));
    const env = { SOPS_AGE_KEY_FILE: join(folder, 'key'), SOPS_AGE_RECIPIENTS: recipient };
    sops = (text, ...args) => runOk(tool('sops'), [...args, join(scratch({ 'a.yaml': text }), 'a.yaml')], { env });
  });
  const encrypted = () => objectsOf(sops(PLAIN, '--encrypt', '--encrypted-regex', '^(data|stringData)$'));

  test('passes through with its checksum; once moved, it decrypts without that, as under Flux', () => {
    const [same, moved] = [rendered(encrypted()), rendered(encrypted(), { namespace: 'b', labels: { a: 'b' } })];

    expect([same.ids, moved.ids]).toEqual([[], []]);
    expect(objectsOf(sops(toYaml(same.one('Secret')), '--decrypt'))).toEqual(objectsOf(PLAIN));
    expect(objectsOf(sops(toYaml(moved.one('Secret')), '--decrypt', '--ignore-mac'))).toMatchObject([
      { metadata: { namespace: 'b' }, stringData: { z: 'one', b: 'two' } },
    ]);
  });

  test('is refused when it could not be decrypted or applied', () => {
    const patches = [{ target: { kind: 'Secret' }, patch: { stringData: { port: '80' } } }];

    expect(stopsOf(encrypted(), { patches })).toEqual(['encrypted-object-changed']);
    expect(() => objectsOf(sops(PLAIN, '--encrypt'))).toThrow(/SOPS has encrypted 'apiVersion'/);
  });
});
