/** Compares an object with what the API server made of it. */
import { at, isObject, type Path } from '../../base/json';

interface StoredDifference {
  readonly path: Path;
  readonly sent: unknown;
  /** Undefined where the field was dropped. */
  readonly stored: unknown;
}

/** The outermost values that were sent and are not stored as they were. The server may add to them, and null asks for nothing. */
export function differences(sent: unknown, stored: unknown, path: Path = []): StoredDifference[] {
  if (sent == null || sent === stored) return [];
  if (Array.isArray(sent) && Array.isArray(stored)) {
    return sent.flatMap((item, index) => differences(item, stored[index], [...path, index]));
  }
  if (isObject(sent) && isObject(stored)) {
    return Object.keys(sent).flatMap((key) => differences(sent[key], at(stored, key), [...path, key]));
  }
  return [{ path, sent, stored: stored ?? undefined }];
}
