/** What a build would change in opsynth.lock. */
import { existsSync } from 'node:fs';
import { unique } from '../base/json';
import { listed } from '../base/words';
import { nameOfPin, versionOfPin, type Pin } from '../sources/pin';
import type { Loaded } from './load';
import type { LockEntry } from './lock-file';
import type { Pins } from './pins';

export interface LockChange {
  /** What `build --check` says. */
  readonly drift: string;
  /** What `build` says after `write`. */
  readonly note: string;
  write(): void;
}

export interface LockChanges {
  /** Present when a source or an image was added or removed since opsynth.lock was written. */
  readonly lockChange?: LockChange;
  /** Present when the lock names another version of Helm than the one on PATH. That matters only if the output differs. */
  readonly helmChange?: LockChange;
}

const helmOf = (pin?: Pin): string | undefined => (pin?.kind === 'chart' ? pin.helm : undefined);

/** The lock's entries with those of the loaded operators. Another Helm is no change to the lock until it changes the output. */
export function entriesWith(pins: Pins, loaded: readonly Loaded[], keepHelm = true): LockEntry[] {
  const held = loaded.map(({ member, slots, pinned, images }) => {
    const sources = pinned.map(({ pin }, index) => {
      const helm = keepHelm ? helmOf(slots[index]!.pin) : undefined;
      return pin.kind === 'chart' && helm ? { ...pin, helm } : pin;
    });
    return [member, { sources, images }] as const;
  });
  return pins.with(new Map(held));
}

export function lockChangesOf(pins: Pins | undefined, loaded: readonly Loaded[]): LockChanges {
  return pins ? { lockChange: lockChangeOf(pins, loaded), helmChange: helmChangeOf(pins, loaded) } : {};
}

function lockChangeOf(pins: Pins, loaded: readonly Loaded[]): LockChange | undefined {
  const { file } = pins;
  const entries = entriesWith(pins, loaded);
  if (file.holds(entries)) return undefined;
  const images = unique(entries.flatMap((pin) => (pin.kind === 'image' ? pin.image : []))).length;
  const held = unique(
    entries.flatMap((pin) => (pin.kind === 'image' ? [] : `${nameOfPin(pin)} ${versionOfPin(pin)}`.trim())),
  );
  if (images > 0) held.unshift(`the digest of ${images === 1 ? '1 image' : `${images} images`}`);
  return {
    drift: `${file.path}: ${existsSync(file.path) ? `does not list the sources of ${file.configFile}` : 'missing'}`,
    note: `${file.path} now holds ${listed(held) || 'nothing'}. Commit it.`,
    write: () => file.write(entries),
  };
}

function helmChangeOf(pins: Pins, loaded: readonly Loaded[]): LockChange | undefined {
  const pairs = loaded.flatMap(({ slots, pinned }) =>
    pinned.map(({ pin }, index) => [helmOf(slots[index]!.pin), helmOf(pin)]),
  );
  const [before, now] = pairs.find(([locked, used]) => locked && used && locked !== used) ?? [];
  if (!before) return undefined;
  const { file } = pins;
  return {
    drift: `${file.path}: the output was rendered with Helm ${before}, and this is Helm ${now}, which may be why it differs`,
    note: `The output was rendered with Helm ${before} before. ${file.path} now names Helm ${now}. Commit it.`,
    write: () => file.write(entriesWith(pins, loaded, false)),
  };
}
