/** The fields whose whole value is the name of another object. */
import { at, stringAt, stringsAt } from '../../base/json';
import { groupOf, isKind, type Manifest } from '../object/manifest';
import { isBuiltInGroup, KNOWN_RESOURCES } from '../schema/resources';
import type { Match, StringField } from './match';

const SECRET = { kind: 'Secret' };
const CONFIG_MAP = { kind: 'ConfigMap' };
const ACCOUNT = { kind: 'ServiceAccount' };
const SERVICE = { kind: 'Service' };
const NAMESPACE = { kind: 'Namespace', optional: true };
const BESIDE = { namespaceKey: 'namespace' };

/**
 * By the last keys of the path, with no list index, and `Kind:` before those that count in one kind alone. Custom
 * resources borrow these fields from Kubernetes' own, so they are looked for in every object. The longest match counts.
 */
const FIELDS = new Map<string, Match>(
  Object.entries({
    serviceAccountName: ACCOUNT,
    serviceAccount: ACCOUNT,
    'serviceAccount.name': { ...ACCOUNT, ...BESIDE, optional: true },
    'serviceAccountRef.name': { ...ACCOUNT, ...BESIDE },
    secretName: { ...SECRET, namespaceKey: 'secretNamespace' },
    'secret.name': SECRET,
    'secretKeyRef.name': SECRET,
    'imagePullSecrets.name': { ...SECRET, optional: true },
    'ServiceAccount:secrets.name': { ...SECRET, ...BESIDE, optional: true },
    'Certificate:spec.secretName': { ...SECRET, optional: true, creates: true },
    'configMap.name': CONFIG_MAP,
    configMapName: CONFIG_MAP,
    'configMapRef.name': CONFIG_MAP,
    'configMapKeyRef.name': CONFIG_MAP,
    claimName: { kind: 'PersistentVolumeClaim' },
    'claimRef.name': { kind: 'PersistentVolumeClaim', ...BESIDE, optional: true },
    'PersistentVolumeClaim:spec.volumeName': { kind: 'PersistentVolume' },
    'glusterfs.endpoints': { kind: 'Endpoints', namespaceKey: 'endpointsNamespace' },
    resourceClaimName: { kind: 'ResourceClaim' },
    resourceClaimTemplateName: { kind: 'ResourceClaimTemplate' },
    deviceClassName: { kind: 'DeviceClass' },
    storageClassName: { kind: 'StorageClass' },
    volumeAttributesClassName: { kind: 'VolumeAttributesClass' },
    priorityClassName: { kind: 'PriorityClass' },
    runtimeClassName: { kind: 'RuntimeClass' },
    ingressClassName: { kind: 'IngressClass' },
    gatewayClassName: { kind: 'GatewayClass' },
    'service.name': { ...SERVICE, ...BESIDE },
    serviceName: { ...SERVICE, optional: true },
    'spec.subdomain': { ...SERVICE, optional: true },
    'backendRefs.name': { ...SERVICE, ...BESIDE },
    'parentRefs.name': { kind: 'Gateway', ...BESIDE },
    'issuerRef.name': { kind: 'Issuer' },
    'priorityLevelConfiguration.name': { kind: 'PriorityLevelConfiguration' },
    'ValidatingAdmissionPolicyBinding:spec.policyName': { kind: 'ValidatingAdmissionPolicy' },
    'MutatingAdmissionPolicyBinding:spec.policyName': { kind: 'MutatingAdmissionPolicy' },
    'resourceRules.namespaces': NAMESPACE,
    'podAffinityTerm.namespaces': NAMESPACE,
    'requiredDuringSchedulingIgnoredDuringExecution.namespaces': NAMESPACE,
  }),
);

