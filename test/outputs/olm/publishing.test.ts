import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { toYaml } from '../../../lib/base/yaml/write';
import { scratch, writeFiles } from '../../support/files';
import { objectsOf, WIDGET } from '../../support/operators';
import { describeWith, onPath, run } from '../../support/tools';
import {
  built,
  changed,
  crdOf,
  ownersOf,
  plus,
  testWithValidators,
  unwatched,
  validatorErrors,
  widget,
  type Built,
} from './support';

const icon = join(scratch({ 'icon.svg': '<svg xmlns="http://www.w3.org/2000/svg"/>\n' }), 'icon.svg');
const HUB = {
  package: 'w',
  imageRepository: undefined,
  operatorHub: {},
  displayName: 'Widgets',
  icon,
  maintainers: [{ name: 'Widget team', email: 'widgets@example.com' }],
  links: [{ name: 'Docs', url: 'https://example.com' }],
  categories: ['Database'],
  keywords: ['widget'],
  createdAt: '2026-01-31T12:00:00Z',
  annotations: { repository: 'https://example.com/widget', support: 'Example' },
};
const POLICY =
  '{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: p, namespace: widget-system}, spec: {podSelector: {}}}';
const release = (version: string, olm = {}, objects = widget()) =>
  built(objects, { package: 'w', ...olm }, { version });
const kindsIn = (output: Built, path: string) => output.documents(path).map(({ kind }) => kind);

function withEpoch<T>(epoch: string, action: () => T): T {
  process.env.SOURCE_DATE_EPOCH = epoch;
  try {
    return action();
  } finally {
    delete process.env.SOURCE_DATE_EPOCH;
  }
}

/** A folder like OperatorHub's `operators`, with these releases merged into it. */
function hubOf(...releases: Built[]) {
  const folder = scratch();
  for (const one of releases) cpSync(one.path('operators'), folder, { recursive: true });
  return folder;
}

