import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { JsonPatch } from 'cdk8s';
import { loadSource, writeOutputs } from '../../../lib/api';
import { parseDocuments } from '../../../lib/kube/object/read';
import { readTree, scratch } from '../../support/files';
import { newOperator, objectsOf, view, WIDGET } from '../../support/operators';
import { chartsOf, describeHelm, expectSameObjects, helm, helmOk, HELMS, noise, noisyCrd } from './support';

const source = loadSource(WIDGET);
const plus = (yaml: string) => ({ objects: [...source.objects, ...objectsOf(yaml)] });
const widget = (props = {}) => newOperator({ ...source, name: 'widget', ...props });
const metadataOf = (chart) => [...parseDocuments(chart.files.get('Chart.yaml'), 'Chart.yaml')][0].value;
const inKubeSystem = (rules: string) =>
  plus(`
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: widget-leader-election, namespace: kube-system}
rules: ${rules}`);

/** The chart of an operator built with `props` gives what a build for that namespace and scope does. */
function expectAsBuilt(props, namespace: string, scope?: string, change = (_operator) => {}) {
  const [operator, wanted] = [
    widget(props),
    widget({ ...props, namespace, ...(scope && { scope }), ...(scope === 'cluster' && { watch: undefined }) }),
  ];
  [operator, wanted].forEach(change);
  const { template } = chartsOf(operator);
  for (const version of HELMS) {
    expectSameObjects(
      template(version, namespace, ...(scope ? [`--set=scope=${scope}`] : [])),
      wanted.render().objects,
      namespace,
    );
  }
}

