/** Objects that Helm or Argo CD runs at some moment of an install, and does not keep in sync. */
import { unique } from '../../base/json';
import { annotationOf, groupKindOf, identityOf, type Manifest } from '../object/manifest';

export const HOOK = 'helm.sh/hook';
export const HOOK_WEIGHT = 'helm.sh/hook-weight';
export const HOOK_POLICY = 'helm.sh/hook-delete-policy';
export const ARGO_HOOK = 'argocd.argoproj.io/hook';
export const ARGO_HOOK_POLICY = 'argocd.argoproj.io/hook-delete-policy';
/** With the value `disabled`, Flux leaves `${NAME}` in the object as it is. */
export const SUBSTITUTE = 'kustomize.toolkit.fluxcd.io/substitute';
export const SYNC_WAVE = 'argocd.argoproj.io/sync-wave';
/** With this `enabled`, Flux deletes and creates an object whose update is refused. */
export const FLUX_FORCE = 'kustomize.toolkit.fluxcd.io/force';

/** The items of an annotation that is a list with commas. */
export function itemsOf(object: Manifest, key: string): string[] {
  return annotationOf(object, key)?.match(/[^\s,]+/g) ?? [];
}

export function isHook(object: Manifest): boolean {
  return [ARGO_HOOK, HOOK].some((key) => itemsOf(object, key).length > 0);
}

/** When Helm runs it. */
export function eventsOf(object: Manifest): string[] {
  return itemsOf(object, HOOK).map((event) => event.toLowerCase());
}

/** Whether Helm runs it only to delete, roll back or test a release. */
export function isNeverInstalledByHelm(object: Manifest): boolean {
  const events = eventsOf(object);
  return events.length > 0 && events.every((event) => /^(pre|post)-(delete|rollback)$|^test/.test(event));
}

/** When a hook has its turn in an install, by the names of Argo CD's phases. Argo CD's own annotation wins, as it does there. */
export function turnsOf(object: Manifest): string[] {
  const [own, events] = [itemsOf(object, ARGO_HOOK), eventsOf(object)];
  if (own.length > 0) return unique(own.filter((phase) => ['PreSync', 'Sync', 'PostSync'].includes(phase)));
  const after = events.some((event) => /^post-(install|upgrade)$/.test(event)) ? ['PostSync'] : [];
  if (events.includes('pre-install') || events.includes('crd-install')) return ['PreSync', ...after];
  // Helm runs it only on a release that is there already, so it may need any part of that, and cannot come first.
  return events.includes('pre-upgrade') ? ['Sync'] : after;
}

/** Whether Helm or Argo CD deletes the hook once all hooks have succeeded. */
export function isTemporary(object: Manifest): boolean {
  return (
    itemsOf(object, HOOK_POLICY).includes('hook-succeeded') ||
    itemsOf(object, ARGO_HOOK_POLICY).includes('HookSucceeded')
  );
}

/** The wave that an object is annotated with. Argo CD reads Helm's hook weight as one too. */
export function givenWave(object: Manifest): number | undefined {
  const texts = [SYNC_WAVE, HOOK_WEIGHT].map((key) => annotationOf(object, key) ?? '');
  return texts.filter((text) => /^[-+]?\d+$/.test(text)).map(Number)[0];
}

/** A Job or a Pod cannot be changed, and keeps no data. */
export function runsOnce(object: Manifest): boolean {
  return ['batch/Job', '/Pod'].includes(groupKindOf(object));
}

/** Whether Helm, Argo CD and Flux all create the object anew in place of updating it. */
export function isReplacedHook(object: Manifest): boolean {
  return runsOnce(object) && isHook(object) && annotationOf(object, FLUX_FORCE) === 'enabled';
}

/** As `identityOf`, but equal for all versions of a hook whose name ends in a hash of its content. */
export function lastingIdentityOf(object: Manifest): string {
  return isReplacedHook(object) ? identityOf(object).replace(/-[0-9a-f]{8}$/, '') : identityOf(object);
}
