/**
 * `opsynth verify` against a second opinion: kubectl, on a cluster where the real controllers make the pods and fill in
 * the roles. OPSYNTH_THOROUGH=1 takes every operator and both versions of Kubernetes.
 */
import { loadSource } from '../../lib/api';
import { toYamlStream } from '../../lib/base/yaml/write';
import { isCrd, isWebhookConfiguration, nameOf } from '../../lib/kube/object/manifest';
import { podTemplateOf } from '../../lib/kube/workloads/pods';
import { Cluster, describeCluster } from '../support/cluster';
import { corpus, corpusOperators, describeCorpus } from '../support/corpus';
import { scratch } from '../support/files';
import { newOperator } from '../support/operators';
import { waitFor } from '../support/processes';
import { outputFiles, verified } from '../verify/support';

const THOROUGH = process.env.OPSYNTH_THOROUGH !== undefined;
const upgrade = (name) => ({
  name: `the upgrade of ${name}`,
  old: `upgrades/${name}/old.yaml`,
  path: `upgrades/${name}/new.yaml`,
});
const install = (path) => ({ name: path, old: undefined, path });
/** It watches the whole cluster, and leaves the ClusterRoleBinding for that to the user. */
const UNBOUND = 'manifests/oracle-database.yaml';
const CASES = THOROUGH
  ? [...corpusOperators().map(install), ...['cloudnative-pg', 'metallb', 'pulumi'].map(upgrade)]
  : [install('bundles/gitlab-runner'), install(UNBOUND), upgrade('metallb')];

const objectsOf = (path): any[] => [...newOperator(loadSource(corpus(path))).render().objects];
const sorted = (names: string[]) => [...new Set(names)].sort();

/** Applies with kubectl, and gives the names of the objects that it could not apply. No webhook would answer, so none is stored. */
async function applied(cluster: Cluster, objects: any[]) {
  const namespaces = sorted(objects.map(({ metadata }) => metadata.namespace).filter(Boolean));
  cluster.apply(
    namespaces.map((name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } })),
    '--field-manager=scene',
  );
  const isCaller = (object) => isWebhookConfiguration(object) || object.kind === 'APIService';
  const kept = new Map();
  for (const [some, ...flags] of [
    [objects.filter(isCrd)],
    [objects.filter((object) => !isCrd(object) && !isCaller(object))],
    [objects.filter(isCaller), '--dry-run=server'],
  ] as const) {
    if (some.length === 0) continue;
    const apply = (list, format) =>
      cluster.kubectl(
        ['apply', '--server-side', '--validate=strict', `-o=${format}`, ...flags, '-f', '-'],
        toYamlStream(list),
      ).stdout;
    // Where one object fails, kubectl prints the names of the others, but no JSON.
    const passing = () => {
      const names = apply(some, 'name')
        .replace(/\.[^/\n]*\//g, '/')
        .split('\n');
      return some.filter(({ kind, metadata }) => names.includes(`${kind.toLowerCase()}/${metadata.name}`));
    };
    const stdout = apply(some, 'json') || apply(passing(), 'json');
    const answer = JSON.parse(stdout || '{"items": []}');
    for (const object of answer.items ?? [answer]) kept.set(nameOf(object), object);
    if (some.some(isCrd)) await cluster.established();
  }
  return { failed: objects.map(nameOf).filter((name) => !kept.get(name)?.metadata.uid), kept };
}

/** The workloads whose controller reports that it could not create a pod. */
async function withoutPods(cluster: Cluster, workloads: any[]) {
  const owns = (workload, owned) =>
    owned.namespace === workload.metadata.namespace &&
    new RegExp(`^${workload.metadata.name}(-[a-z0-9]{1,10})?$`).test(owned.name);
  const state = await waitFor('each workload to get a pod or a refusal', async () => {
    const [pods, events] = await Promise.all(
      ['pods', 'events'].map(async (kind) => (await cluster.request('GET', `/api/v1/${kind}`)).body.items),
    );
    const hasPod = (workload) =>
      pods.some(({ metadata }) => owns(workload, { ...metadata.ownerReferences[0], namespace: metadata.namespace }));
    const isRefused = (workload) =>
      events.some(
        ({ reason, message, involvedObject }) =>
          reason === 'FailedCreate' && !/service ?account/.test(message) && owns(workload, involvedObject),
      );
    return workloads.every((one) => hasPod(one) || isRefused(one)) && { hasPod };
  });
  return workloads.filter((workload) => !state.hasPod(workload)).map(nameOf);
}

