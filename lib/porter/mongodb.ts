/** A small MongoDB for Porter's records. It has no authentication, so its NetworkPolicy is what guards it. */
import { ApiObject } from 'cdk8s';
import { k8s } from 'cdk8s-plus-28';
import type { Construct } from 'constructs';
import type { PorterStorage } from './props';
import { RESTRICTED_CONTAINER, RESTRICTED_POD } from './restricted';
import { NAME } from './upstream';

/** Upstream's installer makes a Helm release called `mongodb`, which must be left alone. */
export const MONGODB = `${NAME}-mongodb`;
/** The 8.0 line crashes, or refuses to start, on Linux 6.19 to 7.0.13. */
const IMAGE = 'docker.io/library/mongo:7.0.41';
/** The image's `mongodb` user and group. It starts as root unless told otherwise. */
const USER = 999;
const PORT = 27017;

/** It stops at `.svc`, so that it works with any cluster domain. */
export function mongoUrl(namespace: string): string {
  return `mongodb://${MONGODB}.${namespace}.svc:${PORT}`;
}

export function addMongoDb(
  scope: Construct,
  namespace: string,
  storage: PorterStorage,
  clients: k8s.NetworkPolicyPeer[],
): void {
  const labels = { 'app.kubernetes.io/name': MONGODB };
  const metadata = { name: MONGODB, namespace, labels: { ...labels, 'app.kubernetes.io/part-of': NAME } };
  const port = k8s.IntOrString.fromNumber(PORT);
  const container: k8s.Container = {
    name: 'mongodb',
    image: IMAGE,
    command: ['mongod'],
    // Left to itself, the cache takes half the memory.
    args: ['--bind_ip_all', '--dbpath=/data/db', '--nounixsocket', '--quiet', '--wiredTigerCacheSizeGB=0.25'],
    ports: [{ name: 'mongodb', containerPort: PORT, protocol: 'TCP' }],
    // mongod listens only after recovery, which a liveness probe alone would cut short. mongosh is too heavy for a probe.
    startupProbe: { tcpSocket: { port }, periodSeconds: 5, failureThreshold: 120 },
    readinessProbe: { tcpSocket: { port } },
    livenessProbe: { tcpSocket: { port }, periodSeconds: 30 },
    resources: {
      requests: { cpu: k8s.Quantity.fromString('50m'), memory: k8s.Quantity.fromString('256Mi') },
      limits: { memory: k8s.Quantity.fromString('1Gi') },
    },
    securityContext: RESTRICTED_CONTAINER,
    volumeMounts: [
      { name: 'data', mountPath: '/data/db' },
      { name: 'tmp', mountPath: '/tmp' },
    ],
  };
  // A StatefulSet's claim outlives it, so neither pruning nor uninstalling deletes the records.
  const set = k8s.KubeStatefulSet.manifest({
    metadata,
    spec: {
      serviceName: MONGODB,
      replicas: 1,
      selector: { matchLabels: labels },
      template: {
        metadata: { labels },
        spec: {
          automountServiceAccountToken: false,
          securityContext: {
            ...RESTRICTED_POD,
            runAsUser: USER,
            runAsGroup: USER,
            fsGroup: USER,
            fsGroupChangePolicy: 'OnRootMismatch',
          },
          containers: [container],
          volumes: [{ name: 'tmp', emptyDir: {} }],
        },
      },
    },
  });
  // The list is compared whole, so it spells out what the server would add. Otherwise appliers see a conflict, or drift.
  const volumeClaimTemplates = [
    {
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name: 'data' },
      spec: {
        accessModes: ['ReadWriteOnce'],
        storageClassName: storage.storageClassName,
        resources: { requests: { storage: storage.size ?? '2Gi' } },
        volumeMode: 'Filesystem',
      },
      status: { phase: 'Pending' },
    },
  ];
  new ApiObject(scope, 'MongoDb', { ...set, spec: { ...set.spec, volumeClaimTemplates } });
  new k8s.KubeService(scope, 'MongoDbService', {
    metadata,
    spec: { selector: labels, ports: [{ name: 'mongodb', port: PORT, targetPort: port, protocol: 'TCP' }] },
  });
  new k8s.KubeNetworkPolicy(scope, 'MongoDbPolicy', {
    metadata,
    spec: {
      podSelector: { matchLabels: labels },
      policyTypes: ['Ingress'],
      ingress: [{ from: clients, ports: [{ port, protocol: 'TCP' }] }],
    },
  });
}
