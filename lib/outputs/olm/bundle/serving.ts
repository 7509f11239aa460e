/** Hands a webhook server's Service and certificate over to OLM, which makes its own. */
import { at, ensureObject, objectAt, objectsAt, stringAt, stringsAt, type JsonObject } from '../../../base/json';
import { listed } from '../../../base/words';
import {
  annotate,
  annotationOf,
  clientConfigsOf,
  groupOf,
  isCrd,
  isKind,
  nameOf,
  type Manifest,
} from '../../../kube/object/manifest';
import { allows } from '../../../kube/rbac/access';
import { bindsAccount, isBinding, Roles, type PolicyRule } from '../../../kube/rbac/rules';
import { idleChainOf } from '../../../kube/references/issuers';
import { mentionsName } from '../../../kube/references/references';
import { pluralOf } from '../../../kube/schema/resources';
import { containersOf, podSpecOf, serviceAccountOf } from '../../../kube/workloads/pods';
import { selects } from '../../../kube/workloads/selectors';
import {
  CERTIFICATE_MOUNTS,
  hasInjectedCa,
  INJECT_FROM,
  INJECT_OPENSHIFT,
  SERVING_SECRET,
} from '../../../operator/stages/certificates';
import type { BundleDraft } from './draft';

/** One place where the API server calls the operator. */
export interface ApiServerCall {
  /** The webhook configuration, CRD or APIService. */
  readonly caller: Manifest;
  readonly config: JsonObject;
  readonly webhook?: JsonObject;
  readonly service?: Manifest;
  readonly deployment?: Manifest;
}

/** The Service that OLM makes for a Deployment that serves webhooks. */
export function serviceNameOf({ metadata }: Manifest): string {
  return `${metadata.name.replaceAll('.', '-')}-service`;
}

/** As OLM v0 names it. OLM v1 cuts a name of more than 63 characters. */
function certificateSecretOf(deployment: Manifest): string {
  return `${serviceNameOf(deployment)}-cert`;
}

function certificatesOf(draft: BundleDraft, services: readonly Manifest[]): Manifest[] {
  const isFor = (name: string): boolean => services.some(({ metadata }) => name.startsWith(`${metadata.name}.`));
  return draft.leftOf(
    (object) =>
      isKind(object, 'Certificate') && draft.views.isHome(object) && stringsAt(object, 'spec', 'dnsNames').some(isFor),
  );
}

/** Has the issuer of a Service's certificate write its CA into a CRD that OLM does not convert, unless something does already. */
export function injectCa(draft: BundleDraft, crd: Manifest, service: Manifest): void {
  if (hasInjectedCa(crd) || clientConfigsOf(crd)[0]?.caBundle) return;
  const [certificate] = certificatesOf(draft, [service]);
  if (certificate) {
    draft.change(crd, (copy) =>
      annotate(copy, INJECT_FROM, `${draft.views.built.namespace}/${certificate.metadata.name}`),
    );
  } else if (SERVING_SECRET.some((key) => annotationOf(service, key))) {
    draft.change(crd, (copy) => annotate(copy, INJECT_OPENSHIFT, 'true'));
  } else {
    draft.warn(
      'olm-conversion-ca-missing',
      service,
      "nothing writes this conversion webhook's CA certificate into its CRDs",
      "unless the operator does that itself, set 'certificates: cert-manager'",
      !allowsWriting(rulesOfPods(draft), crd),
    );
  }
}

