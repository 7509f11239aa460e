import { describeWith } from '../../support/tools';
import { application, deployment, repository, settings, URL } from './fixtures';

const applicationSet = (generators: object[], name: string, source: object, spec = {}) => ({
  apiVersion: 'argoproj.io/v1alpha1',
  kind: 'ApplicationSet',
  metadata: { name: name.replace(/\W/g, '').toLowerCase(), namespace: 'argocd' },
  spec: { generators, template: { metadata: { name }, spec: application(name, source).spec }, ...spec },
});

describeWith('helm4', 'kustomize')('an Argo CD repository', () => {
  test('gives the folders, kustomizations and charts of an app of apps', async () => {
    const helm = {
      valueFiles: ['$values/values/kiln.yaml', 'absent.yaml'],
      ignoreMissingValueFiles: true,
      valuesObject: { facts: { b: 2 } },
      parameters: [
        { name: 'facts.c', value: '3' },
        { name: 'facts.d', value: '$ARGOCD_APP_NAME,4', forceString: true },
      ],
    };
    const sources = [
      { repoURL: URL, path: 'charts/kiln', helm },
      { repoURL: URL, ref: 'values' },
    ];
    const kustomize = {
      namePrefix: 'my-',
      images: ['example.com/web=mirror/web:2'],
      replicas: [{ name: 'web', count: 2 }],
    };
    const objects = await repository({
      'cluster/root.yaml': application('root', { path: 'apps' }),
      'apps/all.yaml': [
        application('plain', { path: 'plain', directory: { recurse: true, exclude: '{skipped/*,x}' } }),
        application('web', { path: 'web', kustomize }),
        application('oven', {}, { source: undefined, sources }),
        application('inflated', { path: 'inflated' }),
      ],
      'plain/deep/a.yaml': settings('a'),
      'plain/skipped/b.yaml': settings('b'),
      'web/kustomization.yaml': { resources: ['web.yaml'] },
      'web/web.yaml': deployment('web'),
      'values/kiln.yaml': { facts: { a: 1, b: 1, c: 1 } },
      'inflated/kustomization.yaml': { helmCharts: [{ name: 'small', releaseName: 'small' }] },
      'inflated/charts/small/Chart.yaml': { apiVersion: 'v2', name: 'small', version: '1.0.0' },
      'inflated/charts/small/templates/a.yaml': settings('small'),
    }).expanded();

    expect([objects['ConfigMap/a'].metadata.namespace, objects['ConfigMap/b']]).toEqual(['shop', undefined]);
    expect(objects['Deployment/my-web'].spec).toMatchObject({
      replicas: 2,
      template: { spec: { containers: [{ image: 'mirror/web:2' }] } },
    });
    expect(JSON.parse(objects['ConfigMap/facts'].data.value)).toEqual({ a: 1, b: 2, c: 3, d: 'oven,4' });
    expect(objects['Deployment/oven'].metadata.namespace).toBe('shop');
    expect(objects['ConfigMap/small'].metadata).toEqual({ name: 'small', namespace: 'shop' });
  });

  test('gives the Applications of list, git and matrix generators', async () => {
    const list = { list: { elements: [{ team: 'a' }, { team: 'b' }] } };
    const directories = [{ path: 'teams/*' }, { path: 'teams/b', exclude: true }];
    const files = { git: { repoURL: URL, files: [{ path: 'teams/**/about.txt' }] } };
    const objects = await repository({
      'cluster/sets.yaml': [
        applicationSet([list], 'list-{{team}}', { path: 'teams/{{ team }}' }),
        applicationSet([{ git: { repoURL: URL, directories } }], 'git-{{path.basename}}', { path: '{{path}}' }),
        applicationSet(
          [{ matrix: { generators: [list, files] } }],
          '{{.team}}-{{ .owner.name | lower }}-{{index .path.segments 1}}',
          { path: '{{.path.path}}' },
          { goTemplate: true },
        ),
      ],
      'teams/a/a.yaml': settings('a'),
      'teams/b/b.yaml': settings('b'),
      'teams/b/about.txt': { owner: { name: 'Shop' } },
    }).expanded();

    const names = Object.keys(objects).flatMap((name) => /^(?:Application|ConfigMap)\/(.*)/.exec(name)?.[1] ?? []);
    expect(names.sort()).toEqual(['a', 'a-shop-b', 'b', 'b-shop-b', 'git-a', 'list-a', 'list-b']);
  });

  test('is judged by what Argo CD prunes, and by what a finalizer deletes', async () => {
    const syncPolicy = { automated: { prune: true } };
    const kiln = (crds, spec = {}) =>
      application('kiln', { path: 'charts/kiln', helm: { valuesObject: { crds } } }, spec);
    const other = { 'cluster/other.yaml': settings('other') };
    const pruning = repository({ ...other, 'cluster/kiln.yaml': kiln(true, { syncPolicy }) });
    const final = {
      ...kiln(true),
      metadata: { ...kiln(true).metadata, finalizers: ['resources-finalizer.argocd.argoproj.io'] },
    };
    const cascading = repository({ ...other, 'cluster/kiln.yaml': final });
    const results = [
      await pruning.review({ 'cluster/kiln.yaml': kiln(false, { syncPolicy }) }),
      await pruning.review({ 'cluster/kiln.yaml': null }),
      await cascading.review({ 'cluster/kiln.yaml': kiln(false) }),
      await cascading.review({ 'cluster/kiln.yaml': null }),
    ];
    expect(results.map(({ status }) => status)).toEqual([1, 0, 0, 1]);
  });

  test('names what it cannot expand, and fails where that has changed', async () => {
    const repo = repository({
      'cluster/all.yaml': [
        application('plugin', { path: 'plugin', plugin: { name: 'make' } }),
        application('jsonnet', { path: 'jsonnet' }),
        application('pinned', { path: 'pinned', targetRevision: 'v1.0.0' }),
        applicationSet([{ clusters: {} }], 'all-{{name}}', { path: 'fleet/{{name}}' }),
      ],
      'plugin/Makefile': 'all:',
      'jsonnet/main.jsonnet': "import '../lib/a.libsonnet'",
      'lib/a.libsonnet': '{}',
      'pinned/a.yaml': settings('a'),
      'fleet/a/a.yaml': settings('a'),
    });
    const unchanged = await repo.review({ 'pinned/a.yaml': settings('b') });
    const changed = await repo.review({
      'plugin/Makefile': '',
      'lib/a.libsonnet': '[]',
      'fleet/a/a.yaml': settings('b'),
    });

    expect([unchanged.status, changed.status]).toEqual([0, 2]);
    for (const name of ['plugin', 'jsonnet', 'allname']) {
      for (const { stderr } of [unchanged, changed]) expect(stderr).toContain(`/argocd/${name}`);
    }
    expect(changed.stderr).not.toContain('pinned');
    await expect(repo.expanded()).rejects.toThrow('cannot be expanded');
  });
});
