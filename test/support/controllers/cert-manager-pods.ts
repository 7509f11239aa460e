import type { Cluster } from '../cluster';
import { freePorts, startProcess, type Server } from '../processes';
import { eventually, program } from './programs';

const NAMESPACE = 'cert-manager';

/** cert-manager's three programs, for an install of its chart. Each has its pod's arguments and its pod's account. */
export class CertManagerPods {
  private readonly servers: Server[] = [];

  constructor(private readonly cluster: Cluster) {}

  /** Waits until the chart's pods exist. */
  pods(): Promise<any[]> {
    const probe = async () => {
      const { items } = (await this.cluster.request('GET', `/api/v1/namespaces/${NAMESPACE}/pods`)).body;
      return items.length === 3 && items;
    };
    return eventually("cert-manager's pods", probe);
  }

  async start() {
    const [port, health, otherHealth] = await freePorts(3);
    const flags = {
      'cert-manager-controller': [`--internal-healthz-listen-address=127.0.0.1:${otherHealth}`],
      'cert-manager-cainjector': [],
      'cert-manager-webhook': [`--secure-port=${port}`, `--healthz-port=${health}`],
    };
    for (const { spec } of await this.pods()) {
      const [{ name, args }] = spec.containers;
      const token = this.cluster.ok(['create', 'token', spec.serviceAccountName, '-n', NAMESPACE]).trim();
      const kubeconfig = this.cluster.kubeconfigFor({ token }, NAMESPACE);
      const given = args.map((arg) => arg.replace('$(POD_NAMESPACE)', NAMESPACE));
      const all = [...given, ...flags[name], `--kubeconfig=${kubeconfig}`, '--metrics-listen-address=127.0.0.1:0'];
      this.servers.push(startProcess(program(name), all, { env: { KUBECONFIG: kubeconfig } }));
    }
    await eventually("cert-manager's webhook", async () => (await fetch(`http://127.0.0.1:${health}/healthz`)).ok);
    const service = 'cert-manager-webhook';
    this.cluster.apply([
      {
        apiVersion: 'discovery.k8s.io/v1',
        kind: 'EndpointSlice',
        metadata: { name: service, namespace: NAMESPACE, labels: { 'kubernetes.io/service-name': service } },
        addressType: 'IPv4',
        endpoints: [{ addresses: [process.env.OPSYNTH_POD_ADDRESS], conditions: { ready: true } }],
        ports: [{ name: 'https', port }],
      },
    ]);
  }

  async stop() {
    await Promise.all(this.servers.map((server) => server.stop()));
  }
}
