/** Tells which folders of a side are installed in one cluster. */
import { posix } from 'node:path';
import { equal } from '../base/json';

export interface InFolder {
  /** Its path below the side. '.' is the side itself. */
  readonly folder: string;
  /** Given where it is known which cluster gets it. */
  readonly cluster?: string;
}

/** Two folders that give one key different values are alternatives. */
export type Claims<T> = (item: T) => readonly (readonly [key: string, value: unknown])[];

/** Folders that lie side by side share a cluster. Of alternatives, each gets a cluster of its own, with all the neighbours that it fits. */
export function clustersAmong<T extends InFolder>(items: readonly T[], claimsOf: Claims<T>): T[][] {
  const clusters: T[][] = [];
  for (const item of items) {
    if (clusters.some((cluster) => cluster.includes(item))) continue;
    const near = [item, ...items.filter((other) => other !== item && areNeighbours(other, item))];
    const members = new Set(item.cluster === undefined ? fitting(near, claimsOf) : near);
    clusters.push(items.filter((one) => members.has(one)));
  }
  return clusters;
}

export function areNeighbours(a: InFolder, b: InFolder): boolean {
  if ((a.cluster ?? b.cluster) !== undefined) return a.cluster === b.cluster;
  return a.folder !== '.' && b.folder !== '.' && posix.dirname(a.folder) === posix.dirname(b.folder);
}

/** Each item that agrees with those taken before it. */
export function fitting<T>(items: readonly T[], claimsOf: Claims<T>): T[] {
  const held = new Map<string, unknown>();
  return items.filter((item) => {
    const claims = claimsOf(item);
    if (claims.some(([key, value]) => !equal(held.get(key) ?? value, value))) return false;
    for (const [key, value] of claims) held.set(key, value);
    return true;
  });
}
