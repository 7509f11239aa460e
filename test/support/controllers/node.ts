import { join } from 'node:path';
import { containersOf } from '../../../lib/kube/workloads/pods';
import type { Cluster } from '../cluster';
import { startProcess, waitFor, type Server } from '../processes';

/** Stands in for a node, where no image can run: see node-program.js. It is a process, since kubectl blocks this one. */
export class StandInNode {
  private server: Server;

  constructor(private readonly cluster: Cluster) {}

  async start() {
    const { url, token, caFile } = this.cluster;
    const env = { API_URL: url, API_TOKEN: token, NODE_EXTRA_CA_CERTS: caFile };
    this.server = startProcess(process.execPath, [join(__dirname, 'node-program.js')], { env });
  }

  async stop() {
    await this.server?.stop();
  }

  /**
   * From here on, the pods with the images of these objects' Deployments are not ready, and no others.
   * StatefulSets are spared: Kubernetes does not replace their pods while they are not ready.
   */
  async crash(objects: readonly any[]) {
    const images = objects
      .filter(({ kind }) => kind === 'Deployment')
      .flatMap(containersOf)
      .map(({ image }) => image);
    const metadata = { name: 'crashing', namespace: 'kube-system' };
    this.cluster.apply([{ apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { images: images.join(' ') } }]);
    await waitFor('the pods to stop', async () => {
      const { items } = (await this.cluster.request('GET', '/apis/apps/v1/deployments')).body;
      return !items.some(
        ({ spec, status }) =>
          status.readyReplicas && spec.template.spec.containers.some(({ image }) => images.includes(image)),
      );
    });
  }
}