describe('for OperatorHub', () => {
  test('all that is lacking is listed at once', () => {
    const olm = { operatorHub: {}, description: 'Short.', minKubeVersion: '1.29', networkPolicies: 'bundle' };
    expect(() => built(plus(POLICY), olm)).toThrow(
      /'description'.*'icon'.*'maintainers'.*'links'.*NetworkPolicy\/p.*v4\.16.*also asks for 'categories', 'keywords', 'createdAt'.*repository.*support/,
    );
  });

  test("a first release is the pull request's folder, with no catalog of its own", () => {
    const { files, ids, documents } = release('1.0.0', { ...HUB, operatorHub: { reviewers: ['someone'] } });
    expect(ids).toEqual(['operatorhub-no-previous']);
    expect(documents('operators/w/ci.yaml')).toEqual([{ updateGraph: 'replaces-mode', reviewers: ['someone'] }]);
    const below = (prefix: string) =>
      [...files].flatMap(([path, text]) => (path.startsWith(prefix) ? [[path.slice(prefix.length), text]] : []));
    expect(below('olm/operators/w/1.0.0/')).toEqual(below('olm/bundles/w/'));
    expect([...below('olm/catalog'), ...below('olm/install')]).toEqual([]);
  });

  test('a later one replaces the published one, leaves ci.yaml alone, and builds again once it is merged', () => {
    const first = release('1.0.0', HUB);
    const second = release('1.1.0', { ...HUB, previous: hubOf(first) });
    expect([second.csv.spec.replaces, second.ids, second.files.has('olm/operators/w/ci.yaml')]).toEqual([
      'w.v1.0.0',
      [],
      false,
    ]);
    const previous = join(hubOf(first, second), 'w');
    expect(release('1.1.0', { ...HUB, previous }).files).toEqual(second.files);
    expect(() => release('1.1.0', { ...HUB, previous, keywords: ['other'] })).toThrow(
      /has w.v1.1.0 already, with other content/,
    );
    expect(() => release('1.2.0', { ...HUB, previous, channels: ['fast'], replaces: '1.1.5' })).toThrow(
      /'replaces' that is published/,
    );
  });

  test('a later one is named as the published ones are', () => {
    const previous = hubOf(release('1.0.0', HUB));
    const manifests = join(previous, 'w/1.0.0/manifests');
    for (const file of readdirSync(manifests).map((name) => join(manifests, name))) {
      writeFileSync(file, readFileSync(file, 'utf8').replace('name: w.v1.0.0', 'name: woperator.v1.0.0'));
    }
    const { csv } = release('1.1.0', { ...HUB, previous });
    expect([csv.metadata.name, csv.spec.replaces]).toEqual(['woperator.v1.1.0', 'woperator.v1.0.0']);
  });

  test.each([
    ['v4.14', undefined, true],
    ['v4.14', 'v4.13', true],
    ['v4.14-v4.16', 'v4.15', true],
    ['=v4.14', 'v4.14-v4.15', true],
    ['v4.14', 'v4.15-v4.18', false],
    ['v4.5,v4.6', undefined, false],
    [undefined, 'v4.15', false],
  ])('after a release for OpenShift %s, one for %s is warned of: %s', (before, after, warned) => {
    const hub = (range?: string) => ({
      ...HUB,
      bundleAnnotations: range && { 'com.redhat.openshift.versions': range },
    });
    const { ids } = release('1.1.0', { ...hub(after), previous: hubOf(release('1.0.0', hub(before))) });
    expect(ids).toEqual(warned ? ['operatorhub-versions-widened'] : []);
  });

  test('a NetworkPolicy goes beside the bundle, which its users do not get', () => {
    const { extras, warned } = release('1.0.0', HUB, plus(POLICY));
    expect([extras.objects.length, warned('operatorhub-object-missing')]).toEqual([
      1,
      [expect.stringMatching(/^NetworkPolicy/)],
    ]);
  });

  test.each([
    ['1.29.0', 'v4.16', true],
    ['1.29.0', 'v4.15-v4.18', false],
    ['1.29.1', '=v4.16', false],
    [undefined, 'new', false],
  ])('minKubeVersion %s and the OpenShift versions %s agree: %s', (minKubeVersion, range, agree) => {
    const build = () =>
      release('1.0.0', { ...HUB, minKubeVersion, bundleAnnotations: { 'com.redhat.openshift.versions': range } });
    if (agree) {
      expect(build().files.get('olm/operators/w/1.0.0/bundle.Dockerfile')).toContain(
        `LABEL com.redhat.openshift.versions=${range}\n`,
      );
    } else expect(build).toThrow(/com\.redhat\.openshift\.versions/);
  });

  testWithValidators()("operator-sdk's OperatorHub validators pass", () => {
    const folder = release('1.0.0', {
      ...HUB,
      minKubeVersion: '1.29',
      bundleAnnotations: { 'com.redhat.openshift.versions': 'v4.16' },
    }).path('operators/w/1.0.0');
    for (const selector of ['name=operatorhub', 'name=operatorhubv2', 'suite=operatorframework']) {
      const { status, stderr } = run(onPath('operator-sdk'), [
        'bundle',
        'validate',
        folder,
        `--select-optional=${selector}`,
        '--optional-values=k8s-version=1.30',
      ]);
      expect([status, stderr.match(/level=(error|fatal).*/g)]).toEqual([0, null]);
    }
  });
});

