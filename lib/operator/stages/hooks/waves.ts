/** The sync waves that give hooks their turns under Argo CD. What a hook needs is moved with it by `withSyncWaves`. */
import { unique } from '../../../base/json';
import { clientConfigsOf, groupKindOf, isCrd, isKind, type Manifest } from '../../../kube/object/manifest';
import { ARGO_HOOK, givenWave, isHook, itemsOf, runsOnce, turnsOf } from '../../../kube/ordering/hooks';
import { crdsByKind } from '../../../kube/ordering/needs';
import { isCustom } from '../../../kube/ordering/prerequisites';
import { podSpecOf } from '../../../kube/workloads/pods';

/** A hook's own wave or weight counts only among the hooks of its phase. Undefined takes it away. */
export function wavesOfHooks(objects: readonly Manifest[]): Map<Manifest, number | undefined> {
  const [crds, plain] = [crdsByKind(objects), objects.filter((object) => !isHook(object))];
  const weightOf = (object: Manifest): number => givenWave(object) ?? 0;
  const first = Math.min(0, ...unique(plain.map(weightOf)));
  const last = Math.max(0, ...unique(plain.filter(podSpecOf).map(weightOf)));
  const hooks = objects.filter((object) => turnsOf(object).length > 0);
  const hasTurn = (hook: Manifest, turn: string): boolean => turnsOf(hook).includes(turn);

  // These could never become healthy, or would refuse others, ahead of the workloads: a claim may wait for its first pod.
  const canLead = (hook: Manifest): boolean =>
    !isKind(hook, 'PersistentVolumeClaim') &&
    !crds.has(groupKindOf(hook)) &&
    (isCrd(hook) || clientConfigsOf(hook).length === 0);
  const early = hooks.filter((hook) => hasTurn(hook, 'PreSync') && canLead(hook));
  const weights = early.some(runsOnce) ? unique(early.map(weightOf)).sort((a, b) => a - b) : [];
  const start = first - weights.length;

  const waveOf = (hook: Manifest): number | undefined => {
    if (weights.length > 0 && early.includes(hook)) return start + weights.indexOf(weightOf(hook));
    if (itemsOf(hook, ARGO_HOOK).includes('Sync')) return givenWave(hook);
    if (runsOnce(hook)) return hasTurn(hook, 'Sync') ? last : givenWave(hook);
    // Its kind may be one that the operator registers as it starts.
    return turnsOf(hook).join() === 'PostSync' && isCustom(hook) && canLead(hook) ? last + 1 : undefined;
  };
  // Helm installs a chart's crds/ before any hook.
  const leading = weights.length > 0 ? objects.filter(isCrd) : [];
  return new Map([
    ...hooks.map((hook) => [hook, waveOf(hook)] as const),
    ...leading.map((crd) => [crd, start] as const),
  ]);
}
