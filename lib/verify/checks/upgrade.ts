/** Applies an object over its old version. */
import { at } from '../../base/json';
import { groupKindOf, identityOf, isCrd, isKind, type Manifest } from '../../kube/object/manifest';
import { isReplacedHook } from '../../kube/ordering/hooks';
import type { InstallResult } from '../installer';
import type { Observe } from '../observation';
import { INSTALLER, type ApiClient, type ApplyOutcome } from '../server/api';
import { describeRefusal } from '../server/refusal';

/**
 * Gives the outcome of a fresh install, and leaves the new version stored where it can be, for the checks that follow.
 * An update that is refused where a fresh install is not is observed here.
 */
export function updateObserver(
  api: ApiClient,
  old: InstallResult,
  observe: Observe,
): (object: Manifest) => Promise<ApplyOutcome> {
  const olds = new Map([...old.outcomes].map(([object, outcome]) => [identityOf(object), outcome]));
  return async (object) => {
    const before = olds.get(identityOf(object));
    const isClaim = before?.state === 'accepted' && isKind(object, 'PersistentVolumeClaim');
    // In a cluster it is bound by now, and only a bound claim may grow.
    if (isClaim) {
      const capacity = at(before.stored, 'spec', 'resources', 'requests');
      await api.patch(object, { status: { phase: 'Bound', capacity } }, '/status');
    }
    const updated = await api.apply(object, INSTALLER);
    if (before?.state === 'refused' && updated.state === 'accepted') {
      const lead = 'its update was not checked, because this server refuses the old version';
      observe({
        object,
        rule: 'not-checked',
        ...describeRefusal(lead, before.refusal.causes),
        facts: 'update',
        path: undefined,
      });
    }
    if (before?.state !== 'accepted' || isKind(object, 'Namespace')) return updated;
    // An update of a custom resource is not checked in the fields that it leaves alone.
    const isCustom = !isCrd(object) && api.crds.has(groupKindOf(object));
    if (updated.state === 'accepted' && !isCustom) return updated;
    await api.remove(object);
    const created = await api.apply(object, INSTALLER);
    if (updated.state === 'refused' && created.state === 'accepted') {
      const { causes } = updated.refusal;
      if (isClaim && causes.every(({ text }) => text.includes('must support resize')) && !hasClassOf(api, object)) {
        const message = 'its growth was not checked, because only its StorageClass, which is not here, can allow that';
        observe({ object, rule: 'not-checked', message, facts: 'growth' });
      } else if (isReplacedHook(object)) {
        const lead = 'is a hook that Helm, Argo CD and Flux replace, but kubectl cannot update it';
        observe({ object, rule: 'update-refused', severity: 'risky', ...describeRefusal(lead, causes) });
      } else observe({ object, rule: 'update-refused', ...describeRefusal('cannot be updated', causes) });
    }
    return created;
  };
}

function hasClassOf(api: ApiClient, claim: Manifest): boolean {
  const name = at(claim, 'spec', 'storageClassName');
  return [...api.held.values()].some(({ kind, metadata }) => kind === 'StorageClass' && metadata.name === name);
}
