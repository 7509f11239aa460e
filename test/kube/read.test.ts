import { LIMITS } from '../../lib/base/limits';
import { decodeText } from '../../lib/base/text';
import { toYaml } from '../../lib/base/yaml/write';
import { formatImage, parseImage } from '../../lib/kube/images/image-reference';
import { originOf } from '../../lib/kube/object/manifest';
import { fitName } from '../../lib/kube/object/names';
import { parseManifests, withoutRepeats } from '../../lib/kube/object/read';

const CLEAN = 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: café\ndata:\n  script: |\n    one\n    two\n';
const read = (bytes) => parseManifests(decodeText(Buffer.from(bytes), 'in.yaml'), 'in.yaml');
const utf16 = (text) => Buffer.from(text, 'utf16le');

describe('a file as people save it', () => {
  const [object] = read(CLEAN);

  test.each([
    { name: 'a byte order mark', bytes: `\uFEFF${CLEAN}` },
    { name: 'CRLF', bytes: CLEAN.replaceAll('\n', '\r\n') },
    { name: 'UTF-16 from PowerShell', bytes: utf16(`\uFEFF${CLEAN.replaceAll('\n', '\r\n')}`) },
    { name: 'big-endian UTF-16', bytes: utf16(`\uFEFF${CLEAN}`).swap16() },
    {
      name: 'empty documents and comments',
      bytes: `# top\n---\n--- # none\n${CLEAN}---\n# nothing\n---\n{}\n---\nnull\n`,
    },
    { name: 'a directive and an end mark', bytes: `%YAML 1.1\n---\n${CLEAN}...\n` },
    { name: 'a mark left by joining files', bytes: `---\n\uFEFF${CLEAN}` },
    { name: 'JSON', bytes: JSON.stringify(object, null, '\t') },
    { name: 'a JSON array', bytes: JSON.stringify([object]) },
    { name: 'a List', bytes: toYaml({ apiVersion: 'v1', kind: 'List', items: [object] }) },
    {
      name: 'a typed list',
      bytes: toYaml({
        apiVersion: 'v1',
        kind: 'ConfigMapList',
        items: [{ metadata: object.metadata, data: object.data }],
      }),
    },
  ])('$name gives the same object', ({ bytes }) => {
    expect(read(bytes)).toEqual([object]);
  });

  test('JSON values may follow one another, and keep 64-bit integers', () => {
    const json =
      '{"apiVersion":"a/v1","kind":"A","metadata":{"name":"a"},"n":9223372036854775807,"s":" 9223372036854775807,"}';

    const objects = read(`${json}\n\n${json}`);

    expect(objects.map((one) => [one.n, one.s, originOf(one).line])).toEqual(
      [1, 3].map((line) => [9223372036854775807n, ' 9223372036854775807,', line]),
    );
  });

  test('octal modes are read as kubectl reads them, and text that looks like another type stays text', () => {
    const [secret] = read(
      'apiVersion: v1\nkind: A\nmetadata: {name: a}\nmode: 0666\nwords: ["yes", "0666", "1e3", "12:30", "2024-01-01", "="]\n',
    );

    expect(toYaml(secret)).toContain(
      'mode: 438\nwords:\n- "yes"\n- "0666"\n- "1e3"\n- "12:30"\n- "2024-01-01"\n- "="\n',
    );
  });
});

