/** What `render --expand` prints is what the real controllers apply. */
import { cpSync } from 'node:fs';
import { useHelm } from '../sources/chart/fixtures';
import {
  application,
  deployment,
  GIT,
  kustomization,
  repository,
  settings,
  writeObjects,
} from '../sources/expansion/fixtures';
import { useCluster, type Cluster } from '../support/cluster';
import { ArgoCd } from '../support/controllers/argocd';
import { Flux } from '../support/controllers/flux';
import { live } from '../support/controllers/installs';
import { describeControllers, eventually, using } from '../support/controllers/programs';

const SHOP = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop' } };
const WEB = {
  'web/kustomization.yaml': {
    namePrefix: 'old-',
    resources: ['web.yaml'],
    images: [{ name: 'example.com/web', newName: 'mirror/web', newTag: '1.5.0' }],
    configMapGenerator: [{ name: 'made', literals: ['zone=${ZONE}'] }],
  },
  'web/web.yaml': deployment('web'),
  'extra/kustomization.yaml': {
    apiVersion: 'kustomize.config.k8s.io/v1alpha1',
    kind: 'Component',
    resources: ['extra.yaml'],
  },
  'extra/extra.yaml': settings('extra', {
    text: '${ZONE^^} ${NONE:=${ZONE}} $${ZONE} $$ $ZONE ${ZONE/o/0} ${ZONE:1:2} ${ZONE%t*}',
  }),
};

/** The cluster has these objects in the namespace, and no others. */
async function expectApplied(cluster: Cluster, expanded: Record<string, any>) {
  const objects = Object.values(expanded).filter(
    ({ kind, metadata }) => metadata.namespace === 'shop' && kind !== 'Secret',
  );
  expect(await eventually('the objects', () => live(cluster, objects))).toMatchObject(objects);
  const names = cluster.get('configmaps,deployments', '-n', 'shop').items.map(({ metadata }) => metadata.name);
  expect(names.filter((name) => name !== 'kube-root-ca.crt').sort()).toEqual(
    objects.map(({ metadata }) => metadata.name).sort(),
  );
}

describeControllers('flux')('kustomize-controller', () => {
  const cluster = useCluster();
  const flux = using(new Flux(cluster));

  test('applies the expansion', async () => {
    const root = kustomization('root', './apps');
    const web = kustomization('web', './web', {
      targetNamespace: 'shop',
      namePrefix: 'new-',
      components: ['../extra'],
      images: [{ name: 'example.com/web', newTag: '2.0.0' }],
      patches: [{ patch: '- {op: add, path: /spec/replicas, value: "${COUNT}"}', target: { kind: 'Deployment' } }],
      commonMetadata: { labels: { team: 'a' } },
      postBuild: { substitute: { COUNT: '3' }, substituteFrom: [{ kind: 'ConfigMap', name: 'vars' }] },
    });
    const files = {
      ...WEB,
      'apps/all.yaml': [SHOP, web, settings('vars', { COUNT: '9', ZONE: 'north' }, 'flux-system')],
      'apps/.hidden/a.yml': settings('hidden', { a: '${A}' }, 'shop'),
      'apps/b.json': JSON.stringify(settings('json', { a: 'b' }, 'shop')),
      'apps/inner/kustomization.yaml': { namespace: 'shop', resources: ['listed.yaml'] },
      'apps/inner/listed.yaml': settings('listed', { a: 'b' }),
      'apps/inner/unlisted.yaml': settings('unlisted', { a: 'b' }, 'shop'),
    };
    writeObjects(flux.repository, files);
    await flux.commit();
    cluster.apply([root]);

    await expectApplied(cluster, await repository({ ...files, 'cluster/root.yaml': [GIT, root] }).expanded());
  });
});

describeControllers('argocd')('Argo CD', () => {
  useHelm('helm4');
  const cluster = useCluster();
  const argo = using(new ArgoCd(cluster));

  test('applies the expansion', async () => {
    const [repoURL, syncPolicy] = [argo.repoUrl, { automated: {} }];
    const app = (name, source, spec = {}) => application(name, { repoURL, ...source }, { syncPolicy, ...spec });
    const helm = {
      valueFiles: ['$values/values/kiln.yaml'],
      values: 'facts: {b: 2}',
      parameters: [
        { name: 'facts.c', value: '3' },
        { name: 'facts.d', value: '$ARGOCD_APP_NAME,4', forceString: true },
        { name: 'facts.list[1].a\\.b', value: 'true' },
        { name: 'facts.e', value: '{x,07}' },
      ],
    };
    const sources = [
      { repoURL, targetRevision: 'main', path: 'charts/kiln', helm },
      { repoURL, targetRevision: 'main', ref: 'values' },
    ];
    const kustomize = {
      namePrefix: 'my-',
      images: ['example.com/web:2'],
      replicas: [{ name: 'web', count: 2 }],
      commonLabels: { team: 'a' },
      components: ['../extra'],
    };
    const root = app('root', { path: 'apps' });
    const repo = repository(
      {
        ...WEB,
        'cluster/root.yaml': root,
        'apps/all.yaml': [
          app('plain', { path: 'plain', directory: { recurse: true, exclude: '{skipped/*,x}' } }),
          app('web', { path: 'web', kustomize }),
          app('oven', {}, { source: undefined, sources }),
        ],
        'plain/deep/a.yaml': settings('a', { a: 'b' }),
        'plain/skipped/deep/b.yaml': settings('b', { a: 'b' }),
        'values/kiln.yaml': { facts: { a: 1, b: 1, c: 1, list: [0, { z: 1 }] } },
      },
      repoURL,
    );
    cpSync(repo.cwd, argo.repository, { recursive: true, filter: (path) => !path.endsWith('.git') });
    await argo.commit();
    cluster.apply([SHOP, root]);

    await expectApplied(cluster, await repo.expanded());
  });
});
