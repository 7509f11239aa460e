/** Whether someone who holds only `admin` in a namespace can apply the tenant half of an install. */
import { equal } from '../../base/json';
import { identityOf, type Manifest } from '../../kube/object/manifest';
import { newBinding } from '../../kube/rbac/rules';
import type { Installer } from '../installer';
import type { Observe } from '../observation';
import type { Actor } from '../server/api';
import { aggregateRoles } from '../server/controllers';
import { describeRefusal } from '../server/refusal';
import { mustApply, settleRoles } from '../server/settle';
import { observeUnknown } from './objects';

const TENANT: Actor = { user: 'tenant', groups: [] };

export interface Split {
  readonly admin: readonly Manifest[];
  readonly tenant: readonly Manifest[];
  /** The one that the tenant is admin of. */
  readonly namespace: string;
}

/**
 * Replaces the install with its halves, so it is the last check.
 * @param accepted the objects of the install that the server took. Any other has had its finding.
 */
export async function checkTenant(
  installer: Installer,
  all: readonly Manifest[],
  accepted: readonly Manifest[],
  split: Split,
  observe: Observe,
): Promise<void> {
  const { api } = installer;
  const passed = new Set(accepted.map(identityOf));
  const failed = new Set(all.map(identityOf).filter((identity) => !passed.has(identity)));
  const isFresh = (object: Manifest): boolean => !failed.has(identityOf(object));
  const kept = new Set(split.admin.map(identityOf));
  await installer.prune(all.filter((object) => !kept.has(identityOf(object))));

  const isApplied = (object: Manifest): boolean => equal(api.held.get(identityOf(object)), object);
  const admin = await installer.install(split.admin.filter((object) => isFresh(object) && !isApplied(object)));
  for (const [object, outcome] of admin.outcomes) {
    if (outcome.state === 'refused') {
      observe({
        object,
        rule: 'apply-refused',
        ...describeRefusal('is refused as a part of split/admin.k8s.yaml', outcome.refusal.causes),
      });
    }
  }

  const binding = newBinding('opsynth-verify-tenant', split.namespace, { kind: 'ClusterRole', name: 'admin' }, [
    { kind: 'User', name: TENANT.user },
  ]);
  await installer.makeNamespaceOf(binding);
  await mustApply(api, binding);
  await aggregateRoles(api);
  await settleRoles(api);
  for (const [object, outcome] of (await installer.install(split.tenant.filter(isFresh), { actor: TENANT })).outcomes) {
    if (outcome.state === 'unknown') observeUnknown(object, observe);
    if (outcome.state !== 'refused') continue;
    observe({
      object,
      rule: 'tenant-refused',
      ...describeRefusal(`the admin of ${split.namespace} cannot apply it`, outcome.refusal.causes),
    });
  }
  await api.remove(binding);
}
