/** Where a release goes in each channel's upgrade graph. */
import { atOption, OpsynthError } from '../../../base/errors';
import { clone, stringAt, stringsAt, unique, type JsonObject } from '../../../base/json';
import { compareBundleVersions, parseVersion } from '../../../base/semver/version';
import { parseCatalogRange } from '../../../base/semver/version-range';
import { listed } from '../../../base/words';
import type { BundleInfo } from '../../../operator/construct/props';
import type { OlmOptions } from '../options';
import { bundleName, type Release } from '../release';
import { headsOf, type ChannelEntry, type EarlierBundle, type History } from './history';

type Edges = Pick<OlmOptions, 'replaces' | 'skips' | 'skipRange'>;

/** The edges that the options ask for. A source bundle that is published again as it was, in a new catalog, keeps its own. */
export function chooseEdges(
  release: Release,
  options: OlmOptions,
  source: BundleInfo | undefined,
  baseCsv: JsonObject | undefined,
  history: History,
): Edges {
  const first = history.bundlesOf(release.package).every(({ version }) => version?.text === release.version.text);
  const published =
    first && source?.package === release.package && source.version === release.version.text
      ? source.listing
      : undefined;
  // A base serves every release, so its 'replaces' gives way to the head of a channel.
  const [stated, start] = [baseCsv ?? published, first ? (baseCsv ?? published) : undefined];
  const inherited = stringAt(stated, 'metadata', 'annotations', 'olm.skipRange') ?? '';
  const {
    replaces = stringAt(start, 'spec', 'replaces') || undefined,
    skips = stringsAt(stated, 'spec', 'skips').filter(Boolean),
  } = options;
  const skipRange = options.skipRange ?? (parseCatalogRange(inherited) ? inherited : undefined);
  if (skipRange !== undefined && !parseCatalogRange(skipRange)) {
    throw new OpsynthError(
      atOption('outputs', 'olm', 'skipRange'),
      `OLM cannot read '${skipRange}'`,
      "compare whole versions, as in '>=1.2.0 <1.4.0'",
    );
  }
  if (skips.includes('') || replaces === '') {
    throw new OpsynthError(
      atOption('outputs', 'olm', replaces === '' ? 'replaces' : 'skips'),
      'a name is empty',
      'give a version, or remove it',
    );
  }
  // The edges may be written for the newest line, and must not lead its users back to a backport.
  const later = history
    .bundlesOf(release.package)
    .filter(({ version }) => version && compareBundleVersions(version, release.version) > 0);
  const isLater = (text = ''): boolean =>
    later.some(({ name, version }) => name === text || version!.text === text.replace(/^v/, ''));
  const covers = skipRange === undefined ? undefined : parseCatalogRange(skipRange);
  return {
    replaces: isLater(replaces) ? undefined : replaces,
    skips: skips.filter((text) => !isLater(text)),
    skipRange: later.some(({ version }) => covers?.(version!)) ? undefined : skipRange,
  };
}

