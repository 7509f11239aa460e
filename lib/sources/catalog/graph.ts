/** One package across catalogs: its upgrade edges, and OLM v1's choice among its bundles. */
import { compareBundleVersions, type Version } from '../../base/semver/version';
import { parseCatalogRange, type VersionRange } from '../../base/semver/version-range';
import { deprecationOf, type Bundle, type Catalog, type CatalogPackage } from './catalog';
import { Skips, type Skip } from './skips';

/** Where an upgrade starts. The catalog need not have this bundle any more. */
export interface Installed {
  readonly name: string;
  readonly version: Version;
}

export class UpgradeGraph {
  /** Those in the channels, or all when no channel is named. */
  public readonly bundles: Bundle[] = [];
  private readonly byFollowed = new Map<string, Bundle[]>();
  private readonly byNumbers = new Map<string, Bundle[]>();
  private readonly ranged: Skip[] = [];

  /** Edges come from the named channels alone. */
  constructor(packages: readonly CatalogPackage[], channels: readonly string[]) {
    for (const found of packages) {
      const entries = [...found.channels].flatMap(([name, list]) =>
        channels.length === 0 || channels.includes(name) ? list : [],
      );
      const listed = new Set(entries.map((entry) => entry.name));
      const byName = new Map<string, Bundle[]>();
      for (const bundle of found.bundles.filter(({ name }) => channels.length === 0 || listed.has(name))) {
        this.bundles.push(bundle);
        append(byName, bundle.name, bundle);
        append(this.byNumbers, numbersOf(bundle.version), bundle);
      }
      for (const { name, follows, skipRange } of entries) {
        // OLM ignores a skipRange that it cannot parse.
        const covers = parseCatalogRange(skipRange);
        for (const bundle of byName.get(name) ?? []) {
          for (const followed of follows) append(this.byFollowed, followed, bundle);
          if (covers) this.ranged.push({ bundle, covers });
        }
      }
    }
  }

  /** The installed version itself, and the bundles one hop from it. */
  public successors(installed: Installed): Bundle[] {
    return this.next(
      installed,
      this.ranged.filter(({ covers }) => covers(installed.version)).map(({ bundle }) => bundle),
    );
  }

  /** `skipping` are the bundles whose skipRange covers the version. */
  private next({ name, version }: Installed, skipping: readonly Bundle[]): Bundle[] {
    const same = (this.byNumbers.get(numbersOf(version)) ?? []).filter(
      (bundle) => compareBundleVersions(bundle.version, version) === 0,
    );
    return [...new Set([...same, ...(this.byFollowed.get(name) ?? []), ...skipping])];
  }

  /**
   * The hops to the best bundle in `wanted` that can be reached; empty when the installed one is that, and undefined when
   * there is none. They are the hops that OLM would take where those get there, and else the fewest.
   */
  public path(installed: Installed, wanted: VersionRange): Bundle[] | undefined {
    const cameFrom = new Map<Bundle, Bundle | undefined>();
    const skips = this.skipsFrom(installed);
    const visit = (from?: Bundle): void => {
      const skipping = skips.covering((from ?? installed).version, (bundle) => cameFrom.has(bundle));
      const reached = this.next(from ?? installed, skipping).filter((next) => !cameFrom.has(next));
      for (const next of reached.sort(byPreference)) cameFrom.set(next, from);
    };
    visit();
    // A Map's iterator also yields the keys added on the way, which makes this a breadth-first search.
    for (const bundle of cameFrom.keys()) visit(bundle);
    const [target] = bestOf([...cameFrom.keys()].filter((bundle) => wanted(bundle.version)));
    if (!target) return undefined;
    if (target.name === installed.name) return [];
    const taken = this.hopsOfOlm(installed, wanted);
    if (taken.at(-1) === target) return taken;
    const fewest: Bundle[] = [];
    for (let bundle: Bundle | undefined = target; bundle; bundle = cameFrom.get(bundle)) fewest.push(bundle);
    return fewest.reverse();
  }

  private skipsFrom(installed: Installed): Skips {
    return new Skips(
      this.ranged,
      [installed, ...this.bundles].map(({ version }) => version),
    );
  }

  private hopsOfOlm(installed: Installed, wanted: VersionRange): Bundle[] {
    const [hops, skips] = [new Set<Bundle>(), this.skipsFrom(installed)];
    for (let current = installed; ;) {
      const [next] = bestOf(
        this.next(current, skips.covering(current.version)).filter((bundle) => wanted(bundle.version)),
      );
      if (!next || next.name === current.name || hops.has(next)) return [...hops];
      hops.add(next);
      current = next;
    }
  }
}

/**
 * The best bundle of the best catalog, or of each where catalogs tie. A bundle that is not deprecated wins, then the
 * catalog's priority. Versions are compared within a catalog only.
 */
export function bestOf(bundles: readonly Bundle[]): Bundle[] {
  const leaders = new Map<Catalog, Bundle>();
  for (const bundle of bundles) {
    const leader = leaders.get(bundle.catalog);
    if (!leader || byPreference(bundle, leader) < 0) leaders.set(bundle.catalog, bundle);
  }
  const ranked = [...leaders.values()].sort(byCatalog);
  return ranked.filter((bundle) => byCatalog(bundle, ranked[0]!) === 0);
}

function byDeprecation(a: Bundle, b: Bundle): number {
  return Number(deprecationOf(a) !== undefined) - Number(deprecationOf(b) !== undefined);
}

function byCatalog(a: Bundle, b: Bundle): number {
  return byDeprecation(a, b) || b.catalog.priority - a.catalog.priority;
}

function byPreference(a: Bundle, b: Bundle): number {
  const byRelease =
    a.release && b.release ? compareBundleVersions(b.release, a.release) : Number(!a.release) - Number(!b.release);
  return byCatalog(a, b) || compareBundleVersions(b.version, a.version) || byRelease;
}

function numbersOf(version: Version): string {
  return version.text.split('+')[0]!;
}

function append(map: Map<string, Bundle[]>, key: string, bundle: Bundle): void {
  if (!map.get(key)?.push(bundle)) map.set(key, [bundle]);
}
