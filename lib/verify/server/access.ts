import { at, type JsonObject } from '../../base/json';
import type { Manifest } from '../../kube/object/manifest';
import { groupsOf, subjectOfPods } from '../../kube/rbac/grants';
import { serviceAccountOf } from '../../kube/workloads/pods';
import type { Actor, ApiClient } from './api';

/** Who a workload's pods are to the API server. */
export function actorOf(workload: Manifest): Actor {
  return {
    user: `system:serviceaccount:${workload.metadata.namespace ?? 'default'}:${serviceAccountOf(workload)}`,
    groups: groupsOf(subjectOfPods(workload)).map((group) => group.slice('Group/'.length)),
  };
}

/** Asks the server's authorizer. */
export async function mayDo(api: ApiClient, { user, groups }: Actor, resourceAttributes: JsonObject): Promise<boolean> {
  const { body } = await api.plane.request('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', {
    spec: { user, groups, resourceAttributes },
  });
  return at(body, 'status', 'allowed') === true;
}
