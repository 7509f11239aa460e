import { objectsOf, rendered } from '../support/operators';

const WAVE = 'argocd.argoproj.io/sync-wave';
const object = (apiVersion, kind, name, content = '', wave?) =>
  `{apiVersion: ${apiVersion}, kind: ${kind}, metadata: {name: ${name}, namespace: kiln${wave === undefined ? '' : `, annotations: {${WAVE}: "${wave}"}`}}, ${content}}`;
const crd = (kind) =>
  `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: ${kind.toLowerCase()}s.a.test}, spec: {group: a.test, scope: Namespaced, names: {kind: ${kind}, plural: ${kind.toLowerCase()}s}}}`;
const manager = (container = 'tty: true', pod = '', wave?) =>
  object(
    'apps/v1',
    'Deployment',
    'kiln',
    `spec: {template: {metadata: {labels: {app: kiln}}, spec: {containers: [{name: m, ${container}}], ${pod}}}}`,
    wave,
  );
const MOUNT = 'volumes: [{name: v, secret: {secretName: tls}}]';
const certificate = (issuer, wave?) =>
  object('cert-manager.io/v1', 'Certificate', 'site', `spec: {secretName: tls, issuerRef: ${issuer}}`, wave);
const OWN_ISSUER = [
  crd('Signer'),
  object('a.test/v1', 'Signer', 'main'),
  certificate('{group: a.test, kind: Signer, name: main}'),
];
const webhook = (group, resource) => [
  object('v1', 'Service', 'kiln', 'spec: {selector: {app: kiln}}'),
  `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: hook}, webhooks: [{clientConfig: {service: {name: kiln, namespace: kiln}}, rules: [{apiGroups: ["${group}"], resources: [${resource}], operations: [CREATE]}]}]}`,
];

const render = (...documents) => rendered(objectsOf(documents.flat().join('\n---\n')));
/** Those outside wave 0. */
const wavesOf = (...documents) =>
  Object.fromEntries(
    render(...documents).objects.flatMap(({ kind, metadata: { name, annotations } }) =>
      Number(annotations?.[WAVE] ?? 0) === 0 ? [] : [[`${kind}/${name}`, Number(annotations[WAVE])]],
    ),
  );

test('a Certificate waits with its issuer, unless a workload needs it', () => {
  expect(wavesOf(manager(), OWN_ISSUER)).toEqual({ 'Signer/main': 1, 'Certificate/site': 1 });
  expect(wavesOf(manager(undefined, MOUNT), OWN_ISSUER)).toEqual({});
});

test.each([
  { way: 'a variable', name: 'kiln-settings', container: 'env: [{name: X, value: kiln-settings}]' },
  { way: 'a flag', name: 'default', container: 'args: [--config=kiln/default]' },
  { way: 'a flag and its value', name: 'default', container: 'args: [--oven, default]' },
  { way: 'a ConfigMap', name: 'kiln-settings', container: 'envFrom: [{configMapRef: {name: env}}]' },
])('a resource that the manager names by $way does not wait for it', ({ name, container }) => {
  const settings = object('v1', 'ConfigMap', 'env', 'data: {file: "a: b\\nuse: kiln-settings\\n"}');

  expect(
    wavesOf(
      manager(container),
      settings,
      crd('Oven'),
      object('a.test/v1', 'Oven', name),
      object('a.test/v1', 'Oven', 'other'),
    ),
  ).toEqual({
    'Oven/other': 1,
  });
});

test('a common word in an unrelated setting names nothing', () => {
  expect(wavesOf(manager('args: [--log-level=default]'), crd('Oven'), object('a.test/v1', 'Oven', 'default'))).toEqual({
    'Oven/default': 1,
  });
});

test("a resource that makes the manager's Secret does not wait for it", () => {
  expect(
    wavesOf(
      manager(undefined, MOUNT),
      crd('ExternalSecret'),
      object('a.test/v1', 'ExternalSecret', 'x', 'spec: {target: {name: tls}}'),
    ),
  ).toEqual({});
});

test.each([
  { what: 'pods', hook: webhook('', 'pods') },
  { what: 'settings', hook: webhook('a.test', 'ovens') },
])("a webhook that would refuse the manager's $what comes after it, and before the other resources", ({ hook }) => {
  const ovens = ['kiln-settings', 'other'].map((name) => object('a.test/v1', 'Oven', name));

  expect(wavesOf(manager('args: [--x=kiln-settings]'), crd('Oven'), ovens, hook)).toEqual({
    'ValidatingWebhookConfiguration/hook': 1,
    'Oven/other': 2,
  });
});

describe('waves that the source sets', () => {
  test('resources come after a late manager', () => {
    expect(wavesOf(manager(undefined, '', 3), crd('Oven'), object('a.test/v1', 'Oven', 'a'))).toEqual({
      'Deployment/kiln': 3,
      'Oven/a': 4,
    });
  });

  test('what an early manager needs comes with it', () => {
    expect(
      wavesOf(
        manager(undefined, MOUNT, -1),
        certificate('{name: self}'),
        object('cert-manager.io/v1', 'Issuer', 'self'),
      ),
    ).toMatchObject({
      'Certificate/site': -1,
      'Issuer/self': -1,
    });
  });

  test('a manager comes with a late Certificate, and one that is pinned before it takes it along', () => {
    const late = certificate('{name: self}', 2);

    expect(wavesOf(manager(undefined, MOUNT), late)).toEqual({ 'Deployment/kiln': 2, 'Certificate/site': 2 });
    expect(wavesOf(manager(undefined, MOUNT, 1), late)).toEqual({ 'Deployment/kiln': 1, 'Certificate/site': 1 });
  });
});
