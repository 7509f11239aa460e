import { join } from 'node:path';
import { loadSource } from '../../../lib/api';
import { parseYaml } from '../../../lib/base/yaml/read';
import { scratch } from '../../support/files';
import { newOperator, objectsOf, view, WIDGET } from '../../support/operators';
import { chartsOf, describeHelm, expectSameObjects, helm, helmOk, HELMS, valuesFile, type Helm } from './support';

const source = loadSource(WIDGET);
const widget = (more = '', props = {}) =>
  newOperator({ ...source, objects: [...source.objects, ...objectsOf(more)], name: 'widget', ...props });
const renderer =
  (chart) =>
  (values: object = {}, version: Helm = 'helm4') =>
    view({ objects: chart.template(version, 'widget-system', `--values=${valuesFile(values)}`) });
const podOf = (objects) => objects.one('Deployment').spec.template.spec;
const managerOf = (objects) => podOf(objects).containers[0];
const fileOf = ({ main }, path: string): any => [...parseYaml(main.files.get(path), path)][0].value;

describeHelm("a maintainer's own values", () => {
  const args = ['--leader-elect', '--workers', '4', '--metrics=:8080', '--home=widget-system'];
  const operator = () => widget('', { podTemplate: { spec: { containers: [{ name: 'manager', args }] } } });
  const values = {
    'leader.enabled': { flag: '--leader-elect' },
    workers: { flag: '--workers' },
    'metrics.address': { flag: '--metrics' },
    home: { flag: '--home' },
    'log-level': { flag: '--log-level', schema: { enum: ['info', 'debug'] }, description: 'How much to log.' },
    operandImage: { env: 'RELATED_IMAGE_WIDGET' },
    timeout: { env: 'TIMEOUT' },
    'service.type': { object: 'Service/widget-webhook', field: '/spec/type' },
    'service.annotations': { object: 'Service/widget-webhook', field: '/metadata/annotations' },
    'service.labels': { object: 'Service/widget-webhook', field: '/metadata/labels' },
    'service.affinity': {
      object: 'Service/widget-webhook',
      field: '/spec/sessionAffinityConfig/clientIP/timeoutSeconds',
    },
    port: { field: '/spec/template/spec/containers/0/ports/0/containerPort' },
    initContainers: { field: '/spec/template/spec/initContainers/-' },
    'rbac.extraRules': { object: 'Role/widget-leader-election', field: '/rules/-' },
    'webhook.enabled': {
      objects: ['*/widget-webhook', 'ValidatingWebhookConfiguration/*', 'Issuer/*'],
      env: 'WEBHOOKS',
    },
  };
  let chart: ReturnType<typeof chartsOf>;
  let render: ReturnType<typeof renderer>;
  beforeAll(() => {
    chart = chartsOf(operator(), { values });
    render = renderer(chart);
  });

  test.each(HELMS)("add labels to one object, ahead of the common ones but not of Helm's, with %s", (version) => {
    const labels = { team: 'mine', scrape: true, 'app.kubernetes.io/managed-by': 'me' };
    const { one } = render({ service: { labels }, commonLabels: { team: 'all', tier: 'a' } }, version);
    expect(one('Service', 'widget-webhook').metadata.labels).toMatchObject({
      team: 'mine',
      tier: 'a',
      scrape: 'true',
      'app.kubernetes.io/managed-by': 'Helm',
    });
    expect(one('Deployment', 'widget-controller').metadata.labels.team).toBe('all');
  });

  test.each(HELMS)('leave the chart equal to the YAML until they are set, with %s', (version) => {
    helmOk(version, ['lint', '--strict', chart.main.path]);
    expectSameObjects(render({}, version).objects, operator().render().objects, 'widget-system');
    expect(chart.warnings).toEqual([]);
  });

  test("have the source's settings as defaults", () => {
    expect(fileOf(chart, 'values.yaml')).toMatchObject({
      leader: { enabled: true },
      workers: 4,
      metrics: { address: ':8080' },
      'log-level': null,
      port: 9443,
      initContainers: [],
      webhook: { enabled: true },
    });
    expect(chart.main.files.get('README.md')).toContain('| `log-level` | `null` | How much to log. |');
  });

  test.each(HELMS)('set flags and variables, in the spelling of the source, with %s', (version) => {
    const given = { leader: { enabled: false }, workers: 1000000, metrics: { address: null }, home: '{{ x }}' };
    const manager = managerOf(
      render({ ...given, 'log-level': 'debug', timeout: 0, operandImage: null, extraArgs: ['-v'] }, version),
    );
    expect(manager.args).toEqual([
      '--leader-elect=false',
      '--workers',
      '1000000',
      '--home={{ x }}',
      '--log-level=debug',
      '-v',
    ]);
    expect(manager.env).toEqual([
      { name: 'WATCH_NAMESPACE', value: '' },
      { name: 'TIMEOUT', value: '0' },
    ]);
  });

  test('set fields, with the mappings on the way to them, and add to lists', () => {
    const rule = { apiGroups: [''], resources: ['pods'], verbs: ['get'] };
    const service = { type: 'NodePort', affinity: 60, annotations: { a: 1 } };
    const objects = render({
      service,
      port: 10250,
      initContainers: [{ name: 'i' }],
      rbac: { extraRules: [rule] },
      commonAnnotations: { a: 2, b: 2 },
    });
    expect(objects.one('Service', 'widget-webhook')).toMatchObject({
      metadata: { annotations: { a: '1', b: '2' } },
      spec: { type: 'NodePort', sessionAffinityConfig: { clientIP: { timeoutSeconds: 60 } } },
    });
    expect(podOf(objects)).toMatchObject({
      initContainers: [{ name: 'i' }],
      containers: [{ ports: [{ containerPort: 10250 }] }],
    });
    expect(objects.one('Role').rules).toEqual([...render().one('Role').rules, rule]);
  });

  test('turn a part off, with the volume that only it could fill', () => {
    const objects = render({ webhook: { enabled: false } });
    expect(['Service', 'Certificate', 'Issuer', 'ValidatingWebhookConfiguration'].flatMap(objects.all)).toEqual([]);
    expect([podOf(objects).volumes, managerOf(objects).volumeMounts]).toEqual([undefined, undefined]);
    expect(managerOf(objects).env).toContainEqual({ name: 'WEBHOOKS', value: 'false' });
    const volumes = [{ name: 'v', emptyDir: {} }];
    expect(podOf(render({ webhook: { enabled: false }, volumes })).volumes).toEqual(volumes);
  });

  test.each(['log-level=loud', 'port=high', 'webhook.enabled=no', 'service.typ=x'])(
    'are in the schema: %s is refused',
    (setting) => {
      expect(helm('helm4', ['template', chart.main.path, `--set=${setting}`]).stderr).toContain('schema');
    },
  );

  test('leave a setting that names the namespace in the template', () => {
    const other = chartsOf(widget(), { values: { leases: { flag: '--leader-election-namespace' } } });
    expect(fileOf(other, 'values.yaml').leases).toBeNull();
    const args = (...flags: string[]) => managerOf(view({ objects: other.template('helm4', 'a', ...flags) })).args;
    expect([args()[1], args('--set=leases=b')[1]]).toEqual([
      '--leader-election-namespace=a',
      '--leader-election-namespace=b',
    ]);
  });

  test("may give one of the chart's usual values another default", () => {
    const other = chartsOf(widget(), { values: { 'rbac.create': { default: false } } });
    expect(renderer(other)().all('Role')).toEqual([]);
  });
});

