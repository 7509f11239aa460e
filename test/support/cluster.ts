/** A real control plane on loopback: etcd, kube-apiserver and kube-controller-manager. With no kubelet, Pods stay Pending. */
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { toYamlStream } from '../../lib/base/yaml/write';
import { ControlPlane } from '../../lib/verify/server/control-plane';
import { writeFiles } from './files';
import { startProcess, waitFor, type Server } from './processes';
import { describeWith, run, tool } from './tools';

export type KubernetesVersion = '1.29' | '1.34';

export interface ClusterOptions {
  version?: KubernetesVersion;
  /** Whether kube-controller-manager runs: it aggregates roles, makes default accounts and creates Pods. Default true. */
  controllers?: boolean;
  /** Whether requests by ServiceAccounts are logged, for `auditEvents`. */
  audit?: boolean;
  /** More flags for kube-apiserver, which replace those of the same name. */
  flags?: readonly string[];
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
  token: string;
  protected folder: string;
  private plane: ControlPlane;
  private controllers: Server;

  constructor(private readonly options: ClusterOptions = {}) {}

  async start() {
    const { version = '1.34', audit, flags = [] } = this.options;
    this.plane = new ControlPlane(
      { etcd: tool('etcd'), apiServer: tool(`kube-apiserver-${version}`) },
      {
        files: { 'audit.json': JSON.stringify(AUDIT_POLICY) },
        flags: [...(audit ? ['--audit-policy-file=audit.json', '--audit-log-path=audit.log'] : []), ...flags],
      },
    );
    try {
      await this.plane.start();
      const { url, port, caFile, token, folder } = this.plane;
      Object.assign(this, { url, port, caFile, token, folder });
      this.kubeconfig = this.kubeconfigFor({ token });
      if (this.options.controllers !== false) await this.startControllers();
    } catch (error) {
      await this.stop();
      throw error;
    }
    return this;
  }

  async stop() {
    await this.controllers?.stop();
    await this.plane?.stop();
  }

  restartApiServer() {
    return this.plane.restartApiServer();
  }

  private async startControllers() {
    const wanted =
      'clusterrole-aggregation,serviceaccount,root-ca-cert-publisher,deployment,replicaset,statefulset,daemonset,job,namespace,garbagecollector,pvc-protection,pv-protection,resourcequota';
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
    // kubectl blocks this process, which would then not see that the server has closed an idle connection.
    return this.plane.request(method, path, body, { connection: 'close', ...headers });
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
