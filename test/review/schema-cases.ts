/** Changes to the schema of `spec`, with the rule that each must raise, and a `spec` that the old schema keeps. */
const PRESERVE = { 'x-kubernetes-preserve-unknown-fields': true };
const [string, integer, number] = [{ type: 'string' }, { type: 'integer' }, { type: 'number' }];
const intOrString = { 'x-kubernetes-int-or-string': true };
const list = (items: object, rest = {}) => ({ type: 'array', items, ...rest });
const map = (values: unknown, rest = {}) => ({ type: 'object', additionalProperties: values, ...rest });
const struct = (properties: object, rest = {}) => ({ type: 'object', properties, ...rest });
const pairs = (rest: object) => list(struct({ a: string, b: string }, { required: ['a', 'b'] }), rest);
const keyed = (...keys: string[]) => pairs({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': keys });
const cel = (...rules: string[]) => ({ ...integer, 'x-kubernetes-validations': rules.map((rule) => ({ rule })) });

const cases = (rows: [string, string, object, object, unknown][]) =>
  rows.map(([name, rule, before, after, value]) => ({
    name,
    rule,
    before: struct({ x: before }),
    after: struct({ x: after }),
    spec: { x: value },
  }));

/** The new schema refuses or prunes the `spec`. */
export const BREAKS = cases([
  ['a removed field', 'field-removed', struct({ a: string, b: string }), struct({ a: string }), { b: 'v' }],
  [
    'a removed field of list items',
    'field-removed',
    list(struct({ a: string, b: string })),
    list(struct({ a: string })),
    [{ b: 'v' }],
  ],
  [
    'a removed field of map values',
    'field-removed',
    map(struct({ a: string, b: string })),
    map(struct({ a: string })),
    { k: { b: 'v' } },
  ],
  [
    'a removed field named description',
    'field-removed',
    struct({ a: string, description: string }),
    struct({ a: string }),
    { description: 'v' },
  ],
  ['unknown fields no longer kept', 'field-removed', { type: 'object', ...PRESERVE }, { type: 'object' }, { k: 1 }],
  ['a map turned into a struct', 'field-removed', map(string), struct({ a: string }), { k: 'v' }],
  ['another type', 'type-changed', string, integer, 'v'],
  ['another type of items', 'type-changed', list(string), list(integer), ['v']],
  ['another type of map values', 'type-changed', map(string), map(integer), { k: 'v' }],
  ['a struct turned into a map of another type', 'type-changed', struct({ a: string }), map(integer), { a: 'v' }],
  ['number to integer', 'type-changed', number, integer, 1.5],
  ['int-or-string to string', 'type-changed', intOrString, string, 1],
  ['a type for a free field', 'type-changed', PRESERVE, string, 1],
  [
    'a typed field among free ones',
    'type-changed',
    { type: 'object', ...PRESERVE },
    struct({ a: string }, PRESERVE),
    { a: 1 },
  ],
  ['no longer nullable', 'type-changed', { ...string, nullable: true }, string, null],
  ['a field made required', 'field-required', struct({ a: string }), struct({ a: string }, { required: ['a'] }), {}],
  [
    'a new required field',
    'field-required',
    struct({ a: string }),
    struct({ a: string, b: string }, { required: ['b'] }),
    {},
  ],
  [
    'a required field without its default',
    'field-required',
    struct({ a: { ...string, default: 'v' } }, { required: ['a'] }),
    struct({ a: string }, { required: ['a'] }),
    {},
  ],
  ['a new enum', 'enum-narrowed', string, { ...string, enum: ['a'] }, 'b'],
  ['a removed enum value', 'enum-narrowed', { ...string, enum: ['a', 'b'] }, { ...string, enum: ['a', 'c'] }, 'b'],
  ['a new minimum of 0', 'bound-tightened', integer, { ...integer, minimum: 0 }, -1],
  ['a higher minimum', 'bound-tightened', { ...integer, minimum: 1 }, { ...integer, minimum: 2 }, 1],
  ['a lower maximum', 'bound-tightened', { ...number, maximum: 2 }, { ...number, maximum: 1.5 }, 2],
  [
    'an exclusive minimum',
    'bound-tightened',
    { ...number, minimum: 1 },
    { ...number, minimum: 1, exclusiveMinimum: true },
    1,
  ],
  [
    'an exclusive maximum',
    'bound-tightened',
    { ...integer, maximum: 1 },
    { ...integer, maximum: 1, exclusiveMaximum: true },
    1,
  ],
  ['minLength', 'bound-tightened', string, { ...string, minLength: 1 }, ''],
  ['maxLength', 'bound-tightened', { ...string, maxLength: 2 }, { ...string, maxLength: 1 }, 'ab'],
  [
    'a maxLength below an enum value',
    'bound-tightened',
    { ...string, enum: ['a', 'bc'] },
    { ...string, enum: ['a', 'bc'], maxLength: 1 },
    'bc',
  ],
  ['minItems', 'bound-tightened', list(string), list(string, { minItems: 1 }), []],
  ['maxItems', 'bound-tightened', list(string), list(string, { maxItems: 1 }), ['a', 'b']],
  ['minProperties', 'bound-tightened', map(string), map(string, { minProperties: 1 }), {}],
  ['maxProperties', 'bound-tightened', map(string), map(string, { maxProperties: 1 }), { a: '', b: '' }],
  ['multipleOf', 'bound-tightened', { ...integer, multipleOf: 2 }, { ...integer, multipleOf: 4 }, 2],
  [
    'a list turned into a set',
    'bound-tightened',
    list(string),
    list(string, { 'x-kubernetes-list-type': 'set' }),
    ['a', 'a'],
  ],
  [
    'a list given keys',
    'bound-tightened',
    pairs({}),
    keyed('a'),
    [
      { a: '', b: '1' },
      { a: '', b: '2' },
    ],
  ],
  [
    'a list that loses a key',
    'bound-tightened',
    keyed('a', 'b'),
    keyed('a'),
    [
      { a: '', b: '1' },
      { a: '', b: '2' },
    ],
  ],
]);

/** The new schema keeps the `spec`, which is at the edge of the old one. */
export const KEEPS = cases([
  [
    'a new optional field',
    'field-added',
    struct({ a: string }),
    struct({ a: string, b: struct({ c: string }, { required: ['c'] }) }),
    { a: 'v' },
  ],
  ['a new enum value', 'schema-relaxed', { ...string, enum: ['a'] }, { ...string, enum: ['b', 'a'] }, 'a'],
  [
    'no longer required',
    'schema-relaxed',
    struct({ a: string }, { required: ['a'] }),
    struct({ a: string }),
    { a: 'v' },
  ],
  ['a lower minimum', 'schema-relaxed', { ...integer, minimum: 2 }, { ...integer, minimum: 1 }, 2],
  ['no maximum', 'schema-relaxed', { ...integer, maximum: 2 }, integer, 2],
  [
    'a maxLength that every enum value meets',
    'field-changed',
    { ...string, enum: ['a', 'bc'] },
    { ...string, enum: ['a', 'bc'], maxLength: 2 },
    'bc',
  ],
  [
    'a minimum that every enum value meets',
    'field-changed',
    { ...integer, enum: [1, 3] },
    { ...integer, enum: [1, 3], minimum: 1 },
    1,
  ],
  ['a minLength of 0', 'schema-relaxed', string, { ...string, minLength: 0 }, ''],
  [
    'the same integer bound, spelled otherwise',
    'schema-relaxed',
    { ...integer, minimum: 0, exclusiveMinimum: true },
    { ...integer, minimum: 1 },
    1,
  ],
  ['a smaller multipleOf', 'schema-relaxed', { ...integer, multipleOf: 4 }, { ...integer, multipleOf: 2 }, 4],
  [
    'an atomic list spelled out',
    'field-changed',
    list(string),
    list(string, { 'x-kubernetes-list-type': 'atomic' }),
    ['a', 'a'],
  ],
  ['a description', 'descriptions-changed', { ...string, description: 'a' }, { ...string, description: 'b' }, 'v'],
  ['a reordered enum', 'rewritten', { ...string, enum: ['a', 'b'] }, { ...string, enum: ['b', 'a'] }, 'a'],
  ['integer to number', 'schema-widened', integer, number, 1],
  ['string to int-or-string', 'schema-widened', string, intOrString, 'v'],
  ['no enum', 'schema-widened', { ...string, enum: ['a'] }, string, 'a'],
  ['nullable', 'schema-widened', string, { ...string, nullable: true }, 'v'],
  [
    'a field that is only undescribed',
    'schema-widened',
    struct({ a: string }),
    { type: 'object', ...PRESERVE },
    { a: 'v' },
  ],
  ['no pattern', 'schema-widened', { ...string, pattern: '^a' }, string, 'a'],
  ['a CEL rule less', 'schema-widened', cel('self > 0', 'self < 9'), cel('self > 0'), 1],
  ['another default', 'default-changed', { ...string, default: 'a' }, { ...string, default: 'b' }, 'v'],
  [
    'required, with a default',
    'api-changed',
    struct({ a: { ...string, default: 'v' } }),
    struct({ a: { ...string, default: 'v' } }, { required: ['a'] }),
    {},
  ],
  ['another pattern', 'schema-unjudged', { ...string, pattern: '^a' }, { ...string, pattern: '^a|^b' }, 'a'],
  ['a CEL rule more', 'schema-unjudged', cel('self > 0'), cel('self > 0', 'self > -1'), 1],
  ['a format', 'schema-unjudged', string, { ...string, format: 'password' }, 'v'],
  [
    'an anyOf',
    'schema-unjudged',
    struct({ a: string }),
    struct({ a: string }, { anyOf: [{ required: ['a'] }, {}] }),
    {},
  ],
]);
