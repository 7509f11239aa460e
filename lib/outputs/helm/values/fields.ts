/** The ways in which a value reaches a field. Each takes the mappings that hold the field, one for each install. */
import { at, equal, isObject, listAt, objectAt, setKey, type JsonObject } from '../../../base/json';
import type { ChartDraft } from '../draft';
import type { Marks } from '../template/marks';
import { Action, Block, REST, Spread, when } from '../template/tree';
import { listOf, TEXT_MAP, type Section } from './values';

interface Shape {
  readonly empty: unknown;
  readonly schema: JsonObject;
  /** Whether the schema accepts what a source has. */
  readonly fits: (value: unknown) => boolean;
  readonly helper: 'toYaml' | 'textMap' | 'quote';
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
function isPortable(value: unknown, marks: Marks): boolean {
  if (typeof value === 'string') return !marks.within(value);
  if (Array.isArray(value)) return value.every((item) => isPortable(item, marks));
  if (isObject(value)) {
    return (
      !(value instanceof Action) &&
      Object.entries(value).every(([key, item]) => !marks.within(key) && isPortable(item, marks))
    );
  }
  return typeof value === 'number' || typeof value === 'boolean';
}

/** What every install has in a field, where that can be a value's default. */
export function sharedDefault(holders: readonly JsonObject[], field: string, marks: Marks): unknown {
  const first = at(holders[0], field);
  return holders.every((holder) => equal(at(holder, field), first)) && isPortable(first, marks) ? first : undefined;
}

export interface Setting {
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
  setting: Setting,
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
  for (const holder of holders) {
    const own = listAt(holder, field);
    holder[field] = own.length > 0 ? [...own, more] : when(`if ${expression}`, [more], holder[field]);
  }
}

/** Adds a value's entries to labels or annotations. They take the place of the source's, apart from the `fixed` ones. */
export function extendMap(
  chart: ChartDraft,
  holders: readonly JsonObject[],
  field: string,
  expression: string,
  fixed: readonly string[] = [],
): void {
  const { marks, helpers } = chart;
  const given = `(default dict ${expression})`;
  const free = fixed.length > 0 ? `(omit ${given} ${fixed.map((key) => marks.expression(key)).join(' ')})` : expression;
  const test = `with ${helpers.call('textMap', free)}`;
  for (const holder of holders) {
    const own = objectAt(holder, field) ?? {};
    const extended: JsonObject = { [REST]: when(test, new Spread(new Block('.'))) };
    for (const [key, value] of Object.entries(own)) {
      setKey(
        extended,
        key,
        fixed.includes(key) ? value : when(`if not (hasKey ${given} ${marks.expression(key)})`, value),
      );
    }
    holder[field] = Object.keys(own).length > 0 ? extended : when(test, new Block('.'), holder[field]);
  }
}
