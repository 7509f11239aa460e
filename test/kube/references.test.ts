import { formatPath } from '../../lib/base/json';
import { mentionsName, referencesOf, Targets } from '../../lib/kube/references/references';

const object = (apiVersion, kind, rest, metadata = {}) => ({
  apiVersion,
  kind,
  metadata: { name: 'it', namespace: 'home', ...metadata },
  ...rest,
});
const pod = (spec) => object('v1', 'Pod', { spec });
const RBAC = 'rbac.authorization.k8s.io/v1';

const shown = (holder) =>
  referencesOf(holder).map(
    ({ kind, namespace, name, optional, certainty }) =>
      [kind, namespace, name].filter(Boolean).join('/') + (optional ? '?' : '') + (certainty === 'likely' ? '~' : ''),
  );

test.each([
  [
    "a pod's account, volumes and variables",
    pod({
      serviceAccountName: 'a',
      priorityClassName: 'p',
      nodeSelector: { serviceAccountName: 'no' },
      containers: [{ name: 'c', envFrom: [{ secretRef: { name: 's', optional: true } }] }],
      volumes: [{ name: 'v', projected: { sources: [{ configMap: { name: 'm' } }] } }],
    }),
    ['ServiceAccount/home/a', 'PriorityClass/p', 'Secret/home/s?', 'ConfigMap/home/m'],
  ],
  [
    'flags and variables, as guesses',
    pod({ containers: [{ args: ['--tls-secret=s', '--service-account', 'a'], env: [{ name: 'SVC', value: 'v' }] }] }),
    ['Secret/home/s?~', 'ServiceAccount/home/a?~', 'Service/home/v?~'],
  ],
  [
    "a binding's role and subjects",
    object(RBAC, 'RoleBinding', {
      roleRef: { kind: 'ClusterRole', name: 'r' },
      subjects: [
        { kind: 'ServiceAccount', name: 'a' },
        { kind: 'User', name: 'system:serviceaccount:away:b' },
        { kind: 'Group', name: 'g' },
      ],
    }),
    ['ClusterRole/r', 'ServiceAccount/home/a?', 'ServiceAccount/away/b?'],
  ],
  [
    "a certificate's issuer, Secret and hosts",
    object('cert-manager.io/v1', 'Certificate', {
      spec: { issuerRef: { name: 'i' }, secretName: 's', dnsNames: ['web.away.svc.cluster.local', 'example.com'] },
    }),
    ['Issuer/home/i', 'Secret/home/s?', 'Service/away/web?'],
  ],
  [
    "a CRD's webhook and CA, and nothing of its schema",
    object(
      'apiextensions.k8s.io/v1',
      'CustomResourceDefinition',
      {
        spec: {
          versions: [{ schema: { default: { secretName: 'no' } } }],
          conversion: { webhook: { clientConfig: { service: { name: 'web', namespace: 'home' } } } },
        },
      },
      { namespace: undefined, annotations: { 'cert-manager.io/inject-ca-from': 'home/c' } },
    ),
    ['Certificate/home/c', 'Service/home/web'],
  ],
  [
    'the fields that a custom resource borrows',
    object('example.com/v1', 'Kiln', {
      spec: { serviceAccount: 'a', tokenSecretRef: { name: 's', namespace: 'away' } },
    }),
    ['ServiceAccount/home/a~', 'Secret/away/s~'],
  ],
])('finds %s', (_name, holder, want) => {
  expect(shown(holder)).toEqual(want);
});

test('sets several names and namespaces in one text', () => {
  const holder = object('v1', 'ConfigMap', { data: { 'a.yaml': 'x: a.home.svc\ny: b.home.svc:80' } });
  const [first, second] = referencesOf(holder);

  first.setName('longer');
  second.setNamespace('z');
  second.setName('c');

  expect(formatPath(first.path)).toBe('data["a.yaml"]');
  expect(holder.data['a.yaml']).toBe('x: longer.home.svc\ny: c.z.svc:80');
});

test('a new name is added to a rule that is about other resources too', () => {
  const rule = (...resources) => ({ apiGroups: [''], resources, resourceNames: ['a'] });
  const role = object(RBAC, 'Role', { rules: [rule('secrets'), rule('secrets', 'configmaps')] });

  for (const reference of referencesOf(role)) if (reference.kind === 'Secret') reference.setName('b');

  expect(role.rules.map(({ resourceNames }) => resourceNames)).toEqual([['b'], ['a', 'b']]);
});

test('a reference means the object of its kind, group and namespace', () => {
  const [away, custom, here] = [
    object('v1', 'Secret', {}, { namespace: 'away' }),
    object('example.com/v1', 'Secret', {}),
    object('v1', 'Secret', {}),
  ];
  const [reference] = referencesOf(pod({ volumes: [{ secret: { secretName: 'it' } }] }));

  expect(new Targets([away, custom, here]).of(reference)).toBe(here);
  expect(new Targets([away, custom]).of(reference)).toBeUndefined();
});

test('a name is mentioned as a whole word, outside metadata', () => {
  const holder = object('v1', 'ConfigMap', { data: { file: 'first\nweb:80 other-db' } });

  expect(['web', 'db', 'it'].map((name) => mentionsName(holder, name))).toEqual([true, false, false]);
});
