/** Judges the change from one OpenAPI schema of a CRD to another. */
import {
  at,
  canonicalJson,
  equal,
  formatPath,
  isObject,
  listAt,
  objectAt,
  objectsAt,
  stringsAt,
  unique,
  type JsonObject,
  type Path,
} from '../../../base/json';
import { PRESERVE } from '../../../kube/schema/crds';
import { severityOf, type Rule } from '../../rules/rules';
import { show, showChange } from '../../show';
import { numberOf, textOf } from '../../values';
import { flattened } from './flatten';
import { alwaysHas, listsIntAndString, neverHas, refusesNothing } from './values';

export interface SchemaChange {
  readonly rule: Rule;
  /** The field of the custom resource: `spec.items[*].name`. */
  readonly field: string;
  readonly text: string;
  /** The keyword, with its old and new values. */
  readonly facts: readonly unknown[];
  /** From the root of the schema. */
  readonly path: Path;
}

type Verdict = readonly [Rule, string];
type Judge = (before: JsonObject, after: JsonObject, keyword: string) => Verdict | undefined;

const INT_OR_STRING = 'x-kubernetes-int-or-string';
const DOCUMENTATION = ['description', 'title', 'example', 'externalDocs'];
/** Keywords that the walk itself compares. */
const STRUCTURE = ['type', INT_OR_STRING, 'properties', 'additionalProperties', 'items', 'required'];
/** The API server keeps these fields of a resource whatever its schema says. */
const IMPLICIT_FIELDS = ['apiVersion', 'kind', 'metadata'];
const ANYTHING: JsonObject = { [PRESERVE]: true };

function changeOf(before: JsonObject, after: JsonObject, keyword: string): string {
  return `${keyword} ${showChange(at(before, keyword) ?? undefined, at(after, keyword) ?? undefined)}`;
}

/** Judges a keyword by the rule that `pick` gives for its two values. */
function by(pick: (before: unknown, after: unknown) => Rule): Judge {
  return (before, after, keyword) => [pick(before[keyword], after[keyword]), changeOf(before, after, keyword)];
}

/** How much a bound refuses: the greater, the stricter. The second number tells whether it refuses its own value. */
function strictness(schema: JsonObject, bound: string): readonly [number, number] {
  const lower = bound.startsWith('min');
  const isCount = bound !== 'minimum' && bound !== 'maximum';
  if (schema[bound] == null) return [lower && isCount ? 0 : -Infinity, 0];
  const value = numberOf(schema[bound]) * (lower ? 1 : -1);
  const exclusive = !isCount && schema[lower ? 'exclusiveMinimum' : 'exclusiveMaximum'] === true;
  if (schema.type === 'integer') return [exclusive ? Math.floor(value) + 1 : Math.ceil(value), 0];
  return [value, Number(exclusive)];
}

const judgeBound: Judge = (before, after, keyword) => {
  const bound = keyword.replace('exclusiveM', 'm');
  const [old, now] = [strictness(before, bound), strictness(after, bound)];
  const tighter = now[0] > old[0] || (now[0] === old[0] && now[1] > old[1]);
  const blamed = bound === keyword || equal(before[bound], after[bound]);
  const change = changeOf(before, after, keyword);
  if (!tighter || !blamed) return ['schema-relaxed', change];
  return ['bound-tightened', change];
};

function missingFrom(list: readonly unknown[], items: readonly unknown[]): unknown[] {
  const present = new Set(list.map(canonicalJson));
  return items.filter((item) => !present.has(canonicalJson(item)));
}

const judgeEnum: Judge = (before, after) => {
  const [old, now] = [listAt(before, 'enum'), listAt(after, 'enum')];
  if (old.length === 0) return now.length === 0 ? undefined : ['enum-narrowed', `now accepts only ${show(now)}`];
  if (now.length === 0) return ['schema-widened', `is no longer limited to ${show(old)}`];
  const [lost, gained] = [missingFrom(now, old), missingFrom(old, now)];
  const also = gained.length > 0 ? `now accepts ${show(gained)}` : undefined;
  if (lost.length > 0) return ['enum-narrowed', `no longer accepts ${show(lost)}${also ? `, and ${also}` : ''}`];
  return also ? ['schema-relaxed', also] : undefined;
};

