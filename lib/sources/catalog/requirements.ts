/** Finds what a bundle requires. OLM v1 refuses such a bundle; we name the packages, so that the user can add them. */
import { compareText } from '../../base/json';
import { parseCatalogRange } from '../../base/semver/version-range';
import type { Warning } from '../../diagnostics/warning';
import type { Bundle, Catalog } from './catalog';
import { bestOf } from './graph';

export interface Requirement {
  /** The name of the bundle that asks. */
  readonly requiredBy: string;
  /** A package with its range, or else an API as `group/version/Kind`. */
  readonly package?: string;
  readonly range?: string;
  readonly api?: string;
  /** Absent when no bundle meets it beside those already chosen. */
  readonly bundle?: Bundle;
}

/** Rounds of choosing again after two bundles asked for different ranges of one package. */
const MOST_ROUNDS = 20;

/** The requirements of a bundle, and theirs in turn. Each package gets one version, in every range asked of it where there is such a one. */
export function resolveRequirements(catalogs: readonly Catalog[], root: Bundle): Requirement[] {
  const learned = new Map<string, Set<string>>();
  for (let round = 1; ; round++) {
    const requirements = walk(catalogs, root, learned);
    const unmet = requirements.filter((asked) => !asked.bundle && asked.package !== undefined);
    const news = unmet.filter((asked) => !learned.get(asked.package!)?.has(asked.range!));
    if (news.length === 0 || round === MOST_ROUNDS) return requirements;
    for (const asked of news) {
      learned.set(asked.package!, new Set([...(learned.get(asked.package!) ?? []), asked.range!]));
    }
  }
}

function walk(
  catalogs: readonly Catalog[],
  root: Bundle,
  learned: ReadonlyMap<string, ReadonlySet<string>>,
): Requirement[] {
  const requirements: Requirement[] = [];
  const chosen = new Map([[root.package, root]]);
  const take = (bundle?: Bundle): Bundle | undefined =>
    bundle && chosen.set(bundle.package, bundle).get(bundle.package);
  const inRange = (bundle: Bundle, range: string): boolean => parseCatalogRange(range)?.(bundle.version) ?? false;
  // A Map's iterator also yields the values added on the way.
  for (const { name: requiredBy, requiredPackages, requiredApis } of chosen.values()) {
    for (const { name, range } of requiredPackages) {
      const offers = chosen.has(name)
        ? [chosen.get(name)!]
        : catalogs.flatMap((catalog) => catalog.package(name)?.bundles ?? []);
      const fitting = offers.filter((bundle) => inRange(bundle, range));
      const agreed = fitting.filter((bundle) =>
        [...(learned.get(name) ?? [])].every((other) => inRange(bundle, other)),
      );
      requirements.push({ requiredBy, package: name, range, bundle: take(bestOf(agreed)[0] ?? bestOf(fitting)[0]) });
    }
    for (const api of requiredApis) {
      const provides = (bundle: Bundle): boolean => bundle.providedApis.includes(api);
      const isNewProvider = (bundle: Bundle): boolean => provides(bundle) && !chosen.has(bundle.package);
      const provider = [...chosen.values()].find(provides) ?? findProvider(catalogs, isNewProvider);
      if (provider?.name !== requiredBy) requirements.push({ requiredBy, api, bundle: take(provider) });
    }
  }
  return requirements;
}

/** Where several packages provide an API, the first by name in the best catalog. */
function findProvider(catalogs: readonly Catalog[], fits: (bundle: Bundle) => boolean): Bundle | undefined {
  const leaders = catalogs
    .flatMap((catalog) => catalog.allPackages())
    .flatMap((found) => bestOf(found.bundles.filter(fits)));
  return leaders.sort((a, b) => b.catalog.priority - a.catalog.priority || compareText(a.package, b.package))[0];
}

export function describeRequirement({ package: name, range, api }: Omit<Requirement, 'bundle'>): string {
  return api === undefined ? `package ${name} '${range}'` : `API ${api}`;
}

export function requirementProblem(requirement: Requirement): Warning {
  const { requiredBy, bundle } = requirement;
  return {
    id: 'bundle-dependency',
    place: `bundle ${requiredBy}`,
    cause: `the bundle requires ${describeRequirement(requirement)}, which is not in the output`,
    remedy: bundle
      ? `install package ${bundle.package} at version ${bundle.version.text} from ${bundle.catalog.location} as an operator of its own`
      : 'install it from elsewhere: no bundle in the catalogs fits',
  };
}
