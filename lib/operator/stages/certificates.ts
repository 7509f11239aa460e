/** Gives the Services that the API server calls their certificates, from cert-manager or OpenShift. */
import { OpsynthError } from '../../base/errors';
import {
  canonicalJson,
  ensureList,
  ensureObject,
  objectsAt,
  stringAt,
  stringsAt,
  type JsonObject,
} from '../../base/json';
import {
  annotate,
  annotationOf,
  clientConfigsOf,
  copyOf,
  isCrd,
  isKind,
  nameOf,
  type Manifest,
} from '../../kube/manifest';
import { fitName } from '../../kube/names';
import { containersOf, podSpecOf, servesPodsOf } from '../../kube/pods';
import type { CertificateProvider } from '../options';
import type { Context, Transform } from '../rendering';

export const INJECT_FROM = 'cert-manager.io/inject-ca-from';
export const INJECT_OPENSHIFT = 'service.beta.openshift.io/inject-cabundle';
const INJECTION = /^cert-manager\.io\/inject-|openshift\.io\/inject-cabundle$/;
export const SERVING_SECRET = [
  'service.beta.openshift.io/serving-cert-secret-name',
  'service.alpha.openshift.io/serving-cert-secret-name',
] as const;

/** Where OLM mounts a serving certificate, which is where controller-runtime and API servers look for it. */
export const CERTIFICATE_MOUNTS = [
  { name: 'webhook-cert', mountPath: '/tmp/k8s-webhook-server/serving-certs', files: 'tls' },
  { name: 'apiservice-cert', mountPath: '/apiserver.local.config/certificates', files: 'apiserver' },
] as const;

/** Whether something in the cluster writes this object's CA bundle. */
export function hasInjectedCa(object: Manifest): boolean {
  return Object.keys(object.metadata.annotations ?? {}).some((key) => INJECTION.test(key));
}

/** Whether a `caBundle` holds a certificate, and not a placeholder. */
export function isCaBundle(value: unknown): boolean {
  return typeof value === 'string' && Buffer.from(value, 'base64').includes('-----BEGIN');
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
  return objects
    .filter((object) => isKind(object, 'Service'))
    .flatMap((service): Served[] => {
      const { name, namespace } = service.metadata;
      const callers = calling.filter((object) =>
        clientConfigsOf(object).some(
          (config) =>
            stringAt(config, 'service', 'name') === name &&
            (!namespace || stringAt(config, 'service', 'namespace') === namespace),
        ),
      );
      const certificate = certificates.find((one) =>
        stringsAt(one, 'spec', 'dnsNames').some((dnsName) => dnsName.startsWith(`${name}.${namespace ?? ''}`)),
      );
      const secret = SERVING_SECRET.map((key) => annotationOf(service, key)).find(Boolean);
      if (certificate) {
        return [
          {
            service,
            callers,
            certificate,
            provider: 'cert-manager',
            secret: stringAt(certificate, 'spec', 'secretName'),
          },
        ];
      }
      return secret || callers.length > 0
        ? [{ service, callers, provider: secret ? 'openshift' : undefined, secret }]
        : [];
    });
}

