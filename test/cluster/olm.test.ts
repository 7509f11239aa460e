/** OLM v0's own controllers install our bundles. No pod runs: the test unpacks the bundles and reports Deployments as available. */
import { readFileSync } from 'node:fs';
import { Testing } from 'cdk8s';
import { PorterOperator } from '../../lib';
import { built, crdOf, largeCase, OPM, widget, withConversions, type Built } from '../outputs/olm/support';
import { describeCluster, useCluster } from '../support/cluster';
import { hasCorpus } from '../support/corpus';
import { standInCrds } from '../support/stand-ins';
import { canMakeNetwork, ROOT, run } from '../support/tools';
import { OLM, OLM_CATALOG, OlmV0 } from './olm-v0';

const able = Boolean(OLM && OLM_CATALOG && OPM && hasCorpus && canMakeNetwork());
const inside = process.env.OPSYNTH_TEST_PRIVATE_NETWORK === 'true';
if (!able) {
  process.stderr.write(
    'Skipping OLM v0: it needs OPSYNTH_OLM_V0 and OPSYNTH_OLM_V0_CATALOG, opm on PATH, the corpus and unshare.\n',
  );
}

if (!inside) {
  (able ? describeCluster() : describe.skip)('in a network namespace', () => {
    test('OLM v0 installs the bundles', () => {
      const command = [
        '--map-root-user',
        '--net',
        'sh',
        '-c',
        'PATH="$PATH:/usr/sbin:/sbin"; ip link set lo up && exec "$@"',
        'sh',
        process.execPath,
        require.resolve('jest/bin/jest'),
        '-i',
        __filename,
      ];
      const { status, stderr } = run('unshare', command, {
        cwd: ROOT,
        env: { OPSYNTH_TEST_PRIVATE_NETWORK: 'true' },
        timeout: 1_700_000,
      });
      process.stderr.write(stderr);
      expect(status).toBe(0);
    }, 1_800_000);
  });
}

