/** Pulumi's real manager, which has no watch setting, in a namespaced install. OPSYNTH_PULUMI_MANAGER names the program, of v2.9.0. */
import { corpus, hasCorpus } from '../support/corpus';
import { describeNode, NODE_JS, useNode } from '../support/node';
import { rendered } from '../support/operators';
import { waitFor } from '../support/processes';

const MANAGER = process.env.OPSYNTH_PULUMI_MANAGER;
const missing = MANAGER ? !hasCorpus && 'there is no corpus' : 'OPSYNTH_PULUMI_MANAGER is not set';
if (missing) process.stderr.write(`Skipping the tests of Pulumi's manager: ${missing}.\n`);

(missing ? describe.skip : describeNode())("Pulumi's manager in one namespace", () => {
  const cluster = useNode();
  let pod: any;
  const log = () => cluster.log(pod, 'manager');
  const untilWorking = () =>
    cluster.until('the controllers', async () => (await log()).split('Starting workers').length > 4);

  async function install(namespace: string, options: object) {
    const output = rendered(corpus('manifests/pulumi.yaml'), { namespace, scope: 'namespaced', ...options });
    const { metadata, spec } = output.one('Deployment');
    const { containers, initContainers = [] } = spec.template.spec;
    // The image's entrypoint runs its arguments, of which the first is /manager.
    await cluster.pushImage(containers[0].image, { programs: { '/manager': MANAGER }, user: '65532' });
    for (const { image } of initContainers) await cluster.pushImage(image, NODE_JS);
    cluster.apply(output.all('CustomResourceDefinition'));
    await cluster.established();
    cluster.apply(output.objects);
    [pod] = await cluster.ready(namespace, metadata.name);
  }

  function addStack(namespace: string, name = 'site') {
    const metadata = { name, namespace };
    cluster.apply([
      { apiVersion: 'pulumi.com/v1', kind: 'Program', metadata, program: { outputs: { greeting: 'hello' } } },
      {
        apiVersion: 'pulumi.com/v1',
        kind: 'Stack',
        metadata,
        spec: { stack: 'dev', programRef: { name }, backend: 'file:///tmp', serviceAccountName: 'workspace' },
      },
    ]);
  }

  const read = async (version: string, namespace: string, path: string) =>
    (await cluster.request('GET', `/apis/${version}/namespaces/${namespace}/${path}`)).body;
  const callsFrom = (namespace: string) =>
    cluster
      .auditEvents()
      .filter(({ user }) => user.username === `system:serviceaccount:${namespace}:controller-manager`);
  const forbidden = (namespace: string) =>
    callsFrom(namespace).filter(({ responseStatus }) => responseStatus?.code === 403);

  test('with Roles alone, its lists are forbidden and no Stack is reconciled', async () => {
    await install('roles-only', {});
    addStack('roles-only');
    const refused = () => forbidden('roles-only').filter(({ objectRef }) => objectRef?.resource === 'stacks');
    await waitFor('the manager to try three times', () => refused().length >= 3);
    expect(refused().map(({ objectRef }) => objectRef.namespace)).toEqual(refused().map(() => undefined));
    expect(await log()).toMatch(
      /cannot list resource \\?"stacks\\?" in API group \\?"pulumi.com\\?" at the cluster scope/,
    );
    expect(await log()).not.toContain('Starting workers');
    expect((await read('pulumi.com/v1', 'roles-only', 'stacks/site')).status?.conditions).toBeUndefined();
  });

  test('with the proxy, it reconciles a Stack in its namespace and sees none in another', async () => {
    await install('team-a', { watch: { proxy: true } });
    cluster.ok(['create', 'namespace', 'team-b']);
    addStack('team-b');
    await untilWorking();
    addStack('team-a');

    const set = await waitFor(
      "the workspace's StatefulSet",
      async () => (await read('apps/v1', 'team-a', 'statefulsets')).items[0],
    );
    const stack = await waitFor("the Stack's status", async () => {
      const found = await read('pulumi.com/v1', 'team-a', 'stacks/site');
      return found.status?.conditions?.length && found;
    });
    expect(stack.metadata.finalizers).toEqual(['finalizer.stack.pulumi.com']);
    expect(
      (await read('auto.pulumi.com/v1alpha1', 'team-a', 'workspaces/site')).metadata.ownerReferences,
    ).toMatchObject([{ kind: 'Stack', name: 'site' }]);
    expect((await read('pulumi.com/v1', 'team-a', 'programs/site')).status.artifact.url).toContain(
      'pulumi-kubernetes-operator.team-a',
    );
    expect(
      (await read('coordination.k8s.io/v1', 'team-a', 'leases/operator.pulumi.com')).spec.holderIdentity,
    ).toBeTruthy();

    const other = await read('pulumi.com/v1', 'team-b', 'stacks/site');
    expect([other.metadata.finalizers, other.status?.conditions]).toEqual([undefined, undefined]);
    expect((await read('auto.pulumi.com/v1alpha1', 'team-b', 'workspaces')).items).toEqual([]);
    expect(await log()).not.toContain('team-b');
    expect(forbidden('team-a').map(({ verb, requestURI }) => `${verb} ${requestURI}`)).toEqual([]);
    expect(
      new Set(
        callsFrom('team-a')
          .filter(({ objectRef }) => objectRef)
          .map(({ objectRef }) => objectRef.namespace),
      ),
    ).toEqual(new Set(['team-a']));

    // What the workspace still needs: its agent reviews the manager's token, which no Role allows.
    const { serviceAccountName, containers } = set.spec.template.spec;
    expect([serviceAccountName, [containers[0].command, containers[0].args].flat().join(' ')]).toEqual([
      'workspace',
      expect.stringContaining('--auth-mode kube'),
    ]);
    const mayReview = () =>
      cluster.can('system:serviceaccount:team-a:workspace', {
        verb: 'create',
        group: 'authentication.k8s.io',
        resource: 'tokenreviews',
      });
    const bind = ['workspace', '--clusterrole=system:auth-delegator', '--serviceaccount=team-a:workspace'];
    cluster.ok(['create', 'rolebinding', '--namespace=team-a', ...bind]);
    expect(await mayReview()).toBe(false);
    cluster.ok(['create', 'clusterrolebinding', ...bind]);
    expect(await waitFor('the binding', mayReview)).toBe(true);
    const rpc = {
      verb: 'use',
      group: 'auto.pulumi.com',
      resource: 'workspaces',
      subresource: 'rpc',
      namespace: 'team-a',
      name: 'site',
    };
    expect(await cluster.can('system:serviceaccount:team-a:controller-manager', rpc)).toBe(true);
  });

  test('its watches outlive a restart of the API server', async () => {
    await install('steady', { watch: { proxy: true } });
    await untilWorking();
    await cluster.restartApiServer();
    addStack('steady', 'later');
    const set = await waitFor(
      "the workspace's StatefulSet",
      async () => (await read('apps/v1', 'steady', 'statefulsets')).items[0],
    );
    expect(set.metadata.name).toBe('later-workspace');
    const { status } = cluster.get('pod', pod.metadata.name, '--namespace=steady');
    expect([...status.initContainerStatuses, ...status.containerStatuses].map((one) => one.restartCount)).toEqual([
      0, 0,
    ]);
  });
});
