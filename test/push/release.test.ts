import { recordedRelease, releaseFromFlags } from '../../lib/config/release-values';
import { changed } from '../outputs/olm/support';
import { readTree, scratch, writeFiles } from '../support/files';
import { newOperator } from '../support/operators';
import { project } from './support';

const OLD = 'example.com/widget/manager:1.4.0';
const NEW = `example.com/new/manager:2.0.0@sha256:${'a'.repeat(64)}`;
const widget = (config = {}) =>
  project('example.com', 'example.com/opm:v1', { olm: { previous: undefined }, ...config });

test('the version and the image reach every output, and the project file stays as it is', async () => {
  const made = widget({ version: '1.4.0' });
  const plain = readTree((await made.build()).cwd);
  const files = readTree((await made.build('v2.0.0', `manager=${NEW}`)).dist());

  expect(Object.keys(files).filter((path) => files[path].includes(OLD))).toEqual([]);
  expect(files['widget.k8s.yaml']).toContain(`image: ${NEW}`);
  expect(files['helm/widget/Chart.yaml']).toMatch(/^appVersion: "2.0.0"\n(.*\n)*version: "2.0.0"/m);
  expect(files['helm/widget/values.yaml']).toContain('example.com/new/manager');
  const csv = files['olm/bundles/widget/manifests/widget.clusterserviceversion.yaml'];
  expect(csv).toContain(`containerImage: ${NEW}`);
  expect(csv).toContain('name: widget.v2.0.0');
  expect(files['olm/catalog.Dockerfile']).toContain('FROM example.com/opm:v1\n');
  expect(readTree((await made.build()).cwd)).toEqual(plain);
});

test.each([
  [['main'], "'main' is not a semantic version"],
  [[''], "'' is not a semantic version"],
  [['1.0.0', ['example.com/a:1']], 'names no container'],
  [['1.0.0', ['manager=']], "'' is not an image reference"],
  [['1.0.0', ['manager=example.com/a:']], 'is not an image reference'],
  [[undefined, ['manager=a:1', 'manager=a:2']], 'is given two images'],
])('%j is refused', ([version, images], message) => {
  expect(() => releaseFromFlags(version, images)).toThrow(message);
});

test("the chart of a prerelease is one too, where the project gives the chart's version", async () => {
  const made = await widget({ helm: { version: '0.5.0' } }).build('2.0.0-rc.1');
  expect(readTree(made.dist())['helm/widget/Chart.yaml']).toMatch(/^version: "?0.5.0-rc.1/m);
});

test('a record of the flags without a channel or a chart version opens', () => {
  const record = `format: 1\nimages:\n  manager: ${OLD}\nsourceDateEpoch: "86400"\nversion: "1.4.0"\n`;
  expect(recordedRelease(scratch({ '.opsynth-release': record }))).toEqual({
    version: '1.4.0',
    images: { manager: OLD },
    sourceDateEpoch: '86400',
  });
});

test('a record of the flags that is damaged asks for a new build', async () => {
  const made = await widget().build('2.0.0');
  writeFiles(made.dist(), { '.opsynth-release': 'format: 2\n' });
  expect(() => recordedRelease(made.dist())).toThrow("another version of opsynth wrote it; run 'opsynth build' again");
});

describe('images.containers', () => {
  const podsOf = (objects, images) =>
    newOperator({ objects, images })
      .render()
      .objects.filter(({ kind }) => kind === 'Deployment')
      .map(({ spec }: any) => spec.template.spec);

  test("changes whatever names the container's old image, before the mirror applies", () => {
    const objects = changed(({ pod, container }) => {
      pod.initContainers = [{ name: 'setup', image: OLD }];
      container.env.push({ name: 'OPERATOR_IMAGE', value: OLD });
    });
    const [pod] = podsOf(objects, { containers: { manager: 'example.com/new:2' }, registry: 'mirror.example.com' });
    const [{ image, env }] = pod.containers;
    expect([image, pod.initContainers[0].image, env.at(-1).value]).toEqual(Array(3).fill('mirror.example.com/new:2'));
    expect(env.at(-2).value).toBe('mirror.example.com/widget/widget:1.4.0');
  });

  test('knows an image in any spelling, so that no placeholder is left', () => {
    const objects = changed(({ pod, container }) => {
      container.image = 'controller';
      pod.initContainers = [{ name: 'setup', image: 'docker.io/library/controller:latest' }];
    });
    expect(podsOf(objects, { containers: { manager: NEW } })[0].initContainers[0].image).toBe(NEW);
    const { warnings } = newOperator({
      objects,
      images: { containers: { manager: NEW, setup: 'controller' } },
    }).render();
    expect(warnings).toContainEqual(expect.objectContaining({ id: 'image-placeholder', stops: true }));
  });

  test('needs the workload where a name is shared by different images, and knows a typo', () => {
    const objects = changed(() => {});
    const other = structuredClone(objects.find(({ kind }) => kind === 'Deployment'));
    other.metadata.name = 'worker';
    other.spec.template.spec.containers[0].image = 'example.com/worker:1';
    objects.push(other);

    expect(() => podsOf(objects, { containers: { manager: NEW } })).toThrow(
      'name one of widget-controller/manager, worker/manager',
    );
    expect(() => podsOf(objects, { containers: { manger: NEW } })).toThrow(
      "there is no container 'manger'; did you mean 'manager'?",
    );
    expect(
      podsOf(objects, { containers: { 'worker/manager': NEW } }).map(({ containers }) => containers[0].image),
    ).toEqual([OLD, NEW]);
  });
});
