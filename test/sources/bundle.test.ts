import { toYaml } from '../../lib/base/yaml/write';
import { loadSource } from '../../lib/build/load-source';
import { convertBundle } from '../../lib/sources/bundle/convert';
import { combineSources } from '../../lib/sources/combine';
import { scratch } from '../support/files';
import { grantsOf } from '../support/grants';
import { newOperator, objectsOf, rendered, view } from '../support/operators';

const MODES = ['AllNamespaces', 'OwnNamespace', 'SingleNamespace', 'MultiNamespace'];
const CRD = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'gadgets.example.com' },
  spec: {
    group: 'example.com',
    scope: 'Namespaced',
    names: { kind: 'Gadget', plural: 'gadgets' },
    versions: [{ name: 'v1' }],
  },
};
const HOOK = {
  deploymentName: 'gadget.manager',
  admissionReviewVersions: ['v1'],
  sideEffects: 'None',
  targetPort: 9443,
};

function bundleFiles({ version = '1.0.0', modes = MODES, spec = {}, files = {}, rules = [] } = {}) {
  const container = {
    name: 'manager',
    image: 'example.com/gadget:1',
    env: [
      {
        name: 'WATCH_NAMESPACE',
        valueFrom: { fieldRef: { fieldPath: "metadata.annotations['olm.targetNamespaces']" } },
      },
    ],
    volumeMounts: [{ name: 'old', mountPath: '/tmp/k8s-webhook-server/serving-certs' }],
  };
  const template = {
    metadata: { labels: { app: 'gadget' } },
    spec: {
      serviceAccountName: 'manager',
      containers: [container],
      volumes: [{ name: 'old', secret: { secretName: 'old' } }],
    },
  };
  const csv = {
    apiVersion: 'operators.coreos.com/v1alpha1',
    kind: 'ClusterServiceVersion',
    metadata: { name: `gadget.v${version}`, namespace: 'placeholder', annotations: { certified: false } },
    spec: {
      version,
      installModes: MODES.map((type) => ({ type, supported: modes.includes(type) })),
      customresourcedefinitions: { owned: [{ name: 'gadgets.example.com', version: 'v1', kind: 'Gadget' }] },
      install: {
        strategy: 'deployment',
        spec: {
          deployments: [{ name: 'gadget.manager', spec: { selector: { matchLabels: { app: 'gadget' } }, template } }],
          permissions: [
            {
              serviceAccountName: 'manager',
              rules: [{ apiGroups: ['coordination.k8s.io'], resources: ['leases'], verbs: ['update'] }],
            },
          ],
          clusterPermissions: [
            {
              serviceAccountName: 'manager',
              rules: [{ apiGroups: [''], resources: ['nodes', 'pods'], verbs: ['get'] }, ...rules],
            },
          ],
        },
      },
      ...spec,
    },
  };
  const annotations = { 'operators.operatorframework.io.bundle.package.v1': 'gadget' };
  return {
    'metadata/annotations.yaml': toYaml({ annotations }),
    'manifests/csv.yaml': toYaml(csv),
    'manifests/crd.yaml': toYaml(CRD),
    ...files,
  };
}

const bundle = (options = {}) => scratch(bundleFiles(options));
const targetsOf = (result) => result.one('Deployment').spec.template.metadata.annotations['olm.targetNamespaces'];
const scopesOf = (result) =>
  grantsOf(result.objects).map((line) => line.replace(/^a\/manager in /, '').replace(/\/$/, ''));

describe('install modes', () => {
  const CLUSTER = ['*: get /nodes', '*: get /pods'];
  const LEASE = 'update coordination.k8s.io/leases';

  test.each([
    {
      name: 'all namespaces where that is supported',
      modes: MODES,
      watch: undefined,
      targets: '',
      grants: [...CLUSTER, '*: get /namespaces', '*: list /namespaces', '*: watch /namespaces', `*: ${LEASE}`],
    },
    {
      name: 'else its own',
      modes: ['OwnNamespace'],
      watch: undefined,
      targets: 'a',
      grants: [...CLUSTER, `a: ${LEASE}`],
    },
    { name: 'one other', modes: MODES, watch: ['b'], targets: 'b', grants: [...CLUSTER, `b: ${LEASE}`] },
    {
      name: 'several',
      modes: MODES,
      watch: ['a', 'b'],
      targets: 'a,b',
      grants: [...CLUSTER, `a: ${LEASE}`, `b: ${LEASE}`],
    },
  ])('with no scope, as OLM would: $name', ({ modes, watch, targets, grants }) => {
    const result = rendered(bundle({ modes }), { namespace: 'a', watch: { namespaces: watch } });

    expect(targetsOf(result)).toBe(targets);
    // Unlike under OLM v1, it can always take its lease at home.
    const lease = targets === 'b' ? ['a: update coordination.k8s.io/leases'] : [];
    expect(scopesOf(result).sort()).toEqual([...grants, ...lease].sort());
    expect(result.warnings).not.toMatch(/install mode|nothing shows/);
  });

  test('scope: namespaced leaves no ClusterRole, and the lease at home', () => {
    const result = rendered(bundle(), { namespace: 'a', scope: 'namespaced', watch: { namespaces: ['b'] } });

    expect(scopesOf(result)).toEqual(['a: get /pods', `a: ${LEASE}`, 'b: get /pods', `b: ${LEASE}`]);
    expect(result.all('ClusterRole')).toEqual([]);
  });

  test('a mode that the authors do not support is a warning', () => {
    expect(rendered(bundle({ modes: ['AllNamespaces'] }), { scope: 'namespaced' }).warnings).toContain(
      'does not support the install mode OwnNamespace',
    );
  });
});

