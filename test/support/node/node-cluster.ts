import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:https';
import type { Server as NetServer } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { Cluster } from '../cluster';
import { scratch } from '../files';
import { waitFor, type Server } from '../processes';
import { run, runOk, tool } from '../tools';
import {
  API_ADDRESS,
  API_PORT,
  AUDIT_LOG,
  BUSYBOX,
  CLIENTS,
  ENFORCER,
  ENFORCER_FLAGS,
  FILES,
  FIRST,
  NODE_ADDRESS,
  REGISTRY_PORT,
  SET_UP,
  STORAGE,
} from './daemons';
import { pushTo, type Image } from './images';
import { Namespaces } from './namespaces';

/** A cluster of one node that runs pods. Its API server and its registry are reached at loopback ports of the host. */
export class NodeCluster extends Cluster {
  readonly node = new Namespaces();
  /** `host:port` of the registry from which the node takes every image. */
  registry: string;
  /** The key of `caFile`, a certificate for 127.0.0.1 and NODE_ADDRESS that every pod's account trusts. */
  keyFile: string;
  private readonly daemons = new Map<string, Server>();

  override async start() {
    await this.node.start();
    this.node.run(['sh', '-ec', SET_UP]);
    this.writeConfiguration();
    this.startDaemons(FIRST);
    const [port, registryPort] = await Promise.all(
      [API_PORT, REGISTRY_PORT].map((inner) => this.node.forward(NODE_ADDRESS, inner)),
    );
    Object.assign(this, { port, url: `https://127.0.0.1:${port}`, registry: `127.0.0.1:${registryPort}` });
    this.kubeconfig = this.kubeconfigFor({ token: this.token });
    await this.untilStarted('the registry', () => fetch(`http://${this.registry}/v2/`));
    await this.pushImage(BUSYBOX, { shell: true, cmd: ['sleep', '2147483647'] });
    await this.untilApiServerIsReady();
    this.startDaemons(CLIENTS);
    this.ok(['create', '--validate=false', '-f', '-'], STORAGE.map((object) => JSON.stringify(object)).join('\n'));
    await this.untilStarted('the node', async () => {
      const { spec, status } = await this.read('/api/v1/nodes/node');
      return !spec.taints && status.conditions.some(({ type, status }) => type === 'Ready' && status === 'True');
    });
    if (ENFORCER) this.startEnforcer();
    await this.untilStarted('the default account', () =>
      this.read('/api/v1/namespaces/default/serviceaccounts/default'),
    );
    return this;
  }

  override stop() {
    return this.node.stop();
  }

  override async restartApiServer() {
    this.node.run(['sh', '-c', 'kill -KILL $(cat kube-apiserver.pid)']);
    await this.daemons.get('kube-apiserver').exited;
    this.startDaemons({ 'kube-apiserver': FIRST['kube-apiserver'] });
    await this.untilApiServerIsReady();
  }

  override async request(method: string, path: string, body?: unknown, more: object = {}) {
    const headers = { authorization: `Bearer ${this.token}`, 'content-type': 'application/json', ...more };
    const call = request(this.url + path, { method, headers, ca: readFileSync(this.caFile), agent: false });
    const [response] = await once(call.end(typeof body === 'string' ? body : JSON.stringify(body)), 'response');
    const answer = await text(response);
    const isJson = response.headers['content-type']?.includes('json');
    return { status: response.statusCode, headers: response.headers, body: isJson ? JSON.parse(answer) : answer };
  }

  /** The requests of ServiceAccounts so far. */
  override auditEvents() {
    const lines = readFileSync(this.node.pathOf(AUDIT_LOG), 'utf8').split('\n');
    return lines.slice(0, -1).map((line) => JSON.parse(line));
  }

  /** Each request of a ServiceAccount that was refused, as a line. */
  forbidden() {
    return this.auditEvents()
      .filter(({ responseStatus }) => responseStatus?.code === 403)
      .map(({ user, verb, requestURI }) => `${user.username} ${verb} ${requestURI}`);
  }

  /** What is at a path of the API, or undefined. */
  async read(path: string) {
    const { status, body } = await this.request('GET', path);
    return status === 200 ? body : undefined;
  }

  /** Runs Helm 4, which must succeed, and returns its output. */
  helm(args: readonly string[]) {
    const env = { KUBECONFIG: this.kubeconfig, HOME: this.folder };
    const { status, stdout, stderr } = run(tool('helm4'), args, { env });
    if (status !== 0) throw new Error(`helm ${args.join(' ')} exited with ${status}:\n${stderr}\n${this.report()}`);
    return stdout;
  }

  /** Makes an image for the node to pull. The reference has a tag, as in `ghcr.io/acme/kiln:1`. */
  pushImage(reference: string, image: Image) {
    return pushTo(this.registry, reference, image);
  }

  /** `waitFor`, whose failure shows the pods, their events and their logs. */
  until<T>(what: string, probe: () => T | Promise<T>, seconds = 180) {
    return waitFor(what, probe, seconds).catch((error) => {
      throw new Error(`${error.message}\n${this.report()}`);
    });
  }

  /** The pods that are not being deleted. */
  async pods(namespace: string, selector = ''): Promise<any[]> {
    const { items } = await this.read(
      `/api/v1/namespaces/${namespace}/pods?labelSelector=${encodeURIComponent(selector)}`,
    );
    return items.filter(({ metadata }) => !metadata.deletionTimestamp);
  }

