/** Someone who holds only the built-in `admin` role in a namespace installs, upgrades and removes the tenant half. */
import { join } from 'node:path';
import { Testing } from 'cdk8s';
import { loadSource, PorterOperator, writeOutputs } from '../../lib';
import { toYamlStream } from '../../lib/base/yaml/write';
import { identityOf, nameOf } from '../../lib/kube/object/manifest';
import { ADMIN_RULES } from '../../lib/kube/rbac/built-in';
import { Resources } from '../../lib/kube/schema/resources';
import { WITHOUT_STATUS } from '../../lib/operator/stages/scope/absent-grants';
import { halvesOf } from '../../lib/operator/tenant/halves';
import { PLAIN_BASES } from '../../lib/outputs/yaml/kustomize';
import { splitFiles } from '../../lib/outputs/yaml/split';
import { describeCluster, useCluster } from '../support/cluster';
import { corpus, corpusOperators, describeCorpus } from '../support/corpus';
import { readTree, scratch } from '../support/files';
import { newOperator, objectsOf } from '../support/operators';
import { waitFor } from '../support/processes';
import { standInCrds } from '../support/stand-ins';
import { demandingOperator, grantsOf } from '../support/tenant-fixture';

const RBAC = '/apis/rbac.authorization.k8s.io/v1';

