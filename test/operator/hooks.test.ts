import { JsonPatch } from 'cdk8s';
import { newOperator, objectsOf, rendered } from '../support/operators';

const [HOOK, ARGO, WAVE] = ['helm.sh/hook', 'argocd.argoproj.io/hook', 'argocd.argoproj.io/sync-wave'];
const BOTH = { [HOOK]: 'pre-install,pre-upgrade' };
const TEMPORARY = { ...BOTH, 'helm.sh/hook-delete-policy': 'hook-succeeded' };
const object = (apiVersion, kind, name, annotations?, rest = {}) => ({
  apiVersion,
  kind,
  metadata: { name, namespace: 'a', ...(annotations && { annotations }) },
  ...rest,
});
const template = (pod = {}, args = []) => ({
  spec: { containers: [{ name: 'a', image: 'a.test/a:1', args }], ...pod },
});
const job = (name, annotations, pod = {}, spec = {}) =>
  object('batch/v1', 'Job', name, annotations, { spec: { template: template(pod), ...spec } });
const manager = (pod = {}, args = []) =>
  object('apps/v1', 'Deployment', 'a', undefined, { spec: { template: template(pod, args) } });
const account = (name, annotations?) => object('v1', 'ServiceAccount', name, annotations);
const binding = (annotations) =>
  object('rbac.authorization.k8s.io/v1', 'RoleBinding', 'setup', annotations, {
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'admin' },
    subjects: [{ kind: 'ServiceAccount', name: 'setup', namespace: 'a' }],
  });
const script = (text, annotations?) => object('v1', 'ConfigMap', 'script', annotations, { data: { 'run.sh': text } });
const MOUNTS_SCRIPT = { volumes: [{ name: 'v', configMap: { name: 'script' } }] };
const [CRD] = objectsOf(
  '{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: as.a.test}, spec: {group: a.test, scope: Namespaced, names: {kind: A, plural: as}}}',
);
const notesOf = ({ metadata }) => metadata.annotations ?? {};
const plainName = ({ kind, metadata }) => `${kind}/${metadata.name.replace(/-[0-9a-f]{8}$/, '')}`;
const wavesOf = (...objects) =>
  Object.fromEntries(rendered(objects).objects.map((one) => [plainName(one), Number(notesOf(one)[WAVE] ?? 0)]));

describe.each([[{ ...BOTH, 'helm.sh/hook-weight': '-5' }], [{ [ARGO]: 'PreSync' }], [{ [HOOK]: 'post-install' }]])(
  '%j',
  (notes) => {
    test.each([
      { ...CRD, metadata: { ...CRD.metadata, annotations: notes } },
      ...['Namespace', 'PersistentVolumeClaim', 'Secret', 'ConfigMap'].map((kind) => object('v1', kind, 'a', notes)),
      object('a.test/v1', 'A', 'a', notes),
      object('apps/v1', 'StatefulSet', 'a', notes),
    ])('makes no hook of a $kind', (given) => {
      expect(Object.keys(notesOf(rendered([given]).one(given.kind))).join()).not.toContain('hook');
    });
  },
);

test('under Argo CD, a pre-install Job comes after what it needs and before the workloads', () => {
  expect(
    wavesOf(
      job('second', { ...BOTH, 'helm.sh/hook-weight': '9' }, MOUNTS_SCRIPT),
      job('first', BOTH, { serviceAccountName: 'setup' }),
      object('v1', 'PersistentVolumeClaim', 'later', BOTH),
      ...[account('setup'), binding(undefined), script('a'), CRD, manager()],
    ),
  ).toEqual({
    'CustomResourceDefinition/as.a.test': -2,
    'ServiceAccount/setup': -2,
    'RoleBinding/setup': -2,
    'Job/first': -2,
    'ConfigMap/script': -1,
    'Job/second': -1,
    'PersistentVolumeClaim/later': 0,
    'Deployment/a': 0,
  });
});

test.each([
  ['pre-upgrade', 'Sync', '0', /also runs at the first install/],
  ['post-install,pre-upgrade', 'Sync', '0', /^$/],
  ['pre-install,pre-delete', 'Sync', '-1', /also runs at upgrades/],
  ['post-install,post-upgrade', 'PostSync', undefined, /^$/],
])('a %s Job is a %s hook in wave %s, and stays once it has finished', (events, phase, wave, doubt) => {
  const { one, warned } = rendered([job('a', { [HOOK]: events }, {}, { ttlSecondsAfterFinished: 0 }), manager()]);
  expect([HOOK, ARGO, WAVE].map((key) => notesOf(one('Job'))[key])).toEqual([
    events.replace(',pre-delete', ''),
    phase,
    wave,
  ]);
  expect(one('Job').spec.ttlSecondsAfterFinished).toBeUndefined();
  expect(warned('hook-order').join()).toMatch(doubt);
});

test('Helm gets no hooks where one would come before an object that is a hook no longer', () => {
  const hooksIn = (...more) =>
    rendered([job('a', BOTH, { serviceAccountName: 'setup', ...MOUNTS_SCRIPT }), account('setup', BOTH), ...more])
      .objects.filter((one) => notesOf(one)[HOOK])
      .map(plainName);
  expect(hooksIn()).toEqual(['ServiceAccount/setup', 'Job/a']);
  expect(hooksIn(script('a', BOTH))).toEqual([]);
});

