import { deflateRawSync } from 'node:zlib';
import { deflateRaw } from 'pako';
import { deflatedSize, fingerprintOf, REFERENCE } from '../../lib/base/deflate';

test('the reference is what the installed pako gives', () => {
  expect(fingerprintOf(deflateRaw)).toBe(REFERENCE);
});

test.each([
  ['less memory', (bytes, settings) => deflateRawSync(bytes, { ...settings, memLevel: 7 })],
  ['more memory', (bytes, settings) => deflateRawSync(bytes, { ...settings, memLevel: 9 })],
  ["zlib's own hash", (bytes, settings) => deflateRaw(bytes, { ...settings, legacyHash: true })],
])('a compressor with %s is told from it', (_name, deflate) => {
  expect(fingerprintOf(deflate)).not.toBe(REFERENCE);
});

test.each([6, 9] as const)("sizes at level %i are pako's, whichever compressor is used", (level) => {
  const text = Buffer.from(Array.from({ length: 50_000 }, (_, index) => (index * index) % 9973).join('\n'));
  for (const settings of [{ level }, { level, dictionary: text.subarray(-4000) }]) {
    expect(deflatedSize(text, settings)).toBe(deflateRaw(text, settings).length);
  }
});
