import { toYamlStream } from '../../lib/base/yaml/write';
import { loadSource } from '../../lib/build/load-source';
import { objectsOf, rendered, WIDGET } from '../support/operators';

const widget = loadSource(WIDGET).objects;
const RBAC = 'apiVersion: rbac.authorization.k8s.io/v1';
const withExtra = (yaml, namespace = 'new') => rendered([...widget, ...objectsOf(yaml)], { namespace });
/** The widget operator as if it had been published for another namespace, with no Namespace object. */
const publishedIn = (namespace, extra = '') =>
  objectsOf(
    `${toYamlStream(widget.filter(({ kind }) => kind !== 'Namespace'))}---\n${extra}`.replaceAll(
      'widget-system',
      namespace,
    ),
  );

describe('moving an operator', () => {
  test('leaves no mention of the old namespace, and warns of none', () => {
    const { objects, warned, one } = rendered(WIDGET, { namespace: 'new' });

    expect(toYamlStream(objects)).not.toContain('widget-system');
    expect(warned('old-namespace-mentioned')).toEqual([]);
    expect(one('Namespace').metadata.name).toBe('new');
    expect(one('Certificate').spec.dnsNames).toEqual([
      'widget-webhook.new.svc',
      'widget-webhook.new.svc.cluster.local',
    ]);
    expect(one('ValidatingWebhookConfiguration').metadata.annotations['cert-manager.io/inject-ca-from']).toBe(
      'new/widget-webhook',
    );
    expect(one('ClusterRole').metadata.namespace).toBeUndefined();
  });

  test('moves conversion webhooks, APIServices and the CA annotation of a CRD, and no description', () => {
    const { one } = withExtra(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.example.com, annotations: {cert-manager.io/inject-ca-from: widget-system/widget-webhook}}
spec:
  conversion: {strategy: Webhook, webhook: {clientConfig: {service: {name: widget-webhook, namespace: widget-system}}}}
  versions: [{name: v1, schema: {openAPIV3Schema: {description: Served by widget-webhook.widget-system.svc}}}]
---
{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.x.example.com}, spec: {service: {name: widget-webhook, namespace: widget-system}}}`);

    const crd = one('CustomResourceDefinition', 'gadgets.example.com');
    expect(crd.spec.conversion.webhook.clientConfig.service.namespace).toBe('new');
    expect(crd.metadata.annotations['cert-manager.io/inject-ca-from']).toBe('new/widget-webhook');
    expect(crd.spec.versions[0].schema.openAPIV3Schema.description).toBe('Served by widget-webhook.widget-system.svc');
    expect(one('APIService').spec.service.namespace).toBe('new');
  });

  test('moves exactly the accounts that the package owns, and reports the others', () => {
    const { one, warned } = withExtra(`
${RBAC}
kind: ClusterRoleBinding
metadata: {name: mixed}
roleRef: {kind: ClusterRole, name: view}
subjects:
- {kind: ServiceAccount, name: widget-controller, namespace: widget-system}
- {kind: ServiceAccount, name: widget-controller, namespace: staging}
- {kind: ServiceAccount, name: stranger, namespace: widget-system}
- {kind: User, name: "system:serviceaccount:widget-system:widget-controller"}
- {kind: Group, name: "system:serviceaccounts:widget-system"}`);

    expect(one('ClusterRoleBinding', 'mixed').subjects.map(({ namespace, name }) => namespace ?? name)).toEqual([
      'new',
      'staging',
      'widget-system',
      'system:serviceaccount:new:widget-controller',
      'system:serviceaccounts:new',
    ]);
    expect(warned('old-namespace-mentioned')).toEqual([
      expect.stringMatching(/^ClusterRoleBinding.mixed: .*'widget-system'.*subjects.2..namespace$/),
    ]);
  });

  test.each(['widget-system', 'default', 'kube-system'])(
    "from %s, kube-system's auth reader binding stays and its subject moves",
    (from) => {
      const source = publishedIn(
        from,
        `
${RBAC}
kind: RoleBinding
metadata: {name: reader, namespace: kube-system}
roleRef: {kind: Role, name: extension-apiserver-authentication-reader}
subjects: [{kind: ServiceAccount, name: widget-controller, namespace: widget-system}]`,
      );

      const { one, objects } = rendered(source, { namespace: 'new' });

      expect(one('RoleBinding', 'reader')).toMatchObject({
        metadata: { namespace: 'kube-system' },
        subjects: [{ namespace: 'new' }],
      });
      expect(toYamlStream(objects.filter(({ metadata }) => metadata.name !== 'reader'))).not.toContain(from);
      expect(one('Namespace').metadata.name).toBe('new');
    },
  );

  test.each([
    ['--namespace=widget-system', '--namespace=new'],
    ['--watch-namespaces=a,widget-system,b', '--watch-namespaces=a,new,b'],
    [
      '--url=https://widget-webhook.widget-system.svc.cluster.local:443/x',
      '--url=https://widget-webhook.new.svc.cluster.local:443/x',
    ],
    ['--peer=widget-webhook.widget-system:443', '--peer=widget-webhook.new:443'],
    ['--later=made-at-run-time.widget-system.svc', '--later=made-at-run-time.new.svc'],
    ['--secret=widget-system/widget-webhook-cert', '--secret=new/widget-webhook-cert'],
    ['run --namespace widget-system --fast', 'run --namespace new --fast'],
    ['--namespace=widget-system-2', '--namespace=widget-system-2'],
    ['--group=widget-system.example.com', '--group=widget-system.example.com'],
    ['--image=example.com/widget-system/widget-webhook:1', '--image=example.com/widget-system/widget-webhook:1'],
  ])('the argument %s becomes %s', (before, after) => {
    const pod = {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name: 'p', namespace: 'widget-system' },
      spec: { containers: [{ name: 'c', args: [before] }] },
    };

    const { one, warned } = rendered([...widget, pod], { namespace: 'new' });

    expect(one('Pod').spec.containers[0].args).toEqual([after]);
    expect(warned('old-namespace-mentioned')).toEqual([]);
  });

  test('moves split flags, variables and configuration, and warns of any other mention without showing a Secret', () => {
    const { one, warned } = withExtra(`
apiVersion: v1
kind: Pod
metadata: {name: p, namespace: widget-system}
spec: {containers: [{name: c, args: [--namespace, widget-system, --title, widget-system], env: [{name: SYSTEM_NS, value: widget-system}]}]}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: widget-system}, data: {config.yaml: "leaderElection:\\n  resourceNamespace: widget-system\\n"}}
---
{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: widget-system}, data: {url: ${Buffer.from('hunter2@db.widget-system.svc').toString('base64')}}}`);

    expect(one('Pod').spec.containers[0]).toMatchObject({
      args: ['--namespace', 'new', '--title', 'widget-system'],
      env: [{ value: 'new' }],
    });
    expect(one('ConfigMap').data['config.yaml']).toContain('resourceNamespace: new');
    expect(warned('old-namespace-mentioned')).toContainEqual(
      expect.stringMatching(/^Pod.new.p: .* spec.containers.0..args.3.$/),
    );
    expect(warned('old-namespace-mentioned')).toContainEqual(expect.stringMatching(/^Secret.new.s: .* data.url$/));
    expect(warned('old-namespace-mentioned').join()).not.toContain('hunter2');
  });

  const SELECTORS = `
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: m, namespace: widget-system}
spec: {selector: {}, namespaceSelector: {matchNames: [widget-system]}, endpoints: [{tlsConfig: {serverName: widget-webhook.widget-system.svc}}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: m}
webhooks: [{name: a.b.c, namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [widget-system]}]}}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: policy, namespace: widget-system}
spec:
  egress:
  - to:
    - {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}, podSelector: {matchLabels: {k8s-app: kube-dns}}}
    - {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: widget-system}}, podSelector: {matchLabels: {app: widget}}}`;

  test.each([
    { from: 'widget-system', excluded: ['new'] },
    { from: 'kube-system', excluded: ['kube-system', 'new'] },
  ])('from $from, selectors follow the operator and not its neighbours', ({ from, excluded }) => {
    const { one } = rendered(publishedIn(from, SELECTORS), { namespace: 'new' });

    expect(one('ServiceMonitor').spec).toMatchObject({
      namespaceSelector: { matchNames: ['new'] },
      endpoints: [{ tlsConfig: { serverName: 'widget-webhook.new.svc' } }],
    });
    expect(one('MutatingWebhookConfiguration').webhooks[0].namespaceSelector.matchExpressions[0].values).toEqual(
      excluded,
    );
    expect(
      one('NetworkPolicy').spec.egress[0].to.map((peer) => Object.values(peer.namespaceSelector.matchLabels)[0]),
    ).toEqual(['kube-system', 'new']);
  });

  test("from kube-system, a flag that names a neighbour's namespace stays, with a warning", () => {
    const pod =
      '{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: kube-system}, spec: {containers: [{name: c, args: [--coredns-namespace=kube-system, --namespace=kube-system]}]}}';

    const { one, warned } = rendered(publishedIn('kube-system', pod), { namespace: 'new' });

    expect(one('Pod').spec.containers[0].args).toEqual(['--coredns-namespace=kube-system', '--namespace=new']);
    expect(warned('old-namespace-mentioned').join()).toContain('args[0]');
  });

  test('the Namespace that is added has the label that a moved selector needs', () => {
    const policy =
      '{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: p, namespace: old}, spec: {ingress: [{from: [{namespaceSelector: {matchLabels: {name: old}}}]}]}}';

    expect(rendered(publishedIn('old', policy), { namespace: 'new' }).one('Namespace').metadata.labels).toEqual({
      name: 'new',
    });
  });

  test("from default, the word 'default' and the API server's name stay", () => {
    const source = publishedIn(
      'default',
      `
