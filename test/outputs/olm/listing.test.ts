import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratch } from '../../support/files';
import { rendered, WIDGET } from '../../support/operators';
import { built, changed, widget } from './support';

describe('the listing', () => {
  const svg = '<svg xmlns="http://www.w3.org/2000/svg"/>\n';
  const icons = scratch({ 'icon.svg': svg, 'saved.svg': `\uFEFF${svg.replace('\n', '\r\n')}`, 'icon.txt': 'text' });
  const listing = {
    displayName: 'Widgets: "all"',
    description: '# Widgets\n\n{{ $HOME }}',
    provider: 'Example',
    keywords: ['widget'],
    categories: ['Database'],
    minKubeVersion: '1.29',
    maintainers: [{ name: 'Widget team', email: 'widgets@example.com' }],
    links: [{ name: 'Docs', url: 'https://example.com' }],
    icon: join(icons, 'icon.svg'),
  };

  test('has defaults that name nobody', () => {
    const { spec } = built(widget()).csv;
    expect([spec.displayName, spec.provider, spec.maintainers]).toEqual([
      'Widget Controller',
      { name: 'Widget Controller' },
      undefined,
    ]);
  });

  test('comes from the options, and from there to the next bundle', () => {
    const first = built(
      changed(({ one }) => (one('Deployment').spec.revisionHistoryLimit = 1)),
      listing,
    );
    const second = built(first.path('bundles/widget-controller'));

    const { displayName, description, maintainers, links } = listing;
    const icon = [{ mediatype: 'image/svg+xml', base64data: Buffer.from(svg).toString('base64') }];
    expect(first.csv.spec).toMatchObject({
      displayName,
      description,
      maintainers,
      links,
      icon,
      minKubeVersion: '1.29.0',
    });
    expect(second.csv).toEqual(first.csv);
    expect(built(widget(), { icon: join(icons, 'saved.svg') }).csv.spec.icon).toEqual(icon);
  });

  test.each([
    [{ categories: ['Databse'] }, /outputs\.olm\.categories: .*did you mean 'Database'/],
    [{ annotations: { capabilities: 'All' } }, /not one of OperatorHub's capability levels/],
    [{ maintainers: [{ name: 'Team', email: 'nowhere' }] }, /valid email/],
    [{ links: [{ name: 'Docs', url: 'docs' }] }, /whole URL/],
    [{ minKubeVersion: 'new' }, /not a semantic version/],
    [{ icon: join(icons, 'icon.txt') }, /not a PNG, SVG, JPEG or GIF/],
    [{ icon: join(icons, 'absent.png') }, /no such file/],
    [{ examples: [{ apiVersion: 'v1', kind: 'Pod' }] }, /serves no 'v1 Pod'/],
    [{ package: 'My.Package' }, /not a DNS label/],
    [{ channels: ['a,b'] }, /cannot name a channel/],
    [{ defaultChannel: 'fast' }, /no channel 'fast'/],
    [{ imageRepository: 'https://example.com' }, /not a repository/],
    [{ relatedImages: { a: 'Not An Image' } }, /not an image reference/],
    [{ installModes: [] }, /the list is empty/],
  ])('refuses %j', (olm, message) => {
    expect(() => built(widget(), olm)).toThrow(message);
  });

  test.each([
    ['v2.0.0', 'widget-controller.v2.0.0'],
    ['2.0.0-RC.1+5', 'widget-controller.v2.0.0-rc.1-5'],
    ['0.0.0', 'widget-controller.v0.0.1'],
  ])('names the version %s', (version, name) => {
    expect(built(widget(), {}, { version }).csv.metadata.name).toBe(name);
  });

  test('refuses a version that OLM cannot order', () => {
    expect(() => built(widget(), {}, { version: '1.4' })).toThrow(/version: OLM needs a semantic version/);
  });
});

describe("an operator-sdk project's own files", () => {
  const BASE = `
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata: {name: widget.v0.0.0, annotations: {alm-examples: '[]', capabilities: Seamless Upgrades}}
spec:
  displayName: Fine Widgets
  install: {spec: {deployments: null}, strategy: ''}
  customresourcedefinitions:
    owned: [{name: widgets.example.com, version: v1, kind: Widget, specDescriptors: [{path: size, displayName: Size}]}]
`;
  const sample = { apiVersion: 'example.com/v1', kind: 'Widget', metadata: { name: 'small' }, spec: { size: 2 } };
  const folder = scratch({ 'base.yaml': BASE, 'samples/widget.yaml': JSON.stringify(sample) });

  test('give the listing, the descriptors and the examples', () => {
    const { csv } = built(widget(), { baseCsv: join(folder, 'base.yaml'), examples: join(folder, 'samples') });

    expect(csv.spec).toMatchObject({
      displayName: 'Fine Widgets',
      version: '1.4.0',
      customresourcedefinitions: { owned: [{ specDescriptors: [{ path: 'size' }] }] },
    });
    expect(csv.metadata.annotations.capabilities).toBe('Seamless Upgrades');
    expect(JSON.parse(csv.metadata.annotations['alm-examples'])).toEqual([sample]);
  });

  test('a base that is no ClusterServiceVersion is refused', () => {
    expect(() => built(widget(), { baseCsv: WIDGET })).toThrow('it holds no ClusterServiceVersion');
  });

  test('the base among the source is a warning that names these options', () => {
    const source = scratch({ 'base.yaml': BASE, 'install.yaml': readFileSync(WIDGET) });

    expect(rendered(source).ids).toContain('source-is-bundle-input');
  });
});
