import { dirname } from 'node:path';
import { loadSource } from '../../../lib/api';
import { MANAGER, newPorter, SYSTEM } from '../../porter/fixtures';
import { newOperator, objectsOf, WIDGET } from '../../support/operators';
import { describeWith } from '../../support/tools';
import { baseOf, everything, faultsOf } from './support';

const KILN = `
{apiVersion: v1, kind: Service, metadata: {name: db, namespace: kiln}, spec: {selector: {app: kiln}, ports: [{port: 5432}]}}
---
{apiVersion: v1, kind: Secret, metadata: {name: tls, namespace: kiln}, stringData: {user: b}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: kiln, namespace: kiln}
spec:
  selector: {matchLabels: {app: kiln}}
  template:
    metadata: {labels: {app: kiln}}
    spec:
      containers:
      - name: manager
        image: example.com/kiln:1.0.0
        args: [--db=db.kiln.svc:5432, --helper-image=example.com/helper:1]
        env: [{name: TLS_SECRET, value: tls}, {name: RELATED_IMAGE_HELPER, value: example.com/helper:1}]
`;
const kiln = (extra = '', props = {}) => baseOf(newOperator({ objects: objectsOf(`${KILN}---\n${extra}`), ...props }));
const managerOf = (result) =>
  result.one('Deployment').spec.template.spec.containers.find(({ name }) => name === 'manager');
const RENAME = { namespace: 'moved', namePrefix: 'dev-' };
const HELPER = { images: [{ name: 'example.com/helper', newName: 'mirror.example.com/helper' }] };
const podPatch = (spec) => ({
  patch: JSON.stringify({
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: 'kiln', namespace: 'kiln' },
    spec: { template: { spec } },
  }),
});
const jsonPatch = (target, path, value) => ({ target, patch: JSON.stringify([{ op: 'replace', path, value }]) });

describeWith('kustomize')('names', () => {
  test('follow in a configuration file, wherever the text says what they mean', () => {
    const lines = [
      ['url: "postgres://me@db.kiln.svc.cluster.local/db"', 'url: "postgres://me@dev-db.moved.svc.cluster.local/db"'],
      ['peers: [db:5432, db.kiln]', 'peers: [dev-db:5432, dev-db.moved]'],
      ['host: db', 'host: dev-db'],
      ['secretName: tls', 'secretName: dev-tls'],
      ['certificate: kiln/tls', 'certificate: moved/dev-tls'],
      [
        'other: db.example.com /var/db mydb:5432 db.theirs.svc',
        'other: db.example.com /var/db mydb:5432 db.theirs.svc',
      ],
    ];
    const file = (index) => lines.map((pair) => pair[index]).join('\n');
    const base = kiln(
      JSON.stringify({
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: { name: 'it', namespace: 'kiln' },
        data: { 'a.yaml': file(0) },
      }),
    );

    expect(base.overlay(RENAME).one('ConfigMap').data['a.yaml']).toBe(file(1));
  });

  test('and images follow in fields with no transformer, and so does a generated Secret', () => {
    const base = kiln(
      '{apiVersion: example.com/v1, kind: Firing, metadata: {name: it, namespace: kiln}, spec: {secretName: tls, tokenSecretRef: {name: token}, image: "example.com/helper:1"}}',
    );
    const secretGenerator = [{ name: 'token', namespace: 'kiln', literals: ['a=b'] }];

    const result = base.build({ resources: ['../dist'], namePrefix: 'dev-', secretGenerator, ...HELPER });

    expect(result.one('Firing').spec).toEqual({
      secretName: 'dev-tls',
      tokenSecretRef: { name: expect.stringMatching(/^dev-token-\w{10}$/) },
      image: 'mirror.example.com/helper:1',
    });
    expect(managerOf(result).env[1].value).toBe('mirror.example.com/helper:1');
  });

  test('that are declared as fixed stay, and so do references to them', () => {
    const result = kiln('', { fixedNames: [{ kind: 'Service', name: 'db' }] }).overlay(RENAME);

    expect(result.one('Service').metadata.name).toBe('db');
    expect(managerOf(result).args[0]).toBe('--db=db.moved.svc:5432');
  });

  test('that a manager needs to issue its own certificate stay', () => {
    const base = kiln(`
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: ca}, rules: [{apiGroups: ['*'], resources: [validatingwebhookconfigurations], verbs: [patch]}]}
---
{apiVersion: v1, kind: Service, metadata: {name: hook, namespace: kiln}, spec: {selector: {app: kiln}, ports: [{port: 443}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: check}, webhooks: [{name: a.example.com, clientConfig: {service: {name: hook, namespace: kiln}}}]}`);

    const { metadata, webhooks } = base.overlay(RENAME).one('ValidatingWebhookConfiguration');

    expect([metadata.name, webhooks[0].clientConfig.service]).toEqual(['check', { name: 'hook', namespace: 'moved' }]);
  });

  test("that Porter's manager has compiled in stay, also for a generated porter-env", () => {
    const secretGenerator = [{ name: 'porter-env', namespace: SYSTEM, literals: ['a=b'] }];

    const result = baseOf(newPorter()).overlay({ nameSuffix: '-dev', secretGenerator });

    expect(['AgentConfig', 'PorterConfig', 'Secret'].map((kind) => result.one(kind).metadata.name)).toEqual([
      'default',
      'default',
      'porter-env',
    ]);
    expect(
      result
        .all('Service')
        .map(({ metadata }) => metadata.name)
        .sort(),
    ).toEqual(['porter-grpc-server-dev', 'porter-grpc-service', 'porter-operator-mongodb-dev']);
    expect(result.one('AgentConfig').spec.serviceAccount).toBe('porter-agent-dev');
    expect(JSON.stringify(result.objects)).not.toMatch(/porter-env-|internal\.config/);
  });
});

