/** Leaves out the warnings that the user has accepted. */
import { atOption, formatObjectName, type ObjectName, type Place, type Problem } from '../base/errors';
import { groupBy, unique } from '../base/json';
import { nearest } from '../base/words';
import { WARNINGS, type Warning } from './warning';

/** A warning that has been looked at, and needs no change. */
export interface Acceptance {
  /** The id in brackets at the end of the warning. */
  readonly rule: string;
  /**
   * The object that the warning names, as `Kind/name` or `Kind/namespace/name`.
   * @default - any
   */
  readonly object?: string;
  /** Why it is acceptable, for the next reader. */
  readonly reason: string;
}

/** Whether `text` names the object, as `Kind/namespace/name` or as `Kind/name` in any namespace. */
export function namesObject(text: string, object: ObjectName): boolean {
  return text === formatObjectName(object) || text === `${object.kind}/${object.name}`;
}

/**
 * The object or file that a warning is about. A user's own warning may have only the text of its place, whose first word
 * is then read as `Kind/namespace/name`, `Kind/name` or `file:line`. No other code parses a place.
 */
export function subjectOf(warning: Place): Place {
  const { place, object, file } = warning;
  if (object) return { place: formatObjectName(object), object };
  if (file ?? warning.option) return warning;
  const [word = place] = place.split(' ');
  const [, kind, namespace, name] = /^([A-Z]\w*)\/(?:([^/]+)\/)?(.+)$/.exec(word) ?? [];
  return { place: word, object: kind && name ? { kind, namespace, name } : undefined, file: word.replace(/:\d+$/, '') };
}

export function accepts({ rule, object: text }: Acceptance, warning: Problem): boolean {
  if (rule !== warning.id) return false;
  if (text === undefined) return true;
  const { place, object, file } = subjectOf(warning);
  return [warning.place, place, file].includes(text) || (object !== undefined && namesObject(text, object));
}

export function notAccepted(warnings: readonly Problem[], entries: readonly Acceptance[] = []): Problem[] {
  return warnings.filter((warning) => !entries.some((entry) => accepts(entry, warning)));
}

/** A warning for each entry that matches none of a whole build's warnings. */
export function unusedAcceptances(warnings: readonly Problem[], entries: readonly Acceptance[]): Warning[] {
  return entries.flatMap((entry, index): Warning[] => {
    if (warnings.some((warning) => accepts(entry, warning))) return [];
    const ids = [...warnings.flatMap(({ id }) => id ?? []), ...Object.keys(WARNINGS)];
    const places = warnings.filter(({ id }) => id === entry.rule).map((warning) => subjectOf(warning).place);
    const meant = ids.includes(entry.rule) ? nearest(entry.object ?? '', places) : nearest(entry.rule, ids);
    return [
      {
        id: 'accept-unused',
        ...atOption('accept', index),
        cause: `no warning has the id '${entry.rule}'${entry.object === undefined ? '' : ` and names ${entry.object}`}`,
        remedy: meant ? `did you mean '${meant}'?` : 'delete the entry',
      },
    ];
  });
}

/** The entries of `accept` for some warnings, in a form that is both YAML and TypeScript. Many of one kind share an entry. */
export function acceptancesFor(warnings: readonly Problem[]): string[] {
  return [...groupBy(warnings, ({ id }) => id ?? '')].flatMap(([rule, same]) => {
    const objects = unique(
      same.map(({ object }) => (object ? `object: ${JSON.stringify(formatObjectName(object))}, ` : '')),
    );
    const isEach = objects.length <= 3 && !objects.includes('');
    return (isEach ? objects : ['']).map((object) => `{ rule: "${rule}", ${object}reason: "Say why here." }`);
  });
}