describe('bad input', () => {
  test.each([
    {
      name: 'no kind',
      text: `${CLEAN}---\n\napiVersion: v1\nmetadata: {name: a}`,
      error: "in.yaml:11: the object has no 'kind'",
    },
    {
      name: 'a generated name',
      text: 'apiVersion: v1\nkind: Pod\nmetadata: {generateName: a-}',
      error: "replace 'generateName'",
    },
    {
      name: 'a number as a label',
      text: 'apiVersion: v1\nkind: Pod\nmetadata: {name: a, labels: {v: 1}}',
      error: "'v' in metadata.labels of Pod/a is not a string",
    },
    { name: 'text', text: '404: Not Found', error: "in.yaml:1: the object has no 'apiVersion'" },
    { name: 'a Markdown fence', text: `\`\`\`yaml\n${CLEAN}\`\`\`\n`, error: 'remove the Markdown fence' },
    { name: 'a no-break space', text: CLEAN.replace('kind: ', 'kind:\u00A0'), error: 'replace the no-break spaces' },
    { name: 'broken JSON', text: '{"apiVersion": "v1",\n "kind": }}', error: 'in.yaml:2: the YAML is broken' },
    {
      name: 'Latin-1 in a value',
      text: Buffer.from(CLEAN, 'latin1'),
      error: 'in.yaml:4: the text is not valid UTF-8',
    },
    { name: 'UTF-16 with no mark', text: utf16('kind: Pod'), error: 'UTF-16 without a byte order mark' },
    { name: 'UTF-16 cut short', text: utf16('\uFEFFkind: Pod').subarray(0, -1), error: 'not valid UTF-16LE' },
  ])('$name is refused with its place', ({ text, error }) => {
    expect(() => read(text)).toThrow(error);
  });

  test('a syntax error does not show the lines around it', () => {
    expect(() => read('kind: Secret\nstringData:\n  password: hunter2\n   x: [')).toThrow(
      expect.objectContaining({ message: expect.not.stringContaining('hunter2') }),
    );
  });

  test('one identity twice is one object if they are alike, and an error naming both lines if not', () => {
    expect(withoutRepeats(read(`${CLEAN}---\n${CLEAN}`))).toHaveLength(1);
    expect(() => withoutRepeats(read(`${CLEAN}---\n${CLEAN}  more: x\n`))).toThrow(
      /^in.yaml:10: ConfigMap\/café is defined twice.*in.yaml:1;/,
    );
  });
});

describe('limits', () => {
  const laughs = (leaf, levels) =>
    `a0: &a0 [${leaf}]\n${Array.from({ length: levels }, (_, i) => `a${i + 1}: &a${i + 1} [${Array(10).fill(`*a${i}`)}]`).join('\n')}`;

  test.each([
    { name: 'aliases of aliases', text: laughs('x', 10), error: 'aliases expand past the limit' },
    { name: 'aliases of long text', text: laughs('x'.repeat(100_000), 4), error: 'aliases expand past the limit' },
    {
      name: 'many merges of a wide mapping',
      text: `a: &a {${Array.from({ length: 20_000 }, (_, i) => `k${i}: 1`)}}\nb: [${'{<<: *a},'.repeat(20_000)}]`,
      error: 'aliases expand past the limit',
    },
    { name: 'a mapping that merges itself', text: 'a: &a {b: 1, <<: *a}', error: 'nested deeper than the limit' },
    { name: 'an alias that holds itself', text: 'a: &a [*a]', error: 'nested deeper than the limit' },
    { name: 'deep YAML', text: `a: ${'['.repeat(100_000)}`, error: 'nested deeper than the limit' },
    { name: 'deep JSON', text: `{"a": ${'['.repeat(100_000)}`, error: 'nested deeper than the limit' },
    {
      name: 'very many values',
      text: `a: [${'1,'.repeat(LIMITS.documentNodes)}]`,
      error: 'more lines and values than the limit',
    },
  ])('$name: refused', ({ text, error }) => {
    expect(() => read(text)).toThrow(error);
  });

  test('a value that indentation would make huge is not written', () => {
    const deep = Array.from({ length: 190 }).reduce((inner) => ({ a: inner }), Array(800_000).fill(1));

    expect(() => toYaml(deep)).toThrow('would be larger than the limit of 256 MiB');
  });
});

describe('image references', () => {
  test.each([
    ['mongo', { path: 'mongo' }],
    ['acme/db:1', { path: 'acme/db', tag: '1' }],
    ['hub:5000/db', { host: 'hub:5000', path: 'db' }],
    ['localhost/a/b:v1@sha256:ab', { host: 'localhost', path: 'a/b', tag: 'v1', digest: 'sha256:ab' }],
    ['[::1]:5000/db@sha256:ab', { host: '[::1]:5000', path: 'db', digest: 'sha256:ab' }],
  ])('%s', (text, parts) => {
    expect(parseImage(text)).toEqual(parts);
    expect(formatImage(parseImage(text))).toBe(text);
  });

  test.each(['', 'Upper/case', 'a b', 'https://example.com/a', 'a@b', 'a:', '$(IMAGE)'])('%j is none', (text) => {
    expect(parseImage(text)).toBeUndefined();
  });
});

test('a long name is shortened as a whole, and stays distinct', () => {
  const [a, b] = ['-service', '-cert'].map((suffix) => fitName('x'.repeat(62) + suffix));

  expect([a.length, b.length, a === b]).toEqual([63, 63, false]);
});