export function handOverCertificates(draft: BundleDraft, deployment: Manifest, calls: readonly ApiServerCall[]): void {
  const services = new Set(calls.map(({ service }) => service!));
  const certificates = certificatesOf(draft, [...services]);
  const secrets = new Set(
    [
      ...certificates.map((certificate) => stringAt(certificate, 'spec', 'secretName')),
      ...[...services].flatMap((service) => SERVING_SECRET.map((key) => annotationOf(service, key))),
    ].filter((name) => name !== undefined),
  );
  const mounted = remount(draft, deployment, secrets);
  // Scaffolding leaves the annotation that asks for a CA on CRDs, also where nothing issues a certificate.
  const isIssued = secrets.size > 0 && calls.some(({ caller }) => hasInjectedCa(caller));
  if (!draft.views.built.bundle && !isIssued) warnOfOwnCertificates(draft, deployment, calls, mounted);

  for (const certificate of certificates) {
    if (isNamed(draft, stringAt(certificate, 'spec', 'secretName') ?? '', certificate, calls)) continue;
    draft.left.delete(certificate);
    const injected = (object: Manifest): boolean =>
      annotationOf(object, INJECT_FROM)?.endsWith(`/${certificate.metadata.name}`) ?? false;
    for (const object of draft.leftOf(injected)) draft.change(object, (copy) => annotate(copy, INJECT_FROM, undefined));
  }
  const gone = certificates.filter((certificate) => !draft.left.has(certificate));
  for (const idle of idleChainOf(gone, [...draft.left.keys(), ...draft.deployments.values()])) draft.left.delete(idle);
  for (const service of services) if (draft.left.has(service)) trimService(draft, service, deployment, calls);
}

/** Removes the mounts that OLM will make, and points others of the same certificate at OLM's Secret. Tells whether there were any. */
function remount(draft: BundleDraft, deployment: Manifest, secrets: ReadonlySet<string>): boolean {
  const copy = draft.deployments.get(deployment)!;
  const spec = podSpecOf(copy)!;
  const atOlmPath = (mount: JsonObject): boolean =>
    CERTIFICATE_MOUNTS.some(({ mountPath }) => mountPath === String(mount.mountPath).replace(/\/$/, ''));
  const without = (holder: JsonObject, key: string, gone: (item: JsonObject) => boolean): void => {
    holder[key] = objectsAt(holder, key).filter((item) => !gone(item));
    if (!at(holder, key, 0)) delete holder[key];
  };
  const replaced = new Set(
    objectsAt(spec, 'containers')
      .flatMap((container) => objectsAt(container, 'volumeMounts'))
      .filter(atOlmPath)
      .map(({ name }) => name),
  );
  for (const container of objectsAt(spec, 'containers')) without(container, 'volumeMounts', atOlmPath);
  const mounts = containersOf(copy).flatMap((container) => objectsAt(container, 'volumeMounts'));
  without(spec, 'volumes', ({ name }) => replaced.has(name) && !mounts.some((mount) => mount.name === name));

  let found = replaced.size > 0;
  for (const volume of objectsAt(spec, 'volumes')) {
    const projected = objectsAt(volume, 'projected', 'sources').map((source) => objectAt(source, 'secret'));
    for (const [source, key] of [
      [objectAt(volume, 'secret'), 'secretName'] as const,
      ...projected.map((one) => [one, 'name'] as const),
    ]) {
      if (!source || !secrets.has(String(source[key]))) continue;
      found = true;
      const missing = objectsAt(source, 'items')
        .map((item) => String(item.key))
        .filter((name) => !['tls.crt', 'tls.key'].includes(name));
      if (missing.length > 0) {
        draft.warn(
          'olm-certificate-key-missing',
          deployment,
          `it mounts the key ${listed(missing)}, which OLM's certificate Secret does not have, so the pod will not start`,
          "set 'outputs.olm.webhooks: extras'",
          true,
        );
        draft.misfits.set(deployment, `OLM's certificate Secret lacks the key ${listed(missing)}`);
      }
      source[key] = certificateSecretOf(deployment);
      draft.changes.push(
        `${nameOf(deployment)}: the volume ${String(volume.name)} holds the certificate that OLM issues`,
      );
    }
    // OLM replaces a volume that has the name of one of its own, and then mounts it nowhere else.
    if (!CERTIFICATE_MOUNTS.some(({ name }) => name === volume.name)) continue;
    for (const holder of [...mounts.filter(({ name }) => name === volume.name), volume]) {
      holder.name = `own-${String(holder.name)}`;
    }
  }
  return found;
}

