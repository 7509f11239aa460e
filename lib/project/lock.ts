/** Holds an operator's sources at what opsynth.lock says. */
import { otherBundle } from '../sources/bundle/driver';
import type { Difference, PinnedSource, SourceContext } from '../sources/driver';
import { driverOf, kindOf, loadPin, resolvePin, standsFor } from '../sources/drivers';
import { pinnedOf } from '../sources/load';
import { isRemotePin, type Pin } from '../sources/pin';
import type { OneSource, SourceSpec } from '../sources/spec';
import type { Task } from '../sources/task';
import { LockMismatch } from './config';
import type { LockFile } from './lock-file';

/** A source, with the entry of the lock that stands for it. */
export interface Slot {
  readonly spec: OneSource;
  readonly pin?: Pin;
}

/** The sources of one operator in one environment, each with its pin. */
export class Lock {
  public readonly slots: readonly Slot[];
  public readonly context: SourceContext;

  /** `pins` are the entries of `file` that this operator owns. */
  constructor(
    private readonly file: LockFile,
    source: SourceSpec,
    pins: readonly Pin[],
    context: SourceContext,
  ) {
    const unclaimed = [...pins];
    const claim = (fits: (pin: Pin) => boolean): Pin | undefined => {
      const index = unclaimed.findIndex(fits);
      return index === -1 ? undefined : unclaimed.splice(index, 1)[0];
    };
    // An entry that no source names any more goes to a source that has none: that is an edited source, not a new one.
    this.slots = pinnedOf(source, context.baseDir)
      .map((spec) => ({ spec, pin: claim((pin) => standsFor(pin, spec, context.baseDir)) }))
      .map(({ spec, pin }) => ({ spec, pin: pin ?? (isOnServer(spec) ? claim(isRemotePin) : undefined) }));
    const alongside = this.slots.flatMap(({ spec, pin }) =>
      typeof spec === 'object' && 'package' in spec ? spec.package : pin && !pin.kind ? pin.package : [],
    );
    this.context = { ...context, alongside };
  }

  /** What is locked is loaded as it is locked; only a source that has no entry yet is resolved. */
  public *load({ spec, pin }: Slot): Task<PinnedSource> {
    if (!pin) return yield* loadPin(spec, resolvePin(spec, this.context), this.context);
    const { configFile, path } = this.file;
    const difference = this.differenceOf(spec, pin);
    if (difference) {
      const remedy = `run 'opsynth update'${pin.kind ? '' : ' (with --latest for several hops)'}, or undo the change`;
      throw new LockMismatch(
        path,
        `it holds ${difference.held}, but ${configFile} asks for ${difference.asked}`,
        remedy,
      );
    }
    const loaded = yield* loadPin(spec, { pin }, this.context);
    const other = !pin.kind && otherBundle(loaded.source, pin.package, pin.version);
    if (!other) return loaded;
    const remedy = "the digest decides what is built: choose a version with 'opsynth update --force --to VERSION'";
    const warning = { id: 'version-mismatch', place: path, cause: `the lock ${other}`, remedy } as const;
    return { pin, source: { ...loaded.source, warnings: [warning, ...loaded.source.warnings] } };
  }

  private differenceOf(spec: OneSource, pin: Pin): Difference | undefined {
    const { baseDir } = this.context;
    if (standsFor(pin, spec, baseDir)) return driverOf(pin.kind).difference(spec, pin, this.file.configFile);
    return { held: driverOf(pin.kind).held(pin), asked: driverOf(kindOf(spec, baseDir)).asked(spec) };
  }
}

/** Anything but a chart on this machine, which git holds still. */
export function isOnServer(spec: OneSource): boolean {
  if (typeof spec === 'string') return spec.includes('://');
  return !('chart' in spec) || spec.repo !== undefined || spec.chart.includes('://');
}
