/** Chooses a bundle as OLM v1 does, and says why when there is none. */
import { OpsynthError } from '../../base/errors';
import { unique } from '../../base/json';
import { parseRange } from '../../base/semver/range';
import { compareBundleVersions, parseVersion } from '../../base/semver/version';
import type { VersionRange } from '../../base/semver/version-range';
import { listed, nearest } from '../../base/words';
import type { Warning } from '../../diagnostics/warning';
import { channelsOf, deprecationOf, type Bundle, type Catalog, type CatalogPackage } from './catalog';
import { bestOf, UpgradeGraph, type Installed } from './graph';

export interface Query {
  readonly package: string;
  /** Every channel when empty: as in OLM v1, the default channel plays no part. */
  readonly channels?: readonly string[];
  /** A bundle must be in each of these. */
  readonly ranges?: readonly string[];
  /** Keeps the choice to this version and its successors. */
  readonly installed?: Installed;
  /** Chooses the end of the whole path from `installed`, and not the next hop. */
  readonly latest?: boolean;
}

export interface Resolution {
  readonly bundle: Bundle;
  /** With an installed version, every hop from it to the furthest bundle that the query allows. */
  readonly path: readonly Bundle[];
  /** The newest bundle of the channels, where the ranges keep it out. */
  readonly beyondRange?: Bundle;
  /** What the user should know of the query and the choice. */
  readonly warnings: readonly Warning[];
}

export function resolve(catalogs: readonly Catalog[], query: Query): Resolution {
  const { channels = [], ranges = [], installed } = query;
  const tests = ranges.map((range) => parseRange(range, `package ${query.package}`));
  const wanted: VersionRange = (version) => tests.every((test) => test(version));
  const packages = findPackage(catalogs, query.package);
  const graph = new UpgradeGraph(packages, channels);
  const path = installed && graph.path(installed, wanted);
  const lastHopFrom = query.latest && path && path.length > 1 ? path.at(-2) : installed;
  const candidates = lastHopFrom ? graph.successors(lastHopFrom) : graph.bundles;
  const [bundle, ...tied] = bestOf(candidates.filter((candidate) => wanted(candidate.version)));
  if (!bundle) throw noMatch(packages, graph, query, wanted, path);
  if (tied.length > 0) {
    const offers = [bundle, ...tied].map((offer) => `${offer.catalog.location} (${offer.version.text})`).join(' and ');
    throw new OpsynthError(
      `package ${query.package}`,
      `${offers} have the same priority`,
      'give one of these catalogs a higher priority',
    );
  }
  const warnings = [
    ...unknownChannels(packages, channels),
    ...outsideChannels(bundle),
    ...deprecationsOf(bundle, channels),
    ...constraintsOf(bundle),
  ];
  const newest = bestOf(graph.bundles)[0]!;
  const isBeyond = !wanted(newest.version) && compareBundleVersions(newest.version, bundle.version) > 0;
  return { bundle, path: path ?? [], beyondRange: isBeyond ? newest : undefined, warnings };
}

/** From a version, or the name of a bundle. Edges name bundles, so a version that the catalog has dropped gets its likely name. */
export function findInstalled(catalogs: readonly Catalog[], packageName: string, text: string): Installed {
  const packages = findPackage(catalogs, packageName);
  const bundles = packages.flatMap((found) => found.bundles);
  const version = parseVersion(text.replace(/^v/, ''));
  const known = bundles.find((bundle) => bundle.name === text || bundle.version.text === version?.text);
  if (known) return known;
  if (!version) {
    const remedy = `give a whole version, such as one of ${versionsOf(bundles)}`;
    throw new OpsynthError(
      `package ${packageName}`,
      `the installed '${text}' is not a version or a bundle's name`,
      remedy,
    );
  }
  const spellings = [version.text, version.text.replace('+', '-')].flatMap((spelling) => [
    `.v${spelling}`,
    `.${spelling}`,
    `-v${spelling}`,
  ]);
  const followed = packages.flatMap((found) => [...found.channels.values()].flat()).flatMap((entry) => entry.follows);
  const name = followed.find((candidate) => spellings.some((spelling) => candidate.endsWith(spelling)));
  return { name: name ?? `${packageName}.v${version.text}`, version };
}

