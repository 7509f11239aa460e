/** How cert-manager, OpenShift and OLM give a Service its certificate, and its callers the CA. */
import { stringAt, stringsAt } from '../../base/json';
import { annotate, annotationOf, clientConfigsOf, isKind, type Manifest } from '../object/manifest';
import { servesPodsOf } from '../workloads/pods';
import { referencesOf } from './references';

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
  // Those that name no source are switches.
  const isOn = (key: string, value: string): boolean =>
    key.includes('-from') ? Boolean(value) : /^true$/i.test(value);
  return Object.entries(object.metadata.annotations ?? {}).some(
    ([key, value]) => INJECTION.test(key) && isOn(key, value),
  );
}

/** Whether a `caBundle` holds a certificate, and not a placeholder. */
export function isCaBundle(value: unknown): boolean {
  return typeof value === 'string' && Buffer.from(value, 'base64').includes('-----BEGIN');
}

/** A Service that needs a certificate, and how the source provides it. */
export interface Served {
  readonly service: Manifest;
  /** The webhook configurations, CRDs and APIServices that call it. */
  readonly callers: readonly Manifest[];
  readonly certificate?: Manifest;
  readonly provider?: 'cert-manager' | 'openshift';
  readonly secret?: string;
}

export function servedAmong(objects: readonly Manifest[]): Served[] {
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
      const certificate = certificateOf(service, callers, objects);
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

/** Whether a Certificate has the name that the API server calls a Service by, itself or under a wildcard. */
export function coversService(certificate: Manifest, { metadata: { name, namespace = '' } }: Manifest): boolean {
  return stringsAt(certificate, 'spec', 'dnsNames').some((dnsName) =>
    [`${name}.${namespace}.svc`, `*.${namespace}.svc`].includes(dnsName),
  );
}

/** The one that names the Service; else the one whose Secret its pods mount, if the Service needs a certificate at all. */
function certificateOf(
  service: Manifest,
  callers: readonly Manifest[],
  objects: readonly Manifest[],
): Manifest | undefined {
  const { name, namespace } = service.metadata;
  const beside = objects.filter(
    (one) => isKind(one, 'Certificate') && (!namespace || (one.metadata.namespace ?? namespace) === namespace),
  );
  const prefix = namespace ? `${name}.${namespace}.` : `${name}.`;
  const named = beside.find((one) =>
    stringsAt(one, 'spec', 'dnsNames').some((dnsName) => `${dnsName}.`.startsWith(prefix)),
  );
  if (named || beside.length === 0 || callers.length === 0) return named;
  const used = objects.filter((one) => servesPodsOf(service, one)).flatMap(referencesOf);
  const isMounted = (one: Manifest): boolean =>
    used.some(({ kind, name: secret }) => kind === 'Secret' && secret === stringAt(one, 'spec', 'secretName'));
  const isInjected = (one: Manifest): boolean =>
    callers.some((caller) => annotationOf(caller, INJECT_FROM)?.endsWith(`/${one.metadata.name}`));
  const covering = beside.filter((one) => coversService(one, service));
  return covering.find(isMounted) ?? covering.find(isInjected) ?? beside.filter(isMounted).find(isInjected);
}

export function dropInjection(caller: Manifest): void {
  for (const key of Object.keys(caller.metadata.annotations ?? {})) {
    if (INJECTION.test(key)) annotate(caller, key, undefined);
  }
}
