/** Finds what one install shows not to work, where the old side did not have it. */
import { electsLeader, faultsOfInstall, type InstallFault } from '../../../kube/install/faults';
import { identityOf } from '../../../kube/object/manifest';
import { containersOf } from '../../../kube/workloads/pods';
import { findingOf, type Draft } from '../../finding';
import type { Upgrade } from './upgrade';

export function findingOfFault({ id, holder, path, text, detail, certainty }: InstallFault): Draft {
  const severity = certainty === 'certain' ? 'breaking' : 'risky';
  const fold = { key: identityOf(holder), text };
  return findingOf(holder, { rule: id, severity, message: text, facts: detail, path, fold });
}

export function faultFindings({ before, after, continued }: Upgrade): Draft[] {
  const faults = faultsOfInstall(after);
  const keyOf = ({ id, detail, certainty }: InstallFault, holder: InstallFault['holder']): string =>
    `${id} ${identityOf(holder)} ${detail} ${certainty}`;
  const known = new Set((faults.length > 0 ? faultsOfInstall(before) : []).map((one) => keyOf(one, one.holder)));
  return faults
    .filter((fault) => {
      const old = continued.get(fault.holder) ?? before.find(fault.holder);
      if (!old) return fault.certainty !== 'possible';
      // `traffic-blocked` and `own-access-lost` tell of these.
      if (fault.id === 'webhook-cut-off' || (fault.id === 'lease-missing' && electsLeader(old))) return false;
      // A program may listen on a port that it does not declare, so this tells something only of a probe that was there.
      const hadProbe = containersOf(old).some((container) => container[String(fault.path?.at(-1))]);
      if (fault.id === 'probe-port-missing' && fault.certainty === 'possible' && !hadProbe) return false;
      return !known.has(keyOf(fault, old));
    })
    .map(findingOfFault);
}