for (const version of ['1.29', '1.34'] as const) {
  describeCluster(version)(`a namespace's admin on Kubernetes ${version}`, () => {
    const cluster = useCluster({ version });
    const adminRules = async () => (await cluster.request('GET', `${RBAC}/clusterroles/admin`)).body.rules;
    let builtIn: number;
    let made: any[] = [];
    beforeAll(async () => (builtIn = (await adminRules()).length));

    function send(method: 'PATCH' | 'DELETE', object: any, resources: Resources, user?: string) {
      const {
        apiVersion,
        kind,
        metadata: { name, namespace },
      } = object;
      const plural = resources.of(object)?.plural ?? `${kind.toLowerCase()}s`;
      const path = `/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}${namespace ? `/namespaces/${namespace}` : ''}/${plural}/${name}`;
      const headers = user ? { 'impersonate-user': user } : {};
      if (method === 'DELETE') return cluster.request(method, path, undefined, headers);
      return cluster.request(method, `${path}?fieldManager=test&force=true`, toYamlStream([object]), {
        ...headers,
        'content-type': 'application/apply-patch+yaml',
      });
    }

    /** One operator's aggregated role, or its webhooks, must not help or hinder the next. */
    afterEach(async () => {
      const resources = new Resources([]);
      for (const object of made.filter(({ kind }) => /ClusterRole$|Webhook|APIService|AdmissionPolicy/.test(kind))) {
        await send('DELETE', object, resources);
      }
      made = [];
      await waitFor('admin to be as it was', async () => (await adminRules()).length === builtIn);
    });

    /** Makes a user the namespace's admin, and waits until the admin half has taken effect. */
    async function admit(namespace: string, admin: readonly any[]) {
      made.push(...admin);
      const user = `admin-of-${namespace}`;
      const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'admin' };
      await cluster.request('POST', `${RBAC}/namespaces/${namespace}/rolebindings`, {
        metadata: { name: user },
        roleRef,
        subjects: [{ kind: 'User', name: user }],
      });
      const own = admin
        .filter(({ metadata }) => metadata.name.endsWith('-aggregate-to-admin'))
        .flatMap(({ rules }) => rules);
      for (const {
        apiGroups: [group],
        resources: [resource],
      } of [{ apiGroups: ['apps'], resources: ['deployments'] }, ...own]) {
        await waitFor(`rights on ${group}`, () => cluster.can(user, { verb: 'create', group, resource, namespace }));
      }
      return user;
    }

    /** Builds the output folder, and has kubectl apply its halves: the second as the namespace's admin. */
    async function install(operator: any) {
      const outdir = scratch();
      writeOutputs(operator, { outdir, quiet: true, split: true });
      const [adminFile, tenantFile] = ['admin', 'tenant'].map((half) => join(outdir, `split/${half}.k8s.yaml`));
      const files = readTree(outdir);
      const [admin, tenant] = ['admin', 'tenant'].map((half) => objectsOf(files[`split/${half}.k8s.yaml`]));
      const standIns = standInCrds(admin);
      if (standIns.length > 0) cluster.apply(standIns, '--force-conflicts');
      if (standIns.length > 0) await cluster.established();
      cluster.ok(['apply', '--server-side', '--force-conflicts', '-f', adminFile]);
      await cluster.established();
      const user = await admit(operator.namespace, admin);
      const asTenant = (...args: string[]) => cluster.ok([...args, `--as=${user}`, '-f', tenantFile]);
      asTenant('apply', '--server-side');
      return { admin, tenant, user, asTenant, adminFile, whole: operator.render().objects };
    }

    async function expectLifeCycle(make: (options: object) => any, namespace: string) {
      const { tenant, asTenant } = await install(make({ namespace }));
      const upgraded = halvesOf(
        make({ namespace, podTemplate: { metadata: { annotations: { release: 'next' } } } }).render(),
      );
      cluster.apply(upgraded.tenant, `--as=admin-of-${namespace}`);
      expect(cluster.ok(['get', 'deployments', '-n', namespace, '-o', 'jsonpath={..annotations.release}'])).toBe(
        'next',
      );
      expect(asTenant('delete', '--output=name').trim().split('\n')).toHaveLength(tenant.length);
      expect(asTenant('get', '--ignore-not-found')).toBe('');
    }

    test('holds every right in our table, and the kinds that we take to have no status have none', async () => {
      const real = grantsOf(await adminRules());
      expect([...grantsOf(ADMIN_RULES)].filter((grant) => !real.has(grant))).toEqual([]);
      const groups = (await cluster.request('GET', '/apis')).body.groups.map(
        ({ preferredVersion }) => `/apis/${preferredVersion.groupVersion}`,
      );
      const served = (await Promise.all(['/api/v1', ...groups].map((path) => cluster.request('GET', path)))).flatMap(
        ({ body }) => body.resources.map(({ name }) => name),
      );
      expect(
        WITHOUT_STATUS.filter((plural) => !served.includes(plural) || served.includes(`${plural}/status`)),
      ).toEqual([]);
    });

    test('can apply nothing of the admin half, and the halves give the manager the rights that the whole does', async () => {
      const { whole, admin, tenant, user } = await install(
        newOperator({ objects: demandingOperator(), namespace: 'demanding', scope: 'namespaced' }),
      );
      const resources = new Resources(whole);
      const rights = async () => {
        const review = { spec: { namespace: 'demanding' } };
        const headers = { 'impersonate-user': 'system:serviceaccount:demanding:widget-controller' };
        return grantsOf(
          (await cluster.request('POST', '/apis/authorization.k8s.io/v1/selfsubjectrulesreviews', review, headers)).body
            .status.resourceRules,
        );
      };
      const inHalves = await rights();
      expect(inHalves).toContain('update /pods/status ');

      const allowed = [];
      for (const object of admin
        .filter(({ kind }) => !['CustomResourceDefinition', 'Namespace'].includes(kind))
        .reverse()) {
        await send('DELETE', object, resources);
        if ((await send('PATCH', object, resources, user)).status !== 403) allowed.push(nameOf(object));
        if (object.kind === 'ClusterRole') await send('PATCH', object, resources);
      }
      expect(allowed).toEqual([]);
      expect(tenant.length).toBeGreaterThan(8);

      cluster.apply(whole, '--force-conflicts');
      await waitFor('the roles', async () => (await rights()).size >= inHalves.size, 20);
      expect(await rights()).toEqual(inHalves);
    });

    test('installs, upgrades and removes Porter', async () => {
      await expectLifeCycle(
        (options) => new PorterOperator(Testing.chart(), 'Porter', { scope: 'namespaced', ...options }),
        'porter',
      );
    });

    test('two tenants share one set of CRDs, and removing one leaves the other whole', async () => {
      const tenantIn = (namespace: string) =>
        install(newOperator({ objects: demandingOperator(), namespace, scope: 'namespaced', watch: { proxy: true } }));
      const [first, second] = [await tenantIn('first'), await tenantIn('second')];
      const shared = (admin: any[], others: any[]) =>
        admin.filter((object) => others.some((other) => identityOf(other) === identityOf(object)));
      expect(shared(first.admin, second.admin).map(nameOf)).toEqual([
        'CustomResourceDefinition/widgets.example.com',
        'PriorityClass/widgets',
        'ConfigMap/kube-public/widget-info',
      ]);
      expect(shared(first.admin, second.admin)).toEqual(shared(second.admin, first.admin));
      expect(cluster.kubectl(['get', 'widgets', '--namespace=second', `--as=${first.user}`]).stderr).toContain(
        'Forbidden',
      );

      first.asTenant('delete');
      cluster.ok([
        'delete',
        '--wait=false',
        'namespace/first',
        'validatingwebhookconfiguration/widget-validation-first',
      ]);
      expect(cluster.kubectl(['diff', '--server-side', '-f', second.adminFile])).toMatchObject({
        status: 0,
        stdout: '',
      });
      expect(second.asTenant('diff', '--server-side')).toBe('');
      expect(
        await cluster.can('system:serviceaccount:second:widget-controller', {
          verb: 'watch',
          group: 'example.com',
          resource: 'widgets',
          namespace: 'second',
        }),
      ).toBe(true);
    });

    test('the pod with the proxy is admitted at the restricted level, with its sidecar', async () => {
      const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
      await cluster.request('POST', '/api/v1/namespaces', { metadata: { name: 'restricted', labels } });
      const objects = demandingOperator().filter(({ kind }) => kind !== 'ResourceQuota');
      await install(newOperator({ objects, namespace: 'restricted', scope: 'namespaced', watch: { proxy: true } }));
      const pod = await waitFor(
        'the pod',
        async () => (await cluster.request('GET', '/api/v1/namespaces/restricted/pods')).body.items[0],
      );
      expect(pod.spec.initContainers).toMatchObject([{ name: 'watch-proxy', restartPolicy: 'Always' }]);
    });

    const source = (path: string, options: object) =>
      newOperator({ ...loadSource(corpus(path)), scope: 'namespaced', ...options });

    if (version === '1.34') {
      describeCorpus()('with real operators', () => {
        test.each([
          ['pulumi', { watch: { proxy: true } }],
          ['barman-cloud', {}],
        ])('installs, upgrades and removes %s with kubectl', async (name, given) => {
          await expectLifeCycle((options) => source(`manifests/${name}.yaml`, { ...given, ...options }), name);
        });
      });
    }

    // The older `admin` holds less, so it is the harder judge.
    if (version === '1.29') {
      describeCorpus()('with the whole corpus', () => {
        // Rights are under test, so the CRDs go in without their schemas, which take most of the time. The legacy ones cannot go in at all.
        test.each(corpusOperators().filter((path) => !path.startsWith('legacy/')))(
          'creates, updates and deletes every object of the tenant half of %s',
          async (path) => {
            const namespace = `t-${corpusOperators().indexOf(path)}`;
            const primaryDeployment = loadSource(corpus(path)).objects.find(
              (object: any) => object.kind === 'Deployment',
            )?.['metadata'].name;
            const rendering = source(path, { namespace, primaryDeployment }).render();
            const { admin, tenant } = halvesOf(rendering);
            // No manager runs here, so a webhook of which the build says that it holds the tenant back is left out.
            const warned = new Set();
            splitFiles(rendering, PLAIN_BASES, {
              warn: ({ id, place }) => id === 'split-webhook-blocks-tenant' && warned.add(place),
              detail: () => undefined,
            });
            const resources = new Resources(admin);
            const failures = [];
            const attempt = async (method: 'PATCH' | 'DELETE', object: any, user?: string) => {
              const { status, body } = await send(method, object, resources, user);
              if (status >= 300) failures.push(`${method} ${nameOf(object)}: ${body.message ?? body}`);
            };
            const ownObjects = new Set(tenant.map(({ kind }) => kind));
            const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
            for (const object of admin) {
              if (object.kind !== 'CustomResourceDefinition') {
                if (/^(v1|[a-z.]*\.k8s\.io\/v1)$/.test(object.apiVersion) && !warned.has(nameOf(object))) {
                  await attempt('PATCH', object);
                }
              } else if (ownObjects.has(object.spec.names.kind)) {
                await attempt('PATCH', {
                  ...object,
                  spec: { ...object.spec, versions: object.spec.versions.map((one) => ({ ...one, schema })) },
                });
                await cluster.established();
              }
            }
            const user = await admit(namespace, admin);
            for (const method of ['PATCH', 'PATCH', 'DELETE'] as const) {
              for (const object of tenant) await attempt(method, object, user);
            }
            expect(failures).toEqual([]);
            expect(tenant.map(({ kind }) => kind)).toContain('Deployment');
          },
        );
      });
    }
  });
}
