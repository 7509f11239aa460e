import { formatImage } from '../../lib/kube/images/image-reference';
import { imagesOf } from '../../lib/kube/images/images';
import { objectsOf, rendered } from '../support/operators';

const deployment = (container = {}) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name: 'kiln', namespace: 'kiln' },
  spec: {
    selector: { matchLabels: { app: 'kiln' } },
    template: {
      metadata: { labels: { app: 'kiln' } },
      spec: { containers: [{ name: 'manager', image: 'example.com/kiln:2.0.0', ...container }] },
    },
  },
});
const kiln = (spec) => ({
  apiVersion: 'kiln.example.com/v1',
  kind: 'Kiln',
  metadata: { name: 'a', namespace: 'kiln' },
  spec,
});
const configMap = (data) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a', namespace: 'kiln' }, data });
const env = (values) => Object.entries(values).map(([name, value]) => ({ name, value }));
const mirror = (objects, images: object = { registry: 'mirror.test' }) => rendered(objects, { images });
const managerOf = (result) => result.one('Deployment').spec.template.spec.containers[0];
const DIGEST = `sha256:${'a'.repeat(64)}`;

describe('an image that is split over fields', () => {
  test.each([
    [
      { repository: 'images.example.org/kiln', image: 'tools/agent', version: '2.1.0' },
      'images.example.org/kiln/tools/agent:2.1.0',
      { repository: 'mirror.test/kiln', image: 'tools/agent', version: '2.1.0' },
    ],
    [
      { registry: 'docker.io', repository: 'acme/cache', tag: '7', digest: '' },
      'docker.io/acme/cache:7',
      { registry: 'mirror.test', repository: 'acme/cache', tag: '7', digest: '' },
    ],
    [
      { registry: 'docker.io', repository: 'redis', tag: '7' },
      'docker.io/redis:7',
      { registry: 'mirror.test/library', repository: 'redis', tag: '7' },
    ],
    [
      { registry: '', repository: 'acme/cache', tag: '7', digest: DIGEST },
      `acme/cache:7@${DIGEST}`,
      { registry: '', repository: 'mirror.test/acme/cache', tag: '7', digest: DIGEST },
    ],
    [
      { hub: 'example.org/mesh/', name: 'pilot', tag: 'v1' },
      'example.org/mesh/pilot:v1',
      { hub: 'mirror.test/mesh/', name: 'pilot', tag: 'v1' },
    ],
    [{ image: 'example.org/db', version: '16' }, 'example.org/db:16', { image: 'mirror.test/db', version: '16' }],
  ])('%j is read whole, and mirrored where its registry stands', (image, whole, expected) => {
    expect(imagesOf(kiln({ image })).map((site) => formatImage(site.image))).toEqual([whole]);
    const result = mirror([deployment(), kiln({ image })]);
    expect(result.one('Kiln').spec.image).toEqual(expected);
    expect(result.warned('image-not-mirrored')).toEqual([]);
  });

  test('in variables and flags, is joined by what their names share', () => {
    const container = {
      env: env({ AGENT_IMAGE_REGISTRY: 'example.org', AGENT_IMAGE: 'tools/agent', AGENT_IMAGE_TAG: 'v1' }),
      args: ['--probe-image-repository=example.org/tools/probe', '--probe-image-tag', 'v2'],
    };
    expect(managerOf(mirror([deployment(container)]))).toMatchObject({
      env: env({ AGENT_IMAGE_REGISTRY: 'mirror.test', AGENT_IMAGE: 'tools/agent', AGENT_IMAGE_TAG: 'v1' }),
      args: ['--probe-image-repository=mirror.test/tools/probe', '--probe-image-tag', 'v2'],
    });
  });

  test('is replaced in each of its fields', () => {
    const source = [deployment(), kiln({ agent: { repository: 'example.org/kiln', image: 'agent', version: '1' } })];
    const result = mirror(source, {
      replace: { 'example.org/kiln/agent': `fork.example.com/a/b/patched:2@${DIGEST}` },
    });
    const { repository, image, version } = result.one('Kiln').spec.agent;
    expect(`${repository}/${image}:${version}`).toBe(`fork.example.com/a/b/patched:2@${DIGEST}`);
  });

  test('a git repository, a picture and a taint are no images', () => {
    const spec = {
      source: { repository: 'github.com/acme/app', version: 'v1' },
      backgroundImage: 'img/logo.png',
      taint: 'node-role.kubernetes.io/master:NoSchedule',
    };
    expect(mirror([deployment(), kiln(spec)]).one('Kiln').spec).toEqual(spec);
  });
});

