import { App, Chart, JsonPatch, Testing } from 'cdk8s';
import { OpsynthError, PorterOperator } from '../../lib';
import { toYamlStream } from '../../lib/base/yaml/write';
import { PROXY_IMAGE } from '../../lib/operator/proxy/sidecar';
import { view } from '../support/operators';
import { containerOf, MANAGER, mayConnect, newPorter, porter, SYSTEM } from './fixtures';

const AGENT = { 'getporter.org/managed': 'true', 'getporter.org/jobType': 'porter-agent' };
const BUNDLE = { ...AGENT, 'getporter.org/jobType': 'bundle-installer' };
const configOf = (output, namespace: string) =>
  JSON.parse(output.one('ConfigMap', 'porter-grpc-server', namespace).data['config.yaml']);
const withPlugin = (kubernetes: object) => ({
  agentConfig: { pluginConfigFile: { schemaVersion: '1.0.0', plugins: { kubernetes } } },
});
const podOf = (workload) => ({
  namespace: workload.metadata.namespace,
  labels: workload.spec.template.metadata.labels,
});
const imagesOf = ({ objects }) =>
  [
    ...new Set(
      toYamlStream(objects.filter(({ kind }) => kind !== 'CustomResourceDefinition')).match(
        /\S+\/(getporter|library)\/\S+/g,
      ),
    ),
  ].sort();

describe('configuration', () => {
  const telemetry = { enabled: true, endpoint: 'otel:4317' };
  const output = porter({
    porterConfig: { verbosity: 'debug', experimental: ['one'], telemetry },
    agentConfig: { storageClassName: 'fast' },
    namespaces: [
      'default',
      {
        name: 'team-a',
        server: true,
        porterConfig: { verbosity: '', experimental: [] },
        agentConfig: { volumeSize: '1Gi' },
      },
      { name: 'team-b', create: false },
    ],
  });

  test('each namespace gets an account, a binding and both configs, and a Namespace where it is ours to make', () => {
    for (const kind of ['AgentConfig', 'PorterConfig']) {
      expect(
        output
          .all(kind)
          .map(({ metadata }) => metadata.namespace)
          .sort(),
      ).toEqual(['default', SYSTEM, 'team-a', 'team-b']);
    }
    expect(output.one('RoleBinding', 'porter-agent', 'team-b').subjects).toEqual([
      { kind: 'ServiceAccount', ...output.one('ServiceAccount', 'porter-agent', 'team-b').metadata },
    ]);
    expect(output.all('Namespace').map(({ metadata }) => metadata.name)).toEqual([SYSTEM, 'team-a']);
  });

  test('layers merge as in the manager: an empty string overrides, and an empty list does not', () => {
    expect(output.one('PorterConfig', 'default', 'team-a').spec).toMatchObject({
      verbosity: '',
      experimental: ['one'],
      telemetry,
    });
    expect(output.one('AgentConfig', 'default', 'team-a').spec).toMatchObject({
      storageClassName: 'fast',
      volumeSize: '1Gi',
      serviceAccount: 'porter-agent',
    });
  });

  test("each server's file is its namespace's PorterConfig", () => {
    for (const namespace of [SYSTEM, 'team-a']) {
      expect(configOf(output, namespace)).toEqual(output.one('PorterConfig', 'default', namespace).spec);
    }
  });

  test("the system namespace's own keys reach the other servers, as they reach the other agents", () => {
    const layered = porter({
      namespaces: [
        { name: SYSTEM, porterConfig: { verbosity: 'warn' } },
        { name: 'team-a', server: true },
      ],
    });
    expect(configOf(layered, 'team-a').verbosity).toBe('warn');
  });

  test('a change rolls the pod', () => {
    const annotations = (one) => one.one('Deployment', MANAGER).spec.template.metadata.annotations;
    expect(annotations(output)).not.toEqual(annotations(porter()));
  });

  test('the server installs only the plugins that the configuration uses', () => {
    const plugins = { kubernetes: {}, azure: { version: 'v1.2.0', feedUrl: 'https://example.com/atom.xml' } };
    const porterConfig = { defaultSecrets: 'vault', secrets: [{ name: 'vault', plugin: 'azure.keyvault' }] };
    const { initContainers } = porter({
      porterConfig,
      agentConfig: { pluginConfigFile: { schemaVersion: '1.0.0', plugins } },
    }).one('Deployment').spec.template.spec;
    expect(initContainers.map(({ args }) => args).filter(Boolean)).toEqual([
      ['plugins', 'install', 'azure', '--version=v1.2.0', '--feed-url=https://example.com/atom.xml'],
    ]);
  });

  test('a mirror becomes the URL that the agents and the servers download from', () => {
    const mirrored = porter({
      ...withPlugin({ version: 'v1.0.4', mirror: 'https://example.com/porter/' }),
      namespaces: ['team-a'],
    });
    const url = 'https://example.com/porter/plugins/kubernetes';
    for (const { spec } of mirrored.all('AgentConfig')) {
      expect(spec.pluginConfigFile.plugins).toEqual({ kubernetes: { version: 'v1.0.4', url } });
    }
    for (const deployment of mirrored.all('Deployment')) {
      expect(containerOf(deployment, 'install-kubernetes-plugin').args).toContain(`--url=${url}`);
    }
  });

  test("with no plugins nothing is downloaded, and the server stays in the image's home", () => {
    const baked = porter({ scope: 'namespaced', agentConfig: { pluginConfigFile: { schemaVersion: '1.0.0' } } });
    expect(baked.one('Deployment').spec.template.spec.initContainers.map(({ name }) => name)).toEqual([
      'store-guard',
      'watch-proxy',
    ]);
    expect(
      containerOf(baked.one('Deployment'), 'grpc-server').volumeMounts.map(({ mountPath }) => mountPath),
    ).toContain('/app/.porter/config.yaml');
    expect(baked.warned('porter-plugin-missing').join()).toContain("'kubernetes'");
  });
});

