/** What upgrade notes lead with: versions, settings, and what is accepted and does not work. */
import { makeOperator } from '../../lib/build/operator';
import { formatText } from '../../lib/review/report/format';
import { reviewObjects, reviewParts } from '../../lib/review/review';
import { binding, changed, crd, deployment, inApp, object, role, rule, said } from './fixtures';

const rulesOf = (before, after) => said(before, after).map((text) => text.split(':')[0]);

test.each([
  ['1.4.0', '1.3.9', ['downgrade']],
  ['v1.4.0', 'v1.4.0-rc.1', ['downgrade']],
  ['18.2.4', '19.2.0', ['major-version']],
  ['16-alpine', '17-alpine', ['major-version']],
  ['1.4.0', 'latest', ['image-unpinned']],
  ['1.9.0', '1.10.0', []],
  ['1.4.0', '1.4.0-alpine', []],
  ['2024.12.1', '2025.1.0', []],
  ['9f3ab12', '1234567', []],
])('an image from %s to %s gives %j', (from, to, rules) => {
  const [before, after] = [from, to].map((tag) => [deployment({ image: `example.com/a:${tag}` })]);

  expect(rulesOf(before, after)).toEqual(rules);
});

test('a new workload is risky, and a renamed one is compared with its old self', () => {
  const renamed = changed(deployment({ name: 'renamed', args: ['--a'] }), (copy) => (copy.metadata.name = 'b'));

  expect(rulesOf([deployment()], [deployment(), renamed])).toEqual(['workload-added']);
  expect(rulesOf([deployment()], [renamed])).toEqual([]);
  expect(said([deployment()], [renamed], 'setting-changed')).toEqual([
    'setting-changed: container renamed: --a set to true',
  ]);
});

test('a lost wildcard is risky, unless its subject goes too', () => {
  const side = (resources) => [role('r', [rule('get', resources)]), binding('b', 'ClusterRole/r')];

  expect([rulesOf(side('*'), side('pods')), rulesOf(side('*'), [])]).toEqual([['permission-lost'], []]);
});

test('a wildcard that goes with its CRD is no finding of its own', () => {
  const side = (...rules) => [role('r', [rule('get', 'pods'), ...rules]), binding('b', 'ClusterRole/r')];

  expect(rulesOf([crd([]), ...side(rule('*', 'widgets', 'example.com'))], side())).toEqual(['crd-removed']);
});

test('a probe that calls another host is a privilege', () => {
  const probed = (host) => [deployment({ readinessProbe: { tcpSocket: { host, port: 80 } } })];

  expect(rulesOf(probed(undefined), probed('example.com'))).toEqual(['pod-privilege']);
});

describe('settings', () => {
  const config = (name, text) => inApp('v1', 'ConfigMap', name, { data: { file: text } });

  test('a flag goes from old to new among others that come and go, before one line for the image', () => {
    const side = (tag, args) => {
      const image = `example.com/a:1.${tag}`;
      return [deployment({ image, args }, { initContainers: [{ name: 'init', image }] })];
    };
    const text = formatText(reviewObjects(side(1, ['--gone', '--level', 'info']), side(2, ['--level=debug'])));

    expect(text).toMatch(/--gone removed[^]*--level "info" -> "debug"[^]*image-changed/);
    expect(text.match(/a:1\.2/g)).toHaveLength(1);
  });

  test.each([
    ['log:\n  level: info\nport: 1\n', 'log:\n  level: debug\nport: 1\n', 'log.level'],
    ['# a\nlevel = info\nport=1\n', 'level = debug\nport=1\n', 'level'],
  ])('a key in %j is named, also where the ConfigMap is named after its content', (before, after, key) => {
    expect(said([config('c-7g4k2m9bh5', before)], [config('c-t8d6f2c4kk', after)], 'setting-changed')).toEqual([
      `setting-changed: file: ${key} "info" -> "debug"`,
    ]);
  });

  test('a waiver of the finding that an earlier release gave still applies', () => {
    const [before, after] = [1, 2].map((value) => [deployment({ args: [`--a=${value}`] })]);

    for (const waiver of [{ id: 'field-changed:74ad44264d08' }, { rule: 'field-changed', object: 'Deployment/a' }]) {
      const waivers = [{ ...waiver, reason: 'a', place: 'w' }];
      expect(reviewObjects(before, after, { waivers })).toMatchObject({ verdict: 'none', unusedWaivers: [] });
    }
  });
});

