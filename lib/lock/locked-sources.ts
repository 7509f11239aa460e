/** Holds an operator's sources at what opsynth.lock says. */
import { OpsynthError } from '../base/errors';
import {
  kindOfPin,
  kindsOfSource,
  resolvePin,
  standsFor,
  versionOfPin,
  type OneSource,
  type SourceSpec,
} from '../sources/kinds';
import { pinnedOf } from '../sources/load';
import { isRemotePin, type Difference, type Pin, type Resolved, type SourceContext } from '../sources/source-kind';

/** A source, with the entry of the lock that stands for it. */
export interface LockedSource {
  readonly spec: OneSource;
  readonly pin?: Pin;
  /** For a source without a pin, what another environment has of the same chart or package from another server. */
  readonly startAt?: Pin;
}

/** Anything but a source on this machine, which git holds still. */
export function isOnServer(spec: OneSource, baseDir?: string): boolean {
  return !kindsOfSource(spec, baseDir)[0]?.isLocal?.(spec);
}

/** Gives each of an operator's sources its pin. */
export function matchPins(source: SourceSpec, pins: readonly Pin[], baseDir?: string): LockedSource[] {
  const unclaimed = [...pins];
  const claim = (fits: (pin: Pin) => boolean): Pin | undefined => {
    const index = unclaimed.findIndex(fits);
    return index === -1 ? undefined : unclaimed.splice(index, 1)[0];
  };
  // An entry that no source names any more goes to a source that has none: that is an edited source, not a new one.
  return pinnedOf(source, baseDir)
    .map((spec) => ({ spec, pin: claim((pin) => standsFor(pin, spec, baseDir)) }))
    .map(({ spec, pin }) => ({ spec, pin: pin ?? (isOnServer(spec, baseDir) ? claim(isRemotePin) : undefined) }));
}

/**
 * What is locked stays as it is locked; only a source that has no entry yet is resolved.
 * @param asker the project file or the app that names the source
 */
export async function resolveLocked(
  { spec, pin, startAt }: LockedSource,
  context: SourceContext,
  asker: string,
): Promise<Resolved> {
  if (!pin) return resolvePin(spec, context, { to: startAt && `=${versionOfPin(startAt)}` });
  const kind = kindOfPin(pin);
  const difference: Omit<Difference, 'kind'> | undefined = standsFor(pin, spec, context.baseDir)
    ? kind.difference(spec, pin, asker)
    : { held: kind.held(pin), asked: kindsOfSource(spec, context.baseDir)[0]!.asked(spec) };
  if (!difference) return { pin };
  throw new OpsynthError(
    context.lockFile!,
    `it holds ${difference.held}, but ${asker} asks for ${difference.asked}`,
    `run 'opsynth update'${kind.followsGraph?.(pin) ? ' (with --latest for several hops)' : ''}, or undo the change`,
    'lock-mismatch',
  );
}