/** The rules of every pod of the operator. Any of them, such as a Job, may be the one that makes the certificate. */
function rulesOfPods({ views: { built } }: BundleDraft): PolicyRule[] {
  const roles = new Roles(built.objects);
  const workloads = built.objects.filter(podSpecOf);
  const isOfPod = (binding: Manifest): boolean =>
    workloads.some((one) => bindsAccount(binding, one.metadata.namespace ?? built.namespace, serviceAccountOf(one)!));
  return built.objects
    .filter((object) => isBinding(object) && isOfPod(object))
    .flatMap((binding) => roles.boundBy(binding) ?? [])
    .flatMap((role) => roles.rules(role))
    .map((rule) => ({ ...rule, resourceNames: [] }));
}

function allowsWriting(rules: readonly PolicyRule[], caller: Manifest): boolean {
  return ['update', 'patch'].some((verb) => allows(rules, verb, groupOf(caller), pluralOf(caller.kind)));
}

function warnOfOwnCertificates(
  draft: BundleDraft,
  deployment: Manifest,
  calls: readonly ApiServerCall[],
  mounted: boolean,
): void {
  const rules = rulesOfPods(draft);
  const patches = calls.some(({ caller }) => allowsWriting(rules, caller));
  // A wildcard, or the right to write CRDs, has many other uses.
  const named = rules.filter((rule) => !stringsAt(rule, 'apiGroups').includes('*'));
  if (calls.some(({ caller, webhook }) => webhook && allowsWriting(named, caller))) {
    draft.misfits.set(deployment, 'the operator writes its own CA into its webhooks, which OLM would give other names');
  }
  if (mounted && !patches) return;
  const sign = patches
    ? 'the operator seems to make its own certificate and write the CA into its webhooks'
    : 'it mounts no certificate for its webhooks';
  const cause = `${sign}, but OLM names the webhook configurations itself and mounts a certificate at ${CERTIFICATE_MOUNTS[0].mountPath}`;
  draft.warn(
    'olm-own-certificate',
    deployment,
    cause,
    "point it at OLM's certificate with 'podTemplate', or set 'outputs.olm.webhooks: extras' to keep its own",
  );
}

/** Whether a name occurs in any object that OLM does not replace. */
function isNamed(draft: BundleDraft, name: string, owner: Manifest, calls: readonly ApiServerCall[]): boolean {
  const replaced = new Set([owner, ...calls.map(({ caller }) => caller)]);
  const others = [...draft.left]
    .filter(
      ([object]) => !replaced.has(object) && !isCrd(object) && !isKind(object, 'Certificate', 'Issuer', 'Service'),
    )
    .map(([, form]) => form);
  return [...draft.deployments.values(), ...others, ...draft.extras.keys()].some((object) =>
    mentionsName(object, name),
  );
}

/** Keeps a Service only for what it does besides webhooks. */
function trimService(
  draft: BundleDraft,
  service: Manifest,
  deployment: Manifest,
  calls: readonly ApiServerCall[],
): void {
  const called = new Set<unknown>(
    calls.filter((call) => call.service === service).map(({ config }) => at(config, 'service', 'port') ?? 443),
  );
  const others = objectsAt(service, 'spec', 'ports').filter(({ port }) => !called.has(port));
  const isOlms = service.metadata.name === serviceNameOf(deployment);
  const monitored =
    draft.leftOf(
      (object) =>
        object.kind === 'ServiceMonitor' && selects(at(object, 'spec', 'selector'), service.metadata.labels ?? {}),
    ).length > 0;
  if (others.length === 0 && (isOlms || (!monitored && !isNamed(draft, service.metadata.name, service, calls)))) {
    return void draft.left.delete(service);
  }
  draft.change(service, (copy) => {
    for (const key of SERVING_SECRET) {
      if (!isNamed(draft, annotationOf(copy, key) ?? key, service, calls)) annotate(copy, key, undefined);
    }
    if (isOlms) ensureObject(copy, 'spec').ports = others;
  });
  if (isOlms) {
    draft.warn(
      'olm-service-name-taken',
      service,
      'OLM creates a Service with the same name for the webhooks, which OLM v0 merges with this one but OLM v1 does not',
      'to support OLM v1, rename it',
    );
  }
}
