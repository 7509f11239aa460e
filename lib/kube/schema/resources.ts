/** Which kinds and resources exist, and which of them live in a namespace. */
import { stringAt } from '../../base/json';
import { groupKindOf, isCrd, type Manifest } from '../object/manifest';

export interface ResourceInfo {
  readonly group: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
}

type Table = Readonly<Record<string, readonly [namespaced: string, clusterScoped: string]>>;

/** Every group that Kubernetes 1.29 to 1.36 serves, alpha ones included. A test checks it against the real server. */
const BUILT_IN: Table = {
  '': [
    'Binding ConfigMap Endpoints Event LimitRange PersistentVolumeClaim Pod PodTemplate ReplicationController ResourceQuota Secret Service ServiceAccount',
    'ComponentStatus Namespace Node PersistentVolume',
  ],
  'admissionregistration.k8s.io': [
    '',
    'MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration',
  ],
  'apiextensions.k8s.io': ['', 'CustomResourceDefinition'],
  'apiregistration.k8s.io': ['', 'APIService'],
  apps: ['ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet', ''],
  'authentication.k8s.io': ['', 'SelfSubjectReview TokenReview'],
  'authorization.k8s.io': [
    'LocalSubjectAccessReview',
    'SelfSubjectAccessReview SelfSubjectRulesReview SubjectAccessReview',
  ],
  autoscaling: ['HorizontalPodAutoscaler', ''],
  batch: ['CronJob Job', ''],
  'certificates.k8s.io': ['PodCertificateRequest', 'CertificateSigningRequest ClusterTrustBundle'],
  'coordination.k8s.io': ['Lease LeaseCandidate', ''],
  'discovery.k8s.io': ['EndpointSlice', ''],
  'events.k8s.io': ['Event', ''],
  'flowcontrol.apiserver.k8s.io': ['', 'FlowSchema PriorityLevelConfiguration'],
  'internal.apiserver.k8s.io': ['', 'StorageVersion'],
  'networking.k8s.io': ['Ingress NetworkPolicy', 'IPAddress IngressClass ServiceCIDR'],
  'node.k8s.io': ['', 'RuntimeClass'],
  policy: ['PodDisruptionBudget', ''],
  'rbac.authorization.k8s.io': ['Role RoleBinding', 'ClusterRole ClusterRoleBinding'],
  'resource.k8s.io': [
    'ResourceClaim ResourceClaimTemplate',
    'DeviceClass DeviceTaintRule ResourcePoolStatusRequest ResourceSlice',
  ],
  'scheduling.k8s.io': ['PodGroup Workload', 'PriorityClass'],
  'storage.k8s.io': ['CSIStorageCapacity', 'CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass'],
  'storagemigration.k8s.io': ['', 'StorageVersionMigration'],
};

/** Kinds of other projects that operators often ship or ask for. These lists are not complete. */
const WELL_KNOWN: Table = {
  'autoscaling.k8s.io': ['VerticalPodAutoscaler', ''],
  'cert-manager.io': ['Certificate CertificateRequest Issuer', 'ClusterIssuer'],
  'config.openshift.io': [
    '',
    'APIServer Authentication ClusterOperator ClusterVersion Console DNS FeatureGate Image ImageDigestMirrorSet Infrastructure Ingress Network Node OAuth Proxy Scheduler',
  ],
  'console.openshift.io': [
    '',
    'ConsoleCLIDownload ConsoleExternalLogLink ConsoleLink ConsoleNotification ConsolePlugin ConsoleQuickStart ConsoleYAMLSample',
  ],
  'external-secrets.io': ['ExternalSecret SecretStore', 'ClusterExternalSecret ClusterSecretStore'],
  'gateway.networking.k8s.io': ['Gateway GRPCRoute HTTPRoute ReferenceGrant', 'GatewayClass'],
  'kyverno.io': ['Policy', 'ClusterPolicy'],
  'metrics.k8s.io': ['Pod', 'Node'],
  'monitoring.coreos.com': ['Alertmanager PodMonitor Probe Prometheus PrometheusRule ServiceMonitor', ''],
  'oauth.openshift.io': ['', 'OAuthClient'],
  'olm.operatorframework.io': ['', 'ClusterCatalog ClusterExtension'],
  'operator.openshift.io': ['IngressController KubeDescheduler', 'Console Network'],
  'operators.coreos.com': [
    'CatalogSource ClusterServiceVersion InstallPlan OperatorCondition OperatorGroup Subscription',
    'OLMConfig Operator',
  ],
  'project.openshift.io': ['', 'Project'],
  'route.openshift.io': ['Route', ''],
  'security.openshift.io': ['', 'SecurityContextConstraints'],
  'snapshot.storage.k8s.io': ['VolumeSnapshot', 'VolumeSnapshotClass VolumeSnapshotContent'],
  'trust.cert-manager.io': ['', 'Bundle'],
  'user.openshift.io': ['', 'Group Identity User'],
};

