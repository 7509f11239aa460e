import type { Place } from './errors';
import { formatPath, type Path } from './json';

/** The place of a field in an option's value, or in a patch. */
export function within(outer: string | Place, ...path: Path): Place {
  const given: Place = typeof outer === 'string' ? { place: outer } : outer;
  const place = [given.place, formatPath(path)].filter(Boolean).join('.');
  return { ...given, place, ...(given.option && { option: [...given.option, ...path] }) };
}