test('generated names are readable, and the same in the next version', () => {
  const names = (version) =>
    rendered(bundle({ version })).objects.map(({ kind, metadata }) => `${kind}/${metadata.name}`);

  expect(names('2.0.0')).toEqual(names('1.0.0'));
  expect(names('1.0.0')).toEqual(
    expect.arrayContaining([
      'Namespace/gadget-system',
      'ClusterRole/gadget-manager-permissions',
      'ClusterRole/gadgets.example.com-v1-edit',
    ]),
  );
});

describe('webhooks and APIServices', () => {
  const webhookdefinitions = [
    { ...HOOK, type: 'ValidatingAdmissionWebhook', generateName: 'check.gadgets.example.com', webhookPath: '/check' },
    {
      ...HOOK,
      type: 'ConversionWebhook',
      generateName: 'convert.gadgets.example.com',
      conversionCRDs: ['gadgets.example.com'],
    },
  ];
  const service = { name: 'gadget-manager-service', namespace: 'a', port: 443 };

  test('get a Service, and by default a certificate from cert-manager in place of what was mounted', () => {
    const { one } = rendered(bundle({ spec: { webhookdefinitions } }), { namespace: 'a' });

    expect(one('Service').spec).toEqual({
      selector: { app: 'gadget' },
      ports: [{ name: '443', port: 443, targetPort: 9443 }],
    });
    expect(one('ValidatingWebhookConfiguration').webhooks[0].clientConfig.service).toEqual({
      ...service,
      path: '/check',
    });
    expect(one('CustomResourceDefinition').spec.conversion.webhook).toEqual({
      clientConfig: { service: { ...service, path: '/' } },
      conversionReviewVersions: ['v1'],
    });
    for (const kind of ['CustomResourceDefinition', 'ValidatingWebhookConfiguration']) {
      expect(one(kind).metadata.annotations['cert-manager.io/inject-ca-from']).toBe(
        `a/${one('Certificate').metadata.name}`,
      );
    }
    expect(one('Certificate').spec).toMatchObject({
      issuerRef: { name: one('Issuer').metadata.name },
      dnsNames: expect.arrayContaining(['gadget-manager-service.a.svc']),
    });
    expect(one('Deployment').spec.template.spec.volumes.map(({ name, secret }) => [name, secret.secretName])).toEqual(
      ['webhook-cert', 'apiservice-cert'].map((name) => [name, one('Certificate').spec.secretName]),
    );
  });

  test('a shipped Service of the same name keeps its labels and other ports', () => {
    const shipped =
      '{apiVersion: v1, kind: Service, metadata: {name: gadget-manager-service, labels: {metrics: "yes"}}, spec: {ports: [{name: metrics, port: 8080}]}}';

    const { metadata, spec } = rendered(
      bundle({ spec: { webhookdefinitions }, files: { 'manifests/service.yaml': shipped } }),
    ).one('Service');

    expect([metadata.labels, spec.ports.map(({ port }) => port)]).toEqual([{ metrics: 'yes' }, [443, 8080]]);
  });

  test("or from OpenShift's service CA", () => {
    const { one, all } = rendered(bundle({ spec: { webhookdefinitions } }), { certificates: 'openshift' });

    expect(one('Service').metadata.annotations['service.beta.openshift.io/serving-cert-secret-name']).toBe(
      one('Deployment').spec.template.spec.volumes[0].secret.secretName,
    );
    expect(one('CustomResourceDefinition').metadata.annotations['service.beta.openshift.io/inject-cabundle']).toBe(
      'true',
    );
    expect(all('Certificate')).toEqual([]);
  });

  test('an owned APIService is registered, and may delegate authentication', () => {
    const owned = [
      {
        group: 'api.example.com',
        version: 'v1',
        name: 'reports',
        deploymentName: 'gadget.manager',
        containerPort: 8443,
      },
    ];

    const { one, objects } = rendered(bundle({ spec: { apiservicedefinitions: { owned } } }), { namespace: 'a' });

    expect(one('APIService', 'v1.api.example.com')).toMatchObject({
      spec: { service: { ...service, port: 8443 } },
      metadata: { annotations: { 'cert-manager.io/inject-ca-from': expect.any(String) } },
    });
    expect(grantsOf(objects)).toEqual(
      expect.arrayContaining([
        'a/manager in *: bound to system:auth-delegator',
        'a/manager in kube-system: bound to extension-apiserver-authentication-reader',
      ]),
    );
  });

  test.each([
    { name: 'an unknown deployment', change: { deploymentName: 'other' }, error: "unknown deployment 'other'" },
    {
      name: 'an absent CRD',
      change: { conversionCRDs: ['other.example.com'] },
      error: 'which the bundle does not hold',
    },
  ])('one that names $name is refused', ({ change, error }) => {
    expect(() =>
      loadSource(bundle({ spec: { webhookdefinitions: [{ ...webhookdefinitions[1], ...change }] } })),
    ).toThrow(error);
  });
});