describe('createdAt', () => {
  const createdAt = ({ csv }: Built) => csv.metadata.annotations.createdAt;

  test('comes from the definition, else from SOURCE_DATE_EPOCH', () => {
    expect(createdAt(withEpoch('86400', () => release('1.0.0')))).toBe('1970-01-02T00:00:00Z');
    expect(createdAt(withEpoch('86400', () => release('1.0.0', { createdAt: '2026-01-31' })))).toBe('2026-01-31');
    expect(() => withEpoch('now', () => release('1.0.0'))).toThrow(/SOURCE_DATE_EPOCH: 'now'/);
    expect(() => release('1.0.0', { createdAt: 'today' })).toThrow(/createdAt: 'today'/);
  });

  test('of a base gives way to SOURCE_DATE_EPOCH', () => {
    const csv =
      "{apiVersion: operators.coreos.com/v1alpha1, kind: ClusterServiceVersion, metadata: {name: w, annotations: {createdAt: '2019-01-01'}}}";
    const output = withEpoch('86400', () => release('1.0.0', { baseCsv: scratch({ 'csv.yaml': csv }) }));
    expect([createdAt(output), output.ids]).toEqual(['1970-01-02T00:00:00Z', []]);
  });

  test.each(['86400', ''])('stays as it was released with the epoch %j', (epoch) => {
    const first = withEpoch(epoch, () => release('1.0.0'));
    expect(withEpoch('99999', () => release('1.0.0', { previous: first.path('catalog') })).csv).toEqual(first.csv);
  });
});

test("OLM's own bundle annotations cannot be set", () => {
  const bundleAnnotations = { 'operators.operatorframework.io.bundle.package.v1': 'x' };
  expect(() => release('1.0.0', { bundleAnnotations })).toThrow(/cannot be set here/);
});

describe('a base ClusterServiceVersion', () => {
  const baseOf = (spec: object, annotations = {}) =>
    toYaml({
      apiVersion: 'operators.coreos.com/v1alpha1',
      kind: 'ClusterServiceVersion',
      metadata: { name: 'w.v0.0.0', annotations },
      spec,
    });
  const from = (spec: object, annotations = {}, olm = {}) =>
    release('1.0.0', { baseCsv: join(scratch({ 'base.yaml': baseOf(spec, annotations) }), 'base.yaml'), ...olm });
  const dropped = ({ warned }: Built) => warned('olm-base-field-dropped').map((line) => /^\S+ (\S+):/.exec(line)[1]);

  test('gives its edges, images and time', () => {
    const spec = {
      version: '0.0.0',
      replaces: 'w.v0.8.0',
      skips: ['w.v0.9.0'],
      relatedImages: [{ name: 'urn', image: 'example.com/urn:3' }],
    };
    const annotations = { 'olm.skipRange': '>=0.1.0 <1.0.0', createdAt: '2026-01-01T00:00:00Z' };
    const { csv, ids } = from(
      { ...spec, install: { spec: { deployments: null }, strategy: '' }, icon: [{ base64data: '', mediatype: '' }] },
      annotations,
    );
    expect(csv).toMatchObject({ metadata: { annotations }, spec: { replaces: 'w.v0.8.0', skips: ['w.v0.9.0'] } });
    expect([csv.spec.relatedImages, ids]).toEqual([expect.arrayContaining(spec.relatedImages), []]);
  });

  test('has each field that the bundle does not take named, unless an option replaces it', () => {
    const spec = {
      version: '0.5.0',
      replaces: 'w.v0.1.0',
      displayName: 'Base',
      maturty: 'alpha',
      installModes: [{ type: 'OwnNamespace', supported: false }],
      install: { spec: { deployments: [{ name: 'other' }] } },
    };
    const olm = { displayName: 'Mine', previous: release('0.9.0').path('catalog') };
    expect(dropped(from(spec, { 'olm.skipRange': 'old', containerImage: 'a/b:c' }, olm)).sort()).toEqual([
      'metadata.annotations.containerImage',
      'metadata.annotations.olm.skipRange',
      'spec.install',
      'spec.installModes',
      'spec.maturty',
      'spec.replaces',
      'spec.version',
    ]);
  });

  test('that owns a CRD which the source lacks, or has a path for an icon, is warned of', () => {
    const owned = [{ name: 'urns.example.com', version: 'v1', kind: 'Urn' }];
    const { csv, warned } = from({
      customresourcedefinitions: { owned },
      icon: [{ base64data: 'art/w.png', mediatype: 'image/png' }],
    });
    expect(warned('olm-base-crd-missing')).toEqual([expect.stringContaining('urns.example.com v1')]);
    expect([csv.spec.icon, warned('olm-listing-invalid')]).toEqual([undefined, [expect.stringContaining('icon')]]);
  });

  describeWith('kustomize')('in a kustomization', () => {
    test('is patched, and brings its samples', () => {
      const sample = { apiVersion: 'example.com/v1', kind: 'Widget', metadata: { name: 'small' } };
      const patches = [
        {
          target: { kind: 'ClusterServiceVersion' },
          patch: toYaml([{ op: 'add', path: '/spec/displayName', value: 'Patched' }]),
        },
      ];
      const baseCsv = scratch({
        'base.yaml': baseOf({ displayName: 'Base' }),
        'sample.yaml': toYaml(sample),
        'kustomization.yaml': toYaml({ resources: ['base.yaml', 'install.yaml', 'sample.yaml'], patches }),
      });
      cpSync(WIDGET, join(baseCsv, 'install.yaml'));
      const { csv } = release('1.0.0', { baseCsv });
      expect([csv.spec.displayName, JSON.parse(csv.metadata.annotations['alm-examples'])]).toEqual([
        'Patched',
        [sample],
      ]);
    });

    test('has its other objects named, and the examples that its samples replace', () => {
      const object = (apiVersion: string, kind: string) => toYaml({ apiVersion, kind, metadata: { name: 'a' } });
      const files = {
        'base.yaml': baseOf({}, { 'alm-examples': '[{"kind": "Widget"}]' }),
        'sample.yaml': object('example.com/v1', 'Widget'),
        'scorecard.yaml': object('scorecard.operatorframework.io/v1alpha3', 'Configuration'),
        'more.yaml': object('v1', 'ConfigMap'),
      };
      const baseCsv = scratch({ ...files, 'kustomization.yaml': toYaml({ resources: Object.keys(files) }) });
      const output = release('1.0.0', { baseCsv });
      expect([dropped(output), output.warned('olm-base-object-dropped')]).toEqual([
        ['metadata.annotations.alm-examples'],
        [expect.stringMatching(/^ConfigMap\/a/)],
      ]);
    });
  });
});

