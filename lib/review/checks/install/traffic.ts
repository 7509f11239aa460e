/** Finds pods that NetworkPolicies newly cut off from the API server, from DNS or from their callers. */
import { unique } from '../../../base/json';
import { listed } from '../../../base/words';
import { Network } from '../../../kube/install/network';
import { nameOf } from '../../../kube/object/manifest';
import { findingOf, type Draft } from '../../finding';
import type { Upgrade } from './upgrade';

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