test('shipped objects join the install, and their placeholder namespaces follow it', () => {
  const extras = `
{apiVersion: v1, kind: Service, metadata: {name: metrics, namespace: system}}
---
{apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor, metadata: {name: metrics}, spec: {endpoints: [{tlsConfig: {serverName: metrics.generated-here.svc}}]}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: extra}
roleRef: {kind: ClusterRole, name: view}
subjects: [{kind: ServiceAccount, name: manager, namespace: system}, {kind: ServiceAccount, name: prometheus, namespace: monitoring}]`;

  const { one } = rendered(bundle({ files: { 'manifests/extras.yaml': `---${extras}` } }), { namespace: 'a' });

  expect(one('Service').metadata.namespace).toBe('a');
  expect(one('ServiceMonitor', 'metrics', 'a').spec.endpoints[0].tlsConfig.serverName).toBe('metrics.a.svc');
  expect(one('ClusterRoleBinding', 'extra').subjects.map(({ namespace }) => namespace)).toEqual(['a', 'monitoring']);
});

test('it warns of dependencies, of what only OLM provides, and of an API that Kubernetes has removed', () => {
  const files = {
    'metadata/dependencies.yaml': 'dependencies: [{type: olm.package, value: {packageName: base, version: ">=1.0.0"}}]',
    'manifests/crd.yaml': toYaml({ ...CRD, apiVersion: 'apiextensions.k8s.io/v1beta1' }),
  };

  const { warnings, warned } = rendered(
    bundle({
      files,
      rules: [{ apiGroups: ['operators.coreos.com'], resources: ['operatorconditions'], verbs: ['get'] }],
    }),
  );

  expect(warned('bundle-dependency')).toEqual([expect.stringContaining('base >=1.0.0')]);
  expect(warned('bundle-uses-olm')).toEqual([expect.stringContaining('OPERATOR_CONDITION_NAME')]);
  expect(warnings).toContain('Kubernetes 1.22 and later refuse apiextensions.k8s.io/v1beta1');
});

test('the older flat layout is the same bundle', () => {
  const { 'manifests/csv.yaml': csv, 'manifests/crd.yaml': crd } = bundleFiles();

  expect(rendered(scratch({ 'csv.yaml': csv, 'crd.yaml': crd })).objects).toEqual(rendered(bundle()).objects);
});

test('of two bundles in one list, each Deployment records its own', () => {
  const pulled = (name) =>
    convertBundle({
      place: name,
      reference: `example.com/${name}:1`,
      objects: objectsOf(
        bundleFiles()['manifests/csv.yaml'].replace('certified: false', '{}').replaceAll('gadget', name),
      ),
    });

  const { all } = view(newOperator(combineSources([pulled('first'), pulled('second')])).render());

  expect(
    all('Deployment').map(({ metadata }) => [
      metadata.namespace,
      metadata.annotations['olm.operatorframework.io/bundle-reference'],
    ]),
  ).toEqual([
    ['first-system', 'example.com/first:1'],
    ['first-system', 'example.com/second:1'],
  ]);
});

test('asking for one namespace and keeping the cluster rules says what still reaches every namespace', () => {
  const warningsWith = (props) => rendered(bundle(), props).warnings;

  expect(warningsWith({ scope: 'namespaced', keepClusterRules: true })).toContain('reaches pods in every namespace');
  expect(warningsWith({ scope: 'namespaced' })).toContain("keeps all of a bundle's clusterPermissions");
});

