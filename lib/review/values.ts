/** Reads fields that may hold anything. `String` and `Number` throw on a mapping that has a key named toString. */
import { canonicalJson } from '../base/json';

/** Empty for an absent value. */
export function textOf(value: unknown): string {
  return typeof value === 'string' ? value : value == null ? '' : canonicalJson(value);
}

/** NaN for anything but a number. */
export function numberOf(value: unknown): number {
  return typeof value === 'number' || typeof value === 'bigint' ? Number(value) : NaN;
}
