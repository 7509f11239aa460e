/** A Kubernetes object as plain data: its names, its origin and its copies. */
import { formatObjectName } from '../../base/errors';
import { clone, ensureObject, isObject, objectsAt, stringAt, type JsonObject } from '../../base/json';

export interface ObjectMeta {
  name: string;
  namespace?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  [field: string]: unknown;
}

/** A Kubernetes object as plain data. */
export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta;
  [field: string]: unknown;
}

/** Where an object was read. */
export interface Origin {
  readonly file: string;
  /** The object's first line, from 1. */
  readonly line: number;
}

const origins = new WeakMap<object, Origin>();

export function originOf(manifest: Manifest): Origin | undefined {
  return origins.get(manifest);
}

export function withOrigin(manifest: Manifest, origin: Origin | undefined): Manifest {
  if (origin) origins.set(manifest, origin);
  return manifest;
}

/** The API group; empty for the core group. */
export function groupOf({ apiVersion }: { readonly apiVersion: string }): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
}

/** `group/Kind`, which is what a CRD and its instances have in common. */
export function groupKindOf(
  type: Pick<Manifest, 'apiVersion' | 'kind'> | { readonly group: string; readonly kind: string },
): string {
  return `${'apiVersion' in type ? groupOf(type) : type.group}/${type.kind}`;
}

const GROUP_OF_KIND = {
  APIService: 'apiregistration.k8s.io',
  Certificate: 'cert-manager.io',
  ClusterIssuer: 'cert-manager.io',
  ClusterRole: 'rbac.authorization.k8s.io',
  ClusterRoleBinding: 'rbac.authorization.k8s.io',
  ClusterServiceVersion: 'operators.coreos.com',
  ConfigMap: '',
  CustomResourceDefinition: 'apiextensions.k8s.io',
  DaemonSet: 'apps',
  Deployment: 'apps',
  Issuer: 'cert-manager.io',
  MutatingWebhookConfiguration: 'admissionregistration.k8s.io',
  Namespace: '',
  NetworkPolicy: 'networking.k8s.io',
  PersistentVolumeClaim: '',
  PodDisruptionBudget: 'policy',
  Role: 'rbac.authorization.k8s.io',
  RoleBinding: 'rbac.authorization.k8s.io',
  Secret: '',
  Service: '',
  ServiceAccount: '',
  StatefulSet: 'apps',
  ValidatingWebhookConfiguration: 'admissionregistration.k8s.io',
} as const;

/** Whether the object is of one of these well-known kinds, and not a custom resource of the same name. */
export function isKind(manifest: Manifest, ...kinds: readonly (keyof typeof GROUP_OF_KIND)[]): boolean {
  return kinds.some((kind) => manifest.kind === kind && groupOf(manifest) === GROUP_OF_KIND[kind]);
}

export function isCrd(manifest: Manifest): boolean {
  return isKind(manifest, 'CustomResourceDefinition');
}

export function isWebhookConfiguration(manifest: Manifest): boolean {
  return isKind(manifest, 'MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration');
}

/** `Kind/namespace/name`, or `Kind/name` with no namespace: how every message names an object. */
export function nameOf({ kind, metadata }: Manifest): string {
  return formatObjectName({ kind, namespace: metadata.namespace, name: metadata.name });
}

/** Equal for two objects that a cluster would take as the same one. */
export function identityOf(manifest: Manifest): string {
  return `${groupKindOf(manifest)}/${manifest.metadata.namespace ?? ''}/${manifest.metadata.name}`;
}

/** `file:line` where that is known, else the object's name. */
export function placeOf(manifest: Manifest): string {
  const origin = originOf(manifest);
  return origin ? `${origin.file}:${origin.line}` : nameOf(manifest);
}

/**
 * A copy that is safe to change, with the same origin. A CRD's schemas are most of the bytes of any operator, so the
 * copy shares them with the original: replace a schema, never change it in place.
 */
export function copyOf(manifest: Manifest): Manifest {
  if (!isCrd(manifest) || !isObject(manifest.spec) || !Array.isArray(manifest.spec.versions)) {
    return withOrigin(clone(manifest), originOf(manifest));
  }
  const copy = clone<Manifest>({ ...manifest, spec: { ...manifest.spec, versions: undefined } });
  ensureObject(copy, 'spec').versions = manifest.spec.versions.map((version: unknown) =>
    isObject(version) && version.schema
      ? { ...clone({ ...version, schema: undefined }), schema: version.schema }
      : clone(version),
  );
  return withOrigin(copy, originOf(manifest));
}

/** The schemas that `copyOf` does not copy. */
export function sharedPartsOf(manifest: Manifest): JsonObject[] {
  const versions = isCrd(manifest) ? objectsAt(manifest, 'spec', 'versions') : [];
  return versions.map(({ schema }) => schema).filter(isObject);
}

/** A changed copy. */
export function edited(manifest: Manifest, change: (copy: Manifest) => void): Manifest {
  const copy = copyOf(manifest);
  change(copy);
  return copy;
}

export function annotationOf(manifest: Manifest, key: string): string | undefined {
  return stringAt(manifest.metadata, 'annotations', key);
}

/** Sets an annotation in place; undefined removes it, and the emptied map with it. */
export function annotate(manifest: Manifest, key: string, value: string | undefined): void {
  if (value !== undefined) {
    ensureObject(manifest.metadata, 'annotations')[key] = value;
  } else if (annotationOf(manifest, key) !== undefined) {
    delete manifest.metadata.annotations![key];
    if (Object.keys(manifest.metadata.annotations!).length === 0) delete manifest.metadata.annotations;
  }
}

/** The parts of an object that say how the API server calls a Service: each may hold `service` and `caBundle`. */
export function clientConfigsOf(manifest: Manifest): JsonObject[] {
  if (isWebhookConfiguration(manifest)) {
    return objectsAt(manifest, 'webhooks')
      .map((hook) => hook.clientConfig)
      .filter(isObject);
  }
  if (isKind(manifest, 'APIService')) return [manifest.spec].filter(isObject);
  if (!isCrd(manifest) || !isObject(manifest.spec) || !isObject(manifest.spec.conversion)) return [];
  const { webhook, webhookClientConfig } = manifest.spec.conversion;
  return [isObject(webhook) ? webhook.clientConfig : webhookClientConfig].filter(isObject);
}

/** Whether SOPS has encrypted its values, so that only what has the key can apply it. */
export function isEncrypted(manifest: Manifest): boolean {
  return manifest.sops !== undefined;
}

/** Whether a value is one that SOPS has encrypted. */
export function isCiphertext(value: unknown): boolean {
  return typeof value === 'string' && value.startsWith('ENC[');
}
