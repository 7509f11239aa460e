import { join } from 'node:path';
import { toYamlStream } from '../../lib/base/yaml/write';
import { binding, inApp, object, podTemplate, role, rule } from '../review/fixtures';
import { readTree, scratch } from '../support/files';
import { objectsOf, WIDGET } from '../support/operators';
import { standInCrds } from '../support/stand-ins';
import { ROOT } from '../support/tools';
import { definition, manager, namespace, resource, served, workload } from '../verify/fixtures';
import { describeVerify, outputFiles, verified } from '../verify/support';

const having = expect.stringContaining;
const PASSWORD = 'correct horse battery';
const service = (name, spec) => inApp('v1', 'Service', name, { spec: { ports: [{ port: 80 }], ...spec } });
const watching = (name, value) => ({ env: [{ name, value }] });
const aggregated = (name, rules?) =>
  role(name, rules, undefined, { aggregationRule: { clusterRoleSelectors: [{ matchLabels: { into: name } }] } });

const REFUSED = [
  workload('misspelt', { imagePullPolcy: 'Always' }),
  workload('invalid', { name: 'Main', env: [{ name: 'A', value: 'b' }] }),
  workload('leaky', { name: PASSWORD }),
  inApp('v1', 'Secret', 'login', { stringData: { password: PASSWORD } }),
  inApp('v1', 'Secret', 'pin', { stringData: { pin: 4711 } }),
  inApp('policy/v1beta1', 'PodDisruptionBudget', 'removed'),
  inApp('app/v1', 'Deployment', 'typo'),
  definition('Widget'),
  definition('Shapeless', [served('v1', { size: {} })]),
  definition('Zed', undefined, { names: { kind: 'Zed', plural: 'zeds', shortNames: ['widget'] } }),
  resource('Widget', 'fine', { size: 1 }, 'v1', 'app'),
  resource('Widget', 'wordy', { size: 'one' }, 'v1', 'app'),
  resource('Widget', 'future', { size: 1 }, 'v2', 'app'),
  inApp('monitoring.coreos.com/v1', 'ServiceMonitor', 'foreign'),
  service('fixed', { clusterIP: '172.30.0.10' }),
  service('six', { ipFamilies: ['IPv6'] }),
];

const PODS = [
  namespace('strict', { 'pod-security.kubernetes.io/enforce': 'restricted' }),
  namespace('open', { 'pod-security.kubernetes.io/enforce': 'privileged' }),
  namespace('counted'),
  object('v1', 'ResourceQuota', 'quota', { metadata: { namespace: 'counted' }, spec: { hard: { 'limits.cpu': '2' } } }),
  workload('root', {}, {}, 'strict'),
  workload('host', {}, { hostNetwork: true }),
  workload('host-allowed', {}, { hostNetwork: true }, 'open'),
  workload('nameless', {}, { serviceAccountName: 'nobody' }),
  workload('classless', {}, { priorityClassName: 'missing' }),
  workload('critical', {}, { priorityClassName: 'system-cluster-critical' }),
  workload('unlimited', {}, {}, 'counted'),
  workload('limited', { resources: { limits: { cpu: '1' } } }, {}, 'counted'),
  inApp('batch/v1', 'CronJob', 'nightly', {
    spec: {
      schedule: '0 0 * * *',
      jobTemplate: { spec: { template: podTemplate({}, { restartPolicy: 'Never', serviceAccountName: 'nobody' }) } },
    },
  }),
  inApp('apps/v1', 'StatefulSet', 'claiming', {
    spec: {
      serviceName: 'a',
      selector: { matchLabels: { app: 'a' } },
      template: podTemplate({ volumeMounts: [{ name: 'data', mountPath: '/data' }] }),
      volumeClaimTemplates: [
        {
          metadata: { name: 'data' },
          spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
        },
      ],
    },
  }),
];

const DRIFTING = [
  workload('respelt', { resources: { requests: { cpu: '2000m', memory: '1Gi' } } }, { hostPID: false }),
  inApp('v1', 'ConfigMap', 'text', { data: { odd: 'a \u2028 b \u{1F600} "c"', empty: '' } }),
  workload('huge', {}, { terminationGracePeriodSeconds: 9007199254740993n }),
  aggregated('overwritten', [rule('get', 'pods')]),
  role('piece', [rule('get', 'nodes')], undefined, { metadata: { labels: { into: 'overwritten' } } }),
  service('warned', { externalName: 'example.com' }),
];

