/** What each provider needs in order to fill a Service's Secret. */
import { OpsynthError } from '../../../base/errors';
import { at, canonicalJson, ensureList, ensureObject, objectsAt, stringAt } from '../../../base/json';
import { about } from '../../../kube/object/about';
import { annotate, isCrd, isKind, nameOf, type Manifest } from '../../../kube/object/manifest';
import { fitName, NAMESPACE_LABEL } from '../../../kube/object/names';
import {
  coversService,
  INJECT_FROM,
  INJECT_OPENSHIFT,
  SERVING_SECRET,
  type Served,
} from '../../../kube/references/certificates';
import { referencesOf } from '../../../kube/references/references';
import { podSpecOf } from '../../../kube/workloads/pods';
import type { Context } from '../../pipeline/rendering';

const OPENSHIFT_SUFFIX = '-openshift';

export interface Provision {
  /** The Secret that is filled. Whatever named the one that was asked for names this one. */
  readonly secret: string;
  /** The annotation that has the CA written into a caller. */
  readonly injection: readonly [key: string, value: string];
}

/** Changes the objects so that a Secret holds the Service's certificate. */
export type Provider = (served: Served, secret: string) => Provision;

export function useOpenShift(objects: Set<Manifest>, context: Context): Provider {
  const owners = new Map<string, Manifest>();
  return ({ service }, asked) => {
    // OpenShift refuses to write a Secret that it did not create, and a live install has this one from another provider.
    const secret = asked.endsWith(OPENSHIFT_SUFFIX) ? asked : fitName(`${asked}${OPENSHIFT_SUFFIX}`, 253);
    const key = `${service.metadata.namespace ?? context.namespace}/${secret}`;
    const owner = owners.get(key);
    if (owner) {
      throw new OpsynthError(
        about(service),
        `it shares the Secret '${asked}' with ${nameOf(owner)}, and OpenShift issues one for each Service`,
        "use 'certificates: cert-manager'",
      );
    }
    owners.set(key, service);
    renameSecret(objects, asked, secret, service.metadata.namespace);
    annotate(service, SERVING_SECRET[0], secret);
    for (const object of objects) {
      if (isCrd(object) || !['"ca.crt"', `"${secret}"`].every((text) => canonicalJson(object).includes(text))) continue;
      context.warn({
        id: 'ca-key-not-written',
        stops: needsCaKey(object, secret),
        ...about(object),
        cause: `it seems to read 'ca.crt' from the Secret '${secret}', where OpenShift writes only 'tls.crt' and 'tls.key'`,
        remedy: "make it read 'service-ca.crt' from the ConfigMap 'openshift-service-ca.crt'",
      });
    }
    return { secret, injection: [INJECT_OPENSHIFT, 'true'] };
  };
}

/** Whether a pod cannot start without that key of the Secret. */
function needsCaKey(object: Manifest, secret: string): boolean {
  return (podSpecOf(object) ? referencesOf(object) : [])
    .filter(
      ({ kind, name, optional, certainty }) =>
        kind === 'Secret' && name === secret && !optional && certainty === 'certain',
    )
    .map(({ path }) => at(object, ...path.slice(0, -1)))
    .some((source) => [source, ...objectsAt(source, 'items')].some((one) => at(one, 'key') === 'ca.crt'));
}

function renameSecret(objects: Iterable<Manifest>, from: string, to: string, namespace: string | undefined): void {
  for (const reference of [...objects].flatMap(referencesOf)) {
    const isBeside = !namespace || (reference.namespace ?? namespace) === namespace;
    if (reference.kind === 'Secret' && reference.name === from && isBeside && !reference.creates) reference.setName(to);
  }
}

export function useCertManager(objects: Set<Manifest>, context: Context): Provider {
  const isCertManager = [...objects].some(({ metadata }) => metadata.name === 'certificates.cert-manager.io');
  return ({ service, callers }, secret) => {
    const { name, namespace = context.namespace } = service.metadata;
    // A Secret can belong to one Certificate only.
    let certificate = [...objects].find(
      (one) =>
        isKind(one, 'Certificate') &&
        stringAt(one, 'spec', 'secretName') === secret &&
        (one.metadata.namespace ?? namespace) === namespace,
    );
    if (!certificate) for (const made of selfSigned(secret, name, namespace)) objects.add((certificate = made));
    if (!coversService(certificate!, service)) {
      const dnsNames = ['', '.svc', '.svc.cluster.local'].map((suffix) => `${name}.${namespace}${suffix}`);
      ensureList(ensureObject(certificate!, 'spec'), 'dnsNames').push(...dnsNames);
    }
    if (isCertManager && callers.length > 0) {
      for (const webhook of callers.flatMap((caller) => objectsAt(caller, 'webhooks'))) {
        const others = { key: NAMESPACE_LABEL, operator: 'NotIn', values: [namespace] };
        ensureList(ensureObject(webhook, 'namespaceSelector'), 'matchExpressions').push(others);
      }
      context.warn({
        id: 'cert-manager-needs-itself',
        ...about(service),
        cause: `the operator is cert-manager itself, so its webhooks skip '${namespace}', where it must issue their certificate before they answer`,
        remedy: 'to have that namespace checked too, use the manifest that cert-manager publishes as the source',
      });
    }
    return { secret, injection: [INJECT_FROM, `${namespace}/${certificate!.metadata.name}`] };
  };
}

/** An Issuer, and then a Certificate that has no DNS names yet. */
function selfSigned(secretName: string, service: string, namespace: string): [Manifest, Manifest] {
  const name = fitName(`${service}-cert`);
  const issuer = fitName(`${name}-selfsigned-issuer`);
  return [
    {
      apiVersion: 'cert-manager.io/v1',
      kind: 'Issuer',
      metadata: { name: issuer, namespace },
      spec: { selfSigned: {} },
    },
    {
      apiVersion: 'cert-manager.io/v1',
      kind: 'Certificate',
      metadata: { name, namespace },
      spec: {
        secretName,
        // Without the namespace, which could take it past the 64 bytes that a common name may have.
        commonName: service,
        usages: ['server auth'],
        duration: '17520h0m0s',
        renewBefore: '24h0m0s',
        issuerRef: { name: issuer },
      },
    },
  ];
}
