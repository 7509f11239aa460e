/** Moves opsynth.lock along the upgrade graph. */
import { dirname } from 'node:path';
import { OpsynthError } from '../base/errors';
import { parseVersion } from '../base/version';
import { listed } from '../base/words';
import type { Reporter } from '../diagnostics/report';
import type { Rendering } from '../operator/rendering';
import { formatSummary } from '../review/format/format';
import { reviewObjects } from '../review/review';
import { parseRange } from '../sources/catalog/range';
import { formatHops } from '../sources/catalog/resolve';
import { loadCurrent, loadPinned, type Pin, type PinnedSource } from '../sources/remote';
import type { LoadedSource } from '../sources/source';
import { readConfig } from './config';
import { Lock, type Slot } from './lock';
import { operatorOfProject } from './project';

export interface UpdateOptions {
  readonly configFile: string;
  /** The one package to move. @default - all */
  readonly package?: string;
  /** Take every hop, and not just the next. */
  readonly latest?: boolean;
  /** A version or range to move to, within the project's own. */
  readonly to?: string;
  /** Ignore the upgrade graph. */
  readonly force?: boolean;
}

interface UpdateResult {
  /** What happened to each source, and to the lock. */
  readonly lines: readonly string[];
  /** The review of the change; empty when no bundle changed. */
  readonly summary: string;
}

/** The lock is written last, once the new bundles are in the cache and are known to render. */
export function update(options: UpdateOptions, reporter: Reporter): UpdateResult {
  const { configFile } = options;
  const config = readConfig(configFile);
  const lock = new Lock(configFile, config, dirname(configFile));
  const chosen = chosenSlots(lock, options);
  const render = (sources: readonly LoadedSource[]): Rendering =>
    operatorOfProject(config, dirname(configFile), sources).render();
  const loaded = lock.slots.map((slot) => (chosen.includes(slot) ? move(slot, lock, options) : lock.load(slot)));
  const { objects, warnings } = render(loaded.map(({ source }) => source));
  reporter.relay(warnings);

  let summary = '';
  if (lock.slots.some(({ pin }, index) => pin && !isSameBundle(pin, loaded[index]!.pin))) {
    try {
      const before = lock.slots.map(({ pin }, index) => (pin ? loadPinned(pin, lock.context) : loaded[index]!.source));
      summary = formatSummary(reviewObjects(render(before).objects, objects));
    } catch (error) {
      if (!(error instanceof OpsynthError)) throw error;
      const cause = `the change is not reviewed, since the old version did not load: ${error.problem.cause}`;
      reporter.warn({
        id: 'update-not-reviewed',
        place: error.problem.place,
        cause,
        remedy: "build, then run 'opsynth review'",
      });
    }
  }

  const pins = loaded.map(({ pin }) => pin);
  const outcome = lock.file.holds(pins)
    ? `${lock.file.path} is unchanged.`
    : `Wrote ${lock.file.path}. Run 'opsynth build' next.`;
  lock.file.write(pins);
  const moves = lock.slots.flatMap((slot, index) => {
    const after = loaded[index]!;
    return chosen.includes(slot)
      ? [moveOf(slot.pin, after, options), ...hopsAhead(after)].map((text) => `${after.pin.package}: ${text}`)
      : [];
  });
  return { lines: [...moves, outcome], summary };
}

function chosenSlots({ slots }: Lock, { configFile, package: only, to }: UpdateOptions): readonly Slot[] {
  if (slots.length === 0) {
    throw new OpsynthError(
      configFile,
      'no source is a catalog or an image, so there is nothing to update',
      "run 'opsynth build'",
    );
  }
  const packageOf = ({ spec, pin }: Slot): string => (typeof spec === 'string' ? (pin?.package ?? spec) : spec.package);
  const chosen = slots.filter((slot) => only === undefined || packageOf(slot) === only);
  if (chosen.length === 0) {
    throw new OpsynthError(configFile, `no source is package '${only}'`, `name one of ${listed(slots.map(packageOf))}`);
  }
  if (to === undefined) return chosen;
  parseRange(to, '--to');
  const [first, second] = chosen.filter(({ spec }) => typeof spec !== 'string');
  if (!first) {
    throw new OpsynthError(
      '--to',
      'an image has no versions to choose from',
      `change its tag in ${configFile}, and run 'opsynth update'`,
    );
  }
  if (second) {
    throw new OpsynthError(
      '--to',
      'there are several packages',
      `name one: 'opsynth update ${packageOf(first)} --to ...'`,
    );
  }
  return [first];
}

function move({ spec, pin }: Slot, { context }: Lock, { latest, to, force }: UpdateOptions): PinnedSource {
  const version =
    pin && typeof spec !== 'string' && pin.package === spec.package && !force ? parseVersion(pin.version) : undefined;
  const installed = pin && version && { name: pin.name, version };
  const next = loadCurrent(spec, context, { installed, latest, ranges: to === undefined ? [] : [to] });
  // A catalog image is rebuilt far more often than one bundle in it changes.
  const isAsBefore = pin && isSameBundle(pin, next.pin) && pin.catalog === next.pin.catalog;
  return isAsBefore ? { ...next, pin: { ...next.pin, catalogDigest: pin.catalogDigest } } : next;
}

function isSameBundle(a: Pin, b: Pin): boolean {
  return a.name === b.name && a.image === b.image && a.digest === b.digest && a.contentDigest === b.contentDigest;
}

function moveOf(before: Pin | undefined, { pin, resolution }: PinnedSource, { force, latest }: UpdateOptions): string {
  if (!before) return `locked at ${pin.version}`;
  if (before.package !== pin.package) {
    return `locked at ${pin.version}, in place of ${before.package} ${before.version}`;
  }
  if (isSameBundle(before, pin)) {
    const newest = resolution?.beyondRange?.version.text;
    return `${pin.version} is up to date${newest ? ` within its version range, which keeps out ${newest}` : ''}`;
  }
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

function hopsAhead({ resolution }: PinnedSource): string[] {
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
