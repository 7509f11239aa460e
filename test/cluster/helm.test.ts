import { Testing } from 'cdk8s';
import { loadSource, PorterOperator } from '../../lib/index';
import { isCrd } from '../../lib/kube/object/manifest';
import { halvesOf } from '../../lib/operator/tenant/halves';
import {
  chartsOf,
  describeHelm,
  expectSameObjects,
  helm,
  helmOk,
  HELMS,
  noisyCrd,
  THOROUGH,
  type Helm,
} from '../outputs/helm/support';
import { describeCluster, useCluster, type Cluster } from '../support/cluster';
import { corpus, describeCorpus, largeCrds } from '../support/corpus';
import { newOperator, objectsOf, WIDGET } from '../support/operators';
import { waitFor } from '../support/processes';
import { standInCrds } from '../support/stand-ins';

const describeBoth = describeHelm === describe ? describeCluster() : describe.skip;
const source = loadSource(WIDGET);
const widget = (props = {}) => newOperator({ ...source, name: 'widget', ...props });
const CRDS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';

function using(cluster: Cluster, version: Helm) {
  const ok = (...args: string[]) => helmOk(version, args, cluster.kubeconfig);
  const get = async (path: string) => (await cluster.request('GET', path)).body;
  return {
    ok,
    get,
    /** Installs or upgrades each chart with the command that its README gives. */
    install(charts, namespace: string, ...flags: string[]) {
      for (const { name, path, files } of charts) {
        const [, command] = new RegExp(`^    helm (upgrade .* \\./${name} .*)$`, 'm').exec(files.get('README.md'));
        ok(
          ...command.split(' ').map((word) => (word === `./${name}` ? path : word)),
          `--namespace=${namespace}`,
          ...flags,
        );
      }
    },
    async expectSizes(charts, namespace: string) {
      for (const { name, bytes } of charts) {
        const { data } = await get(`/api/v1/namespaces/${namespace}/secrets/sh.helm.release.v1.${name}.v1`);
        const real = Buffer.from(data.release, 'base64').length;
        if (THOROUGH) {
          process.stderr.write(
            `${version} ${name}: estimated ${bytes}, real ${real}, ${((100 * bytes) / real - 100).toFixed(1)}%\n`,
          );
        }
        expect({ name, error: bytes / real - 1 }).toEqual({ name, error: expect.closeTo(0, 1) });
      }
    },
  };
}

