import { servesPodsOf } from '../../lib/kube/workloads/pods';
import { selects } from '../../lib/kube/workloads/selectors';
import { MANAGER, porter } from './fixtures';

test.each([{}, { server: { placement: 'deployment' } }] as const)(
  "nothing selects another operator's manager, with %j",
  (props) => {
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
  },
);

test('two or more replicas get a disruption budget and spread over nodes, and one gets neither', () => {
  const server = { placement: 'deployment' } as const;
  const output = porter({ server, deployments: { [MANAGER]: { replicas: 2 }, 'porter-grpc-server': { replicas: 3 } } });

  for (const { metadata, spec } of output.all('Deployment')) {
    const { selector, maxUnavailable } = output.one('PodDisruptionBudget', metadata.name).spec;
    const covered = output.all('Deployment').filter((one) => selects(selector, one.spec.template.metadata.labels));
    expect([maxUnavailable, covered.map((one) => one.metadata.name)]).toEqual([1, [metadata.name]]);
    expect(spec.template.spec.topologySpreadConstraints).toMatchObject([
      { topologyKey: 'kubernetes.io/hostname', labelSelector: selector },
    ]);
  }
  expect(JSON.stringify(porter({ server }).objects)).not.toMatch(
    /"PodDisruptionBudget"|"topologySpreadConstraints":\[/,
  );
});

describe('with a private mirror', () => {
  const props = { namespaces: ['team-a'], server: { placement: 'deployment' } } as const;
  const imagePullSecrets = [{ name: 'login' }];

  test("the pull secret reaches every pod, and the agents' account of each namespace", () => {
    const output = porter({ ...props, images: { pullSecrets: ['login'] } });

    const pods = [...output.all('Deployment'), output.one('StatefulSet')].map(({ spec }) => spec.template.spec);
    const accounts = output
      .all('AgentConfig')
      .map(({ metadata, spec }) => output.one('ServiceAccount', spec.serviceAccount, metadata.namespace));

    expect([...pods, ...accounts].map((one) => one.imagePullSecrets)).toEqual(Array(6).fill(imagePullSecrets));
    expect(output.warned('porter-pull-secret-missing')).toEqual([]);
  });

  test.each([
    [{ podTemplate: { spec: { imagePullSecrets } } }, /porter-operator-mongodb.*porter-grpc-server.*porter-agent/],
    [{ allPods: { spec: { imagePullSecrets } } }, /^(?!.*mongodb).*porter-agent/],
    [{ images: { pullSecrets: ['login'] }, agentConfig: { serviceAccount: 'default' } }, /'default'/],
  ])('%j leaves some without, and says which', (more, names) => {
    expect(
      porter({ ...props, ...more })
        .warned('porter-pull-secret-missing')
        .join(),
    ).toMatch(names);
  });

  test('a plugin that has no url is named as still downloaded', () => {
    const plugins = { kubernetes: { url: 'https://files.example.com/kubernetes' }, azure: {} };

    const output = porter({
      images: { registry: 'mirror.example.com' },
      agentConfig: { pluginConfigFile: { schemaVersion: '1.0.0', plugins } },
    });

    expect(output.warned('porter-download-not-mirrored')).toEqual([expect.stringContaining("'azure'")]);
  });
});
