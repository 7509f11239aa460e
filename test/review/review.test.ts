import fc from 'fast-check';
import { OpsynthError } from '../../lib/base/errors';
import { at, clone, equal, type JsonObject } from '../../lib/base/json';
import { nameOf, type Manifest } from '../../lib/kube/object/manifest';
import type { Review } from '../../lib/review/finding';
import { formatGithub, formatJson, formatText } from '../../lib/review/report/format';
import { formatMarkdown } from '../../lib/review/report/markdown';
import { reviewObjects } from '../../lib/review/review';
import { runsOf } from '../support/tools';
import { binding, changed, crd, deployment, inApp, object, role, rule, said, version } from './fixtures';

const configMap = (data) => inApp('v1', 'ConfigMap', 'c', { data });
const schema = {
  type: 'object',
  required: ['a'],
  properties: { a: { type: 'array', items: { type: 'string', enum: ['x'], maxLength: 3 } } },
};

const OBJECTS = [
  object('v1', 'Namespace', 'app'),
  crd([version('v1', schema), version('v2', schema, { subresources: { status: {} } })]),
  role('r', [rule('get list', 'pods', '', { resourceNames: ['a'] })], undefined, {
    aggregationRule: { clusterRoleSelectors: [{ matchLabels: { a: 'b' } }] },
  }),
  binding('b', 'ClusterRole/r'),
  configMap({ a: 'b' }),
  inApp('v1', 'Secret', 's', { data: { a: 'YQ==' } }),
  inApp('v1', 'Service', 's', {
    spec: { type: 'LoadBalancer', loadBalancerSourceRanges: ['10.0.0.0/8'], ports: [{ port: 80 }] },
  }),
  deployment({
    args: ['a', 'b'],
    env: [{ name: 'A', value: 'a' }],
    ports: [{ containerPort: 80 }],
    securityContext: { capabilities: { add: ['A'] } },
  }),
  inApp('networking.k8s.io/v1', 'NetworkPolicy', 'p', {
    spec: { podSelector: {}, ingress: [{ from: [{ ipBlock: { cidr: '10.0.0.0/8' } }], ports: [{ port: 1 }] }] },
  }),
  object('admissionregistration.k8s.io/v1', 'MutatingWebhookConfiguration', 'w', {
    webhooks: [
      {
        name: 'h',
        namespaceSelector: { matchLabels: { a: 'b' } },
        rules: [{ operations: ['CREATE'], apiGroups: [''], apiVersions: ['v1'], resources: ['pods'] }],
      },
    ],
  }),
  inApp('example.com/v1', 'Widget', 'w', { spec: { a: ['x'] } }),
];

function pathsOf(value, path = []) {
  return [
    path,
    ...(typeof value === 'object' ? Object.keys(value).flatMap((key) => pathsOf(value[key], [...path, key])) : []),
  ];
}

test('equal sides have no finding, whatever the order of objects and keys', () => {
  const reversed = OBJECTS.map(
    (item) => Object.fromEntries(Object.entries(clone(item)).reverse()) as Manifest,
  ).reverse();

  expect(reviewObjects(OBJECTS, reversed)).toMatchObject({ verdict: 'none', findings: [] });
});

test('any value in any field gives a finding or an error on that object, and never a fault', () => {
  const places = OBJECTS.flatMap((item, index) =>
    pathsOf(item)
      .filter(([first]) => first && !['apiVersion', 'kind', 'metadata'].includes(first))
      .map((path) => ({ index, path })),
  );
  const values = fc.oneof(
    fc.constantFrom(undefined, null, {}, [], [null], '*', '__proto__', 0, true, 2n ** 60n, { toString: 1 }, [
      { name: { toString: 1 } },
    ]),
    fc.jsonValue({ maxDepth: 2 }),
  );
  fc.assert(
    fc.property(fc.constantFrom(...places), values, fc.boolean(), ({ index, path }, value, forwards) => {
      const edited = clone(
        changed(OBJECTS[index], (copy) => ((at(copy, ...path.slice(0, -1)) as JsonObject)[path.at(-1)] = value)),
      );
      const other = OBJECTS.with(index, edited);
      let review: Review;
      try {
        review = forwards ? reviewObjects(OBJECTS, other) : reviewObjects(other, OBJECTS);
      } catch (error) {
        if (!(error instanceof OpsynthError)) throw error;
        return expect(error.problem.place).toContain(nameOf(edited));
      }

      expect(review.findings.some(({ object: name }) => name === nameOf(edited))).toBe(!equal(edited, OBJECTS[index]));
      expect(JSON.parse(formatJson(review)).findings).toHaveLength(review.findings.length);
      formatMarkdown(review);
    }),
    { seed: 8, numRuns: runsOf(2000) },
  );
});