const MANAGERS = {
  deaf: [definition('Deaf'), ...manager('deaf', [rule('get list', 'deafs', 'example.com')])],
  unbound: [definition('Unbound'), ...manager('unbound').filter(({ kind }) => kind !== 'ClusterRoleBinding')],
  narrow: [definition('Narrow'), ...manager('narrow', undefined, watching('WATCH_NAMESPACE', ''), 'app')],
  astray: [definition('Astray'), ...manager('astray', undefined, watching('WATCH_NAMESPACE', 'app,other'), 'app')],
  unsure: [definition('Unsure'), ...manager('unsure', undefined, {}, 'app')],
  helped: [
    definition('Helped'),
    ...manager('a-reader', [rule('get list', 'helpeds', 'example.com')], {}, 'app'),
    ...manager('helper', undefined, {}, 'app'),
  ],
  confined: [definition('Confined'), ...manager('confined', undefined, watching('WATCH_NAMESPACE', 'app'), 'app')],
  custom: [definition('Custom'), ...manager('custom', undefined, { args: ['--only=app'] }, 'app')],
  partial: [
    definition('Partial'),
    definition('Other'),
    ...manager('partial', [rule('list watch', 'partials', 'example.com')]),
  ],
  gathered: [
    definition('Gathered'),
    ...manager('gathered').filter(({ kind }) => kind !== 'ClusterRole'),
    aggregated('gathered'),
    role('part', [rule('list watch', 'gathereds', 'example.com')], undefined, {
      metadata: { labels: { into: 'gathered' } },
    }),
  ],
};

const TENANT = [
  inApp('v1', 'ConfigMap', 'mine'),
  role('modest', [rule('get', 'configmaps')], 'app'),
  binding('modest', 'Role/modest', 'app'),
  role('greedy', [rule('update', 'pods/status')], 'app'),
  inApp('v1', 'LimitRange', 'limits', { spec: { limits: [{ type: 'Container', max: { memory: '1Ti' } }] } }),
  object('v1', 'ConfigMap', 'elsewhere', { metadata: { namespace: 'kube-public' } }),
];

for (const version of ['1.29', '1.34'] as const) {
  describeVerify(version)(`an install with a fault of each kind, on Kubernetes ${version}`, () => {
    let result;
    beforeAll(async () => {
      const cwd = scratch({
        ...outputFiles('dist/refused', REFUSED),
        ...outputFiles('dist/pods', PODS),
        ...outputFiles('dist/drifting', DRIFTING),
        ...outputFiles('dist/split', TENANT, { 'split/admin.k8s.yaml': [], 'split/tenant.k8s.yaml': TENANT }),
        ...Object.assign(
          {},
          ...Object.entries(MANAGERS).map(([name, objects]) => outputFiles(`dist/${name}`, objects)),
        ),
        'waivers.yaml': `waivers:
          - {rule: apply-refused, object: Deployment/app/typo, reason: It goes next week.}
          - {rule: permission-gained, object: ServiceAccount/app/a, reason: This one is for the review.}`,
      });
      result = await verified(['--pod-security=baseline', '--waivers=waivers.yaml'], { cwd, version });
    });

    test('it fails, and tells the version and the namespaces that it had to make', () => {
      expect(result).toMatchObject({ status: 1, verdict: 'breaking' });
      expect(result.stderr.match(/Kubernetes v[\d.]+\d/g)).toEqual([having(`v${version}.`)]);
      expect(result.stderr).toMatch(/: app\.$/m);
    });

    test('what strict server-side apply refuses', () => {
      expect(result.said('apply-refused')).toEqual({
        misspelt: having('imagePullPolcy'),
        invalid: having('spec.template.spec.containers[0].name'),
        leaky: having('(hidden)'),
        pin: having('stringData.pin'),
        removed: having('policy/v1beta1'),
        'shapelesss.example.com': having('properties[size].type'),
        wordy: having('spec.size'),
        future: having('example.com/v2'),
      });
      expect(result.of('apply-refused').find(({ object }) => object.endsWith('/invalid'))).toMatchObject({
        file: 'dist/refused/operator.k8s.yaml',
        folders: ['refused'],
        path: ['spec', 'template', 'spec', 'containers', 0, 'name'],
      });
    });

    test('no value of a Secret is shown', () => {
      expect(result.stdout + result.stderr).not.toMatch(/horse|\b4711\b/);
    });

    test('a CRD that is not established', () => {
      expect(result.said('crd-not-established')).toEqual({ 'zeds.example.com': having('"widget"') });
    });

    test('what it cannot judge is not passed', () => {
      expect(result.said('not-checked')).toEqual({
        foreign: having('ServiceMonitor'),
        fixed: having('172.30.0.10'),
        unsure: having('unsures.example.com'),
        helper: having('helpeds.example.com'),
      });
    });

    test('pods that would not be admitted', () => {
      expect(result.said('pod-not-admitted')).toEqual({
        root: having('PodSecurity "restricted'),
        host: having('PodSecurity "baseline'),
        nameless: having('"nobody"'),
        nightly: having('"nobody"'),
        classless: having('PriorityClass'),
        unlimited: having('limits.cpu'),
      });
    });

    test('fields that are dropped or rewritten', () => {
      expect(result.of('field-drifts').map(({ object, path }) => `${object} ${path.at(-1)}`)).toEqual([
        'ClusterRole/overwritten rules',
        'Deployment/app/respelt cpu',
        'Deployment/app/respelt hostPID',
      ]);
    });

    test('a manager that cannot list and watch its own kinds', () => {
      expect(result.said('manager-forbidden')).toEqual({
        deaf: having('not watch across the cluster: deafs.example.com'),
        unbound: having('list or watch across the cluster: unbounds.example.com'),
        narrow: having('across the cluster: narrows.example.com'),
        astray: having(' in other: astrays.example.com'),
      });
      expect(result.said('kind-unwatched')).toEqual({ partial: having('others.example.com') });
    });

    test("a tenant half that a namespace's admin cannot apply", () => {
      expect(result.said('tenant-refused')).toEqual({
        greedy: having('pods/status'),
        limits: having('limitranges'),
        elsewhere: having('kube-public'),
      });
    });

    test("a waiver accepts a finding, and one of the review's is not called unused", () => {
      expect(result.waived).toMatchObject([{ object: 'Deployment/app/typo', reason: 'It goes next week.' }]);
      expect(result.stderr).not.toContain('waiver-unused');
    });
  });
}

