import { join } from 'node:path';
import { loadSource } from '../../lib/api';
import { parseYaml } from '../../lib/base/yaml/read';
import { HAND_WRITTEN, TAKEOVER } from '../outputs/helm/hand-written';
import { chartsOf, describeHelm, valuesFile } from '../outputs/helm/support';
import { scratch } from '../support/files';
import { newOperator, WIDGET } from '../support/operators';
import { opsynth } from '../support/tools';

describeHelm('compare-chart', () => {
  function compare(options: object, files = {}, ...flags: string[]) {
    const { charts } = chartsOf(newOperator({ ...loadSource(WIDGET), name: 'widget' }), options);
    const old = scratch({ ...HAND_WRITTEN, ...files });
    const { status, stdout, stderr } = opsynth([
      'compare-chart',
      old,
      ...charts.map(({ path }) => path),
      '--format=json',
      ...flags,
    ]);
    const findings = status === 2 ? [] : JSON.parse(stdout).findings;
    return { status, stderr, found: findings.map(({ rule, object }) => `${rule} ${object}`) };
  }

  test('lists what an upgrade would delete and refuse, and proposes the settings that keep the objects', () => {
    const { status, found, stderr } = compare({});
    expect([status, found]).toEqual([
      1,
      [
        'data-removed Namespace/my-namespace',
        'upgrade-deletes Deployment/my-namespace/my-release-widget',
        'upgrade-deletes ServiceAccount/my-namespace/my-release-widget',
        'upgrade-not-owned CustomResourceDefinition/widgets.example.com',
        'value-refused Value/dashboard.enabled',
        'value-refused Value/replicas',
      ],
    ]);
    const { names, selectors, keepNamespace } = TAKEOVER;
    const [{ value }] = parseYaml(stderr.slice(stderr.indexOf('outputs:')), 'proposal');
    expect(value).toEqual({ outputs: { helm: { names, selectors, keepNamespace } } });
  });

  test('passes with them', () => {
    expect(compare(TAKEOVER, {}, '--take-ownership', '--release=prod', '-n', 'ops')).toEqual({
      status: 0,
      stderr: '',
      found: ['value-ignored Value/dashboard'],
    });
  });

  test('finds a value that the new chart puts where Kubernetes has no such field', () => {
    const values = valuesFile({ securityContext: { fsGroup: 2000 } });
    expect(compare(TAKEOVER, {}, '--take-ownership', '-f', values).found).toContain(
      'apply-refused Deployment/my-namespace/my-release-widget',
    );
  });

  test('finds a selector that cannot change, and proposes it under the name of the source', () => {
    const { found, stderr } = compare({ ...TAKEOVER, selectors: undefined }, {}, '--take-ownership');
    expect(found).toContain('immutable-field Deployment/my-namespace/my-release-widget');
    expect(stderr).toMatch(/selectors:\s+Deployment\/widget-controller:/);
  });

  test("judges a user's values, and what they turn on", () => {
    const files = {
      'templates/extra.yaml':
        '{{ if .Values.extra }}{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}}{{ end }}',
    };
    const values = valuesFile({ extra: true, imagePullSecrets: 'login', replicas: 2 });
    expect(compare(TAKEOVER, files, '--take-ownership', '-f', values).found).toEqual([
      'upgrade-deletes ConfigMap/my-namespace/extra',
      'value-refused Value/extra',
      'value-refused Value/imagePullSecrets',
      'value-ignored Value/dashboard',
    ]);
  });

  test('finds the values that only a template names, and those that the new chart accepts to no effect', () => {
    const files = {
      'values.yaml': 'replicas: 1\nmonitoring: {enabled: false}\nglobal: {registry: "", pullSecrets: []}\nwatch: {}\n',
      'templates/_more.tpl':
        '{{ define "more" }}{{ .Values.proxy.url }}{{ .Values.watch.all }}{{ .Values.dnsPolicy }}{{ end }}',
    };
    const renamedValues = { ...TAKEOVER.renamedValues, 'global.pullSecrets': 'imagePullSecrets' };
    expect(compare({ ...TAKEOVER, renamedValues }, files, '--take-ownership').found).toEqual([
      'value-refused Value/proxy.url',
      'value-refused Value/watch',
      'value-ignored Value/global.registry',
      'value-ignored Value/monitoring.enabled',
    ]);
  });

  test('knows which CRDs Helm deletes, leaves, or must be told to move', () => {
    const crd = (plural: string, annotations = '{}') =>
      HAND_WRITTEN['crds/widgets.yaml']
        .replaceAll('widgets', plural)
        .replace('metadata:\n', `metadata:\n  annotations: ${annotations}\n`);
    const files = {
      'crds/widgets.yaml': crd('olds'),
      'templates/crds/all.yaml': [crd('widgets'), crd('gones'), crd('kepts', '{helm.sh/resource-policy: keep}')].join(
        '---\n',
      ),
    };
    const { found } = compare({ ...TAKEOVER, separateCrds: true }, files);
    expect(
      found
        .filter((line) => line.includes('CustomResourceDefinition'))
        .map((line) => line.replace(/ .*\/|\.example.*/g, ' ').trim()),
    ).toEqual(['crd-removed gones', 'upgrade-not-owned widgets', 'upgrade-leaves kepts', 'upgrade-leaves olds']);
  });

  test('takes waivers', () => {
    const waivers = join(
      scratch({
        'w.yaml':
          'waivers: [{rule: upgrade-not-owned, object: CustomResourceDefinition/widgets.example.com, reason: In the notes.}]',
      }),
      'w.yaml',
    );
    expect(compare(TAKEOVER, {}, '--waivers', waivers).status).toBe(0);
  });

  test('refuses the charts in the wrong order', () => {
    const old = scratch(HAND_WRITTEN);
    expect(opsynth(['compare-chart', old, old])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('values.schema.json'),
    });
  });
});
