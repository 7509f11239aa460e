import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { loadSource } from '../../../lib/api';
import { chartOfArchive, chartOfFolder } from '../../../lib/sources/chart/chart';
import { functionsIn, probeOf } from '../../../lib/sources/chart/templates';
import { readTree, scratch } from '../../support/files';
import { newOperator, objectsOf, view } from '../../support/operators';
import { tarOf } from '../../support/registry';
import { describeWith, opsynth, runOk, tool } from '../../support/tools';
import { below, chartFiles, configMap, CRD, DEPLOYMENT, pack, subchartFiles, useHelm } from './fixtures';

const load = (files, settings = {}) =>
  loadSource({ chart: '.', ...settings }, { baseDir: scratch(files), namespace: 'ovens' });
const render = (files, settings = {}, props = {}) => view(newOperator({ ...load(files, settings), ...props }).render());
const withFacts = (expression) => chartFiles({ 'templates/facts.yaml': configMap(expression) });

describeWith('helm3', 'helm4', 'kustomize').each(['helm3', 'helm4'] as const)('with %s', (helm) => {
  useHelm(helm);

  test("a folder and its archive give Helm's objects, with the CRDs and in the namespace", () => {
    const files = chartFiles({ 'crds/kiln.yaml': CRD, 'templates/facts.yaml': configMap('.Release.Namespace') });
    const expected = objectsOf(
      runOk(tool(helm), ['template', 'kiln', scratch(files), '-n', 'ovens', '--include-crds']),
    );
    for (const object of expected.slice(1)) object.metadata.namespace = 'ovens';
    process.env.HELM_NAMESPACE = 'leaked';
    const sources = [load(files), loadSource(pack(files), { namespace: 'ovens' })];
    delete process.env.HELM_NAMESPACE;
    for (const source of sources) {
      expect(source).toMatchObject({ name: 'kiln', version: '1.0.0', objects: expected, warnings: [] });
    }
  });

  test('values override files in order, and a null deletes a default', () => {
    const files = {
      ...withFacts('toJson .Values.labels'),
      'one.yaml': Buffer.from('\uFEFFreplicas: 2\r\nlabels: {e: f}\r\n', 'utf16le'),
      'two.yaml': 'replicas: 3\nlabels: {c: x}\n',
    };
    const values = { labels: { a: null, c: '{{ text }}, "y"' }, replica: 9 };
    const { one, warned } = render(files, { valuesFiles: ['one.yaml', 'two.yaml'], values, releaseName: 'hot' });
    expect(one('Deployment', 'hot').spec.replicas).toBe(3);
    expect(JSON.parse(one('ConfigMap').data.value)).toEqual({ c: '{{ text }}, "y"', e: 'f' });
    expect(warned('chart-value-unknown')).toEqual([expect.stringMatching(/^values\.replica:/)]);
  });

  test('templates see a fixed Kubernetes, with each API in both forms', () => {
    const apis = [
      'policy/v1/PodDisruptionBudget',
      'example.com/v1',
      'example.com/v1/Kiln',
      'a.io/v1',
      'monitoring.coreos.com/v1/ServiceMonitor',
      'b.io/v1',
    ];
    const facts = withFacts(
      `list .Capabilities.KubeVersion.Version ${apis.map((api) => `(.Capabilities.APIVersions.Has "${api}")`).join(' ')}`,
    );
    const { one } = render(
      { ...facts, 'crds/kiln.yaml': CRD },
      { apiVersions: ['a.io/v1/Thing', 'monitoring.coreos.com/v1'] },
    );
    expect(one('ConfigMap').data.value).toBe('[v1.34.0 true true true true true false]');
  });

  test.each(['randAlphaNum 20', 'now | date "2006"', 'randInt 0 2', 'keys .Values.labels | join ","', 'randNumeric 1'])(
    '{{ %s }} stops the build at its field, whatever the luck',
    (expression) => {
      expect(() => render(withFacts(expression))).toThrow(/^ConfigMap\/ovens\/facts data\.value: the chart makes up/);
    },
  );
});

