/** Finds pods that NetworkPolicies newly cut off from the API server, from DNS or from their callers. */
import { at, canonicalJson, objectAt, objectsAt, unique, type JsonObject } from '../../../base/json';
import { listed } from '../../../base/words';
import { isKind, nameOf, type Manifest } from '../../../kube/object/manifest';
import { subjectOfPods } from '../../../kube/rbac/grants';
import { targetPortOf } from '../../../kube/references/graph';
import {
  DIRECTIONS,
  flowsOf,
  isolates,
  podsOf,
  portIncludes,
  type Direction,
} from '../../../kube/workloads/network-policies';
import { containersOf, podLabelsOf, podSpecOf } from '../../../kube/workloads/pods';
import { selects } from '../../../kube/workloads/selectors';
import { findingOf, type Draft } from '../../finding';
import type { Side, Upgrade } from './upgrade';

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

/** One side's policies, and what its pods need of the network. */
class Network {
  private readonly policies = new Map<Manifest, Manifest[]>();
  private readonly needs = new Map<Manifest, Need[]>();

  constructor(private readonly side: Side) {
    const { graph } = side;
    for (const policy of side.objects.filter((object) => isKind(object, 'NetworkPolicy'))) {
      for (const workload of graph.workloads.selectedBy(podsOf(policy), policy.metadata.namespace)) {
        append(this.policies, workload, policy);
      }
    }
    if (this.policies.size === 0) return;
    const calls = graph.calls();
    const called = new Set(calls.map(({ entry }) => entry));
    for (const service of side.objects.filter((object) => isKind(object, 'Service'))) {
      for (const entry of objectsAt(service, 'spec', 'ports')) {
        for (const server of graph.workloads.behind(service)) {
          this.addServed(server, service, entry, called.has(entry));
        }
      }
    }
    for (const workload of side.workloads) {
      const hasRoles = side.grants.direct(subjectOfPods(workload)).length > 0;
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
    const { graph } = this.side;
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
    const known = this.side.graph.targets.of({ kind: 'Namespace', group: '', name: namespace });
    const labels = { ...known?.metadata.labels, 'kubernetes.io/metadata.name': namespace };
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

export function trafficFindings({ before, after, continued }: Upgrade): Draft[] {
  const [was, is] = [new Network(before), new Network(after)];
  return [...continued].flatMap(([workload, old]) => {
    const known = new Set(was.blocked(old).map(({ need }) => need.what));
    const blocked = is.blocked(workload).filter(({ need }) => !known.has(need.what));
    if (blocked.length === 0) return [];
    const facts = unique(blocked.map(({ need }) => need.what)).sort();
    const policies = unique(blocked.flatMap((one) => one.policies));
    const message = `is isolated by ${listed(policies.map(nameOf), 3)}, and no rule allows its traffic ${facts.join('; ')}`;
    const rule = blocked.some(({ need }) => need.vital) ? 'traffic-blocked' : 'traffic-restricted';
    return [findingOf(workload, { rule, message, facts })];
  });
}
