import { Testing } from 'cdk8s';
import { parse } from 'yaml';
import { Operator, writeEnvironment } from '../../../lib/api';
import { readTree, scratch } from '../../support/files';
import { objectsOf } from '../../support/operators';
import { crd, deployment, instance, namespace, operator, platform, yamlOf } from './fixtures';

const flux = { sourceRef: { name: 'platform' }, path: 'dist' };
const argocd = { repoURL: 'https://git.example.com/platform.git', path: 'dist' };

async function built(sources: Record<string, string>, settings = {}, gitops: object = { flux, argocd }) {
  const names = Object.keys(sources);
  const made = platform(
    {
      operators: Object.fromEntries(names.map((name) => [name, { source: `${name}.yaml`, ...settings[name] }])),
      gitops,
    },
    Object.fromEntries(names.map((name) => [`${name}.yaml`, sources[name]])),
  );
  await made.build();
  const after = made
    .objects('_gitops/flux')
    .map(({ metadata, spec }) => [metadata.name, spec.dependsOn?.map(({ name }) => name) ?? []]);
  return { ...made, after: Object.fromEntries(after), ids: made.report.warnings.map(({ id }) => id) };
}

const role = (verb) =>
  objectsOf(
    `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: manager}, rules: [{apiGroups: [""], resources: [pods], verbs: [${verb}]}]}`,
  )[0];
const binding = (name) =>
  objectsOf(
    `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: ${name}}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: manager}}`,
  )[0];
const core = (kind, name, rest = {}) => ({ apiVersion: 'v1', kind, metadata: { name, namespace: 'a' }, ...rest });

test('an Ingress does not wait for its class, and Argo CD does not wait for its address', async () => {
  const [ingress, itsClass] = objectsOf(`
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: ui, namespace: net}, spec: {ingressClassName: edge}}
---
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: edge}}`);
  const made = await built({ net: operator('net', ingress), edge: operator('edge', itsClass) });
  expect(made.after).toEqual({ net: [], edge: [] });
  expect(made.one('net', 'Ingress').metadata.annotations).toEqual({ 'argocd.argoproj.io/ignore-healthcheck': 'true' });
});

test("a binding waits for its role, unless 'dependsOn' says the opposite", async () => {
  const sources = { a: operator('a', binding('a')), b: operator('b', role('get')) };
  expect((await built(sources)).after).toEqual({ a: ['b'], b: [] });
  expect((await built(sources, { b: { dependsOn: ['a'] } })).after).toEqual({ a: [], b: ['a'] });
});

test('what holds data is not pruned, so that it can go to another entry', async () => {
  const made = await built({
    a: operator(
      'a',
      ...[crd('a.test', 'Database'), instance('a.test', 'Database', 'a'), instance('cert-manager.io', 'Issuer', 'a')],
      ...[core('Secret', 'filled-later'), core('ConfigMap', 'settings', { data: { a: 'b' } })],
    ),
  });
  const kept = made
    .objects('a')
    .filter(
      ({ metadata: { annotations = {} } }) =>
        annotations['kustomize.toolkit.fluxcd.io/prune'] &&
        annotations['argocd.argoproj.io/sync-options'].includes('Prune=false,Delete=false'),
    );
  expect(kept.map(({ kind }) => kind)).toEqual(['Namespace', 'CustomResourceDefinition', 'Secret', 'Database']);
});

test("a selector that matches a neighbour's pods too is narrowed to the operator's own", async () => {
  const source = (name, ...more) => {
    const { spec, ...rest } = deployment('manager', 'a');
    const service = core('Service', name, { spec: { selector: { app: 'manager' }, ports: [{ port: 443 }] } });
    return yamlOf({ ...rest, metadata: { name, namespace: 'a' }, spec }, service, ...more);
  };
  const policy = (name, podSelector) => ({
    ...core('NetworkPolicy', name, { spec: { podSelector } }),
    apiVersion: 'networking.k8s.io/v1',
  });
  const sources = {
    a: source('a', policy('all', {}), policy('own', { matchLabels: { app: 'manager' } })),
    b: source('b'),
  };
  const made = await built(sources);
  for (const name of ['a', 'b']) {
    const labels = { app: 'manager', 'opsynth/operator': name };
    expect(made.one(name, 'Service').spec.selector).toEqual(labels);
    expect(made.one(name, 'Deployment').spec.template.metadata.labels).toEqual(labels);
    expect(made.one(name, 'Deployment').spec.selector).toEqual({ matchLabels: { app: 'manager' } });
  }
  expect(made.objects('a').flatMap(({ spec }) => spec?.podSelector ?? [])).toEqual([
    {},
    { matchLabels: { app: 'manager', 'opsynth/operator': 'a' } },
  ]);
  expect((await built(sources, { b: { namespace: 'b' } })).one('a', 'Service').spec.selector).toEqual({
    app: 'manager',
  });
});

