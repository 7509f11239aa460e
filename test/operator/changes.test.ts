import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadSource, writeOutputs } from '../../lib/api';
import { Loader } from '../../lib/build/load';
import { readProject } from '../../lib/config/read';
import { scratch, writeFiles } from '../support/files';
import { newOperator, objectsOf, rendered, view, WIDGET } from '../support/operators';

const FURTHER = objectsOf(`
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: widget-system, labels: {tier: node}}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      tolerations: [{key: own, operator: Exists}]
      imagePullSecrets: [{name: own}]
      containers: [{name: agent, image: example.com/agent:1, env: [{name: LEVEL, value: info}]}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: widget-cleanup, namespace: widget-system}
spec:
  schedule: '@daily'
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: clean, image: example.com/clean:1}]}}}}
---
apiVersion: other.example.com/v1
kind: Gauge
metadata: {name: main, namespace: widget-system}
spec: {size: 1, containers: [{name: a}]}
`);

const source = () => [...loadSource(WIDGET).objects, ...FURTHER];
const change = (props) => rendered(source(), props);
const podsOf = (result) => [
  result.one('Deployment').spec.template,
  result.one('DaemonSet').spec.template,
  result.one('CronJob').spec.jobTemplate.spec.template,
];
const agent = { kind: 'DaemonSet', name: 'agent' };
const podPatch = (spec) => ({ spec: { template: { spec } } });

describe('labels', () => {
  test('reach every object and pod, and no selector', () => {
    const result = change({ namespace: 'moved', labels: { team: 'platform', tier: 'all' } });
    for (const { metadata } of [...result.objects, ...podsOf(result)]) {
      expect(metadata.labels).toMatchObject({ team: 'platform', tier: 'all' });
    }
    expect(result.one('DaemonSet').spec.selector).toEqual({ matchLabels: { app: 'agent' } });
  });

  test('may not change what a selector selects', () => {
    expect(() => change({ labels: { team: 'a', app: 'other' } })).toThrow(
      /^labels\.app: .*(Service|Deployment|DaemonSet)\//,
    );
    const [policy] = objectsOf(
      `{apiVersion: monitoring.coreos.com/v1, kind: PodMonitor, metadata: {name: m}, spec: {selector: {matchLabels: {tier: node}}}}`,
    );
    expect(() => rendered([...source(), policy], { labels: { tier: 'all' } })).toThrow(
      /^labels\.tier: .*PodMonitor\/widget-system\/m/,
    );
  });

  test.each([{ 'a b': 'c' }, { team: 'two words' }, { 'A.example.com/b': 'c' }])('%j is refused', (labels) => {
    expect(() => change({ labels })).toThrow(/label/);
  });
});

describe('allPods', () => {
  const infra = { key: 'infra', operator: 'Exists' };

  test('reaches each kind of workload, and appends tolerations and pull secrets', () => {
    const result = change({
      allPods: { spec: { tolerations: [infra], priorityClassName: 'high', imagePullSecrets: [{ name: 'all' }] } },
      podTemplate: { spec: { tolerations: [{ key: 'manager', operator: 'Exists' }], priorityClassName: 'highest' } },
      images: { pullSecrets: ['mirror-login', 'own'] },
    });
    const specs = podsOf(result).map(({ spec }) => spec);
    expect(specs.map((spec) => spec.tolerations.map(({ key }) => key))).toEqual([
      ['manager', 'infra'],
      ['own', 'infra'],
      ['infra'],
    ]);
    expect(specs.map((spec) => spec.priorityClassName)).toEqual(['highest', 'high', 'high']);
    expect(specs[1].imagePullSecrets.map(({ name }) => name)).toEqual(['own', 'all', 'mirror-login']);
    expect(result.one('ServiceAccount').imagePullSecrets).toEqual([{ name: 'mirror-login' }, { name: 'own' }]);
  });

  test("changes a container where a workload has it, or with '*' every one", () => {
    const containers = [
      { name: '*', env: [{ name: 'HTTPS_PROXY', value: 'p' }] },
      { name: 'agent', args: ['-v'] },
    ];
    const found = podsOf(change({ allPods: { spec: { containers } } })).map(({ spec }) => spec.containers);
    expect(found.map(({ length }) => length)).toEqual([1, 1, 1]);
    for (const [container] of found) expect(container.env).toContainEqual({ name: 'HTTPS_PROXY', value: 'p' });
    expect(found[1][0].args).toEqual(['-v']);
    expect(() => change({ allPods: { spec: { containers: [{ name: 'agnet', args: [] }] } } })).toThrow(
      /'agnet'.*agent/,
    );
  });
});

