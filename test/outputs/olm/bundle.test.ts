import { JsonPatch } from 'cdk8s';
import { join } from 'node:path';
import { scratch } from '../../support/files';
import { grantsOf } from '../../support/grants';
import { newOperator, objectsOf, rendered } from '../../support/operators';
import { built, crdOf, modesOf, testWithValidators, validatorErrors, widget, withConversions } from './support';

/** The example operator, changed. */
function changed(change: (parts: any) => void, ...more: any[]) {
  const objects = widget();
  const one = (kind: string) => objects.find((object) => object.kind === kind);
  const pod = one('Deployment').spec.template.spec;
  change({ one, pod, container: pod.containers[0], webhook: one('ValidatingWebhookConfiguration').webhooks[0] });
  return [...objects, ...more];
}
const plus = (yaml: string) => [...widget(), ...objectsOf(yaml)];
const installOf = ({ csv }) => csv.spec.install.spec;
const podOf = (output) => installOf(output).deployments[0].spec.template.spec;
const resourcesOf = (entries = []) => entries.flatMap(({ rules }) => rules.flatMap(({ resources }) => resources));
const TARGETS = { fieldRef: { fieldPath: "metadata.annotations['olm.targetNamespaces']" } };
const unwatched = ({ container }) => container.env.shift();
const binding = (role: string) => `
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: more}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "${role}"},
  subjects: [{kind: ServiceAccount, name: widget-controller, namespace: widget-system}]}`;

describe('a bundle', () => {
  test('has one object in each file, and nothing that OLM makes or that is meant for GitOps', () => {
    const { files, bundle } = built(widget());

    expect([...files.keys()].filter((path) => !path.includes('/manifests/')).sort()).toEqual([
      'olm/bundles/widget-controller/bundle.Dockerfile',
      'olm/bundles/widget-controller/metadata/annotations.yaml',
      'olm/catalog.Dockerfile',
      'olm/catalog/widget-controller/catalog.yaml',
      'olm/install/v0.k8s.yaml',
      'olm/install/v1.k8s.yaml',
    ]);
    expect(
      bundle()
        .objects.map(({ kind }) => kind)
        .sort(),
    ).toEqual(['ClusterServiceVersion', 'CustomResourceDefinition', 'Role', 'RoleBinding']);
    expect(bundle().one('CustomResourceDefinition')).toEqual(
      widget().find(({ kind }) => kind === 'CustomResourceDefinition'),
    );
    expect(
      [...files].filter(
        ([path, text]) =>
          path.includes('/bundles/') && /argocd|fluxcd|createdAt|namespace: widget-system\n(?! {2}name)/.test(text),
      ),
    ).toEqual([]);
  });

  test('is the same bytes each time', () => {
    expect(built(widget()).files).toEqual(built(widget().reverse()).files);
  });

  test('has the patches and options of the operator', () => {
    const operator = newOperator({ objects: widget(), images: { registry: 'mirror.example.com' } });
    operator
      .object('Deployment', 'widget-controller')
      .addJsonPatch(JsonPatch.add('/spec/template/spec/containers/0/args/-', '--patched'));

    const output = built(operator, { relatedImages: { backup: 'example.com/backup:2' } });

    expect(podOf(output).containers[0].args).toContain('--patched');
    expect(output.csv.spec.relatedImages).toEqual([
      { name: 'backup', image: 'example.com/backup:2' },
      { name: 'manager', image: 'mirror.example.com/widget/manager:1.4.0' },
      { name: 'widget', image: 'mirror.example.com/widget/widget:1.4.0' },
    ]);
  });

  test('owns every served version, and makes an example with the required fields', () => {
    const crd: any = crdOf('Gear', 'parts.example.com', 0, ['v1', 'v2', 'v0']);
    crd.spec.versions[2].served = false;
    const properties = {
      mode: { type: 'string', enum: ['fast', 'slow'] },
      teeth: { type: 'integer', minimum: 8 },
      note: { type: 'string' },
    };
    crd.spec.versions[0].schema.openAPIV3Schema.properties = {
      spec: { type: 'object', required: ['mode', 'teeth'], properties },
    };

    const { csv } = built([...widget(), crd]);

    expect(csv.spec.customresourcedefinitions.owned.map(({ kind, version }) => `${kind} ${version}`)).toEqual([
      'Gear v1',
      'Gear v2',
      'Widget v1',
    ]);
    expect(JSON.parse(csv.metadata.annotations['alm-examples'])[0].spec).toEqual({ mode: 'fast', teeth: 8 });
  });
});