/** What the catalog has deprecated of a bundle, its package, and the channels through which it was chosen. */
function deprecationsOf(bundle: Bundle, channels: readonly string[]): Warning[] {
  const { deprecations } = bundle.catalog.package(bundle.package)!;
  const own = channelsOf(bundle).filter((channel) => channels.length === 0 || channels.includes(channel));
  const dead = own.filter((channel) => deprecations.has(`olm.channel/${channel}`));
  const notices = [
    ['the package', deprecations.get('olm.package/'), 'plan to move off it'],
    ...(channels.length > 0 || dead.length === own.length ? dead : []).map(
      (channel) =>
        [`channel ${channel}`, deprecations.get(`olm.channel/${channel}`), 'choose another channel'] as const,
    ),
    [`bundle ${bundle.name}`, deprecationOf(bundle), 'choose another version'],
  ] as const;
  return notices
    .filter(([, message]) => message !== undefined)
    .map(([subject, message, remedy]) => ({
      id: 'catalog-deprecated',
      place: `package ${bundle.package}`,
      cause: `${subject} is deprecated: ${quoted(message!)}`,
      remedy,
    }));
}

/** OLM v0 evaluates these against the cluster and the whole catalog. */
function constraintsOf({ name, constraints }: Bundle): Warning[] {
  return constraints.map((message) => ({
    id: 'catalog-constraint',
    place: `bundle ${name}`,
    cause: `the bundle has an olm.constraint, which opsynth does not evaluate${message ? `: ${quoted(message)}` : ''}`,
    remedy: 'check that the cluster meets it',
  }));
}

function quoted(message: string): string {
  return `"${message.replace(/[\s\p{Cc}]+/gu, ' ')}"`;
}

function channelNames(packages: readonly CatalogPackage[]): string[] {
  return unique(packages.flatMap((found) => [...found.channels.keys()])).sort();
}

/** Among several channels a misspelt one removes nothing that shows. */
function unknownChannels(packages: readonly CatalogPackage[], asked: readonly string[]): Warning[] {
  const names = channelNames(packages);
  return asked
    .filter((channel) => !names.includes(channel))
    .map((channel) => ({
      id: 'catalog-channel-unknown',
      place: `package ${packages[0]!.name}`,
      cause: `there is no channel '${channel}'`,
      remedy: `the channels are ${listed(names, 50)}`,
    }));
}

/** Edges belong to channels, so such a bundle looks up to date for ever. */
function outsideChannels(bundle: Bundle): Warning[] {
  if (channelsOf(bundle).length > 0) return [];
  const remedy = `list it in an olm.channel whose 'package' is ${bundle.package}`;
  return [
    {
      id: 'catalog-bundle-unlisted',
      place: bundle.place,
      cause: `no channel lists bundle ${bundle.name}, so no upgrade from it can be found`,
      remedy,
    },
  ];
}

export function formatHops(installed: Installed, hops: readonly Bundle[]): string {
  return [installed, ...hops].map(({ version }) => version.text).join(' -> ');
}

function findPackage(catalogs: readonly Catalog[], name: string): CatalogPackage[] {
  const packages = catalogs.flatMap((catalog) => catalog.package(name) ?? []);
  if (packages.length > 0) return packages;
  const names = unique(catalogs.flatMap((catalog) => catalog.packageNames())).sort();
  const place = catalogs.map((catalog) => catalog.location).join(', ');
  if (names.length === 0) {
    throw new OpsynthError(place, 'the catalog has no packages', 'name the folder that holds its JSON or YAML files');
  }
  const guess = nearest(name, names);
  const remedy = `${guess ? `did you mean '${guess}'? The` : 'the'} packages are ${listed(names, 40)}`;
  throw new OpsynthError(place, `there is no package '${name}'`, remedy);
}