describe('storage', () => {
  test('only the servers and the agents of prepared namespaces reach MongoDB', () => {
    const { objects, one } = porter({
      server: { placement: 'deployment' },
      namespaces: [{ name: 'team-a', server: true }],
    });
    const reaches = (from) => mayConnect(objects, from, one('StatefulSet'), 27017);
    for (const namespace of [SYSTEM, 'team-a']) {
      expect(
        [
          podOf(one('Deployment', 'porter-grpc-server', namespace)),
          { namespace, labels: AGENT },
          { namespace, labels: BUNDLE },
        ].map(reaches),
      ).toEqual([true, true, false]);
    }
    expect([podOf(one('Deployment', MANAGER)), { namespace: 'other', labels: AGENT }].map(reaches)).toEqual([
      false,
      false,
    ]);
    expect(
      mayConnect(objects, podOf(one('Deployment', MANAGER)), one('Deployment', 'porter-grpc-server', SYSTEM), 3001),
    ).toBe(true);
  });

  test.each([
    ['cluster', true],
    ['namespaced', false],
  ] as const)('with no list, in %s scope, an agent of another namespace reaches it: %s', (scope, expected) => {
    const { objects, one } = porter({ scope });
    expect(mayConnect(objects, { namespace: 'other', labels: AGENT }, one('StatefulSet'), 27017)).toBe(expected);
    expect(mayConnect(objects, podOf(one('Deployment')), one('StatefulSet'), 27017)).toBe(true);
    expect(
      [containerOf(one('Deployment'), 'grpc-server').ports[0].containerPort, 8080].map((port) =>
        mayConnect(objects, { namespace: SYSTEM, labels: AGENT }, one('Deployment'), port),
      ),
    ).toEqual([false, true]);
  });

  test('an existing store replaces MongoDB, and the server waits for its Secret', () => {
    const url = 'mongodb://porter:${env.MONGODB_PASSWORD}@db.example.com/porter';
    const output = porter({ storage: { url } });
    expect(output.all('StatefulSet')).toEqual([]);
    expect(configOf(output, SYSTEM).storage[0].config.url).toBe(url);
    expect(containerOf(output.one('Deployment'), 'grpc-server').envFrom).toEqual([
      { secretRef: { name: 'porter-env', optional: false } },
    ]);
  });

  test("a store given in 'porterConfig' also replaces it", () => {
    expect(
      porter({
        porterConfig: {
          defaultStorage: 'mine',
          storage: [{ name: 'mine', plugin: 'mongodb', config: { url: 'mongodb://db' } }],
        },
      }).all('StatefulSet'),
    ).toEqual([]);
  });

  test("the volume's size and class can be set", () => {
    const [claim] = porter({ storage: { size: '9Gi', storageClassName: 'fast' } }).one('StatefulSet').spec
      .volumeClaimTemplates;
    expect(claim.spec).toMatchObject({ storageClassName: 'fast', resources: { requests: { storage: '9Gi' } } });
  });
});

