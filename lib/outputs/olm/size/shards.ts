/** Decides which package owns each CRD. */
import { atOption, OpsynthError } from '../../../base/errors';
import { compareText } from '../../../base/json';
import type { Warn } from '../../../diagnostics/warning';
import { about } from '../../../kube/object/about';
import type { Manifest } from '../../../kube/object/manifest';
import { crdGroupKind } from '../../../kube/ordering/needs';
import { resourceOfCrd } from '../../../kube/schema/resources';
import { controllerBundle, shardBundle, type BuiltBundle, type BundleInputs } from '../bundle/bundle';
import type { History } from '../catalog/history';
import { shardName } from '../release';
import { BUNDLE_LIMIT, SAFE } from './budget';

/** A CRD stays where it is put, and grows. So a shard takes new groups up to here, and new CRDs of its own groups a little further. */
const FILL = 0.7 * BUNDLE_LIMIT;
const FILL_OWN_GROUP = 0.8 * BUNDLE_LIMIT;
/** What a CRD adds to its ClusterServiceVersion, compressed, at most: its entries and its example. */
const LISTED = 400;

/** The package that last owned each `group/kind`, without those that may move. A release that is built again keeps its own. */
export function findEarlierOwners(
  { release, contents }: BundleInputs,
  history: History,
  moveCrds: readonly string[] = [],
): Map<string, string> {
  const earlier = history.bundlesOf(release.package);
  const same = earlier.filter(({ version }) => version?.text === release.version.text);
  const owners = new Map(earlier.flatMap((one) => [...one.owners]));
  for (const pattern of moveCrds) {
    const moved = contents.crds.filter((crd) => crd.metadata.name === pattern || resourceOfCrd(crd).group === pattern);
    if (moved.length === 0) {
      throw new OpsynthError(
        atOption('outputs', 'olm', 'moveCrds'),
        `'${pattern}' matches no CRD`,
        "give a CRD's name or an API group",
      );
    }
    for (const crd of moved) owners.delete(crdGroupKind(crd));
  }
  return new Map([...owners, ...same.flatMap((one) => [...one.owners])]);
}

/** Whether the CRDs that OLM converts can all be in the bundle of their server, as OLM demands. */
export function conversionsFit(inputs: BundleInputs, owners: ReadonlyMap<string, string>): boolean {
  const {
    contents: { crds, converted },
    release,
  } = inputs;
  if (converted.size === 0) return true;
  const isConverted = (crd: Manifest): boolean => converted.has(crd.metadata.name);
  if (crds.some((crd) => isConverted(crd) && (owners.get(crdGroupKind(crd)) ?? release.package) !== release.package)) {
    return false;
  }
  const kept = crds.filter((crd) => owners.get(crdGroupKind(crd)) === release.package);
  // Where they are all in it already, taking conversion from OLM would make no room.
  if (crds.filter(isConverted).every((crd) => owners.has(crdGroupKind(crd)))) return true;
  return (
    controllerBundle(inputs, [...new Set([...kept, ...crds.filter(isConverted)])], []).packed <= BUNDLE_LIMIT * SAFE
  );
}

