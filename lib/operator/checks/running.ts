/** Warns of what the API server accepts, and that does not work. */
import { faultsOfInstall, installOf, type InstallFault } from '../../kube/install/faults';
import { about } from '../../kube/object/about';
import type { Check } from '../pipeline/rendering';

const REMEDIES: Readonly<Record<InstallFault['id'], string>> = {
  'lease-missing': 'grant it get, create and update on leases there, or turn leader election off',
  'monitor-port-missing': 'make the two agree, in the source or with a patch',
  'probe-port-missing': 'point the probe at the port that the program listens on',
  'webhook-cut-off': "allow traffic to the webhook's port from any address",
};

export const checkRunning: Check = (objects, { warn }) => {
  for (const { id, holder, path, text, certainty } of faultsOfInstall(installOf(objects))) {
    if (certainty === 'possible') continue;
    warn({ id, stops: certainty === 'certain', ...about(holder, path), cause: `it ${text}`, remedy: REMEDIES[id] });
  }
};
