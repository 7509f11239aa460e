/** Reads and sets which namespaces the manager watches. */
import { OpsynthError } from '../../../base/errors';
import { ensureList, objectAt, objectsAt, stringAt, type JsonObject } from '../../../base/json';
import { about } from '../../../kube/object/about';
import { edited, isKind, type Manifest } from '../../../kube/object/manifest';
import { roleRefOf } from '../../../kube/rbac/rules';
import { commandLineOf, containersOf, podTemplateOf } from '../../../kube/workloads/pods';
import type { WatchOptions } from '../../options/options';
import { findManagerWorkload, mainContainerOf, requireManager } from '../../pipeline/infer';
import type { Context, Transform } from '../../pipeline/rendering';

/** The pod annotation in which OLM gives the watched namespaces. */
export const TARGET_NAMESPACES = 'olm.targetNamespaces';

const USUAL_VARIABLE = /^(\w+_)?WATCH(ED)?_NAMESPACES?$/;
export const USUAL_FLAG = /^--?watch(ed)?-namespaces?$/;

function fieldOf(variable: JsonObject): string {
  return stringAt(variable, 'valueFrom', 'fieldRef', 'fieldPath') ?? '';
}

/** A container's variables that hold the watched namespaces. */
export function watchVariablesOf(container: JsonObject, name?: string): JsonObject[] {
  return objectsAt(container, 'env').filter((variable) =>
    name
      ? variable.name === name
      : USUAL_VARIABLE.test(stringAt(variable, 'name') ?? '') || fieldOf(variable).includes(TARGET_NAMESPACES),
  );
}

/** A container's flag that holds the watched namespaces, unless it only passes on such a variable. */
export function watchFlagOf(container: JsonObject, watch: WatchOptions): { flag: string; value: string } | undefined {
  const words = commandLineOf(container);
  const index = words
    .map((word) => word.split('=')[0]!)
    .findIndex((name) => (watch.arg ? name === watch.arg : USUAL_FLAG.test(name)));
  if (index === -1) return undefined;
  const [flag = '', value = words[index + 1] ?? ''] = words[index]!.split('=');
  return watchVariablesOf(container, watch.env).some(({ name }) => typeof name === 'string' && value === `$(${name})`)
    ? undefined
    : { flag, value };
}

export function hasWatchSetting(workload: Manifest, watch: WatchOptions): boolean {
  return containersOf(workload).some(
    (container) => watchVariablesOf(container, watch.env).length > 0 || watchFlagOf(container, watch),
  );
}

/** The namespaces that a workload is told to watch; none for all. One that is known only at run time is taken to be its own, `''`. */
export function watchedBy(workload: Manifest, watch: WatchOptions = {}): string[] {
  const targets = stringAt(podTemplateOf(workload), 'metadata', 'annotations', TARGET_NAMESPACES) ?? '';
  const settings = containersOf(workload).flatMap((container) => [
    ...watchVariablesOf(container, watch.env).map((variable) =>
      fieldOf(variable).includes(TARGET_NAMESPACES) ? targets : fieldOf(variable) || variable.value,
    ),
    watchFlagOf(container, watch)?.value,
  ]);
  const setting = settings.find((value) => typeof value === 'string' && value !== '' && value !== '*') as
    string | undefined;
  return setting?.split(',').map((name) => (/^[a-z0-9-]+$/.test(name.trim()) ? name.trim() : '')) ?? [];
}

/** Some operators are published with RoleBindings and an empty watch setting, for their users to complete. */
export const checkSourceWatch: Transform = (objects, context) => {
  const { watch = {} } = context.options;
  const manager = findManagerWorkload(objects, context);
  if (manager && hasWatchSetting(manager, watch) && watchedBy(manager, watch).length === 0) {
    context.warn({
      id: 'watch-exceeds-access',
      // A publisher who binds a ClusterRole in one namespace may leave the ClusterRoleBinding to the user.
      stops: !objects.some((object) => isKind(object, 'RoleBinding') && roleRefOf(object).kind === 'ClusterRole'),
      ...about(manager),
      cause:
        'the operator is set to watch every namespace, but only RoleBindings give it access to its resources, so its requests will be forbidden',
      remedy: "set 'scope' (--scope) to cluster or namespaced",
    });
  }
  return objects;
};

