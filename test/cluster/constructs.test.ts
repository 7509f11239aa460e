/** An operator that is written in constructs, as kustomize, Helm and the API server take it. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Crd, writeOutputs } from '../../lib/api';
import { describeCluster, useCluster } from '../support/cluster';
import { scratch, writeFiles } from '../support/files';
import { kiln, spec } from '../support/kiln';
import { objectsOf, view } from '../support/operators';
import { describeWith, runOk, tool } from '../support/tools';

const SCOPES = ['cluster', 'namespaced'] as const;

function built(scope) {
  const folder = scratch();
  const { operator } = kiln(scratch(), { scope });
  const { warnings } = writeOutputs(operator, { outdir: join(folder, 'dist'), helm: {}, quiet: true });
  writeFiles(folder, {
    'dev/kustomization.yaml':
      '{namespace: pots, namePrefix: dev-, resources: [../dist], transformers: [../dist/relocate]}',
  });
  return { folder, warnings, overlaid: () => runOk(tool('kustomize'), ['build', join(folder, 'dev')]) };
}

/** Follows each name, from the manager's variable and from the webhook to the Secret that cert-manager fills. */
function expectJoined(yaml, prefix) {
  const { one } = view({ objects: objectsOf(yaml) });
  const podOf = (name) => one('Deployment', `${prefix}${name}`, 'pots').spec.template.spec;
  const secretsOf = (pod) => pod.volumes.map(({ secret }) => secret.secretName);
  const [manager, server] = [podOf('kiln-controller-manager'), podOf('kiln-grpc')];
  const [host, port] = manager.containers[0].env.find(({ name }) => name === 'API_ADDRESS').value.split(':');
  const certificate = one('Certificate', `${prefix}kiln-grpc-cert`, 'pots').spec;
  const configuration = one('ValidatingWebhookConfiguration');
  const { name, namespace } = configuration.webhooks[0].clientConfig.service;
  const [injectedFrom, injected] = configuration.metadata.annotations['cert-manager.io/inject-ca-from'].split('/');
  const serving = one('Certificate', injected, injectedFrom).spec;

  expect(one('Service', host, 'pots').spec.ports[0].port).toBe(Number(port));
  expect(certificate.dnsNames).toContain(host);
  expect(one('Issuer', certificate.issuerRef.name).spec.ca.secretName).toBe(
    one('Certificate', `${prefix}kiln-grpc-ca`).spec.secretName,
  );
  expect(secretsOf(server)).toEqual([certificate.secretName]);
  expect(one('Service', name, namespace).spec.ports).toMatchObject([{ port: 443, targetPort: 9443 }]);
  expect(serving.dnsNames).toContain(`${name}.pots.svc`);
  expect(secretsOf(manager)).toEqual([serving.secretName, certificate.secretName]);
  expect(JSON.stringify([manager, server, configuration.webhooks, certificate, serving])).not.toContain('kiln-system');
}

describeWith('kustomize', 'helm4')('moved', () => {
  test.each(SCOPES)('in %s scope, it has no warning, and survives an overlay and helm -n', (scope) => {
    const { folder, warnings, overlaid } = built(scope);

    expect(warnings).toEqual([]);
    expectJoined(overlaid(), 'dev-');
    expectJoined(runOk(tool('helm4'), ['template', 'kiln', join(folder, 'dist/helm/kiln'), '-n', 'pots']), '');
  });
});

describeCluster()('on an API server', () => {
  const cluster = useCluster({ controllers: false });
  const withoutCertManager = (yaml) => objectsOf(yaml).filter(({ apiVersion }) => apiVersion !== 'cert-manager.io/v1');
  const firings = { group: 'pottery.example.com', resource: 'firings' };

  test.each(SCOPES)("in %s scope, app.synth()'s file is accepted, and gives the manager its access", async (scope) => {
    const { app } = kiln(scratch(), { scope, namespace: scope });
    app.synth();

    cluster.apply(withoutCertManager(readFileSync(join(app.outdir, 'kiln.k8s.yaml'), 'utf8')));

    const can = (attributes) =>
      cluster.can(`system:serviceaccount:${scope}:kiln-controller-manager`, { namespace: scope, ...attributes });
    expect({
      watch: await can({ ...firings, verb: 'watch' }),
      status: await can({ ...firings, verb: 'patch', subresource: 'status' }),
      finalizers: await can({ ...firings, verb: 'update', subresource: 'finalizers' }),
      configMaps: await can({ resource: 'configmaps', verb: 'create' }),
      delete: await can({ ...firings, verb: 'delete' }),
      elsewhere: await can({ ...firings, verb: 'watch', namespace: 'other' }),
    }).toEqual({
      watch: true,
      status: true,
      finalizers: true,
      configMaps: true,
      delete: false,
      elsewhere: scope === 'cluster',
    });
  });

  (tool('kustomize') ? test : test.skip)('so is an overlay of it', () => {
    expect(cluster.apply(withoutCertManager(built('namespaced').overlaid()))).toContain(
      'deployment.apps/dev-kiln-grpc',
    );
  });

  test('so is a CRD with a conversion', () => {
    const { operator } = kiln(scratch(), { scope: 'cluster' });
    const versions = [
      { name: 'v1', spec, storage: true },
      { name: 'v2', spec },
    ];
    const { name } = new Crd(operator, 'Glaze', {
      group: firings.group,
      kind: 'Glaze',
      versions,
      conversion: { path: '/convert' },
    });

    // A dry run, since the API server would call the webhook of a CRD that it serves.
    expect(cluster.apply([operator.object('CustomResourceDefinition', name).toJson()], '--dry-run=server')).toContain(
      name,
    );
  });
});
