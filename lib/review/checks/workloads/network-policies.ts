/** Finds traffic that the new NetworkPolicies allow and the old ones did not. Policies add up, so all of a namespace's count. */
import { BlockList, isIP } from 'node:net';
import { at, equal, groupBy, objectAt, stringAt, stringsAt, type JsonObject } from '../../../base/json';
import { identityOf, isKind, type Manifest } from '../../../kube/object/manifest';
import {
  DIRECTIONS,
  flowsOf,
  isolates,
  podsOf,
  portIncludes,
  type Direction,
  type Flow,
} from '../../../kube/workloads/network-policies';
import { exactLabelsOf, isWithin, overlap } from '../../../kube/workloads/selectors';
import { findingOf, type Draft } from '../../finding';
import { show } from '../../show';
import { textOf } from '../../values';
import type { Side, Upgrade } from '../install/upgrade';

/** Whether one CIDR range holds all of another. */
export function rangeIncludes(outer: string, inner: string): boolean {
  const [[network = '', bits], [address = '', innerBits]] = [outer.split('/'), inner.split('/')];
  const [version, length] = [isIP(network), Number(bits)];
  const valid =
    version !== 0 &&
    version === isIP(address) &&
    Number.isInteger(length) &&
    length >= 0 &&
    length <= (version === 4 ? 32 : 128);
  if (!valid || !(Number(innerBits) >= length)) return outer === inner;
  const list = new BlockList();
  const family = version === 4 ? 'ipv4' : 'ipv6';
  list.addSubnet(network, length, family);
  return list.check(address, family);
}

function peerIncludes(outer: JsonObject | undefined, inner: JsonObject | undefined): boolean {
  if (!outer || !inner) return !outer;
  if (outer.ipBlock || inner.ipBlock) {
    const [wide, narrow] = [stringAt(outer, 'ipBlock', 'cidr'), stringAt(inner, 'ipBlock', 'cidr')];
    if (wide === undefined || narrow === undefined || !rangeIncludes(wide, narrow)) return false;
    return stringsAt(outer, 'ipBlock', 'except')
      .filter((hole) => rangeIncludes(narrow, hole) || rangeIncludes(hole, narrow))
      .every((hole) => stringsAt(inner, 'ipBlock', 'except').some((other) => rangeIncludes(other, hole)));
  }
  // With no namespaceSelector a peer is in the policy's own namespace, whose labels we may not know.
  const inNamespaces = inner.namespaceSelector ? outer.namespaceSelector != null : true;
  return (
    inNamespaces &&
    isWithin(inner.namespaceSelector, outer.namespaceSelector) &&
    isWithin(inner.podSelector, outer.podSelector)
  );
}

/** The policies of one side that isolate pods in one direction. */
class Isolation {
  private readonly byNamespace: Map<string, Manifest[]>;
  private readonly byLabel: Map<string, Manifest[]>;

  constructor(policies: readonly Manifest[], direction: Direction) {
    const isolating = policies.filter((policy) => isolates(policy, direction));
    const labelled = isolating.flatMap((policy) => exactLabelsOf(podsOf(policy)));
    const uses = groupBy(labelled, (label) => label);
    const rarest = (policy: Manifest): string =>
      exactLabelsOf(podsOf(policy)).sort((a, b) => uses.get(a)!.length - uses.get(b)!.length)[0] ?? '';
    this.byNamespace = groupBy(isolating, ({ metadata }) => metadata.namespace ?? '');
    this.byLabel = groupBy(isolating, (policy) => `${policy.metadata.namespace ?? ''}/${rarest(policy)}`);
  }

  /** Those that apply to every pod that this policy applies to. */
  public covering(policy: Manifest): Manifest[] {
    return ['', ...exactLabelsOf(podsOf(policy))]
      .flatMap((label) => this.byLabel.get(`${policy.metadata.namespace ?? ''}/${label}`) ?? [])
      .filter((other) => isWithin(podsOf(policy), podsOf(other)));
  }