describeHelm('a chart', () => {
  test('cannot hold a Secret that SOPS has encrypted', () => {
    const props = plus(
      '{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: widget-system}, stringData: {a: "ENC[a]"}, sops: {mac: a}}',
    );
    expect(chartsOf(widget(props)).warnings).toEqual(['encrypted-object-packaged Secret/widget-system/login']);
  });

  test('says when its own webhook refuses one of its objects on the first install', () => {
    const props = plus('{apiVersion: example.com/v1, kind: Widget, metadata: {name: first, namespace: widget-system}}');
    const { warnings, main } = chartsOf(widget(props));
    expect(warnings).toEqual(['helm-webhook-blocks-install Widget/widget-system/first']);
    expect(main.files.get('README.md')).toContain('its webhooks refuse Widget/NAMESPACE/first');

    for (const exemption of [{ failurePolicy: 'Ignore' }, { objectSelector: { matchLabels: { checked: 'yes' } } }]) {
      const objects = props.objects.map((object) =>
        object.webhooks ? { ...object, webhooks: [{ ...object.webhooks[0], ...exemption }] } : object,
      );
      expect(chartsOf(widget({ objects })).warnings).toEqual([]);
    }
  });

  test.each([
    [{}, 'widget-system', undefined],
    [{}, '123', 'namespaced'],
    [{}, 'true', 'cluster'],
    [{}, '1e3', 'namespaced'],
    [{}, 'default', undefined],
    [{ scope: 'namespaced', keepClusterRules: true }, 'a', undefined],
    [{ scope: 'namespaced' }, 'a', 'cluster'],
    [{ watch: { arg: '--namespace' } }, 'a', 'namespaced'],
    [{ watch: { proxy: true } }, 'a', undefined],
    [{ watch: { proxy: true } }, 'a', 'cluster'],
    [{ watch: { namespaces: ['team-a', 'team-b'] } }, 'a', undefined],
    [{ watch: { namespaces: ['team-a', 'team-b'] } }, 'team-b', undefined],
    [{ watch: { namespaces: ['team-a', 'team-b'] } }, 'team-b', 'cluster'],
    [
      {
        certificates: 'openshift',
        grpcServer: { image: 'example.com/api:1', config: { mountPath: '/c', files: { 'c.yaml': 'a: 1\n' } } },
      },
      'a',
      'namespaced',
    ],
  ])('built with %j renders in %s with scope %s as a build does', (props, namespace, scope) =>
    expectAsBuilt(props, namespace, scope),
  );

  test("a namespace that is both the release's and a watched one is named once", () => {
    const { template } = chartsOf(widget({ watch: { namespaces: ['widget-system', 'team-a'] } }));
    const built = (namespace: string) =>
      widget({ namespace, watch: { namespaces: [namespace, 'team-a'] } }).render().objects;
    for (const namespace of ['a', 'team-a']) {
      expectSameObjects(template('helm4', namespace), built(namespace), namespace);
    }
  });

  test('a namespace where two different objects would become one is refused', () => {
    const { main, template } = chartsOf(widget(inKubeSystem('[{apiGroups: [""], resources: [pods], verbs: [get]}]')));
    expect(view({ objects: template('helm3', 'a') }).all('Role')).toHaveLength(2);
    expect(helm('helm4', ['template', main.path, '--namespace=kube-system']).stderr).toMatch(
      /Role\/kube-system\/widget-leader-election would collide/,
    );
  });

  test('patches reach it', () => {
    expectAsBuilt({}, 'a', 'namespaced', (operator) =>
      operator.object('Deployment', 'widget-controller').addJsonPatch(JsonPatch.add('/spec/minReadySeconds', 5)),
    );
  });

  test("the namespace moves inside a Secret's data, an image and a pod's affinity", () => {
    const perInstall = (_scope, { namespace }) => ({
      objects: [
        {
          apiVersion: 'v1',
          kind: 'Secret',
          metadata: { name: 'url' },
          data: { url: Buffer.from(`{{ "é" }}\nhttp://a.${namespace}.svc`).toString('base64') },
        },
        {
          apiVersion: 'apps/v1',
          kind: 'DaemonSet',
          metadata: { name: `agent-${namespace}` },
          spec: {
            template: {
              spec: {
                containers: [{ name: 'a', image: `registry.test/${namespace}/a:1` }],
                affinity: { podAffinity: { namespaces: [namespace] } },
              },
            },
          },
        },
      ],
    });
    expectAsBuilt({ perInstall }, '123');
    expect(chartsOf(widget({ perInstall })).warnings).toEqual([]);
  });

  test('what is computed from the namespace is reported', () => {
    const hash = (namespace: string) => createHash('md5').update(namespace).digest('hex');
    const perInstall = (_scope, { namespace }) => ({
      objects: [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'sum' }, data: { sum: hash(namespace) } }],
    });
    expect(chartsOf(widget({ perInstall })).warnings).toEqual([
      'helm-value-derived-from-namespace ConfigMap/widget-system/sum',
    ]);
  });

  test('a scope that cannot be built is not offered', () => {
    const twins = ['a', 'b'].map((name) => ({
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name },
      spec: { template: { spec: { containers: [{ name: 'c', image: 'c:1' }] } } },
    }));
    const { main, warned, template } = chartsOf(newOperator({ objects: twins, name: 'twins', version: '1.0.0' }));
    expect(warned('helm-scope-unavailable')).toEqual([expect.stringContaining('scope=namespaced')]);
    expect(helm('helm4', ['template', main.path, '--set=scope=namespaced']).stderr).toMatch(/scope/);
    expect(template('helm4', 'a', '--set=deployments.b.replicaCount=2').map(({ spec }) => spec.replicas)).toEqual([
      undefined,
      2,
    ]);
  });

  test("a source that is Helm's own output keeps its labels, and is told of what Helm does differently", () => {
    const props = plus(`
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: widget
  namespace: widget-system
  labels: {app.kubernetes.io/instance: upstream, app.kubernetes.io/managed-by: Helm}
spec: {selector: {matchLabels: {app.kubernetes.io/managed-by: kustomize}}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: hook, namespace: widget-system, annotations: {helm.sh/hook: pre-install}}`);
    expectAsBuilt(props, 'a');
    expect(chartsOf(widget(props)).warnings).toEqual([]);
  });

  test("a selector on the label that Helm sets finds the chart's objects with either value", () => {
    const key = 'app.kubernetes.io/managed-by';
    const props = plus(`
{apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor, metadata: {name: m, namespace: widget-system}, spec: {selector: {matchLabels: {a: b, ${key}: kustomize}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: m, namespace: widget-system, labels: {a: b, ${key}: kustomize}}}`);
    expect(
      view({ objects: chartsOf(widget(props)).template('helm4', 'a') }).one('ServiceMonitor').spec.selector,
    ).toEqual({
      matchLabels: { a: 'b' },
      matchExpressions: [{ key, operator: 'In', values: ['kustomize', 'Helm'] }],
    });
  });

  test('labels that the Namespace needs are reported, with the command that sets them', () => {
    const operator = widget();
    operator.object('Namespace', 'widget-system').metadata.addLabel('pod-security.kubernetes.io/enforce', 'privileged');
    const { warned, main } = chartsOf(operator);
    expect(warned('helm-namespace-metadata')).toEqual([
      expect.stringMatching(/^Namespace\/widget-system: .*pod-security.kubernetes.io\/enforce/),
    ]);
    expect(main.files.get('README.md')).toContain(
      'kubectl label --overwrite namespace widget-system pod-security.kubernetes.io/enforce=privileged',
    );
  });

  test('objects whose names differ only in case or punctuation get a file each', () => {
    const roles = ['a:b', 'a-b', 'A-B', '../a-b', '_'].map((name) => ({
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRole',
      metadata: { name },
      rules: [],
    }));
    expectAsBuilt({ objects: [...source.objects, ...roles] }, 'a');
  });
});