if (inside) {
  describe('OLM v0', () => {
    const cluster = useCluster({ controllers: false });
    const olm = new OlmV0(cluster);
    beforeAll(() => olm.start());
    afterAll(() => olm.stop());

    const succeeded = (namespace: string, output: Built, seconds?: number) =>
      olm.until(
        'the ClusterServiceVersions to succeed',
        namespace,
        async () => {
          await olm.markAvailable(namespace);
          const phases = (await olm.csvs(namespace))
            .map(({ metadata, status }) => `${metadata.name} ${status?.phase}`)
            .sort();
          return (
            String(phases) ===
            String(output.packages.map((name) => `${output.csvOf(name).metadata.name} Succeeded`).sort())
          );
        },
        seconds,
      );

    /** The budget must not be below what OLM stores. */
    async function expectBudgetToHold(namespace: string, output: Built) {
      const plans = await olm.plans(namespace);
      const stored = Math.max(...plans.map((plan) => Buffer.byteLength(JSON.stringify(plan))));
      const kib = (row: string) => Number(new RegExp(`^  ${row} +(\\d+) of`, 'm').exec(output.text)[1]);
      const unpacked = (await olm.list('v1/configmaps', namespace))
        .filter(({ binaryData }) => binaryData)
        .map(({ metadata, binaryData }) => ({
          name: metadata.annotations['operators.operatorframework.io.bundle.package.v1'],
          size: Object.values<string>(binaryData).reduce((sum, text) => sum + Buffer.from(text, 'base64').length, 0),
        }));
      const sizes = unpacked.map(({ name, size }) => `${name} ${size} (${kib(`bundle ${name}`)} KiB)`);
      process.stderr.write(
        `${output.packages[0]}: InstallPlan of ${plans[0].status.plan.length} steps, ${stored} bytes (budget ${kib('InstallPlan')} KiB); ${sizes.join(', ')}\n`,
      );
      expect(stored).toBeLessThanOrEqual(kib('InstallPlan') * 1024);
      for (const { name, size } of unpacked) expect(size).toBeLessThanOrEqual(kib(`bundle ${name}`) * 1024);
    }

    test("installs Porter's bundle, and its extras apply", async () => {
      const output = built(new PorterOperator(Testing.chart(), 'Porter', { scope: 'cluster' }));
      const namespace = 'porter-operator-system';

      await olm.subscribe(output.path());
      await succeeded(namespace, output);
      cluster.apply(readFileSync(output.path('extras.k8s.yaml'), 'utf8'));

      const names = async (path: string) => (await olm.list(path, namespace)).map(({ metadata }) => metadata.name);
      expect(await names('apps/v1/deployments')).toContain('porter-operator-controller-manager');
      expect(await names('apps/v1/statefulsets')).toHaveLength(1);
      expect(await names('getporter.org/v1/agentconfigs')).toEqual(['default']);
      const account = `system:serviceaccount:${namespace}:${output.csv.spec.install.spec.deployments[0].spec.template.spec.serviceAccountName}`;
      expect(await cluster.can(account, { verb: 'list', group: 'getporter.org', resource: 'installations' })).toBe(
        true,
      );
      expect(
        await cluster.can(account, { verb: 'update', group: 'coordination.k8s.io', resource: 'leases', namespace }),
      ).toBe(true);
      expect(
        await cluster.can(account, {
          verb: 'update',
          group: 'coordination.k8s.io',
          resource: 'leases',
          namespace: 'default',
        }),
      ).toBe(false);
      await expectBudgetToHold(namespace, output);
    });

    test('installs an operator in a namespace that it was not built for, watching another', async () => {
      const output = built(widget());
      cluster.apply([{ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'team-a' } }]);

      await olm.subscribe(output.path(), (objects) => {
        for (const object of objects) object.metadata[object.kind === 'Namespace' ? 'name' : 'namespace'] = 'other';
        objects.find(({ kind }) => kind === 'Subscription').spec.sourceNamespace = 'other';
        objects.find(({ kind }) => kind === 'OperatorGroup').spec.targetNamespaces = ['team-a'];
      });
      await succeeded('other', output);

      const can = (group: string, resource: string, namespace?: string) =>
        cluster.can('system:serviceaccount:other:widget-controller', { verb: 'get', group, resource, namespace });
      await olm.until('the Role in team-a', 'other', () => can('example.com', 'widgets', 'team-a'));
      expect([
        await can('example.com', 'widgets', 'default'),
        await can('', 'nodes'),
        await can('coordination.k8s.io', 'leases', 'other'),
      ]).toEqual([false, true, true]);
      const [
        {
          spec: { template },
        },
      ] = await olm.list('apps/v1/deployments', 'other');
      expect(template.metadata.annotations['olm.targetNamespaces']).toBe('team-a');
      expect(template.spec.containers[0].volumeMounts.map(({ mountPath }) => mountPath)).toContain(
        '/tmp/k8s-webhook-server/serving-certs',
      );
      const [
        {
          webhooks: [webhook],
        },
      ] = cluster.get('validatingwebhookconfigurations').items;
      expect(webhook.clientConfig.service).toEqual({
        name: 'widget-controller-service',
        namespace: 'other',
        path: '/validate',
        port: 443,
      });
    });

    const controller = (name: string) =>
      JSON.parse(
        JSON.stringify(widget().filter(({ kind }) => kind !== 'CustomResourceDefinition')).replaceAll('widget', name),
      );
    const unapproved = (objects: any[]) =>
      Object.assign(objects.find(({ kind }) => kind === 'Subscription').spec, { installPlanApproval: 'Manual' });
    const planned = (namespace: string) =>
      olm.until(
        'the InstallPlan',
        namespace,
        async () => (await olm.plans(namespace)).find(({ status }) => status?.plan?.length),
        280,
      );

    test('installs a sharded package from one Subscription, and upgrades it', async () => {
      const crds = Array.from({ length: 12 }, (_, index) =>
        crdOf(`Part${index}`, `g${index % 4}.sharded.example.com`, 100),
      );
      const first = built([...controller('sharded'), ...crds], {}, { version: '1.0.0' });
      const converted = withConversions([crdOf('Late', 'g0.sharded.example.com', 1, ['v1', 'v2'])], 'sharded');
      const second = built(
        [...controller('sharded'), ...crds, ...converted],
        { previous: first.path('catalog') },
        { version: '1.1.0' },
      );
      expect(first.packages).toHaveLength(3);

      await olm.subscribe(first.path());
      await succeeded('sharded-system', first);
      await expectBudgetToHold('sharded-system', first);
      await olm.subscribe(second.path());
      await succeeded('sharded-system', second);

      const clientConfig = async () =>
        (
          await cluster.request(
            'GET',
            '/apis/apiextensions.k8s.io/v1/customresourcedefinitions/lates.g0.sharded.example.com',
          )
        ).body.spec.conversion.webhook.clientConfig;
      await olm.until(
        'the CA of the conversion webhook',
        'sharded-system',
        async () => (await olm.markAvailable('sharded-system'), await clientConfig()).caBundle,
      );
      expect((await clientConfig()).service).toEqual({
        name: 'sharded-controller-service',
        namespace: 'sharded-system',
        path: '/convert',
        port: 443,
      });
    });

    test('upgrades to a release in which CRDs have moved to other shards', async () => {
      const crds = (kib: number) =>
        Array.from({ length: 12 }, (_, index) => crdOf(`Part${index}`, `g${index % 4}.moving.example.com`, kib));
      const first = built([...controller('moving'), ...crds(100)], {}, { version: '1.0.0' });
      const moveCrds = ['g1.moving.example.com', 'g3.moving.example.com'];
      const second = built(
        [...controller('moving'), ...crds(200)],
        { previous: first.path('catalog'), moveCrds },
        { version: '1.1.0' },
      );

      for (const output of [first, second]) {
        await olm.subscribe(output.path());
        await succeeded('moving-system', output);
      }

      expect(await olm.csvs('moving-system')).toHaveLength(5);
    });

    test('stores an InstallPlan whose steps repeat as many APIs as the budget allows', async () => {
      const output = built([
        ...controller('many'),
        ...Array.from({ length: 85 }, (_, index) => crdOf(`Part${index}`, 'many.example.com')),
      ]);

      await olm.subscribe(output.path(), unapproved);

      expect((await planned('many-system')).status.plan[0].resource.manifest.match(/olm\.gvk/g)).toHaveLength(85);
      await expectBudgetToHold('many-system', output);
    });

    test('stores the InstallPlan of 451 CRDs with conversion webhooks', async () => {
      const output = built([...controller('large'), ...withConversions(largeCase(), 'large')]);
      cluster.apply(standInCrds(output.extras.objects));

      await olm.subscribe(output.path(), unapproved);
      cluster.apply(readFileSync(output.path('extras.k8s.yaml'), 'utf8'));
      const plan = await planned('large-system');

      expect(plan.status.plan.filter(({ resource }) => resource.kind === 'CustomResourceDefinition')).toHaveLength(451);
      expect(plan.spec.clusterServiceVersionNames).toHaveLength(output.packages.length);
      await expectBudgetToHold('large-system', output);
      // Approving the plan makes the API server serve every CRD, which takes minutes and gigabytes.
      if (!process.env.OPSYNTH_THOROUGH) return;
      cluster.ok([
        'patch',
        'installplan',
        plan.metadata.name,
        '-n',
        'large-system',
        '--type=merge',
        '-p',
        '{"spec": {"approved": true}}',
      ]);
      await succeeded('large-system', output, 900);
      await expectBudgetToHold('large-system', output);
    }, 1_400_000);
  });
}
