/** The Flux Kustomizations and Argo CD Applications that install the operators of one cluster in order. */
import { OpsynthError } from '../../base/errors';
import type { Files } from '../output';
import { ARGOCD_FOLDER, argoFiles } from './argocd';
import { FLUX_FOLDER, fluxFiles } from './flux';
import type { GitOpsOptions } from './options';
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

/** @param placeOf the place of a key below `gitops` */
export function checkGitOps({ flux, argocd }: GitOpsOptions, placeOf: (path: readonly string[]) => string): void {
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
