import { App, Chart } from 'cdk8s';
import { PorterOperator, writeOutputs } from './lib';

const app = new App(); // Its outdir is CDK8S_OUTDIR, or else dist.

// One manager for the whole cluster.
const cluster = new PorterOperator(new Chart(app, 'cluster'), 'Porter', { scope: 'cluster' });
writeOutputs(cluster, { outdir: `${app.outdir}/cluster` });

// A manager confined to its own namespace, with no ClusterRole.
const accept = [
  { rule: 'porter-plugins-fixed', reason: 'The default AgentConfig is the only one that names plugins.' },
];
const namespaced = new PorterOperator(new Chart(app, 'namespaced'), 'Porter', { scope: 'namespaced', accept });
writeOutputs(namespaced, { outdir: `${app.outdir}/namespaced` });
