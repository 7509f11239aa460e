/** The ways in which a value reaches a field. Each takes the mappings that hold the field, one for each install. */
import { at, equal, isObject, setKey, type JsonObject } from '../../../base/json';
import type { ChartDraft } from '../draft';
import type { Marks } from '../template/marks';
import { Action, Block, grow, isMapping, REST, Spread, when, type Conditional } from '../template/tree';
import { listOf, TEXT_MAP, type Section } from './values';

interface Shape {
  readonly empty: unknown;
  readonly schema: JsonObject;
  /** Whether the schema accepts what a source has. */
  readonly fits: (value: unknown) => boolean;
  readonly helper: 'toYaml' | 'textMap' | 'quote' | 'strategy';
}

const RESOURCES = { limits: { type: ['object', 'null'] }, requests: { type: ['object', 'null'] }, claims: listOf() };

const SHAPES = {
  text: {
    empty: '',
    schema: { type: ['string', 'null'] },
    fits: (value) => typeof value === 'string',
    helper: 'quote',
  },
  mapping: { empty: {}, schema: { type: ['object', 'null'] }, fits: isObject, helper: 'toYaml' },
  strategy: { empty: {}, schema: { type: ['object', 'null'] }, fits: isObject, helper: 'strategy' },
  textMap: {
    empty: {},
    schema: TEXT_MAP,
    fits: (value) => isObject(value) && Object.values(value).every((one) => typeof one === 'string'),
    helper: 'textMap',
  },
  list: {
    empty: [],
    schema: listOf(),
    fits: (value) => Array.isArray(value) && value.every(isObject),
    helper: 'toYaml',
  },
  resources: {
    empty: {},
    schema: { type: ['object', 'null'], additionalProperties: false, properties: RESOURCES },
    fits: (value) =>
      isObject(value) &&
      Object.entries(value).every(([key, one]) => ['limits', 'requests'].includes(key) && isObject(one)),
    helper: 'toYaml',
  },
} satisfies Record<string, Shape>;

/** Whether this comes back from values.yaml as it is. Helm reads numbers there as floats, and takes null to mean removal. */
export function isPortable(value: unknown, marks: Marks): boolean {
  if (typeof value === 'string') return !marks.within(value);
  if (Array.isArray(value)) return value.every((item) => isPortable(item, marks));
  if (isObject(value)) {
    return (
      isMapping(value) && Object.entries(value).every(([key, item]) => !marks.within(key) && isPortable(item, marks))
    );
  }
  return typeof value === 'number' || typeof value === 'boolean';
}

/** What every install has in a field, where that can be a value's default. */
export function sharedDefault(holders: readonly JsonObject[], field: string, marks: Marks): unknown {
  const first = at(holders[0], field);
  return holders.every((holder) => equal(at(holder, field), first)) && isPortable(first, marks) ? first : undefined;
}

interface ReplaceableField {
  readonly key: string;
  /** By default, the same as the key. */
  readonly field?: string;
  readonly about: string;
}

/** A value that is the field's content. The source's content is its default, or else stays in the template until the value is set. */
export function replaceable(
  chart: ChartDraft,
  section: Section,
  holders: readonly JsonObject[],
  shape: keyof typeof SHAPES,
  setting: ReplaceableField,
): void {
  const { key, field = key } = setting;
  const { empty, schema, fits, helper }: Shape = SHAPES[shape];
  const shared = sharedDefault(holders, field, chart.marks);
  const moves = fits(shared) && !equal(shared, empty);
  const stays = !moves && holders.some((holder) => holder[field] != null && !equal(holder[field], empty));
  const about = stays ? `${setting.about} While this is empty, the template's own is used.` : setting.about;
  const expression = section.add(key, { about, default: moves ? shared : empty, schema });
  const content = helper === 'quote' ? new Action(chart.helpers.call(helper)) : new Block(chart.helpers.call(helper));
  for (const holder of holders) holder[field] = when(`with ${expression}`, content, moves ? undefined : holder[field]);
}

/** Adds items to the end of a list, which the source may not have. `more` is written only when the value is not empty. */
export function extendList(holders: readonly JsonObject[], field: string, expression: string, more: unknown): void {
  for (const holder of holders) grow<unknown[]>(holder, field, expression, []).push(more);
}

/** The items of a value, as a part of a list. */
export function itemsOf({ helpers }: ChartDraft, expression: string): Conditional {
  return when(`with ${expression}`, new Spread(new Block(helpers.call('toYaml'))));
}

export const COMMON_LABELS = '.Values.commonLabels';
export const COMMON_ANNOTATIONS = '.Values.commonAnnotations';

/** The entries of `common` that neither `keys` nor `extra` has, as a part of a mapping. */
export function commonEntries(chart: ChartDraft, common: string, keys: readonly string[], extra?: string): JsonObject {
  const own = ['list', ...keys.toSorted().map((key) => chart.marks.expression(key))].join(' ');
  const rest = chart.helpers.call(
    'common',
    `(dict "common" ${common} "own" (${own})${extra ? ` "extra" ${extra}` : ''})`,
  );
  return { [`${REST}, common`]: when(`with ${rest}`, new Spread(new Block('.'))) };
}

interface Additions {
  /** The value whose entries take the place of the source's. */
  readonly extra?: string;
  /** The source's keys that it cannot change. */
  readonly fixed?: readonly string[];
  /** The value whose entries are added only where there is no other. */
  readonly common?: string;
}

/** Adds values' entries to labels or annotations. */
export function extendMap(
  chart: ChartDraft,
  holders: readonly JsonObject[],
  field: string,
  { extra, fixed = [], common }: Additions,
): void {
  const { marks, helpers } = chart;
  const given = `(default dict ${extra})`;
  const free = fixed.length > 0 ? `(omit ${given} ${fixed.map((key) => marks.expression(key)).join(' ')})` : extra;
  for (const holder of holders) {
    const entries = grow<JsonObject>(holder, field, (extra ?? common)!, {});
    const keys = Object.keys(entries);
    if (common) Object.assign(grow(holder, field, common, {}), commonEntries(chart, common, keys, extra));
    if (!extra) continue;
    for (const key of keys.filter((one) => !fixed.includes(one))) {
      setKey(entries, key, when(`if not (hasKey ${given} ${marks.expression(key)})`, entries[key]));
    }
    entries[REST] = when(`with ${helpers.call('textMap', free)}`, new Spread(new Block('.')));
  }
}
