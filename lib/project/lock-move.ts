/** Moves pins in opsynth.lock, and reviews what that changes. `update` and `promote` say where to. */
import { OpsynthError } from '../base/errors';
import type { Reporter } from '../diagnostics/report';
import type { Manifest } from '../kube/manifest';
import { warningsOf } from '../operator/plain-operator';
import type { Review } from '../review/finding';
import { joinReviews } from '../review/join';
import { reviewObjects } from '../review/review';
import type { PinChange, Resolved } from '../sources/driver';
import { nameOfPin, versionOfPin } from '../sources/pin';
import { folderOf, type Owner } from './failures';
import { imagesAmong, type ListedImage } from './images';
import type { Loaded, Loader, Moves } from './load';
import type { Slot } from './lock';
import { entriesWith } from './lock-changes';
import { describeMove, isSamePin } from './moves';
import type { Member } from './project-file';

/** A source or an image whose content has changed. */
export interface Moved extends Owner {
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

const short = (digest: string): string => digest.slice(0, 19);

function movedIn(
  { member: { environment, operator }, slots, pinned, images }: Loaded,
  held: readonly { image: string; digest: string }[],
): Moved[] {
  const sources = pinned.flatMap(({ pin }, index) => {
    const old = slots[index]!.pin;
    return old && isSamePin(old, pin)
      ? []
      : { name: nameOfPin(pin), from: old ? versionOfPin(old) : null, to: versionOfPin(pin) };
  });
  const digests = images.flatMap(({ image, digest }) => {
    const old = held.find((one) => one.image === image);
    return old && old.digest !== digest ? { name: image, from: short(old.digest), to: short(digest) } : [];
  });
  return [...sources, ...digests].map((move) => ({ environment, operator, ...move }));
}

/**
 * The lock is written last, once the new sources are in the cache and are known to render.
 * @param changeOf how a source was asked to move; undefined for one that was not
 */
export function moveLock(
  loader: Loader,
  members: readonly Member[],
  moves: Moves,
  changeOf: (member: Member, slot: Slot) => PinChange | undefined,
  reporter: Reporter,
  wantsReview = true,
): LockMove {
  const pins = loader.pins!;
  const after = loader.load(members, moves);
  if (!loader.project.operators) reporter.relay(warningsOf(after[0]!.operator));
  const moved = new Map(after.map((one) => [one, movedIn(one, pins.of(one.member).images)]));
  const changed = after.filter((one) => moved.get(one)!.some(({ from }) => from !== null));
  const before = changed.length > 0 ? loadedBefore(loader, changed, wantsReview ? reporter : undefined) : undefined;
  const objectsOf = ({ operator }: Loaded): readonly Manifest[] => operator.render().objects;
  const reviews = (wantsReview ? before : undefined)?.map(
    (old, index) => [folderOf(old.member) || '.', reviewObjects(objectsOf(old), objectsOf(changed[index]!))] as const,
  );
  const pulled = new Set(imagesAmong(before ?? []).map(({ source, target }) => `${source} ${target}`));
  const images = imagesAmong(changed).filter(({ source, target }) => !pulled.has(`${source} ${target}`));

  const entries = entriesWith(pins, after);
  const { file } = pins;
  const outcome = file.holds(entries) ? `${file.path} is unchanged.` : `Wrote ${file.path}. Run 'opsynth build' next.`;
  file.write(entries);
  const lines = after.flatMap((one) => {
    const { member, slots, pinned } = one;
    const sources = slots.flatMap((slot, index) => {
      const change = changeOf(member, slot);
      return change ? describeMove(pinned[index]!, change) : [];
    });
    const digests = moved.get(one)!.filter(({ name }) => one.images.some(({ image }) => image === name));
    return [...sources, ...digests.map(({ name, from, to }) => `${name}: ${from} -> ${to}`)].map((line) =>
      member.operator ? `${folderOf(member)}: ${line}` : line,
    );
  });
  return {
    lines: [...lines, outcome],
    moved: [...moved.values()].flat(),
    review: reviews && joinReviews(new Map(reviews)),
    lacksReview: wantsReview && !reviews,
    images,
  };
}

function loadedBefore(loader: Loader, changed: readonly Loaded[], reporter?: Reporter): Loaded[] | undefined {
  const source = (member: Member, { spec, pin }: Slot): Resolved => {
    const { slots, pinned } = changed.find((one) => one.member === member)!;
    return pin ? { pin } : pinned[slots.findIndex((slot) => slot.spec === spec)]!;
  };
  try {
    return loader.load(
      changed.map(({ member }) => member),
      { source },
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