describeHelm('CRD charts', () => {
  const names = ({ charts }) => charts.map(({ name }) => name);

  test('are made for an operator with instances of its own CRDs, or on request', () => {
    const props = plus('{apiVersion: example.com/v1, kind: Widget, metadata: {name: first, namespace: widget-system}}');
    expect(
      [chartsOf(widget()), chartsOf(widget(props)), chartsOf(widget(), { separateCrds: true })].map(names),
    ).toEqual([['widget'], ['widget-crds', 'widget'], ['widget-crds', 'widget']]);
    expectAsBuilt(props, 'a', 'namespaced');
  });

  test('are as many as it takes, and keep a group together where it fits', () => {
    const crds = [...'aabbbbbbc'].map((group, index) => noisyCrd(`${group}.example.com`, `k${index}`, 100_000));
    const operator = widget({ objects: [...source.objects, ...crds] });
    const { charts, notes, template } = chartsOf(operator);
    const groups = charts.map(({ files }) =>
      [...files.keys()].flatMap((path) => /crds\/(.)/.exec(path)?.[1] ?? []).join(''),
    );
    expect(groups.length).toBeGreaterThan(3);
    expect(groups.filter((one) => one.includes('a'))).toHaveLength(1);
    expect(Math.max(...charts.map(({ bytes }) => bytes))).toBeLessThan(0.95 * 2 ** 20);
    expect(notes).toMatch(
      /one release would be too large .*\n.* \.\/helm\/widget-crds .*\n.* \.\/helm\/widget-crds-2 /,
    );
    expectSameObjects(template('helm4', 'widget-system'), operator.render().objects, 'widget-system');
  });

  test('an operator that is only CRDs has no chart without objects', () => {
    const crds = (count: number) =>
      newOperator({
        name: 'apis',
        version: '1.0.0',
        objects: Array.from({ length: count }, (_, index) => noisyCrd('example.com', `k${index}`, 100_000)),
      });
    expect([1, 5].map((count) => names(chartsOf(crds(count))))).toEqual([['apis'], ['apis-crds', 'apis-crds-2']]);
  });

  test("a CRD whose YAML is over Helm's limit on a file is written as JSON", () => {
    const crd: any = noisyCrd('example.com', 'deep', 10);
    const leaves = Object.fromEntries(
      Array.from({ length: 12_000 }, (_, index) => [`p${index}`, { type: 'string', description: '{{ <no value>' }]),
    );
    const deep = Array.from({ length: 40 }).reduce((properties) => ({ a: { type: 'object', properties } }), leaves);
    crd.spec.versions[0].schema.openAPIV3Schema.properties = deep;
    const operator = newOperator({ name: 'deep', version: '1.0.0', objects: [crd] });
    const { main, template } = chartsOf(operator);
    expect(main.files.get('templates/crds/example.com_deeps.yaml').length).toBeLessThan(2 ** 20);
    expectSameObjects(template('helm4', 'a'), operator.render().objects, 'a');
  });

  test.each([
    [
      'a CRD',
      noisyCrd('example.com', 'big', 600_000),
      /widget-crds.* could not be installed.*crds\/example.com_bigs.yaml/,
    ],
    [
      'another object',
      { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'big' }, data: { a: noise('a', 600_000) } },
      /chart widget could not be installed.*configmap-big.yaml/,
    ],
  ])('no chart is written where %s is too large for any release', (_what, object, message) => {
    expect(() => chartsOf(widget({ objects: [...source.objects, object] }))).toThrow(message);
  });
});

