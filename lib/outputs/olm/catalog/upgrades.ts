/** What a release means for the users of earlier ones. */
import { atOption } from '../../../base/errors';
import { at, objectsAt, stringsAt } from '../../../base/json';
import { compareBundleVersions } from '../../../base/semver/version';
import { listed } from '../../../base/words';
import type { Warn } from '../../../diagnostics/warning';
import { aboutNamed } from '../../../kube/object/about';
import { isKind, type Manifest } from '../../../kube/object/manifest';
import type { InstallMode } from '../../../operator/construct/props';
import { bundleName, type Release } from '../release';
import { successorIn } from './channels';
import { isOtherGeneration, upgradesFrom, type Claims } from './generations';
import { installModesOf, isShardOf, type ChannelEntry, type EarlierBundle, type History } from './history';
import { objectsIn, outlineOf } from './outline';
import type { Published } from './published';

/** An edge of the catalog, with the objects of the bundles at each end. */
export interface OlmUpgrade {
  /** For messages: the earlier ClusterServiceVersion, and the later one unless that is the new release. */
  readonly from: string;
  readonly before: readonly Manifest[];
  readonly after: readonly Manifest[];
}

/** An earlier release's objects: from its bundles where those are at hand, else from the catalog's record. */
function releasedObjects(
  { package: name, version, record }: EarlierBundle,
  published: readonly Published[],
): { objects: Manifest[]; isWhole: boolean } | undefined {
  const own = published.filter(
    (one) => one.version.text === version?.text && (one.package === name || isShardOf(one.package, name)),
  );
  if (own.some((one) => one.package === name)) return { objects: objectsIn(own), isWhole: true };
  return record?.outline ? { objects: objectsAt(record, 'outline') as Manifest[], isWhole: false } : undefined;
}

/** What OLM installs for the users of a release. An upgrade that left it to olm/extras.k8s.yaml would take it from them. */
export function managedIn(
  release: EarlierBundle | undefined,
  published: readonly Published[],
): { webhooks: boolean; networkPolicies: boolean } {
  const objects = release && releasedObjects(release, published)?.objects;
  const lists = (kind: RegExp): boolean => stringsAt(release?.record, 'objects').some((name) => kind.test(name));
  return {
    webhooks:
      objects?.some((object) => at(object, 'spec', 'webhookdefinitions', 0)) ??
      (release !== undefined && !lists(/^\w+WebhookConfiguration\//)),
    networkPolicies: objects?.some((object) => isKind(object, 'NetworkPolicy')) ?? lists(/^NetworkPolicy\//),
  };
}

/** The releases that a new one upgrades, oldest first. Warns where users are left with no working upgrade. */
export function findUpgraded(
  release: Release,
  entries: readonly ChannelEntry[],
  claims: Claims & { readonly modes: readonly InstallMode[] },
  history: History,
  warn: Warn,
): EarlierBundle[] {
  const earlier = history.bundlesOf(release.package);
  if (earlier.some(({ version }) => version?.text === release.version.text)) return [];
  const upgraded = earlier.filter((one) => entries.some((entry) => upgradesFrom(entry, one)));
  const latest = earlier.findLast(
    (one) =>
      !isOtherGeneration(one, claims) && !(one.version && compareBundleVersions(one.version, release.version) > 0),
  );
  if (latest && upgraded.length === 0) {
    const channels = history.channels(release.package).map(({ name }) => String(name));
    warn({
      id: 'olm-channel-without-upgrade',
      ...atOption('outputs', 'olm', 'channels'),
      cause: `this release is alone in ${listed(release.channels)} and replaces nothing, so users of ${latest.name} cannot upgrade to it`,
      remedy: `also list the channel that they follow (${listed(channels)}), or set 'outputs.olm.replaces' so that they can switch`,
    });
  }
  for (const one of upgraded) {
    const lost = installModesOf(one).filter((mode) => !claims.modes.includes(mode as InstallMode));
    if (lost.length === 0) continue;
    warn({
      id: 'olm-install-mode-lost',
      ...aboutNamed('ClusterServiceVersion', one.name),
      cause: `this release upgrades it but does not support ${listed(lost)}, so that upgrade fails for whoever installed it that way`,
      remedy: "keep the mode in 'outputs.olm.installModes', or release into a new channel",
      stops: true,
    });
  }
  // Whoever lets a release replace another generation knows that its CRDs go.
  return upgraded.filter((one) => !isOtherGeneration(one, claims));
}

/** The newest first. Only that one is compared with its schemas, since a `skipRange` may reach many. */
export function upgradesOf(
  upgraded: readonly EarlierBundle[],
  after: readonly Manifest[],
  published: readonly Published[],
  warn: Warn,
): OlmUpgrade[] {
  return upgraded.toReversed().flatMap((earlier, index) => {
    const { objects: before, isWhole } = releasedObjects(earlier, published) ?? {};
    if (!before) {
      if (index > 0) return [];
      warn({
        id: 'olm-upgrade-not-reviewed',
        ...aboutNamed('ClusterServiceVersion', earlier.name),
        cause: "the previous catalog does not hold this release's objects, so the upgrade from it is not checked",
        remedy: `run 'opsynth review oci://${String(earlier.blob.image)} BUNDLE' with the folder of the new bundle`,
      });
      return [];
    }
    const from = earlier.name;
    return isWhole && index === 0
      ? { from, before, after }
      : { from, before: isWhole ? outlineOf(before) : before, after: outlineOf(after) };
  });
}

/** The upgrades from a backport to the releases after it. */
export function upgradesFromBackport(
  release: Release,
  objects: readonly Manifest[],
  history: History,
  published: readonly Published[],
): OlmUpgrade[] {
  if (history.bundlesOf(release.package).some(({ version }) => version?.text === release.version.text)) return [];
  return release.channels.flatMap((channel) => {
    const next = successorIn(channel, release.package, release, history);
    const { objects: after, isWhole } = (next && releasedObjects(next, published)) ?? {};
    const from = `${bundleName(release, release.package)} to ${next?.name}`;
    return after ? { from, before: isWhole ? objects : outlineOf(objects), after } : [];
  });
}
