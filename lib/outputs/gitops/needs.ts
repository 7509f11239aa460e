/** Finds what one operator needs of the others in its cluster. */
import { stringAt } from '../../base/json';
import {
  groupKindOf,
  groupOf,
  isKind,
  isWebhookConfiguration,
  nameOf,
  type Manifest,
} from '../../kube/object/manifest';
import { crdsByKind } from '../../kube/ordering/needs';
import { isBinding } from '../../kube/rbac/rules';
import { referencesOf, Targets } from '../../kube/references/references';
import { convertsByWebhook } from '../../kube/schema/crds';
import { podSpecOf } from '../../kube/workloads/pods';

export interface Need {
  /** The operator that has what is needed. */
  readonly of: string;
  /** A sentence for the user. */
  readonly reason: string;
  /** An object, such as a Namespace or a CRD, that is all that is needed, so that the operator itself need not run. */
  readonly only?: Manifest;
  /** Whether the order is only likely to matter, so that any other need wins over it. */
  readonly isSoft?: true;
}

/** For each operator, by name, what it needs. */
export function needsAmong(operators: ReadonlyMap<string, readonly Manifest[]>): Map<string, Need[]> {
  const holders = new Map(
    [...operators].flatMap(([name, objects]) => objects.map((object) => [object, name] as const)),
  );
  const all = [...holders.keys()];
  const [crds, targets] = [crdsByKind(all), new Targets(all)];
  const served = new Map(
    all.filter((one) => isKind(one, 'APIService')).map((one) => [stringAt(one, 'spec', 'group'), one]),
  );
  const needsOf = (object: Manifest, own: Targets): Need[] => {
    const need = (needed: Manifest | undefined, verb: string, isEnough = false, isSoft?: true): Need[] => {
      if (!needed) return [];
      const reason = `${nameOf(object)} ${verb} ${nameOf(needed)}`;
      return [{ of: holders.get(needed)!, reason, only: isEnough ? needed : undefined, isSoft }];
    };
    // Both are created and ready at once, but a manager may fail without its rights, and a webhook refuses until it is served.
    const isSoft = isBinding(object) || isWebhookConfiguration(object) || undefined;
    const references = referencesOf(object);
    const crd = crds.get(groupKindOf(object));
    // Nothing waits for most custom resources. One that has a Secret made, as a Certificate does, needs its controller.
    const needsController = references.some(({ creates }) => creates) || groupOf(object) === 'cert-manager.io';
    const namespace = object.metadata.namespace;
    return [
      ...need(crd, 'is defined by', !needsController && crd !== undefined && !convertsByWebhook(crd)),
      ...need(served.get(groupOf(object)), 'is served by'),
      ...need(namespace ? targets.of({ kind: 'Namespace', group: '', name: namespace }) : undefined, 'is in', true),
      ...(isSoft || waitsForReferences(object) ? references : [])
        .filter(
          (one) =>
            one.certainty === 'certain' && !one.optional && !one.creates && one.kind !== 'Namespace' && !own.of(one),
        )
        .flatMap((one) => need(targets.of(one), 'refers to', one.kind === 'PriorityClass', isSoft)),
    ];
  };
  return new Map(
    [...operators].map(([name, objects]) => {
      const own = new Targets(objects);
      return [name, objects.flatMap((object) => needsOf(object, own)).filter(({ of }) => of !== name)];
    }),
  );
}

/** Whether the object is not ready until what it names exists. An Ingress, an autoscaler or a CronJob is. */
function waitsForReferences(object: Manifest): boolean {
  const startsPods = podSpecOf(object) !== undefined && object.kind !== 'CronJob';
  return startsPods || isKind(object, 'PersistentVolumeClaim', 'APIService', 'Certificate', 'Issuer');
}
