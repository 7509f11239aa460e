import { join } from 'node:path';
import { loadSource } from '../../lib/api';
import { parseDocument } from '../../lib/config/file';
import { parseWaivers } from '../../lib/review/waivers';
import { scratch } from '../support/files';
import { warned } from '../support/operators';

const load = (text) => loadSource(join(scratch({ 'in.yaml': text }), 'in.yaml'));
const account = (name) => `apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: ${name}}\n`;
const HEAD = '# A comment.\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n';

test.each([
  { name: 'of two kinds', text: `${account('a')}apiVersion: v1\nkind: Secret\nmetadata: {name: a}\n`, line: 4 },
  { name: 'of one kind', text: `\n${account('a')}${account('b')}`, line: 5 },
  { name: 'that are Lists', text: `kind: List\nitems: [{a: 1}]\nkind: List\nitems: [{a: 2}]\n`, line: 3 },
  {
    name: 'in a List',
    text: `kind: List\nitems:\n- ${(account('a') + account('b')).replaceAll('\n', '\n  ')}`,
    line: 6,
  },
])('two objects $name with no separator are refused, with the line', ({ text, line }) => {
  expect(() => load(text)).toThrow(new RegExp(`in.yaml:${line}: .*'---'`));
});

test.each([
  { name: 'YAML', text: `${HEAD}data:\n  k: first\n  k: last\n`, line: 8 },
  {
    name: 'JSON',
    text: '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"},\n"data": {"k": "first", "k": "last"}}',
    line: 2,
  },
])('in $name, the last value of a key is kept, and the key is named without its values', ({ text, line }) => {
  const { objects, warnings } = load(text);

  expect(objects[0].data).toEqual({ k: 'last' });
  expect(warned(warnings, 'key-repeated')).toEqual([expect.stringMatching(`in.yaml:${line}: 'data.k'`)]);
  expect(JSON.stringify(warnings)).not.toContain('first');
});

test.each([
  { name: 'the same value twice', data: '{k: a, k: "a"}' },
  { name: 'a key that overrides a merge', data: '{<<: {k: b}, k: a}' },
])('$name loses nothing', ({ data }) => {
  const { objects, warnings } = load(`${HEAD}data: ${data}\n`);

  expect([objects[0].data, warned(warnings, 'key-repeated')]).toEqual([{ k: 'a' }, []]);
});

test('a project file or a waivers file is refused', () => {
  expect(() => parseDocument('source: a\nimages:\n  registry: a.test\n  registry: b.test\n', 'p.yaml')).toThrow(
    "p.yaml:4: 'images.registry'",
  );
  expect(() => parseWaivers('waivers: [{id: a, reason: b}]\nwaivers: []\n', 'w.yaml')).toThrow("w.yaml:2: 'waivers'");
});
