import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { create } from 'tar';
import type { Cluster } from '../cluster';
import { scratch } from '../files';
import { freePorts, startProcess, type Server } from '../processes';
import { eventually, installCrds, MERGE_PATCH, program } from './programs';

const SOURCE = '/apis/source.toolkit.fluxcd.io/v1/namespaces/flux-system/gitrepositories';
const KUSTOMIZATIONS = '/apis/kustomize.toolkit.fluxcd.io/v1/namespaces';

/** Flux's kustomize-controller. A tarball on loopback stands in for source-controller, as the GitRepository flux-system/platform. */
export class Flux {
  /** The files of the repository. Change them, and then call `commit`. */
  readonly repository = scratch();
  private revision: string;
  private readonly tarballs = new Map<string, Buffer>();
  private readonly artifacts = createServer(({ url }, response) => response.end(this.tarballs.get(url)));
  private controller: Server;

  constructor(private readonly cluster: Cluster) {}

  async start() {
    await installCrds(this.cluster, 'flux');
    await once(this.artifacts.listen(0, '127.0.0.1'), 'listening');
    this.cluster.apply([
      { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'flux-system' } },
      {
        apiVersion: 'source.toolkit.fluxcd.io/v1',
        kind: 'GitRepository',
        metadata: { name: 'platform', namespace: 'flux-system' },
        spec: { url: 'https://git.example.com/platform.git', interval: '1h' },
      },
    ]);
    const [metrics, health] = await freePorts(2);
    this.controller = startProcess(
      program('kustomize-controller'),
      [
        `--metrics-addr=127.0.0.1:${metrics}`,
        `--health-addr=127.0.0.1:${health}`,
        '--no-remote-bases',
        '--requeue-dependency=2s',
      ],
      { env: { KUBECONFIG: this.cluster.kubeconfig, TMPDIR: scratch() } },
    );
  }

  async stop() {
    await this.controller?.stop();
    this.artifacts.close().closeAllConnections();
  }

  log() {
    return this.controller.log();
  }

  async commit() {
    const file = join(scratch(), 'artifact.tgz');
    create({ file, cwd: this.repository, gzip: true, sync: true }, ['.']);
    const tarball = readFileSync(file);
    const hash = createHash('sha256').update(tarball).digest('hex');
    this.tarballs.set(`/${hash}`, tarball);
    this.revision = `main@sha1:${hash.slice(0, 40)}`;
    const artifact = {
      path: hash,
      url: `http://127.0.0.1:${this.artifacts.address().port}/${hash}`,
      digest: `sha256:${hash}`,
      revision: this.revision,
      lastUpdateTime: new Date().toISOString(),
    };
    const { status, body } = await this.cluster.request(
      'PATCH',
      `${SOURCE}/platform/status`,
      { status: { artifact } },
      MERGE_PATCH,
    );
    if (status !== 200) throw new Error(body.message);
  }

  /** Creates a Kustomization for a folder of the repository. */
  deploy(name: string, path: string, spec: object = {}, namespace = 'flux-system') {
    const sourceRef = { kind: 'GitRepository', name: 'platform', namespace: 'flux-system' };
    this.cluster.apply([
      {
        apiVersion: 'kustomize.toolkit.fluxcd.io/v1',
        kind: 'Kustomization',
        metadata: { name, namespace },
        spec: { sourceRef, path, interval: '1h', retryInterval: '3s', prune: true, wait: true, ...spec },
      },
    ]);
  }

  /** Waits until a Kustomization has applied the last commit, and is healthy. */
  ready(name: string, namespace?: string) {
    return this.until(
      name,
      namespace,
      (status, { status: ready }) => ready === 'True' && status.lastAppliedRevision === this.revision,
    );
  }

  /** Waits until the last commit has failed, and gives the message. */
  failure(name: string, namespace?: string) {
    return this.until(
      name,
      namespace,
      (status, { reason }) => reason === 'ReconciliationFailed' && status.lastAttemptedRevision === this.revision,
    );
  }

  /** Has a Kustomization reconciled again, and gives the objects that this did not leave unchanged. */
  async changesAtNextReconcile(name: string, namespace = 'flux-system') {
    const [before, now] = [this.log().length, new Date().toISOString()];
    const metadata = { annotations: { 'reconcile.fluxcd.io/requestedAt': now } };
    await this.cluster.request(
      'PATCH',
      `${KUSTOMIZATIONS}/${namespace}/kustomizations/${name}`,
      { metadata },
      MERGE_PATCH,
    );
    await this.until(
      name,
      namespace,
      (status, ready) => status.lastHandledReconcileAt === now && ready.status === 'True',
    );
    const applied = this.log()
      .slice(before)
      .split('\n')
      .filter((line) => line.includes('server-side apply') && line.includes(`"name":"${name}"`))
      .flatMap((line) => Object.entries(JSON.parse(line).output));
    if (applied.length === 0) throw new Error(`Flux logged no apply of ${name}`);
    return applied.filter(([, action]) => action !== 'unchanged').map((entry) => entry.join(' '));
  }

  private until(name: string, namespace = 'flux-system', holds: (status: any, ready: any) => boolean): Promise<string> {
    return eventually(`the Kustomization ${name}`, async () => {
      const { status } = (await this.cluster.request('GET', `${KUSTOMIZATIONS}/${namespace}/kustomizations/${name}`))
        .body;
      const ready = status?.conditions?.find(({ type }) => type === 'Ready') ?? {};
      if (!holds(status, ready)) throw new Error(ready.message);
      return ready.message;
    });
  }
}
