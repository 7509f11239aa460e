/** Random changes to a schema, and values enough to tell any two of those schemas apart. */
import fc from 'fast-check';

const PRESERVE = 'x-kubernetes-preserve-unknown-fields';
const INT_OR_STRING = 'x-kubernetes-int-or-string';
const [string, integer] = [{ type: 'string' }, { type: 'integer' }];
const LEAVES = [string, string, integer, { ...string, enum: ['a'] }, { [INT_OR_STRING]: true }, { [PRESERVE]: true }];
const PAIR = { type: 'object', properties: { a: string, b: string }, required: ['a', 'b'] };

/** Half of the time, the keyword is left out. */
const maybe = (...values) => [...values, ...values.map(() => undefined)];
const bounds = (multiples) => ({
  minimum: maybe(0, 1, 2),
  maximum: maybe(2, 3, 4),
  exclusiveMinimum: maybe(true, false),
  exclusiveMaximum: maybe(true, false),
  multipleOf: maybe(...multiples),
  enum: maybe([2], [1, 2], [2, 4]),
});
const counts = (noun) => ({ [`min${noun}`]: maybe(0, 1, 2), [`max${noun}`]: maybe(1, 2, 3) });
const keyed = (...keys) => ({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': keys });

/** The values that each keyword may have. The keywords under `rest` go together. */
const FAMILIES = [
  { type: ['string'], ...counts('Length'), enum: maybe(['a'], ['a', 'ab'], ['ab', 'abc']) },
  { type: ['integer'], ...bounds([1, 2]) },
  { type: ['number', 'number', 'integer'], ...bounds([1, 2]) },
  { type: ['boolean'], enum: maybe([true], [true, false]) },
  {
    rest: [
      string,
      integer,
      { [PRESERVE]: true },
      { [INT_OR_STRING]: true },
      { [INT_OR_STRING]: true, anyOf: [integer, string] },
    ],
    minimum: maybe(1),
    maxLength: maybe(1),
  },
  {
    type: ['array'],
    items: [...LEAVES.slice(0, 5), { ...string, nullable: true }],
    ...counts('Items'),
    'x-kubernetes-list-type': maybe('atomic', 'set'),
  },
  { type: ['array'], items: [PAIR], maxItems: maybe(1, 2), rest: [{}, keyed('a'), keyed('a', 'b'), keyed('b', 'a')] },
  {
    type: ['object'],
    a: [undefined, ...LEAVES, { ...string, default: 'a' }],
    b: [undefined, ...LEAVES],
    required: maybe(['a'], ['b'], ['a', 'b']),
    [PRESERVE]: [true, undefined, undefined],
    ...counts('Properties'),
  },
  {
    type: ['object'],
    rest: [...LEAVES.map((leaf) => ({ additionalProperties: leaf })), { [PRESERVE]: true }, { a: string }, {}],
    ...counts('Properties'),
  },
];

function schemaOf({ rest, ...picked }) {
  const { a, b, required, ...keywords } = { ...picked, ...rest };
  const properties = a || b ? { a, b } : undefined;
  return JSON.parse(
    JSON.stringify({ ...keywords, properties, required: required?.filter((name) => properties?.[name]) }),
  );
}

const picks = (family) =>
  fc.record<any>(
    Object.fromEntries(Object.entries<any[]>(family).map(([key, values]) => [key, fc.constantFrom(...values)])),
  );

const edited = fc
  .constantFrom(...FAMILIES)
  .chain((family) =>
    fc
      .tuple(
        picks(family),
        picks(family),
        fc.subarray(Object.keys(family), { minLength: 1, maxLength: Math.min(3, Object.keys(family).length) }),
      )
      .map(([old, other, keys]) => [old, { ...old, ...Object.fromEntries(keys.map((key) => [key, other[key]])) }]),
  );
const any = fc.constantFrom(...FAMILIES).chain(picks);

export const schemaChanges = fc
  .oneof({ arbitrary: edited, weight: 9 }, fc.tuple(any, any))
  .map((sides) => sides.map(schemaOf))
  .filter((sides) => !sides.some((side) => side.items?.nullable && side['x-kubernetes-list-type'] === 'set'))
  .filter(([before, after]) => JSON.stringify(before) !== JSON.stringify(after));

const times = (count, value) => Array.from({ length: count }, (_, index) => value(index));
const upToFour = (make) => [1, 2, 3, 4].map(make);
const pair = (a, b) => ({ a, b });
const INNER = ['a', 'b', 1, true];

export const VALUES = [
  ...[true, false, '', 'a', 'b', 'ab', 'ba', 'abc', 'cba', 'abcd'],
  ...[-2, -1, -0.5, 0, 0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6],
  [],
  ...upToFour((count) => [null, 'a', 'b', 'c'].slice(0, count)),
  ...['a', 'b', 1].flatMap((item) => upToFour((count) => times(count, () => item))),
  ...[2, 3, 4].flatMap((count) => [times(count, (index) => index), times(count, (index) => 'abcd'[index])]),
  ...upToFour((count) => times(count, (index) => pair(`${index}`, 'b'))),
  [pair('a', 'a'), pair('a', 'b')],
  [pair('a', 'a'), pair('a', 'a')],
  ...[undefined, ...INNER].flatMap((a) =>
    [undefined, ...INNER].flatMap((b) => [{}, { c: a ?? b ?? 'a' }].map((more) => ({ a, b, ...more }))),
  ),
  ...INNER.flatMap((value) => [{ c: value }, { c: value, d: value }, { a: value, b: value, c: value, d: value }]),
  ...[pair('a', 1), pair(1, 'a')].map((some) => ({ ...some, c: 'a', d: 'a' })),
].map((value) => JSON.parse(JSON.stringify(value)));
