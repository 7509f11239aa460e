/** Keeps two generations of an operator apart: releases that have no CRD in common, and must run side by side. */
import { OpsynthError } from '../../../base/errors';
import { stringsAt } from '../../../base/json';
import { parseCatalogRange } from '../../../base/semver/version-range';
import { listed } from '../../../base/words';
import type { OlmOptions } from '../options';
import type { Release } from '../release';
import { channelEntries, headsOf, type ChannelEntry, type EarlierBundle, type History } from './history';

/** What a release takes for itself in a cluster. */
export interface Claims {
  /** Its CRDs, as `group/kind`. */
  readonly kinds: ReadonlySet<string>;
  /** Its other objects, as `Kind/namespace/name`. */
  readonly objects: readonly string[];
  /** Its own package and those of its shards, past ones included. */
  readonly packages: ReadonlySet<string>;
}

export function isOtherGeneration({ owners }: EarlierBundle, { kinds }: Claims): boolean {
  return owners.size > 0 && kinds.size > 0 && ![...owners.keys()].some((kind) => kinds.has(kind));
}

export function upgradesFrom(entry: ChannelEntry, { name, version }: EarlierBundle): boolean {
  const range = entry.skipRange === undefined ? undefined : parseCatalogRange(entry.skipRange);
  return entry.replaces === name || Boolean(entry.skips?.includes(name) || (version && range?.(version)));
}

/** An upgrade removes the old Deployment, so an edge between generations would leave the old custom resources with no controller. */
export function checkEdges(
  release: Release,
  entries: ReadonlyMap<string, ChannelEntry>,
  claims: Claims,
  options: OlmOptions,
  history: History,
): void {
  if (options.replaces !== undefined) return;
  const others = history.bundlesOf(release.package).filter((earlier) => isOtherGeneration(earlier, claims));
  for (const [channel, entry] of entries) {
    if (history.entries(release.package, channel).includes(entry)) continue;
    const from = others.find((earlier) => upgradesFrom(entry, earlier));
    if (!from) continue;
    const cause = `it would upgrade users of ${from.name} to ${entry.name}, which has none of their CRDs`;
    const remedy =
      "give this generation a channel of its own, with no 'skips' or 'skipRange' that reaches the other; if the upgrade is meant, set 'replaces'";
    throw new OpsynthError(`channel ${channel} of ${release.package}`, cause, remedy);
  }
}

/** The newest release of every other package and generation must be able to run beside this one. */
export function checkClashes(release: Release, claims: Claims, history: History): void {
  const ours = new Set([
    release.package,
    ...history.bundlesOf(release.package).flatMap(({ owners }) => [...owners.values()]),
  ]);
  const foreign = [...claims.packages].find((name) => !ours.has(name) && history.package(name));
  if (foreign) {
    throw new OpsynthError(
      `package ${release.package}`,
      `its shard ${foreign} has the name of another package in the previous catalog`,
      "set 'outputs.olm.package'",
    );
  }
  for (const channel of history.channels()) {
    const owner = String(channel.package);
    const head = history.bundle(owner, headsOf(channelEntries(channel))[0]?.name ?? '');
    if (!head) continue;
    const beside =
      owner === release.package
        ? !release.channels.includes(String(channel.name)) && isOtherGeneration(head, claims)
        : !claims.packages.has(owner);
    if (!beside) continue;
    const kinds = [...head.owners.keys()].filter((kind) => claims.kinds.has(kind));
    if (kinds.length > 0) {
      const cause = `${head.name} in the previous catalog owns ${listed(kinds, 4)} too, and OLM lets a CRD have one owner`;
      throw new OpsynthError(
        `package ${release.package}`,
        cause,
        `release it as the package ${owner}, or leave those CRDs out with 'crds.include'`,
      );
    }
    const taken = new Set(stringsAt(head.record, 'objects'));
    const objects = claims.objects.filter((object) => taken.has(object));
    if (objects.length > 0) {
      const cause = `${head.name} in the previous catalog installs ${listed(objects, 4)} too, so the two cannot run side by side`;
      throw new OpsynthError(
        `package ${release.package}`,
        cause,
        "rename those in one of them, or give each its own 'namespace'",
      );
    }
  }
}
