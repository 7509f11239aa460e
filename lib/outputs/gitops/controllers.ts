/** The Flux Kustomizations and Argo CD Applications that install the operators of one cluster in order. */
import { posix } from 'node:path';
import { OpsynthError } from '../../base/errors';
import { clone } from '../../base/json';
import { toYaml } from '../../base/write-yaml';
import type { Manifest } from '../../kube/manifest';
import { fitName } from '../../kube/names';
import { commands, paragraphs } from '../markdown';
import { HEADER, type Files } from '../output';
import { plainBase } from './plain-base';
import type { ArgoCdOptions, FluxOptions, GitOpsOptions } from './options';

/** An output folder that a controller applies. */
export interface Unit {
  readonly name: string;
  /** Below the environment's folder. */
  readonly folder: string;
  /** For Flux, the bases in the folder that must be applied one after another. Empty where the folder works as one. */
  readonly bases: readonly { readonly name: string; readonly path: string }[];
  /** The units that must be ready first, each with the reason. */
  readonly after: ReadonlyMap<string, string>;
  readonly wave: number;
  /** Set where no object says which namespace it is for. */
  readonly targetNamespace?: string;
}

export const GITOPS_FOLDER = '_gitops';

/** The files of each base, by its folder below the environment's. */
export function controllerFolders(
  units: readonly Unit[],
  { flux, argocd }: GitOpsOptions,
  environment = '',
): Map<string, Files> {
  const folders = new Map<string, Files>();
  if (flux) folders.set(`${GITOPS_FOLDER}/flux`, fluxFiles(units, flux, environment));
  if (argocd) folders.set(`${GITOPS_FOLDER}/argocd`, argoFiles(units, argocd, environment));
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

function readmeOf(units: readonly Unit[], title: string, howTo: readonly string[]): string {
  const lines = units.map(({ name, after }) => {
    const reasons = [...after].map(
      ([other, reason]) => `\n  - after \`${other}\`, since ${reason.replace(/\w+\/\S+/g, '`$&`')}`,
    );
    return `- \`${name}\`${reasons.join('')}`;
  });
  return paragraphs([`# ${title}`, ...howTo, 'They are installed in this order:', lines.join('\n')]);
}

function fluxFiles(units: readonly Unit[], options: FluxOptions, environment: string): Files {
  const { sourceRef, namespace = 'flux-system', interval = '10m' } = options;
  const objects = units.flatMap(({ name, folder, bases, after, targetNamespace }) => {
    // The last base has the operator's name, so that whatever waits for the operator waits for all of it.
    const chain = (bases.length > 0 ? bases : [{ name, path: '' }]).map((base, index, { length }) => ({
      name: index === length - 1 ? name : fitName(`${name}.${base.name}`),
      path: `./${posix.join(options.path!, environment, folder, base.path)}`,
    }));
    return chain.map((link, index): Manifest => {
      const first = index === 0 ? [...after.keys()] : [chain[index - 1]!.name];
      return clone({
        apiVersion: 'kustomize.toolkit.fluxcd.io/v1',
        kind: 'Kustomization',
        metadata: { name: link.name, namespace },
        spec: {
          sourceRef: { kind: 'GitRepository', ...sourceRef },
          path: link.path,
          targetNamespace,
          dependsOn: first.length > 0 ? first.map((one) => ({ name: one })) : undefined,
          interval,
          retryInterval: '30s',
          timeout: '5m',
          prune: true,
          // Without it, a Kustomization is ready as soon as its objects are applied, and 'dependsOn' waits for nothing.
          wait: true,
        },
      });
    });
  });
  const howTo = [
    'Point one Flux Kustomization of your own at this folder, with `prune: true`. It creates one for each operator.',
  ];
  return plainBase('flux', objects).set('README.md', readmeOf(units, 'The operators under Flux', howTo));
}

/** Argo CD takes every Application as healthy unless it is told how to judge one, and so would start all waves at once. */
const APPLICATION_HEALTH = `local status = obj.status or {}
local health = status.health or {}
local phase = (status.operationState or {}).phase
if (status.sync or {}).status ~= "Synced" or phase == "Running" or health.status == nil then
  return {status = "Progressing", message = "Waiting for the Application to be synced"}
end
return {status = health.status, message = health.message or ""}
`;
const HEALTH_FILE = 'argocd-cm.patch.yaml';

function argoFiles(units: readonly Unit[], options: ArgoCdOptions, environment: string): Files {
  const { repoURL, targetRevision = 'HEAD', project = 'default', namespace = 'argocd', destination = {} } = options;
  const cluster = (destination.server ?? destination.name) ? destination : { server: 'https://kubernetes.default.svc' };
  const objects = units.map(({ name, folder, wave, targetNamespace }): Manifest =>
    clone({
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'Application',
      metadata: {
        name: fitName([environment, name].filter(Boolean).join('-')),
        namespace,
        annotations: { 'argocd.argoproj.io/sync-wave': String(wave) },
        finalizers: ['resources-finalizer.argocd.argoproj.io'],
      },
      spec: {
        project,
        source: { repoURL, targetRevision, path: posix.join(options.path!, environment, folder) },
        destination: { ...cluster, namespace: targetNamespace },
        syncPolicy: {
          automated: { prune: true, selfHeal: true },
          syncOptions: ['ServerSideApply=true'],
          // Argo CD does not try a failed sync of one commit again by itself.
          retry: { limit: 20, backoff: { duration: '5s', factor: 2, maxDuration: '3m' } },
        },
      },
    }),
  );
  const howTo = [
    'Argo CD waits between sync waves only if it can tell whether an Application is healthy. Teach it that once, here or wherever you manage `argocd-cm`:',
    commands([`kubectl patch configmap argocd-cm -n ${namespace} --type merge --patch-file ${HEALTH_FILE}`]),
    'Then point one Application of your own at this folder, with automated sync and pruning. It creates one for each operator.',
  ];
  return plainBase('argocd', objects)
    .set(
      HEALTH_FILE,
      HEADER + toYaml({ data: { 'resource.customizations.health.argoproj.io_Application': APPLICATION_HEALTH } }),
    )
    .set('README.md', readmeOf(units, 'The operators under Argo CD', howTo));
}
