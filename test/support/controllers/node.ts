import { join } from 'node:path';
import type { Cluster } from '../cluster';
import { startProcess, type Server } from '../processes';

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

  /** From here on, the pods of these images are not ready, and no others. */
  crash(images: readonly string[]) {
    const metadata = { name: 'crashing', namespace: 'kube-system' };
    this.cluster.apply([{ apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { images: images.join(' ') } }]);
  }
}
