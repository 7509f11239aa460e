/** Porter's real manager, server, agent and plugin, and a real MongoDB, each started as our YAML says. docs/porter.md names the variables. */
import { createReadStream, existsSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { baseOf } from '../outputs/overlay/support';
import { installation, MANAGER, mayConnect, newPorter, porter, SYSTEM } from '../porter/fixtures';
import { describeCluster, useCluster } from '../support/cluster';
import { canSandbox, type LocalPod } from '../support/pod';
import { waitFor } from '../support/processes';
import { startHttp, useRegistry } from '../support/registry';
import { tool } from '../support/tools';
import { Node, OUTPUTS, program, pushBundle, UNSET } from './porter-node';

const missing =
  UNSET.length > 0
    ? `${UNSET.join(', ')} not set`
    : !tool('crane')
      ? 'crane is missing'
      : !canSandbox() && 'this user cannot make network namespaces';
if (missing) process.stderr.write(`Skipping the tests of Porter's programs: ${missing}.\n`);

const agentConfig = {
  pluginConfigFile: {
    schemaVersion: '1.0.0',
    plugins: { kubernetes: { version: 'v1.0.4', url: 'http://plugins.test:8000/kubernetes' } },
  },
};
const EXTERNAL = 'mongodb://db.test:27017/records';

/** `outputs` lists, for each namespace, those of the bundle that is installed there. */
const CASES = [
  {
    title: 'cluster scope',
    props: { namespaces: ['team-a'] },
    outputs: { [SYSTEM]: ['greeting', 'password'], 'team-a': ['greeting'] },
  },
  {
    title: 'namespaced scope',
    props: { scope: 'namespaced', namespace: 'team-a' },
    outputs: { 'team-a': ['greeting', 'password'] },
  },
  {
    title: 'another watched namespace, a server of its own and an existing store',
    props: {
      namespace: 'tools',
      watch: { namespaces: ['team-a'] },
      namespaces: ['team-a'],
      server: { placement: 'deployment' },
      storage: { url: '${env.MONGODB_URL}' },
    },
    outputs: { 'team-a': ['greeting', 'password'] },
  },
  {
    title: "an overlay's namespace, prefix and labels",
    props: { scope: 'namespaced' },
    overlay: { namespace: 'team-a', namePrefix: 'dev-', labels: [{ pairs: { team: 'a' }, includeSelectors: true }] },
    outputs: { 'team-a': ['greeting', 'password'] },
  },
];

(missing ? describe.skip : describeCluster()).each(CASES)(
  "Porter's programs, with $title",
  ({ props, overlay, outputs }) => {
    const cluster = useCluster({ audit: true });
    const registry = useRegistry();
    let output: ReturnType<typeof porter>;
    const home = overlay?.namespace ?? props.namespace ?? SYSTEM;
    const prefix = overlay?.namePrefix ?? '';
    const namespaces = Object.keys(outputs);
    let downloads: Awaited<ReturnType<typeof startHttp>>;
    let node: Node;
    let manager: LocalPod;

    const read = (namespace: string, path: string) =>
      node.get(`/apis/getporter.org/v1/namespaces/${namespace}/${path}`);
    const until = <T>(what: string, probe: () => Promise<T>) =>
      waitFor(what, probe).catch((error) => Promise.reject(new Error(`${error.message}\n${node.logs()}`)));
    const isReady = async (namespace: string) => (await read(namespace, 'agentconfigs/default')).status?.ready;

    async function startMongoDb() {
      const set = (props.storage ? porter({ namespace: home }) : output).one('StatefulSet');
      // A build that is not linked statically, such as conda-forge's, keeps its libraries beside its folder.
      const libraries = join(program('mongod'), '../../lib');
      const imageFiles = { mongodb: existsSync(libraries) ? { [libraries]: libraries } : {} };
      const pod = await node.start(set, { programs: { mongodb: program('mongod') }, imageFiles, expose: [27017] });
      await until('MongoDB', async () => pod.container('mongodb').log().includes('Waiting for connections'));
      node.services[props.storage ? 'db.test:27017' : `${prefix}porter-operator-mongodb.${home}.svc:27017`] =
        pod.port(27017);
    }

    beforeAll(async () => {
      output = overlay
        ? baseOf(newPorter({ ...props, agentConfig })).overlay(overlay)
        : porter({ ...props, agentConfig });
      downloads = await startHttp((_request, response) => createReadStream(program('plugin')).pipe(response));
      node = new Node(cluster, {
        'plugins.test:8000': Number(downloads.host.split(':')[1]),
        'localhost:5000': registry.port,
      });
      cluster.apply(output.all('CustomResourceDefinition'));
      await cluster.established();
      cluster.apply(output.objects);
      for (const namespace of props.storage ? [home, ...namespaces] : []) {
        cluster.ok([
          'create',
          'secret',
          'generic',
          'porter-env',
          `--namespace=${namespace}`,
          `--from-literal=MONGODB_URL=${EXTERNAL}`,
        ]);
      }
      await startMongoDb();
      const programs = {
        manager: program('manager'),
        'grpc-server': program('server'),
        'install-kubernetes-plugin': program('server'),
      };
      if (props.server) {
        node.services['porter-grpc-service:3001'] = (
          await node.start(output.one('Deployment', 'porter-grpc-server'), { programs, expose: [3001] })
        ).port(3001);
      }
      manager = await node.start(output.one('Deployment', prefix + MANAGER), { programs, expose: [8081] });
      node.watch();
    });

    afterAll(async () => {
      await node?.stop();
      await downloads?.stop();
    });

    test('the manager takes its lease, syncs its caches, answers its probes and readies the AgentConfig', async () => {
      await until(
        'five controllers',
        async () => manager.container('manager').log().split('Starting workers').length > 5,
      );
      expect(
        (await node.get(`/apis/coordination.k8s.io/v1/namespaces/${home}/leases/c58eb551.getporter.org`)).spec
          .holderIdentity,
      ).toBeTruthy();
      for (const path of ['healthz', 'readyz']) {
        expect((await fetch(`http://127.0.0.1:${manager.port(8081)}/${path}`)).status).toBe(200);
      }
      for (const namespace of namespaces) await until(`the AgentConfig of ${namespace}`, () => isReady(namespace));
      expect(downloads.requests.map(({ url }) => url)).toContain('/kubernetes/v1.0.4/kubernetes-linux-amd64');
    });

    test('an Installation becomes an agent Job, and its outputs an InstallationOutput', async () => {
      for (const namespace of namespaces) {
        await pushBundle(`${registry.host}/${namespace}`, outputs[namespace]);
        cluster.apply([installation(namespace, 'hello', `localhost:5000/${namespace}`)]);
      }
      for (const namespace of namespaces) {
        const found = await until(
          `the outputs in ${namespace}`,
          async () => (await read(namespace, 'installationoutputs/hello')).status?.outputs,
        );
        expect(found).toEqual(
          outputs[namespace].map((name) => ({
            name,
            type: 'string',
            sensitive: name === 'password',
            value: OUTPUTS[name],
          })),
        );
        await until(
          'the Installation to succeed',
          async () => (await read(namespace, 'installations/hello')).status.phase === 'Succeeded',
        );
        await until('its events', async () =>
          (await node.get(`/api/v1/namespaces/${namespace}/events`)).items.some(
            ({ reason }) => reason === 'CreateAgentAction',
          ),
        );
      }
    });

    test("agents have the server's version and configuration, and the policy lets them reach the store", async () => {
      const served = JSON.parse(output.one('ConfigMap', `${prefix}porter-grpc-server`).data['config.yaml']);
      expect(node.agents).toHaveLength(namespaces.length * 2);
      for (const {
        metadata: { namespace },
        spec: { template },
      } of node.agents) {
        expect(template.spec.containers[0].image).toBe('ghcr.io/getporter/porter-agent:v1.1.0');
        const { data } = await node.get(
          `/api/v1/namespaces/${namespace}/secrets/${template.spec.volumes.find(({ name }) => name === 'porter-config').secret.secretName}`,
        );
        expect(load(Buffer.from(data['config.yaml'], 'base64').toString())).toEqual(served);
        for (const store of output.all('StatefulSet')) {
          expect(mayConnect(output.objects, { namespace, labels: template.metadata.labels }, store, 27017)).toBe(true);
        }
      }
    });

    test('the AgentConfig stays ready when the pod starts again', async () => {
      await manager.container('manager').stop();
      await cluster.request('DELETE', `/apis/coordination.k8s.io/v1/namespaces/${home}/leases/c58eb551.getporter.org`);
      const again = await manager.startContainer('manager');
      await until('five controllers', async () => again.log().split('Starting workers').length > 5);
      cluster.apply([
        {
          apiVersion: 'getporter.org/v1',
          kind: 'ParameterSet',
          metadata: { name: 'sizes', namespace: 'team-a' },
          spec: {
            schemaVersion: '1.0.1',
            name: 'sizes',
            namespace: 'team-a',
            parameters: [{ name: 'size', source: { value: '3' } }],
          },
        },
      ]);
      await until(
        'the ParameterSet',
        async () => (await read('team-a', 'parametersets/sizes')).status?.phase === 'Succeeded',
      );
      expect(await isReady('team-a')).toBe(true);
    });

    test('the manager repeats an action whose Job is deleted, which is why Jobs are kept', async () => {
      const { metadata, spec } = node.agents.at(-1);
      expect(spec.ttlSecondsAfterFinished).toBe(2 ** 31 - 1);
      await cluster.request(
        'DELETE',
        `/apis/batch/v1/namespaces/team-a/jobs/${metadata.name}?propagationPolicy=Background`,
      );
      await until('another Job', async () => node.agents.at(-1).metadata.uid !== metadata.uid);
      expect(node.agents.at(-1).metadata.ownerReferences).toEqual(metadata.ownerReferences);
    });

    test('the AgentConfig can be deleted', async () => {
      const owners = async () =>
        (await node.get('/api/v1/namespaces/team-a/persistentvolumeclaims')).items.flatMap(
          ({ metadata }) => metadata.ownerReferences ?? [],
        );
      if (output.all('ClusterRole').length === 0) {
        await until('the claim to have no owner', async () => (await owners()).length === 0);
      }
      await cluster.request('DELETE', '/apis/getporter.org/v1/namespaces/team-a/agentconfigs/default');
      expect(await until('it to go', async () => (await read('team-a', 'agentconfigs/default')).code)).toBe(404);
    });

    test('no call was forbidden, and only a cluster-wide manager touched a PersistentVolume', () => {
      const calls = cluster.auditEvents();
      expect(
        calls
          .filter(({ responseStatus }) => responseStatus?.code === 403)
          .map(({ user, verb, requestURI }) => `${user.username} ${verb} ${requestURI}`),
      ).toEqual([]);
      expect(
        calls.some(
          ({ user, objectRef }) => user.username.endsWith(`:${prefix}porter-agent`) && objectRef?.resource === 'jobs',
        ),
      ).toBe(true);
      expect(calls.some(({ objectRef }) => objectRef?.resource === 'persistentvolumes')).toBe(
        output.all('ClusterRole').length > 0,
      );
    });
  },
);
