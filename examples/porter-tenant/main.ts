// Porter for one team, in two parts: dist/split/admin for a cluster administrator, and dist/split/tenant for the team.
import { App, Chart } from 'cdk8s';
import { PorterOperator, writeOutputs } from 'opsynth';

const app = new App();
const porter = new PorterOperator(new Chart(app, 'porter'), 'Porter', {
  scope: 'namespaced',
  accept: [{ rule: 'porter-plugins-fixed', reason: 'The default AgentConfig is the only one that names plugins.' }],
});
writeOutputs(porter, { outdir: app.outdir, split: true });