describe('published folders', () => {
  const entriesOf = (output: Built) =>
    output.blobs('olm.channel')[0].entries.map(({ name, replaces }) => `${name} < ${replaces}`);

  test('that declare no edges are put in the order of their versions', () => {
    const previous = ['1.10.0', '1.2.0'].map((version) => release(version).path('bundles/w'));
    const output = release('2.0.0', { previous });
    expect(entriesOf(output)).toEqual(['w.v1.2.0 < undefined', 'w.v1.10.0 < w.v1.2.0', 'w.v2.0.0 < w.v1.10.0']);
    expect(output.warned('olm-previous-images-assumed')).toEqual([
      expect.stringContaining('example.com/bundles/w-bundle:v1.10.0'),
    ]);
  });

  testWithValidators()('make a catalog that opm accepts', () => {
    expect(validatorErrors(release('2.0.0', { previous: release('1.0.0').path('bundles/w') }).path())).toEqual([]);
  });

  test('keep each CRD in its shard', () => {
    const crds = ['a', 'b', 'c'].map((name) => crdOf('Big', `${name}.example.com`, 330));
    const first = release('1.0.0', HUB, [...widget(), ...crds]);
    const grown = [...widget(), ...crds, crdOf('Big', 'd.example.com', 400)];
    expect(first.ids).toContain('olm-shards-without-previous');
    expect(ownersOf(release('1.1.0', HUB, grown))).not.toMatchObject(ownersOf(first));
    expect(ownersOf(release('1.1.0', { ...HUB, previous: hubOf(first) }, grown))).toMatchObject(ownersOf(first));
  });

  test('must be bundles', () => {
    const folder = scratch();
    writeFiles(folder, { '1.0.0/metadata/annotations.yaml': 'annotations: {}', '1.0.0/manifests/a.yaml': POLICY });
    expect(() => release('2.0.0', { previous: folder })).toThrow(/1\.0\.0: a published bundle needs/);
    expect(() => release('2.0.0', { previous: [release('1.0.0').path('bundles/w'), scratch()] })).toThrow(
      /holds no bundle/,
    );
  });
});

