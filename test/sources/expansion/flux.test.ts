import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { substitute } from '../../../lib/sources/expansion/substitute';
import { scratch } from '../../support/files';
import { startHttp } from '../../support/registry';
import { describeWith } from '../../support/tools';
import { chartFiles, configMap, CRD, pack } from '../chart/fixtures';
import { deployment, GIT, KILN, kustomization, release, repository, settings, source, URL } from './fixtures';

test.each([
  ['${A} $A $${A} $$ {a} ${B:=${A}} ${B:-x}y', 'one.two $A ${A} $ {a} one.two xy'],
  ['${A^} ${A^^} ${#A} ${A:4} ${A:1:2}', 'One.two ONE.TWO 7 two ne'],
  ['${A/o/0} ${A//o/0} ${A#*.} ${A%.*} ${A##*o}.', '0ne.two 0ne.tw0 two one .'],
])('substitutes %s', (text, result) => {
  expect(substitute(text, (name) => ({ A: 'one.two' })[name], 'here')).toBe(result);
});

test.each(['${A', '${a.b}', '${A@Q}'])('refuses to substitute %s', (text) => {
  expect(() => substitute(text, () => '', 'here')).toThrow('does not expand');
});

describeWith('helm4', 'kustomize')('a Flux repository', () => {
  const platform = (files = {}, spec = {}) =>
    repository({
      'cluster/sync.yaml': [GIT, kustomization('flux-system', './cluster'), kustomization('apps', './apps', spec)],
      'apps/kiln.yaml': [settings('first', {}, 'shop'), release()],
      ...files,
    });
  const withRelease = (spec) => ({ 'apps/kiln.yaml': [settings('first', {}, 'shop'), release(spec)] });

  test('gives what Kustomizations make of their folders, at any depth', async () => {
    const patch = '- {op: add, path: /spec/replicas, value: "${COUNT}"}';
    const objects = await platform({
      'apps/kiln.yaml': kustomization('web', './web', {
        targetNamespace: 'shop',
        components: ['../extra'],
        images: [{ name: 'example.com/web', newTag: '2.0.0' }],
        patches: [{ patch, target: { kind: 'Deployment' } }],
        commonMetadata: { labels: { team: 'a' } },
        postBuild: {
          substitute: { COUNT: '3' },
          substituteFrom: [
            { kind: 'ConfigMap', name: 'vars' },
            { kind: 'Secret', name: 'absent' },
          ],
        },
      }),
      'apps/deep/vars.yml': settings('vars', { COUNT: '9', ZONE: 'north' }, 'flux-system'),
      'apps/ignored.yaml': settings('ignored'),
      '.sourceignore': 'ignored.yaml\n',
      'web/kustomization.yaml': {
        resources: ['../web.yaml'],
        images: [{ name: 'example.com/web', newName: 'mirror/web' }],
      },
      'web.yaml': deployment('web'),
      'extra/kustomization.yaml': { kind: 'Component', resources: ['extra.yaml'] },
      'extra/extra.yaml': settings('extra', { host: '${ZONE}.${DOMAIN}' }),
    }).expanded();

    expect(objects['Deployment/web'].metadata).toEqual({ name: 'web', namespace: 'shop', labels: { team: 'a' } });
    expect(objects['Deployment/web'].spec.replicas).toBe(3);
    expect(objects['Deployment/web'].spec.template.spec.containers[0].image).toBe('mirror/web:2.0.0');
    expect(objects['ConfigMap/extra'].data.host).toBe('north.opsynth-stand-in-domain');
    expect(objects['ConfigMap/ignored']).toBeUndefined();
  });

  test('gives a release its name, its values, its post-renderers and the APIs of its neighbours', async () => {
    const objects = await platform({
      'charts/kiln/templates/asks.yaml': configMap('.Capabilities.APIVersions.Has "example.com/v1/Oven"', 'asks'),
      'apps/crd.yaml': CRD.replaceAll('kilns', 'ovens').replace('Kiln', 'Oven'),
      'apps/values.yaml': settings('values', { 'values.yaml': 'facts: {a: 1, b: 1}', port: '80' }, 'flux-system'),
      ...withRelease({
        targetNamespace: 'shop',
        values: { facts: { b: 2 } },
        valuesFrom: [
          { kind: 'ConfigMap', name: 'values' },
          { kind: 'ConfigMap', name: 'values', valuesKey: 'port', targetPath: 'facts.ports[0].a\\.b' },
          { kind: 'Secret', name: 'absent', targetPath: 'facts.token' },
        ],
        postRenderers: [{ kustomize: { images: [{ name: 'example.com/kiln', newTag: 'patched' }] } }],
      }),
    }).expanded();

    const facts = { a: 1, b: 2, ports: [{ 'a.b': 80 }], token: 'opsynth-stand-in' };
    expect(JSON.parse(objects['ConfigMap/facts'].data.value)).toEqual(facts);
    expect(objects['Deployment/shop-kiln'].metadata.namespace).toBe('shop');
    expect(objects['Deployment/shop-kiln'].spec.template.spec.containers[0].image).toBe('example.com/kiln:patched');
    expect(objects['ConfigMap/asks'].data.value).toBe('true');
    expect(atob(objects['Secret/login'].data.password)).toBe('opsynth-stand-in');
  });

  describe('is reviewed', () => {
    let repo: ReturnType<typeof platform>;
    beforeAll(() => void (repo = platform()));

    test('with no finding where nothing changed', async () => {
      expect(await repo.review({})).toMatchObject({ status: 0, findings: [], stderr: '' });
    });

    test('by what a value grants, at the HelmRelease, and as written with --no-expand', async () => {
      const change = withRelease({ values: { admin: true } });
      const { findings, status } = await repo.review(change, 'cluster', '--fail-on=risky');
      expect(status).toBe(1);
      expect(findings.filter(({ severity }) => severity === 'risky')[0]).toMatchObject({
        file: 'apps/kiln.yaml',
        line: 8,
      });
      expect((await repo.review(change, 'cluster', '--no-expand')).findings).toEqual([]);
    });

    test('once, even where the path holds the folders that are synced', async () => {
      const { said } = await repo.review(withRelease({ values: { crds: false } }), '.');
      expect(said.filter((one) => one.startsWith('breaking'))).toEqual([
        'breaking crd-removed CustomResourceDefinition/kilns.example.com',
      ]);
    });

    test('as helm-controller uninstalls: all but the crds folder', async () => {
      const { said } = await repo.review({ 'apps/kiln.yaml': settings('first', {}, 'shop') });
      expect(said).toContain('breaking crd-removed CustomResourceDefinition/kilns.example.com');
      expect(said).not.toContain('breaking crd-removed CustomResourceDefinition/glazes.example.com');
    });

    test('with the crds folder left alone, unless the release says otherwise', async () => {
      const change = { 'charts/kiln/crds/glazes.yaml': KILN['crds/glazes.yaml'].replace('Namespaced', 'Cluster') };
      expect((await repo.review(change)).said.join()).toContain('change-not-applied');
      expect((await repo.review({ ...change, ...withRelease({ upgrade: { crds: 'CreateReplace' } }) })).status).toBe(1);
    });

    test('as an uninstall where the release moves', async () => {
      const { said } = await repo.review(withRelease({ storageNamespace: 'other' }));
      expect(said).toContain('risky data-moved CustomResourceDefinition/kilns.example.com');
    });

    test.each([
      ['a field that is not known', withRelease({ novel: true }), "the field 'spec.novel'"],
      ['a path out of the repository', { 'apps/x/kustomization.yaml': { resources: ['../../../..'] } }, 'leads out'],
      [
        "git's own files",
        { 'apps/x/kustomization.yaml': { configMapGenerator: [{ name: 'x', Files: ['../../.git/config'] }] } },
        'leads out',
      ],
      [
        'a tag',
        {
          'cluster/sync.yaml': [
            source('GitRepository', 'platform', { url: URL, ref: { tag: 'v1' } }),
            kustomization('apps', './apps'),
          ],
        },
        'a tag',
      ],
      [
        'another branch',
        {
          'cluster/sync.yaml': [
            source('GitRepository', 'platform', { url: URL, ref: { branch: 'next' } }),
            kustomization('apps', './apps'),
          ],
        },
        'follows next',
      ],
      [
        'another repository',
        {
          'cluster/sync.yaml': [
            source('GitRepository', 'platform', { url: `${URL}2` }),
            kustomization('apps', './apps'),
          ],
        },
        'not known to be',
      ],
    ])('with exit 2 for %s', async (_what, change, cause) => {
      const { status, stderr } = await repo.review(change);
      expect([status, stderr]).toEqual([2, expect.stringContaining(cause)]);
    });
  });

  test('deletes nothing with a release that its Kustomization does not prune', async () => {
    const { status } = await platform({}, { prune: false }).review({ 'apps/kiln.yaml': settings('first', {}, 'shop') });
    expect(status).toBe(0);
  });

  test('runs no plugin, follows no link out, and downloads no base', async () => {
    const server = await startHttp((_request, response) => response.end());
    const [base, mark] = [`http://${server.host}/base.yaml`, join(scratch(), 'ran')];
    const annotations = { 'config.kubernetes.io/function': `exec: {path: touch, args: [${mark}]}` };
    const repo = platform({
      'cluster/more.yaml': ['plugin', 'remote', 'patch'].map((name) => kustomization(name, name)),
      'plugin/kustomization.yaml': { generators: ['run.yaml'] },
      'plugin/run.yaml': { apiVersion: 'example.com/v1', kind: 'Run', metadata: { name: 'run', annotations } },
      'remote/kustomization.yaml': { resources: [base, 'own.yaml'] },
      'remote/own.yaml': settings('own', { a: 'b' }, 'shop'),
      'patch/kustomization.yaml': { transformers: ['patch.yaml'] },
      'patch/patch.yaml': { apiVersion: 'builtin', kind: 'PatchTransformer', metadata: { name: 'patch' }, path: base },
    });
    const elsewhere = await repo.review({ 'remote/own.yaml': settings('own', { a: 'c' }, 'shop') });
    const moved = await repo.review({ 'remote/kustomization.yaml': { resources: [`${base}?v=2`, 'own.yaml'] } });
    const edited = await repo.review({ 'plugin/input.txt': 'more' });
    symlinkSync(join(scratch({ secret: 'hush' }), 'secret'), join(repo.cwd, 'charts/kiln/secret'));
    const linked = await repo.opsynth('review', 'main:cluster', 'cluster');
    await server.stop();

    expect([elsewhere.status, elsewhere.findings.length]).toEqual([0, 1]);
    for (const name of ['plugin', 'remote', 'patch']) {
      expect(elsewhere.stderr).toContain(`Kustomization/flux-system/${name}`);
    }
    expect([moved.status, edited.status, linked.status]).toEqual([2, 2, 2]);
    expect(linked.stderr).toContain('HelmRelease/flux-system/kiln');
    expect([server.requests, existsSync(mark)]).toEqual([[], false]);
  });

  test('refuses a change to what lies below a Kustomization that cannot be expanded', async () => {
    const repo = platform(
      { 'apps/kiln.yaml': kustomization('web', './web'), 'web/a.yaml': settings('a') },
      { novel: true },
    );
    expect((await repo.review({ 'web/a.yaml': settings('b') })).status).toBe(2);
  });

  test('takes inline patches and built-in transformers, and settles on a source that is defined in its own files', async () => {
    const prefix = { apiVersion: 'builtin', kind: 'PrefixTransformer', metadata: { name: 'p' }, prefix: 'my-' };
    const files = {
      'cluster/sync.yaml': kustomization('apps', './apps'),
      'apps/git.yaml': GIT,
      'apps/kustomization.yaml': {
        resources: ['git.yaml', 'a.yaml'],
        patchesStrategicMerge: [JSON.stringify(settings('a', { a: 'patched' }))],
        transformers: ['prefix.yaml'],
      },
      'apps/a.yaml': settings('a'),
      'apps/prefix.yaml': { ...prefix, fieldSpecs: [{ kind: 'ConfigMap', path: 'metadata/name' }] },
    };
    expect((await repository(files, null).expanded())['ConfigMap/my-a'].data).toEqual({ a: 'patched' });
  });

  test('reads an artifact that copies whole folders, and refuses one that merges them', async () => {
    const generator = (...copy) => ({
      apiVersion: 'source.extensions.fluxcd.io/v1beta1',
      kind: 'ArtifactGenerator',
      metadata: { name: 'all', namespace: 'flux-system' },
      spec: {
        sources: [{ alias: 'git', kind: 'GitRepository', name: 'flux-system' }],
        artifacts: [{ name: 'apps', copy }],
      },
    });
    const prod = { from: '@git/apps/prod/**', to: '@artifact/prod/' };
    const repo = repository({
      'cluster/artifacts.yaml': generator(prod),
      'cluster/apps.yaml': kustomization('apps', './', { sourceRef: { kind: 'ExternalArtifact', name: 'apps' } }),
      'apps/prod/a.yaml': settings('a'),
      'apps/dev/b.yaml': settings('b'),
    });
    const merging = { 'cluster/artifacts.yaml': generator(prod, { ...prod, from: '@git/apps/dev/**' }) };

    expect(Object.keys(await repo.expanded()).filter((name) => name.startsWith('ConfigMap'))).toEqual(['ConfigMap/a']);
    expect(await repo.review(merging)).toMatchObject({ status: 2, stderr: expect.stringContaining('merges') });
  });

  test('resolves a range once for both sides, and refuses a change to a release whose chart is gone', async () => {
    const archives = ['1.0.0', '1.1.0'].map((version) => pack(chartFiles({}, { version })));
    const entries = archives.map((file, index) => ({ name: 'kiln', version: `1.${index}.0`, urls: [basename(file)] }));
    let lists = 0;
    const server = await startHttp(({ url }, response) => {
      if (url === '/index.yaml') response.end(JSON.stringify({ entries: { kiln: entries.slice(0, ++lists) } }));
      else response.end(readFileSync(archives.find((file) => file.endsWith(url))));
    });
    const from = (chart, name) =>
      release(
        {
          chart: { spec: { chart, version: '1.x', sourceRef: { kind: 'HelmRepository', name: 'charts' } } },
          valuesFrom: [{ kind: 'ConfigMap', name }],
        },
        name,
      );
    const values = (name, replicas) => settings(name, { 'values.yaml': `replicas: ${replicas}` }, 'flux-system');
    const repo = repository({
      'cluster/all.yaml': [
        source('HelmRepository', 'charts', { url: `http://${server.host}` }),
        from('kiln', 'kiln'),
        from('gone', 'gone'),
      ],
      'cluster/kiln.yaml': values('kiln', 1),
      'cluster/gone.yaml': values('gone', 1),
    });
    const [same, gone] = [await repo.review({}), await repo.review({ 'cluster/gone.yaml': values('gone', 2) })];
    await server.stop();

    expect(same).toMatchObject({ status: 0, findings: [], stderr: expect.stringContaining('not-expanded') });
    expect(gone).toMatchObject({ status: 2, stderr: expect.stringContaining('HelmRelease/flux-system/gone') });
  });

  test('judges each cluster of a folder by itself, in a clone with no remote', async () => {
    const sync = (COUNT) => [GIT, kustomization('apps', './apps', { postBuild: { substitute: { COUNT } } })];
    const files = {
      'cluster/dev/sync.yaml': sync('1'),
      'cluster/prod/sync.yaml': sync('2'),
      'apps/a.yaml': settings('a', { a: 'n${COUNT}' }),
    };
    const { findings } = await repository(files, null).review({ 'cluster/prod/sync.yaml': sync('3') });
    expect(findings.map(({ folders }) => folders).sort()).toEqual([['prod'], ['prod/Kustomization/flux-system/apps']]);
  });

  test('ends a loop, and refuses one that keeps growing', async () => {
    const loop = { 'cluster/a.yaml': [GIT, kustomization('a', 'b')], 'b/b.yaml': kustomization('b', 'cluster') };
    expect(Object.keys(await repository(loop).expanded()).sort()).toEqual([
      'GitRepository/platform',
      'Kustomization/a',
      'Kustomization/b',
    ]);
    const postBuild = { substitute: { N: '${N}x' } };
    const growing = {
      'cluster/a.yaml': [GIT, kustomization('a', 'b', { postBuild })],
      'b/b.yaml': kustomization('b${N}', 'b', { postBuild }),
    };
    await expect(repository(growing).expanded()).rejects.toThrow('30 rounds');
  });
});
