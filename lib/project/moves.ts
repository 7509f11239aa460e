/** Says in words how a pin has moved. */
import { equal } from '../base/json';
import { formatHops } from '../sources/catalog/resolve';
import { isSameBundle } from '../sources/bundle/driver';
import type { PinChange, Resolved } from '../sources/driver';
import { nameOfPin, versionOfPin, type BundlePin, type ChartPin, type Pin } from '../sources/pin';

/** Whether two pins load the same content. */
export function isSamePin(a: Pin, b: Pin): boolean {
  if (!a.kind && !b.kind) return isSameBundle(a, b);
  const contentOf = (pin: Pin): unknown => [pin.kind, pin.digest, pin.kind === 'chart' && pin.dependencies];
  return equal(contentOf(a), contentOf(b));
}

/** A line for the move, and one for any hops that are left. */
export function describeMove(after: Resolved, change: PinChange): string[] {
  return [moveOf(after, change), ...hopsAhead(after)].map((text) => `${nameOfPin(after.pin)}: ${text}`);
}

function moveOf(after: Resolved, change: PinChange): string {
  const [before, { pin }] = [change.from, after];
  if (pin.kind === 'chart' && pin.digest === undefined) {
    return subchartMoves(before?.kind === 'chart' ? before : undefined, pin);
  }
  const version = versionOfPin(pin);
  if (!before) return `locked at ${version}`;
  if (before.kind !== pin.kind || nameOfPin(before) !== nameOfPin(pin)) {
    return `locked at ${version}, in place of ${nameOfPin(before)} ${versionOfPin(before)}`;
  }
  if (isSamePin(before, pin)) {
    const newest = after.beyondRange ?? after.resolution?.beyondRange?.version.text;
    return `${version} is up to date${newest ? ` within its version range, which keeps out ${newest}` : ''}`;
  }
  if (!before.kind && !pin.kind) return bundleMove(before, pin, after, change);
  if (pin.kind === 'chart' && versionOfPin(before) !== version) return `${versionOfPin(before)} -> ${version}`;
  return `${pin.kind === 'url' ? 'it' : version} has new content (${before.digest} -> ${pin.digest})`;
}

function subchartMoves(before: ChartPin | undefined, { dependencies = [] }: ChartPin): string {
  const moves = dependencies.map(({ chart, version, digest }) => {
    const old = before?.dependencies?.find((one) => one.chart === chart);
    if (!old) return `${chart} is locked at ${version}`;
    if (old.version !== version) return `${chart} ${old.version} -> ${version}`;
    return `${chart} ${version} ${old.digest === digest ? 'is up to date' : 'has new content'}`;
  });
  return moves.join(', ') || 'it is on this machine, and downloads nothing';
}

function bundleMove(before: BundlePin, pin: BundlePin, { resolution }: Resolved, { force, latest }: PinChange): string {
  if (before.name === pin.name) {
    const [old, now] = [before, pin].map(({ contentDigest, digest }) => contentDigest ?? digest);
    return old === now
      ? `${pin.version} is now named ${pin.image}`
      : `${pin.version} has new content (${old} -> ${now})`;
  }
  const hops = resolution?.path.map(({ version }) => version.text) ?? [];
  if (latest && hops.length > 1) {
    return `${[before.version, ...hops].join(' -> ')} (${hops.length} hops at once; a cluster will skip the versions between)`;
  }
  return `${before.version} -> ${pin.version}${force && resolution ? ' (forced; the upgrade graph was not consulted)' : ''}`;
}

function hopsAhead({ resolution }: Resolved): string[] {
  if (!resolution || resolution.path.length === 0) return [];
  const { bundle, path } = resolution;
  const rest = path.slice(path.indexOf(bundle) + 1);
  if (!path.includes(bundle)) {
    const hops = path.map(({ version }) => version.text).join(' -> ');
    return [`this is OLM's choice, but another way goes further: ${hops}. Take that from the old lock, with --to.`];
  }
  return rest.length === 0
    ? []
    : [`further hops: ${formatHops(bundle, rest)}. Apply this one first, then update again.`];
}