describeWith('kustomize')('with patches', () => {
  test('texts follow after containers, variables and arguments are added before them', () => {
    const containers = [
      { name: 'first' },
      { name: 'manager', env: [{ name: 'A', value: 'b' }], args: ['-v', '--db=db.kiln.svc:5432'] },
    ];

    const { args, env } = managerOf(kiln().overlay({ ...RENAME, patches: [podPatch({ containers })] }));

    expect(args).toEqual(['-v', '--db=dev-db.moved.svc:5432']);
    expect(env.map(({ value }) => value).slice(0, 2)).toEqual(['b', 'dev-tls']);
  });

  test('a text that was changed makes kustomize fail, and can be changed after relocate/', () => {
    const porter = baseOf(newPorter());
    const patch = jsonPatch({ kind: 'PorterConfig' }, '/spec/storage/0/config/url', 'mongodb://db.example.com/porter');
    porter.write('store.yaml', {
      apiVersion: 'builtin',
      kind: 'PatchTransformer',
      metadata: { name: 'store' },
      ...patch,
    });
    const argument = podPatch({ containers: [{ name: 'manager', args: ['--db=db.example.com:5432'] }] });

    expect(() => porter.overlay({ ...RENAME, patches: [patch] })).toThrow('/spec/storage/0/config/url');
    expect(() => kiln().overlay({ ...RENAME, patches: [argument] })).toThrow('unable to find field');
    const result = porter.overlay({ ...RENAME, transformers: ['../dist/relocate', 'store.yaml'] });
    expect(result.one('PorterConfig').spec.storage[0].config.url).toBe('mongodb://db.example.com/porter');
  });

  test('an image that was changed stays as it was patched', () => {
    const args = ['--db=db.kiln.svc:5432', '--helper-image=mine.example.com/helper:2'];
    const repository = jsonPatch({ kind: 'AgentConfig' }, '/spec/porterRepository', 'mine.example.com/agent');

    const result = kiln().overlay({ ...HELPER, patches: [podPatch({ containers: [{ name: 'manager', args }] })] });

    expect(result.one('Deployment').spec.template.spec.containers).toEqual([expect.objectContaining({ args })]);
    expect(
      baseOf(newPorter())
        .overlay({ patches: [repository] })
        .one('AgentConfig').spec.porterRepository,
    ).toBe('mine.example.com/agent');
  });

  test('that replace the annotations of every object add no object', () => {
    const base = kiln();

    const { objects } = base.overlay({ patches: [jsonPatch({ name: '.*' }, '/metadata/annotations', { a: 'b' })] });

    expect(objects).toHaveLength(base.objects.length);
  });

  test('objects can be deleted, and replicas set by the name in the base', () => {
    const patch = '{$patch: delete, apiVersion: v1, kind: Any, metadata: {name: any}}';
    const patches = ['Certificate', 'Service', 'ValidatingWebhookConfiguration'].map((kind) => ({
      target: { kind },
      patch,
    }));

    const result = baseOf(newOperator(loadSource(WIDGET))).overlay({
      ...RENAME,
      patches,
      replicas: [{ name: 'widget-controller', count: 3 }],
    });

    expect(result.one('Deployment').spec.replicas).toBe(3);
  });
});