test("a release's step, its declared changes and a new warning are told", () => {
  const warning = { id: 'secret-in-output', place: 'a', cause: 'it leaks', remedy: 'leave it out' };
  const part = (version, warnings) => [
    {
      folder: '.',
      objects: [deployment()],
      releases: [{ name: 'kiln', version, changes: ['Removed: the oven'], link: 'https://example.com' }],
      warnings,
    },
  ];
  const judged = (before, after) => reviewParts(before, after).get('.');
  const rules = (before, after) => judged(before, after).findings.map(({ severity, rule }) => `${severity} ${rule}`);

  expect(rules(part('1.1.0', [warning]), part('1.0.0', [warning]))).toEqual(['risky downgrade']);
  expect(rules(part('1.0.0', []), part('1.0.0', [warning]))).toEqual(['risky warning-added']);
  expect(rules(part('1.0.0', []), part('1.0.0', [{ ...warning, stops: true }]))).toEqual(['breaking stop-added']);
  expect(judged(part('1.0.0', []), part('1.1.0', [])).notes).toEqual([
    'kiln 1.0.0 -> 1.1.0: see https://example.com',
    'kiln declares: Removed: the oven',
  ]);
});

describe('what one install shows', () => {
  const ports = [{ name: 'web', containerPort: 8081 }];
  const INSTALL = {
    manager: deployment(
      { ports, args: [], readinessProbe: { httpGet: { port: 'web' } } },
      { serviceAccountName: 'manager' },
    ),
    account: inApp('v1', 'ServiceAccount', 'manager'),
    role: role('r', [rule('get', 'pods')]),
    binding: binding('b', 'ClusterRole/r'),
    service: inApp('v1', 'Service', 'a', {
      metadata: { labels: { app: 'a' } },
      spec: { selector: { app: 'a' }, ports: [{ name: 'metrics', port: 443, targetPort: 8081 }] },
    }),
    monitor: inApp('monitoring.coreos.com/v1', 'ServiceMonitor', 'a', {
      spec: { selector: { matchLabels: { app: 'a' } }, endpoints: [{ port: 'metrics' }] },
    }),
  };
  const container = (i) => i.manager.spec.template.spec.containers[0];
  const built = (install) =>
    makeOperator({ objects: Object.values(install), warnings: [] }, { name: 'a' })
      .render()
      .warnings.filter(({ id }) => /(lease|port)-missing|cut-off/.test(id))
      .map(({ id, stops }) => `${stops ? 'breaking' : 'risky'} ${id}`);

  test.each<[string, (install) => unknown]>([
    ['breaking lease-missing', (i) => container(i).args.push('--leader-elect')],
    ['breaking probe-port-missing', (i) => (container(i).ports[0].name = 'other')],
    ['risky probe-port-missing', (i) => container(i).args.push('--health-probe-bind-address', ':9440')],
    ['risky monitor-port-missing', (i) => (i.service.spec.ports[0].name = 'https')],
  ])('a review and a build both give %s', (expected, change) => {
    const after = changed(INSTALL, change);
    const [{ severity, rule }] = reviewObjects(Object.values(INSTALL), Object.values(after)).findings;

    expect([`${severity} ${rule}`, ...built(after), ...built(INSTALL)]).toEqual([expected, expected]);
  });

  test('a lease that is granted by its name is enough', () => {
    const granted = changed<any>(INSTALL, (i) => {
      container(i).args.push('--leader-elect=true');
      i.role.rules.push(rule('get update', 'leases', 'coordination.k8s.io', { resourceNames: ['a'] }));
    });

    expect(built(granted)).toEqual([]);
  });

  test('a NetworkPolicy cuts off the webhook in a first install', () => {
    const webhooks = [{ name: 'a.example.com', clientConfig: { service: { name: 'a', namespace: 'app' } } }];
    const install = {
      ...INSTALL,
      webhook: object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', 'a', { webhooks }),
      policy: inApp('networking.k8s.io/v1', 'NetworkPolicy', 'deny', { spec: { podSelector: {} } }),
    };

    expect(built(install)).toEqual(['risky webhook-cut-off']);
    expect(rulesOf([], Object.values(install))).toContain('webhook-cut-off');
  });
});
