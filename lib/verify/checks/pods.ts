/** A workload is accepted whether or not its pods would be. This asks about a pod, as the workload's controller would. */
import { clone, ensureList, objectAt, objectsAt, stringAt } from '../../base/json';
import { nameOf, type Manifest } from '../../kube/object/manifest';
import { podSpecOf, podTemplateOf, podTemplatePathOf } from '../../kube/workloads/pods';
import type { Observe } from '../observation';
import { actorOf, mayDo } from '../server/access';
import type { Actor, ApiClient } from '../server/api';
import { describeRefusal, type Cause } from '../server/refusal';

const CONTROLLER: Actor = { user: 'system:kube-controller-manager', groups: ['system:masters'] };

export async function checkPodAdmission(api: ApiClient, objects: readonly Manifest[], observe: Observe): Promise<void> {
  const admitted: Manifest[] = [];
  const refused = new Map<Manifest, readonly Cause[]>();
  for (const workload of objects.filter((one) => podTemplateOf(one) && one.kind !== 'Pod')) {
    const outcome = await api.tryCreate(podOf(workload), CONTROLLER);
    if (outcome.state === 'refused') refused.set(workload, outcome.refusal.causes);
    else admitted.push(workload);
  }
  for (const [object, causes] of refused) {
    // An operator may make the class that its other workloads wait for.
    const maker = causes[0]!.text.startsWith('no PriorityClass') ? await findClassMaker(api, admitted) : undefined;
    const lead = maker
      ? `was not checked, because its pods are refused until ${nameOf(maker)} makes what they need`
      : 'its pods are refused';
    const { path = ['spec'], ...rest } = describeRefusal(lead, causes);
    observe({
      object,
      rule: maker ? 'not-checked' : 'pod-not-admitted',
      ...rest,
      path: [...podTemplatePathOf(object)!, ...path],
    });
  }
}

async function findClassMaker(api: ApiClient, workloads: readonly Manifest[]): Promise<Manifest | undefined> {
  const access = { verb: 'create', group: 'scheduling.k8s.io', resource: 'priorityclasses' };
  for (const workload of workloads) if (await mayDo(api, actorOf(workload), access)) return workload;
  return undefined;
}

function podOf(workload: Manifest): Manifest {
  const { labels, annotations } = objectAt(podTemplateOf(workload), 'metadata') ?? {};
  const spec = clone(podSpecOf(workload) ?? {});
  const claims = objectsAt(workload, 'spec', 'volumeClaimTemplates').map((claim) =>
    stringAt(claim, 'metadata', 'name'),
  );
  spec.volumes = objectsAt(spec, 'volumes').filter(({ name }) => !claims.includes(name as string));
  ensureList(spec, 'volumes').push(...claims.map((name) => ({ name, persistentVolumeClaim: { claimName: name } })));
  const metadata = { name: 'opsynth-verify', namespace: workload.metadata.namespace, labels, annotations };
  return { apiVersion: 'v1', kind: 'Pod', metadata, spec } as Manifest;
}
