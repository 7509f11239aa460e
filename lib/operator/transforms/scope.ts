/** Changes an install's scope: its RBAC, its watch setting and the reach of its webhooks, together. */
import { at } from '../../manifest/json';
import { isCrd, isKind, nameOf, type Manifest } from '../../manifest/manifest';
import { podSpecOf, serviceAccountOf } from '../../manifest/pods';
import { isBinding, subjectsOf } from '../../manifest/rbac';
import type { Scope } from '../options';
import type { BundleInfo, InstallMode } from '../props';
import type { ContainerPlace, Context, Transform } from '../rendering';
import { narrowRbac } from './rbac-narrow';
import { spreadRoles, widenRbac } from './rbac-widen';
import { watchesSome, withWatchSetting } from './watch';
import { narrowWebhooks, widenWebhooks } from './webhook-reach';

/** The scope that a source is written for. */
export function inferScope(objects: readonly Manifest[], bundle: BundleInfo | undefined, manager: ContainerPlace | undefined): Scope {
  if (bundle) return bundle.installModes.includes('AllNamespaces') ? 'cluster' : 'namespaced';
  const workloads = objects.filter((object) => podSpecOf(object) && (!manager || object.metadata.name === manager.deployment));
  if (manager && workloads.some(watchesSome)) return 'namespaced';
  const accounts = new Set(workloads.map(serviceAccountOf));
  const bindings = objects.filter((object) => isBinding(object) && subjectsOf(object).some(({ kind, name }) => kind === 'ServiceAccount' && accounts.has(name)));
  return bindings.length > 0 && !bindings.some((binding) => isKind(binding, 'ClusterRoleBinding')) ? 'namespaced' : 'cluster';
}

export const withScope: Transform = (objects, context) => {
  const { scope, sourceScope, scopeAsked, bundle } = context;
  if (bundle) checkInstallMode(bundle, context);
  let steps: Transform[] = [];
  if (scope === 'namespaced' && (scopeAsked || bundle)) {
    steps = [...(sourceScope === 'namespaced' && !bundle ? [spreadRoles] : []), narrowRbac, withWatchSetting, narrowWebhooks, warnOfSingleOwners];
  } else if (scope === 'cluster' && sourceScope === 'namespaced') {
    steps = bundle ? [withWatchSetting] : [widenRbac, withWatchSetting, widenWebhooks];
  }
  return steps.reduce((before, step) => step(before, context), objects);
};

function checkInstallMode({ name, installModes }: BundleInfo, { watchNamespaces, namespace, warn }: Context): void {
  const own: InstallMode[] = watchNamespaces.includes(namespace) ? ['OwnNamespace'] : [];
  const needed: InstallMode[] = watchNamespaces.length === 0 ? ['AllNamespaces'] : watchNamespaces.length > 1 ? ['MultiNamespace', ...own] : own[0] ? own : ['SingleNamespace'];
  const missing = needed.filter((mode) => !installModes.includes(mode));
  if (missing.length === 0) return;
  warn({
    place: `ClusterServiceVersion/${name}`,
    cause: `it does not support the install mode ${missing.join(' or ')}, so OLM would refuse this install and the operator may not work`,
    remedy: `its authors support ${installModes.join(', ')}: choose 'scope' and 'watch.namespaces' to match, or test it well`,
  });
}

const warnOfSingleOwners: Transform = (objects, { warn }) => {
  for (const object of objects) {
    const converts = isCrd(object) && at(object, 'spec', 'conversion', 'strategy') === 'Webhook';
    if (!converts && !isKind(object, 'APIService')) continue;
    const cause = `${converts ? 'its conversion webhook' : 'an APIService'} can have only one owner: it serves the whole cluster from the install that was applied last`;
    warn({ place: nameOf(object), cause, remedy: 'let one install own it, and keep that one for as long as any other exists' });
  }
  return objects;
};
