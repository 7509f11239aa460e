// Porter for production: an external MongoDB, a second network from Multus, a private mirror, and two replicas.
// docs/porter.md names the two Secrets that you create.
import { App, Chart } from 'cdk8s';
import { PorterOperator, writeOutputs } from 'opsynth';

const app = new App();
const porter = new PorterOperator(new Chart(app, 'prod'), 'Porter', {
  namespaces: ['apps'],
  // Porter takes the variable from the Secret porter-env, so the output holds no password.
  storage: { url: '${env.MONGODB_URL}' },
  podTemplate: { metadata: { annotations: { 'k8s.v1.cni.cncf.io/networks': 'storage-net' } } },
  deployments: { 'porter-operator-controller-manager': { replicas: 2 } },
  images: { registry: 'mirror.example.com', pullSecrets: ['mirror-login'] },
  // The plugin is a download and no image, so the mirror does not cover it.
  agentConfig: {
    pluginConfigFile: {
      schemaVersion: '1.0.0',
      plugins: { kubernetes: { version: 'v1.0.4', url: 'https://files.example.com/kubernetes' } },
    },
  },
  accept: [{ rule: 'reference-missing', reason: 'The Secret porter-env is created outside git.' }],
});
writeOutputs(porter, { outdir: `${app.outdir}/prod`, strict: true });
