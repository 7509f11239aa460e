/** Porter's real programs and real MongoDBs, in real pods of our YAML, in cluster scope. CONTRIBUTING.md names the variables. */
import { installation, porter, SYSTEM } from '../porter/fixtures';
import { BUSYBOX, ENFORCER, useNode } from '../support/node';
import { agentConfig, BUNDLE, describePorter, outputsOf, usePorterImages } from './porter-images';
import { PorterRun } from './porter-run';

describePorter()("Porter's programs in cluster scope, for two teams", () => {
  const cluster = useNode();
  usePorterImages(cluster);
  const run = new PorterRun(cluster);

  async function scaleServer(namespace: string, replicas: number) {
    cluster.ok(['scale', 'deployment/porter-grpc-server', '-n', namespace, `--replicas=${replicas}`]);
    const pods = () => cluster.get('pods', '-n', namespace, '-l', 'app.kubernetes.io/name=porter-grpc-server').items;
    await cluster.until(`${replicas} servers`, () => pods().length === replicas);
  }

  beforeAll(async () => {
    const storage = [{ name: 'own', plugin: 'mongodb', config: { url: await run.addStore('team-b') } }];
    const teamB = { name: 'team-b', create: false, porterConfig: { defaultStorage: 'own', storage } };
    await run.apply(porter({ agentConfig, namespaces: ['team-a', teamB] }).objects);
  });

  test("while one team's server is down the others get their outputs, sensitive ones too", async () => {
    await scaleServer('team-b', 0);
    await run.install('team-b');
    await run.untilWarned('team-b', 'porter-grpc-service.team-b.svc:3001 gave no outputs');
    await Promise.all([run.install('team-a'), run.install(SYSTEM)]);
    expect(await run.outputs('team-a')).toEqual(outputsOf('team-a'));
    expect(await run.outputs(SYSTEM)).toEqual(outputsOf(SYSTEM));
    expect(await run.read('team-b', 'installationoutputs/hello')).toBeUndefined();
  });

  test('that team gets its own, from its own store, once the server is back', async () => {
    await scaleServer('team-b', 1);
    expect(await run.outputs('team-b')).toEqual(outputsOf('team-b'));
  });

  test('an Installation that names another namespace gets none of its outputs, and does not keep them from it', async () => {
    await scaleServer('team-a', 0);
    cluster.ok(['delete', 'installationoutput', 'hello', '-n', 'team-a']);
    cluster.apply([{ ...installation('team-a', 'hello', BUNDLE), metadata: { name: 'copied', namespace: 'default' } }]);
    await run.untilWarned('default', 'created installation outputs failed for copied');
    await scaleServer('team-a', 1);
    expect(await run.outputs('team-a')).toEqual(outputsOf('team-a'));
    expect((await run.read('default', 'installationoutputs')).items).toEqual([]);
  });

  (ENFORCER ? test : test.skip)("a team's pod reaches no server, and not the shared store", async () => {
    cluster.ok(['run', 'client', '-n', 'team-b', `--image=${BUSYBOX}`]);
    const pod = { metadata: { namespace: 'team-b', name: 'client' } };
    const reaches = ([namespace, service, port]: string[]) => {
      const { clusterIP } = cluster.get('service', service, '-n', namespace).spec;
      return cluster.exec(pod, 'client', ['nc', '-w', '2', clusterIP, port, '-e', 'true']).status === 0;
    };
    const guarded = [
      ...[SYSTEM, 'team-a', 'team-b'].map((namespace) => [namespace, 'porter-grpc-service', '3001']),
      [SYSTEM, 'porter-operator-mongodb', '27017'],
    ];
    await cluster.until('a store that has no policy to be reached', () => reaches(['team-b', 'mongodb', '27017']));
    expect(guarded.filter(reaches)).toEqual([]);
  });

  test('after a restart of the manager and of MongoDB, a change is an upgrade, and nothing is installed twice', async () => {
    await run.restart(SYSTEM);
    await run.upgrade('team-a');
    const actions = await Promise.all([SYSTEM, 'team-a', 'team-b'].map((namespace) => run.actions(namespace)));
    expect(actions).toEqual([['install'], ['install', 'upgrade'], ['install']]);
  });

  test('no call was forbidden', () => {
    expect(cluster.forbidden()).toEqual([]);
  });
});
