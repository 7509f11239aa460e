/** Gives the Services that the API server calls their certificates, from cert-manager or OpenShift. */
import { ensureList, objectsAt, stringAt, stringsAt, type JsonObject } from '../../manifest/json';
import { annotate, annotationOf, clientConfigsOf, copyOf, isKind, nameOf, type Manifest } from '../../manifest/manifest';
import { fitName } from '../../manifest/names';
import { podSpecOf, servesPodsOf } from '../../manifest/pods';
import type { CertificateProvider } from '../options';
import type { Context, Transform } from '../rendering';

export const INJECT_FROM = 'cert-manager.io/inject-ca-from';
const INJECT_OPENSHIFT = 'service.beta.openshift.io/inject-cabundle';
const SERVING_SECRET = ['service.beta.openshift.io/serving-cert-secret-name', 'service.alpha.openshift.io/serving-cert-secret-name'] as const;

/** Where OLM mounts a serving certificate, which is where controller-runtime and API servers look for it. */
export const CERTIFICATE_MOUNTS = [
  { name: 'webhook-cert', mountPath: '/tmp/k8s-webhook-server/serving-certs', files: 'tls' },
  { name: 'apiservice-cert', mountPath: '/apiserver.local.config/certificates', files: 'apiserver' },
] as const;

/** Whether something in the cluster writes this object's CA bundle. */
export function hasInjectedCa(object: Manifest): boolean {
  return Object.keys(object.metadata.annotations ?? {}).some((key) => /^cert-manager\.io\/inject-|openshift\.io\/inject-cabundle$/.test(key));
}

/** A Service that needs a certificate, and how the source provides it. */
interface Served {
  readonly service: Manifest;
  /** The webhook configurations, CRDs and APIServices that call it. */
  readonly callers: readonly Manifest[];
  readonly certificate?: Manifest;
  readonly provider?: CertificateProvider;
  readonly secret?: string;
}

function servedAmong(objects: readonly Manifest[]): Served[] {
  const certificates = objects.filter((object) => isKind(object, 'Certificate'));
  const calling = objects.filter((object) => clientConfigsOf(object).length > 0);
  return objects.filter((object) => isKind(object, 'Service')).flatMap((service): Served[] => {
    const { name, namespace } = service.metadata;
    const callers = calling.filter((object) =>
      clientConfigsOf(object).some((config) => stringAt(config, 'service', 'name') === name && (!namespace || stringAt(config, 'service', 'namespace') === namespace)),
    );
    const certificate = certificates.find((one) => stringsAt(one, 'spec', 'dnsNames').some((dnsName) => dnsName.startsWith(`${name}.${namespace ?? ''}`)));
    const secret = SERVING_SECRET.map((key) => annotationOf(service, key)).find(Boolean);
    if (certificate) return [{ service, callers, certificate, provider: 'cert-manager', secret: stringAt(certificate, 'spec', 'secretName') }];
    return secret || callers.length > 0 ? [{ service, callers, provider: secret ? 'openshift' : undefined, secret }] : [];
  });
}

export const withCertificates: Transform = (given, context) => {
  // A published manifest has settled its certificates in some way, if only by making them itself. A bundle leaves them to OLM.
  const provider = context.options.certificates ?? (context.bundle || context.rulesRole ? 'cert-manager' : undefined);
  if (!provider) return given;
  const objects = new Set(given.map(copyOf));
  for (const served of servedAmong([...objects])) {
    const settled = served.callers.some((caller) => clientConfigsOf(caller).some((config) => config.caBundle) || hasInjectedCa(caller));
    if (served.provider === provider || (!context.options.certificates && !context.bundle && (served.provider || settled))) continue;
    provide(served, provider, objects, context);
  }
  const left = [...objects];
  for (const issuer of provider === 'cert-manager' ? [] : left.filter((object) => isKind(object, 'Issuer'))) {
    if (!left.some((object) => isKind(object, 'Certificate') && stringAt(object, 'spec', 'issuerRef', 'name') === issuer.metadata.name)) objects.delete(issuer);
  }
  for (const object of provider === 'openshift' ? [] : left.filter((one) => isKind(one, 'ConfigMap') && hasInjectedCa(one))) {
    context.warn({ place: nameOf(object), cause: 'only OpenShift writes a CA bundle into it', remedy: "on OpenShift, set 'certificates: openshift'; elsewhere, fill it yourself" });
  }
  return [...objects];
};

