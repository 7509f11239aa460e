import { objectsOf } from '../../support/operators';
import { built, changed, crdOf, podOf, widget, withConversions } from './support';

describe('webhooks', () => {
  test("a certificate that is read elsewhere comes from OLM's Secret", () => {
    const output = built(changed(({ container }) => (container.volumeMounts[0].mountPath = '/certs')));
    expect(podOf(output).volumes).toEqual([{ name: 'cert', secret: { secretName: 'widget-controller-service-cert' } }]);
    expect(output.extras.objects).toEqual([]);
  });

  test('get distinct names that fit a label', () => {
    const { csv } = built(
      changed(
        ({ one, webhook }) =>
          one('ValidatingWebhookConfiguration').webhooks.push({ ...webhook, name: `${'long.'.repeat(14)}com` }),
        {
          ...widget().find(({ kind }) => kind === 'ValidatingWebhookConfiguration'),
          kind: 'MutatingWebhookConfiguration',
        },
      ),
    );

    const names = csv.spec.webhookdefinitions.map(({ generateName }) => generateName);
    expect(new Set(names).size).toBe(3);
    for (const name of names) expect(name).toMatch(/^(?=.{1,63}$)[^.]+(\.[^.]+){2,}$/);
  });

  test('a selector that OLM drops is reported', () => {
    expect(
      built(
        changed(({ webhook }) => (webhook.namespaceSelector = { matchLabels: { a: 'b' } })),
        { webhooks: 'olm' },
      ).warned('olm-webhook-filter-dropped'),
    ).toEqual([expect.stringMatching(/namespaceSelector.*validate\.widgets\.example\.com/)]);
  });

  test('the selectors of one configuration are reported together', () => {
    const { warned } = built(
      changed(({ one, webhook }) => {
        webhook.namespaceSelector = { matchLabels: { a: 'b' } };
        one('ValidatingWebhookConfiguration').webhooks.push({ ...webhook, name: 'second.widgets.example.com' });
      }),
      { webhooks: 'olm' },
    );
    expect(warned('olm-webhook-filter-dropped')).toEqual([expect.stringMatching(/validate\.widgets.*second\.widgets/)]);
  });

  test.each([
    ['OLM refuses them', changed(({ webhook }) => (webhook.rules[0].apiGroups = ['*'])), {}],
    [
      'OLM would drop a filter',
      changed(({ webhook }) => (webhook.matchConditions = [{ name: 'a', expression: 'true' }])),
      {},
    ],
    [
      "OLM's Secret lacks a key",
      changed(({ pod, container }) => {
        container.volumeMounts[0].mountPath = '/certs';
        pod.volumes[0].secret.items = [{ key: 'ca.crt', path: 'ca.crt' }];
      }),
      {},
    ],
    ['the options say so', widget(), { webhooks: 'extras' }],
  ])('keep their certificate and Service, in the extras, when %s', (_, objects, olm) => {
    const output = built(objects, olm);

    expect(output.csv.spec.webhookdefinitions).toBeUndefined();
    expect(output.extras.objects.map(({ kind }) => kind)).toEqual([
      'ValidatingWebhookConfiguration',
      'Certificate',
      'Issuer',
    ]);
    expect([output.bundle().one('Service').metadata.name, podOf(output).volumes[0].secret.secretName]).toEqual([
      'widget-webhook',
      'widget-webhook-cert',
    ]);
  });

  test('of a source bundle get their certificate from cert-manager when they leave OLM', () => {
    const { extras } = built(built(widget()).path('bundles/widget-controller'), { webhooks: 'extras' });
    expect(extras.objects.map(({ kind }) => kind)).toEqual(['ValidatingWebhookConfiguration', 'Certificate', 'Issuer']);
  });

  test('a Service stays for its other ports', () => {
    const output = built(changed(({ one }) => one('Service').spec.ports.push({ name: 'metrics', port: 8080 })));
    expect(output.bundle().one('Service').spec.ports).toContainEqual({ name: 'metrics', port: 8080 });
  });

  test.each([
    ['admissionregistration.k8s.io', 'validatingwebhookconfigurations'],
    ['apiextensions.k8s.io', 'customresourcedefinitions'],
  ])('an operator that writes its own CA into %s %s is reported, whatever its CRDs ask for', (group, resource) => {
    const [crd] = withConversions([crdOf('Gear', 'parts.example.com', 0, ['v1', 'v2'])]);
    crd.metadata.annotations = { 'cert-manager.io/inject-ca-from': '$(NAMESPACE)/$(NAME)' };
    const objects = changed(({ one }) => {
      delete one('ValidatingWebhookConfiguration').metadata.annotations;
      for (const kind of ['Deployment', 'Service']) delete one(kind).metadata.namespace;
      one('ClusterRole').rules.push({ apiGroups: [group], resources: [resource], verbs: ['update'] });
    }, crd).filter(({ apiVersion }) => apiVersion !== 'cert-manager.io/v1');

    expect(built(objects, { webhooks: 'olm' }).ids).toContain('olm-own-certificate');
  });

  test('stay outside OLM when another workload writes their CA', () => {
    const signer = objectsOf(`
{apiVersion: batch/v1, kind: Job, metadata: {name: signer, namespace: widget-system}, spec: {template: {spec: {containers: [{name: a, image: 'a:1'}]}}}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: signer},
  rules: [{apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations], verbs: [patch]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: signer},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: signer}, subjects: [{kind: ServiceAccount, name: default, namespace: widget-system}]}`);
    const objects = changed(({ one }) => delete one('ValidatingWebhookConfiguration').metadata.annotations, ...signer);
    expect(built(objects).extras.all('ValidatingWebhookConfiguration')).toHaveLength(1);
  });
});