/** The controller's bundle, then its shards, if it needs any. */
export function bundlesOf(inputs: BundleInputs, owners: ReadonlyMap<string, string>): BuiltBundle[] {
  const {
    contents: { crds, converted },
    release,
    crdFiles,
  } = inputs;
  const sizeOf = (some: readonly Manifest[]): number =>
    some.reduce((sum, crd) => sum + crdFiles.of(crd).packed + LISTED, 0);
  const neverSharded = crds.every((crd) => (owners.get(crdGroupKind(crd)) ?? release.package) === release.package);
  if (neverSharded && sizeOf(crds) - crds.length * LISTED <= BUNDLE_LIMIT * SAFE) {
    const whole = controllerBundle(inputs, crds, []);
    if (whole.packed <= BUNDLE_LIMIT * SAFE) return [whole];
  }

  const shards = new Shards(release.package, sizeOf);
  const groups = new Map<string, Manifest[]>();
  for (const crd of crds) {
    const owner = owners.get(crdGroupKind(crd)) ?? (converted.has(crd.metadata.name) ? release.package : undefined);
    const { group } = resourceOfCrd(crd);
    if (owner) shards.put(owner, [crd]);
    else (groups.get(group) ?? groups.set(group, []).get(group)!).push(crd);
  }
  const largestFirst = [...groups]
    .map(([group, some]) => ({ group, some, size: sizeOf(some) }))
    .sort((a, b) => b.size - a.size || compareText(a.group, b.group));
  // Groups that a shard has already choose first, so that no new group takes their room.
  const homeless = largestFirst.filter(({ group, some }) => !shards.join(group, some));
  for (const { some, size } of homeless) {
    for (const part of size <= FILL_OWN_GROUP ? [some] : some.map((crd) => [crd])) shards.place(part);
  }

  const names = shards.names();
  return [
    controllerBundle(inputs, shards.crdsOf(release.package), names),
    ...names.map((name) => shardBundle(inputs, name, shards.crdsOf(name))),
  ];
}

export function warnOfMoves(
  bundles: readonly BuiltBundle[],
  owners: ReadonlyMap<string, string>,
  hasPrevious: boolean,
  warn: Warn,
): void {
  if (bundles.length > 1 && !hasPrevious) {
    warn({
      id: 'olm-shards-without-previous',
      ...atOption('outputs', 'olm', 'previous'),
      cause:
        'this is not set, so the CRDs are divided among packages afresh, and one that is released may change its package',
      remedy: 'unless this is the first release, set it to what is published',
    });
  }
  const remedy = "try the upgrade on a test cluster, and remove 'outputs.olm.moveCrds' after this release";
  for (const { package: name, crds } of bundles) {
    for (const crd of crds.filter((one) => (owners.get(crdGroupKind(one)) ?? name) !== name)) {
      warn({ id: 'olm-crd-moved', ...about(crd), cause: `this CRD moves to the package ${name}`, remedy });
    }
  }
}

class Shards {
  private readonly held = new Map<string, { crds: Manifest[]; groups: Set<string>; size: number }>();

  constructor(
    private readonly controller: string,
    private readonly sizeOf: (crds: readonly Manifest[]) => number,
  ) {}

  public put(name: string, crds: readonly Manifest[]): void {
    const shard = this.held.get(name) ?? { crds: [], groups: new Set(), size: 0 };
    this.held.set(name, shard);
    shard.crds.push(...crds);
    shard.groups.add(resourceOfCrd(crds[0]!).group);
    shard.size += this.sizeOf(crds);
  }

  /** Adds CRDs to a shard that has others of their group, if one has room. */
  public join(group: string, crds: readonly Manifest[]): boolean {
    const size = this.sizeOf(crds);
    const name = this.names().find(
      (one) => this.held.get(one)!.groups.has(group) && this.held.get(one)!.size + size <= FILL_OWN_GROUP,
    );
    if (name) this.put(name, crds);
    return name !== undefined;
  }

  /** Adds CRDs to the first shard that has room, which may be a new one. */
  public place(crds: readonly Manifest[]): void {
    const size = this.sizeOf(crds);
    let number = 1;
    while ((this.held.get(shardName(this.controller, number))?.size ?? -Infinity) + size > FILL) number++;
    this.put(shardName(this.controller, number), crds);
  }

  public names(): string[] {
    return [...this.held.keys()]
      .filter((name) => name !== this.controller)
      .sort((a, b) => a.length - b.length || compareText(a, b));
  }

  public crdsOf(name: string): Manifest[] {
    return (this.held.get(name)?.crds ?? []).toSorted((a, b) => compareText(a.metadata.name, b.metadata.name));
  }
}