export const withCertificates: Transform = (given, context) => {
  // A published manifest has settled its certificates in some way, if only by making them itself. A bundle leaves them to OLM.
  const provider = context.options.certificates ?? (context.bundle || context.rulesRole ? 'cert-manager' : undefined);
  if (!provider) return given;
  const objects = new Set(given.map(copyOf));
  const issuerOf = (object: Manifest): string | undefined =>
    isKind(object, 'Certificate') ? stringAt(object, 'spec', 'issuerRef', 'name') : undefined;
  const issued = new Map<string, Issued>();
  for (const served of servedAmong([...objects])) {
    const settled = served.callers.some(
      (caller) => clientConfigsOf(caller).some((config) => config.caBundle) || hasInjectedCa(caller),
    );
    if (
      served.provider === provider ||
      (!context.options.certificates && !context.bundle && (served.provider || settled))
    ) {
      continue;
    }
    if (served.certificate) objects.delete(served.certificate);
    for (const key of SERVING_SECRET) annotate(served.service, key, undefined);
    if (provider === 'none') withdraw(served, context);
    else provide(served, provider, objects, issued, context);
  }
  const [usedBefore, usedNow] = [given, [...objects]].map((some) => new Set(some.map(issuerOf)));
  return [...objects].filter((object) => {
    if (provider !== 'openshift' && isKind(object, 'ConfigMap') && hasInjectedCa(object)) {
      context.warn({
        place: nameOf(object),
        cause: 'only OpenShift writes a CA bundle into it',
        remedy: "on OpenShift, set 'certificates: openshift'; elsewhere, fill it yourself",
      });
    }
    return !isKind(object, 'Issuer') || !usedBefore!.has(object.metadata.name) || usedNow!.has(object.metadata.name);
  });
};

/** A Secret that this transform has arranged to be filled. */
interface Issued {
  readonly service: Manifest;
  readonly certificate?: Manifest;
}

function dropInjection(caller: Manifest): void {
  for (const key of Object.keys(caller.metadata.annotations ?? {})) {
    if (INJECTION.test(key)) annotate(caller, key, undefined);
  }
}

function withdraw({ service, callers, provider, secret }: Served, { bundle, warn }: Context): void {
  if (provider) callers.forEach(dropInjection);
  const where = secret ? `in the Secret '${secret}'` : 'mounted in its pods';
  const whose = callers.length === 1 ? nameOf(callers[0]!) : `the ${callers.length} objects that call it`;
  const remedy = `supply one ${where}${callers.length > 0 ? `, and its CA in the caBundle of ${whose}` : ''}`;
  if (provider ?? bundle) warn({ place: nameOf(service), cause: 'nothing issues its certificate', remedy });
}

function provide(
  served: Served,
  provider: CertificateProvider,
  objects: Set<Manifest>,
  issued: Map<string, Issued>,
  context: Context,
): void {
  const { service, callers } = served;
  const { name: serviceName, namespace = context.namespace } = service.metadata;
  const place = nameOf(service);
  const servers = [...objects].filter((object) => servesPodsOf(service, object));
  const mounted = context.bundle ? undefined : servers.map(mountedSecretOf).find(Boolean);
  const secret = served.secret ?? mounted?.secret ?? fitName(`${serviceName}-cert`);
  const shared = issued.get(`${namespace}/${secret}`);
  let certificate = shared?.certificate;
  if (provider === 'openshift') {
    if (shared) {
      throw new OpsynthError(
        place,
        `it shares the Secret '${secret}' with ${nameOf(shared.service)}, and OpenShift issues one for each Service`,
        "use 'certificates: cert-manager'",
      );
    }
    annotate(service, SERVING_SECRET[0], secret);
    for (const reader of [...objects].filter(
      (object) => !isCrd(object) && ['"ca.crt"', `"${secret}"`].every((text) => canonicalJson(object).includes(text)),
    )) {
      context.warn({
        place: nameOf(reader),
        cause: `it may read 'ca.crt' from the Secret '${secret}', which OpenShift does not write`,
        remedy: "point it at OpenShift's service CA",
      });
    }
  } else {
    if (!certificate) {
      for (const object of selfSigned(secret, serviceName, namespace)) objects.add((certificate = object));
    }
    ensureList(ensureObject(certificate!, 'spec'), 'dnsNames').push(
      ...['', '.svc', '.svc.cluster.local'].map((suffix) => `${serviceName}.${namespace}${suffix}`),
    );
  }
  issued.set(`${namespace}/${secret}`, { service, certificate });
  for (const caller of callers) {
    dropInjection(caller);
    annotate(
      caller,
      certificate ? INJECT_FROM : INJECT_OPENSHIFT,
      certificate ? `${namespace}/${certificate.metadata.name}` : 'true',
    );
    // The API server refuses this beside a CA bundle.
    for (const config of clientConfigsOf(caller)) delete config.insecureSkipTLSVerify;
  }
  if (
    certificate &&
    callers.length > 0 &&
    [...objects].some(({ metadata }) => metadata.name === 'certificates.cert-manager.io')
  ) {
    const remedy = "use 'certificates: openshift' or 'none', or the project's own manifest";
    context.warn({
      place,
      cause: 'this is cert-manager itself, which cannot issue a certificate before its own webhook has one',
      remedy,
    });
  }
  if (served.provider) return;
  if (!mounted) for (const server of servers) mountCertificate(server, secret);
  for (const old of [...objects].filter((object) => isKind(object, 'Secret') && object.metadata.name === secret)) {
    objects.delete(old);
    context.warn({
      place: nameOf(old),
      cause: `it is left out, since each sync would undo what ${provider} writes there`,
      remedy: 'nothing needs doing',
    });
  }
  if (context.bundle ?? context.rulesRole) return;
  const folder = mounted?.mountPath ?? CERTIFICATE_MOUNTS[0].mountPath;
  const remedy = `with 'podTemplate', have the server read tls.crt and tls.key in ${folder}, and make no certificate of its own`;
  context.warn({
    place,
    cause: `${provider} now issues its certificate, into the Secret '${secret}', which the source did not expect`,
    remedy,
  });
}

