/** Bundle images, and packages of catalogs. */
import { posix } from 'node:path';
import { canonicalJson, equal } from '../../base/json';
import { parseRange } from '../../base/semver/range';
import { compareVersions, parseVersion } from '../../base/semver/version';
import { parseImage } from '../../kube/images/image-reference';
import { isImageLocation } from '../../registry/oci/reference';
import { catalogsOf, channelList, type CatalogSource } from '../catalog/source';
import type { Difference, PinChange, Resolved, SourceKind } from '../source-kind';
import { loadCurrent, loadPinned } from './load';
import type { BundlePin } from './pin';

export const bundle: SourceKind<CatalogSource, BundlePin> = {
  kind: 'bundle',
  key: 'catalog',
  takes: isImageLocation,
  lock: { section: 'bundles', type: 'BundlePin' },
  wrongKey: (pin) => {
    const needed = pin.contentDigest === undefined ? (['image', 'digest'] as const) : (['catalog'] as const);
    if (pin.image !== undefined && !parseImage(pin.image)) return 'image';
    return needed.find((key) => !(key in pin)) ?? (pin.catalog && !parseVersion(pin.version) ? 'version' : undefined);
  },
  nameOfSpec: (spec) => spec.package,
  name: (pin) => pin.package,
  version: (pin) => pin.version,
  compare: (a, b) => {
    const [first, second] = [parseVersion(a.version), parseVersion(b.version)];
    return first && second && compareVersions(first, second);
  },
  isSame: (a, b) =>
    a.name === b.name && a.image === b.image && a.digest === b.digest && a.contentDigest === b.contentDigest,
  hasVersions: (spec) => typeof spec !== 'string',
  followsGraph: (pin) => pin.catalog !== undefined,
  asked: (spec) => (typeof spec === 'string' ? spec : `package ${spec.package}`),
  held: (pin) => (pin.catalog === undefined ? `oci://${pin.image}` : `package ${pin.package}`),
  difference,
  resolve: async (spec, context, change) => {
    const { from } = change;
    const next = await loadCurrent(spec, context, change);
    // A catalog image is rebuilt far more often than one bundle in it changes.
    const isAsBefore = from && bundle.isSame(from, next.pin) && from.catalog === next.pin.catalog;
    return isAsBefore ? { ...next, pin: { ...next.pin, catalogDigest: from.catalogDigest } } : next;
  },
  load: async (_spec, pin, context) => ({
    pin,
    source: await context.memo.once(canonicalJson([pin, context.baseDir]), () => loadPinned(pin, context)),
  }),
  describeMove,
};

function difference(spec: string | CatalogSource, pin: BundlePin, place: string): Difference | undefined {
  if (typeof spec === 'string') return undefined;
  const held = `${pin.package} ${pin.version}`;
  const version = parseVersion(pin.version);
  if (spec.version && version && !parseRange(spec.version, `${place}: source.version`)(version)) {
    return { kind: 'version', held, asked: `version '${spec.version}'` };
  }
  const locations = catalogsOf(spec).map(({ location }) => location);
  if (!locations.some((location) => posix.join(location, '.') === posix.join(pin.catalog ?? '', '.'))) {
    return { kind: 'origin', held: `${held} from ${pin.catalog}`, asked: locations.join(' or ') };
  }
  const [locked, asked] = [channelList(pin.channel), channelList(spec.channel)];
  const inWords = (channels: readonly string[]): string =>
    channels.length === 0 ? 'any channel' : `channel ${channels.join(' or ')}`;
  if (equal(locked, asked)) return undefined;
  return { kind: 'origin', held: `${held} from ${inWords(locked)}`, asked: inWords(asked) };
}

function describeMove(
  { pin, hops }: Resolved<BundlePin>,
  { from, force, latest }: PinChange<BundlePin>,
): string | undefined {
  if (!from || bundle.isSame(from, pin)) return undefined;
  if (from.name === pin.name) {
    const [old, now] = [from, pin].map(({ contentDigest, digest }) => contentDigest ?? digest);
    return old === now
      ? `${pin.version} is now named ${pin.image}`
      : `${pin.version} has new content (${old} -> ${now})`;
  }
  if (latest && hops && hops.length > 1) {
    return `${[from.version, ...hops].join(' -> ')} (${hops.length} hops at once; a cluster will skip the versions between)`;
  }
  return force && hops ? `${from.version} -> ${pin.version} (forced; the upgrade graph was not consulted)` : undefined;
}
