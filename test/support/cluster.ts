/** A real control plane on loopback: etcd, kube-apiserver and kube-controller-manager. With no kubelet, Pods stay Pending. */
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { request as httpsRequest } from 'node:https';
import { join } from 'node:path';
import { toYamlStream } from '../../lib/base/write-yaml';
import { scratch, writeFiles } from './files';
import { freePorts, startProcess, waitFor, type Server } from './processes';
import { describeWith, run, tool } from './tools';

export type KubernetesVersion = '1.29' | '1.34';

export interface ClusterOptions {
  version?: KubernetesVersion;
  /** Whether kube-controller-manager runs: it aggregates roles, makes default accounts and creates Pods. Default true. */
  controllers?: boolean;
  /** Whether requests by ServiceAccounts are logged, for `auditEvents`. */
  audit?: boolean;
}

/** `describe`, skipped when the control plane's programs are missing. */
export function describeCluster(version: KubernetesVersion = '1.34') {
  return describeWith('kubectl', 'etcd', `kube-apiserver-${version}`, `kube-controller-manager-${version}`);
}

/** Starts a cluster before the tests of the enclosing `describe`, and stops it after them. */
export function useCluster(options: ClusterOptions = {}) {
  const cluster = new Cluster(options);
  beforeAll(() => cluster.start());
  afterAll(() => cluster.stop());
  return cluster;
}

const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [{ level: 'Metadata', userGroups: ['system:serviceaccounts'] }],
};

export class Cluster {
  url: string;
  port: number;
  /** The administrator's kubeconfig file. */
  kubeconfig: string;
  caFile: string;
  readonly token = randomUUID();
  private folder: string;
  private etcdPort: number;
  private etcd: Server;
  private apiServer: Server;
  private controllers: Server;

  constructor(private readonly options: ClusterOptions = {}) {}