describe('the namespace', () => {
  test('reaches arguments and variables through the downward API', () => {
    const output = built(
      changed(({ container }) =>
        container.env.push(
          { name: 'HOME_NAMESPACE', value: 'widget-system' },
          { name: 'URL', value: 'http://db.widget-system.svc' },
        ),
      ),
    );

    const { env, args } = podOf(output).containers[0];
    const valueFrom = { fieldRef: { fieldPath: 'metadata.namespace' } };
    expect(env[0]).toEqual({ name: 'OLM_INSTALL_NAMESPACE', valueFrom });
    expect(env.slice(-2)).toEqual([
      { name: 'HOME_NAMESPACE', valueFrom },
      { name: 'URL', value: 'http://db.$(OLM_INSTALL_NAMESPACE).svc' },
    ]);
    expect(args).toContain('--leader-election-namespace=$(OLM_INSTALL_NAMESPACE)');
  });

  test('is reported where it cannot follow', () => {
    const { text, csv } = built(
      plus(
        '{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: widget-system}, data: {url: db.widget-system.svc}}',
      ),
    );

    expect(text).toContain(
      "ConfigMap/widget-system/c: data.url names the namespace 'widget-system', which OLM does not adjust",
    );
    expect(csv.metadata.annotations['operatorframework.io/suggested-namespace']).toBe('widget-system');
  });
});

describe('install modes', () => {
  const converting = () => [...widget(), ...withConversions([crdOf('Gear', 'parts.example.com', 0, ['v1', 'v2'])])];
  const [OWN, SINGLE, MULTI, ALL] = ['OwnNamespace', 'SingleNamespace', 'MultiNamespace', 'AllNamespaces'];

  test.each([
    ['a watch variable', widget(), {}, [OWN, SINGLE, ALL]],
    [
      'a variable for several',
      changed(({ container }) => (container.env[0].name = 'WATCH_NAMESPACES')),
      {},
      [OWN, SINGLE, MULTI, ALL],
    ],
    ['no watch setting', changed(unwatched), {}, [ALL]],
    ['no watch setting, in namespaced scope', changed(unwatched), { scope: 'namespaced' }, [OWN]],
    ['a flag that the options name', changed(unwatched), { watch: { arg: '--namespace' } }, [OWN, SINGLE, ALL]],
    ['the proxy', changed(unwatched), { watch: { proxy: true } }, [OWN, SINGLE]],
    ['namespaced scope', widget(), { scope: 'namespaced' }, [OWN, SINGLE]],
    ['several watched namespaces', widget(), { watch: { namespaces: ['a', 'b'] } }, [OWN, SINGLE, MULTI]],
    ['a conversion webhook', converting(), {}, [ALL]],
  ])('with %s', (_, objects, props, modes) => {
    expect(modesOf(built(objects, {}, props).csv)).toEqual(modes);
  });

  test('a watch flag reads olm.targetNamespaces', () => {
    const { args, env } = podOf(built(changed(unwatched), {}, { watch: { arg: '--namespace' } })).containers[0];

    expect(args).toContain('--namespace=$(OLM_TARGET_NAMESPACES)');
    expect(env).toContainEqual({ name: 'OLM_TARGET_NAMESPACES', valueFrom: TARGETS });
  });

  test.each([[['--watch-namespace=widget-system']], [['--watch-namespace', 'widget-system']]])(
    'the flag %j is replaced',
    (flag) => {
      const { args } = podOf(
        built(
          changed((parts) => (unwatched(parts), (parts.container.args = [...flag, '--other']))),
          {},
          { scope: 'namespaced' },
        ),
      ).containers[0];
      expect(args).toEqual(['--watch-namespace=$(OLM_TARGET_NAMESPACES)', '--other']);
    },
  );

  test('the options can claim one, which wires the variable', () => {
    const output = built(changed(unwatched), { installModes: [OWN] });

    expect(modesOf(output.csv)).toEqual([OWN]);
    expect(podOf(output).containers[0].env).toContainEqual({ name: 'WATCH_NAMESPACE', valueFrom: TARGETS });
    expect(output.documents('install/v0.k8s.yaml')[2].spec).toEqual({ targetNamespaces: ['widget-system'] });
  });

  test('the options cannot claim one that OLM refuses', () => {
    expect(() => built(converting(), { installModes: [OWN, ALL] })).toThrow(
      /only for a bundle whose one mode is AllNamespaces/,
    );
  });
});

