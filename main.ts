import { App, Chart } from 'cdk8s';
import { PorterOperator, writeOutputs } from './lib';

const app = new App(); // Its outdir is CDK8S_OUTDIR, or else dist.

// One manager for the whole cluster, also as a Helm chart and as OLM bundles.
const cluster = new PorterOperator(new Chart(app, 'cluster'), 'Porter', { scope: 'cluster' });
writeOutputs(cluster, {
  outdir: `${app.outdir}/cluster`,
  helm: {},
  olm: {
    imageRepository: 'registry.example.com/porter',
    description: 'Runs Porter bundles from custom resources, and reports their outputs.',
  },
});

// A manager confined to its own namespace, with no ClusterRole.
const namespaced = new PorterOperator(new Chart(app, 'namespaced'), 'Porter', { scope: 'namespaced' });
writeOutputs(namespaced, { outdir: `${app.outdir}/namespaced` });
