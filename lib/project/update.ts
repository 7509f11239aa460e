/** Moves opsynth.lock: a bundle along its upgrade graph, a chart within its range, and a URL to its present content. */
import { dirname } from 'node:path';
import { OpsynthError } from '../base/errors';
import { listed } from '../base/words';
import type { Reporter } from '../diagnostics/report';
import type { Rendering } from '../operator/rendering';
import { formatSummary } from '../review/format/format';
import { reviewObjects } from '../review/review';
import { parseRange } from '../sources/catalog/range';
import type { PinChange, PinnedSource } from '../sources/driver';
import { loadPin, resolvePin } from '../sources/drivers';
import { nameOfPin } from '../sources/pin';
import { finish, together } from '../sources/task';
import { readConfig } from './config';
import { isOnServer, Lock, lockFileOf, withLockedHelm, type Slot } from './lock';
import { describeMove, isSamePin } from './moves';
import { contextOf, operatorOfProject } from './project';

export interface UpdateOptions {
  readonly configFile: string;
  /** The one package, chart or URL to move. @default - all */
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
  /** The review of the change; empty when no source changed. */
  readonly summary: string;
}

/** The lock is written last, once the new sources are in the cache and are known to render. */
export function update(options: UpdateOptions, reporter: Reporter): UpdateResult {
  const { configFile } = options;
  const config = readConfig(configFile);
  const file = lockFileOf(configFile, [config.source], dirname(configFile));
  const lock = new Lock(file, config.source, file.read(), contextOf(config, dirname(configFile)));
  const { slots, context } = lock;
  const chosen = chosenSlots(slots, options);
  const changeOf = ({ pin }: Slot): PinChange => ({ ...options, from: pin });
  const render = (all: readonly PinnedSource[]): Rendering =>
    operatorOfProject(
      config,
      context,
      all.map(({ source }) => source),
    ).render();
  const loaded = finish(
    together(
      slots.map((slot) =>
        chosen.includes(slot)
          ? loadPin(slot.spec, resolvePin(slot.spec, context, changeOf(slot)), context)
          : lock.load(slot),
      ),
    ),
  );
  const { objects, warnings } = render(loaded);
  reporter.relay(warnings);

  let summary = '';
  if (slots.some(({ pin }, index) => pin && !isSamePin(pin, loaded[index]!.pin))) {
    try {
      const before = slots.map(({ spec, pin }, index) => loadPin(spec, pin ? { pin } : loaded[index]!, context));
      summary = formatSummary(reviewObjects(render(finish(together(before))).objects, objects));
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

  const pins = loaded.map(({ pin }, index) => withLockedHelm(pin, slots[index]!.pin));
  const outcome = file.holds(pins) ? `${file.path} is unchanged.` : `Wrote ${file.path}. Run 'opsynth build' next.`;
  file.write(pins);
  const moves = slots.flatMap((slot, index) =>
    chosen.includes(slot) ? describeMove(loaded[index]!, changeOf(slot)) : [],
  );
  return { lines: [...moves, outcome], summary };
}

function nameOfSlot({ spec, pin }: Slot): string {
  if (typeof spec === 'string') return pin ? nameOfPin(pin) : spec;
  if ('chart' in spec) return nameOfPin({ kind: 'chart', chart: spec.chart });
  return 'url' in spec ? spec.url : spec.package;
}

function hasVersions({ spec, pin }: Slot): boolean {
  return isOnServer(spec) && (typeof spec === 'string' ? pin?.kind === 'chart' : !('url' in spec));
}

function chosenSlots(slots: readonly Slot[], { configFile, package: only, to }: UpdateOptions): readonly Slot[] {
  if (slots.length === 0) {
    throw new OpsynthError(
      configFile,
      'no source is a catalog, an image, a chart or a URL, so there is nothing to update',
      "run 'opsynth build'",
    );
  }
  const chosen = slots.filter((slot) => only === undefined || nameOfSlot(slot) === only);
  if (chosen.length === 0) {
    throw new OpsynthError(
      configFile,
      `no source is package '${only}'`,
      `name one of ${listed(slots.map(nameOfSlot))}`,
    );
  }
  if (to === undefined) return chosen;
  parseRange(to, '--to');
  const [first, second] = chosen.filter(hasVersions);
  if (!first) {
    throw new OpsynthError(
      '--to',
      'an image has no versions to choose from, and nor has a URL or a path',
      `change the source in ${configFile}, and run 'opsynth update'`,
    );
  }
  if (second) {
    throw new OpsynthError(
      '--to',
      'there are several packages',
      `name one: 'opsynth update ${nameOfSlot(first)} --to ...'`,
    );
  }
  return [first];
}