describe('the users of an earlier release', () => {
  const alpha = () => release('1.0.0', { channels: ['alpha'] }).path('catalog');

  test('get the next in the channel that they follow', () => {
    const { csv, ids, blobs } = release('1.1.0', { previous: alpha() });
    expect([csv.spec.replaces, ids, blobs('olm.channel').map(({ name }) => name)]).toEqual(['w.v1.0.0', [], ['alpha']]);
  });

  test('are warned for when a new channel has no edge to theirs', () => {
    expect(release('1.1.0', { previous: alpha(), channels: ['stable'] }).ids).toEqual(['olm-channel-without-upgrade']);
    expect(release('1.1.0', { previous: alpha(), channels: ['stable'], replaces: '1.0.0' }).ids).toEqual([]);
  });

  test('are warned for when their install mode goes', () => {
    const { warned, stops } = release('1.1.0', { previous: alpha() }, changed(unwatched));
    expect(stops).toEqual(['olm-install-mode-lost']);
    expect(warned('olm-install-mode-lost')).toEqual([
      expect.stringMatching(/w\.v1\.0\.0: .*OwnNamespace, SingleNamespace/),
    ]);
  });

  test('keep a mode that a source bundle claims, even if its pods ignore it', () => {
    const previous = release('1.0.0', {}, changed(unwatched)).path('bundles/w');
    const file = join(previous, 'manifests/w.clusterserviceversion.yaml');
    writeFileSync(file, readFileSync(file, 'utf8').replaceAll('supported: false', 'supported: true'));
    const next = (olm: object) => built(previous, { package: 'w', ...olm }, { version: '1.1.0' });
    expect(next({}).ids).toContain('olm-install-mode-unsupported');
    expect(next({ previous }).csv.spec.installModes.map(({ supported }) => supported)).toEqual([
      true,
      true,
      true,
      true,
    ]);
  });
});

describe('what OLM refuses', () => {
  test.each([
    ['openshift-operators', []],
    ['operators', ['olm-operator-group-exists']],
  ])('a second OperatorGroup is not written for %s', (namespace, ids) => {
    const output = built(widget(), {}, { namespace });
    expect([kindsIn(output, 'install/v0.k8s.yaml'), output.ids]).toEqual([['CatalogSource', 'Subscription'], ids]);
  });

  test.each([
    [{}, { scope: 'namespaced' }],
    [{ channels: ['Stable_1'] }, {}],
  ])('nothing is written for OLM v1 with %j %j', (olm, props) => {
    const { files, ids } = built(widget(), olm, props);
    expect([files.has('olm/install/v1.k8s.yaml'), ids]).toEqual([
      false,
      expect.arrayContaining(['olm-v1-unsupported']),
    ]);
  });

  test.each([
    [undefined, ['olm-object-outside-bundle'], 0],
    ['bundle', [], 1],
    ['extras', ['olm-object-outside-bundle'], 0],
  ])('with networkPolicies: %s', (networkPolicies, ids, carried) => {
    const output = built([...widget(), ...objectsOf(POLICY)], { networkPolicies });
    expect([output.ids, output.bundle().all('NetworkPolicy').length]).toEqual([ids, carried]);
  });

  const named = (length: number) =>
    changed(({ one, container }) => {
      one('Deployment').metadata.name = 'w'.repeat(length);
      container.volumeMounts[0].mountPath = '/certs';
    });

  test("a long Deployment mounts the certificate by OLM v0's name", () => {
    const { csv, ids } = built(named(54));
    const [{ secret }] = csv.spec.install.spec.deployments[0].spec.template.spec.volumes;
    expect([secret.secretName, ids]).toEqual([`${'w'.repeat(54)}-service-cert`, ['olm-v1-unsupported']]);
  });

  test('one too long for its Service keeps its own webhooks', () => {
    expect(built(named(56)).extras.all('ValidatingWebhookConfiguration')).toHaveLength(1);
  });
});
