/** What `opsynth resolve` says. */
import { together } from '../../base/run';
import { parseRange } from '../../base/semver/range';
import type { Warn } from '../../diagnostics/warning';
import { channelsOf, deprecationOf, type Bundle } from './catalog';
import { installedByHelm } from './helm-release';
import { openCatalog } from './open';
import { describeRequirement, resolveRequirements } from './requirements';
import { findInstalled, resolve } from './resolve';

interface Question {
  /** Each is a location, which may end in `=PRIORITY`. */
  readonly catalogs: readonly string[];
  readonly package: string;
  readonly channels: readonly string[];
  readonly version?: string;
  readonly installed?: string;
  readonly helmRelease?: { readonly name: string; readonly namespace?: string };
  readonly latest?: boolean;
}

interface BundleSummary {
  readonly package: string;
  readonly name: string;
  readonly version: string;
  readonly image: string;
  readonly catalog: string;
  readonly channels: readonly string[];
  readonly deprecated?: string;
}

/** The JSON that the command prints. */
interface Answer extends BundleSummary {
  readonly installed?: string;
  readonly path: readonly Pick<BundleSummary, 'name' | 'version' | 'image'>[];
  readonly requires: readonly {
    readonly requiredBy: string;
    readonly package?: string;
    readonly range?: string;
    readonly api?: string;
    readonly bundle?: BundleSummary;
  }[];
}

export async function answer(
  { package: name, channels, version, helmRelease, latest, ...question }: Question,
  warn: Warn,
): Promise<Answer> {
  const ranges = version ? [version] : [];
  for (const range of ranges) parseRange(range, '--version');
  const released = helmRelease && installedByHelm(helmRelease.name, helmRelease.namespace, name);
  const catalogs = await together(
    question.catalogs.map((text) => {
      const [, location = text, priority = 0] = /^(.+)=(-?\d+)$/.exec(text) ?? [];
      return openCatalog(location, { warn }, Number(priority));
    }),
  );
  const installed = question.installed === undefined ? released : findInstalled(catalogs, name, question.installed);
  const { bundle, path, warnings } = resolve(catalogs, { package: name, channels, ranges, installed, latest });
  warnings.forEach(warn);
  return {
    ...summaryOf(bundle),
    installed: installed?.version.text,
    path: path.map((hop) => ({ name: hop.name, version: hop.version.text, image: hop.image })),
    requires: resolveRequirements(catalogs, bundle).map((asked) => ({
      ...asked,
      bundle: asked.bundle && summaryOf(asked.bundle),
    })),
  };
}

function summaryOf(bundle: Bundle): BundleSummary {
  const { name, version, image, catalog } = bundle;
  const [channels, deprecated] = [channelsOf(bundle), deprecationOf(bundle)];
  return {
    package: bundle.package,
    name,
    version: version.text,
    image,
    catalog: catalog.location,
    channels,
    deprecated,
  };
}

export function answerLines({ name, version, image, catalog, channels, installed, path, requires }: Answer): string[] {
  const hops =
    path.length === 0
      ? `none: ${installed} is up to date`
      : [installed, ...path.map((hop) => hop.version)].join(' -> ');
  const rows = [
    ['name', name],
    ['version', version],
    ['image', image || 'none: the bundle is inline'],
    ['catalog', catalog],
    ['channels', channels.join(', ')],
    ...(installed === undefined ? [] : [['path', hops]]),
    ...requires.map((asked) => {
      const chosen = asked.bundle ? `${asked.bundle.package} ${asked.bundle.version}` : 'no bundle fits';
      return [
        'requires',
        `${describeRequirement(asked)}${asked.requiredBy === name ? '' : `, for ${asked.requiredBy}`}: ${chosen}`,
      ];
    }),
  ];
  return rows.map(([label, value]) => `${`${label}:`.padEnd(10)}${value}`);
}