describeVerify()('installs that work', () => {
  test("Porter's two have no finding, each on a server of its own", async () => {
    const { status, findings, stderr } = await verified([join(ROOT, 'dist'), '--pod-security=restricted']);

    expect({ status, findings }).toEqual({ status: 0, findings: [] });
    expect(stderr.match(/Kubernetes v1\.34/g)).toHaveLength(2);
  });

  test('a priority class that the operator may make itself is no refusal', async () => {
    const maker = manager('maker', [rule('create', 'priorityclasses', 'scheduling.k8s.io')]);
    const cwd = scratch(outputFiles('dist', [...maker, workload('waiting', {}, { priorityClassName: 'own' })]));

    expect(await verified([], { cwd })).toMatchObject({
      status: 0,
      findings: [{ rule: 'not-checked', object: 'Deployment/app/waiting' }],
    });
  });

  test("a project file, with prerequisites that define kinds and hold the cluster's policy", async () => {
    const widget = readTree(join(WIDGET, '..'))['install.yaml'];
    const policy = (kind, spec) => object('admissionregistration.k8s.io/v1', kind, 'owned', { spec });
    const resourceRules = [
      { apiGroups: ['*'], apiVersions: ['*'], operations: ['CREATE'], resources: ['services', 'rolebindings'] },
    ];
    const cwd = scratch({
      'opsynth.yaml': 'source: install.yaml\nscope: namespaced\nnamespace: team-a',
      'install.yaml': widget,
      'crds.yaml': toYamlStream(standInCrds(objectsOf(widget))),
      'policy.yaml': toYamlStream([
        policy('ValidatingAdmissionPolicy', {
          matchConstraints: { resourceRules },
          validations: [
            {
              expression: "object.metadata.name.startsWith('widget-') && object.kind != 'Service'",
              message: 'ask first',
            },
          ],
        }),
        policy('ValidatingAdmissionPolicyBinding', { policyName: 'owned', validationActions: ['Deny'] }),
      ]),
    });

    const { findings } = await verified(['--with=crds.yaml', '--with=policy.yaml'], { cwd });

    expect(findings).toMatchObject([
      { rule: 'apply-refused', object: 'Service/team-a/widget-webhook', message: having('ask first') },
    ]);
  });
});
