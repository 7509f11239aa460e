/** Keeps YAML aliases from growing a small text into a huge value. */
import { EVENT_ID, type Event } from 'js-yaml';
import { OpsynthError } from '../errors';
import { isObject, setKey, type JsonObject } from '../json';
import { LIMITS, mebibytes, tooDeep, type Used } from '../limits';

interface Size {
  nodes: number;
  characters: number;
}

/** Counts what the aliases of a document add. It comes before any value is built, since a merge key copies at once. */
export function checkAliases(events: readonly Event[], source: string, place: string, used: Used): void {
  const anchored = new Map<string, Size>();
  const open: Size[] = [];
  for (const event of events) {
    const anchor = 'anchorStart' in event ? source.slice(event.anchorStart, event.anchorEnd) : '';
    let size: Size = { nodes: 1, characters: event.type === EVENT_ID.SCALAR ? event.valueEnd - event.valueStart : 0 };
    if (event.type === EVENT_ID.POP) {
      size = open.pop()!;
    } else if (event.type === EVENT_ID.ALIAS) {
      size = anchored.get(anchor) ?? size;
      used.aliasNodes += size.nodes;
      used.aliasCharacters += size.characters;
      if (used.aliasNodes > LIMITS.aliasNodes || used.aliasCharacters > LIMITS.aliasCharacters) {
        const limit = `${LIMITS.aliasNodes} values or ${mebibytes(LIMITS.aliasCharacters)}`;
        throw new OpsynthError(place, `aliases expand past the limit of ${limit}`, 'use fewer aliases of large values');
      }
      if (open.includes(size)) throw tooDeep(place);
    } else {
      if (anchor) anchored.set(anchor, size);
      if (event.type !== EVENT_ID.SCALAR) {
        open.push(size);
        continue;
      }
    }
    const parent = open.at(-1);
    if (!parent) continue;
    parent.nodes += size.nodes;
    parent.characters += size.characters;
  }
}

/** Gives each alias its own copy, so that a change in one place does not show in another. */
export function expandAliases(value: unknown, place: string, depth = 0): unknown {
  if (depth > LIMITS.depth) throw tooDeep(place);
  if (Array.isArray(value)) return value.map((item) => expandAliases(item, place, depth + 1));
  if (!isObject(value)) return value;
  const copy: JsonObject = {};
  for (const key of Object.keys(value)) setKey(copy, key, expandAliases(value[key], place, depth + 1));
  return copy;
}
