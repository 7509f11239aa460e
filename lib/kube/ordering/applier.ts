/** What the controller that applies a part does with an object that leaves it or changes. */
import { at, objectAt, stringsAt } from '../../base/json';
import { annotationOf, groupKindOf, type Manifest } from '../object/manifest';
import { FLUX_FORCE, HOOK, isHook, itemsOf } from './hooks';
import { isKeptByHelm, SYNC_OPTIONS } from './pruning';

export interface Applier {
  readonly controller: 'kustomize-controller' | 'helm-controller' | 'argocd';
  /**
   * Whether it deletes an object that leaves the part.
   * @default true
   */
  readonly prunes?: boolean;
  /**
   * Whether it deletes the part's objects when the part itself is removed.
   * @default - as `prunes`
   */
  readonly cascades?: boolean;
  /**
   * Whether it deletes and creates any object whose update is refused.
   * @default false
   */
  readonly forces?: boolean;
  /** The part's objects that it never deletes, such as those of a chart's crds/ folder. */
  readonly neverPruned?: ReadonlySet<Manifest>;
  /** The part's objects that it leaves as they are once they exist. */
  readonly neverUpgraded?: ReadonlySet<Manifest>;
}

/** How a Flux Kustomization or an Argo CD Application applies its objects. Undefined for any other kind. */
export function applierIn(object: Manifest): Applier | undefined {
  if (groupKindOf(object) === 'kustomize.toolkit.fluxcd.io/Kustomization') {
    const { prune, deletionPolicy = 'MirrorPrune', suspend, force } = objectAt(object, 'spec') ?? {};
    const cascades = !suspend && (deletionPolicy === 'MirrorPrune' ? prune === true : deletionPolicy !== 'Orphan');
    return { controller: 'kustomize-controller', prunes: prune === true, cascades, forces: force === true };
  }
  if (groupKindOf(object) !== 'argoproj.io/Application') return undefined;
  const policy = objectAt(object, 'spec', 'syncPolicy');
  const options = stringsAt(policy, 'syncOptions');
  return {
    controller: 'argocd',
    prunes: at(policy, 'automated', 'prune') === true && at(policy, 'automated', 'enabled') !== false,
    cascades: stringsAt(object, 'metadata', 'finalizers').some((one) => one.startsWith('resources-finalizer.argocd.')),
    forces: options.includes('Replace=true') && options.includes('Force=true'),
  };
}

function fluxOption(object: Manifest, name: string): string | undefined {
  return annotationOf(object, `kustomize.toolkit.fluxcd.io/${name}`)?.toLowerCase();
}

function hasSyncOption(object: Manifest, option: string): boolean {
  return itemsOf(object, SYNC_OPTIONS).includes(option);
}

function isIgnoredByFlux(object: Manifest): boolean {
  return fluxOption(object, 'reconcile') === 'disabled' || fluxOption(object, 'ssa') === 'ignore';
}

/**
 * Whether an object stays in the cluster when it leaves a part. With no applier, both Flux and Argo CD must keep it.
 * @param withPart whether the whole part is removed
 */
export function isKept(object: Manifest, applier: Applier | undefined, withPart: boolean): boolean {
  const byHelm = isKeptByHelm(object);
  const byFlux = fluxOption(object, 'prune') === 'disabled' || isIgnoredByFlux(object);
  const byArgo = withPart ? byHelm || hasSyncOption(object, 'Delete=false') : hasSyncOption(object, 'Prune=false');
  if (!applier) return byFlux && byArgo;
  const { controller, prunes = true, cascades = prunes, neverPruned } = applier;
  if (!(withPart ? cascades : prunes) || neverPruned?.has(object)) return true;
  if (controller === 'helm-controller') return byHelm;
  return controller === 'argocd' ? byArgo : byFlux;
}

/** Whether a change to the object does not reach the cluster. */
export function isNeverUpgraded(object: Manifest, applier: Applier | undefined): boolean {
  if (applier?.neverUpgraded?.has(object)) return true;
  const isLeft = isIgnoredByFlux(object) || fluxOption(object, 'ssa') === 'ifnotpresent';
  return applier?.controller === 'kustomize-controller' && isLeft;
}

/** Whether the object is deleted and created again, where an update would be refused. */
export function isRecreated(object: Manifest, { controller, forces }: Applier): boolean {
  if (forces) return true;
  if (controller === 'kustomize-controller') return annotationOf(object, FLUX_FORCE) === 'enabled';
  if (controller === 'helm-controller') return annotationOf(object, HOOK) !== undefined;
  return isHook(object) || (hasSyncOption(object, 'Replace=true') && hasSyncOption(object, 'Force=true'));
}