describeWith('helm4', 'kustomize')('a chart', () => {
  useHelm('helm4');

  test('may hold random functions whose result is not used', () => {
    const files = withFacts(
      'printf "%s %s" (.Values.password | default (randAlphaNum 5)) (keys .Values.labels | sortAlpha)',
    );
    const { one, ids } = render(files, { values: { password: 'given' } });
    expect([one('ConfigMap').data.value, ids]).toEqual(['given [a c]', []]);
  });

  test.each([
    ['a default', 'tpl .Values.text .', { 'values.yaml': 'text: "on {{ now | date \\"2006\\" }}"' }, {}],
    ['a value', 'tpl (toYaml .Values.labels) $', {}, { labels: { a: '{{ now.Year }}' } }],
    ['a file', 'tpl (.Files.Get "files/a") .', { 'files/a': '{{- randInt 0 2 }}' }, {}],
  ])('is stopped by chance in %s that goes through tpl', (_name, expression, files, values) => {
    expect(() => render({ ...withFacts(expression), ...files }, { values })).toThrow('data.value: the chart makes up');
  });

  test("leaves another program's template alone", () => {
    const { one, ids } = render(withFacts('print .Values.text (tpl .Values.other .)'), {
      values: { text: '{{ now }}', other: '!' },
    });
    expect([one('ConfigMap').data.value, ids]).toEqual(['{{ now }}!', []]);
  });

  test("keeps Flux's variables in the values open, unless the chart has its own beside them", () => {
    const files = chartFiles({
      'templates/a.yaml': configMap('.Values.site', 'open'),
      'templates/b.yaml': configMap('print .Values.site " ${HOME}"', 'mixed'),
      'templates/c.yaml': configMap('"${HOME}"', 'script'),
      'templates/d.yaml': 'apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ndata: {a: {{ b64enc .Values.site }} }',
    });
    const { one, warned } = render(files, { values: { site: '${SITE:=here}' } });
    const isClosed = (object) => object.metadata.annotations?.['kustomize.toolkit.fluxcd.io/substitute'] === 'disabled';
    expect(['open', 'mixed', 'script'].map((name) => isClosed(one('ConfigMap', name)))).toEqual([false, true, true]);
    expect([isClosed(one('Secret')), one('Secret').stringData]).toEqual([false, { a: '${SITE:=here}' }]);
    expect(warned('chart-variable-closed')).toEqual([expect.stringMatching(/mixed.*SITE/)]);
  });

  test.each([
    { 'values.schema.json': '{"properties": {"password": {"pattern": "^a$"}}}' },
    { 'templates/a.yaml': '{{ fail (printf "bad: %q %s" .Values.password (b64enc .Values.password)) }}' },
  ])("that Helm refuses does not show the user's values: %#", (files) => {
    const refuse = () => load(chartFiles(files), { values: { password: `hun'ter"2` } });
    expect(refuse).toThrow(/the value does not match pattern|bad: "\*\*\*" \*\*\*;/);
  });

  test("has its CRD call the chart's Service in the release's namespace", () => {
    const service = '{name: hook, namespace: usual}';
    const { objects } = load({
      ...chartFiles({ 'templates/service.yaml': '{apiVersion: v1, kind: Service, metadata: {name: hook}}' }),
      'crds/kiln.yaml': `${CRD.replace('com}', 'com, annotations: {cert-manager.io/inject-ca-from: usual/ca}}')}  conversion: {strategy: Webhook, webhook: {clientConfig: {service: ${service}}}}`,
    });
    expect(objects[0]).toMatchObject({
      metadata: { annotations: { 'cert-manager.io/inject-ca-from': 'ovens/ca' } },
      spec: { conversion: { webhook: { clientConfig: { service: { namespace: 'ovens' } } } } },
    });
  });

  test('takes a subchart of any version where it names none', () => {
    const files = chartFiles(below('charts/sub', subchartFiles('sub', '0.0.0-dev')), {
      dependencies: [{ name: 'sub' }],
    });
    expect(view(load(files)).one('ConfigMap').data.value).toBe('0.0.0-dev');
  });

  test('gets its Namespace, which Helm leaves to a flag', () => {
    expect(render(chartFiles(), {}, { namespace: 'ovens' }).one('Namespace').metadata.name).toBe('ovens');
  });

  test('is warned of where the order of a mapping may count, though two renders agree', () => {
    const files = withFacts('values .Values.labels | join ""');
    const idsWith = (c) => render(files, { values: { labels: { c } } }).ids;
    expect([idsWith('b'), idsWith(null)]).toEqual([['chart-may-vary'], []]);
  });

  test('may give a random name to a test, which is left out', () => {
    const pod =
      'apiVersion: v1\nkind: Pod\nmetadata:\n  name: t-{{ randAlpha 5 | lower }}\n  annotations: {helm.sh/hook: test}\n';
    const { all, warnings } = render(chartFiles({ 'templates/tests/pod.yaml': pod }));
    expect(all('Pod')).toEqual([]);
    expect(warnings).toMatch(/^Pod\/ovens\/t-/);
  });

  test("that makes its webhook's certificate gets one from 'certificates'", () => {
    const files = chartFiles({
      'templates/deployment.yaml': `${DEPLOYMENT.replace('{labels: {app: kiln}}\n    spec', '{labels: {app: kiln}, annotations: {checksum/tls: {{ include (print .Template.BasePath "/tls.yaml") . | sha256sum }} }}\n    spec').replace('{name: manager,', '{name: manager, volumeMounts: [{name: cert, mountPath: /tls}],')}      volumes: [{name: cert, secret: {secretName: kiln-tls}}]\n`,
      'templates/tls.yaml': `{{ $ca := genCA "ca" 9 }}
apiVersion: v1
kind: Secret
metadata: {name: kiln-tls}
data: {tls.crt: {{ b64enc $ca.Cert }}, tls.key: {{ b64enc $ca.Key }} }
---
apiVersion: v1
kind: Service
metadata: {name: kiln}
spec: {selector: {app: kiln}, ports: [{port: 443}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: kiln}
webhooks:
- name: kiln.example.com
  clientConfig: {caBundle: {{ b64enc $ca.Cert }}, service: {name: kiln, namespace: {{ .Release.Namespace }} }}
`,
    });
    const source = load(files);
    expect(() => newOperator(source).render()).toThrow(
      /Secret\/ovens\/kiln-tls data\["tls.key"\].*caBundle.*'certificates: cert-manager'/,
    );
    const { all, one, warned } = view(newOperator({ ...source, certificates: 'cert-manager' }).render());
    expect(warned('certificate-not-expected')).toEqual([]);
    expect([all('Secret'), one('Certificate').spec.secretName]).toEqual([[], 'kiln-tls']);
    expect(one('ValidatingWebhookConfiguration').webhooks[0].clientConfig.caBundle).toBeUndefined();
  });

  test('that makes up a password gets a project file from init, where that can be settled', () => {
    const cwd = scratch(below('kiln', withFacts('randAlphaNum 20')));
    const run = (...args) => opsynth(args, { cwd });
    expect(run('init', './kiln')).toMatchObject({ status: 0, stderr: expect.stringMatching(/will stop.*facts/) });
    expect(run('build').status).toBe(2);
  });

  test('is reviewed from its archives, and a hook that changes is no break', () => {
    const job = (tag) => `apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {helm.sh/hook: pre-upgrade}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: "example.com/a:${tag}"}]}}}
`;
    const sides = [1, 2].map((tag) => pack(chartFiles({ 'templates/job.yaml': job(tag) })));
    const { status, stdout } = opsynth(['review', ...sides, '--format', 'json']);
    const rules = JSON.parse(stdout).findings.map(({ rule }) => rule);
    expect([status, rules.sort()]).toEqual([0, ['hook-replaced', 'image-changed', 'major-version']]);
  });

  test('warns of lookup, naming the template', () => {
    const { warned } = render(withFacts('lookup "v1" "Secret" "a" "b"'));
    expect(warned('chart-lookup')).toEqual([expect.stringContaining('templates/facts.yaml: ')]);
  });

  test.each([
    [
      { 'values.schema.json': '{"properties": {"replicas": {"type": "string"}}}' },
      {},
      /helm could not render it: .*replicas/,
    ],
    [{ 'templates/a.yaml': '{{ required "give a size" .Values.size }}' }, {}, /templates\/a.yaml:1.*give a size/],
    [{ 'v.yaml': 'a: [' }, { valuesFiles: ['v.yaml'] }, /v.yaml:\d: the YAML is broken/],
    [{ 'v.yaml': 'a: b\nsops: {mac: x}' }, { valuesFiles: ['v.yaml'] }, /v.yaml: these values are encrypted/],
    [{}, { values: { a: ['ENC[AES256_GCM,data:x]'] } }, /^source.values: these values are encrypted/],
    [{}, { releaseName: '--debug' }, /^source.releaseName: /],
    [{}, { kubeVersion: 'new' }, /^source.kubeVersion: /],
    [{}, { version: '2' }, /has version 1.0.0/],
  ])('names what is wrong: %#', (files, settings, error) => {
    expect(() => load(chartFiles(files), settings)).toThrow(error);
  });

  test('takes subcharts from its folder and from beside it, and needs none that is turned off', () => {
    const dependencies = [
      { name: 'inside', version: '1.x' },
      { name: 'inside', version: '1.x', alias: 'twin' },
      { name: 'beside', version: '2.0.0', repository: 'file://../beside' },
      { name: 'absent', version: '>1.2.0', repository: 'file://../absent', condition: 'absent.enabled' },
    ];
    const baseDir = scratch({
      ...below('kiln', chartFiles(below('charts/inside', subchartFiles('inside', '1.1.0')), { dependencies })),
      ...below('beside', subchartFiles('beside', '2.0.0')),
    });
    const before = readTree(baseDir);
    const { all } = view(loadSource({ chart: 'kiln', values: { absent: { enabled: false } } }, { baseDir }));
    expect(
      all('ConfigMap')
        .map(({ metadata }) => metadata.name)
        .sort(),
    ).toEqual(['beside', 'inside', 'twin']);
    expect(readTree(baseDir)).toEqual(before);
    expect(() => loadSource('kiln', { baseDir })).toThrow(/subchart absent >1.2.0.*no such file/);
  });

  test('that is packaged cannot take a subchart from outside itself', () => {
    const dependencies = [
      { name: 'sub', version: '1.0.0', repository: `file://${scratch(subchartFiles('sub', '1.0.0'))}` },
    ];
    const baseDir = scratch({ 'kiln.tgz': gzipSync(tarOf(below('kiln', chartFiles({}, { dependencies })))) });
    expect(() => loadSource('kiln.tgz', { baseDir })).toThrow(/missing in charts\/ directory: sub/);
  });

  test('is refused when a subchart is not the version that Chart.lock holds', () => {
    const files = chartFiles(
      {
        ...below('charts/sub', subchartFiles('sub', '1.0.0')),
        'Chart.lock': 'dependencies: [{name: sub, version: 1.1.0}]',
      },
      { dependencies: [{ name: 'sub', version: '1.x' }] },
    );
    expect(() => load(files)).toThrow(/Chart.lock: .*sub 1.1.0, but the charts folder has 1.0.0/);
  });

  test("in a kustomization gives kustomize's objects, each in its release's namespace", () => {
    const facts = withFacts('list .Release.Name .Release.Namespace .Capabilities.KubeVersion.Minor .Values | toJson');
    const entry = {
      name: 'kiln',
      kubeVersion: '1.31.0',
      valuesInline: { labels: { a: null, e: 'inline' }, replicas: 2 },
    };
    const helmCharts = [
      { releaseName: 'a' },
      { releaseName: 'b', namespace: 'b', valuesFile: 'one.yaml', valuesMerge: 'merge' },
      { releaseName: 'c', namespace: 'c', valuesFile: 'one.yaml', valuesMerge: 'replace' },
      { releaseName: 'd', namespace: 'd', valuesFile: 'one.yaml', additionalValuesFiles: ['two.yaml'] },
    ].map((own) => ({ ...entry, ...own }));
    const patch = '{apiVersion: apps/v1, kind: Deployment, metadata: {name: b}, spec: {paused: true}}';
    const folder = scratch({
      'kustomization.yaml': JSON.stringify({ namespace: 'a', helmCharts, patches: [{ patch }] }),
      'one.yaml': 'labels: {e: one, f: one}',
      'two.yaml': 'replicas: 4',
      ...below('charts/kiln', {
        ...facts,
        'templates/facts.yaml': facts['templates/facts.yaml'].replace('facts', '{{ .Release.Name }}'),
      }),
    });
    const expected = objectsOf(runOk(tool('kustomize'), ['build', '--enable-helm', folder]));
    for (const { metadata } of expected) metadata.namespace = metadata.name;
    expect(loadSource(folder).objects).toEqual(expected);
  });

  test.each([
    ['valuesInlin: {}', "did you mean 'valuesInline'?"],
    ['releaseName: n', "'releaseName' in helmCharts has the wrong type"],
    ['valuesFile: ../values.yaml', 'no values from outside its folder'],
  ])('in a kustomization is refused, as by kustomize, for %s', (setting, error) => {
    const files = {
      'kustomization.yaml': `helmCharts: [{name: kiln, ${setting}}]`,
      ...below('charts/kiln', chartFiles()),
    };
    const folder = join(scratch({ ...below('base', files), 'values.yaml': '{}' }), 'base');
    expect(() => runOk(tool('kustomize'), ['build', '--enable-helm', folder])).toThrow();
    expect(() => loadSource(folder)).toThrow(error);
  });

  test('in a kustomization is rendered and checked alike', () => {
    const withChart = (files) =>
      scratch({
        'base/kustomization.yaml': 'helmCharts: [{name: kiln, releaseName: hot, valuesInline: {replicas: 2}}]',
        'prod/kustomization.yaml': 'resources: [../base]\nnamePrefix: prod-',
        ...below('base/charts/kiln', files),
      });
    const { one } = view(loadSource('prod', { baseDir: withChart(chartFiles({ 'crds/kiln.yaml': CRD })) }));
    expect(one('Deployment', 'prod-hot').spec.replicas).toBe(2);
    expect(one('CustomResourceDefinition').metadata.name).toBe('kilns.example.com');
    expect(() => newOperator(loadSource('prod', { baseDir: withChart(withFacts('uuidv4')) })).render()).toThrow(
      'prod-facts data.value',
    );
  });
});