test('each changed flag and variable is one finding', () => {
  const before = deployment({
    args: ['--a=1', '--b'],
    env: [
      { name: 'A', value: '1' },
      { name: 'B', value: '1' },
    ],
  });
  const after = deployment({
    args: ['--a=2', '--b'],
    env: [
      { name: 'C', value: '1' },
      { name: 'B', value: '2' },
    ],
  });

  expect(said([before], [after], 'setting-changed')).toEqual([
    'setting-changed: container main: --a "1" -> "2"',
    'setting-changed: container main: A removed (was "1")',
    'setting-changed: container main: B "1" -> "2"',
    'setting-changed: container main: C set to "1"',
  ]);
});

test('of a long text, the lines that differ are shown', () => {
  const text = (level) => [configMap({ config: `${'same line\n'.repeat(100)}level: ${level}\n` })];

  expect(said(text('info'), text('debug'), 'field-changed')).toEqual([
    'field-changed: data.config loses 1 line "level: info" and gains 1 line "level: debug"',
  ]);
});

test('removals that lose data are breaking, and come first', () => {
  const { findings } = reviewObjects(
    [configMap({}), inApp('v1', 'PersistentVolumeClaim', 'data'), OBJECTS[0], OBJECTS[1]],
    [],
  );

  expect(findings.map(({ severity, object: name }) => `${severity} ${name}`)).toEqual([
    'breaking CustomResourceDefinition/widgets.example.com',
    'breaking Namespace/app',
    'breaking PersistentVolumeClaim/app/data',
    'info ConfigMap/app/c',
  ]);
});

test.each([
  ['Delete', 'breaking'],
  ['Retain', 'info'],
])('removing a StatefulSet whose claims have the policy %s is %s', (whenDeleted, verdict) => {
  const spec = { persistentVolumeClaimRetentionPolicy: { whenDeleted } };

  expect(reviewObjects([inApp('apps/v1', 'StatefulSet', 's', { spec })], []).verdict).toBe(verdict);
});

describe('ids', () => {
  const idOf = (verbs, ...others) => {
    const { findings } = reviewObjects(
      [],
      [...others, role('r', [rule(verbs, 'secrets')]), binding('b', 'ClusterRole/r')],
    );
    return findings.find(({ rule: name }) => name === 'permission-gained').id;
  };

  test('stay as they are, since waiver files hold them', () => {
    expect(idOf('get list')).toBe('permission-gained:a450d8fcf94c');
    expect(idOf('list get', configMap({}))).toBe(idOf('get list'));
  });

  test('differ for a wider change', () => {
    expect(idOf('get list watch')).not.toBe(idOf('get list'));
  });
});

