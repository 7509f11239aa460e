/** Which objects of an install wait for its workloads. Argo CD's waves and the ordered bases both come from this. */
import { stringAt } from '../../base/json';
import {
  clientConfigsOf,
  groupKindOf,
  groupOf,
  isKind,
  isWebhookConfiguration,
  type Manifest,
} from '../object/manifest';
import { convertsByWebhook, servedVersionsOf } from '../schema/crds';
import { podLabelsOf, podSpecOf } from '../workloads/pods';
import { refusedBy } from './admission';
import { crdsByKind } from './needs';
import { isCustom, Prerequisites } from './prerequisites';

export interface Phases {
  readonly prerequisites: Prerequisites;
  /** The objects that cannot even be dry-run while the workloads are down, each with the object that stops it. */
  readonly blockers: ReadonlyMap<Manifest, Manifest>;
  /** The custom resources that come after the workloads, and whatever needs them. No workload needs one of these. */
  readonly later: ReadonlySet<Manifest>;
  /** Webhook configurations that would refuse something which the workloads need, if they came first. */
  readonly lateWebhooks: readonly Manifest[];
}

export function phasesOf(objects: readonly Manifest[]): Phases {
  const prerequisites = new Prerequisites(objects);
  const workloads = objects.filter(podSpecOf);
  const early = prerequisites.withAllOf(workloads);
  const blockers = blockersAmong(objects);
  const crds = crdsByKind(objects);
  const waiting = objects.filter(
    (one) => isCustom(one) && !early.has(one) && (crds.has(groupKindOf(one)) || blockers.has(one)),
  );
  const later = prerequisites.withDependents(waiting);
  // Appliers create built-in kinds before webhook configurations, but not custom resources, and pods come when they come.
  const exposed = [...objects.filter((one) => isCustom(one) && !later.has(one)), ...workloads.map(podOf)];
  const lateWebhooks = ownWebhooks(objects).filter((one) => refusedBy([one], exposed, objects).length > 0);
  return { prerequisites, blockers, later, lateWebhooks };
}

function podOf(workload: Manifest): Manifest {
  const { name, namespace } = workload.metadata;
  const labels = podLabelsOf(workload) as Record<string, string>;
  return { apiVersion: 'v1', kind: 'Pod', metadata: { name, namespace, labels } };
}

function isServedHere(caller: Manifest, objects: readonly Manifest[]): boolean {
  const names = clientConfigsOf(caller).map((config) => stringAt(config, 'service', 'name'));
  return objects.some((object) => names.includes(object.metadata.name) && isKind(object, 'Service'));
}

function ownWebhooks(objects: readonly Manifest[]): Manifest[] {
  return objects.filter((object) => isWebhookConfiguration(object) && isServedHere(object, objects));
}

function isInstaller(object: Manifest): boolean {
  return ['operators.coreos.com', 'olm.operatorframework.io'].includes(groupOf(object));
}

function blockersAmong(objects: readonly Manifest[]): Map<Manifest, Manifest> {
  const blockers = new Map<Manifest, Manifest>();
  const crds = crdsByKind(objects);
  const installer = objects.find((one) => isInstaller(one) && ['Subscription', 'ClusterExtension'].includes(one.kind));
  const apis = new Map(
    objects.filter((one) => isKind(one, 'APIService')).map((one) => [stringAt(one, 'spec', 'group'), one]),
  );
  for (const object of objects.filter(isCustom)) {
    const crd = crds.get(groupKindOf(object));
    // Also at the stored version: server-side apply converts an object to each version that someone has written it in.
    const converts = crd && convertsByWebhook(crd) && servedVersionsOf(crd).length > 1 ? crd : undefined;
    const isInstalled = !crd && !isInstaller(object) && !isKind(object, 'Certificate', 'Issuer');
    const blocker = converts ?? apis.get(groupOf(object)) ?? (isInstalled ? installer : undefined);
    if (blocker) blockers.set(object, blocker);
  }
  for (const configuration of ownWebhooks(objects)) {
    for (const object of refusedBy([configuration], objects, objects, ['CREATE', 'UPDATE'])) {
      blockers.set(object, configuration);
    }
  }
  return blockers;
}
