/** Warns where a release leaves the users of earlier ones with no working upgrade. */
import { atOption } from '../../../base/errors';
import { listed } from '../../../base/words';
import type { Warn } from '../../../diagnostics/warning';
import { aboutNamed } from '../../../kube/object/about';
import type { InstallMode } from '../../../operator/construct/props';
import type { Release } from '../release';
import { isOtherGeneration, upgradesFrom, type Claims } from './generations';
import { installModesOf, type ChannelEntry, type History } from './history';

export function warnOfStranding(
  release: Release,
  entries: readonly ChannelEntry[],
  claims: Claims & { readonly modes: readonly InstallMode[] },
  history: History,
  warn: Warn,
): void {
  const earlier = history.bundlesOf(release.package);
  if (earlier.some(({ version }) => version?.text === release.version.text)) return;
  const upgraded = earlier.filter((one) => entries.some((entry) => upgradesFrom(entry, one)));
  const latest = earlier.findLast((one) => !isOtherGeneration(one, claims));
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
    });
  }
}