for (const version of THOROUGH ? (['1.29', '1.34'] as const) : (['1.34'] as const)) {
  describeCorpus(describeCluster(version))(
    `verify agrees with kubectl and the controllers of Kubernetes ${version}`,
    () => {
      test.each(CASES)('on $name', async ({ old, path }) => {
        const [before, objects] = [old ? objectsOf(old) : [], objectsOf(path)];
        const cwd = scratch({ ...outputFiles('old', before), ...outputFiles('new', objects) });
        const result = await verified(['new', '--pod-security=restricted', ...(old ? ['--upgrade-from=old'] : [])], {
          cwd,
          version,
        });
        const named = (...rules) => sorted(rules.flatMap(result.of).map(({ object }) => object));
        const unjudged = (words) =>
          result
            .of('not-checked')
            .filter(({ message }) => message.includes(words))
            .map(({ object }) => object);

        const configuration = {
          apiVersion: 'pod-security.admission.config.k8s.io/v1',
          kind: 'PodSecurityConfiguration',
          defaults: { enforce: 'restricted' },
        };
        const admission = scratch({
          'a.json': JSON.stringify({
            apiVersion: 'apiserver.config.k8s.io/v1',
            kind: 'AdmissionConfiguration',
            plugins: [{ name: 'PodSecurity', configuration }],
          }),
        });
        const cluster = await new Cluster({
          version,
          flags: [`--admission-control-config-file=${admission}/a.json`],
        }).start();
        try {
          // With no replicas, the old side leaves no pod or event that could be taken for the new side's.
          const idle = (object) =>
            object.kind === 'Deployment' ? { ...object, spec: { ...object.spec, replicas: 0 } } : object;
          if (old) await applied(cluster, before.map(idle));
          const { failed, kept } = await applied(cluster, objects);
          expect(sorted([...named('apply-refused', 'update-refused'), ...unjudged('no CRD here')])).toEqual(
            sorted(failed),
          );

          // A DaemonSet has no pod without a node.
          const running = objects.filter(
            (one) =>
              podTemplateOf(one) &&
              /^(Deployment|StatefulSet)$/.test(one.kind) &&
              one.spec.replicas !== 0 &&
              !failed.includes(nameOf(one)),
          );
          const refused = [...named('pod-not-admitted'), ...unjudged('pods are refused')].filter((name) =>
            running.map(nameOf).includes(name),
          );
          expect(sorted(refused)).toEqual(sorted(await withoutPods(cluster, running)));

          for (const { object, path: field } of result.of('field-drifts')) {
            const valueIn = (whole) => field.reduce((value, step) => value?.[step], whole);
            expect(valueIn(kept.get(object))).not.toEqual(valueIn(objects.find((one) => nameOf(one) === object)));
          }
          for (const { object, message } of [...result.of('manager-forbidden'), ...result.of('kind-unwatched')]) {
            const [, account, verb, namespace, resource] =
              /account '(.*)' may not (\w+).*? (?:in ([\w-]+)|across).*: ([\w.-]+)/.exec(message);
            const user = `system:serviceaccount:${object.split('/')[1]}:${account}`;
            expect(
              cluster.kubectl(['auth', 'can-i', verb, resource, `--as=${user}`, namespace ? `-n=${namespace}` : '-A'])
                .stdout,
            ).toMatch(/^no/);
          }
          // These operators are released and run, so any other of these would be a false alarm.
          expect(named('crd-not-established', 'tenant-refused')).toEqual([]);
          expect(named('manager-forbidden')).toHaveLength(path === UNBOUND ? 1 : 0);
        } finally {
          await cluster.stop();
        }
      });
    },
  );
}
