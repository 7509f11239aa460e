/** Moves pins in opsynth.lock, and reviews what that changes. `update` and `promote` say where to. */
import { OpsynthError } from '../../base/errors';
import { commit } from '../../build/commit';
import type { LoadedOperator, Loader, Moves } from '../../build/load';
import { folderOf, type Owner } from '../../config/failures';
import { operatorsIn, type OperatorConfig } from '../../config/project';
import type { Report, Reporter } from '../../diagnostics/report';
import { entriesWith } from '../../lock/changes';
import type { LockedSource } from '../../lock/locked-sources';
import type { OperatorPins } from '../../lock/pins';
import type { Review } from '../../review/finding';
import { joinReviews } from '../../review/join';
import type { ReviewedPart } from '../../review/part';
import { reviewParts } from '../../review/review';
import { comparePins, isSamePin, kindOfPin, nameOfPin, versionOfPin } from '../../sources/kinds';
import type { PinChange, Resolved } from '../../sources/source-kind';
import { imagesAmong, type ListedImage } from '../images';
import { knownOfOperator } from '../review/known';

/** A source or an image whose content has changed. */
interface Moved extends Owner {
  readonly name: string;
  /** A version, or the start of a digest. Null for what was not locked before. */
  readonly from: string | null;
  readonly to: string;
}

export interface LockMove {
  /** What happened to each source, and to the lock. */
  readonly lines: readonly string[];
  readonly moved: readonly Moved[];
  /** Absent when nothing has changed, the old side did not load, or no review was wanted. */
  readonly review?: Review;
  /** Whether a review was wanted, and there was no old side for it. */
  readonly lacksReview?: boolean;
  /** Those that the old side did not pull. */
  readonly images: readonly ListedImage[];
}

export interface MoveOptions {
  /** @default true */
  readonly review?: boolean;
  /** Is given the move just before the lock is replaced. If it cannot show it and throws, the lock stays as it is. */
  readonly show?: (move: LockMove) => void;
}

export interface PlannedMoves extends Moves {
  /** How a source was asked to move; undefined for one that was not. */
  changeOf(config: OperatorConfig, locked: LockedSource): PinChange | undefined;
}

const short = (digest: string): string => digest.slice(0, 19);

function movedIn({ config: { environment, operator }, pinned, images }: LoadedOperator, held: OperatorPins): Moved[] {
  const sources = pinned.flatMap(({ pin }, index) => {
    const old = held.sources[index]!.pin;
    return old && isSamePin(old, pin)
      ? []
      : { name: nameOfPin(pin), from: old ? versionOfPin(old) : null, to: versionOfPin(pin) };
  });
  const digests = images.flatMap(({ image, digest }) => {
    const old = held.images.find((one) => one.image === image);
    return old && old.digest !== digest ? { name: image, from: short(old.digest), to: short(digest) } : [];
  });
  return [...sources, ...digests].map((move) => ({ environment, operator, ...move }));
}

/** The lock is written last, once the new sources are in the cache and are known to render. */
export async function moveLock(
  loader: Loader,
  configs: readonly OperatorConfig[],
  moves: PlannedMoves,
  { review: wantsReview = true, show }: MoveOptions,
  report: Report,
): Promise<LockMove> {
  const { pins } = loader;
  const after = await loader.load(configs, moves);
  for (const { config, operator } of after) {
    report.forFolder(folderOf(config), config.settings.accept).relay(operator.render().warnings);
  }
  const moved = new Map(after.map((one) => [one, movedIn(one, pins.of(one.config))]));
  const changed = after.filter((one) => moved.get(one)!.some(({ from }) => from !== null));
  const before = changed.length > 0 ? await loadBefore(loader, changed, wantsReview ? report : undefined) : undefined;
  const review = wantsReview && before ? await reviewMove(loader, before, changed, after) : undefined;
  const pulled = new Set(imagesAmong(before ?? []).map(({ source, target }) => `${source} ${target}`));
  const images = imagesAmong(changed).filter(({ source, target }) => !pulled.has(`${source} ${target}`));

  const lines = after.flatMap((one) => {
    const { config, pinned } = one;
    const sources = pins.of(config).sources.flatMap((locked, index) => {
      const change = moves.changeOf(config, locked);
      return change ? describeMove(pinned[index]!, change) : [];
    });
    const digests = moved.get(one)!.filter(({ name }) => one.images.some(({ image }) => image === name));
    return [...sources, ...digests.map(({ name, from, to }) => `${name}: ${from} -> ${to}`)].map((line) =>
      config.operator ? `${folderOf(config)}: ${line}` : line,
    );
  });
  const { file } = pins;
  const entries = entriesWith(pins, after, { settles: changed.length > 0 });
  const isSame = file.holds(entries);
  const move = {
    lines: [...lines, isSame ? `${file.path} is unchanged.` : `Wrote ${file.path}. Run 'opsynth build' next.`],
    moved: [...moved.values()].flat(),
    review,
    lacksReview: wantsReview && !review,
    images,
  };
  commit({ lock: isSame ? [] : [{ file, entries }] }, { beforeLock: () => show?.(move) }, report);
  return move;
}