function provide(served: Served, provider: CertificateProvider, objects: Set<Manifest>, context: Context): void {
  const { service, callers, certificate } = served;
  const servers = [...objects].filter((object) => servesPodsOf(service, object));
  const name = fitName(`${service.metadata.name}-cert`);
  const mounted = context.bundle ? undefined : servers.map(mountedSecretOf).find(Boolean);
  const secret = served.secret ?? mounted ?? name;
  if (certificate) objects.delete(certificate);
  for (const key of SERVING_SECRET) annotate(service, key, undefined);
  for (const caller of provider === 'none' && !served.provider ? [] : callers) {
    annotate(caller, INJECT_FROM, provider === 'cert-manager' ? `${service.metadata.namespace ?? context.namespace}/${name}` : undefined);
    annotate(caller, INJECT_OPENSHIFT, provider === 'openshift' ? 'true' : undefined);
  }
  if (provider === 'none') {
    const where = served.secret ? `in the Secret '${served.secret}'` : 'mounted in its pods';
    const remedy = `supply one ${where}${callers.length > 0 ? `, and its CA in the caBundle of ${callers.length === 1 ? nameOf(callers[0]!) : `the ${callers.length} objects that call it`}` : ''}`;
    if (served.provider ?? context.bundle) context.warn({ place: nameOf(service), cause: 'nothing issues its certificate', remedy });
    return;
  }
  if (provider === 'openshift') annotate(service, SERVING_SECRET[0], secret);
  else for (const object of selfSigned(name, secret, service.metadata.name, service.metadata.namespace ?? context.namespace)) objects.add(object);
  if (provider === 'cert-manager' && callers.length > 0 && [...objects].some(({ metadata }) => metadata.name === 'certificates.cert-manager.io')) {
    const remedy = "use 'certificates: openshift' or 'none', or the project's own manifest";
    context.warn({ place: nameOf(service), cause: 'this is cert-manager itself, which cannot issue a certificate before its own webhook has one', remedy });
  }
  if (served.provider) return;
  if (!mounted) for (const server of servers) mountCertificate(server, secret);
  // An empty Secret that the operator meant to fill would be emptied again by each sync.
  for (const object of objects) if (isKind(object, 'Secret') && object.metadata.name === secret && !object.data && !object.stringData) objects.delete(object);
  if (!context.bundle && !context.rulesRole) {
    const cause = `${provider} now issues its certificate, into the Secret '${secret}', and the operator may still make its own`;
    context.warn({ place: nameOf(service), cause, remedy: "turn that off with 'podTemplate'" });
  }
}

/** The Secret that a pod reads a serving certificate from, going by the names. */
function mountedSecretOf(workload: Manifest): string | undefined {
  return objectsAt(podSpecOf(workload), 'volumes')
    .map((volume) => ({ volume: String(volume.name), secret: stringAt(volume, 'secret', 'secretName') }))
    .find(({ volume, secret }) => secret && /cert|tls|webhook/.test(`${volume} ${secret}`))?.secret;
}

/** Mounts the Secret as OLM does, in place of whatever was at those paths. */
function mountCertificate(workload: Manifest, secretName: string): void {
  const spec = podSpecOf(workload)!;
  const containers = objectsAt(spec, 'containers');
  const atOurPaths = containers.flatMap((container) => objectsAt(container, 'volumeMounts')).filter((mount) => CERTIFICATE_MOUNTS.some(({ mountPath }) => mountPath === mount.mountPath));
  const replaced = new Set<unknown>([...CERTIFICATE_MOUNTS, ...atOurPaths].map(({ name }) => name));
  const without = (holder: JsonObject, key: string): unknown[] => (holder[key] = objectsAt(holder, key).filter(({ name }) => !replaced.has(name)));
  for (const container of containers) without(container, 'volumeMounts').push(...CERTIFICATE_MOUNTS.map(({ name, mountPath }) => ({ name, mountPath })));
  // An init container may still use a volume that the others no longer do.
  const stillUsed = objectsAt(spec, 'initContainers').flatMap((container) => objectsAt(container, 'volumeMounts')).map(({ name }) => name);
  for (const name of stillUsed) if (!CERTIFICATE_MOUNTS.some((mount) => mount.name === name)) replaced.delete(name);
  without(spec, 'volumes');
  for (const { name, files } of CERTIFICATE_MOUNTS) {
    const items = [{ key: 'tls.crt', path: `${files}.crt` }, { key: 'tls.key', path: `${files}.key` }];
    ensureList(spec, 'volumes').push({ name, secret: { secretName, items } });
  }
}

function selfSigned(name: string, secretName: string, service: string, namespace: string): Manifest[] {
  const issuer = fitName(`${name}-selfsigned-issuer`);
  const host = `${service}.${namespace}`;
  return [
    { apiVersion: 'cert-manager.io/v1', kind: 'Issuer', metadata: { name: issuer, namespace }, spec: { selfSigned: {} } },
    {
      apiVersion: 'cert-manager.io/v1',
      kind: 'Certificate',
      metadata: { name, namespace },
      spec: {
        secretName,
        // Without the namespace, which could take it past the 64 bytes that a common name may have.
        commonName: service,
        dnsNames: [host, `${host}.svc`, `${host}.svc.cluster.local`],
        usages: ['server auth'],
        duration: '17520h0m0s',
        renewBefore: '24h0m0s',
        issuerRef: { name: issuer },
      },
    },
  ];
}