describe('images', () => {
  test('one version moves the server and the agents', () => {
    const output = porter({ porterVersion: 'v1.6.1' });
    expect(imagesOf(output)).toEqual(
      expect.arrayContaining(['ghcr.io/getporter/server:v1.6.1', 'ghcr.io/getporter/porter-agent:v1.6.1']),
    );
    expect(output.one('AgentConfig').spec.porterVersion).toBe('v1.6.1');
  });

  test("a mirror reaches every image, the agents' too", () => {
    const output = porter({ scope: 'namespaced', images: { registry: 'mirror.example.com:5000/copy' } });
    expect(imagesOf(output)).toHaveLength(6);
    expect(imagesOf(output).filter((image) => !image.startsWith('mirror.example.com:5000/copy/'))).toEqual([]);
    expect(output.one('AgentConfig').spec.porterRepository).toBe('mirror.example.com:5000/copy/getporter/porter-agent');
  });

  test("the claim's sidecar shares the proxy's image", () => {
    for (const proxyImage of [undefined, 'example.com/node:22']) {
      expect(
        containerOf(porter({ scope: 'namespaced', watch: { proxyImage } }).one('Deployment'), 'plugin-claim').image,
      ).toBe(proxyImage ?? PROXY_IMAGE);
    }
  });
});