describeHelm('Chart.yaml', () => {
  test.each([
    ['1.4.0', '1.4.0'],
    ['v2.1', '2.1.0'],
    ['2024.01.5-rc.1+3', '2024.1.5-rc.1+3'],
    ['latest', '0.0.0'],
  ])('version %s gives %s', (version, wanted) => {
    const { main, warnings } = chartsOf(widget({ version }));
    expect(metadataOf(main)).toMatchObject({ version: wanted, appVersion: version });
    expect(metadataOf(main).annotations).toEqual({
      'olm.operatorframework.io/package-name': 'widget',
      'olm.operatorframework.io/bundle-name': `widget.v${wanted}`,
      'olm.operatorframework.io/bundle-version': wanted,
    });
    expect(warnings.includes('helm-version-unknown outputs.helm')).toBe(wanted === '0.0.0');
    for (const one of HELMS) helmOk(one, ['lint', '--strict', main.path]);
  });

  test('takes what a maintainer says of the chart', () => {
    const options = {
      name: 'w',
      version: '0.3.0',
      description: 'A {{ widget }}: | `x`',
      home: 'https://example.com',
      icon: 'https://example.com/w.svg',
      maintainers: [{ name: 'Widgets', email: 'widgets@example.com', url: 'https://example.com/team' }],
    };
    const { main } = chartsOf(widget(), options);
    expect(metadataOf(main)).toMatchObject({
      ...options,
      appVersion: '1.4.0',
      annotations: { 'olm.operatorframework.io/bundle-version': '1.4.0' },
    });
    for (const one of HELMS) helmOk(one, ['lint', '--strict', main.path]);
  });

  test.each([
    { name: '../w' },
    { version: '1.2' },
    { home: 'example.com' },
    { maintainers: [{ name: 'a', email: 'nobody' }] },
  ])('refuses %j', (options) => {
    expect(() => chartsOf(widget(), options)).toThrow(/^outputs\.helm\.\S+: Helm does not accept/);
  });

  test('the same input gives the same bytes, under helm/', () => {
    const [first, second] = [scratch(), scratch()].map(
      (outdir) => (writeOutputs(widget(), { outdir, helm: {}, quiet: true }), readTree(join(outdir, 'helm'))),
    );
    expect(first).toEqual(second);
    expect(Object.keys(first)).toEqual(
      expect.arrayContaining(
        ['Chart.yaml', 'README.md', 'values.yaml', 'values.schema.json', 'templates/NOTES.txt'].map(
          (name) => `widget/${name}`,
        ),
      ),
    );
  });
});
