import { join } from 'node:path';
import { loadSource, writeOutputs } from '../../../lib/api';
import { readTree, scratch } from '../../support/files';
import { newOperator, objectsOf, view, WIDGET } from '../../support/operators';
import { chartsOf, describeHelm, helmOk, HELMS, noisyCrd, valuesFile, type Helm } from './support';

const source = loadSource(WIDGET);
const widget = (more = [], props = {}) =>
  newOperator({ ...source, objects: [...source.objects, ...more], name: 'widget', ...props });
const render = ({ main }, values: object = {}, version: Helm = 'helm4') =>
  view({ objects: objectsOf(helmOk(version, ['template', 'r', main.path, '-n', 'a', '-f', valuesFile(values)])) });
const podOf = (rendered) => rendered.one('Deployment').spec.template.spec;

describeHelm('what a namespaced release watches', () => {
  const values = { watched: { env: 'WATCH_NAMESPACE' } };
  const watchedWith = (chart, given) =>
    podOf(render(chart, { scope: 'namespaced', ...given })).containers[0].env.find(
      ({ name }) => name === 'WATCH_NAMESPACE',
    ).value;

  test('is what its Roles cover', () => {
    const chart = chartsOf(widget(), { values });
    expect([{ watched: '' }, { watched: 'a' }].map((given) => watchedWith(chart, given))).toEqual(['a', 'a']);
    expect(() => watchedWith(chart, { watched: 'a,b' })).toThrow(
      'watched makes the operator watch b, but it has Roles only in a',
    );
    expect(() => watchedWith(chart, { extraEnv: [{ name: 'WATCH_NAMESPACE', value: '' }] })).toThrow(
      'watch every namespace',
    );
    for (const free of [{ scope: 'cluster' }, { rbac: { create: false } }]) {
      expect(watchedWith(chart, { watched: 'b', ...free })).toBe('b');
    }
  });

  test.each(HELMS)('also where a flag says it, with %s', (version) => {
    const chart = chartsOf(widget([], { watch: { arg: '--only', namespaces: ['b', 'c'] } }));
    expect(podOf(render(chart, { extraArgs: ['--only=c'] }, version)).containers[0].args.at(-1)).toBe('--only=c');
    expect(() => render(chart, { extraArgs: ['--only', 'd'] }, version)).toThrow(
      'watch d, but it has Roles only in b, c',
    );
  });
});

test('a scope that may not run is told to the maintainer, who can withdraw it', () => {
  const objects: any[] = structuredClone(source.objects);
  objects.find(({ kind }) => kind === 'Deployment').spec.template.spec.containers[0].env.shift();
  expect(chartsOf(widget([], { objects })).warned('helm-scope-broken')).toEqual([
    expect.stringMatching(/scope=namespaced.*watch-setting-unknown/),
  ]);
  const { warnings, main } = chartsOf(widget([], { objects }), {
    values: { scope: { schema: { enum: ['cluster'] } } },
  });
  expect([warnings, JSON.parse(main.files.get('values.schema.json')).properties.scope.enum]).toEqual([[], ['cluster']]);
});

describeHelm("a namespace's admin", () => {
  const tenant = { scope: 'namespaced', crds: { enabled: false } };

  test.each([
    ['ServiceAccount/widget-controller', 'set serviceAccount.name=widget-controller'],
    ['Service/widget-webhook', 'refers to the Service widget-webhook'],
  ])("cannot install with another name for %s than the administrator's objects have", (name, message) => {
    const objects: any[] = structuredClone(source.objects);
    objects
      .find(({ kind }) => kind === 'ClusterRole')
      .rules.push({ apiGroups: [''], resources: ['pods/status'], verbs: ['patch'] });
    const chart = chartsOf(widget([], { objects }), { names: { [name]: '{fullname}' } });
    expect(() => render(chart, tenant)).toThrow(message);
    expect(render(chart, { ...tenant, fullnameOverride: name.split('/')[1] }).all('Deployment')).toHaveLength(1);
    expect(render(chart, { ...tenant, adminObjects: true }).all('Deployment')).toHaveLength(1);
  });
});

