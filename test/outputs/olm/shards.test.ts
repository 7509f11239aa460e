import { describeCorpus } from '../../support/corpus';
import {
  built,
  crdOf,
  largeCase,
  modesOf,
  ownersOf,
  testWithValidators,
  validatorErrors,
  widget,
  withConversions,
  type Built,
} from './support';

const release = (crds: readonly any[], version = '1.0.0', previous?: Built, olm = {}, props = {}) =>
  built([...widget(), ...crds], { package: 'w', previous: previous?.path('catalog'), ...olm }, { version, ...props });
const many = (count: number, group: (index: number) => string, kib: number, versions?: string[], stem = 'Part') =>
  Array.from({ length: count }, (_, index) => crdOf(`${stem}${index}`, `${group(index)}.example.com`, kib, versions));
const percentages = ({ text }: Built) =>
  [...text.matchAll(/^ {2}(?:bundle \S+|InstallPlan) .* (\d+)%/gm)].map(([, share]) => Number(share));
const propertiesOf = (blob, type: string) =>
  blob.properties.filter((property) => property.type === type).map(({ value }) => value);

function splitGroups(output: Built) {
  const homes = new Map<string, Set<string>>();
  for (const [name, owner] of Object.entries(ownersOf(output))) {
    homes.set(name.replace(/^[^.]*\./, ''), (homes.get(name.replace(/^[^.]*\./, '')) ?? new Set<string>()).add(owner));
  }
  return [...homes].filter(([, owners]) => owners.size > 1).map(([group]) => group);
}

describe('an operator that does not fit one bundle', () => {
  const crds = many(12, (index) => `g${index % 4}`, 100);
  const first = release(crds);

  test('has shards of whole groups, which its controller requires', () => {
    expect(first.packages).toEqual(['w', 'w-crds-1', 'w-crds-2']);
    expect(Object.keys(ownersOf(first))).toHaveLength(13);
    expect(splitGroups(first)).toEqual([]);
    expect(first.csvOf('w-crds-1').spec.install.spec).toEqual({ deployments: [] });
    expect(first.documents('bundles/w/metadata/dependencies.yaml')[0].dependencies).toEqual(
      ['w-crds-1', 'w-crds-2'].map((packageName) => ({
        type: 'olm.package',
        value: { packageName, version: '1.0.0' },
      })),
    );
    expect(first.blobs('olm.bundle').flatMap((blob) => propertiesOf(blob, 'olm.package.required'))).toHaveLength(2);
  });

  test('has a catalog without requirements for OLM v1, and an extension for each package', () => {
    const [, catalog, ...extensions] = first.documents('install/v1.k8s.yaml');

    expect(
      first.blobs('olm.bundle', 'catalog-v1').flatMap((blob) => propertiesOf(blob, 'olm.package.required')),
    ).toEqual([]);
    expect(catalog.spec.source.image.ref).toBe('example.com/bundles/w-catalog-v1:latest');
    expect(
      extensions
        .filter(({ spec }) => spec)
        .map(({ spec }) => `${spec.source.catalog.packageName} ${spec.source.catalog.version}`),
    ).toEqual(['w-crds-1 1.0.0', 'w-crds-2 1.0.0', 'w 1.0.0']);
  });

  test('splits only a group that fits no bundle', () => {
    expect(splitGroups(release([...many(10, () => 'huge', 100), ...many(3, () => 'small', 100)]))).toEqual([
      'huge.example.com',
    ]);
  });

  test('keeps each CRD where it was, through growth, shrinking and absence', () => {
    const grown = release(
      [...crds.slice(1), ...many(5, () => 'a', 130, undefined, 'New'), crdOf('Joined', 'g1.example.com', 10)],
      '1.1.0',
      first,
    );
    const shrunk = release(crds, '1.2.0', grown, {}, { crds: { descriptions: false } });

    const { [crds[0].metadata.name]: _absent, ...stayed } = ownersOf(first);
    expect(ownersOf(grown)).toMatchObject({ ...stayed, 'joineds.g1.example.com': stayed['part1s.g1.example.com'] });
    expect(ownersOf(shrunk)).toEqual(ownersOf(first));
    expect(shrunk.csvOf('w-crds-2').spec.replaces).toBe('w-crds-2.v1.1.0');
  });

  test('is built again from its own catalog, to the same bytes', () => {
    expect(release(crds, '1.0.0', first).files).toEqual(first.files);
  });

  test('leaves with the controller what an unsharded release gave it', () => {
    const small = release(crds.slice(0, 5));
    expect(ownersOf(release(crds, '1.1.0', small))).toMatchObject(ownersOf(small));
  });

  test('stops at a shard that has outgrown its bundle, until CRDs may move', () => {
    const larger = many(12, (index) => `g${index % 4}`, 200);

    expect(() => release(larger, '2.0.0', first)).toThrow(/bundle w-crds-1: it takes 1\d+ of 1024 KiB .*moveCrds/);
    expect(
      Math.max(...percentages(release(larger, '2.0.0', first, { moveCrds: ['g1.example.com', 'g3.example.com'] }))),
    ).toBeLessThan(85);
  });

  test('fits one again with crds.include or crds.descriptions', () => {
    for (const chosen of [{ include: ['g1.*'] }, { descriptions: false }]) {
      expect(release(crds, '1.0.0', undefined, {}, { crds: chosen }).packages).toEqual(['w']);
    }
  });

  test('stops at one CRD that fits no bundle', () => {
    expect(() => release([crdOf('Huge', 'g.example.com', 1100)])).toThrow(/of 1024 KiB .*crds\.descriptions: false/);
  });

  testWithValidators()('passes the validators', () => {
    expect(validatorErrors(release(crds, '1.1.0', first, { skipRange: '<1.1.0' }).path())).toEqual([]);
  });
});

