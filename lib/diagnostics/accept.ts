/** Leaves out the warnings that the user has accepted. */
import { formatObjectName, type ObjectName, type Problem } from '../base/errors';
import { nearest } from '../base/words';
import type * as Kinds from './warning';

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

/** The ways to name a place: in full, without the field that follows the object, and without the object's namespace. */
function namesOf(place: string): string[] {
  const [object = place] = place.split(' ');
  return [place, object, object.replace(/^([A-Z]\w*)\/[^/]+\//, '$1/'), object.replace(/:\d+$/, '')];
}

export function accepts({ rule, object }: Acceptance, { id, place }: Problem): boolean {
  return rule === id && (object === undefined || namesOf(place).includes(object));
}

export function notAccepted(warnings: readonly Problem[], entries: readonly Acceptance[] = []): Problem[] {
  return warnings.filter((warning) => !entries.some((entry) => accepts(entry, warning)));
}

/** A warning for each entry that matches none of a whole build's warnings. */
export function unusedAcceptances(warnings: readonly Problem[], entries: readonly Acceptance[]): Kinds.Warning[] {
  return entries.flatMap((entry, index): Kinds.Warning[] => {
    if (warnings.some((warning) => accepts(entry, warning))) return [];
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- The texts of all warnings are seldom needed.
    const { WARNINGS } = require('./warning') as typeof Kinds;
    const ids = [...warnings.flatMap(({ id }) => id ?? []), ...Object.keys(WARNINGS)];
    const places = warnings.filter(({ id }) => id === entry.rule).map(({ place }) => namesOf(place)[1]!);
    const meant = ids.includes(entry.rule) ? nearest(entry.object ?? '', places) : nearest(entry.rule, ids);
    return [
      {
        id: 'accept-unused',
        place: `accept[${index}]`,
        cause: `no warning has the id '${entry.rule}'${entry.object === undefined ? '' : ` and names ${entry.object}`}`,
        remedy: meant ? `did you mean '${meant}'?` : 'delete the entry',
      },
    ];
  });
}
