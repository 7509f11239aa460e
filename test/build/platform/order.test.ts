import { join } from 'node:path';
import { Testing } from 'cdk8s';
import { Operator, writeEnvironment } from '../../../lib/api';
import { readTree, scratch } from '../../support/files';
import { objectsOf } from '../../support/operators';
import { describeWith, runOk, tool } from '../../support/tools';
import { crd, deployment, instance, namespace, operator, platform, yamlOf } from './fixtures';

const gitops = {
  flux: { sourceRef: { name: 'platform' }, path: 'dist' },
  argocd: { repoURL: 'https://git.example.com/platform.git', path: 'dist' },
};
const CERTIFICATE = crd('cert-manager.io', 'Certificate');
const MONITOR = crd('monitoring.example.com', 'Monitor');
const certificate = (where, issuerRef = undefined) =>
  instance('cert-manager.io', 'Certificate', where, { secretName: 'tls', issuerRef });
const monitor = (where) => instance('monitoring.example.com', 'Monitor', where);

async function built(sources: Record<string, string>, settings = {}) {
  const operators = Object.fromEntries(
    Object.keys(sources).map((name) => [name, { source: `${name}.yaml`, ...settings[name] }]),
  );
  const files = Object.fromEntries(Object.entries(sources).map(([name, text]) => [`${name}.yaml`, text]));
  const made = platform(
    { operators, gitops, environments: { prod: { gitops: { argocd: { destination: { name: 'prod' } } } } } },
    files,
  );
  await made.build();
  const flux = made.objects('prod/_gitops/flux');
  const after = Object.fromEntries(
    flux.map(({ metadata, spec }) => [metadata.name, (spec.dependsOn ?? []).map(({ name }) => name)]),
  );
  return { ...made, flux, after, argo: made.objects('prod/_gitops/argocd') };
}

test('an operator comes after those that define its kinds, its issuer and its namespace, and those that it names', async () => {
  const issuer = { apiVersion: 'cert-manager.io/v1', kind: 'ClusterIssuer', metadata: { name: 'ca' } };
  const made = await built(
    {
      app: operator('app', certificate('app', { kind: 'ClusterIssuer', name: 'ca' })),
      certs: operator('certs', CERTIFICATE, crd('cert-manager.io', 'ClusterIssuer')),
      guest: yamlOf(deployment('guest', 'app')),
      last: operator('last'),
      pki: operator('pki', issuer),
    },
    { last: { dependsOn: ['guest'] } },
  );
  expect(made.after).toEqual({ certs: [], pki: ['certs'], app: ['certs', 'pki'], guest: ['app'], last: ['guest'] });
  expect(
    made.argo.map(({ metadata }) => `${metadata.name} ${metadata.annotations['argocd.argoproj.io/sync-wave']}`),
  ).toEqual(['prod-certs 0', 'prod-pki 1', 'prod-app 2', 'prod-guest 3', 'prod-last 4']);
  expect(made.flux[0].spec).toMatchObject({
    path: './dist/prod/certs',
    wait: true,
    prune: true,
    sourceRef: { kind: 'GitRepository', name: 'platform' },
  });
  expect(made.argo[0].spec).toMatchObject({
    source: { path: 'dist/prod/certs' },
    destination: { name: 'prod' },
    syncPolicy: { retry: {} },
  });
  expect(made.report.warnings.map(({ id }) => id)).not.toContain('crd-needed');
});

describeWith('kustomize')('a Namespace or a CRD that several hold alike', () => {
  test('has one owner, comes first, and is never deleted', async () => {
    const made = await built({ a: operator('a', MONITOR), b: yamlOf(namespace('a'), deployment('b', 'a'), MONITOR) });
    const kindsIn = (folder) =>
      objectsOf(runOk(tool('kustomize'), ['build', join(made.folder, 'dist/prod', folder)])).map(({ kind }) => kind);
    expect(['_shared', 'a', 'b', '_gitops/flux', '_gitops/argocd'].map(kindsIn)).toEqual([
      ['Namespace', 'CustomResourceDefinition'],
      ['Deployment'],
      ['Deployment'],
      Array(3).fill('Kustomization'),
      Array(3).fill('Application'),
    ]);
    expect(made.after).toEqual({ shared: [], a: ['shared'], b: ['shared'] });
    for (const { metadata } of made.objects('prod/_shared')) {
      expect(metadata.annotations).toMatchObject({
        'kustomize.toolkit.fluxcd.io/prune': 'disabled',
        'argocd.argoproj.io/sync-options': expect.stringContaining('Delete=false'),
      });
    }
  });
});

