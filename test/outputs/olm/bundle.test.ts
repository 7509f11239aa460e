import { JsonPatch } from 'cdk8s';
import { newOperator } from '../../support/operators';
import { built, changed, crdOf, plus, podOf, testWithValidators, validatorErrors, widget } from './support';

describe('a bundle', () => {
  test('cannot hold a Secret that SOPS has encrypted', () => {
    const objects = plus(
      '{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: widget-system}, stringData: {a: "ENC[a]"}, sops: {mac: a}}',
    );
    expect(built(objects).warned('encrypted-object-packaged')).toEqual([expect.stringMatching(/login: .*OLM cannot/)]);
  });

  test('has one object in each file, and nothing that OLM makes or that is meant for GitOps', () => {
    const { files, bundle } = built(widget());

    expect([...files.keys()].filter((path) => !path.includes('/manifests/')).sort()).toEqual([
      'olm/README.md',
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

  test('relates each image of a variable that lists several', () => {
    const value = '1.0=example.com/db:1.0\n2.0=example.com/db:2.0\n';
    const { csv } = built(changed(({ container }) => container.env.push({ name: 'DB_IMAGES', value })));

    expect(csv.spec.relatedImages.slice(0, 2)).toEqual([
      { name: 'db-images', image: 'example.com/db:1.0' },
      { name: 'db-images-2', image: 'example.com/db:2.0' },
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
    const { warned, csv } = built(
      plus(
        '{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: widget-system}, data: {url: db.widget-system.svc}}',
      ),
    );

    expect(warned('olm-fixed-namespace')).toEqual([expect.stringMatching(/^ConfigMap\/widget-system\/c: .*data\.url/)]);
    expect(csv.metadata.annotations['operatorframework.io/suggested-namespace']).toBe('widget-system');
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
    const { extras, warned, csv } = built(objects);

    const names = extras.objects.map(({ kind, metadata }) => `${kind}/${metadata.namespace}/${metadata.name}`);
    expect(names.map((name) => name.split('/')[0])).toEqual([
      'ConfigMap',
      'Service',
      'StatefulSet',
      'PodDisruptionBudget',
      'Widget',
    ]);
    expect(
      warned('olm-object-outside-bundle')
        .map((line) => line.split(':')[0])
        .sort(),
    ).toEqual(names.toSorted());
    expect(csv.spec.relatedImages).toContainEqual({ name: 'db', image: 'example.com/db:7' });
    expect(JSON.parse(csv.metadata.annotations['alm-examples'])).toEqual([
      { apiVersion: 'example.com/v1', kind: 'Widget', metadata: { name: 'first' }, spec: { size: 2 } },
    ]);
  });

  test('hold a manager that is no Deployment, and the build says that the bundle runs nothing', () => {
    const idle = 'olm-manager-not-deployment';
    expect(built(changed(({ one }) => (one('Deployment').kind = 'StatefulSet'))).warned(idle)).toEqual([
      expect.stringMatching(/^StatefulSet\//),
    ]);
    expect(built(objects).warned(idle)).toEqual([]);
  });

  testWithValidators()('leave a bundle that the validators accept, with no option set', () => {
    expect(validatorErrors(built(objects, { imageRepository: undefined }).path())).toEqual([]);
  });
});
