/** Finds the pods that an install's NetworkPolicies cut off from the API server, from DNS or from their callers. */
import { at, canonicalJson, objectAt, objectsAt, unique, type JsonObject } from '../../base/json';
import { isKind, nameOf, type Manifest } from '../object/manifest';
import { NAMESPACE_LABEL } from '../object/names';
import { subjectOfPods, type Grants } from '../rbac/grants';
import { targetPortOf, type ReferenceGraph } from '../references/graph';
import { DIRECTIONS, flowsOf, isolates, podsOf, portIncludes, type Direction } from '../workloads/network-policies';
import { containersOf, podLabelsOf, podSpecOf } from '../workloads/pods';
import { selects } from '../workloads/selectors';

/** Objects that one cluster gets, with their references and what their subjects may do. */
export interface Install {
  readonly objects: readonly Manifest[];
  readonly graph: ReferenceGraph;
  readonly grants: Grants;
}

const [INGRESS, EGRESS] = DIRECTIONS;

/** A connection that a pod is known to make or to take. */
interface Need {
  /** The same on both sides, while the need is. */
  readonly what: string;
  /** Whether the install cannot work without it. */
  readonly vital: boolean;
  readonly direction: Direction;
  /** Any one is enough. */
  readonly ports: readonly JsonObject[];
  readonly mayBe: (peer: JsonObject, policy: Manifest) => boolean;
}

/** The objects do not say where a cluster runs its own parts, so any address counts, and any selector that seems meant for them. */
function clusterPart(namespaces: RegExp, pods: RegExp): Need['mayBe'] {
  const fits = (selector: unknown, pattern: RegExp): boolean =>
    Object.keys(objectAt(selector) ?? {}).length === 0 || pattern.test(canonicalJson(selector));
  return ({ ipBlock, namespaceSelector, podSelector }) =>
    ipBlock != null || (namespaceSelector != null && fits(namespaceSelector, namespaces) && fits(podSelector, pods));
}

const API_SERVER = clusterPart(/api-?server|kube-system|"default"|host-?network/i, /api-?server|konnectivity/i);
const TO_API_SERVER: Need = {
  what: 'to the API server',
  vital: true,
  direction: EGRESS,
  ports: [{ port: 443 }, { port: 6443 }, { port: 'https' }],
  mayBe: API_SERVER,
};
const TO_DNS: Need = {
  what: 'to DNS',
  vital: false,
  direction: EGRESS,
  ports: [53, 5353, 'dns'].map((port) => ({ port, protocol: 'UDP' })),
  mayBe: clusterPart(/kube-system|dns/i, /dns/i),
};

/** One install's policies, and what its pods need of the network. */
export class Network {
  private readonly policies = new Map<Manifest, Manifest[]>();
  private readonly needs = new Map<Manifest, Need[]>();

  constructor(private readonly install: Install) {
    const { graph } = install;
    for (const policy of install.objects.filter((object) => isKind(object, 'NetworkPolicy'))) {
      for (const workload of graph.workloads.selectedBy(podsOf(policy), policy.metadata.namespace)) {
        append(this.policies, workload, policy);
      }
    }
    if (this.policies.size === 0) return;
    const calls = graph.calls();
    const called = new Set(calls.map(({ entry }) => entry));
    for (const service of install.objects.filter((object) => isKind(object, 'Service'))) {
      for (const entry of objectsAt(service, 'spec', 'ports')) {
        for (const server of graph.workloads.behind(service)) {
          this.addServed(server, service, entry, called.has(entry));
        }
      }
    }
    for (const workload of graph.workloads.all) {
      const hasRoles = install.grants.direct(subjectOfPods(workload)).length > 0;
      if (hasRoles && podSpecOf(workload)!.automountServiceAccountToken !== false) {
        append(this.needs, workload, TO_API_SERVER);
      }
      append(this.needs, workload, TO_DNS);
      this.addCalls(workload);
    }
  }

  /** The needs of a workload that are not met, each with the policies that isolate it. */
  public blocked(workload: Manifest): { need: Need; policies: Manifest[] }[] {
    if (podSpecOf(workload)?.hostNetwork === true) return [];
    return (this.needs.get(workload) ?? []).flatMap((need) => {
      const policies = (this.policies.get(workload) ?? []).filter((policy) => isolates(policy, need.direction));
      const allows = (policy: Manifest): boolean =>
        flowsOf(policy, need.direction).some(
          ({ peer, port }) => need.ports.some((one) => portIncludes(port, one)) && (!peer || need.mayBe(peer, policy)),
        );
      return policies.length === 0 || policies.some(allows) ? [] : [{ need, policies }];
    });
  }

  private addServed(server: Manifest, service: Manifest, entry: JsonObject, isCalled: boolean): void {
    const ports = portsBehind(entry, server);
    if (ports.length === 0) return;
    const what = `from ${isCalled ? 'the API server' : 'any client'} through port ${canonicalJson(entry.port)} of Service ${service.metadata.name}`;
    append(this.needs, server, {
      what,
      vital: isCalled,
      direction: INGRESS,
      ports,
      mayBe: isCalled ? API_SERVER : (): boolean => true,
    });
  }

  /** A pod that names a Service in its settings is taken to call it, on some port. */
  private addCalls(client: Manifest): void {
    const { graph } = this.install;
    const named = graph
      .referencesOf(client)
      .filter(({ kind, path }) => kind === 'Service' && path.includes('template'));
    for (const service of unique(named.flatMap((reference) => graph.targets.of(reference) ?? []))) {
      for (const server of graph.workloads.behind(service).filter((one) => one !== client)) {
        const ports = objectsAt(service, 'spec', 'ports').flatMap((entry) => portsBehind(entry, server));
        if (ports.length === 0) continue;
        append(this.needs, client, {
          what: `to Service ${service.metadata.name}`,
          vital: false,
          direction: EGRESS,
          ports,
          mayBe: this.isPod(server),
        });
        append(this.needs, server, {
          what: `from ${nameOf(client)}`,
          vital: false,
          direction: INGRESS,
          ports,
          mayBe: this.isPod(client),
        });
      }
    }
  }

  private isPod(workload: Manifest): Need['mayBe'] {
    const { namespace = '' } = workload.metadata;
    const known = this.install.graph.targets.of({ kind: 'Namespace', group: '', name: namespace });
    const labels = { ...known?.metadata.labels, [NAMESPACE_LABEL]: namespace };
    return ({ ipBlock, namespaceSelector, podSelector }, policy) =>
      ipBlock != null ||
      (selects(podSelector ?? {}, podLabelsOf(workload)) &&
        (namespaceSelector ? selects(namespaceSelector, labels) : (policy.metadata.namespace ?? '') === namespace));
  }
}

function append<T>(lists: Map<Manifest, T[]>, key: Manifest, item: T): void {
  if (!lists.get(key)?.push(item)) lists.set(key, [item]);
}

/** The pod's port that a Service's port leads to, by its number and by its name, since a policy may use either. */
function portsBehind(entry: JsonObject, server: Manifest): JsonObject[] {
  const number = targetPortOf(entry, server);
  if (number === undefined) return [];
  const names = containersOf(server)
    .flatMap((container) => objectsAt(container, 'ports'))
    .filter(({ containerPort, name }) => containerPort === number && name)
    .map(({ name }) => name);
  return [number, ...names].map((port) => ({ port, protocol: at(entry, 'protocol') }));
}