describeHelm("an earlier chart's values", () => {
  const renamedValues = {
    securityContext: 'podSecurityContext',
    'manager.securityContext': 'securityContext',
    'manager.args': 'extraArgs',
  };

  test.each(HELMS)('may have one of our names, or be empty in another type, with %s', (version) => {
    const chart = chartsOf(widget(), { renamedValues });
    const plain = chartsOf(widget());
    const [pod, container] = [{ fsGroup: 2000 }, { runAsUser: 5 }];
    expect(render(chart, { securityContext: pod, manager: { securityContext: container } }, version).objects).toEqual(
      render(plain, { podSecurityContext: pod, securityContext: container }, version).objects,
    );
    expect(render(chart, { securityContext: [], manager: { args: {} } }, version).objects).toEqual(
      render(plain, {}, version).objects,
    );
  });
});

describeHelm("a maintainer's templates", () => {
  const configMap = (data: string) => `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata:\n${data}\n`;
  const chartWith = (template: string) => {
    const files = {
      'templates/c.yaml': template,
      'files/a.json': 'a',
      'boards/b.json': 'b',
      'boards/c.txt': 'c',
      'crds/d.yaml': 'd',
    };
    return chartsOf(widget(), { templates: join(scratch(files), 'templates') });
  };

  test('get the files that they read, and no others', () => {
    const chart = chartWith(
      configMap('  a: {{ .Files.Get "files/a.json" }}{{ (.Files.Glob "boards/*.json").AsConfig | nindent 2 }}'),
    );
    expect([render(chart).one('ConfigMap').data, chart.warnings]).toEqual([{ a: 'a', 'b.json': 'b' }, []]);
    expect(chart.main.files.has('boards/c.txt')).toBe(false);
  });

  test.each(['"files/absent"', '"crds/d.yaml"', '"../files/a.json"', '$name'])(
    'stop the build if they read %s',
    (name) => {
      expect(chartWith(`{{ .Files.Get ${name} }}`).stops).toEqual(['helm-file-missing']);
    },
  );

  test.each(['widget.image', 'widget.manager.env'])('cannot define %s again', (name) => {
    expect(() => chartWith(`{{- define  "${name}" -}}{{ end }}`)).toThrow(`defines "${name}"`);
  });
});

test('the README installs the published charts', () => {
  const { main } = chartsOf(widget(), { repository: 'oci://example.com/charts', separateCrds: true });
  expect(main.files.get('README.md').match(/oci:\S+ --version \S+/g)).toEqual([
    'oci://example.com/charts/widget-crds --version 1.4.0',
    'oci://example.com/charts/widget --version 1.4.0',
  ]);
});

test('a CRD stays in the chart that the output folder has it in', () => {
  const outdir = scratch();
  const build = (...groups: string[]) => {
    const crds = groups.map((one) => noisyCrd(`${one[0]}.example.com`, one, 140_000));
    writeOutputs(widget(crds), { outdir, helm: {}, quiet: true });
    const files = readTree(join(outdir, 'helm'));
    const charts = Object.keys(files).flatMap((path) => {
      const [, chart, crd] = /^(.*?)\/.*\/\w\.example\.com_(.*)s\.yaml$/.exec(path) ?? [];
      return crd ? [[crd, chart]] : [];
    });
    return { files, charts: Object.fromEntries(charts) };
  };
  const before = build('b', 'c', 'd', 'e', 'f');
  const grown = build('a', 'b', 'c', 'ca', 'd', 'e', 'f');
  expect(new Set(Object.values(before.charts)).size).toBeGreaterThan(1);
  expect(grown.charts).toEqual({ ...before.charts, a: expect.any(String), ca: expect.any(String) });
  expect(build('a', 'b', 'c', 'ca', 'd', 'e', 'f').files).toEqual(grown.files);
  expect(build('f').charts).toEqual({ f: before.charts.f });
});