describe('an image in a longer text', () => {
  test.each([
    [
      'busImage: busd:2.9.1 # pinned\nport: db:5432\n',
      'busImage: mirror.test/library/busd:2.9.1 # pinned\nport: db:5432\n',
    ],
    ['{"exporterImage": "acme/exporter:0.4"}', '{"exporterImage": "mirror.test/acme/exporter:0.4"}'],
    ['[a]\r\nsidecar_image = "example.org/s:1"\r\n', '[a]\r\nsidecar_image = "mirror.test/s:1"\r\n'],
    ['run --image example.org/s:1 --fast', 'run --image mirror.test/s:1 --fast'],
  ])('%j is mirrored, and the rest stays', (before, after) => {
    const result = mirror([deployment(), configMap({ config: before })]);
    expect(result.one('ConfigMap').data.config).toBe(after);
    expect(result.warned('image-not-mirrored')).toEqual([]);
  });

  test('a variable may list several', () => {
    const result = mirror([deployment({ env: env({ DB_IMAGES: '15=example.org/db:15\n16=example.org/db:16\n' }) })]);
    expect(managerOf(result).env[0].value).toBe('15=mirror.test/db:15\n16=mirror.test/db:16\n');
  });

  test.each([
    'operand-registry: example.com\n',
    'registry: example.org\nimage: tools/agent:1\n',
    'image:\n  repository: example.org/tools/agent\n  tag: v1\n',
    'image:\n  repository: tools/agent\n  tag: v1\n',
    'crane pull example.org/tools/agent:1 out.tar',
    'image: example.org/tools/agent:{{ .Version }}',
  ])('%j is not safe to change, and is reported', (config) => {
    const result = mirror([deployment(), configMap({ config })]);
    expect(result.one('ConfigMap').data.config).toBe(config);
    expect(result.warned('image-not-mirrored')).toEqual([expect.stringMatching(/^ConfigMap\/kiln\/a: data\.config /)]);
  });
});

test('a name with no host, beside a setting for the registry, is reported and left', () => {
  const given = env({ REGISTRY: 'example.org', AGENT_IMAGE: 'tools/agent:1' });
  const result = mirror([deployment({ env: given })]);
  expect(managerOf(result)).toMatchObject({ image: 'mirror.test/kiln:2.0.0', env: given });
  expect(result.warned('image-not-mirrored')).toEqual([expect.stringContaining('env[0].value')]);
});

test('images in a Secret and in the defaults of a schema are reported', () => {
  const others = objectsOf(`
apiVersion: v1
kind: Secret
metadata: {name: s, namespace: kiln}
data: {config: ${Buffer.from('image: example.org/db:1').toString('base64')}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kilns.kiln.example.com}
spec:
  group: kiln.example.com
  scope: Namespaced
  names: {kind: Kiln, plural: kilns}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {image: {type: string, default: "acme/db:1"}}}}}
`);
  const places = mirror([deployment(), ...others])
    .warned('image-not-mirrored')
    .map((line) => line.split(':')[0]);
  expect(places.sort()).toEqual(['CustomResourceDefinition/kilns.kiln.example.com', 'Secret/kiln/s']);
});

describe('a mapping of registries', () => {
  const registry = {
    'ghcr.io': 'mirror.test/ghcr',
    'ghcr.io/acme': 'acme.test/',
    'docker.io/library': 'mirror.test/official',
  };

  test.each([
    ['ghcr.io/other/app:1', {}, 'mirror.test/ghcr/other/app:1'],
    ['ghcr.io/acme/app:1', {}, 'acme.test/app:1'],
    ['ghcr.io/acme-two/app:1', {}, 'mirror.test/ghcr/acme-two/app:1'],
    ['redis:7', {}, 'mirror.test/official/redis:7'],
    ['quay.io/a/b:1', {}, 'quay.io/a/b:1'],
    ['quay.io/a/b:1', { '*': 'rest.test/all' }, 'rest.test/all/a/b:1'],
    ['mirror.test/ghcr/a/b:1', { '*': 'rest.test' }, 'mirror.test/ghcr/a/b:1'],
  ])('takes %s, with %j, to %s', (image, more, expected) => {
    const result = mirror([deployment({ image })], { registry: { ...registry, ...more } });
    expect(managerOf(result).image).toBe(expected);
    expect(result.ids).toEqual([]);
  });

  test('refuses a key that is no host', () => {
    expect(() => mirror([deployment()], { registry: { library: 'mirror.test' } })).toThrow(
      /'library' is not a registry/,
    );
  });
});

describe('a key of images.replace', () => {
  const two = [deployment({ env: env({ RELATED_IMAGE_OLD: 'example.com/kiln:1.0.0' }) })];

  test('with a tag replaces that version alone, ahead of a key without one', () => {
    const replace = {
      'example.com/kiln': 'fork.example.com/kiln',
      'example.com/kiln:1.0.0': `example.com/kiln@${DIGEST}`,
    };
    expect(managerOf(mirror(two, { replace }))).toMatchObject({
      image: 'fork.example.com/kiln:2.0.0',
      env: env({ RELATED_IMAGE_OLD: `example.com/kiln@${DIGEST}` }),
    });
  });

  test('with a tag that the operator does not have is an error that names those it has', () => {
    expect(() => mirror([deployment()], { replace: { 'example.com/kiln:1.0.0': 'example.com/kiln:1.0.1' } })).toThrow(
      /^images\.replace: .*example\.com\/kiln:2\.0\.0/,
    );
  });

  test('that another key hides is an error', () => {
    const replace = { redis: 'a.example.com/redis', 'docker.io/library/redis': 'b.example.com/redis' };
    expect(() => mirror([deployment({ image: 'redis:7' })], { replace })).toThrow(
      /docker\.io\/library\/redis.*'redis'/,
    );
  });
});