test.each([
  ['{{ keys .a | join "," }}', '{{ keys .a  | sortAlpha | join "," }}'],
  ['{{- range (keys (dict "}}" 1)) -}}', '{{- range (keys (dict "}}" 1) | sortAlpha ) -}}'],
  ['{{ .a | keys -}}', '{{ .a | keys | sortAlpha  -}}'],
  ['{{ now.Unix }}', '{{ (now | dateModify "-9876h33m21s").Unix }}'],
])('the probe of %s is %s', (template, probe) => expect(probeOf(template, 'low')).toBe(probe));

test('a name in text, a comment, a string or a field is no call', () => {
  expect(
    functionsIn('now {{/* lookup }} */}} {{ "now" }} {{ .Values.keys $now }} {{ keys .a | sortAlpha }} {{'),
  ).toEqual(new Set());
});

test("a folder is read by Helm's rules for .helmignore, and with Unix line ends", () => {
  const files = {
    '.helmignore': '*.bak\ndocs/\n/top\n',
    'a/b.bak': '',
    'docs/x': '',
    top: '',
    'a/top': '',
    'templates/.swap': '',
  };
  const chart = chartOfFolder(scratch(chartFiles({ ...files, 'templates/deployment.yaml': 'a\r\n' })), 1 << 20);
  expect([...chart.files.keys()]).toEqual(['Chart.yaml', 'a/top', 'templates/deployment.yaml', 'values.yaml']);
  expect(String(chart.files.get(join('templates/deployment.yaml')))).toBe('a\n');
});

test.each([
  [Buffer.from('<html>'), 'not compressed with gzip'],
  [gzipSync(tarOf({ 'kiln/../../x': '' })), 'points outside the chart'],
  [gzipSync(tarOf({ 'kiln/a': '', 'kiln/a/b': '' })), 'goes through a file'],
  [gzipSync(tarOf({ 'kiln/big': Buffer.alloc(2 << 20) })), 'more than the limit of 1 MiB'],
  [gzipSync(gzipSync(tarOf({}))), 'compressed twice'],
  [gzipSync(tarOf({ 'kiln/Chart.yaml': { symlink: 'other' } })), 'it has no Chart.yaml'],
])('a bad archive is refused: %#', (archive, error) => {
  expect(() => chartOfArchive(archive, 'kiln.tgz', 1 << 20)).toThrow(error);
});