describe('permissions', () => {
  test('follow the watched namespaces where a Role can give them', () => {
    const install = installOf(built(widget()));

    expect(resourcesOf(install.clusterPermissions)).toEqual(['nodes']);
    expect(resourcesOf(install.permissions)).toEqual(['widgets', 'widgets/status', 'deployments', 'configmaps']);
  });

  test('come back exactly, so that a Role for leases does not reach the cluster', () => {
    const objects = changed(unwatched);
    expect(grantsOf(rendered(built(objects).path('bundles/widget-controller')).objects)).toEqual(grantsOf(objects));
  });

  test('of a namespaced install stay out of the cluster, and of the namespaces that it was built for', () => {
    const output = built(widget(), {}, { watch: { namespaces: ['team-a'] } });

    expect(installOf(output).clusterPermissions).toBeUndefined();
    expect(resourcesOf(installOf(output).permissions)).toEqual([
      'widgets',
      'widgets/status',
      'deployments',
      'configmaps',
    ]);
    expect([
      output.extras.objects,
      output
        .bundle()
        .all('Role')
        .map(({ metadata }) => metadata.name),
    ]).toEqual([[], ['widget-leader-election']]);
  });

  test('of a source with Roles alone follow the watched namespace, apart from its leases', () => {
    const narrow = rendered(widget(), { scope: 'namespaced' }).objects;
    const first = built(narrow);
    const second = built(first.path('bundles/widget-controller'));

    for (const output of [first, second]) {
      expect(modesOf(output.csv)).toEqual(['OwnNamespace', 'SingleNamespace']);
      expect(resourcesOf(installOf(output).permissions)).toEqual([
        'widgets',
        'widgets/status',
        'deployments',
        'configmaps',
      ]);
      expect(
        output
          .bundle()
          .all('Role')
          .map(({ metadata }) => metadata.name),
      ).toEqual(['widget-leader-election']);
    }
  });

  test('of an aggregated role are resolved, and the rest is reported', () => {
    const output = built(
      plus(`${binding('all')}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: all}, aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: "yes"}}]}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: part, labels: {part: "yes"}}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}`),
    );

    expect(resourcesOf(installOf(output).permissions)).toContain('pods');
    expect(output.text).toMatch(/ClusterRole\/all: .* none that other roles add/);
  });

  test('of a role from elsewhere are written out where they are known, else bound in the extras', () => {
    expect(resourcesOf(installOf(built(plus(binding('system:auth-delegator')))).clusterPermissions)).toContain(
      'tokenreviews',
    );
    expect(built(plus(binding('view'))).extras.one('ClusterRoleBinding').roleRef.name).toBe('view');
  });

  test("an account's pull secrets reach its pods, and its annotations the extras", () => {
    const output = built(
      changed(({ one }) => {
        one('ServiceAccount').imagePullSecrets = [{ name: 'pull' }];
        one('ServiceAccount').metadata.annotations = { 'example.com/role': 'widget' };
      }),
    );

    expect(podOf(output).imagePullSecrets).toEqual([{ name: 'pull' }]);
    expect([output.extras.all('ServiceAccount').length, output.bundle().all('ServiceAccount').length]).toEqual([1, 0]);
  });
});