describeWith('kustomize', 'kubectl').each(['kustomize', 'kubectl'] as const)('with %s', (program) => {
  const AWKWARD = [
    'a\nb\n',
    ' a \n\n\tb\r\n',
    `{"a": 'b\\n'}`,
    'a: b # c',
    '<a>&b',
    'é😀\u2028\x01',
    '*',
    'x '.repeat(90),
  ];
  const holding = (word) => AWKWARD.flatMap((text) => [`${text} ${word}`, `${word} ${text}`]);

  test.each([
    ['image=example.com/helper:1', 'image=mirror.example.com/helper:1'],
    ['db.kiln.svc', 'dev-db.moved.svc'],
  ])('%s follows in any text, however YAML and JSON spell it', (before, after) => {
    const podOf = (texts) => ({
      containers: [
        { name: 'a', image: 'a', args: texts, env: texts.map((value, index) => ({ name: `V${index}`, value })) },
      ],
    });
    const objectsWith = (texts) => [
      { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'it', namespace: 'kiln' }, data: { ...texts } },
      { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'it', namespace: 'kiln' }, spec: podOf(texts) },
    ];
    const base = baseOf(newOperator({ objects: [...objectsOf(KILN), ...objectsWith(holding(before))] }));

    const result = base.overlay({ ...RENAME, ...HELPER }, program);

    expect([result.one('ConfigMap').data, result.one('Pod').spec]).toEqual([
      { ...holding(after) },
      podOf(holding(after)),
    ]);
  });

  test('a prefix that makes the name of a Service too long fails the build', () => {
    const name = 'a'.repeat(59);
    const base = kiln(`{apiVersion: v1, kind: Service, metadata: {name: ${name}, namespace: kiln}, spec: {}}`);

    expect(base.overlay({ namePrefix: 'dev-' }, program).one('Service', `dev-${name}`)).toEqual({
      ...base.one('Service', name),
      metadata: { name: `dev-${name}`, namespace: 'kiln' },
    });
    expect(() => base.overlay({ namePrefix: 'prod-' }, program)).toThrow(`${name}-may-have-at-most-63-characters`);
  });

  describe('an overlay of an overlay', () => {
    const first = { resources: ['../../dist'], transformers: ['../../dist/relocate'], namespace: 'first' };

    test.each([newPorter, () => newOperator(loadSource(WIDGET))])('may list relocate/ again', (operator) => {
      const base = baseOf(operator());
      base.write('first/kustomization.yaml', first);

      const { objects } = base.overlay({ resources: ['first'], ...RENAME }, program);

      expect(objects).toEqual(base.overlay(RENAME, program).objects);
    });

    test('still fails on a text that it has changed', () => {
      const base = baseOf(newPorter());
      base.write('first/kustomization.yaml', first);
      const patches = [jsonPatch({ kind: 'PorterConfig' }, '/spec/storage/0/config/url', 'mongodb://db.example.com')];

      expect(() => base.overlay({ resources: ['first'], patches }, program)).toThrow('/spec/storage/0/config/url');
    });
  });
});

describeWith('kustomize')('images', () => {
  test.each([
    [{ newName: 'mirror.example.com:5000/a/agent' }, 'mirror.example.com:5000/a/agent:v1.1.0'],
    [{ newTag: 'v1.2.0' }, 'ghcr.io/getporter/porter-agent:v1.2.0'],
    [{ newTag: 'v1.2.0', digest: 'sha256:ab' }, 'ghcr.io/getporter/porter-agent:v1.2.0@sha256:ab'],
    [{ digest: 'sha256:ab' }, 'ghcr.io/getporter/porter-agent@sha256:ab'],
  ])('%j reaches one whose name and tag are in two fields', (change, want) => {
    const images = [{ name: 'ghcr.io/getporter/porter-agent', ...change }];

    const { spec } = baseOf(newPorter()).overlay({ images }).one('AgentConfig');

    expect(`${spec.porterRepository}:${spec.porterVersion}`).toBe(want);
  });
});

