/** Checks a gRPC server's ports against the rest of its pod, and keeps strangers off them. */
import { OpsynthError } from '../../base/errors';
import { at, clone, listAt, objectAt, unique, type JsonObject } from '../../base/json';
import { isKind, nameOf, type Manifest } from '../../kube/object/manifest';
import { NAMESPACE_LABEL } from '../../kube/object/names';
import { podLabelsOf, podSpecOf } from '../../kube/workloads/pods';
import { portsOfPod } from '../../kube/workloads/ports';
import { selects } from '../../kube/workloads/selectors';
import { requireDeployment } from '../pipeline/infer';
import type { Context, Transform } from '../pipeline/rendering';
import { placeOfServer, selectorOf, withDefaults, type Server } from './objects';

export const guardGrpcServers: Transform = (objects, context) => {
  const placed = context.servers.map((options) => {
    const { deployment, namespace } = placeOfServer(options, context);
    return {
      server: withDefaults(options, context),
      host: requireDeployment(objects, deployment, namespace, 'grpcServer'),
    };
  });
  const policies = placed.flatMap(({ server, host }) => {
    checkPorts(server, host, objects);
    if (server.networkPolicy === false) return [];
    if (at(podSpecOf(host), 'hostNetwork') === true) {
      context.warn({
        id: 'grpc-port-unguarded',
        place: nameOf(host),
        cause: "its pods use the host's network, where a NetworkPolicy has no effect, so anyone can call the gRPC port",
        remedy: "give the server a pod of its own with 'placement: deployment'",
      });
    }
    const guarded = placed
      .filter((other) => other.host === host && other.server.networkPolicy !== false)
      .map((other) => other.server.port);
    return [policyOf(server, host, guarded, objects, context)];
  });
  return [...objects, ...policies];
};

function checkPorts(server: Server, host: Manifest, objects: readonly Manifest[]): void {
  const own = [server.port, ...Object.values(server.extraPorts ?? {})];
  const twice = own.find((port, index) => own.indexOf(port) !== index);
  if (twice) {
    throw new OpsynthError(nameOf(host), `the gRPC server is given port ${twice} twice`, "remove it from 'extraPorts'");
  }
  const clash = portsOfPod(host, objects).find(({ port, user }) => {
    // Another Service on an extra port exposes the server. On the gRPC port, it meant something else in the pod.
    if (user.startsWith('Service')) {
      return port === server.port && server.placement !== 'deployment' && user !== `Service '${server.serviceName}'`;
    }
    return own.includes(port) && user !== `container '${server.containerName}'`;
  });
  if (clash) {
    const remedy = "give the server another port, or a pod of its own with 'placement: deployment'";
    throw new OpsynthError(
      nameOf(host),
      `port ${clash.port} is used by both the gRPC server and ${clash.user}`,
      remedy,
    );
  }
}

function policyOf(
  server: Server,
  host: Manifest,
  guarded: readonly number[],
  objects: readonly Manifest[],
  context: Context,
): Manifest {
  const manager =
    context.manager && requireDeployment(objects, context.manager.deployment, context.namespace, 'grpcServer');
  const elsewhere =
    server.namespace === context.namespace
      ? {}
      : { namespaceSelector: { matchLabels: { [NAMESPACE_LABEL]: context.namespace } } };
  const clients = [
    ...(manager ? [{ ...elsewhere, podSelector: { matchLabels: selectorOf(manager) } }] : []),
    ...(server.allowFrom ?? []),
  ];
  const open =
    server.placement === 'deployment' || isIsolated(host, objects)
      ? Object.values(server.extraPorts ?? {}).map(tcp)
      : allPortsBut(guarded, host, objects);
  // A rule with no peers or no ports would allow everything.
  const ingress = [
    ...(clients.length > 0 ? [{ from: clients, ports: [tcp(server.port)] }] : []),
    ...(open.length > 0 ? [{ ports: open }] : []),
  ];
  return {
    apiVersion: 'networking.k8s.io/v1',
    kind: 'NetworkPolicy',
    metadata: { name: server.name, namespace: server.namespace },
    spec: clone({
      podSelector: { matchLabels: selectorOf(host) },
      policyTypes: ['Ingress'],
      ...(ingress.length > 0 ? { ingress } : {}),
    }),
  };
}

/** Whether a policy of the source already decides who reaches the pod. Policies add up, so ours must then open nothing else. */
function isIsolated(host: Manifest, objects: readonly Manifest[]): boolean {
  return objects.some((object) => {
    if (!isKind(object, 'NetworkPolicy') || object.metadata.namespace !== host.metadata.namespace) return false;
    const types = listAt(object, 'spec', 'policyTypes');
    return (
      (types.length === 0 || types.includes('Ingress')) &&
      selects(objectAt(object, 'spec', 'podSelector') ?? {}, podLabelsOf(host))
    );
  });
}

function tcp(port: number): JsonObject {
  return { protocol: 'TCP', port };
}

/** Selecting a pod closes all its ports, so the rest are opened again: as ranges, and one by one for network plugins that lack ranges. */
function allPortsBut(guarded: readonly number[], host: Manifest, objects: readonly Manifest[]): JsonObject[] {
  const known = unique(portsOfPod(host, objects).map(({ port }) => port))
    .filter((port) => !guarded.includes(port))
    .sort((a, b) => a - b);
  const edges = [0, ...guarded.toSorted((a, b) => a - b), 65536];
  const ranges = edges
    .slice(1)
    .map((edge, index) => ({ ...tcp(edges[index]! + 1), endPort: edge - 1 }))
    .filter((range) => Number(at(range, 'port')) <= range.endPort);
  return [...known.map(tcp), ...ranges, { protocol: 'UDP' }];
}