describe('webhooks', () => {
  test("a certificate that is read elsewhere comes from OLM's Secret", () => {
    const output = built(changed(({ container }) => (container.volumeMounts[0].mountPath = '/certs')));
    expect(podOf(output).volumes).toEqual([{ name: 'cert', secret: { secretName: 'widget-controller-service-cert' } }]);
    expect(output.extras.objects).toEqual([]);
  });

  test('get distinct names that fit a label', () => {
    const { csv } = built(
      changed(
        ({ one, webhook }) =>
          one('ValidatingWebhookConfiguration').webhooks.push({ ...webhook, name: `${'long.'.repeat(14)}com` }),
        {
          ...widget().find(({ kind }) => kind === 'ValidatingWebhookConfiguration'),
          kind: 'MutatingWebhookConfiguration',
        },
      ),
    );

    const names = csv.spec.webhookdefinitions.map(({ generateName }) => generateName);
    expect(new Set(names).size).toBe(3);
    for (const name of names) expect(name).toMatch(/^(?=.{1,63}$)[^.]+(\.[^.]+){2,}$/);
  });

  test('a selector that OLM drops is reported', () => {
    expect(built(changed(({ webhook }) => (webhook.namespaceSelector = { matchLabels: { a: 'b' } }))).text).toContain(
      'no place for the namespaceSelector of validate.widgets.example.com',
    );
  });

  test.each([
    ['OLM refuses them', changed(({ webhook }) => (webhook.rules[0].apiGroups = ['*'])), {}],
    ['the options say so', widget(), { webhooks: 'extras' }],
  ])('keep their certificate and Service, in the extras, when %s', (_, objects, olm) => {
    const output = built(objects, olm);

    expect(output.csv.spec.webhookdefinitions).toBeUndefined();
    expect(output.extras.objects.map(({ kind }) => kind)).toEqual([
      'ValidatingWebhookConfiguration',
      'Certificate',
      'Issuer',
    ]);
    expect([output.bundle().one('Service').metadata.name, podOf(output).volumes[0].secret.secretName]).toEqual([
      'widget-webhook',
      'widget-webhook-cert',
    ]);
  });

  test('of a source bundle get their certificate from cert-manager when they leave OLM', () => {
    const { extras } = built(built(widget()).path('bundles/widget-controller'), { webhooks: 'extras' });
    expect(extras.objects.map(({ kind }) => kind)).toEqual(['ValidatingWebhookConfiguration', 'Certificate', 'Issuer']);
  });

  test('a Service stays for its other ports', () => {
    const output = built(changed(({ one }) => one('Service').spec.ports.push({ name: 'metrics', port: 8080 })));
    expect(output.bundle().one('Service').spec.ports).toContainEqual({ name: 'metrics', port: 8080 });
  });
});

describe('the extras', () => {
  const objects = plus(`
{apiVersion: example.com/v1, kind: Widget, metadata: {name: first, namespace: widget-system}, spec: {size: 2}}
---
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, namespace: widget-system},
  spec: {selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: "example.com/db:7"}]}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: db, namespace: widget-system}, spec: {selector: {app: db}, ports: [{port: 1}]}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: far, namespace: monitoring}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: never, namespace: widget-system}, spec: {maxUnavailable: 0, selector: {matchLabels: {app: widget}}}}`);

  test('hold what a bundle cannot, and each is reported', () => {
    const { extras, text, csv } = built(objects);

    const names = extras.objects.map(({ kind, metadata }) => `${kind}/${metadata.namespace}/${metadata.name}`);
    expect(names.map((name) => name.split('/')[0])).toEqual([
      'ConfigMap',
      'Service',
      'StatefulSet',
      'PodDisruptionBudget',
      'Widget',
    ]);
    for (const name of names) expect(text).toMatch(new RegExp(`${name}.*: it is not in the bundle`));
    expect(csv.spec.relatedImages).toContainEqual({ name: 'db', image: 'example.com/db:7' });
    expect(JSON.parse(csv.metadata.annotations['alm-examples'])).toEqual([
      { apiVersion: 'example.com/v1', kind: 'Widget', metadata: { name: 'first' }, spec: { size: 2 } },
    ]);
  });

  testWithValidators()('leave a bundle that the validators accept, with no option set', () => {
    expect(validatorErrors(built(objects, { imageRepository: undefined }).path())).toEqual([]);
  });
});