describeBoth.each(HELMS)('%s on a cluster', (version) => {
  const cluster = useCluster();
  const { ok, get, install, expectSizes } = using(cluster, version);

  /** Helm as someone who holds only `admin` in one namespace. */
  function asTenant(namespace: string) {
    cluster.ok(['create', 'rolebinding', 'tenant', `--namespace=${namespace}`, '--clusterrole=admin', '--user=tenant']);
    const kubeconfig = cluster.kubeconfigFor({ token: cluster.token, as: 'tenant' }, namespace);
    return (...args: string[]) => helm(version, args, kubeconfig);
  }

  test('an upgrade to the other scope replaces a binding whose role it changes', async () => {
    const objects = objectsOf(`
{apiVersion: apps/v1, kind: Deployment, metadata: {name: m}, spec: {selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {serviceAccountName: m, containers: [{name: m, image: 'm:1'}]}}}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: local}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: local},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: local}, subjects: [{kind: ServiceAccount, name: m}]}`);
    const { charts } = chartsOf(newOperator({ name: 'rebinding', version: '1.0.0', objects }));
    const bindingsWith = async (...flags: string[]) => {
      install(charts, 'rebinding', ...flags);
      const { items } = await get('/apis/rbac.authorization.k8s.io/v1/namespaces/rebinding/rolebindings');
      return items.map(({ metadata, roleRef }) => `${metadata.name} ${roleRef.kind}`);
    };
    expect(await bindingsWith()).toEqual(['local ClusterRole']);
    expect(await bindingsWith('--set=scope=namespaced')).toEqual(['local-rebound Role']);
    expect(await bindingsWith('--set=scope=namespaced')).toEqual(['local Role']);
  });

  test('Porter installs on an empty cluster, and says which version it is', async () => {
    const { charts } = chartsOf(new PorterOperator(Testing.chart(), 'Porter', { version: '1.2.3' }));
    install(charts, 'porter');
    await expectSizes(charts, 'porter');
    expect((await get('/apis/getporter.org/v1/namespaces/porter/agentconfigs')).items).toHaveLength(1);
    const { annotations } = JSON.parse(ok('get', 'metadata', 'porter-operator', '--namespace=porter', '--output=json'));
    expect(annotations['olm.operatorframework.io/bundle-version']).toBe('1.2.3');
    const {
      items: [{ metadata, spec }],
    } = await get('/apis/apps/v1/namespaces/porter/deployments');
    expect(metadata.labels['app.kubernetes.io/instance']).toBe('porter-operator');
    expect(JSON.stringify(spec)).not.toMatch(/helm\.sh|app\.kubernetes\.io\/instance/);
  });

  test('a release adopts a YAML install without rolling its pods, and then changes scope', async () => {
    const operator = widget();
    cluster.apply(standInCrds(source.objects));
    await cluster.established();
    cluster.apply(operator.render().objects);
    const path = '/apis/apps/v1/namespaces/widget-system/deployments/widget-controller';
    const before = await get(path);
    const { charts } = chartsOf(operator);
    // Helm 4 applies on the server, where kubectl holds the fields.
    const force = version === 'helm4' ? ['--force-conflicts'] : [];
    install(charts, 'widget-system', '--take-ownership', ...force);
    await expectSizes(charts, 'widget-system');
    const after = await get(path);
    expect([after.metadata.uid, after.spec, after.metadata.annotations['meta.helm.sh/release-name']]).toEqual([
      before.metadata.uid,
      before.spec,
      'widget',
    ]);

    const lists = (namespace: string) =>
      cluster.can('system:serviceaccount:widget-system:widget-controller', {
        verb: 'list',
        resource: 'configmaps',
        namespace,
      });
    expect(await lists('default')).toBe(true);
    install(charts, 'widget-system', '--set=scope=namespaced', ...force);
    await waitFor('the grant to narrow', async () => !(await lists('default')) && (await lists('widget-system')));
    expect((await get(path)).spec.template.spec.containers[0].env[0]).toEqual({
      name: 'WATCH_NAMESPACE',
      value: 'widget-system',
    });
  });

  test.each([
    ['widget', (props) => widget(props)],
    ['porter', (props) => new PorterOperator(Testing.chart(), 'Porter', props)],
  ])("a namespace's admin installs, upgrades and removes %s with CRDs turned off", async (name, make) => {
    const namespace = `${name}-tenant`;
    const { admin, tenant } = halvesOf(make({ namespace, scope: 'namespaced' }).render());
    cluster.apply([...standInCrds(source.objects), ...admin], '--force-conflicts');
    await cluster.established();
    const run = asTenant(namespace);
    const group = admin.find(isCrd).spec;
    await waitFor('the roles to aggregate', () =>
      cluster.can('tenant', { verb: 'create', group: group.group, resource: group.names.plural, namespace }),
    );
    const { main } = chartsOf(make({}));
    const upgrade = (...flags: string[]) =>
      run('upgrade', '--install', 'mine', main.path, '--set=scope=namespaced,crds.enabled=false', ...flags);
    const { status, stdout, stderr } = upgrade();
    expect({ status, stderr: status ? stderr : '' }).toEqual({ status: 0, stderr: '' });
    if (name === 'widget') {
      expect(stdout).toMatch(
        /WARNING: this release leaves .*ValidatingWebhookConfiguration\/widget-validation-widget-tenant/,
      );
    }
    expectSameObjects(objectsOf(run('get', 'manifest', 'mine').stdout), tenant, namespace);
    expect(upgrade('--set=replicaCount=2')).toMatchObject({ status: 0 });
    expect(run('uninstall', 'mine')).toMatchObject({ status: 0 });
  });

  test('CRDs move to charts of their own as an operator grows, and what is stored in them stays', async () => {
    const grown = (count: number) =>
      chartsOf(
        newOperator({
          name: 'grows',
          version: `1.${count}.0`,
          objects: [
            { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'grows' } },
            ...Array.from({ length: count }, (_, index) => noisyCrd('grows.example.com', `k${index}`, 100_000)),
          ],
        }),
      ).charts;
    const [small, large] = [grown(3), grown(5)];
    expect([small.length, large.length]).toEqual([1, 3]);
    install(small, 'grows');
    await expectSizes(small, 'grows');
    const path = '/apis/grows.example.com/v1/namespaces/grows/k0s';
    await waitFor(
      'the CRD',
      async () =>
        (
          await cluster.request('POST', path, {
            apiVersion: 'grows.example.com/v1',
            kind: 'K0',
            metadata: { name: 'a' },
          })
        ).status === 201,
    );
    install(large, 'grows');
    await expectSizes(large.slice(0, -1), 'grows');
    expect((await get(`${CRDS}/k0s.grows.example.com`)).metadata).toMatchObject({
      annotations: { 'meta.helm.sh/release-name': 'grows-crds' },
    });
    expect((await get(path)).items).toHaveLength(1);
  });

  describeCorpus()('with the corpus', () => {
    test('CloudNativePG is installed, upgraded, rolled back and removed, and a custom resource survives', async () => {
      const [older, newer] = ['old', 'new'].map((name) =>
        newOperator({ ...loadSource(corpus(`upgrades/cloudnative-pg/${name}.yaml`)), name: 'cnpg' }),
      );
      const expectCrdsOf = async (operator) => {
        for (const { metadata, spec } of operator.render().objects.filter(isCrd)) {
          expect((await get(`${CRDS}/${metadata.name}`)).spec.versions.map(({ schema }) => schema)).toEqual(
            spec.versions.map(({ schema }) => schema),
          );
        }
      };
      const image = async () =>
        (
          await get('/apis/apps/v1/namespaces/pg/deployments/cnpg-controller-manager')
        ).spec?.template.spec.containers[0].image.split(':')[1];
      const path = '/apis/postgresql.cnpg.io/v1/namespaces/default/imagecatalogs';
      const catalog = {
        apiVersion: 'postgresql.cnpg.io/v1',
        kind: 'ImageCatalog',
        metadata: { name: 'kept' },
        spec: { images: [{ major: 17, image: 'example.com/pg:17' }] },
      };

      const { charts } = chartsOf(older);
      install(charts, 'pg');
      await expectSizes(charts, 'pg');
      await waitFor('the CRD', async () => (await cluster.request('POST', path, catalog)).status === 201);
      const stored = await get(`${path}/kept`);
      const expectState = async (tag: string | undefined, crds) => {
        expect([await image(), await get(`${path}/kept`)]).toEqual([tag, stored]);
        await expectCrdsOf(crds);
      };
      await expectState('1.29.2', older);
      await expect(expectCrdsOf(newer)).rejects.toThrow();
      install(chartsOf(newer).charts, 'pg');
      await expectState('1.30.0', newer);
      ok('rollback', 'cnpg', '1', '--namespace=pg');
      await expectState('1.29.2', older);
      ok('uninstall', 'cnpg', '--namespace=pg');
      await expectState(undefined, older);
      for (const { metadata } of newer.render().objects.filter(isCrd)) {
        expect((await get(`${CRDS}/${metadata.name}`)).kind).toBe('CustomResourceDefinition');
      }
    });
  });
});

describeCorpus(describeBoth).each([
  ['the Prometheus Operator', 10, () => corpus('manifests/prometheus-operator.yaml'), 'helm3'],
  ['451 CRDs', 451, largeCrds, 'helm4'],
] as const)('%s', (_name, count, place, usual) => {
  describe.each(THOROUGH ? HELMS : [usual])('with %s', (version) => {
    const cluster = useCluster({ controllers: false });
    const { install, expectSizes } = using(cluster, version);

    test('install on an empty cluster, in releases of the estimated size', async () => {
      const { charts } = chartsOf(newOperator({ ...loadSource(place()), name: 'big' }));
      install(charts, 'big');
      await expectSizes(charts, 'big');
      const { body } = await cluster.request('GET', CRDS, undefined, {
        accept: 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1',
      });
      expect(body.items).toHaveLength(count);
    }, 900_000);
  });
});
