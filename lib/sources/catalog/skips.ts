/** Finds the bundles whose skipRange covers a version, without trying every range. */
import { compareVersions, type Version } from '../../base/semver/version';
import type { CatalogRange } from '../../base/semver/version-range';
import type { Bundle } from './catalog';

export interface Skip {
  readonly bundle: Bundle;
  readonly covers: CatalogRange;
}

/** A segment tree over the versions that can be asked for. Each range is listed in the few nodes that make up its spans. */
export class Skips {
  private readonly versions: Version[];
  private readonly nodes = new Map<number, number[]>();

  constructor(
    private readonly skips: readonly Skip[],
    versions: readonly Version[],
  ) {
    this.versions = versions.toSorted(compareVersions);
    const { length } = versions;
    const add = (node: number, index: number): void =>
      void (this.nodes.get(node)?.push(index) ?? this.nodes.set(node, [index]));
    skips.forEach(({ covers }, index) => {
      for (const { from, to } of covers.spans) {
        let left = length + (from ? this.countBelow(from, 0) : 0);
        let right = length + (to ? this.countBelow(to, 1) : length);
        for (; left < right; left >>= 1, right >>= 1) {
          if (left & 1) add(left++, index);
          if (right & 1) add(--right, index);
        }
      }
    });
  }

  /** In the catalog's order. A bundle that `isDone` is left out, now and in every later answer. */
  public covering(version: Version, isDone?: (bundle: Bundle) => boolean): Bundle[] {
    const lists: number[][] = [];
    for (let node = this.versions.length + this.countBelow(version, 0); node > 0; node >>= 1) {
      const listed = (this.nodes.get(node) ?? []).filter((index) => !isDone?.(this.skips[index]!.bundle));
      this.nodes.set(node, listed);
      lists.push(listed);
    }
    const found = lists
      .flat()
      .sort((a, b) => a - b)
      .map((index) => this.skips[index]!);
    return found.filter(({ covers }) => covers(version)).map(({ bundle }) => bundle);
  }

  /** How many versions are below this one; with `order` 1, below or equal to it. */
  private countBelow(version: Version, order: 0 | 1): number {
    let [low, high] = [0, this.versions.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (compareVersions(this.versions[middle]!, version) < order) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
