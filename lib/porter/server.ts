/** Porter's gRPC server, on the configuration that the agents of one namespace get. */
import { k8s } from 'cdk8s-plus-28';
import { Construct } from 'constructs';
import { toJson_PorterConfigSpec } from '../../imports/getporter.org';
import { GrpcServer, type GrpcServerOptions, type Install, type PodTemplatePatch } from '../api';
import { pluginsOf, pluginsUsedBy, type Site } from './config';
import type { PorterOperatorProps } from './props';
import { protectReplicas } from './replicas';
import { RESTRICTED_CONTAINER } from './restricted';
import { ENV_SECRET, GRPC_PORT, GRPC_SERVICE, MANAGER_LABELS, SERVER_REPOSITORY } from './upstream';

export const SERVER = 'porter-grpc-server';
const CONTAINER = 'grpc-server';
const IMAGE_HOME = '/app/.porter';
/** The image's entrypoint writes into the image, and does not pass signals on. */
const COMMAND = [`${IMAGE_HOME}/porter`];
const RESOURCES = { requests: { cpu: '10m', memory: '64Mi' }, limits: { memory: '512Mi' } };

export interface ServerPlace extends Pick<GrpcServerOptions, 'placement' | 'allowFrom'> {
  /** Where it runs. */
  readonly namespace: string;
  /** Whose configuration and Secrets it reads. */
  readonly site: Site;
  /** For a sidecar that must leave the usual port to the output writer: the one that it listens on. */
  readonly port?: number;
}

/** One server for each site. The first runs in the operator's namespace, and the others each in their own. */
export function placesOf(
  props: PorterOperatorProps,
  { namespace, scope }: Install,
  sites: readonly Site[],
): ServerPlace[] {
  const port = scope === 'cluster' && props.server?.placement !== 'deployment' ? GRPC_PORT + 1 : undefined;
  return sites.map((site, index) =>
    index === 0
      ? { ...props.server, namespace, site, port }
      : {
          namespace: site.name,
          site,
          placement: 'deployment',
          allowFrom: site.server ? [{ podSelector: {} }] : undefined,
        },
  );
}

export function serverPodLabels({ placement }: ServerPlace): Record<string, string> {
  return placement === 'deployment' ? { 'app.kubernetes.io/name': SERVER } : MANAGER_LABELS;
}

export function addServer(parent: Construct, place: ServerPlace, props: PorterOperatorProps): void {
  const { namespace, site, placement, allowFrom, port } = place;
  const scope = new Construct(parent, `Server:${namespace}`);
  if (placement === 'deployment') addAccount(scope, place);
  const spread =
    placement === 'deployment' && protectReplicas(scope, props, { name: SERVER, namespace }, serverPodLabels(place));
  new GrpcServer(scope, 'Server', {
    name: SERVER,
    serviceName: port ? SERVER : GRPC_SERVICE,
    containerName: CONTAINER,
    placement,
    ...(placement === 'deployment' ? { namespace, serviceAccountName: SERVER } : {}),
    allowFrom,
    image: imageOf(site),
    command: COMMAND,
    args: ['api-server', 'run', ...(port ? [`--port=${port}`] : [])],
    port: port ?? GRPC_PORT,
    extraPorts: { 'grpc-metrics': 9092 },
    // It never registers the gRPC health service.
    probe: 'tcp',
    config: { mountPath: '/porter-config', files: { 'config.yaml': configFileOf(site) } },
    podTemplate: { spec: { ...podTemplateOf(place).spec, ...spread } },
  });
  if (!port) return;
  // The clients of `allowFrom` find the server at the usual name and port.
  const ports = [
    {
      name: 'grpc',
      port: GRPC_PORT,
      targetPort: k8s.IntOrString.fromString('grpc'),
      protocol: 'TCP',
      appProtocol: 'grpc',
    },
  ];
  new k8s.KubeService(scope, 'Service', {
    metadata: { name: GRPC_SERVICE, namespace },
    spec: { selector: MANAGER_LABELS, ports },
  });
}

function imageOf({ agentConfig }: Site): string {
  return `${SERVER_REPOSITORY}:${agentConfig.porterVersion}`;
}

/** JSON is YAML that no reader takes two ways. */
function configFileOf({ porterConfig }: Site): string {
  return `${JSON.stringify(toJson_PorterConfigSpec(porterConfig), null, 2)}\n`;
}

function flagsOf(values: Record<string, string | undefined>): string[] {
  return Object.entries(values).flatMap(([flag, value]) => (value ? [`--${flag}=${value}`] : []));
}

function podTemplateOf({ namespace, site }: ServerPlace): PodTemplatePatch {
  const plugins = pluginsOf(site).filter(([name]) => pluginsUsedBy(site).includes(name));
  // With nothing to install, the image's own home stays in use, and with it any plugin that a derived image holds.
  const home = plugins.length > 0 ? '/porter-home' : IMAGE_HOME;
  const scratch = [
    ...(plugins.length > 0 ? [{ name: 'porter-home', mountPath: home }] : []),
    { name: 'porter-tmp', mountPath: '/tmp' },
  ];
  const env = [{ name: 'PORTER_HOME', value: home }];
  // Porter reads a missing variable as empty, so where one is needed the pod waits for the Secret.
  const envFrom = [{ secretRef: { name: ENV_SECRET, optional: !/\$\{\s*env\b/.test(configFileOf(site)) } }];
  const installers = plugins.map(([name, { version, url, feedUrl }]) => ({
    name: `install-${name}-plugin`,
    image: imageOf(site),
    command: COMMAND,
    args: ['plugins', 'install', name, ...flagsOf({ version, url, 'feed-url': feedUrl })],
    env,
    envFrom,
    resources: RESOURCES,
    securityContext: RESTRICTED_CONTAINER,
    volumeMounts: scratch,
  }));
  const container = {
    name: CONTAINER,
    // The secrets plugin reads its pod's namespace, and asks this variable first.
    env: [...env, ...(site.name === namespace ? [] : [{ name: 'POD_NAMESPACE', value: site.name }])],
    envFrom,
    resources: RESOURCES,
    volumeMounts: [
      ...scratch,
      { name: `${CONTAINER}-config`, mountPath: `${home}/config.yaml`, subPath: 'config.yaml', readOnly: true },
    ],
  };
  return {
    spec: {
      // Porter takes any PORTER_* variable as a setting, and Services called porter-* would give it some.
      enableServiceLinks: false,
      ...(installers.length > 0 ? { initContainers: installers } : {}),
      containers: [container],
      volumes: scratch.map(({ name }) => ({ name, emptyDir: {} })),
    },
  };
}

/** Sensitive outputs are Secrets with generated names, so the right cannot be limited to some. */
function addAccount(scope: Construct, { namespace, site }: ServerPlace): void {
  const metadata = { name: site.name === namespace ? SERVER : `${SERVER}-watching`, namespace: site.name };
  new k8s.KubeServiceAccount(scope, 'Account', { metadata: { name: SERVER, namespace } });
  new k8s.KubeRole(scope, 'Role', { metadata, rules: [{ apiGroups: [''], resources: ['secrets'], verbs: ['get'] }] });
  new k8s.KubeRoleBinding(scope, 'Binding', {
    metadata,
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: metadata.name },
    subjects: [{ kind: 'ServiceAccount', name: SERVER, namespace }],
  });
}