describe('the listing', () => {
  const svg = '<svg xmlns="http://www.w3.org/2000/svg"/>\n';
  const icons = scratch({ 'icon.svg': svg, 'saved.svg': `\uFEFF${svg.replace('\n', '\r\n')}`, 'icon.txt': 'text' });
  const listing = {
    displayName: 'Widgets: "all"',
    description: '# Widgets\n\n{{ $HOME }}',
    provider: 'Example',
    keywords: ['widget'],
    categories: ['Database'],
    minKubeVersion: '1.29',
    maintainers: [{ name: 'Widget team', email: 'widgets@example.com' }],
    links: [{ name: 'Docs', url: 'https://example.com' }],
    icon: join(icons, 'icon.svg'),
  };

  test('has defaults that name nobody', () => {
    const { spec } = built(widget()).csv;
    expect([spec.displayName, spec.provider, spec.maintainers]).toEqual([
      'Widget Controller',
      { name: 'Widget Controller' },
      undefined,
    ]);
  });

  test('comes from the options, and from there to the next bundle', () => {
    const first = built(
      changed(({ one }) => (one('Deployment').spec.revisionHistoryLimit = 1)),
      listing,
    );
    const second = built(first.path('bundles/widget-controller'));

    const { displayName, description, maintainers, links } = listing;
    const icon = [{ mediatype: 'image/svg+xml', base64data: Buffer.from(svg).toString('base64') }];
    expect(first.csv.spec).toMatchObject({
      displayName,
      description,
      maintainers,
      links,
      icon,
      minKubeVersion: '1.29.0',
    });
    expect(second.csv).toEqual(first.csv);
    expect(built(widget(), { icon: join(icons, 'saved.svg') }).csv.spec.icon).toEqual(icon);
  });

  test.each([
    [{ categories: ['Databse'] }, /outputs\.olm\.categories: .*did you mean 'Database'/],
    [{ annotations: { capabilities: 'All' } }, /not one of OperatorHub's capability levels/],
    [{ maintainers: [{ name: 'Team', email: 'nowhere' }] }, /valid email/],
    [{ links: [{ name: 'Docs', url: 'docs' }] }, /whole URL/],
    [{ minKubeVersion: 'new' }, /not a semantic version/],
    [{ icon: join(icons, 'icon.txt') }, /not a PNG, SVG, JPEG or GIF/],
    [{ icon: join(icons, 'absent.png') }, /no such file/],
    [{ examples: [{ apiVersion: 'v1', kind: 'Pod' }] }, /serves no 'v1 Pod'/],
    [{ package: 'My.Package' }, /not a DNS label/],
    [{ channels: ['a,b'] }, /cannot name a channel/],
    [{ defaultChannel: 'fast' }, /no channel 'fast'/],
    [{ imageRepository: 'https://example.com' }, /not a repository/],
    [{ relatedImages: { a: 'Not An Image' } }, /not an image reference/],
    [{ installModes: [] }, /the list is empty/],
  ])('refuses %j', (olm, message) => {
    expect(() => built(widget(), olm)).toThrow(message);
  });

  test.each([
    ['v2.0.0', 'widget-controller.v2.0.0'],
    ['2.0.0-RC.1+5', 'widget-controller.v2.0.0-rc.1-5'],
    ['0.0.0', 'widget-controller.v0.0.1'],
  ])('names the version %s', (version, name) => {
    expect(built(widget(), {}, { version }).csv.metadata.name).toBe(name);
  });

  test('refuses a version that OLM cannot order', () => {
    expect(() => built(widget(), {}, { version: '1.4' })).toThrow(/version: OLM needs a semantic version/);
  });
});