/** Goes through the filters in OLM's order, up to the one that left nothing. */
function noMatch(
  packages: readonly CatalogPackage[],
  graph: UpgradeGraph,
  query: Query,
  wanted: VersionRange,
  path?: Bundle[],
): OpsynthError {
  const { channels = [], ranges = [], installed } = query;
  const all = packages.flatMap((found) => found.bundles);
  if (all.length === 0) {
    const remedy = "check that the catalog has olm.bundle blobs with this 'package' and a valid version";
    return new OpsynthError(`package ${query.package}`, 'it has no bundles', remedy);
  }
  const inRange = graph.bundles.filter((bundle) => wanted(bundle.version));
  const filters = [
    { name: channels.length > 0 && `channel ${channels.join(' or ')}`, left: graph.bundles },
    { name: ranges.length > 0 && `version range ${ranges.map((range) => `'${range}'`).join(' and ')}`, left: inRange },
    { name: installed && `the upgrade graph from ${installed.version.text}`, left: [] },
  ];
  const steps: string[] = [];
  let before: readonly Bundle[] = all;
  for (const { name, left } of filters) {
    if (!name || before.length === 0) continue;
    const kept = new Set(left);
    const removed = before.filter((bundle) => !kept.has(bundle));
    const count = `${left.length === 0 ? 'the last ' : ''}${removed.length} (${versionsOf(removed, 4)})`;
    steps.push(`${name} removed ${removed.length === 0 ? 'none' : count}`);
    before = left;
  }
  const names = channelNames(packages);
  const spans = names.map((name) => `${name} (${spanOf(new UpgradeGraph(packages, [name]).bundles)})`);
  const cause = `no bundle matches: of ${all.length}, ${steps.join(', then ')}`;
  const choices = `The versions are ${versionsOf(all)}. The channels are ${listed(spans, 50) || 'none'}`;
  return new OpsynthError(
    `package ${query.package}`,
    cause,
    `${advice(graph, query, names, inRange, path)}. ${choices}`,
  );
}

function advice(
  graph: UpgradeGraph,
  query: Query,
  channels: readonly string[],
  inRange: readonly Bundle[],
  path?: Bundle[],
): string {
  const { installed, ranges = [] } = query;
  const unknown = query.channels?.find((channel) => !channels.includes(channel));
  if (graph.bundles.length === 0) {
    const guess = unknown && nearest(unknown, channels);
    return unknown === undefined
      ? 'choose another channel'
      : `there is no channel '${unknown}'${guess ? `, but there is '${guess}'` : ''}`;
  }
  if (!installed || inRange.length === 0) {
    const hidden =
      graph.bundles.some(({ version }) => version.prerelease.length > 0) && !ranges.some((range) => /\d-/.test(range));
    return `widen the range${hidden ? "; prereleases match only a range that has one, such as '>=1.2.0-0'" : ''}`;
  }
  const otherwise = "choose another version or channel, or leave the graph with 'opsynth update --force'";
  if (!path) return `no path leads from ${installed.version.text} to them: ${otherwise}`;
  return `it takes ${path.length} hops (${formatHops(installed, path)}): add --latest to take them all, or ask for one at a time`;
}

function newestFirst(bundles: readonly Bundle[]): string[] {
  return unique(
    bundles
      .map((bundle) => bundle.version)
      .sort((a, b) => compareBundleVersions(b, a))
      .map((version) => version.text),
  );
}

function versionsOf(bundles: readonly Bundle[], most = 60): string {
  return listed(newestFirst(bundles), most);
}

function spanOf(bundles: readonly Bundle[]): string {
  const versions = newestFirst(bundles);
  return versions.length > 1 ? `${versions.at(-1)} to ${versions[0]}` : (versions[0] ?? 'empty');
}
