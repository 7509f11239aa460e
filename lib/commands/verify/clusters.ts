/** Decides which installs of a side are verified together, on one API server. */
import { posix } from 'node:path';
import { equal } from '../../base/json';
import { identityOf, type Manifest } from '../../kube/object/manifest';

interface Install {
  /** Its path below the side. '.' is the side itself. */
  readonly folder: string;
  readonly objects: readonly Manifest[];
}

/**
 * Folders that lie side by side share a cluster, as the operators of one environment do. Two that hold the same object
 * with different content are alternatives, so each gets a cluster of its own, with all the neighbours that it fits.
 */
export function clustersOf<T extends Install>(installs: readonly T[]): T[][] {
  const clusters: T[][] = [];
  for (const install of installs) {
    if (clusters.some((cluster) => cluster.includes(install))) continue;
    const members = fitting([
      install,
      ...installs.filter((other) => other !== install && areNeighbours(other, install)),
    ]);
    clusters.push(installs.filter((one) => members.includes(one)));
  }
  return clusters;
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
  return [...same, ...fitting([...same, ...related]).filter((old) => !same.includes(old))];
}

function areNeighbours(a: Install, b: Install): boolean {
  return a.folder !== '.' && b.folder !== '.' && posix.dirname(a.folder) === posix.dirname(b.folder);
}

/** Each install that agrees with those taken before it. */
function fitting<T extends Install>(installs: readonly T[]): T[] {
  const held = new Map<string, Manifest>();
  return installs.filter(({ objects }) => {
    if (objects.some((object) => !equal(held.get(identityOf(object)) ?? object, object))) return false;
    for (const object of objects) held.set(identityOf(object), object);
    return true;
  });
}