describe('exclude', () => {
  test.each([
    [{ kind: 'CronJob', name: '*-cleanup' }, 'CronJob'],
    [{ labelSelector: 'tier in (node, edge),!other' }, 'DaemonSet'],
    [{ group: 'other.*', namespace: 'moved' }, 'Gauge'],
    [{ kind: 'Gauge', namespace: 'widget-system' }, 'Gauge'],
    [{ kind: 'Namespace', name: 'moved' }, 'Namespace'],
  ])('%j leaves out the %s, in every install', (target, kind) => {
    const operator = newOperator({ objects: source(), namespace: 'moved', exclude: [target] });
    const kinds = change({ namespace: 'moved' }).objects.map((object) => object.kind);
    expect(operator.render().objects.map((object) => object.kind)).toEqual(kinds.filter((one) => one !== kind));
    expect(view(operator.render({ namespace: 'other', scope: 'namespaced' })).all(kind)).toEqual([]);
  });

  test('reaches what an option adds', () => {
    const props = { grpcServer: { image: 'example.com/api:1' } };
    expect(change(props).all('NetworkPolicy')).toHaveLength(1);
    expect(change({ ...props, exclude: [{ kind: 'NetworkPolicy' }] }).all('NetworkPolicy')).toEqual([]);
  });

  test.each([
    [{ kind: 'Cronjob' }, /^exclude\[0\]: .*did you mean 'CronJob'/],
    [{ kind: 'CronJob', name: 'widget-.*' }, /regular expression/],
    [{}, /exclude\[0\]/],
    [{ labelSelector: 'a=(b' }, /labelSelector/],
  ])('%j is an error', (target, message) => {
    expect(() => change({ exclude: [target] })).toThrow(message);
  });

  test('may match nothing if it is optional', () => {
    expect(change({ exclude: [{ kind: 'Job', optional: true }] }).objects).toEqual(change({}).objects);
  });
});

