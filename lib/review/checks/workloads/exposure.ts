/** Finds ports and routes that newly take traffic. */
import { at, equal, objectsAt, stringAt, stringsAt, type JsonObject, type Path } from '../../../base/json';
import { groupOf, isKind, type Manifest } from '../../../kube/object/manifest';
import { podSpecOf, podTemplatePathOf } from '../../../kube/workloads/pods';
import type { Pair } from '../../pair';
import { textOf } from '../../values';
import { rangeIncludes } from './network-policies';

interface Opening {
  readonly what: string;
  /** The greater, the more can reach it. */
  readonly reach: number;
  readonly where: string;
  readonly path: Path;
}

const SERVICE_REACH = ['inside the cluster', 'on every node', 'through a load balancer'];

function portName(port: JsonObject, field: string): string {
  return `port ${textOf(port[field])}/${stringAt(port, 'protocol') ?? 'TCP'}`;
}

function ofService(service: Manifest): Opening[] {
  const type = at(service, 'spec', 'type');
  if (type === 'ExternalName') return [];
  const reach = ['NodePort', 'LoadBalancer'].indexOf(textOf(type)) + 1;
  return objectsAt(service, 'spec', 'ports').flatMap((port, index) => {
    const [what, path] = [portName(port, 'port'), ['spec', 'ports', index]];
    const external = stringsAt(service, 'spec', 'externalIPs').map((ip) => ({
      what: `${what} at ${ip}`,
      reach,
      where: 'outside the cluster',
      path,
    }));
    return [{ what, reach, where: SERVICE_REACH[reach]!, path }, ...external];
  });
}

function ofWorkload(workload: Manifest, template: Path): Opening[] {
  const pod = podSpecOf(workload);
  return ['containers', 'initContainers'].flatMap((list) =>
    objectsAt(pod, list).flatMap((container, index) =>
      objectsAt(container, 'ports').map((port) => {
        const onNode = Boolean(port.hostPort) || at(pod, 'hostNetwork') === true;
        const what = portName(port, port.hostPort ? 'hostPort' : 'containerPort');
        return {
          what,
          reach: Number(onNode),
          where: onNode ? 'on its node' : 'on its pods',
          path: [...template, 'spec', list, index, 'ports'],
        };
      }),
    ),
  );
}

/** The addresses of an Ingress, a Gateway, or a route of the Gateway API or OpenShift. */
function addressesOf(manifest: Manifest): string[] {
  const [group, spec] = [groupOf(manifest), manifest.spec];
  const host = (value: unknown): string => stringAt(value, 'host') ?? '*';
  if (group === 'route.openshift.io' && manifest.kind === 'Route') return [host(spec) + (stringAt(spec, 'path') ?? '')];
  if (group === 'networking.k8s.io' && manifest.kind === 'Ingress') {
    const paths = objectsAt(spec, 'rules').flatMap((rule) =>
      objectsAt(rule, 'http', 'paths').map((path) => host(rule) + (stringAt(path, 'path') ?? '')),
    );
    return at(spec, 'defaultBackend') ? [...paths, '*'] : paths;
  }
  if (group !== 'gateway.networking.k8s.io') return [];
  if (manifest.kind === 'Gateway') return objectsAt(spec, 'listeners').map((listener) => portName(listener, 'port'));
  if (!manifest.kind.endsWith('Route')) return [];
  return at(spec, 'hostnames', 0) ? stringsAt(spec, 'hostnames') : ['*'];
}

function openingsOf(manifest: Manifest): Opening[] {
  if (isKind(manifest, 'Service')) return ofService(manifest);
  const template = podTemplatePathOf(manifest);
  if (template) return ofWorkload(manifest, template);
  return addressesOf(manifest).map((what) => ({ what, reach: 0, where: 'outside the cluster', path: ['spec'] }));
}

export function checkExposure(pair: Pair): void {
  const { before, after } = pair;
  if (before && equal(before.spec, after.spec)) return;
  const olds = before ? openingsOf(before) : [];
  for (const { what, reach, where, path } of openingsOf(after)) {
    if (olds.some((old) => old.what === what && old.reach >= reach)) continue;
    const shown = textOf(pair.masked(what));
    pair.report({ rule: 'port-exposed', message: `exposes ${shown} ${where}`, facts: [shown, reach], path });
  }
  if (!isKind(after, 'Service') || at(after, 'spec', 'type') !== 'LoadBalancer') return;
  const path = ['spec', 'loadBalancerSourceRanges'];
  const [allowed, ranges] = [stringsAt(before, ...path), stringsAt(after, ...path)];
  const wider =
    ranges.length === 0 ? ['any address'] : ranges.filter((range) => !allowed.some((old) => rangeIncludes(old, range)));
  if (allowed.length > 0 && wider.length > 0) {
    pair.report({
      rule: 'port-exposed',
      message: `its load balancer now admits ${wider.join(', ')}`,
      facts: wider,
      path,
    });
  }
}