export const withWatchSetting: Transform = (objects, context) => {
  const {
    scope,
    warn,
    options: { watch = {} },
  } = context;
  const workloads = new Set(objects.filter(podTemplateOf));
  const known = findManagerWorkload(objects, context);
  const shown = (known ? [known] : [...workloads]).some((workload) => hasWatchSetting(workload, watch));
  const running = [...workloads].some(({ kind }) => !['Job', 'CronJob'].includes(kind));
  // OLM needs no manager to install a bundle for its own namespace: it annotates every Deployment.
  const asUnderOlm = !known && context.bundle !== undefined && !context.scopeAsked;
  const mustAdd = scope === 'namespaced' && running && !shown && !watch.proxy && !asUnderOlm;
  const primary = known ?? (mustAdd ? requireManager(objects, context, 'scope') : undefined);
  if (mustAdd && !watch.env && !watch.arg && !isWrittenHere(context)) {
    warn({
      id: 'watch-setting-unknown',
      ...about(primary!),
      cause:
        'WATCH_NAMESPACE is added, but nothing in the source shows that the operator reads it, and an operator that lists across the cluster will be forbidden',
      remedy: "set 'watch.env' or 'watch.arg' to the setting that it reads, or 'watch.proxy' if it has none",
    });
  }
  if (scope === 'cluster' && primary && !shown) {
    warn({
      id: 'watch-setting-unknown',
      ...about(primary),
      cause:
        'no variable or flag for the watched namespaces was found, so the operator may go on watching one namespace',
      remedy: "set 'watch.env' or 'watch.arg' to the setting that it reads",
    });
  }
  return objects.map((object) => {
    if (!workloads.has(object)) return object;
    return edited(object, (copy) => {
      updateSettings(copy, primary !== undefined && object !== primary, context);
      if (mustAdd && object === primary) addSetting(copy, context);
    });
  });
};

function updateSettings(
  workload: Manifest,
  isHelper: boolean,
  { watchNamespaces, namespace, options: { watch = {} } }: Context,
): void {
  const value = watchNamespaces.join(',');
  const annotations = objectAt(podTemplateOf(workload), 'metadata', 'annotations');
  const annotated = annotations !== undefined && TARGET_NAMESPACES in annotations;
  if (annotated) annotations[TARGET_NAMESPACES] = value;
  // A helper that watches only its own namespace does so in any scope.
  const ownStays = isHelper || value === namespace;
  for (const container of containersOf(workload)) {
    const flag = isHelper && watch.arg ? undefined : watchFlagOf(container, watch);
    if (flag && !(ownStays && flag.value === namespace)) setFlag(container, flag.flag, value);
    for (const variable of watchVariablesOf(container, watch.env)) {
      const ownOnly = fieldOf(variable) === 'metadata.namespace' || variable.value === namespace;
      if ((annotated && fieldOf(variable).includes(TARGET_NAMESPACES)) || (ownOnly && ownStays)) continue;
      delete variable.valueFrom;
      variable.value = value;
    }
  }
}

/** The author of such a manager is told to read the variable. */
function isWrittenHere({ rulesRole, parts }: Context): boolean {
  return Boolean(rulesRole ?? parts.manager);
}

function addSetting(workload: Manifest, context: Context): void {
  const [{ watch = {} }, value] = [context.options, context.watchNamespaces.join(',')];
  const container = mainContainerOf(workload);
  if (!container) throw new OpsynthError(about(workload), 'it has no container', 'add one');
  // The downward API needs no rewriting when an overlay or Helm chooses the namespace.
  const isOwn = isWrittenHere(context) && value === workload.metadata.namespace;
  const source = isOwn ? { valueFrom: { fieldRef: { fieldPath: 'metadata.namespace' } } } : { value };
  if (!watch.arg) return void ensureList(container, 'env').push({ name: watch.env ?? 'WATCH_NAMESPACE', ...source });
  const [program = '', option] = commandLineOf(container);
  if (/(^|\/)(ba|da|a|z)?sh$/.test(program) && /^-\w*c$/.test(option ?? '')) {
    throw new OpsynthError(
      about(workload),
      `a shell starts the manager, so '${watch.arg}' would not reach it`,
      "use 'watch.env', and pass that variable on in the script with 'podTemplate'",
    );
  }
  ensureList(container, 'args').push(`${watch.arg}=${value}`);
}

/** Replaces a flag, in either spelling and however often it is given. An empty value removes it. */
function setFlag(container: JsonObject, flag: string, value: string): void {
  let pending = value === '' ? [] : [`${flag}=${value}`];
  for (const words of [container.command, container.args].filter(Array.isArray)) {
    for (let index = 0; index < words.length; index++) {
      if (words[index] !== flag && !String(words[index]).startsWith(`${flag}=`)) continue;
      words.splice(index, words[index] === flag ? 2 : 1, ...pending);
      index += pending.length - 1;
      pending = [];
    }
  }
}
