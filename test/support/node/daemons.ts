/** How each program of the cluster is set up and started. */
import { MOUNTED } from './namespaces';

/** The node's address, at which pods reach the servers of a test. */
export const NODE_ADDRESS = '10.244.0.1';
export const API_ADDRESS = '10.96.0.1';
export const API_PORT = 6443;
export const REGISTRY_PORT = 5000;
/** A shell and its usual commands. It sleeps unless it is given a command. */
export const BUSYBOX = 'node.test/busybox:1';
export const AUDIT_LOG = '/var/log/audit.log';

const PODS = '10.244.0.0/24';
const SERVICES = '10.96.0.0/16';
const VOLUMES = Array.from({ length: 40 }, (_, index) => `/var/lib/volumes/${index}`);

/** One bridge, and no default route. */
export const SET_UP = `
  hostname node
  ip link set lo up
  ip link add pods type bridge
  ip address add ${NODE_ADDRESS}/24 dev pods
  ip link set pods up
  ip route add ${SERVICES} dev pods
  echo 1 > /proc/sys/net/ipv4/ip_forward
  echo 1 > /proc/sys/net/bridge/bridge-nf-call-iptables
  for name in iptables ip6tables; do
    for suffix in '' -save -restore; do ln -s "$(command -v xtables-nft-multi)" /run/bin/$name$suffix; done
  done
  mkdir -p ${VOLUMES.join(' ')}`;

/** By their path in /run, where the programs start. The cluster adds kubeconfig, tokens.csv, tls.crt and tls.key. */
export const FILES = {
  'audit.json': {
    apiVersion: 'audit.k8s.io/v1',
    kind: 'Policy',
    omitStages: ['RequestReceived'],
    rules: [
      { level: 'None', userGroups: ['system:serviceaccounts:kube-system'] },
      { level: 'Metadata', userGroups: ['system:serviceaccounts'] },
    ],
  },
  'cni/pods.conflist': {
    cniVersion: '0.4.0',
    name: 'pods',
    plugins: [
      {
        type: 'bridge',
        bridge: 'pods',
        isGateway: true,
        hairpinMode: true,
        ipam: { type: 'host-local', subnet: PODS, routes: [{ dst: '0.0.0.0/0' }] },
      },
    ],
  },
  'containerd.toml': `
    version = 2
    [plugins."io.containerd.grpc.v1.cri"]
    sandbox_image = "${BUSYBOX}"
    # A user namespace has no say over any of these.
    disable_apparmor = true
    disable_cgroup = true
    disable_hugetlb_controller = true
    restrict_oom_score_adj = true
    cni = { bin_dir = "${MOUNTED}/debian/usr/lib/cni", conf_dir = "/run/cni" }
    containerd.snapshotter = "native"
    registry.mirrors."*".endpoint = ["http://${NODE_ADDRESS}:${REGISTRY_PORT}"]`,
  'kubelet.json': {
    apiVersion: 'kubelet.config.k8s.io/v1beta1',
    kind: 'KubeletConfiguration',
    featureGates: { KubeletInUserNamespace: true, KubeletCrashLoopBackOffMax: true },
    authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
    authorization: { mode: 'AlwaysAllow' },
    clusterDNS: [NODE_ADDRESS],
    clusterDomain: 'cluster.local',
    resolvConf: '',
    // It manages no cgroups, and takes no notice of how full the host is.
    cgroupsPerQOS: false,
    enforceNodeAllocatable: [],
    evictionHard: { 'memory.available': '1Mi' },
    failSwapOn: false,
    imageGCHighThresholdPercent: 100,
    localStorageCapacityIsolation: false,
    // These only shorten waits.
    crashLoopBackOff: { maxContainerRestartPeriod: '5s' },
    nodeStatusUpdateFrequency: '1s',
    syncFrequency: '10s',
  },
  Corefile: '.:53 {\n  kubernetes cluster.local {\n    kubeconfig /run/kubeconfig test\n  }\n}\n',
};

/** The programs that need no API server to start, with their arguments. */
export const FIRST = {
  etcd: ['--data-dir=/var/lib/etcd', '--unsafe-no-fsync', '--election-timeout=100', '--heartbeat-interval=20'],
  'kube-apiserver': [
    '--etcd-servers=http://127.0.0.1:2379',
    `--advertise-address=${NODE_ADDRESS}`,
    `--secure-port=${API_PORT}`,
    `--service-cluster-ip-range=${SERVICES}`,
    '--tls-cert-file=tls.crt',
    '--tls-private-key-file=tls.key',
    '--token-auth-file=tokens.csv',
    '--authorization-mode=RBAC',
    '--allow-privileged',
    '--enable-priority-and-fairness=false',
    '--service-account-key-file=tls.crt',
    '--service-account-signing-key-file=tls.key',
    '--service-account-issuer=https://kubernetes.default.svc',
    '--kubelet-preferred-address-types=InternalIP',
    '--audit-policy-file=audit.json',
    `--audit-log-path=${AUDIT_LOG}`,
  ],
  containerd: ['--config=containerd.toml'],
  crane: ['registry', 'serve', `--address=${NODE_ADDRESS}:${REGISTRY_PORT}`],
};

const KUBECONFIG = '--kubeconfig=kubeconfig';
const ALONE = [KUBECONFIG, '--leader-elect=false', '--secure-port=0', '--kube-api-qps=200', '--kube-api-burst=400'];

export const CLIENTS = {
  'kube-controller-manager': [
    ...ALONE,
    '--root-ca-file=tls.crt',
    '--service-account-private-key-file=tls.key',
    '--pvclaimbinder-sync-period=2s',
  ],
  'kube-scheduler': ALONE,
  kubelet: [KUBECONFIG, '--config=kubelet.json', `--node-ip=${NODE_ADDRESS}`],
  // With zeros, it leaves alone the kernel settings that only the host may change.
  'kube-proxy': [
    KUBECONFIG,
    `--cluster-cidr=${PODS}`,
    ...['max-per-core', 'tcp-timeout-established', 'tcp-timeout-close-wait'].map((name) => `--conntrack-${name}=0`),
  ],
  coredns: ['-conf', 'Corefile'],
};

/** The path of kube-router, which enforces NetworkPolicies. Without it they have no effect. */
export const ENFORCER = process.env.OPSYNTH_KUBE_ROUTER;
export const ENFORCER_FLAGS = [
  KUBECONFIG,
  '--run-firewall',
  '--run-router=false',
  '--run-service-proxy=false',
  '--enable-cni=false',
  '--hostname-override=node',
  `--service-cluster-ip-range=${SERVICES}`,
];

/** A default StorageClass, and volumes for its claims. Each serves one claim, and is not used again. */
export const STORAGE = [
  {
    apiVersion: 'storage.k8s.io/v1',
    kind: 'StorageClass',
    metadata: { name: 'local', annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' } },
    provisioner: 'kubernetes.io/no-provisioner',
  },
  ...VOLUMES.map((path, index) => ({
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name: `local-${index}` },
    spec: {
      storageClassName: 'local',
      accessModes: ['ReadWriteOnce'],
      capacity: { storage: '10Gi' },
      local: { path },
      nodeAffinity: {
        required: { nodeSelectorTerms: [{ matchExpressions: [{ key: 'kubernetes.io/os', operator: 'Exists' }] }] },
      },
    },
  })),
];
