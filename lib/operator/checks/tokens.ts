import { at } from '../../base/json';
import { about } from '../../kube/object/about';
import { bindsAccount, isBinding } from '../../kube/rbac/rules';
import { podSpecOf, serviceAccountOf } from '../../kube/workloads/pods';
import { isPlusWorkload } from '../construct/plus';
import type { Check } from '../pipeline/rendering';

/** The manager is given its token. Another workload may be meant to have none. */
export const checkTokens: Check = (objects, { warn }) => {
  for (const workload of objects.filter(isPlusWorkload)) {
    const account = serviceAccountOf(workload) ?? 'default';
    const isBound = objects.some((one) => isBinding(one) && bindsAccount(one, workload.metadata.namespace, account));
    if (!isBound || at(podSpecOf(workload), 'automountServiceAccountToken') !== false) continue;
    warn({
      id: 'token-not-mounted',
      ...about(workload),
      cause: `its account '${account}' is bound to a role, but its pods get no token, so they cannot call the API server`,
      remedy: "if they need to, set 'automountServiceAccountToken: true', which cdk8s-plus turns off",
    });
  }
};