test('a part that another object needs is warned of', () => {
  const { warned } = chartsOf(widget(), { values: { served: { objects: ['Service/widget-webhook'] } } });
  expect(warned('helm-part-still-needed')).toContainEqual(
    expect.stringMatching(/^ValidatingWebhookConfiguration\/widget-validation: .*Service\/widget-webhook/),
  );
});

test.each([
  [{ a: { env: 'A', flag: '--a' } }, /2 of 'env', 'flag' and 'field'/],
  [{ a: { object: 'Service/widget-webhook' } }, /0 of 'env'/],
  [{ a: { env: 'A' }, b: { env: 'A' } }, /'a' sets A too/],
  [{ a: { flag: 'level' } }, /not a flag/],
  [{ a: { env: 'A', container: 'x' } }, /no container 'x'.*manager/],
  [{ a: { field: 'spec.type' } }, /not a JSON pointer/],
  [{ a: { field: '/spec/template/spec/containers/3/image' } }, /'3'/],
  [{ a: { field: '/spec/template/spec/containers/0/args' } }, /cannot replace/],
  [{ a: { field: '/spec/replicas/-' } }, /not a list/],
  [{ a: { objects: ['Service/widget-webhok'] } }, /did you mean 'Service\/widget-webhook'/],
  [{ a: { objects: ['Service/*'], default: 1 } }, /true or false/],
  [{ a: { default: 'x', schema: { enum: ['y'] } } }, /does not match its schema/],
  [{ resources: { env: 'A' } }, /has a value 'resources' already/],
  [{ 'resources.cpu': {} }, /has a value 'resources' already/],
  [{ 'a b': {} }, /cannot name a value/],
  [{ 'global.a': {} }, /cannot name a value/],
])('refuses the values %j', (values, message) => {
  expect(() => chartsOf(widget(), { values })).toThrow(message);
});

