/** The watch proxy in a real pod, between real clients and a real API server. */
import { readFileSync } from 'node:fs';
import { createServer as createHttpServer, get } from 'node:http';
import { Agent as HttpsAgent, createServer, request as httpsRequest } from 'node:https';
import { join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { scratch } from '../support/files';
import { describeNode, NODE_ADDRESS, NODE_JS, useNode } from '../support/node';
import { rendered, WIDGET } from '../support/operators';
import { waitFor } from '../support/processes';
import { call, PROXY_PORT, watch } from '../support/proxy-client';
import { run, tool } from '../support/tools';

const PROXY = 'watch-proxy';

describeNode()('the watch proxy', () => {
  const cluster = useNode();
  let pod: any;
  let kubeconfig: string;
  let port: number;

  const configMap = (namespace: string, name: string) =>
    cluster.request('POST', `/api/v1/namespaces/${namespace}/configmaps`, { metadata: { name } });
  const names = (items: any[]) => items.map(({ metadata }) => `${metadata.namespace}/${metadata.name}`);
  const only = (name: string, from = '0') =>
    `/api/v1/configmaps?watch=true&resourceVersion=${from}&fieldSelector=metadata.name%3D${name}`;
  const kubectl = (...args: string[]) =>
    run(tool('kubectl'), [`--cache-dir=${scratch()}`, ...args], {
      env: { KUBECONFIG: kubeconfig },
    });

  const current = async ({ metadata }) => (await cluster.pods(metadata.namespace, 'app=widget'))[0];

  /** Gives the pod, and a port that leads to its proxy. Its manager only sleeps. */
  async function install(namespace: string, watched: string, edit = (_spec: any) => undefined) {
    const watch = { proxy: true, namespaces: [watched] };
    const output = rendered(WIDGET, { namespace, watch, scope: 'namespaced', certificates: 'none' });
    const objects = structuredClone(output.objects).filter(
      ({ kind }) => !['ValidatingWebhookConfiguration', 'Certificate', 'Issuer'].includes(kind),
    );
    edit(objects.find(({ kind }) => kind === 'Deployment').spec.template.spec);
    cluster.apply([
      ...objects,
      { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'widget-webhook-cert', namespace } },
    ]);
    const [pod] = await cluster.ready(namespace, 'widget-controller');
    return { pod, port: await cluster.forwardInto(pod, PROXY, PROXY_PORT) };
  }

  beforeAll(async () => {
    const { initContainers, containers } = rendered(WIDGET, { scope: 'namespaced', watch: { proxy: true } }).one(
      'Deployment',
    ).spec.template.spec;
    await cluster.pushImage(initContainers[0].image, NODE_JS);
    await cluster.pushImage(containers[0].image, {
      shell: true,
      user: '1000',
      entrypoint: ['sh', '-c', 'sleep 9999', 'sh'],
    });
    ({ pod, port } = await install('team-a', 'team-a'));
    const { stdout } = cluster.exec(pod, 'manager', ['sh', '-c', 'cat $KUBECONFIG']);
    kubeconfig = join(scratch({ config: stdout.replace(`:${PROXY_PORT}`, `:${port}`) }), 'config');
    cluster.ok(['create', 'namespace', 'team-b']);
    await cluster.established();
    for (const namespace of ['team-a', 'team-b']) {
      await configMap(namespace, 'first');
      await cluster.request('POST', `/apis/example.com/v1/namespaces/${namespace}/widgets`, {
        apiVersion: 'example.com/v1',
        kind: 'Widget',
        metadata: { name: 'one' },
      });
    }
  });

  test('a list across the cluster is forbidden without it, and shows one namespace with it', async () => {
    const direct = cluster.kubectl([
      'get',
      'widgets',
      '--all-namespaces',
      '--as=system:serviceaccount:team-a:widget-controller',
    ]);
    expect(direct.stderr).toContain('Forbidden');
    const { stdout } = kubectl('get', 'widgets,configmaps', '--all-namespaces', '--chunk-size=1', '--output=json');
    expect(names(JSON.parse(stdout).items)).toEqual([
      'team-a/one',
      'team-a/first',
      'team-a/kube-root-ca.crt',
      'team-a/widget-controller-watch-proxy',
    ]);
  });

  test('it grants nothing: other namespaces, cluster-scoped kinds and other verbs are refused by the server', async () => {
    for (const [method, path, said] of [
      [
        'GET',
        '/api/v1/namespaces/team-b/configmaps',
        'cannot list resource "configmaps" in API group "" in the namespace "team-b"',
      ],
      ['GET', '/api/v1/secrets', 'cannot list resource "secrets" in API group "" in the namespace "team-a"'],
      ['GET', '/api/v1/nodes?watch=true', 'cannot watch resource "nodes" in API group "" at the cluster scope'],
      ['GET', '/api/v1/namespaces', 'cannot list resource "namespaces" in API group "" at the cluster scope'],
      [
        'DELETE',
        '/apis/apps/v1/deployments',
        'cannot deletecollection resource "deployments" in API group "apps" at the cluster scope',
      ],
    ]) {
      const { status, json } = await call(port, path, { method });
      expect([status, json().message]).toEqual([403, expect.stringContaining(said)]);
    }
  });

  test('discovery, protobuf, writes and errors pass through', async () => {
    for (const path of ['/version', '/apis', '/apis/apps/v1', '/api/v1/namespaces/team-a/configmaps/absent']) {
      const [through, direct] = [await call(port, path), await cluster.request('GET', path)];
      expect([through.status, through.json()]).toEqual([direct.status, direct.body]);
    }
    const protobuf = await call(port, '/api/v1/configmaps', {
      headers: { accept: 'application/vnd.kubernetes.protobuf' },
    });
    expect([protobuf.headers['content-type'], protobuf.body.subarray(0, 4).toString()]).toEqual([
      'application/vnd.kubernetes.protobuf',
      'k8s\0',
    ]);
    expect(kubectl('--namespace=team-a', 'create', 'deployment', 'made', '--image=example.com/made:1').stdout).toBe(
      'deployment.apps/made created\n',
    );
    expect(kubectl('--namespace=team-a', 'label', 'widget', 'one', 'seen=yes').stdout).toContain('labeled');
    expect(kubectl('--namespace=team-a', 'delete', 'deployment', 'made').stdout).toContain('deleted');
  });

  test("a call with its own credentials does not gain the pod's", async () => {
    expect((await call(port, '/api/v1/configmaps', { headers: { authorization: 'Bearer expired' } })).status).toBe(401);
  });

  test('a kind that does not exist is not found, until its CRD arrives', async () => {
    const rules = [{ apiGroups: ['example.com'], resources: ['gadgets'], verbs: ['list'] }];
    cluster.apply([
      {
        apiVersion: 'rbac.authorization.k8s.io/v1',
        kind: 'Role',
        metadata: { name: 'gadgets', namespace: 'team-a' },
        rules,
      },
    ]);
    cluster.ok([
      'create',
      'rolebinding',
      'gadgets',
      '--namespace=team-a',
      '--role=gadgets',
      '--serviceaccount=team-a:widget-controller',
    ]);
    await waitFor('not found', async () => (await call(port, '/apis/example.com/v1/gadgets')).status === 404);
    const { spec } = rendered(WIDGET).one('CustomResourceDefinition');
    cluster.apply([
      {
        apiVersion: 'apiextensions.k8s.io/v1',
        kind: 'CustomResourceDefinition',
        metadata: { name: 'gadgets.example.com' },
        spec: { ...spec, names: { kind: 'Gadget', plural: 'gadgets' } },
      },
    ]);
    expect(
      await waitFor(
        'the list',
        async () => (await call(port, '/apis/example.com/v1/gadgets')).json().kind === 'GadgetList',
      ),
    ).toBe(true);
  });

  test.each([
    ['a watch', 'plain', only('plain')],
    [
      'a watch by its older path',
      'older',
      '/api/v1/watch/configmaps?resourceVersion=0&fieldSelector=metadata.name%3Dolder',
    ],
  ])('%s opens before any event, and streams those of one namespace', async (_, name, path) => {
    const stream = await watch(port, path);
    await configMap('team-b', name);
    await configMap('team-a', name);
    await waitFor('the event', () => stream.count > 0);
    stream.close();
    expect([stream.count, ...names([stream.last.object])]).toEqual([1, `team-a/${name}`]);
  });

  test('a watch over a WebSocket is narrowed, and a refused upgrade shows why', async () => {
    const headers = {
      connection: 'Upgrade',
      upgrade: 'websocket',
      origin: 'http://localhost',
      'sec-websocket-version': '13',
      'sec-websocket-key': 'AAAAAAAAAAAAAAAAAAAAAA==',
    };
    const { status, socket, received } = await call(port, only('socket'), { headers });
    await configMap('team-b', 'socket');
    await configMap('team-a', 'socket');
    await waitFor('the frame', () => received().includes('"namespace":"team-a"'));
    socket.destroy();
    expect([status, received().includes('team-b')]).toEqual([101, false]);
    const refused = await call(port, '/api/v1/namespaces/team-a/pods/any/exec', {
      method: 'POST',
      headers: { connection: 'Upgrade', upgrade: 'SPDY/3.1' },
    });
    expect([refused.status, refused.json().message]).toEqual([403, expect.stringContaining('pods/exec')]);
  });

  test('it can watch a namespace other than its own', async () => {
    const other = await install('operators', 'team-b');
    expect(names((await call(other.port, '/apis/example.com/v1/widgets')).json().items)).toEqual(['team-b/one']);
  });

  test('other pods cannot reach it', async () => {
    await expect(call(await cluster.forward(pod.status.podIP, PROXY_PORT), '/version')).rejects.toThrow();
  });

  describe("while the kubelet replaces its account's files", () => {
    const namespace = 'rotating';
    const secrets = `/api/v1/namespaces/${namespace}/secrets`;
    const token = (...flags: string[]) =>
      cluster.ok(['create', 'token', 'widget-controller', '-n', namespace, ...flags]);
    const authority = () => readFileSync(cluster.caFile, 'utf8');
    let port: number;

    /** A real token lasts ten minutes at the least, so these files come from a Secret. */
    const setFiles = (stringData: object) =>
      cluster.apply([{ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'account', namespace }, stringData }]);
    async function replaceFiles(files: object, status: number) {
      setFiles(files);
      // A change to the pod spares the wait for the kubelet's next round.
      cluster.ok(['annotate', 'pods', '--all', '-n', namespace, '--overwrite', `changed=${Date.now()}`]);
      return cluster.until(`the answer ${status}`, async () => {
        const answer = await call(port, '/api/v1/configmaps');
        return answer.status === status && answer;
      });
    }

    beforeAll(async () => {
      cluster.ok(['create', 'namespace', namespace]);
      cluster.ok(['create', 'serviceaccount', 'widget-controller', '-n', namespace]);
      await cluster.request('POST', secrets, { metadata: { name: 'old-token' } });
      setFiles({ token: token('--bound-object-kind=Secret', '--bound-object-name=old-token'), 'ca.crt': authority() });
      ({ port } = await install(namespace, namespace, ({ volumes, initContainers: [proxy] }) => {
        volumes.push({ name: 'account', secret: { secretName: 'account' } });
        proxy.volumeMounts.push({ name: 'account', mountPath: '/var/run/secrets/kubernetes.io/serviceaccount' });
      }));
    });

    test('watches survive a new token', async () => {
      const before = await watch(port, only('rotated'));
      await cluster.request('DELETE', `${secrets}/old-token`);
      await waitFor('the old token to be refused', async () => (await call(port, '/api/v1/configmaps')).status === 401);

      await replaceFiles({ token: token(), 'ca.crt': authority() }, 200);
      const after = await watch(port, only('rotated'));
      await configMap(namespace, 'rotated');
      await waitFor('both watches', () => before.count === 1 && after.count === 1);
      expect([before.ended, after.ended]).toEqual([false, false]);
      for (const stream of [before, after]) stream.close();
    });

    test("it verifies the server's certificate, and follows a new CA", async () => {
      const refused = await replaceFiles({ token: token(), 'ca.crt': rootCertificates[0] }, 502);
      expect(refused.json().message).toMatch(/^watch proxy: .*certificate/);
      await replaceFiles({ token: token(), 'ca.crt': authority() }, 200);
    });
  });

  describe('in front of a server that shows what arrives', () => {
    let answer: (request: any, response: any) => void;
    let behind: { pod: any; port: number };
    let server: any;
    let strayCalls = 0;
    const elsewhere = createHttpServer((_, response) => response.end(String(++strayCalls)));
    const elsewhereHost = `${NODE_ADDRESS}:8000`;
    const through = () => behind.port;

    beforeAll(async () => {
      const identity = { cert: readFileSync(cluster.caFile), key: readFileSync(cluster.keyFile) };
      server = createServer(identity, (request, response) => answer(request, response));
      await Promise.all([cluster.serve(server, 8443), cluster.serve(elsewhere, 8000)]);
      const env = {
        KUBERNETES_SERVICE_HOST: NODE_ADDRESS,
        KUBERNETES_SERVICE_PORT: '8443',
        HTTPS_PROXY: `http://${elsewhereHost}`,
        NODE_USE_ENV_PROXY: '1',
      };
      behind = await install('behind', 'behind', ({ initContainers: [proxy] }) => {
        proxy.env.push(...Object.entries(env).map(([name, value]) => ({ name, value })));
      });
    });
    afterAll(() => {
      for (const one of [server, elsewhere]) one.close().closeAllConnections();
    });

    test('it talks to no other host', async () => {
      answer = (_, response) => response.writeHead(302, { location: `http://${elsewhereHost}/` }).end();
      expect((await call(through(), '/version')).headers.location).toBe(`http://${elsewhereHost}/`);
      expect((await call(through(), `//${elsewhereHost}/`, { headers: { host: 'localhost:8000' } })).status).toBe(302);
      expect((await call(through(), `http://${elsewhereHost}/`)).status).toBe(400);
      expect((await call(through(), '/version', { headers: { host: 'other.example' } })).status).toBe(400);
      await expect(call(through(), elsewhereHost, { method: 'CONNECT' })).rejects.toThrow('socket hang up');
      expect(strayCalls).toBe(0);
    });

    test('bodies, queries and repeated headers arrive as they were sent', async () => {
      answer = async (request, response) => {
        const seen = {
          url: request.url,
          groups: request.headersDistinct['impersonate-group'],
          body: (await request.toArray()).join(''),
        };
        response.writeHead(200, { warning: ['299 - "one"', '299 - "two"'] }).end(JSON.stringify(seen));
      };
      const url = '/api/v1/namespaces/team-a/pods/a%2Fb?labelSelector=a%3Db,c+in+(d)';
      const headers = { 'impersonate-group': ['a', 'b'], 'transfer-encoding': 'chunked' };
      const reply = await call(through(), url, { method: 'DELETE', headers, body: '{"gracePeriodSeconds":0}' });
      expect(reply.json()).toEqual({ url, groups: ['a', 'b'], body: '{"gracePeriodSeconds":0}' });
      expect(reply.headers.warning).toBe('299 - "one", 299 - "two"');
    });

    test('a client that stops reading holds the server back, and one that leaves ends the call', async () => {
      let sent = 0;
      let closed = false;
      answer = (_, response) => {
        const write = () => {
          do sent += 1;
          while (sent < 512 && response.write(Buffer.alloc(1 << 20)));
        };
        response.on('drain', write).on('close', () => (closed = true));
        write();
      };
      const client = get({ host: '127.0.0.1', port: through(), path: '/logs' }, (response) =>
        response.pause().on('error', () => undefined),
      );
      let before: number;
      await waitFor('the stream to stall', () => [sent > 0 && sent === before, (before = sent)][0]);
      expect(sent).toBeLessThan(128);
      client.destroy();
      expect(await waitFor('the call to end', () => closed)).toBe(true);
    });

    test('a server that fails gives an error and never an empty list', async () => {
      answer = (request) => request.socket.destroy();
      const broken = await call(through(), '/api/v1/pods');
      expect([broken.status, broken.json()]).toMatchObject([502, { kind: 'Status', status: 'Failure' }]);
      answer = (_, response) => response.writeHead(429, { 'retry-after': '1' }).end();
      expect(await call(through(), '/api/v1/pods')).toMatchObject({ status: 429, headers: { 'retry-after': '1' } });
    });

    test('its probe fails where nothing listens, and it ends when it is told to', async () => {
      const { command } = behind.pod.spec.initContainers[0].startupProbe.exec;
      expect(cluster.exec(behind.pod, PROXY, command.with(-1, String(PROXY_PORT + 1))).status).toBe(1);
      cluster.exec(behind.pod, PROXY, ['node', '--eval', 'process.kill(1)']);
      const ended = async () => (await current(behind.pod)).status.initContainerStatuses[0].lastState.terminated;
      expect((await cluster.until('it to end', ended)).exitCode).toBe(0);
    });
  });

  test('a watch breaks with the API server, and can be resumed once that is back', async () => {
    const before = await watch(port, only('restart'));
    await configMap('team-a', 'restart');
    await waitFor('the first event', () => before.count === 1);
    await cluster.restartApiServer();
    expect([before.ended, before.complete]).toEqual([true, false]);

    // A new API server calls a version from before its start too old if anything was written since, so a client lists again.
    const { metadata } = (await call(port, '/api/v1/configmaps')).json();
    const after = await watch(port, only('restart', metadata.resourceVersion));
    await cluster.request('DELETE', '/api/v1/namespaces/team-a/configmaps/restart');
    await waitFor('the next event', () => after.count === 1);
    after.close();
    expect(after.last.type).toBe('DELETED');
    expect((await current(pod)).status.initContainerStatuses).toMatchObject([{ restartCount: 0, ready: true }]);
  });

  test('its memory stays flat over 10,000 events', async () => {
    const status = cluster.node.pathOf(`/proc/${cluster.pidOf(pod, PROXY)}/status`);
    const megabytes = () => Number(/VmRSS:\s*(\d+)/.exec(readFileSync(status, 'utf8'))[1]) / 1024;
    await configMap('team-a', 'busy');
    // Five watches see each of 2,500 changes; the first 500 warm the process up.
    const streams = await Promise.all([1, 2, 3, 4, 5].map(() => watch(port, only('busy'))));
    const agent = new HttpsAgent({ keepAlive: true, ca: readFileSync(cluster.caFile) });
    const headers = { authorization: `Bearer ${cluster.token}`, 'content-type': 'application/json' };
    const samples = [];
    for (let change = 1; change <= 2500; change++) {
      const body = JSON.stringify({ metadata: { name: 'busy' }, data: { text: String(change).padEnd(8192, '.') } });
      await new Promise((done, fail) => {
        httpsRequest(
          `${cluster.url}/api/v1/namespaces/team-a/configmaps/busy`,
          { method: 'PUT', agent, headers },
          (answer) => answer.resume().on('end', done),
        )
          .on('error', fail)
          .end(body);
      });
      if (change % 50 === 0) await waitFor('the events', () => streams.every(({ count }) => count > change - 25));
      if (change % 500 === 0) samples.push(megabytes());
    }
    await waitFor('the last events', () => streams.every(({ count }) => count === 2501));
    agent.destroy();
    for (const stream of streams) stream.close();
    if (process.env.OPSYNTH_VERBOSE) {
      process.stderr.write(`resident megabytes at each 2,500 events: ${samples.map(Math.round).join(', ')}\n`);
    }
    // More than 80 MB passed through after the first sample.
    expect(Math.max(...samples) - samples[0]).toBeLessThan(15);
    expect(Math.max(...samples)).toBeLessThan(128);
  });
});
