import { toYamlStream } from '../../../lib/base/yaml/write';
import { History } from '../../../lib/outputs/olm/catalog/history';
import { rewrittenBy } from '../../../lib/outputs/olm/catalog/pushed';
import { scratch } from '../../support/files';
import { objectsOf } from '../../support/operators';
import { built, changed, crdOf, testWithValidators, validatorErrors, widget, type Built } from './support';

const release = (version: string, previous?: Built, { olm = {}, job = {}, objects = widget() } = {}) =>
  built(objects, { package: 'w', previous: previous?.path('catalog'), ...olm }, { version }, { version, ...job });
const channels = (output: Built) =>
  Object.fromEntries(
    output
      .blobs('olm.channel')
      .map(({ name, entries }) => [
        name,
        entries.map(({ name: own, replaces, skips = [] }) =>
          [own, replaces ?? [], skips].flat().join(' ').replaceAll('w.v', ''),
        ),
      ]),
  );
const first = release('1.0.0');

describe('a prerelease', () => {
  const candidate = release('1.1.0-rc.1', first);

  test('has a channel of its own, which users can switch to, and which the final release joins', () => {
    expect([channels(candidate), candidate.ids]).toEqual([{ stable: ['1.0.0'], candidate: ['1.1.0-rc.1 1.0.0'] }, []]);
    const final = release('1.1.0', candidate);
    expect(channels(final)).toEqual({
      stable: ['1.0.0', '1.1.0 1.0.0'],
      candidate: ['1.1.0-rc.1 1.0.0', '1.1.0 1.1.0-rc.1'],
    });
    expect(release('1.1.0', final).files).toEqual(final.files);
    expect(release('1.1.0-rc.1', candidate).files).toEqual(candidate.files);
  });

  test('that comes first does not keep the default channel', () => {
    const final = release('1.0.0', release('1.0.0-rc.1'));
    expect([final.blobs('olm.package')[0].defaultChannel, channels(final).stable]).toEqual([
      'stable',
      ['1.0.0 1.0.0-rc.1'],
    ]);
  });

  test("stops in the project's channel of final releases, unless --channel names that", () => {
    const olm = { channels: ['stable', 'fast'] };
    expect(release('1.1.0-rc.1', first, { olm }).stops).toEqual(['olm-prerelease-in-final-channel']);
    const asked = release('1.1.0-rc.1', first, { olm, job: { channels: ['stable'] } });
    expect([asked.ids, channels(asked)]).toEqual([[], { stable: ['1.0.0', '1.1.0-rc.1 1.0.0'] }]);
  });
});

describe('a backport', () => {
  const olm = { skipRange: '>=1.0.0 <1.2.0', replaces: '1.1.0' };
  const newest = release('1.2.0', release('1.1.0', first), { olm });
  const backport = release('1.0.1', newest, { olm });

  test('joins its line, and the next release upgrades it', () => {
    const second = release('1.0.2', backport, { olm });
    expect([channels(second).stable, second.ids, second.csv.metadata.annotations['olm.skipRange']]).toEqual([
      ['1.0.0', '1.1.0 1.0.0 1.0.1 1.0.2', '1.2.0 1.1.0', '1.0.1 1.0.0', '1.0.2 1.0.1'],
      [],
      undefined,
    ]);
    expect(channels(release('1.3.0', second)).stable.at(-1)).toBe('1.3.0 1.2.0');
    const [after, before] = [second, newest].map((one) => new History(one.documents('catalog/w/catalog.yaml')));
    expect([rewrittenBy(after, before), rewrittenBy(before, after).length]).toEqual([[], 3]);
  });

  test('starts a channel of its own from the release before it', () => {
    const own = release('1.0.1', newest, { olm, job: { channels: ['stable-1.0'] } });
    expect([channels(own), own.ids]).toEqual([{ ...channels(newest), 'stable-1.0': ['1.0.1 1.0.0'] }, []]);
  });

  test('must be able to upgrade to the next release', () => {
    const objects = [...widget(), crdOf('Gear', 'example.com')];
    expect(release('1.0.1', newest, { objects }).warned('olm-upgrade-breaks')).toEqual([
      expect.stringMatching(/gears.* from w\.v1\.0\.1 to w\.v1\.1\.0 cannot work/),
    ]);
  });

  testWithValidators()('gives a catalog that opm accepts', () => {
    expect(validatorErrors(backport.path())).toEqual([]);
  });
});