describe('scopes', () => {
  test("each prepared namespace has a server that only the manager's pod may call, unless 'server' opens it to the namespace", () => {
    const { objects, one, warnings } = porter({ namespaces: ['team-a', { name: 'team-b', server: true }] });
    const clients = [
      podOf(one('Deployment', MANAGER)),
      ...['team-a', 'team-b'].map((namespace) => ({ namespace, labels: {} })),
    ];
    const admitted = (team) =>
      clients.map((from) => mayConnect(objects, from, one('Deployment', 'porter-grpc-server', team), 3001));
    expect([admitted('team-a'), admitted('team-b'), warnings]).toEqual([[true, false, false], [true, false, true], '']);
  });

  test('the scripts hold nothing that Helm or Flux would replace', () => {
    const maps = [porter(), porter({ scope: 'namespaced' })].flatMap((output) => output.all('ConfigMap'));
    const scripts = new Set(maps.flatMap(({ data }) => data['main.mjs'] ?? []));
    expect([...scripts].map((text) => /\$|\{\{/.test(text))).toEqual([false, false, false]);
  });

  test.each(['cluster', 'namespaced'] as const)(
    'another namespace in %s scope equals building it, and differs only in that name',
    (scope) => {
      const props = { namespaces: [{ name: 'team-a', server: true }] };
      const moved = newPorter(props).render({ namespace: 'elsewhere', scope }).objects;
      expect(moved).toEqual(porter({ ...props, namespace: 'elsewhere', scope }).objects);
      const sorted = (objects) =>
        objects.map((object) => JSON.stringify(object).replaceAll('elsewhere', SYSTEM)).sort();
      expect(sorted(moved)).toEqual(sorted(porter({ ...props, scope }).objects));
    },
  );

  test("'keepClusterRules' grants PersistentVolumes and nothing else, in place of the claim's sidecar", () => {
    const output = porter({ scope: 'namespaced', keepClusterRules: true });
    expect(output.one('ClusterRole').rules.flatMap(({ resources }) => resources)).toEqual(['persistentvolumes']);
    expect(containerOf(output.one('Deployment'), 'plugin-claim')).toBeUndefined();
    expect(output.warnings).toBe('');
  });

  test.each([
    [{ scope: 'namespaced' }, 'porter-plugins-fixed', 'scope'],
    [{ scope: 'namespaced', watch: { proxy: false } }, 'porter-proxy-off', 'watch.proxy'],
    [{ scope: 'namespaced', namespaces: ['team-a'] }, 'porter-namespace-not-watched', 'team-a'],
    [{ agentConfig: { ttlSecondsAfterFinished: 600 } }, 'porter-jobs-expire', '600'],
  ])('%j warns', (props, id, fact) => {
    expect(porter(props).warned(id).join()).toContain(fact);
  });
});

test("it is an ordinary construct: the chart's namespace, pod templates and patches apply", () => {
  const chart = new Chart(new App(), 'chart', { namespace: 'platform' });
  const operator = new PorterOperator(chart, 'Porter', {
    podTemplate: { spec: { containers: [{ name: 'grpc-server', resources: { limits: { memory: '2Gi' } } }] } },
  });
  operator.object('StatefulSet', 'porter-operator-mongodb').addJsonPatch(JsonPatch.add('/spec/minReadySeconds', 5));
  const output = view({ objects: Testing.synth(chart) });
  expect(output.one('StatefulSet')).toMatchObject({
    metadata: { namespace: 'platform' },
    spec: { minReadySeconds: 5 },
  });
  expect(containerOf(output.one('Deployment'), 'grpc-server').resources.limits.memory).toBe('2Gi');
  expect(JSON.stringify(output.objects)).not.toMatch(/porter-operator-system|cdk8s\.io/);
});

test.each([
  [{ storage: { url: 'mongodb://porter:hunter2@db' } }, /^(?!.*hunter2).*storage.url: it holds a password/],
  [{ storage: { url: 'db:27017' } }, 'not a MongoDB connection string'],
  [{ storage: { url: 'mongodb://db', size: '1Gi' } }, 'no MongoDB is installed'],
  [{ storage: { size: '2 GB' } }, 'is not a size'],
  [{ storage: { sise: '2Gi' } }, "unknown key 'sise'"],
  [{ porterConfig: { 'default-storage': 'x' } }, "did you mean 'defaultStorage'?"],
  [{ porterConfig: { storage: [{ name: 'mine', plugin: 'mongodb' }] } }, "set it to 'mine'"],
  [{ porterConfig: { storage: [{ name: 'mine' }] } }, "'plugin' is missing"],
  [{ agentConfig: { porterVersion: 'v1.2.0' } }, "set 'porterVersion'"],
  [{ agentConfig: { porterRepository: 'example.com/agent:v1' } }, 'adds the tag itself'],
  [{ images: { replace: { 'ghcr.io/getporter/porter-agent': 'example.com/agent:v1' } } }, 'give a name alone'],
  [{ images: { replace: { 'ghcr.io/getporter/server': 'example.com/server:v1.3.0' } } }, 'the server would be v1.3.0'],
  [withPlugin({ mirror: 'https://a.example', url: 'https://b.example' }), "no effect beside 'url'"],
  [withPlugin({ mirror: 'files.example.com' }), 'not the address of a folder'],
  [{ porterVersion: 'v1.0.14' }, 'has no server image'],
  [{ porterVersion: '1.2.0' }, "write it as 'v1.1.0'"],
  [{ namespaces: ['a', { name: 'a' }] }, 'listed twice'],
  [{ namespaces: ['Team A'] }, "not a namespace's name"],
  [{ namespaces: 'team-a' }, 'give a value of type array'],
  [{ grpcServer: { image: 'x' } }, "'server' has the gRPC server's options"],
  [{ server: { placement: 'pod' } }, 'sidecar, deployment'],
  [{ scop: 'cluster' }, "did you mean 'scope'?"],
])('%j is refused', (props, message) => {
  expect(() => newPorter(props).render()).toThrow(message);
  expect(() => newPorter(props).render()).toThrow(OpsynthError);
});
