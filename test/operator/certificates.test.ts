import { objectsOf, rendered } from '../support/operators';

const object = (apiVersion, kind, name, spec) =>
  `{apiVersion: ${apiVersion}, kind: ${kind}, metadata: {name: ${name}, namespace: kiln}, spec: ${spec}}`;
const managed = (kind, name, spec) => object('cert-manager.io/v1', kind, name, spec);
const server = (name, secret?) => [
  object('v1', 'Service', name, `{selector: {app: ${name}}}`),
  object(
    'apps/v1',
    'Deployment',
    name,
    `{template: {metadata: {labels: {app: ${name}}}, spec: {containers: [{name: c}]${secret ? `, volumes: [{name: tls, secret: {secretName: ${secret}}}]` : ''}}}}`,
  ),
];
const calling = (services, annotations = '', more = '') =>
  `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: hook, annotations: {${annotations}}}, webhooks: [${services.map((name) => `{name: ${name}, clientConfig: {service: {name: ${name}, namespace: kiln}, ${more}}}`)}]}`;
const SELF = managed('Issuer', 'self', '{selfSigned: {}}');
const leaf = (names, issuer = 'self') =>
  managed('Certificate', 'leaf', `{secretName: a-tls, dnsNames: [${names}], issuerRef: {name: ${issuer}}}`);
const render = (certificates, ...documents) =>
  rendered(objectsOf(documents.flat().join('\n---\n')), { certificates, primaryDeployment: 'a' });
const namesOf = (objects) => objects.map(({ metadata }) => metadata.name);

test.each([
  ['service.beta.openshift.io/inject-cabundle: "false"', true],
  ['cert-manager.io/inject-apiserver-ca: "false"', true],
  ['cert-manager.io/inject-ca-from: ""', true],
  ['service.beta.openshift.io/inject-cabundle: "True"', false],
])('with %s, a caBundle is kept: %s', (annotation, kept) => {
  const { one } = render(
    undefined,
    server('a'),
    calling(['a'], annotation, `caBundle: ${btoa('-----BEGIN CERTIFICATE-----')}`),
  );

  expect('caBundle' in one('ValidatingWebhookConfiguration').webhooks[0].clientConfig).toBe(kept);
});

describe('a wildcard Certificate', () => {
  const source = [
    ...server('a', 'a-tls'),
    calling(['a'], 'cert-manager.io/inject-ca-from: kiln/leaf'),
    SELF,
    leaf('"*.kiln.svc"'),
  ];

  test('serves the Service as it is', () => {
    expect(render('cert-manager', source).objects).toEqual(render(undefined, source).objects);
  });

  test('goes when OpenShift takes over', () => {
    expect(render('openshift', source).all('Certificate')).toEqual([]);
  });
});

test("a Certificate that owns the server's Secret gets the Service's names, and no rival", () => {
  const { one } = render('cert-manager', server('a', 'a-tls'), calling(['a']), SELF, leaf('a.kiln-other.svc'));

  expect(one('Certificate').spec.dnsNames).toEqual(expect.arrayContaining(['a.kiln-other.svc', 'a.kiln.svc']));
  expect(one('ValidatingWebhookConfiguration').metadata.annotations).toEqual({
    'cert-manager.io/inject-ca-from': 'kiln/leaf',
  });
});

describe.each(['openshift', 'none'])('under %s, a chain of CAs', (provider) => {
  const chain = [
    SELF,
    managed('Certificate', 'root', '{isCA: true, secretName: root, issuerRef: {name: self}}'),
    managed('Issuer', 'ca', '{ca: {secretName: root}}'),
    leaf('a.kiln.svc', 'ca'),
  ];
  const left = (...more) =>
    namesOf(
      render(provider, server('a', 'a-tls'), calling(['a']), chain, more).objects.filter(
        ({ apiVersion }) => apiVersion === 'cert-manager.io/v1',
      ),
    );

  test('goes with its last Certificate', () => {
    expect(left()).toEqual([]);
  });

  test('stays as far as something else uses it', () => {
    expect(left(...server('reader', 'root'))).toEqual(['root', 'self']);
  });
});

describe('two Services of one webhook configuration', () => {
  const issuersOf = ({ all }) =>
    Object.fromEntries(all('Certificate').map(({ metadata, spec }) => [metadata.name, spec.issuerRef.name]));

  test('get certificates from one CA, and rendering again changes nothing', () => {
    const result = render('cert-manager', server('a'), server('b'), calling(['a', 'b']));

    expect(issuersOf(result)).toEqual({
      'a-cert': 'a-webhook-ca',
      'b-cert': 'a-webhook-ca',
      'a-webhook-ca': 'a-webhook-ca-selfsigned-issuer',
    });
    expect(namesOf(result.all('Issuer'))).toEqual(['a-webhook-ca', 'a-webhook-ca-selfsigned-issuer']);
    expect(rendered(result.objects, { certificates: 'cert-manager', primaryDeployment: 'a' }).objects).toEqual(
      result.objects,
    );
  });

  test('use the CA that one of them has', () => {
    const result = render(
      'cert-manager',
      server('a', 'a-tls'),
      server('b'),
      calling(['a', 'b']),
      leaf('a.kiln.svc', 'company'),
    );

    expect([issuersOf(result), result.all('Issuer')]).toEqual([{ leaf: 'company', 'b-cert': 'company' }, []]);
  });

  test('are refused in two namespaces', () => {
    const far = server('b').map((text) => text.replace('namespace: kiln', 'namespace: far'));
    const hook = calling(['a', 'b']).replace('name: b, namespace: kiln', 'name: b, namespace: far');

    expect(() => render('cert-manager', server('a'), far, hook)).toThrow('Certificate/far/b-cert');
  });
});
