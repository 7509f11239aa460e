/** Certificates for the pods: from the real cert-manager where the environment has it, and otherwise from openssl. */
import { readTree, scratch } from '../../support/files';
import type { NodeCluster } from '../../support/node';
import { standInCrds } from '../../support/stand-ins';
import { onPath, runOk, UNIT_TIER } from '../../support/tools';

const PARTS = ['controller', 'cainjector', 'webhook'];
const CHART = process.env.OPSYNTH_CERT_MANAGER_CHART;
const IS_REAL = Boolean(CHART) && PARTS.every((part) => onPath(`cert-manager-${part}`));

if (!IS_REAL && !UNIT_TIER) {
  process.stderr.write(
    "Skipping the real cert-manager, for want of its programs on PATH or OPSYNTH_CERT_MANAGER_CHART. The starter's test issues its own certificates.\n",
  );
}

/** Makes the cluster ready for Certificates and Issuers. */
export async function prepareCertificates(cluster: NodeCluster) {
  const probe = { apiVersion: 'cert-manager.io/v1', metadata: { name: 'probe', namespace: 'default' } };
  if (!IS_REAL) {
    cluster.apply(standInCrds(['Certificate', 'Issuer'].map((kind) => ({ ...probe, kind }))));
    return cluster.established();
  }
  for (const part of PARTS) {
    const image = { programs: { '/app': onPath(`cert-manager-${part}`) }, entrypoint: ['/app'], user: '1000' };
    await cluster.pushImage(`quay.io/jetstack/cert-manager-${part}:test`, image);
  }
  const tags = ['image', 'cainjector.image', 'webhook.image'].map((key) => `${key}.tag=test`);
  const values = ['crds.enabled=true', 'startupapicheck.enabled=false', ...tags].join();
  cluster.helm(['install', 'cert-manager', CHART, '-n', 'cert-manager', '--create-namespace', '--set', values]);
  const issuer = { ...probe, kind: 'Issuer', spec: { selfSigned: {} } };
  await cluster.until("cert-manager's webhook", async () => {
    const path = '/apis/cert-manager.io/v1/namespaces/default/issuers?dryRun=All';
    return (await cluster.request('POST', path, issuer)).status === 201;
  });
}

/** Does what cert-manager would for a namespace. It follows each reference by name, so a stale one fails. */
export async function issueCertificates(cluster: NodeCluster, namespace: string) {
  if (IS_REAL) return;
  const list = async (path) => (await cluster.read(path)).items;
  const [issuers, certificates] = await Promise.all(
    ['issuers', 'certificates'].map((plural) => list(`/apis/cert-manager.io/v1/namespaces/${namespace}/${plural}`)),
  );
  const cwd = scratch();
  const authorities = new Map();
  for (const { metadata, spec } of certificates.toSorted((a, b) => Number(!a.spec.isCA) - Number(!b.spec.isCA))) {
    const { secretName, dnsNames, isCA = false, issuerRef } = spec;
    const signer = issuers.find((one) => one.metadata.name === issuerRef.name).spec.ca?.secretName;
    runOk(
      'openssl',
      [
        ...['req', '-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-days', '2'],
        ...['-subj', `/CN=${metadata.name}`, '-addext', `basicConstraints=CA:${isCA}`],
        ...(dnsNames ? ['-addext', `subjectAltName=${dnsNames.map((name) => `DNS:${name}`).join()}`] : []),
        ...(signer ? ['-CA', `${signer}.crt`, '-CAkey', `${signer}.key`] : []),
        ...['-out', `${secretName}.crt`, '-keyout', `${secretName}.key`],
      ],
      { cwd },
    );
    const files = readTree(cwd);
    const ca = files[`${signer ?? secretName}.crt`];
    const stringData = { 'tls.crt': files[`${secretName}.crt`], 'tls.key': files[`${secretName}.key`], 'ca.crt': ca };
    await cluster.request('POST', `/api/v1/namespaces/${namespace}/secrets`, {
      metadata: { name: secretName },
      stringData,
    });
    authorities.set(`${namespace}/${metadata.name}`, btoa(ca));
  }
  const path = '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations';
  for (const { metadata, webhooks } of await list(path)) {
    const caBundle = authorities.get(metadata.annotations['cert-manager.io/inject-ca-from']);
    if (!caBundle) continue;
    const patch = { webhooks: webhooks.map(({ name }) => ({ name, clientConfig: { caBundle } })) };
    const headers = { 'content-type': 'application/strategic-merge-patch+json' };
    await cluster.request('PATCH', `${path}/${metadata.name}`, patch, headers);
  }
}
