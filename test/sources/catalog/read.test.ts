import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { catalogFiles } from '../../../lib/sources/catalog/files';
import { findCatalogFiles, openCatalog, readCatalogBlobs } from '../../../lib/sources/catalog/open';
import { resolve } from '../../../lib/sources/catalog/resolve';
import { scratch } from '../../support/files';
import { jsonStream, packageBlobs, yamlStream } from './fixtures';

const blobs = JSON.parse(
  JSON.stringify([
    ...packageBlobs('other', { '1.0.0': {} }),
    // Longer than the reader's window, with everything in it that could be taken for the end of a blob.
    { schema: 'example.notes', text: '} "{ \\ é😀\n---\n'.repeat(40_000) },
    ...packageBlobs('widget', { '1.0.0': {}, '1.1.0': { replaces: '1.0.0' } }),
  ]),
);
const utf16 = (text) => Buffer.from(`\uFEFF${text}`, 'utf16le');
const newest = async (files, warn?) =>
  resolve([await openCatalog(scratch(files), { warn })], { package: 'widget' }).bundle.name;

test.each([
  ['pretty JSON', jsonStream(blobs)],
  ['JSON with nothing between', blobs.map((blob) => JSON.stringify(blob)).join('')],
  ['JSON parted by ---', blobs.map((blob) => JSON.stringify(blob)).join('\n---\n')],
  ['JSON files with marks, joined', blobs.map((blob) => `\uFEFF${JSON.stringify(blob)}\r\n`).join('')],
  ['JSON in UTF-16', utf16(jsonStream(blobs))],
  ['YAML', yamlStream(blobs)],
  ['YAML with comments and empty documents', `# a catalog\n---\n${yamlStream(blobs)}---\n# the end`],
  ['YAML with CRLF and a mark', `\uFEFF${yamlStream(blobs).replaceAll('\n', '\r\n')}`],
  ['YAML files with marks, joined', blobs.map((blob) => `\uFEFF${yamlStream([blob])}`).join('')],
  ['YAML in big-endian UTF-16', utf16(yamlStream(blobs)).swap16()],
  [
    'YAML that starts with a brace',
    `{schema: olm.package, name: other, defaultChannel: stable}\n${yamlStream(blobs.slice(1))}`,
  ],
])('%s gives the same blobs', async (_name, content) => {
  expect(readCatalogBlobs(findCatalogFiles(scratch({ 'deep/index': content, empty: '' })))).toEqual(blobs);
  expect(await newest({ 'deep/index': content })).toBe('widget.v1.1.0');
});

test('keys are matched in any case, as in OLM', async () => {
  expect(
    await newest({
      'c.json': jsonStream(blobs).replace(/"(schema|package|name|properties)":/g, (key) => key.toUpperCase()),
    }),
  ).toBe('widget.v1.1.0');
});

test.each([
  ['a stray file', { 'README.md': 'Our catalog.\n' }, /README\.md:1: this is not a catalog blob.*\.indexignore/],
  ['no schema', { 'c.yaml': 'schema: a\n---\n\nname: b\n' }, /c\.yaml:4: this is not a catalog blob/],
  [
    'broken YAML',
    { 'c.yaml': 'schema: a\n---\nschema: b\n---\nschema: c\n  name: d\n' },
    /c\.yaml:6: the YAML is broken/,
  ],
  ['broken JSON', { 'c.json': '{"schema": "a"}\n{\n"schema": "b"\n"name": "c"}' }, /c\.json:4: the JSON is broken/],
  ['JSON cut short', { 'c.json': '{"schema": "a"}\n\n{"schema": "b' }, /c\.json:3: the JSON is broken or cut short/],
  ['deep JSON', { 'c.json': `{"a":${'['.repeat(100_000)}` }, /c\.json:1: values are nested deeper/],
  [
    'a number for a name',
    { 'c.yaml': 'schema: olm.channel\npackage: widget\nname: 1.10\n' },
    /c\.yaml:1: 'name' is not a string; put its value in quotes/,
  ],
  ['no package', { 'c.yaml': 'schema: olm.bundle\nname: a\n' }, /the olm\.bundle has no 'package'/],
  ['no files', {}, /the catalog has no packages/],
])('%s is an error that names the place', async (_name, files, message) => {
  await expect(() => newest(files)).rejects.toThrow(message);
});

test('an image named without oci:// is not pulled', async () => {
  await expect(() => openCatalog('registry.test/catalog:1', {})).rejects.toThrow(
    'for a catalog image, write oci://registry.test/catalog:1',
  );
});

test('a bundle with no valid version is left out, with a warning', async () => {
  const warn = jest.fn();
  expect(await newest({ 'c.json': jsonStream(packageBlobs('widget', { '1.0.0': {}, '2.0': {} })) }, warn)).toBe(
    'widget.v1.0.0',
  );
  expect(warn.mock.calls).toEqual([
    [expect.objectContaining({ id: 'catalog-version-invalid', cause: expect.stringContaining('widget.v2.0') })],
  ]);
});

test('a stray copy of a file is a warning', async () => {
  const [warn, text] = [jest.fn(), jsonStream(packageBlobs('widget', { '1.0.0': {} }))];
  await newest({ 'c.json': text, 'c.json.orig': text }, warn);
  expect(warn.mock.calls.map(([{ id, cause }]) => `${id} ${cause}`)).toEqual([
    expect.stringMatching(/^catalog-entry-repeated olm.channel stable .*c\.json:\d+/),
    expect.stringMatching(/^catalog-entry-repeated olm.bundle widget.v1.0.0 /),
  ]);
});

test('.indexignore follows opm: nested, and the last pattern wins even below an excluded folder', () => {
  const folder = scratch({
    '.indexignore': '# all but blobs\r\n**/*\r\n!*.json\r\n!*.yaml\r\n**/objects/*.yaml\r\n',
    'README.md': '',
    'a/index.json': '',
    'a/notes.txt': '',
    'a/objects/csv.yaml': '',
    'a/UPPER.JSON': '',
    'b/.indexignore': '/old.yaml\n!index\n',
    'b/old.yaml': '',
    'b/index': '',
    'b/c/old.yaml': '',
    'c/index': '',
    '.git/x.json': '',
  });
  symlinkSync('..', join(folder, 'a/loop'));
  expect(catalogFiles(folder)).toEqual(['a/index.json', 'b/c/old.yaml', 'b/index']);
});
