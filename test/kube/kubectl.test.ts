import fc from 'fast-check';
import { clone } from '../../lib/base/json';
import { parseJson } from '../../lib/base/read-json';
import { toYaml } from '../../lib/base/yaml/write';
import { parseManifests } from '../../lib/kube/object/read';
import { describeWith, run, tool } from '../support/tools';

const HEAD = 'apiVersion: example.com/v1\nkind: Sample\nmetadata: {name: sample}\n';

/** The `spec` that kubectl reads from a file, or undefined when it refuses the file. */
function kubectlReads(yaml) {
  const { status, stdout } = run(
    tool('kubectl'),
    ['patch', '--local', '-f', '-', '--type', 'json', '-p', '[]', '-o', 'json'],
    { input: yaml },
  );
  return status === 0 ? parseJson(stdout).spec : undefined;
}

const weRead = (yaml) => parseManifests(yaml, 'sample.yaml')[0].spec;

const pieces = [
  ...'0189eExXoObB_.+-:, \n\t#&*!|>\'"%@`{}[]?~=<\\yYnN',
  'on',
  'null',
  'inf',
  'nan',
  '---',
  '...',
  '\r',
  '\u0085',
  '\u2028',
  '\uFEFF',
  '\0',
  '\x7F',
  'é',
  '😀',
  '\u00A0',
];
const awkward = fc.array(fc.constantFrom(...pieces), { maxLength: 6 }).map((parts) => parts.join(''));
const text = fc.oneof(
  { weight: 5, arbitrary: awkward },
  fc.string({ unit: 'binary' }),
  fc.constantFrom('__proto__', 'constructor', 'toJSON', '<<', '2024-01-01', '12:30', 'k'.repeat(1500)),
);
const number = fc.oneof(
  fc.integer(),
  fc.bigInt({ min: 2n ** 53n, max: 2n ** 63n - 1n }),
  fc
    .double({ noNaN: true, noDefaultInfinity: true })
    .filter((value) => value !== 0 && (Math.abs(value) < 2 ** 53 || Math.abs(value) > 1e21)),
);
const { json } = fc.letrec((tie) => ({
  json: fc.oneof(
    { depthSize: 'small' },
    text,
    number,
    fc.boolean(),
    fc.constant(null),
    fc.array(tie('json'), { maxLength: 4 }),
    fc.dictionary(text, tie('json'), { maxKeys: 4 }),
  ),
}));

describeWith('kubectl')('kubectl as the judge of YAML', () => {
  test.each([1, 2, 3])('it reads back any JSON value that we write, and so do we (seed %i)', (seed) => {
    const spec = clone([...fc.sample(json, { seed, numRuns: 1500 }), ...fc.sample(awkward, { seed, numRuns: 6000 })]);
    const yaml = toYaml({ apiVersion: 'example.com/v1', kind: 'Sample', metadata: { name: 'sample' }, spec });

    expect(kubectlReads(yaml)).toEqual(spec);
    expect(weRead(yaml)).toEqual(spec);
  });

  test('we read unquoted scalars as it does', () => {
    const numberLike = fc
      .array(fc.constantFrom(...'00117889eExXoObB_.+-:aF'), { minLength: 1, maxLength: 6 })
      .map((parts) => parts.join(''));
    const words = [
      'y',
      'N',
      'on',
      'Off',
      'yes',
      'oN',
      'TRUE',
      '~',
      'Null',
      '0755',
      '0o14',
      '089',
      '1_000',
      '12:30',
      '2024-01-01',
      '2024-01-01T10:00:00Z',
      '=',
      '<<',
      '1e3',
      '1e999',
      '9223372036854775807',
      '-9223372036854775808',
    ];
    const scalars = [...words, ...fc.sample(numberLike, { seed: 4, numRuns: 8000 })].filter(
      (scalar) => !/:$|^-$|[eE][+_]*\d_*\d/.test(scalar) || scalar === '1e999',
    );
    const yaml = `${HEAD}spec:\n${scalars.map((scalar) => `- ${scalar}\n`).join('')}`;

    const paired = (values) => values.map((value, index) => [scalars[index], value]);
    expect(paired(weRead(yaml))).toEqual(paired(kubectlReads(yaml)));
  });

  test.each([
    {
      name: 'anchors and merge keys',
      spec: '\n  a: &a {p: 1, q: 2}\n  b: &b {q: 3, r: 4}\n  c:\n    p: 0\n    <<: [*a, *b]\n    r: 5',
    },
    { name: 'a quoted merge key', spec: '{"<<": {a: 1}}' },
    { name: 'keys that are not strings', spec: '{on: 1, 0x10: 2, 1.5: 3}' },
    { name: 'keys of JavaScript objects', spec: '{__proto__: {a: 1}, constructor: 2}' },
    { name: 'a key given twice', spec: '\n  a: 1\n  a: 2' },
    { name: 'nulls', spec: '\n  a:\n  b: ~\n  c: [null]' },
    { name: 'tags', spec: '[!!str 1, !!int "2", !!float 3, !!binary aGk=, !!bool "yes"]' },
    { name: 'a closing bracket under its key', spec: '\n  args: [\n    a,\n  b\n  ]\n  map: {\nc: 1\n}' },
    {
      name: 'thousands of quoted values that are not indented',
      spec: Array.from({ length: 3000 }, (_, index) => `\n  a${index}: 'it''s\n  b'\n  b${index}: "c\\"\n  d"`).join(
        '',
      ),
    },
    { name: 'such a value beside a block that holds its like', spec: "\n  a: 'b\n  c'\n  d: |\n    e: 'f\n    g'" },
    { name: 'a quoted value that is not indented', spec: '\n  a: \'{\n"x": 1\n}\'\n  b: "c\n  d"' },
  ])('we read $name as it does', ({ spec }) => {
    const yaml = `${HEAD}spec: ${spec}\n`;

    expect(kubectlReads(yaml)).toBeDefined();
    expect(weRead(yaml)).toEqual(kubectlReads(yaml));
  });

  test.each([
    { name: 'an unclosed bracket', spec: '\n  a: [1, 2\n  b: 3', line: 6 },
    { name: 'an unclosed quote', spec: '\n  a: "x\n  b: 3', line: 6 },
    { name: 'bad indentation', spec: '\n  a: 1\n b: 2', line: 6 },
    { name: 'a tab as indentation', spec: '\n\ta: 1', line: 5 },
    { name: 'an unknown alias', spec: '*missing', line: 4 },
    { name: 'infinity', spec: '\n  a: .inf', line: 5 },
    { name: 'an unrendered template', spec: '\n  a: {{ .Values.a }}', line: 5 },
  ])('we refuse $name as it does, with the line', ({ spec, line }) => {
    const yaml = `${HEAD}spec: ${spec}\n`;

    expect(kubectlReads(yaml)).toBeUndefined();
    expect(() => weRead(yaml)).toThrow(new RegExp(`^sample.yaml:${line}: `));
  });
});
