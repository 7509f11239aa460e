/** Moves the lock of a cdk8s app. Only the app knows its sources, so it is run with the old pins and with the new. */
import { OpsynthError } from '../../base/errors';
import { unique } from '../../base/json';
import { listed } from '../../base/words';
import { commit } from '../../build/commit';
import type { Report } from '../../diagnostics/report';
import { APP_FILE, type LoadedByApp } from '../../lock/app';
import { isSamePin, nameOfPin, versionOfPin } from '../../sources/kinds';
import { App, locksOf, type AppOutput } from '../app';
import { reviewSides } from '../review/review';
import { describeMove, type LockMove, type MoveOptions } from './lock-move';

interface AppUpdateOptions extends MoveOptions {
  /** The charts, packages or URLs to move. Empty for all. */
  readonly names: readonly string[];
  readonly to?: string;
  readonly latest?: boolean;
  readonly force?: boolean;
}

export async function updateApp(options: AppUpdateOptions, report: Report): Promise<LockMove> {
  const { names, to, latest, force, review: wantsReview = true, show } = options;
  const app = new App();
  try {
    const after = app.run((text) => text && report.note(text.trimEnd()), { names, to, latest, force });
    const updated = after.loaded.filter(({ isUpdated }) => isUpdated);
    checkChoice(options, after.loaded, updated);
    const changed = updated.filter(({ from, pin }) => !from || !isSamePin(from, pin));
    const before = wantsReview && changed.some(({ from }) => from) ? runBefore(app) : undefined;
    const review = before && (await reviewSides(before.folder, after.folder, { expand: false }, report.warn));
    const lock = locksOf(after);
    const outcome =
      lock.length > 0
        ? `Wrote ${listed(lock.map(({ file }) => file.path))}. Run 'opsynth synth' next.`
        : 'The lock is unchanged.';
    const moves = changed.map(({ from, pin }) => ({
      name: nameOfPin(pin),
      from: from ? versionOfPin(from) : null,
      to: versionOfPin(pin),
    }));
    const move: LockMove = {
      lines: [...unique(updated.flatMap((one) => describeMove(one, { from: one.from, to, latest, force }))), outcome],
      moved: [...new Map(moves.map((one) => [JSON.stringify(one), one])).values()],
      review,
      lacksReview: wantsReview && !review,
      images: [],
    };
    commit({ lock }, { beforeLock: () => show?.(move) }, report);
    return move;
  } finally {
    app.close();
  }
}

/** Undefined where the old version no longer loads, which is no reason to keep it. */
function runBefore(app: App): AppOutput | undefined {
  try {
    return app.run(() => {});
  } catch (error) {
    if (error instanceof OpsynthError) return undefined;
    throw error;
  }
}

function checkChoice(
  { names, to }: AppUpdateOptions,
  loaded: readonly LoadedByApp[],
  updated: readonly LoadedByApp[],
): void {
  const namesOf = (sources: readonly LoadedByApp[]): string[] => unique(sources.map(({ pin }) => nameOfPin(pin)));
  if (loaded.length === 0) {
    throw new OpsynthError(
      APP_FILE,
      'the app locks no source, so there is nothing to update',
      "give loadSource the option 'lock'",
    );
  }
  const unknown = names.find(
    (name) => !namesOf(loaded).includes(name) && !loaded.some(({ owner }) => owner.operator === name),
  );
  if (unknown) {
    throw new OpsynthError(APP_FILE, `the app has no source '${unknown}'`, `name one of ${listed(namesOf(loaded))}`);
  }
  const [first, second] = namesOf(updated);
  if (to !== undefined && second) {
    throw new OpsynthError('--to', 'there are several sources', `name one: 'opsynth update ${first} --to ...'`);
  }
}