test("'version' does not choose a bundle's release, and the build says so", () => {
  expect(rendered(bundle(), { version: '2.0.0' }).warned('version-only-relabels')).toEqual([
    expect.stringMatching(/2\.0\.0.*gadget\.v1\.0\.0/),
  ]);
  expect(rendered(bundle()).warnings).not.toContain('relabels');
});

describe('what OLM takes is taken', () => {
  const withCsv = (change) => bundle({ files: { 'manifests/csv.yaml': change(bundleFiles()['manifests/csv.yaml']) } });

  test.each([
    ['operators.coreos.com/v1alpha1', 'v1alpha1'],
    ['operators.coreos.com/v1alpha1', 'gadget.example.com/v1'],
    ['clusterPermissions:', 'ClusterPermissions:'],
    ['volumeMounts:', 'volumemounts:'],
  ])('%s written as %s', (right, written) => {
    expect(loadSource(withCsv((text) => text.replace(right, written))).objects).toEqual(loadSource(bundle()).objects);
  });

  test.each(['', 'apiVersion: rbac.authorization.k8s.io/v1beta1'])('a role with the line %j', (line) => {
    const files = { 'manifests/role.yaml': `${line}\nkind: ClusterRole\nmetadata: {name: extra}` };
    expect(rendered(bundle({ files })).one('ClusterRole', 'extra').apiVersion).toBe('rbac.authorization.k8s.io/v1');
  });

  test("misplaced fields, in a Deployment and in a CRD's schema, which are dropped", () => {
    const files = bundleFiles();
    const versions = [{ name: 'v1', schema: { openAPIV3Schema: { type: 'object', desciption: 'a' } } }];
    const { one, warned } = rendered(
      scratch({
        ...files,
        'manifests/csv.yaml': files['manifests/csv.yaml'].replace(/( +)selector:/, '$1stray: 1\n$&'),
        'manifests/crd.yaml': toYaml({ ...CRD, spec: { ...CRD.spec, versions } }),
      }),
    );
    expect(one('Deployment').spec).not.toHaveProperty('stray');
    expect(one('CustomResourceDefinition').spec.versions[0].schema).toEqual({ openAPIV3Schema: { type: 'object' } });
    expect(warned('bundle-field-dropped')).toEqual([
      expect.stringContaining('.desciption:'),
      expect.stringContaining(' spec.stray:'),
    ]);
  });

  test('one object in two files, of which the later counts', () => {
    const map = (value) => `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: ${value}}}`;
    const { one, warned } = rendered(
      bundle({ files: { 'manifests/a.yaml': map('old'), 'manifests/b.yaml': map('new') } }),
    );
    expect([one('ConfigMap').data.a, warned('bundle-object-repeated').length]).toEqual(['new', 1]);
  });

  test("a sample of the operator's own kind Secret, which is left out, unlike another project's Service", () => {
    const spec = { ...CRD.spec, names: { kind: 'Secret', plural: 'secrets' } };
    const files = {
      'manifests/secrets.yaml': toYaml({ ...CRD, metadata: { name: 'secrets.example.com' }, spec }),
      'manifests/sample.yaml': '{apiVersion: example.com/v1, kind: Secret, metadata: {name: sample}}',
      'manifests/other.yaml': '{apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: other}}',
    };
    const { all, one } = rendered(bundle({ files }));
    expect([all('Secret'), one('Service', 'other').apiVersion]).toEqual([[], 'serving.knative.dev/v1']);
  });

  test('an unknown field in a rule', () => {
    const rules = [{ apiGroups: [''], resources: ['events'], verbs: ['get'], attributeRestrictions: null }];
    expect(JSON.stringify(rendered(bundle({ rules })).objects)).not.toContain('attributeRestrictions');
  });

  test('several Deployments for one namespace, of which none is plainly the manager', () => {
    const template = { spec: { containers: [{ name: 'main', image: 'example.com/a:1' }] } };
    const deployments = ['api', 'postgres'].map((name) => ({ name, spec: { template } }));
    const { all } = rendered(bundle({ modes: ['OwnNamespace'], spec: { install: { spec: { deployments } } } }));
    expect(all('Deployment').map(({ spec }) => spec.template.metadata.annotations['olm.targetNamespaces'])).toEqual([
      'gadget-system',
      'gadget-system',
    ]);
  });

  test('a metadata file that is broken', () => {
    const { warned } = rendered(bundle({ files: { 'metadata/dependencies.yaml': 'a: [' } }));
    expect(warned('bundle-metadata-broken')).toEqual([expect.stringContaining('dependencies.yaml')]);
  });
});
