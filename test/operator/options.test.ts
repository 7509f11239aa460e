import { loadSource } from '../../lib/build/load-source';
import { objectsOf, rendered, WIDGET } from '../support/operators';

const widget = loadSource(WIDGET).objects;
const deployment = widget.find(({ kind }) => kind === 'Deployment');
const podOf = (result, name = 'widget-controller') => result.one('Deployment', name).spec.template;
const patched = (podTemplate) => podOf(rendered(WIDGET, { podTemplate }));
const named = (name) => ({ ...deployment, metadata: { ...deployment.metadata, name } });

describe('podTemplate', () => {
  test('merges containers, variables, volumes and mounts by their keys, and null removes', () => {
    const pod = patched({
      metadata: { annotations: { 'k8s.v1.cni.cncf.io/networks': 'storage-net' } },
      spec: {
        securityContext: { seccompProfile: null },
        volumes: [
          { name: 'cert', emptyDir: {} },
          { name: 'tmp', emptyDir: {} },
        ],
        containers: [
          { name: 'logger', image: 'example.com/logger:1' },
          {
            name: 'manager',
            args: ['--only'],
            resources: { limits: { memory: '1Gi' } },
            env: [
              { name: 'WATCH_NAMESPACE', valueFrom: { fieldRef: { fieldPath: 'metadata.namespace' } } },
              { name: 'RELATED_IMAGE_WIDGET', $patch: 'delete' },
              { name: 'A', value: 'b' },
            ],
            volumeMounts: [{ name: 'tmp', mountPath: '/tmp' }],
          },
        ],
      },
    });

    const [manager, logger] = pod.spec.containers;
    expect(pod.metadata).toEqual({
      labels: { app: 'widget' },
      annotations: { 'k8s.v1.cni.cncf.io/networks': 'storage-net' },
    });
    expect(pod.spec.securityContext).toEqual({ runAsNonRoot: true });
    expect(pod.spec.volumes).toEqual([
      { name: 'cert', emptyDir: {} },
      { name: 'tmp', emptyDir: {} },
    ]);
    expect(manager).toMatchObject({
      image: 'example.com/widget/manager:1.4.0',
      args: ['--only'],
      resources: { requests: { cpu: '10m' }, limits: { memory: '1Gi' } },
    });
    expect(manager.env).toEqual([
      { name: 'WATCH_NAMESPACE', valueFrom: { fieldRef: { fieldPath: 'metadata.namespace' } } },
      { name: 'A', value: 'b' },
    ]);
    expect(manager.volumeMounts.map(({ name }) => name)).toEqual(['cert', 'tmp']);
    expect(logger.name).toBe('logger');
  });

  test.each([
    {
      name: 'changes a selector label',
      patch: { metadata: { labels: { app: 'other' } } },
      error: 'no longer match the selector',
    },
    { name: 'removes the labels', patch: { metadata: { labels: null } }, error: 'no longer match the selector' },
    {
      name: 'misspells a container',
      patch: { spec: { containers: [{ name: 'manger', args: [] }] } },
      error: "has no container 'manger'; did you mean 'manager'?",
    },
    {
      name: 'gives a container no name',
      patch: { spec: { containers: [{ image: 'a' }] } },
      error: "podTemplate.spec.containers[0]: the item has no 'name'",
    },
    {
      name: 'mounts an absent volume',
      patch: { spec: { containers: [{ name: 'manager', volumeMounts: [{ name: 'x', mountPath: '/x' }] }] } },
      error: "volume 'x'",
    },
    {
      name: 'gives a number for text',
      patch: { spec: { containers: [{ name: 'manager', env: [{ name: 'A', value: 1 }] }] } },
      error: 'env[0].value: Kubernetes wants text',
    },
    { name: 'gives a mapping for a list', patch: { spec: { containers: { name: 'manager' } } }, error: 'wants a list' },
    {
      name: 'renumbers a named port',
      patch: { spec: { containers: [{ name: 'manager', ports: [{ name: 'webhook', containerPort: 1 }] }] } },
      error: 'two ports called',
    },
    { name: 'misspells a field', patch: { spec: { nodeSelecter: {} } }, error: "did you mean 'nodeSelector'?" },
    ...[
      {
        fields: { resources: { limit: {} } },
        error: "resources.limit: Kubernetes 1.34 has no such field; did you mean 'limits'?",
      },
      { fields: { resources: { limits: { memory: '512MB' } } }, error: 'limits.memory: Kubernetes wants a quantity' },
      { fields: { imagePullPolicy: 'always' }, error: "no value 'always' here; did you mean 'Always'?" },
      { fields: { securityContext: { runAsUser: '1000' } }, error: 'runAsUser: Kubernetes wants a whole number' },
      { fields: { securityContext: { privileged: 'false' } }, error: 'wants true or false' },
    ].map(({ fields, error }) => ({
      name: `gives a container ${JSON.stringify(fields)}`,
      patch: { spec: { containers: [{ name: 'manager', ...fields }] } },
      error,
    })),
    { name: 'skips a level', patch: { annotations: {} }, error: "unknown key 'podTemplate.annotations'" },
  ])('one that $name is refused', ({ patch, error }) => {
    expect(() => patched(patch)).toThrow(error);
  });

  test('directives and every value of an enumeration pass the field check', () => {
    const fields = {
      args: [{ $patch: 'replace' }, '-v'],
      resources: { limits: { $patch: 'replace', cpu: 1 } },
      lifecycle: { stopSignal: 'SIGRTMIN+1' },
    };
    const podTemplate = { spec: { containers: [{ name: 'manager', ...fields }] } };

    expect(rendered(WIDGET, { podTemplate }).warnings).toEqual(rendered(WIDGET, {}).warnings);
  });

  test('a new variable stays ahead of one that refers to it', () => {
    const env = [
      { name: 'HOST', value: 'h' },
      { name: 'RELATED_IMAGE_WIDGET', value: '$(HOST)/widget' },
    ];

    expect(patched({ spec: { containers: [{ name: 'manager', env }] } }).spec.containers[0].env.slice(1)).toEqual(env);
  });

  test.each([
    { spec: { workloadRef: { name: 'a' } }, warning: 'spec.workloadRef: Kubernetes 1.34 has no such field' },
    { spec: { tolerations: [{ key: 'a', operator: 'Gt', value: '1' }] }, warning: "has no value 'Gt' here" },
    { spec: { containers: [{ name: 'manger', image: 'a' }] }, warning: "leaves 'manager' as it is" },
  ])('what may be meant is kept, with a warning: $warning', ({ spec, warning }) => {
    expect(rendered(WIDGET, { podTemplate: { spec } }).warnings).toContain(warning);
  });
});