  /** Waits until a Deployment or a StatefulSet has ready pods of its latest template and no others, and returns those. */
  ready(namespace: string, name: string, resource: 'deployments' | 'statefulsets' = 'deployments') {
    return this.until(`${name} in ${namespace} to be ready`, async () => {
      const { metadata, spec, status } = await this.read(`/apis/apps/v1/namespaces/${namespace}/${resource}/${name}`);
      const labels = Object.entries(spec.selector.matchLabels).map(([key, value]) => `${key}=${value}`);
      const pods = await this.pods(namespace, labels.join());
      const ready = pods.filter((pod) =>
        pod.status.conditions.some((one) => one.type === 'Ready' && one.status === 'True'),
      );
      const counts = [status.replicas, status.updatedReplicas, status.readyReplicas, pods.length, ready.length];
      return status.observedGeneration === metadata.generation && counts.every((one) => one === spec.replicas) && pods;
    });
  }

  /** A container's log so far. */
  async log({ metadata: { namespace, name } }: any, container = ''): Promise<string> {
    return (await this.read(`/api/v1/namespaces/${namespace}/pods/${name}/log?container=${container}`)) ?? '';
  }

  /** Runs a command in a container, to its end. */
  exec({ metadata: { namespace, name } }: any, container: string, command: readonly string[]) {
    return this.kubectl(['exec', `--namespace=${namespace}`, name, `--container=${container}`, '--', ...command]);
  }

  /** The id, among the node's processes, of a running container's first one. */
  pidOf({ status }: any, container: string) {
    const all = [...(status.initContainerStatuses ?? []), ...status.containerStatuses];
    const id = all.find(({ name }) => name === container).containerID.split('//')[1];
    const file = `/run/containerd/io.containerd.runtime.v2.task/k8s.io/${id}/init.pid`;
    return Number(readFileSync(this.node.pathOf(file), 'utf8'));
  }

  /** A loopback port of the host that leads to an IP address of a Service or a pod, as the node would dial it. */
  forward(address: string, port: number) {
    return this.node.forward(address, port);
  }

  /** A loopback port of the host that leads to a port on a pod's own loopback, as one of its containers would dial it. */
  forwardInto(pod: any, container: string, port: number) {
    return this.node.forward('127.0.0.1', port, this.pidOf(pod, container));
  }

  /** Makes a server of the test listen at NODE_ADDRESS. It cannot answer while kubectl or Helm runs. The test closes it. */
  serve(server: NetServer, port: number) {
    return this.node.listen(server, NODE_ADDRESS, port);
  }

  /** The pods, the latest warnings and the end of every container's log. */
  report() {
    const events = this.kubectl(['get', 'events', '-A', '--field-selector=type=Warning', '--sort-by=lastTimestamp']);
    const logs = 'for file in /var/log/pods/*/*/*.log; do echo "--- $file"; tail -n 12 "$file" | cut -c 39-600; done';
    return [
      this.kubectl(['get', 'pods', '-A']).stdout,
      events.stdout.split('\n').slice(-20).join('\n'),
      this.node.run(['sh', '-c', logs]),
    ].join('\n');
  }

  private writeConfiguration() {
    this.folder = scratch();
    [this.token, this.caFile, this.keyFile] = [
      randomUUID(),
      join(this.folder, 'tls.crt'),
      join(this.folder, 'tls.key'),
    ];
    const names = ['127.0.0.1', NODE_ADDRESS, API_ADDRESS].map((address) => `IP:${address}`).join();
    runOk('openssl', [
      ...['req', '-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-days', '2'],
      ...['-subj', '/CN=node', '-addext', `subjectAltName=${names},DNS:kubernetes.default.svc`],
      ...['-out', this.caFile, '-keyout', this.keyFile],
    ]);
    const server = `https://${NODE_ADDRESS}:${API_PORT}`;
    const files = {
      ...FILES,
      'tls.crt': readFileSync(this.caFile, 'utf8'),
      'tls.key': readFileSync(this.keyFile, 'utf8'),
      'tokens.csv': `${this.token},root,root,system:masters\n`,
      kubeconfig: {
        'current-context': 'test',
        clusters: [{ name: 'test', cluster: { server, 'certificate-authority': '/run/tls.crt' } }],
        users: [{ name: 'test', user: { token: this.token } }],
        contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
      },
    };
    for (const [path, content] of Object.entries(files)) this.node.write(`/run/${path}`, content);
  }

  private startEnforcer() {
    this.node.run(['sh', '-c', 'cat > bin/kube-router && chmod +x bin/kube-router'], readFileSync(ENFORCER));
    this.startDaemons({ 'kube-router': ENFORCER_FLAGS });
  }

  private startDaemons(daemons: Record<string, readonly string[]>) {
    for (const [name, args] of Object.entries(daemons)) {
      this.daemons.set(name, this.node.startProcess(['sh', '-c', 'echo $$ > $0.pid; exec $0 "$@"', name, ...args]));
    }
  }

  private untilApiServerIsReady() {
    return this.untilStarted('the API server', () => this.read('/readyz'));
  }

  private async untilStarted(what: string, probe: () => Promise<unknown>) {
    const ended = () => [...this.daemons].filter(([, daemon]) => !daemon.running());
    const failure = await waitFor(what, () => ended().length || probe()).then(
      () => ended().length && 'a program of the node has ended',
      (error) => error.message,
    );
    if (!failure) return;
    const suspects = ended().length > 0 ? ended() : [...this.daemons];
    const logs = suspects.map(([name, daemon]) => `--- ${name}\n${daemon.log().slice(-1500)}`);
    throw new Error([failure, ...logs].join('\n'));
  }
}
