import { mergeLayers } from '../../lib/config/layers';

const merged = (...sources) =>
  mergeLayers(
    sources.map((source) => ({ path: [], settings: { source } })),
    '.',
  ).source;

const settings = { releaseName: 'hot', values: { a: 1 } };
const kiln = { chart: 'kiln', repo: 'https://example.com', version: '~1.4', ...settings };

test.each([
  [{ chart: 'oci://example.org/kiln' }, { chart: 'oci://example.org/kiln', version: '~1.4', ...settings }],
  ['oci://example.org/kiln:1.4.2', { chart: 'oci://example.org/kiln:1.4.2', ...settings }],
  ['https://example.org/kiln-1.4.2.tgz', { chart: 'https://example.org/kiln-1.4.2.tgz', ...settings }],
  [{ repo: 'https://example.org' }, { ...kiln, repo: 'https://example.org' }],
  [{ chart: 'oci://example.org/loom' }, { chart: 'oci://example.org/loom' }],
])('only the same chart keeps its settings in another place: %j', (over, expected) => {
  expect(merged(kiln, over)).toEqual(expected);
});

test('keys go to the source of a list that can have them', () => {
  const [loom, kubeVersion] = [{ chart: './loom' }, '1.31.0'];
  expect(merged([kiln, 'a.yaml'], { values: { b: 2 } })).toEqual([{ ...kiln, values: { a: 1, b: 2 } }, 'a.yaml']);
  const both = [{ ...kiln, kubeVersion }, { ...loom, kubeVersion }, 'a.yaml'];
  expect(merged([kiln, loom, 'a.yaml'], { kubeVersion })).toEqual(both);
  expect(merged({ kubeVersion }, [kiln, loom, 'a.yaml'])).toEqual(both);
  expect(() => merged([kiln, loom], { values: {} })).toThrow("more than one source of the list can have 'values'");
});
