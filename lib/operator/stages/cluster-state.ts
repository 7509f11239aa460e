import { at, formatPath, isObject, type Path } from '../../base/json';
import { listed } from '../../base/words';
import { about } from '../../kube/object/about';
import { allocationsOf, isMadeByCluster, recordsOf } from '../../kube/object/cluster-state';
import { edited, type Manifest } from '../../kube/object/manifest';
import type { SourceStage } from '../pipeline/rendering';

/** Lets the output of `kubectl get -o yaml` be a source. */
export const withoutClusterState: SourceStage = (objects, warn) => {
  const uids = new Set(objects.flatMap(({ metadata }) => metadata.uid ?? []));
  return objects.flatMap((object) => {
    const report = (cause: string, remedy: string): void =>
      warn({ id: 'cluster-state-dropped', ...about(object), cause, remedy });
    if (isMadeByCluster(object, uids)) {
      report('this exported object is left out, because a controller creates it', 'remove it from the source');
      return [];
    }
    const allocations = allocationsOf(object);
    if (allocations.length > 0) {
      report(
        `values that the cluster it was exported from chose are left out (${listed(allocations.map(formatPath), 4)})`,
        'if you chose one of them yourself, set it again with a patch',
      );
    }
    const paths = [...recordsOf(object), ...allocations].filter((path) => at(object, ...path) !== undefined);
    // From the last, so that removing an item leaves the indexes of those before it.
    return paths.length === 0
      ? object
      : edited(object, (copy) => paths.toReversed().forEach((path) => remove(copy, path)));
  });
};

/** Removes a list or a mapping of metadata with its last entry. */
function remove(object: Manifest, path: Path): void {
  const [parent, key] = [at(object, ...path.slice(0, -1)), path.at(-1)!];
  if (Array.isArray(parent)) parent.splice(Number(key), 1);
  else if (isObject(parent)) delete parent[key];
  if (path.length === 3 && path[0] === 'metadata' && Object.keys(parent ?? {}).length === 0) {
    remove(object, path.slice(0, -1));
  }
}
