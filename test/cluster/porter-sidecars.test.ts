/** Our scripts in the pod of Porter's manager, on real pods. The images of Porter's own programs hold a stand-in. */
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:http2';
import { join } from 'node:path';
import { installation, MANAGER, porter, SYSTEM } from '../porter/fixtures';
import { describeNode, NODE_JS, useNode } from '../support/node';
import { PorterRun } from './porter-run';

const UPSTREAM = 'mongodb://mongodb.porter-operator-system.svc.cluster.local';

describeNode()("the scripts in the pod of Porter's manager", () => {
  const cluster = useNode();
  const run = new PorterRun(cluster);
  const patch = (path: string, body: object) =>
    cluster.request('PATCH', path, body, { 'content-type': 'application/merge-patch+json' });

  /** MongoDB is left out, since the stand-in needs none. */
  const apply = (props: Parameters<typeof porter>[0]) =>
    run.apply(porter(props).objects.filter(({ kind }) => kind !== 'StatefulSet'));

  async function addInstallation(namespace: string, name: string, phase = 'Succeeded', spec = {}) {
    const object = installation(namespace, name);
    const path = `/apis/getporter.org/v1/namespaces/${namespace}/installations`;
    await cluster.request('POST', path, { ...object, spec: { ...object.spec, ...spec } });
    await patch(`${path}/${name}/status`, { status: { phase } });
  }

  beforeAll(async () => {
    const { initContainers, containers } = porter().one('Deployment').spec.template.spec;
    const standIn = readFileSync(join(__dirname, 'porter-stand-in.js'));
    const files = { '/app/manager': standIn, '/app/.porter/porter': standIn };
    for (const image of new Set<string>([...initContainers, ...containers].map((one) => one.image))) {
      await cluster.pushImage(image, { ...NODE_JS, files, mode: '755', user: '65532' });
    }
  });

  describe('in cluster scope', () => {
    let pod: any;
    let port: number;

    /** Calls as the manager does, and gives the status and the bytes of the answer. */
    async function ask(namespace: string, name: string, at = port) {
      const message = [name, namespace].flatMap((text, index) => [8 * index + 10, text.length, ...Buffer.from(text)]);
      const session = connect(`http://127.0.0.1:${at}`);
      const stream = session.request({
        ':method': 'POST',
        ':path': '/porter.v1alpha1.Porter/ListInstallationLatestOutputs',
      });
      const [headers] = await once(stream.end(Buffer.from([0, 0, 0, 0, message.length, ...message])), 'response');
      const body = Buffer.concat(await stream.toArray()).toString();
      session.close();
      return { status: headers['grpc-status'], body };
    }
    const namesIn = async (namespace: string) =>
      (await run.read(namespace, 'installationoutputs')).items.map(({ metadata }) => metadata.name);
    const outputsFrom = (namespace: string) => [
      { name: 'greeting', type: 'string', sensitive: false, value: `¡hola, ${namespace}!` },
      { name: 'password', type: 'string', sensitive: true, value: namespace.repeat(40) },
    ];

    beforeAll(async () => {
      await apply({ namespaces: ['team-a', 'team-b'] });
      [pod] = await cluster.ready(SYSTEM, MANAGER);
      for (const team of ['team-a', 'team-b']) await cluster.ready(team, 'porter-grpc-server');
      port = await cluster.forwardInto(pod, 'manager', 3001);
    });

    test.each([
      ['team-a', 'team-a'],
      [SYSTEM, SYSTEM],
      ['default', SYSTEM],
    ])('%s gets its outputs from the server in %s, and the manager gets no values', async (namespace, server) => {
      await addInstallation(namespace, 'hello');
      expect(await ask(namespace, 'hello')).toEqual({ status: '9', body: '' });
      expect(await run.outputs(namespace)).toEqual(outputsFrom(server));
      const { metadata, status } = await run.read(namespace, 'installationoutputs/hello');
      expect([metadata.ownerReferences, status]).toMatchObject([
        [{ kind: 'Installation', name: 'hello' }],
        { phase: 'Succeeded', outputNames: 'greeting,password' },
      ]);
    });

    test('nothing is written for an Installation that names another namespace, or has not succeeded', async () => {
      await addInstallation('team-b', 'copied', 'Succeeded', { namespace: 'team-a' });
      await addInstallation('team-a', 'running', 'Running');
      await addInstallation('team-a', 'last');
      for (const name of ['copied', 'running', 'last']) await ask('team-a', name);
      await cluster.until('the last one', () => run.read('team-a', 'installationoutputs/last'));
      expect([await namesIn('team-a'), await namesIn('team-b')]).toEqual([['hello', 'last'], []]);
    });

    test("a server's error becomes an event, and a server that was down is asked again", async () => {
      await addInstallation('team-a', 'lost');
      await ask('team-a', 'lost');
      await run.untilWarned('team-a', 'gave no outputs: not found');

      const select = (name) =>
        patch('/api/v1/namespaces/team-b/services/porter-grpc-service', {
          spec: { selector: { 'app.kubernetes.io/name': name } },
        });
      await select('nothing');
      const { clusterIP } = cluster.get('service', 'porter-grpc-service', '-n', 'team-b').spec;
      await cluster.until('the Service to refuse', () =>
        cluster.node.run(['iptables-save', '-t', 'filter']).includes(clusterIP),
      );
      await addInstallation('team-b', 'hello');
      await ask('team-b', 'hello');
      await run.untilWarned('team-b', 'team-b.svc:3001 gave no outputs');
      await select('porter-grpc-server');
      expect(await run.outputs('team-b')).toEqual(outputsFrom('team-b'));
    });

    test('a server that never answers holds up neither the manager nor another namespace', async () => {
      await addInstallation('team-b', 'hung');
      await addInstallation('team-a', 'meanwhile');
      await ask('team-b', 'hung');
      await ask('team-a', 'meanwhile');
      await cluster.until('the other namespace', () => run.read('team-a', 'installationoutputs/meanwhile'));
      expect(await cluster.log(pod, 'output-writer')).not.toContain('team-b/hung');
    });

    test("the Service porter-grpc-service leads to the operator's server", async () => {
      const { clusterIP } = cluster.get('service', 'porter-grpc-service', '-n', SYSTEM).spec;
      expect((await ask(SYSTEM, 'hello', await cluster.forward(clusterIP, 3001))).body).toContain(`hola, ${SYSTEM}`);
    });

    describe('the guard of the store', () => {
      const OURS = `mongodb://porter-operator-mongodb.${SYSTEM}.svc:27017`;
      /** Runs it again, in a container of the same pod that has its variables and files. */
      const guard = () => cluster.exec(guardPod, 'store-guard', ['node', '/etc/store-guard/main.mjs']);
      const guardPod = { metadata: { name: 'guard', namespace: SYSTEM } };

      async function addRun(namespace: string, name: string, url: string) {
        await addInstallation(namespace, name, 'Pending');
        const labels = { 'getporter.org/secretType': 'porter-config', 'getporter.org/resourceName': `${name}-x7k2p` };
        const stringData = { 'config.yaml': `storage:\n- config:\n    url: ${url}\n` };
        await cluster.request('POST', `/api/v1/namespaces/${namespace}/secrets`, {
          metadata: { generateName: 'run-', labels },
          stringData,
        });
      }

      beforeAll(async () => {
        const { initContainers, volumes, serviceAccountName } = pod.spec;
        const containers = [{ ...initContainers[0], command: ['/app/manager'] }];
        cluster.apply([
          { apiVersion: 'v1', kind: 'Pod', ...guardPod, spec: { containers, volumes, serviceAccountName } },
        ]);
        cluster.ok(['wait', '--for=condition=Ready', 'pod/guard', '-n', SYSTEM, '--timeout=120s']);
      });

      test('it fails for Installations that succeeded on an unknown store', () => {
        expect(guard()).toMatchObject({
          status: 1,
          stderr: expect.stringMatching(/does not start.*\n {2}default\/hello\n/),
        });
        cluster.ok(['delete', 'installations', '--all', '--all-namespaces']);
        expect(guard()).toMatchObject({ status: 0, stderr: '' });
      });

      test('it names the store in use without its password, until the namespace has that store in a PorterConfig', async () => {
        await addRun('default', 'old', 'mongodb://porter:hunter2@db.example.com/porter?tls=true');
        await addRun('team-a', 'new', OURS);
        expect(guard().stderr.match(/^ {2}.*/gm)).toEqual(['  default/old (in mongodb://db.example.com/porter)']);
        const spec = { storage: [{ name: 'in-cluster-mongodb', plugin: 'mongodb' }] };
        cluster.apply([
          {
            apiVersion: 'getporter.org/v1',
            kind: 'PorterConfig',
            metadata: { name: 'default', namespace: 'default' },
            spec,
          },
        ]);
        expect(guard().status).toBe(0);
      });

      test('once our store is in use, only a prepared namespace makes it fail, and its command lifts that', async () => {
        await new Promise((done) => setTimeout(done, 1000));
        await addRun('kube-public', 'own', UPSTREAM);
        expect(guard().status).toBe(0);
        await addRun('team-b', 'moved', OURS.replace(SYSTEM, 'elsewhere'));
        const { stderr } = guard();
        expect(stderr).toContain('team-b/moved');
        cluster.ok(/run: kubectl (.*)/.exec(stderr)[1].split(' '));
        expect(guard().status).toBe(0);
      });
    });
  });

  describe('in namespaced scope', () => {
    const namespace = 'alone';

    test('the manager does not start over another store, and starts once that is kept', async () => {
      cluster.ok(['create', 'namespace', namespace]);
      await run.apply(porter().all('CustomResourceDefinition'));
      await addInstallation(namespace, 'hello');
      await apply({ scope: 'namespaced', namespace });
      const guard = async () => (await cluster.pods(namespace))[0].status.initContainerStatuses[0];
      const { message } = await cluster.until('the guard to fail', async () => (await guard()).lastState.terminated);
      expect(message.match(/^ {2}.*/gm)).toEqual(['  alone/hello']);
      await apply({ scope: 'namespaced', namespace, storage: { url: UPSTREAM } });
      await cluster.ready(namespace, MANAGER);
    });

    test("a sidecar makes the plugins' claim, wakes the manager, and leaves the claim with no owner", async () => {
      // md5 of 'kubernetes_v1.0.4' and the namespace, as the manager names it.
      const path = `/api/v1/namespaces/${namespace}/persistentvolumeclaims/porter-58d0593ba1e098fd8f625bb4e8ed5f28`;
      const config = `/apis/getporter.org/v1/namespaces/${namespace}/agentconfigs/default`;
      const owners = async () => (await cluster.read(path)).metadata.ownerReferences;
      expect((await cluster.read(path)).spec).toMatchObject({
        accessModes: ['ReadWriteOnce'],
        resources: { requests: { storage: '256Mi' } },
      });

      const { uid } = (await patch(`${config}/status`, { status: { phase: 'Succeeded', ready: false } })).body.metadata;
      const owner = { apiVersion: 'getporter.org/v1', kind: 'AgentConfig', name: 'default', uid };
      await patch(path, { metadata: { ownerReferences: [owner] } });
      await cluster.until('a controlling owner', async () => (await owners())[0].controller);
      await patch(`${config}/status`, { status: { ready: true } });
      await cluster.until('no owner', async () => !(await owners()));
      expect(await cluster.log((await cluster.pods(namespace))[0], 'plugin-claim')).toBe('');
    });
  });

  test('no call was forbidden', () => {
    expect(cluster.forbidden()).toEqual([]);
  });
});