  async start() {
    const key = generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ type: 'sec1', format: 'pem' });
    this.folder = scratch({
      'accounts.key': key,
      'tokens.csv': `${this.token},root,root,system:masters\n`,
      'audit.json': JSON.stringify(AUDIT_POLICY),
    });
    const [port, etcdPort, peerPort] = await freePorts(3);
    Object.assign(this, {
      port,
      etcdPort,
      url: `https://127.0.0.1:${port}`,
      caFile: join(this.folder, 'certs/apiserver.crt'),
    });
    this.kubeconfig = this.kubeconfigFor({ token: this.token });
    const [clients, peers] = [`http://127.0.0.1:${etcdPort}`, `http://127.0.0.1:${peerPort}`];
    try {
      this.etcd = startProcess(tool('etcd'), [
        `--data-dir=${this.folder}/etcd`,
        `--listen-client-urls=${clients}`,
        `--advertise-client-urls=${clients}`,
        `--listen-peer-urls=${peers}`,
        `--initial-advertise-peer-urls=${peers}`,
        `--initial-cluster=default=${peers}`,
        '--unsafe-no-fsync',
      ]);
      await this.startApiServer();
      if (this.options.controllers !== false) await this.startControllers();
    } catch (error) {
      await this.stop();
      throw new Error(`${error.message}\n${this.apiServer?.log().slice(-2000)}`, { cause: error });
    }
    return this;
  }

  async stop() {
    await Promise.all([this.controllers, this.apiServer, this.etcd].map((server) => server?.stop()));
  }

  async restartApiServer() {
    await this.apiServer.stop();
    await this.startApiServer();
  }

  private async startApiServer() {
    const { folder } = this;
    this.apiServer = startProcess(tool(`kube-apiserver-${this.options.version ?? '1.34'}`), [
      `--etcd-servers=http://127.0.0.1:${this.etcdPort}`,
      `--cert-dir=${folder}/certs`,
      `--secure-port=${this.port}`,
      '--bind-address=127.0.0.1',
      '--advertise-address=127.0.0.1',
      '--endpoint-reconciler-type=none',
      '--service-cluster-ip-range=10.96.0.0/16',
      `--token-auth-file=${folder}/tokens.csv`,
      '--authorization-mode=RBAC',
      '--allow-privileged',
      '--enable-priority-and-fairness=false',
      `--service-account-key-file=${folder}/accounts.key`,
      `--service-account-signing-key-file=${folder}/accounts.key`,
      '--service-account-issuer=https://kubernetes.default.svc',
      // No pod runs, so webhooks and APIServices have no endpoints: the server fails such calls at once, and dials nothing.
      '--enable-aggregator-routing',
      ...(this.options.audit
        ? [`--audit-policy-file=${folder}/audit.json`, `--audit-log-path=${folder}/audit.log`]
        : []),
    ]);
    await waitFor('the API server', async () => (await this.request('GET', '/readyz')).status === 200);
    await waitFor(
      'the default namespace',
      async () => (await this.request('GET', '/api/v1/namespaces/default')).status === 200,
    );
  }

  private async startControllers() {
    const wanted =
      'clusterrole-aggregation,serviceaccount,root-ca-cert-publisher,deployment,replicaset,statefulset,daemonset,namespace,garbagecollector,pvc-protection,pv-protection,resourcequota';
    this.controllers = startProcess(tool(`kube-controller-manager-${this.options.version ?? '1.34'}`), [
      `--kubeconfig=${this.kubeconfig}`,
      '--secure-port=0',
      '--leader-elect=false',
      `--controllers=${wanted}`,
      `--root-ca-file=${this.caFile}`,
      '--kube-api-qps=200',
      '--kube-api-burst=400',
      '--controller-start-interval=0s',
    ]);
    await waitFor('the admin role to be aggregated', async () => {
      const { body } = await this.request('GET', '/apis/rbac.authorization.k8s.io/v1/clusterroles/admin');
      return ['list', 'deletecollection', 'impersonate'].every((verb) =>
        body.rules?.some((rule) => rule.resources.includes('serviceaccounts') && rule.verbs.includes(verb)),
      );
    });
  }

  /** Writes a kubeconfig for a user entry, such as `{ token }` or `{ token: cluster.token, as: 'someone' }`. */
  kubeconfigFor(user: object, namespace = 'default') {
    const name = `kubeconfig-${randomUUID()}`;
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': 'test',
      clusters: [{ name: 'test', cluster: { server: this.url, 'certificate-authority': this.caFile } }],
      users: [{ name: 'test', user }],
      contexts: [{ name: 'test', context: { cluster: 'test', user: 'test', namespace } }],
    };
    writeFiles(this.folder, { [name]: JSON.stringify(config) });
    return join(this.folder, name);
  }

  /** Runs kubectl as the administrator; pass `--as` to be someone else. */
  kubectl(args: readonly string[], input?: string) {
    return run(tool('kubectl'), [`--cache-dir=${this.folder}/cache`, ...args], {
      input,
      env: { KUBECONFIG: this.kubeconfig },
    });
  }

  /** Runs kubectl, which must succeed, and returns its output. */
  ok(args: readonly string[], input?: string) {
    const { status, stdout, stderr } = this.kubectl(args, input);
    if (status !== 0) throw new Error(`kubectl ${args.join(' ')} exited with ${status}:\n${stderr.slice(0, 4000)}`);
    return stdout;
  }

  /** Server-side apply with strict validation, of YAML or of objects. It must succeed. */
  apply(content: string | readonly any[], ...flags: string[]) {
    return this.ok(
      ['apply', '--server-side', '--validate=strict', ...flags, '-f', '-'],
      typeof content === 'string' ? content : toYamlStream(content),
    );
  }

  get(...args: string[]) {
    return JSON.parse(this.ok(['get', ...args, '-o', 'json']));
  }

  /** Waits until every CRD is served. */
  async established() {
    await waitFor(
      'the CRDs',
      () =>
        !this.ok([
          'get',
          'crd',
          '-o',
          'jsonpath={range .items[*]}<{.status.conditions[?(@.type=="Established")].status}>{end}',
        ]).match(/<(False)?>/),
    );
  }

  /** One HTTP request as the administrator; far quicker than kubectl. A JSON answer is parsed. */
  request(
    method: string,
    path: string,
    body?: unknown,
    headers: object = {},
  ): Promise<{ status: number; body: any; headers: any }> {
    return new Promise((resolve, reject) => {
      const all = { authorization: `Bearer ${this.token}`, 'content-type': 'application/json', ...headers };
      const call = httpsRequest(
        this.url + path,
        { method, ca: readFileSync(this.caFile), headers: all, agent: false },
        (response) => {
          const chunks = [];
          response
            .on('data', (chunk) => chunks.push(chunk))
            .on('error', reject)
            .on('end', () => {
              const text = Buffer.concat(chunks).toString();
              resolve({
                status: response.statusCode,
                headers: response.headers,
                body: response.headers['content-type']?.includes('json') ? JSON.parse(text) : text,
              });
            });
        },
      );
      call.on('error', reject).end(body === undefined || typeof body === 'string' ? body : JSON.stringify(body));
    });
  }

  /** Asks the API server whether a user, such as `system:serviceaccount:NS:NAME`, may do something. */
  async can(
    user: string,
    resourceAttributes: {
      verb: string;
      group?: string;
      resource: string;
      subresource?: string;
      namespace?: string;
      name?: string;
    },
  ) {
    const review = {
      apiVersion: 'authorization.k8s.io/v1',
      kind: 'SubjectAccessReview',
      spec: { user, resourceAttributes },
    };
    return (await this.request('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', review)).body.status
      .allowed as boolean;
  }

  auditEvents() {
    return readFileSync(join(this.folder, 'audit.log'), 'utf8')
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  }
}
