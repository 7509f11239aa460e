import { objectsOf, rendered } from '../support/operators';

const SYNC = 'argocd.argoproj.io/sync-options';
const crd = (more = {}, metadata = {}) => ({
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'things.a.test', ...metadata },
  spec: { group: 'a.test', names: { kind: 'Thing', plural: 'things' }, scope: 'Namespaced', versions: [], ...more },
});
const described = (description) => crd({ versions: [{ name: 'v1', schema: { openAPIV3Schema: { description } } }] });
const annotationsOf = (object) => rendered([object]).objects[0].metadata.annotations ?? {};

test('CRDs and Namespaces are marked against deletion, and existing sync options are kept', () => {
  const namespace = {
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name: 'a', annotations: { [SYNC]: 'Validate=false, Prune=confirm' } },
  };
  const marks = { 'helm.sh/resource-policy': 'keep', 'kustomize.toolkit.fluxcd.io/prune': 'disabled' };

  expect(annotationsOf(crd())).toEqual({ ...marks, [SYNC]: 'Prune=false,Delete=false' });
  expect(annotationsOf(namespace)).toEqual({ ...marks, [SYNC]: 'Validate=false,Prune=confirm,Delete=false' });
  expect(annotationsOf({ ...namespace, metadata: { name: 'a' } })).toEqual({
    ...marks,
    [SYNC]: 'Prune=false,Delete=false',
    'argocd.argoproj.io/compare-options': 'IgnoreExtraneous',
  });
});

test.each([
  { name: 'just fits', text: 'x'.repeat(258_000), large: false },
  { name: 'is too long', text: 'x'.repeat(262_144), large: true },
  { name: 'is too long once Go escapes it', text: '<'.repeat(50_000), large: true },
])('a CRD that $name for client-side apply', ({ text, large }) => {
  const { objects, ids } = rendered([described(text)]);

  expect(objects[0].metadata.annotations[SYNC].includes('ServerSideApply=true')).toBe(large);
  expect(ids.includes('needs-server-side-apply')).toBe(large);
});

test('an aggregated ClusterRole has no rules to drift from', () => {
  const role = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', metadata: { name: 'a' }, rules: [] };

  expect(rendered([{ ...role, aggregationRule: {} }]).objects[0]).not.toHaveProperty('rules');
  expect(rendered([role]).objects[0].rules).toEqual([]);
});

test('what the server drops or owns is dropped, and meaningful empty values stay', () => {
  const versions = [
    { name: 'v1', subresources: { status: {} }, schema: { openAPIV3Schema: { default: null, nullable: true } } },
  ];
  const noisy = {
    ...crd(
      { versions, preserveUnknownFields: false, names: { kind: 'Thing', plural: 'things', categories: [] } },
      { creationTimestamp: null, uid: 'x' },
    ),
    status: {},
  };

  expect(rendered([noisy]).objects).toEqual(rendered([crd({ versions })]).objects);
  expect(rendered([noisy]).objects[0].spec.versions).toEqual(versions);
});

test.each([
  { name: 'a placeholder', caBundle: 'Cg==', annotations: {}, kept: false },
  {
    name: 'an injected one',
    caBundle: btoa('-----BEGIN CERTIFICATE-----'),
    annotations: { 'cert-manager.io/inject-ca-from': 'a/b' },
    kept: false,
  },
  { name: 'a real one', caBundle: btoa('-----BEGIN CERTIFICATE-----'), annotations: {}, kept: true },
])('caBundle: $name', ({ caBundle, annotations, kept }) => {
  const [object] = rendered([
    crd({ conversion: { strategy: 'Webhook', webhook: { clientConfig: { caBundle } } } }, { annotations }),
  ]).objects;

  expect('caBundle' in object.spec.conversion.webhook.clientConfig).toBe(kept);
});

test('custom resources skip the dry run, and wait for a CRD that the same sync supplies; a Certificate never waits', () => {
  const { objects } = rendered([
    ...objectsOf(`
{apiVersion: a.test/v1, kind: Thing, metadata: {name: own, namespace: a}}
---
{apiVersion: b.test/v1, kind: Other, metadata: {name: subscribed, namespace: a}}
---
{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: needed, namespace: a}}
---
{apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: supplier, namespace: a}}`),
    crd(),
  ]);

  expect(
    objects
      .slice(1)
      .map(({ metadata: { name, annotations } }) => [
        name,
        annotations[SYNC],
        annotations['argocd.argoproj.io/sync-wave'],
      ]),
  ).toEqual([
    ['own', 'SkipDryRunOnMissingResource=true', '1'],
    ['subscribed', 'SkipDryRunOnMissingResource=true', '1'],
    ['needed', 'SkipDryRunOnMissingResource=true', undefined],
    ['supplier', 'SkipDryRunOnMissingResource=true', undefined],
  ]);
});

test("Flux's substitution is turned off where the text holds a variable", () => {
  expect(annotationsOf(described('use ${name}'))['kustomize.toolkit.fluxcd.io/substitute']).toBe('disabled');
  expect(annotationsOf(described('echo $$'))['kustomize.toolkit.fluxcd.io/substitute']).toBe('disabled');
  expect(annotationsOf(described('use $(name)'))['kustomize.toolkit.fluxcd.io/substitute']).toBeUndefined();
});