/** The operators that move are judged among the others of their environments, as far as those are locked and load. */
async function reviewMove(
  loader: Loader,
  before: readonly LoadedOperator[],
  changed: readonly LoadedOperator[],
  loaded: readonly LoadedOperator[],
): Promise<Review> {
  const partOf = (one: LoadedOperator): ReviewedPart => ({
    ...knownOfOperator(one),
    folder: folderOf(one.config) || '.',
    cluster: one.config.environment ?? '',
    objects: one.operator.render().objects,
  });
  const isBeside = (config: OperatorConfig): boolean =>
    changed.some((one) => one.config.environment === config.environment) &&
    !changed.some((one) => one.config === config) &&
    loader.pins.of(config).sources.every(({ pin }) => pin);
  const others = await Promise.all(
    operatorsIn(loader.project.environments)
      .filter(isBeside)
      .map(async (config) => {
        try {
          return partOf(loaded.find((one) => one.config === config) ?? (await loader.load([config]))[0]!);
        } catch (error) {
          if (error instanceof OpsynthError) return [];
          throw error;
        }
      }),
  );
  return joinReviews(
    reviewParts([...before.map(partOf), ...others.flat()], [...changed.map(partOf), ...others.flat()]),
  );
}

/** A line for the move of one source, and any that its kind adds. */
export function describeMove(after: Resolved, change: PinChange): string[] {
  const [{ pin, beyondRange, notes = [] }, { from }] = [after, change];
  const [name, version] = [nameOfPin(pin), versionOfPin(pin)];
  const isReplaced = from && (from.kind !== pin.kind || nameOfPin(from) !== name);
  const move = (): string => {
    const own = kindOfPin(pin).describeMove(after, isReplaced ? {} : change);
    if (own !== undefined) return own;
    if (!from) return `locked at ${version}`;
    if (isReplaced) return `locked at ${version}, in place of ${nameOfPin(from)} ${versionOfPin(from)}`;
    if (isSamePin(from, pin)) {
      return `${version} is up to date${beyondRange ? ` within its version range, which keeps out ${beyondRange}` : ''}`;
    }
    return `${versionOfPin(from)} -> ${version}${(comparePins(pin, from) ?? 0) < 0 ? ' (a downgrade)' : ''}`;
  };
  return [move(), ...notes].map((text) => `${name}: ${text}`);
}

async function loadBefore(
  loader: Loader,
  changed: readonly LoadedOperator[],
  reporter?: Reporter,
): Promise<LoadedOperator[] | undefined> {
  const source = async (config: OperatorConfig, locked: LockedSource): Promise<Resolved> =>
    locked.pin
      ? { pin: locked.pin }
      : changed.find((one) => one.config === config)!.pinned[loader.pins.of(config).sources.indexOf(locked)]!;
  try {
    return await loader.load(
      changed.map(({ config }) => config),
      { source, areDecisive: true },
    );
  } catch (error) {
    if (!(error instanceof OpsynthError)) throw error;
    const cause = `the change is not reviewed, since the old version did not load: ${error.problem.cause}`;
    reporter?.warn({
      id: 'update-not-reviewed',
      place: error.problem.place,
      cause,
      remedy: "build, then run 'opsynth review'",
    });
    return undefined;
  }
}
