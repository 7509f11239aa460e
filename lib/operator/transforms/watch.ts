/** Tells the manager which namespaces to watch. */
import { ensureList, objectAt, objectsAt, stringAt, type JsonObject } from '../../manifest/json';
import { edited, isKind, nameOf, type Manifest } from '../../manifest/manifest';
import { commandLineOf, containersOf, podTemplateOf } from '../../manifest/pods';
import { mainContainerOf, requireManager } from '../infer';
import type { Transform } from '../rendering';

/** The pod annotation in which OLM gives the watched namespaces. */
export const TARGET_NAMESPACES = 'olm.targetNamespaces';

const USUAL_VARIABLE = /^(\w+_)?WATCH(ED)?_NAMESPACES?$/;
const USUAL_FLAG = /^--?watch(ed)?-namespaces?(?==|$)/;

function fieldOf(variable: JsonObject): string {
  return stringAt(variable, 'valueFrom', 'fieldRef', 'fieldPath') ?? '';
}

/** A container's variables that hold the watched namespaces. */
export function watchVariablesOf(container: JsonObject, name?: string): JsonObject[] {
  return objectsAt(container, 'env').filter((variable) =>
    name ? variable.name === name : USUAL_VARIABLE.test(String(variable.name)) || fieldOf(variable).includes(TARGET_NAMESPACES),
  );
}

function usualFlagOf(container: JsonObject): string | undefined {
  return commandLineOf(container).filter((word) => !word.includes('$(')).map((word) => USUAL_FLAG.exec(word)?.[0]).find(Boolean);
}

/** Whether a workload is told to watch some namespaces, and not all. */
export function watchesSome(workload: Manifest): boolean {
  const targets = stringAt(podTemplateOf(workload), 'metadata', 'annotations', TARGET_NAMESPACES);
  return containersOf(workload).some((container) =>
    watchVariablesOf(container).some((variable) => (fieldOf(variable).includes(TARGET_NAMESPACES) ? targets : fieldOf(variable) || (variable.value !== '*' && variable.value))) ||
    commandLineOf(container).some((word) => USUAL_FLAG.test(word) && /=[a-z0-9]/.test(word)),
  );
}

export const withWatchSetting: Transform = (objects, context) => {
  const { watchNamespaces, namespace, scope, manager, options: { watch = {} } } = context;
  const value = watchNamespaces.join(',');
  const workloads = objects.filter(podTemplateOf);
  const shown = workloads.some((workload) => containersOf(workload).some((container) => watchVariablesOf(container, watch.env).length > 0 || usualFlagOf(container)));
  const mustAdd = watch.arg !== undefined || (scope === 'namespaced' && !watch.proxy && !shown && workloads.some((workload) => isKind(workload, 'Deployment')));
  const primary = mustAdd || manager ? requireManager(objects, context, 'scope') : undefined;
  if (mustAdd && !watch.env && !watch.arg && !context.rulesRole) {
    context.warn({
      place: nameOf(primary!),
      cause: 'nothing shows that the operator honours WATCH_NAMESPACE; one that lists across the cluster will be forbidden, and stop',
      remedy: "set 'watch.env' or 'watch.arg' to what it reads, or 'watch.proxy' if it has no such setting",
    });
  }

  const update = (workload: Manifest, isPrimary: boolean): void => {
    const annotations = objectAt(podTemplateOf(workload), 'metadata', 'annotations');
    const annotated = annotations !== undefined && TARGET_NAMESPACES in annotations;
    if (annotated) annotations[TARGET_NAMESPACES] = value;
    for (const container of containersOf(workload)) {
      for (const variable of watchVariablesOf(container, watch.env)) {
        const followsOlm = annotated && fieldOf(variable).includes(TARGET_NAMESPACES);
        const ownOnly = fieldOf(variable) === 'metadata.namespace' || variable.value === namespace;
        // A helper that watches only its own namespace does so in any scope.
        if (followsOlm || (ownOnly && (value === namespace || (primary !== undefined && !isPrimary)))) continue;
        delete variable.valueFrom;
        variable.value = value;
      }
      const flag = watch.arg ? undefined : usualFlagOf(container);
      if (flag) setFlag(container, flag, value);
    }
    if (!isPrimary || !mustAdd) return;
    const container = mainContainerOf(workload)!;
    if (watch.arg) setFlag(container, watch.arg, value);
    else ensureList(container, 'env').push({ name: watch.env ?? 'WATCH_NAMESPACE', value });
  };
  const changed = new Set(workloads);
  return objects.map((object) => (changed.has(object) ? edited(object, (copy) => update(copy, object === primary)) : object));
};

/** Replaces a flag in either spelling, or adds it. An empty value removes it. */
function setFlag(container: JsonObject, flag: string, value: string): void {
  let pending = value === '' ? [] : [`${flag}=${value}`];
  for (const key of ['command', 'args']) {
    const words = container[key];
    if (!Array.isArray(words)) continue;
    for (let index = 0; index < words.length; index++) {
      if (words[index] !== flag && !String(words[index]).startsWith(`${flag}=`)) continue;
      words.splice(index, words[index] === flag ? 2 : 1, ...pending);
      index += pending.length - 1;
      pending = [];
    }
  }
  if (pending.length > 0) ensureList(container, 'args').push(...pending);
}
