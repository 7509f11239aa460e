/** Which custom resources a change to a CRD hits, and the changes that hit none. */
import { reviewObjects } from '../../lib/review/review';
import { changed, crd, inApp, said, version } from './fixtures';

const text = { type: 'string' };
const of = (properties, rest = {}) => ({ type: 'object', properties, ...rest });
const widgets = (properties, rest = {}) => crd([version('v1', of(properties, rest))]);
const widget = (spec, apiVersion = 'example.com/v1') => inApp(apiVersion, 'Widget', 'mine', { spec });
const briefly = (before, after, resources?) =>
  reviewObjects(before, after, { resources })
    .findings.filter(({ severity }) => severity !== 'info')
    .map(({ severity, rule }) => `${severity} ${rule}`);

describe('a removed field and a new bound', () => {
  const [before, after] = [widgets({ a: text, b: text }), widgets({ b: { ...text, maxLength: 2 } })];

  test('are breaking while the resources are unknown, and the review says how to find out', () => {
    expect(briefly([before], [after])).toEqual(['breaking field-removed', 'breaking bound-tightened']);
    expect(reviewObjects([before], [after]).notes).toEqual([expect.stringContaining('--resources')]);
  });

  test('stay breaking where they hit a resource, which comes first', () => {
    const resources = [widget({ a: 'x', b: 'y' })];

    expect(briefly([before], [after], resources)).toEqual([
      'breaking resource-field-lost',
      'breaking field-removed',
      'risky bound-tightened',
    ]);
    expect(reviewObjects([before], [after], { resources }).findings[0]).toMatchObject({
      object: 'Widget/app/mine',
      path: ['spec', 'a'],
    });
  });

  test('keep their ids when they are only risky', () => {
    const ids = (options) => reviewObjects([before], [after], options).findings.map(({ id }) => id);

    expect(ids({ resources: [] })).toEqual(ids({}));
  });

  test('hit a resource that a side holds, unless the same change mends it', () => {
    const old = widget({ b: 'long' });

    expect(said([before, old], [after, old])[0]).toBe(
      'resource-refused: is refused: spec.b must have at most 2 characters',
    );
    expect(said([before, old], [after, widget({ b: 'ok' })], 'resource-refused')).toEqual([]);
  });
});

test("a default that the old CRD stored is refused, though the resource's file lacks it", () => {
  const [before, after] = ['a', 'b'].map((value) => widgets({ mode: { ...text, default: value, enum: [value] } }));

  expect(briefly([before], [after], [widget({})])[0]).toBe('breaking resource-refused');
});

test.each([
  ['CEL rule', { 'x-kubernetes-validations': [{ rule: 'self.size() < 3' }] }],
  ['format', { format: 'hostname' }],
  ["pattern in Go's own syntax", { pattern: '(?i)^a' }],
  ['pattern that would backtrack for good', { pattern: '^(a+)+$' }],
])('a new %s is not taken as passed', (_name, more) => {
  const resources = [widget({ a: `${'a'.repeat(60)}!` })];

  expect(briefly([widgets({ a: text })], [widgets({ a: { ...text, ...more } })], resources)).toContain(
    'risky not-checked',
  );
});

test('a version that is no longer served is one finding, whatever becomes of its schema', () => {
  const side = (served, properties) => [crd([version('v1', of({})), version('v1beta1', of(properties), { served })])];
  const [before, after] = [side(true, { a: text, b: text }), side(false, {})];

  expect(briefly(before, after)).toEqual(['breaking version-removed']);
  expect(briefly(before, after, [widget({})])).toEqual(['risky version-removed']);
  expect(briefly(before, after, [widget({}, 'example.com/v1beta1')])).toEqual([
    'breaking resource-refused',
    'breaking version-removed',
  ]);
});

test.each([
  [
    { ...text, allOf: [{ enum: ['a', 'b'] }, { enum: ['b', 'a', 'c'] }] },
    { ...text, enum: ['a', 'b'] },
  ],
  [
    { ...text, anyOf: [{ enum: ['a'] }, { enum: ['b'] }] },
    { ...text, enum: ['b', 'a'] },
  ],
  [
    { ...text, maxLength: 9, allOf: [{ maxLength: 3 }, { pattern: 'a' }] },
    { ...text, maxLength: 3, pattern: 'a' },
  ],
  [of({ a: text }, { allOf: [{ required: ['a'] }] }), of({ a: text }, { required: ['a'] })],
])('%j accepts what its other spelling does', (one, other) => {
  const [a, b] = [one, other].map((schema) => [widgets({ field: schema })]);

  expect([briefly(a, b), briefly(b, a)]).toEqual([[], []]);
});

test.each([
  ['a field that nothing reads is removed', (status) => delete status.properties.note, []],
  ['a field is required', (status) => (status.required = ['note']), []],
  ["a column's field is removed", (status) => delete status.properties.ready, ['risky field-removed']],
  ['a stored value has another type', (status) => (status.properties.note = of({})), ['risky type-changed']],
])('in the status, %s', (_name, change, expected) => {
  const side = (status) => [
    crd([
      version('v1', of({}), {
        schema: { openAPIV3Schema: of({ status }) },
        subresources: { status: {} },
        additionalPrinterColumns: [{ name: 'Ready', type: 'string', jsonPath: '.status.ready' }],
      }),
    ]),
  ];
  const status = of({ note: text, ready: text });

  expect(briefly(side(status), side(changed(status, change)))).toEqual(expected);
});