/** The release's entry in a channel of its own package, or of one of its shards. */
export function makeChannelEntry(
  channel: string,
  packageName: string,
  release: Release,
  edges: Edges,
  history: History,
): ChannelEntry {
  const name = bundleName(release, packageName);
  const entries = history.entries(packageName, channel);
  const present = entries.find((entry) => entry.name === name);
  if (present) return present;
  const place = `channel ${channel} of ${packageName}`;
  const isShard = packageName !== release.package;
  const nameOf = (text: string): string[] => {
    const version =
      parseVersion(text.replace(/^v/, '')) ?? (isShard ? history.bundle(release.package, text)?.version : undefined);
    const found = version && history.bundlesOf(packageName).find((one) => one.version?.text === version.text)?.name;
    return found ? [found] : isShard ? [] : [version ? bundleName(release, packageName, version) : text];
  };
  const skips = unique((edges.skips ?? []).flatMap(nameOf));
  const [head] = checkChannel(place, entries);
  const latest = head && history.bundle(packageName, head.name)?.version;
  if (latest && compareBundleVersions(release.version, latest) === 0) {
    throw new OpsynthError(
      place,
      `OLM takes ${release.version.text} for the same version as ${latest.text}`,
      "raise 'version'",
    );
  }
  const earlier = history
    .bundlesOf(packageName)
    .filter(({ version }) => version && compareBundleVersions(version, release.version) < 0);
  // opm follows no edge to a release that is skipped, so the chain goes on from the last one that is not.
  let replaces = head?.name;
  while (replaces && skips.includes(replaces)) replaces = entries.find((entry) => entry.name === replaces)?.replaces;
  if (!head && release.branches) replaces = earlier.at(-1)?.name;
  const isBackport = successorIn(channel, packageName, release, history) !== undefined;
  if (isBackport) replaces = earlier.findLast((one) => entries.some((other) => other.name === one.name))?.name;
  const entry = clone({
    name,
    replaces: (edges.replaces && nameOf(edges.replaces)[0]) ?? replaces,
    skips: skips.length > 0 ? skips : undefined,
    skipRange: edges.skipRange,
  });
  checkChannel(place, withEntry(entry, channel, packageName, release, history));
  return entry;
}

/** Where the release is a backport, the channel's next release, which its users upgrade to. */
export function successorIn(
  channel: string,
  packageName: string,
  { version }: Pick<Release, 'version'>,
  history: History,
): EarlierBundle | undefined {
  const entries = history.entries(packageName, channel);
  const skipped = new Set(entries.flatMap((entry) => stringsAt(entry, 'skips')));
  const chain = new Set(entries.map(({ name }) => name).filter((name) => !skipped.has(name)));
  return history
    .bundlesOf(packageName)
    .find((one) => chain.has(one.name) && one.version && compareBundleVersions(one.version, version) > 0);
}

/** A channel's entries with the release's. The release after a backport skips it, so that the channel keeps its head. */
export function withEntry(
  entry: ChannelEntry,
  channel: string,
  packageName: string,
  release: Release,
  history: History,
): ChannelEntry[] {
  const entries = history.entries(packageName, channel);
  if (entries.includes(entry)) return entries;
  const next = successorIn(channel, packageName, release, history)?.name;
  const skipping = (one: ChannelEntry): ChannelEntry => ({ ...one, skips: [...stringsAt(one, 'skips'), entry.name] });
  return [...entries.map((one) => (one.name === next ? skipping(one) : one)), entry];
}

/** Checks a channel as opm does, and gives its head, if it has entries. */
export function checkChannel(place: string, entries: readonly ChannelEntry[]): ChannelEntry[] {
  if (entries.length === 0) return [];
  const heads = headsOf(entries);
  if (heads.length !== 1) {
    const cause =
      heads.length === 0
        ? 'its releases replace each other in a circle'
        : `it would have ${heads.length} heads: ${listed(heads.map(({ name }) => name))}`;
    throw new OpsynthError(
      place,
      cause,
      "a channel has one newest release: name the others in 'replaces' or 'skips', or correct the previous catalog",
    );
  }
  const byName = new Map(entries.map((entry) => [entry.name, entry]));
  const skipped = new Set(entries.flatMap((entry) => stringsAt(entry, 'skips')));
  const chain = new Set<string>();
  for (let entry = heads[0]; entry && !skipped.has(entry.name); entry = byName.get(entry.replaces ?? '')) {
    if (chain.has(entry.name)) {
      throw new OpsynthError(
        place,
        `its releases replace each other in a circle, through ${entry.name}`,
        'correct the previous catalog',
      );
    }
    chain.add(entry.name);
  }
  const stranded = entries.filter(({ name }) => !chain.has(name) && !skipped.has(name)).map(({ name }) => name);
  if (stranded.length > 0) {
    throw new OpsynthError(
      place,
      `users of ${listed(stranded)} would have no way to upgrade`,
      "add those releases to 'skips', or leave 'replaces' out",
    );
  }
  return heads;
}
