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
