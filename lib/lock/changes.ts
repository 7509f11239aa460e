/** What a run would change in opsynth.lock. */
import { existsSync } from 'node:fs';
import { unique } from '../base/json';
import { listed } from '../base/words';
import type { OperatorConfig } from '../config/project';
import { nameOfPin, versionOfPin } from '../sources/kinds';
import type { Pin } from '../sources/source-kind';
import type { LockFile } from './file';
import { isImagePin, type ImagePin, type LockEntry } from './format';
import type { Pins } from './pins';

/** The pins that an operator was loaded with, in the order of its locked sources. */
export interface UsedPins {
  readonly config: OperatorConfig;
  readonly pinned: readonly { readonly pin: Pin }[];
  readonly images: readonly ImagePin[];
}

export interface LockChange {
  readonly file: LockFile;
  readonly entries: readonly LockEntry[];
  /** What `build --check` says. */
  readonly drift: string;
  /** What `build` says once it is written. */
  readonly note: string;
  /** Whether the change is left out while the output stays as it is. */
  readonly onlyWithOutput?: boolean;
}

/** The lock's entries with those that were used. Another Helm is no change to the lock until it changes the output. */
export function entriesWith(
  pins: Pins,
  used: readonly UsedPins[],
  { keepHelm = true, settles = false } = {},
): LockEntry[] {
  const changed = used.map(({ config, pinned, images }) => {
    const sources = pinned.map(({ pin }, index) => {
      const helm = keepHelm && pin.helm && pins.of(config).sources[index]!.pin?.helm;
      return helm ? { ...pin, helm } : pin;
    });
    return [config, [...sources, ...images]] as const;
  });
  return pins.with(new Map(changed), settles);
}

/** Present when a source or an image was added or removed since opsynth.lock was written. */
export function sourcesChange(pins: Pins, used: readonly UsedPins[], configFile: string): LockChange | undefined {
  const { file } = pins;
  const entries = entriesWith(pins, used);
  if (file.holds(entries)) return undefined;
  const own = entries.filter(({ config }) => config === pins.config);
  const images = unique(own.flatMap((pin) => (isImagePin(pin) ? pin.image : []))).length;
  const held = unique(own.flatMap((pin) => (isImagePin(pin) ? [] : `${nameOfPin(pin)} ${versionOfPin(pin)}`.trim())));
  if (images > 0) held.unshift(`the digest of ${images === 1 ? '1 image' : `${images} images`}`);
  return {
    file,
    entries,
    drift: `${file.path}: ${existsSync(file.path) ? `does not list the sources of ${configFile}` : 'missing'}`,
    note: `${file.path} now holds ${listed(held) || 'nothing'}. Commit it.`,
  };
}

/** Present when the lock names another version of Helm than the one on PATH. */
export function helmChange(pins: Pins, used: readonly UsedPins[]): LockChange | undefined {
  const pairs = used.flatMap(({ config, pinned }) =>
    pinned.map(({ pin }, index) => [pins.of(config).sources[index]!.pin?.helm, pin.helm]),
  );
  const [before, now] = pairs.find(([locked, found]) => locked && found && locked !== found) ?? [];
  if (!before) return undefined;
  const { file } = pins;
  return {
    file,
    entries: entriesWith(pins, used, { keepHelm: false }),
    drift: `${file.path}: the output was rendered with Helm ${before}, and this is Helm ${now}, which may be why it differs`,
    note: `The output was rendered with Helm ${before} before. ${file.path} now names Helm ${now}. Commit it.`,
    onlyWithOutput: true,
  };
}