export function pluralOf(kind: string): string {
  const name = kind.toLowerCase();
  if (/(points|constraints)$/.test(name)) return name;
  return /(s|x|z|ch|sh)$/.test(name) ? `${name}es` : `${name.replace(/([^aeiou])y$/, '$1ie')}s`;
}

function expand(table: Table): ResourceInfo[] {
  return Object.entries(table).flatMap(([group, lists]) =>
    lists.flatMap((list, index) =>
      (list.match(/\S+/g) ?? []).map((kind) => ({ group, kind, plural: pluralOf(kind), namespaced: index === 0 })),
    ),
  );
}

export const BUILT_IN_RESOURCES: readonly ResourceInfo[] = expand(BUILT_IN);
export const KNOWN_RESOURCES: readonly ResourceInfo[] = [...BUILT_IN_RESOURCES, ...expand(WELL_KNOWN)];

/** A built-in or well-known kind. With no group, Kubernetes' own comes first. */
export function knownKind(kind: string, group?: string): ResourceInfo | undefined {
  return KNOWN_RESOURCES.find((one) => one.kind === kind && one.group === (group ?? one.group));
}

/** Whether Kubernetes itself serves this API group, so that we know all of its resources. */
export function isBuiltInGroup(group: string): boolean {
  return Object.hasOwn(BUILT_IN, group);
}

/** The resource that a CRD defines. */
export function resourceOfCrd(crd: Manifest): ResourceInfo {
  return {
    group: stringAt(crd, 'spec', 'group') ?? '',
    kind: stringAt(crd, 'spec', 'names', 'kind') ?? '',
    plural: stringAt(crd, 'spec', 'names', 'plural') ?? '',
    namespaced: stringAt(crd, 'spec', 'scope') !== 'Cluster',
  };
}

/** The resources of Kubernetes, of well-known projects, and of the CRDs among some objects. */
export class Resources {
  private readonly byKind = new Map<string, ResourceInfo>();
  private readonly byPlural = new Map<string, ResourceInfo>();

  constructor(objects: readonly Manifest[]) {
    for (const resource of [...KNOWN_RESOURCES, ...objects.filter(isCrd).map(resourceOfCrd)]) {
      this.byKind.set(groupKindOf(resource), resource);
      this.byPlural.set(`${resource.group}/${resource.plural}`, resource);
    }
  }

  public get all(): ResourceInfo[] {
    return [...this.byPlural.values()];
  }

  /** Looks up a resource as an RBAC rule names it; a subresource gives its parent. */
  public named(group: string, resource: string): ResourceInfo | undefined {
    return this.byPlural.get(`${group}/${resource.split('/')[0]}`);
  }

  public of(manifest: Manifest): ResourceInfo | undefined {
    return this.byKind.get(groupKindOf(manifest));
  }

  /** Undefined for a kind that nothing here defines. */
  public isNamespaced(manifest: Manifest): boolean | undefined {
    return manifest.kind === 'PodSecurityPolicy' ? false : this.of(manifest)?.namespaced;
  }
}
