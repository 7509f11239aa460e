/**
 * OLM v0's two controllers, as processes against the test control plane. They and `opm serve` listen on every interface,
 * so this runs only in a network namespace that has none but loopback.
 */
import { readFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { OPM } from '../outputs/olm/support';
import type { Cluster } from '../support/cluster';
import { corpus } from '../support/corpus';
import { scratch } from '../support/files';
import { objectsOf } from '../support/operators';
import { freePorts, startProcess, waitFor, type Server } from '../support/processes';
import { runOk } from '../support/tools';

export const OLM = process.env.OPSYNTH_OLM_V0;
export const OLM_CATALOG = process.env.OPSYNTH_OLM_V0_CATALOG;

export class OlmV0 {
  private readonly servers: Server[] = [];
  /** The output folders whose bundles stand in for images. */
  private readonly folders: string[] = [];

  constructor(private readonly cluster: Cluster) {}

  async start() {
    if (Object.keys(networkInterfaces()).some((name) => name !== 'lo')) {
      throw new Error('OLM must run in a network namespace of its own');
    }
    this.cluster.ok(['create', '-f', corpus('olm-crds')]);
    await this.cluster.established();
    this.cluster.apply([{ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'olm' } }]);
    const env = { KUBECONFIG: this.cluster.kubeconfig };
    this.servers.push(
      startProcess(OLM, ['--namespace=olm'], { env }),
      startProcess(OLM_CATALOG, ['--namespace=olm'], { env }),
    );
  }

  async stop() {
    await Promise.all(this.servers.map((server) => server.stop()));
  }

  /** Applies an output's install/v0.k8s.yaml, with its catalog served on loopback in place of the image. */
  async subscribe(folder: string, change = (_objects: any[]) => {}) {
    const [port] = await freePorts(1);
    const state = scratch();
    const server = startProcess(
      OPM,
      ['serve', join(folder, 'catalog'), `--port=${port}`, '--pprof-addr=', `--termination-log=${state}/log`],
      { env: { TMPDIR: state } },
    );
    this.servers.push(server);
    await waitFor('the catalog to be served', () => server.log().includes('serving registry'));
    this.folders.unshift(folder);
    const objects = objectsOf(readFileSync(join(folder, 'install/v0.k8s.yaml'), 'utf8'));
    objects.find(({ kind }) => kind === 'CatalogSource').spec = { sourceType: 'grpc', address: `127.0.0.1:${port}` };
    change(objects);
    this.cluster.apply(objects);
  }

  async list(path: string, namespace: string): Promise<any[]> {
    const [, group, plural] = /^(.*)\/([^/]+)$/.exec(path);
    return (
      await this.cluster.request(
        'GET',
        `/${group === 'v1' ? 'api' : 'apis'}/${group}/namespaces/${namespace}/${plural}`,
      )
    ).body.items;
  }

  async csvs(namespace: string) {
    return (await this.list('operators.coreos.com/v1alpha1/clusterserviceversions', namespace)).filter(
      ({ status }) => status?.reason !== 'Copied',
    );
  }

  plans(namespace: string) {
    return this.list('operators.coreos.com/v1alpha1/installplans', namespace);
  }

  /** Waits for something, and meanwhile does the work of the pods that cannot run: unpacking bundles, and being available. */
  async until<T>(what: string, namespace: string, probe: () => Promise<T>, seconds = 120) {
    try {
      return await waitFor(
        what,
        async () => {
          await this.unpack(namespace);
          return probe();
        },
        seconds,
      );
    } catch (error) {
      const state = [
        await this.list('operators.coreos.com/v1alpha1/subscriptions', namespace),
        await this.plans(namespace),
        await this.csvs(namespace),
      ]
        .flat()
        .map(
          ({ kind, metadata, status }) =>
            `${kind}/${metadata.name}: ${status?.phase} ${JSON.stringify(status?.conditions?.slice(-3))}`,
        );
      throw new Error(
        `${error.message}\n${state.join('\n')}\n${this.servers
          .slice(0, 2)
          .map((server) => server.log().slice(-1500))
          .join('\n')}`,
        { cause: error },
      );
    }
  }

  /** Runs the program of each unpack Job, on the bundle's folder in place of its image. */
  private async unpack(namespace: string) {
    for (const job of await this.list('batch/v1/jobs', namespace)) {
      if (job.status?.succeeded) continue;
      const {
        containers: [extract],
        initContainers,
      } = job.spec.template.spec;
      const [, name] = /([^/]+)-bundle:/.exec(initContainers.find((container) => container.name === 'pull').image);
      const flags = extract.command
        .slice(1)
        .map((word, index, all) => (all[index - 1] === '-m' ? `${join(this.folders[0], 'bundles', name)}/` : word));
      runOk(OPM, flags, { env: { KUBECONFIG: this.cluster.kubeconfig } });
      const now = new Date().toISOString().replace(/\.\d+/, '');
      const status = {
        succeeded: 1,
        startTime: now,
        completionTime: now,
        conditions: ['SuccessCriteriaMet', 'Complete'].map((type) => ({ type, status: 'True' })),
      };
      await this.patchStatus(`batch/v1/namespaces/${namespace}/jobs/${job.metadata.name}`, status);
    }
  }

  /** Reports a Deployment as available, as its pods would make it. */
  async markAvailable(namespace: string) {
    for (const {
      metadata,
      spec: { replicas },
      status,
    } of await this.list('apps/v1/deployments', namespace)) {
      if (status?.observedGeneration === metadata.generation) continue;
      const counts = { replicas, updatedReplicas: replicas, readyReplicas: replicas, availableReplicas: replicas };
      const conditions = [{ type: 'Available', status: 'True' }];
      await this.patchStatus(`apps/v1/namespaces/${namespace}/deployments/${metadata.name}`, {
        ...counts,
        conditions,
        observedGeneration: metadata.generation,
      });
    }
  }

  private async patchStatus(path: string, status: object) {
    const answer = await this.cluster.request(
      'PATCH',
      `/apis/${path}/status`,
      { status },
      { 'content-type': 'application/merge-patch+json' },
    );
    if (answer.status !== 200) throw new Error(JSON.stringify(answer.body));
  }
}
