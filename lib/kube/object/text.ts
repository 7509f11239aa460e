/** The text in an object: its strings, and the settings that containers are given. */
import { stringAt, visitStrings, type JsonObject, type Path } from '../../base/json';
import { isCrd, type Manifest } from './manifest';

/** As `visitStrings`, but not into a CRD's schemas, which describe other objects and are shared between copies. */
export function visitText(
  object: Manifest,
  visit: Parameters<typeof visitStrings>[1],
  skip?: Parameters<typeof visitStrings>[2],
): void {
  const crd = isCrd(object);
  visitStrings(
    object,
    visit,
    (key, path) => (crd && (key === 'schema' || key === 'validation')) || (skip?.(key, path) ?? false),
  );
}

/** The name that a string goes by: its key, its variable's name, or the flag before it. */
export function settingOf(path: Path, parent: JsonObject | unknown[]): string {
  const key = path.at(-1)!;
  if (typeof key === 'string') return key === 'value' ? (stringAt(parent, 'name') ?? key) : key;
  if (!isCommandLine(path)) return String(path.at(-2));
  const before = stringAt(parent, key - 1) ?? '';
  return /^-[\w.-]+$/.test(before) ? (before === '-n' ? 'namespace' : before) : '';
}

export function isCommandLine(path: Path): boolean {
  return path.at(-2) === 'args' || path.at(-2) === 'command';
}

export function isVariable(path: Path): boolean {
  return path.at(-1) === 'value' && path.at(-3) === 'env';
}

export function escapeRegExp(text: string): string {
  return text.replace(/[^\w-]/g, '\\$&');
}
