/** Gives the Services that the API server calls their certificates, from cert-manager or OpenShift. */
import { at, canonicalJson, ensureList, objectAt, objectsAt, stringAt, type JsonObject } from '../../base/json';
import { about } from '../../kube/object/about';
import { annotate, clientConfigsOf, copyOf, isKind, nameOf, type Manifest } from '../../kube/object/manifest';
import { fitName } from '../../kube/object/names';
import {
  CERTIFICATE_MOUNTS,
  dropInjection,
  hasInjectedCa,
  servedAmong,
  SERVING_SECRET,
  type Served,
} from '../../kube/references/certificates';
import { idleChainOf } from '../../kube/references/issuers';
import { containersOf, podSpecOf, servesPodsOf } from '../../kube/workloads/pods';
import { INVENTED_CERTIFICATE } from '../checks/invented';
import type { Context, Transform } from '../pipeline/rendering';
import { shareAuthorities } from './certificates/authority';
import { useCertManager, useOpenShift, type Provider } from './certificates/providers';

export * from '../../kube/references/certificates';

export const withCertificates: Transform = (given, context) => {
  const { options, bundle, rulesRole } = context;
  // A published manifest has settled its certificates in some way, if only by making them itself. A bundle leaves them to OLM.
  const wanted = options.certificates ?? (bundle || rulesRole ? 'cert-manager' : undefined);
  if (!wanted) return given;
  const objects = new Set(given.map(copyOf));
  const certificates = [...objects].filter((object) => isKind(object, 'Certificate'));
  const provider =
    wanted === 'none' ? undefined : (wanted === 'openshift' ? useOpenShift : useCertManager)(objects, context);
  for (const served of servedAmong([...objects])) {
    if (served.provider === wanted || (!options.certificates && !bundle && isSettled(served))) continue;
    if (served.certificate) objects.delete(served.certificate);
    for (const key of SERVING_SECRET) annotate(served.service, key, undefined);
    if (provider) provide(served, provider, objects, context);
    else withdraw(served, context);
  }
  for (const object of wanted === 'openshift' ? [] : objects) {
    if (!isKind(object, 'ConfigMap') || !hasInjectedCa(object)) continue;
    context.warn({
      id: 'ca-bundle-needs-openshift',
      ...about(object),
      cause: 'this ConfigMap asks OpenShift to write a CA bundle into it, and stays empty on any other cluster',
      remedy: "on OpenShift, set 'certificates: openshift'; elsewhere, put the CA in it yourself",
    });
  }
  const resigned = wanted === 'cert-manager' ? shareAuthorities(objects, context.name) : [];
  const idle = idleChainOf([...certificates.filter((one) => !objects.has(one)), ...resigned], [...objects]);
  return [...objects].filter((object) => !idle.has(object));
};

function isSettled({ provider, callers }: Served): boolean {
  const hasCa = (caller: Manifest): boolean =>
    hasInjectedCa(caller) || clientConfigsOf(caller).some(({ caBundle }) => caBundle);
  return provider !== undefined || callers.some(hasCa);
}

function withdraw({ service, callers, provider, secret }: Served, { bundle, warn }: Context): void {
  if (provider) callers.forEach(dropInjection);
  const where = secret ? `in the Secret '${secret}'` : 'mounted in its pods';
  const whose = callers.length === 1 ? nameOf(callers[0]!) : `the ${callers.length} objects that call it`;
  const remedy = `supply one ${where}${callers.length > 0 ? `, and its CA in the caBundle of ${whose}` : ''}`;
  const cause = "with 'certificates: none', nothing issues this Service's TLS certificate";
  if (provider ?? bundle) warn({ id: 'certificate-not-issued', ...about(service), cause, remedy });
}

function provide(served: Served, provider: Provider, objects: Set<Manifest>, context: Context): void {
  const { service, callers } = served;
  const servers = [...objects].filter((object) => servesPodsOf(service, object));
  const mounted = context.bundle ? undefined : servers.map(mountedSecretOf).find(Boolean);
  const asked = served.secret ?? mounted?.secret ?? fitName(`${service.metadata.name}-cert`);
  const { secret, injection } = provider(served, asked);
  for (const caller of callers) {
    dropInjection(caller);
    annotate(caller, ...injection);
    // The API server refuses this beside a CA bundle.
    for (const config of clientConfigsOf(caller)) delete config.insecureSkipTLSVerify;
  }
  if (served.provider) return;
  if (!mounted) for (const server of servers) mountCertificate(server, secret);
  const issuer = context.options.certificates ?? 'cert-manager';
  const replaced = [...objects].filter((object) => isKind(object, 'Secret') && object.metadata.name === asked);
  for (const old of replaced) {
    objects.delete(old);
    const keys = ['data', 'stringData'].flatMap((field) => Object.keys(objectAt(old, field) ?? {}));
    if (keys.every((key) => ['tls.crt', 'tls.key', 'ca.crt'].includes(key))) continue;
    context.warn({
      id: 'certificate-secret-dropped',
      ...about(old),
      cause: `this Secret is left out, because each sync would overwrite the certificate that ${issuer} writes into it`,
      remedy: 'if it held anything else that the operator needs, move that to another Secret',
    });
  }
  if ((context.bundle ?? context.rulesRole) || (mounted && replaced.some(holdsChartsKeyPair))) return;
  const byValues = context.isChart
    ? `if the chart has values for ${issuer}, set those in place of 'certificates'; otherwise `
    : '';
  const folder = mounted?.mountPath ?? CERTIFICATE_MOUNTS[0].mountPath;
  context.warn({
    id: 'certificate-not-expected',
    ...about(service),
    cause: `${issuer} writes this Service's certificate into the Secret '${secret}', but the operator was published to get one in another way`,
    remedy: `${byValues}use 'podTemplate' to make the server read tls.crt and tls.key in ${folder}, and to stop it from making its own`,
  });
}

/** A server that is given such a Secret makes no certificate, and reads the files that an issuer writes. */
function holdsChartsKeyPair(secret: Manifest): boolean {
  return ['tls.crt', 'tls.key'].every((key) => at(secret, 'data', key) === INVENTED_CERTIFICATE);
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
