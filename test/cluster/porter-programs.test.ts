/** Porter's real programs and a real MongoDB, in real pods of our YAML, with one watched namespace. CONTRIBUTING.md names the variables. */
import { load } from 'js-yaml';
import { baseOf } from '../outputs/overlay/support';
import { MANAGER, newPorter, porter } from '../porter/fixtures';
import { useNode } from '../support/node';
import { agentConfig, describePorter, outputsOf, usePorterImages } from './porter-images';
import { PorterRun } from './porter-run';

describePorter()("Porter's programs in namespaced scope", () => {
  const cluster = useNode();
  usePorterImages(cluster);
  const run = new PorterRun(cluster);

  describe("under an overlay's namespace, prefix and labels", () => {
    const namespace = 'team-a';
    const jobs = async () => (await cluster.read(`/apis/batch/v1/namespaces/${namespace}/jobs`)).items;
    let output: ReturnType<typeof porter>;

    test('an Installation runs its bundle, and its outputs become an InstallationOutput', async () => {
      const overlay = { namespace, namePrefix: 'dev-', labels: [{ pairs: { team: 'a' }, includeSelectors: true }] };
      output = baseOf(newPorter({ scope: 'namespaced', agentConfig })).overlay(overlay);
      await run.apply(output.objects);
      await run.install(namespace);
      expect(await run.outputs(namespace)).toEqual(outputsOf(namespace));
    });

    test("agents have the server's version and configuration", async () => {
      const served = JSON.parse(output.one('ConfigMap', 'dev-porter-grpc-server').data['config.yaml']);
      const agents = await cluster.pods(namespace, 'getporter.org/jobType=porter-agent');
      expect(agents.length).toBeGreaterThanOrEqual(2);
      for (const { spec } of agents) {
        const { secretName } = spec.volumes.find(({ name }) => name === 'porter-config').secret;
        const { data } = await cluster.read(`/api/v1/namespaces/${namespace}/secrets/${secretName}`);
        expect(load(atob(data['config.yaml']))).toEqual(served);
        expect(spec.containers[0].image).toBe('ghcr.io/getporter/porter-agent:v1.1.0');
      }
    });

    test('after a restart of the manager and of MongoDB, a change is an upgrade, and nothing is installed twice', async () => {
      await run.restart(namespace, 'dev-');
      await run.upgrade(namespace);
      expect(await run.actions(namespace)).toEqual(['install', 'upgrade']);
      expect((await run.read(namespace, 'agentconfigs/default')).status.ready).toBe(true);
    });

    test('the manager repeats an action whose Job is deleted, which is why Jobs are kept', async () => {
      const { action } = (await run.read(namespace, 'installations/hello')).status;
      const jobOf = async () =>
        (await jobs()).find(({ metadata }) => metadata.ownerReferences?.[0].name === action.name);
      const { metadata, spec } = await jobOf();
      expect(spec.ttlSecondsAfterFinished).toBe(2 ** 31 - 1);
      cluster.ok(['delete', 'job', metadata.name, '-n', namespace]);
      await cluster.until('another Job', async () => (await jobOf()).metadata.uid !== metadata.uid);
    });

    test('the AgentConfig can be deleted', async () => {
      cluster.ok(['delete', 'agentconfig', 'default', '-n', namespace, '--timeout=60s']);
      expect(await run.read(namespace, 'agentconfigs/default')).toBeUndefined();
    });
  });

  test('it serves another namespace than its own, from a server in its own pod and an existing store', async () => {
    const namespace = 'team-b';
    const output = porter({
      namespace: 'tools',
      watch: { namespaces: [namespace] },
      namespaces: [namespace],
      server: { placement: 'deployment' },
      storage: { url: '${env.MONGODB_URL}' },
      agentConfig,
    });
    await run.apply(output.objects);
    const stringData = { MONGODB_URL: await run.addStore('databases') };
    const secretIn = (one) => ({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 'porter-env', namespace: one },
      stringData,
    });
    cluster.apply(['tools', namespace].map(secretIn));
    await cluster.ready('tools', 'porter-grpc-server');
    await cluster.ready('tools', MANAGER);
    await run.install(namespace);
    expect(await run.outputs(namespace)).toEqual(outputsOf(namespace));
  });

  test('no call was forbidden, and no manager touched a PersistentVolume', () => {
    expect(cluster.forbidden()).toEqual([]);
    const resources = cluster.auditEvents().map(({ objectRef }) => objectRef?.resource);
    expect([resources.includes('jobs'), resources.includes('persistentvolumes')]).toEqual([true, false]);
  });
});
