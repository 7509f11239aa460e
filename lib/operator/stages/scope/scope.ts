/** Changes an install's scope: its RBAC, its watch setting and the reach of its webhooks, together. */
import { about, aboutNamed } from '../../../kube/object/about';
import { annotate, annotationOf, edited, isCrd, isKind, type Manifest } from '../../../kube/object/manifest';
import { AccessSet } from '../../../kube/rbac/access';
import { AUTH_DELEGATOR } from '../../../kube/rbac/built-in';
import { isBinding, roleRefOf, Roles, subjectsOf } from '../../../kube/rbac/rules';
import { convertsByWebhook } from '../../../kube/schema/crds';
import { resourceOfCrd } from '../../../kube/schema/resources';
import { serviceAccountOf } from '../../../kube/workloads/pods';
import type { BundleInfo, InstallMode } from '../../construct/props';
import type { Scope, WatchOptions } from '../../options/options';
import type { Context, Transform } from '../../pipeline/rendering';
import { INJECT_FROM } from '../certificates';
import { narrowRbac } from './rbac-narrow';
import { spreadRoles, widenRbac } from './rbac-widen';
import { checkSourceWatch, watchedBy, withWatchSetting } from './watch';
import { narrowWebhooks, widenWebhooks } from './webhook-reach';

/** The scope that a source is written for, and the namespaces that it watches, with `''` for its own. */
export function inferScope(
  objects: readonly Manifest[],
  bundle: BundleInfo | undefined,
  manager: Manifest | undefined,
  watch?: WatchOptions,
): { scope: Scope; watched: string[] } {
  if (bundle) return { scope: bundle.installModes.includes('AllNamespaces') ? 'cluster' : 'namespaced', watched: [] };
  const watched = manager ? watchedBy(manager, watch) : [];
  const accounts = new Set((manager ? [manager] : objects).map(serviceAccountOf));
  const bindings = objects.filter(
    (object) =>
      isBinding(object) && subjectsOf(object).some(({ kind, name }) => kind === 'ServiceAccount' && accounts.has(name)),
  );
  if (watched.length > 0) return { scope: 'namespaced', watched };
  const forOwnKinds = givingOwnKinds(bindings, objects);
  const telling = forOwnKinds.length > 0 ? forOwnKinds : bindings;
  if (telling.length === 0 || telling.some((binding) => isKind(binding, 'ClusterRoleBinding'))) {
    return { scope: 'cluster', watched };
  }
  return { scope: 'namespaced', watched: forOwnKinds.map(({ metadata }) => metadata.namespace ?? '') };
}

/** The bindings that may let the manager list its own resources. Others, such as one for nodes, say nothing of its scope. */
function givingOwnKinds(bindings: readonly Manifest[], objects: readonly Manifest[]): Manifest[] {
  const roles = new Roles(objects);
  const own = objects
    .filter(isCrd)
    .map(resourceOfCrd)
    .filter(({ namespaced }) => namespaced);
  return bindings.filter((binding) => {
    const role = roles.boundBy(binding);
    if (!role) return isKind(binding, 'ClusterRoleBinding') && roleRefOf(binding).name !== AUTH_DELEGATOR;
    const access = AccessSet.of(roles.rules(role));
    return own.some(({ group, plural }) => access.can('list', group, plural));
  });
}

export const withScope: Transform = (objects, context) => {
  const { scope, sourceScope, scopeAsked, bundle } = context;
  if (bundle) checkInstallMode(bundle, context);
  let steps: Transform[] = [];
  if (scope === 'namespaced' && (scopeAsked || bundle)) {
    steps = [
      ...(sourceScope === 'namespaced' && !bundle ? [spreadRoles] : []),
      narrowRbac,
      withWatchSetting,
      narrowWebhooks,
      settleSharedObjects,
      checkGrants,
    ];
  } else if (scope === 'cluster' && sourceScope === 'namespaced') {
    steps = bundle ? [withWatchSetting] : [widenRbac, withWatchSetting, widenWebhooks, checkGrants];
  } else if (scope === 'namespaced') {
    steps = [checkSourceWatch];
  }
  return steps.reduce((before, step) => step(before, context), objects);
};

function checkInstallMode({ name, installModes }: BundleInfo, { watchNamespaces, namespace, warn }: Context): void {
  const own: InstallMode[] = watchNamespaces.includes(namespace) ? ['OwnNamespace'] : [];
  const needed: InstallMode[] =
    watchNamespaces.length === 0
      ? ['AllNamespaces']
      : watchNamespaces.length > 1
        ? ['MultiNamespace', ...own]
        : own[0]
          ? own
          : ['SingleNamespace'];
  const missing = needed.filter((mode) => !installModes.includes(mode));
  if (missing.length === 0) return;
  warn({
    id: 'install-mode-unsupported',
    ...aboutNamed('ClusterServiceVersion', name),
    cause: `the bundle does not support the install mode ${missing.join(' or ')}, so OLM would refuse this install and the operator may not work`,
    remedy: `it supports ${installModes.join(', ')}, so choose 'scope' and 'watch.namespaces' to match, or test it well`,
  });
}

/** All installs share the CRDs and APIServices, so what these say of one install's namespace is a conflict. */
const settleSharedObjects: Transform = (objects, { warn }) =>
  objects.map((object) => {
    const place = about(object);
    const converts = isCrd(object) && convertsByWebhook(object);
    if (converts || isKind(object, 'APIService')) {
      warn({
        id: 'shared-object-one-owner',
        ...place,
        cause: `${converts ? "this CRD's conversion webhook" : 'this APIService'} can point at only one Service, so the install that was applied last serves the whole cluster`,
        remedy: 'let one install own it, and keep that install for as long as any other exists',
      });
    } else if (/^(Validating|Mutating)AdmissionPolicyBinding$/.test(object.kind)) {
      warn({
        id: 'policy-not-narrowed',
        ...place,
        cause: 'this admission policy binding applies to every namespace, and all installs share it',
        remedy: "narrow its 'matchResources' with a patch, or let one install own it",
      });
    } else if (isCrd(object) && annotationOf(object, INJECT_FROM) !== undefined) {
      // With no conversion webhook, nothing uses the CA.
      return edited(object, (copy) => annotate(copy, INJECT_FROM, undefined));
    }
    return object;
  });

/** Warns where the bindings and the watched namespaces do not agree. */
const checkGrants: Transform = (objects, { namespace, watchNamespaces, sourceWatched, warn }) => {
  const bindings = objects.filter(isBinding);
  const bound = new Set(bindings.map(({ metadata }) => metadata.namespace));
  for (const watched of watchNamespaces.filter(
    (one) => bindings.length > 0 && one !== namespace && !bound.has(one) && !bound.has(undefined),
  )) {
    warn({
      id: 'watched-without-access',
      stops: true,
      ...aboutNamed('Namespace', watched),
      cause: 'the operator watches this namespace, but no RoleBinding gives it access there',
      remedy: "set 'watch.env' or 'watch.arg' to the setting that the source uses, or add a RoleBinding",
    });
  }
  const left = sourceWatched.filter((one) => one !== namespace && !watchNamespaces.includes(one));
  for (const binding of bindings.filter(({ metadata }) => left.includes(metadata.namespace ?? ''))) {
    warn({
      id: 'binding-not-watched',
      ...about(binding),
      cause: 'this RoleBinding gives access in a namespace that the operator is not set to watch',
      remedy: "leave it out with 'exclude', or add its namespace to 'watch.namespaces'",
    });
  }
  return objects;
};