describe('the values of Secrets', () => {
  const base64 = (text) => Buffer.from(text).toString('base64');
  const secret = (value, rest = {}) => inApp('v1', 'Secret', 's', { data: { a: base64(value) }, ...rest });
  const annotated = (manifest, key, value) =>
    changed(manifest, (copy) => (copy.metadata.annotations = { [key]: value }));
  const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

  test.each<[string, (value: string) => Manifest[]]>([
    ['data', (value) => [secret(value)]],
    ['stringData', (value) => [inApp('v1', 'Secret', 's', { stringData: { a: value } })]],
    ['data of the wrong shape', (value) => [inApp('v1', 'Secret', 's', { data: [{ name: value }] })]],
    ['an immutable Secret', (value) => [secret(value, { immutable: true })]],
    [
      'its last-applied annotation',
      (value) => [annotated(secret('other'), LAST_APPLIED, JSON.stringify({ data: { a: base64(value) } }))],
    ],
    ['any annotation of it', (value) => [annotated(secret('other'), 'note', value)]],
    ["another object's last-applied annotation", (value) => [annotated(configMap({}), LAST_APPLIED, value)]],
    [
      'a Secret inside another object',
      (value) => [inApp('example.com/v1', 'Template', 't', { objects: [secret(value)] })],
    ],
    ['a Secret inside a text', (value) => [configMap({ manifest: `kind: Secret\nstringData:\n  a: ${value}\n` })]],
    ['a copy in an argument', (value) => [secret(value), deployment({ args: [`--url=db://me:${value}@db`] })]],
    ['a copy in a default', (value) => [secret(value), crd([version('v1', { type: 'string', default: value })])]],
    [
      'a copy in a default, which is long and has a quote',
      (value) => [secret(`${value}"`.repeat(200)), crd([version('v1', { default: `${value}"`.repeat(200) })])],
    ],
    [
      'a copy in the address of an Ingress',
      (value) => [
        secret(value),
        inApp('networking.k8s.io/v1', 'Ingress', 'i', {
          spec: { rules: [{ http: { paths: [{ path: `/${value}` }] } }] },
        }),
      ],
    ],
    [
      "a copy in a webhook's condition",
      (value) => [
        secret(value),
        object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', 'w', {
          webhooks: [{ name: 'h', matchConditions: [{ expression: `a != '${value}'` }] }],
        }),
      ],
    ],
    [
      'an indented copy of several lines',
      (value) => [
        secret(`first ${value}\nlast ${value}\n`),
        configMap({ a: `key: |\n  first ${value}\n  last ${value}\n` }),
      ],
    ],
    [
      'a template of a Secret that has no metadata',
      (value) => [inApp('example.com/v1', 'Template', 't', { spec: { kind: 'Secret', stringData: { a: value } } })],
    ],
    ...[
      'DB_PASSWORD',
      'DB_PASS',
      'MYSQL_PWD',
      'PGPASSWORD',
      'GITHUB_TOKEN_RO',
      'SECRET_KEY_BASE',
      'API-KEY',
      'licenseKey',
      'REDISCLI_AUTH',
      'GITHUB_PAT',
      'SSH_KEY',
    ].map((name): [string, (value: string) => Manifest[]] => [
      `the variable ${name}`,
      (value) => [deployment({ env: [{ name, value }] })],
    ]),
    ['a flag', (value) => [deployment({ args: [`--db-password=two ${value}`] })]],
    ['the word after a flag', (value) => [deployment({ args: ['--token', value, '--fast'] })]],
    ['a flag in a script', (value) => [deployment({ args: ['-c', `PW='a ${value}' run --api-key ${value} --fast`] })]],
    ['a URL', (value) => [deployment({ env: [{ name: 'DB', value: `postgres://me:${value}@db/a?token=${value}` }] })]],
    [
      'a header',
      (value) => [deployment({ livenessProbe: { httpGet: { httpHeaders: [{ name: 'Authorization', value }] } } })],
    ],
    ['a login', (value) => [deployment({ args: ['-u', `me:${value}`, `curl --user me:${value}`] })]],
    ['XML', (value) => [configMap({ a: `<db><password>${value}</password></db>` })]],
    [
      'lists and mappings of a custom resource',
      (value) => {
        const spec = { tokens: [value], passwords: { me: value }, password: { value }, set: [{ key: 'token', value }] };
        return [inApp('example.com/v1', 'Widget', 'w', { spec })];
      },
    ],
    ['a key of a ConfigMap', (value) => [configMap({ 'admin-password': value })]],
    [
      'a file in a ConfigMap',
      (value) => [configMap({ a: `user: me\npassword: ${value}\nprivateKey: |\n  ${value}\n  ${value}\n` })],
    ],
    ['JSON in a ConfigMap', (value) => [configMap({ a: JSON.stringify({ clientSecret: value }) })]],
    [
      'a field of a custom resource',
      (value) => [inApp('example.com/v1', 'Widget', 'w', { spec: { db: { password: value } } })],
    ],
    ['the default of a field', (value) => [crd([version('v1', { properties: { password: { default: value } } })])]],
  ])('never show: %s', (_name, objectsWith) => {
    const values = ['swordfish-one', 'swordfish-two'];
    const [before, after] = values.map(objectsWith);
    const emptied = after.map(({ apiVersion, kind, metadata: { name, namespace } }) => ({
      apiVersion,
      kind,
      metadata: { name, namespace },
    }));
    for (const review of [
      reviewObjects(before, after),
      reviewObjects([], after),
      reviewObjects(emptied, after),
      reviewObjects(after, emptied),
    ]) {
      const output =
        formatText(review, { all: true }) + formatJson(review) + formatMarkdown(review) + formatGithub(review);

      expect(review.findings).not.toEqual([]);
      expect(output).not.toMatch(new RegExp(`swordfish|${base64('swordfish')}`));
    }
  });

  test.each([
    '--token-file=/a',
    '--secret-name=a',
    '--passthrough=a',
    '--use-token=true',
    '--key=a',
    '--tls-key=/a/tls.key',
    '--user=1:1',
  ])('do not include %s', (arg) => {
    expect(said([deployment({ args: [] })], [deployment({ args: [arg] })], 'setting-changed').join()).toContain(
      arg.replace(/=(.*)/, ' set to "$1"'),
    );
  });

  test('are not taken for equal once they are hidden', () => {
    const side = (value) => [secret(value), configMap({ a: `user: me\npass: ${value}\n` })];

    expect(said(side('swordfish-one'), side('swordfish-two'), 'field-changed')[0]).toBe(
      'field-changed: data.a changed (the value is hidden)',
    );
  });

  test('do not reach an id, from which a short one could be guessed', () => {
    const [first, second] = ['b', 'c'].map((value) => reviewObjects([secret('a')], [secret(value)]).findings);

    expect(first).toEqual(second);
    expect(first[0].message).toBe('data.a changed (the value is hidden)');
  });
});