describe('several Deployments', () => {
  const podTemplate = { spec: { priorityClassName: 'high' } };

  test('the manager is inferred from its name, and the others are reached by theirs', () => {
    const result = rendered([...widget, named('widget-audit')], {
      podTemplate,
      deployments: { 'widget-audit': { replicas: 3 } },
    });

    expect([podOf(result).spec.priorityClassName, podOf(result, 'widget-audit').spec.priorityClassName]).toEqual([
      'high',
      undefined,
    ]);
    expect(result.one('Deployment', 'widget-audit').spec.replicas).toBe(3);
  });

  test('where it cannot be, it is asked for only when needed', () => {
    const twins = [named('left'), named('right')];

    expect(rendered(twins, { namespace: 'new' }).all('Deployment')).toHaveLength(2);
    expect(() => rendered(twins, { podTemplate })).toThrow(/set 'primaryDeployment'.*left, right/);
    expect(podOf(rendered(twins, { podTemplate, primaryDeployment: 'right' }), 'right').spec.priorityClassName).toBe(
      'high',
    );
    expect(() => rendered(twins, { deployments: { rihgt: {} } })).toThrow("did you mean 'right'?");
  });
});

describe('images', () => {
  const podWith = (container) => [
    {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name: 'p' },
      spec: {
        containers: [{ name: 'c', image: 'a.test/a', ...container }],
        initContainers: [{ name: 'i', image: 'busybox' }],
      },
    },
  ];

  test.each([
    ['quay.io/acme/db:1', 'mirror.test:5000/copy/acme/db:1'],
    ['hub:5000/db', 'mirror.test:5000/copy/db'],
    ['acme/db:1@sha256:ab', 'mirror.test:5000/copy/acme/db:1@sha256:ab'],
    ['hub:5000/db@sha256:ab', 'mirror.test:5000/copy/db@sha256:ab'],
    ['mirror.test:5000/copy/db:1', 'mirror.test:5000/copy/db:1'],
  ])('%s is pulled as %s', (image, mirrored) => {
    const source = podWith({ image, env: [{ name: 'RELATED_IMAGE_DB', value: image }] });

    const { spec } = rendered(source, { images: { registry: 'mirror.test:5000/copy' } }).one('Pod');

    expect([spec.containers[0].image, spec.containers[0].env[0].value]).toEqual([mirrored, mirrored]);
    expect(spec.initContainers[0].image).toBe('mirror.test:5000/copy/library/busybox');
  });

  test('operands in flags move too, other settings stay, and what cannot be rewritten is a warning', () => {
    const args = [
      '--reloader=quay.io/a/reloader:1',
      '--image-pull-policy=always',
      '--db=db.example.com:5432',
      '--group=example.com/v1',
      'pull quay.io/a/b:1 first',
    ];

    const { one, warned } = rendered(podWith({ args }), { images: { registry: 'm.test' } });

    expect(one('Pod').spec.containers[0].args).toEqual(['--reloader=m.test/a/reloader:1', ...args.slice(1)]);
    expect(warned('image-not-mirrored')).toEqual([expect.stringContaining('spec.containers[0].args[4] ')]);
  });

  test.each([
    ['OPERAND_IMAGE', 'bitnami/redis', 'm.test/bitnami/redis'],
    ['SIDECAR_IMAGE_NAME', 'busybox:1.36', 'm.test/library/busybox:1.36'],
    ['AGENT_REPOSITORY', 'a.test/a', 'm.test/a'],
    ['IMAGE_REGISTRY', 'registry.example.com:5000', undefined],
    ['IMAGE_SERVICE', 'image-service:8080', undefined],
    ['IMAGE_LABEL', 'example.com/managed', undefined],
    ['HELM_REPOSITORY', 'charts.example.com/stable', undefined],
  ])('the variable %s=%s', (name, value, mirrored) => {
    const { one, warnings } = rendered(podWith({ env: [{ name, value }] }), { images: { registry: 'm.test' } });

    expect(one('Pod').spec.containers[0].env[0].value).toBe(mirrored ?? value);
    expect(warnings.includes('env[0].value may name an image')).toBe(name === 'IMAGE_REGISTRY');
  });

  test('replace swaps an image by name, and refuses a name that matches nothing', () => {
    const replace = {
      'example.com/widget/manager': 'own.test/manager',
      'example.com/widget/widget': 'own.test/widget:2',
    };

    const [manager] = podOf(rendered(WIDGET, { images: { replace } })).spec.containers;

    expect([manager.image, manager.env[1].value]).toEqual(['own.test/manager:1.4.0', 'own.test/widget:2']);
    expect(() => rendered(WIDGET, { images: { replace: { 'example.com/widget/manger': 'a' } } })).toThrow(
      "did you mean 'example.com/widget/manager'?",
    );
    expect(() => rendered(WIDGET, { images: { registry: 'https://m.test' } })).toThrow('remove the scheme');
  });
});

