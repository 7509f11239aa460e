/** The little of kube-controller-manager's work that admission and authorization depend on. */
import { canonicalJson, objectAt, objectsAt } from '../../base/json';
import { identityOf, type Manifest } from '../../kube/object/manifest';
import { RBAC_GROUP, Roles, type PolicyRule } from '../../kube/rbac/rules';
import type { ApiClient } from './api';

/** Those that every cluster has. */
const NAMESPACES = ['default', 'kube-node-lease', 'kube-public', 'kube-system'];

/** Makes a namespace if it is missing, and its default account. True if no object and no cluster would have made it. */
export async function ensureNamespace(api: ApiClient, name: string): Promise<boolean> {
  const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name } };
  const account = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'default', namespace: name } };
  const isMissing = !api.held.has(identityOf(namespace));
  if (isMissing) await api.apply(namespace);
  if (!api.held.has(identityOf(account))) await api.apply(account);
  return isMissing && !NAMESPACES.includes(name);
}

/** A quota is enforced only once its status is filled in. */
export async function openQuota(api: ApiClient, quota: Manifest): Promise<void> {
  const hard = objectAt(quota, 'spec', 'hard') ?? {};
  const used = Object.fromEntries(Object.keys(hard).map((resource) => [resource, '0']));
  await api.patch(quota, { status: null }, '/status');
  await api.patch(quota, { status: { hard, used } }, '/status');
}

/** Fills in each aggregated ClusterRole, `admin` among them, and returns their rules by name. */
export async function aggregateRoles(api: ApiClient): Promise<Map<string, PolicyRule[]>> {
  const { body } = await api.plane.request('GET', `/apis/${RBAC_GROUP}/v1/clusterroles`);
  const all = objectsAt(body, 'items').map(
    (item) => ({ ...item, apiVersion: `${RBAC_GROUP}/v1`, kind: 'ClusterRole' }) as Manifest,
  );
  const roles = new Roles(all);
  const filled = new Map<string, PolicyRule[]>();
  for (const role of all.filter(({ aggregationRule }) => aggregationRule)) {
    const rules = [...new Map(roles.rules(role).map((rule) => [canonicalJson(rule), rule])).values()];
    await api.patch(role, { rules });
    filled.set(role.metadata.name, rules);
  }
  return filled;
}
