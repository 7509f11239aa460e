import { PROXY_IMAGE } from '../../../lib/operator/proxy/sidecar';
import { rendered, WIDGET } from '../../support/operators';

const PROXIED = { namespace: 'team', watch: { proxy: true } };
const podOf = (output) => output.one('Deployment', 'widget-controller').spec.template.spec;
const sidecarOf = (output) => podOf(output).initContainers.find(({ name }) => name === 'watch-proxy');

/** The widget operator, changed in its source. */
function widget(change: (source: { pod: any; manager: any; one: (kind: string) => any; objects: any[] }) => unknown) {
  const objects = structuredClone(rendered(WIDGET).objects);
  const one = (kind: string) => objects.find((object) => object.kind === kind);
  const pod = one('Deployment').spec.template.spec;
  change({ pod, manager: pod.containers[0], one, objects });
  return objects;
}

test('the manager is pointed at a sidecar that starts before it', () => {
  const output = rendered(WIDGET, PROXIED);
  const { data } = output.one('ConfigMap', 'widget-controller-watch-proxy', 'team');
  expect(podOf(output).containers[0].env).toContainEqual({ name: 'KUBECONFIG', value: '/etc/watch-proxy/kubeconfig' });
  expect(data.kubeconfig).toContain('http://127.0.0.1:18001');
  expect(sidecarOf(output)).toMatchObject({ image: PROXY_IMAGE, restartPolicy: 'Always', startupProbe: { exec: {} } });
  expect(output.all('ClusterRole')).toEqual([]);
});

test('nothing in the pod or its files names the namespace, so an overlay can move them', () => {
  const [first, second] = ['first', 'second'].map((namespace) => rendered(WIDGET, { ...PROXIED, namespace }));
  expect(first.one('ConfigMap').data).toEqual(second.one('ConfigMap').data);
  expect(sidecarOf(first)).toEqual(sidecarOf(second));
  expect(first.one('Deployment').spec.template.metadata).toEqual(second.one('Deployment').spec.template.metadata);
});

test('in cluster scope it does nothing', () => {
  expect(rendered(WIDGET, { ...PROXIED, scope: 'cluster' }).objects).toEqual(
    rendered(WIDGET, { namespace: 'team', scope: 'cluster' }).objects,
  );
});

test('its image and container take options like any other', () => {
  expect(sidecarOf(rendered(WIDGET, { watch: { proxy: true, proxyImage: 'example.com/node:22' } })).image).toBe(
    'example.com/node:22',
  );
  const podTemplate = { spec: { initContainers: [{ name: 'watch-proxy', securityContext: { runAsUser: null } }] } };
  const output = rendered(WIDGET, { ...PROXIED, images: { registry: 'mirror.example.com' }, podTemplate });
  expect(sidecarOf(output).image).toMatch(/^mirror\.example\.com\/library\/node:/);
  expect(sidecarOf(output).securityContext.runAsUser).toBeUndefined();
  expect(output.warnings).not.toContain('watch-proxy');
});

test.each([
  ['no user', {}, {}, 65532],
  ['root', { runAsUser: 0 }, {}, 65532],
  ['a user', { runAsUser: 1000 }, {}, undefined],
  ['no user, on OpenShift', {}, { certificates: 'openshift' }, undefined],
])('the user of the sidecar, in a pod with %s', (_, securityContext, options, expected) => {
  const output = rendered(
    widget(({ pod }) => (pod.securityContext = securityContext)),
    { ...PROXIED, ...options },
  );
  expect(sidecarOf(output).securityContext.runAsUser).toBe(expected);
});

test('it steps past the ports of the source, the pod template and a gRPC server, and a new port restarts the pod', () => {
  const source = widget(({ manager }) => manager.args.push('--pprof-bind-address=:18001'));
  const podTemplate = {
    spec: { containers: [{ name: 'more', image: 'example.com/more:1', ports: [{ containerPort: 18002 }] }] },
  };
  const output = rendered(source, { ...PROXIED, podTemplate, grpcServer: { image: 'example.com/api:1', port: 18003 } });
  expect(sidecarOf(output).command).toContain('18004');
  expect(output.one('ConfigMap', 'widget-controller-watch-proxy').data.kubeconfig).toContain(':18004');
  const checksumOf = (one) => one.one('Deployment').spec.template.metadata.annotations['checksum/watch-proxy'];
  expect(checksumOf(output)).not.toBe(checksumOf(rendered(WIDGET, PROXIED)));
});

