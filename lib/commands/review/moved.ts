import { posix } from 'node:path';
import { groupBy } from '../../base/json';
import { SHARED_FOLDER } from '../../folder/layout';
import { identityOf, isCrd, isKind, type Manifest } from '../../kube/object/manifest';
import type { Part } from './parts';

/**
 * A CRD or a Namespace that goes from one folder of a cluster to another, such as `_shared`, stays in the cluster, since
 * neither is ever pruned. So on the old side it is put into its new folder, where it is compared and not reported as deleted.
 */
export function withSharedMoved(before: readonly Part[], after: readonly Part[]): [Part[], readonly Part[]] {
  const keyOf = ({ folder }: Part, object: Manifest): string => `${posix.dirname(folder)} ${identityOf(object)}`;
  const keptIn = (parts: readonly Part[]): Map<string, { part: Part; object: Manifest }[]> =>
    groupBy(
      parts.flatMap((part) =>
        part.objects
          .filter((one) => part.folder !== '.' && (isCrd(one) || isKind(one, 'Namespace')))
          .map((object) => ({ part, object })),
      ),
      ({ part, object }) => keyOf(part, object),
    );
  const [olds, news] = [keptIn(before), keptIn(after)];
  const parts = new Map(before.map((part) => [part.folder, { ...part, objects: [...part.objects] }]));
  for (const [key, [old, ...others]] of olds) {
    const [next, ...more] = news.get(key) ?? [];
    // Folders that lie side by side may be alternatives, each for a cluster of its own. Only `_shared` shows that they are not.
    const isShared = [old, next].some((one) => one && posix.basename(one.part.folder) === SHARED_FOLDER);
    if (!old || !next || !isShared || others.length + more.length > 0 || old.part.folder === next.part.folder) continue;
    const from = parts.get(old.part.folder)!;
    from.objects = from.objects.filter((one) => one !== old.object);
    if (!parts.has(next.part.folder)) parts.set(next.part.folder, { ...next.part, objects: [] });
    parts.get(next.part.folder)!.objects.push(old.object);
  }
  return [[...parts.values()], after];
}
