/** Holds a project's images and packages at what opsynth.lock says. */
import { posix } from 'node:path';
import { equal } from '../base/json';
import { parseVersion } from '../base/version';
import { parseRange } from '../sources/catalog/range';
import { catalogsOf, channelList } from '../sources/catalog/source';
import { remotesOf } from '../sources/load';
import {
  loadCurrent,
  loadPinned,
  otherBundle,
  type Pin,
  type PinnedSource,
  type RemoteContext,
  type RemoteSpec,
} from '../sources/remote';
import { LockMismatch, type ProjectConfig } from './config';
import { LockFile } from './lock-file';

/** A source, with the entry of the lock that stands for it. */
export interface Slot {
  readonly spec: RemoteSpec;
  readonly pin?: Pin;
}

export class Lock {
  public readonly file: LockFile;
  public readonly slots: readonly Slot[];
  public readonly context: RemoteContext;

  constructor(
    private readonly configFile: string,
    { source, pull }: ProjectConfig,
    baseDir: string,
  ) {
    const specs = remotesOf(source);
    this.file = new LockFile(configFile, (pin) => specs.some((spec) => isSame(spec, pin)));
    const unclaimed = this.file.read();
    const claim = (fits: (pin: Pin) => boolean): Pin | undefined => {
      const index = unclaimed.findIndex(fits);
      return index === -1 ? undefined : unclaimed.splice(index, 1)[0];
    };
    // An entry that no source names any more goes to a source that has none: that is an edited source, not a new one.
    this.slots = specs
      .map((spec) => ({ spec, pin: claim((pin) => isSame(spec, pin)) }))
      .map(({ spec, pin }) => ({ spec, pin: pin ?? claim(() => true) }));
    const alongside = this.slots.flatMap(({ spec, pin }) =>
      typeof spec === 'string' ? (pin?.package ?? []) : spec.package,
    );
    this.context = { baseDir, pull, alongside };
  }

  /** What is locked is loaded as it is locked; only a source that has no entry yet is resolved. */
  public load({ spec, pin }: Slot): PinnedSource {
    if (!pin) return loadCurrent(spec, this.context);
    const difference = differenceOf(spec, pin, this.configFile);
    if (difference) {
      const remedy = "run 'opsynth update' (with --latest for several hops), or undo the change";
      throw new LockMismatch(this.file.path, difference, remedy);
    }
    const source = loadPinned(pin, this.context);
    const other = otherBundle(source, pin.package, pin.version);
    if (!other) return { pin, source };
    const remedy = "the digest decides what is built: choose a version with 'opsynth update --force --to VERSION'";
    const warning = { id: 'version-mismatch', place: this.file.path, cause: `the lock ${other}`, remedy } as const;
    return { pin, source: { ...source, warnings: [warning, ...source.warnings] } };
  }
}

function askedBy(spec: RemoteSpec): string {
  return typeof spec === 'string' ? spec : `package ${spec.package}`;
}

function heldBy(pin: Pin): string {
  return pin.catalog === undefined ? `oci://${pin.image}` : `package ${pin.package}`;
}

function isSame(spec: RemoteSpec, pin: Pin): boolean {
  return askedBy(spec) === heldBy(pin);
}

function differenceOf(spec: RemoteSpec, pin: Pin, configFile: string): string | undefined {
  const differs = (locked: string, asked: string): string => `it holds ${locked}, but ${configFile} asks for ${asked}`;
  if (!isSame(spec, pin)) return differs(heldBy(pin), askedBy(spec));
  if (typeof spec === 'string') return undefined;
  const held = `${pin.package} ${pin.version}`;
  const locations = catalogsOf(spec).map(({ location }) => location);
  const isLocked = (location: string): boolean => posix.join(location, '.') === posix.join(pin.catalog!, '.');
  if (!locations.some(isLocked)) return differs(`${held} from ${pin.catalog}`, locations.join(' or '));
  const [locked, asked] = [channelList(pin.channel), channelList(spec.channel)];
  const inWords = (channels: readonly string[]): string =>
    channels.length === 0 ? 'any channel' : `channel ${channels.join(' or ')}`;
  if (!equal(locked, asked)) return differs(`${held} from ${inWords(locked)}`, inWords(asked));
  const inRange =
    !spec.version || parseRange(spec.version, `${configFile}: source.version`)(parseVersion(pin.version)!);
  return inRange ? undefined : differs(held, `version '${spec.version}'`);
}
