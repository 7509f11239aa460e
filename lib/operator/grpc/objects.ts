/** The container, Deployment, Service and ConfigMap of a gRPC server. */
import { OpsynthError } from '../../base/errors';
import { sha256 } from '../../base/hash';
import { canonicalJson, clone, ensureList, ensureObject, objectAt, type JsonObject } from '../../base/json';
import { edited, nameOf, type Manifest } from '../../kube/object/manifest';
import { fitName } from '../../kube/object/names';
import { containersOf, podLabelsOf, podSpecOf, podTemplateOf } from '../../kube/workloads/pods';
import { restrictedSecurityContext, withPlus } from '../construct/plus';
import { requireManager } from '../pipeline/infer';
import type { Context, Rendering, Transform } from '../pipeline/rendering';
import { patchPodTemplate } from '../stages/pods/pod-template';
import type { GrpcServerOptions } from './options';

/** A server's options with their defaults. */
export interface Server extends GrpcServerOptions {
  readonly name: string;
  readonly serviceName: string;
  readonly containerName: string;
  readonly namespace: string;
  readonly port: number;
}

export function withDefaults(
  server: GrpcServerOptions,
  { name, namespace }: Pick<Context, 'name' | 'namespace'>,
): Server {
  const own = server.name ?? fitName(`${name}-grpc`);
  return {
    ...server,
    name: own,
    serviceName: server.serviceName ?? own,
    containerName: server.containerName ?? 'grpc-server',
    namespace: server.namespace ?? namespace,
    port: server.port ?? 3001,
  };
}

export function placeOfServer(options: GrpcServerOptions, context: Context): Rendering['grpcServers'][number] {
  const { placement, name, containerName, namespace } = withDefaults(options, context);
  return {
    deployment: placement === 'deployment' ? name : context.manager!.deployment,
    container: containerName,
    namespace,
  };
}

const NAME_LABEL = 'app.kubernetes.io/name';

/** The labels that a workload's Service and policy select it by. */
export function selectorOf(workload: Manifest): Record<string, string> {
  const exact = objectAt(workload, 'spec', 'selector', 'matchLabels') ?? {};
  const labels = podLabelsOf(workload);
  // kubebuilder gives every operator this selector, and several may share a namespace.
  const name = Object.keys(exact).join() === 'control-plane' ? { [NAME_LABEL]: labels[NAME_LABEL] } : {};
  return clone(Object.keys(exact).length > 0 ? { ...exact, ...name } : labels) as Record<string, string>;
}

export const withGrpcServers: Transform = (objects, context) =>
  context.servers.reduce((before: readonly Manifest[], options) => {
    const server = withDefaults(options, context);
    const manager = server.placement === 'deployment' ? undefined : requireManager(before, context, 'grpcServer');
    const host = edited(manager ?? emptyDeployment(server, context.name), (copy) =>
      addContainer(copy, server, context.namespace),
    );
    const patched = server.podTemplate
      ? patchPodTemplate(host, server.podTemplate, 'grpcServer.podTemplate', context.warn)
      : host;
    return [
      ...before.filter((object) => object !== manager),
      patched,
      serviceOf(server, selectorOf(patched)),
      ...configMapOf(server),
    ];
  }, objects);

function emptyDeployment({ name, namespace, serviceAccountName }: Server, operator: string): Manifest {
  // Not the manager's selector, nor a superset of it: the manager's Services must not reach these pods.
  const labels = { 'app.kubernetes.io/name': name, 'app.kubernetes.io/component': 'grpc-server' };
  return withPlus(
    (plus, scope) =>
      new plus.k8s.KubeDeployment(scope, 'Server', {
        metadata: { name, namespace, labels: { ...labels, 'app.kubernetes.io/part-of': operator } },
        spec: {
          replicas: 1,
          selector: { matchLabels: labels },
          template: {
            metadata: { labels },
            spec: {
              containers: [],
              serviceAccountName,
              automountServiceAccountToken: serviceAccountName !== undefined,
              securityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } },
            },
          },
        },
      }),
  );
}

function addContainer(workload: Manifest, server: Server, operatorNamespace: string): void {
  const { containerName, port, config } = server;
  if (containersOf(workload).some(({ name }) => name === containerName)) {
    throw new OpsynthError(
      nameOf(workload),
      `it has a container '${containerName}' already`,
      "give the gRPC server another 'containerName'",
    );
  }
  const taken = containersOf(workload).some((container) => canonicalJson(container.ports).includes('"name":"grpc"'));
  const check = server.probe === 'grpc' ? { grpc: { port } } : { tcpSocket: { port } };
  const volume = fitName(`${containerName}-config`);
  const container: JsonObject = clone({
    name: containerName,
    image: server.image,
    command: server.command,
    args: server.args,
    env: server.env && Object.entries(server.env).map(([name, value]) => ({ name, value })),
    ports: Object.entries({ [taken ? `grpc-${port}` : 'grpc']: port, ...server.extraPorts }).map(
      ([name, containerPort]) => ({ name, containerPort, protocol: 'TCP' }),
    ),
    startupProbe: { ...check, periodSeconds: 2, failureThreshold: 60 },
    readinessProbe: check,
    livenessProbe: { ...check, periodSeconds: 20 },
    resources: { requests: { cpu: '10m', memory: '64Mi' } },
    securityContext: restrictedSecurityContext(),
    volumeMounts: config && [{ name: volume, mountPath: config.mountPath, readOnly: true }],
  });
  ensureList(podSpecOf(workload)!, 'containers').push(container);
  if (!config) return;
  ensureList(podSpecOf(workload)!, 'volumes').push({ name: volume, configMap: { name: server.name } });
  // An operator in another namespace is a new install anyway. Leaving that out of the sum lets charts and overlays move it.
  const placeless = canonicalJson(config.files).replaceAll(`.${operatorNamespace}.svc`, '..svc');
  ensureObject(podTemplateOf(workload)!, 'metadata', 'annotations')[`checksum/${volume}`] = sha256(placeless);
}

function serviceOf({ serviceName, namespace, port }: Server, selector: Record<string, string>): Manifest {
  if (/^\d/.test(serviceName)) {
    throw new OpsynthError(
      'grpcServer',
      `a Service cannot be called '${serviceName}'`,
      "set 'serviceName' to one that starts with a letter",
    );
  }
  return withPlus(
    (plus, scope) =>
      new plus.k8s.KubeService(scope, 'Service', {
        metadata: { name: serviceName, namespace },
        spec: {
          selector,
          ports: [
            {
              name: 'grpc',
              port,
              targetPort: plus.k8s.IntOrString.fromNumber(port),
              protocol: 'TCP',
              appProtocol: 'grpc',
            },
          ],
        },
      }),
  );
}

function configMapOf({ name, namespace, config }: Server): Manifest[] {
  return config
    ? [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace }, data: { ...config.files } }]
    : [];
}