const judgeCel: Judge = (before, after, keyword) => {
  const rulesOf = (schema: JsonObject): unknown[] =>
    objectsAt(schema, keyword).map(({ rule, optionalOldSelf }) => (optionalOldSelf ? { rule, optionalOldSelf } : rule));
  // Outside its strings, the spaces of a rule mean nothing.
  const bare = (rule: unknown): string => textOf(rule).replace(/("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|\s/g, '$1');
  const only = (own: JsonObject, other: JsonObject): unknown[] =>
    rulesOf(own).filter((rule) => !rulesOf(other).map(bare).includes(bare(rule)));
  const [lost, gained] = [only(before, after), only(after, before)];
  const list = (rules: unknown[]): string => show(rules.length === 1 ? rules[0] : rules);
  if (gained.length > 0) {
    return [
      'schema-unjudged',
      `gains the CEL rule ${list(gained)}${lost.length > 0 ? ` in place of ${list(lost)}` : ''}`,
    ];
  }
  return lost.length > 0
    ? ['schema-widened', `loses the CEL rule ${list(lost)}`]
    : ['field-changed', 'has other messages or another order for its CEL rules'];
};

const judgeListType: Judge = (before, after, keyword) => {
  const [old, now] = [before[keyword] ?? 'atomic', after[keyword] ?? 'atomic'];
  const change = changeOf(before, after, keyword);
  if (old === now) return ['field-changed', change];
  return now === 'map' || old === 'atomic'
    ? ['bound-tightened', `refuses repeated items: ${change}`]
    : ['schema-unjudged', change];
};

const judgeListKeys: Judge = (before, after, keyword) => {
  const [old, now] = [listAt(before, keyword), listAt(after, keyword)];
  const change = changeOf(before, after, keyword);
  if (old.length === 0 || now.length === 0) return ['field-changed', change];
  if (missingFrom(now, old).length > 0) {
    return ['bound-tightened', `refuses items that differ only in a former key: ${change}`];
  }
  return [missingFrom(old, now).length > 0 ? 'schema-unjudged' : 'field-changed', change];
};

const judgeAlternatives: Judge = (before, after, keyword) => {
  const [old, now] = [listAt(before, keyword), listAt(after, keyword)];
  if (old.length === now.length && missingFrom(old, now).length + missingFrom(now, old).length === 0) return undefined;
  const restatesType = [before, after].every(
    (schema) =>
      listAt(schema, keyword).length === 0 || (schema[INT_OR_STRING] === true && listsIntAndString(schema[keyword])),
  );
  return [restatesType ? 'field-changed' : 'schema-unjudged', changeOf(before, after, keyword)];
};

const judgeFlag =
  (whenSet: Verdict, whenCleared: Verdict): Judge =>
  (before, after, keyword) => {
    if (Boolean(before[keyword]) === Boolean(after[keyword])) return undefined;
    return after[keyword] ? whenSet : whenCleared;
  };

const BOUNDS =
  'minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength minItems maxItems minProperties maxProperties';

const JUDGES = new Map<string, Judge>([
  ...BOUNDS.split(' ').map((bound) => [bound, judgeBound] as const),
  ...['allOf', 'anyOf', 'oneOf'].map((keyword) => [keyword, judgeAlternatives] as const),
  ['enum', judgeEnum],
  ['default', by(() => 'default-changed')],
  ['pattern', by((_old, now) => (now ? 'schema-unjudged' : 'schema-widened'))],
  [
    'multipleOf',
    by((old, now) => (now == null || numberOf(old) % numberOf(now) === 0 ? 'schema-relaxed' : 'bound-tightened')),
  ],
  ['nullable', judgeFlag(['schema-widened', 'now accepts null'], ['type-changed', 'no longer keeps null'])],
  [
    PRESERVE,
    judgeFlag(['schema-widened', 'now keeps unknown fields'], ['field-removed', 'no longer keeps unknown fields']),
  ],
  ['x-kubernetes-validations', judgeCel],
  ['x-kubernetes-list-type', judgeListType],
  ['x-kubernetes-list-map-keys', judgeListKeys],
  [
    'x-kubernetes-map-type',
    by((old, now) => ((old ?? 'granular') === (now ?? 'granular') ? 'field-changed' : 'schema-unjudged')),
  ],
]);

const unjudged = by(() => 'schema-unjudged');

function typeOf(schema: JsonObject): string {
  return schema[INT_OR_STRING] === true ? 'integer or string' : textOf(schema.type || 'any');
}

function widens(old: string, now: string): boolean {
  return (
    now === 'any' ||
    (now === 'number' && old === 'integer') ||
    (now === 'integer or string' && ['integer', 'string'].includes(old))
  );
}

/** The schema of a field that `properties` does not name; undefined where such a field is dropped. */
function otherFieldsOf(schema: JsonObject): JsonObject | undefined {
  return (
    objectAt(schema, 'additionalProperties') ??
    (schema[PRESERVE] === true || schema.additionalProperties === true ? ANYTHING : undefined)
  );
}

/** A place in a schema. Most are passed without a finding, so the paths are made only on demand. */
interface Place {
  readonly parent?: Place;
  readonly keyword?: 'properties' | 'additionalProperties' | 'items';
  readonly name?: string;
}

function pathOf({ parent, keyword, name }: Place): Path {
  return parent && keyword ? [...pathOf(parent), keyword, ...(name === undefined ? [] : [name])] : [];
}

function fieldOf({ parent, keyword, name }: Place): string {
  if (!parent) return '';
  const [above, step] = [
    fieldOf(parent),
    name === undefined ? (keyword === 'items' ? '[*]' : '*') : formatPath([name]),
  ];
  return above === '' || step.startsWith('[') ? above + step : `${above}.${step}`;
}

function isImplicit(name: string, schema: JsonObject, place: Place): boolean {
  return IMPLICIT_FIELDS.includes(name) && (!place.parent || schema['x-kubernetes-embedded-resource'] === true);
}

export class SchemaComparison {
  public readonly changes: SchemaChange[] = [];
  /** How many descriptions, titles and examples differ. */
  public descriptions = 0;

  /** A version with no schema accepts anything. Texts show each value as `masked` gives it. */
  constructor(
    before: JsonObject | undefined,
    after: JsonObject | undefined,
    private readonly masked: (value: unknown) => unknown,
  ) {
    this.compare(before ?? { ...ANYTHING, type: 'object' }, after ?? { ...ANYTHING, type: 'object' }, {});
  }

  /** A default is masked as the value of its field would be. */
  private shown(value: unknown, keyword: string, field = ''): unknown {
    return keyword === 'default' && value !== '' ? at(this.masked({ [field]: value }), field) : this.masked(value);
  }

  private add(place: Place, [rule, text]: Verdict, ...facts: unknown[]): void {
    this.changes.push({ rule, field: fieldOf(place) || '(the resource)', text, facts, path: pathOf(place) });
  }

  private compare(written: JsonObject, rewritten: JsonObject, place: Place): void {
    if (written === rewritten) return;
    const [before, after] = [flattened(written), flattened(rewritten)];
    const [old, now] = [typeOf(before), typeOf(after)];
    if (old !== now) {
      // Whatever its schema says, a resource and its metadata are objects.
      const isResource = now === 'object' && old === 'any' && ['', 'metadata'].includes(fieldOf(place));
      const harmless = isResource || refusesNothing(before, after, 'type');
      const rule = widens(old, now) ? 'schema-widened' : harmless ? 'field-changed' : 'type-changed';
      this.add(place, [rule, `changes type from ${old} to ${now}`], 'type', old, now);
      // What a value of another type must satisfy is beside the point.
      if (rule === 'type-changed') return;
    }
    for (const keyword of Object.keys(after)) this.compareKeyword(before, after, keyword, place);
    for (const keyword of Object.keys(before)) {
      if (!Object.hasOwn(after, keyword)) this.compareKeyword(before, after, keyword, place);
    }
    if (before.required !== after.required) this.compareRequired(before, after, place);
    if (before.properties !== after.properties) this.compareProperties(before, after, place);
    if (before.additionalProperties !== after.additionalProperties) this.compareOtherFields(before, after, place);
    if (before.items !== after.items) {
      this.compare(objectAt(before, 'items') ?? ANYTHING, objectAt(after, 'items') ?? ANYTHING, {
        parent: place,
        keyword: 'items',
      });
    }
  }

  private compareKeyword(before: JsonObject, after: JsonObject, keyword: string, place: Place): void {
    if (before[keyword] === after[keyword] || STRUCTURE.includes(keyword)) return;
    if (equal(at(before, keyword) ?? null, at(after, keyword) ?? null)) return;
    if (DOCUMENTATION.includes(keyword)) {
      this.descriptions++;
      return;
    }
    const judge = JUDGES.get(keyword) ?? unjudged;
    const [judged] = judge(before, after, keyword) ?? [];
    if (!judged) return;
    const rule = severityOf(judged) === 'breaking' && refusesNothing(before, after, keyword) ? 'field-changed' : judged;
    const [old, now] = [before, after].map((schema) => this.shown(at(schema, keyword), keyword, place.name));
    const [, text = `${keyword} changed (the value is hidden)`] =
      (equal(old, now) ? undefined : judge({ ...before, [keyword]: old }, { ...after, [keyword]: now }, keyword)) ?? [];
    this.add(place, [rule, text], keyword, old, now);
  }

  private compareRequired(before: JsonObject, after: JsonObject, parent: Place): void {
    const [old, now] = [new Set(stringsAt(before, 'required')), new Set(stringsAt(after, 'required'))];
    for (const name of unique([...old, ...now]).filter((candidate) => old.has(candidate) !== now.has(candidate))) {
      const newDefault = at(after, 'properties', name, 'default');
      let verdict: Verdict = ['field-required', 'is now required'];
      if (old.has(name) && !at(after, 'properties', name) && at(before, 'properties', name)) continue;
      if (old.has(name)) verdict = ['schema-relaxed', 'is no longer required'];
      else if (
        (isImplicit(name, after, parent) && (!parent.parent || name !== 'metadata')) ||
        alwaysHas(before, name)
      ) {
        verdict = ['field-changed', 'is now listed as required, and every resource has it'];
      }
      // The API server fills in defaults before it validates.
      else if (newDefault != null) {
        verdict = [
          'api-changed',
          `is now required; the API server fills in ${show(this.shown(newDefault, 'default', name))} where it is missing`,
        ];
      }
      this.add({ parent, keyword: 'properties', name }, verdict, 'required', now.has(name));
    }
    // A required field that loses its default must now be given.
    for (const name of [...now].filter((candidate) => old.has(candidate))) {
      const field = at(after, 'properties', name);
      if (isObject(field) && field.default == null && at(before, 'properties', name, 'default') != null) {
        this.add(
          { parent, keyword: 'properties', name },
          ['field-required', 'is required and no longer has a default'],
          'required',
          true,
        );
      }
    }
  }

  private compareProperties(before: JsonObject, after: JsonObject, parent: Place): void {
    const [olds, news] = [objectAt(before, 'properties') ?? {}, objectAt(after, 'properties') ?? {}];
    for (const name of unique([...Object.keys(olds), ...Object.keys(news)])) {
      const [old, now] = [objectAt(olds, name), objectAt(news, name)];
      const place: Place = { parent, keyword: 'properties', name };
      if (old && now) {
        this.compare(old, now, place);
      } else if (isImplicit(name, after, parent) || (!parent.parent?.parent && parent.name === 'metadata' && !now)) {
        const implicit = { type: name === 'metadata' ? 'object' : 'string' };
        if (now) this.compare(implicit, { ...implicit, ...now }, place);
        this.add(place, ['field-changed', `is ${now ? 'now' : 'no longer'} described`], 'described', Boolean(now));
      } else if (old) {
        const other = otherFieldsOf(after);
        if (neverHas(before, name)) {
          this.add(place, ['field-changed', 'is removed, and no resource could have it'], 'removed');
          continue;
        }
        if (other && other !== ANYTHING) this.compare(old, other, place);
        this.add(
          place,
          other ? ['schema-widened', 'is no longer described, but is still kept'] : ['field-removed', 'is removed'],
          'removed',
        );
      } else if (now) {
        const other = otherFieldsOf(before);
        if (other) this.compare(other, now, place);
        const note = now.default == null ? '' : `, with the default ${show(this.shown(now.default, 'default', name))}`;
        this.add(place, ['field-added', `is added (${typeOf(now)}${note})`], 'added');
      }
    }
  }

  private compareOtherFields(before: JsonObject, after: JsonObject, parent: Place): void {
    const [old, now] = [otherFieldsOf(before), otherFieldsOf(after)];
    const place: Place = { parent, keyword: 'additionalProperties' };
    if (old && now) this.compare(old, now, place);
    else if (old) {
      this.add(parent, ['field-removed', 'no longer keeps keys that it does not name'], 'additionalProperties', false);
    } else if (now) {
      this.add(parent, ['schema-relaxed', 'now keeps keys that it does not name'], 'additionalProperties', true);
    }
  }
}
