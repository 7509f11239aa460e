/** Objects that Helm or Argo CD runs at some moment of an install, and does not keep in sync. */
import { annotationOf, type Manifest } from '../object/manifest';

export const HOOK = 'helm.sh/hook';
/** With this `enabled`, Flux deletes and creates an object whose update is refused. */
export const FLUX_FORCE = 'kustomize.toolkit.fluxcd.io/force';

export function isHook(object: Manifest): boolean {
  return ['argocd.argoproj.io/hook', HOOK].some((key) => annotationOf(object, key) !== undefined);
}

/** A Job or a Pod cannot be changed, and keeps no data. */
export function runsOnce({ kind }: Manifest): boolean {
  return kind === 'Job' || kind === 'Pod';
}

/** Whether Helm, Argo CD and Flux all create the object anew in place of updating it. */
export function isReplacedHook(object: Manifest): boolean {
  return runsOnce(object) && isHook(object) && annotationOf(object, FLUX_FORCE) === 'enabled';
}
