/** The committed output and the example overlays, on real API servers. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { containerOf, installation, MANAGER, porter, SYSTEM } from '../porter/fixtures';
import { describeCluster, useCluster, type Cluster } from '../support/cluster';
import { corpus, describeCorpus } from '../support/corpus';
import { objectsOf } from '../support/operators';
import { waitFor } from '../support/processes';
import { describeWith, ROOT, run, runOk, tool } from '../support/tools';

const fileOf = (scope: string) => join(ROOT, 'dist', scope, 'porter-operator.k8s.yaml');
const overlay = (name: string) => runOk(tool('kustomize'), ['build', join(ROOT, 'examples', name)]);
const accountIn = (namespace: string) => `system:serviceaccount:${namespace}:${MANAGER}`;

/** The line that docs/porter.md gives for an empty cluster, for one scope. */
function install(cluster: Cluster, scope: string) {
  const [line] = /^kubectl apply --server-side .*\|\|.*$/m.exec(readFileSync(join(ROOT, 'docs/porter.md'), 'utf8'));
  const script = `kubectl() { '${tool('kubectl')}' --cache-dir="$KUBECONFIG.cache" "$@"; }; ${line.replaceAll('dist/cluster', `dist/${scope}`)}`;
  return run('bash', ['-c', script], { cwd: ROOT, env: { KUBECONFIG: cluster.kubeconfig } });
}

async function podsIn(cluster: Cluster, namespace: string, count: number) {
  return waitFor(`${count} pods`, async () => {
    const { items } = (await cluster.request('GET', `/api/v1/namespaces/${namespace}/pods`)).body;
    return items.length === count && items;
  });
}

function restrict(cluster: Cluster, namespace: string) {
  const labels = {
    'pod-security.kubernetes.io/enforce': 'restricted',
    'pod-security.kubernetes.io/warn': 'restricted',
  };
  return cluster.request('POST', '/api/v1/namespaces', { metadata: { name: namespace, labels } });
}

const READ = ['get', 'list', 'watch'];
const WRITE = [...READ, 'create', 'update', 'patch', 'delete'];
const KINDS = [
  'agentactions',
  'agentconfigs',
  'credentialsets',
  'installationoutputs',
  'installations',
  'parametersets',
];
const calls = (group: string, resources: string[], verbs: string[], subresource?: string) =>
  resources.flatMap((resource) => verbs.map((verb) => ({ group, resource, verb, subresource })));
/** What the manager's code calls in an Installation's namespace. */
const CALLS = [
  ...calls('getporter.org', KINDS, WRITE),
  ...calls('getporter.org', KINDS, ['update', 'patch'], 'status'),
  ...calls('getporter.org', KINDS, ['update'], 'finalizers'),
  ...calls('getporter.org', ['porterconfigs'], READ),
  ...calls('batch', ['jobs'], WRITE),
  ...calls('', ['secrets', 'persistentvolumeclaims'], WRITE),
  ...calls('', ['serviceaccounts'], READ),
  ...calls('', ['events'], ['create', 'patch']),
];