/** Labels and annotations. */
const KEYS = new Map<string, Match>(
  Object.entries({
    'kubernetes.io/service-account.name': ACCOUNT,
    'kubernetes.io/service-name': SERVICE,
    'cert-manager.io/issuer': { kind: 'Issuer' },
    'cert-manager.io/cluster-issuer': { kind: 'ClusterIssuer' },
    'service.beta.openshift.io/serving-cert-secret-name': { ...SECRET, optional: true, creates: true },
    'service.alpha.openshift.io/serving-cert-secret-name': { ...SECRET, optional: true, creates: true },
  }),
);

/** Maps whose keys are the user's, and mean nothing to Kubernetes. */
const FREE_MAPS = /^(labels|annotations|matchLabels|selector|nodeSelector|data|stringData|volumeAttributes|options)$/;

/** Most strings are under none of these, and so are passed over at once. */
const LAST_KEYS = new Set([
  'resourceNames',
  ...KEYS.keys(),
  ...[...FIELDS.keys()].map((path) => path.split(/[.:]/).at(-1)),
]);

export function inField(object: Manifest, site: StringField): Match[] {
  const { path, parent } = site;
  const key = path.findLast((step) => typeof step === 'string')!;
  if (!LAST_KEYS.has(key) && !key.endsWith('secret-name')) return [];
  const keys = path.filter((step) => typeof step === 'string');
  if (FREE_MAPS.test(keys.at(-2) ?? '')) return KEYS.has(key) ? [KEYS.get(key)!] : [];
  if (key === 'resourceNames') return inRule(at(object, ...path.slice(0, -2)));
  const found = typed(site, keys) ?? listed(object, keys);
  if (!found) return [];
  // With both fields in a pod, the older one is ignored.
  const optional = at(parent, 'optional') === true || (key === 'serviceAccount' && !!at(parent, 'serviceAccountName'));
  const likely = !isBuiltInGroup(groupOf(object)) && !isKind(object, 'Certificate', 'Issuer');
  return [{ optional, certainty: likely ? 'likely' : undefined, ...found }];
}

function listed({ kind }: Manifest, keys: readonly string[]): Match | undefined {
  const key = keys.at(-1)!;
  const two = keys.slice(-2).join('.');
  if (/[sS]ecretRef\.name$/.test(two)) return { ...SECRET, ...BESIDE };
  // A CSI driver's Secrets, in a StorageClass or a VolumeSnapshotClass.
  if (/^csi\.storage\.k8s\.io\/.*secret-name$/.test(key)) return { ...SECRET, namespaceKey: `${key}space` };
  return FIELDS.get(`${kind}:${keys.join('.')}`) ?? FIELDS.get(two) ?? FIELDS.get(key);
}

/** A name with its kind beside it: a role, a subject, the target of an autoscaler. */
function typed({ parent }: StringField, keys: readonly string[]): Match | undefined {
  const kind = keys.at(-1) === 'name' ? stringAt(parent, 'kind') : undefined;
  if (!kind || !/^[A-Z]/.test(kind) || kind === 'User' || kind === 'Group') return undefined;
  const apiVersion = stringAt(parent, 'apiVersion');
  const group = stringAt(parent, 'apiGroup') || stringAt(parent, 'group') || (apiVersion && groupOf({ apiVersion }));
  const hasNamespace = !['roleRef', 'issuerRef', 'scaleTargetRef', 'ownerReferences'].includes(keys.at(-2)!);
  return { kind, group, ...(hasNamespace && BESIDE), ...(keys.at(-2) === 'subjects' && { optional: true }) };
}

/** A rule's `resourceNames` name an object of each of its resources. */
function inRule(rule: unknown): Match[] {
  const groups = stringsAt(rule, 'apiGroups');
  const plurals = new Set(stringsAt(rule, 'resources').map((resource) => resource.split('/')[0]));
  const known = KNOWN_RESOURCES.filter(
    ({ group, plural }) => plurals.has(plural) && (groups.includes(group) || groups.includes('*')),
  );
  return known.map(({ group, kind }) => ({ group, kind, optional: true, ambiguous: plurals.size > 1 }));
}
