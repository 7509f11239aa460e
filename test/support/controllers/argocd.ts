import { delimiter, dirname, join } from 'node:path';
import type { Cluster } from '../cluster';
import { scratch } from '../files';
import { freePorts, startProcess, waitFor, type Server } from '../processes';
import { runOk, tool } from '../tools';
import { eventually, installCrds, MERGE_PATCH, program } from './programs';

const APPLICATIONS = '/apis/argoproj.io/v1alpha1/namespaces/argocd/applications';
const ANY = [{ group: '*', kind: '*' }];

/** Argo CD's application controller and repo server, with Redis and a git repository on disk. */
export class ArgoCd {
  /** The files of the repository, whose branch is `main`. Change them, and then call `commit`. */
  readonly repository = scratch();
  readonly repoUrl = `file://${this.repository}`;
  private revision: string;
  private servers: Server[] = [];

  constructor(private readonly cluster: Cluster) {}

  async start() {
    await installCrds(this.cluster, 'argocd');
    this.git('init', '--initial-branch=main');
    const metadata = (name) => ({ name, namespace: 'argocd', labels: { 'app.kubernetes.io/part-of': 'argocd' } });
    this.cluster.apply([
      { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'argocd' } },
      { apiVersion: 'v1', kind: 'ConfigMap', metadata: metadata('argocd-cm') },
      {
        apiVersion: 'v1',
        kind: 'Secret',
        metadata: metadata('argocd-secret'),
        stringData: { 'server.secretkey': 'unused' },
      },
      {
        apiVersion: 'argoproj.io/v1alpha1',
        kind: 'AppProject',
        metadata: metadata('default'),
        spec: { sourceRepos: ['*'], destinations: [{ server: '*', namespace: '*' }], clusterResourceWhitelist: ANY },
      },
    ]);
    const [redis, repo, repoMetrics, metrics] = await freePorts(4);
    const folder = scratch();
    const env = (name) => ({
      ARGOCD_BINARY_NAME: name,
      ARGOCD_FAKE_IN_CLUSTER: 'true',
      ARGOCD_GPG_ENABLED: 'false',
      ARGOCD_ASK_PASS_SOCK: join(folder, 'ask.sock'),
      KUBECONFIG: this.cluster.kubeconfig,
      HOME: folder,
      TMPDIR: folder,
      PATH: [dirname(tool('kustomize')), process.env.PATH].join(delimiter),
    });
    const start = (name, flags) =>
      startProcess(program('argocd'), [...flags, `--redis=127.0.0.1:${redis}`], { env: env(name) });
    this.servers = [
      startProcess(program('redis-server'), [
        '--bind',
        '127.0.0.1',
        '--port',
        String(redis),
        '--save',
        '',
        '--dir',
        folder,
      ]),
      start('argocd-repo-server', [
        '--address=127.0.0.1',
        `--port=${repo}`,
        '--metrics-address=127.0.0.1',
        `--metrics-port=${repoMetrics}`,
      ]),
    ];
    await waitFor('the repo server', () => this.servers[1].log().includes('is listening on'));
    this.servers.push(
      start('argocd-application-controller', [
        `--kubeconfig=${this.cluster.kubeconfig}`,
        '--namespace=argocd',
        `--repo-server=127.0.0.1:${repo}`,
        `--metrics-port=${metrics}`,
        // A sync that has missed a change of health goes on at the next of these.
        '--app-resync=30',
        '--app-resync-jitter=0',
      ]),
    );
  }

  async stop() {
    await Promise.all(this.servers.map((server) => server.stop()));
  }

  log() {
    return this.servers.at(-1).log();
  }

  /** Argo CD sees a commit at an Application's next refresh, which `ready` asks for. */
  async commit() {
    this.git('add', '--all');
    this.git(
      '-c',
      'user.name=Test',
      '-c',
      'user.email=test@example.com',
      'commit',
      '--allow-empty',
      '--message=Change',
    );
    this.revision = this.git('rev-parse', 'HEAD').trim();
  }

  /** Creates the Application of docs/gitops.md for a folder of the repository, with quicker retries. */
  deploy(name: string, path: string, source: object = {}) {
    this.cluster.apply([
      {
        apiVersion: 'argoproj.io/v1alpha1',
        kind: 'Application',
        metadata: { name, namespace: 'argocd' },
        spec: {
          project: 'default',
          source: { repoURL: this.repoUrl, path, targetRevision: 'main', ...source },
          destination: { server: 'https://kubernetes.default.svc' },
          syncPolicy: {
            automated: { prune: true, selfHeal: true },
            syncOptions: ['ServerSideApply=true'],
            retry: { limit: 10, refresh: true, backoff: { duration: '2s', factor: 1 } },
          },
        },
      },
    ]);
  }

  async application(name: string) {
    return (await this.cluster.request('GET', `${APPLICATIONS}/${name}`)).body;
  }

  /** Compares an Application with git and the cluster anew, and gives its status. */
  async refresh(name: string) {
    const metadata = { annotations: { 'argocd.argoproj.io/refresh': 'normal' } };
    await this.cluster.request('PATCH', `${APPLICATIONS}/${name}`, { metadata }, MERGE_PATCH);
    return waitFor(`a refresh of ${name}`, async () => {
      const application = await this.application(name);
      return !application.metadata.annotations?.['argocd.argoproj.io/refresh'] && application.status;
    });
  }

  /** Does what `argocd app terminate-op` does, which needs Argo CD's API server. */
  async terminate(name: string) {
    const status = { operationState: { phase: 'Terminating' } };
    await this.cluster.request('PATCH', `${APPLICATIONS}/${name}`, { status }, MERGE_PATCH);
  }

  /** Waits until an Application has synced the last commit and is healthy, and gives its status. */
  async ready(name: string) {
    await eventually(`${name} to be created`, async () => (await this.application(name)).spec);
    await this.refresh(name);
    return eventually(`the Application ${name}`, async () => {
      const { status, operation } = await this.application(name);
      const { sync, health, operationState, conditions } = status;
      const state = [
        sync.revision === this.revision,
        sync.status,
        health.status,
        operationState?.phase,
        Boolean(operation),
      ];
      if (state.join() === 'true,Synced,Healthy,Succeeded,false') return status;
      const differing = status.resources
        ?.filter((one) => one.status !== 'Synced')
        .map(({ kind, name }) => `${kind}/${name}`);
      throw new Error(JSON.stringify([state, operationState?.message, conditions, differing]));
    });
  }

  private git(...args: string[]) {
    return runOk('git', args, { cwd: this.repository, env: { GIT_CONFIG_GLOBAL: '/dev/null' } });
  }
}
