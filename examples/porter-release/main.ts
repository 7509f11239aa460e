// Porter as a Helm chart and as OLM bundles, from the same definition as the combined YAML.
import { App, Chart } from 'cdk8s';
import { PorterOperator, writeOutputs } from 'opsynth';

const app = new App();
const porter = new PorterOperator(new Chart(app, 'porter'), 'Porter', {
  accept: [
    {
      rule: 'olm-object-outside-bundle',
      reason: 'The store, the network policies and the two configs are applied from olm/extras.k8s.yaml.',
    },
    {
      rule: 'olm-fixed-namespace',
      reason: "These objects hold the store's address, and olm/extras.k8s.yaml puts the store in that namespace.",
    },
  ],
});
writeOutputs(porter, {
  outdir: app.outdir,
  helm: {},
  olm: {
    imageRepository: 'registry.example.com/porter',
    networkPolicies: 'extras',
    description: 'Runs Porter bundles from custom resources, and reports their outputs.',
  },
});
