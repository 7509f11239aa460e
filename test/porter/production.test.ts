import { servesPodsOf } from '../../lib/kube/pods';
import { selects } from '../../lib/kube/selectors';
import { MANAGER, porter } from './fixtures';

test.each([{}, { server: { placement: 'deployment' } }] as const)("nothing selects another operator's manager, with %j", (props) => {
  const output = porter(props);
  const manager = output.one('Deployment', MANAGER);
  const labels = { 'control-plane': 'controller-manager' };
  const stranger = { ...manager, spec: { template: { metadata: { labels } } } };

  const selectors = output
    .all('NetworkPolicy')
    .flatMap(({ spec }) => [spec, ...spec.ingress.flatMap(({ from = [] }) => from)])
    .map(({ podSelector }) => podSelector);

  expect(manager.spec.selector).toEqual({ matchLabels: labels });
  expect(selectors.filter((selector) => selects(selector, manager.spec.template.metadata.labels))).not.toEqual([]);
  expect(selectors.filter((selector) => selects(selector, labels))).toEqual([]);
  expect(output.all('Service').filter((service) => servesPodsOf(service, stranger))).toEqual([]);
});

test('two or more replicas get a disruption budget and spread over nodes, and one gets neither', () => {
  const server = { placement: 'deployment' } as const;
  const output = porter({ server, deployments: { [MANAGER]: { replicas: 2 }, 'porter-grpc-server': { replicas: 3 } } });

  for (const { metadata, spec } of output.all('Deployment')) {
    const { selector, maxUnavailable } = output.one('PodDisruptionBudget', metadata.name).spec;
    const covered = output.all('Deployment').filter((one) => selects(selector, one.spec.template.metadata.labels));
    expect([maxUnavailable, covered.map((one) => one.metadata.name)]).toEqual([1, [metadata.name]]);
    expect(spec.template.spec.topologySpreadConstraints).toMatchObject([{ topologyKey: 'kubernetes.io/hostname', labelSelector: selector }]);
  }
  expect(JSON.stringify(porter({ server }).objects)).not.toMatch(/"PodDisruptionBudget"|"topologySpreadConstraints":\[/);
});
