/** The Flux Kustomizations and Argo CD Applications that install the operators of one cluster in order. */
import { OpsynthError, type Problem } from '../../base/errors';
import { at, isObject } from '../../base/json';
import type { Warning } from '../../diagnostics/warning';
import { about } from '../../kube/object/about';
import { isEncrypted, type Manifest } from '../../kube/object/manifest';
import type { Files } from '../output';
import { ARGOCD_FOLDER, argoFiles } from './argocd';
import { FLUX_FOLDER, fluxFiles } from './flux';
import type { GitOpsOptions, OperatorGitOps } from './options';
import type { Unit } from './units';

/** The files of each base, by its folder below the environment's. */
export function controllerFolders(
  units: readonly Unit[],
  { flux, argocd }: GitOpsOptions,
  environment = '',
): Map<string, Files> {
  const folders = new Map<string, Files>();
  if (flux) folders.set(FLUX_FOLDER, fluxFiles(units, flux, environment));
  if (argocd) folders.set(ARGOCD_FOLDER, argoFiles(units, argocd, environment));
  return folders;
}

/** Another Kustomization may patch `decryption` in, so only the user can tell whether it is missing. */
export function undecrypted(objects: readonly Manifest[], { flux }: GitOpsOptions, own?: OperatorGitOps): Warning[] {
  if (!flux || [flux.patch, own?.flux?.patch].some((patch) => at(patch, 'spec', 'decryption'))) return [];
  return objects.filter(isEncrypted).map((object) => ({
    id: 'flux-decryption-unset',
    ...about(object),
    cause: "SOPS has encrypted it, and the operator's Kustomization has no 'decryption', so Flux cannot apply it",
    remedy: "set 'gitops.flux.patch' to '{spec: {decryption: {provider: sops, secretRef: {name: KEY}}}}'",
  }));
}

/** A warning as it stands once `gitops` says what applies the output: as it was, as a stop, or not at all. */
export function underControllers(warning: Problem, { flux, argocd }: GitOpsOptions): Problem[] {
  if (!flux && !argocd) return [warning];
  switch (warning.id) {
    case 'flux-needs-ordered-bases':
      return [];
    case 'hook-argo-delete':
    case 'hook-access-stays':
      return flux ? [warning] : [];
    case 'argocd-needs-conversion':
    case 'argocd-excludes-kind':
      // A program makes its own Lease, if it may.
      return argocd ? [{ ...warning, stops: warning.object?.kind !== 'Lease' }] : [];
    default:
      return [warning];
  }
}

/** The place of a key below `gitops`. */
type PlaceOf = (path: readonly string[]) => string;

export function checkGitOps({ flux, argocd }: GitOpsOptions, placeOf: PlaceOf): void {
  checkGitOpsPatches({ flux, argocd }, placeOf);
  checkDuration(flux?.interval, ['flux', 'interval'], placeOf);
  const demand = (value: string | undefined, path: readonly string[], what: string): void => {
    if (!value) throw new OpsynthError(placeOf(path), `'gitops.${path.join('.')}' is missing`, `give ${what}`);
  };
  for (const [key, options] of Object.entries({ flux, argocd })) {
    if (!options) continue;
    demand(options.path, [key, 'path'], "the output folder's path from the root of the repository, such as dist");
    if (/^\/|\\|(^|\/)\.\.(\/|$)/.test(options.path!)) {
      const remedy = "write it from the root of the repository, with '/' between the names";
      throw new OpsynthError(placeOf([key, 'path']), `'${options.path}' is not a path in the repository`, remedy);
    }
  }
  if (flux) demand(flux.sourceRef?.name, ['flux', 'sourceRef', 'name'], 'the name of the GitRepository');
  if (argocd) demand(argocd.repoURL, ['argocd', 'repoURL'], "the repository's address, as Argo CD knows it");
  if (argocd?.destination?.server && argocd.destination.name) {
    throw new OpsynthError(placeOf(['argocd', 'destination']), "it has both 'server' and 'name'", 'give one of them');
  }
}

export function checkGitOpsPatches({ flux, argocd }: OperatorGitOps, placeOf: PlaceOf): void {
  for (const [key, patch] of Object.entries({ flux: flux?.patch, argocd: argocd?.patch })) {
    const refuse = (path: readonly string[], remedy: string): never => {
      const whole = [key, 'patch', ...path];
      throw new OpsynthError(placeOf(whole), `'gitops.${whole.join('.')}' cannot be set this way`, remedy);
    };
    for (const [part, value] of Object.entries(patch ?? {})) {
      if (!['metadata', 'spec'].includes(part) || !isObject(value)) {
        refuse([part], "a patch has the mappings 'metadata' and 'spec'; put each field below one of them");
      }
    }
    for (const field of ['name', 'namespace'].filter((one) => at(patch, 'metadata', one) !== undefined)) {
      refuse(['metadata', field], `the name is the operator's key, and the namespace is 'gitops.${key}.namespace'`);
    }
  }
  for (const field of ['interval', 'retryInterval', 'timeout']) {
    checkDuration(at(flux?.patch, 'spec', field), ['flux', 'patch', 'spec', field], placeOf);
  }
}

/** @param used the controllers that objects are written for, in any environment */
export function requireControllers(own: OperatorGitOps, used: readonly string[], placeOf: PlaceOf): void {
  const unused = Object.keys(own).find((key) => !used.includes(key));
  if (unused === undefined) return;
  const cause = `this operator has 'gitops.${unused}', but no objects are written for that controller`;
  throw new OpsynthError(placeOf([unused]), cause, `set 'gitops.${unused}' for all operators too, or remove it here`);
}

function checkDuration(value: unknown, path: readonly string[], placeOf: PlaceOf): void {
  if (value == null || (typeof value === 'string' && /^(\d+(\.\d+)?(ms|s|m|h))+$/.test(value))) return;
  const cause = `${JSON.stringify(value)} is not a duration that Flux takes for 'gitops.${path.join('.')}'`;
  throw new OpsynthError(placeOf(path), cause, 'write it with h, m, s or ms, such as 24h or 1m30s');
}
