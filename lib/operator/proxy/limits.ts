/** What the watch proxy cannot do, as far as the objects show it. */
import { atOption, OpsynthError } from '../../base/errors';
import { at, objectsAt, stringsAt, type JsonObject } from '../../base/json';
import { listed } from '../../base/words';
import { about } from '../../kube/object/about';
import { isCrd, isKind, type Manifest } from '../../kube/object/manifest';
import { allows } from '../../kube/rbac/access';
import { bindsAccount, isBinding, Roles, type PolicyRule } from '../../kube/rbac/rules';
import { resourceOfCrd } from '../../kube/schema/resources';
import { commandLineOf, containersOf, podSpecOf, serviceAccountOf } from '../../kube/workloads/pods';
import { mainContainerOf } from '../pipeline/infer';
import type { Context } from '../pipeline/rendering';
import { patchesOfManager } from '../stages/pods/manager-patches';
import { watchedBy } from '../stages/scope/watch';

export const ACCOUNT_FOLDER = '/var/run/secrets/kubernetes.io/serviceaccount';

/** The mounts with which a container gets its token, where the pod does not leave that to Kubernetes. */
export function accountMountsOf(container: JsonObject): JsonObject[] {
  return objectsAt(container, 'volumeMounts').filter(({ mountPath }) =>
    `${String(mountPath)}/`.startsWith(`${ACCOUNT_FOLDER}/`),
  );
}

export function checkOneNamespace({ watchNamespaces }: Context): void {
  if (watchNamespaces.length <= 1) return;
  const cause = `the proxy confines a manager to one namespace, and 'watch.namespaces' has ${listed(watchNamespaces)}`;
  throw new OpsynthError(
    atOption('watch', 'proxy'),
    cause,
    "install the operator once for each, or use 'watch.env' or 'watch.arg' if it has such a setting",
  );
}

export function checkLimits(manager: Manifest, objects: readonly Manifest[], context: Context, name: string): void {
  checkOneNamespace(context);
  checkPod(manager, objects, context, name);
  checkClusterKinds(objects, context);
  for (const other of objects.filter(
    (object) => isKind(object, 'Deployment') && object !== manager && watchedBy(object).length === 0,
  )) {
    if (
      !rulesOfPod(other, objects).some((rule) =>
        stringsAt(rule, 'verbs').some((verb) => verb === 'watch' || verb === '*'),
      )
    ) {
      continue;
    }
    context.warn({
      id: 'proxy-misses-deployment',
      ...about(other),
      cause: `only ${manager.metadata.name} gets the watch proxy, so this Deployment is forbidden to list or watch across the cluster`,
      remedy: "if it does either, give it a watch setting of its own under 'deployments'",
    });
  }
}

function checkPod(manager: Manifest, objects: readonly Manifest[], { options }: Context, name: string): void {
  const fail = (cause: string, remedy: string): OpsynthError => new OpsynthError(about(manager), cause, remedy);
  const container = mainContainerOf(manager)!;
  const patches = patchesOfManager(options, manager).map(({ spec }) => spec);
  const setting = (key: string): unknown =>
    [...patches, podSpecOf(manager)].map((spec) => at(spec, key)).find((value) => value !== undefined);
  if (setting('hostNetwork') === true) {
    throw fail(
      "on the host's network, 'watch.proxy' would lend the pod's token to every process of the node",
      "turn 'hostNetwork' off, or use 'watch.env'",
    );
  }
  const ownConfig = commandLineOf(container)
    .find((word) => /^--?(kube-?config|master)(=.|$)/.test(word))
    ?.split('=')[0];
  if (ownConfig ?? objectsAt(container, 'env').some((variable) => variable.name === 'KUBECONFIG')) {
    throw fail(
      `its ${ownConfig ?? 'KUBECONFIG'} chooses the API server, so 'watch.proxy' cannot`,
      "remove that from the source, or use 'watch.env'",
    );
  }
  const { namespace } = manager.metadata;
  const account = objects.find(
    (one) =>
      isKind(one, 'ServiceAccount') &&
      one.metadata.name === serviceAccountOf(manager) &&
      one.metadata.namespace === namespace,
  );
  if (
    (setting('automountServiceAccountToken') ?? account?.automountServiceAccountToken) === false &&
    accountMountsOf(container).length === 0
  ) {
    throw fail(
      "its pod has no ServiceAccount token for 'watch.proxy' to use",
      "set 'automountServiceAccountToken: true' with 'podTemplate'",
    );
  }
  if ([...containersOf(manager), ...objectsAt(podSpecOf(manager), 'volumes')].some((one) => one.name === name)) {
    throw fail(
      `it has a container or volume called '${name}', which 'watch.proxy' needs for its own`,
      'rename it in the source',
    );
  }
}

/** A manager watches its own kinds. Its other grants on cluster-scoped kinds may never be used, so losing those is only a warning. */
function checkClusterKinds(objects: readonly Manifest[], { keepClusterRules, warn }: Context): void {
  const kinds = objects
    .filter(isCrd)
    .map(resourceOfCrd)
    .filter(({ namespaced }) => !namespaced);
  if (kinds.length === 0) return;
  const granted = rulesBoundBy(
    objects.filter((object) => isKind(object, 'ClusterRoleBinding')),
    objects,
  );
  const concerned = keepClusterRules
    ? kinds.filter(({ group, plural }) => allows(granted, 'list', group, plural))
    : kinds;
  if (concerned.length === 0) return;
  const cause = `the proxy cannot confine cluster-scoped kinds (${listed(
    concerned.map(({ kind }) => kind),
    4,
  )})`;
  if (keepClusterRules) {
    return warn({
      id: 'proxy-cluster-kinds',
      ...atOption('watch', 'proxy'),
      cause: `${cause}, so every install sees all objects of those kinds`,
      remedy: 'let only one install manage them',
    });
  }
  const remedy =
    "set 'keepClusterRules' (--keep-cluster-rules), or leave them out with 'crds.include' if the manager runs without them";
  throw new OpsynthError(atOption('watch', 'proxy'), `${cause}, and no Role lets the manager watch them`, remedy);
}

function rulesOfPod(workload: Manifest, objects: readonly Manifest[]): PolicyRule[] {
  const account = serviceAccountOf(workload)!;
  return rulesBoundBy(
    objects.filter((object) => isBinding(object) && bindsAccount(object, workload.metadata.namespace, account)),
    objects,
  );
}

function rulesBoundBy(bindings: readonly Manifest[], objects: readonly Manifest[]): PolicyRule[] {
  const roles = new Roles(objects);
  return bindings.flatMap((binding) => roles.boundBy(binding) ?? []).flatMap((role) => roles.rules(role));
}
