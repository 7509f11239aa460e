import type { Cluster } from '../cluster';
import { freePorts, startProcess, type Server } from '../processes';
import { installCrds, program } from './programs';

/** cert-manager's controller and CA injector. Its webhook only validates, and is not run. */
export class CertManager {
  private servers: Server[] = [];

  constructor(private readonly cluster: Cluster) {}

  async start() {
    await installCrds(this.cluster, 'cert-manager');
    const [metrics, health] = await freePorts(2);
    const flags = [`--kubeconfig=${this.cluster.kubeconfig}`, '--leader-elect=false'];
    // The injector takes the flag, but reads only the variable.
    const env = { KUBECONFIG: this.cluster.kubeconfig };
    this.servers = [
      startProcess(program('cert-manager-controller'), [
        ...flags,
        `--metrics-listen-address=127.0.0.1:${metrics}`,
        `--internal-healthz-listen-address=127.0.0.1:${health}`,
      ]),
      startProcess(program('cert-manager-cainjector'), [...flags, '--metrics-listen-address=0'], { env }),
    ];
  }

  async stop() {
    await Promise.all(this.servers.map((server) => server.stop()));
  }
}