describe('patches', () => {
  test.each([
    [{ target: agent, patch: { spec: { minReadySeconds: 5 } } }],
    [{ target: agent, patch: 'kind: Any\nmetadata: {name: any}\nspec:\n  minReadySeconds: 5\n' }],
    [{ target: agent, patch: [{ op: 'add', path: '/spec/minReadySeconds', value: 5 }] }],
    [{ target: agent, patch: '- {op: add, path: /spec/minReadySeconds, value: 5}' }],
    [
      {
        patch: { apiVersion: 'apps/v1', kind: 'DaemonSet', metadata: { name: 'agent' }, spec: { minReadySeconds: 5 } },
      },
    ],
  ])('%j', (patch) => {
    const before = change({}).one('DaemonSet');
    expect(change({ patches: [patch] }).one('DaemonSet')).toEqual({
      ...before,
      spec: { ...before.spec, minReadySeconds: 5 },
    });
  });

  test("a file starts from the project file's folder, and may hold several, one of which deletes", async () => {
    const folder = scratch();
    writeFiles(folder, {
      'opsynth.yaml': `source: ${JSON.stringify(WIDGET)}\npatches: [{path: patches/a.yaml}]\n`,
      'patches/a.yaml':
        '\uFEFFkind: Deployment\r\nmetadata: {name: widget-controller}\r\nspec: {replicas: 3}\r\n---\r\n' +
        'kind: Namespace\r\nmetadata: {name: widget-system}\r\n$patch: delete\r\n',
    });
    const project = readProject(join(folder, 'opsynth.yaml'));
    const [{ operator }] = await new Loader(project).load(project.environments[0].operators);
    const result = view(operator.render());
    expect(result.one('Deployment').spec.replicas).toBe(3);
    expect(result.all('Namespace')).toEqual([]);
  });

  test("a custom resource's lists are replaced", () => {
    const patches = [{ target: { kind: 'Gauge' }, patch: { spec: { size: null, containers: [{ name: 'b' }] } } }];
    expect(change({ patches }).one('Gauge').spec).toEqual({ containers: [{ name: 'b' }] });
  });

  test('come before the mirror and the checks', () => {
    const patch = podPatch({ serviceAccountName: 'nobody', containers: [{ name: 'agent', image: 'acme/other:2' }] });
    const result = change({ patches: [{ target: agent, patch }], images: { registry: 'mirror.test' } });
    expect(podsOf(result)[1].spec.containers[0].image).toBe('mirror.test/acme/other:2');
    expect(result.warnings).toMatch(/DaemonSet\/widget-system\/agent.*nobody/);
  });

  test('reach the chart and the bundle, and the Roles that stand for a ClusterRole', () => {
    const rule = { apiGroups: [''], resources: ['podtemplates'], verbs: ['get'] };
    const role = change({}).all('ClusterRoleBinding')[0].roleRef.name;
    const patches = [
      { target: { kind: 'Deployment' }, patch: podPatch({ priorityClassName: 'patched-class' }) },
      { target: { kind: 'ClusterRole', name: role }, patch: [{ op: 'add', path: '/rules/-', value: rule }] },
    ];
    const operator = newOperator({ ...loadSource(WIDGET), patches });
    const outdir = scratch();
    const { files } = writeOutputs(operator, {
      outdir,
      quiet: true,
      helm: {},
      olm: { imageRepository: 'example.com/w' },
    });
    for (const folder of ['helm/', 'olm/']) {
      const text = files
        .filter((file) => file.startsWith(folder))
        .map((file) => readFileSync(join(outdir, file), 'utf8'))
        .join();
      expect(text).toContain('patched-class');
      expect(text).toContain('podtemplates');
    }
    expect(view(operator.render({ namespace: 'a', scope: 'namespaced' })).one('Role', role).rules).toContainEqual(rule);
  });

  test.each([
    [{ target: { kind: 'DaemonSet', name: 'agnet' }, patch: { spec: {} } }, /^patches\[0\].*did you mean 'agent'/],
    [{ patch: { spec: {} } }, /target/],
    [{ target: agent }, /'patch'.*'path'/],
    [{ target: agent, patch: 'patches/agent.yaml' }, /'path'/],
    [{ target: agent, path: 'absent.yaml' }, /^absent\.yaml: no such file/],
    [{ target: agent, patch: [{ op: 'replace', path: '/spec/paused', value: true }] }, /nothing at \/spec\/paused/],
    [{ target: agent, patch: [{ op: 'add', path: '/spec/a/b', value: 1 }] }, /no place for \/spec\/a\/b/],
    [
      { target: agent, patch: [{ op: 'test', path: '/kind', value: 'Job' }] },
      /operation 1 .*DaemonSet\/widget-system\/agent/,
    ],
    [{ target: agent, patch: [{ op: 'remove', path: '/metadata' }] }, /exclude/],
    [{ target: agent, patch: { spec: { minReadySecond: 5 } } }, /did you mean 'minReadySeconds'/],
    [{ target: agent, patch: { spec: { minReadySeconds: '5' } } }, /spec\.minReadySeconds.*whole number/],
    [{ target: agent, patch: { metadata: { annotations: { a: 1 } } } }, /metadata\.annotations.*text/],
    [{ target: agent, patch: podPatch({ containers: [{ name: 'agnet', args: ['-v'] }] }) }, /did you mean 'agent'/],
    [{ target: agent, patch: { spec: { template: { metadata: { labels: { app: 'x' } } } } } }, /selector/],
  ])('%j is an error', (patch, message) => {
    expect(() => change({ patches: [patch] })).toThrow(message);
  });

  test('one of several alternatives takes the place of the other, and two at once are an error', () => {
    const variable = { name: 'LEVEL', valueFrom: { fieldRef: { fieldPath: 'x' } } };
    const setting = (item) =>
      change({ patches: [{ target: agent, patch: podPatch({ containers: [{ name: 'agent', env: [item] }] }) }] });

    expect(setting(variable).one(agent.kind).spec.template.spec.containers[0].env).toContainEqual(variable);
    expect(() => setting({ ...variable, value: 'a' })).toThrow(/sets both/);
  });

  test('a target may be a regular expression, and one that could also be a glob is never passed over', () => {
    const labelling = (name) =>
      change({
        patches: [{ target: { kind: agent.kind, name }, optional: true, patch: { metadata: { labels: { a: 'b' } } } }],
      });

    expect(labelling('^.*ag(e|x)nt$').one(agent.kind).metadata.labels.a).toBe('b');
    expect(() => labelling('.*agent')).toThrow(/regular expression/);
  });

  test.each([
    [
      podPatch({ containers: [{ name: 'agent', env: [{ name: 'LEVLE', $patch: 'delete' }] }] }),
      'patch-changes-nothing',
    ],
    [{ spec: { somethingNew: true } }, 'field-unknown'],
  ])('%j gives the warning %s', (patch, id) => {
    expect(change({ patches: [{ target: agent, patch }] }).warned(id)).toHaveLength(1);
  });
});