/** The Secret that a pod reads a serving certificate from, going by the names. */
function mountedSecretOf(workload: Manifest): { secret: string; mountPath?: string } | undefined {
  const volume = objectsAt(podSpecOf(workload), 'volumes').find(
    ({ name, secret }) => stringAt(secret, 'secretName') && /cert|tls|webhook/.test(canonicalJson([name, secret])),
  );
  const mount = containersOf(workload)
    .flatMap((container) => objectsAt(container, 'volumeMounts'))
    .find(({ name }) => name === volume?.name);
  return volume && { secret: stringAt(volume, 'secret', 'secretName')!, mountPath: stringAt(mount, 'mountPath') };
}

/** Mounts the Secret as OLM does, in place of whatever was at those paths. */
function mountCertificate(workload: Manifest, secretName: string): void {
  const spec = podSpecOf(workload)!;
  const containers = objectsAt(spec, 'containers');
  const atOurPaths = containers
    .flatMap((container) => objectsAt(container, 'volumeMounts'))
    .filter((mount) => CERTIFICATE_MOUNTS.some(({ mountPath }) => mountPath === mount.mountPath));
  const replaced = new Set<unknown>([...CERTIFICATE_MOUNTS, ...atOurPaths].map(({ name }) => name));
  const without = (holder: JsonObject, key: string): unknown[] =>
    (holder[key] = objectsAt(holder, key).filter(({ name }) => !replaced.has(name)));
  for (const container of containers) {
    without(container, 'volumeMounts').push(...CERTIFICATE_MOUNTS.map(({ name, mountPath }) => ({ name, mountPath })));
  }
  // An init container may still use a volume that the others no longer do.
  const stillUsed = objectsAt(spec, 'initContainers')
    .flatMap((container) => objectsAt(container, 'volumeMounts'))
    .map(({ name }) => name);
  for (const name of stillUsed) if (!CERTIFICATE_MOUNTS.some((mount) => mount.name === name)) replaced.delete(name);
  without(spec, 'volumes');
  for (const { name, files } of CERTIFICATE_MOUNTS) {
    const items = [
      { key: 'tls.crt', path: `${files}.crt` },
      { key: 'tls.key', path: `${files}.key` },
    ];
    ensureList(spec, 'volumes').push({ name, secret: { secretName, items } });
  }
}

/** An Issuer, and then a Certificate that has no DNS names yet. */
function selfSigned(secretName: string, service: string, namespace: string): Manifest[] {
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