test("the manager's account is no hook, since Argo CD would delete it at each sync", () => {
  const pod = { serviceAccountName: 'setup' };
  const { one } = rendered([job('a', BOTH, pod), account('setup', BOTH), manager(pod)]);
  expect(notesOf(one('ServiceAccount'))).toEqual({ [WAVE]: '-1' });
});

test('a temporary binding is announced, and Argo CD is told to delete it', () => {
  const { one, warned } = rendered([
    job('a', BOTH, { serviceAccountName: 'setup' }),
    account('setup', BOTH),
    binding(TEMPORARY),
  ]);
  expect(warned('hook-access-stays')).toEqual([expect.stringMatching(/^RoleBinding\/a\/setup: .*ClusterRole\/admin/)]);
  expect(notesOf(one('RoleBinding'))['argocd.argoproj.io/hook-delete-policy']).toContain('HookSucceeded');
});

test.each([
  ['RoleBinding', 'secrets', ['get', 'create'], 0],
  ['RoleBinding', 'secrets', ['get', 'list'], 1],
  ['ClusterRoleBinding', 'secrets', ['get'], 1],
  ['ClusterRoleBinding', 'validatingwebhookconfigurations', ['get', 'update'], 0],
  ['ClusterRoleBinding', '*', ['get'], 1],
])('a temporary %s for %s with %j gives %d warnings', (kind, resource, verbs, count) => {
  const rules = [{ apiGroups: ['*'], resources: [resource], verbs }];
  const { warned } = rendered([
    job('a', BOTH, { serviceAccountName: 'setup' }),
    account('setup', BOTH),
    object('rbac.authorization.k8s.io/v1', 'ClusterRole', 'admin', TEMPORARY, { rules }),
    { ...binding(TEMPORARY), kind },
  ]);
  expect(warned('hook-access-stays')).toHaveLength(count);
});

test.each([{ [ARGO]: 'PostDelete' }, { [ARGO]: 'SyncFail' }, { [HOOK]: 'pre-delete' }])(
  'a Job with %j stops the build, and Flux skips it',
  (notes) => {
    const { objects, warnings } = newOperator({ objects: [job('wipe', notes)] }).render();
    expect(notesOf(objects.at(-1))).toEqual({ ...notes, 'kustomize.toolkit.fluxcd.io/ssa': 'Ignore' });
    expect(warnings).toMatchObject([{ id: 'hook-argo-delete', stops: true }]);
  },
);

describe("a hook's name", () => {
  const nameIn = ({ objects }) => objects.find(({ kind }) => kind === 'Job').metadata.name;
  const source = (text = 'a', name = 'migrate') => [job(name, BOTH, MOUNTS_SCRIPT), script(text)];

  test('changes with its image and its script, and with nothing else', () => {
    const name = nameIn(rendered(source()));
    expect(name).toMatch(/^migrate-[0-9a-f]{8}$/);
    expect(nameIn(rendered([...source(), manager()]))).toBe(name);
    expect(nameIn(rendered(rendered(source()).objects))).toBe(name);
    expect(nameIn(rendered(source('b')))).not.toBe(name);
    expect(nameIn(rendered(source(), { images: { registry: 'b.test' } }))).not.toBe(name);
    expect(nameIn(rendered(source('a', 'm'.repeat(63))))).toHaveLength(63);
  });

  test('takes in what an app changes, and is the same in another namespace', () => {
    const operator = newOperator({ objects: source('curl db.a.svc') });
    const before = nameIn(operator.render());
    operator.object('Job', 'migrate').addJsonPatch(JsonPatch.add('/spec/template/spec/hostname', 'x'));
    expect(nameIn(operator.render())).not.toBe(before);
    expect(nameIn(operator.render({ namespace: 'b' }))).toBe(nameIn(operator.render()));
  });

  test.each([[['wait', 'job/migrate']], [['job', 'migrate']], [['-l', 'job-name=migrate']]])(
    'stays where a pod runs %j',
    (args) => {
      const made = rendered([...source(), manager({}, args)]);
      expect([nameIn(made), made.warned('hook-order')]).toEqual([
        'migrate',
        [expect.stringContaining('Deployment/a/a names')],
      ]);
    },
  );
});

test.each([
  object('v1', 'PersistentVolumeClaim', 'a'),
  object('v1', 'PersistentVolume', 'a'),
  object('v1', 'Secret', 'a', { [HOOK]: 'pre-install' }),
  object('v1', 'ConfigMap', 'a', { 'helm.sh/resource-policy': 'keep' }),
])('neither controller prunes a $kind with $metadata.annotations', (given) => {
  expect(notesOf(rendered([given]).one(given.kind))).toMatchObject({
    'kustomize.toolkit.fluxcd.io/prune': 'disabled',
    'argocd.argoproj.io/sync-options': 'Prune=false,Delete=false',
    'argocd.argoproj.io/compare-options': 'IgnoreExtraneous',
  });
});