describeHelm("a maintainer's own files", () => {
  const MONITOR = `{{- if .Values.monitor.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "widget.fullname" . }}
  labels: {{- include "widget.labels" . | nindent 4 }}
data: {interval: {{ include "interval" . | quote }}}
{{- end }}
`;
  const folder = scratch({
    'templates/extra/monitor.yaml': `\uFEFF${MONITOR.replaceAll('\n', '\r\n')}`,
    'templates/_own.tpl': '{{ define "interval" }}{{ .Values.monitor.interval }}{{ end }}',
    'templates/NOTES.txt': 'Thank you.\n',
    'templates/.monitor.yaml.swp': '{{',
    'README.md': 'Widgets are *good*.\n',
  });
  const options = { templates: join(folder, 'templates'), readme: join(folder, 'README.md') };
  const values = { 'monitor.enabled': { default: false }, 'monitor.interval': { default: '30s' } };

  test('join the chart, with its helpers and values', () => {
    const chart = chartsOf(widget(), { ...options, values, renamedValues: { monitored: 'monitor.enabled' } });
    expect([chart.warnings, renderer(chart)().all('ConfigMap')]).toEqual([[], []]);
    expect(renderer(chart)({ monitored: true }).one('ConfigMap')).toMatchObject({
      metadata: { name: 'release-widget', labels: { 'app.kubernetes.io/instance': 'release' } },
      data: { interval: '30s' },
    });
    expect(chart.main.files.get('README.md')).toContain('\n\nWidgets are *good*.\n\n');
    expect(chart.main.files.get('templates/NOTES.txt')).toMatch(/is installed[^]*Thank you/);
  });

  test('a value that they read must be declared', () => {
    const { warned } = chartsOf(widget(), { ...options, values: { 'monitor.enabled': {} } });
    expect(warned('helm-value-undeclared')).toEqual([
      expect.stringMatching(/^templates\/_own.tpl: .*'monitor.interval'/),
    ]);
  });

  test.each([
    [{ '_helpers.tpl': '' }, /has a file templates\/_helpers.tpl already/],
    [{ '_a.tpl': '{{ define "widget.labels" }}{{ end }}' }, /defines "widget.labels"/],
  ])('cannot take the place of ours: %j', (files, message) => {
    expect(() => chartsOf(widget(), { templates: scratch(files) })).toThrow(message);
  });
});

describeHelm('Chart.yaml', () => {
  test("has the maintainer's fields", () => {
    const fields = {
      keywords: ['a'],
      sources: ['https://example.com/w'],
      kubeVersion: '>= 1.20.0-0, <3 || 4.x',
      annotations: { 'artifacthub.io/operator': 'true' },
    };
    const chart = chartsOf(widget(), fields);
    expect(fileOf(chart, 'Chart.yaml')).toMatchObject(fields);
    for (const version of HELMS) helmOk(version, ['template', chart.main.path]);
  });

  test.each([{ kubeVersion: 'new' }, { kubeVersion: '' }, { sources: ['repo'] }])('refuses %j', (options) => {
    expect(() => chartsOf(widget(), options)).toThrow(/Helm does not accept/);
  });
});

describeHelm('the disruption budget', () => {
  test.each(HELMS)('is made on request, with one limit, by %s', (version) => {
    const chart = chartsOf(widget());
    const specOf = (limits) =>
      renderer(chart)({ podDisruptionBudget: { enabled: true, ...limits } }, version).one('PodDisruptionBudget').spec;
    const selector = { matchLabels: { app: 'widget' } };
    expect(specOf({})).toEqual({ selector, maxUnavailable: 1 });
    expect(specOf({ minAvailable: '50%' })).toEqual({ selector, minAvailable: '50%' });
    expect(() => specOf({ minAvailable: 1, maxUnavailable: 0 })).toThrow(/set only one/);
  });

  test("is the source's own, where it has one", () => {
    const render = renderer(
      chartsOf(
        widget(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: own, namespace: widget-system},
      spec: {minAvailable: 1, selector: {matchLabels: {app: widget}}}}`),
      ),
    );
    expect(render().one('PodDisruptionBudget').spec.minAvailable).toBe(1);
    expect(render({ podDisruptionBudget: { maxUnavailable: 0 } }).one('PodDisruptionBudget').spec).toEqual({
      maxUnavailable: 0,
      selector: expect.anything(),
    });
    expect(render({ podDisruptionBudget: { enabled: false } }).all('PodDisruptionBudget')).toEqual([]);
  });
});