  /** Those that may apply to some pod that this policy applies to. */
  public overlapping(policy: Manifest): Manifest[] {
    const labels = Object.entries(objectAt(podsOf(policy), 'matchLabels') ?? {});
    const conflicts = (other: Manifest): boolean =>
      labels.some(([key, value]) => (at(podsOf(other), 'matchLabels', key) ?? value) !== value);
    return (this.byNamespace.get(policy.metadata.namespace ?? '') ?? []).filter(
      (other) => !conflicts(other) && overlap(podsOf(policy), podsOf(other)),
    );
  }
}

function describePods(policy: Manifest): string {
  return Object.keys(podsOf(policy)).length === 0 ? 'all pods' : `the pods ${show(podsOf(policy))}`;
}

function describePort(port: JsonObject | undefined): string {
  if (!port) return 'any port';
  const range = port.endPort ? `-${textOf(port.endPort)}` : '';
  return `${port.port == null ? 'any port' : `port ${textOf(port.port)}${range}`}/${textOf(port.protocol ?? 'TCP')}`;
}

export function networkPolicyFindings(upgrade: Upgrade): Draft[] {
  const policiesOf = (objects: readonly Manifest[]): Map<string, Manifest> =>
    new Map(objects.filter((object) => isKind(object, 'NetworkPolicy')).map((policy) => [identityOf(policy), policy]));
  const [olds, news] = [policiesOf(upgrade.before.objects), policiesOf(upgrade.after.objects)];
  const changed = (side: typeof olds, other: typeof olds, direction: Direction): Manifest[] =>
    [...side]
      .filter(([identity, policy]) => isolates(policy, direction) && !equal(policy.spec, other.get(identity)?.spec))
      .map(([, policy]) => policy);
  const selected = ({ graph }: Side, policy: Manifest): Manifest[] =>
    graph.workloads.selectedBy(podsOf(policy), policy.metadata.namespace);
  const continuing = new Set(upgrade.continued.values());
  /** A policy for all pods also guards those that the operator starts. */
  const podsAreGone = (policy: Manifest): boolean => {
    const guarded = exactLabelsOf(podsOf(policy)).length > 0 ? selected(upgrade.before, policy) : [];
    return (
      guarded.length > 0 && !guarded.some((one) => continuing.has(one)) && selected(upgrade.after, policy).length === 0
    );
  };
  const rule = 'network-policy-loosened';

  return DIRECTIONS.flatMap((direction) => {
    const [before, after] = [
      new Isolation([...olds.values()], direction),
      new Isolation([...news.values()], direction),
    ];
    const lifted = changed(olds, news, direction)
      .filter((policy) => after.covering(policy).length === 0 && !podsAreGone(policy))
      .map((policy) => {
        const message = `no longer limits the ${direction.list} of ${describePods(policy)}`;
        return findingOf(news.get(identityOf(policy)) ?? policy, {
          rule,
          message,
          facts: [direction.list, podsOf(policy)],
          path: ['spec'],
        });
      });
    const opened = changed(news, olds, direction).flatMap((policy) => {
      const allowedBy = (policies: readonly Manifest[], { peer, port }: Flow): boolean =>
        policies.some((old) =>
          flowsOf(old, direction).some((flow) => peerIncludes(flow.peer, peer) && portIncludes(flow.port, port)),
        );
      const covering = before.covering(policy);
      // Pods that no policy isolated had all traffic already, so only those of an old policy can gain any.
      const isNew = (flow: Flow): boolean =>
        !allowedBy(covering, flow) &&
        (covering.length > 0 || before.overlapping(policy).some((old) => !allowedBy(before.covering(old), flow)));
      return flowsOf(policy, direction)
        .filter(isNew)
        .map(({ peer, port, index }) => {
          const traffic = `${direction.list} ${direction.peers} ${peer ? show(peer) : 'anywhere'}`;
          const message = `allows ${traffic} on ${describePort(port)} for ${describePods(policy)}`;
          return findingOf(policy, {
            rule,
            message,
            facts: [direction.list, podsOf(policy), peer, port],
            path: ['spec', direction.list, index],
          });
        });
    });
    return [...lifted, ...opened];
  });
}
