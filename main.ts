import { App, Chart } from 'cdk8s';
import { PorterOperator, writeOutputs } from './lib';

const app = new App(); // Its outdir is CDK8S_OUTDIR, or else dist.

// One manager for the whole cluster, also as a Helm chart and as OLM bundles.
const cluster = new PorterOperator(new Chart(app, 'cluster'), 'Porter', {
  scope: 'cluster',
  accept: [
    { rule: 'porter-sensitive-outputs', reason: 'Teams that need sensitive outputs use the namespaced install.' },
    {
      rule: 'olm-object-outside-bundle',
      reason: 'The store, the network policies and the two configs are applied from olm/extras.k8s.yaml.',
    },
    {
      rule: 'olm-fixed-namespace',
      object: 'ConfigMap/porter-grpc-server',
      reason: "It holds the store's address, and olm/extras.k8s.yaml puts the store in that namespace.",
    },
  ],
});
writeOutputs(cluster, {
  outdir: `${app.outdir}/cluster`,
  helm: {},
  olm: {
    imageRepository: 'registry.example.com/porter',
    networkPolicies: 'extras',
    description: 'Runs Porter bundles from custom resources, and reports their outputs.',
  },
});

// A manager confined to its own namespace, with no ClusterRole.
const accept = [
  { rule: 'porter-plugins-fixed', reason: 'The default AgentConfig is the only one that names plugins.' },
];
const namespaced = new PorterOperator(new Chart(app, 'namespaced'), 'Porter', { scope: 'namespaced', accept });
writeOutputs(namespaced, { outdir: `${app.outdir}/namespaced` });