test.each([
  [yamlOf(deployment('a')), /Deployment\/a\/a: the operators a and b both hold it/],
  [
    operator('b', { ...MONITOR, spec: { ...MONITOR.spec, scope: 'Cluster' } }),
    /monitors\.monitoring\.example\.com: .* a and b .*different content/,
  ],
])('anything else that two hold is an error that names both', async (b, message) => {
  await expect(() => built({ a: operator('a', MONITOR), b })).rejects.toThrow(message);
});

test('a cycle is broken where a CRD alone is needed, by applying that CRD first', async () => {
  const made = await built({
    certs: operator('certs', CERTIFICATE, monitor('certs')),
    metrics: operator('metrics', MONITOR, certificate('metrics')),
  });
  expect(made.after).toEqual({ shared: [], certs: ['shared'], metrics: ['shared', 'certs'] });
  expect(made.objects('prod/_shared').map(({ metadata }) => metadata.name)).toEqual([MONITOR.metadata.name]);
  expect(made.one('prod/metrics', 'CustomResourceDefinition')).toBeUndefined();
});

test('a cycle that cannot be broken is an error that shows it', async () => {
  const sources = { app: operator('app', certificate('app')), certs: operator('certs', CERTIFICATE) };
  await expect(() => built(sources, { certs: { dependsOn: ['app'] } })).rejects.toThrow(
    /^prod: .*app needs certs, since Certificate\/app\/main .*certs needs app, since 'dependsOn'/,
  );
});

test('under Flux, an operator whose own webhook covers its resource is a chain of bases that ends in its name', async () => {
  const [service, webhook] = objectsOf(`
{apiVersion: v1, kind: Service, metadata: {name: a, namespace: a}, spec: {selector: {app: a}, ports: [{port: 443}]}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: a}
webhooks:
- {name: a.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {caBundle: YQ==, service: {name: a, namespace: a}},
   rules: [{apiGroups: [monitoring.example.com], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [monitors]}]}`);
  const made = await built({
    a: operator('a', MONITOR, service, webhook, monitor('a')),
    b: operator('b', monitor('b')),
  });
  expect(made.after).toEqual({ 'a.operator': [], a: ['a.operator'], b: ['a'] });
  expect(made.flux.filter(({ spec }) => spec.deletionPolicy)).toMatchObject([
    { metadata: { name: 'a' }, spec: { deletionPolicy: 'Orphan' } },
  ]);
  for (const { spec } of made.flux) {
    expect(made.output()[`${spec.path.slice('./dist/'.length)}/kustomization.yaml`]).toBeDefined();
  }
  expect(made.report.warnings.map(({ id }) => id)).not.toContain('flux-needs-ordered-bases');
});

test('a cdk8s app gets the same folders from writeEnvironment', async () => {
  const sources = {
    app: operator('app', certificate('app')),
    certs: operator('certs', CERTIFICATE),
    last: operator('last'),
  };
  const make = (name) => new Operator(Testing.chart(), name, { objects: objectsOf(sources[name]) });
  const outdir = scratch();
  const { order } = writeEnvironment(
    { app: make('app'), certs: make('certs'), last: { operator: make('last'), dependsOn: ['app'] } },
    {
      outdir,
      environment: 'prod',
      gitops: { ...gitops, argocd: { ...gitops.argocd, destination: { name: 'prod' } } },
      quiet: true,
    },
  );
  const { '.opsynth-files': _index, ...expected } = (await built(sources, { last: { dependsOn: ['app'] } })).output();
  expect(order).toEqual(['certs', 'app', 'last']);
  expect(readTree(outdir)).toMatchObject(expected);
});

test('an encrypted Secret is warned of until Flux is told to decrypt it', async () => {
  const secret = {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'login', namespace: 'kiln' },
    stringData: { password: 'ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]' },
    sops: { version: '3.9.0', encrypted_regex: '^(data|stringData)$' },
  };
  const warnedWith = async (gitops) => {
    const flux = { sourceRef: { name: 'platform' }, path: 'dist' };
    const config = { operators: { kiln: { source: 'kiln.yaml', gitops } }, gitops: { flux } };
    const made = platform(config, { 'kiln.yaml': operator('kiln', secret) });
    await made.build();
    return made.report.warnings.some(({ id }) => id === 'flux-decryption-unset');
  };
  expect(await warnedWith({})).toBe(true);
  expect(await warnedWith({ flux: { patch: { spec: { decryption: { provider: 'sops' } } } } })).toBe(false);
});