describeWith('kustomize', 'kubectl')('the selectors of pods that are not in the output', () => {
  const FOREIGN = `
{apiVersion: v1, kind: Service, metadata: {name: bare, namespace: kiln}, spec: {ports: [{port: 80}]}}
---
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: it, namespace: kiln}, spec: {podSelector: {matchLabels: {app: kiln}}, ingress: [{from: [{podSelector: {matchLabels: {app: prometheus}}}]}]}}`;

  test.each([
    ['kustomize', { commonLabels: { team: 'a' } }],
    ['kubectl', { labels: [{ pairs: { team: 'a' }, includeSelectors: true }] }],
  ] as const)('get no labels from %s and %j', (program, labels) => {
    const result = kiln(FOREIGN).overlay(labels, program);

    expect(result.one('Service', 'bare').spec.selector).toBeUndefined();
    expect(result.one('NetworkPolicy').spec).toEqual({
      podSelector: { matchLabels: { app: 'kiln', team: 'a' } },
      ingress: [{ from: [{ podSelector: { matchLabels: { app: 'prometheus' } } }] }],
    });
    expect(result.one('NetworkPolicy').metadata.annotations).toBeUndefined();
  });

  test.each([{ app: 'scraper' }, { app: 'prometheus', tier: 'main' }])('can be patched to %j', (matchLabels) => {
    const patches = [jsonPatch({ kind: 'NetworkPolicy' }, '/spec/ingress/0/from/0/podSelector', { matchLabels })];

    const result = kiln(FOREIGN).overlay({ ...RENAME, labels: [{ pairs: { team: 'a' } }], patches });

    expect(result.one('NetworkPolicy').spec.ingress).toEqual([{ from: [{ podSelector: { matchLabels } }] }]);
  });
});

describeWith('kustomize')('an install with objects in other namespaces', () => {
  test('leaves them there, and they refer to the moved operator', () => {
    const base = kiln(`
{apiVersion: v1, kind: ServiceAccount, metadata: {name: kiln, namespace: kiln}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: reader, namespace: kube-system}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: theirs}, subjects: [{kind: ServiceAccount, name: kiln, namespace: kiln}, {kind: ServiceAccount, name: default, namespace: other}]}`);

    const { metadata, subjects } = base.overlay(RENAME).one('RoleBinding');

    expect(metadata.namespace).toBe('kube-system');
    expect(subjects.map(({ namespace, name }) => `${namespace}/${name}`)).toEqual(['moved/dev-kiln', 'other/default']);
  });

  test("whose names repeat is moved by the README's patch", () => {
    const operator = newPorter({ namespaces: [{ name: 'team-a', server: true }, 'team-b'] });
    const base = baseOf(operator);
    const patch = /patch: '(.*)'/.exec(base.file('relocate/README.md'))[1].replace('NEW', 'moved');

    const { objects } = base.overlay({ patches: [{ target: { namespace: SYSTEM }, patch }] });

    expect(() => base.overlay({ namespace: 'moved' })).toThrow('ID conflict');
    expect(new Set(objects)).toEqual(new Set(operator.render({ namespace: 'moved' }).objects));
  });
});

describeWith('kustomize')('the halves of split/', () => {
  test('are bases, which still fit together after each is overlaid alone', () => {
    const base = baseOf(newOperator({ ...loadSource(WIDGET), scope: 'namespaced' }));
    const half = (name, changes = {}) =>
      base.build({
        resources: [`../dist/split/${name}`],
        transformers: [`../dist/split/${name}/relocate`],
        ...changes,
      });

    const [admin, tenant] = [half('admin', RENAME), half('tenant', RENAME)];

    for (const name of ['admin', 'tenant']) {
      expect(half(name).objects).toEqual(objectsOf(base.file(`split/${name}.k8s.yaml`)));
    }
    const { service } = admin.one('ValidatingWebhookConfiguration').webhooks[0].clientConfig;
    expect(service).toMatchObject({ name: tenant.one('Service').metadata.name, namespace: 'moved' });
    expect(admin.one('Certificate').spec.dnsNames).toContain('dev-widget-webhook.moved.svc');
  });

  test('can be listed in one overlay, each with its relocate/', () => {
    const base = baseOf(newOperator({ ...loadSource(WIDGET), scope: 'namespaced' }));
    const resources = ['../dist/split/admin', '../dist/split/tenant'];
    const before = base.build({ resources }).objects;

    const after = base.build({
      resources,
      transformers: resources.map((one) => `${one}/relocate`),
      ...everything(before),
    });

    expect(faultsOf(before, after.objects)).toEqual([]);
  });

  test("give Porter's account the rights of both", () => {
    const base = baseOf(newPorter({ scope: 'namespaced' }));

    const subjects = ['admin', 'tenant']
      .flatMap((name) =>
        base
          .build({ resources: [`../dist/split/${name}`], transformers: [`../dist/split/${name}/relocate`], ...RENAME })
          .all('RoleBinding'),
      )
      .flatMap((binding) => binding.subjects.map(({ namespace, name }) => `${namespace}/${name}`));

    expect(new Set(subjects)).toEqual(new Set([`moved/dev-${MANAGER}`, 'moved/dev-porter-agent']));
  });
});

