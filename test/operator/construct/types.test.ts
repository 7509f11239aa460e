/** The compiler judges the published types, in a project that has opsynth installed. */
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { scratch } from '../../support/files';
import { ROOT, run } from '../../support/tools';

const START = `
import { Lazy, Testing } from 'cdk8s';
import * as kplus from 'cdk8s-plus-28';
import * as opsynth from 'opsynth';
import { GrpcServer, Operator, PorterOperator, Webhook } from 'opsynth';
const chart = Testing.chart();
declare const operator: Operator;
`;

const withProps = (props) => `new Operator(chart, 'A', { ${props} });`;

const VALID = [
  withProps(
    "podTemplate: { spec: { hostPID: true, nodeSelector: null, containers: [{ name: 'a', $patch: 'delete' }] } }",
  ),
  withProps(
    "allPods: { metadata: { labels: { a: null } }, spec: { tolerations: [{ $patch: 'replace' }], hostnameOverride: 'a' } }",
  ),
  withProps(
    'podTemplate: { spec: { tolerations: [] as kplus.k8s.Toleration[], containers: [] as kplus.k8s.Container[] } }',
  ),
  withProps('podTemplate: { spec: {} as kplus.k8s.PodSpec, metadata: {} as kplus.k8s.ObjectMeta }'),
  withProps('podTemplate: { spec: {} as Record<string, unknown> }'),
  withProps("manager: { image: 'a', resources: { limits: { cpu: 1, memory: kplus.k8s.Quantity.fromString('1Gi') } } }"),
  withProps("manager: { image: Lazy.any({ produce: () => 'a' }), env: { A: kplus.EnvValue.fromProcess('A') } }"),
  withProps("rules: [{ apiGroups: [''], verbs: ['get', '*'] }, { nonResourceURLs: ['/a'], verbs: ['post', 'use'] }]"),
  withProps("accept: [{ rule: 'crd-needed', object: 'A/a', reason: 'a' }]"),
  withProps("warnings: [{ id: 'mine', place: 'a', cause: 'b', remedy: 'c' }], accept: [{ rule: 'mine', reason: 'a' }]"),
  withProps(
    "perInstall: (_, { scope }) => ({ warnings: [{ id: 'mine', place: scope, cause: 'b', remedy: 'c' }] }), accept: [{ rule: 'mine', reason: 'a' }]",
  ),
  withProps("...opsynth.loadSource('a.yaml'), ...({} as opsynth.OperatorOptions), rules: [] as opsynth.PolicyRule[]"),
  `const rules = [{ verbs: ['get'] }], accept = [{ rule: 'crd-needed', reason: 'a' }]; ${withProps('rules, accept')}`,
  "const verbs = ['get']; operator.allow(verbs, kplus.ApiResource.PODS);",
  "const all: Operator[] = [new Operator(chart, 'A', { rules: [{ verbs: ['get'] }] }), new PorterOperator(chart, 'B')];",
  "class Mine extends Operator { constructor(props: opsynth.OperatorProps) { super(chart, 'A', { ...props, accept: [{ rule: 'a', reason: 'b' }] }); } }",
  "new kplus.Secret(operator, 'A').permissions.grantRead(operator.serviceAccount);",
  "new kplus.Deployment(operator, 'A', { serviceAccount: operator.serviceAccount });",
  "new GrpcServer(operator, 'A', { image: 'a', allowFrom: [] as kplus.k8s.NetworkPolicyPeer[] });",
  'type Named = [opsynth.CrdVersion, opsynth.WatchOptions, opsynth.ImageOptions, opsynth.Patch, opsynth.Verb, opsynth.WarningId, opsynth.Pod.Volume];',
];

const MISSPELT = [
  withProps('podTemplate: { spec: { contianers: [] } }'),
  withProps("deployments: { a: { podTemplate: { spec: { containers: [{ name: 'a', resources: { limit: {} } }] } } } }"),
  withProps("allPods: { spec: { hostNetwork: 'yes' } }"),
  withProps('podTemplate: { metadata: { lables: {} } }'),
  withProps("manager: { image: 'a', volumes: [{ name: 'a', secret: { name: 'a' } }] }"),
  withProps("manager: { image: 'a', env: { A: { valueFrom: { secretRef: {} } } } }"),
  withProps("rules: [{ verbs: ['get', 'lst'] }]"),
  withProps("rules: [{ verbs: ['get'], resource: [] }]"),
  withProps("accept: [{ rule: 'crd-neded', reason: 'a' }]"),
  withProps("namespaces: 'a'"),
  "operator.allow(['lst'], kplus.ApiResource.PODS);",
  "new GrpcServer(operator, 'A', { image: 'a', podTemplate: { spec: { volums: [] } } });",
  "new GrpcServer(operator, 'A', { image: 'a', allowFrom: [{ podSelecter: {} }] });",
  "new Webhook(operator, 'A', { type: 'validating', resources: [], path: '/', operations: ['create'] });",
];

test('valid programs compile, and misspelt ones do not', () => {
  const folder = scratch({
    'package.json': '{}',
    'kiln.ts': readFileSync(join(ROOT, 'test/support/kiln.ts'), 'utf8').replace('../../lib/api', 'opsynth'),
    'main.ts': [START, ...VALID, ...MISSPELT.map((line) => `// @ts-expect-error\n${line}`)].join('\n'),
  });
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(ROOT, join(folder, 'node_modules/opsynth'));
  for (const name of ['cdk8s', 'cdk8s-plus-28', 'constructs', '@types']) {
    symlinkSync(join(ROOT, 'node_modules', name), join(folder, 'node_modules', name));
  }
  const flags = ['--strict', '--noEmit', '--module', 'node20', '--types', 'node'];

  const { stdout, status } = run(join(ROOT, 'node_modules/.bin/tsc'), [...flags, 'main.ts', 'kiln.ts'], {
    cwd: folder,
  });

  expect({ stdout, status }).toEqual({ stdout: '', status: 0 });
});
