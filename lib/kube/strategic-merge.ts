/** Kubernetes' strategic merge, for the fields of a PodTemplateSpec. */
import { OpsynthError } from '../base/errors';
import { at, clone, formatPath, isObject, setKey, type JsonObject, type Path } from '../base/json';

/** The lists that merge, by the key that identifies an item. Any other list is replaced whole. */
const MERGE_KEYS = new Map([
  ['containers', 'name'],
  ['initContainers', 'name'],
  ['ephemeralContainers', 'name'],
  ['env', 'name'],
  ['volumes', 'name'],
  ['volumeMounts', 'mountPath'],
  ['volumeDevices', 'devicePath'],
  ['ports', 'containerPort'],
  ['imagePullSecrets', 'name'],
  ['hostAliases', 'ip'],
  ['topologySpreadConstraints', 'topologyKey'],
  ['schedulingGates', 'name'],
  ['resourceClaims', 'name'],
]);
const HANDLERS = ['exec', 'httpGet', 'tcpSocket', 'grpc', 'sleep'];

/** The fields of a mapping of which only one may be set. Kubernetes would merge them into something that it then refuses. */
function alternativesIn(path: Path, target: JsonObject, patch: JsonObject): string[] {
  const [list, last] = [path.at(-2), path.at(-1)];
  if (list === 'env') return ['value', 'valueFrom'];
  if (list === 'volumes' || last === 'valueFrom') {
    return [...Object.keys(target), ...Object.keys(patch)].filter((key) => key !== 'name');
  }
  return /Probe$|^(preStop|postStart)$/.test(String(last)) ? HANDLERS : [];
}

/** A new value: `target` with `patch` merged in. New list items go last, so that the first container stays first. */
export function strategicMerge(target: unknown, patch: unknown, place: string, path: Path = []): unknown {
  if (Array.isArray(patch)) return mergeList(Array.isArray(target) ? target : [], patch, place, path);
  if (!isObject(patch)) return patch;
  const { $patch: directive, ...fields } = patch;
  if (directive !== undefined && !['delete', 'replace', 'merge'].includes(directive as string)) {
    throw new OpsynthError(
      `${place}.${formatPath(path)}`,
      `'$patch: ${String(directive)}' is not a directive`,
      "use 'delete' or 'replace'",
    );
  }
  if (directive === 'delete') return null;
  const result = isObject(target) && directive !== 'replace' ? clone(target) : {};
  const alternatives = alternativesIn(path, result, fields);
  if (alternatives.some((key) => at(fields, key) != null)) {
    for (const key of alternatives) if (!(key in fields)) delete result[key];
  }
  for (const [key, value] of Object.entries(fields)) {
    if (value === undefined) continue;
    const merged = strategicMerge(at(result, key), value, place, [...path, key]);
    if (merged === null) delete result[key];
    else setKey(result, key, merged);
  }
  return result;
}

function mergeList(target: readonly unknown[], patch: readonly unknown[], place: string, path: Path): unknown[] {
  const key = MERGE_KEYS.get(String(path.at(-1)));
  const isReplace = (item: unknown): boolean =>
    isObject(item) && item.$patch === 'replace' && Object.keys(item).length === 1;
  if (!key) return clone(patch.filter((item) => !isReplace(item)));
  const result = patch.some(isReplace) ? [] : [...target];
  patch.forEach((item, index) => {
    if (isReplace(item)) return;
    const where = [...path, index];
    if (at(item, key) == null) {
      throw new OpsynthError(
        `${place}.${formatPath(where)}`,
        `the item has no '${key}', which this list merges by`,
        'add it',
      );
    }
    const protocol = (port: unknown): unknown => at(port, 'protocol') ?? 'TCP';
    const found = result.findIndex(
      (old) =>
        at(old, key) === at(item, key) && (at(item, 'protocol') === undefined || protocol(old) === protocol(item)),
    );
    const merged = strategicMerge(result[found], item, place, where);
    if (merged === null && found === -1) {
      throw new OpsynthError(
        `${place}.${formatPath(where)}`,
        `there is no item '${String(at(item, key))}' to delete`,
        'correct its name, or remove this one',
      );
    }
    if (found !== -1) return void result.splice(found, 1, ...(merged === null ? [] : [merged]));
    // A variable can refer only to those before it, so a new one keeps its place ahead of those that the patch lists after it.
    const later =
      path.at(-1) === 'env'
        ? result.findIndex((old) => patch.slice(index + 1).some((next) => at(next, key) === at(old, key)))
        : -1;
    result.splice(later === -1 ? result.length : later, 0, merged);
  });
  return result;
}