test('the patches that a clash of names advises give each operator its own role', async () => {
  const sources = { a: operator('a', role('get'), binding('a')), b: operator('b', role('list'), binding('b')) };
  const { message } = await built(sources).catch((error) => error);
  const made = await built(sources, { b: parse(/For b, add (.*)/.exec(message)[1]) });
  expect(made.one('b', 'ClusterRole')).toMatchObject({ metadata: { name: 'b-manager' }, rules: [{ verbs: ['list'] }] });
  expect(['a', 'b'].map((name) => made.one(name, 'ClusterRoleBinding').roleRef.name)).toEqual(['manager', 'b-manager']);
});

test("a Namespace is shared though one operator's hook has moved it to an earlier wave", async () => {
  const [job] = objectsOf(
    '{apiVersion: batch/v1, kind: Job, metadata: {name: j, namespace: a, annotations: {helm.sh/hook: pre-install}}, spec: {template: {spec: {}}}}',
  );
  const made = await built({ a: operator('a', job), b: yamlOf(namespace('a'), deployment('b', 'a')) });
  expect(made.objects('_shared').map(({ kind }) => kind)).toEqual(['Namespace']);
});

test("no operator takes the name of Flux's own Kustomization", async () => {
  await expect(built({ 'flux-system': operator('a') })).rejects.toThrow(/flux bootstrap.*another key/);
  expect((await built({ 'flux-system': operator('a') }, {}, { flux: { ...flux, namespace: 'teams' } })).after).toEqual({
    'flux-system': [],
  });
});

test('what one controller cannot apply stops the build only if objects are written for it', async () => {
  const [wipe] = objectsOf(
    '{apiVersion: batch/v1, kind: Job, metadata: {name: j, namespace: a, annotations: {argocd.argoproj.io/hook: PostDelete}}}',
  );
  const stopsOf = async (gitops) => {
    const { report } = await built({ a: operator('a', core('Endpoints', 'db'), wipe) }, {}, gitops);
    return report.warnings.filter(({ stops }) => stops).map(({ id }) => id);
  };
  expect([await stopsOf({ flux }), await stopsOf({ argocd })]).toEqual([
    ['hook-argo-delete'],
    ['argocd-excludes-kind'],
  ]);
});

describe('patch', () => {
  const gitops = {
    flux: { ...flux, patch: { spec: { decryption: { provider: 'sops' }, timeout: '9m' } } },
    argocd: { ...argocd, patch: { metadata: { labels: { team: 'a' } } } },
  };
  const own = {
    flux: { patch: { spec: { timeout: '15m', dependsOn: [{ name: 'infra' }] } } },
    argocd: { patch: { metadata: { finalizers: null } } },
  };

  test("reaches every object, and an operator's own comes on top", async () => {
    const made = await built({ a: operator('a'), b: operator('b') }, { b: { dependsOn: ['a'], gitops: own } }, gitops);
    expect(made.after).toEqual({ a: [], b: ['a', 'infra'] });
    expect(made.objects('_gitops/flux').map(({ spec }) => [spec.decryption.provider, spec.timeout])).toEqual([
      ['sops', '9m'],
      ['sops', '15m'],
    ]);
    expect(
      made.objects('_gitops/argocd').map(({ metadata }) => [metadata.labels.team, metadata.finalizers?.length]),
    ).toEqual([
      ['a', 1],
      ['a', undefined],
    ]);

    const make = (name) => new Operator(Testing.chart(), name, { objects: objectsOf(operator(name)) });
    const outdir = scratch();
    writeEnvironment(
      { a: make('a'), b: { operator: make('b'), dependsOn: ['a'], gitops: own } },
      { outdir, gitops, quiet: true },
    );
    for (const file of ['_gitops/flux/flux.k8s.yaml', '_gitops/argocd/argocd.k8s.yaml']) {
      expect(readTree(outdir)[file]).toBe(made.output()[file]);
    }
  });

  test.each([
    [{ flux: { ...flux, interval: '1d' } }, {}, /opsynth.yaml:\d+: "1d" is not a duration/],
    [{ flux }, { flux: { patch: { spec: { timeout: 15 } } } }, /15 is not a duration/],
    [{ flux: { ...flux, patch: { timeout: '9m' } } }, {}, /'gitops.flux.patch.timeout' cannot be set/],
    [{ flux }, { flux: { patch: { metadata: { name: 'b' } } } }, /the name is the operator's key/],
    [{ argocd }, { flux: own.flux }, /no objects are written for that controller/],
  ])('%j with %j is refused', async (all, one, message) => {
    await expect(built({ a: operator('a') }, { a: { gitops: one } }, all)).rejects.toThrow(message);
  });
});