describe.each(['catalog', 'bundles'])('the upgrade from a release in a folder of %s', (folder) => {
  const gear = (versions = ['v1', 'v2']) => crdOf('Gear', 'example.com', 0, versions);
  const frozen = (text: string) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'c' },
    immutable: true,
    data: { text },
  });
  const before = release('1.0.0', undefined, { objects: [...widget(), gear(), frozen('a')] });
  const next = (objects) => release('1.1.0', undefined, { objects, olm: { previous: before.path(folder) } });
  const relabelled = ({ one }) => {
    for (const labels of [
      one('Deployment').spec.selector.matchLabels,
      one('Deployment').spec.template.metadata.labels,
    ]) {
      labels.part = 'manager';
    }
  };

  test.each([
    ['a selector', changed(relabelled, gear(), frozen('a')), /^Deployment\/widget-controller: .*selector/],
    ['an immutable ConfigMap', [...widget(), gear(), frozen('b')], /^ConfigMap\/c: /],
    ['a stored version', [...widget(), gear(['v2']), frozen('a')], /gears.*v1/],
    ['a scope', [...widget(), { ...gear(), spec: { ...gear().spec, scope: 'Cluster' } }], /gears.*Cluster/],
    ['a CRD', widget(), /gears/],
  ])('stops on %s', (_, objects, message) => {
    const { stops, warned } = next(objects);
    expect([stops, warned('olm-upgrade-breaks')]).toEqual([['olm-upgrade-breaks'], [expect.stringMatching(message)]]);
  });

  test('only warns of a version that was never stored, and is silent on a new image', () => {
    const { stops, ids } = next([...widget(), gear(['v1'])]);
    expect([stops, ids.includes('olm-upgrade-breaks')]).toEqual([[], true]);
    expect(next(changed(({ container }) => (container.image = 'example.com/m:1.1.0'), gear())).ids).not.toContain(
      'olm-upgrade-breaks',
    );
  });
});

describe('what OLM installed for the previous release stays in the bundle', () => {
  const POLICY =
    '{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: p, namespace: widget-system}, spec: {podSelector: {}}}';
  const objects = changed(
    ({ webhook }) => (webhook.namespaceSelector = { matchLabels: { a: 'b' } }),
    ...objectsOf(POLICY),
  );
  const before = release('1.0.0', undefined, { objects, olm: { webhooks: 'olm', networkPolicies: 'bundle' } });

  test('with an outline, and with a record that has none', () => {
    const blobs = before.documents('catalog/w/catalog.yaml').map(({ outline: _outline, ...blob }) => blob);
    const old = release('1.1.0', undefined, {
      objects,
      olm: { previous: scratch({ 'catalog.yaml': toYamlStream(blobs) }) },
    });
    const now = release('1.1.0', before, { objects });
    expect([now.extras.objects, now.ids]).toEqual([[], ['olm-webhook-filter-dropped']]);
    expect([old.csv, old.ids]).toEqual([now.csv, expect.arrayContaining(['olm-upgrade-not-reviewed'])]);
  });

  test('and what it did not stays outside', () => {
    const outside = release('1.0.0', undefined, { objects });
    expect(outside.extras.all('NetworkPolicy')).toHaveLength(1);
    expect(release('1.1.0', outside, { objects }).extras.objects).toEqual(outside.extras.objects);
  });
});
