/** The operator of `init --cdk8s --new`, with its webhook and TLS turned on, on real pods. */
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { transformSync } from '@swc/core';
import { PROXY_IMAGE } from '../../lib/operator/proxy/sidecar';
import { scratch, writeFiles } from '../support/files';
import { describeNode, NODE_JS, scriptImage, useNode } from '../support/node';
import { opsynth, ROOT, runOk } from '../support/tools';
import { issueCertificates, prepareCertificates } from './starter/certificates';

const cwd = scratch();

/** Edits main.ts as a user would, and synthesizes. */
function change(edits: Record<string, string>) {
  let main = readFileSync(join(cwd, 'main.ts'), 'utf8');
  for (const [before, after] of Object.entries(edits)) {
    expect(main).toContain(before);
    main = main.replace(before, after);
  }
  const { code } = transformSync(main, {
    jsc: { target: 'es2022', parser: { syntax: 'typescript' } },
    module: { type: 'commonjs' },
  });
  writeFiles(cwd, { 'main.ts': main, 'main.js': code });
  runOk(process.execPath, ['main.js'], { cwd });
}

function startProject() {
  opsynth(['init', '--cdk8s', '--new', 'kiln'], { cwd });
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(ROOT, join(cwd, 'node_modules/opsynth'));
  symlinkSync(join(ROOT, 'node_modules/cdk8s'), join(cwd, 'node_modules/cdk8s'));
  change({
    'Schema, writeOutputs': 'Schema, Webhook, writeOutputs',
    '// tls: true': 'tls: true',
    '// new Webhook': "operator.addEnv('API_CA', api.caFile);\nnew Webhook",
    "{ scope: 'cluster' },":
      "{ scope: 'cluster', namespace: 'everywhere' },\nproxied: { namespace: 'proxied', watch: { proxy: true } },",
    '${name}` }': "${name}`, helm: name === 'cluster' ? {} : undefined }",
  });
}

describeNode()('the starter on real pods', () => {
  const cluster = useNode();
  const apply = (folder) => () => cluster.ok(['apply', '--server-side', '-k', join(cwd, folder)]);
  const chart = ['upgrade', '--install', 'kiln', join(cwd, 'dist/cluster/helm/kiln'), '--set=scope=namespaced'];
  // The chart is first, since Helm must own the CRD that they share.
  const NARROW = [
    { way: 'from the chart', namespace: 'charted', install: () => cluster.helm([...chart, '-n', 'charted']) },
    { way: 'in namespaced scope', namespace: 'kiln-system', install: apply('dist/namespaced') },
    { way: 'behind the watch proxy', namespace: 'proxied', install: apply('dist/proxied') },
    {
      way: 'under an overlay with a prefix',
      namespace: 'team-a',
      prefix: 'team-a-',
      install: apply('overlays/team-a'),
    },
  ];
  const WIDE = { namespace: 'everywhere', install: apply('dist/cluster') };

  const kilnsIn = (namespace) => `/apis/kiln.example.com/v1alpha1/namespaces/${namespace}/kilns`;
  const create = (namespace, name, size, query = '') =>
    cluster.request('POST', kilnsIn(namespace) + query, {
      apiVersion: 'kiln.example.com/v1alpha1',
      kind: 'Kiln',
      metadata: { name },
      spec: { size },
    });

  async function start({ namespace, install }) {
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    await cluster.request('POST', '/api/v1/namespaces', { metadata: { name: namespace, labels } });
    install();
    await issueCertificates(cluster, namespace);
  }

  /** What a manager writes into a new resource, once the gRPC server has answered it. */
  async function reconciled(namespace, name) {
    await cluster.until(`${name} to be admitted`, async () => (await create(namespace, name, 1)).status === 201);
    return cluster.until(
      `${name} to be reconciled`,
      async () => (await cluster.read(`${kilnsIn(namespace)}/${name}`)).status?.conditions[0].message,
    );
  }

  async function expectToWork({ namespace, prefix = '' }, watched = namespace) {
    await cluster.ready(namespace, `${prefix}kiln-controller-manager`);
    await cluster.ready(namespace, `${prefix}kiln-grpc`);

    const [config] = /logLevel: \w+/.exec(readFileSync(join(cwd, 'main.ts'), 'utf8'));
    expect(await reconciled(watched, 'first')).toBe(`${namespace} read ${config}`);
    expect((await create(watched, 'huge', 101)).body.message).toBe(
      `admission webhook "check.kiln.webhook" denied the request: too large for ${namespace}`,
    );
    expect(cluster.forbidden().filter((line) => line.includes(`:${namespace}:`))).toEqual([]);
    const containers = (await cluster.pods(namespace)).flatMap(({ status }) => status.containerStatuses);
    expect(containers.map(({ restartCount }) => restartCount)).toEqual([0, 0]);
  }

  beforeAll(async () => {
    const imageOf = (file) => scriptImage(readFileSync(join(__dirname, 'starter', file), 'utf8'));
    await cluster.pushImage('example.com/kiln:0.1.0', imageOf('manager.js'));
    await cluster.pushImage('example.com/kiln-api:0.1.0', imageOf('api.js'));
    await cluster.pushImage(PROXY_IMAGE, NODE_JS);
    startProject();
    await prepareCertificates(cluster);
    for (const install of NARROW) await start(install);
  });

  test.each(NARROW)('$way, it reconciles by way of gRPC, and its webhook refuses a bad resource', (install) =>
    expectToWork(install),
  );

  test('none of those is asked about another namespace', async () => {
    expect((await create('default', 'huge', 101, '?dryRun=All')).status).toBe(201);
  });

  test('a changed configuration rolls the pods', async () => {
    change({ 'logLevel: info': 'logLevel: debug' });
    for (const { install } of NARROW) install();

    for (const { namespace, prefix = '' } of NARROW) {
      await cluster.ready(namespace, `${prefix}kiln-grpc`);
      expect(await reconciled(namespace, 'second')).toBe(`${namespace} read logLevel: debug`);
    }
  });

  // This is last, since its manager and its webhook cover the namespaces of the others.
  test('in cluster scope, it does the same for a namespace that is not its own', async () => {
    await start(WIDE);
    await expectToWork(WIDE, 'default');
  });
});
