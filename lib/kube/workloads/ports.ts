import { at, objectsAt, stringAt, type JsonObject } from '../../base/json';
import { isKind, type Manifest } from '../object/manifest';
import { commandLineOf, containersOf, servesPodsOf } from './pods';

const LISTEN_FLAG =
  /^--?[\w.-]*(?:(?:bind|listen|metrics|probe|health|pprof)[\w.-]*(?:addr|address|port)|webhook[\w.-]*port|(?<=-)(?<![\w]-)port)(?:=(.*))?$/i;

/** The TCP ports that a container declares, is probed on, or is told to listen on. Managers often declare none. */
export function portsOfContainer(container: JsonObject): number[] {
  const declared = objectsAt(container, 'ports')
    .filter(({ protocol }) => (protocol ?? 'TCP') === 'TCP')
    .map(({ containerPort }) => containerPort);
  const probed = ['livenessProbe', 'readinessProbe', 'startupProbe'].flatMap((probe) =>
    ['httpGet', 'tcpSocket', 'grpc'].map((handler) => at(container, probe, handler, 'port')),
  );
  const words = commandLineOf(container);
  const flagged = words.map((word, index) => {
    const flag = LISTEN_FLAG.exec(word);
    return flag && Number(/(?:^|:)(\d+)$/.exec(flag[1] ?? words[index + 1] ?? '')?.[1]);
  });
  return [...new Set([...declared, ...probed, ...flagged])].filter(
    (port): port is number => Number.isInteger(port) && Number(port) > 0 && Number(port) < 65536,
  );
}

/** The TCP ports of a workload's pod that something is known to use, with who uses each. */
export function portsOfPod(workload: Manifest, objects: readonly Manifest[]): { port: number; user: string }[] {
  // An init container has ended before the others start, unless it is a sidecar.
  const ended = new Set(
    objectsAt(workload, 'spec', 'template', 'spec', 'initContainers').filter(
      (one) => stringAt(one, 'restartPolicy') !== 'Always',
    ),
  );
  const listening = containersOf(workload).filter((container) => !ended.has(container));
  const services = objects.filter((object) => isKind(object, 'Service') && servesPodsOf(object, workload));
  return [
    ...listening.flatMap((container) =>
      portsOfContainer(container).map((port) => ({ port, user: `container '${String(container.name)}'` })),
    ),
    ...services.flatMap((service) =>
      objectsAt(service, 'spec', 'ports')
        .filter(({ protocol }) => (protocol ?? 'TCP') === 'TCP')
        .map(({ targetPort, port }) => targetPort ?? port)
        .filter((port) => typeof port === 'number')
        .map((port) => ({ port, user: `Service '${service.metadata.name}'` })),
    ),
  ];
}