describe('crds', () => {
  const others = objectsOf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: notes.network.other.test}
spec:
  group: network.other.test
  names: {kind: Note, plural: notes}
  versions: [{name: v1, schema: {openAPIV3Schema: {description: A note., default: {description: kept}, properties: {description: {type: string, description: Its text.}}}}}]
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: sample, namespace: widget-system}}`);

  test('include keeps CRDs by name or group, and reports what goes with the rest', () => {
    const { all, warned } = rendered([...widget, ...others], { crds: { include: ['*.other.test'] } });

    expect([...all('CustomResourceDefinition'), ...all('Widget')].map(({ metadata }) => metadata.name)).toEqual([
      'notes.network.other.test',
    ]);
    expect(warned('instance-left-out')).toEqual([expect.stringContaining('Widget/widget-system/sample: ')]);
    expect(() => rendered(WIDGET, { crds: { include: ['*.nowhere'] } })).toThrow("'*.nowhere' matches no CRD");
  });

  test('descriptions: false spares a field and a default of that name', () => {
    const crd = rendered(others, { crds: { descriptions: false } }).one('CustomResourceDefinition');

    expect(crd.spec.versions[0].schema.openAPIV3Schema).toEqual({
      default: { description: 'kept' },
      properties: { description: { type: 'string' } },
    });
  });
});

describe('certificates', () => {
  test('OpenShift gets a Secret that cert-manager has not made, and cert-manager takes over the one that is there', () => {
    const openshift = rendered(WIDGET, { certificates: 'openshift' });
    const back = rendered(openshift.objects, { certificates: 'cert-manager' });

    expect([...openshift.all('Certificate'), ...openshift.all('Issuer')]).toEqual([]);
    expect(openshift.one('Service').metadata.annotations).toEqual({
      'service.beta.openshift.io/serving-cert-secret-name': 'widget-webhook-cert-openshift',
    });
    expect(openshift.one('ValidatingWebhookConfiguration').metadata.annotations).toEqual({
      'service.beta.openshift.io/inject-cabundle': 'true',
    });
    expect(back.one('Certificate').spec).toMatchObject({
      secretName: 'widget-webhook-cert-openshift',
      dnsNames: expect.arrayContaining(['widget-webhook.widget-system.svc']),
    });
    expect(back.one('ValidatingWebhookConfiguration').metadata.annotations).toEqual({
      'cert-manager.io/inject-ca-from': `widget-system/${back.one('Certificate').metadata.name}`,
    });
    const pod = JSON.parse(JSON.stringify(deployment.spec.template).replace('widget-webhook-cert', '$&-openshift'));

    expect([podOf(openshift), podOf(back)]).toEqual([pod, pod]);
  });

  const selfMade = [
    ...widget.filter(({ kind }) => !['Certificate', 'Issuer'].includes(kind)),
    ...objectsOf(`
{apiVersion: v1, kind: Secret, metadata: {name: widget-webhook-cert, namespace: widget-system}, data: {tls.crt: b2xk}}
---
{apiVersion: v1, kind: Service, metadata: {name: api, namespace: widget-system}, spec: {selector: {app: widget}}}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.a.test}
spec: {insecureSkipTLSVerify: true, caBundle: ${btoa('-----BEGIN CERTIFICATE-----')}, service: {name: api, namespace: widget-system}}`),
  ];

  test("in place of an operator's own: Services that share a Secret share a Certificate, and what would fight it goes", () => {
    const { one, all, ids } = rendered(selfMade, { certificates: 'cert-manager' });

    expect(one('Certificate').spec.dnsNames).toEqual(
      expect.arrayContaining(['api.widget-system.svc', 'widget-webhook.widget-system.svc']),
    );
    expect([all('Secret'), one('APIService').spec]).toEqual([
      [],
      { service: { name: 'api', namespace: 'widget-system' } },
    ]);
    expect(ids).toContain('certificate-not-expected');
    expect(() => rendered(selfMade, { certificates: 'openshift' })).toThrow('OpenShift issues one for each Service');
  });

  test('moving a fixed certificate is a warning', () => {
    expect(rendered(selfMade, { namespace: 'new' }).warned('certificate-for-old-namespace')).toEqual([
      expect.stringContaining('APIService/v1.a.test'),
    ]);
  });

  test('an Issuer that no Certificate here used stays', () => {
    const spare = objectsOf(
      '{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: for-operands, namespace: widget-system}}',
    );

    expect(rendered([...widget, ...spare], { certificates: 'openshift' }).one('Issuer').metadata.name).toBe(
      'for-operands',
    );
  });

  test('none says which Secret to supply, and invents none', () => {
    const { all, warnings } = rendered(WIDGET, { certificates: 'none' });

    expect([...all('Certificate'), ...all('Secret')]).toEqual([]);
    expect(warnings).toContain("supply one in the Secret 'widget-webhook-cert'");
  });
});

test.each([
  { props: { namspace: 'a' }, error: "unknown key 'namspace'; did you mean 'namespace'?" },
  { props: { namespace: 'Team_A' }, error: "such as 'team-a'" },
  { props: { scope: 'namespace' }, error: 'use one of cluster, namespaced' },
  { props: { name: '../up' }, error: 'not a valid name' },
  { props: { deployments: { 'widget-controller': { replicas: -1 } } }, error: 'give a number from 0' },
])('the library refuses $props', ({ props, error }) => {
  expect(() => rendered(WIDGET, props)).toThrow(error);
});
