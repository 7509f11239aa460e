import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { loadSource } from '../../../lib/api';
import { build } from '../../../lib/build/build';
import { Report } from '../../../lib/diagnostics/report';
import { findCatalogFiles, readCatalogBlobs } from '../../../lib/sources/catalog/open';
import { scratch } from '../../support/files';
import { rendered } from '../../support/operators';
import { ROOT } from '../../support/tools';
import { built, testWithValidators, validatorErrors } from './support';

const [V1, V2] = ['v1', 'v2'].map((name) => join(ROOT, `examples/olm-gadget/${name}.yaml`));
const changed = (path: string, from: string, to: string) =>
  JSON.parse(JSON.stringify(loadSource(path).objects).replaceAll(from, to));

describe('the examples', () => {
  const folder = scratch();
  const output = (example: string) => join(folder, example, 'dist/olm');
  const blobs = (example: string, schema: string) =>
    readCatalogBlobs(findCatalogFiles(join(output(example), 'catalog'))).filter((blob) => blob.schema === schema);
  beforeAll(async () => {
    cpSync(join(ROOT, 'examples'), folder, { recursive: true });
    for (const example of [
      'olm-separate/v1',
      'olm-separate/v2',
      'olm-channels/v1',
      'olm-channels/v2',
      'olm-combined',
    ]) {
      await build({ configFile: join(folder, example, 'opsynth.yaml') }, new Report());
    }
  });

  test('separate packages share a catalog', () => {
    expect(
      blobs('olm-separate/v2', 'olm.bundle')
        .map(({ name }) => name)
        .sort(),
    ).toEqual(['gadget-v2.v2.0.0', 'gadget.v1.8.0']);
  });

  test('channels of one package have no edge between them', () => {
    expect(blobs('olm-channels/v2', 'olm.channel').map(({ name, entries }) => [name, entries])).toEqual([
      ['stable-v1', [{ name: 'gadget.v1.8.0' }]],
      ['stable-v2', [{ name: 'gadget.v2.0.0' }]],
    ]);
    expect(blobs('olm-channels/v2', 'olm.package')).toMatchObject([{ defaultChannel: 'stable-v2' }]);
  });

  test('a combined bundle runs both, and each webhook reaches its own Deployment', () => {
    const back = rendered(join(output('olm-combined'), 'bundles/gadget'));

    expect(back.all('CustomResourceDefinition')).toHaveLength(3);
    const servers = back
      .all('ValidatingWebhookConfiguration')
      .map(({ webhooks: [{ rules, clientConfig }] }) => [
        rules[0].apiGroups[0],
        back.one('Service', clientConfig.service.name).spec.selector,
      ]);
    expect(servers).toEqual([
      ['gadgets.example.com', { app: 'gadget-v1' }],
      ['parts.example.com', { app: 'gadget-v2' }],
    ]);
    expect(back.all('Deployment').map(({ spec }) => spec.template.spec.serviceAccountName)).toEqual([
      'gadget-v1',
      'gadget-v2',
    ]);
  });

  testWithValidators()('opm and operator-sdk accept them', () => {
    expect(
      ['olm-separate/v2', 'olm-channels/v2', 'olm-combined'].flatMap((example) => validatorErrors(output(example))),
    ).toEqual([]);
  });
});

describe('one package', () => {
  const previous = () => built(V1, { package: 'gadget', channels: ['stable-v1'] }).path('catalog');

  test.each([
    ['the old channel', { channels: ['stable-v1'] }],
    ['a skipRange', { channels: ['stable-v2'], skipRange: '<2.0.0' }],
    ['skips', { channels: ['stable-v2'], skips: ['1.8.0'] }],
  ])('refuses an edge between generations through %s', (_, olm) => {
    expect(() => built(V2, { package: 'gadget', previous: previous(), ...olm })).toThrow(
      /would upgrade users of gadget\.v1\.8\.0 to gadget\.v2\.0\.0, which has none of their CRDs/,
    );
  });

  test('makes that edge when replaces asks for it', () => {
    const { csv } = built(V2, { package: 'gadget', previous: previous(), channels: ['stable-v1'], replaces: '1.8.0' });
    expect(csv.spec.replaces).toBe('gadget.v1.8.0');
  });

  test('goes on releasing the old generation after the new one', () => {
    const both = built(V2, { package: 'gadget', previous: previous(), channels: ['stable-v2'] });
    const fixed = built(
      V1,
      { package: 'gadget', previous: both.path('catalog'), channels: ['stable-v1'] },
      { version: '1.8.1' },
    );
    expect(fixed.blobs('olm.channel').map(({ entries }) => entries.at(-1))).toEqual([
      { name: 'gadget.v1.8.1', replaces: 'gadget.v1.8.0' },
      { name: 'gadget.v2.0.0' },
    ]);
  });
});

describe('clashes', () => {
  const combined = (objects: any[]) => () =>
    built([...loadSource(V1).objects, ...objects], {}, { name: 'gadget', version: '2.0.0' });
  const beside = (objects: any[]) => () =>
    built(objects, { package: 'gadget-next', previous: built(V1).path('catalog') });
  const sameCrd = () =>
    JSON.parse(
      JSON.stringify(changed(V2, 'parts.example', 'gadgets.example'))
        .replaceAll('gears', 'gadgets')
        .replaceAll('Gear', 'Gadget')
        .replaceAll('Namespaced', 'Cluster'),
    );

  test('two definitions of a CRD in one bundle', () => {
    expect(combined(sameCrd())).toThrow(/CustomResourceDefinition\/gadgets\.gadgets\.example\.com is defined twice/);
  });

  test('two Deployments of one name, which a bundle would put in one namespace', () => {
    const objects = changed(V2, 'x', 'x');
    objects.find(({ kind }) => kind === 'Deployment').metadata.name = 'gadget-v1';
    expect(combined(objects)).toThrow(/Deployment\/gadget-v1-system\/gadget-v1 is defined twice/);
  });

  test('pods that a webhook Service cannot tell apart', () => {
    expect(combined(changed(V2, '"app":"gadget-v2"', '"app":"gadget-v1"'))).toThrow(
      /selects the pods of .*gadget-v1.*gadget-v2, and OLM wires a webhook to one Deployment/,
    );
  });

  test('a CRD that another package owns', () => {
    expect(beside(sameCrd())).toThrow(
      /gadget-v1\.v1\.8\.0 in the previous catalog owns gadgets\.example\.com\/Gadget too/,
    );
  });

  test('an object that another package installs', () => {
    expect(beside(changed(V2, 'gadget-v2', 'gadget-v1'))).toThrow(
      /installs Deployment\/gadget-v1-system\/gadget-v1 too/,
    );
  });
});
