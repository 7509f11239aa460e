/** The install modes that are true of an operator. */
import { atOption, OpsynthError } from '../../../base/errors';
import { canonicalJson, objectsAt, unique } from '../../../base/json';
import { aboutNamed } from '../../../kube/object/about';
import { isBinding, isRole } from '../../../kube/rbac/rules';
import { commandLineOf, containersOf } from '../../../kube/workloads/pods';
import type { InstallMode } from '../../../operator/construct/props';
import { TARGET_NAMESPACES, USUAL_FLAG, watchVariablesOf } from '../../../operator/stages/scope/watch';
import { readsTargets } from './deployments';
import type { BundleDraft } from './draft';
import { WATCHED } from './views';

/** From the narrowest to the widest. */
export const INSTALL_MODES: readonly InstallMode[] = [
  'OwnNamespace',
  'SingleNamespace',
  'MultiNamespace',
  'AllNamespaces',
];

/** Whether a source bundle is installed as it is published, so that its authors' modes and wiring stand. */
export function isAsPublished({ views: { built } }: BundleDraft): boolean {
  const { scope, watch = {} } = built.options;
  return (
    built.bundle !== undefined &&
    scope === undefined &&
    !watch.env &&
    !watch.arg &&
    !watch.proxy &&
    !watch.namespaces?.length
  );
}

export function chooseInstallModes(draft: BundleDraft): InstallMode[] {
  const { installModes } = draft.options;
  if (installModes?.length === 0) {
    throw new OpsynthError(
      atOption('outputs', 'olm', 'installModes'),
      'the list is empty',
      `name some of ${INSTALL_MODES.join(', ')}`,
    );
  }
  if (installModes) return unique(installModes);
  if (isAsPublished(draft)) return publishedModes(draft);
  const { scope, watchNamespaces, namespace, options, bundle } = draft.views.built;
  const settings = watchSettingsOf(draft);
  const several = watchNamespaces.length > 1 || settings.some((name) => /namespaces$/i.test(name));
  // In a namespace that it only watches, OLM makes roles and bindings and nothing else.
  const furnishes = draft.views.watching?.objects.some(
    (object) => object.metadata.namespace === WATCHED && !isRole(object) && !isBinding(object),
  );
  const { env, arg, proxy } = options.watch ?? {};
  const possible = settings.length === 0 ? [] : INSTALL_MODES.slice(0, furnishes ? 1 : several && !proxy ? 3 : 2);
  // A bundle's authors know better than a variable's name.
  const narrow = possible.filter((mode) => !bundle || env || arg || proxy || bundle.installModes.includes(mode));
  if (scope === 'cluster') return [...narrow, 'AllNamespaces'];
  const built: InstallMode =
    watchNamespaces.length > 1
      ? 'MultiNamespace'
      : watchNamespaces[0] === namespace
        ? 'OwnNamespace'
        : 'SingleNamespace';
  return unique([...narrow, ...(watchNamespaces.includes(namespace) ? ['OwnNamespace' as const] : []), built]);
}

/** The variables and flags through which the manager is known to take the namespaces that it watches. */
function watchSettingsOf(draft: BundleDraft): string[] {
  const { views } = draft;
  const { watch = {} } = views.built.options;
  if (!views.watching) return [];
  const told = [...draft.deployments.keys()]
    .flatMap((deployment) => views.whenWatching(deployment) ?? [])
    .flatMap(containersOf);
  const variables = told
    .flatMap((container) => objectsAt(container, 'env'))
    .filter((variable) => [WATCHED, TARGET_NAMESPACES].some((sign) => canonicalJson(variable).includes(sign)));
  const flags = told
    .flatMap(commandLineOf)
    .filter((word) => word.includes(WATCHED))
    .map((word) => word.split('=')[0]!);
  const names = variables.map(({ name }) => String(name));
  if (watch.env ?? watch.arg ?? (watch.proxy && views.built.scope === 'namespaced')) return [...names, ...flags];
  // A namespaced install sets a variable in hope. One that the cluster-wide install has too comes from the operator's authors.
  const wide = views.built.scope === 'cluster' ? views.built : views.variant({ scope: 'cluster' });
  const known = new Set(
    (wide?.objects ?? [])
      .flatMap(containersOf)
      .flatMap((container) => watchVariablesOf(container))
      .map(({ name }) => name),
  );
  const usual = (flag: string): boolean =>
    USUAL_FLAG.test(flag) && (views.built.scope === 'namespaced' || !watch.proxy);
  return [...names.filter((name) => known.has(name)), ...flags.filter(usual)];
}

function publishedModes(draft: BundleDraft): InstallMode[] {
  const { name, installModes } = draft.views.built.bundle!;
  const deployments = [...draft.deployments.keys()];
  if (deployments.length === 0 || deployments.some(readsTargets)) return [...installModes];
  // With no word from OLM, a manager watches what it always watches: everything, or its own namespace.
  const seesOwn = deployments
    .flatMap(containersOf)
    .flatMap((container) => watchVariablesOf(container))
    .some((variable) => variable.valueFrom);
  const kept = installModes.filter(
    (mode) =>
      draft.options.releasedModes.includes(mode) ||
      mode === 'AllNamespaces' ||
      (mode === 'OwnNamespace' && (seesOwn || !installModes.includes('AllNamespaces'))),
  );
  if (kept.length === 0 || kept.length === installModes.length) return [...installModes];
  draft.warnings.push({
    id: 'olm-install-mode-unsupported',
    ...aboutNamed('ClusterServiceVersion', name),
    cause: `its pods never read the annotation olm.targetNamespaces, so the bundle does not support ${installModes.filter((mode) => !kept.includes(mode)).join(', ')}`,
    remedy:
      "set 'watch.env' or 'watch.arg' to the manager's setting for watched namespaces, or list the modes in 'outputs.olm.installModes'",
  });
  return kept;
}
