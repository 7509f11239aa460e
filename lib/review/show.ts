/** Values as messages show them. */
import { canonicalJson } from '../base/json';
import { counted } from './finding';

const LONGEST = 160;
/** For a value that ends its message, where a format that cuts it loses nothing else. */
const LONGEST_LAST = 4000;

export function shortened(text: string, most: number): string {
  return text.length <= most ? text : `${text.slice(0, most - 3).replace(/[\uD800-\uDBFF]$/, '')}...`;
}

export function show(value: unknown, most = LONGEST): string {
  return shortened(canonicalJson(value), most);
}

/** "set to A", "removed (was A)" or "A -> B". Of two long texts, it shows the part that differs. */
export function showChange(before: unknown, after: unknown, added = 'set to'): string {
  if (before === undefined) return `${added} ${show(after, LONGEST_LAST)}`;
  if (after === undefined) return `removed (was ${show(before, LONGEST_LAST)})`;
  if (typeof before !== 'string' || typeof after !== 'string') return `${show(before)} -> ${show(after)}`;
  if (before.includes('\n') || after.includes('\n')) return showLines(before.split('\n'), after.split('\n'));
  let same = 0;
  while (same < before.length && before[same] === after[same]) same++;
  const from = (text: string): string => (same > LONGEST - 40 ? `...${text.slice(same - 20)}` : text);
  return `${show(from(before))} -> ${show(from(after))}`;
}

function showLines(before: readonly string[], after: readonly string[]): string {
  const only = (verb: string, lines: readonly string[], others: ReadonlySet<string>): string[] => {
    const found = lines.filter((line) => !others.has(line));
    return found.length === 0
      ? []
      : [
          `${verb} ${counted(found.length, 'line')} ${show(found.join('\n'), verb === 'gains' ? LONGEST_LAST : LONGEST)}`,
        ];
  };
  const parts = [...only('loses', before, new Set(after)), ...only('gains', after, new Set(before))];
  return parts.join(' and ') || 'has its lines in another order or number';
}
