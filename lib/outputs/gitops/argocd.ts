/** The Applications that install the operators of one cluster in order. */
import { posix } from 'node:path';
import { clone } from '../../base/json';
import { toYaml } from '../../base/yaml/write';
import { HEADER } from '../../folder/layout';
import type { Manifest } from '../../kube/object/manifest';
import { fitName } from '../../kube/object/names';
import { SYNC_WAVE } from '../../kube/ordering/hooks';
import { commands } from '../markdown';
import type { Files } from '../output';
import type { ArgoCdOptions } from './options';
import { patched } from './patch';
import { plainBase } from './plain-base';
import { controllerReadme, GITOPS_FOLDER, type Unit } from './units';

export const ARGOCD_FOLDER = `${GITOPS_FOLDER}/argocd`;

/**
 * Argo CD has no health for an Application unless it is told how to judge one, and so would start all waves at once.
 * One that cannot sync is Degraded: a sync that waited for it would never end, and no later commit would be applied.
 */
const APPLICATION_HEALTH = `local status = obj.status or {}
local health = status.health or {}
local operation = status.operationState or {}
local synced = (status.sync or {}).status == "Synced"
for _, condition in ipairs(status.conditions or {}) do
  if condition.type == "ComparisonError" or condition.type == "InvalidSpecError" then
    return {status = "Degraded", message = condition.message}
  end
end
if not synced and obj.operation == nil and (operation.phase == "Failed" or operation.phase == "Error") then
  return {status = "Degraded", message = operation.message}
end
if not synced or operation.phase == "Running" or health.status == nil then
  return {status = "Progressing", message = "Waiting for the Application to be synced"}
end
return {status = health.status, message = health.message or ""}
`;
const HEALTH_FILE = 'argocd-cm.patch.yaml';
const OWN_CLUSTER = { server: 'https://kubernetes.default.svc' };

/**
 * Argo CD does not try a failed sync of one commit again by itself. Without 'refresh', a commit that mends it would wait
 * for the last retry. It does not delete an Application that is retrying, so an operator's retries end within minutes.
 */
const OPERATOR_RETRY = { limit: 10, refresh: true, backoff: { duration: '5s', factor: 2, maxDuration: '1m' } };
/** It must outlast the operators' retries. */
const ROOT_RETRY = { limit: 20, refresh: true, backoff: { duration: '5s', factor: 2, maxDuration: '3m' } };

export function argoFiles(units: readonly Unit[], options: ArgoCdOptions, environment: string): Files {
  const { repoURL, targetRevision = 'HEAD', project = 'default', namespace = 'argocd', destination: given } = options;
  const applicationOf = (
    name: string,
    folder: string,
    destination: object,
    retry: object,
    metadata: object = {},
  ): Manifest =>
    clone({
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'Application',
      metadata: { name: fitName(name), namespace, ...metadata },
      spec: {
        project,
        source: { repoURL, targetRevision, path: posix.join(options.path!, environment, folder) },
        destination,
        syncPolicy: { automated: { prune: true, selfHeal: true }, syncOptions: ['ServerSideApply=true'], retry },
      },
    });
  const cluster = (given?.server ?? given?.name) ? given : OWN_CLUSTER;
  const objects = units.map(({ name, folder, wave, targetNamespace, gitops }) => {
    const made = applicationOf(
      [environment, name].filter(Boolean).join('-'),
      folder,
      { ...cluster, namespace: targetNamespace },
      OPERATOR_RETRY,
      {
        annotations: { [SYNC_WAVE]: String(wave) },
        finalizers: ['resources-finalizer.argocd.argoproj.io'],
      },
    );
    return patched(made, options.patch, gitops?.argocd?.patch);
  });
  // No operator's Application has a dot in its name.
  const root = applicationOf(
    `${environment || 'all'}.operators`,
    ARGOCD_FOLDER,
    { ...OWN_CLUSTER, namespace },
    ROOT_RETRY,
  );
  const howTo = [
    'Argo CD waits between sync waves only if it can tell whether an Application is healthy. Teach it that once, here or wherever you manage `argocd-cm`:',
    commands([`kubectl patch configmap argocd-cm -n ${namespace} --type merge --patch-file ${HEALTH_FILE}`]),
    'Then give Argo CD this Application, outside the output folder. It creates one for each operator. Keep its `retry`: its sync fails whenever an operator is briefly degraded.',
    commands(toYaml(root).trimEnd().split('\n')),
  ];
  const patch = { data: { 'resource.customizations.health.argoproj.io_Application': APPLICATION_HEALTH } };
  return plainBase('argocd', objects)
    .set(HEALTH_FILE, HEADER + toYaml(patch))
    .set('README.md', controllerReadme(units, 'The operators under Argo CD', howTo));
}