apiVersion: v1
kind: Pod
metadata: {name: p, namespace: default}
spec: {containers: [{name: c, args: [--profile=default, "--api=https://kubernetes.default.svc"], env: [{name: CLASS, value: default}]}]}`,
    );

    const { one, warned } = rendered(source, { namespace: 'new' });

    expect(one('Pod').spec).toEqual(source.at(-1).spec);
    expect(warned('old-namespace-mentioned')).toEqual([]);
  });

  test('a source with no namespaces gets one, and its placeholder references follow', () => {
    const bare = publishedIn('system').map((object) => ({
      ...object,
      metadata: { ...object.metadata, namespace: undefined },
    }));

    expect(rendered(bare, { namespace: 'new' }).objects).toEqual(
      rendered(publishedIn('system'), { namespace: 'new' }).objects,
    );
    expect(rendered(bare).objects.filter(({ metadata }) => metadata.namespace)).toEqual([]);
  });

  test.each([
    { name: 'a namespace that every cluster has', props: { namespace: 'kube-system' } },
    { name: 'createNamespace: false', props: { namespace: 'new', createNamespace: false } },
  ])('$name gives no Namespace object', ({ props }) => {
    expect(rendered(WIDGET, props).all('Namespace')).toEqual([]);
  });

  test('the input is left as it was', () => {
    const before = toYamlStream(widget);

    rendered(widget, {
      namespace: 'new',
      scope: 'namespaced',
      certificates: 'openshift',
      images: { registry: 'm.test' },
      crds: { descriptions: false },
    });

    expect(toYamlStream(widget)).toBe(before);
  });
});

test("OpenShift's namespaced singletons keep their namespace", () => {
  const source = `{apiVersion: operator.openshift.io/v1, kind: KubeDescheduler, metadata: {name: cluster, namespace: theirs}}`;

  expect(withExtra(source).one('KubeDescheduler').metadata.namespace).toBe('theirs');
});

test.each([
  [
    'flowcontrol.apiserver.k8s.io/v1, kind: FlowSchema',
    'spec: {rules: [{subjects: [{kind: ServiceAccount, serviceAccount: {name: widget-controller, namespace: NS}}]}]}',
  ],
  [
    'flowcontrol.apiserver.k8s.io/v1, kind: FlowSchema',
    'spec: {rules: [{resourceRules: [{namespaces: [other, NS]}]}]}',
  ],
  [
    'networking.k8s.io/v1, kind: IngressClass',
    'spec: {parameters: {kind: ConfigMap, name: a, scope: Namespace, namespace: NS}}',
  ],
  [
    'v1, kind: PersistentVolume',
    'spec: {claimRef: {name: a, namespace: NS}, csi: {nodeStageSecretRef: {name: b, namespace: NS}}}',
  ],
  ['v1, kind: PersistentVolume', 'spec: {azureFile: {secretName: a, secretNamespace: NS}}'],
  ['v1, kind: PersistentVolumeClaim', 'spec: {dataSourceRef: {kind: VolumeSnapshot, name: a, namespace: NS}}'],
  ['v1, kind: Endpoints', 'subsets: [{addresses: [{targetRef: {kind: Pod, name: a, namespace: NS}}]}]'],
  [
    'v1, kind: Pod',
    'spec: {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{namespaces: [NS]}]}}}',
  ],
  [
    'storage.k8s.io/v1, kind: StorageClass',
    'parameters: {csi.storage.k8s.io/provisioner-secret-namespace: NS, adminSecretNamespace: NS}',
  ],
])("Kubernetes' own fields that hold a namespace move: %s, %s", (type, fields) => {
  const source = (namespace) => `{apiVersion: ${type}, metadata: {name: it}, ${fields.replaceAll('NS', namespace)}}`;
  const [{ metadata: _metadata, ...want }] = objectsOf(source('new'));

  expect(withExtra(source('widget-system')).one(want.kind, 'it')).toMatchObject(want);
});

describe('a source that leaves the namespace out', () => {
  const without = (...kinds) =>
    widget.map((object) =>
      kinds.includes(object.kind) ? { ...object, metadata: { name: object.metadata.name } } : object,
    );

  test('of some objects has it filled in from the others', () => {
    expect(rendered(without('Deployment')).one('Deployment').metadata.namespace).toBe('widget-system');
  });

  test('of a workload with no binding has it from the account that the pods use', () => {
    const source = without('Deployment').filter(({ kind }) => ['Deployment', 'ServiceAccount'].includes(kind));

    expect(rendered(source).one('Deployment').metadata.namespace).toBe('widget-system');
  });

  test('of all objects stays so', () => {
    const { objects } = rendered(without(...widget.map(({ kind }) => kind)));

    expect(objects.flatMap(({ metadata }) => metadata.namespace ?? [])).toEqual([]);
  });
});