for (const version of ['1.29', '1.34'] as const) {
  describeCluster(version).each(['cluster', 'namespaced'])(`dist/%s on an empty Kubernetes ${version}`, (scope) => {
    const cluster = useCluster({ version });
    const allowed = async (user: string, some: any[], namespace?: string) => {
      const answers = [];
      for (const call of some) if (await cluster.can(user, { ...call, namespace })) answers.push(call);
      return answers;
    };

    test("the docs' line installs it with no warning, and its pods are admitted as restricted", async () => {
      await restrict(cluster, SYSTEM);
      const { status, stderr } = install(cluster, scope);
      expect(status).toBe(0);
      expect(
        stderr
          .split('\n')
          .filter(
            (line) => line && !/no matches for kind "(Agent|Porter)Config"|ensure CRDs are installed first/.test(line),
          ),
      ).toEqual([]);
      const pods = await podsIn(cluster, SYSTEM, 2);
      expect(pods.map(({ metadata }) => metadata.labels['app.kubernetes.io/name']).sort()).toEqual([
        'porter-operator',
        'porter-operator-mongodb',
      ]);
    });

    test('applying again, strictly, changes nothing', () => {
      expect(cluster.kubectl(['diff', '--server-side', '-f', fileOf(scope)])).toEqual({
        status: 0,
        stdout: '',
        stderr: '',
      });
      const state = () =>
        cluster
          .get('-f', fileOf(scope))
          .items.map(({ metadata, status: _status, ...rest }) => ({ ...rest, generation: metadata.generation }));
      const before = state();
      expect(
        cluster.kubectl(['apply', '--server-side', '--validate=strict', '--warnings-as-errors', '-f', fileOf(scope)]),
      ).toMatchObject({ status: 0, stderr: '' });
      expect(state()).toEqual(before);
    });

    if (version === '1.29') return;
    test('the manager may do what its code does, and only where it should', async () => {
      const wide = scope === 'cluster';
      const volumes = calls('', ['persistentvolumes'], [...READ, 'update']);
      const leases = calls('coordination.k8s.io', ['leases'], ['get', 'create', 'update']);
      expect(await allowed(accountIn(SYSTEM), [...CALLS, ...leases], SYSTEM)).toEqual([...CALLS, ...leases]);
      expect(await allowed(accountIn(SYSTEM), [...CALLS, ...leases], 'default')).toEqual(wide ? CALLS : []);
      expect(await allowed(accountIn(SYSTEM), volumes)).toEqual(wide ? volumes : []);
      expect(await allowed(`system:serviceaccount:${SYSTEM}:default`, calls('', ['secrets'], READ), SYSTEM)).toEqual(
        [],
      );
      expect(/^kind: ClusterRole/m.test(readFileSync(fileOf(scope), 'utf8'))).toBe(wide);
    });

    if (scope === 'cluster') {
      describeWith('kustomize')('the overlays', () => {
        test('an image, a Multus annotation and resources reach the pod', async () => {
          cluster.apply(overlay('porter-overlay'));
          const pod = await waitFor('the new pod', async () =>
            (await podsIn(cluster, SYSTEM, 2)).find(
              ({ metadata }) => metadata.annotations?.['k8s.v1.cni.cncf.io/networks'] === 'storage-net',
            ),
          );
          expect(pod.spec.containers[0]).toMatchObject({
            image: 'registry.example.com/porter/porter-operator-manager:v1.1.0',
            resources: { limits: { memory: '2Gi' } },
          });
        });

        test('another namespace gives what building for it gives, and its pods are made', async () => {
          const moved = overlay('porter-namespace');
          const byName = (objects: any[]) =>
            Object.fromEntries(objects.map((object) => [`${object.kind}/${object.metadata.name}`, object]));
          expect(moved).not.toContain(SYSTEM);
          expect(byName(objectsOf(moved))).toEqual(byName(porter({ namespace: 'platform' }).objects));
          cluster.apply(moved);
          await podsIn(cluster, 'platform', 2);
        });
      });

      test("prepared namespaces with servers of their own are admitted as restricted, and each server may read its namespace's Secrets only", async () => {
        await Promise.all(['tools', 'team-a'].map((name) => restrict(cluster, name)));
        cluster.apply(
          porter({
            namespace: 'tools',
            server: { placement: 'deployment' },
            namespaces: [{ name: 'team-a', server: true }],
          }).objects,
          '--warnings-as-errors',
        );
        await Promise.all([podsIn(cluster, 'tools', 3), podsIn(cluster, 'team-a', 1)]);
        const [server, secrets] = ['system:serviceaccount:team-a:porter-grpc-server', calls('', ['secrets'], WRITE)];
        expect((await allowed(server, secrets, 'team-a')).map(({ verb }) => verb)).toEqual(['get']);
        expect(await allowed(server, secrets, 'tools')).toEqual([]);
      });
    }
  });
}