test('it shares a token that the pod mounts itself, and an API address that it sets', () => {
  const mount = { name: 'token', mountPath: '/var/run/secrets/kubernetes.io/serviceaccount' };
  const address = { name: 'KUBERNETES_SERVICE_HOST', value: 'api.example.com' };
  const sidecar = sidecarOf(
    rendered(
      widget(({ pod, manager }) => {
        pod.automountServiceAccountToken = false;
        pod.volumes.push({ name: 'token', projected: { sources: [] } });
        manager.volumeMounts.push(mount);
        manager.env.push(address);
      }),
      PROXIED,
    ),
  );
  expect(sidecar.volumeMounts).toContainEqual(mount);
  expect(sidecar.env).toContainEqual(address);
});

describe('our own output as the source', () => {
  test.each([
    [PROXIED],
    [{ ...PROXIED, keepClusterRules: true }],
    [{ namespace: 'team', watch: { proxy: true, namespaces: ['other'] } }],
    [
      {
        ...PROXIED,
        images: { registry: 'mirror.example.com' },
        podTemplate: { spec: { initContainers: [{ name: 'first', image: 'example.com/first:1' }] } },
      },
    ],
  ])('does not change under the same options, or under none: %j', (options) => {
    const { objects } = rendered(WIDGET, options);
    expect(rendered(objects, options).objects).toEqual(objects);
    expect(rendered(objects).objects).toEqual(objects);
  });

  test('moves to another namespace as the source does', () => {
    const moved = rendered(rendered(WIDGET, PROXIED).objects, { namespace: 'next' });
    expect(podOf(moved).initContainers).toEqual(podOf(rendered(WIDGET, PROXIED)).initContainers);
    expect(moved.one('ConfigMap')).toEqual(rendered(WIDGET, { ...PROXIED, namespace: 'next' }).one('ConfigMap'));
  });

  test.each([[{ scope: 'cluster' }], [{ watch: { proxy: false } }], [{ watch: { env: 'WATCH_NAMESPACE' } }]] as const)(
    'loses the proxy with %j',
    (options) => {
      expect(JSON.stringify(rendered(rendered(WIDGET, PROXIED).objects, options).objects)).not.toMatch(
        /watch-proxy|KUBECONFIG/,
      );
    },
  );

  test('still cannot watch two namespaces', () => {
    expect(() => rendered(rendered(WIDGET, PROXIED).objects, { watch: { namespaces: ['a', 'b'] } })).toThrow(
      'to one namespace',
    );
  });
});

describe('its limits', () => {
  const clusterScoped = widget(({ one }) => (one('CustomResourceDefinition').spec.scope = 'Cluster'));

  test.each([
    [
      'two namespaces',
      WIDGET,
      { watch: { proxy: true, namespaces: ['a', 'b'] } },
      "to one namespace, and 'watch.namespaces' has a, b",
    ],
    ['a cluster-scoped kind of its own', clusterScoped, {}, 'cannot confine cluster-scoped kinds (Widget)'],
    ["the host's network", widget(({ pod }) => (pod.hostNetwork = true)), {}, "on the host's network"],
    [
      "the host's network in a pod template",
      WIDGET,
      { podTemplate: { spec: { hostNetwork: true } } },
      "on the host's network",
    ],
    [
      'a kubeconfig flag',
      widget(({ manager }) => manager.args.push('--kubeconfig', '/etc/other')),
      {},
      'its --kubeconfig chooses the API server',
    ],
    [
      'a kubeconfig variable',
      widget(({ manager }) => manager.env.push({ name: 'KUBECONFIG', value: '/etc/other' })),
      {},
      'its KUBECONFIG chooses',
    ],
    [
      'no token',
      widget(({ one }) => (one('ServiceAccount').automountServiceAccountToken = false)),
      {},
      'no ServiceAccount token',
    ],
    [
      'its name taken',
      widget(({ pod }) => pod.volumes.push({ name: 'watch-proxy', emptyDir: {} })),
      {},
      "volume called 'watch-proxy'",
    ],
  ])('%s is an error', (_, source, options, message) => {
    expect(() => rendered(source, { ...PROXIED, ...options })).toThrow(message);
  });

  test('with keepClusterRules, a cluster-scoped kind is a warning', () => {
    expect(rendered(clusterScoped, { ...PROXIED, keepClusterRules: true }).warned('proxy-cluster-kinds')).toEqual([
      expect.stringContaining('Widget'),
    ]);
  });

  test('another Deployment that watches is a warning', () => {
    const source = widget(({ one, objects }) => {
      const helper = structuredClone(one('Deployment'));
      helper.metadata.name = 'widget-helper';
      helper.spec.template.spec.containers[0].env = [];
      objects.push(helper);
    });
    expect(rendered(source, PROXIED).warned('proxy-misses-deployment')).toEqual([
      expect.stringMatching(/^Deployment\/team\/widget-helper: /),
    ]);
  });
});
