/** Decides which installs of a side are verified together, on one API server. */
import { identityOf, type Manifest } from '../../kube/object/manifest';
import { areNeighbours, clustersAmong, fitting, type InFolder } from '../../review/clusters';

interface Install extends InFolder {
  readonly objects: readonly Manifest[];
}

/**
 * Folders that lie side by side share a cluster, as the operators of one environment do. Two that hold the same object
 * with different content are alternatives, so each gets a cluster of its own, with all the neighbours that it fits.
 */
export function clustersOf<T extends Install>(installs: readonly T[]): T[][] {
  return clustersAmong(installs, contentsOf);
}

/**
 * What a cluster held before an upgrade: the old folders of the same names, and those that are gone but had one of its
 * objects or lay beside it. An object that moves to another folder is still updated, not created.
 */
export function formerInstalls<T extends Install>(
  cluster: readonly T[],
  before: readonly T[],
  after: readonly T[],
): T[] {
  const identities = new Set(cluster.flatMap(({ objects }) => objects.map(identityOf)));
  const same = before.filter((old) => cluster.some(({ folder }) => folder === old.folder));
  const gone = before.filter((old) => !after.some(({ folder }) => folder === old.folder));
  const related = gone.filter(
    (old) =>
      (after.length === 1 && before.length === 1) ||
      areNeighbours(old, cluster[0]!) ||
      (same.length === 0 && old.objects.some((object) => identities.has(identityOf(object)))),
  );
  return [...same, ...fitting([...same, ...related], contentsOf).filter((old) => !same.includes(old))];
}

function contentsOf({ objects }: Install): [string, Manifest][] {
  return objects.map((object) => [identityOf(object), object]);
}