describeCorpus(tool('kustomize') ? describeCluster() : describe.skip)("over upstream's manifest", () => {
  const cluster = useCluster();
  const upstream = corpus('manifests/porter-upstream.yaml');
  const stored = () =>
    cluster.get('installations', '-A').items.map(({ spec, status, metadata }) => ({ spec, status, uid: metadata.uid }));
  const containers = () =>
    cluster
      .get('deployment', MANAGER, '-n', SYSTEM)
      .spec.template.spec.containers.map(({ name }) => name)
      .sort();
  let before: any[];

  function installUpstream(...flags: string[]) {
    cluster.ok(['delete', 'deployment', MANAGER, '-n', SYSTEM, '--ignore-not-found']);
    cluster.ok(['apply', ...flags, '-f', upstream]);
  }

  beforeAll(async () => {
    installUpstream();
    await cluster.established();
    const full = installation('default', 'hello');
    Object.assign(full.spec, {
      parameters: { size: 3, tags: { a: [1] } },
      labels: { team: 'a' },
      credentialSets: ['cloud'],
      agentConfig: { name: 'big' },
      uninstalled: false,
    });
    cluster.apply([full]);
    const status = {
      phase: 'Succeeded',
      action: { name: 'hello-1' },
      conditions: [
        {
          type: 'Completed',
          status: 'True',
          reason: 'JobCompleted',
          message: '',
          lastTransitionTime: '2024-01-01T00:00:00Z',
        },
      ],
    };
    cluster.ok([
      'patch',
      'installation',
      'hello',
      '--subresource=status',
      '--type=merge',
      '-p',
      JSON.stringify({ status }),
    ]);
    cluster.ok(['create', 'service', 'clusterip', 'mongodb', '--tcp=27017', '-n', SYSTEM]);
    before = stored();
  });

  test("the adoption example applies, keeps the manager's built-in store, and installs no other", () => {
    const built = overlay('porter-adoption');
    cluster.ok(['apply', '--validate=strict', '--warnings-as-errors', '-f', '-'], built);
    const url = 'mongodb://mongodb.porter-operator-system.svc.cluster.local';
    const { spec } = cluster.get('porterconfig', 'default', '-n', SYSTEM);
    expect(spec).toEqual({
      'default-secrets-plugin': 'kubernetes.secrets',
      'default-storage': 'in-cluster-mongodb',
      storage: [{ name: 'in-cluster-mongodb', plugin: 'mongodb', config: { url } }],
    });
    const file = cluster.get('configmap', 'porter-grpc-server', '-n', SYSTEM).data['config.yaml'];
    expect(load(file)).toEqual(spec);
    const names = (objects: any[]) => objects.map(({ kind, metadata }) => `${kind}/${metadata.name}`).sort();
    // The guard stays, and passes, since the server's file names another store.
    const guard = porter().one('ConfigMap', 'porter-operator-store-guard');
    expect(names(objectsOf(built))).toEqual(names([...porter({ storage: { url } }).objects, guard]));
    expect(containers()).toEqual(['grpc-server', 'manager']);
    expect(stored()).toEqual(before);
  });

  test.each([
    ['client', []],
    ['server', ['--server-side']],
  ])("dist/cluster applies on the %s side, and upstream's dead sidecar goes", async (_side, flags) => {
    installUpstream();
    cluster.ok(['apply', ...flags, '--validate=strict', '--warnings-as-errors', '-f', fileOf('cluster')]);
    expect(containers()).toEqual(['grpc-server', 'manager']);
    expect(containerOf(cluster.get('deployment', MANAGER, '-n', SYSTEM), 'manager').resources.limits).toEqual({
      memory: '1Gi',
    });
    expect(stored()).toEqual(before);
    expect(cluster.get('service', 'mongodb', '-n', SYSTEM).spec.selector).toEqual({ app: 'mongodb' });
    expect(await cluster.can(`system:serviceaccount:${SYSTEM}:default`, { verb: 'list', resource: 'secrets' })).toBe(
      false,
    );
  });

  test("under another field manager the sidecar stays, until the docs' commands remove it and the leftovers", () => {
    installUpstream('--server-side', '--force-conflicts', '--field-manager=before');
    cluster.ok(['apply', '--server-side', '--force-conflicts', '-f', fileOf('cluster')]);
    expect(containers()).toContain('kube-rbac-proxy');
    const [, commands] = /```sh\n(kubectl -n \S+ patch [^`]*)```/.exec(
      readFileSync(join(ROOT, 'docs/porter.md'), 'utf8'),
    );
    runOk('bash', ['-ec', `kubectl() { '${tool('kubectl')}' --cache-dir="$KUBECONFIG.cache" "$@"; }\n${commands}`], {
      env: { KUBECONFIG: cluster.kubeconfig },
    });
    expect(containers()).toEqual(['grpc-server', 'manager']);
    const ours = new Set(porter().objects.map(({ kind, metadata }) => `${kind}/${metadata.name}`));
    expect(
      cluster
        .get('-f', upstream, '--ignore-not-found')
        .items.map(({ kind, metadata }) => `${kind}/${metadata.name}`)
        .filter((name) => !ours.has(name)),
    ).toEqual([]);
  });
});
