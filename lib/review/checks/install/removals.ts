/** Judges the objects that are removed, and finds the data that no pod uses any more. */
import { at, objectsAt, stringAt } from '../../../base/json';
import { listed } from '../../../base/words';
import { groupKindOf, groupOf, isCrd, isKind, nameOf, type Manifest } from '../../../kube/object/manifest';
import { applierIn, type Applier } from '../../../kube/ordering/applier';
import { crdsByKind } from '../../../kube/ordering/needs';
import { isOwningResource } from '../../../kube/ordering/pruning';
import { removedIn } from '../../../kube/schema/removed-apis';
import { containersOf, podSpecOf } from '../../../kube/workloads/pods';
import { findingOf, type CheckResult, type Draft } from '../../finding';
import type { Rule } from '../../rules/rules';
import { textOf } from '../../values';
import type { ResourceTrial } from '../crds/resources';
import type { Side, Upgrade } from './upgrade';

export function removalFindings(upgrade: Upgrade, resources: ResourceTrial): Draft[] {
  const { before, after } = upgrade;
  const [oldCrds, newCrds] = [crdsByKind(before.objects), crdsByKind(after.objects)];
  const goesWithCrd = (object: Manifest): boolean =>
    oldCrds.has(groupKindOf(object)) && !newCrds.has(groupKindOf(object));
  const abandoned = abandonedClaims(upgrade);
  const successors = new Map([...upgrade.continued].map(([now, old]) => [old, now]));
  return before.objects.flatMap((object) => {
    const [kept, claims] = [after.find(object), abandoned.get(object)];
    const left = claims && ({ rule: 'data-left-behind', facts: claims } as const);
    const unused = `no pod uses its ${claims?.length === 1 ? 'claim' : 'claims'} ${listed(claims ?? [], 4)} any more`;
    if (kept) return left ? [findingOf(kept, { ...left, message: unused, path: ['spec'] })] : [];
    const removal = removalOf(object, goesWithCrd(object));
    if (after.left.has(object)) return [findingOf(object, asLeft(removal, object))];
    if (isCrd(object)) return [findingOf(object, { ...removal, ...resources.verdictOn(object) })];
    if (!left || removal.rule === 'data-removed') return [findingOf(object, removal)];
    const successor = successors.get(object);
    const message = `is ${successor ? `replaced by ${nameOf(successor)}` : 'removed'}, and ${unused}`;
    return [findingOf(object, { ...left, message })];
  });
}

/** The removal of an object that the controller does not delete. */
function asLeft(removal: CheckResult, object: Manifest): CheckResult {
  const isStranded = isCrd(object) || (removal.rule === 'data-removed' && !isKind(object, 'Namespace'));
  return {
    ...removal,
    message: 'is removed from the manifests, but is not pruned, so it stays in the cluster',
    severity: isStranded ? 'risky' : 'info',
    remedy:
      'Nothing is deleted, but nothing may look after what it holds. Migrate that, and delete the object by hand.',
  };
}

function removalOf(object: Manifest, goesWithCrd: boolean): CheckResult {
  const removal = (rule: Rule, loss: string): CheckResult => ({
    rule,
    message: `is removed${loss}`,
    facts: groupOf(object),
  });
  if (isCrd(object)) {
    const kind = stringAt(object, 'spec', 'names', 'kind') ?? 'object of its kind';
    return removal('crd-removed', `, and with it every ${kind}`);
  }
  if (isKind(object, 'APIService')) return removal('version-removed', ', and with it the API that it serves');
  if (isKind(object, 'Namespace')) return removal('data-removed', ', and with it every object in it');
  if (stringAt(object, 'spec', 'persistentVolumeClaimRetentionPolicy', 'whenDeleted') === 'Delete') {
    return removal('data-removed', ', and with it its claims');
  }
  if (isKind(object, 'PersistentVolumeClaim') || (object.apiVersion === 'v1' && object.kind === 'PersistentVolume')) {
    return removal('data-removed', ', and with it the data, unless the volume is retained');
  }
  if (!isOwningResource(object) || removedIn(object) || goesWithCrd) return removal('object-removed', '');
  const applier = applierIn(object);
  if (!applier) return removal('resource-removed', ', and with it what its operator made for it');
  if (!applier.cascades) return removal('object-removed', ', and what it applied stays in the cluster');
  const loss = ', and with it what it applied, but objects that are annotated against pruning stay, with their data';
  return { ...removal('resource-removed', loss), remedy: howToOrphan(applier) };
}

function howToOrphan({ controller }: Applier): string {
  const setting = controller === 'argocd' ? 'metadata: {finalizers: null}' : 'spec: {deletionPolicy: Orphan}';
  return `If it is only renamed, its objects may be deleted and created again. To avoid that, first sync a commit that patches it with '${setting}'.`;
}

interface Claim {
  readonly name: string;
  readonly mounted: boolean;
}

/** A StatefulSet's template stands for the claim of its first pod. */
function claimsOf(workload: Manifest): Claim[] {
  const mounts = new Set(
    containersOf(workload)
      .flatMap((container) => [...objectsAt(container, 'volumeMounts'), ...objectsAt(container, 'volumeDevices')])
      .map(({ name }) => name),
  );
  const volumes = objectsAt(podSpecOf(workload), 'volumes').flatMap((volume) => {
    const name = stringAt(volume, 'persistentVolumeClaim', 'claimName');
    return name ? [{ name, mounted: mounts.has(volume.name) }] : [];
  });
  const first = textOf(at(workload, 'spec', 'ordinals', 'start') ?? 0);
  const templates = objectsAt(workload, 'spec', 'volumeClaimTemplates').map((template) => {
    const name = textOf(at(template, 'metadata', 'name'));
    return { name: `${name}-${workload.metadata.name}-${first}`, mounted: mounts.has(name) };
  });
  return [...volumes, ...templates];
}

/** The claims that each old workload used and no new one does. A Job is not expected to keep its claims in use. */
function abandonedClaims({ before, after }: Upgrade): Map<Manifest, string[]> {
  const keyOf = ({ metadata }: Manifest, name: string): string => `${metadata.namespace ?? ''}/${name}`;
  const uses = after.workloads.flatMap((workload) =>
    claimsOf(workload).map((claim) => ({ ...claim, key: keyOf(workload, claim.name) })),
  );
  const [named, mounted] = [uses, uses.filter((use) => use.mounted)].map((some) => new Set(some.map(({ key }) => key)));
  const abandoned = new Map<Manifest, string[]>();
  for (const workload of before.workloads.filter(({ kind }) => kind !== 'Job')) {
    const isShipped = (side: Side, name: string): boolean =>
      side.graph.targets.of({
        kind: 'PersistentVolumeClaim',
        group: '',
        name,
        namespace: workload.metadata.namespace,
      }) !== undefined;
    const names = claimsOf(workload)
      .filter((claim) => !(claim.mounted ? mounted : named)!.has(keyOf(workload, claim.name)))
      // The removal of a claim is a finding of its own.
      .filter(({ name }) => !isShipped(before, name) || isShipped(after, name))
      .map(({ name }) => name);
    if (names.length > 0) abandoned.set(workload, names.sort());
  }
  return abandoned;
}