describe('CRDs with conversion webhooks', () => {
  const converted = (count: number) => withConversions(many(count, (index) => `c${index}`, 100, ['v1', 'v2']));

  test('stay with their server, and OLM converts them', () => {
    const output = release([...converted(2), ...many(10, (index) => `g${index}`, 100)]);

    const names = converted(2).map(({ metadata }) => metadata.name);
    expect(
      output
        .bundle()
        .all('CustomResourceDefinition')
        .map(({ metadata }) => metadata.name),
    ).toEqual(names);
    expect(output.csv.spec.webhookdefinitions[1]).toMatchObject({
      type: 'ConversionWebhook',
      conversionCRDs: names,
      deploymentName: 'widget-controller',
      targetPort: 9443,
    });
    expect(modesOf(output.csv)).toEqual(['AllNamespaces']);
  });

  test('name the server themselves when they do not fit with it', () => {
    expectOutsideConversion(release(converted(10)), 10);
    expect(() => release(converted(10), '1.0.0', undefined, { webhooks: 'olm' })).toThrow(/^outputs\.olm\.webhooks: /);
  });

  test('stay in their shard when they gain the webhook later', () => {
    const first = release(many(10, (index) => `c${index}`, 100));
    const second = release(converted(10), '1.1.0', first);

    expect(ownersOf(second)).toEqual(ownersOf(first));
    expectOutsideConversion(second, 10);
  });
});

/** Each CRD leads to the controller's pod through a Service of its bundle, and trusts the certificate that this pod mounts. */
function expectOutsideConversion(output: Built, count: number) {
  const crds = output.packages
    .flatMap((name) => output.bundle(name).all('CustomResourceDefinition'))
    .filter(({ spec }) => spec.conversion?.webhook);
  const certificate = output.extras.one('Certificate');
  const { template } = output.csv.spec.install.spec.deployments[0].spec;
  expect(crds).toHaveLength(count);
  expect(output.csv.spec.webhookdefinitions).toBeUndefined();
  expect(template.spec.volumes[0].secret.secretName).toBe(certificate.spec.secretName);
  const service = output.bundle().one('Service');
  expect(template.metadata.labels).toMatchObject(service.spec.selector);
  for (const { metadata, spec } of crds) {
    expect(spec.conversion.webhook.clientConfig.service).toMatchObject({
      name: service.metadata.name,
      namespace: 'widget-system',
    });
    expect(metadata.annotations['cert-manager.io/inject-ca-from']).toBe(`widget-system/${certificate.metadata.name}`);
  }
  expect(certificate.spec.dnsNames).toContain(`${service.metadata.name}.widget-system.svc`);
}

test('many small CRDs stay in one bundle, whose catalog lists no API so that the InstallPlan can be stored', () => {
  const output = release(many(150, () => 'g', 0));

  expect(output.packages).toEqual(['w']);
  expect(propertiesOf(output.blobs('olm.bundle')[0], 'olm.gvk')).toEqual([]);
  expect(output.ids).toContain('olm-apis-not-listed');
  expect(Math.max(...percentages(output))).toBeLessThan(85);
});

describeCorpus().each([
  ['as they are', (crds) => crds],
  ['with conversion webhooks', withConversions],
])('451 CRDs, %s', (title, change) => {
  let first: Built;
  beforeAll(() => void (first = release(change(largeCase()))));

  test('are each in one bundle, and all is under 85% of its limit', () => {
    expect(Object.keys(ownersOf(first))).toHaveLength(452);
    expect(percentages(first)).toHaveLength(first.packages.length + 1);
    expect(Math.max(...percentages(first))).toBeLessThan(85);
    if (title.includes('conversion')) expectOutsideConversion(first, 78);
  });

  test('do not move when ten are added', () => {
    const groups = largeCase()
      .filter((_, index) => index % 90 === 0)
      .map(({ spec }) => spec.group);
    const added = Array.from({ length: 10 }, (_, index) =>
      crdOf(`Added${index}`, groups[index] ?? `aa${index}.example.com`, 12),
    );
    const second = release([...change(largeCase()), ...added], '1.1.0', first);

    expect(ownersOf(second)).toMatchObject(ownersOf(first));
    expect(Object.keys(ownersOf(second))).toHaveLength(462);
    expect(Math.max(...percentages(second))).toBeLessThan(85);
  });

  testWithValidators()('pass the validators', () => {
    expect(validatorErrors(first.path())).toEqual([]);
  });
});
