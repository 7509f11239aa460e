/** Reads a NetworkPolicy: which pods it isolates, and which traffic it allows them. */
import { listAt, objectAt, objectsAt, stringsAt, type JsonObject } from '../../base/json';
import type { Manifest } from '../object/manifest';

export const DIRECTIONS = [
  { type: 'Ingress', list: 'ingress', peers: 'from' },
  { type: 'Egress', list: 'egress', peers: 'to' },
] as const;

export type Direction = (typeof DIRECTIONS)[number];

/** Traffic with one peer on one port. Undefined stands for any. */
export interface Flow {
  readonly peer: JsonObject | undefined;
  readonly port: JsonObject | undefined;
  readonly index: number;
}

export function podsOf(policy: Manifest): JsonObject {
  return objectAt(policy, 'spec', 'podSelector') ?? {};
}

export function isolates(policy: Manifest, { type }: Direction): boolean {
  const types = stringsAt(policy, 'spec', 'policyTypes');
  return types.length > 0 ? types.includes(type) : type === 'Ingress' || listAt(policy, 'spec', 'egress').length > 0;
}

export function flowsOf(policy: Manifest, { list, peers }: Direction): Flow[] {
  const orAny = (items: JsonObject[]): (JsonObject | undefined)[] => (items.length > 0 ? items : [undefined]);
  return objectsAt(policy, 'spec', list).flatMap((rule, index) =>
    orAny(objectsAt(rule, peers)).flatMap((peer) =>
      orAny(objectsAt(rule, 'ports')).map((port) => ({ peer, port, index })),
    ),
  );
}

export function portIncludes(outer: JsonObject | undefined, inner: JsonObject | undefined): boolean {
  if (!outer || !inner) return !outer;
  if ((outer.protocol ?? 'TCP') !== (inner.protocol ?? 'TCP')) return false;
  if (typeof outer.port !== 'number' || typeof inner.port !== 'number') {
    return outer.port == null || outer.port === inner.port;
  }
  const endOf = ({ port, endPort }: JsonObject): number => (typeof endPort === 'number' ? endPort : (port as number));
  return outer.port <= inner.port && endOf(inner) <= endOf(outer);
}