describeWith('kustomize')('the bases of ordered/', () => {
  const instance =
    '{apiVersion: example.com/v1, kind: Widget, metadata: {name: it, namespace: widget-system}, spec: {serviceName: widget-webhook}}';
  const widget = (scope) => () =>
    newOperator({
      objects: [...loadSource(WIDGET).objects, ...objectsOf(instance)],
      scope,
      accept: [{ rule: 'custom-resource-invalid', reason: 'The field is made up.' }],
    });

  test.each([
    ['an operator with an instance', widget('cluster')],
    ['a tenant', widget('namespaced')],
    ["Porter's tenant", () => newPorter({ scope: 'namespaced' })],
  ])('of %s still fit together after each is overlaid alone', (_, operator) => {
    const base = baseOf(operator());
    const files = base.paths.filter((path) => /^ordered.*\.k8s\.yaml$/.test(path));
    const before = files.flatMap((path) => objectsOf(base.file(path)));

    const after = files
      .map((path) => `../dist/${dirname(path)}`)
      .flatMap(
        (one) => base.build({ resources: [one], transformers: [`${one}/relocate`], ...everything(before) }).objects,
      );

    expect([files.length > 1, after.length, faultsOf(before, after)]).toEqual([true, before.length, []]);
  });
});

describe('what cannot follow', () => {
  test('is a warning where it is certain, which does not show the Secret', () => {
    const url = Buffer.from('postgres://me:hunter2@db.kiln.svc').toString('base64');

    const base = kiln(`{apiVersion: v1, kind: Secret, metadata: {name: dsn, namespace: kiln}, data: {url: "${url}"}}`, {
      accept: [{ rule: 'secret-in-output', reason: 'It is made up.' }],
    });

    expect(base.warned('overlay-cannot-update')).toEqual([
      expect.stringMatching(/^Secret.kiln.dsn data.url: .*Service.kiln.db/),
    ]);
    expect(base.warnings + base.file('relocate/README.md')).not.toContain('hunter2');
  });

  test('is in the README where it is a guess', () => {
    const base = kiln('{apiVersion: v1, kind: ConfigMap, metadata: {name: it, namespace: kiln}, data: {backend: db}}');

    expect(base.file('relocate/README.md')).toMatch(/ConfigMap.kiln.it data.backend: .*Service.kiln.db/);
    expect(base.warned('overlay-cannot-update')).toEqual([]);
  });

  test("a tenant's namespace in the name of a cluster-scoped object is in the README", () => {
    expect(baseOf(newPorter({ scope: 'namespaced' })).file('relocate/README.md')).toMatch(
      /ClusterRole.*aggregate.*admin metadata.name: .*prefix/,
    );
  });

  test('a ConfigMap that nothing refers to is in the README, until its name is fixed', () => {
    const settings = '{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: kiln}}';
    const listed = (props) =>
      kiln(settings, props)
        .file('relocate/README.md')
        .match(/\w+(?=: nothing refers to it)/g);

    expect(listed({})).toEqual(['settings']);
    expect(listed({ fixedNames: [{ kind: 'ConfigMap', name: 'settings' }] })).toBeNull();
  });

  test('a fixed name that matches nothing is reported', () => {
    expect(
      kiln('', { fixedNames: [{ kind: 'Service', name: 'bd' }] })
        .warned('fixed-name-unused')
        .join(),
    ).toContain("'bd'");
  });
});
