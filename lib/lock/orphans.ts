/** After a rename, finds the entries of opsynth.lock that were written under the old name. */
import { groupBy, unique } from '../base/json';
import type { Owner } from '../config/failures';
import type { DisabledOperator, OperatorConfig } from '../config/project';
import { comparePins, isOfKind, kindOfPin, nameOfPin, standsFor, type OneSource } from '../sources/kinds';
import type { Pin } from '../sources/source-kind';
import { isImagePin, ownerKey, type LockEntry } from './format';

export type AnyOperator = OperatorConfig | DisabledOperator;

/** Whether a pin is of this source, or of the same chart or package from another server. */
export function isPinOf(pin: Pin, spec: OneSource, baseDir: string): boolean {
  if (!isOfKind(spec, pin, baseDir)) return false;
  return (
    standsFor(pin, spec, baseDir) || (typeof spec !== 'string' && kindOfPin(pin).nameOfSpec(spec) === nameOfPin(pin))
  );
}

export interface Names {
  /** Every operator of the project, in every environment. */
  readonly operators: readonly AnyOperator[];
  /** The entries that an operator has under its own name. */
  readonly owned: readonly LockEntry[];
  /** The entries of this project that no operator has, or else those of project files that are gone. */
  readonly orphans: readonly LockEntry[];
  readonly baseDir: string;
  readonly config?: string;
}

/** The entries that may have been this operator's. They are of several owners where the names do not tell which. */
export function formerEntries(
  operator: AnyOperator,
  { operators, owned, orphans, baseDir, config }: Names,
): LockEntry[] {
  const isLocked = ({ environment }: Owner): boolean =>
    [...owned, ...orphans].some((one) => one.environment === environment);
  const isGone = (owner: Owner, key: keyof Owner): boolean => !operators.some((one) => one[key] === owner[key]);
  // An environment that the lock knows was not renamed. Any other may be one that is gone.
  const near = orphans.filter((entry) =>
    isLocked(operator) ? entry.environment === operator.environment : isGone(entry, 'environment'),
  );
  const specs = [operator.settings.source ?? []].flat() as OneSource[];
  const fits = (pin: Pin): boolean => !isImagePin(pin) && specs.some((spec) => isPinOf(pin, spec, baseDir));
  const fitting = [...groupBy(near, ownerKey).values()].flatMap((entries): LockEntry[] => {
    const [isNamesake, isOurs] = [entries[0]!.operator === operator.operator, entries[0]!.config === config];
    if (isNamesake && isOurs) return entries;
    const isAlike = entries.some(fits) || (entries.every(isImagePin) && operator.settings.images?.pin);
    const isFree = isNamesake || isGone(entries[0]!, 'operator');
    return isAlike && isFree ? entries.filter((pin) => isImagePin(pin) || fits(pin)) : [];
  });
  const namesakes = fitting.filter((entry) => entry.operator === operator.operator);
  const found = namesakes.length > 0 ? namesakes : fitting;
  // Of several new environments, only one can be the renamed one, and the others must not start ahead of production.
  const isOneOfMany =
    !isLocked(operator) && unique(operators.filter((one) => !isLocked(one)).map((one) => one.environment)).length > 1;
  const isBehind = (entry: LockEntry): boolean =>
    entry.operator === operator.operator && found.some((pin) => !isImagePin(pin) && (comparePins(pin, entry) ?? 0) > 0);
  return isOneOfMany ? [...found, ...owned.filter(isBehind)] : found;
}
