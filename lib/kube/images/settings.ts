/** Reads what an object tells a program, as named values: keys, environment variables, flags, and the words of longer text. */
import { setKey, stringAt, visitStrings, type JsonObject, type Path } from '../../base/json';

export interface ProgramSetting {
  /** The key, variable or flag. Empty for a word of a text that no key precedes. */
  readonly name: string;
  /** For a word of a longer text, the name of the setting that holds the text. */
  readonly within?: string;
  readonly value: string;
  /** The string field that holds it. */
  readonly path: Path;
  /** Equal for the settings of one mapping, one container or one text. */
  readonly group: object;
  /** Changes the object in place. */
  readonly set: (value: string) => void;
}

const SEPARATORS = /([\s,;="'`()[\]{}<>|]+)/;

function nameOfField(path: Path, parent: JsonObject | unknown[]): string {
  const key = path.at(-1)!;
  if (typeof key === 'number') return /^-[\w.-]+$/.exec(stringAt(parent, key - 1) ?? '')?.[0] ?? String(path.at(-2));
  if (key === 'value') return stringAt(parent, 'name') ?? key;
  return key === 'default' ? String(path.at(-2)) : key;
}

/** The key or flag whose value is the word at `index`: `key=WORD`, `key: WORD`, `"key": "WORD"` or `--key WORD`. */
function keyBefore(parts: readonly string[], index: number): string {
  const [before = '', gap = '\n'] = [parts[index - 2], parts[index - 1]];
  if (gap.includes('\n')) return '';
  if (before === ':') return parts[index - 4] ?? '';
  if (before.endsWith(':')) return before.slice(0, -1);
  return gap.includes('=') || /^--?\w/.test(before) ? before : '';
}

/** @param skip the keys that are not entered */
export function settingsOf(object: JsonObject, skip: (key: string, path: Path) => boolean): ProgramSetting[] {
  const settings: ProgramSetting[] = [];
  const groups = new Map<string, object>();
  const visit = (text: string, current: Path, parent: JsonObject | unknown[]): void => {
    const path = [...current];
    const [, flag = '', rest = ''] = /^(-[\w.-]+=)?(.*)$/s.exec(text)!;
    const name = flag.slice(0, -1) || nameOfField(path, parent);
    const parts = rest.split(SEPARATORS);
    const setter = (index: number) => (value: string) => {
      parts[index] = value;
      setKey(parent as JsonObject, String(path.at(-1)), flag + parts.join(''));
    };
    if (parts.length === 1) {
      // A container's variables and arguments are one group, though each is an item of a list.
      const depth = typeof path.at(-1) === 'number' ? 2 : path.at(-1) === 'value' && path.at(-3) === 'env' ? 3 : 1;
      const owner = path.slice(0, -depth).join('\n');
      if (!groups.has(owner)) groups.set(owner, {});
      return void settings.push({ name, value: rest, path, group: groups.get(owner)!, set: setter(0) });
    }
    for (let index = 0; index < parts.length; index += 2) {
      const value = parts[index]!;
      if (!/[./:]./.test(value)) continue;
      settings.push({ name: keyBefore(parts, index), within: name, value, path, group: parts, set: setter(index) });
    }
  };
  visitStrings(object, visit, skip);
  return settings;
}
