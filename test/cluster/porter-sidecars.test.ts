/** The programs of ours in the pod of Porter's manager, on real pods. The images of Porter's own programs hold stand-ins that only listen. */
import { MANAGER, porter, SYSTEM } from '../porter/fixtures';
import { describeNode, NODE_JS, useNode } from '../support/node';

const LISTENER = `#!/usr/local/bin/node
const port = process.argv[1].endsWith('manager') ? 8081 : 3001;
if (process.argv[2] !== 'plugins') require('http').createServer((_, response) => response.end()).listen(port);
process.on('SIGTERM', () => process.exit());`;

describeNode()("the sidecars of Porter's manager", () => {
  const cluster = useNode();
  const patch = (path: string, body: object) =>
    cluster.request('PATCH', path, body, { 'content-type': 'application/merge-patch+json' });

  test("one makes the plugins' claim, wakes the manager, and leaves the claim with no owner", async () => {
    const output = porter({ scope: 'namespaced', storage: { url: 'mongodb://db' } });
    const { initContainers, containers } = output.one('Deployment').spec.template.spec;
    const files = { '/app/manager': LISTENER, '/app/.porter/porter': LISTENER };
    for (const image of new Set<string>([...initContainers, ...containers].map((one) => one.image))) {
      await cluster.pushImage(image, { ...NODE_JS, files, mode: '755', user: '65532' });
    }
    cluster.apply(output.all('CustomResourceDefinition'));
    await cluster.established();
    cluster.apply(output.objects);
    const [pod] = await cluster.ready(SYSTEM, MANAGER);

    // md5 of 'kubernetes_v1.0.4' and the namespace, as the manager names it.
    const path = `/api/v1/namespaces/${SYSTEM}/persistentvolumeclaims/porter-2e06bd03a90deb68c3e70cff3fcdfb52`;
    const config = `/apis/getporter.org/v1/namespaces/${SYSTEM}/agentconfigs/default`;
    const owners = async () => (await cluster.read(path)).metadata.ownerReferences;
    expect((await cluster.read(path)).spec).toMatchObject({
      accessModes: ['ReadWriteOnce'],
      resources: { requests: { storage: '256Mi' } },
    });

    const { uid } = (await patch(`${config}/status`, { status: { phase: 'Succeeded', ready: false } })).body.metadata;
    const owner = { apiVersion: 'getporter.org/v1', kind: 'AgentConfig', name: 'default', uid };
    await patch(path, { metadata: { ownerReferences: [owner] } });
    await cluster.until('a controlling owner', async () => (await owners())[0].controller);
    await patch(`${config}/status`, { status: { ready: true } });
    await cluster.until('no owner', async () => !(await owners()));
    expect(await cluster.log(pod, 'plugin-claim')).toBe('');
  });
});
